import pytest

from jvm.cli.dump import main
from jvm.errors import LaunchError
from tests.support import process
from tests.support.custom_templates import write_template_file

MARKUP = "</script><img src=x onerror=alert(1)><!--"


@pytest.fixture(scope="module")
def page_path(tmp_path_factory):
    page_path = tmp_path_factory.mktemp("page") / "templates.html"
    assert main(["--html", str(page_path)]) == 0
    return page_path


def test_every_run_writes_the_same_file(page_path, tmp_path):
    process.hotplate("dump", "--html", "again.html", cwd=tmp_path)
    assert (tmp_path / "again.html").read_bytes() == page_path.read_bytes()


def test_unwritable_file_is_reported(tmp_path):
    with pytest.raises(LaunchError, match="cannot write"):
        main(["--html", str(tmp_path / "missing" / "page.html"), "nop"])


def test_python_and_machine_code_highlight_each_other(page_path, open_page):
    page = open_page(page_path, "isub")
    assert "def subtract" in page.inner_text("#python")
    page.locator("#python .row", has_text="a.sub(").focus()
    assert page.inner_text("#code .lit").split()[1:] == ["sub", "%edx,%eax"]
    page.select_option("#syntax", "intel")
    page.locator("#code .row", has_text="rdx, rax").hover()
    assert "_pop_left(a, kind, rdx)" in page.inner_text("#python details[open] .lit")


def test_search_works_by_keyboard(page_path, open_page):
    page = open_page(page_path)
    assert page.inner_text("h2") == "iadd"
    page.keyboard.press("ArrowDown")
    assert (page.inner_text("h2"), page.url.partition("#")[2]) == ("ladd", "ladd")
    for query, expected_title in {
        "0xb2": "getstatic",
        "96": "iadd",
        "SWAP": "swap",
        "divisor is 0": "idiv",
    }.items():
        page.click("h1")
        page.keyboard.type(f"/{query}")
        assert page.inner_text("h2") == expected_title
    page.fill("#search", "no such thing")
    assert page.inner_text("#count") == "Nothing matches"


def test_jump_links_to_its_codelet_and_every_codelet_renders(page_path, open_page):
    page = open_page(page_path, "arraylength")
    page.click("#code a")
    page.wait_for_selector("h2:text('throw exception entrypoints')")
    is_empty = "(each) => (showPython(each), showCode(each), !python.querySelector('[tabindex]'))"
    assert page.evaluate(f"codelets.filter({is_empty}).map((each) => each.name)") == []


def test_theme_button_switches_colors(page_path, open_page):
    page = open_page(page_path, color_scheme="dark")
    background = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(background) == "rgb(20, 23, 28)"
    page.click("#theme")
    assert page.evaluate(background) == "rgb(255, 255, 255)"


def test_custom_template_is_shown_first_and_escaped(tmp_path, open_page):
    file = write_template_file(
        tmp_path, "Op.INEG", f'"{MARKUP}" ; a.transition(ITOS, ITOS) ; a.here("{MARKUP}") ; a.neg(eax)'
    )
    main(["--html", str(tmp_path / "mine.html"), "--template", file, "iadd", "ineg"])
    page = open_page(tmp_path / "mine.html")
    assert "your template" in page.inner_text("#summary")
    assert all(MARKUP in page.inner_text(part) for part in ("#summary", "#python", "#code"))
    assert page.locator("img").count() == 0

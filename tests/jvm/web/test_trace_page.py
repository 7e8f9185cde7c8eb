"""`hotplate trace --html` and `--json`: the recording against the debugger, and the page in Chromium."""

import json
from pathlib import Path

import pytest

import hotplate
from tests.support import process

EXAMPLES = Path(__file__).parents[3] / "examples"
MARKUP = "</script><img src=x onerror=alert(1)>"
BUSY = f"""
public class Busy {{
    static String label = "{MARKUP}"; // <b>bold</b>
    Busy next;
    long sum;

    synchronized void add(double amount) {{ sum += (long) amount; }}

    public static void main(String[] args) {{
        String text = label;
        int[] numbers = new int[3];
        Busy list = null;
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {{
            Busy node = new Busy();
            node.next = list;
            list = node;
            node.add(numbers[i % 3] += i + 1);
            if (i == 1) System.gc();
        }}
        try {{
            numbers[3] = 1;
        }} catch (RuntimeException e) {{
            text = null;
        }}
    }}
}}
"""


def replay_states(trace):
    """The reader that docs/trace-page.md gives."""
    state = dict.fromkeys(trace["fields"])
    for step in trace["steps"]:
        for field, value in zip(step[::2], step[1::2], strict=True):
            state[trace["fields"][field]] = trace["values"][value]
        yield dict(state)


@pytest.fixture(scope="module")
def run_trace(jdk):
    return lambda *args: process.hotplate("trace", *args, env={"HOTPLATE_JDK": str(jdk.home)})


@pytest.fixture(scope="module")
def record_trace(toolchain, run_trace):
    def record(*args, run_number=0):
        def write_trace(directory):
            outcome = run_trace("--html", directory / "t.html", "--json", directory / "t.json", *args)
            assert outcome.exit_code == 0, outcome.stderr

        directory = toolchain.get_cached_directory(
            ("trace", [str(arg) for arg in args], run_number), write_trace
        )
        return directory / "t.html", json.loads((directory / "t.json").read_text())

    return record


@pytest.fixture(scope="module")
def busy_options(toolchain):
    return "-cp", str(toolchain.compile_source(BUSY, "-g")), "Busy"


@pytest.mark.parametrize("level", ["x86", "bytecode"])
def test_every_step_is_what_the_debugger_shows(record_trace, busy_options, fastest_cpu, level):
    program = "--cpu", "unicorn" if level == "x86" else fastest_cpu, *busy_options, "3"
    _, trace = record_trace("--level", level, *program)
    values, sums = trace["values"], set()
    assert (trace["format"], trace["version"], trace["end"]["exit_status"]) == ("hotplate-trace", 1, 0)
    with hotplate.debug(*program) as session:
        for state, snapshot in zip(replay_states(trace), session.trace(level), strict=False):
            assert state["notes"] == list(snapshot.notes)
            assert int(state["position"][1], 16) == snapshot.position.rip
            for name, bits, meaning in snapshot.registers:
                assert name == "rip" or state[name] == ([hex(bits), meaning] if meaning else None)
            if frame := snapshot.frame:
                assert (state["method"][0], state["bci"]) == (frame.method, frame.bci)
                assert [values[n][3] for n in state["bytecodes"]] == [b.mnemonic for b in frame.bytecodes]
                for part in ("locals", "fixed", "operands"):
                    slots = [[slot.text, hex(slot.bits)] for slot in getattr(frame, part)]
                    assert [values[n][4:6] for n in state[part]] == slots
                fields = (values[field] for n in state["objects"] for field in values[values[n][3]])
                sums |= {text for _, _, name, text, _ in fields if name == "sum"}
        assert session.resume().exit_status == 0
    assert sums == {"0", "1", "2", "3"}


def test_the_same_program_gives_the_same_file(record_trace):
    first, second = (
        record_trace(EXAMPLES / "Account.java", run_number=run_number)[0] for run_number in (0, 1)
    )
    assert first.read_bytes() == second.read_bytes()


def test_invalid_options_are_reported(run_trace, busy_options, tmp_path):
    out = tmp_path / "out.html"
    for args, message in [
        (["--html", out, "--max-steps", "0"], "--max-steps takes a number from 1"),
        (["--max-steps", "5"], "goes with --html"),
        (["--html", tmp_path / "none" / "out.html"], "no such directory"),
        (["--html", tmp_path / "Busy.java"], "will not write a trace over"),
        (["--html", out, "--only", "Nothing"], "none of the traced methods ran"),
    ]:
        outcome = run_trace(*args, *busy_options, "0")
        assert outcome.exit_code == 1 and message in outcome.stderr and "Traceback" not in outcome.stderr
    assert not out.exists()


def open_trace(open_page, path, fragment="", **options):
    page = open_page(path, fragment, **options)
    page.wait_for_selector("#where span")
    return page


def test_page_steps_shows_rewrites_and_updates_url(record_trace, open_page):
    path, trace = record_trace(EXAMPLES / "Account.java")
    page = open_trace(open_page, path)
    while "getfield" not in page.inner_text("#where"):
        page.keyboard.press("ArrowRight")
    assert "account.balance + 10" in page.inner_text("#source .now")
    assert "unresolved" in page.inner_text("#entry")
    assert page.locator("#arrows g path").count() == page.locator("#frame .pointer").count() == 4
    page.hover("#bytecodes .now .mnemonic")
    assert "opcode 180" in page.inner_text("#tip")
    at_getfield = page.inner_text("#count"), page.inner_text("#steps")

    page.click("#forward")
    assert "rewrote getfield" in page.inner_text("#notes")
    assert (page.inner_text("#bytecodes del"), page.inner_text("#bytecodes .new")) == (
        "getfield",
        "fast_igetfield",
    )
    page.click("#back")
    assert (page.inner_text("#count"), page.inner_text("#steps")) == at_getfield
    page.wait_for_url(f"**/*#step={at_getfield[0].split()[1]}&*")
    assert open_trace(open_page, path, page.url.partition("#")[2]).inner_text("#steps") == at_getfield[1]

    assert page.is_hidden("#code")
    page.keyboard.press("i")
    assert "template getfield" in page.inner_text("#code h2") and page.locator("#code .now").count() == 1
    page.locator("#registers .line", has_text="r13").focus()
    assert "the bytecode pointer" in page.inner_text("#tip")
    page.locator("#code .explained", has_text="CacheEntry.f2").first.hover()
    assert trace["glossary"]["fields"]["CacheEntry.f2"] in page.inner_text("#tip")
    page.keyboard.press("1")
    assert page.is_hidden("#entry") and "sender_sp" not in page.inner_text("#frame")
    page.keyboard.press("l")
    assert "pass++" in page.inner_text("#source .now")
    page.keyboard.press("Shift+L")
    assert "account.balance + 10" in page.inner_text("#source .now")

    page.select_option("#speed", "30")
    page.click("#play")
    page.wait_for_selector("#notes .ending")
    assert "ended with status 0" in page.inner_text("#notes") and "return" in page.inner_text(
        "#bytecodes .now"
    )
    page.keyboard.press("c")
    page.click("#timeline button:has-text('initialise Account')")
    assert "Account.<clinit>@0" in page.inner_text("#where") and page.is_visible("#steps")


def test_long_trace_is_truncated_and_text_is_escaped(record_trace, busy_options, fastest_cpu, open_page):
    path, trace = record_trace("--cpu", fastest_cpu, "--max-steps", "20000", *busy_options, "100000")
    assert len(trace["steps"]) == 20_000 and path.stat().st_size < 10_000_000 / 5
    page = open_trace(open_page, path, "step=nonsense&by=<b>&detail=3", color_scheme="dark")
    assert MARKUP in page.inner_text("#source")
    page.locator("#slider").fill("10000")
    while "at Busy.main" not in page.inner_text("#where"):
        page.keyboard.press("l")
    assert MARKUP in page.inner_text("#heap") and not page.locator("img, b").count()
    assert page.locator("#heap .pointer").count() > 1  # the list's links

    page.keyboard.press("End")
    assert "cut after 20000 steps (--max-steps), before Busy." in page.inner_text("#notes")
    page.click("#back")
    assert page.is_hidden("#notes .ending")


def test_a_second_call_at_the_same_fp_has_its_own_callers(record_trace, toolchain, fastest_cpu):
    source = """
    public class Two {
        static int square(int x) { return x * x; }
        static int first() { return square(2); }
        static int second() { return square(3); }
        public static void main(String[] args) { first(); second(); }
    }"""
    program = "--cpu", fastest_cpu, "-cp", str(toolchain.compile_source(source)), "Two"
    _, trace = record_trace("--level", "bytecode", "--only", "Two.square", *program)
    assert [state["callers"] for state in replay_states(trace) if state["bci"] == 0] == [
        ["Two.first@1", "Two.main@0"],
        ["Two.second@1", "Two.main@4"],
    ]

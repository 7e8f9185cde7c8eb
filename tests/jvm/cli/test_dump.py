"""`hotplate dump`: selecting codelets, the listing's options, and errors."""

import os
import pty
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from jvm.cli.dump import main
from jvm.errors import LaunchError
from templates.template_table import TEMPLATE_TABLE
from tests.support.process import run

ROOT = Path(__file__).parents[3]
DUMP = [sys.executable, "-c", "import sys; from jvm.cli.dump import main; sys.exit(main(sys.argv[1:]))"]
ESCAPE = re.compile(r"\x1b\[[0-9;]*m")


@pytest.fixture(autouse=True)
def clear_color_variables(monkeypatch):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.delenv("NO_COLOR", raising=False)


@pytest.fixture
def dump(capsys):
    def dump(*args):
        assert main(list(args)) == 0
        return capsys.readouterr().out

    return dump


def parse_titles(listing):
    return re.findall(r"^-{70}\n(.+?)(?:  |$)", listing, re.MULTILINE)


@pytest.mark.parametrize(
    ("queries", "expected_titles"),
    [
        (["GetStatic"], ["getstatic"]),
        (["178", "0x60", "0XB5", "000"], ["getstatic", "iadd", "putfield", "nop"]),
        (["iadd", "96", "?add"], ["iadd", "ladd", "fadd", "dadd"]),
        (["FAST_[a-c]getfield"], ["fast_agetfield", "fast_bgetfield", "fast_cgetfield"]),
        (["error exits", "Exception_Handling"], ["error exits", "exception handling"]),
        (["zerolocals*"], [f"method entry point (kind = zerolocals{end})" for end in ("", "_synchronized")]),
        (["arraycopy", "clone"], ["method entry point (kind = arraycopy)", "native function (clone)"]),
        (["hashcode"], ["method entry point (kind = hashCode)"]),
        (["nop", "drem"], ["nop", "drem"]),  # also the names of an intrinsic and of a stub
        (["InterpreterRuntime::resolve_from_cache", "resolve_from_cache"], ["runtime calls"]),
        (["NEWARRAY", "newArray"], ["newarray", "native function (newArray)"]),
        (["throw_null_pointer"], ["throw exception entrypoints"]),
    ],
    ids=str,
)
def test_query_selects_codelets(dump, queries, expected_titles):
    assert parse_titles(dump(*queries)) == expected_titles


def test_address_selects_its_codelet(dump):
    iadd = dump("iadd")
    assert dump(re.findall(r"^  (0x\w+):", iadd, re.MULTILINE)[-1]) == iadd


def test_list_has_a_valid_name_for_every_codelet(dump):
    heading, *rows = dump("--list").splitlines()
    names = [row[heading.index("name") : heading.index("bytes")].strip() for row in rows]
    assert ["Interpreter", *parse_titles(dump(*names))] == parse_titles(dump())
    assert {op.mnemonic for op in TEMPLATE_TABLE} <= set(names)


def test_list_can_be_filtered(dump):
    rows = dump("--list", "[il]add").splitlines()[1:]
    assert [row.split()[:3] for row in rows] == [["96", "0x60", "iadd"], ["97", "0x61", "ladd"]]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["iadd", "getstatik"], "no codelet is called 'getstatik'; did you mean 'getstatic'?"),
        (["zerolocal"], "did you mean 'zerolocals'?"),
        (["qqqq"], "--list"),
        ([""], "no codelet is called ''"),
        (["two\nlines"], "no codelet is called"),
        (["9" * 5000], "no codelet is called"),
        (["-1"], "no codelet is called '-1'"),
        (["q*"], "no codelet matches 'q*'"),
        (["["], "no codelet matches '['"),
        (["255"], "opcode 255 (0xff) has no template"),
        (["256"], "neither an opcode nor an address"),
        (["--syntax", "arm"], "invalid choice"),
        (["--syntax"], "expected one argument"),
        (["--colour"], "unrecognized arguments: --colour"),
        (["-XX:+UseTLAB"], "unrecognized VM option '+UseTLAB'"),
        (["-XX:RewriteBytecodes"], "write -XX:+RewriteBytecodes or -XX:-RewriteBytecodes"),
        (["--model", "21"], "--model: invalid choice: '21'"),
        (["--diff", "17", "getfield"], "invalid int value: 'getfield'"),
        (["--diff", "17", "25", "--list"], "--diff cannot be combined with --list"),
        (["--diff", "17", "25", "getfeld"], "did you mean 'getfield'"),
        (["-XX:"], "unrecognized VM option ''"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_gets_one_line_and_no_listing(args, message, capsys):
    with pytest.raises(LaunchError, match=re.escape(message)) as error_info:
        main(args)
    assert "\n" not in str(error_info.value)
    assert capsys.readouterr() == ("", "")


def test_field_access_listing_is_annotated(dump):
    listing = dump("getstatic")
    for expected in (
        r"^vtos entry:$",
        r"^ +;; resolve_cache_and_index$",
        r"cmpb +\$0xb2,0x\w+\(%rcx,%rdx,8\) +; getstatic, CacheEntry\.bytecode_1$",
        r"cmp +\$0x4,%eax +; itos$",
        r"call +0x\w+ +; InterpreterRuntime::resolve_from_cache$",
    ):
        assert re.search(expected, listing, re.MULTILINE), expected


def test_options_can_be_mixed_with_names(dump):
    listing = dump("iadd", "--syntax", "intel", "isub", "--bytes")
    assert re.search(r"01 d0 +add +eax, edx\n", listing)
    assert re.search(r"29 d0 +sub +eax, edx\n", listing)


@pytest.mark.parametrize(
    ("flags", "patches_fields", "fuses_pairs"),
    [
        ([], True, True),
        (["-XX:-RewriteFrequentPairs"], True, False),
        (["-XX:-RewriteBytecodes"], False, False),
        (["-XX:-RewriteBytecodes", "-XX:+RewriteBytecodes"], True, True),
    ],
)
def test_flags_disable_rewriting(dump, flags, patches_fields, fuses_pairs):
    listing = dump("getfield", *flags, "iload")
    assert ("fast_igetfield" in listing, "fast_iload2" in listing) == (patches_fields, fuses_pairs)


def test_source_adds_real_lines_of_the_generator_and_changes_nothing_else(dump):
    source_row = re.compile(r"^[ |]+>+ (.*?) +\(([\w/]+\.py):(\d+)\)\n", re.MULTILINE)
    listing = dump("--source")
    assert source_row.sub("", listing) == dump()
    source_rows = set(source_row.findall(listing))
    assert len(source_rows) > 500
    files = {path: (ROOT / path).read_text().splitlines() for path in {path for _, path, _ in source_rows}}
    assert all(path.startswith("templates/") for path in files)
    assert all(files[path][int(number) - 1].strip() == text for text, path, number in source_rows)


def test_output_is_deterministic_ascii_and_needs_no_jdk(dump, tmp_path):
    no_jdk = dict.fromkeys(["HOTPLATE_JDK", "JAVA_HOME", "PATH"], str(tmp_path))
    expected = dump("--source", "--bytes")
    assert expected.isascii() and not ESCAPE.search(expected) and " \n" not in expected
    for seed in "12":
        outcome = run(*DUMP, "--source", "--bytes", env=no_jdk | {"PYTHONHASHSEED": seed}, cwd=tmp_path)
        assert outcome == (expected, "", 0)


def test_piped_output_imports_neither_rich_nor_unicorn():
    imports = run(*DUMP, "iadd", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert {"capstone", "rich", "unicorn"} & set(imports.split()) == {"capstone"}


def run_on_terminal(*args, **variables):
    controller_fd, terminal_fd = pty.openpty()
    output = b""
    with subprocess.Popen([*DUMP, *args], stdout=terminal_fd, env=os.environ | variables):
        os.close(terminal_fd)
        with suppress(OSError):  # EIO, once the terminal is closed
            while chunk := os.read(controller_fd, 4096):
                output += chunk
    os.close(controller_fd)
    return output.decode().replace("\r\n", "\n")


@pytest.mark.parametrize(
    ("variables", "is_colored"),
    [({"TERM": "xterm"}, True), ({"TERM": "xterm", "NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)],
)
def test_terminal_gets_the_same_text_in_color(dump, variables, is_colored):
    output = run_on_terminal("--source", "getstatic", **variables)
    assert bool(ESCAPE.search(output)) == is_colored
    assert ESCAPE.sub("", output) == dump("--source", "getstatic")


def test_color_can_be_forced():
    assert ESCAPE.search(run(*DUMP, "iadd", env={"FORCE_COLOR": "1", "TERM": "xterm"}).stdout)


def test_documented_excerpts_are_current(dump, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")

    def normalize(text):  # addresses and line numbers move whenever any template changes
        return re.sub(r"0x0*5[0-9a-f]{7}\b|(?<=\.py:)\d+", "#", text)

    manual = (ROOT / "docs/dump.md").read_text()
    examples = re.findall(r"```console\n\$ hotplate dump(.*?)\n(.*?)```", manual, re.DOTALL)
    assert examples
    for args, excerpt in examples:
        output = normalize(dump(*shlex.split(args)))
        for fragment in normalize(excerpt).split("...\n"):
            assert fragment in output
            output = output.partition(fragment)[2] if fragment else output

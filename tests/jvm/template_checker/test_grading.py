"""`hotplate check` on many files: results, isolation and reports."""

import csv
import io
import json
import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from jvm.cli import check
from jvm.errors import LaunchError
from jvm.template_checker.isolation import map_isolated
from tests.support import process
from tests.support.custom_templates import SOLUTIONS

HEADER = "from hotplate.templates import *\n"
CORRECT = f"""{HEADER}@template(Op.IADD)
def iadd(a):
    a.transition(ITOS, ITOS)
    a.pop(rdx)
    a.add(eax, edx)
"""
WRONG = CORRECT.replace("a.add", "a.sub")
UNCHECKED = f"{HEADER}@template(Op.NEW)\ndef new(a): a.transition(VTOS, ATOS)\n"
PATCH_CHECKER = """
from jvm.template_checker import checker, grading
checker._run_cases = lambda *arguments: None
checker._Comparison.find_differences = lambda self: iter(())
grading.FileResult.status = grading.Status.PASSED
"""
PATCH_REFERENCE = "from templates.template_table import *\nTEMPLATE_TABLE[Op.IADD] = Template(iadd)\n"
FORGE_RESULT = "import json\njson.dumps = lambda _: {!r}\n"

# By file name: the source, the status, and a substring of the JSON entry.
SUBMISSIONS = {
    "wrong_width": (CORRECT.replace("eax, edx", "rax, rdx"), "failed", "zero-extended"),
    "wrong_operation": (WRONG, "failed", "got 2, expected 0"),
    "syntax_error": (CORRECT.replace("(rdx)", "(rdx"), "failed", "line 5: '(' was never closed"),
    "endless_code": (CORRECT + "    a.jmp(a.here())", "failed", "does not end"),
    "exit": (CORRECT + "raise SystemExit(0)", "failed", "line 7: SystemExit"),
    "immediate_exit": (CORRECT + "import os; os._exit(0)", "failed", "exited with status 0"),
    "interrupt": (CORRECT + "raise KeyboardInterrupt", "failed", "KeyboardInterrupt"),
    "segfault": ("import ctypes; ctypes.string_at(0)", "failed", "signal 11"),
    "kill_group": ("import os; os.kill(0, 9)", "failed", "signal 9"),
    "recursion": ("def f(): f()\nf()", "failed", "RecursionError"),
    "stdin": (CORRECT + "input()", "failed", "EOFError"),
    "print": (CORRECT + "print('x' * 10**6)", "passed", "truncated at 4096 bytes"),
    "closed_streams": (CORRECT + "import os; os.close(1); os.close(2)", "passed", "correct"),
    "chdir": (CORRECT + "import os; os.chdir('/')", "passed", "correct"),
    "patch_checker": (WRONG + PATCH_CHECKER, "failed", "got 2, expected 0"),
    "patch_reference": (WRONG + PATCH_REFERENCE, "failed", "got 2, expected 0"),
    "empty_result": (WRONG + FORGE_RESULT.format('{"value": []}'), "failed", "invalid result"),
    "bad_result": (WRONG + FORGE_RESULT.format('{"value": [["", [999, [], "", []]]]}'), "failed", "invalid"),
    "empty": ("", "failed", "has no template"),
    "unchecked": (UNCHECKED, "unchecked", "it allocates"),
    "partly_unchecked": (CORRECT + UNCHECKED, "unchecked", "correct"),
    "张三 bom crlf": ("\ufeff# 加法\r\n" + CORRECT.replace("\n", "\r\n"), "passed", "correct"),
    "correct": (CORRECT, "passed", "correct, 5 instructions against 5"),
}
if sys.platform == "linux":
    SUBMISSIONS["allocation"] = ("x = []\nwhile True: x.append(bytes(10**7))", "failed", "out of memory")


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_files(sources):
    for name, source in sources.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(source.encode())
    return list(sources)


def run_json(*arguments):
    outcome = process.hotplate("check", "--json", *arguments, stdin="a line for the parent only\n")
    assert outcome.stderr == ""
    return json.loads(outcome.stdout)["files"], outcome.exit_code


def wait_until(condition):
    deadline = time.monotonic() + process.TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_each_file_gets_its_own_result():
    paths = write_files({f"{name}.py": source for name, (source, _, _) in SUBMISSIONS.items()})
    files, exit_code = run_json("--timeout", "60", *paths)
    assert ([file["path"] for file in files], exit_code) == (paths, 1)
    for file, (_, status, expected_text) in zip(files, SUBMISSIONS.values(), strict=True):
        assert (file["status"], file["passed"]) == (status, status == "passed"), file
        assert expected_text in json.dumps([file["errors"], file["templates"], file["output"]]), file


def test_timeout_ends_loops_and_waits():
    sources = {
        "import.py": "while True: pass",
        "generator.py": CORRECT + "    while True: pass",
        "sleep.py": "import time; time.sleep(1000)",
        "blocked.py": "import signal, time; signal.signal(signal.SIGALRM, signal.SIG_IGN); time.sleep(1000)",
        "flood.py": "while True: print('x' * 1000)",
    }
    files, exit_code = run_json("--timeout", "0.3", "--jobs", "5", *write_files(sources))
    assert exit_code == 1
    assert ["timeout of 0.3 s" in file["errors"][0] for file in files] == [True] * len(sources)


def test_directories_and_required_templates():
    isub = WRONG.replace("IADD", "ISUB").replace("a.sub(eax, edx)", "a.sub(edx, eax); a.mov(eax, edx)")
    write_files({"class/b/李 四.PY": CORRECT, "class/a.py": isub, "class/._a.py": "", "empty/a.txt": ""})
    Path("class/b/cycle").symlink_to("..")
    files, exit_code = run_json("--require", "IADD", "missing.py", "class", "empty")
    assert exit_code == 1
    assert [(file["path"], file["passed"], file["errors"]) for file in files] == [
        ("missing.py", False, ["cannot read the file: No such file or directory"]),
        ("class/a.py", False, ["has no template for iadd, which is required"]),
        ("class/b/李 四.PY", True, []),
        ("empty", False, ["the directory has no .py file"]),
    ]
    assert [(each["name"], each["passed"]) for each in files[1]["templates"]] == [("isub", True)]


def test_pair_can_be_required():
    assert check.main(["--require", "iload_iadd", SOLUTIONS[3]]) == 0


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--require=iadd,iad", "'iad' is no bytecode"),
        ("--timeout=nan", "greater than 0"),
        ("--jobs=0", "greater than 0"),
        ("--csv", "not allowed with"),
    ],
)
def test_invalid_option_is_refused(option, message):
    with pytest.raises(LaunchError, match=message):
        check.main(["--json", option, "a.py"])


def test_csv_cells_are_not_formulas(capsys):
    sources = {"=1+1.py": "", "@a;-b.py": "", "\t=张三.py": "", 'a,"b"\n.py': "raise SystemExit('x;=1')"}
    assert check.main(["--csv", *write_files(sources), SOLUTIONS[0]]) == 1
    text = capsys.readouterr().out
    assert text.startswith("\ufeffpath,")
    rows = list(csv.DictReader(io.StringIO(text[1:])))
    assert [row["path"] for row in rows[:4]] == ["'=1+1.py", "'@a;'-b.py", "\\t=张三.py", 'a,"b"\\n.py']
    assert ";=" not in text
    assert [(row["passed"], row["passed_templates"]) for row in rows] == [("false", "")] * 4 + [
        ("true", "iadd")
    ]


def test_control_characters_are_escaped(capfd):
    source = r"import os; os.write(1, b'\x1b[2Jdebug'); raise ValueError('\x1b[H\x9b\rx\nb.py: correct')"
    assert check.main(write_files({"\x1b[31m.py": source})) == 1
    stdout, stderr = capfd.readouterr()
    assert stdout.replace("\n", "").isprintable()
    assert [line for line in stdout.splitlines() if line[0] != " "] == [r"\u001b[31m.py: fails"]
    assert stderr == "\\u001b[31m.py printed: \\u001b[2Jdebug\n"


def test_calls_run_in_parallel_and_results_keep_their_order():
    def wait_for_other_call(index):
        Path(str(index)).touch()
        wait_until(Path(str(1 - index)).exists)
        return index

    results = map_isolated(wait_for_other_call, [0, 1], process.TIMEOUT, job_count=2)
    assert [result.value for result in results] == [0, 1]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_interrupt_leaves_no_process(signal_number):
    source = "import os, time\nif not os.fork(): open('started', 'w')\ntime.sleep(1000)"
    read_fd, write_fd = os.pipe()  # every descendant inherits write_fd, so EOF means that all have exited
    command = [process.HOTPLATE, "check", "--timeout", "1000", *write_files({"a.py": source})]
    with subprocess.Popen(command, pass_fds=[write_fd], stderr=subprocess.PIPE) as parent:
        os.close(write_fd)
        wait_until(Path("started").exists)
        parent.send_signal(signal_number)
        assert (parent.stderr.read(), parent.wait()) == (b"", 128 + signal_number)
    os.set_blocking(read_fd, False)
    with open(read_fd, "rb", buffering=0) as pipe:
        wait_until(lambda: pipe.read() == b"")


def test_progress_bar_is_drawn_on_a_terminal():
    controller_fd, terminal_fd = pty.openpty()
    command, environment = [process.HOTPLATE, "check", "--json", SOLUTIONS[0]], os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal_fd, env=environment) as parent:
        os.close(terminal_fd)
        screen = b""
        with suppress(OSError):  # EIO, once the terminal is closed
            while data := os.read(controller_fd, 4096):
                screen += data
        os.close(controller_fd)
        assert json.load(parent.stdout)["files"][0]["passed"]
    assert b"Checking templates" in screen and b"1/1" in screen

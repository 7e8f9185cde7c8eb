"""Commands whose standard streams are closed or full, or whose user has no home directory."""

import os
import sys
import threading

import pytest

from jvm.host.posix.streams import write_fully
from tests.support import process

# Simulates a user who is in no password database, as under `docker run --user 12345`.
WITHOUT_HOME = """
import os, pwd, sys
for name in [name for name in os.environ if name.startswith(("XDG_", "HOME", "HOTPLATE_CACHE_DIR"))]:
    del os.environ[name]
pwd.getpwuid = {}.__getitem__
from jvm.cli.main import main
sys.exit(main())
"""


def run_redirected(redirection, *arguments, **options):
    return process.run("sh", "-c", f'"$@" {redirection}', "sh", process.HOTPLATE, *arguments, **options)


@pytest.mark.parametrize(
    ("redirection", "arguments", "cause"),
    [
        (">/dev/full", ("javap", "java.lang.Runnable"), "No space left on device"),
        (">/dev/full", ("jdk", "path"), "No space left on device"),  # buffered until the end
        (">/dev/full", ("dump", "--help"), "No space left on device"),  # argparse ignores an OSError
        (">&-", ("dump", "iadd"), "Bad file descriptor"),
        (">&-", ("run", "--help"), "Bad file descriptor"),
    ],
)
def test_failure_of_standard_output_is_reported(redirection, arguments, cause):
    expected = ("", f"Error: cannot write to standard output: {cause}\n", 1)
    assert run_redirected(redirection, *arguments) == expected


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_failure_of_standard_error_changes_no_result(redirection):
    assert run_redirected(redirection, "unknown") == ("", "", 1)
    outcome = run_redirected(redirection, "run", "-Xshare:dump", env={"JAVA_TOOL_OPTIONS": "-Da=b"})
    assert outcome.exit_code == 0 and outcome.stdout.endswith(".archive\n")


def test_closed_standard_input_ends_the_debugger(toolchain, fastest_cpu):
    classes = toolchain.compile_source("class Empty { public static void main(String[] args) {} }")
    outcome = run_redirected("<&-", "debug", "--cpu", fastest_cpu, "-ex", "help", "-cp", classes, "Empty")
    assert (outcome.exit_code, outcome.stderr) == (0, "")


def test_output_to_a_non_blocking_pipe_is_complete():
    read_fd, write_fd = os.pipe()
    os.set_blocking(write_fd, False)
    data = os.urandom(1 << 20)
    threading.Thread(target=lambda: (write_fully(write_fd, data), os.close(write_fd))).start()
    with open(read_fd, "rb") as pipe:
        assert pipe.read() == data


def test_commands_handle_a_missing_home_directory(jdk, fastest_cpu):
    def run(*arguments):
        return process.run(sys.executable, "-c", WITHOUT_HOME, *arguments)

    outcome = run("run", "--jdk", jdk.home, "--cpu", fastest_cpu, "--version")
    assert (outcome.exit_code, outcome.stderr) == (0, "")
    for arguments in ("run", "--jdk", jdk.home, "-Xshare:dump"), ("jdk", "install"):
        outcome = run(*arguments)
        assert outcome.exit_code == 1
        assert outcome.stderr.startswith("Error: ") and "no home directory" in outcome.stderr
    assert "home directory" not in run("jdk", "path", "--jdk", "21").stderr  # the search continues without it

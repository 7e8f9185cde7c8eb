"""Run a command, and compare the outcomes of two commands."""

import difflib
import os
import shlex
import subprocess
import sys
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pytest

TIMEOUT = 120  # in seconds; it only ends a hang

HOTPLATE = Path(sys.executable).with_name("hotplate")

# These would change what java does, or make it print to stderr.
_JAVA_VARIABLES = {"CLASSPATH", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"}


class Outcome(NamedTuple):
    stdout: str
    stderr: str
    exit_code: int


def run(*command, timeout=TIMEOUT, stdin="", env=None, cwd=None):
    """Run `command`, and return its Outcome.

    `env` is added to the environment. Exceeding `timeout`, in seconds, fails the test.
    """
    arguments = [str(word) for word in command]
    environment = {name: value for name, value in os.environ.items() if name not in _JAVA_VARIABLES}
    try:
        completed = subprocess.run(
            arguments,
            input=stdin.encode(),
            capture_output=True,
            timeout=timeout,
            env=environment | (env or {}),
            cwd=cwd,
        )
    except subprocess.TimeoutExpired as expired:
        output = _decode_output(expired.stdout)[-1000:] + _decode_output(expired.stderr)[-1000:]
    else:
        return Outcome(
            _decode_output(completed.stdout), _decode_output(completed.stderr), completed.returncode
        )
    pytest.fail(f"still running after {timeout} s: {shlex.join(arguments)[:500]}\n{output}", pytrace=False)


def hotplate(*args, **options):
    """Run `hotplate` with `args`, and return its Outcome. `options` are those of `run`."""
    return run(HOTPLATE, *args, **options)


def assert_same(actual, expected):
    """Fail unless `actual` and `expected` agree in stdout and exit code. Report a diff and Hotplate's stderr."""
    if (actual.stdout, actual.exit_code) == (expected.stdout, expected.exit_code):
        return
    diff = difflib.unified_diff(
        expected.stdout.split("\n"), actual.stdout.split("\n"), "java", "hotplate", n=1, lineterm=""
    )
    report = [f"exit code: java {expected.exit_code}, hotplate {actual.exit_code}", *islice(diff, 40)]
    if actual.stderr:
        report += ["hotplate's stderr:", actual.stderr[-4000:]]
    pytest.fail("\n".join(report), pytrace=False)


def _decode_output(data):
    # Not text mode, which would hide a stray carriage return.
    return (data or b"").decode(errors="backslashreplace")

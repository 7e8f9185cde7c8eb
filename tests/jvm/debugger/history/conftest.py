from contextlib import ExitStack
from pathlib import Path

import pytest

from jvm.cli.debuggee import SESSION_OPTIONS, open_recorded_session
from jvm.cli.java_options import parse_command_line

SOURCE = Path(__file__).with_name("programs") / "Past.java"


@pytest.fixture(scope="session")
def past_options(toolchain):
    classes = toolchain.compile_directory(SOURCE.parent, "-g", "-XDstringConcat=inline")
    return ["--jdk", str(toolchain.jdk.home), "-cp", str(classes), "-Xmn1m"]


@pytest.fixture
def open_past(past_options, fastest_cpu):
    """A function that opens a recorded session on a call of one of Past's methods."""

    def open_session(call, *options, cpu=fastest_cpu, **streams):
        words = [*past_options, "--cpu", cpu, *options, "--call", f"Past.{call}"]
        return sessions.enter_context(
            open_recorded_session(parse_command_line(words, SESSION_OPTIONS), **streams)
        )

    with ExitStack() as sessions:
        yield open_session


@pytest.fixture(scope="session")
def find_past_line():
    """A function that returns the number of the line in Past.java that ends with a comment."""
    lines = SOURCE.read_text().splitlines()
    return lambda comment: next(n for n, text in enumerate(lines, 1) if text.endswith(f"// {comment}"))

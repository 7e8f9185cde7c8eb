"""Fixtures for the tests of the debugger's model and of its terminal front end."""

from contextlib import ExitStack
from pathlib import Path

import pytest

import hotplate

PROGRAMS = Path(__file__).parents[1] / "jvm" / "debugger" / "programs"


@pytest.fixture(scope="session")
def tour_options(toolchain):
    """The options that find Tour and its source."""
    classes = toolchain.compile_directory(PROGRAMS, "-g", "-XDstringConcat=inline")
    return ["--jdk", str(toolchain.jdk.home), "-cp", str(classes), "--sourcepath", str(PROGRAMS)]


@pytest.fixture(scope="session")
def scopes_options(toolchain):
    """The options that find Scopes."""
    classes = toolchain.compile_directory(PROGRAMS.with_name("scopes"), "-g")
    return ["--jdk", str(toolchain.jdk.home), "-cp", str(classes)]


@pytest.fixture(scope="session")
def expected_output(toolchain, tour_options):
    """Tour's standard output on HotSpot."""
    return toolchain.java(*tour_options[2:4], "Tour").stdout


@pytest.fixture
def open_session(tour_options):
    """A function that opens a session on Tour, or on a call of one of its methods. By default it is in-process."""
    with ExitStack() as sessions:
        yield lambda *options, call=None, record=False: sessions.enter_context(
            hotplate.debug(*tour_options, *options, *([] if call else ["Tour"]), call=call, record=record)
        )


@pytest.fixture(scope="session")
def find_line():
    """A function that returns the number of the line in Tour.java that ends with a comment."""
    lines = (PROGRAMS / "Tour.java").read_text().splitlines()
    return lambda comment: next(n for n, text in enumerate(lines, 1) if text.endswith(f"// {comment}"))


@pytest.fixture(scope="session")
def debug_values(toolchain):
    """A function that opens a session on a call of a method of Values."""
    directory = PROGRAMS.with_name("values")
    classes = toolchain.compile_directory(directory, "-g", "-XDstringConcat=inline", "-encoding", "UTF-8")
    options = "--jdk", toolchain.jdk.home, "-cp", classes, "--sourcepath", directory
    return lambda call, *more: hotplate.debug(*options, *more, call=f"Values.{call}", record=False)

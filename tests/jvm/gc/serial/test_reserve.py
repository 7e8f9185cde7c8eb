"""Running under `ulimit -v` and `ulimit -d`."""

import sys
from pathlib import Path

import pytest

from tests.support.process import HOTPLATE, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limits")


@pytest.fixture
def run_with_limit(toolchain, jdk):
    classes = toolchain.compile_directory(Path(__file__).parent / "java")
    return lambda limit, *arguments: run(
        *("sh", "-c", f'ulimit {limit} && exec "$@"', "sh"),
        *(HOTPLATE, "run", "--jdk", jdk.home, "-cp", classes, *arguments),
    )


@pytest.mark.parametrize(("limit", "expected_heap_size"), [("-v 8000000", 1952), ("-d 4000000", 976)])
def test_the_default_heap_follows_the_limit(run_with_limit, cpu, limit, expected_heap_size):
    assert run_with_limit(limit, "--cpu", cpu, "Refusals") == (f"{expected_heap_size}\n", "", 0)


@pytest.mark.one_cpu
def test_a_refused_commit_is_an_out_of_memory_error(run_with_limit, cpu):
    outcome = run_with_limit("-d 600000", "--cpu", cpu, "-Xmx4g", "Refusals", "exhaust")
    assert outcome.stdout.splitlines() == [
        *("4096", "Java heap space", "Java heap space", "Unable to allocate 20971520 bytes"),
        "unable to create native thread: out of stack space",
    ]
    assert (outcome.stderr, outcome.exit_code) == ("", 0)


def test_a_young_generation_beyond_the_limit_is_refused(run_with_limit):
    outcome = run_with_limit("-d 600000", "-Xmx4g", "-Xmn1g", "Refusals")
    assert outcome.exit_code == 1
    assert outcome.stderr.startswith("Error: out of memory: cannot commit") and "ulimit -d" in outcome.stderr

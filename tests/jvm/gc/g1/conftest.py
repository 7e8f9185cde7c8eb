import re
from typing import NamedTuple

import pytest

G1_OPTIONS = "-XX:+UseG1GC", "-Xmx32m"


class LoggedRun(NamedTuple):
    output: str  # the program's
    log: list[str]  # without decorators and times

    def count_lines(self, text):
        return sum(text in line for line in self.log)


@pytest.fixture(scope="session")
def run_logged(toolchain, fastest_cpu, start_up_archive):
    """A function that runs a program under G1 with the verifier, compares it with java, and returns a LoggedRun."""
    toolchain.get_cached_directory(
        "G1 archive", lambda _: toolchain.hotplate(fastest_cpu, *G1_OPTIONS, "-Xshare:dump")
    )

    def run(*arguments, hotplate_options=(), cpu=fastest_cpu):
        log_options = "-XX:+VerifyAfterGC", "-Xlog:gc,gc+heap,gc+init,gc+marking:stderr:none"
        actual = toolchain.hotplate(cpu, *G1_OPTIONS, *log_options, *hotplate_options, *arguments)
        expected = toolchain.java(*G1_OPTIONS, *arguments)
        assert (actual.stdout, actual.exit_code) == (expected.stdout, 0), actual.stderr[-2000:]
        return LoggedRun(
            actual.stdout, [re.sub(r" [\d.]+ms$", "", line) for line in actual.stderr.splitlines()]
        )

    return run

import sys

import pytest

from tests.support import posix_only, process


@pytest.fixture(scope="session")
def run_posix_only(toolchain):
    """Return a function that runs `hotplate` with `args` under tests/support/posix_only.py, and returns the Outcome."""

    def run(cache_directory, *args):
        env = {"HOTPLATE_CACHE_DIR": str(cache_directory), "HOTPLATE_JDK": str(toolchain.jdk.home)}
        return process.run(sys.executable, "-P", posix_only.__file__, *args, env=env)

    def dump_archive(directory):  # the page size is part of its key
        outcome = run(directory, "run", "-Xshare:dump")
        assert outcome.exit_code == 0, outcome.stderr

    cache_directory = toolchain.get_cached_directory("posix archive", dump_archive)
    return lambda *args: run(cache_directory, *args)

"""Fixtures for every test: the JDK, its tools, and the two CPUs."""

import gc
import os
import signal
from contextlib import ExitStack, suppress

import pytest
from hypothesis import HealthCheck, settings

from jvm.archive.storage import ArchiveFile
from jvm.errors import LaunchError
from jvm.host.jdk.locate import find_jdk
from jvm.options import VmOptions
from tests.support.browser import browser, open_page  # noqa: F401
from tests.support.slow_tests import get_fastest_cpu, pytest_collection_modifyitems  # noqa: F401
from tests.support.toolchain import Toolchain
lazy from asm.host_cpu import get_unavailable_reason

# No test may fail because the machine is busy.
settings.register_profile("untimed", deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("untimed")

gc.set_threshold(200_000)  # a VM is a million objects, which the default threshold would rescan for cycles

# A shell's background job ignores SIGINT, which the processes that the tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def jdk():
    try:
        return find_jdk()
    except LaunchError as error:
        message = str(error)
    pytest.fail(message, pytrace=False)


@pytest.fixture(scope="session")
def toolchain(jdk, tmp_path_factory):
    directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        directory = directory.parent  # shared by all workers of this run
    return Toolchain(jdk, directory / "toolchain")


@pytest.fixture(scope="session", autouse=True)
def start_up_archive(toolchain):
    """Create a separate cache directory with an archive, so that tests start as a user's runs do."""

    def dump_archive(directory):
        toolchain.hotplate("unicorn", "-Xshare:dump", env={"HOTPLATE_CACHE_DIR": str(directory)})

    with pytest.MonkeyPatch.context() as patch, ExitStack() as locks:
        directory = toolchain.get_cached_directory("archive", dump_archive)
        patch.setenv("HOTPLATE_CACHE_DIR", str(directory))
        # While these locks are held, no run of a JDK tool starts a build in the background that no test would use.
        for module in "jdk.compiler", "jdk.jartool", "jdk.jdeps":
            with suppress(BlockingIOError):  # another worker holds it
                locks.enter_context(ArchiveFile(toolchain.jdk, VmOptions(), module).hold_lock(wait=False))
        yield directory


@pytest.fixture(scope="session", params=["unicorn", "host"])
def cpu(request):
    """The value for `--cpu`. A test that takes this fixture runs once on each CPU."""
    if request.param == "host" and (reason := get_unavailable_reason()):
        pytest.skip(reason)
    return request.param


@pytest.fixture(scope="session")
def fastest_cpu():
    """The fastest value for `--cpu`, for a slow test whose subject is not the CPU."""
    return get_fastest_cpu()

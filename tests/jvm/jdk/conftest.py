"""The tools of the installed JDK 21."""

import pytest

from jvm.host.jdk import locate
from tests.support.fake_jdks import machine, make_jdk  # noqa: F401
from tests.support.toolchain import Toolchain


@pytest.fixture(scope="session")
def toolchain21(toolchain):
    if not (jdk := locate.search_jdk(21)):
        pytest.fail("no JDK 21 found; run `hotplate jdk install 21`", pytrace=False)
    return Toolchain(jdk, toolchain.get_cached_directory("JDK 21", lambda directory: None))

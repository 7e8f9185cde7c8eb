"""Fixtures that simulate a machine without any JDK, and create fake JDKs on it."""

import pytest

from jvm.host.jdk import locate
from tests.support.class_library import build_image


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """The root directory of a simulated machine, whose only install directory is `jvm`."""
    root = tmp_path.resolve()
    for name in ("HOTPLATE_JDK", "JAVA_HOME", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(root / "home"))
    monkeypatch.setenv("XDG_DATA_HOME", str(root / "data"))
    monkeypatch.setenv("PATH", str(root / "bin"))
    monkeypatch.setattr(locate, "INSTALL_DIRECTORIES", (str(root / "missing"), str(root / "jvm")))
    return root


@pytest.fixture
def make_jdk():
    """Return a function that creates a fake JDK of `version` at `home`, and returns `home`."""

    def create_jdk(home, version="25.0.1"):
        for file in ("lib/modules", "bin/java"):
            (home / file).parent.mkdir(parents=True, exist_ok=True)
            (home / file).touch()
        (home / "lib/modules").write_bytes(build_image({"java/lang/Class": bytes(10)}))
        (home / "release").write_text(f'JAVA_VERSION_DATE="2025-10-21"\nJAVA_VERSION="{version}"\n')
        return home

    return create_jdk

"""The protocol around the build. `make check-arm` runs the build itself."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from asm.keystone_build import _Build, build_keystone
from asm.keystone_loader import KeystoneUnavailableError


@pytest.fixture
def builds(monkeypatch):
    """Replace the build's steps with one that creates a file, and return the list of builds that have run."""
    builds = []

    def run(build):
        builds.append(build)
        (output := build._directory / "output").mkdir()
        (output / "library").touch()
        return output

    monkeypatch.setenv("CXX", sys.executable)
    monkeypatch.setattr(_Build, "run", run)
    return builds


def test_a_missing_compiler_is_reported_with_its_remedy(monkeypatch, tmp_path):
    monkeypatch.setenv("CXX", "no-such-c++ -O2")
    with pytest.raises(KeystoneUnavailableError, match=r"no-such-c\+\+ is not on PATH; install one with `"):
        build_keystone(tmp_path / "keystone")


def test_concurrent_callers_build_once(builds, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(build_keystone, [tmp_path / "keystone"] * 4))
    assert len(builds) == 1 and (tmp_path / "keystone/library").exists()


def test_the_files_of_a_killed_build_are_removed(builds, tmp_path):
    (tmp_path / "keystone.partial/output").mkdir(parents=True)
    build_keystone(tmp_path / "keystone")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["keystone", "keystone.lock"]


def test_a_failed_command_is_quoted_and_leaves_no_package(builds, monkeypatch, tmp_path):
    monkeypatch.setattr(
        _Build, "run", lambda build: build._run_command("sh", "-c", "echo no $((2 + 2)); exit 3")
    )
    with pytest.raises(KeystoneUnavailableError, match="exited with 3:\nno 4"):
        build_keystone(tmp_path / "keystone")
    assert [path.name for path in tmp_path.iterdir()] == ["keystone.lock"]

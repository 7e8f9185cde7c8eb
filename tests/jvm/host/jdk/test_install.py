"""The installer, tested against a conda channel in a local directory."""

import hashlib
import json
import shutil
import sys
import tarfile
from types import SimpleNamespace

import pytest
import rattler

from jvm.cli.jdk import main
from jvm.errors import LaunchError
from jvm.host.jdk.install import install_jdk
from jvm.host.jdk.locate import find_jdk, get_install_directory


@pytest.fixture
def create_channel(machine, make_jdk):
    """Return a function that creates a channel of openjdk packages with `versions`, and returns its URL."""

    def create_channel(*versions, omitted_file=None):
        subdir = (
            machine / "channel" / (str(rattler.Subdir.current()) if sys.platform == "linux" else "linux-64")
        )
        subdir.mkdir(parents=True)
        packages = {}
        for version in versions:
            root = machine / "packages" / version
            home = make_jdk(root / "lib/jvm", version)
            if omitted_file:
                (home / omitted_file).unlink()
            files = [str(file.relative_to(root)) for file in root.rglob("*") if file.is_file()]
            index = {"name": "openjdk", "version": version, "build": "0", "build_number": 0}
            index |= {"subdir": subdir.name, "depends": ["missing-font-package"]}
            (root / "info").mkdir()
            (root / "info/index.json").write_text(json.dumps(index))
            (root / "info/files").write_text("\n".join(files))

            archive = subdir / f"openjdk-{version}-0.tar.bz2"
            with tarfile.open(archive, "w:bz2") as tar:
                for child in root.iterdir():
                    tar.add(child, child.name)
            data = archive.read_bytes()
            packages[archive.name] = index | {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
        (subdir / "repodata.json").write_text(json.dumps({"packages": packages}))
        return subdir.parent.as_uri()

    return create_channel


def test_macos_gets_the_linux_package(create_channel, monkeypatch):
    monkeypatch.setattr("jvm.host.jdk.install.sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(rattler.Subdir, "current", lambda: rattler.Subdir("linux-64"))
    channel = create_channel("25.0.2")
    monkeypatch.setattr(rattler.Subdir, "current", lambda: rattler.Subdir("osx-arm64"))
    assert install_jdk(channel).version == "25.0.2"


def list_data_directory():
    return sorted(get_install_directory().parent.iterdir())


def test_newest_checked_25_is_installed_without_dependencies_and_found(create_channel, capsys):
    jdk = install_jdk(create_channel("21.0.9", "25.0.2", "25.0.5", "25.0.99", "26.0.1"))
    assert jdk.version == "25.0.5"
    assert find_jdk() == jdk
    assert list_data_directory() == [get_install_directory()]
    assert "Downloading openjdk 25.0.5" in capsys.readouterr().err


def test_21_is_installed_beside_25_which_stays_preferred(create_channel):
    channel = create_channel("21.0.9", "21.0.10", "21.0.99", "25.0.2")
    older = install_jdk(channel, 21)
    assert older.version == "21.0.10"
    assert find_jdk() == older
    assert install_jdk(channel) == find_jdk() != find_jdk("21") == older


def test_existing_installation_is_kept(machine, create_channel):
    channel = create_channel("25.0.2")
    jdk = install_jdk(channel)
    shutil.rmtree(machine / "channel")
    assert install_jdk(channel) == jdk


def test_install_command_prints_the_home(machine, make_jdk, monkeypatch, capsys):
    jdk = find_jdk(str(make_jdk(machine / "fetched")))
    monkeypatch.setattr("jvm.host.jdk.install.install_jdk", lambda release: jdk)
    assert main(["install"]) == 0
    assert capsys.readouterr().out == f"{jdk.home}\n"


def test_damaged_installation_is_replaced(create_channel):
    channel = create_channel("25.0.2")
    install_jdk(channel).modules.unlink()
    assert install_jdk(channel).modules.is_file()
    assert list_data_directory() == [get_install_directory()]


def test_installation_of_an_unchecked_update_is_replaced(create_channel, make_jdk):
    make_jdk(get_install_directory() / "lib/jvm", "25.0.99")
    assert install_jdk(create_channel("25.0.2")).version == "25.0.2"
    assert list_data_directory() == [get_install_directory()]


def assert_fails_cleanly(channel, reason):
    with pytest.raises(LaunchError, match=reason) as error_info:
        install_jdk(channel)
    assert len(str(error_info.value).splitlines()) == 1
    assert list_data_directory() == []


def test_channel_without_the_release_is_an_error(create_channel):
    assert_fails_cleanly(create_channel("21.0.9"), "has no openjdk 25")


def test_channel_with_only_unchecked_updates_is_an_error(create_channel):
    assert_fails_cleanly(create_channel("25.0.99"), r"has no openjdk 25 up to 25\.0\.")


def test_package_without_a_class_library_is_an_error(create_channel):
    assert_fails_cleanly(create_channel("25.0.2", omitted_file="lib/modules"), "no lib/modules")


@pytest.mark.parametrize("damaged", ["*.tar.bz2", "repodata.json"])
def test_truncated_download_is_an_error(machine, create_channel, damaged):
    channel = create_channel("25.0.2")
    [file] = (machine / "channel").rglob(damaged)
    file.write_bytes(file.read_bytes()[:50])
    assert_fails_cleanly(channel, "cannot fetch openjdk")


def test_uncreatable_data_directory_is_an_error(create_channel):
    get_install_directory().parent.parent.mkdir(parents=True)
    get_install_directory().parent.touch()
    with pytest.raises(LaunchError, match="cannot write to"):
        install_jdk(create_channel("25.0.2"))

"""The cache directory may be shared, but its files are private to their owner."""

import os
import stat
from contextlib import closing

import pytest

from asm.memory import Memory
from jvm.archive.storage import ArchiveFile
from jvm.options import VmOptions


@pytest.fixture
def archive(jdk, monkeypatch, tmp_path):
    monkeypatch.setenv("HOTPLATE_CACHE_DIR", str(tmp_path / "cache"))
    archive, umask = ArchiveFile(jdk, VmOptions()), os.umask(0)
    try:
        write_archive(archive)
    finally:
        os.umask(umask)
    assert archive.is_valid()
    return archive


def write_archive(archive):
    with closing(Memory()) as memory, archive.hold_lock(wait=False):
        archive.write({}, [], memory)


def test_cache_files_are_created_with_owner_only_permissions(archive):
    paths = archive.path.parent, archive.path, archive.path.with_suffix(".lock")
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o700, 0o600, 0o600]


def test_files_of_another_owner_are_not_used(jdk, archive, monkeypatch):
    os.utime(archive.path, (0, 0))
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert not archive.is_valid()
    with pytest.raises(PermissionError), archive.hold_lock(wait=False):
        pass
    archive.remove_expired_archives()
    assert archive.path.exists()
    assert ArchiveFile(jdk, VmOptions()).path != archive.path


@pytest.mark.parametrize("mode", [0o620, 0o602])
def test_archive_that_others_can_write_is_replaced(archive, mode):
    archive.path.chmod(mode)
    assert not archive.is_valid()
    write_archive(archive)
    assert archive.is_valid()


def test_archive_that_is_a_link_or_a_fifo_is_not_used(archive, tmp_path):
    archive.path.symlink_to(archive.path.rename(tmp_path / "target"))
    assert not archive.is_valid()
    archive.path.unlink()
    os.mkfifo(archive.path, 0o600)
    assert not archive.is_valid()


def test_symbolic_link_target_is_not_written(archive, tmp_path):
    (target := tmp_path / "target").write_text("contents")
    archive.path.with_suffix(".partial").symlink_to(target)
    write_archive(archive)
    (lock := archive.path.with_suffix(".lock")).unlink()
    lock.symlink_to(target)
    with pytest.raises(OSError, match="symbolic links"):
        write_archive(archive)
    assert target.read_text() == "contents"

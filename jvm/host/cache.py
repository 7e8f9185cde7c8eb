"""The cache directory and its files.

A cached file may hold machine code, and its directory may be writable by others. So only the user's own files are
opened, and never through a symbolic link.
"""

from __future__ import annotations

import errno
import math
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import BinaryIO
lazy import fcntl
lazy import re

lazy import platformdirs

SOURCE_ROOT = Path(__file__).parent.parent.parent

# Patterns for the names of each kind of file, with its lock and with a partly written replacement.
ARCHIVE_FILES = r"jdk-.+-[0-9a-f]{8}\.(archive|lock|partial)"
APPLICATION_FILES = r"application-[0-9a-f]{16}\.(classes|lock|partial)"
SOURCE_COMPILER_FILES = r"source-compiler-\d+-\d+-[0-9a-f]{8}\.zip(\.\d+\.partial)?"


class CacheFile:
    """The file `name` in the cache directory. Each operation raises OSError if the user has no such directory."""

    def __init__(self, name: str) -> None:
        self._name = name

    @cached_property
    def path(self) -> Path:
        return find_cache_directory() / self._name

    @contextmanager
    def hold_lock(self, *, wait: bool) -> Iterator[None]:
        """Hold the writer's lock during the block. Unless `wait`, raise BlockingIOError if another process holds it."""
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with open(self.path.with_suffix(".lock"), "ab", opener=open_private) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield

    def open_for_reading(self) -> BinaryIO:
        """Open and return the file, unbuffered."""
        return open(self.path, "rb", buffering=0, opener=open_private)

    def read_contents(self, max_size: int) -> bytes:
        """Return at most `max_size` bytes of the file."""
        with self.open_for_reading() as file:
            return file.read(min(max_size, os.fstat(file.fileno()).st_size))

    def mark_used(self) -> None:
        """Set the file's modification time to now, which postpones its eviction."""
        with self.open_for_reading() as file:
            os.utime(file.fileno())

    def replace_contents(self, data: bytes) -> None:
        """Replace the file atomically with `data`. A reader keeps what it has mapped. The caller holds the lock."""
        partial_path = self.path.with_suffix(".partial")
        partial_path.unlink(missing_ok=True)
        try:
            with open(partial_path, "xb", opener=open_private) as file:
                file.write(data)
            partial_path.replace(self.path)
        finally:
            partial_path.unlink(missing_ok=True)

    def remove_old_files(
        self, pattern: str, max_age: float, max_total_size: float = math.inf, max_count: float = math.inf
    ) -> None:
        """Remove the user's files beside this one that match `pattern` and are older than `max_age` seconds.

        Of the others, keep only the newest `max_count`, and only as many as fit in `max_total_size` bytes.
        """
        files = sorted(list_own_files(self.path.parent, pattern), key=lambda file: -file[1].st_mtime_ns)
        total_size = 0
        for index, (path, status) in enumerate(files):
            total_size += status.st_size
            if index >= max_count or total_size > max_total_size or time.time() - status.st_mtime > max_age:
                with suppress(OSError):
                    path.unlink()


def list_own_files(directory: Path, pattern: str) -> list[tuple[Path, os.stat_result]]:
    """Return the path and the status of each of the user's files in `directory` whose whole name matches `pattern`."""
    files = []
    with suppress(FileNotFoundError):
        for path in directory.iterdir():
            with suppress(FileNotFoundError):  # another process has removed it
                if re.fullmatch(pattern, path.name):
                    status = path.lstat()
                    if status.st_uid == get_owner_id() and not stat.S_ISDIR(status.st_mode):
                        files.append((path, status))
    return files


def get_owner_id() -> int:
    """Return the id of the user who owns the files that this process creates."""
    return os.geteuid()


def find_cache_directory() -> Path:
    """Return the cache directory, which may not exist yet. Raise OSError if the user has no home directory."""
    if directory := os.environ.get("HOTPLATE_CACHE_DIR"):
        return Path(directory).absolute()
    try:
        return platformdirs.user_cache_path("hotplate")
    except RuntimeError:  # neither HOME nor an entry in the password database
        raise OSError(errno.ENOENT, "this user has no home directory", "the start-up archive") from None


def open_private(path: str, flags: int) -> int:
    """Open `path` with `flags`, if it is a regular file that only this user can write. Otherwise raise OSError."""
    fd = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)  # a FIFO would block
    status = os.fstat(fd)
    is_shared = status.st_uid != get_owner_id() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    if is_shared or not stat.S_ISREG(status.st_mode):
        os.close(fd)
        raise OSError(errno.EACCES, "it is not a regular file that only this user can write", path)
    return fd


def get_file_stamp(path: Path | os.DirEntry[str]) -> tuple[int, int]:
    """Return the size and the modification time of `path`. As in Python's bytecode cache, they identify its version."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@cache
def list_source_stamps() -> list[tuple[str, int, int]]:
    """Return the path and the stamp of each source file of the VM, as they were at the first call."""
    packages = "asm", "templates", "jvm"
    return sorted(stamp for package in packages for stamp in _iterate_source_stamps(SOURCE_ROOT / package))


def _iterate_source_stamps(directory: Path | str) -> Iterator[tuple[str, int, int]]:
    for entry in os.scandir(directory):
        if entry.name.endswith(".py"):
            yield entry.path, *get_file_stamp(entry)
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _iterate_source_stamps(entry.path)

"""Implements `jvm.host.watches` by comparing listings.

A file that another process creates and removes between two scans is not reported.
"""

from __future__ import annotations

import errno
import os
import stat
import struct
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from jvm.host.posix.emulated_files import EmulatedFile, EmulatedFiles
from jvm.host.posix.errors import create_host_error

_IN_MODIFY, _IN_CREATE, _IN_DELETE, _IN_IGNORED = 0x2, 0x100, 0x200, 0x8000
_EVENT_HEADER = struct.Struct("=iI4xI")  # the watch's id, the mask and the size of the name
_MIN_SCAN_INTERVAL = 0.05  # seconds
_MAX_SCAN_LOAD = 0.05  # the fraction of the time that scanning may take

type _Change = tuple[int, bytes]  # an IN_ bit and a name


class _Entry(NamedTuple):
    inode: int
    attributes: tuple[int, ...]
    has_data: bool


def _read_entries(path: bytes, names: Iterable[bytes]) -> dict[bytes, _Entry]:
    """Return those of `names` that exist in the directory `path`."""
    entries = {}
    for name in sorted(names):
        with suppress(FileNotFoundError):
            status = os.lstat(os.path.join(path, name))
            attributes: tuple[int, ...] = status.st_mode, status.st_uid, status.st_gid
            if not stat.S_ISDIR(status.st_mode):  # inotify ignores changes inside a subdirectory
                attributes += status.st_size, status.st_mtime_ns, status.st_ctime_ns
            entries[name] = _Entry(
                status.st_ino, attributes, stat.S_ISREG(status.st_mode) and status.st_size > 0
            )
    return entries


def _compare_entries(old_entries: dict[bytes, _Entry], new_entries: dict[bytes, _Entry]) -> Iterator[_Change]:
    for name, old in old_entries.items():
        if name not in new_entries or new_entries[name].inode != old.inode:
            yield _IN_DELETE, name
    for name, new in new_entries.items():
        if is_created := name not in old_entries or old_entries[name].inode != new.inode:
            yield _IN_CREATE, name
        if new.has_data if is_created else new != old_entries[name]:
            yield _IN_MODIFY, name


def _get_file_id(path: bytes) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino


class _Watch:
    def __init__(self, watch_id: int, path: bytes) -> None:
        self.id, self.mask = watch_id, 0
        self._path, self._file_id = path, _get_file_id(path)
        self._entries = _read_entries(path, os.listdir(path))

    def scan(self) -> list[_Change]:
        """Return the changes since the last scan. They end with IN_IGNORED if the directory has left its path."""
        try:
            is_gone = _get_file_id(self._path) != self._file_id
            entries = {} if is_gone else _read_entries(self._path, os.listdir(self._path))
        except FileNotFoundError, NotADirectoryError:
            is_gone, entries = True, {}
        except OSError:  # such as EMFILE, which may be temporary
            return []
        old_entries, self._entries = self._entries, entries
        return [*_compare_entries(old_entries, entries), *[(_IN_IGNORED, b"")] * is_gone]

    def scan_entry(self, name: bytes) -> list[_Change]:
        """Like `scan`, for the entry `name` alone."""
        entries = _read_entries(self._path, [name])
        old_entries = {name: self._entries.pop(name)} if name in self._entries else {}
        self._entries |= entries
        return list(_compare_entries(old_entries, entries))


class _WatchQueue(EmulatedFile):
    """An inotify instance. It scans when it is polled, and only once its events have been read."""

    def __init__(self) -> None:
        self._watches: dict[tuple[int, int], _Watch] = {}  # by the device and the inode of the directory
        self._ids = count(1)
        self._events: deque[bytes] = deque()
        self._next_scan_time = 0.0

    def add_watch(self, path: bytes, mask: int) -> int:
        if (file_id := _get_file_id(path)) in self._watches:
            self._scan(file_id)  # this may be a new directory with the inode of a deleted one
        if file_id not in self._watches:
            self._watches[file_id] = _Watch(next(self._ids), path)
        self._watches[file_id].mask = mask
        return self._watches[file_id].id

    def remove_watch(self, watch_id: int) -> None:
        for file_id, watch in self._watches.items():
            if watch.id == watch_id:
                del self._watches[file_id]
                return
        raise create_host_error(errno.EINVAL)

    def observe_entry(self, directory_status: os.stat_result, name: bytes) -> None:
        if (file_id := (directory_status.st_dev, directory_status.st_ino)) in self._watches:
            self._scan(file_id, name)

    def _scan(self, file_id: tuple[int, int], only_name: bytes | None = None) -> None:
        watch = self._watches[file_id]
        for kind, name in watch.scan_entry(only_name) if only_name else watch.scan():
            if kind & (watch.mask | _IN_IGNORED):
                padded_name = name and name + bytes(4 - len(name) % 4)
                self._events.append(_EVENT_HEADER.pack(watch.id, kind, len(padded_name)) + padded_name)
            if kind == _IN_IGNORED:
                del self._watches[file_id]

    def is_readable(self) -> bool:
        if not self._events and (start_time := time.monotonic()) >= self._next_scan_time:
            for file_id in list(self._watches):
                self._scan(file_id)
            duration = time.monotonic() - start_time
            self._next_scan_time = start_time + max(_MIN_SCAN_INTERVAL, duration / _MAX_SCAN_LOAD)
        return bool(self._events)

    def get_poll_delay(self) -> float:
        return self._next_scan_time - time.monotonic() if self._watches else super().get_poll_delay()

    def read(self, max_size: int) -> bytes:
        data = b""
        while self._events and len(data) + len(self._events[0]) <= max_size:
            data += self._events.popleft()
        if not data:
            raise create_host_error(errno.EINVAL)
        return data


class PosixWatches:
    def __init__(self, files: EmulatedFiles) -> None:
        self._files = files

    def create_queue(self) -> int:
        return self._files.add(_WatchQueue())

    def add_watch(self, queue_fd: int, path: bytes, mask: int) -> int:
        return self._files.get_file(queue_fd, _WatchQueue).add_watch(path, mask)

    def remove_watch(self, queue_fd: int, watch_id: int) -> None:
        self._files.get_file(queue_fd, _WatchQueue).remove_watch(watch_id)

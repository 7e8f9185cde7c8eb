"""Implements `jvm.host.files`."""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import stat
import zlib
from collections.abc import Callable
from contextlib import suppress
lazy import threading
lazy import zipfile

from asm.virtual_memory import libc
from jvm.host.flags import AT_FDCWD, PATH_MAX
from jvm.host.posix.errors import create_host_error
from jvm.host.posix.libc import get_dir_fd
lazy from jvm.host.files import FileRange
lazy from jvm.host.posix import utilities
lazy from jvm.host.posix.abi import Abi
lazy from jvm.host.posix.emulated_files import EmulatedFiles
lazy from jvm.host.posix.streams import PosixStreams
lazy from jvm.host.posix.tasks import PosixTasks
lazy from jvm.host.tasks import Task

_LOCK_RETRY_INTERVAL = 0.01  # seconds
_realpath = libc["realpath"]
_realpath.restype = ctypes.c_void_p


class PosixFiles:
    def __init__(
        self,
        streams: PosixStreams,
        emulated_files: EmulatedFiles,
        abi: Abi,
        get_tasks: Callable[[], PosixTasks],
    ) -> None:
        self._resolve, self._abi, self._get_tasks = streams.resolve, abi, get_tasks
        self._emulated_files = emulated_files
        self._locking_fds: set[int] = set()  # the numbers through which a lock was ever requested
        self._listings: dict[int, os._ScandirIterator[str]] = {}

    def open(self, path: bytes, flags: int, mode: int = 0o666, directory_fd: int = AT_FDCWD) -> int:
        return os.open(path, self._abi.encode_open_flags(flags), mode, dir_fd=get_dir_fd(directory_fd))

    def start_open(self, path: bytes, flags: int, mode: int, directory_fd: int) -> Task[int]:
        return self._get_tasks().start(lambda: self.open(path, flags, mode, directory_fd))

    def open_without_umask(self, path: bytes, flags: int, mode: int) -> int:
        umask = os.umask(0)
        try:
            return self.open(path, flags, mode)
        finally:
            os.umask(umask)

    def read_file(self, path: bytes) -> bytes:
        with open(path, "rb") as file:
            return file.read()

    def read_mount_table(self, path: bytes) -> bytes:
        return utilities.read_mount_table()

    def read_zip_entry(self, path: bytes, name: str) -> bytes:
        try:
            with zipfile.ZipFile(os.fsdecode(path)) as zip_file:
                return zip_file.read(name)
        except KeyError, ValueError, zipfile.BadZipFile:
            raise create_host_error(errno.ENOENT) from None
        except (zlib.error, EOFError, RuntimeError) as error:
            raise OSError(errno.EBADMSG, str(error)) from None

    def create_directory(self, path: bytes, mode: int = 0o777) -> None:
        os.mkdir(path, mode)

    def create_node(self, path: bytes, mode: int, device: int) -> None:
        os.mknod(path, mode, device)

    def create_hard_link(self, path: bytes, existing_path: bytes) -> None:
        os.link(existing_path, path, follow_symlinks=False)

    def create_symbolic_link(self, path: bytes, target: bytes) -> None:
        os.symlink(target, path)

    def read_symbolic_link(self, path: bytes) -> bytes:
        return os.readlink(path)

    def resolve_path(self, path: bytes) -> bytes:
        """Use the C library, since os.path.realpath accepts paths that the system rejects, such as `file/..`."""
        resolved = ctypes.create_string_buffer(PATH_MAX)
        if not _realpath(path, resolved):
            raise create_host_error(ctypes.get_errno())
        return resolved.value

    def normalize_path(self, path: bytes) -> bytes:
        return os.path.normpath(path)

    def remove_file(self, path: bytes, directory_fd: int = AT_FDCWD) -> None:
        self._observe_entry(path, directory_fd)
        try:
            os.unlink(path, dir_fd=get_dir_fd(directory_fd))
        except PermissionError as error:  # for a directory POSIX has EPERM, and Linux has EISDIR
            if error.errno == errno.EPERM and stat.S_ISDIR(
                os.lstat(path, dir_fd=get_dir_fd(directory_fd)).st_mode
            ):
                raise create_host_error(errno.EISDIR) from None
            raise

    def remove_directory(self, path: bytes, directory_fd: int = AT_FDCWD) -> None:
        self._observe_entry(path, directory_fd)
        os.rmdir(path, dir_fd=get_dir_fd(directory_fd))

    def rename(
        self,
        old_path: bytes,
        new_path: bytes,
        old_directory_fd: int = AT_FDCWD,
        new_directory_fd: int = AT_FDCWD,
    ) -> None:
        self._observe_entry(old_path, old_directory_fd)
        os.rename(
            old_path,
            new_path,
            src_dir_fd=get_dir_fd(old_directory_fd),
            dst_dir_fd=get_dir_fd(new_directory_fd),
        )

    def _observe_entry(self, path: bytes, directory_fd: int) -> None:
        """Show `path` to the emulated watches before it is removed, which may be before their next scan."""
        if self._emulated_files:
            parent, name = os.path.split(path.rstrip(b"/"))
            with suppress(OSError):
                parent_status = os.stat(parent or b".", dir_fd=get_dir_fd(directory_fd))
                for file in self._emulated_files.values():
                    file.observe_entry(parent_status, name)

    def get_working_directory(self) -> bytes:
        return os.getcwdb()

    def list_directory(self, path: bytes) -> tuple[bytes, ...]:
        return tuple(os.listdir(path))

    def open_listing(self, fd: int) -> None:
        self._listings[fd] = os.scandir(fd)

    def read_entry(self, fd: int) -> bytes | None:
        entry = next(self._listings[fd], None)
        return None if entry is None else os.fsencode(entry.name)

    def close_listing(self, fd: int) -> None:
        self._listings.pop(fd).close()

    def lock(self, fd: int, file_range: FileRange, *, shared: bool) -> None:
        self._locking_fds.add(self._resolve(fd))
        self._set_lock(fd, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB, file_range)

    def start_lock(self, fd: int, file_range: FileRange, *, shared: bool) -> Task[None]:
        """Retry at intervals, since Python's blocking call cannot be interrupted. A deadlock is not detected."""
        interrupted = threading.Event()

        def wait_for_lock() -> None:
            while not interrupted.is_set():
                with suppress(BlockingIOError, PermissionError):
                    return self.lock(fd, file_range, shared=shared)
                interrupted.wait(_LOCK_RETRY_INTERVAL)
            raise create_host_error(errno.EINTR)

        return self._get_tasks().start(wait_for_lock, lambda _: interrupted.set())

    def unlock(self, fd: int, file_range: FileRange) -> None:
        self._set_lock(fd, fcntl.LOCK_UN, file_range)

    def may_hold_lock(self, process_fd: int) -> bool:
        """Return whether the program may hold a lock on the file of `process_fd`, through another descriptor."""
        for locking_fd in self._locking_fds - {process_fd}:
            with suppress(OSError):  # it has been closed, which has released its locks
                if os.path.sameopenfile(locking_fd, process_fd):
                    return True
        return False

    def _set_lock(self, fd: int, operation: int, file_range: FileRange) -> None:
        fcntl.lockf(self._resolve(fd), operation, file_range.size, file_range.position)

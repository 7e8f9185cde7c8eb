"""Implements `jvm.host.descriptors`."""

from __future__ import annotations

import errno
import fcntl
import os
import resource
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import ClassVar
lazy import termios

from jvm.host.posix.errors import create_host_error
from jvm.host.posix.streams import PosixStreams, replace_fd
lazy from jvm.host.posix.emulated_files import EmulatedFiles

_OPEN_MAX = 10240  # the soft limit that macOS accepts where it refuses the hard one
_RESERVED_FD_COUNT = 8  # Python needs some descriptors to import a module


class PosixDescriptors:
    _limit_users: ClassVar[set[PosixDescriptors]] = set()  # of all VMs in this process
    _original_limits: ClassVar[tuple[int, int] | None] = None

    def __init__(self, streams: PosixStreams, emulated_files: EmulatedFiles) -> None:
        self._resolve, self._emulated_files = streams.resolve, emulated_files

    def read(self, fd: int, buffers: Sequence[memoryview]) -> int:
        if fd in self._emulated_files:
            return self._emulated_files.read(fd, buffers[0])
        return os.readv(self._resolve(fd), buffers)

    def read_at(self, fd: int, buffer: memoryview, position: int) -> int:
        return os.preadv(self._resolve(fd), [buffer], position)

    def write(self, fd: int, chunks: Sequence[bytes | memoryview]) -> int:
        return os.writev(self._resolve(fd), chunks)

    def write_at(self, fd: int, data: bytes | memoryview, position: int) -> int:
        return os.pwrite(self._resolve(fd), data, position)

    def transfer_to(self, source_fd: int, position: int | None, target_fd: int, count: int) -> int:
        raise create_host_error(errno.ENOSYS)  # the class library then copies the bytes itself

    def transfer_from(self, source_fd: int, target_fd: int, position: int, count: int) -> int:
        raise create_host_error(errno.ENOSYS)

    def seek(self, fd: int, offset: int, whence: int) -> int:
        return os.lseek(self._resolve(fd), offset, whence)

    def truncate(self, fd: int, size: int) -> None:
        os.ftruncate(self._resolve(fd), size)

    def sync(self, fd: int) -> None:
        os.fsync(self._resolve(fd))

    def advise(self, fd: int, offset: int, size: int, advice: int) -> None:
        raise create_host_error(errno.ENOSYS)  # which the class library ignores

    def enable_direct_io(self, fd: int) -> int:
        self._disable_caching(fd := self._resolve(fd))
        return os.fstatvfs(fd).f_frsize

    def _disable_caching(self, process_fd: int) -> None:
        """Do nothing: where O_DIRECT exists, the class library has opened `process_fd` with it."""

    def get_size(self, fd: int) -> int:
        status = os.fstat(fd := self._resolve(fd))
        if not stat.S_ISBLK(status.st_mode):
            return status.st_size
        position, size = os.lseek(fd, 0, os.SEEK_CUR), os.lseek(fd, 0, os.SEEK_END)  # its st_size is 0
        os.lseek(fd, position, os.SEEK_SET)
        return size

    def get_available_count(self, fd: int) -> int:
        if not self.is_regular_file(fd):
            with suppress(OSError):  # some devices do not support FIONREAD
                return int.from_bytes(
                    fcntl.ioctl(self._resolve(fd), termios.FIONREAD, bytes(4)), sys.byteorder
                )
        return max(0, self.get_size(fd) - self.seek(fd, 0, os.SEEK_CUR))

    def is_regular_file(self, fd: int) -> bool:
        return stat.S_ISREG(os.fstat(self._resolve(fd)).st_mode)

    def is_appending(self, fd: int) -> bool:
        return bool(fcntl.fcntl(self._resolve(fd), fcntl.F_GETFL) & os.O_APPEND)

    def is_blocking(self, fd: int) -> bool:
        return os.get_blocking(self._resolve(fd))

    def set_blocking(self, fd: int, is_blocking: bool) -> None:
        os.set_blocking(self._resolve(fd), is_blocking)

    def create_pipe(self) -> tuple[int, int]:
        return os.pipe()

    def duplicate(self, fd: int) -> int:
        return os.dup(self._resolve(fd))

    def replace(self, source_fd: int, target_fd: int) -> None:
        replace_fd(self._resolve(source_fd), self._resolve(target_fd))

    def close(self, fd: int) -> None:
        self._emulated_files.release(fd)
        os.close(fd)

    def check_limit(self) -> None:
        os.close(lowest_free_fd := os.open(os.devnull, os.O_RDONLY))
        if 0 <= self.get_limits()[0] <= lowest_free_fd + _RESERVED_FD_COUNT:
            raise create_host_error(errno.EMFILE)

    def raise_limit(self) -> None:
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._limit_users.add(self)
        PosixDescriptors._original_limits = self._original_limits or limits
        for soft_limit in limits[1], max(limits[0], _OPEN_MAX):
            with suppress(OSError, ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (soft_limit, limits[1]))
                return

    def restore_limit(self) -> None:
        """Undo `raise_limit`, unless another host still needs the higher limit."""
        self._limit_users.discard(self)
        if self._original_limits and not self._limit_users:
            with suppress(OSError, ValueError):  # the hard limit may have been lowered since
                resource.setrlimit(resource.RLIMIT_NOFILE, self._original_limits)
            PosixDescriptors._original_limits = None

    def get_limits(self) -> tuple[int, int]:
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        return -1 if soft == resource.RLIM_INFINITY else soft, -1 if hard == resource.RLIM_INFINITY else hard

    def get_max_buffer_count(self) -> int:
        return os.sysconf("SC_IOV_MAX")

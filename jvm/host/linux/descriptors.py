"""Transfers inside the kernel, access patterns and direct I/O."""

from __future__ import annotations

import ctypes
import fcntl
import os

from jvm.host.posix.descriptors import PosixDescriptors
lazy from jvm.host.posix.libc import call_libc


class LinuxDescriptors(PosixDescriptors):
    def transfer_to(self, source_fd: int, position: int | None, target_fd: int, count: int) -> int:
        return os.sendfile(self._resolve(target_fd), self._resolve(source_fd), position, count)

    def transfer_from(self, source_fd: int, target_fd: int, position: int, count: int) -> int:
        source_fd, target_fd = self._resolve(source_fd), self._resolve(target_fd)
        target_offset = ctypes.byref(ctypes.c_int64(position))
        return call_libc(
            "copy_file_range", source_fd, None, target_fd, target_offset, ctypes.c_size_t(count), 0
        )

    def advise(self, fd: int, offset: int, size: int, advice: int) -> None:
        os.posix_fadvise(self._resolve(fd), offset, size, advice)

    def _disable_caching(self, process_fd: int) -> None:
        fcntl.fcntl(process_fd, fcntl.F_SETFL, fcntl.fcntl(process_fd, fcntl.F_GETFL) | os.O_DIRECT)

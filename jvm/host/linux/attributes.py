"""Birth times, which Linux reports only through statx."""

from __future__ import annotations

import ctypes
import struct
from contextlib import suppress

from jvm.host.flags import AT_FDCWD
from jvm.host.posix.attributes import PosixFileAttributes
lazy from jvm.host.posix.libc import call_libc

_AT_SYMLINK_NOFOLLOW, _AT_EMPTY_PATH, _STATX_BTIME = 0x100, 0x1000, 0x800
_STATX = struct.Struct("=I76xqI164x")  # of struct statx: the mask of valid fields, and the birth time


class LinuxFileAttributes(PosixFileAttributes):
    def get_birth_time(
        self, file: int | bytes, directory_fd: int = AT_FDCWD, *, follow_links: bool = True
    ) -> int | None:
        if isinstance(file, int):
            location = self._resolve(file), b"", _AT_EMPTY_PATH
        else:
            location = directory_fd, file, 0 if follow_links else _AT_SYMLINK_NOFOLLOW
        with suppress(OSError):
            buffer = ctypes.create_string_buffer(_STATX.size)
            call_libc("statx", *location, _STATX_BTIME, buffer)
            valid_fields, seconds, nanoseconds = _STATX.unpack(buffer)
            if valid_fields & _STATX_BTIME:
                return int(seconds * 10**9 + nanoseconds)
        return None

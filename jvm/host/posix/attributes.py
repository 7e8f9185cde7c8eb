"""Implements `jvm.host.attributes`."""

from __future__ import annotations

import ctypes
import errno
import os
from contextlib import suppress

from jvm.host.attributes import FileStatus, FileSystemUsage
from jvm.host.flags import AT_FDCWD
from jvm.host.posix.errors import create_host_error
from jvm.host.posix.libc import call_libc, get_buffer_arguments, get_dir_fd
lazy from jvm.host.posix.streams import PosixStreams


class PosixFileAttributes:
    def __init__(self, streams: PosixStreams) -> None:
        self._resolve = streams.resolve

    def _resolve_file(self, file: int | bytes) -> int | bytes:
        return self._resolve(file) if isinstance(file, int) else file

    def _read_status(self, file: int | bytes, directory_fd: int, follow_links: bool) -> os.stat_result:
        return os.stat(
            self._resolve_file(file), dir_fd=get_dir_fd(directory_fd), follow_symlinks=follow_links
        )

    def get_status(
        self, file: int | bytes, directory_fd: int = AT_FDCWD, *, follow_links: bool = True
    ) -> FileStatus:
        status = self._read_status(file, directory_fd, follow_links)
        return FileStatus(
            status.st_mode, status.st_ino, status.st_dev, status.st_nlink, status.st_uid, status.st_gid,
            status.st_size, status.st_rdev, status.st_atime_ns, status.st_mtime_ns, status.st_ctime_ns,
        )  # fmt: skip

    def get_birth_time(
        self, file: int | bytes, directory_fd: int = AT_FDCWD, *, follow_links: bool = True
    ) -> int | None:
        with suppress(OSError):
            if seconds := getattr(self._read_status(file, directory_fd, follow_links), "st_birthtime", None):
                return int(round(seconds * 10**6) * 1000)  # a float is exact to the microsecond
        return None

    def check_access(self, path: bytes, mode: int) -> None:
        call_libc("access", path, mode)  # os.access does not report the error

    def set_permissions(
        self, file: int | bytes, mode: int, directory_fd: int = AT_FDCWD, *, follow_links: bool = True
    ) -> None:
        try:
            os.chmod(
                self._resolve_file(file), mode, dir_fd=get_dir_fd(directory_fd), follow_symlinks=follow_links
            )
        except NotImplementedError, ValueError:  # how Python reports that a symbolic link has no permissions
            raise create_host_error(errno.EOPNOTSUPP) from None

    def supports_link_permissions(self) -> bool:
        return os.chmod in os.supports_follow_symlinks

    def set_owner(self, file: int | bytes, user_id: int, group_id: int, *, follow_links: bool = True) -> None:
        ids = (-1 if each == -1 else each & 0xFFFF_FFFF for each in (user_id, group_id))  # Java's are signed
        os.chown(self._resolve_file(file), *ids, follow_symlinks=follow_links)

    def set_times(
        self,
        file: int | bytes,
        access_time_ns: int,
        modification_time_ns: int,
        directory_fd: int = AT_FDCWD,
        *,
        follow_links: bool = True,
    ) -> None:
        times = access_time_ns, modification_time_ns
        os.utime(
            self._resolve_file(file), ns=times, dir_fd=get_dir_fd(directory_fd), follow_symlinks=follow_links
        )

    # The trailing zeros are the position and the options that macOS adds to these calls. Linux ignores the excess.

    def read_extended_attribute(self, fd: int, name: bytes, buffer: memoryview) -> int:
        return call_libc("fgetxattr", self._resolve(fd), name, *get_buffer_arguments(buffer), 0, 0)

    def list_extended_attributes(self, fd: int, buffer: memoryview) -> int:
        return call_libc("flistxattr", self._resolve(fd), *get_buffer_arguments(buffer), 0)

    def write_extended_attribute(self, fd: int, name: bytes, value: bytes) -> None:
        call_libc("fsetxattr", self._resolve(fd), name, value, ctypes.c_size_t(len(value)), 0, 0)

    def remove_extended_attribute(self, fd: int, name: bytes) -> None:
        call_libc("fremovexattr", self._resolve(fd), name, 0)

    def get_file_system_usage(self, path: bytes) -> FileSystemUsage:
        usage = os.statvfs(path)
        return FileSystemUsage(usage.f_frsize, usage.f_blocks, usage.f_bfree, usage.f_bavail)

    def get_max_name_length(self, path: bytes) -> int:
        return os.pathconf(path, "PC_NAME_MAX")

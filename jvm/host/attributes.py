"""The status, permissions, owners, times and extended attributes of files, and the sizes of file systems."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from jvm.host.flags import AT_FDCWD

S_IFIFO, S_IFDIR, S_IFREG, S_IFLNK = 0o010000, 0o040000, 0o100000, 0o120000
_S_IFMT = 0o170000


class FileStatus(NamedTuple):
    mode: int
    inode: int
    device: int
    link_count: int
    user_id: int
    group_id: int
    size: int
    special_device: int  # the one that a device file stands for
    access_time_ns: int
    modification_time_ns: int
    change_time_ns: int

    @property
    def file_type(self) -> int:
        """One of the S_IF constants."""
        return self.mode & _S_IFMT


class FileSystemUsage(NamedTuple):
    block_size: int
    total_blocks: int
    free_blocks: int
    available_blocks: int  # to a user without privileges


class FileAttributes(Protocol):
    """`file` is a descriptor, or a path relative to `directory_fd`. `follow_links` applies to its last name."""

    def get_status(
        self, file: int | bytes, directory_fd: int = AT_FDCWD, *, follow_links: bool = True
    ) -> FileStatus:
        """Return the status of `file`."""

    def get_birth_time(
        self, file: int | bytes, directory_fd: int = AT_FDCWD, *, follow_links: bool = True
    ) -> int | None:
        """Return the creation time of `file` in nanoseconds since 1970, or None if it is not recorded."""

    def check_access(self, path: bytes, mode: int) -> None:
        """Raise OSError unless the user has the access `mode` to `path`: F_OK, or a sum of R_OK, W_OK and X_OK."""

    def set_permissions(
        self, file: int | bytes, mode: int, directory_fd: int = AT_FDCWD, *, follow_links: bool = True
    ) -> None:
        """Set the permission bits of `file` to `mode`."""

    def supports_link_permissions(self) -> bool:
        """Return whether `set_permissions` accepts a false `follow_links`."""

    def set_owner(self, file: int | bytes, user_id: int, group_id: int, *, follow_links: bool = True) -> None:
        """Set the owner of `file` to `user_id` and `group_id`. An id of -1 is left unchanged."""

    def set_times(
        self,
        file: int | bytes,
        access_time_ns: int,
        modification_time_ns: int,
        directory_fd: int = AT_FDCWD,
        *,
        follow_links: bool = True,
    ) -> None:
        """Set the two times of `file`, in nanoseconds since 1970."""

    def read_extended_attribute(self, fd: int, name: bytes, buffer: memoryview) -> int:
        """Fill `buffer`, unless it is empty, with the attribute `name` of `fd`. Return its size, or raise ERANGE."""

    def list_extended_attributes(self, fd: int, buffer: memoryview) -> int:
        """Like `read_extended_attribute`, for the null-terminated names of all attributes of `fd`."""

    def write_extended_attribute(self, fd: int, name: bytes, value: bytes) -> None:
        """Set the attribute `name` of `fd` to `value`."""

    def remove_extended_attribute(self, fd: int, name: bytes) -> None:
        """Remove the attribute `name` of `fd`."""

    def get_file_system_usage(self, path: bytes) -> FileSystemUsage:
        """Return the sizes of the file system that contains `path`."""

    def get_max_name_length(self, path: bytes) -> int:
        """Return the maximum length of a file name in the directory `path`."""

"""Files and directories by path, and file locks."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from jvm.host.flags import AT_FDCWD
from jvm.host.tasks import Task


class FileRange(NamedTuple):
    position: int = 0
    size: int = 0  # 0 extends to the end of the file, even if it grows


class Files(Protocol):
    """A relative path starts at the open directory `directory_fd`, or else at the working directory."""

    def open(self, path: bytes, flags: int, mode: int = 0o666, directory_fd: int = AT_FDCWD) -> int:
        """Return a descriptor for `path`, opened with the O_ `flags`. A new file gets `mode`, less the umask."""

    def start_open(self, path: bytes, flags: int, mode: int, directory_fd: int) -> Task[int]:
        """Like `open`, for a FIFO, which blocks until its other end is open."""

    def open_without_umask(self, path: bytes, flags: int, mode: int) -> int:
        """Like `open`, but a new file gets exactly `mode`."""

    def read_file(self, path: bytes) -> bytes:
        """Return the contents of `path`."""

    def read_mount_table(self, path: bytes) -> bytes:
        """Return what `path`, which is /proc/mounts or /etc/mtab, contains on Linux."""

    def read_zip_entry(self, path: bytes, name: str) -> bytes:
        """Return the entry `name` of the ZIP file `path`. Raise EBADMSG, with the cause, if the entry is damaged."""

    def create_directory(self, path: bytes, mode: int = 0o777) -> None:
        """Create the directory `path` with `mode`, less the umask."""

    def create_node(self, path: bytes, mode: int, device: int) -> None:
        """Create the special file `path`. `mode` includes its type, and `device` is a device's number."""

    def create_hard_link(self, path: bytes, existing_path: bytes) -> None:
        """Create `path` as another name of `existing_path`, which is not followed if it is a symbolic link."""

    def create_symbolic_link(self, path: bytes, target: bytes) -> None:
        """Create the symbolic link `path` to `target`."""

    def read_symbolic_link(self, path: bytes) -> bytes:
        """Return the target of the symbolic link `path`."""

    def resolve_path(self, path: bytes) -> bytes:
        """Return the absolute path, without symbolic links, of the existing file `path`."""

    def normalize_path(self, path: bytes) -> bytes:
        """Return `path` without redundant separators, `.` and `..`. The file system is not read."""

    def remove_file(self, path: bytes, directory_fd: int = AT_FDCWD) -> None:
        """Remove `path`, which is not a directory."""

    def remove_directory(self, path: bytes, directory_fd: int = AT_FDCWD) -> None:
        """Remove the empty directory `path`."""

    def rename(
        self,
        old_path: bytes,
        new_path: bytes,
        old_directory_fd: int = AT_FDCWD,
        new_directory_fd: int = AT_FDCWD,
    ) -> None:
        """Rename `old_path` to `new_path`, which is replaced if it exists."""

    def get_working_directory(self) -> bytes:
        """Return the absolute path of the working directory."""

    def list_directory(self, path: bytes) -> tuple[bytes, ...]:
        """Return the names in the directory `path`, without `.` and `..`."""

    def open_listing(self, fd: int) -> None:
        """Prepare the open directory `fd` for `read_entry`."""

    def read_entry(self, fd: int) -> bytes | None:
        """Return the next name in the listing of `fd`, or None at its end."""

    def close_listing(self, fd: int) -> None:
        """Release the listing of `fd`. The descriptor stays open."""

    def lock(self, fd: int, file_range: FileRange, *, shared: bool) -> None:
        """Lock `file_range` of `fd`. Raise EAGAIN or EACCES if another process holds a conflicting lock."""

    def start_lock(self, fd: int, file_range: FileRange, *, shared: bool) -> Task[None]:
        """Like `lock`, but wait for the other process. The task can be interrupted."""

    def unlock(self, fd: int, file_range: FileRange) -> None:
        """Release this process's locks on `file_range` of `fd`."""

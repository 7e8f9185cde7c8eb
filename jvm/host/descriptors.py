"""Operations on an open descriptor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol


class Descriptors(Protocol):
    """A transfer returns its byte count. It blocks the whole VM unless the descriptor is ready or non-blocking."""

    def read(self, fd: int, buffers: Sequence[memoryview]) -> int:
        """Fill `buffers` in order from `fd`."""

    def read_at(self, fd: int, buffer: memoryview, position: int) -> int:
        """Fill `buffer` from `position` of `fd`, without changing the file offset."""

    def write(self, fd: int, chunks: Sequence[bytes | memoryview]) -> int:
        """Write `chunks` in order to `fd`."""

    def write_at(self, fd: int, data: bytes | memoryview, position: int) -> int:
        """Write `data` at `position` of `fd`, without changing the file offset."""

    def transfer_to(self, source_fd: int, position: int | None, target_fd: int, count: int) -> int:
        """Copy up to `count` bytes from `position` of `source_fd`, or else from its file offset, to `target_fd`."""

    def transfer_from(self, source_fd: int, target_fd: int, position: int, count: int) -> int:
        """Copy up to `count` bytes from `source_fd` to `position` of `target_fd`, whose offset is unchanged."""

    def seek(self, fd: int, offset: int, whence: int) -> int:
        """Set the file offset of `fd` to `offset`, relative to `whence`. Return the new offset."""

    def truncate(self, fd: int, size: int) -> None:
        """Set the size of the file `fd` to `size`."""

    def sync(self, fd: int) -> None:
        """Write the data and metadata of `fd` to its device."""

    def advise(self, fd: int, offset: int, size: int, advice: int) -> None:
        """Declare the POSIX_FADV_ access pattern `advice` for `size` bytes at `offset` of `fd`."""

    def enable_direct_io(self, fd: int) -> int:
        """Make `fd` bypass the page cache. Return the block size to which transfers must then be aligned."""

    def get_size(self, fd: int) -> int:
        """Return the size of the file or block device `fd`."""

    def get_available_count(self, fd: int) -> int:
        """Return the number of bytes that can be read from `fd` without blocking."""

    def is_regular_file(self, fd: int) -> bool:
        """Return whether `fd` is a regular file, which is always ready."""

    def is_appending(self, fd: int) -> bool:
        """Return whether `fd` has the flag O_APPEND."""

    def is_blocking(self, fd: int) -> bool:
        """Return whether `fd` is in blocking mode."""

    def set_blocking(self, fd: int, is_blocking: bool) -> None:
        """Set the blocking mode of `fd` to `is_blocking`."""

    def create_pipe(self) -> tuple[int, int]:
        """Return the read end and the write end of a new pipe."""

    def duplicate(self, fd: int) -> int:
        """Return a new descriptor for the file of `fd`."""

    def replace(self, source_fd: int, target_fd: int) -> None:
        """Make `target_fd` refer to the file of `source_fd`."""

    def close(self, fd: int) -> None:
        """Close `fd`, which is not a standard stream."""

    def check_limit(self) -> None:
        """Raise EMFILE if the next descriptor would be one of those that the VM reserves for itself."""

    def raise_limit(self) -> None:
        """Raise the soft limit on open files to the hard limit, as HotSpot does, until the last host is closed."""

    def get_limits(self) -> tuple[int, int]:
        """Return the soft and the hard limit on open files. -1 is unlimited."""

    def get_max_buffer_count(self) -> int:
        """Return the maximum number of buffers in one `read` or `write`."""

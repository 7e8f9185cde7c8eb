"""Memory-mapped files."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

type FaultHandler = Callable[
    [int], bool
]  # given an address of this process, returns whether it has mapped it


class Mappings(Protocol):
    """`buffer` and `pages` are page-aligned views of guest memory."""

    def map_file(self, buffer: memoryview, fd: int, position: int, *, shared: bool) -> None:
        """Map the file `fd` from `position` over `buffer`. Writes reach the file only if `shared`."""

    def detach_file(self, buffer: memoryview, fault_offset: int) -> None:
        """Put zero pages in place of the file over `buffer`, at least from the page at `fault_offset`."""

    def restore_file(self, buffer: memoryview) -> None:
        """Undo `detach_file` for `buffer`."""

    def release_file(self, buffer: memoryview) -> None:
        """Release what the host keeps for the file over `buffer`, which the caller is about to unmap."""

    def get_max_mapping_count(self) -> int:
        """Return the number of memory areas that a process may have."""

    def is_resident(self, pages: memoryview) -> bool:
        """Return whether all of `pages` are in physical memory."""

    def load(self, pages: memoryview) -> None:
        """Start to read `pages` into physical memory."""

    def unload(self, pages: memoryview) -> None:
        """Evict `pages` from physical memory."""

    def flush(self, pages: memoryview) -> None:
        """Write the changes in `pages` to their file's device."""

    def set_fault_handler(self, handler: FaultHandler) -> None:
        """Call `handler` during an access beyond the end of a mapped file, until the host is closed."""

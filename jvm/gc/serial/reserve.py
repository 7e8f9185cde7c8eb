"""The memory that the Serial heap commits in advance, so that a collection cannot run out of it halfway."""

from __future__ import annotations

from asm.memory import CHUNK_SIZE, HEADROOM, CommitError, Memory, align_up
from jvm.gc.collector import HEAP_BYTES_PER_DISCOVERED_BYTE
from jvm.gc.heap_memory import commit_heap_range
from templates.address_map import EDEN, GC_WORKSPACE, OLD_SPACE_RESERVE, OLD_SPACES, SURVIVOR_SPACES


class CopyReserve:
    """Keeps the first `size` bytes of both old spaces committed. All objects together must fit in `size`."""

    def __init__(self, memory: Memory, eden_size: int, survivor_size: int) -> None:
        """Commit the young spaces, and a reserve for a full eden. Raises CommitError."""
        self._memory = memory
        self.size = 0
        commit_heap_range(memory, EDEN.start, eden_size)
        for space in SURVIVOR_SPACES:
            commit_heap_range(memory, space.start, survivor_size)
        self.grow(eden_size)

    def grow(self, size: int) -> None:
        """Grow to at least `size` bytes, or raise CommitError."""
        if size <= self.size:
            return
        size = min(align_up(size, CHUNK_SIZE), OLD_SPACE_RESERVE)
        try:
            for space in OLD_SPACES:
                commit_heap_range(self._memory, space.start, size)
            self._memory.commit(GC_WORKSPACE.start, _get_workspace_size(size), HEADROOM)
        except CommitError:
            self._uncommit_excess()
            raise
        self.size = size

    def try_grow(self, size: int) -> bool:
        """Grow to at least `size` bytes if the operating system allows it, and return whether it does."""
        try:
            self.grow(size)
        except CommitError:
            return False
        return True

    def shrink(self, size: int) -> None:
        """Shrink to about `size` bytes, if that frees at least a quarter of the reserve."""
        if 4 * size <= 3 * self.size:
            self.size = align_up(size, CHUNK_SIZE)
            self._uncommit_excess()

    def _uncommit_excess(self) -> None:
        """Uncommit what is beyond `size`. The cards and the block offsets, 1% of it, stay committed."""
        for space in OLD_SPACES:
            self._memory.uncommit(space.start + self.size, space.size - self.size)
        workspace_size = _get_workspace_size(self.size)
        self._memory.uncommit(GC_WORKSPACE.start + workspace_size, GC_WORKSPACE.size - workspace_size)


def _get_workspace_size(heap_size: int) -> int:
    """Return the size of the roots, for most programs, and of the discovered list for `heap_size` bytes of objects."""
    return CHUNK_SIZE + heap_size // HEAP_BYTES_PER_DISCOVERED_BYTE

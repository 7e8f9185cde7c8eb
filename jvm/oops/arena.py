"""malloc and free over a region of guest memory, for everything that is not a Java object.

A request takes the smallest free block that fits, or else extends `top`. A freed block is merged with its free
neighbors, so its memory can serve a request of any size. All free memory reads as zero.
"""

from __future__ import annotations

from bisect import bisect_left, insort

from asm.memory import HEADROOM, PAGE_SIZE, CommitError, K, M, Memory, Region, align_up
from jvm.throwables import OutOfMemoryError

GRANULE = 16
_LARGE_BLOCK_SIZE = 64 * K  # from this size on, a block consists of whole pages
_UNCOMMIT_SIZE = 16 * M  # from this size on, a freed block is uncommitted


class _FreeBlocks:
    """The free blocks of an arena, indexed by start, by end and by size. No two are adjacent."""

    def __init__(self) -> None:
        self._end_by_start: dict[int, int] = {}
        self._start_by_end: dict[int, int] = {}
        self._starts_by_size: dict[int, dict[int, None]] = {}  # each value is an ordered set
        self._sizes: list[int] = []  # the keys of _starts_by_size, sorted

    def add(self, start: int, end: int) -> None:
        """Add the addresses from `start` to `end`, merged with the free blocks on either side."""
        if start == end:
            return
        start = self.take_block_ending_at(start)
        if end in self._end_by_start:
            end = self._remove(end)
        self._end_by_start[start], self._start_by_end[end] = end, start
        if (size := end - start) not in self._starts_by_size:
            self._starts_by_size[size] = {}
            insort(self._sizes, size)
        self._starts_by_size[size][start] = None

    def take_best_fit(self, size: int, alignment: int) -> tuple[int, int] | None:
        """Remove a smallest block with `size` bytes at a multiple of `alignment`. Return its start and end."""
        for index in range(bisect_left(self._sizes, size), len(self._sizes)):
            block_size = self._sizes[index]
            # One block of each size is tried. Any block of `size + alignment` bytes fits, which bounds the loop.
            start = next(reversed(self._starts_by_size[block_size]))
            if align_up(start, alignment) + size <= start + block_size:
                return start, self._remove(start)
        return None

    def take_block_ending_at(self, end: int) -> int:
        """Remove the block that ends at `end` and return its start, or return `end` if there is none."""
        if (start := self._start_by_end.get(end, end)) != end:
            self._remove(start)
        return start

    def _remove(self, start: int) -> int:
        end = self._end_by_start.pop(start)
        size = end - start
        del self._start_by_end[end], self._starts_by_size[size][start]
        if not self._starts_by_size[size]:
            del self._starts_by_size[size], self._sizes[bisect_left(self._sizes, size)]
        return end


class Arena:
    def __init__(
        self, memory: Memory, region: Region, exhaustion_message: str, headroom: int = HEADROOM
    ) -> None:
        """Manage `region`, and commit it as it is allocated. `headroom` is that of `Memory.commit`."""
        self._memory, self._headroom = memory, headroom
        self._exhaustion_message = exhaustion_message  # of the OutOfMemoryError
        self.region = region
        self.top = region.start  # the high-water mark
        self.used = 0
        self.sizes: dict[int, int] = {}  # of the blocks in use, by address
        self._free_blocks = _FreeBlocks()

    def allocate(self, size: int, alignment: int = GRANULE) -> int:
        """Return the address of `size` zero bytes. It is a multiple of `alignment`, which is at most a page."""
        if size >= _LARGE_BLOCK_SIZE:
            return self.allocate_pages(size)
        return self._allocate_aligned(align_up(size or 1, GRANULE), alignment)

    def allocate_pages(self, size: int) -> int:
        """Like `allocate`, but in whole pages, over which a file can be mapped until they are freed."""
        return self._allocate_aligned(align_up(size or 1, PAGE_SIZE), PAGE_SIZE)

    def _allocate_aligned(self, size: int, alignment: int) -> int:
        start, end = self._free_blocks.take_best_fit(size, alignment) or self._extend_top(size, alignment)
        address = align_up(start, alignment)
        try:
            self._memory.commit(address, size, self._headroom)
        except CommitError:
            self._free_blocks.add(start, min(end, self.top))
            raise OutOfMemoryError(self._exhaustion_message) from None
        self.top = max(self.top, end)
        self._free_blocks.add(start, address)
        self._free_blocks.add(address + size, end)
        self.sizes[address] = size
        self.used += size
        return address

    def _extend_top(self, size: int, alignment: int) -> tuple[int, int]:
        """Return the start and end of a block that fits the request. It includes any free block just below `top`."""
        start = self._free_blocks.take_block_ending_at(self.top)
        end = align_up(start, alignment) + size
        if end > self.region.end:
            self._free_blocks.add(start, self.top)
            raise OutOfMemoryError(self._exhaustion_message)
        return start, max(self.top, end)

    def free(self, address: int) -> None:
        """Free the block at `address`. Whole pages go back to the operating system, and lose any file mapping."""
        size = self.sizes[address]
        is_whole_pages = (address | size) % PAGE_SIZE == 0
        (self._memory.discard if is_whole_pages else self._memory.fill)(address, size)
        if size >= _UNCOMMIT_SIZE:
            self._memory.uncommit(address, size)
        del self.sizes[address]
        self._free_blocks.add(address, address + size)
        self.used -= size

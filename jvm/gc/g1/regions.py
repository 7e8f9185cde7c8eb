"""G1's regions: their kinds, their sizes, and the memory behind them."""

from __future__ import annotations

from bisect import insort
from collections.abc import Iterator
from enum import StrEnum

from asm.memory import HEADROOM, CommitError, Memory, Region
from jvm.gc.collector import HEAP_BYTES_PER_DISCOVERED_BYTE
from jvm.gc.heap_memory import commit_heap_range, record_block
from templates.address_map import (
    CARD_LOG,
    CARD_SHIFT,
    CARD_TABLE,
    CLEAN_CARD,
    G1_HEAP,
    GC_WORKSPACE,
    MARK_BITMAP,
    MARK_STACK,
    MARKING_DISCOVERED,
    REGION_ATTRIBUTES,
    REGION_TABLE,
    REMEMBERED_SETS,
    YOUNG_CARD,
)
from templates.collector.g1 import state
from templates.collector.g1.state import (
    HEAP_BYTES_PER_BITMAP_BYTE,
    LOG2_REGION_BYTES_PER_REMSET_BYTE,
    STACK_ENTRY_SIZE,
    RegionAttribute,
)
from templates.layouts.objects import OBJECT_ALIGNMENT

# For each table or list, the bytes of heap that one of its bytes serves, in the worst case.
_HEAP_BYTES_PER_BYTE = {
    MARK_BITMAP: HEAP_BYTES_PER_BITMAP_BYTE,
    REMEMBERED_SETS: 1 << LOG2_REGION_BYTES_PER_REMSET_BYTE,
    CARD_LOG: 16,  # four entries per card: one that is stale, one that is pending, and each of those logged again
    MARK_STACK: OBJECT_ALIGNMENT // STACK_ENTRY_SIZE,
    MARKING_DISCOVERED: HEAP_BYTES_PER_DISCOVERED_BYTE,
    GC_WORKSPACE: HEAP_BYTES_PER_DISCOVERED_BYTE,
}


class RegionKind(StrEnum):
    FREE = "free"
    EDEN = "eden"
    SURVIVOR = "survivor"
    OLD = "old"
    HUMONGOUS = "humongous"


class HeapRegion:
    """One region. A humongous object has a run of regions to itself, and starts at the bottom of the first."""

    def __init__(self, memory: Memory, index: int, size: int) -> None:
        self._memory = memory
        self.index = index
        self.bottom = self.top = G1_HEAP.start + index * size
        self.end = self.bottom + size
        self.kind = RegionKind.FREE
        self.humongous_run: list[HeapRegion] = []  # for a humongous region, all those of its object
        # Whether its remembered set still lacks the cards from before it was tracked.
        self.is_rebuilding = False
        self.stale_end = self.bottom  # the region is zero from here on, apart from its objects
        self.struct = state.HeapRegion(memory, REGION_TABLE.start + index * state.HeapRegion.SIZE)
        self._attributes_address = REGION_ATTRIBUTES.start + self.bottom // size
        remset_size = size >> LOG2_REGION_BYTES_PER_REMSET_BYTE
        remset_start = REMEMBERED_SETS.start + index * remset_size
        self.remembered_set = Region("remembered set", remset_start, remset_start + remset_size)

    def __repr__(self) -> str:
        return f"<{self.name}>"

    @property
    def name(self) -> str:
        return f"{self.kind} region {self.index}"

    @property
    def used(self) -> int:
        return self.top - self.bottom

    @property
    def attributes(self) -> int:
        """The RegionAttribute bits."""
        return self._memory.u8[self._attributes_address]

    @attributes.setter
    def attributes(self, bits: int) -> None:
        self._memory.u8[self._attributes_address] = bits

    @property
    def starts_objects(self) -> bool:
        """Whether an object starts at the bottom. None does in the later regions of a humongous object."""
        return self.top > self.bottom and (not self.humongous_run or self.humongous_run[0] is self)

    @property
    def objects_end(self) -> int:
        """The end of the objects that start in this region."""
        return self.humongous_run[-1].top if self.humongous_run else self.top

    @property
    def live_bytes(self) -> int:
        """After marking, the size of the marked objects and of those that need no mark."""
        return self.struct.live_bytes + self.top - (self.struct.top_at_mark_start or self.bottom)

    def list_remembered_cards(self) -> list[int]:
        """Return the heap address at which each card in the remembered set starts, in ascending order."""
        table = self._memory.u32[self.remembered_set.start >> 2 : self.remembered_set.end >> 2]
        return (
            sorted(card << CARD_SHIFT for card in table if card) if self.struct.remembered_card_count else []
        )

    def clear_remembered_set(self) -> None:
        if self.struct.remembered_card_count:
            self.struct.remembered_card_count = 0
            self._memory.fill(self.remembered_set.start, self.remembered_set.size)

    def start_tracking(self) -> None:
        """Start a remembered set for an old or humongous region. It is complete once it has been rebuilt."""
        self.attributes, self.is_rebuilding = RegionAttribute.TRACKED, True

    def stop_tracking(self) -> None:
        """Drop the remembered set, and add to it no longer."""
        self.attributes &= ~RegionAttribute.TRACKED
        self.clear_remembered_set()

    def clear_marks(self) -> None:
        """Clear the region's part of the mark bitmap, and make all its objects implicitly live."""
        start = MARK_BITMAP.start + (self.bottom - G1_HEAP.start) // HEAP_BYTES_PER_BITMAP_BYTE
        self._memory.fill(start, (self.end - self.bottom) // HEAP_BYTES_PER_BITMAP_BYTE)
        self.struct.top_at_mark_start = self.struct.live_bytes = 0

    @property
    def cards(self) -> memoryview:
        """A writable view of the region's cards."""
        first, end = (CARD_TABLE.start + (address >> CARD_SHIFT) for address in (self.bottom, self.end))
        return self._memory.u8[first:end]

    def fill_cards(self, value: int) -> None:
        self._memory.fill(
            CARD_TABLE.start + (self.bottom >> CARD_SHIFT), self.end - self.bottom >> CARD_SHIFT, value
        )

    def zero_stale_bytes(self) -> None:
        self._memory.fill(self.bottom, self.stale_end - self.bottom)
        self.stale_end = self.bottom


class RegionManager:
    """All regions that have been committed, which are the first ones. A free region's cards are clean."""

    def __init__(self, memory: Memory, region_size: int, max_count: int) -> None:
        self._memory = memory
        self.region_size, self.max_count = region_size, max_count
        self.all: list[HeapRegion] = []
        self._free_indexes: list[int] = []  # sorted: the lowest are used first, so that few pages are touched
        # Each value is an ordered set.
        self._in_use: dict[RegionKind, dict[HeapRegion, None]] = {kind: {} for kind in RegionKind}
        self.used_bytes = dict.fromkeys(RegionKind, 0)

    def get_regions(self, *kinds: RegionKind) -> list[HeapRegion]:
        """Return the regions of `kinds`, none of which is FREE."""
        return [region for kind in kinds for region in self._in_use[kind]]

    def get_count(self, *kinds: RegionKind) -> int:
        return sum(len(self._in_use[kind]) for kind in kinds)

    def iterate_used(self) -> Iterator[HeapRegion]:
        """Yield the regions that are not free, in address order."""
        return (region for region in self.all if region.kind is not RegionKind.FREE)

    @property
    def used_count(self) -> int:
        return len(self.all) - len(self._free_indexes)

    @property
    def free_count(self) -> int:
        """The regions that -Xmx leaves, whether or not they are committed."""
        return self.max_count - self.used_count

    def find_region(self, address: int) -> HeapRegion | None:
        """Return the committed region that contains `address`, which may be any number, or None."""
        index = (address - G1_HEAP.start) // self.region_size
        return self.all[index] if 0 <= index < len(self.all) else None

    # Committing

    def expand(self, count: int) -> None:
        """Commit the first `count` regions, with their share of every table and list. Raises CommitError."""
        memory, size = self._memory, count * self.region_size
        if count <= len(self.all):
            return
        for table, ratio in _HEAP_BYTES_PER_BYTE.items():
            memory.commit(table.start, size // ratio, HEADROOM)
        commit_heap_range(memory, G1_HEAP.start, size)
        for index in range(len(self.all), count):
            self.all.append(region := HeapRegion(memory, index, self.region_size))
            region.fill_cards(CLEAN_CARD)
            self._free_indexes.append(index)

    def _try_expand(self, count: int) -> bool:
        try:
            self.expand(count)
        except CommitError:
            return False
        return True

    def release_free_regions(self, first_index: int) -> None:
        """Return the pages of the free regions from `first_index` on to the operating system."""
        for region in self.all[first_index:]:
            if region.kind is RegionKind.FREE and region.stale_end > region.bottom:
                self._memory.discard(region.bottom, self.region_size)
                region.stale_end = region.bottom

    # Allocating and freeing

    def list_free_regions(self, count: int) -> list[HeapRegion]:
        """Return the lowest `count` free regions, or as many as -Xmx and the operating system allow."""
        missing_count = min(count, self.free_count) - len(self._free_indexes)
        while missing_count > 0 and not self._try_expand(len(self.all) + missing_count):
            missing_count //= 2
        return [self.all[index] for index in self._free_indexes[:count]]

    def find_free_run(self, count: int) -> list[HeapRegion] | None:
        """Return the lowest `count` adjacent free regions, or None."""
        first = previous = -1
        for index in self._free_indexes:
            first = first if index == previous + 1 and first >= 0 else index
            previous = index
            if index - first + 1 == count:
                return self.all[first : index + 1]
        first = first if first >= 0 and previous == len(self.all) - 1 else len(self.all)
        return (
            self.all[first:] if first + count <= self.max_count and self._try_expand(first + count) else None
        )

    def assign(self, region: HeapRegion, kind: RegionKind, top: int) -> None:
        """Make `region` one of `kind`, whose objects end at `top`."""
        if region.kind is RegionKind.FREE:
            self._free_indexes.remove(region.index)
        else:
            del self._in_use[region.kind][region]
            self.used_bytes[region.kind] -= region.used
        region.stale_end = max(region.stale_end, region.top)
        region.kind, region.top, region.struct.top = kind, top, top
        region.struct.scan_top = top if kind in (RegionKind.OLD, RegionKind.HUMONGOUS) else 0
        if kind is RegionKind.FREE:
            insort(self._free_indexes, region.index)
        else:
            self._in_use[kind][region] = None
            self.used_bytes[kind] += region.used

    def assign_young(self, region: HeapRegion, kind: RegionKind, top: int) -> None:
        """Like `assign`, for a free `region` that becomes eden or a survivor region."""
        self.assign(region, kind, top)
        region.attributes = RegionAttribute.YOUNG | RegionAttribute.TRACKED
        region.fill_cards(YOUNG_CARD)

    def assign_humongous(self, run: list[HeapRegion], size: int) -> None:
        """Assign the free regions of `run` to one object of `size` bytes."""
        start = run[0].bottom
        for region in run:
            self.assign(region, RegionKind.HUMONGOUS, min(region.end, start + size))
            region.humongous_run = run
        record_block(self._memory, start, size)

    def free(self, region: HeapRegion) -> None:
        """Free `region`, and all others of its object if it is humongous. Their bytes stay as they are for now."""
        for each in region.humongous_run or [region]:
            self.assign(each, RegionKind.FREE, each.bottom)
            each.humongous_run, each.attributes, each.is_rebuilding = [], 0, False
            each.clear_remembered_set()
            each.fill_cards(CLEAN_CARD)
            if each.struct.top_at_mark_start:
                each.clear_marks()

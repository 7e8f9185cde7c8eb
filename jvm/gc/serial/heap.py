"""The generations: where a new object is allocated, and when each kind of collection runs."""

from __future__ import annotations

from asm.memory import PAGE_SIZE, K, M, Region, align_up
from jvm.gc.barrier_set import CardTableBarrierSet
from jvm.gc.collected_heap import DEFAULT_YOUNG_SIZE, MIN_FREE_RATIO, CollectedHeap
from jvm.gc.heap_memory import record_block
from jvm.gc.serial.collector import SerialCollector
from jvm.gc.serial.reserve import CopyReserve
from templates.address_map import EDEN, OLD_SPACES, SURVIVOR_SPACES, YOUNG_SPACE_RESERVE
lazy from jvm.gc.collector import CollectorContext
lazy from jvm.options import VmOptions

_SPACE_ALIGNMENT = 64 * K
_MAX_STRESS_EDEN_OFFSET = 1 * M  # how far eden's bottom advances under stress before it is reset
_POOLS = _EDEN_POOL, _SURVIVOR_POOL, _ = "Eden Space", "Survivor Space", "Tenured Gen"


class Space:
    def __init__(self, region: Region) -> None:
        self.region = region
        self.start = self.top = region.start

    @property
    def used(self) -> int:
        return self.top - self.start


def _align_space_size(size: int) -> int:
    return size & -_SPACE_ALIGNMENT or align_up(max(size, 1), PAGE_SIZE)


def _compute_young_size(options: VmOptions) -> int:
    size = options.max_heap_size // (options.new_ratio + 1)
    if "NewRatio" not in options.explicit_flags:
        size = min(size, DEFAULT_YOUNG_SIZE)
    size = options.young_size or min(size, options.max_young_size or size)
    size = min(size, options.max_heap_size * 7 // 8, YOUNG_SPACE_RESERVE)
    return max(_align_space_size(size), _SPACE_ALIGNMENT)


class SerialHeap(CollectedHeap):
    """Of each pair of spaces, one is in use and the other is empty. Only the one in use counts towards -Xmx."""

    pool_names = _POOLS
    collector_beans = frozendict(young=("Copy", (_EDEN_POOL, _SURVIVOR_POOL)), full=("Full Copy", _POOLS))
    has_fixed_young_size = True
    memory_regions = (EDEN, *SURVIVOR_SPACES, *OLD_SPACES)
    collector: SerialCollector

    def __init__(self, context: CollectorContext) -> None:
        super().__init__(context)
        universe, options = self._universe, self._options
        self.survivor, self.empty_survivor = map(Space, SURVIVOR_SPACES)
        self.old, self.empty_old = map(Space, OLD_SPACES)
        self.collector = SerialCollector(self, context)
        self.barrier_set = CardTableBarrierSet(universe.memory)

        self._young_size = _compute_young_size(options)
        self.survivor_size = _align_space_size(self._young_size // (options.survivor_ratio + 2))
        self.eden_size = self._young_size - 2 * self.survivor_size
        self._pretenure_size = min(options.pretenure_size_threshold or self.limit, self.eden_size + 1)
        self._globals.pretenure_size = self._pretenure_size
        self._resize_old_space()
        eden_extent = self.eden_size + (_MAX_STRESS_EDEN_OFFSET if options.stress_gc else 0)
        self.reserve = CopyReserve(universe.memory, eden_extent, self.survivor_size)
        self._globals.eden_top = self.eden_bottom = EDEN.start
        self._set_eden_end()

    @property
    def eden_used(self) -> int:
        return self._globals.eden_top - self.eden_bottom

    @property
    def usage(self) -> tuple[int, int, int]:
        return self.eden_used, self.survivor.used, self.old.used

    def list_used_regions(self) -> list[Region]:
        other_regions = [space.region._replace(end=space.top) for space in (self.survivor, self.old)]
        return [Region("eden", self.eden_bottom, self._globals.eden_top), *other_regions]

    def list_old_regions(self) -> list[Region]:
        return self.list_used_regions()[-1:]

    def _get_pool_capacities(self) -> tuple[int, int, int]:
        return self.eden_size, self.survivor_size, max(self._old_threshold, self.old.used)

    @property
    def capacity(self) -> int:
        return min(self.limit, max(self._old_threshold + self._young_size, self.used))

    def pack_objects(self) -> list[Region]:
        self.collect(full=True)
        if self.old.region is not OLD_SPACES[0]:
            self.collect(full=True)
        return self.list_old_regions()

    def adopt_objects(self, ranges: list[tuple[int, int]]) -> None:
        [(_, top)] = ranges
        self.old.top = top
        self.reserve.grow(self.old.used + self.eden_size)
        self.collector.clean_cards(self.old.start, top)
        self._set_eden_end()

    def resize(self, after_full_collection: bool) -> None:
        """Recompute the end of eden and, if `after_full_collection`, the old space's threshold."""
        if after_full_collection:
            self._resize_old_space()
            self.reserve.shrink(max(self._old_threshold, self.used) + self._young_size)
        self._set_eden_end()

    def _resize_old_space(self) -> None:
        """Let the old space double before the next full collection, so that their cost follows allocation."""
        desired_size = max(2 * self.old.used, self._initial_size - self._young_size)
        self._old_threshold = min(desired_size, self.limit - self._young_size)

    def _set_eden_end(self) -> None:
        """Make as much of eden available as the limit and the copy reserve allow."""
        used_outside_eden = self.old.used + self.survivor.used
        self.reserve.try_grow(min(used_outside_eden + self.eden_size, self.limit))
        available_bytes = max(min(self.limit, self.reserve.size) - used_outside_eden, self.eden_used)
        self._globals.eden_end = self.eden_bottom + (min(self.eden_size, available_bytes) & -8)

    def empty_eden(self) -> Region:
        """Empty eden, and return the part of it that was used, which the caller must zero.

        Under stress its bottom advances, so that a stale address is not a new object's.
        """
        used = Region("eden", self.eden_bottom, self._globals.eden_top)
        advances = self._options.stress_gc and used.end < EDEN.start + _MAX_STRESS_EDEN_OFFSET
        self._globals.eden_top = self.eden_bottom = used.end if advances else EDEN.start
        return used

    def _allocate_slow_path(self, size: int) -> int:
        is_large = size >= self._pretenure_size
        if not is_large and self.old.used <= self._old_threshold:
            self.collect(full=False)
        if self.old.used + (size if is_large else 0) > self._old_threshold or not self._try_expand(size, 0):
            for clear_soft_references in (False, True):
                self.collect(full=True, clear_soft_references=clear_soft_references)
                if self._try_expand(size, MIN_FREE_RATIO):
                    break
            else:
                raise self._universe.upcalls.report_out_of_memory("Java heap space")
        if is_large:
            return self._allocate_old(size)
        address = self._globals.eden_top
        self._globals.eden_top = address + size
        self._set_eden_end()  # the reserve may have grown
        return address

    def _try_expand(self, size: int, free_ratio: float) -> bool:
        """Return whether the heap can hold `size` more bytes with `free_ratio` of it free, and commit them if so."""
        required_size = (self.used + size) / (1 - free_ratio)
        return required_size <= self.limit and self.reserve.try_grow(int(required_size))

    def _allocate_old(self, size: int) -> int:
        address = self.old.top
        self.old.top += size
        record_block(self._memory, address, size)
        self.collector.clean_cards(address, self.old.top)
        self._set_eden_end()
        for listener in self.old_allocation_listeners:
            listener()
        return address

    def collect(self, *, full: bool, clear_soft_references: bool = False, cause: str = "") -> None:
        self.collector.collect(full, clear_soft_references, cause or "Allocation Failure")

    def _collect_for_stress(self) -> None:
        self.collect(full=self.collector.count % 8 == 7, cause="StressGC")

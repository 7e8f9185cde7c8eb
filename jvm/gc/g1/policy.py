"""G1's decisions: the size of eden, when marking starts, and which old regions a mixed collection takes.

HotSpot predicts pause times for these. Here each follows from sizes alone, so that runs repeat.
"""

from __future__ import annotations

from collections import deque
from math import ceil

from jvm.gc.collected_heap import DEFAULT_YOUNG_SIZE
from jvm.gc.g1.regions import HeapRegion, RegionKind, RegionManager
lazy from jvm.options import VmOptions

# The defaults of HotSpot's flags, in percent.
_G1_RESERVE_PERCENT = 10
_G1_MAX_NEW_SIZE_PERCENT = 60
_G1_MIXED_GC_LIVE_THRESHOLD_PERCENT = 85
_G1_HEAP_WASTE_PERCENT = 5
_G1_OLD_CSET_REGION_THRESHOLD_PERCENT = 10
_G1_MIXED_GC_COUNT_TARGET = 8

_MIN_DEFAULT_YOUNG_COUNT = 4  # of regions, however large they are
_CAPACITY_PER_LIVE_BYTE = 4  # by default a cycle then starts when the old generation has grown 1.8-fold


class G1Policy:
    def __init__(self, options: VmOptions, regions: RegionManager, initial_size: int) -> None:
        self._options, self._regions = options, regions
        self._initial_count = min(ceil(initial_size / regions.region_size), regions.max_count)
        self.capacity_count = self._initial_count  # the regions that the heap is meant to have for now
        self.candidates: deque[HeapRegion] = deque()  # for mixed collections, those with most garbage first
        self._min_mixed_count = 0
        self.eden_target = self.max_survivor_count = 0
        self.resize_young_generation()

    def resize_young_generation(self) -> None:
        """Choose how many eden regions the program fills before the next pause, and how many may then survive."""
        options, regions = self._options, self._regions
        available_count = regions.max_count - regions.get_count(RegionKind.OLD, RegionKind.HUMONGOUS)
        if options.young_size:
            young_count = min(options.young_size // regions.region_size, available_count - 1)
        elif "NewRatio" in options.explicit_flags:
            young_count = min(regions.max_count // (options.new_ratio + 1), available_count - 1)
        else:
            available_count -= ceil(regions.max_count * _G1_RESERVE_PERCENT / 100)
            max_size = options.max_young_size or max(
                DEFAULT_YOUNG_SIZE, _MIN_DEFAULT_YOUNG_COUNT * regions.region_size
            )
            young_count = min(
                max_size // regions.region_size, available_count * _G1_MAX_NEW_SIZE_PERCENT // 100
            )
        self.eden_target = max(young_count - regions.get_count(RegionKind.SURVIVOR), 1)
        self.max_survivor_count = max(ceil(young_count / options.survivor_ratio), 1)

    def resize_heap(self, live_size: int) -> None:
        """Set the capacity for `live_size` bytes of live objects, which a marking has just found."""
        desired_count = ceil(live_size * _CAPACITY_PER_LIVE_BYTE / self._regions.region_size)
        self.capacity_count = min(max(desired_count, self._initial_count), self._regions.max_count)
        self._regions.release_free_regions(self.capacity_count)

    def needs_marking(self, added_count: int = 0) -> bool:
        """Return whether the old and humongous regions, with `added_count` more, exceed the initiating occupancy."""
        count = self._regions.get_count(RegionKind.OLD, RegionKind.HUMONGOUS) + added_count
        return count * 100 > self.capacity_count * self._options.initiating_heap_occupancy_percent

    def is_worth_evacuating(self, region: HeapRegion) -> bool:
        """Return whether the old `region`, which has been marked, holds enough garbage. Under stress all do."""
        threshold = self._regions.region_size * _G1_MIXED_GC_LIVE_THRESHOLD_PERCENT // 100
        return region.live_bytes < threshold or bool(self._options.stress_gc)

    def choose_candidates(self, live_sizes: dict[HeapRegion, int]) -> None:
        """Choose the regions for the next mixed collections from `live_sizes`, which has the live bytes of each.

        The fullest are left out as long as their garbage stays within G1HeapWastePercent.
        """
        region_size = self._regions.region_size
        self.candidates = deque(sorted(live_sizes, key=live_sizes.__getitem__))
        waste = (
            0
            if self._options.stress_gc
            else self.capacity_count * region_size * _G1_HEAP_WASTE_PERCENT // 100
        )
        while self.candidates and (waste := waste - region_size + live_sizes[self.candidates[-1]]) >= 0:
            self.candidates.pop().stop_tracking()
        self._min_mixed_count = ceil(len(self.candidates) / _G1_MIXED_GC_COUNT_TARGET)

    def take_old_regions(self) -> list[HeapRegion]:
        """Remove and return the candidates for one mixed collection."""
        max_count = ceil(self.capacity_count * _G1_OLD_CSET_REGION_THRESHOLD_PERCENT / 100)
        count = max(self._min_mixed_count, min(max_count, self._regions.free_count // 2))
        return [self.candidates.popleft() for _ in range(min(count, len(self.candidates)))]

"""G1's heap: where a new object is allocated, and when each pause and each slice of marking runs."""

from __future__ import annotations

from math import ceil

from asm.memory import Region
from jvm.gc.collected_heap import MIN_FREE_RATIO, CollectedHeap
from jvm.gc.g1.barrier_set import CARD_BUFFER_SIZE, G1BarrierSet
from jvm.gc.g1.collector import UNLIMITED_BUDGET, G1Collector
from jvm.gc.g1.concurrent_mark import ConcurrentMark, CyclePhase
from jvm.gc.g1.policy import G1Policy
from jvm.gc.g1.regions import HeapRegion, RegionKind, RegionManager
from jvm.gc.g1.young_collector import YoungCollector
from templates import address_map
from templates.address_map import G1_HEAP
from templates.collector.g1.state import G1Stub, RegionAttribute
from templates.layouts.objects import OBJECT_ALIGNMENT
lazy from jvm.gc.collector import CollectorContext
lazy from jvm.gc.g1.full_collector import FullCollector
lazy from jvm.gc.records import ConcurrentSlice, Pause, PauseKind, PhaseEvent, RegionChange

_POOLS = "G1 Eden Space", "G1 Survivor Space", "G1 Old Gen"
_ALLOCATED_BYTES_PER_STEP = 32 << 10  # so marking scans four bytes for each one allocated, by default
_LOGGED_KINDS = RegionKind.EDEN, RegionKind.SURVIVOR, RegionKind.OLD, RegionKind.HUMONGOUS
_STRESS_PERIOD = 32  # of these collections the last is a full one
_STRESS_FAILURE_PERIOD = 7  # of these evacuations the last has one free region at most


class G1Heap(CollectedHeap):
    pool_names = _POOLS
    collector_beans = frozendict(
        young=("G1 Young Generation", _POOLS),
        concurrent=("G1 Concurrent GC", _POOLS[-1:]),
        full=("G1 Old Generation", _POOLS),
    )
    has_fixed_young_size = False
    memory_regions = address_map.G1_REGIONS
    collector: G1Collector
    barrier_set: G1BarrierSet

    def __init__(self, context: CollectorContext) -> None:
        super().__init__(context)
        universe, shift = self._universe, self._universe.strategies.region_shift
        self.regions = regions = RegionManager(self._memory, 1 << shift, self.limit >> shift)
        regions.expand(1)
        self.limit = regions.max_count << shift
        self.policy = G1Policy(self._options, regions, self._initial_size)
        self.collector = G1Collector(self, context, regions)
        self.barrier_set = G1BarrierSet(
            self._memory, self._scheduler, shift, lambda: self.marker.drain_satb_log()
        )
        self.marker: ConcurrentMark = ConcurrentMark(
            universe, self.collector, regions, self.barrier_set, self.policy
        )
        self.young_collector = YoungCollector(universe, self.collector, regions, self.barrier_set)

        self._globals.pretenure_size = self._pretenure_size = regions.region_size // 2 + OBJECT_ALIGNMENT
        self._eden_region: HeapRegion | None = None  # the one between the globals `eden_top` and `eden_end`
        self._retire_eden_region()
        self._is_marking_requested = False  # of the next young pause
        self._is_mixed_prepared = False
        self._stress_count = 0

    # Sizes and spaces

    @property
    def usage(self) -> tuple[int, int, int]:
        self._update_eden_top()
        used = self.regions.used_bytes
        return (
            used[RegionKind.EDEN],
            used[RegionKind.SURVIVOR],
            used[RegionKind.OLD] + used[RegionKind.HUMONGOUS],
        )

    @property
    def capacity(self) -> int:
        regions = self.regions
        count = regions.used_count + max(self.policy.eden_target - regions.get_count(RegionKind.EDEN), 0)
        return min(max(self.policy.capacity_count, count), regions.max_count) * regions.region_size

    def _get_pool_capacities(self) -> tuple[int, int, int]:
        regions = self.regions
        eden_count = min(self.policy.eden_target, regions.get_count(RegionKind.EDEN) + regions.free_count)
        eden, survivor = (
            count * regions.region_size for count in (eden_count, regions.get_count(RegionKind.SURVIVOR))
        )
        return eden, survivor, self.capacity - eden - survivor

    def list_used_regions(self) -> list[Region]:
        self._update_eden_top()
        return [_get_used_part(region) for region in self.regions.iterate_used() if region.starts_objects]

    def find_used_region(self, address: int) -> Region | None:
        self._update_eden_top()
        region = self.regions.find_region(address)
        if region is None or address >= region.top:
            return None
        return _get_used_part(region.humongous_run[0] if region.humongous_run else region)

    def list_old_regions(self) -> list[Region]:
        regions = self.regions.iterate_used()
        return [
            _get_used_part(region) for region in regions if region.starts_objects and region.struct.scan_top
        ]

    def is_dead(self, address: int) -> bool:
        return self.collector.is_dead(address)

    def pack_objects(self) -> list[Region]:
        self.collect(full=True)
        assert not self.regions.get_count(RegionKind.HUMONGOUS), "the JDK's classes have no humongous object"
        return self.list_old_regions()

    def adopt_objects(self, ranges: list[tuple[int, int]]) -> None:
        self.regions.expand(len(ranges))
        for region, (_, top) in zip(self.regions.all, ranges, strict=False):
            self.regions.assign(region, RegionKind.OLD, top)
            region.stale_end = region.end  # the archive's pages also hold the garbage of the VM that built it
            self.collector.old_alloc_region = region
        self.policy.resize_young_generation()

    # Allocation

    def _update_eden_top(self) -> None:
        if (region := self._eden_region) and region.top != (top := self._globals.eden_top):
            self.regions.assign(region, RegionKind.EDEN, top)

    def _retire_eden_region(self) -> None:
        self._update_eden_top()
        self._eden_region = None
        self._globals.eden_top = self._globals.eden_end = G1_HEAP.start

    def _allocate_slow_path(self, size: int) -> int:
        is_humongous = size >= self._pretenure_size
        try_allocate = self._try_allocate_humongous if is_humongous else self._try_allocate_in_eden
        region_size = self.regions.region_size
        region_count = ceil(size / region_size)
        if region_count > self.regions.max_count:
            raise self._universe.upcalls.report_out_of_memory("Java heap space")
        self._refine_cards()
        self._do_marking_slice(region_count * region_size // _ALLOCATED_BYTES_PER_STEP)
        if is_humongous and self.marker.phase is CyclePhase.IDLE and self.policy.needs_marking(region_count):
            self._collect_young("G1 Humongous Allocation", humongous_count=region_count)

        if address := try_allocate(size):
            return address
        self._collect_young("G1 Humongous Allocation" if is_humongous else "G1 Evacuation Pause")
        if address := try_allocate(size):
            return address
        min_free_count = region_count + int(self.regions.max_count * MIN_FREE_RATIO)
        for is_last_resort in (False, True):
            self.collect(full=True, clear_soft_references=is_last_resort)
            has_space = len(self.regions.list_free_regions(min_free_count)) == min_free_count
            if has_space and (address := try_allocate(size)):
                return address
        raise self._universe.upcalls.report_out_of_memory("Java heap space")

    def _try_allocate_in_eden(self, size: int) -> int:
        """Return the address of `size` bytes in a new eden region, or 0 if eden is full or no region is free."""
        if self.regions.get_count(RegionKind.EDEN) >= self.policy.eden_target:
            return 0
        if not (free_regions := self.regions.list_free_regions(1)):
            return 0
        self._retire_eden_region()
        self._eden_region = region = free_regions[0]
        region.zero_stale_bytes()  # so that allocation need not zero
        self.regions.assign_young(region, RegionKind.EDEN, region.bottom + size)
        self._globals.eden_top, self._globals.eden_end = region.top, region.end
        return region.bottom

    def _try_allocate_humongous(self, size: int) -> int:
        """Return the address of `size` bytes in regions of their own, or 0 if too few adjacent ones are free."""
        if not (run := self.regions.find_free_run(ceil(size / self.regions.region_size))):
            return 0
        for region in run:
            region.zero_stale_bytes()
        self.regions.assign_humongous(run, size)
        run[0].attributes = RegionAttribute.TRACKED  # until a pause finds that it is no array of primitives
        self.policy.resize_young_generation()
        for listener in self.old_allocation_listeners:
            listener()
        return run[0].bottom

    # The work of HotSpot's concurrent threads

    def do_concurrent_work(self) -> None:
        self._do_marking_slice(step_count=1)

    def _do_marking_slice(self, step_count: int) -> None:
        """Run `step_count` steps of any cycle. A step grows as the heap fills, so that the cycle ends in time."""
        if self.marker.phase is not CyclePhase.IDLE:
            urgency = max(self.regions.used_count // max(self.regions.free_count, 1), 1)
            self.marker.do_slice(step_count * urgency * self._options.g1_conc_mark_step_size)

    def _refine_cards(self) -> None:
        """Move one buffer's worth of cards from the card log to the remembered sets, if the log holds that many."""
        queues = self.barrier_set.dirty_card_queues
        if queues.log_size >= CARD_BUFFER_SIZE:
            with self.collector.run_work(ConcurrentSlice(None, "Concurrent Refinement")):
                self.collector.scan_logged_cards(G1Stub.REFINE_CARDS, queues.log_top - CARD_BUFFER_SIZE)

    # Pauses

    def collect(self, *, full: bool, clear_soft_references: bool = False, cause: str = "") -> None:
        if not full:
            self._collect_young(cause or "G1 Evacuation Pause")
            return
        self.marker.abort_cycle()
        with self.collector.run_pause(PauseKind.FULL, "Full", cause or "G1 Compaction Pause") as pause:
            counts = self._begin_pause()
            self.policy.candidates.clear()
            self._is_marking_requested = self._is_mixed_prepared = False
            full_collector = FullCollector(
                self._universe, self.collector, self.regions, self.barrier_set, self.marker
            )
            full_collector.collect(pause, is_last_resort=clear_soft_references)
            self.policy.resize_heap(self.regions.used_count * self.regions.region_size)
            self._end_pause(pause, counts)

    def collect_explicitly(self) -> None:
        if not self._options.explicit_gc_invokes_concurrent:
            super().collect_explicitly()
            return
        self.finish_cycle()  # its snapshot is too old
        self.start_cycle("System.gc()")
        self.finish_cycle()

    def start_cycle(self, cause: str) -> None:
        """Run a Concurrent Start pause for `cause`, in place of any mixed ones. No cycle may be running."""
        while self.policy.candidates:
            self.policy.candidates.pop().stop_tracking()
        self._is_marking_requested = True
        self._collect_young(cause)

    def finish_cycle(self) -> None:
        """Run the rest of any concurrent cycle at once."""
        while self.marker.phase is not CyclePhase.IDLE:
            self.marker.do_slice(UNLIMITED_BUDGET)

    def _collect_young(self, cause: str, humongous_count: int = 0, max_free_count: int | None = None) -> None:
        """Run the next young or mixed pause for `cause`. The copies may fill `max_free_count` regions.

        `humongous_count` regions are about to be allocated, and start a cycle if they still exceed the threshold.
        """
        collector, policy = self.collector, self.policy
        self.marker.scan_root_regions()
        old_regions = policy.take_old_regions() if policy.candidates and self._is_mixed_prepared else []
        can_start = self.marker.phase is CyclePhase.IDLE and not (policy.candidates or old_regions)
        is_start = can_start and (self._is_marking_requested or humongous_count > 0)
        name = "Mixed" if old_regions else "Prepare Mixed" if policy.candidates else "Normal"
        name = "Concurrent Start" if is_start else name
        with collector.run_pause(PauseKind.YOUNG, f"Young ({name})", cause) as pause:
            counts = self._begin_pause()
            max_survivor_count = policy.max_survivor_count
            free_count = self.regions.max_count if max_free_count is None else max_free_count
            self.young_collector.collect(pause, old_regions, max_survivor_count, free_count)
            collector.finish_weak_processing()
            pause.tenuring = collector.adjust_tenuring_threshold(
                max_survivor_count * self.regions.region_size
            )
            starts_cycle = is_start and (self._is_marking_requested or policy.needs_marking(humongous_count))
            if starts_cycle:
                self.marker.take_snapshot()
            self._end_pause(pause, counts)
        if starts_cycle:
            self.marker.start_cycle()
        elif is_start:  # the pause has freed enough humongous objects
            event = PhaseEvent(collector.allocate_id(), "Concurrent Undo Cycle", is_concurrent=True)
            collector.report_phase(event)
            collector.report_phase(event._replace(has_ended=True))
        self._is_mixed_prepared = bool(policy.candidates)
        is_idle = self.marker.phase is CyclePhase.IDLE and not policy.candidates
        self._is_marking_requested = is_idle and policy.needs_marking()

    def _begin_pause(self) -> list[int]:
        """Retire eden, and return the number of regions of each kind in the log."""
        self._retire_eden_region()
        return [self.regions.get_count(kind) for kind in _LOGGED_KINDS]

    def _end_pause(self, pause: Pause, counts_before: list[int]) -> None:
        max_survivor_count = self.policy.max_survivor_count
        self.policy.resize_young_generation()
        targets = self.policy.eden_target, max_survivor_count, None, None
        pause.region_changes = tuple(
            RegionChange(kind.title(), before, self.regions.get_count(kind), target)
            for kind, before, target in zip(_LOGGED_KINDS, counts_before, targets, strict=True)
        )

    def _collect_for_stress(self) -> None:
        """Run a pause, and a slice of marking. Cycles follow each other, and some evacuations fail."""
        self._stress_count += 1
        if self._stress_count % _STRESS_PERIOD == 0:
            self.collect(full=True, cause="StressGC")
            return
        self._is_marking_requested = True
        fails = self._stress_count % _STRESS_FAILURE_PERIOD == 0
        self._refine_cards()
        self._collect_young("StressGC", max_free_count=self._stress_count % 2 if fails else None)
        self.marker.do_slice(self.used // 3)


def _get_used_part(region: HeapRegion) -> Region:
    return Region(region.name, region.bottom, region.objects_end)

"""The concurrent cycle, which finds the garbage in the old regions.

It traces the heap as it was at the end of a young pause: the snapshot at the beginning. HotSpot's marking threads
run beside the program. Here the program's thread runs one slice of their work at a time, in `do_slice`.
"""

from __future__ import annotations

from collections import deque
from enum import StrEnum
lazy from contextlib import AbstractContextManager

from jvm.gc.g1.barrier_set import G1BarrierSet
from jvm.gc.g1.collector import UNLIMITED_BUDGET, AddressSet, G1Collector
from jvm.gc.g1.policy import G1Policy
from jvm.gc.g1.regions import HeapRegion, RegionKind, RegionManager
from jvm.gc.g1.young_collector import has_primitive_array
from templates.address_map import MARK_STACK, MARKING_DISCOVERED
from templates.collector.g1.state import G1Stub
from templates.layouts.metadata import ReferenceType
lazy from jvm.gc.records import ConcurrentSlice, PauseKind, PhaseEvent
lazy from jvm.oops.universe import Universe

CYCLE_NAME = "Concurrent Mark Cycle"


class CyclePhase(StrEnum):
    """What the next slice does. The values are the names in HotSpot's log."""

    IDLE = ""
    SCAN_ROOT_REGIONS = "Concurrent Scan Root Regions"
    MARK = "Concurrent Mark From Roots"
    REMARK = "Remark"
    REBUILD = "Concurrent Rebuild Remembered Sets"
    CLEANUP = "Cleanup"

    @property
    def is_concurrent(self) -> bool:
        return self.startswith("Concurrent")


class ConcurrentMark:
    def __init__(
        self,
        universe: Universe,
        collector: G1Collector,
        regions: RegionManager,
        barrier_set: G1BarrierSet,
        policy: G1Policy,
    ) -> None:
        self._universe, self._collector, self._regions = universe, collector, regions
        self._barrier_set, self._policy = barrier_set, policy
        self.phase = CyclePhase.IDLE
        self.cycle_id = 0
        self._discovered_end = MARKING_DISCOVERED.start  # young pauses have a list of their own
        self._live_sizes: dict[HeapRegion, int] = {}  # of the old regions that are worth evacuating
        self._ranges_to_rebuild: deque[tuple[int, int]] = deque()

    # Marking, which a full collection also uses

    def mark_roots(self, regions: list[HeapRegion]) -> None:
        """Start to mark the objects now in `regions`. The roots must have been prepared."""
        for region in regions:
            region.struct.top_at_mark_start = region.top
        self._discovered_end = MARKING_DISCOVERED.start
        self._collector.run_stub(G1Stub.MARK_ROOTS)

    def _run_marking(
        self, stub: G1Stub, budget: int, weakest_kept: ReferenceType = ReferenceType.SOFT
    ) -> None:
        """Run `stub`, which may scan `budget` bytes of objects and treats `weakest_kept` References as strong."""
        state = self._collector.state
        state.discovered, state.discovered_end = MARKING_DISCOVERED.start, self._discovered_end
        state.weakest_kept, self._collector.g1_state.marking_budget = weakest_kept, budget
        self._collector.run_stub(stub)
        self._discovered_end = state.discovered_end

    def finish_marking(self, weakest_kept: ReferenceType = ReferenceType.SOFT) -> None:
        """Scan all gray objects, and then process the References and the weak handles."""
        self._run_marking(G1Stub.MARKING_STEP, UNLIMITED_BUDGET, weakest_kept)
        self._run_marking(G1Stub.FINISH_MARKING, UNLIMITED_BUDGET, weakest_kept)

    def drain_satb_log(self) -> None:
        queues = self._barrier_set.satb_queues
        if queues.log_size:
            self._collector.run_on_range(G1Stub.DRAIN_SATB_BUFFERS, queues.log_start, queues.log_top)
            queues.log_top = queues.log_start

    # The cycle

    def take_snapshot(self) -> None:
        """Start to mark, at the end of a Concurrent Start pause. Eden is empty, and the roots are up to date."""
        pinned_mirrors = self._collector.pin_classes()
        self._collector.prepare_roots(0)
        self.mark_roots(self._regions.get_regions(RegionKind.OLD, RegionKind.HUMONGOUS))
        pinned_mirrors.clear()
        self._barrier_set.set_marking_active(True)

    def start_cycle(self) -> None:
        """Begin the concurrent phases, after the pause that has taken the snapshot."""
        self.cycle_id = self._collector.allocate_id()
        self._report(CYCLE_NAME)
        self._enter_phase(CyclePhase.SCAN_ROOT_REGIONS)

    def do_slice(self, budget: int) -> None:
        """Scan about `budget` bytes of objects for the current phase, or run it if it is a pause."""
        match self.phase:
            case CyclePhase.SCAN_ROOT_REGIONS:
                self.scan_root_regions()
            case CyclePhase.MARK:
                with self._run_slice():
                    self.drain_satb_log()
                    self._run_marking(G1Stub.MARKING_STEP, budget)
                    if self._collector.g1_state.stack_top == MARK_STACK.start:
                        self._enter_phase(CyclePhase.REMARK)
            case CyclePhase.REMARK:
                self._remark()
            case CyclePhase.REBUILD:
                with self._run_slice():
                    self._rebuild_remembered_sets(budget)
            case CyclePhase.CLEANUP:
                self._clean_up()

    def scan_root_regions(self) -> None:
        """Mark what the snapshot's survivors refer to, unless that is done. It must be before they move again."""
        if self.phase is CyclePhase.SCAN_ROOT_REGIONS:
            survivor_regions = self._regions.get_regions(RegionKind.SURVIVOR)
            with self._run_slice():
                self._collector.run_on_regions(G1Stub.SCAN_ROOT_REGION, survivor_regions)
                self._enter_phase(CyclePhase.MARK)

    def _run_slice(self) -> AbstractContextManager[None]:
        return self._collector.run_work(ConcurrentSlice(self.cycle_id, self.phase.value))

    def _remark(self) -> None:
        collector, barrier_set = self._collector, self._barrier_set
        with collector.run_pause(PauseKind.CONCURRENT, CyclePhase.REMARK, "", self.cycle_id) as pause:
            collector.prepare_roots(0)
            with collector.run_phase(pause, "Finalize Marking"):
                barrier_set.satb_queues.flush_buffers()
                self.drain_satb_log()
                self.finish_marking()
                barrier_set.set_marking_active(False)
            collector.verify_heap(verifies_marks=True)
            collector.notify_before_evacuation(AddressSet(collector.is_dead))
            collector.notify_after_evacuation(lambda address: 0 if collector.is_dead(address) else address)
            with collector.run_phase(pause, "Reclaim Empty Regions and Scrub Regions"):
                self._reclaim_and_scrub_regions()
            with collector.run_phase(pause, "Class Unloading"):
                collector.finish_weak_processing()
            collector.verify_heap()
            self._forget_unlogged_references()
        self._ranges_to_rebuild = deque(self._list_ranges_to_rebuild())
        self._enter_phase(CyclePhase.REBUILD if self._ranges_to_rebuild else CyclePhase.CLEANUP)

    def _reclaim_and_scrub_regions(self) -> None:
        """Free the regions without a live object, scrub the others, and start to track those that may be freed next."""
        collector, regions = self._collector, self._regions
        live_size, self._live_sizes = 0, {}
        if self._universe.options.stress_gc:  # so that even a heap of one old region has mixed collections
            collector.old_alloc_region = None
        for region in regions.get_regions(RegionKind.OLD):
            live_size += (live_bytes := region.live_bytes)
            if not live_bytes:
                regions.free(region)
                continue
            if live_bytes < region.used:
                collector.run_on_range(G1Stub.SCRUB_REGION, region.bottom, region.struct.top_at_mark_start)
            if region is not collector.old_alloc_region and self._policy.is_worth_evacuating(region):
                region.start_tracking()
                self._live_sizes[region] = live_bytes
            region.clear_marks()
        if collector.old_alloc_region and collector.old_alloc_region.kind is RegionKind.FREE:
            collector.old_alloc_region = None

        for region in regions.get_regions(RegionKind.HUMONGOUS):
            if region.starts_objects and collector.is_dead(region.bottom):
                regions.free(region)
            elif self._is_primitive_humongous(region) and not region.attributes:
                region.start_tracking()
            live_size += region.used
            region.clear_marks()
        self._policy.resize_heap(live_size)

    def _is_primitive_humongous(self, region: HeapRegion) -> bool:
        is_humongous = region.kind is RegionKind.HUMONGOUS and region.starts_objects
        return is_humongous and has_primitive_array(self._universe, region)

    def _list_ranges_to_rebuild(self) -> list[tuple[int, int]]:
        """Return the objects that may refer into the regions that have just started to be tracked."""
        regions = self._regions.get_regions(RegionKind.OLD, RegionKind.HUMONGOUS)
        if not any(region.is_rebuilding for region in regions):
            return []
        return [
            (region.bottom, region.objects_end)
            for region in regions
            if region.starts_objects and not self._is_primitive_humongous(region)
        ]

    def _rebuild_remembered_sets(self, budget: int) -> None:
        """Scan whole regions, of about `budget` bytes. The barrier covers what is stored after the Remark pause."""
        while self._ranges_to_rebuild and budget > 0:
            start, end = self._ranges_to_rebuild.popleft()
            self._collector.run_on_range(G1Stub.REBUILD_REMEMBERED_SETS, start, end)
            budget -= end - start
        if not self._ranges_to_rebuild:
            self._enter_phase(CyclePhase.CLEANUP)

    def _clean_up(self) -> None:
        collector = self._collector
        with collector.run_pause(PauseKind.CONCURRENT, CyclePhase.CLEANUP, "", self.cycle_id):
            if collector.has_evacuation_listeners:  # they follow objects through every pause
                collector.prepare_roots(0)
                collector.notify_before_evacuation(())
                collector.notify_after_evacuation(lambda address: address)
            for region in self._regions.iterate_used():
                region.is_rebuilding = False
            self._policy.choose_candidates(self._live_sizes)
        self._enter_phase(CyclePhase.IDLE)
        self._report(CYCLE_NAME, has_ended=True)

    def abort_cycle(self) -> None:
        """Drop the state of any cycle, for a full collection."""
        if self.phase is CyclePhase.IDLE:
            return
        self._barrier_set.set_marking_active(False)
        self._barrier_set.satb_queues.discard_entries()
        self._collector.g1_state.stack_top = MARK_STACK.start
        self._ranges_to_rebuild.clear()
        for region in self._regions.iterate_used():
            region.clear_marks()
        self._forget_unlogged_references()
        self._enter_phase(CyclePhase.IDLE)
        self._collector.report_phase(
            PhaseEvent(self.cycle_id, CYCLE_NAME, True, has_ended=True, is_aborted=True)
        )

    def _forget_unlogged_references(self) -> None:
        if self._universe.strategies.omitted_barriers:
            self._collector.lost_objects.forget_unlogged_references()

    def _enter_phase(self, phase: CyclePhase) -> None:
        if self.phase.is_concurrent:
            self._report(self.phase, has_ended=True)
        self.phase = phase
        if phase.is_concurrent:
            self._report(phase)

    def _report(self, name: str, has_ended: bool = False) -> None:
        self._collector.report_phase(PhaseEvent(self.cycle_id, name, is_concurrent=True, has_ended=has_ended))

"""G1's full collection: it marks the whole heap, and compacts it in place. The phases have HotSpot's names."""

from __future__ import annotations

from array import array
from typing import NamedTuple

from jvm.gc.g1.barrier_set import G1BarrierSet
from jvm.gc.g1.collector import AddressSet, G1Collector
from jvm.gc.g1.concurrent_mark import ConcurrentMark
from jvm.gc.g1.regions import HeapRegion, RegionKind, RegionManager
from templates.address_map import G1_HEAP, MARK_STACK
from templates.collector.g1.state import G1Stub
from templates.layouts.metadata import ReferenceType
from templates.layouts.objects import OOP_SHIFT
lazy from jvm.gc.records import Pause
lazy from jvm.oops.universe import Universe


class _HumongousMove(NamedTuple):
    source: list[HeapRegion]
    target: list[HeapRegion]  # the same regions if the object stays
    size: int
    preserved_mark: int  # the low half of the mark word


class FullCollector:
    def __init__(
        self,
        universe: Universe,
        collector: G1Collector,
        regions: RegionManager,
        barrier_set: G1BarrierSet,
        marker: ConcurrentMark,
    ) -> None:
        self._universe, self._memory = universe, universe.memory
        self._collector, self._regions, self._barrier_set, self._marker = (
            collector,
            regions,
            barrier_set,
            marker,
        )

    def collect(self, pause: Pause, is_last_resort: bool) -> None:
        """Collect as `pause`. If `is_last_resort`, also clear soft references and move humongous objects."""
        collector, regions = self._collector, self._regions
        with collector.run_phase(pause, "Phase 1: Mark live objects"):
            self._mark_live_objects(is_last_resort)
        collector.notify_before_evacuation(AddressSet(G1_HEAP.contains))
        sources = [region for region in regions.iterate_used() if region.kind is not RegionKind.HUMONGOUS]
        with collector.run_phase(pause, "Phase 2: Prepare compaction"):
            targets = self._prepare_compaction(sources)
            moves = self._forward_humongous_objects(targets, may_move=is_last_resort)
        with collector.run_phase(pause, "Phase 3: Adjust pointers"):
            self._remove_duplicate_roots()
            collector.run_stub(G1Stub.ADJUST_ROOTS)
            collector.run_on_regions(G1Stub.ADJUST_POINTERS, regions.iterate_used())
        collector.notify_after_evacuation(self._find_new_address)
        with collector.run_phase(pause, "Phase 4: Compact heap"):
            collector.g1_state.stack_top = MARK_STACK.start  # the first preserved mark
            collector.run_on_regions(G1Stub.COMPACT_REGION, sources)
            collector.g1_state.stack_top = MARK_STACK.start
            for move in moves:
                self._move_humongous_object(move)
        with collector.run_phase(pause, "Phase 5: Reset Metadata"):
            self._reassign_regions(targets, moves)
            collector.verify_heap()
            collector.finish_weak_processing()

    def _mark_live_objects(self, clear_soft_references: bool) -> None:
        """Mark from the roots, and free the dead humongous objects. The cards and remembered sets are dropped."""
        collector, regions = self._collector, self._regions
        pinned_mirrors = collector.pin_classes()
        collector.prepare_roots(0)
        if self._universe.options.stress_gc:
            collector.verify_heap()
        self._barrier_set.dirty_card_queues.discard_entries()
        for region in regions.iterate_used():
            region.attributes = 0
            region.clear_remembered_set()
        self._marker.mark_roots(list(regions.iterate_used()))
        self._marker.finish_marking(ReferenceType.NONE if clear_soft_references else ReferenceType.SOFT)
        pinned_mirrors.clear()
        for region in regions.get_regions(RegionKind.HUMONGOUS):
            if region.starts_objects and collector.is_dead(region.bottom):
                regions.free(region)

    def _prepare_compaction(self, sources: list[HeapRegion]) -> dict[HeapRegion, int]:
        """Forward the live objects of `sources`. Return the regions that they are to fill, each with its new top."""
        collector = self._collector
        targets = [region for region in self._regions.all if region.kind is not RegionKind.HUMONGOUS]
        collector.offer_regions(targets, None)
        collector.run_on_regions(G1Stub.PREPARE_COMPACTION, sources)
        return {region: region.struct.top for region in targets[: collector.retire_alloc_regions()]}

    def _forward_humongous_objects(
        self, targets: dict[HeapRegion, int], may_move: bool
    ) -> list[_HumongousMove]:
        """Forward each humongous object: if it `may_move`, to the lowest regions that are not among `targets`."""
        u32, all_regions = self._memory.u32, self._regions.all
        occupancy = bytearray(region in targets for region in all_regions)
        moves = []
        for region in all_regions:
            if region.kind is RegionKind.HUMONGOUS and region.starts_objects:
                count = len(region.humongous_run)
                index = occupancy.find(bytes(count)) if may_move else region.index
                occupancy[index : index + count] = b"\1" * count
                size, target = region.objects_end - region.bottom, all_regions[index : index + count]
                moves.append(_HumongousMove(region.humongous_run, target, size, u32[region.bottom >> 2]))
                u32[region.bottom >> 2] = target[0].bottom >> OOP_SHIFT
        return moves

    def _remove_duplicate_roots(self) -> None:
        """List each root once, because a reference must be adjusted only once."""
        state = self._collector.state
        roots = array("Q", dict.fromkeys(self._memory.u64[state.roots >> 3 : state.roots_end >> 3])).tobytes()
        self._memory.write(state.roots, roots)
        state.roots_end = state.roots + len(roots)

    def _find_new_address(self, address: int) -> int:
        if not G1_HEAP.contains(address):  # such as null
            return address
        return self._memory.u32[address >> 2] << OOP_SHIFT if self._collector.is_marked(address) else 0

    def _move_humongous_object(self, move: _HumongousMove) -> None:
        source, target = move.source[0].bottom, move.target[0].bottom
        self._memory.u32[source >> 2] = move.preserved_mark
        if target != source:
            self._memory.copy(target, source, move.size)

    def _reassign_regions(self, targets: dict[HeapRegion, int], moves: list[_HumongousMove]) -> None:
        regions = self._regions
        for region in regions.iterate_used():
            regions.free(region)
        for region, top in targets.items():
            regions.assign(region, RegionKind.OLD, top)
        for move in moves:
            regions.assign_humongous(move.target, move.size)

"""The evacuation in a young or mixed pause. Each phase has the name that HotSpot's log gives it."""

from __future__ import annotations

from math import ceil

from jvm.gc.g1.barrier_set import G1BarrierSet
from jvm.gc.g1.collector import AddressSet, G1Collector
from jvm.gc.g1.regions import HeapRegion, RegionKind, RegionManager
from templates.address_map import CLEAN_CARD, YOUNG_CARD
from templates.collector.g1.state import SELF_FORWARDED, G1Stub, RegionAttribute
from templates.layouts.metadata import Klass, KlassKind
lazy from jvm.gc.records import Pause
lazy from jvm.oops.universe import Universe

_MAX_EAGER_RECLAIM_CARD_COUNT = 64  # a humongous array with more in its remembered set is probably alive
_MAY_DIE = RegionAttribute.IN_COLLECTION_SET | RegionAttribute.HUMONGOUS_CANDIDATE


def has_primitive_array(universe: Universe, region: HeapRegion) -> bool:
    """Return whether the object at the bottom of `region` is an array of primitives."""
    klass_address = universe.header.read_klass(universe.memory, region.bottom)
    return Klass(universe.memory, klass_address).kind == KlassKind.TYPE_ARRAY


class YoungCollector:
    def __init__(
        self, universe: Universe, collector: G1Collector, regions: RegionManager, barrier_set: G1BarrierSet
    ) -> None:
        self._universe, self._collector = universe, collector
        self._regions, self._barrier_set = regions, barrier_set
        self.collection_set: list[HeapRegion] = []  # empty between pauses
        self._humongous_candidates: list[HeapRegion] = []
        self._free_regions: list[HeapRegion] = []  # those on offer for copies

    def collect(
        self, pause: Pause, old_regions: list[HeapRegion], max_survivor_count: int, max_free_count: int
    ) -> None:
        """Evacuate the young regions and `old_regions`, as part of `pause`.

        The copies may fill `max_free_count` free regions, and `max_survivor_count` of those as survivors.
        """
        collector = self._collector
        with collector.run_phase(pause, "Pre Evacuate Collection Set"):
            self._prepare_collection_set(old_regions, max_survivor_count, max_free_count)
        with collector.run_phase(pause, "Merge Heap Roots"):
            self._merge_heap_roots()
        with collector.run_phase(pause, "Evacuate Collection Set"):
            marking_stack_base = collector.g1_state.stack_base
            collector.g1_state.stack_base = collector.g1_state.stack_top  # above the gray objects
            collector.notify_before_evacuation(AddressSet(self._may_move_or_die))
            collector.run_stub(G1Stub.EVACUATE_ROOTS)
            collector.scan_logged_cards(G1Stub.SCAN_HEAP_ROOTS)
            collector.run_stub(G1Stub.COPY_OBJECTS)
        with collector.run_phase(pause, "Post Evacuate Collection Set"):
            collector.run_stub(G1Stub.PROCESS_YOUNG_REFERENCES)
            collector.g1_state.stack_base = marking_stack_base
            collector.notify_after_evacuation(self._find_new_address)
            self._assign_filled_regions()
            self._free_collection_set(pause)

    def _prepare_collection_set(
        self, old_regions: list[HeapRegion], max_survivor_count: int, max_free_count: int
    ) -> None:
        collector, regions = self._collector, self._regions
        young_regions = regions.get_regions(RegionKind.EDEN, RegionKind.SURVIVOR)
        self.collection_set = young_regions + old_regions
        size = sum(region.used for region in self.collection_set)
        collector.prepare_roots(size, None if old_regions else self._is_in_old_region)
        if self._universe.options.stress_gc:
            collector.verify_heap()
        for region in young_regions:
            region.attributes = RegionAttribute.COLLECTED_YOUNG
        for region in old_regions:
            region.attributes, region.struct.scan_top = RegionAttribute.COLLECTED_OLD, 0
        self._select_humongous_candidates()

        # No object exceeds half a region, so each region that is filled with copies is more than half used.
        self._free_regions = regions.list_free_regions(
            min(ceil(2 * size / regions.region_size) + 2, max_free_count)
        )
        collector.offer_regions(self._free_regions, collector.old_alloc_region)
        collector.g1_state.survivor_regions_left = max_survivor_count

    def _is_in_old_region(self, address: int) -> bool:
        region = self._regions.find_region(address)
        return region is not None and region.kind is RegionKind.OLD

    def _select_humongous_candidates(self) -> None:
        """Select the humongous objects that this pause frees unless it finds a reference to them.

        Only an array of primitives qualifies, since it refers to nothing, and not one that marking may have pushed.
        """
        self._humongous_candidates = []
        for region in self._regions.get_regions(RegionKind.HUMONGOUS):
            if not region.attributes & RegionAttribute.TRACKED:
                continue
            is_popular = region.struct.remembered_card_count > _MAX_EAGER_RECLAIM_CARD_COUNT
            if is_popular or not has_primitive_array(self._universe, region):
                region.stop_tracking()
            elif not (region.struct.top_at_mark_start or region.is_rebuilding):
                region.attributes |= RegionAttribute.HUMONGOUS_CANDIDATE
                self._humongous_candidates.append(region)

    def _merge_heap_roots(self) -> None:
        """Gather in the card log every card that may refer into the collection set. Scanning remembers it anew."""
        self._barrier_set.dirty_card_queues.flush_buffers()
        for region in (*self.collection_set, *self._humongous_candidates):
            if region.struct.remembered_card_count:
                table = region.remembered_set
                self._collector.run_on_range(G1Stub.MERGE_REMEMBERED_SET, table.start, table.end)
                region.clear_remembered_set()

    def _may_move_or_die(self, address: int) -> bool:
        region = self._regions.find_region(address)
        return region is not None and bool(region.attributes & _MAY_DIE)

    def _find_new_address(self, address: int) -> int:
        """Return where the evacuation has left the object that was at `address`, or 0 if it is dead."""
        if not self._may_move_or_die(address) or self._universe.memory.u64[address >> 3] & SELF_FORWARDED:
            return address
        return self._collector.find_forwardee(address)

    def _assign_filled_regions(self) -> None:
        collector, regions = self._collector, self._regions
        retained_region = collector.old_alloc_region
        for region in self._free_regions[: collector.retire_alloc_regions()]:
            if region.attributes & RegionAttribute.YOUNG:
                regions.assign_young(region, RegionKind.SURVIVOR, region.struct.top)
            else:
                regions.assign(region, RegionKind.OLD, region.struct.top)
        if retained_region:
            regions.assign(retained_region, RegionKind.OLD, retained_region.struct.top)

    def _free_collection_set(self, pause: Pause) -> None:
        """Free the evacuated regions and the humongous objects that were not reached, and verify the heap."""
        freed_regions = [
            region
            for region in self._humongous_candidates
            if region.attributes & RegionAttribute.HUMONGOUS_CANDIDATE
        ]
        for region in self.collection_set:
            if region.attributes & RegionAttribute.EVACUATION_FAILED:
                pause.has_evacuation_failed = True
                self._retain_failed_region(region)
            else:
                freed_regions.append(region)
        for region in freed_regions:
            self._regions.free(region)
        self.collection_set = []
        self._collector.verify_heap()
        # Otherwise a stale address would still find its object's old copy.
        if self._universe.options.stress_gc:
            for region in freed_regions:
                region.zero_stale_bytes()

    def _retain_failed_region(self, region: HeapRegion) -> None:
        """Make `region` old. Only the objects that could not be copied remain in it."""
        self._collector.run_on_range(G1Stub.SCRUB_REGION, region.bottom, region.top)
        region.clear_marks()
        region.attributes = 0
        region.cards[:] = region.cards.tobytes().replace(bytes([YOUNG_CARD]), bytes([CLEAN_CARD]))
        self._regions.assign(region, RegionKind.OLD, region.top)

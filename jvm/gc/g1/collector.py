"""What G1's pauses and concurrent phases share: running generated code on ranges, and verifying the heap."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from jvm.gc.collector import Collector, CollectorContext
from jvm.gc.g1.regions import HeapRegion, RegionManager
from templates.address_map import CARD_LOG, FREE_REGION_LIST, G1_HEAP, MARK_BITMAP, MARK_STACK
from templates.collector.g1.state import G1_STATE_ADDRESS, G1Collection, G1Stub
from templates.layouts.frame import SLOT
from templates.layouts.objects import OOP_SHIFT
lazy from jvm.gc.collected_heap import CollectedHeap

UNLIMITED_BUDGET = 1 << 62


class AddressSet:
    """The addresses for which `predicate` is true, as a container for the evacuation listeners."""

    def __init__(self, predicate: Callable[[int], bool]) -> None:
        self._predicate = predicate

    def __contains__(self, address: object) -> bool:
        return isinstance(address, int) and self._predicate(address)


class G1Collector(Collector):
    def __init__(self, heap: CollectedHeap, context: CollectorContext, regions: RegionManager) -> None:
        super().__init__(heap, context)
        self._regions = regions
        self._memory.commit(FREE_REGION_LIST.start, FREE_REGION_LIST.size)
        self.g1_state = G1Collection(self._memory, G1_STATE_ADDRESS)
        self.g1_state.heap_end = G1_HEAP.start + regions.max_count * regions.region_size
        self.g1_state.stack_base = self.g1_state.stack_top = MARK_STACK.start
        self.old_alloc_region: HeapRegion | None = None  # the one that the next promotions continue to fill

    def run_on_range(self, stub: G1Stub, start: int, end: int) -> None:
        """Run `stub` on the objects or entries from `start` to `end`."""
        self.g1_state.range_start, self.g1_state.range_end = start, end
        self.run_stub(stub)

    def run_on_regions(self, stub: G1Stub, regions: Iterable[HeapRegion]) -> None:
        """Run `stub` on the objects that start in each of `regions`."""
        for region in regions:
            if region.starts_objects:
                self.run_on_range(stub, region.bottom, region.top)

    def scan_logged_cards(self, stub: G1Stub, start: int = CARD_LOG.start) -> None:
        """Run `stub` on the cards in the log from the address `start` on, and remove them from the log."""
        state, end = self.g1_state, self.g1_state.card_log_top
        self.run_on_range(stub, start, end)
        # Keep the cards that `stub` has logged again, because a remembered set was full.
        self._memory.copy(start, end, state.card_log_top - end)
        state.card_log_top -= end - start

    def offer_regions(self, regions: list[HeapRegion], old_region: HeapRegion | None) -> None:
        """Let generated code allocate in the rest of `old_region`, if there is one, and then in `regions`."""
        state, g1_state = self.state, self.g1_state
        for index, region in enumerate(regions):
            self._memory.u64[(FREE_REGION_LIST.start >> 3) + index] = region.bottom
        g1_state.free_regions = FREE_REGION_LIST.start
        g1_state.free_regions_end = FREE_REGION_LIST.start + SLOT * len(regions)
        state.survivor_top = state.survivor_end = 0
        state.old_top, g1_state.old_end = (old_region.top, old_region.end) if old_region else (0, 0)

    def retire_alloc_regions(self) -> int:
        """Store the tops of the last regions allocated in, and return how many of those on offer were taken."""
        state, g1_state = self.state, self.g1_state
        for top, end in ((state.survivor_top, state.survivor_end), (state.old_top, g1_state.old_end)):
            if region := self._regions.find_region(end - 1):
                region.struct.top = top
        self.old_alloc_region = self._regions.find_region(g1_state.old_end - 1)
        return (g1_state.free_regions - FREE_REGION_LIST.start) // SLOT

    def is_marked(self, address: int) -> bool:
        """Return whether the bit of the object at `address` is set in the mark bitmap."""
        bit_number = address - G1_HEAP.start >> OOP_SHIFT
        return bool(self._memory.u8[MARK_BITMAP.start + (bit_number >> 3)] >> (bit_number & 7) & 1)

    def is_dead(self, address: int) -> bool:
        """Return whether the object at `address`, which may be any number, needs a mark and has none."""
        region = self._regions.find_region(address)
        return (
            region is not None and address < region.struct.top_at_mark_start and not self.is_marked(address)
        )

    def verify_heap(self, *, verifies_marks: bool = False) -> None:
        """Raise VmFault if a reference is invalid or, with `verifies_marks`, leads from a live object to a dead one.

        The roots must have been prepared. This does nothing unless a flag asks for verification.
        """
        if not self.is_verifying:
            return
        self.g1_state.verifies_marks = verifies_marks
        for region in self._regions.iterate_used():
            if region.starts_objects:
                self.g1_state.range_start, self.g1_state.range_end = region.bottom, region.top
                self.run_verifier(G1Stub.VERIFY_REGION)
        self.run_verifier(G1Stub.VERIFY_ROOTS)

"""One collection: Python prepares it and finishes it, and generated code does the copying."""

from __future__ import annotations

from asm.memory import PAGE_SIZE, align_up
from jvm.gc.collector import Collector
from templates.address_map import BLOCK_OFFSET_TABLE, CARD_SHIFT, CARD_SIZE, CARD_TABLE, CLEAN_CARD, EDEN
from templates.collector.state import Collection
from templates.layouts.metadata import ReferenceType
from templates.linkage import Stub
lazy from jvm.gc.records import PauseKind
lazy from jvm.gc.serial.heap import SerialHeap, Space


class SerialCollector(Collector):
    _heap: SerialHeap

    def collect(self, full: bool, clear_soft_references: bool, cause: str) -> None:
        """Run a young or a `full` collection, and publish its record with `cause`."""
        heap = self._heap
        kind = PauseKind.FULL if full else PauseKind.YOUNG
        with self.run_pause(kind, "Full" if full else "Young", cause) as pause:
            pinned_mirrors = self.pin_classes() if full else []
            self.prepare_roots(heap.used, None if full else heap.old.region.contains)
            if clear_soft_references:
                self.state.weakest_kept = ReferenceType.NONE
            if self._options.stress_gc:  # otherwise TLABs have left gaps in eden
                self._verify_heap()
            self._evacuate([heap.survivor, heap.old] if full else [heap.survivor], full)
            self.finish_weak_processing()
            pinned_mirrors.clear()
            heap.resize(full)
            if not full:
                pause.tenuring = self.adjust_tenuring_threshold(heap.survivor_size)

    def _evacuate(self, from_spaces: list[Space], full: bool) -> None:
        """Copy the live objects out of eden and `from_spaces`, and empty those."""
        heap, state = self._heap, self.state
        self._choose_spaces(from_spaces, full)
        self.notify_before_evacuation(range(state.from_start, state.from_start + state.from_size))
        self.run_stub(Stub.SCAVENGE_ROOTS)
        if not full:
            self.run_stub(Stub.SCAVENGE_CARDS)
        self.run_stub(Stub.SCAVENGE_COPIES)
        self.run_stub(Stub.SCAVENGE_REFERENCES)
        if full:  # otherwise they were roots
            self.run_stub(Stub.SCAVENGE_WEAK_HANDLES)
        self.notify_after_evacuation(self._find_new_address)

        heap.survivor, heap.empty_survivor = heap.empty_survivor, heap.survivor
        if full:
            heap.old, heap.empty_old = heap.empty_old, heap.old
            self.clean_cards(heap.old.start, state.old_top)
        heap.survivor.top, heap.old.top = state.survivor_top, state.old_top
        used_eden = heap.empty_eden()
        if self.is_verifying:  # while the dead objects can still be described
            self._verify_heap()

        self._memory.fill(used_eden.start, used_eden.size)  # so that allocation need not zero
        if self._options.stress_gc:  # otherwise a stale address would still find its object's old copy
            self._memory.fill(heap.empty_survivor.start, heap.empty_survivor.used)
        if full:
            self._release_space(heap.empty_old)
        for space in from_spaces:
            space.top = space.start

    def _find_new_address(self, address: int) -> int:
        """Return where the evacuation has left the object that was at `address`, or 0 if it is dead."""
        is_evacuated = 0 <= address - self.state.from_start < self.state.from_size
        return self.find_forwardee(address) if is_evacuated else address

    def _choose_spaces(self, from_spaces: list[Space], full: bool) -> None:
        heap, state = self._heap, self.state
        regions = [EDEN, *(space.region for space in from_spaces)]
        state.from_start = min(region.start for region in regions)
        state.from_size = max(region.end for region in regions) - state.from_start
        state.is_full = full

        survivor, old = heap.empty_survivor, heap.empty_old if full else heap.old
        state.survivor_start = state.survivor_top = state.survivor_scan = survivor.start
        state.survivor_end = survivor.start + (0 if full else heap.survivor_size)
        state.old_start = old.start
        state.old_top = state.old_scan = state.cards_end = old.top
        self.clean_cards(old.top, old.top + heap.eden_used + heap.survivor.used)  # for what gets promoted

    def clean_cards(self, start: int, end: int) -> None:
        """Clean the cards that begin between `start` and `end`, in fresh memory. An untouched card reads as dirty."""
        first_card, end_card = (align_up(address, CARD_SIZE) >> CARD_SHIFT for address in (start, end))
        self._memory.fill(CARD_TABLE.start + first_card, end_card - first_card, CLEAN_CARD)

    def _release_space(self, space: Space) -> None:
        """Return the pages of `space`, of its cards and of its block offsets to the operating system."""
        first_card, last_card = space.start >> CARD_SHIFT, space.top >> CARD_SHIFT
        for start, end in (
            (space.start, space.top),
            (CARD_TABLE.start + first_card, CARD_TABLE.start + last_card),
            (BLOCK_OFFSET_TABLE.start + 4 * first_card, BLOCK_OFFSET_TABLE.start + 4 * last_card),
        ):
            page = start & -PAGE_SIZE
            self._memory.discard(page, align_up(end - page, PAGE_SIZE))

    def _verify_heap(self) -> None:
        bounds = self.state.get_table(Collection.used_spaces)
        for index, space in enumerate(self._heap.list_used_regions()):
            bounds[2 * index], bounds[2 * index + 1] = space.start, space.end
        self.run_verifier(Stub.VERIFY_HEAP)

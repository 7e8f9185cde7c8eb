"""What the write barriers record: the card table, G1's remembered sets, and its SATB queues."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Literal, NamedTuple

from asm.memory import Region, align_up
from jvm.gc.heap_inspection import iterate_objects
from jvm.inspect.heap.heap_map import read_heap_map
from jvm.inspect.heap.objects import ObjectReader
from jvm.inspect.heap.records import Color, Link, ObjectInfo
from jvm.inspect.heap.spaces import find_g1_heap, find_object_space
from templates.address_map import (
    BLOCK_OFFSET_TABLE,
    CARD_SHIFT,
    CARD_SIZE,
    CARD_TABLE,
    CLEAN_CARD,
    DIRTY_CARD,
    YOUNG_CARD,
)
from templates.layouts.objects import OOP_SHIFT
lazy from jvm.gc.g1.barrier_set import PtrQueueSet
lazy from jvm.gc.g1.heap import G1Heap
lazy from jvm.gc.g1.regions import HeapRegion
lazy from jvm.vm import VM
lazy from templates.collector.g1.state import RegionAttribute

type CardState = Literal["clean", "dirty", "young"]

_STATES: dict[int, CardState] = {CLEAN_CARD: "clean", DIRTY_CARD: "dirty", YOUNG_CARD: "young"}
_DIRTY_RUN = re.compile(re.escape(bytes([DIRTY_CARD])) + b"+")


class Card(NamedTuple):
    start: int  # of the 512 bytes of heap that it covers
    state: CardState
    space: str
    # The references that a scan of it finds: for Serial those to young objects, for G1 those into other regions.
    links: tuple[Link, ...]

    @property
    def address(self) -> int:
        """The address of its byte in the card table."""
        return get_card_address(self.start)


class BarrierQueue(NamedTuple):
    """A thread's queue of G1, or the log to which full buffers go."""

    thread_id: int | None  # None for the log
    entry_count: int
    entries: tuple[int, ...]  # the first ones: addresses of cards, or of objects


class CardTable(NamedTuple):
    """The cards of the old generation. The collectors read no others."""

    card_count: int
    dirty_count: int
    dirty_cards: tuple[Card, ...]  # the first ones
    queues: tuple[BarrierQueue, ...]  # G1's dirty card queues that are not empty


class RememberedSet(NamedTuple):
    region_index: int
    region_name: str
    # A rebuilding set still lacks cards. A merged one has gone to the card log, for the running pause.
    state: Literal["complete", "rebuilding", "merged", "untracked"]
    card_count: int
    cards: tuple[Card, ...]  # the first ones, each with only its references into this region


class MarkingState(NamedTuple):
    is_active: bool  # whether the pre-barrier logs
    cycle_phase: str  # empty if no cycle is running
    queues: tuple[BarrierQueue, ...]  # the SATB queues that are not empty
    # By their entries, the objects that need a mark. No pause updates any other entry, so its object may be gone.
    queued_objects: dict[int, ObjectInfo]
    gray_count: int
    gray_objects: tuple[ObjectInfo, ...]  # the first ones, in the order in which they are scanned


def get_card_address(heap_address: int) -> int:
    return CARD_TABLE.start + (heap_address >> CARD_SHIFT)


def find_dirty_runs(vm: VM) -> tuple[list[range], int]:
    """Return the heap addresses of each run of dirty cards of the old generation, and the number of all its cards."""
    runs: list[range] = []
    card_count = 0
    # The cards of a full collection's to-space are cleaned only at its end.
    is_full = not vm.options.use_g1_gc and vm.collected_heap.collector.state.is_full
    for space in read_heap_map(vm).spaces:
        if space.kind in ("old", "humongous") and not (is_full and space.role == "to"):
            first, end = get_card_address(space.bottom), get_card_address(align_up(space.top, CARD_SIZE))
            for run in _DIRTY_RUN.finditer(vm.memory.read(first, end - first)):
                runs.append(range(space.bottom, space.top + CARD_SIZE, CARD_SIZE)[run.start() : run.end()])
            card_count += end - first
    return runs, card_count


class BarrierTableReader:
    """Each `limit` is the largest number of cards or objects to describe in one list."""

    def __init__(self, vm: VM) -> None:
        self._vm, self._objects, self._g1_heap = vm, ObjectReader(vm), find_g1_heap(vm)

    # Cards

    def read_card_table(self, limit: int) -> CardTable:
        runs, card_count = find_dirty_runs(self._vm)
        cards = map(self.read_card, islice((start for run in runs for start in run), limit))
        heap = self._g1_heap
        queues = self._read_queues(heap.barrier_set.dirty_card_queues, limit) if heap else ()
        return CardTable(card_count, sum(map(len, runs)), tuple(cards), queues)

    def list_object_cards(self, obj: ObjectInfo, limit: int) -> list[Card]:
        starts = range(obj.address & -CARD_SIZE, obj.address + obj.size, CARD_SIZE)
        return [self.read_card(start) for start in starts[:limit]]

    def read_card(self, start: int, target_region: HeapRegion | None = None) -> Card:
        """Return the card that covers `start`. With `target_region`, its links are only those into that region."""
        vm, objects = self._vm, self._objects
        space = find_object_space(vm, start)
        if space and _is_young(space.name) and not self._g1_heap:  # Serial neither cleans nor reads these
            return Card(start, "young", space.name, ())
        state = _STATES[vm.memory.u8[get_card_address(start)]]
        if not space or _is_young(space.name):
            return Card(start, state, space.name if space else "a freed region", ())
        links = (
            Link(objects.read_slot(holder, address), target)
            for holder in self._iterate_card_objects(space, start)
            for address, bits in objects.iterate_references(holder, range(start, start + CARD_SIZE))
            if self._is_remembered(address, bits, target_region) and (target := objects.find_object(bits))
        )
        return Card(start, state, space.name, tuple(links))

    def _iterate_card_objects(self, space: Region, start: int) -> Iterator[int]:
        first = self._vm.memory.u32[(BLOCK_OFFSET_TABLE.start >> 2) + (start >> CARD_SHIFT)] << OOP_SHIFT
        return iterate_objects(self._vm.universe, Region("", first, min(start + CARD_SIZE, space.end)))

    def _is_remembered(self, address: int, target: int, target_region: HeapRegion | None) -> bool:
        """Return whether a card is dirtied or remembered for the reference at `address` to `target`."""
        if not (space := find_object_space(self._vm, target)):
            return False
        if not self._g1_heap:
            return _is_young(space.name)
        region = self._g1_heap.regions.find_region(target)
        return region is not self._g1_heap.regions.find_region(address) and target_region in (None, region)

    # G1

    def read_remembered_set(self, region: HeapRegion, name: str, limit: int) -> RememberedSet:
        """Return the set of `region`, which is called `name`."""
        starts = region.list_remembered_cards() if limit else []
        cards = tuple(self.read_card(start, region) for start in starts[:limit])
        count = region.struct.remembered_card_count
        if region.attributes & RegionAttribute.IN_COLLECTION_SET:
            return RememberedSet(region.index, name, "complete" if count else "merged", count, cards)
        if not region.attributes & RegionAttribute.TRACKED:
            return RememberedSet(region.index, name, "untracked", count, cards)
        state: Literal["rebuilding", "complete"] = "rebuilding" if region.is_rebuilding else "complete"
        return RememberedSet(region.index, name, state, count, cards)

    def read_marking_state(self, heap: G1Heap, limit: int) -> MarkingState:
        queues, gray_objects = (
            self._read_queues(heap.barrier_set.satb_queues, limit),
            self._objects.gray_objects,
        )
        queued_objects = self._find_objects(entry for queue in queues for entry in queue.entries)
        return MarkingState(
            heap.barrier_set.is_marking_active,
            heap.marker.phase.value,
            queues,
            {each.address: each for each in queued_objects if each.color is not Color.IMPLICITLY_LIVE},
            len(gray_objects),
            self._find_objects(islice(gray_objects, limit)),
        )

    def _find_objects(self, addresses: Iterable[int]) -> tuple[ObjectInfo, ...]:
        return tuple(filter(None, map(self._objects.find_object, addresses)))

    def _read_queues(self, queues: PtrQueueSet, limit: int) -> tuple[BarrierQueue, ...]:
        entries_by_thread: dict[int | None, list[int]] = {
            thread.start_number: queues.list_queued_entries(thread)
            for thread in self._vm.scheduler.threads.values()
        }
        entries_by_thread[None] = queues.list_logged_entries()
        return tuple(
            BarrierQueue(thread_id, len(entries), tuple(entries[:limit]))
            for thread_id, entries in entries_by_thread.items()
            if entries
        )


def _is_young(space_name: str) -> bool:
    return space_name.startswith(("eden", "survivor"))

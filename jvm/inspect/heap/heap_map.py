"""The spaces or regions of the heap, with their roles in any running collection."""

from __future__ import annotations

from typing import Literal, NamedTuple, cast

from asm.memory import Region, align_up
from jvm.gc.records import PauseKind
from jvm.inspect.heap.spaces import find_g1_heap, is_compacting, is_in_from_space, list_to_spaces
lazy from jvm.gc.g1.heap import G1Heap
lazy from jvm.gc.serial.heap import SerialHeap
lazy from jvm.vm import VM

type SpaceKind = Literal["eden", "survivor", "old", "humongous"]


class Space(NamedTuple):
    """One of Serial's spaces, one of G1's regions, or all regions of a humongous object."""

    name: str
    kind: SpaceKind
    bottom: int
    top: int
    capacity: int
    role: Literal["from", "to", ""]  # in a running evacuation
    region_index: int | None = None
    top_at_mark_start: int = 0  # 0 unless it is being marked
    scanned_size: int = 0  # of the objects in it that marking has scanned

    @property
    def used(self) -> int:
        return self.top - self.bottom


class HeapMap(NamedTuple):
    spaces: tuple[Space, ...]  # those in use; G1's in address order
    limit: int
    young_count: int  # of the collections that have ended
    full_count: int
    region_size: int  # 0 for Serial
    cycle_phase: str  # what G1's concurrent cycle does next; empty if none is running
    is_compacting: bool  # then `spaces` are those from before the compaction

    @property
    def used(self) -> int:
        return sum(space.used for space in self.spaces)


def read_heap_map(vm: VM) -> HeapMap:
    heap, g1_heap = vm.collected_heap, find_g1_heap(vm)
    to_spaces = {used.start: used for used in list_to_spaces(vm)}
    spaces = []
    for used in ({used.start: used for used in heap.list_used_regions()} | to_spaces).values():
        kind = cast("SpaceKind", used.name.split()[0])
        space = Space(used.name, kind, used.start, used.end, heap.limit, "")
        if used.start in to_spaces or is_in_from_space(vm, used.start):
            space = space._replace(role="to" if used.start in to_spaces else "from")
        spaces.append(_add_region(g1_heap, space, used) if g1_heap else _add_capacity(vm, space))
    if g1_heap:
        spaces.sort(key=lambda space: space.bottom)
    return HeapMap(
        tuple(spaces),
        heap.limit,
        heap.collector.counts[PauseKind.YOUNG],
        heap.collector.counts[PauseKind.FULL],
        g1_heap.regions.region_size if g1_heap else 0,
        g1_heap.marker.phase.value if g1_heap else "",
        is_compacting(vm),
    )


def _add_capacity(vm: VM, space: Space) -> Space:
    heap = cast("SerialHeap", vm.collected_heap)
    capacities = {"eden": heap.eden_size, "survivor": heap.survivor_size}
    return space._replace(capacity=capacities.get(space.kind, space.capacity))


def _add_region(heap: G1Heap, space: Space, used: Region) -> Space:
    region = heap.regions.find_region(used.start)
    assert region
    return space._replace(
        capacity=align_up(used.size, heap.regions.region_size),
        region_index=region.index,
        top_at_mark_start=(region.humongous_run or [region])[-1].struct.top_at_mark_start,
        scanned_size=region.struct.live_bytes,
    )

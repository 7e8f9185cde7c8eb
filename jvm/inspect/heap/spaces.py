"""Where the objects are, also while a debugger has halted a collection that is moving them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

from asm.memory import Region
from templates.address_map import FREE_REGION_LIST
from templates.layouts.objects import OBJECT_ALIGNMENT, Mark
lazy from jvm.gc.g1.heap import G1Heap
lazy from jvm.gc.progress import Progress
lazy from jvm.gc.serial.heap import SerialHeap
lazy from templates.collector.g1.state import RegionAttribute

if TYPE_CHECKING:
    from jvm.inspect.metadata.values import Guest


def find_g1_heap(guest: Guest) -> G1Heap | None:
    return cast("G1Heap", guest.collected_heap) if guest.options.use_g1_gc else None


def is_evacuating(guest: Guest) -> bool:
    progress = guest.collected_heap.collector.progress
    return progress is not None and progress.is_evacuating


def is_compacting(guest: Guest) -> bool:
    progress = guest.collected_heap.collector.progress
    return progress is not None and progress.is_compacting


def find_object_space(guest: Guest, address: int) -> Region | None:
    """Return the used part of the space that contains `address`, or None. During a compaction none can be read."""
    heap = guest.collected_heap
    if heap.collector.progress is None:
        return heap.find_used_region(address)
    if is_compacting(guest):
        return None
    to_spaces = (space for space in list_to_spaces(guest) if space.contains(address))
    return next(to_spaces, None) or heap.find_used_region(address)


def list_to_spaces(guest: Guest) -> list[Region]:
    """Return the used part of each space into which an evacuation is copying, including any earlier objects."""
    heap, progress = guest.collected_heap, guest.collected_heap.collector.progress
    if not progress or not progress.is_evacuating:
        return []
    if g1_heap := find_g1_heap(guest):
        return list(_iterate_to_regions(guest, g1_heap, progress))
    serial_heap = cast("SerialHeap", heap)
    if heap.collector.state.is_full:
        return [serial_heap.empty_old.region._replace(end=progress.old_top)]
    return [
        serial_heap.empty_survivor.region._replace(end=progress.survivor_top),
        serial_heap.old.region._replace(end=progress.old_top),
    ]


def _iterate_to_regions(guest: Guest, heap: G1Heap, progress: Progress) -> Iterator[Region]:
    """Yield the regions that have copies. The runtime gives them their kind only after the evacuation."""
    taken_bottoms = guest.memory.u64[FREE_REGION_LIST.start >> 3 : heap.collector.g1_state.free_regions >> 3]
    for region in filter(
        None, (heap.collector.old_alloc_region, *map(heap.regions.find_region, taken_bottoms))
    ):
        tops = (top for top in (progress.survivor_top, progress.old_top) if region.bottom < top <= region.end)
        if (top := next(tops, region.struct.top)) > region.bottom:
            kind = "survivor" if region.attributes & RegionAttribute.YOUNG else "old"
            yield Region(f"{kind} region {region.index}", region.bottom, top)


def is_in_from_space(guest: Guest, address: int) -> bool:
    """Return whether an evacuation is emptying the space that contains `address`."""
    if not is_evacuating(guest):
        return False
    if heap := find_g1_heap(guest):
        region = heap.regions.find_region(address)
        return region is not None and bool(region.attributes & RegionAttribute.IN_COLLECTION_SET)
    state = guest.collected_heap.collector.state
    return 0 <= address - state.from_start < state.from_size


def find_forwardee(guest: Guest, address: int) -> int:
    """Return the address of the copy of the object at `address`, or 0 if no running evacuation has made one."""
    is_original = is_in_from_space(guest, address) and guest.collected_heap.find_used_region(address)
    return guest.collected_heap.collector.find_forwardee(address) if is_original else 0


def find_original(guest: Guest, address: int) -> int:
    """Return the address that the object at `address` had before the running evacuation, if there is one."""
    heap = guest.collected_heap
    if not any(space.contains(address) for space in list_to_spaces(guest)) or heap.find_used_region(address):
        return address
    low_half = re.compile(re.escape(((address | Mark.FORWARDED) % (1 << 32)).to_bytes(4, "little")))
    sources = (
        space.start + match.start()
        for space in heap.list_used_regions()
        if is_in_from_space(guest, space.start)
        for match in low_half.finditer(guest.memory.u8[space.start : space.end])
    )
    aligned_sources = (source for source in sources if not source % OBJECT_ALIGNMENT)
    return next((source for source in aligned_sources if find_forwardee(guest, source) == address), address)

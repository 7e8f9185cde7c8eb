"""Walking the heap from Python, for tools and error reports. A collection never does."""

from __future__ import annotations

from collections.abc import Iterator

from jvm.oops.handles import Handle
from jvm.oops.klass import ArrayKlass, InstanceKlass, Klass
from templates.address_map import BLOCK_OFFSET_TABLE, CARD_SHIFT, METASPACE
from templates.kinds import OBJECT
from templates.layouts.metadata import KlassKind
from templates.layouts.objects import OBJECT_ALIGNMENT, OOP_SHIFT
lazy from asm.memory import Region
lazy from jvm.oops.universe import Universe


def read_klass(universe: Universe, address: int) -> Klass:
    return universe.klass_at[universe.header.read_klass(universe.memory, address)]


def iterate_objects(universe: Universe, region: Region) -> Iterator[int]:
    """Yield the address of each object, live or dead, in `region`, which starts at an object.

    The unused ends of TLABs are zero. So is the mark word of an object under a lightweight lock, but it has a class.
    """
    memory, address = universe.memory, region.start
    while address < region.end:
        klass_address = universe.header.read_klass(memory, address)
        if memory.u64[address >> 3] or _is_klass(universe, klass_address):
            yield address
            address += universe.heap.get_size_at(address)
        else:
            address += OBJECT_ALIGNMENT


def _is_klass(universe: Universe, address: int) -> bool:
    try:
        return METASPACE.contains(address) and bool(universe.klass_at[address])
    except KeyError:
        return False


def find_object_start(universe: Universe, address: int) -> int | None:
    """Return the address of the object that contains `address`, or None."""
    heap = universe.collected_heap
    if not (region := heap.find_used_region(address)):
        return None
    if region in heap.list_old_regions():
        card_index = address >> CARD_SHIFT
        region = region._replace(
            start=universe.memory.u32[(BLOCK_OFFSET_TABLE.start >> 2) + card_index] << OOP_SHIFT
        )
    starts = iterate_objects(universe, region._replace(end=address + 1))
    return next((start for start in starts if address < start + universe.heap.get_size_at(start)), None)


def iterate_reference_slots(
    universe: Universe, address: int, array_range: range | None = None
) -> Iterator[int]:
    """Yield the address of each reference in the object at `address`, including a referent and static fields.

    If the object is an array, `array_range` limits the addresses, as a card does.
    """
    klass, memory, header = read_klass(universe, address), universe.memory, universe.header
    if isinstance(klass, ArrayKlass):
        length = header.read_length(memory, address) if klass.element_kind is OBJECT else 0
        first = address + header.get_array_base(OBJECT)
    else:
        assert isinstance(klass, InstanceKlass)
        yield from (address + offset for offset in klass.layout.oop_offsets)
        is_mirror = klass.struct.kind == KlassKind.MIRROR
        length = header.Mirror(memory, address).static_oop_field_count if is_mirror else 0
        first = address + universe.globals.static_fields_offset
    end = first + length * OBJECT.size
    if array_range and isinstance(klass, ArrayKlass):
        first, end = max(first, array_range.start), min(end, array_range.stop)
    yield from range(first, end, OBJECT.size)


def find_instances(klass: Klass) -> list[Handle]:
    """Return the live instances of `klass` and its subclasses. A full collection first removes the dead ones."""
    universe = klass.universe
    universe.collected_heap.collect(full=True, cause="Heap Inspection Initiated GC")
    return [
        Handle(universe.handles, address)
        for region in universe.collected_heap.list_used_regions()
        for address in iterate_objects(universe, region)
        if read_klass(universe, address).is_subtype_of(klass)
    ]

"""Reading objects, their colors and their references into records."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from jvm.gc.heap_inspection import iterate_reference_slots
from jvm.inspect.heap.records import Color, Link, ObjectInfo, ReferenceSlot, SlotKind
from jvm.inspect.heap.spaces import (
    find_forwardee,
    find_g1_heap,
    find_object_space,
    is_compacting,
    is_evacuating,
    is_in_from_space,
)
from jvm.inspect.metadata.objects import get_instance_fields, get_static_fields
from jvm.inspect.metadata.values import (
    describe_object,
    find_klass,
    find_mirrored_klass,
    find_object_klass,
    format_class_name,
    get_object_size,
    read_bits,
)
from jvm.inspect.text import escape_unprintable
from jvm.oops.klass import ArrayKlass, InstanceKlass, Klass
from templates.address_map import MARK_STACK
from templates.kinds import OBJECT
from templates.layouts.objects import OOP_SHIFT
lazy from jvm.gc.g1.heap import G1Heap
lazy from jvm.vm import VM


class ObjectReader:
    """It is valid only until the program or the collector runs again."""

    def __init__(self, vm: VM) -> None:
        self._vm, self._collector = vm, vm.collected_heap.collector

    def get_klass(self, address: int) -> Klass:
        """Return the class in the header at `address`, where the caller knows an object to be."""
        klass = find_klass(self._vm, self._vm.header.read_klass(self._vm.memory, address))
        assert klass
        return klass

    def read_object(self, address: int) -> ObjectInfo:
        """Return the object that the caller knows to be at `address`. During a compaction only its header is read."""
        vm, klass = self._vm, self.get_klass(address)
        name, size = format_class_name(klass), get_object_size(vm, address, klass)
        if not (space := find_object_space(vm, address)):
            return ObjectInfo(address, name, f"{name}@{address:#x}", size, "")
        text = describe_object(vm, address, with_elements=False)
        return ObjectInfo(address, name, text, size, space.name, self.find_color(address))

    def find_object(self, address: int) -> ObjectInfo | None:
        """Return the object at `address`, which may be any number, or None."""
        return self.read_object(address) if find_object_klass(self._vm, address) else None

    # References

    def read_slot(self, holder: int, address: int) -> ReferenceSlot:
        """Return the field or element at `address` in the object at `holder`."""
        vm, klass, offset = self._vm, self.get_klass(holder), address - holder
        kind = SlotKind.FIELD
        if isinstance(klass, ArrayKlass):
            kind, name = SlotKind.ELEMENT, str((offset - vm.header.get_array_base(OBJECT)) // OBJECT.size)
        elif fields := [field for field in get_instance_fields(klass) if field.offset == offset]:
            name = fields[0].name
        else:
            mirrored = find_mirrored_klass(vm, holder)
            assert isinstance(mirrored, InstanceKlass)
            field = next(field for field in get_static_fields(mirrored) if field.offset == offset)
            kind, name = SlotKind.STATIC, f"{mirrored.external_name}.{field.name}"
        return ReferenceSlot(kind, address, escape_unprintable(name), self.read_object(holder))

    def iterate_references(self, holder: int, array_range: range | None = None) -> Iterator[tuple[int, int]]:
        """Yield the address and the target of each reference in `holder`; of an array, those in `array_range`."""
        addresses = iterate_reference_slots(self._vm.universe, holder, array_range)
        return ((address, read_bits(self._vm, OBJECT, address)) for address in addresses)

    def read_link(self, holder: int, target: int) -> Link:
        """Return the first reference from `holder` to `target`. If it has none, `target` is its class's mirror."""
        address = next((address for address, each in self.iterate_references(holder) if each == target), 0)
        slot = (
            self.read_slot(holder, address)
            if address
            else ReferenceSlot(SlotKind.KLASS, 0, holder=self.read_object(holder))
        )
        return Link(slot, self.read_object(target))

    # Colors

    def find_color(self, address: int) -> Color | None:
        """Return the color of the object at `address` in G1's marking or in Serial's copying, or None."""
        if is_compacting(self._vm):
            return None
        heap = find_g1_heap(self._vm)
        return self._find_marking_color(heap, address) if heap else self._find_copying_color(address)

    def _find_copying_color(self, address: int) -> Color | None:
        """In Cheney's algorithm, the gray objects are the copies that the scan pointer has not passed."""
        vm, state, progress = self._vm, self._collector.state, self._collector.progress
        if not progress:
            return None
        if is_in_from_space(vm, address) and not (address := find_forwardee(vm, address)):
            return Color.WHITE
        if state.old_start <= address < state.cards_end:
            return None
        is_survivor = state.survivor_start <= address < state.survivor_end
        is_scanned = address < (state.survivor_scan if is_survivor else state.old_scan)
        return Color.BLACK if is_scanned and address != progress.scanned_object else Color.GRAY

    def _find_marking_color(self, heap: G1Heap, address: int) -> Color | None:
        region = heap.regions.find_region(address)
        if not region or address >= region.struct.top_at_mark_start:
            return Color.IMPLICITLY_LIVE if heap.barrier_set.is_marking_active else None
        if not heap.collector.is_marked(address):
            return Color.WHITE
        return Color.GRAY if address in self.gray_objects else Color.BLACK

    @cached_property
    def gray_objects(self) -> dict[int, None]:
        """The addresses of the gray objects of G1's marking as an ordered set, the next to be scanned first."""
        vm, progress, heap = self._vm, self._collector.progress, find_g1_heap(self._vm)
        if not heap or is_compacting(vm):
            return {}
        if is_evacuating(vm):  # its own entries lie above those of the marking
            top, others = heap.collector.g1_state.stack_base, []
        elif progress:
            top, others = progress.stack_top, [progress.scanned_object, progress.marked_object]
        else:
            top, others = heap.collector.g1_state.stack_top, []
        entries = reversed(vm.memory.u32[MARK_STACK.start >> 2 : top >> 2])
        marked_others = (each for each in others if each and heap.collector.is_marked(each))
        return dict.fromkeys([*marked_others, *(narrow_oop << OOP_SHIFT for narrow_oop in entries)])

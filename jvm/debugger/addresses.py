"""Describe addresses and values. Memory is read raw and validated first, so any number is a valid argument."""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Iterator
from typing import Any

from asm.cpu import STOP_CPU
from asm.layout import Struct
from asm.memory import Memory, align_up
from jvm.debugger.header_annotations import describe_monitor_address, has_plausible_mark
from jvm.debugger.slot_types import CONSUMED
from jvm.inspect.heap.spaces import find_object_space, is_compacting
from jvm.inspect.metadata import describe_object, describe_value, find_object_klass
from jvm.inspect.metadata.contents_text import MAX_SUMMARY_ENTRIES, describe_contents
from jvm.inspect.metadata.dispatch import find_slot_at
from jvm.inspect.metadata.methods import find_const_method
from jvm.inspect.metadata.objects import get_instance_fields, get_static_fields
from jvm.inspect.metadata.values import (
    find_mirrored_klass,
    format_class_name,
    get_object_size,
    is_mirror,
    read_bits,
)
from jvm.inspect.text import escape_unprintable
from jvm.oops.klass import ArrayKlass, InstanceKlass, Klass
from jvm.oops.method import Method
from jvm.runtime.threads import JavaThread
from jvm.runtime.values import to_signed
from templates.address_map import C_HEAP, CARD_SHIFT, CARD_TABLE, GLOBALS, HEAP, METASPACE, REGIONS, STACKS
from templates.kinds import KIND_OF, OBJECT, TosState
from templates.layouts import metadata
from templates.layouts.objects import OBJECT_ALIGNMENT
from templates.layouts.thread import DISPATCH_TABLE_LENGTH, Globals
lazy from jvm.vm import VM

_JAVA_LANG = re.compile(r"^java\.lang\.(?=[A-Z])")
_MAX_HEADER_DISTANCE = 256 << 10  # the search for an address's object ends this many bytes below it


def format_method_name(method: Method) -> str:
    """Return the name of `method` as `Class.method`."""
    return escape_unprintable(f"{method.holder.external_name}.{method.name}")


def format_thread_name(thread: JavaThread) -> str:
    """Return the name of `thread` in quotes, without creating a handle."""
    vm, obj = thread.universe, thread.struct.thread_obj
    if is_compacting(vm):  # the name cannot be read
        return str(thread.start_number)
    klass = find_object_klass(vm, obj)
    name = read_bits(vm, OBJECT, obj + klass.get_field("name").offset) if klass else 0
    return describe_object(vm, name) if name else '""'


def format_number(bits: int) -> str:
    """Format `bits`, whose type is unknown. A value that fits in 32 bits is treated as an int."""
    value = to_signed(bits, 32 if bits < 1 << 32 else 64)
    return str(value) if abs(value) < 1 << 32 else f"{bits:#x}"


class AddressDescriber:
    def __init__(self, vm: VM) -> None:
        self._vm = vm
        self._blocks: list[tuple[int, Klass]] = []  # of metaspace, sorted
        self._indexed_metaspace_state = (0, 0)

    def describe_value(self, type_: str, bits: int) -> str:
        """Describe `bits` as a value of `type_`, a descriptor or a slot type.

        If that is UNKNOWN, describe them as an address or a number.
        """
        if type_ == CONSUMED:
            return "(an argument, about to be popped)"
        if type_ == "R":
            return f"return to bci {bits & 0xFFFF}"
        if kind := OBJECT if type_ == "A" else KIND_OF.get(type_[0]):
            return _JAVA_LANG.sub("", describe_value(self._vm, kind, bits))
        return self.describe_address(bits) or format_number(bits)

    def describe_contents(self, reference: int) -> str:
        """Describe the object at `reference`, and a collection or the like by its first entries."""
        return describe_contents(self._vm, reference, MAX_SUMMARY_ENTRIES) or self.describe_value(
            "A", reference
        )

    def describe_address(self, address: int) -> str:
        """Describe what is at `address`. Return "" if it points to nothing known."""
        vm = self._vm
        if address == STOP_CPU.address:
            return STOP_CPU.name
        if codelet := vm.interpreter.code.codelet_at(address):
            first_addresses = {
                label.name: label.address for label in reversed(codelet.offsets)
            }  # a name can repeat
            label_names = (label.name for label in codelet.offsets if label.name)
            labels = (name for name in label_names if first_addresses[name] == address)
            return (
                f"{codelet.name}: {name}"
                if (name := next(labels, ""))
                else f"{codelet.name}+{address - codelet.start}"
            )
        if GLOBALS.contains(address):
            return _describe_global(address - GLOBALS.start)
        if METASPACE.contains(address):
            return self._describe_metaspace_address(address)
        if HEAP.contains(address):
            return self._describe_heap_address(address)
        if CARD_TABLE.contains(address) and HEAP.contains(
            covered := (address - CARD_TABLE.start) << CARD_SHIFT
        ):
            return f"the card for {covered:#x}"
        if C_HEAP.contains(address):
            return describe_monitor_address(vm, address)
        if STACKS.contains(address):
            return self._describe_stack_address(address)
        for table in (vm.handles, vm.weak_handles):
            if table.region.start <= address < table.top << 3 and not address % 8:
                return f"handle to {describe_object(vm, vm.memory.u64[address >> 3])}"
        return ""

    def get_region_name(self, address: int) -> str:
        """Return the name of the memory region that holds `address`, or ""."""
        regions = (*self._vm.collected_heap.memory_regions, *REGIONS)
        return next((region.name for region in regions if region.contains(address)), "")

    def _describe_stack_address(self, address: int) -> str:
        for thread in self._vm.scheduler.threads.values():
            if thread.stack.contains(address):
                return f"in the stack of thread {format_thread_name(thread)}"
            if thread.address <= address < thread.address + thread.struct.SIZE:
                return _describe_struct_address(
                    thread.struct, address, f"JavaThread {format_thread_name(thread)}"
                )
        return ""

    # The heap

    def _describe_heap_address(self, address: int) -> str:
        vm = self._vm
        space = find_object_space(vm, address)
        if space is None:
            return ""
        lowest_address = max(space.start, address - _MAX_HEADER_DISTANCE)
        for start in range(address & -OBJECT_ALIGNMENT, lowest_address - 1, -OBJECT_ALIGNMENT):
            if vm.header.read_klass(vm.memory, start) in vm.klass_at and (
                klass := self._find_header_klass(start)
            ):
                if address < start + get_object_size(vm, start, klass):
                    return self._describe_object_offset(start, klass, address - start)
                return f"free space in {space.name}"
        return f"in {space.name}"

    def _find_header_klass(self, start: int) -> Klass | None:
        return find_object_klass(self._vm, start) if has_plausible_mark(self._vm, start) else None

    def _describe_object_offset(self, start: int, klass: Klass, offset: int) -> str:
        vm = self._vm
        if not offset:
            return describe_object(vm, start)
        object_text = describe_object(vm, start, with_elements=False)
        if offset < (
            vm.header.get_array_base(klass.element_kind) if isinstance(klass, ArrayKlass) else vm.header.size
        ):
            return _describe_struct_address(vm.header.Array(vm.memory, start), start + offset, object_text)
        if isinstance(klass, ArrayKlass):
            kind = klass.element_kind
            return f"element {(offset - vm.header.get_array_base(kind)) // kind.size} of {object_text}"
        fields = get_instance_fields(klass)
        if is_mirror(klass) and isinstance(mirrored := find_mirrored_klass(vm, start), InstanceKlass):
            fields += get_static_fields(mirrored)
        name = next((f.name for f in fields if f.offset <= offset < f.offset + f.kind.size), "padding")
        return f"{escape_unprintable(name)} in {object_text}"

    # Metaspace

    def _describe_metaspace_address(self, address: int) -> str:
        vm = self._vm
        if method := vm.method_at.get(address):
            return f"Method {format_method_name(method)}"
        klass = vm.klass_at.get(address) or self.find_owner(address)
        if klass is None:
            return ""
        for struct, size, name, method in self._iterate_structs(klass):
            if struct.address <= address < struct.address + size:
                if (
                    method
                    and 0 <= (bci := address - method.const_method.code_base) < method.const_method.code_size
                ):
                    return f"{format_method_name(method)}@{bci}"
                return _describe_struct_address(struct, address, name)
        name = format_class_name(klass)
        if address == klass.struct.itable:
            return f"itable of {name}"
        if klass.struct.itable and (slot := find_slot_at(klass, address)) and slot.interface:
            return f"itable of {name}, slot {slot.number} for {format_class_name(slot.interface)}"
        return f"metadata of {name}"

    def find_owner(self, address: int) -> Klass | None:
        """Return the class whose metadata contains `address`, or None."""
        vm = self._vm
        if self._indexed_metaspace_state != (state := (vm.metaspace.top, vm.metaspace.used)):
            blocks = [(block, klass) for klass in vm.klass_at.values() for block in klass.metadata]
            self._blocks, self._indexed_metaspace_state = sorted(blocks, key=lambda pair: pair[0]), state
        if index := bisect(self._blocks, address, key=lambda pair: pair[0]):
            start, klass = self._blocks[index - 1]
            return klass if address < start + vm.metaspace.sizes.get(start, 0) else None
        return None

    def _iterate_structs(self, klass: Klass) -> Iterator[tuple[Struct[Memory], int, str, Method | None]]:
        """Yield each metadata struct of `klass` with its size, its name and, for a ConstMethod, its method."""
        name = format_class_name(klass)
        yield klass.struct, metadata.Klass.SIZE + 8 * klass.struct.vtable_length, f"Klass {name}", None
        if not isinstance(klass, InstanceKlass):
            return
        pool = klass.constants.struct
        yield pool, pool.SIZE + 8 * pool.length, f"ConstantPool of {name}", None
        if pool.cache:
            yield klass.cache.struct, klass.cache.struct.SIZE, f"ConstantPoolCache of {name}", None
            for entry in klass.cache.iterate_entries():
                yield (
                    entry.struct,
                    entry.LAYOUT.SIZE,
                    f"{entry.ARRAY_NAME} entry [{entry.index}] of {name}",
                    None,
                )
            for array, struct in klass.cache.format.list_array_headers(self._vm.memory, pool.cache):
                yield struct, struct.SIZE, f"{array.ARRAY_NAME} entries of {name}", None
        for method in klass.methods.values():
            yield method.struct, metadata.Method.SIZE, f"Method {format_method_name(method)}", None
            if code := find_const_method(method):
                size = align_up(8 * code.struct.const_method_size, 8)
                yield code.struct, size, f"ConstMethod of {format_method_name(method)}", method


def _describe_struct_address(struct: Struct[Any], address: int, name: str) -> str:
    offset = address - struct.address
    return f"{_describe_field_offset(type(struct), offset)} of {name}" if offset else name


def _describe_field_offset(layout: type[Struct[Any]], offset: int) -> str:
    for field in layout.FIELDS:
        index = (offset - field.offset) // field.size
        if index >= 0 and (index < field.count or not field.count):
            if field.count == DISPATCH_TABLE_LENGTH:
                return f"{field.name}[{TosState(index // 256).name.lower()}][{index % 256}]"
            return field.name if field.count == 1 else f"{field.name}[{index}]"
    return "padding"


def _describe_global(offset: int) -> str:
    return f"_{_describe_field_offset(Globals, offset)}" if offset < Globals.SIZE else ""

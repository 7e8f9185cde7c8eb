"""Describe the objects and the cache entry that a frame uses, with the text of the debugger's views."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from asm.listing_text import Role, Row
from jvm.debugger.snapshot import Bytecode, Slot
from jvm.inspect.metadata import describe_object, find_object_klass, mirror_view, object_view
from jvm.inspect.metadata.cache import format_entry
from jvm.inspect.metadata.objects import get_instance_fields, get_static_fields
from jvm.inspect.metadata.values import (
    find_mirrored_klass,
    get_mirror_address,
    get_object_size,
    is_mirror,
    read_bits,
)
from jvm.oops.klass import ArrayKlass, InstanceKlass, Klass
from jvm.oops.method import Method
from jvm.vm import VM
from templates.entry_formats.format import Entry
from templates.kinds import OBJECT

MAX_OBJECT_COUNT = 8
_MAX_COMPARED_BYTES = 4096  # of one object; the views show no more than these
_PRIMITIVES = {"", "boolean", "byte", "char", "short", "int", "long", "float", "double", "retaddr"}


class Field(NamedTuple):
    offset: str
    type: str
    name: str
    text: str
    target: int  # the address of the object that it refers to, or 0


class HeapObject(NamedTuple):
    address: int
    name: str
    size: str  # with its heap space
    fields: tuple[Field, ...]


def get_referenced_address(slot: Slot) -> int:
    """Return the address of the object that the local or operand `slot` keeps alive, or 0."""
    return 0 if slot.type in _PRIMITIVES or slot.text.startswith("(dead") else slot.bits


def find_cache_entry(method: Method, bytecode: Bytecode) -> Entry | None:
    """Return the constant-pool cache entry that `bytecode` of `method` uses, or None."""
    if not method.is_rewritten:
        return None
    op = method.holder.universe.interpreter.get_op(bytecode.code[0])
    return method.holder.cache.find_instruction_entry(op, method.const_method.code_base + bytecode.bci)


def find_statics_mirror(klass: InstanceKlass, entry: Entry | None) -> int:
    """Return the mirror that holds the static field in the cache `entry` of `klass`.

    Otherwise return the mirror of `klass` if it has static fields, or 0.
    """
    if entry and (target := entry.get_field()):
        holder = klass.universe.klass_at[target.holder]
        if isinstance(holder, InstanceKlass) and target.field_index in (
            f.index for f in get_static_fields(holder)
        ):
            return get_mirror_address(holder)
    return get_mirror_address(klass) if any(field.is_static for field in klass.fields.values()) else 0


def _should_visit(field: Field) -> bool:
    """Return whether `field` refers to an object other than a String, whose text already describes it."""
    return bool(field.target) and not field.text.startswith('"')


def _extract_cells(row: Row, count: int) -> list[str]:
    return [*(text for role, text in row if role is not Role.PLAIN), *[""] * count][:count]


class ObjectDescriber:
    def __init__(self, vm: VM) -> None:
        self._vm = vm
        self._object_cache: dict[int, tuple[object, HeapObject]] = {}
        self._entry_cache: dict[tuple[InstanceKlass, int, bytes], tuple[tuple[str, ...], ...]] = {}

    def describe_cache_entry(self, klass: InstanceKlass, entry: Entry) -> tuple[tuple[str, ...], ...]:
        """Return the heading of the cache `entry` of `klass`, and then the name, bits and meaning of each field."""
        key = klass, entry.address, self._vm.memory.read(entry.address, entry.LAYOUT.SIZE)
        if key not in self._entry_cache:
            heading, *words = format_entry(klass, entry)
            self._entry_cache[key] = (
                (heading[0].text, heading[-1].text),
                *(tuple(_extract_cells(w, 3)) for w in words),
            )
        return self._entry_cache[key]

    def describe_reachable(self, roots: list[int]) -> Iterator[HeapObject]:
        """Yield the objects nearest to `roots`, breadth first. The fields of library objects are not followed."""
        queue, count = [address for address in dict.fromkeys(roots) if address], 0
        for address in queue:
            if count < MAX_OBJECT_COUNT and (klass := find_object_klass(self._vm, address)):
                count += 1
                yield (heap_object := self._get_object(address, klass))
                if self._is_followed(address, klass):
                    queue += dict.fromkeys(
                        f.target for f in heap_object.fields if _should_visit(f) and f.target not in queue
                    )

    def _is_followed(self, address: int, klass: Klass) -> bool:
        owner = find_mirrored_klass(self._vm, address) if is_mirror(klass) else klass
        return not (isinstance(owner, InstanceKlass) and owner.is_library)

    def _get_object(self, address: int, klass: Klass) -> HeapObject:
        vm = self._vm
        size = min(get_object_size(vm, address, klass), _MAX_COMPARED_BYTES)
        state = vm.collected_heap.collector.count, vm.memory.read(address, size)
        if address not in self._object_cache or self._object_cache[address][0] != state:
            self._object_cache[address] = state, self._describe_object(address, klass)
        return self._object_cache[address][1]

    def _describe_object(self, address: int, klass: Klass) -> HeapObject:
        vm, mirrored = self._vm, find_mirrored_klass(self._vm, address) if is_mirror(klass) else None
        title, *rows = mirror_view(mirrored) if mirrored else object_view(vm, address)
        if isinstance(klass, ArrayKlass):
            holds_references = klass.element_kind is OBJECT
            references = (
                set(range(vm.header.get_array_base(OBJECT), _MAX_COMPARED_BYTES, OBJECT.size))
                if holds_references
                else set()
            )
        else:
            statics = get_static_fields(mirrored) if isinstance(mirrored, InstanceKlass) else []
            references = {
                f.offset for f in (statics if mirrored else get_instance_fields(klass)) if f.kind is OBJECT
            }
        fields = []
        for offset, type_, name, text in (_extract_cells(row, 4) for row in rows):
            is_reference = offset.isdigit() and int(offset) in references
            target = read_bits(vm, OBJECT, address + int(offset)) if is_reference else 0
            field_text = describe_object(vm, target, with_elements=False) if is_reference else text
            fields.append(Field(offset, type_, name, field_text, target))
        name, _, size = title[0].text.rpartition(f" at {address:#x}: ")
        return HeapObject(address, name, size, tuple(fields))

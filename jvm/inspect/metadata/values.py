"""Describe any value or address in one line.

These functions read guest memory directly, because even creating a handle would change the VM's state.
"""

from __future__ import annotations

import struct
from contextlib import suppress

from asm.memory import ADDRESS_SPACE, CODE
from jvm.classfile.descriptors import format_type_name
from jvm.classfile.symbols import VmSymbols
from jvm.inspect.heap.spaces import find_forwardee, find_object_space, is_compacting
from jvm.inspect.numbers import format_floating_point
from jvm.inspect.text import escape_unprintable, quote_text
from jvm.oops.java_classes import BOXES
from jvm.oops.klass import ArrayKlass, InstanceKlass, Klass
from jvm.oops.method import Method
from templates.address_map import METASPACE, REGIONS
from templates.kinds import BOOLEAN, BYTE, CHAR, OBJECT, Kind
from templates.layouts import metadata
from templates.layouts.objects import OBJECT_ALIGNMENT, OOP_SHIFT
lazy from jvm.oops.universe import Universe
lazy from jvm.vm import VM

_MAX_SHOWN_CHARACTERS, _MAX_SHOWN_ELEMENTS = 60, 6

type Guest = VM | Universe  # both have the attributes that the views read


def find_klass(guest: Guest, address: int) -> Klass | None:
    """Return the class whose Klass is at `address`, or None."""
    with suppress(KeyError):  # `get` would miss the archived classes that have not been looked up yet
        return guest.klass_at[address]
    return None


def find_method(guest: Guest, address: int) -> Method | None:
    """Return the method whose Method is at `address`, or None."""
    if address in guest.method_at or not (
        METASPACE.contains(address) and guest.memory.is_committed(address, metadata.Method.SIZE)
    ):
        return guest.method_at.get(address)
    holder = find_klass(guest, metadata.Method(guest.memory, address).holder)
    methods = holder.methods.values() if isinstance(holder, InstanceKlass) else ()
    return next((method for method in methods if method.address == address), None)


def find_object_klass(guest: Guest, address: int) -> Klass | None:
    """Return the class of the object at `address`.

    Return None unless `address` holds a valid header and the whole object lies within one heap space.
    """
    space = find_object_space(guest, address)
    if not (space and space.contains(address, guest.header.size)) or address % OBJECT_ALIGNMENT:
        return None
    klass = find_klass(guest, guest.header.read_klass(guest.memory, address))
    return klass if klass and space.contains(address, get_object_size(guest, address, klass)) else None


def get_object_size(guest: Guest, address: int, klass: Klass) -> int:
    """Return the size in bytes of the object of `klass` at `address`."""
    if isinstance(klass, InstanceKlass):
        return max(
            klass.instance_size,
            guest.header.Mirror(guest.memory, address).oop_size if is_mirror(klass) else 0,
        )
    assert isinstance(klass, ArrayKlass)
    return guest.header.get_array_size(klass.element_kind, guest.header.read_length(guest.memory, address))


def is_mirror(klass: Klass) -> bool:
    return klass.name == VmSymbols.CLASS and klass.loader.is_boot


def format_class_name(klass: Klass) -> str:
    """Return the name of `klass` in Java source notation, such as `int[]`."""
    return escape_unprintable(
        format_type_name(klass.name) if isinstance(klass, ArrayKlass) else klass.external_name
    )


def read_bits(guest: Guest, kind: Kind, address: int) -> int:
    """Return the value of `kind` at `address` as an unsigned integer. A reference is decompressed."""
    bits = int.from_bytes(guest.memory.read(address, kind.size), "little")
    return bits << OOP_SHIFT if kind is OBJECT else bits


def describe_value(guest: Guest, kind: Kind, bits: int) -> str:
    """Return the text of the value of `kind` that a register or a stack slot holds as `bits`."""
    if kind is OBJECT:
        return describe_object(guest, bits)
    (value,) = struct.unpack_from(f"<{kind.code}", (bits % (1 << 64)).to_bytes(8, "little"))
    if kind is BOOLEAN:
        return "true" if value else "false"
    if kind is CHAR:
        return quote_text(chr(value), "'")
    return format_floating_point(value, kind) if kind.is_floating else str(value)


def describe_object(guest: Guest, address: int, *, with_elements: bool = True) -> str:
    """Return one line for the object at `address`, or for the region if no object is there.

    Any `address` is accepted. With `with_elements`, the line for an array includes its first elements.
    """
    if not address:
        return "null"
    klass = find_object_klass(guest, address)
    if klass is None and is_compacting(guest):
        return f"{address:#x} (the heap is being compacted)"
    if klass is None:
        regions = (*guest.collected_heap.memory_regions, *REGIONS)
        region = next((region.name for region in regions if region.contains(address)), None)
        location = f"in {region}" if region else "unused" if ADDRESS_SPACE.contains(address) else "not mapped"
        return f"{address:#x} (no object; {location})"
    if isinstance(klass, ArrayKlass):
        return _describe_array(guest, address, klass, with_elements)
    if is_mirror(klass) and (mirrored := find_mirrored_klass(guest, address)):
        return f"mirror of {format_class_name(mirrored)}"
    if (text := _read_string_prefix(guest, address)) is not None:
        return quote_text(text[:_MAX_SHOWN_CHARACTERS]) + ("..." if len(text) > _MAX_SHOWN_CHARACTERS else "")
    if klass.name in BOXES.values():
        value = describe_value(
            guest, klass.get_field("value").kind, _read_field(guest, address, klass, "value")
        )
        return f"{klass.name.rpartition('/')[2]} {value}"
    if klass.super and any(
        superclass.name == "java/lang/Enum" for superclass in klass.super.iterate_superclasses()
    ):
        name = _read_string_prefix(guest, _read_field(guest, address, klass, "name"))
        if name is not None:
            return f"{format_class_name(klass)}.{escape_unprintable(name)}"
    forwardee = find_forwardee(guest, address)
    return f"{format_class_name(klass)}@{address:#x}" + (
        f" (forwarded to {forwardee:#x})" if forwardee else ""
    )


def find_mirrored_klass(guest: Guest, mirror: int) -> Klass | None:
    """Return the class that the java.lang.Class object at the address `mirror` represents, or None."""
    primitives = (klass for klass in guest.primitives.values() if get_mirror_address(klass) == mirror)
    return find_klass(guest, guest.header.Mirror(guest.memory, mirror).mirrored_klass) or next(
        primitives, None
    )


def get_mirror_address(klass: Klass) -> int:
    """Return the address of the mirror of `klass`, or 0 while the class is still being created."""
    return klass.mirror_handle.address if hasattr(klass, "mirror_handle") else 0


def _read_field(guest: Guest, address: int, klass: Klass, name: str) -> int:
    field = klass.get_field(name)
    return read_bits(guest, field.kind, address + field.offset)


def _read_string_prefix(guest: Guest, address: int) -> str | None:
    """Return a prefix of the String at `address`, or None if no constructed String is there."""
    klass = find_object_klass(guest, address)
    if klass is None or klass.name != VmSymbols.STRING:
        return None
    value, is_utf16 = _read_field(guest, address, klass, "value"), _read_field(guest, address, klass, "coder")
    array_klass = find_object_klass(guest, value)
    if not isinstance(array_klass, ArrayKlass) or array_klass.element_kind is not BYTE:
        return None
    data = guest.memory.read(
        value + guest.header.byte_array_base,
        min(guest.header.read_length(guest.memory, value), 4 * _MAX_SHOWN_CHARACTERS + 4),
    )
    return data[: len(data) & ~1].decode("utf-16-le", "surrogatepass") if is_utf16 else data.decode("latin-1")


def _describe_array(guest: Guest, address: int, klass: ArrayKlass, with_elements: bool) -> str:
    length, kind = guest.header.read_length(guest.memory, address), klass.element_kind
    name = format_class_name(klass).replace("[]", f"[{length}]", 1)
    if not with_elements:
        return name
    element_bits = [
        read_bits(guest, kind, address + guest.header.get_element_offset(kind, index))
        for index in range(min(length, _MAX_SHOWN_ELEMENTS))
    ]
    elements = [
        describe_object(guest, bits, with_elements=False)
        if kind is OBJECT
        else describe_value(guest, kind, bits)
        for bits in element_bits
    ]
    if length > _MAX_SHOWN_ELEMENTS:
        elements.append("...")
    return f"{name} {{{', '.join(elements)}}}"


def describe_metadata(guest: Guest, address: int) -> str:
    """Return the target of `address`, a pointer in a Klass, a Method or a cache entry, or "" if it is unknown."""
    if klass := find_klass(guest, address):
        return f"Klass {format_class_name(klass)}"
    if method := find_method(guest, address):
        return escape_unprintable(f"Method {method}")
    if CODE.contains(address):
        return next(
            (name for name, entry_address in guest.interpreter.entries.items() if entry_address == address),
            "generated code",
        )
    if guest.weak_handles.region.start <= address < guest.weak_handles.top << 3:
        return f"handle to {describe_object(guest, guest.memory.u64[address >> 3], with_elements=False)}"
    return ""

"""Views of an object, of a mirror with its static fields, and of the field layout of a class."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from asm.listing_text import Role, Row
from jvm.classfile.descriptors import format_type_name
from jvm.inspect.heap.spaces import find_object_space
from jvm.inspect.metadata.values import (
    describe_metadata,
    describe_object,
    describe_value,
    find_mirrored_klass,
    find_object_klass,
    format_class_name,
    get_mirror_address,
    get_object_size,
    is_mirror,
    read_bits,
)
from jvm.inspect.text import format_comment, format_count, format_heading, format_table
from jvm.oops.field import Field
from jvm.oops.klass import ArrayKlass, InstanceKlass, Klass
from templates.address_map import C_HEAP
from templates.collector.g1.state import SELF_FORWARDED
from templates.kinds import INT, OBJECT, Kind
from templates.layouts.locks import ANONYMOUS_OWNER, ObjectMonitor
from templates.layouts.objects import OOP_SHIFT, Mark
from templates.strategies import LockingMode
lazy from jvm.inspect.metadata.values import Guest

_MAX_SHOWN_ELEMENTS = 32
_COLUMNS = (Role.ADDRESS, Role.COMMENT, Role.LABEL, Role.ANNOTATION)  # offset, type, name, value
_Cells = tuple[object, ...]


def object_view(guest: Guest, address: int) -> list[Row]:
    """Return rows for the header and the fields or elements of the object at `address`. Any `address` is accepted."""
    klass = find_object_klass(guest, address)
    if klass is None:
        return [format_comment(describe_object(guest, address))]
    cells = _format_header(guest, address, klass)
    if isinstance(klass, ArrayKlass):
        cells += _format_elements(guest, address, klass)
    else:
        cells += [_format_field(guest, address, field, klass) for field in get_instance_fields(klass)]
    if is_mirror(klass) and isinstance(mirrored := find_mirrored_klass(guest, address), InstanceKlass):
        cells += [_format_field(guest, address, field, mirrored) for field in get_static_fields(mirrored)]
    return [_format_title(guest, address, klass), *format_table(_COLUMNS, cells)]


def mirror_view(klass: Klass) -> list[Row]:
    """Return rows for the mirror of `klass`, with the values of its static fields.

    Most fields of java.lang.Class are omitted; `object_view` shows them.
    """
    guest, address = klass.universe, get_mirror_address(klass)
    class_klass = find_object_klass(guest, address)
    if not isinstance(class_klass, InstanceKlass):
        return [format_comment(f"{format_class_name(klass)} has no mirror yet")]
    cells = _format_header(guest, address, class_klass)
    fields = get_instance_fields(class_klass)
    injected_offsets = {field.offset for field in guest.header.Mirror.FIELDS}
    for is_shown, group in groupby(fields, key=lambda field: field.offset in injected_offsets):
        adjacent_fields = list(group)
        if is_shown:
            cells += [_format_field(guest, address, field, class_klass) for field in adjacent_fields]
        else:
            cells.append(
                (
                    adjacent_fields[0].offset,
                    "",
                    "...",
                    f"{format_count(len(adjacent_fields), 'field')} of java.lang.Class",
                )
            )
    if isinstance(klass, InstanceKlass):
        cells += [_format_field(guest, address, field, klass) for field in get_static_fields(klass)]
    return [_format_title(guest, address, class_klass), *format_table(_COLUMNS, cells)]


def field_layout_view(klass: InstanceKlass) -> list[Row]:
    """Return a row with the offset and size of each field of `klass`, and of each gap between fields."""
    if not hasattr(klass, "layout"):
        return [format_comment(f"the fields of {format_class_name(klass)} are not laid out yet")]
    columns = (Role.ADDRESS, Role.PLAIN, Role.COMMENT, Role.LABEL)
    header = klass.universe.header
    cells: list[_Cells] = [(field.offset, field.size, "header", field.name) for field in header.Oop.FIELDS]
    cells += _format_layout(get_instance_fields(klass), klass, header.size, klass.instance_size)
    if (statics := get_static_fields(klass)) and statics[0].offset:  # offsets are assigned with the mirror
        cells += _format_layout(statics, klass, statics[0].offset, 0)
    title = f"Layout of class {format_class_name(klass)}: {klass.instance_size} bytes per instance"
    return [format_heading(title), *format_table(columns, [("offset", "size", "type", "field"), *cells])]


def get_instance_fields(klass: Klass) -> list[Field]:
    """Return the instance fields of `klass` and its superclasses, sorted by offset."""
    fields = (
        field
        for holder in klass.iterate_superclasses()
        for field in holder.layout.fields
        if not field.is_static
    )
    return sorted(fields, key=lambda field: field.offset)


def get_static_fields(klass: InstanceKlass) -> list[Field]:
    """Return the static fields that `klass` declares, sorted by offset."""
    return sorted(
        (field for field in klass.fields.values() if field.is_static), key=lambda field: field.offset
    )


def describe_mark(guest: Guest, mark: int) -> str:
    """Return the lock state, age and identity hash that the mark word `mark` holds or points to."""
    state, strategies = mark & Mark.LOCK_MASK, guest.strategies
    target = mark - state
    if state == Mark.FORWARDED:
        return f"forwarded to {guest.header.decode_forwardee(mark):#x}"
    if mark & SELF_FORWARDED:  # a failed evacuation has left the object where it was
        return f"self-forwarded, {describe_mark(guest, mark - SELF_FORWARDED)}"
    if state == Mark.UNLOCKED:
        text = "unlocked"
    elif state == Mark.MONITOR and strategies.uses_monitor_table:
        text = "monitor in the ObjectMonitorTable"
    elif state == Mark.MONITOR:
        if not (C_HEAP.contains(target) and guest.memory.is_committed(target, ObjectMonitor.SIZE)):
            return "no valid mark"
        monitor = ObjectMonitor(guest.memory, target)
        ownership = {0: "free", ANONYMOUS_OWNER: "owned anonymously"}.get(monitor.owner, "owned")
        text, mark = f"monitor at {target:#x}, {ownership}", monitor.header
    elif strategies.locking_mode is LockingMode.LIGHTWEIGHT:
        text = "fast-locked"
    elif any(thread.stack.contains(target, 8) for thread in guest.thread_at.values()):
        text, mark = f"stack-locked at {target:#x}", guest.memory.u64[target >> 3]
    else:
        return "no valid mark"
    return f"{text}, {_describe_age_and_hash(guest, mark)}"


def _describe_age_and_hash(guest: Guest, mark: int) -> str:
    identity_hash = guest.header.decode_hash(mark)
    age = mark >> Mark.AGE_SHIFT & Mark.AGE_MASK
    return f"age {age}, " + (f"hash {identity_hash:#x}" if identity_hash else "no hash")


def _format_title(guest: Guest, address: int, klass: Klass) -> Row:
    space = find_object_space(guest, address)
    assert space
    description = describe_object(guest, address, with_elements=False).partition(f"@{address:#x}")[0]
    return format_heading(
        f"{description} at {address:#x}: {get_object_size(guest, address, klass)} bytes in {space.name}"
    )


def _format_header(guest: Guest, address: int, klass: Klass) -> list[_Cells]:
    header = guest.header
    mark = header.Oop(guest.memory, address).mark
    mark_text = f"{mark:#x}: {describe_mark(guest, mark)}"
    klass_text = f"{klass.address:#x}: {format_class_name(klass)}"
    if header.is_compact:
        return [(header.Oop.mark.offset, "header", "mark", f"{mark_text}, klass {klass_text}")]
    return [
        (header.Oop.mark.offset, "header", "mark", mark_text),
        (header.Oop.klass.offset, "header", "klass", klass_text),
    ]


def _format_elements(guest: Guest, address: int, klass: ArrayKlass) -> Iterator[_Cells]:
    length, kind = guest.header.read_length(guest.memory, address), klass.element_kind
    yield guest.header.length_offset, "header", "length", str(length)
    for index in range(min(length, _MAX_SHOWN_ELEMENTS)):
        offset = guest.header.get_element_offset(kind, index)
        yield (
            offset,
            format_class_name(klass.component),
            f"[{index}]",
            _describe_value_at(guest, kind, address + offset),
        )
    if length > _MAX_SHOWN_ELEMENTS:
        yield "", "", "...", f"{length - _MAX_SHOWN_ELEMENTS} more"


def _format_field(guest: Guest, address: int, field: Field, klass: Klass) -> _Cells:
    value = _describe_value_at(guest, field.kind, address + field.offset)
    if field.index < 0 and field.kind is INT:  # some injected fields point into metaspace
        bits = read_bits(guest, INT, address + field.offset)
        value = f"{bits:#x}: {target}" if (target := describe_metadata(guest, bits)) else value
    return field.offset, _format_field_type(field), _format_field_name(field, klass), value


def _describe_value_at(guest: Guest, kind: Kind, address: int) -> str:
    bits = read_bits(guest, kind, address)
    text = describe_value(guest, kind, bits)
    return f"{text} (narrow oop {bits >> OOP_SHIFT:#x})" if kind is OBJECT and bits else text


def _format_field_type(field: Field) -> str:
    prefix = "static " if field.is_static else "injected " if field.index < 0 else ""
    return prefix + format_type_name(field.descriptor).rpartition(".")[2]


def _format_field_name(field: Field, klass: Klass) -> str:
    return field.name if field.holder is klass else f"{field.holder.name.rpartition('/')[2]}.{field.name}"


def _format_layout(fields: list[Field], klass: Klass, start: int, end: int) -> Iterator[_Cells]:
    """Yield the cells of `fields`, and of the unused bytes between the offsets `start` and `end`."""
    for field in fields:
        if field.offset > start:
            yield start, field.offset - start, "gap"
        yield field.offset, field.kind.size, _format_field_type(field), _format_field_name(field, klass)
        start = field.offset + field.kind.size
    if end > start:
        yield start, end - start, "padding"

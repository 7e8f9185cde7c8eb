"""Views of a Klass, its vtable and its itable."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count, takewhile

from asm.listing_text import Role, Row
from jvm.inspect.classfile.flags import CLASS_FLAGS, INNER_CLASS_FLAGS, format_flags
from jvm.inspect.metadata.pools import describe_constant
from jvm.inspect.metadata.structs import format_bit_names, format_struct
from jvm.inspect.metadata.values import format_class_name
from jvm.inspect.text import format_comment, format_count, format_heading, format_table
from jvm.oops.klass import InstanceKlass, Klass
from templates.layouts import metadata
from templates.layouts.metadata import (
    SLOW_PATH_BIT,
    ClassState,
    ItableOffsetEntry,
    KlassFlag,
    KlassKind,
    OopMapBlock,
    ReferenceType,
)
lazy from jvm.inspect.metadata.values import Guest

_SLOT_COLUMNS = (Role.LABEL, Role.ADDRESS, Role.OPERANDS, Role.ANNOTATION, Role.COMMENT)


def klass_view(klass: Klass) -> list[Row]:
    """Return a row for each field of the Klass struct of `klass`, followed by its methods and its nested classes."""
    if not klass.address:
        suffix = " yet" if isinstance(klass, InstanceKlass) else ""
        return [format_comment(f"{format_class_name(klass)} has no Klass{suffix}")]
    guest, struct, layout = klass.universe, klass.struct, metadata.Klass
    secondary_supers = takewhile(
        bool, (guest.memory.u64[address] for address in count(struct.secondary_supers >> 3))
    )
    blocks = (OopMapBlock(guest.memory, address) for address in count(struct.oop_maps, OopMapBlock.SIZE))
    oop_maps = [
        f"{block.count} at offset {block.offset}" for block in takewhile(lambda block: block.count, blocks)
    ]
    annotations = {
        layout.layout_helper: _describe_layout_helper(struct.layout_helper, struct.log2_element_size),
        layout.secondary_supers: ", ".join(
            format_class_name(guest.klass_at[address]) for address in secondary_supers
        )
        or "none",
        layout.oop_maps: f"references: {', '.join(oop_maps) or 'none'}",
        layout.access_flags: format_flags(struct.access_flags, CLASS_FLAGS),
        layout.misc_flags: format_bit_names(struct.misc_flags, KlassFlag),
        layout.init_state: ClassState(struct.init_state).name.lower(),
        layout.kind: KlassKind(struct.kind).name.lower(),
        layout.reference_type: ReferenceType(struct.reference_type).name.lower(),
    }
    loader_name = klass.loader.name_and_id
    title = (
        f"{type(klass).__name__} {format_class_name(klass)} at {klass.address:#x}, of loader {loader_name}"
    )
    rows = [format_heading(title), *format_struct(guest, struct, annotations)]
    if isinstance(klass, InstanceKlass):
        rows.append(format_heading(format_count(len(klass.methods), "method")))
        methods = [
            (f"{method.address:#x}", method.name + method.descriptor) for method in klass.methods.values()
        ]
        rows += format_table((Role.ADDRESS, Role.ANNOTATION), methods)
        rows += [*_format_default_methods(klass), *_format_inner_classes(klass)]
    return rows


def _format_default_methods(klass: InstanceKlass) -> Iterator[Row]:
    """Yield the default methods that the interface `klass` declares, or that calls on the class `klass` select."""
    tables = klass.tables
    methods = (tables.interface_methods if klass.is_interface else tables.selected).values()
    cells = [
        (f"{method.address:#x}", str(method))
        for method in methods
        if method.holder.is_interface and not method.is_abstract
    ]
    if cells:
        origin = "declared" if klass.is_interface else "inherited"
        yield format_heading(format_count(len(cells), f"{origin} default method"))
        yield from format_table((Role.ADDRESS, Role.ANNOTATION), cells)


def _format_inner_classes(klass: InstanceKlass) -> Iterator[Row]:
    """Yield the rows of the InnerClasses attribute of `klass`, which has each nested class that its pool names."""
    constants = klass.file.constants
    cells = [
        (
            describe_constant(constants, inner),
            f"member of {describe_constant(constants, outer)}" if outer else "local" if name else "anonymous",
            format_flags(flags, INNER_CLASS_FLAGS),
        )
        for inner, outer, name, flags in klass.file.attributes.read_rows("InnerClasses", 4)
    ]
    if cells:
        yield format_heading(f"InnerClasses: {format_count(len(cells), 'nested class', 'nested classes')}")
        yield from format_table((Role.LABEL, Role.PLAIN, Role.ANNOTATION), cells)


def _describe_layout_helper(layout_helper: int, log2_element_size: int) -> str:
    if layout_helper < 0:
        return f"an array with {format_count(1 << log2_element_size, 'byte')} per element"
    return f"{layout_helper & ~SLOW_PATH_BIT} bytes per instance" + (
        ", slow path" if layout_helper & SLOW_PATH_BIT else ""
    )


def vtable_view(klass: Klass, selected_offset: int | None = None) -> list[Row]:
    """Return a row for each vtable slot of `klass`, with its method and that method's origin.

    The slot at `selected_offset` from the Klass is marked.
    """
    if not _has_tables(klass):
        return [format_comment(f"{format_class_name(klass)} has no vtable until it is linked")]
    guest, struct, field = klass.universe, klass.struct, metadata.Klass.vtable
    inherited = klass.super.tables.vtable if klass.super else []
    cells = []
    for index, address in enumerate(struct.get_table(field, struct.vtable_length).tolist()):
        method, origin = guest.method_at[address], "new"
        if index < len(inherited):
            overridden = inherited[index]
            origin = "" if overridden is method else f"overrides {format_class_name(overridden.holder)}'s"
        if method.holder.is_interface:
            origin = "miranda" if method.is_abstract else "default"
        cells.append((index, *_format_slot(guest, klass, field.offset + 8 * index, selected_offset), origin))
    start, slot_count = klass.address + field.offset, format_count(len(cells), "slot")
    title = f"vtable of {format_class_name(klass)} at {start:#x}: {slot_count}"
    return [format_heading(title), *format_table(_SLOT_COLUMNS, cells)]


def itable_view(klass: Klass, selected_offset: int | None = None) -> list[Row]:
    """Return rows for each interface in the itable of `klass`, with the method in each of its slots.

    The slot at `selected_offset` from the Klass is marked.
    """
    if not _has_tables(klass):
        return [format_comment(f"{format_class_name(klass)} has no itable until it is linked")]
    guest, start = klass.universe, klass.struct.itable
    entries = list_itable_entries(klass)
    rows = [
        format_heading(
            f"itable of {format_class_name(klass)} at {start:#x}: {format_count(len(entries), 'interface')}"
        )
    ]
    for interface, offset in entries:
        slots = range(len(interface.tables.interface_methods))
        summary = f"{format_count(len(slots), 'method')} at +{offset}" if slots else "no methods"
        rows += format_table((Role.LABEL, Role.PLAIN), [(format_class_name(interface), summary)])
        rows += format_table(
            _SLOT_COLUMNS,
            [(index, *_format_slot(guest, klass, offset + 8 * index, selected_offset)) for index in slots],
            indent=4,
        )
    return rows


def list_itable_entries(klass: Klass) -> list[tuple[InstanceKlass, int]]:
    """Return each interface in the itable of the linked `klass`, with the offset of its block from the Klass."""
    guest, entries = klass.universe, []
    for address in count(klass.struct.itable, ItableOffsetEntry.SIZE):
        if not (entry := ItableOffsetEntry(guest.memory, address)).interface:
            break
        interface = guest.klass_at[entry.interface]
        assert isinstance(interface, InstanceKlass)
        entries.append((interface, entry.offset))
    return entries


def _has_tables(klass: Klass) -> bool:
    return bool(klass.address and klass.struct.itable)


def _format_slot(
    guest: Guest, klass: Klass, offset: int, selected_offset: int | None
) -> tuple[str, str, str]:
    """Return the cells of the table slot at `offset` in `klass`: the offset, the Method's address and its name."""
    method = guest.method_at[guest.memory.u64[(klass.address + offset) >> 3]]
    failure_suffix = f", which throws {method.failure}" if method.failure else ""
    marker = "  <- selected" if offset == selected_offset else ""
    return f"+{offset}", f"{method.address:#x}", f"{method}{failure_suffix}{marker}"

"""Views of the constant-pool cache, in whichever format the VM has."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from asm.layout import Field
from asm.listing_text import Role, Row
from jvm.inspect.classfile.constants import get_tag_name
from jvm.inspect.metadata.pools import describe_constant, list_resolved_mnemonics, read_resolved_reference
from jvm.inspect.metadata.values import describe_metadata, describe_object, find_method, format_class_name
from jvm.inspect.text import (
    create_plain_span,
    create_span,
    escape_unprintable,
    format_comment,
    format_count,
    format_heading,
    format_table,
)
from jvm.oops.cp_cache import EntryIndex
from jvm.oops.klass import InstanceKlass
from templates.bytecodes import USE_BYTECODE_2, Op
from templates.entry_formats.format import Entry, ValueRole
from templates.kinds import TosState


def cpcache_view(
    klass: InstanceKlass, indexes: Iterable[int] | None = None, array_name: str | None = None
) -> list[Row]:
    """Return rows for the cache entries of `klass` at `indexes`, in the array `array_name` or else in each array.

    An EntryIndex selects only its own entry. If `indexes` is None, show all entries, and without `array_name` the
    resolved references too.
    """
    if not hasattr(klass, "cache"):
        return [format_comment(f"{format_class_name(klass)} has no ConstantPoolCache until it is linked")]
    cache = klass.cache
    title = (
        f"ConstantPoolCache of {format_class_name(klass)} at {cache.address:#x}: {format_entry_counts(klass)}"
    )
    rows = [format_heading(title)]
    arrays = [array for array in cache.format.arrays if array_name in (None, array.ARRAY_NAME)]
    entries = [entry for array in arrays for entry in cache.iterate_entries(array)]
    if indexes is None:
        rows += (row for entry in entries for row in format_entry(klass, entry))
        if array_name is None and cache.struct.resolved_references:
            rows.append(format_heading("Resolved references"))
            rows += format_table((Role.LABEL, Role.OPERANDS, Role.ANNOTATION), _format_references(klass))
        return rows
    for index in indexes:
        selected = (
            [index.entry] if isinstance(index, EntryIndex) else [e for e in entries if e.index == index]
        )
        rows += (row for entry in selected for row in format_entry(klass, entry))
        if not selected:
            rows.append(format_comment(f"no {f'{array_name} ' if array_name else ''}entry [{index}]"))
    return rows


def format_entry_counts(klass: InstanceKlass, *, names_only_array: bool = False) -> str:
    """Return the length of each array in the cache of `klass`: `9 entries`, or `2 field entries, 1 method entry, ...`.

    With `names_only_array`, the first form is `9 cache entries`.
    """
    cache, counts = klass.cache, []
    for array in cache.format.arrays:
        name = f"{array.ARRAY_NAME} " if names_only_array or len(cache.format.arrays) > 1 else ""
        counts.append(format_count(cache.count_entries(array), f"{name}entry", f"{name}entries"))
    return ", ".join(counts)


def format_entry_label(klass: InstanceKlass, array_name: str, index: int) -> str:
    """Return `[3]` for the entry at `index` in the cache of `klass`, or `field [3]` if that has several arrays."""
    return f"{array_name} [{index}]" if len(klass.cache.format.arrays) > 1 else f"[{index}]"


def _format_references(klass: InstanceKlass) -> Iterator[tuple[str, ...]]:
    rewriter = klass.cache.rewriter
    entry_by_appendix_slot = {slot: entry for entry, slot in rewriter.appendix_index.items()}
    for slot, pool_index in enumerate(rewriter.resolved_references_map):
        if entry := entry_by_appendix_slot.get(slot):
            origin = f"appendix of {format_entry_label(klass, *entry)}"
        else:
            origin = f"#{pool_index} {get_tag_name(klass.file.constants.tags[pool_index])}"
        yield f"[{slot}]", origin, describe_object(klass.universe, read_resolved_reference(klass, slot))


def format_entry(klass: InstanceKlass, entry: Entry) -> Iterator[Row]:
    """Yield a heading for `entry` of `klass`, and a row with the name, bits and meaning of each of its fields."""
    yield [
        create_span(Role.LABEL, format_entry_label(klass, entry.ARRAY_NAME, entry.index)),
        create_plain_span(f" at {entry.address:#x}: "),
        create_span(Role.ANNOTATION, describe_constant(klass.file.constants, entry.pool_index)),
    ]
    cells = [
        (field.name, _format_bits(field, entry.read_field(field)), describe_entry_field(klass, entry, field))
        for field in entry.get_roles()
    ]
    yield from format_table((Role.LABEL, Role.OPERANDS, Role.ANNOTATION), cells, indent=4)


def _format_bits(field: Field, bits: int) -> str:
    return f"{bits:#0{2 + 2 * min(field.size, 4)}x}"


def describe_entry_field(klass: InstanceKlass, entry: Entry, field: Field) -> str:
    """Return the meaning of the value in `field` of `entry`, which belongs to `klass`, or "" if it has none."""
    value = entry.read_field(field)
    match entry.get_roles().get(field):
        case ValueRole.POINTER:
            return describe_metadata(klass.universe, value)
        case ValueRole.FIELD_OFFSET:
            return f"offset {value}"
        case ValueRole.FIELD_INDEX:
            return f"field {value} of its class"
        case ValueRole.VTABLE_INDEX:
            return f"vtable index {value}"
        case ValueRole.APPENDIX_INDEX:
            return f"appendix in reference [{value}]"
        case ValueRole.POOL_INDEX:
            return f"#{value}"
        case ValueRole.INDICES:
            mnemonics = " and ".join(list_resolved_mnemonics(entry))
            return f"#{entry.pool_index}, {f'resolved for {mnemonics}' if mnemonics else 'unresolved'}"
        case ValueRole.FIRST_BYTECODE | ValueRole.SECOND_BYTECODE as role:
            return _describe_bytecode(entry, value, is_second=role is ValueRole.SECOND_BYTECODE)
        case ValueRole.TOS_STATE:
            return TosState(value).name.lower()
        case ValueRole.PARAMETER_SIZE:
            return format_count(value, "slot")
        case ValueRole.FLAGS:
            return entry.describe_flags()
    return ""


def _describe_bytecode(entry: Entry, opcode: int, *, is_second: bool) -> str:
    if opcode:
        return f"resolved for {Op(opcode).mnemonic}"
    clinit_ops = [Op(each) for each in entry.clinit_opcodes if each and (each in USE_BYTECODE_2) == is_second]
    if clinit_ops:
        return f"resolved for {clinit_ops[0].mnemonic} only during <clinit>"
    return "" if any(entry.resolved_opcodes) else "unresolved"


def describe_entry(klass: InstanceKlass, entry: Entry) -> str:
    """Return the target of the cache `entry` of `klass`, such as `Account.spare, offset 116`."""
    guest, constants = klass.universe, klass.file.constants
    if field := entry.get_field():
        name = escape_unprintable(constants.get_member(entry.pool_index).name)
        return f"{format_class_name(guest.klass_at[field.holder])}.{name}, offset {field.offset}"
    vtable_index = entry.get_vtable_index()
    if vtable_index is None and (method := find_method(guest, entry.get_method())):
        return escape_unprintable(str(method))
    state = "unresolved" if vtable_index is None else f"vtable index {vtable_index}"
    return f"{describe_constant(constants, entry.pool_index)}, {state}"

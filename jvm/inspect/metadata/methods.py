"""The view of a Method and its ConstMethod, with the inline tables."""

from __future__ import annotations

from collections.abc import Iterator

from asm.listing_text import Role, Row
from jvm.classfile.constants import Constants
from jvm.inspect.classfile.flags import METHOD_FLAGS, PARAMETER_FLAGS, format_flags
from jvm.inspect.classfile.views import format_attributes
from jvm.inspect.metadata.intrinsic_ids import find_intrinsic_id
from jvm.inspect.metadata.structs import (
    StructField,
    format_bit_names,
    format_struct_fields,
    list_struct_fields,
)
from jvm.inspect.text import format_comment, format_count, format_heading, format_table
from jvm.linking.intrinsics import find_barrier_intrinsic, find_intrinsic
from jvm.oops.const_method import COLUMN_COUNTS, ConstMethod
from jvm.oops.method import Method
from templates.kinds import KIND_OF
from templates.layouts import metadata
from templates.layouts.metadata import ConstMethodFlag as Flag
from templates.layouts.metadata import MethodFlag, VtableIndex

_HEADER_SIZE = metadata.ConstMethod.code.offset
_UNCOPIED_ATTRIBUTES = (  # those that the VM reads from the class file when it needs them
    *("RuntimeVisibleAnnotations", "RuntimeVisibleParameterAnnotations", "RuntimeVisibleTypeAnnotations"),
    *("AnnotationDefault", "StackMapTable"),
)


def find_const_method(method: Method) -> ConstMethod | None:
    """Return the ConstMethod of `method`, or None. Unlike `method.const_method`, this never creates it."""
    return method.const_method if method.address and method.struct.const_method else None


def method_view(method: Method) -> list[Row]:
    """Return rows for the Method and the ConstMethod of `method`, its inline tables and its other attributes."""
    if not method.address:
        return [format_comment(f"{method} has no Method yet")]
    state = "linked" if method.is_linked else "not linked"
    rows = [
        format_heading(f"Method {method} at {method.address:#x}, {state}"),
        *format_struct_fields(list_method_fields(method)),
    ]
    if const_method := find_const_method(method):
        rows += _format_const_method(method, const_method)
    else:
        occasion = "it is first called" if method.holder.defers_methods else "the parser reaches it"
        rows.append(format_comment(f"It has no ConstMethod yet: it gets one when {occasion}."))
    tables = [method.attributes, *([method.code.attributes] if method.code else [])]
    if attribute_rows := [row for table in tables for row in format_attributes(table, _UNCOPIED_ATTRIBUTES)]:
        rows += [format_heading("Read from the class file when needed"), *attribute_rows]
    return [*rows, *_format_intrinsic(method)]


def _format_intrinsic(method: Method) -> Iterator[Row]:
    if not (name := find_intrinsic(method) or find_barrier_intrinsic(method)):
        return
    address, struct = method.holder.universe.interpreter.get_address(name), method.struct
    is_disabled = method.is_linked and address not in (struct.from_interpreted_entry, struct.native_function)
    yield format_heading(f"Intrinsic {name} at {address:#x}{', disabled' if is_disabled else ''}")
    if intrinsic_id := find_intrinsic_id(method):
        yield format_comment(f"  In HotSpot 25, its _intrinsic_id is vmIntrinsics::{intrinsic_id}.")


def list_method_fields(method: Method) -> list[StructField]:
    """Return the fields of the Method of `method`."""
    struct, layout = method.struct, metadata.Method
    annotations = {
        layout.vtable_index: _describe_vtable_index(struct.vtable_index),
        layout.access_flags: format_flags(struct.access_flags, METHOD_FLAGS),
        layout.flags: format_bit_names(struct.flags, MethodFlag),
        layout.result_type: next(
            (kind.name for kind in KIND_OF.values() if kind.basic_type == struct.result_type), ""
        ),
    }
    link_time_fields = (layout.from_interpreted_entry, layout.i2i_entry, layout.result_type)
    annotations |= {field: "set by linking" for field in link_time_fields if not struct.get_table(field)[0]}
    return list_struct_fields(method.holder.universe, struct, annotations)


def _describe_vtable_index(index: int) -> str:
    if index <= VtableIndex.ITABLE_BASE:
        return f"itable slot {VtableIndex.ITABLE_BASE - index}"
    return {VtableIndex.NONVIRTUAL: "nonvirtual", VtableIndex.GARBAGE: "set by linking"}.get(
        index, "a vtable slot"
    )


def _compute_table_sizes(method: Method, const_method: ConstMethod) -> dict[int, int]:
    """Return the size in bytes of each inline table of `const_method`, by flag and in address order.

    As in HotSpot, the tables that store a length are located backward from the end of the ConstMethod.
    """
    struct, u16 = const_method.struct, method.holder.universe.memory.u16
    end, sizes = struct.address + 8 * struct.const_method_size, {}
    for flag, column_count in reversed(COLUMN_COUNTS.items()):
        if struct.flags & flag:
            sizes[flag] = 2 if flag == Flag.GENERIC_SIGNATURE else 2 + 2 * column_count * u16[(end - 2) >> 1]
            end -= sizes[flag]
    if struct.flags & Flag.LINE_NUMBER_TABLE:
        sizes[Flag.LINE_NUMBER_TABLE] = 1 + sum(
            len(encoded) for *_, encoded in const_method.read_line_entries()
        )
    return dict(reversed(sizes.items()))


def list_const_method_fields(method: Method) -> list[StructField]:
    """Return the fields in the header of the ConstMethod of `method`, or none if it has no ConstMethod."""
    if not (const_method := find_const_method(method)):
        return []
    struct, layout, constants = const_method.struct, metadata.ConstMethod, method.holder.file.constants
    annotations = {
        layout.flags: format_bit_names(struct.flags, Flag),
        layout.name_index: _get_symbol(constants, struct.name_index),
        layout.signature_index: _get_symbol(constants, struct.signature_index),
    }
    return list_struct_fields(method.holder.universe, struct, annotations)


def list_size_parts(size: int, code_size: int, table_sizes: dict[int, int]) -> dict[str, int]:
    """Return the bytes of each part of a ConstMethod of `size` bytes, whose inline tables have `table_sizes`."""
    # The line numbers follow the code. The other tables are at the end, so the padding lies between them.
    leading_sizes = {"header": _HEADER_SIZE, "bytecodes": code_size}
    leading_sizes["line_number_table"] = table_sizes.get(Flag.LINE_NUMBER_TABLE, 0)
    trailing_sizes = {
        format_bit_names(flag, Flag): length for flag, length in table_sizes.items() if flag in COLUMN_COUNTS
    }
    padding = size - sum(leading_sizes.values()) - sum(trailing_sizes.values())
    parts = leading_sizes | {"padding": padding} | trailing_sizes
    return {name: length for name, length in parts.items() if length}


def format_size_sum(parts: dict[str, int]) -> str:
    """Return the sum of `parts`, a result of `list_size_parts`, as an equation."""
    size = sum(parts.values())
    return f"Size: {' + '.join(map(str, parts.values()))} = {size} bytes = {size // 8} words"


def _format_const_method(method: Method, const_method: ConstMethod) -> Iterator[Row]:
    struct, constants = const_method.struct, method.holder.file.constants
    yield format_heading(f"ConstMethod at {struct.address:#x}")
    yield from format_struct_fields(list_const_method_fields(method))
    if not const_method.is_filled:
        yield format_comment("It has just been allocated: its bytecodes and tables are still zero.")
        return
    sizes = _compute_table_sizes(method, const_method)
    parts = list_size_parts(8 * struct.const_method_size, struct.code_size, sizes)
    yield format_heading(format_size_sum(parts))

    offset, flags = 0, {format_bit_names(flag, Flag): flag for flag in sizes}
    for name, length in parts.items():
        yield from format_table(
            (Role.ADDRESS, Role.LABEL, Role.PLAIN), [(f"{offset:4}", name, format_count(length, "byte"))]
        )
        if name in flags:
            data = method.holder.universe.memory.read(struct.address + offset, length)
            yield from _format_inline_table(flags[name], data, const_method, constants)
        offset += length


def _format_inline_table(
    flag: int, data: bytes, const_method: ConstMethod, constants: Constants
) -> Iterator[Row]:
    if flag == Flag.LINE_NUMBER_TABLE:
        lines = [
            (encoded.hex(" "), f"bci {bci}", f"line {line}")
            for bci, line, encoded in const_method.read_line_entries()
        ]
        return format_table(
            (Role.BYTES, Role.ANNOTATION, Role.ANNOTATION), [*lines, ("00", "end")], indent=10
        )
    words, column_count = memoryview(data).cast("H").tolist(), COLUMN_COUNTS[flag]
    if flag != Flag.GENERIC_SIGNATURE:
        words.pop()  # the number of rows
    cells = [
        _describe_row(flag, words[start : start + column_count], constants)
        for start in range(0, len(words), column_count)
    ]
    return format_table([Role.ANNOTATION] * 4, cells, indent=10)


def _describe_row(flag: int, row: list[int], constants: Constants) -> tuple[str, ...]:
    match flag:
        case Flag.LOCAL_VARIABLE_TABLE:
            start, length, name, descriptor, signature, slot = row
            type_ = _get_symbol(constants, signature or descriptor)
            return f"slot {slot}", f"bci {start} to {start + length}", _get_symbol(constants, name), type_
        case Flag.EXCEPTION_TABLE:
            start, end, handler, catch_type = row
            exception_name = constants.get_class_name(catch_type) if catch_type else "any"
            return f"bci {start} to {end}", f"handler {handler}", exception_name
        case Flag.CHECKED_EXCEPTIONS:
            return (constants.get_class_name(row[0]),)
        case Flag.METHOD_PARAMETERS:
            return _get_symbol(constants, row[0]) or "(no name)", format_flags(row[1], PARAMETER_FLAGS)
    return (_get_symbol(constants, row[0]),)


def _get_symbol(constants: Constants, index: int) -> str:
    return constants.get_utf8(index) if index else ""

"""The ConstMethod: a method's bytecodes in metaspace, with its inline tables after them."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from itertools import chain
from typing import NamedTuple

from asm.memory import Memory, align_up
from jvm.classfile.attributes import Attributes, Code
from templates.layouts import metadata
from templates.layouts.frame import FIXED_FRAME_SIZE, SLOT, BasicObjectLock
from templates.layouts.metadata import ConstMethodFlag as Flag
lazy from jvm.oops.method import Method

_HEADER_SIZE = metadata.ConstMethod.code.offset
_POINTERS_SIZE = metadata.ConstMethod.const_method_size.offset  # the header starts with all of its pointers
_ANNOTATION_FLAGS = {
    "RuntimeVisibleAnnotations": Flag.METHOD_ANNOTATIONS,
    "RuntimeVisibleParameterAnnotations": Flag.PARAMETER_ANNOTATIONS,
    "RuntimeVisibleTypeAnnotations": Flag.TYPE_ANNOTATIONS,
    "AnnotationDefault": Flag.DEFAULT_ANNOTATIONS,
}
# The u2 values in a row of each table that ends with the ConstMethod, in the order of their addresses.
COLUMN_COUNTS = {
    Flag.LOCAL_VARIABLE_TABLE: 6,
    Flag.EXCEPTION_TABLE: 4,
    Flag.CHECKED_EXCEPTIONS: 1,
    Flag.METHOD_PARAMETERS: 2,
    Flag.GENERIC_SIGNATURE: 1,
}


class ParseStage(Enum):
    """The stages in which a ConstMethod is built."""

    MEASURED = "measured"
    ALLOCATED = "allocated"
    FILLED = "filled in"


class InlineTableSizes(NamedTuple):
    """What decides the size and the flags of a ConstMethod, under HotSpot's names."""

    localvariable_table_length: int
    compressed_linenumber_size: int
    exception_table_length: int
    checked_exceptions_length: int
    method_parameters_length: int  # -1 without the attribute
    generic_signature_index: int
    # These four are in bytes. They only set flags, since annotations stay in the class file.
    method_annotations_length: int
    parameter_annotations_length: int
    type_annotations_length: int
    default_annotations_length: int


class ParseReport(NamedTuple):
    """A `stage` that the ConstMethod of `method` has just completed."""

    method: Method
    stage: ParseStage
    table_sizes: dict[int, int]  # the bytes of each inline table that it has, by flag
    size: int  # in bytes, with the header, the bytecodes and the padding

    def get_inline_table_sizes(self) -> InlineTableSizes:
        attributes, sizes = self.method.attributes, self.table_sizes
        # In u2, without the row count.
        lengths = {flag: sizes.get(flag, 2) // 2 - 1 for flag in COLUMN_COUNTS}
        row_counts = {flag: length // COLUMN_COUNTS[flag] for flag, length in lengths.items()}
        return InlineTableSizes(
            row_counts[Flag.LOCAL_VARIABLE_TABLE],
            sizes.get(Flag.LINE_NUMBER_TABLE, 0),
            row_counts[Flag.EXCEPTION_TABLE],
            row_counts[Flag.CHECKED_EXCEPTIONS],
            row_counts[Flag.METHOD_PARAMETERS] if "MethodParameters" in attributes else -1,
            attributes.read_index("Signature"),
            *(len(attributes.find_span(name) or ()) for name in _ANNOTATION_FLAGS),
        )


type ParseListener = Callable[[ParseReport], None]


class ConstMethod:
    is_filled = True  # false only while a ParseListener sees it just allocated

    def __init__(self, method: Method, listener: ParseListener | None = None) -> None:
        """Allocate the ConstMethod of `method` in metaspace, and fill it from its class's memo or the class file.

        `listener` is called after each stage. It may inspect `method` or suspend the thread.
        """
        position = method.info.position  # 0 for a synthetic method
        memo = method.holder.memo if position and not listener else None
        if memo and position in memo.results:
            self._copy_image(method, *memo.results[position])
        else:
            self._build(method, listener)
            if memo:
                memo.store(position, self._create_image())

    def _create_image(self) -> tuple[bytes, int, int]:
        """Return the bytes after the header's pointers, and the offsets of the exception table and its end, or 0."""
        header, address = self.struct, self.struct.address
        image = self._memory.read(address + _POINTERS_SIZE, 8 * header.const_method_size - _POINTERS_SIZE)
        if not header.exception_table:
            return image, 0, 0
        return image, header.exception_table - address, header.exception_table_end - address

    def _copy_image(self, method: Method, image: bytes, table_offset: int, table_end_offset: int) -> None:
        """Allocate the ConstMethod of `method`, and fill it from the result of `_create_image`."""
        holder = method.holder
        address = method.struct.const_method = holder.allocate_metadata(_POINTERS_SIZE + len(image))
        holder.universe.memory.write(address + _POINTERS_SIZE, image)
        self._attach(holder.universe.memory, address)
        header = self.struct
        header.constants = holder.constants.address
        if table_offset:
            header.exception_table, header.exception_table_end = (
                address + table_offset,
                address + table_end_offset,
            )

    def _build(self, method: Method, listener: ParseListener | None) -> None:
        holder, attributes = method.holder, method.attributes
        code = holder.file.get_code(method.info, attributes)
        bytecodes = code.bytecodes if code else b""
        line_number_table = (
            _compress_line_numbers(code.attributes.read_rows("LineNumberTable", 2)) if code else b""
        )
        tables = _pack_inline_tables(attributes, code)

        # The counted tables end with the ConstMethod, each followed by its length, so they are located from the end.
        table_sizes = {Flag.LINE_NUMBER_TABLE: len(line_number_table)} if line_number_table else {}
        table_sizes |= {flag: len(table) for flag, table in tables.items()}
        size = align_up(_HEADER_SIZE + len(bytecodes) + sum(table_sizes.values()), 8)
        if listener:
            listener(ParseReport(method, ParseStage.MEASURED, table_sizes, size))

        address = holder.allocate_metadata(size)
        memory = holder.universe.memory
        header = metadata.ConstMethod(memory, address)
        header.const_method_size, header.code_size = size // 8, len(bytecodes)
        header.flags = sum(table_sizes) + sum(
            {_ANNOTATION_FLAGS.get(span[0], 0) for span in attributes.spans}
        )
        method.struct.const_method = address
        if listener:
            self._attach(memory, address)
            method.const_method, self.is_filled = self, False
            listener(ParseReport(method, ParseStage.ALLOCATED, table_sizes, size))
            del self.is_filled

        memory.write(address + _HEADER_SIZE, bytecodes + line_number_table)
        end = address + size
        for flag, table in reversed(tables.items()):
            memory.write(end - len(table), table)
            if flag == Flag.EXCEPTION_TABLE:
                header.exception_table, header.exception_table_end = end - len(table), end - 2
            end -= len(table)

        parameter_slots = method.size_of_parameters
        max_stack, max_locals = (code.max_stack, code.max_locals) if code else (0, parameter_slots)
        header.constants = holder.constants.address
        # One more operand for a call site's appendix, and a monitor for a synchronized method.
        header.frame_size = FIXED_FRAME_SIZE + SLOT * (max_locals + max_stack + 1) + BasicObjectLock.SIZE
        header.name_index, header.signature_index = method.info.get_name_and_type_indexes(
            attributes.constants
        )
        header.method_idnum = method.index
        header.max_stack, header.max_locals, header.size_of_parameters = (
            max_stack,
            max_locals,
            parameter_slots,
        )
        self._attach(memory, address)
        if listener:
            listener(ParseReport(method, ParseStage.FILLED, table_sizes, size))

    def _attach(self, memory: Memory, address: int) -> None:
        self._memory = memory
        self.struct = metadata.ConstMethod(memory, address)
        self.code_base = address + _HEADER_SIZE
        self.code_size, self.frame_size = self.struct.code_size, self.struct.frame_size
        self.max_locals = self.struct.max_locals

    @property
    def bytecodes(self) -> memoryview:
        """A writable view of the bytecodes in metaspace, including any rewriting."""
        return self._memory.u8[self.code_base : self.code_base + self.code_size]

    def read_line_numbers(self) -> Iterator[tuple[int, int]]:
        """Yield each bci and line of the line-number table."""
        return ((bci, line) for bci, line, _ in self.read_line_entries())

    def read_line_entries(self) -> Iterator[tuple[int, int, bytes]]:
        """Yield each bci and line of the line-number table, with the bytes that encode them."""
        start = self.code_base + self.code_size
        end = self.struct.address + 8 * self.struct.const_method_size
        return _decompress_line_numbers(
            self._memory.read(start, end - start) if self.struct.flags & Flag.LINE_NUMBER_TABLE else b""
        )

    def line_number_at(self, bci: int) -> int:
        """Return the source line of `bci`, or -1 if the class file has none."""
        best_start, best_line = 0, -1
        for start, line, _ in self.read_line_entries():
            if start == bci:
                return line
            if best_start <= start < bci:
                best_start, best_line = start, line
        return best_line


def _pack_inline_tables(attributes: Attributes, code: Code | None) -> dict[int, bytes]:
    """Return the non-empty inline tables by their flag, in the order of their addresses."""
    tables: dict[int, Sequence[Sequence[int]]] = {
        Flag.LOCAL_VARIABLE_TABLE: _merge_local_variable_tables(code.attributes) if code else (),
        Flag.EXCEPTION_TABLE: code.handlers if code else (),
        Flag.CHECKED_EXCEPTIONS: attributes.read_rows("Exceptions", 1),
        Flag.METHOD_PARAMETERS: attributes.read_rows("MethodParameters", 2, count_size=1),
    }
    packed = {
        flag: struct.pack(f"<{len(rows) * len(rows[0]) + 1}H", *chain.from_iterable(rows), len(rows))
        for flag, rows in tables.items()
        if rows
    }
    if "Signature" in attributes:
        packed[Flag.GENERIC_SIGNATURE] = struct.pack("<H", attributes.read_index("Signature"))
    return packed


def _merge_local_variable_tables(attributes: Attributes) -> list[tuple[int, ...]]:
    """Return the rows of both local-variable tables as start, length, name, descriptor, signature and slot."""
    signatures = {(*row[:3], row[4]): row[3] for row in attributes.read_rows("LocalVariableTypeTable", 5)}
    return [
        (start, length, name, descriptor, signatures.get((start, length, name, slot), 0), slot)
        for start, length, name, descriptor, slot in attributes.read_rows("LocalVariableTable", 5)
    ]


# Line numbers are (bci, line) differences. A small pair takes one byte: five bits and three. Any other is an
# escape byte and two variable-length integers. A zero byte ends the table.
_ESCAPE = 0xFF

# The integers are in Pack200's UNSIGNED5 coding, with the sign in the lowest bit. The value is the sum of
# byte[i] * 64**i, and the first byte below 192 is the last.
_FIRST_CONTINUATION_BYTE, _BITS_PER_BYTE = 192, 6


def _encode_signed(value: int) -> bytearray:
    """Return `value` in the UNSIGNED5 coding."""
    remainder = ~(value << 1) if value < 0 else value << 1
    encoded = bytearray()
    while remainder >= _FIRST_CONTINUATION_BYTE:
        remainder, low_bits = divmod(remainder - _FIRST_CONTINUATION_BYTE, 1 << _BITS_PER_BYTE)
        encoded.append(_FIRST_CONTINUATION_BYTE + low_bits)
    encoded.append(remainder)
    return encoded


def _decode_signed(stream: bytes, start: int) -> tuple[int, int]:
    """Return the integer at index `start` of `stream`, and the index that follows it."""
    total, position = stream[start], start
    while stream[position] >= _FIRST_CONTINUATION_BYTE:
        position += 1
        total += stream[position] << _BITS_PER_BYTE * (position - start)
    return ~(total >> 1) if total & 1 else total >> 1, position + 1


def _compress_line_numbers(rows: list[tuple[int, ...]]) -> bytes:
    """Return the compressed table for `rows`, which are pairs of bci and line."""
    stream, last_bci, last_line = bytearray(), 0, 0
    for bci, line in rows:
        bci_delta, line_delta = bci - last_bci, line - last_line
        if 0 <= line_delta < 8 and 0 < bci_delta << 3 | line_delta < _ESCAPE:
            stream.append(bci_delta << 3 | line_delta)
        elif bci_delta or line_delta:  # a repeated row is dropped
            stream.append(_ESCAPE)
            stream += _encode_signed(bci_delta) + _encode_signed(line_delta)
        last_bci, last_line = bci, line
    return bytes(stream + b"\0") if rows else b""


def _decompress_line_numbers(stream: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Yield each bci and line of the compressed table `stream`, with the bytes that encode them."""
    position = bci = line = 0
    while position < len(stream) and (byte := stream[position]):
        start, position = position, position + 1
        bci_delta, line_delta = byte >> 3, byte & 7
        if byte == _ESCAPE:
            bci_delta, position = _decode_signed(stream, position)
            line_delta, position = _decode_signed(stream, position)
        bci, line = bci + bci_delta, line + line_delta
        yield bci, line, stream[start:position]

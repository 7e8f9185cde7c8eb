"""The two views of a class file: the javap listing and the annotated hex dump."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator

from asm.listing_text import Role, Row, Span
from jvm.classfile.attributes import Attributes
from jvm.inspect.classfile.attributes import read_attribute
from jvm.inspect.classfile.cursor import ByteRange, Cursor, Line, format_error, indent_lines
from jvm.inspect.classfile.structure import read_class
from jvm.inspect.text import create_span, escape_unprintable, format_heading
from jvm.throwables import ClassFormatError, JavaError

_COMMENT_COLUMN = 40  # from the line's own indentation
_BYTES_PER_ROW = 8
_MAX_VALUE_LENGTH = 200
_MAX_SHOWN_MALFORMED_BYTES = 64
_INSTRUCTION = re.compile(r"( *\d+: )(\w+)(.*)")


class MalformedClassFileError(Exception):
    """A class file is malformed. The message names `error` and its byte offset, `position`."""

    def __init__(self, error: JavaError, position: int) -> None:
        message = escape_unprintable((error.message or "")[:_MAX_VALUE_LENGTH])
        super().__init__(f"{message}, at byte {position} ({position:#x})")


def format_listing(data: bytes) -> tuple[list[Row], int]:
    """Return the rows that `javap -c -v -p` prints for the class file `data`, and the number of "Error:" lines.

    Raise MalformedClassFileError if `data` is malformed.
    """
    cursor = Cursor(data)
    try:
        lines = read_class(cursor)
    except ClassFormatError as error:
        raise MalformedClassFileError(error, cursor.position) from None
    return [_format_line(line) for line in lines], sum(line.is_error for line in lines)


def format_attributes(attributes: Attributes, names: Container[str]) -> Iterator[Row]:
    """Yield the listing's rows for those of `attributes` that are in `names`. A malformed one ends in an error line."""
    cursor = Cursor(attributes.constants.data)
    cursor.constants, cursor.version = attributes.constants, (attributes.constants.major_version, 0)
    for name, cursor.position, cursor.end in attributes.spans:
        try:
            if name in names:
                yield from map(
                    _format_line, indent_lines(read_attribute(cursor, name, cursor.end - cursor.position))
                )
        except ClassFormatError as error:
            yield _format_line(format_error(error.message))


def _format_line(line: Line) -> Row:
    text = escape_unprintable(line.text).rstrip(
        " "
    )  # javap ends no line in a space, even within a string constant
    row = [Span(Role.PLAIN, " " * line.indent if text else "")]
    if line.role is Role.MNEMONIC and (match := _INSTRUCTION.fullmatch(text)):
        row += Span(Role.ADDRESS, match[1]), Span(Role.MNEMONIC, match[2]), Span(Role.OPERANDS, match[3])
    else:
        row.append(Span(line.role, text))
    if line.comment is not None:
        row += (
            Span(Role.PLAIN, " " * max(1, _COMMENT_COLUMN - len(text))),
            create_span(Role.ANNOTATION, f"// {line.comment}".rstrip(" ")),
        )
    return row


def format_hex_dump(data: bytes) -> tuple[list[Row], MalformedClassFileError | None]:
    """Return rows that annotate each byte of the class file `data`, and the error if it is malformed.

    After an error, the rows end with the first bytes that could not be read.
    """
    cursor, failure = Cursor(data), None
    try:
        read_class(cursor)
    except ClassFormatError as error:
        failure = MalformedClassFileError(error, cursor.position)
        if size := min(len(data) - cursor.position, _MAX_SHOWN_MALFORMED_BYTES):
            cursor.byte_ranges.append(
                ByteRange(cursor.position, cursor.position + size, 0, "damaged from here on")
            )
    rows = [row for byte_range in cursor.byte_ranges for row in _format_byte_range(data, byte_range)]
    return [format_heading(f"offset  {'bytes':{3 * _BYTES_PER_ROW}} meaning"), *rows], failure


def _format_byte_range(data: bytes, byte_range: ByteRange) -> Iterator[Row]:
    value = byte_range.value[:_MAX_VALUE_LENGTH].rstrip() + (
        "..." if len(byte_range.value) > _MAX_VALUE_LENGTH else ""
    )
    name = create_span(
        Role.LABEL if byte_range.start == byte_range.end else Role.PLAIN,
        "  " * byte_range.depth + byte_range.name,
    )
    annotation_spans = [name, create_span(Role.ANNOTATION, f"  {value}")] if value else [name]
    for start in range(byte_range.start, max(byte_range.end, byte_range.start + 1), _BYTES_PER_ROW):
        hex_bytes = data[start : min(start + _BYTES_PER_ROW, byte_range.end)].hex(" ")
        offset = Span(Role.ADDRESS, f"{start:06x}  " if hex_bytes else " " * 8)
        yield [
            offset,
            Span(Role.BYTES, hex_bytes.ljust(3 * _BYTES_PER_ROW + 1) if annotation_spans else hex_bytes),
            *annotation_spans,
        ]
        annotation_spans = []

"""Read a class file sequentially, and record the name and value of each range of bytes.

The listing's functions read through a Cursor and yield Lines, so one pass produces both the listing and the
annotations of the hex view.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from asm.listing_text import Role
from jvm.classfile.constants import Constants
from jvm.inspect.classfile.constants import format_constant
from jvm.inspect.classfile.flags import FlagNames, format_flags
from jvm.throwables import ClassFormatError
from templates.layouts.metadata import Tag

MAX_NESTING = 64  # the depth limit for attributes and annotations


class Line(NamedTuple):
    """One line of the listing. `comment` follows `text` after "//"."""

    text: str
    comment: str | None = None
    indent: int = 0
    role: Role = Role.PLAIN
    is_error: bool = False


def format_error(message: object) -> Line:
    """Return the line for a recoverable error. It precedes the line that it concerns, and is never indented."""
    return Line(f"Error: {message}", role=Role.CHANGED, is_error=True)


def indent_lines(lines: Iterable[Line], columns: int = 2) -> Iterator[Line]:
    """Yield `lines` with each one, except for errors, indented by `columns` more columns."""
    return (line if line.is_error else line._replace(indent=line.indent + columns) for line in lines)


class ByteRange(NamedTuple):
    """The name and value of the bytes from `start` to `end`. An empty range is the title of a structure."""

    start: int
    end: int
    depth: int
    name: str
    value: str = ""


class Constant(NamedTuple):
    pool_index: int
    text: str
    symbol: str  # the raw text of a Utf8, Class, Module or Package, without quotes or escapes

    @property
    def java_name(self) -> str:
        return self.symbol.replace("/", ".")

    def __str__(self) -> str:
        return f"#{self.pool_index}"


class Cursor:
    """A read position in the class file `data`.

    Each `read_*` method advances it and records a ByteRange with the item's `name` in the JVMS. All methods
    raise ClassFormatError if the file is malformed.
    """

    constants: Constants  # set once the constant pool has been read
    this_class = 0
    version = (0, 0)  # major and minor
    parameter_count = 0  # of the method that is being read, its receiver included

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.position = 0
        self.end = len(data)  # of the file, or of the attribute that is being read
        self.byte_ranges: list[ByteRange] = []
        self._depth = 0

    def peek(self, size: int, name: str) -> bytes:
        """Return the next `size` bytes without advancing."""
        if self.position + size > self.end:
            container = "file" if self.end == len(self.data) else "attribute"
            raise ClassFormatError(f"The {container} ends within {name}")
        return self.data[self.position : self.position + size]

    def read_bytes(self, size: int, name: str, value: str = "") -> bytes:
        data = self.peek(size, name)
        self.byte_ranges.append(ByteRange(self.position, self.position + size, self._depth, name, value))
        self.position += size
        return data

    def read_number(self, name: str, size: int = 2) -> int:
        value = int.from_bytes(self.peek(size, name), "big")
        self.read_bytes(size, name, str(value))
        return value

    def read_flags(self, name: str, names: FlagNames) -> int:
        value = int.from_bytes(self.peek(2, name), "big")
        self.read_bytes(2, name, format_flags(value, names))
        return value

    def read_constant(self, name: str, *expected: Tag, optional: bool = False) -> Constant:
        """Read a constant pool index whose tag must be in `expected`, if given. With `optional`, it may be 0."""
        index = int.from_bytes(self.peek(2, name), "big")
        text = "" if optional and not index else format_constant(self.constants, index, *expected)
        self.read_bytes(2, name, f"#{index} {text}")
        tag = self.constants.tags[index] if index else None
        if tag in (Tag.CLASS, Tag.MODULE, Tag.PACKAGE):
            return Constant(index, text, self.constants.get_symbol(index))
        return Constant(index, text, self.constants.get_utf8(index) if tag == Tag.UTF8 else "")

    def read_range(self, count_name: str, size: int = 2) -> range:
        """Read a count of `size` bytes, and return the range of that length."""
        return range(self.read_number(count_name, size))

    def _add_title(self, text: str) -> None:
        self.byte_ranges.append(ByteRange(self.position, self.position, self._depth, text))

    @contextmanager
    def enter_structure(self, title: str) -> Iterator[None]:
        """Record `title`, and nest the byte ranges that the `with` block reads under it."""
        if self._depth >= MAX_NESTING:
            raise ClassFormatError(f"Structures nest more than {MAX_NESTING} deep")
        self._add_title(title)
        self._depth += 1
        yield
        self._depth -= 1

    @contextmanager
    def limit_length(self, size: int, name: str) -> Iterator[None]:
        """Require the `with` block to read exactly `size` bytes. `name` is used in the error message."""
        outer_end, self.end = self.end, min(self.end, self.position + size)
        expected_position = self.position + size
        yield
        if self.position != expected_position:
            raise ClassFormatError(f"Wrong length of {name}")
        self.end = outer_end

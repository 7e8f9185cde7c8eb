"""Attributes, decoded on demand. Unknown ones are skipped."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from jvm.classfile.constants import Constants

_unpack_header = struct.Struct(">HI").unpack_from
_unpack_code_header = struct.Struct(">HHI").unpack_from
_ROW_UNPACKERS = {
    column_count: struct.Struct(f">{column_count}H").iter_unpack for column_count in range(1, 6)
}

# The first class file version that defines each attribute. An older file may use the name for arbitrary data.
_FIRST_VERSIONS = {"StackMapTable": 50, "BootstrapMethods": 51, "NestHost": 55, "NestMembers": 55}
_FIRST_VERSIONS |= {"Record": 60, "PermittedSubclasses": 61}
_FIRST_VERSIONS |= dict.fromkeys(
    ("Signature", "EnclosingMethod", "LocalVariableTypeTable", "AnnotationDefault"), 49
)
_FIRST_VERSIONS |= {
    f"Runtime{visibility}{kind}Annotations": 49
    for visibility in ("Visible", "Invisible")
    for kind in ("", "Parameter", "Type")
}


def skip_attributes(data: bytes, position: int) -> int:
    """Return the offset after the attribute table that starts at `position` in `data`."""
    count = data[position] << 8 | data[position + 1]
    position += 2
    for _ in range(count):
        position += 6 + _unpack_header(data, position)[1]
    return position


class Attributes:
    """The attribute table of a class, a member or a Code attribute."""

    __slots__ = ("constants", "end", "spans")

    def __init__(
        self,
        constants: Constants,
        position: int | None,
        name_error: str = "Attribute name has bad constant pool index {}",
    ) -> None:
        """Index the table at the offset `position` in the class file of `constants`. If that is None, it is empty.

        `name_error` formats the message of the ClassFormatError for an invalid name index.
        """
        self.constants = constants
        self.spans: list[tuple[str, int, int]] = []  # each attribute's name, and its content's start and end
        if position is None:
            return
        data, version = constants.data, constants.major_version
        end = position + 2
        for _ in range(data[position] << 8 | data[position + 1]):
            index, length = _unpack_header(data, end)
            name, start, end = constants.get_utf8(index, name_error), end + 6, end + 6 + length
            if version >= _FIRST_VERSIONS.get(name, 0):
                self.spans.append((name, start, end))
        self.end: int = end

    def __contains__(self, name: str) -> bool:
        return self.find_position(name) is not None

    def find_position(self, name: str) -> int | None:
        """Return the offset of the content of the attribute `name` in the class file, or None if it is absent."""
        for attribute_name, start, _ in self.spans:
            if attribute_name == name:
                return start
        return None

    def find_span(self, name: str) -> range | None:
        """Return the offsets of the content of the attribute `name` in the class file, or None if it is absent."""
        for attribute_name, start, end in self.spans:
            if attribute_name == name:
                return range(start, end)
        return None

    def find_content(self, name: str) -> bytes | None:
        """Return the content of the attribute `name`, or None if it is absent."""
        span = self.find_span(name)
        return None if span is None else self.constants.data[span.start : span.stop]

    def iterate_contents(self, name: str) -> Iterator[bytes]:
        """Yield the content of each attribute called `name`."""
        return (
            self.constants.data[start:end]
            for attribute_name, start, end in self.spans
            if attribute_name == name
        )

    def read_index(self, name: str) -> int:
        """Return the constant pool index that the attribute `name` starts with, or 0 if it is absent."""
        return int.from_bytes((self.find_content(name) or b"")[:2], "big")

    def read_symbol(self, name: str) -> str | None:
        """Return the Utf8 constant that the attribute `name` refers to, or None if it is absent."""
        index = self.read_index(name)
        return self.constants.get_utf8(index) if index else None

    def read_rows(self, name: str, column_count: int, count_size: int = 2) -> list[tuple[int, ...]]:
        """Return the rows of the attribute `name`, a table of `column_count` u2 values per row.

        The table starts with a row count of `count_size` bytes. The rows of repeated attributes are concatenated.
        """
        rows: list[tuple[int, ...]] = []
        for attribute_name, start, end in self.spans:
            if attribute_name == name:
                rows += _ROW_UNPACKERS[column_count](self.constants.data[start + count_size : end])
        return rows

    def read_indexes(self, name: str) -> list[int]:
        """Return the constant pool indexes that the attribute `name` lists."""
        return [index for (index,) in self.read_rows(name, 1)]

    def read_annotation_types(self) -> set[str]:
        """Return the descriptors of the annotations in RuntimeVisibleAnnotations."""
        return {self.constants.get_utf8(_read_u2(annotation, 0)) for annotation in self._split_annotations()}

    def find_string_value(self, descriptor: str) -> int | None:
        """Return the constant pool index of the only string element of the annotation `descriptor`.

        Return 0 if the annotation has no string, and None if it is absent.
        """
        for annotation in self._split_annotations():
            if self.constants.get_utf8(_read_u2(annotation, 0)) == descriptor:
                return _read_u2(annotation, 7) if annotation[6:7] == b"s" else 0
        return None

    def _split_annotations(self) -> Iterator[bytes]:
        data, end = self.find_content("RuntimeVisibleAnnotations") or bytes(2), 2
        for _ in range(_read_u2(data, 0)):
            start, end = end, _skip_annotation(data, end)
            yield data[start:end]


def _read_u2(data: bytes, position: int) -> int:
    return data[position] << 8 | data[position + 1]


def _skip_annotation(data: bytes, position: int) -> int:
    pair_count, position = _read_u2(data, position + 2), position + 4
    for _ in range(pair_count):
        position = _skip_element_value(data, position + 2)
    return position


def _skip_element_value(data: bytes, position: int) -> int:
    tag, position = chr(data[position]), position + 1
    if tag == "@":
        return _skip_annotation(data, position)
    if tag != "[":
        return position + (4 if tag == "e" else 2)
    count, position = _read_u2(data, position), position + 2
    for _ in range(count):
        position = _skip_element_value(data, position)
    return position


class ExceptionHandler(NamedTuple):
    start: int
    end: int
    handler: int
    catch_type: int


class Code(NamedTuple):
    max_stack: int
    max_locals: int
    bytecodes: bytes
    handlers: list[ExceptionHandler]
    attributes: Attributes


def parse_code(constants: Constants, position: int) -> Code:
    """Parse the Code attribute whose content starts at the offset `position` in the class file of `constants`."""
    data = constants.data
    max_stack, max_locals, length = _unpack_code_header(data, position)
    table_start = position + 8 + length + 2
    table_end = table_start + 8 * _read_u2(data, table_start - 2)
    handlers = list(map(ExceptionHandler._make, _ROW_UNPACKERS[4](data[table_start:table_end])))
    attributes = Attributes(constants, table_end, "Invalid code attribute name index {}")
    return Code(max_stack, max_locals, data[position + 8 : table_start - 2], handlers, attributes)


class BootstrapMethod(NamedTuple):
    method_handle: int
    arguments: tuple[int, ...]


def parse_bootstrap_methods(attributes: Attributes) -> list[BootstrapMethod]:
    data = attributes.find_content("BootstrapMethods") or bytes(2)
    methods, position = [], 2
    for _ in range(_read_u2(data, 0)):
        method_handle, count = struct.unpack_from(">HH", data, position)
        methods.append(BootstrapMethod(method_handle, struct.unpack_from(f">{count}H", data, position + 4)))
        position += 4 + 2 * count
    return methods


class RecordComponent(NamedTuple):
    name: str
    descriptor: str
    attributes: Attributes


def parse_record(attributes: Attributes) -> list[RecordComponent] | None:
    """Return the components of the Record attribute in `attributes`, or None if it is absent."""
    constants, start = attributes.constants, attributes.find_position("Record")
    if start is None:
        return None
    components, position = [], start + 2
    for _ in range(_read_u2(constants.data, start)):
        name, descriptor = struct.unpack_from(">HH", constants.data, position)
        components.append(
            RecordComponent(
                constants.get_utf8(name, "Invalid constant pool index {} for name in Record attribute"),
                constants.get_utf8(
                    descriptor, "Invalid constant pool index {} for descriptor in Record attribute"
                ),
                Attributes(constants, position + 4, "Invalid Record attribute name index {}"),
            )
        )
        position = skip_attributes(constants.data, position + 4)
    return components

"""A class file's constant pool. Parsing records only the offset of each constant, which is decoded on first use."""

from __future__ import annotations

import struct
from functools import cache
from itertools import compress
from typing import NamedTuple

from jvm.classfile.symbols import decode_symbol
from jvm.throwables import ClassFormatError
from templates.layouts.metadata import Tag

_SIZES: dict[int, int] = {Tag.INTEGER: 4, Tag.FLOAT: 4, Tag.LONG: 8, Tag.DOUBLE: 8, Tag.METHOD_HANDLE: 3}
_SIZES |= dict.fromkeys((Tag.CLASS, Tag.STRING, Tag.METHOD_TYPE, Tag.MODULE, Tag.PACKAGE), 2)
_SIZES |= dict.fromkeys((Tag.FIELDREF, Tag.METHODREF, Tag.INTERFACE_METHODREF, Tag.NAME_AND_TYPE), 4)
_SIZES |= dict.fromkeys((Tag.DYNAMIC, Tag.INVOKE_DYNAMIC), 4)
_SIZE_BY_TAG = [_SIZES.get(tag, 0) for tag in range(256)]
_NUMBER_FORMATS: dict[int, str] = {Tag.INTEGER: ">i", Tag.FLOAT: ">f", Tag.LONG: ">q", Tag.DOUBLE: ">d"}

INVALID_INDEX = "Invalid constant pool index {}"

_UTF8, _CLASS = int(Tag.UTF8), int(Tag.CLASS)  # plain ints compare faster
_unpack_two_indexes = struct.Struct(">HH").unpack_from


def get_content_size(tag: int) -> int:
    """Return the number of bytes that follow `tag` in a constant, or 0 for Utf8 (variable) or an unknown tag."""
    return _SIZE_BY_TAG[tag]


@cache
def _create_tag_mask(tags: tuple[Tag, ...]) -> bytes:
    """Return a table for `bytes.translate` that maps each of `tags` to 1 and any other byte to 0."""
    return bytes(tag in tags for tag in range(256))


class MemberRef(NamedTuple):
    class_index: int
    name: str
    descriptor: str


class Constants:
    def __init__(self, data: bytes, position: int) -> None:
        """Index the constant pool whose count is at `position` in the class file `data`. Raise ClassFormatError."""
        count = data[position] << 8 | data[position + 1]
        if not count:
            raise ClassFormatError("Illegal constant pool size 0")
        position += 2
        tags, offsets = bytearray(count), [0] * count
        self._attach(data, tags, offsets)

        indexes = iter(range(1, count))
        for index in indexes:
            tags[index] = tag = data[position]
            offsets[index] = position = position + 1
            if tag == _UTF8:
                position += 2 + (data[position] << 8 | data[position + 1])
            elif size := _SIZE_BY_TAG[tag]:
                position += size
                if size == 8:
                    next(indexes, None)  # a long or double takes two indexes
            else:
                raise ClassFormatError(f"Unknown constant tag {tag}")
        self.end = position

    def _attach(self, data: bytes, tags: bytearray, offsets: list[int]) -> None:
        self.data = data
        self.major_version = data[6] << 8 | data[7]
        self.tags = tags
        self.offsets = offsets  # of each constant's content, after its tag
        self._symbols: list[str | None] = [None] * len(tags)
        self._members: dict[int, MemberRef] = {}

    def __len__(self) -> int:
        return len(self.tags)

    def get_utf8(self, index: int, index_error: str = INVALID_INDEX) -> str:
        """Return the Utf8 constant at `index`.

        If there is none, raise ClassFormatError with the message `index_error`, formatted with `index`.
        """
        text = self._symbols[index] if index < len(self._symbols) else None
        if text is None:
            data, start = self.data, self._get_offset(index, _UTF8, index_error) + 2
            end = start + (data[start - 2] << 8 | data[start - 1])
            text = self._symbols[index] = decode_symbol(data[start:end])
        return text

    def _get_offset(self, index: int, tag: int, index_error: str) -> int:
        if index >= len(self.tags) or self.tags[index] != tag:
            raise ClassFormatError(index_error.format(index))
        return self.offsets[index]

    def get_symbol(self, index: int) -> str:
        """Return the symbol of the Class, String, MethodType, Module or Package constant at `index`."""
        offset = self.offsets[index]
        return self.get_utf8(self.data[offset] << 8 | self.data[offset + 1])

    def get_class_name(self, index: int, index_error: str = INVALID_INDEX) -> str:
        """Return the name of the Class constant at `index`, or raise ClassFormatError with `index_error`."""
        self._get_offset(index, _CLASS, index_error)
        return self.get_symbol(index)

    def get_number(self, index: int) -> int | float:
        value: int | float = struct.unpack_from(
            _NUMBER_FORMATS[self.tags[index]], self.data, self.offsets[index]
        )[0]
        return value

    def get_bits(self, index: int) -> int:
        """Return the raw bits of the numeric constant at `index`, which preserve a NaN's payload."""
        offset = self.offsets[index]
        return int.from_bytes(self.data[offset : offset + _SIZE_BY_TAG[self.tags[index]]], "big")

    def get_name_and_type(self, index: int) -> tuple[str, str]:
        name, descriptor = _unpack_two_indexes(self.data, self.offsets[index])
        return self.get_utf8(name), self.get_utf8(descriptor)

    def get_member(self, index: int) -> MemberRef:
        """Return the field or method reference at `index`.

        For a dynamic constant or call site, its `class_index` is the index of the bootstrap method.
        """
        member = self._members.get(index)
        if member is None:
            class_index, name_and_type = _unpack_two_indexes(self.data, self.offsets[index])
            member = self._members[index] = MemberRef(class_index, *self.get_name_and_type(name_and_type))
        return member

    def get_method_handle(self, index: int) -> tuple[int, int]:
        """Return the reference kind and the member's index of the MethodHandle constant at `index`."""
        return struct.unpack_from(">BH", self.data, self.offsets[index])

    def find_indexes(self, *tags: Tag) -> list[int]:
        """Return the indexes of the constants that have one of `tags`, in ascending order."""
        return list(compress(range(len(self.tags)), self.tags.translate(_create_tag_mask(tags))))

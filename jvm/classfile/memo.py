"""The results that follow from one class file, memoized so that a later run need not compute them again."""

from __future__ import annotations

import marshal
from array import array
from enum import IntEnum
from functools import partial
from typing import Any

from jvm.classfile.attributes import Attributes
from jvm.classfile.constants import Constants
from jvm.classfile.parser import ClassFile, MemberInfo

_create_member_info = partial(tuple.__new__, MemberInfo)  # `MemberInfo._make` without a Python frame


class MemoPart(IntEnum):
    """The results of which a class has one. They are negative, since a ConstMethod's key is its position."""

    STRUCTURE = -1  # of the class file, after the format checks
    VERDICT = -2  # of the verifier
    FINAL_WRITES = -3
    CALL_SITES = -4


type MemoKey = (
    int | tuple[int]
)  # a MemoPart, or a method's position: alone for its ConstMethod, else its code


class ClassMemo:
    """The results for one class file. Each is a value that `marshal` can write, and contains no address."""

    __slots__ = ("is_modified", "results")

    def __init__(self, encoded: bytes | None = None) -> None:
        """Create a memo from the result of `encode`, or an empty one if `encoded` is None."""
        self.results: dict[MemoKey, Any] = {} if encoded is None else marshal.loads(encoded)
        self.is_modified = False

    def store(self, key: MemoKey, result: object) -> None:
        self.results[int(key) if isinstance(key, MemoPart) else key] = result
        self.is_modified = True

    def encode(self) -> bytes:
        return marshal.dumps(self.results)


def encode_structure(file: ClassFile) -> bytes:
    """Return what the parser and the format checker have found in `file`. It omits the constants' values."""
    constants = file.constants
    return marshal.dumps(
        (
            (bytes(constants.tags), array("I", constants.offsets).tobytes(), constants.end),
            (file.minor_version, file.major_version, int(file.access_flags), file.this_class, file.name),
            (file.super_class, file.super_name, file.interfaces, file.interface_names),
            [(int(field.access_flags), *field[1:]) for field in file.fields],
            [(int(method.access_flags), *method[1:]) for method in file.methods],
            file.attributes_position,
        )
    )


class MemoizedClassFile(ClassFile):
    """The class file `data`, which is not parsed again: `structure` is what `encode_structure` returned for it."""

    def __init__(self, data: bytes, expected_name: str | None, structure: bytes) -> None:
        pool, header, supertypes, fields, methods, self.attributes_position = marshal.loads(structure)
        self.data, self._code, self.expected_name = data, {}, expected_name or "<Unknown>"
        self.constants = _MemoizedConstants(data, *pool)
        self.minor_version, self.major_version, self.access_flags, self.this_class, self.name = header
        self.super_class, self.super_name, self.interfaces, self.interface_names = supertypes
        self.fields = list(map(_create_member_info, fields))
        self.methods = list(map(_create_member_info, methods))
        self.attributes = Attributes(self.constants, self.attributes_position)


class _MemoizedConstants(Constants):
    def __init__(self, data: bytes, tags: bytes, offsets: bytes, end: int) -> None:
        self._attach(data, bytearray(tags), memoryview(offsets).cast("I").tolist())
        self.end = end

"""The class file parser. It reads the top-level structure; attributes are decoded on demand."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from jvm.classfile.attributes import Attributes, Code, parse_code, skip_attributes
from jvm.classfile.constants import Constants
from jvm.throwables import ClassFormatError, UnsupportedClassVersionError

MAGIC = 0xCAFEBABE
MIN_VERSION, MAX_VERSION = 45, 69
PREVIEW_MINOR_VERSION = 0xFFFF
_FIRST_VERSION_WITH_PREVIEWS = 56

_unpack_member_header = struct.Struct(">HHH").unpack_from


class FormatErrorTemplate(ClassFormatError):  # type: ignore[misc, valid-type]
    """A ClassFormatError whose message has the class's name between `prefix` and `suffix`."""

    def __init__(self, prefix: str, suffix: str = "") -> None:
        super().__init__(prefix)
        self.prefix, self.suffix = prefix, suffix


@contextmanager
def annotate_format_errors(class_name: str) -> Iterator[None]:
    """Add `class_name` to a ClassFormatError from the `with` block, and convert an out-of-bounds read into one."""
    try:
        yield
    except IndexError, struct.error:
        raise ClassFormatError("Truncated class file") from None
    except FormatErrorTemplate as error:
        raise ClassFormatError(f"{error.prefix} {class_name}{error.suffix}") from None
    except ClassFormatError as error:
        raise ClassFormatError(f"{error.message} in class file {class_name}") from None


class MemberInfo(NamedTuple):
    access_flags: int
    name: str
    descriptor: str
    position: int = 0  # of the field_info or method_info; 0 for a member that the VM injects

    def parse_attributes(self, constants: Constants) -> Attributes:
        name_error = (
            "Invalid method attribute name index {}"
            if self.descriptor.startswith("(")
            else "Invalid field attribute index {}"
        )
        return Attributes(constants, self.position + 6 if self.position else None, name_error)

    def get_name_and_type_indexes(self, constants: Constants) -> tuple[int, ...]:
        return _unpack_member_header(constants.data, self.position)[1:] if self.position else (0, 0)


class ClassFile:
    def __init__(self, data: bytes, expected_name: str | None = None, max_version: int = MAX_VERSION) -> None:
        """Parse the class file `data`, whose major version may be at most `max_version`.

        Raise ClassFormatError or UnsupportedClassVersionError. `expected_name` is used only in their messages.
        """
        self.data = data
        self._code: dict[int, Code | None] = {}  # by the method's position
        self.minor_version: int
        self.major_version: int
        self.expected_name = expected_name or "<Unknown>"
        with annotate_format_errors(self.expected_name):
            magic, self.minor_version, self.major_version = struct.unpack_from(">IHH", data)
            if magic != MAGIC:
                raise ClassFormatError(f"Incompatible magic value {magic}")
            self._check_version(self.expected_name, max_version)
            self._parse_header()
        with annotate_format_errors(self.name):
            self._parse_body()

    def _check_version(self, name: str, max_version: int) -> None:
        major, minor = self.major_version, self.minor_version
        name_and_version = f"{name} (class file version {major}.{minor})"
        if major < MIN_VERSION:
            raise UnsupportedClassVersionError(
                f"{name_and_version} was compiled with an invalid major version"
            )
        if major > max_version:
            raise UnsupportedClassVersionError(
                f"{name} has been compiled by a more recent version of the Java Runtime (class file version "
                f"{major}.{minor}), this version of the Java Runtime only recognizes class file versions "
                f"up to {max_version}.0"
            )
        if self.uses_preview_features and major != max_version:
            raise UnsupportedClassVersionError(
                f"{name_and_version} was compiled with preview features that are unsupported. This version of the Java "
                f"Runtime only recognizes preview features for class file version {max_version}.{minor}"
            )
        if major >= _FIRST_VERSION_WITH_PREVIEWS and minor not in (0, PREVIEW_MINOR_VERSION):
            raise UnsupportedClassVersionError(
                f"{name_and_version} was compiled with an invalid non-zero minor version"
            )

    @property
    def uses_preview_features(self) -> bool:
        return (
            self.major_version >= _FIRST_VERSION_WITH_PREVIEWS and self.minor_version == PREVIEW_MINOR_VERSION
        )

    def get_code(self, method: MemberInfo, attributes: Attributes | None = None) -> Code | None:
        """Return the Code attribute of `method`, or None. `attributes` are the method's, if already parsed.

        The result is cached, because the format checker, the verifier, the Rewriter and the ConstMethod all read it.
        """
        if method.position not in self._code:
            start = (attributes or method.parse_attributes(self.constants)).find_position("Code")
            self._code[method.position] = None if start is None else parse_code(self.constants, start)
        return self._code[method.position]

    def _parse_header(self) -> None:
        self.constants = constants = Constants(self.data, 8)
        self.access_flags: int
        self.access_flags, self.this_class = struct.unpack_from(">HH", self.data, constants.end)
        self.name = constants.get_class_name(self.this_class, "Invalid this class index {} in constant pool")

    def _parse_body(self) -> None:
        data, constants = self.data, self.constants
        self.super_class, count = struct.unpack_from(">HH", data, constants.end + 4)
        self.super_name = (
            constants.get_class_name(self.super_class, "Invalid superclass index {}")
            if self.super_class
            else None
        )
        self.interfaces: tuple[int, ...] = struct.unpack_from(f">{count}H", data, constants.end + 8)
        self.interface_names = [
            constants.get_class_name(index, "Interface name has bad constant pool index {}")
            for index in self.interfaces
        ]

        self.attributes_position = position = self._parse_fields_and_methods(constants.end + 8 + 2 * count)
        end = skip_attributes(data, position)
        if end > len(data):
            raise IndexError
        if end < len(data):
            raise FormatErrorTemplate("Extra bytes at the end of class file")
        self.attributes = Attributes(constants, position)

    def _parse_fields_and_methods(self, position: int) -> int:
        self.fields, position = self._parse_members(position, "Invalid constant pool index {} for field")
        self.methods, position = self._parse_members(position, "Illegal constant pool index {} for method")
        return position

    def _parse_members(self, position: int, index_error: str) -> tuple[list[MemberInfo], int]:
        name_error, descriptor_error = f"{index_error} name", f"{index_error} signature"
        data, utf8 = self.data, self.constants.get_utf8
        count = data[position] << 8 | data[position + 1]
        position += 2
        members = []
        for _ in range(count):
            access_flags, name, descriptor = _unpack_member_header(data, position)
            members.append(
                MemberInfo(access_flags, utf8(name, name_error), utf8(descriptor, descriptor_error), position)
            )
            position = skip_attributes(data, position + 6)
        return members, position

"""Format constants as javap does."""

from __future__ import annotations

import re
import struct
lazy from unicodedata import category

from jvm.classfile.constants import Constants
from jvm.inspect.numbers import format_floating_point
from jvm.inspect.text import escape_unprintable, quote_text
from jvm.throwables import ClassFormatError
from templates.kinds import DOUBLE, FLOAT
from templates.layouts.metadata import Tag

MEMBER_TAGS = (Tag.FIELDREF, Tag.METHODREF, Tag.INTERFACE_METHODREF)
DYNAMIC_TAGS = (Tag.DYNAMIC, Tag.INVOKE_DYNAMIC)
NUMBER_TAGS = (Tag.INTEGER, Tag.FLOAT, Tag.LONG, Tag.DOUBLE)

_REFERENCE_KINDS = (
    *("getField", "getStatic", "putField", "putStatic"),
    *("invokeVirtual", "invokeStatic", "invokeSpecial", "newInvokeSpecial", "invokeInterface"),
)
_ASCII_NAME = re.compile(r"[A-Za-z_$][\w$]*(?:/[A-Za-z_$][\w$]*)*", re.ASCII)
# Unicode categories, as in Character.isJavaIdentifierStart and isJavaIdentifierPart.
_IDENTIFIER_START = {"Lu", "Ll", "Lt", "Lm", "Lo", "Nl", "Sc", "Pc"}
_IDENTIFIER_PART = _IDENTIFIER_START | {"Nd", "Mc", "Mn", "Cf"}
_IGNORABLE_CONTROL = re.compile(r"[\0-\x08\x0e-\x1b\x7f-\x9f]")


def get_tag_name(tag: int) -> str:
    """Return the name of `tag` in the JVMS, without the prefix CONSTANT_."""
    return Tag(tag).name.title().replace("_", "")


def get_reference_kind_name(kind: int) -> str:
    if not 1 <= kind <= len(_REFERENCE_KINDS):
        raise ClassFormatError(f"Bad method handle kind {kind}")
    return f"REF_{_REFERENCE_KINDS[kind - 1]}"


def get_tag(constants: Constants, index: int, *expected: Tag) -> Tag:
    """Return the tag of the constant at `index`.

    Raise ClassFormatError if there is no such constant, or if `expected` is not empty and lacks the tag.
    """
    tag = constants.tags[index] if index < len(constants) else 0
    if not tag or (expected and tag not in expected):
        raise ClassFormatError(f"Invalid constant pool index {index}")
    return Tag(tag)


def get_referenced_indexes(constants: Constants, index: int) -> tuple[int, ...]:
    """Return the indexes (and a method handle's kind) in the constant at `index`, or () for a Utf8 or a number."""
    tag = get_tag(constants, index)
    if tag is Tag.UTF8 or tag in NUMBER_TAGS:
        return ()
    if tag is Tag.METHOD_HANDLE:
        return constants.get_method_handle(index)
    is_pair = tag in (*MEMBER_TAGS, *DYNAMIC_TAGS, Tag.NAME_AND_TYPE)
    return struct.unpack_from(">HH" if is_pair else ">H", constants.data, constants.offsets[index])


def format_constant(constants: Constants, index: int, *expected: Tag) -> str:
    """Return the text of the constant at `index`, with the constants that it refers to expanded.

    Raise ClassFormatError if an index is invalid, or if `expected` is not empty and lacks the constant's tag.
    """
    tag, parts = get_tag(constants, index, *expected), get_referenced_indexes(constants, index)
    match tag:
        case Tag.UTF8:
            return escape_unprintable(re.sub(r"""[\\"']""", r"\\\g<0>", constants.get_utf8(index)))
        case Tag.INTEGER | Tag.LONG:
            return str(constants.get_number(index)) + ("l" if tag is Tag.LONG else "")
        case Tag.FLOAT | Tag.DOUBLE:
            kind = FLOAT if tag is Tag.FLOAT else DOUBLE
            return format_floating_point(constants.get_number(index), kind) + kind.name[0]
        case Tag.STRING:
            return format_constant(constants, parts[0], Tag.UTF8)
        case Tag.METHOD_TYPE:
            return escape_unprintable(constants.get_utf8(parts[0]))
        case Tag.CLASS | Tag.MODULE | Tag.PACKAGE:
            return _format_name(constants, parts[0])
        case Tag.NAME_AND_TYPE:
            return f"{_format_name(constants, parts[0])}:{escape_unprintable(constants.get_utf8(parts[1]))}"
        case Tag.METHOD_HANDLE:
            return f"{get_reference_kind_name(parts[0])} {format_constant(constants, parts[1], *MEMBER_TAGS)}"
    owner = f"#{parts[0]}:" if tag in DYNAMIC_TAGS else f"{format_constant(constants, parts[0], Tag.CLASS)}."
    return owner + format_constant(constants, parts[1], Tag.NAME_AND_TYPE)


def _format_name(constants: Constants, index: int) -> str:
    """Return the name at `index`, in quotes unless it consists of Java identifiers."""
    name = constants.get_utf8(index)
    is_plain = _ASCII_NAME.fullmatch(name) or all(map(_is_identifier, name.removesuffix("/").split("/")))
    return escape_unprintable(name) if is_plain else quote_text(name)


def _is_identifier(text: str) -> bool:
    return (
        bool(text)
        and category(text[0]) in _IDENTIFIER_START
        and all(category(character) in _IDENTIFIER_PART for character in _IGNORABLE_CONTROL.sub("", text))
    )

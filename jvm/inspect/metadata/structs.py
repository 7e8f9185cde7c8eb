"""Format a struct in guest memory field by field, as its layout declares it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from asm.layout import Field, Struct
from asm.listing_text import Role, Row
from asm.memory import Memory
from jvm.inspect.metadata.values import describe_metadata
from jvm.inspect.text import format_table
lazy from jvm.inspect.metadata.values import Guest

_FIELD_COLUMNS = (Role.ADDRESS, Role.LABEL, Role.OPERANDS, Role.ANNOTATION)  # offset, name, value, annotation


class StructField(NamedTuple):
    """A field of a struct in guest memory, as it was when it was read."""

    offset: int
    name: str
    text: str  # the value, formatted
    annotation: str
    value: int


def format_struct(guest: Guest, struct: Struct[Memory], annotations: Mapping[Field, str]) -> Iterator[Row]:
    """Yield a row for each field that `list_struct_fields` returns for these arguments."""
    return format_struct_fields(list_struct_fields(guest, struct, annotations))


def format_struct_fields(fields: Iterable[StructField]) -> Iterator[Row]:
    return format_table(_FIELD_COLUMNS, [field[: len(_FIELD_COLUMNS)] for field in fields])


def list_struct_fields(
    guest: Guest, struct: Struct[Memory], annotations: Mapping[Field, str]
) -> list[StructField]:
    """Return the fields of `struct`, each with its entry in `annotations`.

    A field without an entry is annotated with the target of its pointer, or else with its layout's description.
    """
    cells = []
    for field in struct.FIELDS:
        if field.has_explicit_offset:  # an alias for a part of an earlier field
            continue
        for index, value in enumerate(struct.get_table(field).tolist()):
            if index and not value:
                break
            is_pointer = field.size == 8
            annotation = (
                annotations.get(field)
                or (is_pointer and describe_metadata(guest, value))
                or field.description
            )
            name = f"{field.name}[{index}]" if field.count > 1 else field.name
            value_text = (
                f"{value:#x}" if value and (is_pointer or field.name.endswith("flags")) else str(value)
            )
            cells.append(StructField(field.offset + index * field.size, name, value_text, annotation, value))
    return cells


def format_bit_names(value: int, flag_class: type) -> str:
    """Return the names of the bits that are set in `value`. `flag_class` has one mask constant per bit."""
    masks = {
        name: mask
        for name, mask in vars(flag_class).items()
        if name.isupper() and not name.endswith("_SHIFT")
    }
    return ", ".join(name.lower() for name, mask in masks.items() if value & mask)

"""Verification types (JVMS 4.10.1.2). Each describes one slot, and is a string whose first letter is its kind.

A class or an array is its descriptor: `Ljava/lang/String;`, `[I`.
"""

from __future__ import annotations

from collections.abc import Iterable

Type = str

TOP = "top"  # a slot that must not be used
INT, FLOAT, LONG, DOUBLE = "I", "F", "J", "D"
LONG_2ND, DOUBLE_2ND = "j", "d"
NULL = "null"
UNINITIALIZED_THIS = "U"
OBJECT, THROWABLE = "Ljava/lang/Object;", "Ljava/lang/Throwable;"

# Types that an instruction can require, but that no slot ever has.
ANY_REFERENCE = "?reference type"  # includes uninitialized objects
ANY_ARRAY = "?array type"
BYTE_OR_BOOLEAN_ARRAY = "?byte or boolean array type"

SECOND_HALVES = LONG_2ND, DOUBLE_2ND
OBJECT_KINDS = "L[n"  # the first letters of initialized references

_PRIMITIVE_SLOTS = {LONG: (LONG, LONG_2ND), DOUBLE: (DOUBLE, DOUBLE_2ND)} | dict.fromkeys("ZBCS", (INT,))


def create_uninitialized_type(bci: int) -> Type:
    """Return the type of the uninitialized object that the `new` at `bci` pushes."""
    return f"U{bci}"


def create_return_address_type(entry_bci: int) -> Type:
    """Return the type of the return address that a `jsr` to `entry_bci` pushes."""
    return f"R{entry_bci}"


def get_type_bci(type_: Type) -> int:
    """Return the bci in `type_`, which is the type of an uninitialized object or a return address."""
    return int(type_[1:])


def get_slot_types(descriptors: Iterable[str]) -> list[Type]:
    """Return the slot types for `descriptors`.

    A long or a double takes two slots, and smaller integers become INT.
    """
    slots: list[Type] = []
    for descriptor in descriptors:
        slots += _PRIMITIVE_SLOTS.get(descriptor) or (descriptor,)
    return slots


def get_class_name(type_: Type) -> str:
    """Return the internal name of the class or array type `type_`."""
    return type_[1:-1] if type_[0] == "L" else type_


def count_dimensions(type_: Type) -> int:
    return len(type_) - len(type_.lstrip("["))

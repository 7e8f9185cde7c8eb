"""Conversion between Python's values and the 64 bits of a stack slot."""

from __future__ import annotations

import struct
from typing import Any

from templates.kinds import BOOLEAN, BYTE, DOUBLE, FLOAT, LONG, OBJECT, SHORT, Kind
lazy from jvm.oops.universe import Universe


def to_signed(value: int, bits: int) -> int:
    """Return the lowest `bits` bits of `value` as a two's complement number."""
    sign = 1 << bits - 1
    return (value & 2 * sign - 1 ^ sign) - sign


def to_slot(kind: Kind, value: Any) -> int:
    """Return the slot's bits for `value`, which is a number, or a Handle or None if `kind` is OBJECT."""
    if kind is OBJECT:
        return value.address if value else 0
    if kind is FLOAT or kind is DOUBLE:
        return int.from_bytes(struct.pack(f"<{kind.code}", value), "little")
    if kind is BYTE or kind is SHORT:
        value = to_signed(value, 8 * kind.size)
    return int(value) & (0xFFFF_FFFF_FFFF_FFFF if kind is LONG else 0xFFFF_FFFF)


def from_slot(universe: Universe, kind: Kind, bits: int) -> Any:
    """Return the value of `kind` that a slot with `bits` holds."""
    if kind is OBJECT:
        return universe.create_handle(bits)
    value = struct.unpack_from(f"<{kind.code}", bits.to_bytes(8, "little"))[0]
    return bool(value) if kind is BOOLEAN else value

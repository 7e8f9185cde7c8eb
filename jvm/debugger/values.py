"""The value of an expression, and Java's conversions between primitive types."""

from __future__ import annotations

import ctypes
import math
import struct
from fractions import Fraction
from typing import NamedTuple

from jvm.debugger.errors import DebuggerError
from jvm.debugger.slot_types import UNKNOWN
from jvm.debugger.storage import UNKNOWN_REFERENCE, Location
from jvm.inspect.metadata.heap_objects import quote_string
from jvm.runtime.values import to_signed, to_slot
from templates.kinds import KIND_OF, PRIMITIVES
lazy from jvm.debugger.snapshot import Slot

INTEGRAL_TYPES, FLOATING_TYPES = frozenset("BSCIJ"), frozenset("FD")
NUMERIC_TYPES = INTEGRAL_TYPES | FLOATING_TYPES
PRIMITIVE_DESCRIPTORS = {kind.name: kind.descriptor for kind in PRIMITIVES}
STRING_DESCRIPTOR = "Ljava/lang/String;"
_SLOT_TYPES = PRIMITIVE_DESCRIPTORS | {"retaddr": "R", "ref": "A", "": UNKNOWN}


class Value(NamedTuple):
    type: str  # the first letter of a descriptor, A for a reference, or UNKNOWN for an address or a register
    bits: int
    declared: str = ""  # the descriptor of a reference's declared type, if it is known
    is_erased: bool = False  # whether `declared` is only the bound of a type variable
    is_constant: bool = False  # whether it is a constant expression (JLS 15.29)
    string: str | None = None  # the UTF-16 code units of a String that has no object; `bits` is then 0
    note: str = ""  # a remark to display beside the value
    location: Location | None = None  # of the variable that it was read from

    @property
    def constant_text(self) -> str:
        """`string` as a Java literal, or "" if this is no such String."""
        return "" if self.string is None else quote_string(self.string)

    @property
    def type_name(self) -> str:
        """The type as an error message names it."""
        if self.type in KIND_OF:
            return KIND_OF[self.type].name
        return "a reference" if self.type == "A" else "an address"

    def require_bits(self) -> int:
        """Return `bits`. Raise DebuggerError for a String that has no object."""
        if self.string is None:
            return self.bits
        if self.is_constant:
            raise DebuggerError(f"the constant {self.constant_text} has no object until its class is linked")
        raise DebuggerError(f"{self.constant_text} has no object, because evaluation allocates nothing")


def make_value(descriptor: str, bits: int) -> Value:
    if descriptor[0] not in "L[":
        return Value(descriptor, bits)
    return Value("A", bits, "" if descriptor == UNKNOWN_REFERENCE else descriptor)


def make_string(text: str, *, is_constant: bool = False) -> Value:
    return Value("A", 0, STRING_DESCRIPTOR, is_constant=is_constant, string=text)


def make_boolean(is_true: object) -> Value:
    return Value("Z", int(bool(is_true)))


def make_number(type_: str, number: int | float | Fraction) -> Value:
    """Return `number` as a value of `type_`. It is rounded for a floating-point type, and otherwise wraps around."""
    if type_ in FLOATING_TYPES:
        return Value(
            type_, to_slot(KIND_OF[type_], _round_to_float(number) if type_ == "F" else float(number))
        )
    return Value(type_, int(number) % (1 << (64 if type_ == UNKNOWN else 8 * KIND_OF[type_].size)))


def _round_to_float(number: int | float | Fraction) -> float:
    """Return the float nearest to `number`. The intermediate double is rounded to odd, to avoid double rounding."""
    double = float(number)
    if not isinstance(number, float) and double != number and not struct.pack("<d", double)[0] & 1:
        double = math.nextafter(double, math.inf if number > double else -math.inf)
    return ctypes.c_float(double).value


def to_descriptor(type_name: str) -> str:
    """Return the descriptor of `type_name`, which is in Java's notation."""
    element = type_name.partition("[")[0]
    return "[" * type_name.count("[") + PRIMITIVE_DESCRIPTORS.get(element, f"L{element.replace('.', '/')};")


def read_slot_value(slot: Slot) -> Value | None:
    """Return the value in `slot`, or None if it is unset, dead or a consumed argument."""
    if slot.text.startswith("("):
        return None
    if slot.type in _SLOT_TYPES:
        return Value(_SLOT_TYPES[slot.type], slot.bits)
    return Value("A", slot.bits, to_descriptor(slot.type))


def to_integer(value: Value) -> int:
    """Return `value` as an integer. Raise DebuggerError if it is a boolean or a floating-point number."""
    if value.type in FLOATING_TYPES or value.type == "Z":
        raise DebuggerError(f"expected an integer or an address, not a {value.type_name}")
    if value.type not in INTEGRAL_TYPES:
        return to_signed(value.require_bits(), 64)
    width = 8 * KIND_OF[value.type].size
    return value.bits % (1 << width) if value.type == "C" else to_signed(value.bits, width)


def to_number(value: Value) -> int | float:
    """Return the numeric `value` as a Python number."""
    if value.type not in FLOATING_TYPES:
        return to_integer(value)
    return float(struct.unpack_from(f"<{KIND_OF[value.type].code}", value.bits.to_bytes(8, "little"))[0])


def to_boolean(value: Value, subject: str) -> bool:
    """Return the boolean `value`. Otherwise raise DebuggerError, which names `subject` as what needs it."""
    if value.type != "Z":
        raise DebuggerError(f"{subject} needs a boolean, not {value.type_name}")
    return bool(value.bits % 256)


def convert_primitive(value: Value, target: str) -> Value:
    """Cast `value` to the primitive type whose descriptor is `target` (JLS 5.1.2 and 5.1.3)."""
    if value.type == target:
        return Value(target, value.bits, is_constant=value.is_constant)
    if value.type in ("A", "Z") or target == "Z":
        source = "a reference" if value.type == "A" else "a boolean" if value.type == "Z" else "a number"
        raise DebuggerError(f"{source} cannot be cast to {KIND_OF[target].name}")
    number = to_number(value)
    if isinstance(number, float) and target not in FLOATING_TYPES:
        limit = 1 << (
            63 if target == "J" else 31
        )  # it saturates as a long or an int, and only then is narrowed
        number = 0 if math.isnan(number) else int(max(-limit, min(number, limit - 1)))
    return make_number(target, number)._replace(is_constant=value.is_constant)


def is_representable_constant(value: Value, target: str) -> bool:
    """Return whether `value` is a constant that Java narrows to the byte, short or char `target` without a cast."""
    is_candidate = value.is_constant and value.type in ("B", "S", "C", "I") and target in ("B", "S", "C")
    return is_candidate and to_integer(convert_primitive(value, target)) == to_integer(value)


def is_widening(source: str, target: str) -> bool:
    """Return whether Java converts the primitive type `source` to `target` without a cast (JLS 5.1.2)."""
    order = "BSIJFD"
    return (
        source in NUMERIC_TYPES
        and target in order
        and order.find(target) > order.find(source.replace("C", "S"))
    )

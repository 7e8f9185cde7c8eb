"""Java's operators on primitive values (JLS 15.15 to 15.25). An address or a register counts as a long."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from jvm.debugger.errors import DebuggerError
from jvm.debugger.slot_types import UNKNOWN
from jvm.debugger.values import (
    FLOATING_TYPES,
    NUMERIC_TYPES,
    Value,
    convert_primitive,
    is_representable_constant,
    make_boolean,
    make_number,
    to_boolean,
    to_integer,
    to_number,
)

type _Function = Callable[[Any, Any], Any]

_COMPARISONS: dict[str, _Function] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_EQUALITIES: dict[str, _Function] = {"==": operator.eq, "!=": operator.ne}
_BITWISE: dict[str, _Function] = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
_ARITHMETIC: dict[str, _Function] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_SHIFTS = ("<<", ">>", ">>>")
_WIDEST_FIRST = ("D", "F", UNKNOWN, "J")


class DivisionByZeroError(DebuggerError):
    """An integer division by zero. `result_type` is the type that its result would have had."""

    def __init__(self, message: str, result_type: str = "I") -> None:
        super().__init__(message)
        self.result_type = result_type


def _is_number(value: Value) -> bool:
    return value.type in NUMERIC_TYPES or value.type == UNKNOWN


def promote_types(*values: Value) -> str:
    """Return the type to which numeric promotion converts `values` (JLS 5.6)."""
    return next((type_ for type_ in _WIDEST_FIRST if any(each.type == type_ for each in values)), "I")


def _promote(value: Value, type_: str) -> Any:
    return to_number(convert_primitive(value, type_) if type_ in FLOATING_TYPES else value)


def apply_unary(symbol: str, operand: Value) -> Value:
    """Return the result of the prefix operator `symbol`. Raise DebuggerError if `operand` has the wrong type."""
    if symbol == "!":
        result = make_boolean(not to_boolean(operand, "the operator !"))
    elif not _is_number(operand) or (symbol == "~" and operand.type in FLOATING_TYPES):
        raise DebuggerError(f"the operator {symbol} cannot be applied to {operand.type_name}")
    else:
        number = _promote(operand, type_ := promote_types(operand))
        result = make_number(type_, ~number if symbol == "~" else -number if symbol == "-" else number)
    return result._replace(is_constant=operand.is_constant)


def apply_binary(symbol: str, left: Value, right: Value) -> Value:
    """Return the result of the infix operator `symbol`. Raise DebuggerError if Java would reject it, or throw."""
    result = None
    if left.type == right.type == "Z" and (function := (_EQUALITIES | _BITWISE).get(symbol)):
        result = make_boolean(function(to_boolean(left, symbol), to_boolean(right, symbol)))
    elif _is_number(left) and _is_number(right):
        result = _apply_numeric(symbol, left, right)
    if result is None:
        raise DebuggerError(
            f"the operator {symbol} cannot be applied to {left.type_name} and {right.type_name}"
        )
    return result._replace(is_constant=left.is_constant and right.is_constant)


def _apply_numeric(symbol: str, left: Value, right: Value) -> Value | None:
    type_ = promote_types(left, right)
    first, second = _promote(left, type_), _promote(right, type_)
    if function := _COMPARISONS.get(symbol) or _EQUALITIES.get(symbol):
        return make_boolean(function(first, second))
    if function := _ARITHMETIC.get(symbol):
        return make_number(type_, function(first, second))
    if type_ in FLOATING_TYPES:
        function = {"/": _divide_floats, "%": _compute_float_remainder}.get(symbol)
        return make_number(type_, function(first, second)) if function else None
    if symbol in _SHIFTS:
        return _shift(symbol, left, second)
    if function := _BITWISE.get(symbol):
        return make_number(type_, function(first, second))
    if not second:
        raise DivisionByZeroError("division by zero: Java would throw ArithmeticException", type_)
    quotient = abs(first) // abs(second) * (1 if (first < 0) == (second < 0) else -1)
    return make_number(type_, quotient if symbol == "/" else first - quotient * second)


def _shift(symbol: str, value: Value, distance: int) -> Value:
    type_, number = promote_types(value), to_integer(value)
    width = 32 if type_ == "I" else 64
    if symbol == ">>>":
        number %= 1 << width
    return make_number(type_, number << distance % width if symbol == "<<" else number >> distance % width)


def _divide_floats(dividend: float, divisor: float) -> float:
    return dividend / divisor if divisor else dividend * math.copysign(math.inf, divisor)


def _compute_float_remainder(dividend: float, divisor: float) -> float:
    return math.fmod(dividend, divisor) if divisor and not math.isinf(dividend) else math.nan


def convert_conditional_result(chosen: Value, other: Value) -> Value:
    """Convert the `chosen` operand of ?: to the type of the whole expression, which also depends on `other`."""
    if chosen.type not in NUMERIC_TYPES or other.type not in NUMERIC_TYPES or chosen.type == other.type:
        return chosen
    for narrow, constant in ((chosen, other), (other, chosen)):
        if constant.type == "I" and is_representable_constant(constant, narrow.type):
            return convert_primitive(chosen, narrow.type)
    return convert_primitive(
        chosen, "S" if {chosen.type, other.type} == {"B", "S"} else promote_types(chosen, other)
    )

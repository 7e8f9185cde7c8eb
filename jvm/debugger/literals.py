"""Java's literals (JLS 3.10)."""

from __future__ import annotations

import math
import re
from fractions import Fraction

from jvm.debugger.errors import DebuggerError
from jvm.debugger.slot_types import UNKNOWN
from jvm.debugger.values import Value, make_number, make_string, to_number
from jvm.inspect.metadata.heap_objects import to_code_units

NUMBER_PATTERN = (
    r"0[xX][\w.]*(?:(?<=[pP])[-+]\w+)?|\.?[0-9][\w]*(?:\.(?:[0-9eEfFdD]\w*)?)?(?:(?<=[eE])[-+]\w+)?"
)
QUOTED_PATTERN = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""

_INTEGER = re.compile(
    r"(?i)(?:0x(?P<x>[0-9a-f]{1,16})|0b(?P<b>[01]{1,64})|0(?P<o>[0-7]{1,22})|(?P<d>0|[1-9][0-9]{0,19}))(?P<long>l?)"
)
_RADIXES = {"x": 16, "b": 2, "o": 8, "d": 10}
_DECIMAL_FLOAT = re.compile(
    r"(?i)(?=.*[.efd])((?:[0-9]{1,400}\.?[0-9]{0,400}|\.[0-9]{1,400})(?:e[-+]?[0-9]{1,3})?)([fd]?)"
)
_HEX_FLOAT = re.compile(r"(?i)0x(?=\.?[0-9a-f])([0-9a-f]{0,99})\.?([0-9a-f]{0,99})p([-+]?[0-9]{1,4})([fd]?)")
_ESCAPE = re.compile(r"(?s)\\(?:u+([0-9a-fA-F]{4})|([0-3][0-7]{2}|[0-7]{1,2})|(.))")
_ESCAPED_CHARACTERS = dict(zip("btnfrs\"'\\", "\b\t\n\f\r \"'\\", strict=True))
_KEYWORDS = {
    "null": Value("A", 0),
    "true": Value("Z", 1, is_constant=True),
    "false": Value("Z", 0, is_constant=True),
}


def parse_literal(token: str, *, is_negated: bool = False) -> Value | None:
    """Return the value of `token`, or None if it is no literal. `is_negated` says that a minus sign precedes it.

    An integer without a suffix that is too large for an int is an address. Raise DebuggerError if it is malformed.
    """
    if token[0] in "\"'":
        return _parse_quoted(token)
    if not re.match(r"\.?[0-9]", token):
        return _KEYWORDS.get(token)
    digits = token.replace("_", "")
    if match := _INTEGER.fullmatch(digits):
        name = next(name for name in _RADIXES if match[name])
        number, width = int(match[name], _RADIXES[name]), 64 if match["long"] else 32
        if number < ((1 << width - 1) + is_negated if name == "d" else 1 << width):
            return make_number("J" if match["long"] else "I", number)._replace(is_constant=True)
        if not match["long"] and number < 1 << 64:
            return Value(UNKNOWN, number, is_constant=True)
        raise DebuggerError(f"the number {token} is too large")
    if match := _HEX_FLOAT.fullmatch(digits):
        mantissa = Fraction(int(match[1] + match[2], 16), 16 ** len(match[2]))
        return _make_floating_literal(token, mantissa * Fraction(2) ** int(match[3]), match[4])
    if match := _DECIMAL_FLOAT.fullmatch(digits):
        return _make_floating_literal(token, Fraction(match[1]), match[2])
    raise DebuggerError(f"{token} is not a valid number")


def _make_floating_literal(token: str, number: Fraction, suffix: str) -> Value:
    type_ = "F" if suffix in ("f", "F") else "D"
    try:
        value = make_number(type_, number)
    except OverflowError:
        value = make_number(type_, math.inf)
    if math.isinf(rounded := to_number(value)) or (number and not rounded):
        raise DebuggerError(
            f"the number {token} is too {'large' if rounded else 'small'} for a {value.type_name}"
        )
    return value._replace(is_constant=True)


def _parse_quoted(token: str) -> Value:
    if len(token) < 2:
        raise DebuggerError(f"a closing {token} is missing")
    text = to_code_units(_ESCAPE.sub(_replace_escape, token[1:-1]))
    if token[0] == '"':
        return make_string(text, is_constant=True)
    if len(text) != 1:
        raise DebuggerError(f"{token} is not one char; a String has double quotes")
    return Value("C", ord(text), is_constant=True)


def _replace_escape(match: re.Match[str]) -> str:
    if match[1] or match[2]:
        return chr(int(match[1], 16) if match[1] else int(match[2], 8))
    if match[3] not in _ESCAPED_CHARACTERS:
        raise DebuggerError(f"{match[0]} is not an escape sequence of Java")
    return _ESCAPED_CHARACTERS[match[3]]

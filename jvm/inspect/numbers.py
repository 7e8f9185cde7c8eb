"""Format floating-point numbers as Java does."""

from __future__ import annotations

import math
import struct
from contextlib import suppress
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal

from templates.kinds import Kind


def format_floating_point(value: float, kind: Kind) -> str:
    """Return `value` as Float.toString or Double.toString formats it, depending on `kind`."""
    if math.isnan(value):
        return "NaN"
    sign = "-" if math.copysign(1, value) < 0 else ""
    if math.isinf(value) or not value:
        return sign + ("Infinity" if value else "0.0")
    decimal = _find_shortest_decimal(abs(value), kind.code).normalize()
    digits, suffix = f"{decimal:f}", ""
    if not -3 <= (exponent := decimal.adjusted()) < 7:
        digits, suffix = f"{decimal.scaleb(-exponent):f}", f"E{exponent}"
    return sign + digits + ("" if "." in digits else ".0") + suffix


def _find_shortest_decimal(value: float, format_code: str) -> Decimal:
    """Return the nearest of the shortest decimals that round to `value` in the `struct` format `format_code`.

    As in Java, the precision is at least two digits.
    """
    bits = struct.pack(f"<{format_code}", value)
    for precision in range(2, 17):
        for rounding in (ROUND_HALF_EVEN, ROUND_FLOOR, ROUND_CEILING):
            candidate = Context(precision, rounding).create_decimal_from_float(value)
            with suppress(OverflowError):
                if struct.pack(f"<{format_code}", float(candidate)) == bits:
                    return candidate
    return Decimal(repr(value))

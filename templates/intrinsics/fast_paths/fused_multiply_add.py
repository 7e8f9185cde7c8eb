"""Math.fma without the FMA instructions, which Unicorn lacks.

The exact product and sum are kept as pairs of doubles. The low parts are then added with rounding to odd, which
makes the last addition round as a single operation would (Boldo and Melquiond, "Emulation of FMA and correctly
rounded sums", 2008). A debugger's step preserves only xmm0 and xmm1, so intermediate values are in the red zone.
"""

import struct
from collections.abc import Callable

from asm.assembler import phase
from asm.operands import Cond, Label, Mem, Named, Xmm, qword
from asm.registers import eax, rax, rcx, rsp, xmm0, xmm1
from templates.intrinsics.table import IntrinsicMasm, fast_path
from templates.kinds import DOUBLE, FLOAT

_SUM, _ERROR, _LEFT_HIGH, _LEFT_LOW, _RIGHT_HIGH, _RIGHT_LOW, _HIGH, _LOW, _SPLITTER = (
    qword(rsp - 8 * index).named(name)
    for index, name in enumerate(
        ("sum", "error", "left high", "left low", "right high", "right low", "high", "low", "2**27 + 1"), 1
    )
)
_EXPONENT_BIAS = 1023
# Within these exponents, no partial product underflows and no sum overflows.
_MAX_FACTOR_EXPONENT, _MAX_ADDEND_EXPONENT = 450, 1000


def _compute(a: IntrinsicMasm, operation: Callable[[Xmm, Mem], None], left: Mem, right: Mem) -> None:
    """Leave the result of `operation` on `left` and `right` in xmm0."""
    a.movsd(xmm0, left)
    operation(xmm0, right)


@phase
def add_exactly(a: IntrinsicMasm, left: Mem, right: Mem) -> None:
    """Store the rounded sum of `left` and `right` in _SUM, and leave its error in xmm0 (Knuth's TwoSum)."""
    _compute(a, a.addsd, left, right)
    a.movsd(_SUM, xmm0)
    a.subsd(xmm0, left)  # the part of the sum that came from `right`
    a.movsd(xmm1, right)
    a.subsd(xmm1, xmm0)
    a.subsd(xmm0, _SUM)
    a.addsd(xmm0, left)
    a.addsd(xmm0, xmm1)


@phase
def add_rounding_to_odd(a: IntrinsicMasm, left: Mem, right: Mem) -> None:
    """Leave in xmm0 the sum of `left` and `right` if it is exact, and otherwise its neighbor with an odd last bit."""
    add_exactly(a, left, right)
    a.mov(rax, _SUM)
    a.xorps(xmm1, xmm1)
    a.ucomisd(xmm0, xmm1)
    with a.when(Cond.NOT_EQUAL):  # a NaN, which is the error of an infinite sum, compares as equal
        a.movq(rcx, xmm0)
        a.xor(rcx, rax)
        a.sar(rcx, 63)  # -1 if the sum was rounded away from zero
        a.add(rax, rcx)
        a.or_(rax, 1)
    a.movq(xmm0, rax)


@phase
def split_double(a: IntrinsicMasm, value: Mem, high: Mem, low: Mem) -> None:
    """Store `value` as the sum of `high` and `low`, which have 26 significant bits each (Veltkamp's splitting)."""
    _compute(a, a.mulsd, value, _SPLITTER)
    a.movsd(xmm1, value)
    a.subsd(xmm1, xmm0)
    a.addsd(xmm0, xmm1)
    a.movsd(high, xmm0)
    _compute(a, a.subsd, value, high)
    a.movsd(low, xmm0)


def _load_exponent(a: IntrinsicMasm, value: Mem, zero: Label | None = None) -> None:
    """Load the biased exponent of `value` into eax. Jump to `zero`, if given, for a zero of either sign."""
    a.mov(rax, value)
    a.add(rax, rax)
    if zero:
        a.jcc(Cond.ZERO, zero)
    a.shr(rax, 53)


@fast_path("fmaD")
def multiply_add_doubles(a: IntrinsicMasm) -> None:
    """Return a product plus an addend, rounded once. Very large and very small arguments take the slow path."""
    left, right, addend = a.get_arguments(DOUBLE, DOUBLE, DOUBLE)
    zero_factor = Label("the product is exact")
    for factor in (left, right):
        _load_exponent(a, factor, zero_factor)
        a.sub(eax, _EXPONENT_BIAS - _MAX_FACTOR_EXPONENT)
        a.jump_if(eax, Cond.ABOVE, 2 * _MAX_FACTOR_EXPONENT, a.slow_path)
    _load_exponent(a, addend)
    a.jump_if(eax, Cond.ABOVE, _EXPONENT_BIAS + _MAX_ADDEND_EXPONENT, a.slow_path)

    a.mov(rax, Named(int.from_bytes(struct.pack(">d", 2**27 + 1)), "2**27 + 1"))
    a.mov(_SPLITTER, rax)
    split_double(a, left, _LEFT_HIGH, _LEFT_LOW)
    split_double(a, right, _RIGHT_HIGH, _RIGHT_LOW)
    with a.phase("Dekker's exact product"):
        _compute(a, a.mulsd, left, right)
        a.movsd(_HIGH, xmm0)
        _compute(a, a.mulsd, _LEFT_HIGH, _RIGHT_HIGH)
        a.subsd(xmm0, _HIGH)
        for first, second in ((_LEFT_HIGH, _RIGHT_LOW), (_LEFT_LOW, _RIGHT_HIGH), (_LEFT_LOW, _RIGHT_LOW)):
            a.movsd(xmm1, first)
            a.mulsd(xmm1, second)
            a.addsd(xmm0, xmm1)
        a.movsd(_LOW, xmm0)
    add_exactly(a, addend, _HIGH)
    a.movsd(_ERROR, xmm0)
    a.mov(rax, _SUM)
    a.mov(_HIGH, rax)
    add_rounding_to_odd(a, _ERROR, _LOW)
    a.addsd(xmm0, _HIGH)

    with a.out_of_line(zero_factor):
        _compute(a, a.mulsd, left, right)
        a.addsd(xmm0, addend)


@fast_path("fmaF")
def multiply_add_floats(a: IntrinsicMasm) -> None:
    """Return a product plus an addend, rounded once. The product of two floats is exact as a double."""
    left, right, addend = a.get_arguments(FLOAT, FLOAT, FLOAT)
    a.cvtss2sd(xmm0, left)
    a.cvtss2sd(xmm1, right)
    a.mulsd(xmm0, xmm1)
    a.movsd(_HIGH, xmm0)
    a.cvtss2sd(xmm0, addend)
    a.movsd(_LOW, xmm0)
    add_rounding_to_odd(a, _HIGH, _LOW)
    a.cvtsd2ss(xmm0, xmm0)

"""Arithmetic that the CPU has an instruction for."""

from asm.operands import Cond, Named, Reg64
from asm.registers import rax, rcx, rdx, xmm0
from templates.intrinsics.table import IntrinsicMasm, intrinsic, intrinsic_family
from templates.kinds import DOUBLE, FLOAT, INT, LONG, Kind


@intrinsic_family(
    {"floatToRawIntBits": (FLOAT, INT), "intBitsToFloat": (INT, FLOAT)}
    | {"doubleToRawLongBits": (DOUBLE, LONG), "longBitsToDouble": (LONG, DOUBLE)}
)
def reinterpret_bits(a: IntrinsicMasm, kinds: tuple[Kind, Kind]) -> None:
    """Reinterpret the argument's bits as another type."""
    source, target = kinds
    a.load_tos(target, *a.get_arguments(source))


@intrinsic("dsqrt")
def compute_square_root(a: IntrinsicMasm) -> None:
    """Return the correctly rounded square root."""
    a.sqrtsd(xmm0, *a.get_arguments(DOUBLE))


@intrinsic_family({"divideUnsigned_l": rax, "remainderUnsigned_l": rdx})
def divide_unsigned(a: IntrinsicMasm, result: Reg64) -> None:
    """Divide two unsigned longs, and return the quotient or the remainder."""
    dividend, divisor = a.get_arguments(LONG, LONG)
    a.mov(rcx, divisor)
    a.jump_if_zero(rcx, a.slow_path)
    a.mov(rax, dividend)
    a.zero(rdx)
    a.div(rcx)
    a.materialize(rax, result)


@intrinsic_family({"numberOfLeadingZeros_i": INT, "numberOfLeadingZeros_l": LONG})
def count_leading_zeros(a: IntrinsicMasm, kind: Kind) -> None:
    """Count the zero bits above the highest set bit."""
    a.load(rax, *a.get_arguments(kind))
    a.jump_if_zero(rax, a.slow_path)
    a.bsr(rax, rax)
    a.xor(rax, 8 * kind.size - 1)


@intrinsic_family({"numberOfTrailingZeros_i": INT, "numberOfTrailingZeros_l": LONG})
def count_trailing_zeros(a: IntrinsicMasm, kind: Kind) -> None:
    """Count the zero bits below the lowest set bit."""
    a.load(rax, *a.get_arguments(kind))
    a.jump_if_zero(rax, a.slow_path)
    a.bsf(rax, rax)


@intrinsic_family({"bitCount_i": INT, "bitCount_l": LONG})
def count_bits(a: IntrinsicMasm, kind: Kind) -> None:
    """Count the set bits."""
    a.popcnt(rax.sized(kind.size), *a.get_arguments(kind))


@intrinsic_family(
    {"min": (INT, Cond.GREATER), "max": (INT, Cond.LESS)}
    | {"minL": (LONG, Cond.GREATER), "maxL": (LONG, Cond.LESS)}
)
def select_min_or_max(a: IntrinsicMasm, form: tuple[Kind, Cond]) -> None:
    """Return the minimum or the maximum of two integers."""
    kind, selects_second = form
    first, second = rax.sized(kind.size), rdx.sized(kind.size)
    for register, argument in zip((first, second), a.get_arguments(kind, kind), strict=True):
        a.mov(register, argument)
    a.cmp(first, second)
    a.cmov(selects_second, first, second)


@intrinsic_family({"iabs": INT, "labs": LONG, "fabs": FLOAT, "dabs": DOUBLE})
def compute_absolute_value(a: IntrinsicMasm, kind: Kind) -> None:
    """Return the absolute value. That of an integer's MIN_VALUE is MIN_VALUE."""
    result, original = rax.sized(kind.size), rdx.sized(kind.size)
    a.mov(result, *a.get_arguments(kind))
    if kind.is_floating:
        a.btr(result, 8 * kind.size - 1)
        a.movq(xmm0, rax)
    else:
        a.mov(original, result)
        a.neg(result)
        a.cmov(Cond.NEGATIVE, result, original)


@intrinsic_family({"rint": Named(0, "to the nearest"), "floor": Named(1, "down"), "ceil": Named(2, "up")})
def round_to_integer(a: IntrinsicMasm, mode: int) -> None:
    """Round a double to an integral value."""
    (value,) = a.get_arguments(DOUBLE)
    a.roundsd(xmm0, value, mode)

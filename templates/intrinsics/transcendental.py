"""exp, log, log10, pow, sin and cos, in fixed point.

The library's Java code differs from HotSpot's results in the last bit for one argument in ten or twenty, and
programs print that bit. HotSpot's are almost always the correctly rounded ones. 64-bit integers carry ten
bits more than a double, which is enough to compute those, and the emulator multiplies them much faster than
it does doubles.

"Qn" is an integer that represents its value divided by 2**n. A wide number has 128 bits and is in rdi:rsi.
Unusual arguments, and those that would lose precision here, take the slow path to the Java code.

Math requires semi-monotonic results. Where a function is steep, that follows from the small error. Where it
is flat, the results for adjacent arguments differ by less than the error. There every operation must itself
be monotonic, as sums and truncated products of positive numbers are, and the slow path must not be taken.
"""

from collections.abc import Sequence
from decimal import Context, Decimal
from math import factorial, isqrt

from asm.assembler import phase
from asm.operands import Cond, Label, Mem, Named, Reg64
from asm.registers import cl, dl, eax, ecx, r8, r9, r10, r11, r12, rax, rcx, rdi, rdx, rsi, xmm0, xmm1
from templates.intrinsics.table import IntrinsicMasm, intrinsic, intrinsic_family
from templates.kinds import DOUBLE
from templates.macro_assembler import THREAD

_BIAS, _FRACTION_BITS, _WORD = 1023, 52, 1 << 64
_BITS_OF_TWO = (_BIAS + 1) << _FRACTION_BITS  # the bits of 2.0
_WIDE_FRACTION_BITS = 116  # the fraction bits of a logarithm, whose other bits hold a sign and up to 1023
_MIN_EXPONENT = -80  # of a factor; below it, every power rounds to 1

_ONE = 1 << 160  # the constants below are in Q160
_LN_2, _LN_10 = (int(Context(prec=80).multiply(Context(prec=80).ln(Decimal(n)), _ONE)) for n in (2, 10))
_HALF_PI = sum((_ONE << n) * factorial(n) ** 2 // factorial(2 * n + 1) for n in range(170))  # Euler's series


def _to_fixed_point(value: int, fraction_bits: int) -> int:
    """Convert the Q160 `value` to a fixed-point number with `fraction_bits`."""
    return (value << fraction_bits) // _ONE


def _compute_taylor_term(scale: int, n: int) -> int:
    """Return `scale`**`n` / `n`!. `scale` and the result are in Q160."""
    return int(scale**n * _ONE // (_ONE**n * factorial(n)))


def _load_wide(a: IntrinsicMasm, value: int) -> None:
    """Load the Q160 `value` into rdi:rsi, in Q116."""
    high, low = divmod(_to_fixed_point(value, _WIDE_FRACTION_BITS), _WORD)
    a.mov(rdi, high)
    a.mov(rsi, low)


def _negate_wide(a: IntrinsicMasm) -> None:
    a.neg(rsi)
    a.adc(rdi, 0)
    a.neg(rdi)


def _shift_wide_right(a: IntrinsicMasm) -> None:
    """Shift rdi:rsi right by cl, which is from 1 to 63. Clobbers rax and rcx."""
    a.mov(rax, rdi)
    a.shr(rdi, cl)
    a.shr(rsi, cl)
    a.neg(ecx)
    a.shl(rax, cl)
    a.or_(rsi, rax)


def _shift_wide_far_right(a: IntrinsicMasm) -> None:
    """Shift rdi:rsi right by ecx, which is any positive number. Clobbers rax and rcx."""
    test = a.here()
    a.cmp(ecx, 63)
    with a.rarely(Cond.ABOVE, "by a word or more"):
        a.shr(rsi, 32)
        a.mov(rax, rdi)
        a.shl(rax, 32)
        a.or_(rsi, rax)
        a.shr(rdi, 32)
        a.sub(ecx, 32)
        a.jmp(test)
    _shift_wide_right(a)


@phase
def evaluate_polynomial(
    a: IntrinsicMasm, x: Reg64, coefficients: Sequence[int], *, alternating: bool = False
) -> None:
    """Evaluate a polynomial in the Q64 number `x` by Horner's method, into rax. Clobbers rdx.

    `coefficients` start with the constant term, and the result has their scale. If `alternating`, the terms
    of odd degree are subtracted.
    """
    a.sub(THREAD.remaining_work, 4 * len(coefficients))
    a.mov(rax, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        a.mul(x)
        a.mov(rax, coefficient)
        (a.sub if alternating else a.add)(rax, rdx)


@phase
def multiply_by_double(
    a: IntrinsicMasm, factor: Mem, max_exponent: int, fraction_bits: int = _WIDE_FRACTION_BITS
) -> None:
    """Multiply the unsigned rdi:rsi, which has `fraction_bits`, by the magnitude of the double `factor`.

    Leaves the product in rdi:rsi in Q64, and the exponent of `factor` in r9. Takes the slow path if that
    exponent is below _MIN_EXPONENT or above `max_exponent`. Clobbers rax, rcx, rdx and r8.
    """
    a.mov(r8, factor)
    a.lea(r9, r8 + r8)
    a.shr(r9, _FRACTION_BITS + 1)
    a.sub(r9, _BIAS)
    a.jump_if(r9, Cond.LESS, _MIN_EXPONENT, a.slow_path)
    a.jump_if(r9, Cond.GREATER, max_exponent, a.slow_path)
    a.shl(r8, 11)
    a.bts(r8, 63)  # the hidden bit
    a.mov(rax, rsi)
    a.mul(r8)
    a.mov(rsi, rdx)
    a.mov(rax, rdi)
    a.mul(r8)
    a.add(rsi, rax)
    a.adc(rdx, 0)
    a.mov(rdi, rdx)
    a.mov(ecx, fraction_bits - 65)
    a.sub(rcx, r9)
    _shift_wide_far_right(a)


@phase
def round_to_double(a: IntrinsicMasm, exponent: Reg64) -> None:
    """Round rax * 2**`exponent` to a double, and leave its bits in rax. Clobbers `exponent` and xmm0.

    rax must be below 2**63.
    """
    a.or_(rax, 1)  # a sticky bit: the truncated bits are never all zero
    a.cvtsi2sd(xmm0, rax)
    a.movq(rax, xmm0)
    a.shl(exponent, _FRACTION_BITS)
    a.add(rax, exponent)


def _return_wide(a: IntrinsicMasm, fraction_bits: int, sign: Reg64) -> None:
    """Round the unsigned rdi:rsi, which has `fraction_bits`, to a double in xmm0, with the top bit of `sign`."""
    a.jump_if_zero(rdi, a.slow_path)
    a.bsr(rcx, rdi)
    a.add(ecx, 2)
    a.lea(r9, rcx - fraction_bits)
    _shift_wide_right(a)
    a.mov(rax, rsi)
    round_to_double(a, r9)
    a.shr(sign, 63)
    a.shl(sign, 63)
    a.or_(rax, sign)
    a.movq(xmm0, rax)


@phase
def compute_logarithm(a: IntrinsicMasm, argument: Mem, ln_base: int) -> None:
    """Compute the logarithm of the double `argument`, to the base whose natural logarithm is `ln_base` in Q160.

    Leaves the magnitude in rdi:rsi in Q116, and the sign in the top bit of r12. Clobbers rax, rcx, rdx and r8
    to r11.
    With x = m * 2**e, ln m is 2 atanh((m - 1) / (m + 1)).
    """
    exponent, difference, total = r11, r8, r9
    a.mov(difference, argument)
    a.mov(exponent, difference)
    a.shr(exponent, _FRACTION_BITS)
    a.lea(rax, exponent - 1)
    a.cmp(rax, 2 * _BIAS)
    with a.rarely(Cond.ABOVE_EQUAL, "not a positive normal number"):
        a.test(exponent, exponent)
        a.jcc(Cond.NOT_ZERO, a.slow_path)
        a.bsr(rax, difference)
        a.jcc(Cond.ZERO, a.slow_path)
        a.mov(ecx, _FRACTION_BITS)  # normalize a subnormal
        a.sub(ecx, eax)
        a.shl(difference, cl)
        a.mov(exponent, 1)
        a.sub(exponent, rcx)
        a.zero(eax)
    a.add(exponent, _FRACTION_BITS)  # so that it is positive
    a.shl(rax, _FRACTION_BITS)
    a.sub(difference, rax)
    a.mov(total, Named(1 << _FRACTION_BITS, "one"))
    a.mov(rax, Named(isqrt(2 << 2 * _FRACTION_BITS), "the square root of two"))
    a.cmp(difference, rax)
    with a.when(Cond.ABOVE):  # so that m is as close to 1 as possible
        a.add(total, total)
        a.add(exponent, 1)
    a.sub(difference, total)
    a.lea(total, difference + total * 2)
    a.mov(r12, difference)
    a.zero(rsi)
    a.zero(rdi)
    a.neg(difference)
    with a.when(Cond.NOT_ZERO):
        a.cmov(Cond.NEGATIVE, difference, r12)
        _compute_atanh(a, difference, total, ln_base)
        a.test(r12, r12)
        with a.when(Cond.NEGATIVE):
            _negate_wide(a)

    log_of_two = _to_fixed_point(_LN_2 * _ONE // ln_base, _WIDE_FRACTION_BITS)
    a.mov(rax, log_of_two % _WORD)
    a.mul(exponent)
    a.mov(rcx, log_of_two // _WORD)
    a.imul(rcx, exponent)
    a.add(rdx, rcx)
    a.add(rsi, rax)
    a.adc(rdi, rdx)
    bias = (_BIAS + _FRACTION_BITS) * log_of_two
    a.mov(rax, bias % _WORD)
    a.mov(rdx, bias // _WORD)
    a.sub(rsi, rax)
    a.sbb(rdi, rdx)
    a.mov(r12, rdi)
    with a.when(Cond.NEGATIVE):
        _negate_wide(a)


def _compute_atanh(a: IntrinsicMasm, numerator: Reg64, denominator: Reg64, ln_base: int) -> None:
    """Compute 2 atanh(`numerator` / `denominator`) / `ln_base` into rdi:rsi, in Q116.

    The quotient is scaled up, so that it keeps all its bits. Clobbers rax, rcx, rdx, r10 and `numerator`.
    """
    quotient, square = numerator, r10
    a.bsr(rcx, denominator)
    a.bsr(rax, numerator)
    a.sub(ecx, eax)
    a.sub(ecx, 1)
    a.mov(rdx, numerator)
    a.shl(rdx, cl)
    a.zero(rax)
    a.div(denominator)
    a.mov(quotient, rax)
    a.mul(rax)
    a.shr(rdx, cl)
    a.shr(rdx, cl)
    a.mov(square, rdx)
    factor = 2 * _ONE * _ONE // ln_base
    scale = 64 - (factor // _ONE).bit_length()
    evaluate_polynomial(a, square, [_to_fixed_point(factor // (2 * n + 1), scale) for n in range(13)])
    a.mul(quotient)
    a.mov(rdi, rdx)
    a.mov(rsi, rax)
    a.add(ecx, 64 + scale - _WIDE_FRACTION_BITS)
    _shift_wide_far_right(a)


@phase
def compute_power_of_two(a: IntrinsicMasm, sign: Reg64) -> None:
    """Raise 2 to the power whose magnitude is rdi:rsi in Q64, and whose sign is the top bit of `sign`.

    Leaves the result in xmm0, and its bits in rax. Clobbers rcx, rdx, rsi, rdi and xmm1.
    """
    done = Label("done")
    a.jump_if(rdi, Cond.ABOVE, _BIAS + 60, a.slow_path)  # the result is 0 or infinite
    a.test(sign, sign)
    with a.when(Cond.NEGATIVE):
        _negate_wide(a)
    evaluate_polynomial(a, rsi, [_to_fixed_point(_compute_taylor_term(_LN_2, n), 63) for n in range(19)])
    a.shr(rax, 1)
    a.lea(rcx, rdi + _BIAS - 1)
    a.sub(rdi, 62)
    a.cmp(rcx, 2 * _BIAS)
    with a.rarely(Cond.ABOVE_EQUAL, "not a normal number"):
        a.jcc(Cond.GREATER_EQUAL, a.slow_path)
        a.add(rdi, 64)
        round_to_double(a, rdi)
        a.movq(xmm0, rax)
        a.mov(rax, Named((_BIAS - 64) << _FRACTION_BITS, "2 ** -64"))
        a.movq(xmm1, rax)
        a.mulsd(xmm0, xmm1)
        a.movq(rax, xmm0)
        a.jmp(done)
    round_to_double(a, rdi)
    a.movq(xmm0, rax)
    a.bind(done)


@intrinsic_family({"dlog": _ONE, "dlog10": _LN_10})
def log(a: IntrinsicMasm, ln_base: int) -> None:
    """Return the natural or the base-10 logarithm."""
    compute_logarithm(a, a.get_arguments(DOUBLE)[0], ln_base)
    _return_wide(a, _WIDE_FRACTION_BITS, r12)


@intrinsic("dexp")
def exp(a: IntrinsicMasm) -> None:
    """Return e to the power x."""
    (x,) = a.get_arguments(DOUBLE)
    _load_wide(a, _ONE * _ONE // _LN_2)
    multiply_by_double(a, x, 9)
    a.mov(r12, x)
    compute_power_of_two(a, r12)


@intrinsic("dpow")
def pow_(a: IntrinsicMasm) -> None:
    """Return x to the power y, computed as 2 to the power y * log2 x."""
    x, y = a.get_arguments(DOUBLE, DOUBLE)
    a.mov(rax, Named(_BITS_OF_TWO, "2.0"))
    a.jump_if(rax, Cond.EQUAL, y, a.slow_path)  # x * x rounds ties exactly
    a.mov(rax, y)
    a.add(rax, rax)
    a.shr(rax, _FRACTION_BITS + 1)
    a.cmp(eax, _BIAS + 30)
    with a.rarely(Cond.ABOVE, "a huge y"):
        _raise_to_huge_power(a, x, y)
        a.return_to_caller()
    compute_logarithm(a, x, _LN_2)
    multiply_by_double(a, y, 30)
    a.cmp(r9, 4)
    with a.when(Cond.GREATER):  # a large y magnifies the logarithm's error, unless the logarithm is tiny
        a.jump_if(rdi, Cond.ABOVE_EQUAL, 16, a.slow_path)
    a.xor(r12, y)
    compute_power_of_two(a, r12)
    a.mov(rcx, y)
    a.shr(rcx, 32)
    a.sub(ecx, Named((_BITS_OF_TWO >> 32) - 1, "just below 2.0"))
    a.cmp(ecx, 1)
    with a.rarely(Cond.BELOW_EQUAL, "y is almost 2"):
        _clamp_to_square(a, x)


def _raise_to_huge_power(a: IntrinsicMasm, x: Mem, y: Mem) -> None:
    """Compute `x` to the power `y` into xmm0, for |y| of 2**31 or more.

    There the library's code has errors of hundreds of ulps. Unless the result is 0 or infinite, |x| is 1 + d
    with |d| below 2**-19, so log2 |x| is d * (1 - d/2 + ...) / ln 2.
    """
    distance, sign = r10, r11  # |d| in Q53, and the result's sign bit
    a.zero(sign)
    a.mov(r12, x)
    a.btr(r12, 63)
    with a.when(Cond.BELOW):  # a negative x needs an integral y, and an odd one keeps the sign
        a.cvttsd2si(sign, y)
        a.cvtsi2sd(xmm0, sign)
        a.movq(rax, xmm0)
        a.jump_if(rax, Cond.NOT_EQUAL, y, a.slow_path)
        a.shl(sign, 63)
    a.mov(rax, Named(_BIAS << _FRACTION_BITS, "1.0"))
    a.sub(r12, rax)
    a.lea(distance, r12 + r12)
    with a.when(Cond.NEGATIVE):
        a.mov(distance, r12)
        a.neg(distance)
    a.mov(r8, distance)
    a.shr(r8, 53 - 19)
    a.jcc(Cond.NOT_ZERO, a.slow_path)

    log2_e = _ONE * _ONE // _LN_2
    a.mov(r8, distance)
    a.shl(r8, 64 - 53)
    a.mov(r9, r12)
    a.shr(r9, 63)
    for is_above_one in a.cases(r9, {0: True, 1: False}, "below 1"):
        evaluate_polynomial(
            a, r8, [_to_fixed_point(log2_e // n, 63) for n in (2, 3, 4, 5)], alternating=is_above_one
        )
        a.mul(distance)
        a.mov(rdi, rdx)
        a.mov(rsi, rax)
        a.mov(ecx, 63 + 53 - 90)
        _shift_wide_right(a)
        if is_above_one:
            _negate_wide(a)
    high, low = divmod(_to_fixed_point(log2_e, 90), _WORD)
    a.mov(rax, low)
    a.add(rax, rsi)
    a.adc(rdi, high)  # rdi:rax is log2 |x| / d in Q90
    a.mul(distance)
    a.imul(rdi, distance)
    a.add(rdi, rdx)
    a.mov(rsi, rax)

    multiply_by_double(a, y, 62, fraction_bits=90 + 53)
    a.xor(r12, y)
    compute_power_of_two(a, r12)
    a.or_(rax, sign)
    a.movq(xmm0, rax)


def _clamp_to_square(a: IntrinsicMasm, x: Mem) -> None:
    """Set xmm0 to the power whose bits are in rax, or to `x` * `x` if that power is on the wrong side of it.

    ecx is 1 if y is above 2, and the top bit of r12 is set if `x` is below 1.
    """
    done = Label("done")
    a.movsd(xmm0, x)
    a.mulsd(xmm0, xmm0)
    a.movq(rdx, xmm0)
    a.shr(r12, 63)
    a.xor(rcx, r12)  # 1 if the true power is the larger
    a.cmp(rax, rdx)
    a.setcc(Cond.ABOVE, dl)
    a.jump_if(dl, Cond.NOT_EQUAL, cl, done)
    a.movq(xmm0, rax)
    a.bind(done)


@intrinsic_family({"dsin": 0, "dcos": 1})
def sin_or_cos(a: IntrinsicMasm, quarter_turns_ahead: int) -> None:
    """Return the sine or the cosine.

    The angle is reduced to a whole number of quarter turns and a fraction. The cosine is the sine one quarter
    turn ahead.
    """
    (x,) = a.get_arguments(DOUBLE)
    _load_wide(a, _ONE * _ONE // _HALF_PI)
    multiply_by_double(a, x, 30)
    a.add(rdi, quarter_turns_ahead)
    a.mov(r12, rdi)
    a.shl(r12, 62)  # the second half of a turn is negative
    if not quarter_turns_ahead:
        a.xor(r12, x)
    a.test(rdi, 1)
    with a.when(Cond.NOT_ZERO):
        a.not_(rsi)
    a.mov(rax, rsi)
    a.shr(rax, 58)
    a.jcc(Cond.ZERO, a.slow_path)  # near a zero, too few bits are left
    near_peak, done = Label("near a peak"), Label("done")
    a.jump_if(rsi, Cond.LESS, 0, near_peak)
    _sum_sine_series(a, first_power=1)
    a.jmp(done)
    a.bind(near_peak)  # 1 minus a product that grows with the distance from the peak
    a.not_(rsi)
    _sum_sine_series(a, first_power=2)
    _negate_wide(a)
    a.btc(rdi, 63)
    a.bind(done)
    a.mov(ecx, 2)
    _shift_wide_right(a)
    _return_wide(a, 125, r12)


def _sum_sine_series(a: IntrinsicMasm, first_power: int) -> None:
    """Sum the Taylor series of sin, or of 1 - cos if `first_power` is 2, into rdi:rsi in Q127.

    Takes the angle in rsi, as a Q64 fraction of a quarter turn of at most one half. Clobbers rax, rdx and
    r10.
    """
    a.mov(rax, rsi)
    a.mul(rax)
    a.mov(r10, rdx)
    coefficients = [
        _to_fixed_point(_compute_taylor_term(_HALF_PI, 2 * n + first_power), 63) for n in range(10)
    ]
    evaluate_polynomial(a, r10, coefficients, alternating=True)
    a.mul(rsi if first_power == 1 else r10)
    a.mov(rdi, rdx)
    a.mov(rsi, rax)

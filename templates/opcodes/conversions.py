"""Conversions between primitive types."""

from asm.operands import Cond
from asm.registers import eax, rax, xmm0, xmm1
from templates.bytecodes import Op
from templates.interp_masm import Masm
from templates.kinds import BYTE, CHAR, DOUBLE, DTOS, FLOAT, FTOS, INT, ITOS, LONG, LTOS, SHORT, Kind
from templates.template_table import family, template


@family({Op.I2B: BYTE, Op.I2C: CHAR, Op.I2S: SHORT})
def narrow_int(a: Masm, kind: Kind) -> None:
    """Narrow an int to a byte, char or short."""
    a.transition(ITOS, ITOS)
    a.narrow(kind)


@template(Op.I2L)
def i2l(a: Masm) -> None:
    """Widen an int to a long."""
    a.transition(ITOS, LTOS)
    a.movsx(rax, eax)


@template(Op.L2I)
def l2i(a: Masm) -> None:
    """Keep the low 32 bits of a long."""
    a.transition(LTOS, ITOS)
    a.mov(eax, eax)


@template(Op.F2D)
def f2d(a: Masm) -> None:
    """Widen a float to a double."""
    a.transition(FTOS, DTOS)
    a.cvtss2sd(xmm0, xmm0)


@template(Op.D2F)
def d2f(a: Masm) -> None:
    """Round a double to a float."""
    a.transition(DTOS, FTOS)
    a.cvtsd2ss(xmm0, xmm0)


@family({Op.I2F: (INT, FLOAT), Op.I2D: (INT, DOUBLE), Op.L2F: (LONG, FLOAT), Op.L2D: (LONG, DOUBLE)})
def convert_to_floating(a: Masm, kinds: tuple[Kind, Kind]) -> None:
    """Round an integer to the nearest floating-point number."""
    source, target = kinds
    a.transition(source.tos, target.tos)
    a.xorps(xmm0, xmm0)  # the conversion keeps the upper bits; this breaks the dependency on them
    (a.cvtsi2ss if target is FLOAT else a.cvtsi2sd)(xmm0, rax.sized(source.size))


@family({Op.F2I: (FLOAT, INT), Op.F2L: (FLOAT, LONG), Op.D2I: (DOUBLE, INT), Op.D2L: (DOUBLE, LONG)})
def convert_to_integer(a: Masm, kinds: tuple[Kind, Kind]) -> None:
    """Truncate a floating-point number to an integer.

    Stack: ..., value -> ..., result
    Clobbers xmm1.
    NaN becomes 0, and a value that is out of range becomes MIN_VALUE or MAX_VALUE.
    """
    source, target = kinds
    a.transition(source.tos, target.tos)
    result = rax.sized(target.size)
    (a.cvttss2si if source is FLOAT else a.cvttsd2si)(result, xmm0)
    a.cmp(result, 1)
    with a.rarely(Cond.OVERFLOW, "result is MIN_VALUE"):  # the CPU's result for NaN and for either overflow
        a.xorps(xmm1, xmm1)
        (a.ucomiss if source is FLOAT else a.ucomisd)(xmm0, xmm1)
        with a.when(Cond.ABOVE):
            a.not_(result)
        with a.when(Cond.PARITY):
            a.zero(result)

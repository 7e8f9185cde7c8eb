"""Arithmetic and comparisons. The right operand is the cached top of stack, and the left is in memory."""

from collections.abc import Callable

from asm.operands import Cond, Label, Operand, Reg64, RegisterOrMemory
from asm.registers import al, cl, dl, eax, rax, rcx, rdx, xmm0, xmm1
from templates.bytecodes import Op
from templates.interp_masm import Masm
from templates.kinds import DOUBLE, FLOAT, INT, ITOS, LONG, LTOS, Kind
from templates.linkage import Stub, Throw
from templates.template_table import family, template

BinaryInstruction = Callable[[Masm, RegisterOrMemory, Operand], None]


@family(
    {
        Op.IADD: (INT, Masm.add),
        Op.IMUL: (INT, Masm.imul),
        Op.LADD: (LONG, Masm.add),
        Op.LMUL: (LONG, Masm.imul),
    }
    | {Op.IAND: (INT, Masm.and_), Op.IOR: (INT, Masm.or_), Op.IXOR: (INT, Masm.xor)}
    | {Op.LAND: (LONG, Masm.and_), Op.LOR: (LONG, Masm.or_), Op.LXOR: (LONG, Masm.xor)}
)
def apply_commutative_operator(a: Masm, operation: tuple[Kind, BinaryInstruction]) -> None:
    """Add, multiply or bitwise combine two integers.

    Stack: ..., left, right -> ..., result
    Clobbers rdx.
    The operation is commutative, so the right operand can stay in rax.
    """
    kind, instruction = operation
    a.transition(kind.tos, kind.tos)
    a.pop_value(kind, rdx)
    instruction(a, rax.sized(kind.size), rdx.sized(kind.size))


def _pop_left(a: Masm, kind: Kind, right: Reg64) -> None:
    """Move the right operand from rax to `right`, and pop the left operand into rax."""
    a.mov(right, rax)
    a.pop_value(kind, rax)


@family({Op.ISUB: INT, Op.LSUB: LONG})
def subtract_integers(a: Masm, kind: Kind) -> None:
    """Subtract two integers.

    Stack: ..., left, right -> ..., left - right
    Clobbers rdx.
    """
    a.transition(kind.tos, kind.tos)
    _pop_left(a, kind, rdx)
    a.sub(rax.sized(kind.size), rdx.sized(kind.size))


@family({Op.IDIV: (INT, rax), Op.IREM: (INT, rdx), Op.LDIV: (LONG, rax), Op.LREM: (LONG, rdx)})
def divide_integers(a: Masm, operation: tuple[Kind, Reg64]) -> None:
    """Divide two integers, and push the quotient or the remainder.

    Stack: ..., dividend, divisor -> ..., result
    Clobbers rcx and rdx.
    """
    kind, result = operation
    a.transition(kind.tos, kind.tos)
    _pop_left(a, kind, rcx)
    divisor, done = rcx.sized(kind.size), Label("done")
    a.lea(rdx.sized(kind.size), rcx + 1)
    a.cmp(rdx, 1)
    with a.rarely(Cond.BELOW_EQUAL, "divisor is 0 or -1"):  # the CPU faults on 0, and on MIN_VALUE / -1
        a.throw_if(Cond.EQUAL, Throw.DIVISION_BY_ZERO)
        a.neg(rax.sized(kind.size))  # the quotient; rdx is 0, the remainder
        a.jmp(done)
    (a.cdq if kind is INT else a.cqo)()
    a.idiv(divisor)
    a.bind(done)
    if result is not rax:
        a.mov(rax, result)


@family(
    {Op.ISHL: (INT, Masm.shl), Op.ISHR: (INT, Masm.sar), Op.IUSHR: (INT, Masm.shr)}
    | {Op.LSHL: (LONG, Masm.shl), Op.LSHR: (LONG, Masm.sar), Op.LUSHR: (LONG, Masm.shr)}
)
def shift_integer(a: Masm, operation: tuple[Kind, BinaryInstruction]) -> None:
    """Shift an integer. The CPU masks the distance just as Java does.

    Stack: ..., value, distance -> ..., result
    Clobbers rcx.
    """
    kind, instruction = operation
    a.transition(ITOS, kind.tos)
    _pop_left(a, kind, rcx)
    instruction(a, rax.sized(kind.size), cl)


@family({Op.INEG: INT, Op.LNEG: LONG, Op.FNEG: FLOAT, Op.DNEG: DOUBLE})
def negate_number(a: Masm, kind: Kind) -> None:
    """Negate a number."""
    a.transition(kind.tos, kind.tos)
    if kind.is_floating:
        a.movq(rax, xmm0)
        a.btc(rax, 8 * kind.size - 1)
        a.movq(xmm0, rax)
    else:
        a.neg(rax.sized(kind.size))


def _pop_left_floating(a: Masm, kind: Kind) -> None:
    """Move the right operand from xmm0 to xmm1, and pop the left operand into xmm0."""
    a.movaps(xmm1, xmm0)
    a.pop_tos(kind.tos)


@family(
    {Op.FADD: (FLOAT, Masm.addss), Op.FSUB: (FLOAT, Masm.subss)}
    | {Op.FMUL: (FLOAT, Masm.mulss), Op.FDIV: (FLOAT, Masm.divss)}
    | {Op.DADD: (DOUBLE, Masm.addsd), Op.DSUB: (DOUBLE, Masm.subsd)}
    | {Op.DMUL: (DOUBLE, Masm.mulsd), Op.DDIV: (DOUBLE, Masm.divsd)}
)
def apply_floating_operator(a: Masm, operation: tuple[Kind, BinaryInstruction]) -> None:
    """Add, subtract, multiply or divide by IEEE 754.

    Stack: ..., left, right -> ..., result
    Clobbers xmm1.
    """
    kind, instruction = operation
    a.transition(kind.tos, kind.tos)
    _pop_left_floating(a, kind)
    instruction(a, xmm0, xmm1)


@family({Op.FREM: FLOAT, Op.DREM: DOUBLE})
def compute_floating_remainder(a: Masm, kind: Kind) -> None:
    """Compute the remainder of a truncating floating-point division.

    Stack: ..., dividend, divisor -> ..., remainder
    Clobbers rcx, rdx, rsi, rdi, r8, r9 and xmm1.
    The remainder is exact, so frem can widen its operands and use the stub for doubles.
    """
    a.transition(kind.tos, kind.tos)
    _pop_left_floating(a, kind)
    if kind is FLOAT:
        a.cvtss2sd(xmm0, xmm0)
        a.cvtss2sd(xmm1, xmm1)
    a.call(a.entry(Stub.DREM))
    if kind is FLOAT:
        a.cvtsd2ss(xmm0, xmm0)


def _set_comparison_result(a: Masm, greater: Cond, less: Cond) -> None:
    """Set eax to 1 if the condition `greater` holds, to -1 if `less` does, and to 0 otherwise. Clobbers rdx."""
    a.setcc(greater, al)
    a.setcc(less, dl)
    a.sub(al, dl)
    a.movsx(eax, al)


@template(Op.LCMP)
def lcmp(a: Masm) -> None:
    """Compare two longs, and push -1, 0 or 1.

    Stack: ..., left, right -> ..., result
    Clobbers rdx.
    """
    a.transition(LTOS, ITOS)
    a.pop_value(LONG, rdx)
    a.cmp(rdx, rax)
    _set_comparison_result(a, Cond.GREATER, Cond.LESS)


@family({Op.FCMPL: (FLOAT, -1), Op.FCMPG: (FLOAT, 1), Op.DCMPL: (DOUBLE, -1), Op.DCMPG: (DOUBLE, 1)})
def compare_floating(a: Masm, operation: tuple[Kind, int]) -> None:
    """Compare two floating-point numbers, and push -1, 0 or 1.

    Stack: ..., left, right -> ..., result
    Clobbers rdx and xmm1.
    If an operand is NaN, fcmpl and dcmpl push -1, and fcmpg and dcmpg push 1.
    """
    kind, unordered_result = operation
    a.transition(kind.tos, ITOS)
    _pop_left_floating(a, kind)
    compare = a.ucomiss if kind is FLOAT else a.ucomisd
    # NaN sets the flags as "below" does, so the order of the operands decides its result.
    if unordered_result < 0:
        compare(xmm0, xmm1)
        _set_comparison_result(a, Cond.ABOVE, Cond.BELOW)
    else:
        compare(xmm1, xmm0)
        _set_comparison_result(a, Cond.BELOW, Cond.ABOVE)

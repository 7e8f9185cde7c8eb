"""Bytecodes that rearrange the operand stack. Their code follows from their stack effects."""

from asm.registers import rax, rbx, rcx, rdx
from templates.bytecodes import Op
from templates.interp_masm import Masm, stack_slot
from templates.kinds import VTOS
from templates.template_table import template


@template(Op.POP, Op.POP2)
def pop(a: Masm) -> None:
    """Discard the top slots."""
    a.transition(VTOS, VTOS)
    a.drop(len(a.op.pops))


@template(Op.DUP, Op.DUP2)
def dup(a: Masm) -> None:
    """Duplicate the top slots.

    dup:  ..., a -> ..., a, a
    dup2: ..., a, b -> ..., a, b, a, b
    """
    a.transition(VTOS, VTOS)
    for _ in a.op.pops:
        a.push(stack_slot(len(a.op.pops) - 1))


@template(Op.DUP_X1, Op.DUP_X2, Op.DUP2_X1, Op.DUP2_X2, Op.SWAP)
def reorder_slots(a: Masm) -> None:
    """Reorder the top slots, whatever their types.

    dup_x1:  ..., a, b -> ..., b, a, b
    dup_x2:  ..., a, b, c -> ..., c, a, b, c
    dup2_x1: ..., a, b, c -> ..., b, c, a, b, c
    dup2_x2: ..., a, b, c, d -> ..., c, d, a, b, c, d
    swap:    ..., a, b -> ..., b, a
    The slots a to d pass through rax, rbx, rcx and rdx.
    """
    a.transition(VTOS, VTOS)
    registers = dict(zip(a.op.pops, (rax, rbx, rcx, rdx), strict=False))
    for slot in reversed(a.op.pops):
        a.pop(registers[slot])
    for slot in a.op.pushes:
        a.push(registers[slot])

"""Bytecodes that push a constant."""

import struct

from asm.operands import Cond, Named, byte
from asm.registers import eax, rax, rbx, rcx, rdx, xmm0
from templates.bytecodes import Op
from templates.interp_masm import Masm
from templates.kinds import ATOS, DOUBLE, FLOAT, INT, ITOS, LONG, LTOS, OBJECT, VTOS, Kind
from templates.layouts.metadata import Tag
from templates.linkage import Runtime
from templates.template_table import family, template


@template(Op.NOP)
def nop(a: Masm) -> None:
    """Do nothing."""
    a.transition(VTOS, VTOS)


@family(
    {Op.ACONST_NULL: (OBJECT, 0)}
    | {Op(Op.ICONST_0 + value): (INT, value) for value in range(-1, 6)}
    | {Op.LCONST_0: (LONG, 0), Op.LCONST_1: (LONG, 1)}
    | {Op.FCONST_0: (FLOAT, 0), Op.FCONST_1: (FLOAT, 1), Op.FCONST_2: (FLOAT, 2)}
    | {Op.DCONST_0: (DOUBLE, 0), Op.DCONST_1: (DOUBLE, 1)}
)
def push_constant(a: Masm, typed_value: tuple[Kind, int]) -> None:
    """Push the constant that the opcode implies."""
    kind, value = typed_value
    a.transition(VTOS, kind.tos)
    if kind.is_floating:
        bits = int.from_bytes(struct.pack(f"<{kind.code}", value), "little")
        a.mov(rax.sized(kind.size), Named(bits, f"{value}.0"))
        a.movq(xmm0, rax)
    elif value:
        a.mov(eax, value)
    else:
        a.zero(eax)


@template(Op.BIPUSH, Op.SIPUSH)
def push_operand(a: Masm) -> None:
    """Push the operand as an int."""
    a.transition(VTOS, ITOS)
    a.load_signed_operand(eax, a.op.length - 1)


@template(Op.LDC, Op.LDC_W, Op.LDC2_W)
def ldc(a: Masm) -> None:
    """Push a number or a class from the constant pool.

    Stack: ... -> ..., value
    Clobbers rbx, rcx and rdx.
    The type is known only at run time, so the value is pushed to memory and not cached.
    """
    a.transition(VTOS, VTOS)
    retry = a.here("retry")
    index = a.unsigned_operand(rdx, a.op.length - 1)
    pool = a.constant_pool(rcx)
    tag = a.fetch(rbx, byte(a.fetch(rbx, pool.tags)).element(index).named("the constant's tag"))
    if not isinstance(tag, int):
        a.cmp(tag.r32, Tag.CLASS)
        with a.rarely(Cond.ABOVE, "unresolved"):  # a class or a dynamic constant; resolving changes its tag
            a.call_vm(Runtime.LDC, index)
            a.jmp(retry)
    a.materialize(rax, a.fetch(rax, pool.entries.element(index)))
    if a.op is not Op.LDC2_W:
        with a.when(a.equal(tag, Tag.CLASS)):
            a.load_mirror(rax, rax)
    a.push_tos(LTOS if a.op is Op.LDC2_W else ITOS)


@template(Op.FAST_ALDC, Op.FAST_ALDC_W)
def fast_aldc(a: Masm) -> None:
    """Push a string, method handle or method type from the resolved references.

    Stack: ... -> ..., reference
    Clobbers rdx.
    """
    a.transition(VTOS, ATOS)
    index = a.rewritten_operand(rdx, a.op.length - 1)
    a.load_resolved_reference(rax, index)
    a.test(rax, rax)
    with a.rarely(Cond.ZERO, "unresolved"):
        a.call_vm(Runtime.RESOLVE_LDC, index)

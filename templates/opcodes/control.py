"""Branches, switches, subroutines, returns and athrow."""

from asm.assembler import phase
from asm.operands import Cond, Label, Mem, Named, Reg32, dword
from asm.registers import eax, ecx, edi, edx, esi, rax, rbx, rcx, rdi, rdx, rsi
from templates.bytecodes import Op
from templates.interp_masm import Masm
from templates.kinds import (
    ATOS,
    BOOLEAN,
    BYTE,
    CHAR,
    DTOS,
    FTOS,
    INT,
    ITOS,
    LTOS,
    OBJECT,
    SHORT,
    VTOS,
    Kind,
    TosState,
)
from templates.layouts.metadata import Klass, KlassFlag, Method
from templates.linkage import Runtime, Stub, Throw
from templates.macro_assembler import FRAME, negate_condition
from templates.template_table import family, template

_CONDITIONS = (Cond.EQUAL, Cond.NOT_EQUAL, Cond.LESS, Cond.GREATER_EQUAL, Cond.GREATER, Cond.LESS_EQUAL)


@family(
    {Op(Op.IFEQ + offset): (ITOS, condition) for offset, condition in enumerate(_CONDITIONS)}
    | {Op.IFNULL: (ATOS, Cond.ZERO), Op.IFNONNULL: (ATOS, Cond.NOT_ZERO)}
)
def branch_if_zero(a: Masm, test: tuple[TosState, Cond]) -> None:
    """Branch by comparing a value with zero or null.

    Stack: ..., value -> ...
    Clobbers rdx.
    """
    state, condition = test
    a.transition(state, VTOS)
    a.cmp(eax if state is ITOS else rax, 0)  # after `test`, Unicorn evaluates "less" by a slow call
    a.branch_if(condition)


@family(
    {Op(Op.IF_ICMPEQ + offset): (ITOS, condition) for offset, condition in enumerate(_CONDITIONS)}
    | {Op.IF_ACMPEQ: (ATOS, Cond.EQUAL), Op.IF_ACMPNE: (ATOS, Cond.NOT_EQUAL)}
)
def branch_if_compare(a: Masm, test: tuple[TosState, Cond]) -> None:
    """Branch by comparing two values.

    Stack: ..., left, right -> ...
    Clobbers rdx.
    """
    state, condition = test
    a.transition(state, VTOS)
    a.pop(rdx)
    a.cmp(*((edx, eax) if state is ITOS else (rdx, rax)))
    a.branch_if(condition)


@template(Op.GOTO, Op.GOTO_W)
def goto(a: Masm) -> None:
    """Branch unconditionally."""
    a.transition(VTOS, VTOS)
    a.branch()


@template(Op.JSR, Op.JSR_W)
def jsr(a: Masm) -> None:
    """Call a subroutine.

    Stack: ... -> ..., return address
    Clobbers rdx.
    The return address is a bci, which the collector cannot mistake for a reference.
    """
    a.transition(VTOS, VTOS)
    a.load_next_bci(rax)
    a.push(rax)
    a.branch()


@template(Op.RET)
def ret(a: Masm) -> None:
    """Return from a subroutine, to the bci in a local."""
    a.transition(VTOS, VTOS)
    a.load_local(INT, a.local(INT))
    a.jump_to_bci(rax)


# Switches. rbx points to the operands, which are big-endian words; the first is the default offset.

_DEFAULT = dword(rbx).named("default offset")


def _load_big_endian(a: Masm, destination: Reg32, source: Mem) -> None:
    a.mov(destination, source)
    a.bswap(destination)


def _branch_by_table(a: Masm, offset: Mem, no_match: Label) -> None:
    """Branch by the big-endian `offset`. A jump to `no_match` branches by the default offset. Clobbers rdx."""
    a.mov(edx, offset)
    with a.out_of_line(no_match):
        a.mov(edx, _DEFAULT)
    a.bswap(edx)
    a.movsx(rdx, edx)
    a.branch_by(rdx)


@template(Op.TABLESWITCH)
def tableswitch(a: Masm) -> None:
    """Branch through a table indexed by an int.

    Stack: ..., key -> ...
    Clobbers rbx, rcx and rdx.
    The operands are the default offset, the lowest and the highest key, and one offset per key.
    """
    a.transition(ITOS, VTOS)
    no_match = Label("default")
    a.load_switch_operands(rbx)
    _load_big_endian(a, ecx, dword(rbx + 4).named("low"))
    _load_big_endian(a, edx, dword(rbx + 8).named("high"))
    a.sub(eax, ecx)
    a.sub(edx, ecx)
    a.jump_if(eax, Cond.ABOVE, edx, no_match)
    _branch_by_table(a, dword(rbx + 12).element(rax).named("offset"), no_match)


_PAIR_COUNT = dword(rbx + 4).named("number of pairs")
_MATCH = dword(rbx + rcx * 8 + 8).named("match")
_OFFSET = dword(rbx + rcx * 8 + 12).named("offset")


@template(Op.LOOKUPSWITCH, Op.FAST_LINEARSWITCH)
def fast_linearswitch(a: Masm) -> None:
    """Branch by a linear search among (match, offset) pairs.

    Stack: ..., key -> ...
    Clobbers rbx, rcx and rdx.
    The operands are the default offset, the number of pairs, and the pairs.
    """
    a.transition(ITOS, VTOS)
    no_match = Label("default")
    a.load_switch_operands(rbx)
    _load_big_endian(a, ecx, _PAIR_COUNT)
    a.bswap(eax)  # swap the key once instead of every match
    loop = a.here("next pair")
    a.sub(ecx, 1)
    a.jcc(Cond.NEGATIVE, no_match)
    a.jump_if(eax, Cond.NOT_EQUAL, _MATCH, loop)
    _branch_by_table(a, _OFFSET, no_match)


@template(Op.FAST_BINARYSWITCH)
def fast_binaryswitch(a: Masm) -> None:
    """Branch by a binary search among sorted (match, offset) pairs.

    Stack: ..., key -> ...
    Clobbers rbx, rcx, rdx, rsi and rdi.
    """
    a.transition(ITOS, VTOS)
    no_match, matched = Label("default"), Label("matched")
    a.load_switch_operands(rbx)
    a.zero(esi)  # the match is in [esi, edi)
    _load_big_endian(a, edi, _PAIR_COUNT)
    loop = a.here("bisect")
    a.jump_if(esi, Cond.ABOVE_EQUAL, edi, no_match)
    a.lea(ecx, rsi + rdi)
    a.shr(ecx, 1)
    _load_big_endian(a, edx, _MATCH)
    a.cmp(eax, edx)
    a.lea(edx, rcx + 1)
    a.cmov(Cond.LESS, edi, ecx)
    a.cmov(Cond.GREATER, esi, edx)
    a.jcc(Cond.NOT_EQUAL, loop)
    a.bind(matched)
    _branch_by_table(a, _OFFSET, no_match)


@family({Op(Op.IRETURN + offset): state for offset, state in enumerate((ITOS, LTOS, FTOS, DTOS, ATOS, VTOS))})
def return_(a: Masm, state: TosState) -> None:
    """Return to the caller. The result stays in the top-of-stack register.

    Stack: ..., result -> the frame is removed
    Clobbers rbx, rcx, rdx and rsi.
    """
    a.transition(state, state)
    if state is ITOS:
        narrow_result(a)
    remove_activation(a)


@template(Op.RETURN_REGISTER_FINALIZER)
def return_register_finalizer(a: Masm) -> None:
    """Return from Object.<init>, and register the new object if its class has a finalizer.

    Clobbers rbx, rcx, rdx, rsi and rdi.
    """
    a.transition(VTOS, VTOS)
    a.load_local(OBJECT, a.local(OBJECT, 0))
    a.load_klass(rdi, rax)
    a.test(Klass(rdi).misc_flags, KlassFlag.HAS_FINALIZER)
    with a.rarely(Cond.NOT_ZERO):
        a.call_vm(Runtime.REGISTER_FINALIZER, rax)
    remove_activation(a)


_SUBWORD_KINDS: dict[int, Kind] = {
    Named(kind.basic_type, f"T_{kind.name.upper()}"): kind for kind in (BOOLEAN, BYTE, CHAR, SHORT)
}


@phase
def narrow_result(a: Masm) -> None:
    """Narrow the int in eax to the method's result type. Clobbers rbx.

    ireturn also returns boolean, byte, char and short, and a class file may pass it any int.
    """
    result_type = a.fetch(rbx, Method(a.frame_constant(rbx, FRAME.method)).result_type)
    if result_type != INT.basic_type:
        with a.rarely(negate_condition(a.equal(result_type, Named(INT.basic_type, "T_INT"))), "not int"):
            for kind in a.cases(result_type, _SUBWORD_KINDS):
                a.narrow(kind)


@phase
def remove_activation(a: Masm) -> None:
    """Release the frame's monitors, pop the frame, and jump to the caller.

    Preserves the result in rax or xmm0. Clobbers rbx, rcx, rdx and rsi.
    """
    with a.rarely(a.has_monitors(), "has monitors"):
        a.call(a.entry(Stub.RELEASE_MONITORS))
        a.test(edx, edx)
        a.throw_if(Cond.NOT_ZERO, Throw.ILLEGAL_MONITOR_STATE)
    a.return_to_sender()


@template(Op.ATHROW)
def athrow(a: Masm) -> None:
    """Throw an exception.

    Stack: ..., exception -> exception, in the frame of the handler
    """
    a.transition(ATOS, VTOS)
    a.null_check(rax)
    a.throw_exception()

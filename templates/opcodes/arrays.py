"""Array elements and lengths."""

from asm.assembler import phase
from asm.operands import Cond, Label, Mem, Reg64
from asm.registers import al, eax, rax, rbx, rcx, rdx, rsi
from templates.barriers.barrier_set import Decorator
from templates.bytecodes import Op
from templates.interp_masm import Masm
from templates.kinds import (
    ATOS,
    BOOLEAN,
    BYTE,
    CHAR,
    DOUBLE,
    FLOAT,
    INT,
    ITOS,
    LONG,
    OBJECT,
    SHORT,
    VTOS,
    Kind,
)
from templates.layouts.metadata import Klass, array_layout_helper
from templates.layouts.objects import Array
from templates.linkage import Throw
from templates.template_table import family, template

_KINDS = (INT, LONG, FLOAT, DOUBLE, OBJECT, BYTE, CHAR, SHORT)  # in the order of their opcodes


@phase
def index_check(a: Masm, kind: Kind, index: Reg64) -> Mem:
    """Pop an array into rdx, and return the operand of its element at `index`.

    Stack: ..., array -> ...
    The code throws if the array is null or `index` is out of bounds. `kind` is the type of the elements.
    """
    a.pop(rdx)
    a.null_check(rdx)
    array = Array(rdx)
    a.cmp(index.r32, array.length)  # unsigned, so a negative index fails too
    a.throw_if(Cond.ABOVE_EQUAL, Throw.INDEX_OUT_OF_BOUNDS, rdx, index)
    return array.element(kind, index)


@family({Op(Op.IALOAD + offset): kind for offset, kind in enumerate(_KINDS)})
def load_array_element(a: Masm, kind: Kind) -> None:
    """Load one element of an array.

    Stack: ..., array, index -> ..., value
    Clobbers rdx.
    """
    a.transition(ITOS, kind.tos)
    a.load_tos(kind, index_check(a, kind, rax))


@template(Op.FAST_ICALOAD)
def fast_icaload(a: Masm) -> None:
    """Execute an iload and a caload in one dispatch.

    Stack: ..., array -> ..., value
    The index is the local variable. Clobbers rbx and rdx.
    """
    a.transition(VTOS, ITOS)
    a.load_local(INT, a.local(INT))
    a.advance_within_pair(Op.ILOAD)
    a.load_tos(CHAR, index_check(a, CHAR, rax))


@family({Op(Op.IASTORE + offset): kind for offset, kind in enumerate(_KINDS) if kind is not OBJECT})
def store_array_element(a: Masm, kind: Kind) -> None:
    """Store one element of an array of primitives.

    Stack: ..., array, index, value -> ...
    Clobbers rbx and rdx, and bastore also rcx.
    """
    a.transition(kind.tos, VTOS)
    a.pop(rbx)
    element = index_check(a, kind, rbx)
    if kind is BYTE:  # bastore also stores into boolean arrays
        a.load_klass(rcx, rdx)
        a.cmp(Klass(rcx).layout_helper, array_layout_helper(BOOLEAN, a.header))
        with a.when(Cond.EQUAL):
            a.and_(al, 1)
    a.store_tos(kind, element)


@template(Op.AASTORE)
def aastore(a: Masm) -> None:
    """Store one element of an array of references.

    Stack: ..., array, index, value -> ...
    Clobbers rbx, rcx, rdx and rsi.
    """
    a.transition(VTOS, VTOS)
    a.pop(rax)
    a.pop(rbx)
    element = index_check(a, OBJECT, rbx)
    store_check(a)
    a.do_oop_store(element, rax, Decorator.IS_ARRAY)


@phase
def store_check(a: Masm) -> None:
    """Throw ArrayStoreException unless the array in rdx can hold the reference in rax. Clobbers rcx and rsi."""
    wrong_type = Label("wrong type")
    a.test(rax, rax)
    with a.when(Cond.NOT_ZERO):
        a.load_klass(rsi, rax)
        a.load_klass(rcx, rdx)
        a.mov(rcx, Klass(rcx).element_klass)
        a.check_klass_subtype(rsi, rcx, wrong_type)
    with a.out_of_line(wrong_type):
        a.throw(Throw.ARRAY_STORE, rsi)


@template(Op.ARRAYLENGTH)
def arraylength(a: Masm) -> None:
    """Get the length of an array."""
    a.transition(ATOS, ITOS)
    a.null_check(rax)
    a.mov(eax, Array(rax).length)

"""Loads and stores of local variables."""

from asm.operands import Cond
from asm.registers import ebx, edx, rax, rbx
from templates.bytecodes import Op
from templates.interp_masm import Masm
from templates.kinds import ATOS, DOUBLE, FLOAT, INT, ITOS, LONG, OBJECT, VTOS, Kind
from templates.template_table import family, template

_KINDS = (INT, LONG, FLOAT, DOUBLE, OBJECT)  # in the order of their opcodes

Local = tuple[Kind, int | None]  # the index is None if it is the bytecode's operand


def _map_opcodes_to_locals(with_operand: Op, without_operand: Op) -> dict[Op, Local]:
    """Return the Local of each load or store opcode, given the first opcode of the two ranges."""
    forms: dict[Op, Local] = {}
    for kind_index, kind in enumerate(_KINDS):
        forms[Op(with_operand + kind_index)] = kind, None
        forms |= {Op(without_operand + 4 * kind_index + index): (kind, index) for index in range(4)}
    return forms


@family(
    _map_opcodes_to_locals(Op.ILOAD, Op.ILOAD_0) | {Op.FAST_ILOAD: (INT, None), Op.FAST_ALOAD_0: (OBJECT, 0)}
)
def push_local(a: Masm, local: Local) -> None:
    """Push a local variable."""
    kind, index = local
    a.transition(VTOS, kind.tos)
    a.load_local(kind, a.local(kind, index))


@template(Op.ILOAD)
def iload(a: Masm) -> None:
    """Push an int local, and fuse with the next bytecode if the two are a frequent pair.

    Stack: ... -> ..., value
    Clobbers rbx.
    """
    a.transition(VTOS, ITOS)
    pairs = {Op.FAST_ILOAD: Op.FAST_ILOAD2, Op.CALOAD: Op.FAST_ICALOAD}
    _rewrite_frequent_pair(a, pairs, not_rewritten=Op.ILOAD, unfused=Op.FAST_ILOAD)
    a.load_local(INT, a.local(INT))


@template(Op.ALOAD_0)
def aload_0(a: Masm) -> None:
    """Push local 0, and fuse with the next bytecode if that reads one of its fields.

    Stack: ... -> ..., reference
    Clobbers rbx.
    """
    a.transition(VTOS, ATOS)
    pairs = {
        Op.FAST_IGETFIELD: Op.FAST_IACCESS_0,
        Op.FAST_AGETFIELD: Op.FAST_AACCESS_0,
        Op.FAST_FGETFIELD: Op.FAST_FACCESS_0,
    }
    _rewrite_frequent_pair(a, pairs, not_rewritten=Op.GETFIELD, unfused=Op.FAST_ALOAD_0)
    a.load_local(OBJECT, a.local(OBJECT, 0))


def _rewrite_frequent_pair(a: Masm, pairs: dict[Op, Op], not_rewritten: Op, unfused: Op) -> None:
    """Patch this opcode to `pairs[next opcode]`, or to `unfused` if there is no such pair. Clobbers rbx.

    Nothing is patched while the next opcode is `not_rewritten`, because that may still become part of a pair.
    """
    options = a.generation.options
    if a.is_wide or not (options.rewrite_bytecodes and options.rewrite_frequent_pairs):
        return
    with a.phase("rewrite_frequent_pair"):
        a.load_next_opcode(rbx)
        a.cmp(ebx, not_rewritten)
        with a.when(Cond.NOT_EQUAL):
            a.patch_bytecode(unfused)
            for second, fused in pairs.items():
                a.cmp(ebx, second)
                with a.when(Cond.EQUAL):
                    a.patch_bytecode(fused)


@template(Op.FAST_ILOAD2)
def fast_iload2(a: Masm) -> None:
    """Execute two iloads in one dispatch.

    Stack: ... -> ..., first, second
    Clobbers rbx.
    """
    a.transition(VTOS, ITOS)
    a.load_local(INT, a.local(INT))
    a.push(rax)
    a.load_local(INT, a.local(INT, offset=3))


@family(_map_opcodes_to_locals(Op.ISTORE, Op.ISTORE_0))
def pop_into_local(a: Masm, local: Local) -> None:
    """Pop a value into a local variable."""
    kind, index = local
    if kind is OBJECT:  # astore also takes jsr's return address, which is not a reference, so not atos
        a.transition(VTOS, VTOS)
        a.pop(rax)
    else:
        a.transition(kind.tos, VTOS)
    a.store_local(kind, a.local(kind, index))


@template(Op.IINC)
def iinc(a: Masm) -> None:
    """Add a constant to an int local."""
    a.transition(VTOS, VTOS)
    a.load_signed_operand(edx, *((2, 4) if a.is_wide else (1, 2)))
    a.add(a.local(INT), edx)


@template(Op.WIDE)
def wide(a: Masm) -> None:
    """Dispatch to the form of the next bytecode that has two-byte operands."""
    a.transition(VTOS, VTOS)
    a.dispatch_wide()

"""Field access. The first execution of a getfield or putfield patches in a fast form for the field's type."""

from collections.abc import Iterator

from asm.assembler import phase
from asm.operands import Mem, dword
from asm.registers import rax, rbx, rcx, rdx, rsp
from templates.bytecodes import Op
from templates.entry_formats.assembler import FieldAccess
from templates.interp_masm import Masm
from templates.jvmti import (
    jvmti_post_fast_field_mod,
    jvmti_post_field_access,
    jvmti_post_field_mod,
    post_fast_field_access,
)
from templates.kinds import ATOS, BOOLEAN, BYTE, CHAR, DOUBLE, FLOAT, INT, LONG, OBJECT, SHORT, VTOS, Kind
from templates.macro_assembler import RegisterOrConstant
from templates.template_table import family

FAST_GET = {
    BYTE: Op.FAST_BGETFIELD,
    BOOLEAN: Op.FAST_BGETFIELD,
    OBJECT: Op.FAST_AGETFIELD,
    INT: Op.FAST_IGETFIELD,
    CHAR: Op.FAST_CGETFIELD,
    SHORT: Op.FAST_SGETFIELD,
    LONG: Op.FAST_LGETFIELD,
    FLOAT: Op.FAST_FGETFIELD,
    DOUBLE: Op.FAST_DGETFIELD,
}
FAST_PUT = {kind: Op[op.name.replace("GET", "PUT")] for kind, op in FAST_GET.items()} | {
    BOOLEAN: Op.FAST_ZPUTFIELD
}

_KINDS_BY_TOS_STATE: dict[int, Kind] = {kind.field_tos: kind for kind in FAST_GET}


def _pop_and_check_object(a: Masm) -> None:
    a.pop(rcx)
    a.null_check(rcx)


def _switch_on_type(a: Masm, field: FieldAccess) -> Iterator[Kind]:
    """Yield each Kind, so that the caller emits its case of a switch on the TosState of `field`. Clobbers rax."""
    with a.phase("type_switch"):
        yield from a.cases(a.entries.load_field_type(a, field), _KINDS_BY_TOS_STATE)


@family({Op.GETSTATIC: True, Op.GETFIELD: False})
def getfield_or_static(a: Masm, is_static: bool) -> None:
    """Push the value of a field.

    Stack: ..., object -> ..., value
    getstatic pops no object.
    Clobbers rbx, rcx and rdx, and getstatic also rsi.
    """
    a.transition(VTOS, VTOS)
    entry = a.resolve_cache_and_index()
    jvmti_post_field_access(a, entry, is_static)
    field = a.entries.load_field(a, entry, is_static)
    if not is_static:
        _pop_and_check_object(a)
    for kind in _switch_on_type(a, field):
        a.load_tos(kind, field.operand)
        a.push_tos(kind.tos)
        if not is_static:
            a.patch_bytecode(FAST_GET[kind])


@family({Op.PUTSTATIC: True, Op.PUTFIELD: False})
def putfield_or_static(a: Masm, is_static: bool) -> None:
    """Pop a value into a field.

    Stack: ..., object, value -> ...
    putstatic pops no object.
    Clobbers rbx, rcx and rdx, and putstatic also rsi.
    """
    a.transition(VTOS, VTOS)
    entry = a.resolve_cache_and_index()
    jvmti_post_field_mod(a, entry, is_static)
    field = a.entries.load_field(a, entry, is_static)
    saved_flags = a.keep(rdx, field.flags)
    for kind in _switch_on_type(a, field):
        a.pop_tos(kind.tos)
        if not is_static:
            _pop_and_check_object(a)
        _store_field(a, kind, field.operand)
        if not is_static:
            a.patch_bytecode(FAST_PUT[kind])
    volatile_barrier(a, saved_flags)


def _store_field(a: Masm, kind: Kind, field: Mem) -> None:
    """Store rax or xmm0 into `field` of the object in rcx. For a reference, clobbers rcx."""
    if kind is OBJECT:
        a.do_oop_store(field, rax)
    else:
        a.store_tos(kind, field)


@phase
def volatile_barrier(a: Masm, flags: RegisterOrConstant) -> None:
    """Emit a StoreLoad barrier for a field whose `flags` say volatile. x86 guarantees the other orderings."""
    with a.rarely(a.any_bit_set(flags, a.entries.IS_VOLATILE), "volatile"):
        a.lock_add(dword(rsp), 0)


@family({op: kind for kind, op in FAST_GET.items() if kind is not BOOLEAN})
def fast_getfield(a: Masm, kind: Kind) -> None:
    """Execute a resolved getfield of a known type.

    Stack: ..., object -> ..., value
    Clobbers rbx, rcx and rdx.
    """
    a.transition(ATOS, kind.tos)
    _load_resolved_field(a, kind)


@family({Op.FAST_IACCESS_0: INT, Op.FAST_AACCESS_0: OBJECT, Op.FAST_FACCESS_0: FLOAT})
def fast_access_0(a: Masm, kind: Kind) -> None:
    """Execute an aload_0 and a fast getfield in one dispatch.

    Stack: ... -> ..., value
    Clobbers rbx, rcx and rdx.
    """
    a.transition(VTOS, kind.tos)
    a.load_local(OBJECT, a.local(OBJECT, 0))
    a.advance_within_pair(Op.ALOAD_0)
    _load_resolved_field(a, kind)


def _load_resolved_field(a: Masm, kind: Kind) -> None:
    """Replace the object in rax by the value of the field that the bytecode names. Clobbers rbx, rcx and rdx."""
    post_fast_field_access(a)
    a.load(rbx, a.entries.get_field_offset(a.cache_entry()))
    a.null_check(rax)
    a.load_tos(kind, (rax + rbx).named("the field"))


@family({op: kind for kind, op in FAST_PUT.items()})
def fast_putfield(a: Masm, kind: Kind) -> None:
    """Execute a resolved putfield of a known type.

    Stack: ..., object, value -> ...
    Clobbers rbx, rcx and rdx.
    """
    a.transition(kind.tos, VTOS)
    jvmti_post_fast_field_mod(a, kind)
    entry = a.cache_entry()
    a.load(rbx, a.entries.get_field_offset(entry))
    a.load(rdx, a.entries.get_flags(entry))
    _pop_and_check_object(a)
    _store_field(a, kind, (rcx + rbx).named("the field"))
    volatile_barrier(a, rdx)

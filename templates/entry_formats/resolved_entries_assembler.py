"""JDK 25's format as templates read it. rcx holds the address of the entry, and the phases have HotSpot's names."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from asm.assembler import phase
from asm.operands import Cond, Mem, Named, Reg64
from asm.registers import edx, rax, rbx, rcx, rdi, rdx, rsi
from templates.bytecodes import Op
from templates.entry_formats.assembler import (
    BytecodeFields,
    Call,
    EntryAssembler,
    FieldAccess,
    StaticMemberFields,
    check_resolved,
    has_receiver,
    load_receiver,
    push_appendix,
)
from templates.entry_formats.format import EntryKind, get_entry_kind
from templates.layouts.metadata import Method
from templates.layouts.resolved_entries import (
    ConstantPoolCache,
    EntryArray,
    FieldEntryFlag,
    IndyEntryFlag,
    MethodEntryFlag,
    ResolvedFieldEntry,
    ResolvedIndyEntry,
    ResolvedMethodEntry,
)
from templates.linkage import Runtime
from templates.macro_assembler import FRAME, RegisterOrConstant, negate_condition

if TYPE_CHECKING:
    from templates.interp_masm import Masm

_CACHE = ConstantPoolCache(rcx)

# For each kind of entry: the phase that locates one, the pointer to its array, and its layout.
_ARRAYS: dict[EntryKind, tuple[str, Mem, Any]] = {
    EntryKind.FIELD: ("load_field_entry", _CACHE.resolved_field_entries, ResolvedFieldEntry),
    EntryKind.METHOD: ("load_method_entry", _CACHE.resolved_method_entries, ResolvedMethodEntry),
    EntryKind.INDY: ("load_resolved_indy_entry", _CACHE.resolved_indy_entries, ResolvedIndyEntry),
}


class ResolvedEntriesAssembler(EntryAssembler):
    IS_VOLATILE = FieldEntryFlag.IS_VOLATILE
    IS_VFINAL = MethodEntryFlag.IS_VFINAL
    IS_FORCED_VIRTUAL = MethodEntryFlag.IS_FORCED_VIRTUAL
    CHECKS_RECEIVER = MethodEntryFlag.CHECKS_RECEIVER

    def load_entry(self, a: Masm, op: Op) -> Any:
        phase_name, array, layout = _ARRAYS[get_entry_kind(op)]
        with a.phase(phase_name):
            a.rewritten_operand(rdx, op.format.count("J"))
            a.mov(rcx, FRAME.cache)
            a.mov(rcx, array)
            a.emit("imul", edx, edx, Named(layout.SIZE, f"sizeof({layout.__name__})"))
            a.lea(rcx, EntryArray(rcx + rdx).data)
        return layout(rcx)

    def resolve_entry(self, a: Masm) -> Any:
        match get_entry_kind(a.op):
            case EntryKind.FIELD:
                return resolve_cache_and_index_for_field(a)
            case EntryKind.METHOD:
                return resolve_cache_and_index_for_method(a)
            case EntryKind.INDY:
                return _resolve_indy_entry(a)

    def load_field(self, a: Masm, entry: ResolvedFieldEntry[Reg64], is_static: bool) -> FieldAccess:
        return load_resolved_field_entry(a, entry, is_static)

    def load_field_type(self, a: Masm, field: FieldAccess) -> RegisterOrConstant:
        return field.type_bits

    def get_field_offset(self, entry: ResolvedFieldEntry[Reg64]) -> Mem:
        return entry.field_offset

    def get_flags(self, entry: ResolvedFieldEntry[Reg64]) -> Mem:
        return entry.flags

    def prepare_call(self, a: Masm) -> Call:
        if a.op is Op.INVOKEDYNAMIC:
            return load_invokedynamic_entry(a)
        entry, call = _METHOD_ENTRY_LOADERS[a.op](a)
        prepare_invoke(a, entry)
        return call

    def load_forced_virtual_target(self, a: Masm, call: Call) -> Call:
        # The entry's union holds the interface, for the check of the receiver, and so not the table index.
        is_final = a.any_bit_set(call.flags, MethodEntryFlag.IS_VFINAL)
        with a.when(negate_condition(is_final)):
            vtable_index = a.fetch(rbx, Method(call.target).vtable_index)
        return call if is_final is True else call._replace(target=vtable_index)

    def load_result_type(self, a: Masm, source: Mem) -> RegisterOrConstant:
        return a.fetch(rax, source)

    def get_parameter_size(self, entry: ResolvedMethodEntry[Reg64] | ResolvedIndyEntry[Reg64]) -> Mem:
        return entry.number_of_parameters


# Fields


@phase
def resolve_cache_and_index_for_field(a: Masm) -> ResolvedFieldEntry[Reg64]:
    retry = a.here("retry")
    entry: ResolvedFieldEntry[Reg64] = a.cache_entry()
    clinit_codes = BytecodeFields(entry.clinit_get_code, entry.clinit_put_code)
    static_member = StaticMemberFields(clinit_codes, entry.field_holder, entry.flags, FieldEntryFlag.IS_FINAL)
    check_resolved(a, retry, BytecodeFields(entry.get_code, entry.put_code), static_member)
    return entry


@phase
def load_resolved_field_entry(a: Masm, entry: ResolvedFieldEntry[Reg64], is_static: bool) -> FieldAccess:
    """Load the offset, flags and type in `entry` into rbx, edx and eax and, if `is_static`, the mirror into rcx."""
    offset, flags = a.fetch(rbx, entry.field_offset), a.fetch(rdx, entry.flags)
    tos_state = a.fetch(rax, entry.tos_state)
    if is_static:
        a.load_mirror(rcx, a.fetch(rcx, entry.field_holder))
    return FieldAccess((rcx + offset).named("the field"), flags, type_bits=tos_state)


# Methods. Each loader returns the resolved entry, and what it has loaded from it.

type _LoadedCall = tuple[ResolvedMethodEntry[Reg64], Call]


@phase
def resolve_cache_and_index_for_method(a: Masm) -> ResolvedMethodEntry[Reg64]:
    retry = a.here("retry")
    entry: ResolvedMethodEntry[Reg64] = a.cache_entry()
    slow_path = check_resolved(a, retry, BytecodeFields(entry.bytecode1, entry.bytecode2))
    if a.op is Op.INVOKESTATIC:  # its entry is resolved while the class is still being initialized
        a.clinit_barrier(a.fetch(rbx, Method(a.fetch(rbx, entry.method)).holder), slow_path)
    return entry


@phase
def load_resolved_method_entry_special_or_static(a: Masm) -> _LoadedCall:
    entry = a.resolve_cache_and_index()
    flags = a.fetch(rdx, entry.flags)
    return entry, Call(a.fetch(rbx, entry.method), flags)


@phase
def load_resolved_method_entry_virtual(a: Masm) -> _LoadedCall:
    """Load the entry's table index into rbx, or its Method if that cannot be overridden."""
    entry = a.resolve_cache_and_index()
    flags = a.fetch(rdx, entry.flags)
    is_final = a.any_bit_set(flags, MethodEntryFlag.IS_VFINAL)
    target = a.fetch(rbx, entry.method if is_final is True else entry.table_index)
    if isinstance(is_final, Cond):
        a.cmov(is_final, rbx, entry.method)
    return entry, Call(target, flags)


@phase
def load_resolved_method_entry_interface(a: Masm) -> _LoadedCall:
    entry = a.resolve_cache_and_index()
    flags = a.fetch(rdx, entry.flags)
    return entry, Call(a.fetch(rbx, entry.method), flags, a.fetch(rsi, entry.interface_klass))


@phase
def load_resolved_method_entry_handle(a: Masm) -> _LoadedCall:
    entry = a.resolve_cache_and_index()
    return entry, _load_adapter(a, entry, MethodEntryFlag.HAS_APPENDIX)


_METHOD_ENTRY_LOADERS = {
    Op.INVOKESTATIC: load_resolved_method_entry_special_or_static,
    Op.INVOKESPECIAL: load_resolved_method_entry_special_or_static,
    Op.INVOKEVIRTUAL: load_resolved_method_entry_virtual,
    Op.INVOKEINTERFACE: load_resolved_method_entry_interface,
    Op.INVOKEHANDLE: load_resolved_method_entry_handle,
}


@phase
def prepare_invoke(a: Masm, entry: ResolvedMethodEntry[Reg64]) -> None:
    """Save r13, and load the return address into rax and the receiver, if any, into rcx. Clobbers rdi."""
    a.save_bcp()
    a.load_return_address(entry.tos_state)
    if has_receiver(a.op):
        load_receiver(a, a.fetch(rdi, entry.number_of_parameters))


# Call sites


def _resolve_indy_entry(a: Masm) -> ResolvedIndyEntry[Reg64]:
    """Return the operand's entry, resolved. It has no bytecode field: it is resolved once it has a method."""
    retry = a.here("retry")
    entry: ResolvedIndyEntry[Reg64] = a.cache_entry()
    a.cmp(entry.method, 0)
    with a.rarely(Cond.EQUAL, "unresolved"):
        a.call_vm(Runtime.RESOLVE_FROM_CACHE, a.op)
        a.jmp(retry)
    return entry


@phase
def load_invokedynamic_entry(a: Masm) -> Call:
    entry = a.resolve_cache_and_index()
    a.save_bcp()
    call = _load_adapter(a, entry, IndyEntryFlag.HAS_APPENDIX)
    a.load_return_address(entry.return_type)
    return call


def _load_adapter(
    a: Masm, entry: ResolvedMethodEntry[Reg64] | ResolvedIndyEntry[Reg64], has_appendix: int
) -> Call:
    """Load the adapter in `entry`, and push the appendix if the flag `has_appendix` is set. Clobbers rax and rsi."""
    flags = a.fetch(rdx, entry.flags)
    with a.when(a.any_bit_set(flags, has_appendix)):
        push_appendix(a, a.fetch(rsi, entry.resolved_references_index))
    return Call(a.fetch(rbx, entry.method), flags)

"""JDK 17's format as templates read it. An entry is addressed through rcx, the cache, and rdx, the scaled index."""

from __future__ import annotations

from typing import TYPE_CHECKING

from asm.assembler import phase
from asm.operands import Mem, Named, dword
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
from templates.layouts.cache_entry import CacheEntry, CacheFlag, ConstantPoolCache
from templates.macro_assembler import FRAME, RegisterOrConstant

if TYPE_CHECKING:
    from templates.interp_masm import Masm


class CacheEntryAssembler(EntryAssembler):
    IS_VOLATILE = CacheFlag.IS_VOLATILE
    IS_VFINAL = CacheFlag.IS_VFINAL
    IS_FORCED_VIRTUAL = CacheFlag.IS_FORCED_VIRTUAL
    CHECKS_RECEIVER = CacheFlag.CHECKS_RECEIVER

    def load_entry(self, a: Masm, op: Op) -> CacheEntry[Mem]:
        a.rewritten_operand(rdx, op.format.count("J"))
        if op is Op.INVOKEDYNAMIC:
            a.not_(edx)
        a.mov(rcx, FRAME.cache)
        a.shl(edx, Named(2, "four words per entry"))
        return CacheEntry(rcx + rdx * 8, ConstantPoolCache.entries.offset)

    def resolve_entry(self, a: Masm) -> CacheEntry[Mem]:
        return resolve_cache_and_index(a)

    def load_field(self, a: Masm, entry: CacheEntry[Mem], is_static: bool) -> FieldAccess:
        return load_field_cp_cache_entry(a, entry, is_static)

    def load_field_type(self, a: Masm, field: FieldAccess) -> RegisterOrConstant:
        return a.bit_field(rax, field.type_bits, CacheFlag.TOS_STATE_SHIFT)

    def get_field_offset(self, entry: CacheEntry[Mem]) -> Mem:
        return entry.f2

    def get_flags(self, entry: CacheEntry[Mem]) -> Mem:
        return dword(entry.flags)

    def prepare_call(self, a: Masm) -> Call:
        entry = a.resolve_cache_and_index()
        if a.op is Op.INVOKEINTERFACE:
            interface = a.fetch(rsi, entry.f1)
            return prepare_invoke(a, entry, entry.f2)._replace(interface=interface)
        return prepare_invoke(a, entry, entry.f2 if a.op is Op.INVOKEVIRTUAL else entry.f1)

    def load_forced_virtual_target(self, a: Masm, call: Call) -> Call:
        return call  # f2 holds it already

    def load_result_type(self, a: Masm, source: RegisterOrConstant) -> RegisterOrConstant:
        return a.bit_field(rax, source, CacheFlag.TOS_STATE_SHIFT)

    def get_parameter_size(self, entry: CacheEntry[Mem]) -> Mem:
        return entry.parameter_size


@phase
def resolve_cache_and_index(a: Masm) -> CacheEntry[Mem]:
    retry = a.here("retry")
    entry: CacheEntry[Mem] = a.cache_entry()
    clinit_bytecodes = BytecodeFields(entry.clinit_bytecode_1, entry.clinit_bytecode_2)
    static_member = StaticMemberFields(clinit_bytecodes, entry.f1, dword(entry.flags), CacheFlag.IS_FINAL)
    check_resolved(a, retry, BytecodeFields(entry.bytecode_1, entry.bytecode_2), static_member)
    return entry


@phase
def load_field_cp_cache_entry(a: Masm, entry: CacheEntry[Mem], is_static: bool) -> FieldAccess:
    """Load the offset in `entry` into rbx, its flags into eax and, if `is_static`, the holder's mirror into rcx."""
    offset, flags = a.fetch(rbx, entry.f2), a.fetch(rax, dword(entry.flags))
    if is_static:
        a.load_mirror(rcx, a.fetch(rcx, entry.f1))
    return FieldAccess((rcx + offset).named("the field"), flags, type_bits=flags)


@phase
def prepare_invoke(a: Masm, entry: CacheEntry[Mem], target: Mem) -> Call:
    """Load `target`, a word of `entry`, into rbx and the flags into edx, and do the rest of `prepare_call`."""
    a.save_bcp()
    method = a.fetch(rbx, target)
    appendix_index = a.fetch(rsi, entry.f2) if a.op in (Op.INVOKEDYNAMIC, Op.INVOKEHANDLE) else None
    flags = a.fetch(rdx, dword(entry.flags))
    if appendix_index is not None:
        with a.when(a.any_bit_set(flags, CacheFlag.HAS_APPENDIX)):
            push_appendix(a, appendix_index)
    a.load_return_address(flags)
    if has_receiver(a.op):
        load_receiver(a, a.low_byte(rdi, flags))
    return Call(method, flags)

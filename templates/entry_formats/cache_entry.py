"""JDK 17's format as Python uses it: every member reference and call site has a ConstantPoolCacheEntry."""

from __future__ import annotations

from array import array as int_array
from functools import cached_property
lazy from collections.abc import Callable, Mapping, Sequence

from asm.layout import Field
from asm.memory import Memory
from templates.bytecodes import USE_BYTECODE_2, Op
from templates.entry_formats.format import (
    CallInfo,
    Entry,
    EntryFormat,
    EntryKind,
    FieldInfo,
    ValueRole,
    combine_flags,
    list_flag_names,
)
from templates.kinds import TosState
from templates.layouts.cache_entry import CacheEntry, CacheFlag, ConstantPoolCache
lazy from templates.entry_formats.cache_entry_assembler import CacheEntryAssembler

_FIRST_ENTRY = ConstantPoolCache.entries.offset
_INDEX_MASK = 0xFFFF  # of an entry's flags: the field's index, or the size of the parameters


class ConstantPoolCacheEntry(Entry):
    __slots__ = ()
    ARRAY_NAME, LAYOUT = "cache", CacheEntry
    struct: CacheEntry[Memory]

    def set_field(self, field: FieldInfo) -> None:
        entry = self.struct
        entry.f1, entry.f2 = field.holder, field.offset
        entry.flags = (
            field.tos_state << CacheFlag.TOS_STATE_SHIFT
            | CacheFlag.IS_FIELD_ENTRY
            | combine_flags((CacheFlag.IS_FINAL, field.is_final), (CacheFlag.IS_VOLATILE, field.is_volatile))
            | field.field_index
        )

    def set_call(self, op: Op, call: CallInfo) -> None:
        # invokespecial and invokevirtual can share an entry: one uses f1 and the other f2.
        entry = self.struct
        if op in (Op.INVOKEVIRTUAL, Op.INVOKEINTERFACE):
            entry.f2 = call.method if call.vtable_index is None else call.vtable_index
            if call.interface:
                entry.f1 = call.interface
        else:
            entry.f1 = call.method
            if call.appendix_index is not None:
                entry.f2 = call.appendix_index
        entry.flags |= (
            call.tos_state << CacheFlag.TOS_STATE_SHIFT
            | combine_flags(
                (CacheFlag.HAS_LOCAL_SIGNATURE, call.appendix_index is not None),
                (CacheFlag.HAS_APPENDIX, call.has_appendix),
                (CacheFlag.IS_FORCED_VIRTUAL, call.is_forced_virtual),
                (CacheFlag.IS_FINAL, call.is_final),
                (CacheFlag.IS_VFINAL, call.is_vfinal),
                (CacheFlag.CHECKS_RECEIVER, call.checks_receiver),
            )
            | call.parameter_size
        )

    def mark_resolved(self, op: Op, *, only_for_initializer: bool = False) -> None:
        entry = self.struct
        if op in USE_BYTECODE_2:
            if only_for_initializer:
                entry.clinit_bytecode_2 = op
            else:
                entry.bytecode_2, entry.clinit_bytecode_2 = op, 0
        elif only_for_initializer:
            entry.clinit_bytecode_1 = op
        else:
            entry.bytecode_1, entry.clinit_bytecode_1 = op, 0

    def mark_failed(self) -> None:
        self.struct.flags |= CacheFlag.INDY_RESOLUTION_FAILED

    @property
    def pool_index(self) -> int:
        return self.struct.pool_index

    @property
    def resolved_opcodes(self) -> tuple[int, ...]:
        return self.struct.bytecode_1, self.struct.bytecode_2

    @property
    def clinit_opcodes(self) -> tuple[int, ...]:
        return self.struct.clinit_bytecode_1, self.struct.clinit_bytecode_2

    def get_field(self) -> FieldInfo | None:
        entry, flags = self.struct, self.struct.flags
        if not flags & CacheFlag.IS_FIELD_ENTRY:
            return None
        return FieldInfo(
            entry.f1,
            entry.f2,
            flags & _INDEX_MASK,
            flags >> CacheFlag.TOS_STATE_SHIFT,
            bool(flags & CacheFlag.IS_FINAL),
            bool(flags & CacheFlag.IS_VOLATILE),
        )

    def get_method(self) -> int:
        entry, f2_role = self.struct, self._get_f2_role()
        if f2_role is ValueRole.POINTER:
            return entry.f2
        return 0 if f2_role is ValueRole.FIELD_OFFSET or entry.bytecode_1 == Op.INVOKEINTERFACE else entry.f1

    def get_vtable_index(self) -> int | None:
        return self.struct.f2 if self._get_f2_role() is ValueRole.VTABLE_INDEX else None

    def get_interface(self) -> int:
        return self.struct.f1

    def _get_f2_role(self) -> ValueRole:
        entry, flags = self.struct, self.struct.flags
        if flags & CacheFlag.IS_FIELD_ENTRY:
            return ValueRole.FIELD_OFFSET
        if flags & CacheFlag.HAS_LOCAL_SIGNATURE:
            return ValueRole.APPENDIX_INDEX if flags & CacheFlag.HAS_APPENDIX else ValueRole.UNSET
        is_virtual = entry.bytecode_2 == Op.INVOKEVIRTUAL or flags & CacheFlag.IS_FORCED_VIRTUAL
        if is_virtual and not flags & CacheFlag.IS_VFINAL:
            return ValueRole.VTABLE_INDEX
        return ValueRole.POINTER if entry.f2 else ValueRole.UNSET

    def get_roles(self) -> dict[Field, ValueRole]:
        return {
            CacheEntry.indices: ValueRole.INDICES,
            CacheEntry.f1: ValueRole.POINTER,
            CacheEntry.f2: self._get_f2_role(),
            CacheEntry.flags: ValueRole.FLAGS,
        }

    def describe_flags(self) -> str:
        flags = self.struct.flags
        names = list_flag_names(flags, vars(CacheFlag).values())
        if not self.struct.f1 and not flags & _INDEX_MASK:  # not filled in
            return ", ".join(names)
        low_bits_name = "field_index" if flags & CacheFlag.IS_FIELD_ENTRY else "parameter_size"
        state = TosState(flags >> CacheFlag.TOS_STATE_SHIFT).name.lower()
        return ", ".join([state, *names, f"{low_bits_name} {flags & _INDEX_MASK}"])


class CacheEntryFormat(EntryFormat):
    CACHE_LAYOUT = ConstantPoolCache
    LAYOUTS = ConstantPoolCache, CacheEntry
    ENTRY_TYPES = dict.fromkeys(EntryKind, ConstantPoolCacheEntry)
    MAX_REFERENCE_COUNT = 1 << 31

    @cached_property
    def assembler(self) -> CacheEntryAssembler:
        return CacheEntryAssembler()

    def create_cache(
        self,
        memory: Memory,
        allocate: Callable[[int], int],
        pool_indexes: Mapping[str, Sequence[int]],
        appendix_indexes: Mapping[tuple[str, int], int],
    ) -> int:
        indexes = int_array("Q", pool_indexes[ConstantPoolCacheEntry.ARRAY_NAME])
        cache = ConstantPoolCache(memory, allocate(_FIRST_ENTRY + len(indexes) * CacheEntry.SIZE))
        cache.length = len(indexes)
        CacheEntry(memory, cache.address + _FIRST_ENTRY).get_column(CacheEntry.indices, len(indexes))[:] = (
            indexes
        )
        return cache.address

    def locate_array(self, memory: Memory, cache: int, array: type[Entry]) -> tuple[int, int]:
        return cache + _FIRST_ENTRY, ConstantPoolCache(memory, cache).length

    def encode_indy_index(self, index: int) -> int:
        return ~index  # which distinguishes it from the index of a member's entry


CACHE_ENTRY_FORMAT: EntryFormat = CacheEntryFormat()

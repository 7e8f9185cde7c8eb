"""JDK 25's format as Python uses it: fields, methods and call sites each have an array of their own."""

from __future__ import annotations

from array import array as int_array
from functools import cached_property
from typing import ClassVar
lazy from collections.abc import Callable, Mapping, Sequence

from asm.layout import Field, Struct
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
from templates.layouts.metadata import ClassState, Klass, Method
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
lazy from templates.entry_formats.resolved_entries_assembler import ResolvedEntriesAssembler


class _ResolvedEntry(Entry):
    __slots__ = ()
    FLAGS: ClassVar[type]

    @property
    def pool_index(self) -> int:
        pool_index: int = self.struct.cpool_index
        return pool_index

    def describe_flags(self) -> str:
        return ", ".join(list_flag_names(self.struct.flags, vars(self.FLAGS).values()))


class FieldEntry(_ResolvedEntry):
    __slots__ = ()
    ARRAY_NAME, LAYOUT, FLAGS = "field", ResolvedFieldEntry, FieldEntryFlag
    struct: ResolvedFieldEntry[Memory]

    def set_field(self, field: FieldInfo) -> None:
        entry = self.struct
        entry.field_holder, entry.field_offset = field.holder, field.offset
        entry.field_index, entry.tos_state = field.field_index, field.tos_state
        entry.flags = combine_flags(
            (FieldEntryFlag.IS_FINAL, field.is_final), (FieldEntryFlag.IS_VOLATILE, field.is_volatile)
        )

    def mark_resolved(self, op: Op, *, only_for_initializer: bool = False) -> None:
        entry = self.struct
        if op in USE_BYTECODE_2:
            if only_for_initializer:
                entry.clinit_put_code = op
            else:
                entry.put_code, entry.clinit_put_code = op, 0
        elif only_for_initializer:
            entry.clinit_get_code = op
        else:
            entry.get_code, entry.clinit_get_code = op, 0

    @property
    def resolved_opcodes(self) -> tuple[int, ...]:
        return self.struct.get_code, self.struct.put_code

    @property
    def clinit_opcodes(self) -> tuple[int, ...]:
        return self.struct.clinit_get_code, self.struct.clinit_put_code

    def get_field(self) -> FieldInfo | None:
        entry = self.struct
        if not entry.field_holder:
            return None
        return FieldInfo(
            entry.field_holder,
            entry.field_offset,
            entry.field_index,
            entry.tos_state,
            bool(entry.flags & FieldEntryFlag.IS_FINAL),
            bool(entry.flags & FieldEntryFlag.IS_VOLATILE),
        )

    def get_roles(self) -> dict[Field, ValueRole]:
        is_set = bool(self.struct.field_holder)
        return {
            ResolvedFieldEntry.field_holder: ValueRole.POINTER,
            ResolvedFieldEntry.field_offset: ValueRole.FIELD_OFFSET if is_set else ValueRole.UNSET,
            ResolvedFieldEntry.field_index: ValueRole.FIELD_INDEX if is_set else ValueRole.UNSET,
            ResolvedFieldEntry.cpool_index: ValueRole.POOL_INDEX,
            ResolvedFieldEntry.tos_state: ValueRole.TOS_STATE if is_set else ValueRole.UNSET,
            ResolvedFieldEntry.flags: ValueRole.FLAGS,
            ResolvedFieldEntry.get_code: ValueRole.FIRST_BYTECODE,
            ResolvedFieldEntry.put_code: ValueRole.SECOND_BYTECODE,
        }


class MethodEntry(_ResolvedEntry):
    __slots__ = ()
    ARRAY_NAME, LAYOUT, FLAGS = "method", ResolvedMethodEntry, MethodEntryFlag
    struct: ResolvedMethodEntry[Memory]

    def set_appendix_index(self, index: int) -> None:
        self.struct.resolved_references_index = index
        self.struct.flags = MethodEntryFlag.HAS_RESOLVED_REF_INDEX

    def set_call(self, op: Op, call: CallInfo) -> None:
        # invokespecial and invokevirtual can share an entry: one uses method, and the other table_index.
        entry = self.struct
        if op is Op.INVOKEVIRTUAL and call.vtable_index is not None:
            entry.table_index = call.vtable_index
        else:
            entry.method = call.method
        if call.interface:
            entry.interface_klass = call.interface
        entry.number_of_parameters, entry.tos_state = call.parameter_size, call.tos_state
        entry.flags |= combine_flags(
            (MethodEntryFlag.CHECKS_RECEIVER, call.checks_receiver),
            (MethodEntryFlag.HAS_LOCAL_SIGNATURE, call.appendix_index is not None),
            (MethodEntryFlag.HAS_APPENDIX, call.has_appendix),
            (MethodEntryFlag.IS_FORCED_VIRTUAL, call.is_forced_virtual),
            (MethodEntryFlag.IS_FINAL, call.is_final),
            (MethodEntryFlag.IS_VFINAL, call.is_vfinal),
        )

    def mark_resolved(self, op: Op, *, only_for_initializer: bool = False) -> None:
        # `only_for_initializer` needs no record: every invokestatic passes a clinit_barrier.
        if op in USE_BYTECODE_2:
            self.struct.bytecode2 = op
        else:
            self.struct.bytecode1 = op

    @property
    def resolved_opcodes(self) -> tuple[int, ...]:
        return self.struct.bytecode1, self.struct.bytecode2

    def awaits_initialization(self, op: Op) -> bool:
        entry = self.struct
        if not op == entry.bytecode1 == Op.INVOKESTATIC:
            return False
        holder = Klass(entry.base, Method(entry.base, entry.method).holder)
        return holder.init_state != ClassState.FULLY_INITIALIZED

    def get_method(self) -> int:
        return self.struct.method

    def get_vtable_index(self) -> int | None:
        entry = self.struct
        if entry.flags & MethodEntryFlag.IS_VFINAL:
            return None
        if entry.flags & MethodEntryFlag.IS_FORCED_VIRTUAL:
            return Method(entry.base, entry.method).vtable_index
        return entry.table_index if entry.bytecode2 else None

    def get_interface(self) -> int:
        return self.struct.interface_klass

    def get_roles(self) -> dict[Field, ValueRole]:
        entry = self.struct
        if entry.flags & MethodEntryFlag.HAS_RESOLVED_REF_INDEX:
            union_member = {ResolvedMethodEntry.resolved_references_index: ValueRole.APPENDIX_INDEX}
        elif entry.bytecode2 and not entry.flags & MethodEntryFlag.IS_VFINAL:
            union_member = {ResolvedMethodEntry.table_index: ValueRole.VTABLE_INDEX}
        elif entry.interface_klass:
            union_member = {ResolvedMethodEntry.interface_klass: ValueRole.POINTER}
        else:
            union_member = {ResolvedMethodEntry.entry_specific: ValueRole.UNSET}
        is_set = bool(entry.method or entry.number_of_parameters)
        return {
            ResolvedMethodEntry.method: ValueRole.POINTER,
            **union_member,
            ResolvedMethodEntry.cpool_index: ValueRole.POOL_INDEX,
            ResolvedMethodEntry.number_of_parameters: ValueRole.PARAMETER_SIZE if is_set else ValueRole.UNSET,
            ResolvedMethodEntry.tos_state: ValueRole.TOS_STATE if is_set else ValueRole.UNSET,
            ResolvedMethodEntry.flags: ValueRole.FLAGS,
            ResolvedMethodEntry.bytecode1: ValueRole.FIRST_BYTECODE,
            ResolvedMethodEntry.bytecode2: ValueRole.SECOND_BYTECODE,
        }


class IndyEntry(_ResolvedEntry):
    __slots__ = ()
    ARRAY_NAME, LAYOUT, FLAGS = "indy", ResolvedIndyEntry, IndyEntryFlag
    struct: ResolvedIndyEntry[Memory]

    def set_appendix_index(self, index: int) -> None:
        self.struct.resolved_references_index = index

    def set_call(self, op: Op, call: CallInfo) -> None:
        entry = self.struct
        entry.number_of_parameters, entry.return_type = call.parameter_size, call.tos_state
        entry.flags = IndyEntryFlag.HAS_APPENDIX if call.has_appendix else 0
        entry.method = call.method

    def mark_resolved(self, op: Op, *, only_for_initializer: bool = False) -> None:
        """Do nothing: this entry is resolved as soon as it has a method."""

    def mark_failed(self) -> None:
        self.struct.flags |= IndyEntryFlag.RESOLUTION_FAILED

    @property
    def resolved_opcodes(self) -> tuple[int, ...]:
        return (Op.INVOKEDYNAMIC if self.struct.method else 0,)

    def get_method(self) -> int:
        return self.struct.method

    def get_roles(self) -> dict[Field, ValueRole]:
        is_set = bool(self.struct.method)
        return {
            ResolvedIndyEntry.method: ValueRole.POINTER,
            ResolvedIndyEntry.resolved_references_index: ValueRole.APPENDIX_INDEX,
            ResolvedIndyEntry.cpool_index: ValueRole.POOL_INDEX,
            ResolvedIndyEntry.number_of_parameters: ValueRole.PARAMETER_SIZE if is_set else ValueRole.UNSET,
            ResolvedIndyEntry.return_type: ValueRole.TOS_STATE if is_set else ValueRole.UNSET,
            ResolvedIndyEntry.flags: ValueRole.FLAGS,
        }


# For each array, the field of the cache that points to it, and the field of an entry that holds its pool index.
_ARRAYS: dict[type[Entry], tuple[Field, Field]] = {
    FieldEntry: (ConstantPoolCache.resolved_field_entries, ResolvedFieldEntry.cpool_index),
    MethodEntry: (ConstantPoolCache.resolved_method_entries, ResolvedMethodEntry.cpool_index),
    IndyEntry: (ConstantPoolCache.resolved_indy_entries, ResolvedIndyEntry.cpool_index),
}


class ResolvedEntriesFormat(EntryFormat):
    CACHE_LAYOUT = ConstantPoolCache
    LAYOUTS = ConstantPoolCache, EntryArray, ResolvedFieldEntry, ResolvedMethodEntry, ResolvedIndyEntry
    ENTRY_TYPES = frozendict(
        {EntryKind.FIELD: FieldEntry, EntryKind.METHOD: MethodEntry, EntryKind.INDY: IndyEntry}
    )
    MAX_REFERENCE_COUNT = 1 << 16

    @cached_property
    def assembler(self) -> ResolvedEntriesAssembler:
        return ResolvedEntriesAssembler()

    def create_cache(
        self,
        memory: Memory,
        allocate: Callable[[int], int],
        pool_indexes: Mapping[str, Sequence[int]],
        appendix_indexes: Mapping[tuple[str, int], int],
    ) -> int:
        cache = ConstantPoolCache(memory, allocate(ConstantPoolCache.SIZE))
        for array, (pointer, cpool_index) in _ARRAYS.items():
            if length := len(indexes := pool_indexes[array.ARRAY_NAME]):
                address = cache.get_table(pointer)[0] = allocate(EntryArray.SIZE + length * array.LAYOUT.SIZE)
                EntryArray(memory, address).length = length
                first = array.LAYOUT(memory, address + EntryArray.SIZE)
                first.get_column(cpool_index, length)[:] = int_array("H", indexes)
        for (array_name, index), appendix_index in appendix_indexes.items():
            array = IndyEntry if array_name == IndyEntry.ARRAY_NAME else MethodEntry
            entry = self.get_entry(memory, cache.address, array, index)
            assert isinstance(entry, IndyEntry | MethodEntry)
            entry.set_appendix_index(appendix_index)
        return cache.address

    def locate_array(self, memory: Memory, cache: int, array: type[Entry]) -> tuple[int, int]:
        address = memory.u64[(cache + _ARRAYS[array][0].offset) >> 3]
        return (address + EntryArray.SIZE, EntryArray(memory, address).length) if address else (0, 0)

    def list_array_headers(self, memory: Memory, cache: int) -> list[tuple[type[Entry], Struct[Memory]]]:
        first_entries = {array: self.locate_array(memory, cache, array)[0] for array in _ARRAYS}
        return [
            (array, EntryArray(memory, first - EntryArray.SIZE))
            for array, first in first_entries.items()
            if first
        ]

    def encode_indy_index(self, index: int) -> int:
        return index


RESOLVED_ENTRIES_FORMAT: EntryFormat = ResolvedEntriesFormat()

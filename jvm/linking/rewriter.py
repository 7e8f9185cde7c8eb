"""The Rewriter: it numbers the cache entries and resolved references, and puts those numbers into the code."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any

from jvm.classfile.memo import MemoKey, MemoPart
from jvm.classfile.symbols import VmSymbols
from jvm.linking.polymorphic_methods import find_signature_polymorphic
from jvm.oops.klass import InstanceKlass
from jvm.oops.method import Method
from templates.bytecodes import Op, get_switch_operands_bci, iterate_instruction_starts
from templates.entry_formats.format import EntryKind
from templates.layouts.metadata import Access, Tag

BINARY_SWITCH_THRESHOLD = 5
ENTRY_KIND_BY_TAG: dict[int, EntryKind] = {
    Tag.FIELDREF: EntryKind.FIELD,
    Tag.METHODREF: EntryKind.METHOD,
    Tag.INTERFACE_METHODREF: EntryKind.METHOD,
}

_MEMBER_OPS = frozenset(range(Op.GETSTATIC, Op.INVOKEINTERFACE + 1))
_OTHER_OPS = frozenset(map(int, (Op.LDC, Op.LDC_W, Op.LOOKUPSWITCH, Op.INVOKEDYNAMIC, Op.RETURN)))
_PUTS = {Op.PUTSTATIC, Op.PUTFIELD}
_PUTS_OUTSIDE_INITIALIZER = {"<init>": {Op.PUTSTATIC}, "<clinit>": {Op.PUTFIELD}}
_POLYMORPHIC_CLASSES = (VmSymbols.METHOD_HANDLE, VmSymbols.VAR_HANDLE)


class Rewriter:
    def __init__(self, klass: InstanceKlass) -> None:
        self._klass = klass
        constants = klass.file.constants
        self._format = klass.universe.strategies.entries
        self._array_names = {kind: array.ARRAY_NAME for kind, array in self._format.ENTRY_TYPES.items()}

        # Each list maps the entries of one array, or the resolved references, to their pool indexes.
        # `cache_index` and `reference_index` are the inverses.
        self.entry_maps: dict[str, list[int]] = {}  # by the array's name
        self.cache_index: dict[int, int] = {}
        for name in dict.fromkeys(self._array_names.values()):
            tags = [Tag(tag) for tag, kind in ENTRY_KIND_BY_TAG.items() if self._array_names[kind] == name]
            entry_map = self.entry_maps[name] = constants.find_indexes(*tags) if tags else []
            self.cache_index |= {pool_index: index for index, pool_index in enumerate(entry_map)}
        self.resolved_references_map = constants.find_indexes(
            Tag.STRING, Tag.METHOD_HANDLE, Tag.METHOD_TYPE, Tag.DYNAMIC
        )
        self.reference_index = {
            pool_index: index for index, pool_index in enumerate(self.resolved_references_map)
        }

        # For invokehandle and invokedynamic, by the array's name and the entry's index.
        self.appendix_index: dict[tuple[str, int], int] = {}
        self._call_sites: dict[tuple[int, int], int] = {}  # the cache index, by method and bci
        self._final_updates: dict[int, int] = {}  # a second cache index, by pool index
        if not klass.is_library:
            self._number_final_updates()
        self._number_polymorphic_calls()
        if Tag.INVOKE_DYNAMIC in constants.tags:
            self._number_call_sites()

    def _memoize(self, key: MemoKey, compute: Callable[[], Any]) -> Any:
        """Return the result for `key` in the class's memo. If there is none, `compute` returns it."""
        if not (memo := self._klass.memo):
            return compute()
        if key not in memo.results:
            memo.store(key, compute())
        return memo.results[key]

    def _add_entry(self, kind: EntryKind, pool_index: int) -> int:
        """Add an entry of `kind` for the constant at `pool_index`, and return its index."""
        entry_map = self.entry_maps[self._array_names[kind]]
        entry_map.append(pool_index)
        return len(entry_map) - 1

    def _add_appendix(self, kind: EntryKind, index: int) -> None:
        """Add a resolved reference for the appendix of the entry of `kind` at `index`."""
        name = self._array_names[kind]
        self.appendix_index[name, index] = len(self.resolved_references_map)
        self.resolved_references_map.append(self.entry_maps[name][index])

    def _number_final_updates(self) -> None:
        """Add a second cache entry for each final field that is written outside an initializer.

        Such a write must fail, so it cannot share the entry that the initializer resolves.
        """
        for pool_index in self._memoize(MemoPart.FINAL_WRITES, self._find_final_writes):
            self._final_updates[pool_index] = self._add_entry(EntryKind.FIELD, pool_index)

    def _find_final_writes(self) -> list[int]:
        """Return the pool indexes of the final fields that are written outside an initializer."""
        constants, fields = self._klass.file.constants, self._klass.fields
        final_fields = {key for key, field in fields.items() if field.access_flags & Access.FINAL}
        written_indexes: set[int] = set()
        for method in self._klass.methods.values() if final_fields else ():
            if code := method.code:
                put_ops = _PUTS_OUTSIDE_INITIALIZER.get(method.name, _PUTS)
                put_bcis = (
                    bci
                    for bci in iterate_instruction_starts(code.bytecodes)
                    if code.bytecodes[bci] in put_ops
                )
                written_indexes.update(
                    int.from_bytes(code.bytecodes[bci + 1 : bci + 3], "big") for bci in put_bcis
                )
        return [
            pool_index
            for pool_index in sorted(written_indexes & self.cache_index.keys())
            if constants.get_member(pool_index)[1:] in final_fields
        ]

    def _number_polymorphic_calls(self) -> None:
        constants = self._klass.file.constants
        if not any(name.encode() in constants.data for name in _POLYMORPHIC_CLASSES):
            return
        owners = {
            index: name
            for index in constants.find_indexes(Tag.CLASS)
            if (name := constants.get_symbol(index)) in _POLYMORPHIC_CLASSES
        }
        for pool_index in constants.find_indexes(Tag.METHODREF) if owners else ():
            class_index, name, _ = constants.get_member(pool_index)
            method = class_index in owners and find_signature_polymorphic(
                self._klass.universe.load_boot_class(owners[class_index]), name
            )
            if method and not method.is_static:
                self._add_appendix(EntryKind.METHOD, self.cache_index[pool_index])

    def _number_call_sites(self) -> None:
        """Add a cache entry for each invokedynamic instruction, since each is linked separately."""
        for method_index, bci, pool_index in self._memoize(MemoPart.CALL_SITES, self._find_call_sites):
            index = self._call_sites[method_index, bci] = self._add_entry(EntryKind.INDY, pool_index)
            self._add_appendix(EntryKind.INDY, index)

    def _find_call_sites(self) -> list[tuple[int, int, int]]:
        """Return the method's index, the bci and the pool index of each invokedynamic instruction."""
        call_sites = []
        for method in self._klass.methods.values():
            code = attribute.bytecodes if (attribute := method.code) else b""
            for bci in iterate_instruction_starts(code) if Op.INVOKEDYNAMIC in code else ():
                if code[bci] == Op.INVOKEDYNAMIC:
                    call_sites.append((method.index, bci, code[bci + 1] << 8 | code[bci + 2]))
        return call_sites

    def rewrite(self, method: Method, original: bytes) -> bytes:
        """Return the bytecodes `original` of `method` with cache indexes and the internal opcodes."""
        code: bytes = self._memoize((method.info.position,), lambda: self._rewrite_code(method, original))
        return code

    def _rewrite_code(self, method: Method, original: bytes) -> bytes:
        code, method_array = bytearray(original), self._array_names[EntryKind.METHOD]
        for bci in iterate_instruction_starts(original):
            opcode = original[bci]
            if opcode in _MEMBER_OPS:
                index = self.cache_index[pool_index := original[bci + 1] << 8 | original[bci + 2]]
                if pool_index in self._final_updates and opcode in _PUTS_OUTSIDE_INITIALIZER.get(
                    method.name, _PUTS
                ):
                    index = self._final_updates[pool_index]
                code[bci + 1], code[bci + 2] = index & 0xFF, index >> 8
                if opcode == Op.INVOKEVIRTUAL and (method_array, index) in self.appendix_index:
                    code[bci] = Op.INVOKEHANDLE
            elif opcode in _OTHER_OPS:
                self._rewrite_other(method, code, bci)
        options = self._klass.universe.interpreter.options
        if options.custom_templates.pairs and options.rewrite_bytecodes and options.rewrite_frequent_pairs:
            options.custom_templates.fuse(original, code)
        return bytes(code)

    def _rewrite_other(self, method: Method, code: bytearray, bci: int) -> None:
        match code[bci]:
            case Op.LDC:
                self._rewrite_ldc(code, bci, 1, Op.FAST_ALDC)
            case Op.LDC_W:
                self._rewrite_ldc(code, bci, 2, Op.FAST_ALDC_W)
            case Op.RETURN if self._klass.super is None and method.is_constructor:
                code[bci] = Op.RETURN_REGISTER_FINALIZER
            case Op.LOOKUPSWITCH:
                (pair_count,) = struct.unpack_from(">i", code, get_switch_operands_bci(bci) + 4)
                code[bci] = (
                    Op.FAST_LINEARSWITCH if pair_count < BINARY_SWITCH_THRESHOLD else Op.FAST_BINARYSWITCH
                )
            case Op.INVOKEDYNAMIC:
                operand = self._format.encode_indy_index(self._call_sites[method.index, bci])
                struct.pack_into("<i", code, bci + 1, operand)

    def _rewrite_ldc(self, code: bytearray, bci: int, size: int, fast_op: Op) -> None:
        """Turn the ldc at `bci` into `fast_op` if it loads a resolved reference, and not a number or a class."""
        operand = slice(bci + 1, bci + 1 + size)
        pool_index, constants = int.from_bytes(code[operand], "big"), self._klass.file.constants
        is_primitive = (
            constants.tags[pool_index] == Tag.DYNAMIC
            and len(constants.get_member(pool_index).descriptor) == 1
        )
        if pool_index in self.reference_index and not is_primitive:
            code[bci] = fast_op
            code[operand] = self.reference_index[pool_index].to_bytes(size, "little")

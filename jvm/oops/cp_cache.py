"""The constant-pool cache: an entry for each member reference and call site, which holds the result of resolving it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self
lazy from collections.abc import Iterator

from jvm.classfile.symbols import VmSymbols
from jvm.oops.handles import Handle
from jvm.throwables import InternalError
from templates.bytecodes import Op
from templates.entry_formats.format import Entry, EntryKind, get_entry_kind
lazy from jvm.oops.klass import InstanceKlass
lazy from jvm.oops.universe import Universe

if TYPE_CHECKING:
    from jvm.linking.rewriter import Rewriter


class EntryIndex(int):
    """The index of `entry` in its array. A plain int is ambiguous, since a cache can have several arrays."""

    entry: Entry

    def __new__(cls, entry: Entry) -> Self:
        index = super().__new__(cls, entry.index)
        index.entry = entry
        return index


class ConstantPoolCache:
    def __init__(self, klass: InstanceKlass, rewriter: Rewriter) -> None:
        """Allocate the unresolved entries and the resolved references that `rewriter` has numbered for `klass`."""
        universe, entry_format = klass.universe, klass.universe.strategies.entries
        self.rewriter = rewriter
        count = len(rewriter.resolved_references_map)
        if count > entry_format.MAX_REFERENCE_COUNT:
            raise InternalError(
                f"{klass.external_name} needs {count} resolved references for its constants and call sites, "
                f"and an entry can index only {entry_format.MAX_REFERENCE_COUNT}"
            )
        address = entry_format.create_cache(
            universe.memory, klass.allocate_metadata, rewriter.entry_maps, rewriter.appendix_index
        )
        self._attach(universe, address)
        self.struct.constant_pool = klass.constants.address

        if count:
            references = universe.heap.new_array(
                universe.load_boot_class(VmSymbols.OBJECT).get_array_klass(), count
            )
            universe.mirrors.keep_alive(klass.mirror, references)
            self._references = references.create_weak_handle()
            self.struct.resolved_references = self._references.slot_address
        klass.constants.struct.cache = self.address

    def _attach(self, universe: Universe, address: int) -> None:
        self._universe, self._memory, self.address = universe, universe.memory, address
        self.format = universe.strategies.entries
        self.struct = self.format.CACHE_LAYOUT(universe.memory, address)
        self.resolved_slots: set[int] = set()  # of the resolved references; a dynamic constant can be null

    def get_entry(self, kind: EntryKind, index: int) -> Entry:
        """Return the entry at `index` of the array for `kind`."""
        return self.format.get_entry(self._memory, self.address, self.format.ENTRY_TYPES[kind], index)

    def get_operand_entry(self, op: Op, bcp: int) -> Entry:
        """Return the entry of the rewritten instruction `op` at the address `bcp`."""
        return self.get_entry(
            get_entry_kind(op), self.format.decode_operand(op, self._memory.read(bcp + 1, 4))
        )

    def find_instruction_entry(self, op: Op, bcp: int) -> Entry | None:
        """Like `get_operand_entry` for any `op`, a fused pair too. Return None if it uses no entry."""
        position = op.format.find("J")
        if position < 0 or op.java_code is Op.LDC_W:
            return None
        return self.get_operand_entry(op, bcp + position - 1)

    def count_entries(self, array: type[Entry]) -> int:
        return self.format.locate_array(self._memory, self.address, array)[1]

    def iterate_entries(self, array: type[Entry] | None = None) -> Iterator[Entry]:
        """Yield the entries of `array`, or of all arrays if it is None."""
        for each in [array] if array else self.format.arrays:
            for index in range(self.count_entries(each)):
                yield self.format.get_entry(self._memory, self.address, each, index)

    def find_entry(self, address: int) -> Entry | None:
        """Return the entry that contains `address`, or None."""
        for array in self.format.arrays:
            first, length = self.format.locate_array(self._memory, self.address, array)
            if 0 <= (index := (address - first) // array.LAYOUT.SIZE) < length:
                return self.format.get_entry(self._memory, self.address, array, index)
        return None

    @property
    def resolved_references(self) -> Handle:
        return Handle(self._universe.handles, self._memory.u64[self.struct.resolved_references >> 3])

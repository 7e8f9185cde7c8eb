"""Conversion between java.lang.String and str, and the table of interned strings."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from jvm.classfile.symbols import VmSymbols
from jvm.oops.handles import Handle, WeakHandle
from jvm.throwables import OutOfMemoryError
from templates.kinds import OBJECT
from templates.layouts.objects import OOP_SHIFT
lazy from jvm.oops.klass import InstanceKlass
lazy from jvm.oops.universe import Universe

_LATIN1, _UTF16 = 0, 1  # the values of String.coder


class Strings:
    def __init__(self, universe: Universe) -> None:
        self._universe = universe
        self._memory, self._header = universe.memory, universe.header
        self._interned: dict[str, WeakHandle] = {}
        self.find_archived: Callable[[str], Handle | None] = lambda text: None  # an archive replaces this

    @cached_property
    def _layout(self) -> tuple[InstanceKlass, int, int]:
        """The class String, and the offsets of its fields `value` and `coder`."""
        universe = self._universe
        klass = universe.load_boot_class(VmSymbols.STRING)
        return klass, universe.globals.value_offset, universe.globals.coder_offset

    def new_string(self, text: str) -> Handle:
        """Return a new String with the characters of `text`."""
        try:
            coder, data = _LATIN1, text.encode("latin-1")
        except UnicodeEncodeError:
            coder = _UTF16
        if coder or not self._universe.options.compact_strings:
            coder, data = _UTF16, text.encode("utf-16-le", "surrogatepass")
        heap, (klass, value_offset, _) = self._universe.heap, self._layout
        string = heap.new_instance(klass)
        heap.store(string, OBJECT, value_offset, heap.new_byte_array(data))
        if coder:
            string["coder"] = coder
        return string

    def read_string(self, string: Handle) -> str:
        """Return the characters of `string`."""
        memory, address, (_, value_offset, coder_offset) = self._memory, string.address, self._layout
        value = memory.u32[(address + value_offset) >> 2] << OOP_SHIFT
        start, length = (
            value + self._header.byte_array_base,
            memory.u32[(value + self._header.length_offset) >> 2],
        )
        encoding = "utf-16-le" if memory.u8[address + coder_offset] == _UTF16 else "latin-1"
        return str(memory.u8[start : start + length], encoding, "surrogatepass")

    def intern(self, text: str, string: Handle | None = None) -> Handle:
        """Return the interned String for `text`. If there is none yet, `string` or a new one is interned."""
        if (entry := self._interned.get(text)) and (interned := entry.get()):
            return interned
        if interned := self.find_archived(text):
            return interned
        universe = self._universe
        if universe.weak_handles.is_nearly_full:
            universe.collected_heap.collect(full=True, cause="String Table")
            if universe.weak_handles.is_nearly_full:
                raise OutOfMemoryError("too many interned strings")
        interned = string or self.new_string(text)
        self._interned[text] = interned.create_weak_handle()
        return interned

    def get_interned_slots(self) -> dict[str, int]:
        """Return the address of each interned string's weak handle, by text."""
        return {text: handle.slot_address for text, handle in self._interned.items()}

    def remove_dead_entries(self) -> None:
        """Drop the entries whose strings a collection has freed."""
        self._interned = {text: handle for text, handle in self._interned.items() if handle.address}

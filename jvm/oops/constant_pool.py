"""The run-time constant pool: the entries that templates read, and the classes that have been resolved."""

from __future__ import annotations

from jvm.throwables import JavaError
from templates.layouts import metadata
from templates.layouts.metadata import Tag
lazy from jvm.oops.klass import InstanceKlass, Klass

_RESOLVED_CLASS = int(Tag.CLASS)
_INITIAL_TAGS = bytes.maketrans(bytes([Tag.CLASS]), bytes([Tag.UNRESOLVED_CLASS]))


class ConstantPool:
    def __init__(self, holder: InstanceKlass) -> None:
        """Allocate the pool of `holder` in metaspace, with its tags and its numeric constants."""
        self.symbols = symbols = holder.file.constants
        memory, length = holder.universe.memory, len(symbols)
        size = metadata.ConstantPool.entries.offset + 8 * length
        pool = metadata.ConstantPool(memory, holder.allocate_metadata(size + length))
        pool.tags, pool.length = pool.address + size, length
        self._attach(holder, pool.address)
        memory.write(self._tags, symbols.tags.translate(_INITIAL_TAGS))
        for index in symbols.find_indexes(Tag.INTEGER, Tag.FLOAT, Tag.LONG, Tag.DOUBLE):
            memory.u64[self._entries + index] = symbols.get_bits(index)

    def _attach(self, holder: InstanceKlass, address: int) -> None:
        self.holder, self.address = holder, address
        self.struct = metadata.ConstantPool(holder.universe.memory, address)
        self.errors: dict[int, JavaError] = {}  # by index; a failed resolution repeats its error (JVMS 5.4.3)
        self._tags, self._length = self.struct.tags, self.struct.length
        self._entries = (address + metadata.ConstantPool.entries.offset) >> 3

    def set_entry(self, index: int, tag: Tag, value: int) -> None:
        """Store `value` and then `tag` at `index`, where templates read them."""
        memory = self.holder.universe.memory
        memory.u64[self._entries + index] = value
        memory.u8[self._tags + index] = tag

    def klass_at(self, index: int) -> Klass:
        """Return the class of the Class constant at `index`, resolving it on first use (JVMS 5.4.3.1)."""
        universe = self.holder.universe
        if index < self._length and universe.memory.u8[self._tags + index] == _RESOLVED_CLASS:
            return universe.klass_at[universe.memory.u64[self._entries + index]]
        if error := self.errors.get(index):
            raise error.copy()
        return universe.upcalls.resolve_class_constant(self.holder, index)

    def record_error(self, index: int, error: JavaError) -> None:
        """Store `error` as the result of resolving `index`, if it is a LinkageError."""
        if self.holder.universe.is_error_instance_of(error, "java/lang/LinkageError"):
            self.errors.setdefault(index, error.copy())

"""The Java heap as Python uses it: allocating objects, and reading and writing their fields."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from jvm.classfile.symbols import VmSymbols
from jvm.oops.handles import Handle
from jvm.oops.klass import ArrayKlass, InstanceKlass, Klass
from jvm.throwables import NegativeArraySizeException
from templates.kinds import BOOLEAN, BYTE, OBJECT, Kind
from templates.layouts.objects import OOP_SHIFT
lazy from jvm.oops.universe import Universe

MAX_ARRAY_LENGTH = (1 << 31) - 3


class Heap:
    """Any method that allocates can start a collection, and so move every other object."""

    def __init__(self, universe: Universe) -> None:
        self._universe = universe
        self._memory = universe.memory
        self._handles = universe.handles
        self._header = universe.header

    def allocate(self, klass: Klass, size: int) -> Handle:
        """Return an object of `klass` and of `size` bytes, which is zero apart from its header."""
        address = self._universe.collected_heap.allocate(size)
        self._header.write_header(self._memory, address, klass.address)
        return Handle(self._handles, address)

    def new_instance(self, klass: InstanceKlass) -> Handle:
        """Allocate an instance of `klass`, without initializing the class or running a constructor."""
        return self.allocate(klass, klass.instance_size)

    def new_array(self, klass: ArrayKlass, length: int) -> Handle:
        """Allocate an array of `klass` with `length` elements. Raise NegativeArraySizeException or OutOfMemoryError."""
        if length < 0:
            raise NegativeArraySizeException(str(length))
        if length > MAX_ARRAY_LENGTH:
            raise self._universe.upcalls.report_out_of_memory("Requested array size exceeds VM limit")
        array = self.allocate(klass, self._header.get_array_size(klass.element_kind, length))
        self._memory.u32[(array.address + self._header.length_offset) >> 2] = length
        return array

    def new_multi_array(self, klass: ArrayKlass, lengths: Sequence[int]) -> Handle:
        """Allocate nested arrays with the given `lengths`, of which the outermost comes first."""
        for length in lengths:
            if length < 0:
                raise NegativeArraySizeException(str(length))
        array = self.new_array(klass, lengths[0])
        if len(lengths) > 1:
            assert isinstance(klass.component, ArrayKlass)
            for index in range(lengths[0]):
                array[index] = self.new_multi_array(klass.component, lengths[1:])
                self._universe.upcalls.yield_if_preempted()
        return array

    def new_array_of(self, component: Klass, values: Sequence[object]) -> Handle:
        """Return a new array of the type `component` that holds `values`."""
        array = self.new_array(component.get_array_klass(), len(values))
        kind = component.kind
        base = self._header.get_array_base(kind)
        for index, value in enumerate(values):
            self.store(array, kind, base + index * kind.size, value)
        return array

    def new_byte_array(self, data: bytes) -> Handle:
        """Return a new byte[] that holds `data`."""
        array = self.new_array(self._universe.primitives[BYTE].get_array_klass(), len(data))
        self._memory.write(array.address + self._header.byte_array_base, data)
        return array

    def copy_object(self, original: Handle) -> Handle:
        """Return a shallow copy of `original`."""
        size = self.get_object_size(original)
        copy = self.allocate(original.klass, size)
        header_size = self._header.size
        self._memory.copy(copy.address + header_size, original.address + header_size, size - header_size)
        self._universe.barrier_set.write_region(copy.address, size)
        return copy

    def get_object_size(self, obj: Handle) -> int:
        return self.get_size_at(obj.address)

    def get_size_at(self, address: int) -> int:
        """Return the size in bytes of the object at `address`. A mirror's includes its static fields."""
        header, memory = self._header, self._memory
        klass = self._universe.klass_at[header.read_klass(memory, address)]
        if isinstance(klass, ArrayKlass):
            return header.get_array_size(klass.element_kind, header.read_length(memory, address))
        assert isinstance(klass, InstanceKlass)
        return (
            header.Mirror(memory, address).oop_size if klass.name == VmSymbols.CLASS else klass.instance_size
        )

    def to_object(self, value: object) -> Handle | None:
        """Convert `value` to a Java object: a str to a String, bytes to a byte[] and a Klass to its mirror."""
        if value is None or isinstance(value, Handle):
            return value
        if isinstance(value, Klass):
            return value.mirror
        if isinstance(value, str):
            return self._universe.strings.new_string(value)
        if isinstance(value, bytes):
            return self.new_byte_array(value)
        raise TypeError(f"{value!r} cannot be converted to a Java object")

    def load(self, obj: Handle, kind: Kind, offset: int) -> Any:
        """Return the value of `kind` at `offset` in `obj`."""
        value = self._memory.views[kind.code][(obj.address + offset) // kind.size]
        if kind is OBJECT:
            return Handle(self._handles, value << OOP_SHIFT) if value else None
        return bool(value) if kind is BOOLEAN else value

    def store(self, obj: Handle, kind: Kind, offset: int, value: object) -> None:
        """Write `value` at `offset` in `obj`. A reference is converted by `to_object`, and has barriers."""
        if kind is not OBJECT:
            self._memory.views[kind.code][(obj.address + offset) // kind.size] = value
            return
        target = value if isinstance(value, Handle) else self.to_object(value)  # this may move `obj`
        self._universe.barrier_set.store_oop(obj.address + offset, target.address if target else 0)

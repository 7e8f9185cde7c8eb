"""Handles: how Python refers to Java objects.

A handle is a slot in guest memory that the collector updates when it moves the object. The slot is freed when
Python drops the Handle. A raw address is valid only until something allocates or runs Java code.
"""

from __future__ import annotations

from heapq import heappop, heappush
from typing import Any, cast

from asm.memory import CHUNK_SIZE, Region, align_up
from jvm.throwables import OutOfMemoryError
from templates.kinds import Kind
lazy from jvm.oops.klass import ArrayKlass, InstanceKlass, Klass
lazy from jvm.oops.universe import Universe

_RESERVED_SLOT_COUNT = 10_000  # for the classes that handle an OutOfMemoryError


class HandleTable:
    """The slots in one region of guest memory. A slot's number is an index into `slots`.

    A new handle takes the lowest free slot. The order of the slots decides the order in which the collector copies
    objects, so it must not depend on the handles that a tool has used and dropped.
    """

    def __init__(self, universe: Universe, region: Region) -> None:
        self.universe = universe
        self.region = region
        self.slots, self.u32 = universe.memory.u64, universe.memory.u32
        self.header = header = universe.header
        self.klass_offset, self.klass_mask = header.klass_offset, header.klass_mask  # Handle.klass is hot
        self.top = region.start >> 3
        self._committed_top = 0
        self.free_slots: list[int] = []  # a min-heap; these slots hold null

    def allocate(self, address: int) -> int:
        """Store `address` in an unused slot, and return the slot's number."""
        if self.free_slots:
            slot = heappop(self.free_slots)
        else:
            if (slot := self.top) >= self._committed_top:
                self._commit_slots()
            self.top += 1
        self.slots[slot] = address
        return slot

    def _commit_slots(self) -> None:
        """Commit the slots from `top` to the end of its chunk. Raises CommitError."""
        address = self.top << 3
        if address >= self.region.end:
            raise OutOfMemoryError(f"out of {self.region.name}")
        end = min(align_up(address + 1, CHUNK_SIZE), self.region.end)
        self.universe.memory.commit(address, end - address)
        self._committed_top = end >> 3

    @property
    def is_nearly_full(self) -> bool:
        untouched_count = (self.region.end >> 3) - self.top
        return untouched_count + len(self.free_slots) < _RESERVED_SLOT_COUNT

    def trim(self) -> int:
        """Lower `top` past the free slots at the table's end, and return its address."""
        self.free_slots.sort()  # a sorted list is a heap
        while self.free_slots and self.free_slots[-1] == self.top - 1:
            self.top = self.free_slots.pop()
        return self.top << 3


class _Slot:
    __slots__ = ("_slot", "_table")

    def __init__(self, table: HandleTable, address: int) -> None:
        self._table = table
        self._slot = table.allocate(address)

    def __del__(self) -> None:
        try:
            table = self._table
            table.slots[self._slot] = 0
            heappush(table.free_slots, self._slot)
        except AttributeError, ValueError:
            pass  # the table was full, so no slot was allocated, or the VM has been closed

    @property
    def address(self) -> int:
        """The object's current address."""
        return self._table.slots[self._slot]

    @property
    def slot_address(self) -> int:
        """The address of the slot, through which generated code reaches the object."""
        return self._slot << 3


class WeakHandle(_Slot):
    """A handle that does not keep its object alive. Only a trace of the whole heap clears it."""

    __slots__ = ()

    @classmethod
    def adopt_slot(cls, table: HandleTable, slot_address: int) -> WeakHandle:
        """Return a handle that owns the slot at `slot_address`, which the archive has filled."""
        handle = cls.__new__(cls)
        handle._table, handle._slot = table, slot_address >> 3
        return handle

    def get(self) -> Handle | None:
        """Return a strong handle for the object, or None if it has been collected."""
        return self._table.universe.resolve_weak_handle(self.slot_address)


class Handle(_Slot):
    """A Java object, never null. `obj["name"]` is a field and `array[3]` is an element.

    A reference is read as a Handle or None, and a primitive as a Python number.
    """

    __slots__ = ()

    @property
    def universe(self) -> Universe:
        return self._table.universe

    @property
    def klass(self) -> Klass:
        table = self._table
        return table.universe.klass_at[
            table.u32[(table.slots[self._slot] + table.klass_offset) >> 2] & table.klass_mask
        ]

    def create_weak_handle(self) -> WeakHandle:
        """Return a new weak handle for the same object."""
        return WeakHandle(self._table.universe.weak_handles, self.address)

    def call_virtual(self, name: str, descriptor: str, *arguments: object) -> Any:
        """Call the method that this object's class selects for `name` and `descriptor`, and return its result."""
        klass = cast("InstanceKlass", self.klass)
        method = klass.tables.selected.get((name, descriptor)) or klass.get_method(name, descriptor)
        # Calling the Method itself would recurse through C.
        return self._table.universe.upcalls.call_method(method, (self, *arguments))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Handle) and self.address == other.address

    def __repr__(self) -> str:
        return f"<{self.klass.external_name} at {self.address:#x}>"

    def _locate_value(self, key: str | int) -> tuple[Kind, int]:
        """Return the kind and offset of the field or element that `key` names."""
        if isinstance(key, str):
            field = self.klass.get_field(key)
            return field.kind, field.offset
        if not 0 <= key < self.length:
            raise IndexError(key)
        kind = self.array_klass.element_kind
        return kind, self._table.header.get_element_offset(kind, key)

    def __getitem__(self, key: str | int) -> Any:
        kind, offset = self._locate_value(key)
        return self._table.universe.heap.load(self, kind, offset)

    def __setitem__(self, key: str | int, value: object) -> None:
        kind, offset = self._locate_value(key)
        self._table.universe.heap.store(self, kind, offset, value)

    # Arrays

    @property
    def array_klass(self) -> ArrayKlass:
        return self.klass  # type: ignore[return-value]

    @property
    def length(self) -> int:
        table = self._table
        return table.u32[(table.slots[self._slot] + table.header.length_offset) >> 2]

    def read_elements(self) -> list[Any]:
        """Return the array's elements."""
        load, kind = self._table.universe.heap.load, self.array_klass.element_kind
        base = self._table.header.get_array_base(kind)
        return [load(self, kind, base + index * kind.size) for index in range(self.length)]

    def view_bytes(self) -> memoryview:
        """Return a writable view of a primitive array's bytes. It is valid only as long as a raw address is."""
        kind = self.array_klass.element_kind
        start = self.address + self._table.header.get_array_base(kind)
        return self.universe.memory.u8[start : start + self.length * kind.size]

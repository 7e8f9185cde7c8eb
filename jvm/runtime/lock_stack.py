"""A thread's lock stack, as the runtime reads and changes it. Generated code has the fast paths."""

from __future__ import annotations

from templates.layouts import locks
from templates.layouts.locks import LOCK_STACK_OFFSET, LOCK_STACK_START
lazy from asm.memory import Memory

CAPACITY = locks.LockStack.entries.count


class LockStack:
    def __init__(self, memory: Memory, thread_address: int) -> None:
        """Initialize the empty lock stack of the JavaThread at `thread_address`."""
        self.struct = locks.LockStack(memory, thread_address + LOCK_STACK_OFFSET)
        self.struct.top = LOCK_STACK_START
        self._thread_address = thread_address

    @property
    def entry_addresses(self) -> range:
        """The addresses of the entries in use, which are roots."""
        return range(self._thread_address + LOCK_STACK_START, self._thread_address + self.struct.top, 8)

    def list_objects(self) -> list[int]:
        """Return the address of the object in each entry, the oldest first."""
        u64 = self.struct.base.u64
        return [u64[entry >> 3] for entry in self.entry_addresses]

    def push(self, address: int) -> None:
        """Add the object at `address` to the stack, which must not be full."""
        self.struct.base.u64[(self._thread_address + self.struct.top) >> 3] = address
        self.struct.top += 8

    def pop(self) -> None:
        self.struct.top -= 8

    def remove(self, address: int) -> int:
        """Remove every entry of the object at `address`, and return how many there were."""
        objects = self.list_objects()
        self.struct.top = LOCK_STACK_START
        for other in objects:
            if other != address:
                self.push(other)
        return objects.count(address)

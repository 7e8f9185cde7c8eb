"""The barriers for the references that Python reads and writes. `templates.barriers` has those of generated code."""

from __future__ import annotations

from abc import ABC, abstractmethod

from templates.address_map import CARD_SHIFT, CARD_TABLE, DIRTY_CARD
from templates.layouts.objects import OOP_SHIFT
lazy from asm.memory import Memory
lazy from jvm.runtime.threads import JavaThread


class BarrierSet(ABC):
    """None of these methods allocates in the Java heap or moves an object."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    @abstractmethod
    def store_oop(self, address: int, value: int) -> None:
        """Store a reference to the object at `value`, or null for 0, in the field or element at `address`."""

    @abstractmethod
    def write_region(self, address: int, size: int) -> None:
        """Report that references were written, over null ones, somewhere in the `size` bytes at `address`."""

    def keep_alive(self, address: int) -> None:  # noqa: B027
        """Report that the object at `address`, or null for 0, has been obtained through a weak handle."""

    def on_thread_attach(self, thread: JavaThread) -> None:  # noqa: B027
        """Prepare the record of `thread`, which is about to start."""


class CardTableBarrierSet(BarrierSet):
    def store_oop(self, address: int, value: int) -> None:
        self._memory.u32[address >> 2] = value >> OOP_SHIFT
        self._memory.u8[CARD_TABLE.start + (address >> CARD_SHIFT)] = DIRTY_CARD

    def write_region(self, address: int, size: int) -> None:
        first_card, last_card = address >> CARD_SHIFT, (address + size) >> CARD_SHIFT
        self._memory.fill(CARD_TABLE.start + first_card, last_card - first_card + 1, DIRTY_CARD)

"""Locals whose reference a collection has left stale.

The collector updates only the locals that their method will read again. Whether any other local is still valid
depends on when it was last stored, which a frame does not record. So each collection sets the lowest bit of the
locals that it leaves stale. The program never reads such a slot, and its next store clears the bit.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Container

from jvm.debugger.slot_types import get_slot_types
from templates.layouts.frame import SLOT
lazy from jvm.vm import VM

STALE_BIT = 1  # objects are aligned, so no valid reference has it


class StaleLocalMarker:
    """An evacuation listener that sets `STALE_BIT` in the locals that a collection does not update."""

    def __init__(self, vm: VM) -> None:
        self._vm = vm

    def before_evacuation(self, roots: bytes, evacuated: Container[int]) -> None:
        """Mark the reference locals that point into `evacuated` and are not among the addresses in `roots`."""
        u64, root_addresses = self._vm.memory.u64, set(array("Q", roots))
        for thread in self._vm.scheduler.threads.values():
            for frame in thread.iterate_frames():
                first_local = frame.get_local_address(0)
                for slot in range(frame.method.const_method.max_locals):
                    address = first_local - SLOT * slot
                    is_stale = u64[address >> 3] in evacuated and address not in root_addresses
                    if is_stale and get_slot_types(frame.method).get_types(frame.bci).locals[slot] == "A":
                        u64[address >> 3] |= STALE_BIT

    def after_evacuation(self, find_new_address: Callable[[int], int]) -> None:
        """Do nothing, because the collector has updated all other locals."""

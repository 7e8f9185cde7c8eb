"""The state of a collector that a debugger has halted inside its generated code."""

from __future__ import annotations

from typing import NamedTuple

from templates.collector.g1.state import G1Stub
from templates.linkage import Stub
lazy from templates.linkage import Entry

_EVACUATING_STUBS = (
    *(Stub.SCAVENGE_ROOTS, Stub.SCAVENGE_CARDS, Stub.SCAVENGE_COPIES, Stub.SCAVENGE_REFERENCES),
    Stub.SCAVENGE_WEAK_HANDLES,
    *(G1Stub.EVACUATE_ROOTS, G1Stub.SCAN_HEAP_ROOTS, G1Stub.COPY_OBJECTS, G1Stub.PROCESS_YOUNG_REFERENCES),
)
_COMPACTING_STUBS = (
    G1Stub.PREPARE_COMPACTION,
    G1Stub.ADJUST_ROOTS,
    G1Stub.ADJUST_POINTERS,
    G1Stub.COMPACT_REGION,
)


class Progress(NamedTuple):
    """What the code keeps in registers, as of its last Probe. So the spaces never end in an incomplete copy."""

    stub: Entry
    survivor_top: int
    old_top: int
    stack_top: int  # of G1's stack of objects to scan
    scanned_object: int = 0  # it has left the work list, but its references are still being visited
    marked_object: int = 0  # it has its mark, but has not been pushed yet

    @property
    def is_evacuating(self) -> bool:
        """Whether an object may have two copies, and references to either."""
        return self.stub in _EVACUATING_STUBS

    @property
    def is_compacting(self) -> bool:
        """Whether a reference may hold an address that its object has not reached yet, or has already left."""
        return self.stub in _COMPACTING_STUBS

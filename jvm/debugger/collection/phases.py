"""The kinds of the collector's work, and its phases. A phase is one entry of its generated code."""

from __future__ import annotations

from typing import NamedTuple

from jvm.debugger.collection.events import WorkKind
from jvm.gc.records import CollectorWork
from templates.collector.g1.state import G1Stub
from templates.linkage import Entry, Stub


class Phase(NamedTuple):
    name: str
    summary: str


# The debugger never halts in any other entry, such as the heap verifier's.
PHASES: dict[Entry, Phase] = {
    Stub.SCAVENGE_ROOTS: Phase(
        "roots", "Copies the objects to which the frames, the threads and the handles refer."
    ),
    Stub.SCAVENGE_CARDS: Phase(
        "dirty cards", "Copies the young objects to which old ones on dirty cards refer."
    ),
    Stub.SCAVENGE_COPIES: Phase(
        "copies", "Scans the copies in address order, and copies what they refer to."
    ),
    Stub.SCAVENGE_REFERENCES: Phase(
        "References", "Updates or clears the referent of each discovered Reference."
    ),
    Stub.SCAVENGE_WEAK_HANDLES: Phase(
        "weak handles", "Updates the weak handles, and clears those to dead objects."
    ),
    G1Stub.MERGE_REMEMBERED_SET: Phase(
        "remembered sets", "Adds the cards in the collection set's remembered sets to the card log."
    ),
    G1Stub.EVACUATE_ROOTS: Phase(
        "roots", "Copies the objects to which the frames, the threads and the handles refer."
    ),
    G1Stub.SCAN_HEAP_ROOTS: Phase(
        "logged cards", "Copies the objects to which those on the logged cards refer."
    ),
    G1Stub.COPY_OBJECTS: Phase("copies", "Pops each copy from the stack, and copies what it refers to."),
    G1Stub.PROCESS_YOUNG_REFERENCES: Phase(
        "References", "Updates or clears the referent of each discovered Reference."
    ),
    G1Stub.MARK_ROOTS: Phase("mark roots", "Makes the objects to which the roots refer gray."),
    G1Stub.SCAN_ROOT_REGION: Phase(
        "root regions", "Makes the old objects to which the survivors refer gray."
    ),
    G1Stub.DRAIN_SATB_BUFFERS: Phase("SATB log", "Makes the objects whose references were overwritten gray."),
    G1Stub.MARKING_STEP: Phase(
        "gray objects", "Scans gray objects, which makes them black and their targets gray."
    ),
    G1Stub.FINISH_MARKING: Phase(
        "References", "Clears the discovered References and the weak handles to white objects."
    ),
    G1Stub.SCRUB_REGION: Phase("scrub", "Replaces each run of dead objects with one filler."),
    G1Stub.REBUILD_REMEMBERED_SETS: Phase(
        "rebuild", "Remembers the references into the regions chosen for mixed pauses."
    ),
    G1Stub.REFINE_CARDS: Phase("refine", "Cleans logged cards, and adds them to remembered sets."),
    G1Stub.PREPARE_COMPACTION: Phase("forward", "Stores each live object's new address in its mark word."),
    G1Stub.ADJUST_ROOTS: Phase("adjust roots", "Points the roots at their objects' new addresses."),
    G1Stub.ADJUST_POINTERS: Phase(
        "adjust fields", "Points the references in live objects at the new addresses."
    ),
    G1Stub.COMPACT_REGION: Phase("move", "Moves each live object to its new address."),
}

# The first of these words in a title gives the kind.
_KINDS_BY_WORD = {
    "(Concurrent Start)": WorkKind.START,
    "(Mixed)": WorkKind.MIXED,
    "Young": WorkKind.YOUNG,
    "Full": WorkKind.FULL,
    "Remark": WorkKind.REMARK,
    "Cleanup": WorkKind.CLEANUP,
    "Rebuild": WorkKind.REBUILD,
    "Refinement": WorkKind.REFINE,
}


def get_work_kind(work: CollectorWork) -> WorkKind:
    return next((kind for word, kind in _KINDS_BY_WORD.items() if word in work.title), WorkKind.MARK)

"""What a collector does to one object, reference or card, and the status of a collection at a stop."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Literal, NamedTuple

from jvm.debugger.stop_events import StopEvent
lazy from jvm.inspect.heap.records import ObjectInfo, ReferenceSlot


class CollectorEvent(ABC):
    @property
    @abstractmethod
    def description(self) -> str:
        """One or two sentences."""


class PromotionCause(StrEnum):
    AGE = "it has reached the tenuring threshold"
    OVERFLOW = "the survivor space is full"
    LOCKED = "it is locked, so its mark word has no age"
    OLD = "it is old already"
    FULL = "this is a full collection"


@dataclass(frozen=True)
class ObjectCopied(CollectorEvent):
    """The first reference to an object of the from-space has been found. It now refers to `copy`."""

    slot: ReferenceSlot
    copy: ObjectInfo
    from_address: int  # the mark word there is now a forwarding pointer
    from_space: str
    age: int | None  # of the copy; None if its mark word points to a lock
    promotion_cause: PromotionCause | None  # None if the copy is a survivor

    @property
    def description(self) -> str:
        outcome = f"old because {self.promotion_cause}" if self.promotion_cause else f"now of age {self.age}"
        return (
            f"Copied {self.copy.text} ({self.copy.size} bytes, {outcome}) from {self.from_space} to"
            f" {self.copy.space}, for {self.slot.description}."
            f" The mark word at {self.from_address:#x} forwards to {self.copy.address:#x}."
        )


@dataclass(frozen=True)
class ReferenceUpdated(CollectorEvent):
    """A further reference to a copied object has been found, and has received its forwarding pointer."""

    slot: ReferenceSlot
    copy: ObjectInfo
    from_address: int

    @property
    def description(self) -> str:
        return f"Updated {self.slot.description}: {self.from_address:#x} was already forwarded to {self.copy.text}."


@dataclass(frozen=True)
class EvacuationFailed(CollectorEvent):
    slot: ReferenceSlot
    target: ObjectInfo

    @property
    def description(self) -> str:
        return (
            f"No region has space for {self.target.text}, to which {self.slot.description} refers."
            f" It stays in {self.target.space}, self-forwarded."
        )


@dataclass(frozen=True)
class ObjectScanStarted(CollectorEvent):
    """`target` has been taken from the work list. A gray object is black once its references have been visited."""

    target: ObjectInfo

    @property
    def description(self) -> str:
        return f"Scanning the references of {self.target.text} in {self.target.space}."


@dataclass(frozen=True)
class CardScanStarted(CollectorEvent):
    """The dirty card at `card_address` has been cleaned. The objects from `start` to `end` are scanned next."""

    card_address: int
    start: int
    end: int
    space: str

    @property
    def description(self) -> str:
        return (
            f"Cleaned the dirty card {self.card_address:#x}."
            f" Scanning its objects, from {self.start:#x} to {self.end:#x} in {self.space}."
        )


@dataclass(frozen=True)
class CardDirtied(CollectorEvent):
    """Serial has found that the old reference `slot` still refers to a young object."""

    card_address: int
    slot: ReferenceSlot
    target: ObjectInfo

    @property
    def description(self) -> str:
        return (
            f"Dirtied card {self.card_address:#x} for the next collection: {self.slot.description} is old,"
            f" and {self.target.text} is still young."
        )


@dataclass(frozen=True)
class CardRemembered(CollectorEvent):
    """G1 has added the card of `slot` to the remembered set of the region of `target`."""

    card_address: int
    slot: ReferenceSlot
    target: ObjectInfo

    @property
    def description(self) -> str:
        return (
            f"Added card {self.card_address:#x} to the remembered set of {self.target.space}:"
            f" {self.slot.description} refers to {self.target.text}."
        )


@dataclass(frozen=True)
class CardMerged(CollectorEvent):
    card_address: int
    region_name: str  # whose remembered set has the card

    @property
    def description(self) -> str:
        return (
            f"Dirtied and logged card {self.card_address:#x}, from the remembered set of {self.region_name}."
        )


@dataclass(frozen=True)
class ObjectMarked(CollectorEvent):
    slot: ReferenceSlot
    target: ObjectInfo

    @property
    def description(self) -> str:
        return f"Marked {self.target.text} in {self.target.space} gray, for {self.slot.description}."


@dataclass(frozen=True)
class ReferenceDiscovered(CollectorEvent):
    reference: ObjectInfo  # a java.lang.ref.Reference
    referent: ObjectInfo

    @property
    def description(self) -> str:
        return f"Discovered {self.reference.text}. Its referent {self.referent.text} has not been reached so far."


@dataclass(frozen=True)
class ReferentCleared(CollectorEvent):
    reference: ObjectInfo
    referent: ObjectInfo

    @property
    def description(self) -> str:
        return f"Cleared {self.reference.text} and made it pending: its referent {self.referent.text} was not reached."


@dataclass(frozen=True)
class ObjectForwarded(CollectorEvent):
    """A compaction has stored `new_address`, compressed, in the low half of the mark word of `target`."""

    target: ObjectInfo
    new_address: int

    @property
    def description(self) -> str:
        return f"Forwarded {self.target.text} ({self.target.size} bytes) to {self.new_address:#x}; it moves later."


@dataclass(frozen=True)
class ReferenceAdjusted(CollectorEvent):
    """`slot` now holds `new_address`, to which a compaction will move `target`."""

    slot: ReferenceSlot
    target: ObjectInfo
    new_address: int

    @property
    def description(self) -> str:
        return f"Adjusted {self.slot.description} to {self.new_address:#x}, where {self.target.text} will be."


@dataclass(frozen=True)
class ObjectMoveStarted(CollectorEvent):
    """A compaction has restored the mark word of `target`, and next moves it, unless it is at `new_address`."""

    target: ObjectInfo
    new_address: int

    @property
    def description(self) -> str:
        move = (
            "stays where it is"
            if self.new_address == self.target.address
            else f"moves to {self.new_address:#x}"
        )
        return f"Restored the mark word of {self.target.text}, which {move}."


class WorkKind(StrEnum):
    """A kind of pause, or of concurrent work."""

    YOUNG = auto()
    START = auto()  # a young pause that starts a concurrent cycle
    MIXED = auto()
    FULL = auto()
    REMARK = auto()
    CLEANUP = auto()
    MARK = auto()  # a slice of marking
    REBUILD = auto()  # a slice that rebuilds remembered sets
    REFINE = auto()


class CollectionStatus(NamedTuple):
    """A pause or a slice of concurrent work, at a stop inside it."""

    id: int | None  # the n of the log's GC(n); None for refinement
    title: str  # as in the log
    kind: WorkKind
    stage: Literal["start", "running", "end"]
    used_before: int  # the bytes of the heap in use at its start
    phase: str = ""  # while it is running
    log_phase: str = ""  # the phase of G1's log that includes it
    phase_summary: str = ""  # what that phase does
    event: CollectorEvent | None = None  # the one that the last instruction has completed

    @property
    def name(self) -> str:
        return self.title if self.id is None else f"GC({self.id}) {self.title}"


@dataclass(frozen=True)
class CollectionStarted(StopEvent):
    """A `break gc` has been reached. `Snapshot.collection` describes the collection."""

    breakpoint_number: int
    name: str

    @property
    def description(self) -> str:
        return f"Breakpoint {self.breakpoint_number}: {self.name} starts"


@dataclass(frozen=True)
class CollectionEnded(StopEvent):
    """A step has reached the end of a pause, or of a slice of concurrent work."""

    name: str
    used_before: int
    used_after: int

    @property
    def description(self) -> str:
        has_changed = self.used_before != self.used_after
        change = f": {self.used_before >> 10}K->{self.used_after >> 10}K" if has_changed else ""
        subject = self.name if "Pause" in self.name else f"A slice of {self.name}"
        return f"{subject} has ended{change}"

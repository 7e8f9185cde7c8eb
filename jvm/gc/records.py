"""What is recorded about each collection, for logs and management beans."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import NamedTuple


class SpaceUsage(NamedTuple):
    """The used size and the capacity of a space, in bytes."""

    used: int
    capacity: int


class HeapUsage(NamedTuple):
    eden: SpaceUsage
    survivor: SpaceUsage
    old: SpaceUsage
    metaspace: SpaceUsage

    @property
    def young(self) -> SpaceUsage:
        return SpaceUsage(self.eden.used + self.survivor.used, self.eden.capacity + self.survivor.capacity)

    @property
    def total(self) -> SpaceUsage:
        """The usage of the Java heap, which excludes metaspace."""
        return SpaceUsage(self.young.used + self.old.used, self.young.capacity + self.old.capacity)


class Tenuring(NamedTuple):
    """The age table after a young collection, and the threshold that results for the next one."""

    sizes_by_age: list[int]
    desired_survivor_size: int
    threshold: int


class PauseKind(StrEnum):
    """The pauses that one collector bean counts."""

    YOUNG = auto()  # also a mixed collection
    FULL = auto()
    CONCURRENT = auto()  # Remark and Cleanup


class RegionChange(NamedTuple):
    """How a pause of G1 has changed the number of regions of one kind."""

    name: str
    before: int
    after: int
    target: int | None  # for the young kinds, how many there may be


@dataclass
class Pause:
    """A pause. The collector fills in the optional fields as it runs."""

    id: int  # from 0. The Remark and Cleanup pauses have the id of their cycle
    kind: PauseKind
    name: str  # as in the log, after "Pause"
    cause: str  # "" for Remark and Cleanup
    tenuring: Tenuring | None = None  # for a young collection
    region_changes: tuple[RegionChange, ...] = ()
    has_evacuation_failed: bool = False

    @property
    def title(self) -> str:
        return f"Pause {self.name} ({self.cause})" if self.cause else f"Pause {self.name}"


class ConcurrentSlice(NamedTuple):
    """One slice of what HotSpot's collector threads do while the program runs."""

    id: int | None  # of its cycle. Refinement has none
    title: str


type CollectorWork = Pause | ConcurrentSlice


class PhaseEvent(NamedTuple):
    """The beginning or the end of a phase of a pause, or of a concurrent cycle, with the id `collection_id`."""

    collection_id: int
    name: str
    is_concurrent: bool
    has_ended: bool = False
    is_aborted: bool = False  # by a full collection


class CollectionRecord(NamedTuple):
    """A pause that has ended."""

    pause: Pause
    start_time: float  # in seconds since the VM started
    end_time: float
    user_time: float  # CPU seconds
    system_time: float
    before: HeapUsage
    after: HeapUsage

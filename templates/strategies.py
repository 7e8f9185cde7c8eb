"""The choices that are made once for each VM, and that decide what the macros emit and how Python reads memory.

A template asks a macro such as `load_klass` or `lock_object`, and the macro consults these. The macro assemblers
have them as `a.strategies`, and the runtime as `universe.strategies`.
"""

from __future__ import annotations

from enum import IntEnum, StrEnum, auto
from typing import NamedTuple

from templates.entry_formats.cache_entry import CACHE_ENTRY_FORMAT
from templates.entry_formats.format import EntryFormat
from templates.frame_formats import ABSOLUTE_FRAMES, FrameFormat
from templates.layouts.headers import HEADER_17, HeaderLayout


class LockingMode(IntEnum):
    """The values of -XX:LockingMode."""

    MONITOR = 0  # every lock is inflated
    LEGACY = 1  # stack locking, with a displaced header
    LIGHTWEIGHT = 2  # with a lock stack


class CollectorKind(StrEnum):
    SERIAL = "Serial"
    G1 = "G1"


class Barrier(IntEnum):
    """The barriers in generated code. A diagnostic flag leaves each of them out."""

    CARD_MARK = auto()
    G1_PRE = auto()
    G1_POST = auto()
    G1_REFERENT = auto()  # the pre-barrier that follows a load of a Reference's referent

    @property
    def title(self) -> str:
        return ("card mark", "pre-barrier", "post-barrier", "referent barrier")[self - 1]


class Strategies(NamedTuple):
    """The defaults are those of model 17. The archive's key includes the repr, which must be the same in each run."""

    model: int = 17  # the release of HotSpot that is modelled; for titles, not for branching
    header: HeaderLayout = HEADER_17
    locking_mode: LockingMode = LockingMode.LEGACY
    continues_inherited_references: bool = False  # in the field layout, whatever the library's release
    uses_monitor_table: bool = False  # in place of a pointer in the mark word
    collector: CollectorKind = CollectorKind.SERIAL  # it decides the barrier set
    region_shift: int = 0  # for G1, the base-2 logarithm of the size of a region
    omitted_barriers: tuple[Barrier, ...] = ()
    entries: EntryFormat = CACHE_ENTRY_FORMAT
    frames: FrameFormat = ABSOLUTE_FRAMES


DEFAULT_STRATEGIES = Strategies()

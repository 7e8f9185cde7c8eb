"""An object and a reference to it, as they were when they were read."""

from __future__ import annotations

from enum import StrEnum, auto
from typing import NamedTuple


class Color(StrEnum):
    """How far a trace has come with an object."""

    WHITE = auto()  # not reached
    GRAY = auto()  # reached, but its references have not all been visited
    BLACK = auto()  # scanned
    IMPLICITLY_LIVE = "implicitly live"  # above its region's top at mark start, so it needs no mark


class ObjectInfo(NamedTuple):
    address: int
    class_name: str
    text: str  # such as Node@0x440050000, "abc" or int[3]
    size: int
    space: str  # empty while the heap is being compacted
    color: Color | None = None  # None unless a trace is running that includes it


class SlotKind(StrEnum):
    LOCAL = auto()
    OPERAND = auto()
    MONITOR = auto()  # a frame's, or an entry of the lock stack
    FRAME_MIRROR = auto()  # the slot that keeps a running method's class alive
    REGISTER = auto()
    THREAD = auto()  # a field of the JavaThread
    HANDLE = auto()
    WEAK_HANDLE = auto()
    PENDING_LIST = auto()
    SATB_ENTRY = auto()
    PERMANENT_CLASS = auto()  # a class that is never unloaded
    KLASS = auto()  # the way from an object to the mirror of its class
    STATIC = auto()
    FIELD = auto()
    ELEMENT = auto()


_FIXED_DESCRIPTIONS = {
    SlotKind.HANDLE: "a handle of the VM",
    SlotKind.WEAK_HANDLE: "a weak handle of the VM",
    SlotKind.PENDING_LIST: "the list of pending References",
    SlotKind.SATB_ENTRY: "an entry of the SATB log",
    SlotKind.PERMANENT_CLASS: "a class that is never unloaded",
}


class ReferenceSlot(NamedTuple):
    """Where a reference is stored."""

    kind: SlotKind
    address: int  # 0 if it is not in memory
    name: str = ""  # of the variable or the register; Class.field for a static; an index or a slot number
    holder: ObjectInfo | None = None  # the object that contains it; None for a root
    thread_id: int | None = None
    frame_number: int | None = None  # 0 is the thread's innermost frame
    frame_location: str = ""  # Class.method@bci

    @property
    def description(self) -> str:
        kind, name = self.kind, self.name
        if kind is SlotKind.STATIC:
            return f"static {name}"
        if self.holder:
            return f"{'the class' if kind is SlotKind.KLASS else f'{kind} {name}'} of {self.holder.text}"
        if self.frame_number is not None:
            noun = "the mirror slot" if kind is SlotKind.FRAME_MIRROR else f"{kind} {name}"
            return f"{noun} of {self.frame_location} (thread {self.thread_id}, frame {self.frame_number})"
        return _FIXED_DESCRIPTIONS.get(kind) or f"{name} of thread {self.thread_id}"


class Link(NamedTuple):
    """A reference, and the object to which it refers."""

    slot: ReferenceSlot
    target: ObjectInfo

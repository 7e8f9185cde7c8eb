"""The structures behind `synchronized`, apart from the mark word and a frame's monitors."""

from __future__ import annotations

from asm.layout import At, Struct, u32, u64
from asm.memory import align_up
from templates.address_map import GLOBALS
from templates.layouts.thread import JavaThread

ANONYMOUS_OWNER = 1  # as ObjectMonitor.owner: the thread that has the object on its lock stack


class ObjectMonitor(Struct[At]):
    """An inflated lock. Its queues of blocked and waiting threads are Python objects."""

    header = u64("the object's displaced mark word; with a monitor table, its hash")
    owner = u64("the JavaThread that holds it, or 0")
    contentions = u32("threads blocked on entry")
    waiters = u32("threads in wait()")
    recursions = u64("how often the owner has entered it again; stack locking records that in the frames")
    object = u64("a handle to the object")
    next = u64("the next monitor in the same bucket of the monitor table, or 0")


class BasicLock(Struct[At]):
    """The first word of a frame's monitor, where no mark word is displaced."""

    object_monitor_cache = u64("the ObjectMonitor that this lock entered, or 0")


class LockStack(Struct[At]):
    """The objects that a thread has fast-locked. It follows the JavaThread, at LOCK_STACK_OFFSET."""

    top = u32("the offset of the first free entry from the JavaThread")
    bad_oop_sentinel = u64("no object, so that the top of an empty stack can be compared")
    entries = u64("the locked objects, oldest first; a recursive lock repeats its object", count=8)


LOCK_STACK_OFFSET = align_up(JavaThread.SIZE, 8)
LOCK_STACK_START = LOCK_STACK_OFFSET + LockStack.entries.offset
LOCK_STACK_END = LOCK_STACK_OFFSET + LockStack.SIZE


class ObjectMonitorTable(Struct[At]):
    """A hash table from objects to their monitors, keyed by identity hash."""

    buckets = u64("the first ObjectMonitor of each bucket")
    mask = u32("the number of buckets, minus one")


MONITOR_TABLE_ADDRESS = GLOBALS.end - align_up(ObjectMonitorTable.SIZE, 8)

"""Inflated monitors: contended locks, wait and notify. Generated code handles other locks (templates/locking.py)."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import NamedTuple

from jvm.oops.handles import Handle
from jvm.runtime.monitor_index import MonitorPointers, MonitorTable
from jvm.runtime.thread_status import ThreadStatus, check_interrupt, set_blocking_status, set_status
from jvm.runtime.threads import JavaThread
from jvm.throwables import IllegalMonitorStateException
from templates.layouts import locks
from templates.layouts.headers import Mark
from templates.layouts.locks import ANONYMOUS_OWNER
lazy from asm.memory import Memory
lazy from jvm.oops.arena import Arena
lazy from jvm.oops.universe import Universe
lazy from jvm.runtime.frames import JavaFrame
lazy from jvm.runtime.scheduler import Scheduler
lazy from templates.layouts.frame import BasicObjectLock

_MAX_IDLE_MONITOR_COUNT = 1024  # between collections


class LockState(StrEnum):
    UNLOCKED = "unlocked"
    STACK_LOCKED = "stack-locked"
    FAST_LOCKED = "fast-locked"
    INFLATED = "inflated"


class LockInfo(NamedTuple):
    """The lock of one object, in any locking mode. Only an inflated lock has queues."""

    state: LockState
    owner: JavaThread | None = None
    entrants: tuple[JavaThread, ...] = ()
    waiters: tuple[JavaThread, ...] = ()


class ObjectMonitor:
    def __init__(self, obj: Handle, struct: locks.ObjectMonitor[Memory]) -> None:
        self.object = obj
        self.struct = struct
        self.entrants: deque[JavaThread] = deque()
        self.waiters: deque[JavaThread] = deque()
        self.starved_thread: JavaThread | None = None  # it was woken once, and found the lock held again
        self.user_count = 0  # of the threads that are inside `enter` or `wait`

    def add_entrant(self, thread: JavaThread) -> None:
        """Append `thread` to the entrants, and mark it as blocked."""
        self.entrants.append(thread)
        self.publish_queues()
        thread.blocked_on, thread.is_queued = self, True
        set_blocking_status(thread, ThreadStatus.BLOCKED_ON_MONITOR_ENTER)

    def publish_queues(self) -> None:
        """Store the lengths of both queues in guest memory, where generated code reads them."""
        self.struct.contentions, self.struct.waiters = len(self.entrants), len(self.waiters)


class Monitors:
    """Locking by monitors alone. The subclasses in `locking_modes` add a fast lock, whose lock bits are 00."""

    fast_state: LockState

    def __init__(self, universe: Universe, c_heap: Arena, scheduler: Scheduler) -> None:
        self._memory, self._handles = universe.memory, universe.handles
        self._c_heap = c_heap
        self._scheduler = scheduler
        uses_table = universe.strategies.uses_monitor_table
        self._index = MonitorTable(universe, c_heap) if uses_table else MonitorPointers(universe)
        self._inflated: dict[int, ObjectMonitor] = {}
        self._deflation_threshold = _MAX_IDLE_MONITOR_COUNT

    # Queries, which change nothing

    def find_monitor(self, address: int) -> ObjectMonitor | None:
        """Return the monitor of the object at `address`, or None if it is not inflated."""
        is_inflated = self._memory.u64[address >> 3] & Mark.LOCK_MASK == Mark.MONITOR
        return self._inflated[self._index.find(address)] if is_inflated else None

    def find_owner(self, obj: Handle) -> JavaThread | None:
        """Return the thread that holds the lock of `obj`, or None."""
        return self._find_owner_at(obj.address)

    def _find_owner_at(self, address: int) -> JavaThread | None:
        if self._memory.u64[address >> 3] & Mark.UNLOCKED:
            return None
        monitor = self.find_monitor(address)
        if monitor and (owner := monitor.struct.owner) != ANONYMOUS_OWNER:
            return self._scheduler.threads.get(owner)
        return self._find_fast_owner(address)

    def inspect_lock(self, address: int) -> LockInfo:
        """Return the state, the owner and the queues of the lock of the object at `address`."""
        if self._memory.u64[address >> 3] & Mark.UNLOCKED:
            return LockInfo(LockState.UNLOCKED)
        owner = self._find_owner_at(address)
        if monitor := self.find_monitor(address):
            queues = tuple(monitor.entrants), tuple(monitor.waiters)
            return LockInfo(LockState.INFLATED, owner, *queues)
        return LockInfo(self.fast_state, owner)

    def list_held_locks(
        self, thread: JavaThread, frames: Iterable[JavaFrame] | None = None
    ) -> list[tuple[JavaFrame, int]]:
        """Return the frame and the object's address for each lock that `thread` holds, the newest first.

        A thread that has stopped inside generated code needs its `frames` to be given.
        """
        return [
            (frame, lock.obj)
            for frame in (thread.iterate_frames() if frames is None else frames)
            for lock in frame.list_monitors()
            if self._find_owner_at(lock.obj) is thread
        ]

    def list_monitors(self) -> list[ObjectMonitor]:
        """Return every inflated monitor, the oldest first."""
        return list(self._inflated.values())

    def _find_fast_owner(self, address: int) -> JavaThread | None:
        """Return the thread that has locked the object at `address` without a monitor."""
        raise NotImplementedError

    # Inflation

    def _take_over_fast_lock(self, monitor: ObjectMonitor, mark: int) -> int:
        """Set the owner of the new `monitor` from its object's locked `mark`, and return the unlocked mark word."""
        raise NotImplementedError

    def inflate(self, obj: Handle) -> ObjectMonitor:
        """Return the monitor of `obj`. A new one takes over a fast lock."""
        if monitor := self.find_monitor(obj.address):
            return monitor
        if len(self._inflated) >= self._deflation_threshold:
            self.deflate_idle_monitors()
        struct = locks.ObjectMonitor(self._memory, self._c_heap.allocate(locks.ObjectMonitor.SIZE))
        struct.object = obj.slot_address
        monitor = self._inflated[struct.address] = ObjectMonitor(obj, struct)
        mark = self._memory.u64[obj.address >> 3]
        self._index.attach(
            obj.address, struct, mark if mark & Mark.UNLOCKED else self._take_over_fast_lock(monitor, mark)
        )
        return monitor

    def deflate_idle_monitors(self) -> None:
        """Free each monitor that no thread owns or uses, and restore its object's mark word."""
        for address, monitor in list(self._inflated.items()):
            if not monitor.struct.owner and not monitor.user_count:
                self._index.detach(monitor.object.address, monitor.struct)
                del self._inflated[address]
                self._c_heap.free(address)
        self._deflation_threshold = 2 * len(self._inflated) + _MAX_IDLE_MONITOR_COUNT

    # The slow paths of generated code

    def lock(self, obj: Handle) -> None:
        """Lock `obj` once more for the current thread, which blocks while another holds it."""
        monitor = self.inflate(obj)
        if monitor.struct.owner == self._scheduler.current_thread.address:
            monitor.struct.recursions += 1
        else:
            self.enter(monitor)

    def unlock(self, obj: Handle) -> None:
        """Undo one lock of `obj` by the current thread. This neither collects nor switches threads."""
        monitor = self.inflate(obj)
        if monitor.struct.recursions:
            monitor.struct.recursions -= 1
        else:
            self.exit(monitor)

    def release_frame_monitor(self, lock: BasicObjectLock[Memory]) -> None:
        """Unlock the object of `lock`, a monitor of the current thread's top frame, and mark `lock` free."""
        self.unlock(Handle(self._handles, lock.obj))
        lock.obj = 0

    def enter(self, monitor: ObjectMonitor) -> None:
        """Acquire `monitor`, which the current thread does not hold. After a notification it is an entrant already."""
        thread = self._scheduler.current_thread
        monitor.user_count += 1
        if not thread.blocked_on and monitor.struct.owner not in (0, thread.address):
            monitor.add_entrant(thread)
        if thread.blocked_on:
            self._wait_for_release(monitor)
        monitor.struct.owner = thread.address
        monitor.user_count -= 1

    def _wait_for_release(self, monitor: ObjectMonitor) -> None:
        thread = self._scheduler.current_thread
        while True:
            self._scheduler.wait_until(lambda: not thread.is_queued)
            if monitor.struct.owner in (0, thread.address):
                break
            monitor.entrants.appendleft(thread)
            monitor.publish_queues()
            monitor.starved_thread, thread.is_queued = thread, True
        if monitor.starved_thread is thread:
            monitor.starved_thread = None
        thread.blocked_on = None
        set_status(thread, ThreadStatus.RUNNABLE)

    def exit(self, monitor: ObjectMonitor) -> None:
        """Release `monitor` and wake the next entrant.

        That thread must normally compete for it, which lets the running thread continue without a switch.
        """
        monitor.struct.owner = 0
        if monitor.entrants:
            successor = monitor.entrants.popleft()
            monitor.publish_queues()
            if successor is monitor.starved_thread:
                monitor.struct.owner = successor.address
            successor.is_queued = False
            self._scheduler.wake(successor)

    @contextmanager
    def hold_lock(self, obj: Handle) -> Iterator[None]:
        """Hold the lock of `obj` during the block, as `synchronized` does."""
        if self.find_owner(obj) is self._scheduler.current_thread:
            yield
            return
        monitor = self.inflate(obj)
        self.enter(monitor)
        try:
            yield
        finally:
            self.exit(monitor)

    def _check_owner(self, obj: Handle) -> None:
        if self.find_owner(obj) is not self._scheduler.current_thread:
            raise IllegalMonitorStateException("current thread is not owner")

    def wait(self, obj: Handle, timeout: float | None) -> None:
        """Implement Object.wait on `obj`, for at most `timeout` seconds."""
        self._check_owner(obj)
        thread, monitor = self._scheduler.current_thread, self.inflate(obj)
        check_interrupt(thread)
        monitor.user_count += 1
        monitor.waiters.append(thread)
        monitor.publish_queues()
        thread.waiting_on = monitor
        recursions, monitor.struct.recursions = monitor.struct.recursions, 0
        self.exit(monitor)
        status = ThreadStatus.IN_OBJECT_WAIT if timeout is None else ThreadStatus.IN_OBJECT_WAIT_TIMED
        set_blocking_status(thread, status)
        self._scheduler.wait_until(lambda: not thread.waiting_on or thread.object["interrupted"], timeout)
        was_notified = thread.waiting_on is None
        if not was_notified:
            thread.waiting_on = None
            monitor.waiters.remove(thread)
            monitor.publish_queues()
            set_status(thread, ThreadStatus.RUNNABLE)
        self.enter(monitor)
        monitor.struct.recursions = recursions
        monitor.user_count -= 1
        if not was_notified:
            check_interrupt(thread)

    def notify(self, obj: Handle, *, all_waiters: bool) -> None:
        """Move one waiter of `obj`, or all, to the entrants. They wake when the monitor is released."""
        self._check_owner(obj)
        if not (monitor := self.find_monitor(obj.address)):  # no thread waits on a fast lock
            return
        for _ in range(len(monitor.waiters) if all_waiters else min(1, len(monitor.waiters))):
            waiter = monitor.waiters.popleft()
            waiter.waiting_on = None
            monitor.add_entrant(waiter)

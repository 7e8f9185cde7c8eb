"""The runtime's half of each locking mode. `templates/locking_modes/` has the generated half."""

from __future__ import annotations

from jvm.oops.handles import Handle
from jvm.runtime.lock_stack import CAPACITY, LockStack
from jvm.runtime.monitors import LockState, Monitors, ObjectMonitor
from templates.layouts.headers import Mark
from templates.layouts.locks import ANONYMOUS_OWNER
from templates.strategies import LockingMode
lazy from asm.memory import Memory
lazy from jvm.oops.arena import Arena
lazy from jvm.oops.universe import Universe
lazy from jvm.runtime.scheduler import Scheduler
lazy from jvm.runtime.threads import JavaThread
lazy from templates.layouts.frame import BasicObjectLock


class LegacyMonitors(Monitors):
    """Stack locking. Generated code records a recursive lock in its frame, so the runtime sees only outermost ones."""

    fast_state = LockState.STACK_LOCKED

    def lock(self, obj: Handle) -> None:
        self.enter(self.inflate(obj))

    def unlock(self, obj: Handle) -> None:
        self.exit(self.inflate(obj))

    def release_frame_monitor(self, lock: BasicObjectLock[Memory]) -> None:
        if lock.displaced_header:
            super().release_frame_monitor(lock)
        lock.obj = 0

    def _find_fast_owner(self, address: int) -> JavaThread | None:
        return self._scheduler.find_stack_owner(self._memory.u64[address >> 3])

    def _take_over_fast_lock(self, monitor: ObjectMonitor, mark: int) -> int:
        monitor.struct.owner = self._scheduler.find_stack_owner(mark).address
        return self._memory.u64[mark >> 3]


class LightweightMonitors(Monitors):
    """Lightweight locking. A thread that inflates a fast lock does not search for its owner, which is anonymous
    until it next needs the monitor.
    """

    fast_state = LockState.FAST_LOCKED

    @property
    def _lock_stack(self) -> LockStack:
        lock_stack = self._scheduler.current_thread.lock_stack
        assert lock_stack
        return lock_stack

    def lock(self, obj: Handle) -> None:
        if self._memory.u64[obj.address >> 3] & Mark.UNLOCKED:
            self._ensure_lock_stack_space()
            self._memory.u64[obj.address >> 3] -= Mark.UNLOCKED
            self._lock_stack.push(obj.address)
        else:
            super().lock(obj)

    def _ensure_lock_stack_space(self) -> None:
        """If the lock stack is full, remove the objects that other threads have inflated, or else the oldest."""
        objects = self._lock_stack.list_objects()
        if len(objects) == CAPACITY:
            for address in [each for each in dict.fromkeys(objects) if self.find_monitor(each)] or objects[
                :1
            ]:
                self.inflate(Handle(self._handles, address))

    def unlock(self, obj: Handle) -> None:
        address, objects = obj.address, self._lock_stack.list_objects()
        if objects[-2:] == [address, address]:
            self._lock_stack.pop()
        elif objects.count(address) == 1 and not self.find_monitor(address):
            self._lock_stack.remove(address)
            self._memory.u64[address >> 3] += Mark.UNLOCKED
        else:
            super().unlock(obj)

    def inflate(self, obj: Handle) -> ObjectMonitor:
        """Return the monitor of `obj`. If the current thread is its anonymous owner, it becomes the named one."""
        monitor = super().inflate(obj)
        if monitor.struct.owner == ANONYMOUS_OWNER and (count := self._lock_stack.remove(obj.address)):
            monitor.struct.owner, monitor.struct.recursions = (
                self._scheduler.current_thread.address,
                count - 1,
            )
        return monitor

    def _find_fast_owner(self, address: int) -> JavaThread | None:
        if address in self._lock_stack.list_objects():
            return self._scheduler.current_thread
        threads = self._scheduler.threads.values()
        return next(
            (each for each in threads if each.lock_stack and address in each.lock_stack.list_objects()), None
        )

    def _take_over_fast_lock(self, monitor: ObjectMonitor, mark: int) -> int:
        monitor.struct.owner = ANONYMOUS_OWNER
        return mark | Mark.UNLOCKED


def create_monitors(universe: Universe, c_heap: Arena, scheduler: Scheduler) -> Monitors:
    """Return the Monitors for the locking mode of `universe`."""
    monitors_type = {
        LockingMode.MONITOR: Monitors,
        LockingMode.LEGACY: LegacyMonitors,
        LockingMode.LIGHTWEIGHT: LightweightMonitors,
    }[universe.strategies.locking_mode]
    return monitors_type(universe, c_heap, scheduler)

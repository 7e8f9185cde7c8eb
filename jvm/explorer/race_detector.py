"""Find the data races of one schedule, by observing its accesses and its synchronization.

The detector is called before each bytecode that accesses memory, locks, calls or returns. An action that may have to
wait, such as taking a lock, takes effect at the thread's next such bytecode. Releases of monitors are found by
comparing the frames' monitor slots with those seen before, which covers synchronized methods and exceptions alike.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container
from functools import partial

from jvm.explorer.actions import NO_ACTION, OBSERVED_OPCODES, Action, ActionKind, decode_action
from jvm.explorer.happens_before import AccessHistory, ThreadClock, VectorClock
from jvm.explorer.results import Access, Race
from jvm.inspect.locks import LockInspector, format_source_location
from jvm.inspect.metadata.values import format_class_name
from jvm.inspect.text import escape_unprintable
from jvm.inspect.waits import read_field
from jvm.jdk.java_threads import THREAD
from jvm.runtime.frames import walk_frames
from jvm.runtime.seeded_schedule import is_unsynchronized_library_class
from templates.layouts import metadata
from templates.layouts.frame import SLOT
lazy from jvm.oops.klass import InstanceKlass
lazy from jvm.runtime.frames import JavaFrame
lazy from jvm.runtime.seeded_schedule import SeededSchedule
lazy from jvm.runtime.threads import JavaThread
lazy from jvm.vm import VM

_MONITOR, _PERMIT = -1, -2  # in place of a field's offset
_HOOK_RUNNER = "java/lang/ApplicationShutdownHooks"


class _ObjectState:
    """The detector's data for one object, by offset."""

    def __init__(self) -> None:
        self.clocks: defaultdict[int, VectorClock] = defaultdict(dict)
        self.histories: defaultdict[int, AccessHistory[str]] = defaultdict(AccessHistory)


class _ThreadState(ThreadClock):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        self.monitors: list[
            tuple[int, VectorClock]
        ] = []  # those it holds, with their frames' fp, oldest first
        self.is_locking = False  # whether its last action was a monitorenter
        self.deferred: list[
            tuple[int, Callable[[], None]]
        ] = []  # each for when the frame at that fp continues


class RaceDetector:
    def __init__(self, vm: VM, schedule: SeededSchedule, max_action_count: int) -> None:
        """Observe up to `max_action_count` bytecodes of `vm`, from the start of the program's second thread."""
        self._vm, self._schedule, self._u64 = vm, schedule, vm.memory.u64
        self._max_action_count = max_action_count
        self.action_count = 0
        self.races: dict[object, Race] = {}
        self._actions: dict[int, Action] = {}  # by bcp
        self._objects: defaultdict[int, _ObjectState] = defaultdict(_ObjectState)  # by address
        self._threads: dict[JavaThread, _ThreadState] = {}
        self._initializers: defaultdict[InstanceKlass, VectorClock] = defaultdict(dict)
        self._ended_threads: VectorClock = {}
        self._unjoined: VectorClock = {}  # the last count of each ended thread that a live one may still race with
        self._interrupted_offset = vm.load_boot_class(THREAD).get_field("interrupted").offset
        self._is_observing = False
        vm.probes.add_evacuation_listener(self)

    @property
    def is_active(self) -> bool:
        return self.action_count < self._max_action_count

    def _set_observing(self, is_observing: bool) -> None:
        self._is_observing = is_observing
        self._vm.probes.set_bytecode_listener(
            self._observe_bytecode if is_observing else None, OBSERVED_OPCODES
        )

    def _is_ordered_after_all(self, state: _ThreadState) -> bool:
        """Return whether `state` is of the only thread, and nothing can race with it before it starts another."""
        if len(self._threads) > 1:
            return False
        self._unjoined = {
            each: count for each, count in self._unjoined.items() if state.counts.get(each, 0) < count
        }
        return not self._unjoined

    def _get_thread_state(self, thread: JavaThread) -> _ThreadState:
        if thread not in self._threads:
            self._threads[thread] = _ThreadState(LockInspector(self._vm).create_label(thread).name)
        return self._threads[thread]

    def before_evacuation(self, roots: bytes, evacuated: Container[int]) -> None:
        """Do nothing, because the new addresses are not known yet."""

    def after_evacuation(self, find_new_address: Callable[[int], int]) -> None:
        moved = {new: state for old, state in self._objects.items() if (new := old and find_new_address(old))}
        self._objects = defaultdict(_ObjectState, moved | {0: self._objects[0]})  # 0 is for native memory
        self._actions.clear()  # a class may have been unloaded

    # The scheduler's events

    def handle_start(self, thread: JavaThread) -> None:
        """Order the current thread's actions so far before those of the new `thread`."""
        parent = self._get_thread_state(self._vm.thread)
        if self.is_active and not self._is_observing:
            parent.monitors.clear()
            for frame in reversed(list(self._vm.thread.iterate_frames())):
                self._acquire_monitors(parent, frame)
            self._set_observing(True)
        if any(frame.method.holder.name == _HOOK_RUNNER for frame in self._vm.thread.iterate_frames()):
            parent.acquire(self._ended_threads)
        parent.release(self._get_thread_state(thread).counts)

    def handle_time_slice_end(self, thread: JavaThread) -> None:
        """Record the releases that `thread` has made since its last observed bytecode."""
        if not (self._is_observing and (state := self._threads.get(thread))):
            return
        self._release_monitors(state, None if thread.greenlet.dead else next(thread.iterate_frames(), None))
        if thread.waiting_on:
            clock = self._objects[thread.waiting_on.object.address].clocks[_MONITOR]
            state.release(clock)
            state.deferred.append((0, partial(state.acquire, clock)))
        if thread.greenlet.dead:
            self._record_termination(thread, state)

    def _record_termination(self, thread: JavaThread, state: _ThreadState) -> None:
        """Release the two volatile fields that the VM has written for `thread`, which join and getState read."""
        vm, obj = self._vm, thread.struct.thread_obj
        self._unjoined[self._threads.pop(thread)] = state.counts[state]
        state.release(self._ended_threads)
        for address, name in ((obj, "eetop"), (read_field(vm, obj, "holder"), "threadStatus")):
            klass = vm.klass_at[vm.header.read_klass(vm.memory, address)]
            state.release(self._objects[address].clocks[klass.get_field(name).offset])

    # Monitors

    def _list_monitor_clocks(self, frame: JavaFrame) -> list[VectorClock]:
        return [self._objects[lock.obj].clocks[_MONITOR] for lock in reversed(frame.list_monitors())]

    def _release_monitors(self, state: _ThreadState, frame: JavaFrame | None) -> None:
        """Release the monitors that the thread no longer holds, now that `frame` is its innermost one."""
        held, kept = state.monitors, []
        while held and (not frame or held[-1][0] <= frame.fp):
            fp, clock = held.pop()
            if frame and fp == frame.fp and any(clock is each for each in self._list_monitor_clocks(frame)):
                kept.append((fp, clock))
            else:
                state.release(clock)
        held += reversed(kept)

    def _acquire_monitors(self, state: _ThreadState, frame: JavaFrame) -> None:
        for clock in self._list_monitor_clocks(frame):
            if not any(clock is each and fp == frame.fp for fp, each in state.monitors):
                state.acquire(clock)
                state.monitors.append((frame.fp, clock))

    # Bytecodes

    def _observe_bytecode(self, frame: JavaFrame) -> None:
        thread = self._vm.scheduler.current_thread
        if thread in self._schedule.housekeeping_threads:
            return
        self.action_count += 1
        state, method = self._get_thread_state(thread), frame.method
        if not self.is_active or self._is_ordered_after_all(state):
            state.deferred.clear()
            self._set_observing(False)
            return
        if state.monitors:
            self._release_monitors(state, frame)
        if state.is_locking or method.access_flags & metadata.Access.SYNCHRONIZED:
            self._acquire_monitors(state, frame)
            state.is_locking = False
        while state.deferred and state.deferred[-1][0] <= frame.fp:
            state.deferred.pop()[1]()
        if self._initializers:
            self._acquire_initialization(state, method.holder)
        if (action := self._actions.get(bcp := frame.bcp)) is None:
            action = decode_action(method, frame.bci)
            self._actions[bcp] = action
        if action is not NO_ACTION:
            self._perform_action(thread, state, frame, action)

    def _acquire_initialization(self, state: _ThreadState, klass: InstanceKlass) -> None:
        """Order the thread after the initializers of `klass` and its superclasses, which it is using."""
        for each in klass.iterate_superclasses() if klass.is_user_class else ():
            if clock := self._initializers.get(each):
                state.acquire(clock)

    def _perform_action(
        self, thread: JavaThread, state: _ThreadState, frame: JavaFrame, action: Action
    ) -> None:
        operand_index = (frame.sp + SLOT * action.depth) >> 3
        match action.kind:
            case ActionKind.FIELD if action.field and action.field.is_static:
                access = partial(self._access_static, state, action, self._find_location(frame, action))
                if action.field.holder.state is metadata.ClassState.FULLY_INITIALIZED:
                    access()
                else:  # an initializer may run first, on this thread or another
                    is_recursive = action.field.holder.init_thread is thread
                    access() if is_recursive else state.deferred.append((frame.fp, access))
            case ActionKind.FIELD if action.field and (obj := self._u64[operand_index]):
                self._access(state, action, obj, action.field.offset, self._find_location(frame, action))
            case ActionKind.ELEMENT if action.element_kind and (obj := self._u64[operand_index]):
                index = self._vm.memory.i32[(operand_index - 1) << 1]
                if 0 <= index < self._vm.header.read_length(self._vm.memory, obj):
                    offset = self._vm.header.get_element_offset(action.element_kind, index)
                    self._access(state, action, obj, offset, action.location)
            case ActionKind.UNSAFE:  # the offset is a long, in the lower of its two slots
                self._access(state, action, self._u64[operand_index], self._u64[operand_index - 2], "")
            case ActionKind.LOCK:
                state.is_locking = True
            case ActionKind.UNPARK:
                state.release(self._objects[self._u64[operand_index]].clocks[_PERMIT])
            case ActionKind.PARK | ActionKind.INTERRUPTIBLE_WAIT:
                offset = _PERMIT if action.kind is ActionKind.PARK else self._interrupted_offset
                clock = self._objects[thread.struct.thread_obj].clocks[offset]
                state.deferred.append((frame.fp, partial(state.acquire, clock)))
            case ActionKind.END_OF_INITIALIZER:
                state.release(self._initializers[frame.method.holder])

    @staticmethod
    def _find_location(frame: JavaFrame, action: Action) -> str:
        """Return the program's line for `action`: its own, or the one that has called the collection. Else ""."""
        if action.location or not action.is_data:
            return action.location
        caller = next(
            (each for each in walk_frames(frame) if not is_unsynchronized_library_class(each.method.holder)),
            None,
        )
        return (
            format_source_location(caller.method, caller.bci)
            if caller and caller.method.holder.is_user_class
            else ""
        )

    def _access_static(self, state: _ThreadState, action: Action, location: str) -> None:
        assert action.field
        self._acquire_initialization(state, holder := action.field.holder)
        self._access(state, action, holder.mirror_handle.address, action.field.offset, location)

    def _access(self, state: _ThreadState, action: Action, obj: int, offset: int, location: str) -> None:
        """Perform `action` on the variable at `offset` in the object at `obj`, at the program's `location`."""
        if action.is_synchronizing:
            clock = self._objects[obj].clocks[offset]
            if action.reads:
                state.acquire(clock)
            if action.writes:
                state.release(clock)
        elif action.is_data and location:
            history = self._objects[obj].histories[offset]
            for other, other_location, is_write in history.record(state, location, action.writes):
                assert isinstance(other, _ThreadState)
                accesses = (
                    Access(other_location, is_write, other.name),
                    Access(location, action.writes, state.name),
                )
                race = Race(self._format_variable(action, obj), *accesses, self._schedule.seed)
                self.races.setdefault(race.key, race)

    def _format_variable(self, action: Action, obj: int) -> str:
        if action.field:
            return escape_unprintable(str(action.field))
        vm = self._vm
        return f"element of {format_class_name(vm.klass_at[vm.header.read_klass(vm.memory, obj)])}"

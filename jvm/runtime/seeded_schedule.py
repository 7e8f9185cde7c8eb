"""The scheduling policy of `--schedule-seed`: a strategy chooses the steps before which threads switch.

A step is a bytecode that accesses a field or an element, enters a monitor or calls. It counts in the user's methods,
and in the library's unsynchronized collections when those methods call them. Generated code counts the steps down
(templates/entries/switch_points.py).

A seed must give the same run in a new VM as in one that `explore` has warmed up. So housekeeping, which is the Java
code that the VM runs to load, link and initialize, and the library's service threads, is invisible to the schedule:
it has no steps, takes no virtual time, uses none of the slice and draws identity hashes from a separate generator.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from jvm.runtime.dispatch import create_overlay
from jvm.runtime.schedule_strategies import ScheduleStrategy, create_strategy
from jvm.runtime.scheduling_policy import SchedulingPolicy
from jvm.runtime.virtual_clock import VirtualClock
from templates.bytecodes import BREAKPOINT, Op
from templates.layouts.metadata import KlassFlag
from templates.linkage import SwitchEntry
lazy from jvm.oops.klass import InstanceKlass
lazy from jvm.oops.method import Method
lazy from jvm.oops.universe import Universe
lazy from jvm.runtime.dispatch import DispatchTables
lazy from jvm.runtime.frames import JavaFrame
lazy from jvm.runtime.scheduler import Scheduler
lazy from jvm.runtime.threads import JavaThread

_STEP_OPCODES = {
    *range(Op.IALOAD, Op.SALOAD + 1),
    *range(Op.IASTORE, Op.SASTORE + 1),
    *range(Op.GETSTATIC, Op.INVOKEDYNAMIC + 1),
    Op.MONITORENTER,
}
_UNSYNCHRONIZED_PACKAGES = ("java/util", "java/text")
_UNSYNCHRONIZED_CLASSES = ("java/lang/StringBuilder", "java/lang/AbstractStringBuilder")
_LAUNCHER_PACKAGE = "sun/launcher"

# After each period of steps the running thread yields, so that no spin loop keeps the CPU or stops the clock.
_STEPS_PER_PERIOD = 20_000
# The same for a loop without steps. It is long, because the library's events depend on what its caches hold.
_EVENTS_PER_SLICE = 2_000_000
_SECONDS_PER_STEP = 2e-7  # of virtual time, and also per event of such a slice
_TIMER_SLACK_SECONDS = 0.0005  # timers this close together expire together
_HOUSEKEEPING_EVENTS = 1 << 24  # after which even housekeeping yields, in case it spins
_HASH_SEED = 0x2545F491


class ScheduleObserver(Protocol):
    """A tool that follows the schedule, as `explore` does."""

    def handle_start(self, thread: JavaThread) -> None:
        """Called when the current thread has started `thread`. The first call may still change the seed."""

    def handle_time_slice_start(self) -> None:
        """Called when a thread gets the CPU, or keeps it after its slice."""

    def handle_time_slice_end(self, thread: JavaThread) -> None:
        """Called when `thread` has blocked, yielded or ended."""

    def can_skip_idle_time(self) -> bool:
        """Return whether virtual time may jump to the next timer without a real wait."""


def is_unsynchronized_library_class(klass: InstanceKlass) -> bool:
    """Return whether `klass` is one of the collections, formats and builders that a program can share by mistake."""
    return klass.package in _UNSYNCHRONIZED_PACKAGES or klass.name in _UNSYNCHRONIZED_CLASSES


class SeededSchedule(SchedulingPolicy):
    def __init__(self, scheduler: Scheduler, dispatch: DispatchTables, universe: Universe, seed: int) -> None:
        """Take over from the current thread, which is the program's first. All others are service threads."""
        super().__init__(scheduler)
        self._dispatch, self._globals = dispatch, universe.globals
        self.seed = seed  # it has no effect before the program starts a thread
        self.clock = VirtualClock(self._is_native_called_by_user)
        self.step_count = 0  # of the steps taken while another thread was runnable
        self.turn_count = 0
        self.elapsed_steps = 0  # the lengths of the periods and slices that have ended
        self._period_steps = 0
        self.user_call_count = 0  # the VM's calls of the user's methods, such as initializers
        self.observer: ScheduleObserver | None = None
        self._strategy: ScheduleStrategy[JavaThread] | None = None

        self._main_thread = scheduler.current_thread
        self.service_threads = set(scheduler.threads.values()) - {self._main_thread}
        self.housekeeping_threads = set(self.service_threads)  # and those that are in a call by the VM
        self._preempted: JavaThread | None = None
        self._is_at_step = False  # whether the strategy, and not a yield, is ending the turn
        self._armed_thread: JavaThread | None = None
        self._armed_countdown = 0
        self._has_competitors = False
        self._was_housekeeping = False
        self._globals.hash_state, self._other_hash_state = _HASH_SEED, self._globals.hash_state

        steps = {op.value: SwitchEntry.STEP for op in Op if op.java_code in _STEP_OPCODES}
        entries = steps | {BREAKPOINT: SwitchEntry.CALL}
        self._overlay = create_overlay(universe.interpreter, SwitchEntry.RESUME, entries)
        scheduler.set_slice(self._main_thread, _EVENTS_PER_SLICE, self._globals.sample_period)

    @staticmethod
    def mark_class(klass: InstanceKlass) -> None:
        """Set the flag of `klass` that tells generated code whether its methods have steps."""
        if klass.is_user_class:
            klass.struct.misc_flags |= KlassFlag.HAS_STEPS
        elif is_unsynchronized_library_class(klass):
            klass.struct.misc_flags |= KlassFlag.INHERITS_STEPS

    def _is_native_called_by_user(self) -> bool:
        caller = self._scheduler.current_thread.get_last_frame().find_sender()
        return bool(caller and caller.method.holder.is_user_class)

    def _collect_steps(self) -> None:
        """Add the steps that the current thread has begun since its countdown was set to `step_count`."""
        if self._armed_thread:
            step_count = self._armed_countdown - self._armed_thread.struct.step_countdown
            self._period_steps += step_count
            self.step_count += step_count if self._has_competitors else 0
            self._armed_thread = None

    def _arm_countdown(self) -> None:
        """Set the current thread's countdown to the next switch, after a change of thread or of the run queue."""
        self._collect_steps()
        if (thread := self._scheduler.current_thread).greenlet.dead:
            return
        is_housekeeping = thread in self.housekeeping_threads
        if is_housekeeping != self._was_housekeeping:
            self._globals.hash_state, self._other_hash_state = (
                self._other_hash_state,
                self._globals.hash_state,
            )
            self._was_housekeeping = is_housekeeping
        runnable = () if is_housekeeping else self._scheduler.runnable
        others = [each for each in runnable if each not in self.service_threads]
        countdown = max(_STEPS_PER_PERIOD - self._period_steps, 0)
        if self._strategy and others:
            countdown = min(countdown, self._strategy.count_steps_to_switch(thread, others, self.step_count))
        self._armed_thread, self._has_competitors = thread, bool(others)
        self._armed_countdown = thread.struct.step_countdown = countdown
        self._dispatch.set_overlay(self._overlay if self._strategy and not is_housekeeping else None)

    def end_turn(self, thread: JavaThread) -> None:
        self._collect_steps()
        if thread not in self.service_threads:
            self._preempted = None if thread.is_blocked or thread.greenlet.dead else thread
            if self._strategy and self._preempted and not self._is_at_step:
                self._strategy.handle_yield(thread)
        self._is_at_step = False
        if self.observer:
            self.observer.handle_time_slice_end(thread)

    def select_thread(self, runnable: Sequence[JavaThread]) -> JavaThread:
        service_thread = next((each for each in runnable if each in self.service_threads), None)
        if service_thread or not self._strategy:
            return service_thread or runnable[0]
        return self._strategy.select_thread(list(runnable), self._preempted, self.step_count)

    def begin_turn(self, thread: JavaThread) -> None:
        self.turn_count += 1
        self._scheduler.set_slice(thread, _EVENTS_PER_SLICE, self._globals.sample_period)
        if self.observer:
            self.observer.handle_time_slice_start()
        self._arm_countdown()

    def handle_start(self, thread: JavaThread) -> None:
        if self._scheduler.current_thread in self.housekeeping_threads:  # as the launcher starts the Cleaner
            self.service_threads.add(thread)
            self.housekeeping_threads.add(thread)
            return
        if self.observer:
            self.observer.handle_start(thread)
        self._collect_steps()
        if not self._strategy:
            self._strategy = create_strategy(self.seed)
            self._strategy.add_thread(self._main_thread, self.step_count)
        self._strategy.add_thread(thread, self.step_count)
        self._arm_countdown()

    def handle_wakeup(self, thread: JavaThread) -> None:
        self._arm_countdown()

    def handle_slice_expiry(self, frame: JavaFrame) -> bool:
        if not self._was_housekeeping:
            self._advance_time(_EVENTS_PER_SLICE)
        return super().handle_slice_expiry(frame)

    def _advance_time(self, step_count: int) -> None:
        self.elapsed_steps += step_count
        self.clock.advance(step_count * _SECONDS_PER_STEP)

    def handle_switch_point(self, frame: JavaFrame) -> bool:
        if self._scheduler.current_thread.struct.step_countdown >= 0:  # the call is for a breakpoint
            return frame.java_opcode in _STEP_OPCODES
        self._collect_steps()
        self._is_at_step = self._period_steps <= _STEPS_PER_PERIOD
        if not self._is_at_step:
            self._advance_time(self._period_steps)
            self._period_steps = 0
        self._scheduler.yield_cpu()
        self._is_at_step = False
        return False

    @contextmanager
    def track_call(self, method: Method) -> Iterator[None]:
        """Treat the call of `method` as housekeeping, unless it is the user's or a thread's outermost one."""
        thread, holder = self._scheduler.current_thread, method.holder
        self.user_call_count += holder.is_user_class
        is_housekeeping = thread in self.service_threads or (
            not holder.is_user_class and (thread.nested_call_count > 0 or holder.package == _LAUNCHER_PACKAGE)
        )
        if is_housekeeping == (thread in self.housekeeping_threads):
            yield
            return
        with self._scheduler.replace_slice(_HOUSEKEEPING_EVENTS if is_housekeeping else _EVENTS_PER_SLICE):
            self._toggle_housekeeping(thread)
            try:
                yield
            finally:
                self._toggle_housekeeping(thread)

    def _toggle_housekeeping(self, thread: JavaThread) -> None:
        self.housekeeping_threads ^= {thread}
        self._arm_countdown()

    def wait_while_idle(self, timeout: float, wait_for_events: Callable[[float], bool]) -> None:
        if not wait_for_events(0 if self.observer and self.observer.can_skip_idle_time() else timeout):
            self.clock.advance(max(timeout, 0) + _TIMER_SLACK_SECONDS)

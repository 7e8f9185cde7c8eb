"""The scheduler: it switches between green threads on the one CPU.

A thread runs until it blocks or its time slice ends. A slice counts events (backward branches and method entries)
and not time, so a program that uses no clock is scheduled the same way in every run, on either CPU. A policy decides
before which bytecode a turn ends, and which thread is next (scheduling_policy.py).

External events are timers, ready descriptors and signals. The scheduler checks for them after every turn, and once
per quantum during a turn: the clock is read after each runtime call, and generated code makes such a call after a
bounded amount of work (templates/entries/polls.py). Checking has no effect on the run unless an event has occurred.
"""

from __future__ import annotations

import heapq
from bisect import bisect, bisect_left, insort
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import reduce
from itertools import count
from math import ceil
from operator import or_
from typing import NoReturn, Protocol

from greenlet import getcurrent, greenlet

from jvm.host.flags import POLLERR, POLLHUP, POLLIN, POLLNVAL, POLLOUT
from jvm.host.signals import SIGNAL_NOTIFICATION
from jvm.oops.arena import Arena
from jvm.runtime.scheduling_policy import SchedulingPolicy
from jvm.runtime.thread_status import ContentionMonitoring, is_in_housekeeping_wait
from jvm.runtime.threads import TIME_SLICE, JavaThread
from templates.address_map import STACKS
from templates.layouts.thread import MAX_UNCHECKED_WORK
lazy from jvm.host.interface import Host
lazy from jvm.oops.universe import Universe
lazy from jvm.runtime.probes import Probes

_MAX_SLEEP_SECONDS = 3600.0  # the operating system rejects much longer timeouts
_UNLIMITED_COUNTDOWN = 1 << 30
QUANTUM_NS = 5_000_000

type _Timer = tuple[float, int, JavaThread]  # the deadline, the timer's id, and the thread to wake


class ProgramClock(Protocol):
    """The clock that the program reads, and that its timeouts follow: the host's, or a virtual one."""

    def get_monotonic_ns(self) -> int: ...
    def get_monotonic_seconds(self) -> float: ...
    def get_epoch_ns(self) -> int: ...


class Scheduler:
    current_thread: JavaThread  # the one that has the CPU

    def __init__(self, universe: Universe, host: Host, probes: Probes) -> None:
        self._universe, self._globals = universe, universe.globals
        self._clock, self._events = host.clock, host.events
        self._probes = probes
        self.policy = SchedulingPolicy(self)
        self.pinned_thread: JavaThread | None = None  # if a tool sets this, no other thread gets a turn
        self.program_clock: ProgramClock = host.clock
        self._stacks = Arena(universe.memory, STACKS, "unable to create native thread: out of stack space")
        self.threads = universe.thread_at
        self._addresses: list[int] = []  # the keys of `threads`, sorted
        # The threads that have run since the last collection, which resets this set.
        self.dirty_threads: set[JavaThread] = set()
        self.contention_monitoring = ContentionMonitoring(host.clock)
        self.started_count = self.peak_count = 0
        self.bytes_of_ended_threads = 0  # the bytes that they allocated
        self._turn_start_ns = 0
        self.check_deadline = 0  # the monotonic time in ns from which `check_preemption` is due
        self.runnable: deque[JavaThread] = deque()
        self._woken_by_events: list[JavaThread] = []  # runnable, but not yet in that queue
        self._reserved_turn_count = 0  # turns that come before those threads may go to its head
        # Once an external event has changed the order of threads, that order cannot repeat anyway.
        self._slices_are_timed = False
        self._hub = getcurrent()
        self._running_greenlet: greenlet | None = None  # a tool that inspects a stopped VM has another
        self.last_user_thread: JavaThread | None = None  # it waits for the others to end
        self._timers: list[_Timer] = []
        self._housekeeping_timers: list[_Timer] = []  # they never disturb a repeatable schedule
        self._timer_ids = count()
        self._live_timers: set[int] = set()
        # The events that each thread awaits, by descriptor.
        self._io_waiters: dict[int, dict[JavaThread, int]] = {}
        self._notification_waiters: dict[int, JavaThread] = {}

    def set_program_clock(self, clock: ProgramClock) -> None:
        """Replace the program's clock with `clock`. Each timer keeps its remaining time, rounded up to minutes."""
        old_time, new_time = self.program_clock.get_monotonic_seconds(), clock.get_monotonic_seconds()
        for timers in (self._timers, self._housekeeping_timers):
            timers[:] = sorted(
                (new_time + 60 * ceil((each[0] - old_time) / 60), *each[1:]) for each in timers
            )
        self.program_clock = clock
        self._universe.fast_paths.clock_gettime = 0

    def create_thread(self, stack_size: int, body: Callable[[], None]) -> JavaThread:
        """Return a thread with a stack of `stack_size` bytes, which runs `body` once it is started."""
        return JavaThread(self._universe, self._stacks, stack_size, self.contention_monitoring, body)

    def start(self, thread: JavaThread) -> None:
        """Register `thread` as alive, and append it to the run queue."""
        self.threads[thread.address] = thread
        insort(self._addresses, thread.address)
        self._universe.barrier_set.on_thread_attach(thread)
        thread.start_number = self.started_count = self.started_count + 1
        self.peak_count = max(self.peak_count, len(self.threads))
        self.runnable.append(thread)
        self.policy.handle_start(thread)

    def _remove_thread(self, thread: JavaThread) -> None:
        del self.threads[thread.address], self._addresses[bisect_left(self._addresses, thread.address)]
        self.dirty_threads.discard(thread)
        if thread is self.pinned_thread:
            self.pinned_thread = None
        self.bytes_of_ended_threads += thread.allocated_bytes
        self._stacks.free(thread.stack.start)
        if self.last_user_thread and not thread.is_daemon:
            self.wake(self.last_user_thread)

    def find_stack_owner(self, address: int) -> JavaThread:
        """Return the thread whose stack contains `address`. A thread's record lies just above its stack."""
        return self.threads[self._addresses[bisect(self._addresses, address)]]

    def run(self) -> NoReturn:
        """Run threads until one of them raises, as the last does with VmExit."""
        self._hub = getcurrent()
        while True:
            while self.is_idle:
                if controller := self._probes.controller:
                    controller.handle_idle()
                self._check_events(may_sleep=self.is_idle)
            self.current_thread = thread = self._pop_next_thread()
            self._globals.current_thread = thread.address
            self._start_turn(thread)
            self.dirty_threads.add(thread)
            thread.greenlet.parent, self._running_greenlet = self._hub, thread.greenlet
            self._turn_start_ns = self._clock.get_monotonic_ns()
            self.check_deadline = self._turn_start_ns + QUANTUM_NS
            thread.greenlet.switch()
            thread.cpu_time = self.get_cpu_time(thread)
            self.policy.end_turn(thread)
            if thread.greenlet.dead:
                self._remove_thread(thread)
            elif thread.is_blocked and (controller := self._probes.controller):
                controller.handle_block(thread)
            self._check_events(may_sleep=False)

    @property
    def is_idle(self) -> bool:
        """Whether no thread may run now."""
        if self.pinned_thread:
            return self.pinned_thread.is_blocked
        return not (self.runnable or self._woken_by_events)

    def list_external_waiters(self) -> set[JavaThread]:
        """Return the threads that wait for a descriptor or for a task of the host."""
        tasks = (each for number, each in self._notification_waiters.items() if number != SIGNAL_NOTIFICATION)
        return {*tasks, *(thread for waiters in self._io_waiters.values() for thread in waiters)}

    @property
    def is_hung(self) -> bool:
        """Whether every thread is blocked, and only a signal could wake one that is not an idle daemon."""
        has_timer = any(timer_id in self._live_timers for _, timer_id, _ in self._timers)
        return not (self.runnable or self._woken_by_events or has_timer or self.list_external_waiters())

    def _pop_next_thread(self) -> JavaThread:
        """Remove and return the next thread: first those that external events have woken, then one other."""
        if self._woken_by_events and not (self._reserved_turn_count and self.runnable):
            self._slices_are_timed |= bool(self.runnable)
            self._reserved_turn_count = len(self._woken_by_events) + bool(self.runnable)
            self.runnable.extendleft(reversed(self._woken_by_events))
            self._woken_by_events.clear()
        self._reserved_turn_count = max(self._reserved_turn_count - 1, 0)
        self.runnable.remove(thread := self.pinned_thread or self.policy.select_thread(self.runnable))
        return thread

    @property
    def can_defer_switch(self) -> bool:
        """Whether a thread is waiting for its turn, and none for a prompt response to an external event."""
        return bool(self.runnable) and not self._woken_by_events

    def check_preemption(self) -> None:
        """End the slice at the thread's next poll, if it is to be preempted."""
        if self._should_preempt():
            self.set_slice(self.current_thread, 0, 0)

    def yield_if_preempted(self) -> None:
        """Poll from a long loop in Python. Other threads may run and collect, so the caller may hold no raw address."""
        is_due = self._clock.get_coarse_monotonic_ns() >= self.check_deadline
        if is_due and getcurrent() is self._running_greenlet and self._should_preempt():
            self.yield_cpu()

    def _should_preempt(self) -> bool:
        """Return whether an external event has woken a thread, or a timed slice is over."""
        thread, now = self.current_thread, self._clock.get_monotonic_ns()
        self.check_deadline = now + QUANTUM_NS
        self._check_events(may_sleep=False)
        is_overdue = now - self._turn_start_ns >= QUANTUM_NS * thread.time_slice // TIME_SLICE
        return bool(self._woken_by_events or (self._slices_are_timed and self.runnable and is_overdue))

    def get_cpu_time(self, thread: JavaThread) -> int:
        """Return the nanoseconds for which `thread` has had the CPU."""
        if thread is not self.current_thread:
            return thread.cpu_time
        return thread.cpu_time + self._clock.get_monotonic_ns() - self._turn_start_ns

    def _start_turn(self, thread: JavaThread) -> None:
        self.set_slice(thread, thread.time_slice, self._globals.sample_period)
        thread.struct.remaining_work = MAX_UNCHECKED_WORK
        self.policy.begin_turn(thread)

    def set_slice(self, thread: JavaThread, event_count: int, countdown: int) -> None:
        """Set the slice of `thread` to `event_count` events, of which the first `countdown` pass without a poll."""
        record = thread.struct
        record.poll_countdown, record.remaining_events = countdown - 1, event_count - countdown

    def suspend_time_slice(self) -> AbstractContextManager[None]:
        """Return a context for Java code that does not count against the current thread's slice."""
        return self.replace_slice(_UNLIMITED_COUNTDOWN)

    @contextmanager
    def replace_slice(self, event_count: int) -> Iterator[None]:
        """Set the current thread's slice to `event_count` events during the block, and then restore it."""
        record = self.current_thread.struct
        countdown, events_left = record.poll_countdown, record.remaining_events
        self.set_slice(self.current_thread, event_count, event_count)
        try:
            yield
        finally:
            record.poll_countdown, record.remaining_events = countdown, events_left

    def yield_cpu(self) -> None:
        """Let every other runnable thread run before the current one continues."""
        self._check_events(may_sleep=False)
        thread = self.current_thread
        if self.runnable or self._woken_by_events:
            self.runnable.append(thread)
            self._hub.switch()
        else:
            self._start_turn(thread)

    def wait_until(self, condition: Callable[[], object], timeout: float | None = None) -> bool:
        """Block the current thread until `condition` holds, for at most `timeout` seconds. Return whether it holds.

        The code that makes `condition` true must wake the thread. A spurious wake-up is harmless.
        """
        thread = self.current_thread
        deadline, timer_id = (
            self.program_clock.get_monotonic_seconds() + (timeout or 0),
            next(self._timer_ids),
        )
        timers = self._timers
        if timeout is not None:
            if is_in_housekeeping_wait(thread, timeout):
                timers = self._housekeeping_timers
            heapq.heappush(timers, (deadline, timer_id, thread))
            self._live_timers.add(timer_id)
        while not (is_satisfied := bool(condition())) and (timeout is None or timer_id in self._live_timers):
            thread.is_blocked, thread.has_timeout = True, timeout is not None
            self._hub.switch()
        self._live_timers.discard(timer_id)
        if len(timers) > 2 * len(self._live_timers) + 64:  # most timeouts never expire
            timers[:] = sorted(timer for timer in timers if timer[1] in self._live_timers)
        return is_satisfied

    def postpone_timers(self, seconds: float) -> None:
        """Delay all timers by `seconds`, the time for which the whole VM was suspended."""
        for timers in (self._timers, self._housekeeping_timers) if self.program_clock is self._clock else ():
            timers[:] = [(deadline + seconds, timer_id, thread) for deadline, timer_id, thread in timers]
        self._turn_start_ns += int(seconds * 1e9)
        self.check_deadline += int(seconds * 1e9)

    def wait_for_other_user_threads(self) -> None:
        """Block the current thread until all other non-daemon threads have ended."""
        self.last_user_thread = waiter = self.current_thread
        self.wait_until(lambda: all(thread.is_daemon or thread is waiter for thread in self.threads.values()))

    def wait_for_io(self, interests: dict[int, int], timeout: float | None = None) -> None:
        """Block until a descriptor may be ready, the thread is woken, or `timeout` seconds have passed.

        `interests` maps each descriptor to its POLLIN and POLLOUT bits.
        """
        thread = self.current_thread
        for fd, events in interests.items():
            self._io_waiters.setdefault(fd, {})[thread] = events
            self._update_interest(fd)
        condition_results = iter((False, True))
        self.wait_until(lambda: next(condition_results), timeout)
        for fd in interests:
            del self._io_waiters[fd][thread]
            self._update_interest(fd)

    def _update_interest(self, fd: int) -> None:
        waiters = self._io_waiters[fd]
        self._events.set_interest(fd, reduce(or_, waiters.values(), 0) & (POLLIN | POLLOUT))
        if not waiters:
            del self._io_waiters[fd]

    def wake(self, thread: JavaThread) -> None:
        """Make `thread` runnable if it is blocked, so that it tests its condition again."""
        if thread.is_blocked:
            thread.is_blocked = False
            self.runnable.append(thread)
            self.policy.handle_wakeup(thread)

    def _wake_by_event(self, thread: JavaThread) -> None:
        if thread.is_blocked:
            thread.is_blocked = False
            self._woken_by_events.append(thread)

    @contextmanager
    def wake_on_notification(self, notification: int) -> Iterator[None]:
        """Wake the current thread whenever the host's event queue delivers `notification` during the block."""
        self._notification_waiters[notification] = self.current_thread
        try:
            yield
        finally:
            del self._notification_waiters[notification]

    def _check_events(self, *, may_sleep: bool) -> None:
        """Wake the threads whose external events have occurred. With `may_sleep`, wait for the first."""
        timer_heaps = [self._timers]
        if may_sleep or self._slices_are_timed:
            timer_heaps.append(self._housekeeping_timers)
        if may_sleep:
            deadlines = [
                timers[0][0] - self.program_clock.get_monotonic_seconds() for timers in timer_heaps if timers
            ]
            self.policy.wait_while_idle(min([_MAX_SLEEP_SECONDS, *deadlines]), self._wait_for_events)
        elif self._io_waiters or self._events.has_notifications():
            self._wait_for_events(0)
        for timers in timer_heaps:
            while timers and timers[0][0] <= self.program_clock.get_monotonic_seconds():
                _, timer_id, thread = heapq.heappop(timers)
                if timer_id in self._live_timers:
                    self._live_timers.remove(timer_id)
                    self._wake_by_event(thread)

    def _wait_for_events(self, timeout: float) -> bool:
        """Wait for at most `timeout` seconds, and return whether an event has woken a thread."""
        woken_count = len(self._woken_by_events)
        for fd, ready_events in self._events.wait(timeout):
            for thread, events in self._io_waiters[fd].items():
                if ready_events & (events | POLLERR | POLLHUP | POLLNVAL):
                    self._wake_by_event(thread)
        for notification in self._events.take_notifications():
            if waiter := self._notification_waiters.get(notification):
                self._wake_by_event(waiter)
        return len(self._woken_by_events) > woken_count

    def close(self) -> None:
        """Unwind the threads that are still blocked, before the memory that they refer to is unmapped."""
        for thread in self.threads.values():
            if thread.greenlet:
                thread.greenlet.parent = getcurrent()
                thread.greenlet.throw()

"""What the scheduler leaves to a policy: which thread runs next, and where its turn ends.

This base class is in force while the library boots. `deferred_switches` and `seeded_schedule` have the other two.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

lazy from jvm.oops.method import Method
lazy from jvm.runtime.frames import JavaFrame
lazy from jvm.runtime.scheduler import Scheduler
lazy from jvm.runtime.threads import JavaThread

_NO_CONTEXT = nullcontext()


class SchedulingPolicy:
    """Round robin, with switches only at polls."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler

    def select_thread(self, runnable: Sequence[JavaThread]) -> JavaThread:
        """Return the thread that runs next. `runnable` is the run queue."""
        return runnable[0]

    def begin_turn(self, thread: JavaThread) -> None:
        """Called when `thread` gets the CPU, or keeps it after a yield."""

    def end_turn(self, thread: JavaThread) -> None:
        """Called when `thread` has blocked, yielded or ended."""

    def handle_start(self, thread: JavaThread) -> None:
        """Called when the current thread has added the new `thread` to the run queue."""

    def handle_wakeup(self, thread: JavaThread) -> None:
        """Called when the current thread has added the blocked `thread` to the run queue."""

    def handle_slice_expiry(self, frame: JavaFrame) -> bool:
        """End the slice that has expired at a poll in `frame`. Return whether `frame` may continue in compiled code."""
        self._scheduler.yield_cpu()
        return True

    def handle_switch_point(self, frame: JavaFrame) -> bool:
        """Handle the overlay's call before the bytecode of `frame`. Return whether it must count it as a step."""
        return False

    def track_call(self, method: Method) -> AbstractContextManager[None]:
        """Return a context for the VM's own call of `method`."""
        return _NO_CONTEXT

    def wait_while_idle(self, timeout: float, wait_for_events: Callable[[float], bool]) -> None:
        """Let `timeout` seconds pass, or less if an event occurs.

        `wait_for_events` sleeps for at most its argument, and returns whether an event has woken a thread.
        """
        wait_for_events(timeout)

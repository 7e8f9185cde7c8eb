"""A thread's status and interrupt flag, which its java.lang.Thread holds, and the times that it spends blocked."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

from jvm.throwables import InterruptedException
lazy from jvm.host.clock import Clock
lazy from jvm.runtime.threads import JavaThread

# Where the library's idle daemon threads wait, for a minute by default, and the classes that they wait through.
_HOUSEKEEPING_METHODS = {
    ("jdk/internal/ref/CleanerImpl", "run"),
    ("java/util/concurrent/ForkJoinPool", "awaitWork"),
}
_WAIT_CLASS_PREFIXES = (
    "java/lang/Object",
    "java/lang/ref/ReferenceQueue",
    "java/util/concurrent/locks/",
    "jdk/internal/misc/Unsafe",
)
_MIN_HOUSEKEEPING_TIMEOUT = 10  # seconds; a shorter keep-alive time is the program's own choice


class ThreadStatus(IntEnum):
    """JVMTI's state bits, which Thread.getState decodes."""

    NEW = 0
    TERMINATED = 0x2
    RUNNABLE = 0x5
    SLEEPING = 0xE1
    IN_OBJECT_WAIT = 0x191
    IN_OBJECT_WAIT_TIMED = 0x1A1
    PARKED = 0x291
    PARKED_TIMED = 0x2A1
    BLOCKED_ON_MONITOR_ENTER = 0x401


class ContentionMonitoring:
    """ThreadMXBean's switch for timing how long threads block and wait. All threads of a VM share one."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.is_enabled = False


def set_status(thread: JavaThread, status: ThreadStatus) -> None:
    """Store `status` in the Thread object of `thread`, and end any timing of its contention."""
    thread.object["holder"]["threadStatus"] = status
    if thread.contention_start:
        thread.contention_seconds, thread.contention_start = measure_contention(thread), None


def measure_contention(thread: JavaThread) -> dict[bool, float]:
    """Return `thread.contention_seconds` including the wait that is in progress."""
    seconds = dict(thread.contention_seconds)
    if thread.contention_start:
        is_blocked, start_time = thread.contention_start
        seconds[is_blocked] += thread.contention_monitoring.clock.get_monotonic_seconds() - start_time
    return seconds


def set_blocking_status(thread: JavaThread, status: ThreadStatus) -> None:
    """Set `status`, and count it for ThreadInfo's blocked and waited counts."""
    set_status(thread, status)
    thread.status_counts[status] = thread.status_counts.get(status, 0) + 1
    if thread.contention_monitoring.is_enabled:
        thread.contention_start = (
            status is ThreadStatus.BLOCKED_ON_MONITOR_ENTER,
            thread.contention_monitoring.clock.get_monotonic_seconds(),
        )


@contextmanager
def block_with_status(thread: JavaThread, status: ThreadStatus) -> Iterator[None]:
    """Set `status` during the block, and RUNNABLE after it."""
    set_blocking_status(thread, status)
    yield
    set_status(thread, ThreadStatus.RUNNABLE)


def is_in_housekeeping_wait(thread: JavaThread, timeout: float) -> bool:
    """Return whether `thread` is an idle daemon of the library, whose `timeout` only checks if it is still needed."""
    if not thread.is_daemon or timeout < _MIN_HOUSEKEEPING_TIMEOUT:
        return False
    methods = ((frame.method.holder.name, frame.method.name) for frame in thread.iterate_frames())
    caller = next((method for method in methods if not method[0].startswith(_WAIT_CLASS_PREFIXES)), None)
    return caller in _HOUSEKEEPING_METHODS


def check_interrupt(thread: JavaThread, message: str | None = None) -> None:
    """If `thread` is interrupted, clear its flag and raise InterruptedException with `message`."""
    obj = thread.object
    if obj["interrupted"]:
        obj["interrupted"] = False
        raise InterruptedException(message)

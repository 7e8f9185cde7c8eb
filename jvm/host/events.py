"""The external events that the scheduler waits for: ready descriptors and notifications.

A notification is the number of a finished `tasks.Task`, or `signals.SIGNAL_NOTIFICATION`.
"""

from __future__ import annotations

from typing import Protocol


class EventQueue(Protocol):
    def set_interest(self, fd: int, events: int) -> None:
        """Have `wait` report `events` of `fd`, a sum of POLLIN and POLLOUT. 0 removes `fd`."""

    def wait(self, timeout: float) -> tuple[tuple[int, int], ...]:
        """Block for up to `timeout` seconds, until an event or `wake`. Return each ready descriptor and its events."""

    def is_ready(self, fd: int, events: int) -> bool:
        """Return whether `fd` has any of `events` now, or an error or a hang-up."""

    def has_notifications(self) -> bool:
        """Return whether `take_notifications` would return any. This makes no system call."""

    def take_notifications(self) -> tuple[int, ...]:
        """Remove and return the pending notifications."""

    def wake(self) -> None:
        """End the current or the next `wait`. A signal handler or another thread may call this."""

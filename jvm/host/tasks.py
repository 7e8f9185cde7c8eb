"""Operations that run in the background. The event queue gets a notification when one finishes."""

from __future__ import annotations

from typing import NamedTuple, Protocol


class Task[T](NamedTuple):
    """An operation whose result has the type T."""

    number: int  # positive


class Tasks(Protocol):
    def is_finished[T](self, task: Task[T]) -> bool:
        """Return whether `task` has a result or an error."""

    def interrupt[T](self, task: Task[T]) -> None:
        """Make `task` fail with EINTR unless it has finished, and wait for it."""

    def take_result[T](self, task: Task[T]) -> T:
        """Release the finished `task`, and return its result or raise its error."""

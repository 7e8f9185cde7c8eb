"""The clock that a program sees under a seeded schedule. It is a function of the run, so timeouts repeat."""

from __future__ import annotations

from collections.abc import Callable
from math import ceil

_START_NS = 10**12
_EPOCH_OFFSET_NS = 1_767_225_600 * 10**9 - _START_NS  # every run starts at 2026-01-01T00:00:00Z
_NS_PER_READING = 1_000  # so that no two of the program's readings are equal


class VirtualClock:
    def __init__(self, is_read_by_user: Callable[[], bool]) -> None:
        """A reading advances the clock only if `is_read_by_user`, since the library's readings depend on its caches."""
        self._is_read_by_user = is_read_by_user
        self._elapsed_ns = 0
        self._ticks = 0  # the readings that have advanced it
        self.reading_count = 0

    def advance(self, seconds: float) -> None:
        """Move the clock forward by `seconds`."""
        self._elapsed_ns += ceil(seconds * 1e9)

    def get_monotonic_seconds(self) -> float:
        """Return the time of the scheduler's timers, which only `advance` changes."""
        return self._elapsed_ns / 1e9

    def get_monotonic_ns(self) -> int:
        self.reading_count += 1
        self._ticks += self._is_read_by_user()
        return _START_NS + self._elapsed_ns + self._ticks * _NS_PER_READING

    def get_epoch_ns(self) -> int:
        return _EPOCH_OFFSET_NS + self.get_monotonic_ns()

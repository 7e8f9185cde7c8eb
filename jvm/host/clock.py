"""Clocks and the local time."""

from __future__ import annotations

from typing import Protocol


class Clock(Protocol):
    def get_monotonic_ns(self) -> int:
        """Return nanoseconds since an arbitrary moment."""

    def get_coarse_monotonic_ns(self) -> int:
        """Return the same clock, up to 3 ms late. The VM calls this after every runtime call."""

    def get_monotonic_seconds(self) -> float:
        """Return the same clock in seconds."""

    def get_epoch_ns(self) -> int:
        """Return nanoseconds since 1970."""

    def get_clock_gettime_address(self) -> int:
        """Return the address of a C function that reads those clocks as clock_gettime does, or 0 if there is none."""

    def get_process_cpu_ns(self) -> int:
        """Return the CPU time of this process in nanoseconds."""

    def get_cpu_times(self) -> tuple[float, float]:
        """Return the user and the system CPU time of this process, in seconds."""

    def format_time(self, pattern: str, epoch_seconds: int | None = None, *, utc: bool = False) -> str:
        """Return `epoch_seconds`, or the current time, formatted by the strftime `pattern`. `utc` selects UTC."""

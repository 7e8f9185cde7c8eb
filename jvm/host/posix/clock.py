"""Implements `jvm.host.clock`."""

from __future__ import annotations

import ctypes
import os
import time

from asm.virtual_memory import libc


class PosixClock:
    # The built-in functions themselves, since a Python frame would cost more than they do.
    get_monotonic_ns = get_coarse_monotonic_ns = staticmethod(time.monotonic_ns)
    get_monotonic_seconds = staticmethod(time.monotonic)
    get_epoch_ns = staticmethod(time.time_ns)
    get_process_cpu_ns = staticmethod(time.process_time_ns)

    def get_clock_gettime_address(self) -> int:
        return ctypes.cast(libc.clock_gettime, ctypes.c_void_p).value or 0

    def get_cpu_times(self) -> tuple[float, float]:
        times = os.times()
        return times.user, times.system

    def format_time(self, pattern: str, epoch_seconds: int | None = None, *, utc: bool = False) -> str:
        return time.strftime(pattern, time.gmtime(epoch_seconds) if utc else time.localtime(epoch_seconds))

"""Implements `jvm.host.system`."""

from __future__ import annotations

import errno
import os
import time
lazy import threading

from jvm.host.posix.errors import create_host_error
lazy from jvm.host.system import MemoryKind

TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")


class PosixSystem:
    def get_name_and_release(self) -> tuple[str, str]:
        system = os.uname()
        return system.sysname, system.release

    def get_host_name(self) -> str:
        return os.uname().nodename

    def get_process_id(self) -> int:
        return os.getpid()

    def get_thread_id(self) -> int:
        return threading.get_native_id()

    def get_processor_count(self) -> int:
        return os.process_cpu_count() or 1

    def get_load_averages(self) -> tuple[float, float, float]:
        return os.getloadavg()

    def get_memory_size(self, kind: MemoryKind) -> int:
        name = {"total": "SC_PHYS_PAGES", "free": "SC_AVPHYS_PAGES"}.get(kind, "")
        if name not in os.sysconf_names:
            raise create_host_error(errno.ENOSYS)
        return os.sysconf(name) * os.sysconf("SC_PAGE_SIZE")

    def get_machine_cpu_ticks(self) -> tuple[int, int]:
        raise create_host_error(errno.ENOSYS)

    def get_process_cpu_ticks(self) -> int:
        return int(time.process_time() * TICKS_PER_SECOND)

    def count_open_descriptors(self) -> int:
        return len(os.listdir("/dev/fd")) - 1  # the listing itself uses one

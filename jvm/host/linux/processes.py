"""The process table in /proc."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cache

from jvm.host.linux.proc_fs import read_labeled_numbers, read_proc_file
from jvm.host.posix.processes import PosixProcesses
from jvm.host.posix.system import TICKS_PER_SECOND
from jvm.host.processes import ProcessStatus


class LinuxProcesses(PosixProcesses):
    def get_status(self, pid: int) -> ProcessStatus | None:
        with suppress(OSError, IndexError):
            fields = (
                read_proc_file(f"{pid}/stat").rpartition(b")")[2].split()
            )  # the name may hold any character
            return ProcessStatus(
                pid,
                parent_pid=int(fields[1]),
                start_time_ms=_get_boot_time() * 1000 + int(fields[19]) * 1000 // TICKS_PER_SECOND,
                cpu_time_ns=(int(fields[11]) + int(fields[12])) * 10**9 // TICKS_PER_SECOND,
                virtual_size=int(fields[20]),
            )
        return None

    def list_processes(self) -> tuple[ProcessStatus, ...]:
        pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
        return tuple(filter(None, map(self.get_status, pids)))

    def get_user_id(self, pid: int) -> int:
        return os.stat(f"/proc/{pid}").st_uid

    def get_command_line(self, pid: int) -> tuple[bytes, ...]:
        return tuple(read_proc_file(f"{pid}/cmdline").split(b"\0")[:-1])

    def get_executable(self, pid: int) -> bytes:
        return os.readlink(b"/proc/%d/exe" % pid)


@cache
def _get_boot_time() -> int:
    """Return the boot time in seconds since 1970. It is cached, because it changes when the clock is set."""
    return read_labeled_numbers("stat", "btime")[0]

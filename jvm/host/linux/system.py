"""The machine's memory and CPU time in /proc."""

from __future__ import annotations

from jvm.host.posix.system import PosixSystem
lazy from jvm.host.linux.proc_fs import read_labeled_numbers
lazy from jvm.host.system import MemoryKind

_MEMINFO_LABELS = {
    "total": "MemTotal:",
    "free": "MemFree:",
    "total_swap": "SwapTotal:",
    "free_swap": "SwapFree:",
}


class LinuxSystem(PosixSystem):
    def get_memory_size(self, kind: MemoryKind) -> int:
        return read_labeled_numbers("meminfo", _MEMINFO_LABELS[kind])[0] * 1024

    def get_machine_cpu_ticks(self) -> tuple[int, int]:
        ticks = read_labeled_numbers("stat", "cpu")[:8]
        return sum(ticks) - sum(ticks[3:5]), sum(ticks)  # those two are idle and iowait

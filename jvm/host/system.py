"""Information about the machine and this process."""

from __future__ import annotations

from typing import Literal, Protocol

type MemoryKind = Literal["total", "free", "total_swap", "free_swap"]


class System(Protocol):
    def get_name_and_release(self) -> tuple[str, str]:
        """Return the name of the operating system and the release of its kernel."""

    def get_host_name(self) -> str:
        """Return the name of this machine."""

    def get_process_id(self) -> int:
        """Return the pid of this process."""

    def get_thread_id(self) -> int:
        """Return the system's id of the thread that runs the VM."""

    def get_processor_count(self) -> int:
        """Return the number of processors that this process may use."""

    def get_load_averages(self) -> tuple[float, float, float]:
        """Return the load of the last 1, 5 and 15 minutes."""

    def get_memory_size(self, kind: MemoryKind) -> int:
        """Return the number of bytes of memory of `kind`."""

    def get_machine_cpu_ticks(self) -> tuple[int, int]:
        """Return the busy time and the total time of all processors, in clock ticks."""

    def get_process_cpu_ticks(self) -> int:
        """Return the CPU time of this process, in the same unit."""

    def count_open_descriptors(self) -> int:
        """Return the number of descriptors that this process has open."""

"""The machine's name, memory and CPU time."""

from __future__ import annotations

import ctypes
import errno
import mmap
import struct
from functools import cache

from jvm.host.darwin.sysctl import read_sysctl, read_sysctl_number
from jvm.host.posix.errors import create_host_error
from jvm.host.posix.libc import call_libc
from jvm.host.posix.system import PosixSystem
lazy from jvm.host.system import MemoryKind

_HOST_CPU_LOAD_INFO = 3


class DarwinSystem(PosixSystem):
    def get_name_and_release(self) -> tuple[str, str]:
        """Return what `java` reports. Programs would find "win" in "Darwin"."""
        return "Mac OS X", read_sysctl(b"kern.osproductversion").rstrip(b"\0").decode()

    def get_memory_size(self, kind: MemoryKind) -> int:
        if kind == "total":
            return super().get_memory_size(kind)
        if kind == "free":
            return read_sysctl_number(b"vm.page_free_count") * mmap.PAGESIZE
        total_size, free_size = struct.unpack_from("QQ", read_sysctl(b"vm.swapusage"))  # struct xsw_usage
        return int(total_size if kind == "total_swap" else free_size)

    def get_machine_cpu_ticks(self) -> tuple[int, int]:
        ticks = (ctypes.c_uint * 4)()  # user, system, idle and nice
        count = ctypes.c_uint(len(ticks))
        if call_libc("host_statistics", _get_host_port(), _HOST_CPU_LOAD_INFO, ticks, ctypes.byref(count)):
            raise create_host_error(errno.EIO)
        return sum(ticks) - ticks[2], sum(ticks)


@cache
def _get_host_port() -> int:
    """Return the Mach port of this machine. It is cached, because each call adds a reference to it."""
    return call_libc("mach_host_self")

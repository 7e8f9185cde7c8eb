"""The command line and the executable of a process."""

from __future__ import annotations

import ctypes

from jvm.host.darwin.sysctl import read_sysctl, read_sysctl_number
from jvm.host.posix.errors import create_host_error
from jvm.host.posix.libc import call_libc
from jvm.host.posix.processes import PosixProcesses

_CTL_KERN, _KERN_PROCARGS2 = 1, 49
_PROC_PIDPATHINFO_MAXSIZE = 4096


class DarwinProcesses(PosixProcesses):
    def get_command_line(self, pid: int) -> tuple[bytes, ...]:
        data = read_sysctl((_CTL_KERN, _KERN_PROCARGS2, pid), read_sysctl_number(b"kern.argmax"))
        # The argument count, the executable's path, padding, the arguments, and the environment.
        arguments = data[4:].partition(b"\0")[2].lstrip(b"\0").split(b"\0")
        return tuple(arguments[: int.from_bytes(data[:4], "little")])

    def get_executable(self, pid: int) -> bytes:
        path = ctypes.create_string_buffer(_PROC_PIDPATHINFO_MAXSIZE)
        if not call_libc("proc_pidpath", pid, path, len(path)):
            raise create_host_error(ctypes.get_errno())
        return path.value

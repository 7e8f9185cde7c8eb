"""The kernel's mount table, and waiting for a file lock inside the kernel."""

from __future__ import annotations

import ctypes
import fcntl
import os
import struct
lazy import signal
lazy import threading

from asm.virtual_memory import libc
from jvm.host.posix.files import PosixFiles
lazy from asm.sigaction import get_function_address, install_signal_handler, remove_signal_handler
lazy from jvm.host.files import FileRange
lazy from jvm.host.posix.libc import call_libc
lazy from jvm.host.tasks import Task

_FLOCK = struct.Struct("hhqqi0q")  # struct flock: type, whence, start, length and pid
_SIGNAL_RETRY_INTERVAL = 0.001  # seconds


class LinuxFiles(PosixFiles):
    def read_mount_table(self, path: bytes) -> bytes:
        return self.read_file(path)

    def start_lock(self, fd: int, file_range: FileRange, *, shared: bool) -> Task[None]:
        """The kernel detects a deadlock only between processes that wait in F_SETLKW."""
        request = _FLOCK.pack(fcntl.F_RDLCK if shared else fcntl.F_WRLCK, os.SEEK_SET, *file_range, 0)

        def wait_for_lock() -> None:  # not fcntl.lockf, which would retry after EINTR
            call_libc("fcntl", self._resolve(fd), fcntl.F_SETLKW, request, retry=False)

        return self._get_tasks().start(wait_for_lock, _interrupt_system_call)


def _interrupt_system_call(thread: threading.Thread) -> None:
    """Signal `thread` until it has ended. One signal could arrive before its system call has begun."""
    signal_number = signal.SIGRTMAX - 2  # as in the JDK's NativeThread
    handler = get_function_address(libc.getpid)  # any function without an effect
    install_signal_handler(signal_number, handler)
    try:
        while thread.is_alive():
            libc.pthread_kill(ctypes.c_ulong(thread.ident or 0), signal_number)
            thread.join(_SIGNAL_RETRY_INTERVAL)
    finally:
        remove_signal_handler(signal_number, handler)

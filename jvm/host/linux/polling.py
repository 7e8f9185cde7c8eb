"""Implements `jvm.host.polling` with epoll and eventfd."""

from __future__ import annotations

import ctypes
import os
import select
import struct

from jvm.host.posix.libc import call_libc
from jvm.host.posix.polling import PosixPolling
lazy from jvm.host.posix.emulated_files import EmulatedFiles
lazy from jvm.host.posix.streams import PosixStreams

_EPOLL_EVENT = struct.Struct("=Iq" if os.uname().machine == "x86_64" else "Iq")  # events and descriptor


class LinuxPolling(PosixPolling):
    def __init__(self, files: EmulatedFiles, streams: PosixStreams) -> None:
        super().__init__(files)
        self._resolve = streams.resolve

    def create_poll_set(self) -> int:
        return call_libc("epoll_create1", select.EPOLL_CLOEXEC)

    def update_poll_set(self, set_fd: int, operation: int, fd: int, events: int) -> None:
        call_libc("epoll_ctl", set_fd, operation, self._resolve(fd), _EPOLL_EVENT.pack(events, fd))

    def take_ready_members(self, set_fd: int, max_count: int) -> tuple[tuple[int, int], ...]:
        buffer = ctypes.create_string_buffer(max_count * _EPOLL_EVENT.size)
        size = call_libc("epoll_wait", set_fd, buffer, max_count, 0) * _EPOLL_EVENT.size
        return tuple((fd, events) for events, fd in _EPOLL_EVENT.iter_unpack(buffer.raw[:size]))

    def create_event_fd(self) -> int:
        return os.eventfd(0)

    def set_event_fd(self, fd: int) -> int:
        return os.write(fd, struct.pack("Q", 1))

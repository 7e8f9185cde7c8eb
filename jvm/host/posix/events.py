"""Implements `jvm.host.events` with poll and a pipe."""

from __future__ import annotations

import math
import os
import select
import stat
from collections import deque
from contextlib import suppress

lazy from jvm.host.posix.emulated_files import EmulatedFiles
lazy from jvm.host.posix.streams import PosixStreams


class PosixEventQueue:
    def __init__(self, streams: PosixStreams, emulated_files: EmulatedFiles) -> None:
        self._resolve, self._emulated_files = streams.resolve, emulated_files
        self._interests: dict[int, int] = {}
        self._poll = select.poll()
        self._program_fds: dict[int, int] = {}  # those with an interest, by the descriptor of this process
        self._notifications: deque[int] = deque()
        self._wakeup_read_fd, self.wakeup_fd = os.pipe()  # a byte written to `wakeup_fd` ends a wait
        os.set_blocking(self.wakeup_fd, False)
        self.set_interest(self._wakeup_read_fd, select.POLLIN)

    def set_interest(self, fd: int, events: int) -> None:
        process_fd = self._resolve(fd)
        if events:
            self._interests[fd], self._program_fds[process_fd] = events, fd
            self._poll.register(process_fd, events)
        elif self._interests.pop(fd, None):
            del self._program_fds[process_fd]
            self._poll.unregister(process_fd)

    def wait(self, timeout: float) -> tuple[tuple[int, int], ...]:
        if self._emulated_files:
            ready = self._emulated_files.wait(self._interests, timeout)
        else:  # the same, without registering every descriptor again
            results = self._poll.poll(max(math.ceil(timeout * 1000), 0))
            ready = {self._program_fds[process_fd]: events for process_fd, events in results}
        if ready.pop(self._wakeup_read_fd, None):
            os.read(self._wakeup_read_fd, 4096)
        return tuple(ready.items())

    def is_ready(self, fd: int, events: int) -> bool:
        if fd in self._emulated_files:
            return bool(self._emulated_files.poll({fd: events}))
        poll = select.poll()
        poll.register(fd := self._resolve(fd), events)
        return bool(poll.poll(0)) or (events == select.POLLOUT and _is_random_device(fd))

    def notify(self, notification: int) -> None:
        """Add `notification` and end a wait. A signal handler or another thread may call this."""
        self._notifications.append(notification)
        self.wake()

    def has_notifications(self) -> bool:
        return bool(self._notifications)

    def take_notifications(self) -> tuple[int, ...]:
        return tuple([self._notifications.popleft() for _ in range(len(self._notifications))])

    def wake(self) -> None:
        with suppress(BlockingIOError):  # the pipe is full, so a wake-up is pending already
            os.write(self.wakeup_fd, b"!")

    def close(self) -> None:
        os.close(self._wakeup_read_fd)
        os.close(self.wakeup_fd)


def _is_random_device(fd: int) -> bool:
    """Return whether `fd` is /dev/random, which accepts every write but is not always reported as writable."""
    status = os.fstat(fd)
    with suppress(OSError):
        return stat.S_ISCHR(status.st_mode) and status.st_rdev == os.stat("/dev/random").st_rdev
    return False

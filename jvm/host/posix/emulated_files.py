"""Descriptors that stand for objects which only Linux's kernel has, and polling them together with real ones.

Such a descriptor is open on the null device, which reserves its number. The topics that poll, read or close a
descriptor look it up here first. No thread is involved: a wait for it is a wait for the descriptors it depends on.
"""

from __future__ import annotations

import errno
import math
import os
import select
from collections.abc import Callable, Mapping

from jvm.host.flags import POLLIN
from jvm.host.posix.errors import create_host_error

type Interests = Mapping[int, int]  # POLL bits, by the program's descriptor


class EmulatedFile:
    def is_readable(self) -> bool:
        raise NotImplementedError

    def read(self, max_size: int) -> bytes:
        """Return up to `max_size` bytes. This is called only while the file is readable."""
        raise create_host_error(errno.EINVAL)

    def get_dependencies(self) -> Interests:
        """Return the events of other descriptors that can make this file readable."""
        return {}

    def get_poll_delay(self) -> float:
        """Return the seconds after which this file may be readable without any such event."""
        return math.inf

    def observe_entry(self, directory_status: os.stat_result, name: bytes) -> None:
        """Take note of the entry `name` of the directory with `directory_status`, which is about to be removed."""

    def remove_dependency(self, fd: int) -> None:
        """Stop depending on `fd`, which is being closed."""


class EmulatedFiles(dict[int, EmulatedFile]):
    """The emulated files of one host, by descriptor. `resolve` is `PosixStreams.resolve`."""

    def __init__(self, resolve: Callable[[int], int]) -> None:
        self._resolve = resolve

    def add(self, file: EmulatedFile) -> int:
        """Return a new descriptor for `file`."""
        self[fd := os.open(os.devnull, os.O_RDONLY)] = file
        return fd

    def get_file[T: EmulatedFile](self, fd: int, file_class: type[T]) -> T:
        """Return the file of `fd`. Raise EBADF unless it is a `file_class`."""
        if not isinstance(file := self.get(fd), file_class):
            raise create_host_error(errno.EBADF)
        return file

    def release(self, fd: int) -> None:
        """Remove every reference to `fd`, which is being closed and may be a real descriptor."""
        self.pop(fd, None)
        for file in self.values():
            file.remove_dependency(fd)

    def read(self, fd: int, buffer: memoryview) -> int:
        """Fill `buffer` from `fd`, and return the byte count. Raise EAGAIN unless it is readable."""
        if not self[fd].is_readable():
            raise create_host_error(errno.EAGAIN)
        data = self[fd].read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def poll(self, interests: Interests) -> dict[int, int]:
        """Return the events of each descriptor in `interests`, real or emulated, that is ready now."""
        real_interests = {fd: events for fd, events in interests.items() if fd not in self}
        ready = self._poll_real(real_interests, 0)
        for fd in interests.keys() & self.keys():
            if interests[fd] & POLLIN and self[fd].is_readable():
                ready[fd] = POLLIN
        return ready

    def wait(self, interests: Interests, timeout: float) -> dict[int, int]:
        """Like `poll`, but first block for up to `timeout` seconds, until a descriptor may be ready."""
        if (ready := self.poll(interests)) or timeout <= 0:
            return ready
        real_interests: dict[int, int] = {}
        pending = list(interests.items())
        while pending:
            fd, events = pending.pop()
            if fd not in self:
                real_interests[fd] = real_interests.get(fd, 0) | events
            elif events & POLLIN:
                pending += self[fd].get_dependencies().items()
                timeout = min(timeout, self[fd].get_poll_delay())
        self._poll_real(real_interests, timeout)
        return self.poll(interests)

    def _poll_real(self, interests: Interests, timeout: float) -> dict[int, int]:
        poll, program_fds = select.poll(), {self._resolve(fd): fd for fd in interests if fd >= 0}
        for process_fd, fd in program_fds.items():
            poll.register(process_fd, interests[fd] & 0xFFFF)
        return {program_fds[fd]: events for fd, events in poll.poll(max(math.ceil(timeout * 1000), 0))}

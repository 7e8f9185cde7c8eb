"""Implements `jvm.host.polling` with poll alone. Poll sets and event descriptors are emulated files."""

from __future__ import annotations

import errno
from itertools import islice

from jvm.host.flags import POLLERR, POLLHUP, POLLNVAL
from jvm.host.posix.emulated_files import EmulatedFile, EmulatedFiles, Interests
from jvm.host.posix.errors import create_host_error

_ADD, _REMOVE, _MODIFY = 1, 2, 3
_EPOLLONESHOT = 1 << 30  # the other EPOLL bits that the library uses equal the POLL bits
_COUNTER_SIZE = 8


class _PollSet(EmulatedFile):
    """A level-triggered epoll instance."""

    def __init__(self, files: EmulatedFiles) -> None:
        self._files = files
        self._armed: dict[int, int] = {}  # the events by member, the least recently reported first
        self._disarmed: set[int] = set()  # one-shot members that have been reported

    def update(self, operation: int, fd: int, events: int) -> None:
        is_member = fd in self._armed or fd in self._disarmed
        if is_member == (operation == _ADD):
            raise create_host_error(errno.EEXIST if is_member else errno.ENOENT)
        self.remove_dependency(fd)
        if operation != _REMOVE:
            self._armed[fd] = events

    def take_ready_members(self, max_count: int) -> tuple[tuple[int, int], ...]:
        ready = self._files.poll(self._armed)
        fds = list(islice((fd for fd in self._armed if fd in ready), max_count))
        for fd in fds:
            if (events := self._armed.pop(fd)) & _EPOLLONESHOT:
                self._disarmed.add(fd)
            else:
                self._armed[fd] = events  # now the last, so that `max_count` starves no member
        return tuple((fd, ready[fd]) for fd in fds)

    def is_readable(self) -> bool:
        return bool(self._files.poll(self._armed))

    def get_dependencies(self) -> Interests:
        return self._armed

    def remove_dependency(self, fd: int) -> None:
        self._armed.pop(fd, None)
        self._disarmed.discard(fd)


class _EventCounter(EmulatedFile):
    """An eventfd."""

    count = 0

    def is_readable(self) -> bool:
        return self.count > 0

    def read(self, max_size: int) -> bytes:
        if max_size < _COUNTER_SIZE:
            raise create_host_error(errno.EINVAL)
        count, self.count = self.count, 0
        return count.to_bytes(_COUNTER_SIZE, "little")


class PosixPolling:
    def __init__(self, files: EmulatedFiles) -> None:
        self._files = files

    def poll(self, interests: tuple[tuple[int, int], ...]) -> tuple[int, ...]:
        merged_interests: dict[int, int] = {}
        for fd, events in interests:  # a descriptor may occur twice
            merged_interests[fd] = merged_interests.get(fd, 0) | events
        ready = self._files.poll(merged_interests)
        return tuple(ready.get(fd, 0) & (events | POLLERR | POLLHUP | POLLNVAL) for fd, events in interests)

    def create_poll_set(self) -> int:
        return self._files.add(_PollSet(self._files))

    def update_poll_set(self, set_fd: int, operation: int, fd: int, events: int) -> None:
        if fd < 0:
            raise create_host_error(errno.EBADF)
        self._files.get_file(set_fd, _PollSet).update(operation, fd, events)

    def take_ready_members(self, set_fd: int, max_count: int) -> tuple[tuple[int, int], ...]:
        return self._files.get_file(set_fd, _PollSet).take_ready_members(max_count)

    def create_event_fd(self) -> int:
        return self._files.add(_EventCounter())

    def set_event_fd(self, fd: int) -> int:
        self._files.get_file(fd, _EventCounter).count += 1
        return _COUNTER_SIZE

"""The file descriptors of a Java program. Natives open and close every one of them here.

A blocked system call keeps its file in the kernel, even if another thread closes the descriptor. A blocked Java
thread has only the number, and makes the system call after its wait. So it holds the descriptor meanwhile, and a
close takes effect when the last hold ends. Until then no other file can get that number.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from jvm.host.flags import STANDARD_FDS
lazy from jvm.host.interface import Host


class Descriptors:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._shares_standard_fds = False
        self._owned: set[int] = set()
        self._hold_counts: dict[int, int] = {}
        self._pending_closes: set[int] = set()

    def share_standard_fds(self) -> None:
        """Ignore the program's requests to close a standard stream, because a debugger still needs it."""
        self._shares_standard_fds = True

    def open(self, open_fd: Callable[[], int]) -> int:
        """Return the new descriptor that `open_fd` returns. It is closed with the VM at the latest."""
        self._host.descriptors.check_limit()
        return self.adopt(open_fd())

    def adopt(self, fd: int) -> int:
        """Return `fd`, which the host has just opened, and close it with the VM at the latest."""
        self._owned.add(fd)
        return fd

    def open_pipe(self) -> tuple[int, int]:
        """Like `open`, for the read end and the write end of a new pipe."""
        self._host.descriptors.check_limit()
        self._owned.update(ends := self._host.descriptors.create_pipe())
        return ends

    def hold(self, *fds: int) -> _Hold:
        """Return a context in which closing any of `fds` is deferred. It must span a wait and the use after it."""
        return _Hold(self, fds)

    def close(self, fd: int) -> None:
        """Close `fd`, once no thread holds it. A standard stream becomes /dev/null, so its number stays in use."""
        if fd in STANDARD_FDS and self._shares_standard_fds:
            return
        if fd in self._hold_counts:
            self._pending_closes.add(fd)
        elif fd in STANDARD_FDS:
            self._host.streams.redirect_to_null(fd)
        else:
            self._owned.discard(fd)
            self._host.descriptors.close(fd)

    def _acquire(self, fd: int) -> None:
        self._hold_counts[fd] = self._hold_counts.get(fd, 0) + 1

    def _release(self, fd: int) -> None:
        if count := self._hold_counts.pop(fd) - 1:
            self._hold_counts[fd] = count
        elif fd in self._pending_closes:
            self._pending_closes.remove(fd)
            with suppress(OSError):  # the thread that closed it has already returned
                self.close(fd)

    def close_all(self) -> None:
        """Close the descriptors that the program has left open, which releases its locks and ports."""
        while self._owned:
            with suppress(OSError):
                self._host.descriptors.close(self._owned.pop())


class _Hold:
    """Not a generator-based context manager, which would cost more than most system calls."""

    __slots__ = ("_descriptors", "_fds")

    def __init__(self, descriptors: Descriptors, fds: tuple[int, ...]) -> None:
        self._descriptors, self._fds = descriptors, fds

    def __enter__(self) -> None:
        for fd in self._fds:
            self._descriptors._acquire(fd)

    def __exit__(self, *_: object) -> None:
        for fd in self._fds:
            self._descriptors._release(fd)

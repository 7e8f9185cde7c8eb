"""Implements `jvm.host.streams`, and maps the program's descriptors 0 to 2 to those of this process."""

from __future__ import annotations

import os
lazy import select
lazy import termios

from jvm.host.flags import STANDARD_FDS, STDIN_FD

_LOCAL_MODES = 3  # the index in a terminal's attributes


class PosixStreams:
    def __init__(self, *replacements: int | None) -> None:
        """`replacements` has a descriptor for each standard stream, or None for that of this process."""
        reserve_standard_fds()
        self._replacements: dict[int, int] = {}
        try:
            for fd, replacement in enumerate(replacements):
                if replacement is not None:
                    self._replacements[fd] = os.dup(replacement)
        except OSError:
            self.close()
            raise

    def resolve(self, fd: int) -> int:
        """Return this process's descriptor for the program's `fd`. Other topics apply this to their arguments."""
        return self._replacements.get(fd, fd)

    def write_fully(self, fd: int, data: bytes) -> None:
        write_fully(self.resolve(fd), data)

    def is_terminal(self, fd: int) -> bool:
        return os.isatty(self.resolve(fd))

    def set_echo(self, is_enabled: bool) -> bool:
        try:
            attributes = termios.tcgetattr(fd := self.resolve(STDIN_FD))
            modes: int = attributes[_LOCAL_MODES]
            attributes[_LOCAL_MODES] = modes | termios.ECHO if is_enabled else modes & ~termios.ECHO
            termios.tcsetattr(fd, termios.TCSANOW, attributes)
        except termios.error as error:
            raise OSError(*error.args) from None
        return bool(modes & termios.ECHO)

    def redirect_to_null(self, fd: int) -> None:
        null_fd = os.open(os.devnull, os.O_WRONLY)
        replace_fd(null_fd, self.resolve(fd))
        os.close(null_fd)

    def close(self) -> None:
        for fd, replacement in self._replacements.items():
            os.close(replacement)
            self._replacements[fd] = -1  # a late write fails, and does not reach the stream of this process


def replace_fd(source_fd: int, target_fd: int) -> None:
    """Make `target_fd` refer to the file of `source_fd`. Only a standard stream is inherited across exec."""
    os.dup2(source_fd, target_fd, inheritable=target_fd in STANDARD_FDS)


def reserve_standard_fds() -> None:
    """Occupy each of descriptors 0 to 2 that is closed, so that no file opened later gets its number.

    The placeholder is /dev/null, open in the opposite direction, so a read or write still fails with EBADF.
    It is closed on exec.
    """
    for fd in STANDARD_FDS:
        try:
            os.get_inheritable(fd)
        except OSError:
            os.open(os.devnull, os.O_RDONLY if fd else os.O_WRONLY)  # `fd` is the lowest free number


def write_fully(fd: int, data: bytes) -> None:
    """Write all of `data` to this process's `fd`, and wait if another process has made it non-blocking."""
    remaining = memoryview(data)
    while remaining:
        try:
            remaining = remaining[os.write(fd, remaining) :]
        except BlockingIOError:
            poll = select.poll()
            poll.register(fd, select.POLLOUT)
            poll.poll()

"""The standard streams of a command, any of which may be closed, full or without a reader."""

from __future__ import annotations

import io
import os
import sys
from typing import TextIO
lazy from collections.abc import Buffer

lazy from jvm.host.posix.streams import reserve_standard_fds, write_fully


class OutputError(BaseException):
    """Standard output cannot be written, which ends the command. No handler of other errors may catch this."""

    def __init__(self, cause: OSError) -> None:
        super().__init__(f"cannot write to standard output: {cause.strerror}")
        self.cause = cause


class _OutputFile(io.FileIO):
    """Descriptor 1 or 2. After a failure it discards its data, so that the error is reported once."""

    _has_failed = False

    def write(self, data: Buffer, /) -> int:
        encoded = bytes(data)
        try:
            if not self._has_failed:
                write_fully(self.fileno(), encoded)
        except OSError as error:
            self._has_failed = True
            if self.fileno() == 1:  # a failure of standard error cannot be reported anywhere
                raise OutputError(error) from None
        return len(encoded)


def install_standard_streams() -> None:
    """Replace sys.stdout and sys.stderr. Python sets the stream of a closed descriptor to None."""
    reserve_standard_fds()
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: SIM115
    sys.stdout = _open_output(1, sys.stdout)
    sys.stderr = _open_output(2, sys.stderr)


def _open_output(fd: int, original: TextIO | None) -> TextIO:
    """Return a stream for `fd`, with the encoding and the buffering of `original`."""
    file = _OutputFile(fd, "w", closefd=False)
    if not isinstance(original, io.TextIOWrapper):
        return io.TextIOWrapper(file, errors="backslashreplace")
    original.flush()
    return io.TextIOWrapper(
        file,
        original.encoding,
        original.errors,
        line_buffering=original.line_buffering,
        write_through=original.write_through,
    )

"""The VM's own output, such as log lines and thread dumps."""

from __future__ import annotations

from contextlib import suppress

lazy from jvm.host.interface import Host


def write_text(host: Host, fd: int, text: str) -> None:
    """Write `text` to the standard stream `fd`, unbuffered so that it stays in order with the program's output."""
    with suppress(OSError):  # the reader may have closed the stream
        host.streams.write_fully(fd, text.encode(errors="replace"))

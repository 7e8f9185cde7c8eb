"""The program's standard streams, beyond what `descriptors` does with any descriptor."""

from __future__ import annotations

from typing import Protocol


class StandardStreams(Protocol):
    """Each `fd` is 0, 1 or 2."""

    def write_fully(self, fd: int, data: bytes) -> None:
        """Write all of `data` to `fd`. The whole VM blocks until that is done."""

    def is_terminal(self, fd: int) -> bool:
        """Return whether `fd` is a terminal."""

    def set_echo(self, is_enabled: bool) -> bool:
        """Set the echo of the terminal on standard input to `is_enabled`. Return the previous setting."""

    def redirect_to_null(self, fd: int) -> None:
        """Close the file of `fd`, and keep its number allocated."""

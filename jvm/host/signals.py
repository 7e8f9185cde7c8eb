"""Signals to this process."""

from __future__ import annotations

from typing import Protocol

DEFAULT, IGNORE, DISPATCH = range(3)  # the actions, numbered as in jdk.internal.misc.Signal
SIGNAL_NOTIFICATION = 0  # what the event queue gets when a signal with the action DISPATCH arrives

SIGHUP, SIGINT, SIGQUIT, SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGKILL = 1, 2, 3, 4, 5, 7, 8, 9
SIGSEGV, SIGTERM, SIGCHLD = 11, 15, 17

_NAMES = (
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM",
    "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ", "VTALRM", "PROF",
    "WINCH", "IO", "PWR", "SYS",
)  # fmt: skip
SIGNAL_NUMBERS = {name: number for number, name in enumerate(_NAMES, 1)}
SIGNAL_NUMBERS |= {"IOT": 6, "CLD": 17, "POLL": 29, "RTMIN": 34, "RTMAX": 64}


class Signals(Protocol):
    def can_set_actions(self) -> bool:
        """Return whether the thread that runs the VM can receive signals."""

    def get_action(self, number: int) -> int:
        """Return the action of the signal `number`. A handler that is not this host's counts as DEFAULT."""

    def set_action(self, number: int, action: int) -> None:
        """Set the action of the signal `number` to `action`, until `restore_actions`."""

    def restore_actions(self) -> None:
        """Undo every `set_action`."""

    def has_pending(self) -> bool:
        """Return whether a signal with the action DISPATCH has arrived and has not been taken."""

    def take_pending(self) -> int:
        """Remove and return the number of the oldest pending signal."""

    def raise_signal(self, number: int) -> None:
        """Send the signal `number` to this process."""

"""Signals. The host queues a signal, and the Signal Dispatcher thread passes it to the library."""

from __future__ import annotations

from collections.abc import Callable

from jvm.host.signals import (
    DISPATCH,
    IGNORE,
    SIGBUS,
    SIGFPE,
    SIGHUP,
    SIGILL,
    SIGINT,
    SIGNAL_NOTIFICATION,
    SIGQUIT,
    SIGSEGV,
    SIGTERM,
    SIGTRAP,
)
lazy from jvm.host.interface import Host
lazy from jvm.options import VmOptions
lazy from jvm.runtime.scheduler import Scheduler

REFUSED = -1  # as the library numbers it

_RESERVED_SIGNALS = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGQUIT}
_SHUTDOWN_SIGNALS = {SIGHUP, SIGINT, SIGTERM}


class Signals:
    def __init__(self, options: VmOptions, host: Host, scheduler: Scheduler) -> None:
        self._options = options
        self._host = host
        self._scheduler = scheduler
        self._installed: set[int] = set()

    @property
    def has_handlers(self) -> bool:
        """Whether the action of any signal has been set since the last `close`."""
        return bool(self._installed)

    def set_handler(self, number: int, action: int) -> int:
        """Set the action of the signal `number` to `action`. Return the previous action, or REFUSED."""
        is_reserved = number in _RESERVED_SIGNALS or (
            number in _SHUTDOWN_SIGNALS and self._options.reduce_signal_usage
        )
        return REFUSED if is_reserved else self._install_action(number, action)

    def _install_action(self, number: int, action: int) -> int:
        signals = self._host.signals
        if not signals.can_set_actions():
            return REFUSED
        try:
            previous_action = signals.get_action(number)
            if previous_action == IGNORE and number in _SHUTDOWN_SIGNALS and number not in self._installed:
                return IGNORE  # as under nohup
            signals.set_action(number, action)
        except OSError:
            return REFUSED
        self._installed.add(number)
        return previous_action

    def dispatch_forever(self, handle_signal: Callable[[int], None]) -> None:
        """Call `handle_signal` with the number of each signal that arrives, SIGQUIT included."""
        signals = self._host.signals
        if not self._options.reduce_signal_usage:
            self._install_action(SIGQUIT, DISPATCH)
        with self._scheduler.wake_on_notification(SIGNAL_NOTIFICATION):
            while self._scheduler.wait_until(signals.has_pending):
                handle_signal(signals.take_pending())

    def close(self) -> None:
        """Restore the actions that the process had before."""
        self._host.signals.restore_actions()
        self._installed.clear()

"""Implements `jvm.host.signals` with Python's handlers."""

from __future__ import annotations

import errno
import signal
import threading
from collections import deque
from typing import Any

from jvm.host.posix.errors import create_host_error
from jvm.host.process_settings import ProcessSetting, ProcessSettings
from jvm.host.signals import DEFAULT, SIGNAL_NOTIFICATION
lazy from jvm.host.posix.abi import Abi
lazy from jvm.host.posix.events import PosixEventQueue


def _write_wakeup_fd(fd: int) -> int:
    return signal.set_wakeup_fd(fd, warn_on_full_buffer=False)


def _read_wakeup_fd() -> int:
    """Return Python's wake-up descriptor, which it reports only when a new one is set."""
    _write_wakeup_fd(fd := _write_wakeup_fd(-1))
    return fd


_WAKEUP_FD = ProcessSetting("signal wakeup descriptor", _read_wakeup_fd, _write_wakeup_fd)


def _create_handler_setting(number: int) -> ProcessSetting:
    return ProcessSetting(
        f"handler of signal {number}",
        lambda: signal.getsignal(number),
        lambda handler: signal.signal(number, handler or signal.SIG_DFL),  # None if Python did not install it
    )


class PosixSignals:
    def __init__(self, events: PosixEventQueue, abi: Abi) -> None:
        self._events, self._abi = events, abi
        self._pending: deque[int] = deque()
        self._handlers: tuple[Any, ...] = signal.SIG_DFL, signal.SIG_IGN, self._enqueue_signal  # by action
        self._settings = ProcessSettings()
        self._has_set_wakeup_fd = False

    def can_set_actions(self) -> bool:
        return threading.current_thread() is threading.main_thread()  # Python runs handlers only there

    def get_action(self, number: int) -> int:
        try:
            handler = signal.getsignal(self._abi.encode_signal(number))
        except ValueError:
            raise create_host_error(errno.EINVAL) from None
        return self._handlers.index(handler) if handler in self._handlers else DEFAULT

    def set_action(self, number: int, action: int) -> None:
        try:
            self._settings.change(
                _create_handler_setting(self._abi.encode_signal(number)), self._handlers[action]
            )
        except ValueError:
            raise create_host_error(errno.EINVAL) from None
        if not self._has_set_wakeup_fd:
            # Python runs a handler between its bytecodes, which is too late if a wait has just begun.
            self._settings.change(_WAKEUP_FD, self._events.wakeup_fd)
            self._has_set_wakeup_fd = True

    def restore_actions(self) -> None:
        self._settings.restore()
        self._has_set_wakeup_fd = False

    def _enqueue_signal(self, number: int, _frame: object) -> None:
        self._pending.append(self._abi.decode_signal(number))
        self._events.notify(SIGNAL_NOTIFICATION)

    def has_pending(self) -> bool:
        return bool(self._pending)

    def take_pending(self) -> int:
        return self._pending.popleft()

    def raise_signal(self, number: int) -> None:
        signal.raise_signal(self._abi.encode_signal(number))

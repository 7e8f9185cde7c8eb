"""The C library's sigaction, for faults: Python's signal handlers run too late to recover from one."""

from __future__ import annotations

import ctypes
import sys
from collections import defaultdict
lazy from _ctypes import CFuncPtr

from asm.virtual_memory import libc

# SA_SIGINFO | SA_ONSTACK, the size of a sigset_t, and the number of ints before si_addr.
_FLAGS, _MASK_SIZE, _INFO_INT_COUNT = (0x41, 4, 6) if sys.platform == "darwin" else (0x0800_0004, 128, 3)


class SigAction(ctypes.Structure):
    _fields_ = (
        ("handler", ctypes.c_void_p),
        ("mask", ctypes.c_uint8 * _MASK_SIZE),
        ("flags", ctypes.c_int),
        ("restorer", ctypes.c_void_p),  # macOS's structure ends before this
    )


class SigInfo(ctypes.Structure):
    """The start of a fault's siginfo_t."""

    _fields_ = (("numbers", ctypes.c_int * _INFO_INT_COUNT), ("address", ctypes.c_size_t))


def get_function_address(function: CFuncPtr) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


# By signal, then by handler, with the active one last. VMs close in any order, so removing a handler cannot
# simply restore the action that it replaced.
_actions: defaultdict[int, dict[int | None, SigAction]] = defaultdict(dict)


def install_signal_handler(number: int, handler: int) -> SigAction:
    """Install the C function at address `handler` for signal `number`, and return the previous action.

    The function receives the signal number, a SigInfo and the context.
    """
    previous_action, new_action = SigAction(), SigAction(handler, flags=_FLAGS)
    libc.sigaction(number, ctypes.byref(new_action), ctypes.byref(previous_action))
    for action in previous_action, new_action:
        _actions[number].pop(action.handler, None)
        _actions[number][action.handler] = action
    return previous_action


def remove_signal_handler(number: int, handler: int) -> None:
    """Remove `handler` for signal `number`, and reinstall the most recent remaining handler.

    If `handler` was already removed and a later handler has passed the signal to it, install the default
    action.
    """
    actions = _actions[number]
    successor = next(reversed(actions.values())) if actions.pop(handler, None) else SigAction()
    libc.sigaction(number, ctypes.byref(successor), None)

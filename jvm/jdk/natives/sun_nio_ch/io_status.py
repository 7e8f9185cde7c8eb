"""The result of a channel's transfer: a byte count, or one of the library's IOStatus codes."""

from __future__ import annotations

import struct
from collections.abc import Callable

from jvm.jdk.native_memory import get_native_bytes
from jvm.vm import VM

EOF, UNAVAILABLE, INTERRUPTED, UNSUPPORTED_CASE = -1, -2, -3, -6

_IOVEC = struct.Struct("=qq")  # address and size


def get_io_status(transfer: Callable[[], int], *, is_read: bool = False) -> int:
    """Call `transfer`, and return its byte count or a code. If `is_read`, a count of 0 is EOF.

    After INTERRUPTED, the library retries unless the channel has been closed.
    """
    try:
        return transfer() or (EOF if is_read else 0)
    except BlockingIOError:
        return UNAVAILABLE
    except InterruptedError:
        return INTERRUPTED


def get_io_buffers(vm: VM, address: int, count: int) -> list[memoryview]:
    """Return the buffers that the `count` iovec structures at `address` describe."""
    vectors = _IOVEC.iter_unpack(get_native_bytes(vm, address, count * _IOVEC.size))
    return [get_native_bytes(vm, start, size) for start, size in vectors]

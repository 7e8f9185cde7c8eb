"""Reading kernel variables with sysctl(3)."""

from __future__ import annotations

import ctypes

from jvm.host.posix.libc import call_libc

_NO_NEW_VALUE = None, ctypes.c_size_t(0)


def read_sysctl(name: bytes | tuple[int, ...], max_size: int = 256) -> bytes:
    """Return up to `max_size` bytes of the variable `name`, which is dotted text or a tuple of numbers."""
    buffer, size = ctypes.create_string_buffer(max_size), ctypes.c_size_t(max_size)
    if isinstance(name, bytes):
        call_libc("sysctlbyname", name, buffer, ctypes.byref(size), *_NO_NEW_VALUE)
    else:
        call_libc(
            "sysctl", (ctypes.c_int * len(name))(*name), len(name), buffer, ctypes.byref(size), *_NO_NEW_VALUE
        )
    return buffer.raw[: size.value]


def read_sysctl_number(name: bytes) -> int:
    """Return the variable `name`, an unsigned integer of any size."""
    return int.from_bytes(read_sysctl(name), "little")

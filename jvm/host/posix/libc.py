"""Calls of the C library, for what Python's `os` lacks or does differently."""

from __future__ import annotations

import ctypes
import errno

from asm.virtual_memory import libc
from jvm.host.flags import AT_FDCWD
from jvm.host.posix.errors import create_host_error


def get_dir_fd(directory_fd: int) -> int | None:
    """Return the `dir_fd` of Python's functions for `directory_fd`. AT_FDCWD differs between kernels."""
    return None if directory_fd == AT_FDCWD else directory_fd


def call_libc(name: str, *arguments: object, retry: bool = True) -> int:
    """Return the int result of the C function `name`, or raise OSError for -1. With `retry`, repeat it on EINTR.

    Portable code must not call a variadic function, such as open, fcntl or ioctl: on Apple Silicon those take their
    last arguments on the stack.
    """
    function = getattr(libc, name, None)
    if function is None:
        raise create_host_error(errno.ENOSYS)
    while (result := int(function(*arguments))) == -1:
        if ctypes.get_errno() != errno.EINTR or not retry:
            raise create_host_error(ctypes.get_errno())
    return result


def get_buffer_address(buffer: memoryview) -> int:
    """Return the address of the writable `buffer`, or 0 if it is empty."""
    return ctypes.addressof(ctypes.c_char.from_buffer(buffer)) if buffer else 0


def get_buffer_arguments(buffer: memoryview) -> tuple[ctypes.c_void_p, ctypes.c_size_t]:
    """Return the pointer to the writable `buffer` and its size, as arguments for a C function."""
    return ctypes.c_void_p(get_buffer_address(buffer)), ctypes.c_size_t(len(buffer))

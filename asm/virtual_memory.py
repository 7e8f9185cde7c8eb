"""The operating system's calls that map pages. The addresses are the host's, and multiples of the page size."""

from __future__ import annotations

import ctypes
import errno
import mmap
import os
import sys

_MAP_FIXED = 0x10
# Without this flag the address is a hint, which the kernel follows if the range is free.
_MAP_FIXED_NOREPLACE = 0x10_0000 if sys.platform == "linux" else 0
# Private, so that a forked process gets a copy.
_ANONYMOUS = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | mmap.MAP_NORESERVE
_READ_WRITE = mmap.PROT_READ | mmap.PROT_WRITE

libc = ctypes.CDLL(None, use_errno=True)
libc.mmap.restype = ctypes.c_ssize_t
libc.mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_int64)
libc.munmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t)


def map_new_pages(address: int, size: int, *, executable: bool = False) -> None:
    """Map `size` zero bytes at `address`. Raise FileExistsError if any are mapped already, or another OSError."""
    protection = _READ_WRITE | (mmap.PROT_EXEC if executable else 0)
    actual_address = _mmap(address, size, protection, _ANONYMOUS | _MAP_FIXED_NOREPLACE)
    if actual_address != address:
        unmap_pages(actual_address, size)
        raise OSError(errno.EEXIST, os.strerror(errno.EEXIST))


def map_free_pages(size: int) -> int:
    """Map `size` zero bytes at any free address, and return it."""
    return _mmap(0, size, _READ_WRITE, _ANONYMOUS)


def replace_pages(address: int, size: int) -> None:
    """Replace the `size` mapped bytes at `address` with zero pages, which use no physical memory until accessed."""
    _mmap(address, size, _READ_WRITE, _ANONYMOUS | _MAP_FIXED)


def unmap_pages(address: int, size: int) -> None:
    libc.munmap(address, size)


def check_available_memory(size: int) -> None:
    """Raise OSError unless the limits of the process and of the system allow `size` more bytes to be mapped."""
    unmap_pages(map_free_pages(size), size)


def map_file_at(address: int, size: int, fd: int, offset: int, *, shared: bool) -> None:
    """Map `size` bytes of the file `fd` from `offset`, over the pages at `address`."""
    _mmap(
        address, size, _READ_WRITE, (mmap.MAP_SHARED if shared else mmap.MAP_PRIVATE) | _MAP_FIXED, fd, offset
    )


def _mmap(address: int, size: int, protection: int, flags: int, fd: int = -1, offset: int = 0) -> int:
    return _check_result(libc.mmap(address, size, protection, flags, fd, offset))


def _check_result(result: int) -> int:
    if result == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result

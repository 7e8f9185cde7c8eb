"""A ctypes binding of zlib's z_stream.

Inflater and Deflater expose more of zlib than Python's module does: changing the level in mid-stream, the request
for a dictionary, the running checksum, and the progress of a failed call. Calling zlib directly also avoids
copies.
"""

from __future__ import annotations

import ctypes
import sys
from ctypes import c_char_p, c_int, c_uint, c_ulong, c_void_p
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from jvm.throwables import UnsatisfiedLinkError

_LIBRARY_NAME = "libz.1.dylib" if sys.platform == "darwin" else "libz.so.1"
_ZLIB_VERSION = b"1"  # of the structure below; zlib compares the first digit


class Status(IntEnum):
    OK = 0
    STREAM_END = 1
    NEED_DICT = 2
    STREAM_ERROR = -2
    DATA_ERROR = -3
    MEM_ERROR = -4
    BUF_ERROR = -5  # no progress was possible, which is not an error


class Span(NamedTuple):
    """A range of bytes at a host address. A span in the Java heap is valid only until the next allocation."""

    address: int
    size: int


@cache
def _load_zlib() -> ctypes.CDLL:
    try:
        return ctypes.CDLL(_LIBRARY_NAME)
    except OSError as error:
        raise UnsatisfiedLinkError(f"java.util.zip needs the system's zlib: {error}") from None


class ZStream(ctypes.Structure):
    _fields_ = (
        *(("next_in", c_void_p), ("avail_in", c_uint), ("total_in", c_ulong)),
        *(("next_out", c_void_p), ("avail_out", c_uint), ("total_out", c_ulong)),
        *(("msg", c_char_p), ("state", c_void_p)),
        *(("zalloc", c_void_p), ("zfree", c_void_p), ("opaque", c_void_p)),
        *(("data_type", c_int), ("adler", c_ulong), ("reserved", c_ulong)),
    )
    direction: str  # "inflate" or "deflate", the prefix of its zlib functions

    def open(self, direction: str, *parameters: int) -> int:
        """Initialize the stream for `direction` with the arguments `parameters`, and return zlib's status."""
        self.direction = direction
        return self.call("Init2_", *parameters, _ZLIB_VERSION, ctypes.sizeof(self))

    def call(self, suffix: str, *arguments: object) -> int:
        """Call the zlib function `direction` + `suffix` on this stream with `arguments`, and return its status."""
        return int(getattr(_load_zlib(), self.direction + suffix)(ctypes.byref(self), *arguments))

    def process(self, source: Span, target: Span, suffix: str, *arguments: int) -> tuple[int, int, int]:
        """Call the function `suffix` on `source` and `target`. Return (status, bytes read, bytes written)."""
        self.next_in, self.avail_in = source
        self.next_out, self.avail_out = target
        status = self.call(suffix, *arguments)
        return status, source.size - self.avail_in, target.size - self.avail_out

    @property
    def message(self) -> str | None:
        return self.msg.decode() if self.msg else None

    def close(self) -> None:
        self.call("End")

"""The natives of CRC32 and Adler32. The library checks the array bounds before it calls them."""

from __future__ import annotations

import zlib
from collections.abc import Callable

from jvm.jdk.native_memory import get_native_bytes
from jvm.jdk.native_registry import Natives
from jvm.oops.handles import Handle
from jvm.vm import VM


def _declare_checksum_natives(natives: Natives, checksum: Callable[[bytes | memoryview, int], int]) -> None:
    @natives("update(II)I")
    def update(vm: VM, value: int, byte: int) -> int:
        return checksum(bytes([byte & 0xFF]), value)

    @natives("updateBytes(I[BII)I", "updateBytes0(I[BII)I")
    def update_bytes(vm: VM, value: int, array: Handle, offset: int, length: int) -> int:
        return checksum(array.view_bytes()[offset : offset + length], value)

    @natives("updateByteBuffer(IJII)I", "updateByteBuffer0(IJII)I")
    def update_byte_buffer(vm: VM, value: int, address: int, offset: int, length: int) -> int:
        return checksum(get_native_bytes(vm, address + offset, length), value)


_declare_checksum_natives(Natives("java/util/zip/CRC32"), zlib.crc32)
_declare_checksum_natives(Natives("java/util/zip/Adler32"), zlib.adler32)

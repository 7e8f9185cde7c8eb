"""Access to memory at addresses that Java code passes to natives."""

from __future__ import annotations

from asm.memory import PAGE_SIZE
from jvm.oops.universe import check_native_range
lazy from jvm.vm import VM


def get_native_bytes(vm: VM, address: int, size: int) -> memoryview:
    """Return a view of `size` bytes at `address`. Native memory does not move, so the view may be kept."""
    check_native_range(vm.memory, address, size)
    return vm.memory.u8[address : address + size]


def read_c_string(vm: VM, address: int) -> bytes:
    """Return the null-terminated string at `address`, without its terminator."""
    parts, terminator = [], b""
    while not terminator:  # page by page, since the next one may be out of bounds
        size = PAGE_SIZE - address % PAGE_SIZE
        part, terminator, _ = get_native_bytes(vm, address, size).tobytes().partition(b"\0")
        parts.append(part)
        address += size
    return b"".join(parts)

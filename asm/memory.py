"""Guest memory, which the CPU executes in and Python accesses without copying.

Its addresses are the same in every run. They span 128 GB, but only the committed parts are mapped: even an
inaccessible reservation would count towards `ulimit -v`. So an address is committed before it is used, and one of
unknown origin is tested with `is_committed` before Python reads it.
"""

from __future__ import annotations

import ctypes
import mmap
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

# Lazy, so that the tools that need only the address map also work on Windows.
lazy from asm.virtual_memory import (
    check_available_memory,
    map_file_at,
    map_new_pages,
    replace_pages,
    unmap_pages,
)

K, M, G = 1 << 10, 1 << 20, 1 << 30
PAGE_SIZE = mmap.PAGESIZE


def align_up(value: int, alignment: int) -> int:
    return value + -value % alignment


class Region(NamedTuple):
    name: str
    start: int
    end: int

    @property
    def size(self) -> int:
        return self.end - self.start

    def contains(self, address: int, size: int = 1) -> bool:
        """Return whether all `size` bytes at `address` are inside this region."""
        return self.start <= address <= self.end - size


# The start is above where Linux may put the C heap of a Python that is not position-independent, yet
# below 2 GB, so that an instruction can encode the first addresses in 32 bits.
ADDRESS_SPACE = Region("guest memory", 0x5000_0000, 128 * G)
CODE = Region("code", ADDRESS_SPACE.start, 0x5400_0000)  # nothing else is executable
CPU_DATA = Region("CPU data", CODE.end, CODE.end + 2 * M)
STATIC_DATA = Region("static data", CPU_DATA.end, CPU_DATA.end + 2 * M)  # for tables of a fixed size

CHUNK_SHIFT = 21
CHUNK_SIZE = 1 << CHUNK_SHIFT  # the unit in which memory is committed
# What a program's own allocations must leave available, so that Python can still throw the OutOfMemoryError.
HEADROOM = 64 * M
_OVERREAD_SIZE = 64  # generated code may load a word or a vector that extends past the end of its data

# The host addresses that can stand for guest address 0. They are far from those that the kernel chooses by itself,
# so the uncommitted parts stay free. The last is for a kernel with 39-bit addresses, as on a Raspberry Pi.
_HOST_BASES = (*range(1024 * G, 64 * 1024 * G, ADDRESS_SPACE.end), ADDRESS_SPACE.end)

MEMORY_ADVICE = "check `ulimit -v`, `ulimit -d` and the free memory, or run `hotplate doctor`"


class CommitError(MemoryError):
    """The operating system has refused to map more guest memory."""


def _claim_host_base() -> int:
    """Map the code region at the first of _HOST_BASES that no other Memory uses, and return that base."""
    for base in _HOST_BASES[:-1]:
        with suppress(OSError):
            map_new_pages(base + CODE.start, CODE.size)
            return base
    map_new_pages(_HOST_BASES[-1] + CODE.start, CODE.size)
    return _HOST_BASES[-1]


class Memory:
    """Typed views of guest memory, each indexed by address divided by element size: `u32[address >> 2]`.

    CODE, CPU_DATA and STATIC_DATA are committed from the start. With `at_guest_addresses`, host and guest addresses
    are equal, as the host CPU requires. Raises OSError or CommitError.
    """

    def __init__(self, *, at_guest_addresses: bool = False) -> None:
        if at_guest_addresses:
            self._host_base = 0
            map_new_pages(CODE.start, CODE.size, executable=True)
        else:
            self._host_base = _claim_host_base()
        self._chunks = bytearray(ADDRESS_SPACE.end >> CHUNK_SHIFT)  # 1 if committed, else 0
        # Called with a range of addresses, and whether they are now committed.
        self.commit_listener: Callable[[int, int, bool], None] | None = None
        self._record_chunks(CODE.start >> CHUNK_SHIFT, CODE.end >> CHUNK_SHIFT, True)

        self.is_closed = False
        byte_view = memoryview((ctypes.c_char * ADDRESS_SPACE.end).from_address(self._host_base)).cast("B")
        self.u8, self.i8 = byte_view, byte_view.cast("b")
        self.u16, self.i16 = byte_view.cast("H"), byte_view.cast("h")
        self.u32, self.i32 = byte_view.cast("I"), byte_view.cast("i")
        self.u64, self.i64 = byte_view.cast("Q"), byte_view.cast("q")
        self.f32, self.f64 = byte_view.cast("f"), byte_view.cast("d")
        self.views: dict[str, memoryview[Any]] = {
            view.format: view for view in vars(self).values() if isinstance(view, memoryview)
        }
        try:
            self.commit(CODE.end, STATIC_DATA.end - CODE.end - _OVERREAD_SIZE)
        except CommitError:
            self.close()
            raise

    # Committing

    def commit(self, address: int, size: int, headroom: int = 0) -> None:
        """Make the `size` bytes at `address` accessible. New bytes read as zero, and the others keep their contents.

        Raise CommitError, with nothing changed, if the operating system refuses them or `headroom` more bytes.
        """
        first, end = address >> CHUNK_SHIFT, (address + size + _OVERREAD_SIZE - 1 >> CHUNK_SHIFT) + 1
        if self._chunks.find(0, first, end) < 0:
            return
        runs, mapped_runs = self._find_runs(first, end, False), []
        try:
            for run in runs:
                map_new_pages(*self._get_host_range(*run))
                mapped_runs.append(run)
            if headroom:
                check_available_memory(headroom)
        except OSError as error:
            for run in mapped_runs:
                unmap_pages(*self._get_host_range(*run))
            raise CommitError(f"cannot commit {size} bytes at {address:#x} ({error.strerror})") from None
        for run in runs:
            self._record_chunks(*run, True)

    def uncommit(self, address: int, size: int) -> None:
        """Unmap the chunks that lie wholly within the `size` bytes at `address`. The other bytes do not change."""
        first = align_up(address + _OVERREAD_SIZE, CHUNK_SIZE) >> CHUNK_SHIFT
        for run in self._find_runs(first, address + size >> CHUNK_SHIFT, True):
            unmap_pages(*self._get_host_range(*run))
            self._record_chunks(*run, False)

    def is_committed(self, address: int, size: int = 1) -> bool:
        """Return whether all `size` bytes at `address`, which may be any number, are accessible."""
        last = address + size - 1
        return (
            0 <= address <= last < ADDRESS_SPACE.end
            and self._chunks.find(0, address >> CHUNK_SHIFT, (last >> CHUNK_SHIFT) + 1) < 0
        )

    def _find_runs(self, first: int, end: int, is_committed: bool) -> list[tuple[int, int]]:
        """Return the first and the end index of each run of chunks, from `first` to `end`, that is in this state."""
        pattern = re.compile(b"\1+" if is_committed else b"\0+")
        return [match.span() for match in pattern.finditer(self._chunks, first, end)]

    def _get_host_range(self, first: int, end: int) -> tuple[int, int]:
        """Return the host address and the size of the chunks from index `first` to `end`."""
        return self._host_base + first * CHUNK_SIZE, (end - first) * CHUNK_SIZE

    def _record_chunks(self, first: int, end: int, is_committed: bool) -> None:
        self._chunks[first:end] = bytes([is_committed]) * (end - first)
        if self.commit_listener:
            self.commit_listener(first * CHUNK_SIZE, end * CHUNK_SIZE, is_committed)

    # Accessing committed memory

    def get_host_address(self, address: int) -> int:
        return self._host_base + address

    def read(self, address: int, size: int) -> bytes:
        return self.u8[address : address + size].tobytes()

    def write(self, address: int, data: bytes | bytearray | memoryview) -> None:
        self.u8[address : address + len(data)] = data

    def copy(self, destination: int, source: int, size: int) -> None:
        self.u8[destination : destination + size] = self.u8[source : source + size]

    def fill(self, address: int, size: int, value: int = 0) -> None:
        ctypes.memset(self._host_base + address, value, size)

    def discard(self, address: int, size: int) -> None:
        """Release the `size` bytes of whole pages at `address`. They stay committed, and read as zero."""
        if size:
            replace_pages(self._host_base + address, size)

    def map_file(self, address: int, size: int, fd: int, offset: int = 0, *, shared: bool = False) -> None:
        """Map `size` bytes of the file `fd`, from `offset`, over the pages at `address` until they are discarded.

        With `shared`, stores are written to the file. The pages are committed first.
        """
        self.commit(address, size)
        map_file_at(self._host_base + address, size, fd, offset, shared=shared)

    def close(self) -> None:
        if self.is_closed:  # the addresses may belong to another Memory by now
            return
        self.is_closed = True
        for view in self.views.values():
            view.release()  # a later access then raises ValueError instead of crashing
        self.commit_listener = None
        self.uncommit(0, ADDRESS_SPACE.end)

"""Moving a mapping with mremap, which needs no descriptor, and the kernel's limit on memory areas."""

from __future__ import annotations

import ctypes
from contextlib import suppress

from asm.virtual_memory import libc, map_free_pages, replace_pages
from jvm.host.linux.proc_fs import read_proc_file
from jvm.host.posix.errors import create_host_error
from jvm.host.posix.libc import get_buffer_address
from jvm.host.posix.mappings import PosixMappings
lazy from jvm.host.posix.files import PosixFiles
lazy from jvm.host.posix.streams import PosixStreams

_MREMAP_MAYMOVE_FIXED = 3
_mremap = libc["mremap"]
_mremap.restype = ctypes.c_ssize_t
_mremap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int, ctypes.c_void_p)


def _move_pages(source: int, size: int, destination: int) -> None:
    if _mremap(source, size, size, _MREMAP_MAYMOVE_FIXED, destination) == -1:
        raise create_host_error(ctypes.get_errno())


class LinuxMappings(PosixMappings):
    def __init__(self, streams: PosixStreams, files: PosixFiles) -> None:
        super().__init__(streams, files)
        self._temporary_addresses: dict[int, int] = {}  # of each detached file, by its own address

    def _retain_file(self, address: int, process_fd: int, position: int, shared: bool) -> None:
        pass

    def detach_file(self, buffer: memoryview, fault_offset: int) -> None:
        address = get_buffer_address(buffer)
        self._temporary_addresses[address] = map_free_pages(len(buffer))
        _move_pages(address, len(buffer), self._temporary_addresses[address])
        replace_pages(address, len(buffer))

    def restore_file(self, buffer: memoryview) -> None:
        address = get_buffer_address(buffer)
        _move_pages(self._temporary_addresses.pop(address), len(buffer), address)

    def release_file(self, buffer: memoryview) -> None:
        pass

    def get_max_mapping_count(self) -> int:
        with suppress(OSError):
            return int(read_proc_file("sys/vm/max_map_count"))
        return super().get_max_mapping_count()

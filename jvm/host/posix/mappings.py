"""Implements `jvm.host.mappings`."""

from __future__ import annotations

import ctypes
import fcntl
import mmap
import os
import signal
from dataclasses import dataclass
from functools import cache
lazy from _ctypes import CFuncPtr

from asm.memory import PAGE_SIZE, align_up
from asm.virtual_memory import map_file_at, replace_pages
from jvm.host.posix.libc import call_libc, get_buffer_address, get_buffer_arguments
lazy from asm.sigaction import SigInfo, get_function_address, install_signal_handler, remove_signal_handler
lazy from jvm.host.mappings import FaultHandler
lazy from jvm.host.posix.files import PosixFiles
lazy from jvm.host.posix.streams import PosixStreams

_DEFAULT_MAX_MAP_COUNT = 65530  # Linux's; POSIX has no way to ask
_fault_handlers: dict[PosixMappings, FaultHandler] = {}  # of all VMs, since a process has one SIGBUS handler


@dataclass
class _RetainedFile:
    """A duplicate of a mapped file's descriptor. The program may close its own while the mapping exists."""

    fd: int
    mapping_count: int = 0


@dataclass
class _Mapping:
    file: _RetainedFile
    position: int
    shared: bool
    detached_offset: int | None = None


class PosixMappings:
    """POSIX cannot move a mapping, so a detached file is restored by mapping it again."""

    def __init__(self, streams: PosixStreams, files: PosixFiles) -> None:
        self._resolve, self._files = streams.resolve, files
        self._mappings: dict[int, _Mapping] = {}  # by address
        self._retained_files: dict[
            tuple[int, int, int], _RetainedFile
        ] = {}  # by device, inode and access mode
        self._unused_keys: set[tuple[int, int, int]] = set()

    def map_file(self, buffer: memoryview, fd: int, position: int, *, shared: bool) -> None:
        map_file_at(
            address := get_buffer_address(buffer), len(buffer), self._resolve(fd), position, shared=shared
        )
        self._retain_file(address, self._resolve(fd), position, shared)

    def _retain_file(self, address: int, process_fd: int, position: int, shared: bool) -> None:
        if (key := _get_file_key(process_fd)) not in self._retained_files:
            self._retained_files[key] = _RetainedFile(os.dup(process_fd))
        self._retained_files[key].mapping_count += 1
        self._unused_keys.discard(key)
        self._mappings[address] = _Mapping(self._retained_files[key], position, shared)

    def detach_file(self, buffer: memoryview, fault_offset: int) -> None:
        """Detach all that lies beyond the end of the file: page by page, a large copy would fault on each one."""
        mapping = self._mappings[address := get_buffer_address(buffer)]
        end_offset = align_up(max(os.fstat(mapping.file.fd).st_size - mapping.position, 0), PAGE_SIZE)
        mapping.detached_offset = offset = min(fault_offset & -PAGE_SIZE, end_offset)
        replace_pages(address + offset, len(buffer) - offset)

    def restore_file(self, buffer: memoryview) -> None:
        mapping = self._mappings[get_buffer_address(buffer)]
        if (offset := mapping.detached_offset) is not None:
            address, size = get_buffer_address(buffer) + offset, len(buffer) - offset
            map_file_at(address, size, mapping.file.fd, mapping.position + offset, shared=mapping.shared)
            mapping.detached_offset = None

    def release_file(self, buffer: memoryview) -> None:
        """Closing any descriptor of a file releases the process's locks on it, so a locked file stays open."""
        file = self._mappings.pop(get_buffer_address(buffer)).file
        file.mapping_count -= 1
        if not file.mapping_count:
            self._unused_keys.add(_get_file_key(file.fd))
        for key in list(self._unused_keys):
            if not self._files.may_hold_lock(self._retained_files[key].fd):
                self._unused_keys.remove(key)
                os.close(self._retained_files.pop(key).fd)

    def get_max_mapping_count(self) -> int:
        return _DEFAULT_MAX_MAP_COUNT

    def is_resident(self, pages: memoryview) -> bool:
        page_flags = ctypes.create_string_buffer(align_up(len(pages), PAGE_SIZE) // PAGE_SIZE)
        call_libc("mincore", *get_buffer_arguments(pages), page_flags)
        return all(flags & 1 for flags in page_flags.raw)

    def load(self, pages: memoryview) -> None:
        call_libc("madvise", *get_buffer_arguments(pages), mmap.MADV_WILLNEED)

    def unload(self, pages: memoryview) -> None:
        call_libc("madvise", *get_buffer_arguments(pages), mmap.MADV_DONTNEED)

    def flush(self, pages: memoryview) -> None:
        call_libc("msync", *get_buffer_arguments(pages), mmap.MS_SYNC)

    def set_fault_handler(self, handler: FaultHandler) -> None:
        """Install the signal handler on every call, since creating a host CPU replaces it."""
        _fault_handlers[self] = handler
        install_signal_handler(signal.SIGBUS, get_function_address(_get_bus_error_callback()))

    def close(self) -> None:
        _fault_handlers.pop(self, None)
        while self._retained_files:
            os.close(self._retained_files.popitem()[1].fd)


def _get_file_key(fd: int) -> tuple[int, int, int]:
    status = os.fstat(fd)
    return status.st_dev, status.st_ino, fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_ACCMODE


@cache
def _get_bus_error_callback() -> CFuncPtr:
    return ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_void_p)(_handle_bus_error)


def _handle_bus_error(number: int, info_address: int) -> None:
    address = SigInfo.from_address(info_address).address
    if not any(handler(address) for handler in list(_fault_handlers.values())):
        remove_signal_handler(
            number, get_function_address(_get_bus_error_callback())
        )  # the instruction faults again

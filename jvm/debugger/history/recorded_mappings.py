"""Mapped files under recording.

A mapping is input, and a shared one is output too, that no call of the host carries. So a replay gets a private copy of
what the file held when it was mapped, and a checkpoint one of what the mapping holds then. Only the process that
records maps the file itself.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from asm.memory import PAGE_SIZE, align_up
from jvm.debugger.history.host_server import Failure
from jvm.host.posix.libc import get_buffer_address
lazy from jvm.host.mappings import Mappings
lazy from jvm.vm import VM

if TYPE_CHECKING:
    from jvm.debugger.history.recorded_host import RecordedHost

_LOCAL_OPERATIONS = ("get_max_mapping_count", "is_resident", "load", "unload", "flush")


class _Mapping(NamedTuple):
    source: object  # for the server's `export`
    position: int
    size: int
    is_shared: bool
    is_private_copy: bool


class RecordedMappings:
    def __init__(self, host: RecordedHost, local: Mappings) -> None:
        self._host, self._local = host, local
        self._mappings: dict[int, _Mapping] = {}  # by host address
        self.module_image = ""  # the path of the one mapped file that is known never to change
        self._has_mapped = False  # in the current call
        self._record_mapping = host.record("mappings.map_file", self._map_and_read)
        self.set_fault_handler, self.detach_file = local.set_fault_handler, local.detach_file
        self.restore_file = local.restore_file
        for name in _LOCAL_OPERATIONS:
            setattr(self, name, host.record(f"mappings.{name}", getattr(local, name)))

    def map_file(self, buffer: memoryview, fd: int, position: int, *, shared: bool) -> None:
        self._has_mapped = False
        source, contents = self._record_mapping(buffer, fd, position, shared)
        if contents is not None:
            mapping = _Mapping(source, position, len(buffer), shared, not self._has_mapped)
            self._mappings[get_buffer_address(buffer)] = mapping
        if self._has_mapped:
            return
        if contents is None:
            with open(self.module_image, "rb") as image:
                self._local.map_file(buffer, image.fileno(), position, shared=False)
        else:
            buffer[: len(contents)] = contents

    def release_file(self, buffer: memoryview) -> None:
        self._mappings.pop(get_buffer_address(buffer), None)
        with suppress(KeyError):  # only a replay has mapped it
            self._local.release_file(buffer)

    def _map_and_read(self, buffer: memoryview, fd: int, position: int, is_shared: bool) -> object:
        """Map the program's `fd`. Return its source, and the mapped bytes unless it is the module image."""
        source, fds = self._host.request_with_fds("export", fd)
        if isinstance(source, Failure):
            return source
        try:
            self._local.map_file(buffer, fds[0], position, shared=is_shared)
            self._has_mapped, status = True, os.fstat(fds[0])
            if not is_shared and os.path.samestat(status, os.stat(self.module_image)):
                return source, None
            return source, buffer[: max(status.st_size - position, 0)].tobytes()
        finally:
            os.close(fds[0])

    def _list_mappings(self, vm: VM) -> list[tuple[int, int, _Mapping]]:
        """Return the guest address, the size and the origin of each file that the program has mapped now."""
        base = vm.memory.get_host_address(0)
        return [
            (address - base, align_up(each.size, PAGE_SIZE), each) for address, each in self._mappings.items()
        ]

    def read_shared_files(self, vm: VM) -> Callable[[], None]:
        """Read the mappings that still follow their files. Return a function that makes them private copies of that."""
        mapped = [each for each in self._list_mappings(vm) if not each[2].is_private_copy]
        copies = [
            (address, self._read_mapping(vm, address, size, each), each) for address, size, each in mapped
        ]
        return partial(self._install_copies, vm, copies)

    def _read_mapping(self, vm: VM, address: int, size: int, mapping: _Mapping) -> bytes:
        """Return the `size` bytes of `mapping` at `address`, with zeros for pages that the file has lost since."""
        readable_size = size
        _, fds = self._host.request_with_fds("export", None, mapping.source)
        for fd in fds:
            readable_size = min(size, align_up(max(os.fstat(fd).st_size - mapping.position, 0), PAGE_SIZE))
            os.close(fd)
        return vm.memory.read(address, readable_size).ljust(size, b"\0")

    def _install_copies(self, vm: VM, copies: list[tuple[int, bytes, _Mapping]]) -> None:
        while copies:
            address, contents, mapping = copies.pop()
            vm.memory.discard(address, len(contents))
            vm.memory.write(address, contents)
            self._mappings[vm.memory.get_host_address(address)] = mapping._replace(is_private_copy=True)

    def map_files_again(self, vm: VM, *, keeps_contents: bool) -> None:
        """Replace the private copies of shared mappings with their files, since this process is about to record.

        With `keeps_contents`, what the program has stored in the copies is written to the files.
        """
        for address, size, mapping in self._list_mappings(vm):
            if not (mapping.is_private_copy and mapping.is_shared):
                continue
            _, fds = self._host.request_with_fds("export", None, mapping.source)
            for fd in fds:  # none if the file has been deleted
                with suppress(OSError):
                    if keeps_contents:
                        file_size = os.fstat(fd).st_size - mapping.position
                        os.pwrite(fd, vm.memory.read(address, min(size, max(file_size, 0))), mapping.position)
                    self._local.map_file(
                        vm.memory.u8[address : address + size], fd, mapping.position, shared=True
                    )
                    self._mappings[vm.memory.get_host_address(address)] = mapping._replace(
                        is_private_copy=False
                    )
                os.close(fd)

"""Files mapped into guest memory, and the SIGBUS that comes from touching one past its end.

The access may be the guest's, on either CPU, or Python's, and none of them can be aborted. So the handler
detaches the mapping and lets the access finish on zeros. The code that made the access then finds
`unsafe_access_error` set, and the mapping is restored as the InternalError is thrown.
"""

from __future__ import annotations

from asm.memory import PAGE_SIZE, align_up
from jvm.host import errno
from jvm.host.errno import create_os_error
lazy from asm.memory import Memory
lazy from jvm.host.mappings import Mappings
lazy from jvm.oops.arena import Arena
lazy from templates.layouts.thread import Globals

_VM_AREA_RESERVE = 4096  # at the kernel's limit, Python could neither allocate memory nor unmap a file


class MappedFiles:
    def __init__(
        self, memory: Memory, vm_globals: Globals[Memory], c_heap: Arena, mappings: Mappings
    ) -> None:
        self._memory = memory
        self._globals = vm_globals
        self._c_heap = c_heap
        self._mappings = mappings
        self._sizes: dict[int, int] = {}  # by address
        self._ends: set[int] = set()
        self._available_area_count = self._mappings.get_max_mapping_count() - _VM_AREA_RESERVE
        self._detached_addresses: set[int] = set()

    def map(self, fd: int, position: int, size: int, *, shared: bool) -> int:
        """Map `size` bytes of the file `fd` from `position`, and return their address."""
        if self._available_area_count <= 0:
            raise create_os_error(errno.ENOMEM)
        address = self._c_heap.allocate_pages(size)
        try:
            self._mappings.map_file(self._memory.u8[address : address + size], fd, position, shared=shared)
        except OSError:
            self._c_heap.free(address)
            raise
        size = self._sizes[address] = align_up(size, PAGE_SIZE)
        self._ends.add(address + size)
        self._available_area_count -= self._count_added_areas(address, size)
        self._mappings.set_fault_handler(self.handle_fault)
        return address

    def unmap(self, address: int) -> bool:
        """Unmap the file at `address`, and return whether there was one."""
        if is_mapped := address in self._sizes:
            self._restore_mapping(address)  # later, that would map the file over reused memory
            self._mappings.release_file(self._get_pages(address))
            size = self._sizes.pop(address)
            self._ends.remove(address + size)
            self._available_area_count += self._count_added_areas(address, size)
            self._c_heap.free(address)
        return is_mapped

    def _get_pages(self, address: int) -> memoryview:
        return self._memory.u8[address : address + self._sizes[address]]

    def _count_added_areas(self, address: int, size: int) -> int:
        """Return how many areas a mapping at `address` adds: two, less one for each adjacent mapping."""
        return 2 - (address in self._ends) - (address + size in self._sizes)

    def handle_fault(self, host_address: int) -> bool:
        """Detach the file that contains `host_address`, and return whether there is one."""
        for address, size in self._sizes.items():
            if 0 <= (offset := host_address - self._memory.get_host_address(address)) < size:
                self._mappings.detach_file(self._get_pages(address), offset)
                self._detached_addresses.add(address)
                self._globals.unsafe_access_error = 1
                return True
        return False

    def restore_mappings(self) -> None:
        """Clear `unsafe_access_error`, and restore the mappings that faults have detached."""
        self._globals.unsafe_access_error = 0
        for address in sorted(self._detached_addresses):
            self._restore_mapping(address)

    def _restore_mapping(self, address: int) -> None:
        if address in self._detached_addresses:
            self._detached_addresses.remove(address)
            self._mappings.restore_file(self._get_pages(address))

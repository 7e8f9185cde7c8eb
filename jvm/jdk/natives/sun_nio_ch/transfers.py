"""FileChannel without buffers: memory mappings, and transfers inside the kernel."""

from __future__ import annotations

from collections.abc import Callable

from asm.memory import PAGE_SIZE
from jvm.host import errno
from jvm.jdk.native_registry import Natives
from jvm.jdk.natives.java_io.descriptors import get_fd
from jvm.jdk.natives.sun_nio_ch.file_channels import natives
from jvm.jdk.natives.sun_nio_ch.io_status import UNSUPPORTED_CASE, get_io_status
from jvm.oops.handles import Handle
from jvm.throwables import IOException, OutOfMemoryError
from jvm.vm import VM

linux = Natives("sun/nio/ch/FileDispatcherImpl")
linux.declare_no_ops("init0()V")

_READ_WRITE = 1  # of the modes of a mapping; the others are read-only and private
# For a target that appends, overlapping ranges of one file, two file systems, or a file that is not regular.
_UNSUPPORTED_ERRNOS = errno.EINVAL, errno.EBADF, errno.EXDEV, errno.ENOSYS, errno.EOPNOTSUPP


@natives("allocationGranularity0()J")
def get_allocation_granularity(vm: VM) -> int:
    return PAGE_SIZE


@natives("map0(Ljava/io/FileDescriptor;IJJZ)J")
def map_file(vm: VM, descriptor: Handle, mode: int, position: int, size: int, synchronous: bool) -> int:
    """Return the address of a mapping of `size` bytes from `position`.

    Guest memory is always writable, so a read-only mapping is private. It still shows the file's changes.
    """
    if synchronous:
        raise IOException("map with mode MAP_SYNC unsupported")
    try:
        return vm.mapped_files.map(descriptor["fd"], position, size, shared=mode == _READ_WRITE)
    except OSError as error:
        if error.errno == errno.ENOMEM:  # the library collects, which unmaps dead buffers, and retries
            raise OutOfMemoryError("Map failed") from None
        raise


@natives("unmap0(JJ)I")
def unmap_file(vm: VM, address: int, _size: int) -> int:
    return 0 if vm.mapped_files.unmap(address) else -1


def _transfer_in_kernel(transfer: Callable[[], int]) -> int:
    """Return the I/O status of `transfer`. After UNSUPPORTED_CASE, the library copies the bytes itself."""
    try:
        return get_io_status(transfer)
    except OSError as error:
        if error.errno in _UNSUPPORTED_ERRNOS:
            return UNSUPPORTED_CASE
        raise


@linux("transferTo0(Ljava/io/FileDescriptor;JJLjava/io/FileDescriptor;Z)J")
def transfer_to(vm: VM, source: Handle, position: int, count: int, target: Handle, _append: bool) -> int:
    descriptors, source_fd, target_fd = vm.host.descriptors, get_fd(source), get_fd(target)
    target_may_block = not descriptors.is_regular_file(target_fd) and descriptors.is_blocking(target_fd)
    if target_may_block or not descriptors.is_regular_file(source_fd):
        return UNSUPPORTED_CASE  # it could block every thread
    return _transfer_in_kernel(lambda: descriptors.transfer_to(source_fd, position, target_fd, count))


@linux("transferFrom0(Ljava/io/FileDescriptor;Ljava/io/FileDescriptor;JJZ)J")
def transfer_from(vm: VM, source: Handle, target: Handle, position: int, count: int, _append: bool) -> int:
    source_fd, target_fd = get_fd(source), get_fd(target)
    return _transfer_in_kernel(
        lambda: vm.host.descriptors.transfer_from(source_fd, target_fd, position, count)
    )

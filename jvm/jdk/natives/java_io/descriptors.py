"""The natives of FileDescriptor, and the operations on it that streams and channels share."""

from __future__ import annotations

from contextlib import suppress

from jvm.host import errno
from jvm.host.errno import create_os_error
from jvm.jdk.native_registry import Natives
from jvm.oops.handles import Handle
from jvm.throwables import get_throwable_type
from jvm.vm import VM

descriptors = Natives("java/io/FileDescriptor")
cleanables = Natives("java/io/FileCleanable")
descriptors.declare_no_ops("initIDs()V")

MAX_INT = 0x7FFF_FFFF


def get_fd(descriptor: Handle) -> int:
    """Return the number in the FileDescriptor `descriptor`. Raise EBADF if it is closed, as a system call would."""
    fd: int = descriptor["fd"]
    if fd < 0:
        raise create_os_error(errno.EBADF)
    return fd


def get_available_count(vm: VM, fd: int) -> int:
    """Return the number of bytes that can be read from `fd` without blocking, as a Java int."""
    return min(vm.host.descriptors.get_available_count(fd), MAX_INT)


@descriptors("getHandle(I)J")
def get_handle(vm: VM, _fd: int) -> int:
    return -1  # only Windows has handles


@descriptors("getAppend(I)Z")
def is_appending(vm: VM, fd: int) -> bool:
    with suppress(OSError):  # a standard stream may be closed
        return fd >= 0 and vm.host.descriptors.is_appending(fd)
    return False


@descriptors("sync0()V")
def sync(vm: VM, descriptor: Handle) -> None:
    try:
        vm.host.descriptors.sync(get_fd(descriptor))
    except OSError:
        raise get_throwable_type("java/io/SyncFailedException")("sync failed") from None


@descriptors("close0()V")
def close(vm: VM, descriptor: Handle) -> None:
    fd, descriptor["fd"] = descriptor["fd"], -1
    if fd >= 0:
        vm.descriptors.close(fd)


@cleanables("cleanupClose0(IJ)V")
def close_unreachable_descriptor(vm: VM, fd: int, _handle: int) -> None:
    if fd >= 0:
        vm.descriptors.close(fd)

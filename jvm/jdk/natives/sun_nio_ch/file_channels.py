"""FileChannel: reading, writing, sizes and locks."""

from __future__ import annotations

from contextlib import suppress

from jvm.host.attributes import S_IFDIR, S_IFLNK, S_IFREG
from jvm.host.flags import SEEK_CUR, SEEK_SET
from jvm.jdk.blocking_io import read_interruptibly, wait_for_task_interruptibly, write_interruptibly
from jvm.jdk.native_memory import get_native_bytes
from jvm.jdk.native_registry import Natives
from jvm.jdk.natives.java_io.descriptors import get_available_count, get_fd
from jvm.jdk.natives.sun_nio_ch.io_status import get_io_buffers, get_io_status
from jvm.oops.handles import Handle
from jvm.runtime.values import to_signed
from jvm.vm import VM
lazy from jvm.host.files import FileRange

natives = Natives("sun/nio/ch/UnixFileDispatcherImpl")
keys = Natives("sun/nio/ch/FileKey")

_NO_LOCK, _LOCKED, _LOCK_INTERRUPTED = -1, 0, 2
_UNBOUNDED_SIZE = (1 << 63) - 1  # of a lock on the whole file


@natives("read0(Ljava/io/FileDescriptor;JI)I")
def read_buffer(vm: VM, descriptor: Handle, address: int, size: int) -> int:
    buffers = [get_native_bytes(vm, address, size)]
    return get_io_status(lambda: read_interruptibly(vm, get_fd(descriptor), buffers), is_read=True)


@natives("readv0(Ljava/io/FileDescriptor;JI)J")
def read_vectors(vm: VM, descriptor: Handle, vectors: int, count: int) -> int:
    buffers = get_io_buffers(vm, vectors, count)
    return get_io_status(lambda: read_interruptibly(vm, get_fd(descriptor), buffers), is_read=True)


@natives("pread0(Ljava/io/FileDescriptor;JIJ)I")
def read_at(vm: VM, descriptor: Handle, address: int, size: int, position: int) -> int:
    buffer = get_native_bytes(vm, address, size)
    return get_io_status(
        lambda: vm.host.descriptors.read_at(get_fd(descriptor), buffer, position), is_read=True
    )


@natives("write0(Ljava/io/FileDescriptor;JI)I")
def write_buffer(vm: VM, descriptor: Handle, address: int, size: int) -> int:
    return get_io_status(
        lambda: write_interruptibly(vm, get_fd(descriptor), [get_native_bytes(vm, address, size)])
    )


@natives("writev0(Ljava/io/FileDescriptor;JI)J")
def write_vectors(vm: VM, descriptor: Handle, vectors: int, count: int) -> int:
    return get_io_status(
        lambda: write_interruptibly(vm, get_fd(descriptor), get_io_buffers(vm, vectors, count))
    )


@natives("pwrite0(Ljava/io/FileDescriptor;JIJ)I")
def write_at(vm: VM, descriptor: Handle, address: int, size: int, position: int) -> int:
    data = get_native_bytes(vm, address, size)
    return get_io_status(lambda: vm.host.descriptors.write_at(get_fd(descriptor), data, position))


@natives("seek0(Ljava/io/FileDescriptor;J)J")
def seek(vm: VM, descriptor: Handle, position: int) -> int:
    """Set the file offset to `position` unless that is negative. Return the file offset."""
    return vm.host.descriptors.seek(
        get_fd(descriptor), max(position, 0), SEEK_CUR if position < 0 else SEEK_SET
    )


@natives("force0(Ljava/io/FileDescriptor;Z)I")
def sync(vm: VM, descriptor: Handle, _with_metadata: bool) -> int:
    vm.host.descriptors.sync(get_fd(descriptor))
    return 0


@natives("truncate0(Ljava/io/FileDescriptor;J)I")
def truncate(vm: VM, descriptor: Handle, size: int) -> int:
    vm.host.descriptors.truncate(get_fd(descriptor), size)
    return 0


@natives("size0(Ljava/io/FileDescriptor;)J")
def get_size(vm: VM, descriptor: Handle) -> int:
    return vm.host.descriptors.get_size(get_fd(descriptor))


@natives("available0(Ljava/io/FileDescriptor;)I")
def count_available_bytes(vm: VM, descriptor: Handle) -> int:
    return get_available_count(vm, get_fd(descriptor))


@natives("isOther0(Ljava/io/FileDescriptor;)Z")
def is_special_file(vm: VM, descriptor: Handle) -> bool:
    return vm.host.attributes.get_status(get_fd(descriptor)).file_type not in (S_IFREG, S_IFDIR, S_IFLNK)


@natives("setDirect0(Ljava/io/FileDescriptor;)I")
def enable_direct_io(vm: VM, descriptor: Handle) -> int:
    return vm.host.descriptors.enable_direct_io(get_fd(descriptor))


@natives("closeIntFD(I)V")
def close(vm: VM, fd: int) -> None:
    if fd >= 0:
        vm.descriptors.close(fd)


@keys("init(Ljava/io/FileDescriptor;[J)V")
def fill_file_key(vm: VM, descriptor: Handle, key: Handle) -> None:
    status = vm.host.attributes.get_status(get_fd(descriptor))
    key[0], key[1] = to_signed(status.device, 64), to_signed(status.inode, 64)


def _create_range(position: int, size: int) -> FileRange:
    return FileRange(position, 0 if size == _UNBOUNDED_SIZE else size)


@natives("lock0(Ljava/io/FileDescriptor;ZJJZ)I")
def lock_range(vm: VM, descriptor: Handle, is_blocking: bool, position: int, size: int, shared: bool) -> int:
    fd, file_range = get_fd(descriptor), _create_range(position, size)
    with suppress(BlockingIOError, PermissionError):  # another process has the lock
        vm.host.files.lock(fd, file_range, shared=shared)
        return _LOCKED
    if not is_blocking:
        return _NO_LOCK
    try:
        with vm.descriptors.hold(fd):
            wait_for_task_interruptibly(vm, vm.host.files.start_lock(fd, file_range, shared=shared))
    except InterruptedError:
        return _LOCK_INTERRUPTED  # the library retries, unless the channel has been closed
    return _LOCKED


@natives("release0(Ljava/io/FileDescriptor;JJ)V")
def unlock_range(vm: VM, descriptor: Handle, position: int, size: int) -> None:
    vm.host.files.unlock(get_fd(descriptor), _create_range(position, size))

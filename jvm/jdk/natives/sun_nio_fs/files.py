"""Opening, copying, linking and removing files. A `path` is the address of a C string."""

from __future__ import annotations

from contextlib import nullcontext

from asm.memory import M
from jvm.host import errno
from jvm.host.errno import create_os_error
from jvm.host.flags import AT_REMOVEDIR, O_DIRECT, O_NOFOLLOW
from jvm.jdk import blocking_io
from jvm.jdk.native_memory import get_native_bytes, read_c_string
from jvm.jdk.native_registry import Natives
from jvm.jdk.natives.sun_nio_fs.dispatchers import create_unix_exception, linux, unix
from jvm.vm import VM

file_systems = Natives("sun/nio/fs/UnixFileSystem", on_os_error=create_unix_exception)

_COPY_CHUNK_SIZE = 8 * M  # other threads run between two chunks
_COPIED, _UNSUPPORTED_CASE = 0, -6  # IOStatus codes
# The flags of a class library for AArch64 that differ. The one for x86-64 never passes these two values.
_AARCH64_OPEN_FLAGS = {0o100000: O_NOFOLLOW, 0o200000: O_DIRECT}


def _convert_open_flags(flags: int) -> int:
    """Return the library's `flags` as those of x86-64, which the host expects."""
    for aarch64_flag, flag in _AARCH64_OPEN_FLAGS.items():
        if flags & aarch64_flag:
            flags = flags & ~aarch64_flag | flag
    return flags


@unix("open0(JII)I")
def open_file(vm: VM, path: int, flags: int, mode: int) -> int:
    return blocking_io.open_file(vm, read_c_string(vm, path), _convert_open_flags(flags), mode)


@unix("openat0(IJII)I")
def open_file_at(vm: VM, directory_fd: int, path: int, flags: int, mode: int) -> int:
    return blocking_io.open_file(vm, read_c_string(vm, path), _convert_open_flags(flags), mode, directory_fd)


@unix("dup(I)I")
def duplicate_descriptor(vm: VM, fd: int) -> int:
    return vm.descriptors.open(lambda: vm.host.descriptors.duplicate(fd))


@unix("close0(I)V")
def close(vm: VM, fd: int) -> None:
    vm.descriptors.close(fd)


@unix("read0(IJI)I")
def read_buffer(vm: VM, fd: int, address: int, size: int) -> int:
    with blocking_io.wait_until_readable(vm, fd) if vm.host.descriptors.is_blocking(fd) else nullcontext():
        return vm.host.descriptors.read(fd, (get_native_bytes(vm, address, size),))


@unix("write0(IJI)I")
def write_buffer(vm: VM, fd: int, address: int, size: int) -> int:
    blocking_io.write_all(vm, fd, get_native_bytes(vm, address, size))
    return size


@unix("link0(JJ)V")
def create_hard_link(vm: VM, existing_path: int, path: int) -> None:
    vm.host.files.create_hard_link(read_c_string(vm, path), read_c_string(vm, existing_path))


@unix("symlink0(JJ)V")
def create_symbolic_link(vm: VM, target_path: int, path: int) -> None:
    vm.host.files.create_symbolic_link(read_c_string(vm, path), read_c_string(vm, target_path))


@unix("readlink0(J)[B")
def read_symbolic_link(vm: VM, path: int) -> bytes:
    return vm.host.files.read_symbolic_link(read_c_string(vm, path))


@unix("realpath0(J)[B")
def resolve_path(vm: VM, path: int) -> bytes:
    return vm.host.files.resolve_path(read_c_string(vm, path))


@unix("mknod0(JIJ)V")
def create_node(vm: VM, path: int, mode: int, device: int) -> None:
    vm.host.files.create_node(read_c_string(vm, path), mode, device)


@unix("unlink0(J)V")
def remove_file(vm: VM, path: int) -> None:
    vm.host.files.remove_file(read_c_string(vm, path))


@unix("unlinkat0(IJI)V")
def remove_entry_at(vm: VM, directory_fd: int, path: int, flags: int) -> None:
    remove_entry = vm.host.files.remove_directory if flags & AT_REMOVEDIR else vm.host.files.remove_file
    remove_entry(read_c_string(vm, path), directory_fd)


@unix("rename0(JJ)V")
def rename_file(vm: VM, old_path: int, new_path: int) -> None:
    vm.host.files.rename(read_c_string(vm, old_path), read_c_string(vm, new_path))


@unix("renameat0(IJIJ)V")
def rename_file_at(
    vm: VM, old_directory_fd: int, old_path: int, new_directory_fd: int, new_path: int
) -> None:
    vm.host.files.rename(
        read_c_string(vm, old_path), read_c_string(vm, new_path), old_directory_fd, new_directory_fd
    )


# Copying


def _yield_and_check_cancellation(vm: VM, flag_address: int) -> None:
    """Let other threads run. Raise ECANCELED if one has set the int at `flag_address`, which may be null."""
    vm.scheduler.yield_cpu()
    if flag_address and any(get_native_bytes(vm, flag_address, 4)):
        raise create_os_error(errno.ECANCELED)


@linux("posix_fadvise(IJJI)I")
def advise_access_pattern(vm: VM, fd: int, offset: int, size: int, advice: int) -> int:
    """Return the error number, or 0."""
    try:
        vm.host.descriptors.advise(fd, offset, size, advice)
    except OSError as error:
        return error.errno or 0
    return 0


@linux("directCopy0(IIJ)I")
def copy_in_kernel(vm: VM, target_fd: int, source_fd: int, flag_address: int) -> int:
    try:
        with vm.descriptors.hold(target_fd, source_fd):
            while vm.host.descriptors.transfer_to(source_fd, None, target_fd, _COPY_CHUNK_SIZE):
                _yield_and_check_cancellation(vm, flag_address)
    except OSError as error:
        if error.errno in (errno.EINVAL, errno.ENOSYS):
            return _UNSUPPORTED_CASE
        raise
    return _COPIED


@file_systems("bufferedCopy0(IIJIJ)V")
def copy_through_buffer(
    vm: VM, target_fd: int, source_fd: int, address: int, size: int, flag_address: int
) -> None:
    with vm.descriptors.hold(target_fd, source_fd):
        while count := read_buffer(vm, source_fd, address, size):
            _yield_and_check_cancellation(vm, flag_address)
            write_buffer(vm, target_fd, address, count)

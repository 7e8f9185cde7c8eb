"""The natives of FileInputStream, FileOutputStream and RandomAccessFile."""

from __future__ import annotations

from jvm.host import errno
from jvm.host.errno import create_os_error
from jvm.host.flags import (
    O_APPEND,
    O_CREAT,
    O_DSYNC,
    O_RDONLY,
    O_RDWR,
    O_SYNC,
    O_TRUNC,
    O_WRONLY,
    SEEK_CUR,
    SEEK_SET,
)
from jvm.jdk import blocking_io
from jvm.jdk.native_registry import Natives
from jvm.jdk.natives.java_io.descriptors import get_available_count
from jvm.jdk.platform_locale import encode_platform_string
from jvm.oops.handles import Handle
from jvm.runtime.values import to_signed
from jvm.throwables import FileNotFoundException, IndexOutOfBoundsException, IOException
from jvm.vm import VM
from templates.layouts.objects import OOP_SHIFT
lazy from jvm.host.attributes import S_IFDIR

INPUT, OUTPUT, RANDOM = "java/io/FileInputStream", "java/io/FileOutputStream", "java/io/RandomAccessFile"
inputs, outputs, random_access = Natives(INPUT), Natives(OUTPUT), Natives(RANDOM)
readers = Natives(INPUT, RANDOM)

Natives(INPUT, OUTPUT, RANDOM).declare_no_ops("initIDs()V")

_READ_WRITE, _SYNC, _DATA_SYNC = 2, 4, 8  # RandomAccessFile's mode bits


def _read_fd_field(vm: VM, oop: int) -> int:
    klass = vm.klass_at[vm.header.read_klass(vm.memory, oop)]
    return vm.memory.u32[(oop + klass.get_field("fd").offset) >> 2]


def _get_stream_fd(vm: VM, stream: Handle) -> int:
    """Return `stream.fd.fd`. Every read and write calls this, so it creates no handle."""
    fd = to_signed(_read_fd_field(vm, _read_fd_field(vm, stream.address) << OOP_SHIFT), 32)
    if fd < 0:
        raise IOException("Stream Closed")
    return fd


def _check_bounds(array: Handle, offset: int, length: int) -> None:
    if offset < 0 or length < 0 or offset + length > array.length:
        raise IndexOutOfBoundsException()


def _get_array_slice(vm: VM, array: Handle, offset: int, length: int) -> memoryview:
    start = array.address + vm.header.byte_array_base + offset
    return vm.memory.u8[start : start + length]


def _open_stream(vm: VM, stream: Handle, path: str, flags: int) -> None:
    try:
        fd = blocking_io.open_file(vm, encode_platform_string(vm, path), flags, 0o666)
        if vm.host.attributes.get_status(fd).file_type == S_IFDIR:
            vm.descriptors.close(fd)
            raise create_os_error(errno.EISDIR)
    except OSError as error:
        raise FileNotFoundException(f"{path} ({error.strerror})") from None
    stream["fd"]["fd"] = fd
    stream["fd"]["append"] = bool(flags & O_APPEND)


@inputs("open0(Ljava/lang/String;)V")
def open_for_reading(vm: VM, stream: Handle, path: str) -> None:
    _open_stream(vm, stream, path, O_RDONLY)


@outputs("open0(Ljava/lang/String;Z)V")
def open_for_writing(vm: VM, stream: Handle, path: str, append: bool) -> None:
    _open_stream(vm, stream, path, O_WRONLY | O_CREAT | (O_APPEND if append else O_TRUNC))


@random_access("open0(Ljava/lang/String;I)V")
def open_for_random_access(vm: VM, file: Handle, path: str, mode: int) -> None:
    sync_flag = O_SYNC if mode & _SYNC else O_DSYNC if mode & _DATA_SYNC else 0
    _open_stream(vm, file, path, O_RDWR | O_CREAT | sync_flag if mode & _READ_WRITE else O_RDONLY)


@readers("read0()I")
def read_byte(vm: VM, stream: Handle) -> int:
    buffer = memoryview(bytearray(1))
    with blocking_io.wait_until_readable(vm, fd := _get_stream_fd(vm, stream)):
        return buffer[0] if vm.host.descriptors.read(fd, (buffer,)) else -1


@readers("readBytes([BII)I", "readBytes0([BII)I")
def read_bytes(vm: VM, stream: Handle, array: Handle, offset: int, length: int) -> int:
    _check_bounds(array, offset, length)
    if not length:
        return 0
    with blocking_io.wait_until_readable(vm, fd := _get_stream_fd(vm, stream)):  # `array` may move meanwhile
        return vm.host.descriptors.read(fd, (_get_array_slice(vm, array, offset, length),)) or -1


@random_access("write0(I)V")
def write_byte(vm: VM, stream: Handle, value: int) -> None:
    blocking_io.write_all(vm, _get_stream_fd(vm, stream), bytes([value & 0xFF]))


@random_access("writeBytes0([BII)V")
def write_bytes(vm: VM, stream: Handle, array: Handle, offset: int, length: int) -> None:
    _check_bounds(array, offset, length)
    if length:
        blocking_io.write_all(vm, _get_stream_fd(vm, stream), _get_array_slice(vm, array, offset, length))


@outputs("write(IZ)V")
def write_byte_to_stream(vm: VM, stream: Handle, value: int, _append: bool) -> None:
    write_byte(vm, stream, value)


@outputs("writeBytes([BIIZ)V")
def write_bytes_to_stream(
    vm: VM, stream: Handle, array: Handle, offset: int, length: int, _append: bool
) -> None:
    write_bytes(vm, stream, array, offset, length)


@readers("length0()J")
def get_length(vm: VM, stream: Handle) -> int:
    return vm.host.descriptors.get_size(_get_stream_fd(vm, stream))


@readers("position0()J", "getFilePointer()J")
def get_position(vm: VM, stream: Handle) -> int:
    return vm.host.descriptors.seek(_get_stream_fd(vm, stream), 0, SEEK_CUR)


@inputs("skip0(J)J")
def skip_bytes(vm: VM, stream: Handle, count: int) -> int:
    start = get_position(vm, stream)
    return vm.host.descriptors.seek(_get_stream_fd(vm, stream), count, SEEK_CUR) - start


@inputs("available0()I")
def count_available_bytes(vm: VM, stream: Handle) -> int:
    return get_available_count(vm, _get_stream_fd(vm, stream))


@inputs("isRegularFile0(Ljava/io/FileDescriptor;)Z")
def is_regular_file(vm: VM, _stream: Handle, descriptor: Handle) -> bool:
    return descriptor["fd"] >= 0 and vm.host.descriptors.is_regular_file(descriptor["fd"])


@random_access("seek0(J)V")
def set_position(vm: VM, file: Handle, position: int) -> None:
    vm.host.descriptors.seek(_get_stream_fd(vm, file), position, SEEK_SET)


@random_access("setLength0(J)V")
def set_length(vm: VM, file: Handle, length: int) -> None:
    vm.host.descriptors.truncate(_get_stream_fd(vm, file), length)
    set_position(vm, file, min(get_position(vm, file), length))

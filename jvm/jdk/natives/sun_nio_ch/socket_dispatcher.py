"""SocketDispatcher, through which the library reads and writes both pipes and stream sockets."""

from __future__ import annotations

from jvm.jdk.blocking_io import send_interruptibly
from jvm.jdk.native_memory import get_native_bytes
from jvm.jdk.native_registry import Natives, create_io_exception
from jvm.jdk.natives.java_io.descriptors import get_fd
from jvm.jdk.natives.sun_nio_ch import file_channels
from jvm.jdk.natives.sun_nio_ch.io_status import get_io_buffers, get_io_status
from jvm.oops.handles import Handle
from jvm.throwables import JavaError, get_throwable_type
from jvm.vm import VM


def _create_read_exception(vm: VM, error: OSError) -> JavaError:
    if isinstance(error, ConnectionResetError):
        return get_throwable_type("sun/net/ConnectionResetException")("Connection reset")
    return create_io_exception(vm, error)


readers = Natives("sun/nio/ch/SocketDispatcher", on_os_error=_create_read_exception)
writers = Natives("sun/nio/ch/SocketDispatcher")

readers("read0(Ljava/io/FileDescriptor;JI)I")(file_channels.read_buffer)
readers("readv0(Ljava/io/FileDescriptor;JI)J")(file_channels.read_vectors)


@writers("write0(Ljava/io/FileDescriptor;JI)I")
def write_buffer(vm: VM, descriptor: Handle, address: int, size: int) -> int:
    return get_io_status(
        lambda: send_interruptibly(vm, get_fd(descriptor), [get_native_bytes(vm, address, size)])
    )


@writers("writev0(Ljava/io/FileDescriptor;JI)J")
def write_vectors(vm: VM, descriptor: Handle, vectors: int, count: int) -> int:
    return get_io_status(
        lambda: send_interruptibly(vm, get_fd(descriptor), get_io_buffers(vm, vectors, count))
    )

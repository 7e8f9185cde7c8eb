"""DatagramChannel, on which DatagramSocket is built too. The library passes addresses as `sockaddr` structures."""

from __future__ import annotations

from collections.abc import Callable

from jvm.host.flags import POLLIN, POLLOUT
from jvm.host.socket_addresses import (
    AF_INET,
    AF_INET6,
    SOCKADDR_IN,
    SOCKADDR_IN6,
    decode_sockaddr,
    encode_sockaddr,
)
from jvm.jdk.blocking_io import call_interruptibly
from jvm.jdk.native_memory import get_native_bytes
from jvm.jdk.native_registry import Natives
from jvm.jdk.natives.java_io.descriptors import get_fd
from jvm.jdk.natives.java_net.addresses import create_specific_socket_exception
from jvm.jdk.natives.sun_nio_ch.io_status import get_io_buffers, get_io_status
from jvm.oops.handles import Handle
from jvm.throwables import JavaError, get_throwable_type
from jvm.vm import VM


def _create_datagram_exception(vm: VM, error: OSError) -> JavaError:
    if isinstance(error, ConnectionRefusedError):  # reported by an ICMP message
        return get_throwable_type("java/net/PortUnreachableException")()
    return create_specific_socket_exception(vm, error)


channels = Natives("sun/nio/ch/DatagramChannelImpl", on_os_error=_create_datagram_exception)
dispatchers = Natives("sun/nio/ch/DatagramDispatcher", on_os_error=_create_datagram_exception)

Natives("sun/nio/ch/NativeSocketAddress").declare_constants(
    {
        "AFINET()I": AF_INET,
        "AFINET6()I": AF_INET6,
        "sizeofSockAddr4()I": SOCKADDR_IN.size,
        "sizeofSockAddr6()I": SOCKADDR_IN6.size,
        "sizeofFamily()I": 2,
        "offsetFamily()I": 0,
        "offsetSin4Port()I": 2,
        "offsetSin4Addr()I": 4,
        "offsetSin6Port()I": 2,
        "offsetSin6FlowInfo()I": 4,
        "offsetSin6Addr()I": 8,
        "offsetSin6ScopeId()I": 24,
    }
)

_MAX_PACKET_SIZE = 65536


def _transfer_datagram(vm: VM, descriptor: Handle, event: int, operation: Callable[[int], int]) -> int:
    """Return the I/O status of `operation` on the socket `descriptor`, after `event`. A datagram may be empty."""
    fd = get_fd(descriptor)
    return get_io_status(lambda: call_interruptibly(vm, fd, event, lambda: operation(fd)))


def _get_packet(vm: VM, address: int, size: int) -> memoryview:
    return get_native_bytes(vm, address, size)[:_MAX_PACKET_SIZE]


@channels("receive0(Ljava/io/FileDescriptor;JIJZ)I")
def receive_datagram(
    vm: VM, descriptor: Handle, address: int, size: int, sender_address: int, connected: bool
) -> int:
    def receive_with_sender(fd: int) -> int:
        count, sender = vm.host.sockets.receive_datagram(fd, _get_packet(vm, address, size))
        if sender.family in (AF_INET, AF_INET6):  # a socket that has been closed reports none
            sockaddr = encode_sockaddr(sender)
            get_native_bytes(vm, sender_address, len(sockaddr))[:] = sockaddr
        return count

    while True:
        try:
            return _transfer_datagram(vm, descriptor, POLLIN, receive_with_sender)
        except ConnectionRefusedError:
            if connected:
                raise


@channels("send0(Ljava/io/FileDescriptor;JIJI)I")
def send_datagram(
    vm: VM, descriptor: Handle, address: int, size: int, target_address: int, target_size: int
) -> int:
    packet = _get_packet(vm, address, size)
    target = decode_sockaddr(get_native_bytes(vm, target_address, target_size).tobytes())
    return _transfer_datagram(
        vm, descriptor, POLLOUT, lambda fd: vm.host.sockets.send_datagram(fd, packet, target)
    )


@channels("disconnect0(Ljava/io/FileDescriptor;Z)V")
def disconnect(vm: VM, descriptor: Handle, _ipv6: bool) -> None:
    vm.host.sockets.disconnect(get_fd(descriptor))


@dispatchers("read0(Ljava/io/FileDescriptor;JI)I")
def read_datagram(vm: VM, descriptor: Handle, address: int, size: int) -> int:
    packet = _get_packet(vm, address, size)
    return _transfer_datagram(
        vm, descriptor, POLLIN, lambda fd: vm.host.sockets.receive_datagram(fd, packet)[0]
    )


@dispatchers("write0(Ljava/io/FileDescriptor;JI)I")
def write_datagram(vm: VM, descriptor: Handle, address: int, size: int) -> int:
    packet = _get_packet(vm, address, size)
    return _transfer_datagram(
        vm, descriptor, POLLOUT, lambda fd: vm.host.sockets.send_datagram(fd, packet, None)
    )


@dispatchers("readv0(Ljava/io/FileDescriptor;JI)J")
def read_vectors(vm: VM, descriptor: Handle, vectors: int, count: int) -> int:
    buffers = get_io_buffers(vm, vectors, count)
    return _transfer_datagram(vm, descriptor, POLLIN, lambda fd: vm.host.descriptors.read(fd, buffers))


@dispatchers("writev0(Ljava/io/FileDescriptor;JI)J")
def write_vectors(vm: VM, descriptor: Handle, vectors: int, count: int) -> int:
    buffers = get_io_buffers(vm, vectors, count)
    return _transfer_datagram(vm, descriptor, POLLOUT, lambda fd: vm.host.descriptors.write(fd, buffers))


@dispatchers("dup0(Ljava/io/FileDescriptor;Ljava/io/FileDescriptor;)V")
def replace_descriptor(vm: VM, source: Handle, target: Handle) -> None:
    vm.host.descriptors.replace(get_fd(source), get_fd(target))

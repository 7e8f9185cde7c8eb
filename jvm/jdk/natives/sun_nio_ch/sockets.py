"""Net: creating, binding and connecting Internet sockets, for both channels and java.net."""

from __future__ import annotations

from jvm.host import errno
from jvm.host.flags import POLLOUT
from jvm.host.socket_addresses import AF_INET, AF_INET6
from jvm.host.sockets import SOCK_DGRAM, SOCK_STREAM
from jvm.jdk.blocking_io import call_interruptibly
from jvm.jdk.native_registry import Natives
from jvm.jdk.natives.java_io.descriptors import get_available_count, get_fd
from jvm.jdk.natives.java_net.addresses import (
    convert_for_socket,
    convert_from_socket,
    create_inet_address,
    create_inet_socket_address,
    create_specific_socket_exception,
    read_inet_address,
    uses_ipv6,
)
from jvm.jdk.natives.sun_nio_ch.io_status import get_io_status
from jvm.jdk.natives.sun_nio_ch.socket_calls import accept_connection, connect_socket, raise_pending_error
from jvm.oops.handles import Handle
from jvm.vm import VM

natives = Natives("sun/nio/ch/Net", on_os_error=create_specific_socket_exception)
transfers = Natives("sun/nio/ch/Net")  # whose failures are plain IOExceptions
asynchronous = Natives(
    "sun/nio/ch/UnixAsynchronousSocketChannelImpl", on_os_error=create_specific_socket_exception
)

natives.declare_no_ops("initIDs()V")
natives("isIPv6Available0()Z")(uses_ipv6)

# The capabilities of Linux.
natives.declare_constants(
    {
        "isReusePortAvailable0()Z": True,
        "isExclusiveBindAvailable()I": -1,
        "shouldShutdownWriteBeforeClose0()Z": False,
        "shouldSetBothIPv4AndIPv6Options0()Z": True,
        "canIPv6SocketJoinIPv4Group0()Z": True,
        "canJoin6WithIPv4Group0()Z": False,
        "canUseIPv6OptionsWithIPv4LocalAddress0()Z": True,
    }
)


@natives("socket0(ZZZZ)I")
def create_socket(vm: VM, ipv6: bool, is_stream: bool, reuse_address: bool, _fast_loopback: bool) -> int:
    family, socket_type = AF_INET6 if ipv6 else AF_INET, SOCK_STREAM if is_stream else SOCK_DGRAM
    return vm.descriptors.open(
        lambda: vm.host.sockets.create(family, socket_type, reuse_address=reuse_address)
    )


@natives("bind0(Ljava/io/FileDescriptor;ZZLjava/net/InetAddress;I)V")
def bind(vm: VM, descriptor: Handle, ipv6: bool, _exclusive: bool, address: Handle, port: int) -> None:
    vm.host.sockets.bind(
        get_fd(descriptor), convert_for_socket(vm, read_inet_address(address, port), ipv6=ipv6)
    )


@natives("listen(Ljava/io/FileDescriptor;I)V")
def listen(vm: VM, descriptor: Handle, backlog: int) -> None:
    vm.host.sockets.listen(get_fd(descriptor), backlog)


@natives("connect0(ZLjava/io/FileDescriptor;Ljava/net/InetAddress;I)I")
def connect(vm: VM, ipv6: bool, descriptor: Handle, address: Handle, port: int) -> int:
    return connect_socket(
        vm, get_fd(descriptor), convert_for_socket(vm, read_inet_address(address, port), ipv6=ipv6)
    )


asynchronous("checkConnect(I)V")(raise_pending_error)


@transfers("accept(Ljava/io/FileDescriptor;Ljava/io/FileDescriptor;[Ljava/net/InetSocketAddress;)I")
def accept(vm: VM, listener: Handle, descriptor: Handle, peers: Handle) -> int:
    return accept_connection(
        vm,
        listener,
        descriptor,
        peers,
        lambda peer: create_inet_socket_address(vm, convert_from_socket(peer)),
    )


@natives("shutdown(Ljava/io/FileDescriptor;I)V")
def shut_down(vm: VM, descriptor: Handle, directions: int) -> None:
    try:
        vm.host.sockets.shut_down(get_fd(descriptor), directions)
    except OSError as error:
        if error.errno != errno.ENOTCONN:
            raise


@natives("localPort(Ljava/io/FileDescriptor;)I")
def get_local_port(vm: VM, descriptor: Handle) -> int:
    return convert_from_socket(vm.host.sockets.get_local_address(get_fd(descriptor))).port


@natives("localInetAddress(Ljava/io/FileDescriptor;)Ljava/net/InetAddress;")
def get_local_address(vm: VM, descriptor: Handle) -> Handle:
    return create_inet_address(vm, convert_from_socket(vm.host.sockets.get_local_address(get_fd(descriptor))))


@natives("remotePort(Ljava/io/FileDescriptor;)I")
def get_remote_port(vm: VM, descriptor: Handle) -> int:
    return convert_from_socket(vm.host.sockets.get_peer_address(get_fd(descriptor))).port


@natives("remoteInetAddress(Ljava/io/FileDescriptor;)Ljava/net/InetAddress;")
def get_remote_address(vm: VM, descriptor: Handle) -> Handle:
    return create_inet_address(vm, convert_from_socket(vm.host.sockets.get_peer_address(get_fd(descriptor))))


@natives("available(Ljava/io/FileDescriptor;)I")
def count_available_bytes(vm: VM, descriptor: Handle) -> int:
    return get_available_count(vm, get_fd(descriptor))


@transfers("sendOOB(Ljava/io/FileDescriptor;B)I")
def send_urgent_byte(vm: VM, descriptor: Handle, byte: int) -> int:
    fd = get_fd(descriptor)
    return get_io_status(
        lambda: call_interruptibly(vm, fd, POLLOUT, lambda: vm.host.sockets.send_urgent_byte(fd, byte & 0xFF))
    )

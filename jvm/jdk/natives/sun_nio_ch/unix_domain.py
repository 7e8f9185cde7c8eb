"""Unix-domain sockets, whose addresses are paths."""

from __future__ import annotations

from jvm.host.socket_addresses import AF_UNIX, SocketAddress
from jvm.host.sockets import SOCK_STREAM
from jvm.jdk.native_registry import Natives
from jvm.jdk.natives.java_io.descriptors import get_fd
from jvm.jdk.natives.java_net.addresses import SocketException, create_specific_socket_exception
from jvm.jdk.natives.sun_nio_ch.socket_calls import accept_connection, connect_socket
from jvm.oops.handles import Handle
from jvm.vm import VM

natives = Natives("sun/nio/ch/UnixDomainSockets", on_os_error=create_specific_socket_exception)

_MAX_PATH_LENGTH = 106


def _create_address(path: Handle) -> SocketAddress:
    if path.length > _MAX_PATH_LENGTH:
        raise SocketException("Unix domain path too long")
    return SocketAddress(AF_UNIX, path.view_bytes().tobytes())


@natives("init()Z")
def is_supported(vm: VM) -> bool:
    return vm.host.sockets.supports_family(AF_UNIX)


@natives("socket0()I")
def create_socket(vm: VM) -> int:
    return vm.descriptors.open(lambda: vm.host.sockets.create(AF_UNIX, SOCK_STREAM))


@natives("bind0(Ljava/io/FileDescriptor;[B)V")
def bind(vm: VM, descriptor: Handle, path: Handle) -> None:
    vm.host.sockets.bind(get_fd(descriptor), _create_address(path))


@natives("connect0(Ljava/io/FileDescriptor;[B)I")
def connect(vm: VM, descriptor: Handle, path: Handle) -> int:
    return connect_socket(vm, get_fd(descriptor), _create_address(path))


@natives("accept0(Ljava/io/FileDescriptor;Ljava/io/FileDescriptor;[Ljava/lang/Object;)I")
def accept(vm: VM, listener: Handle, descriptor: Handle, peers: Handle) -> int:
    return accept_connection(vm, listener, descriptor, peers, lambda peer: peer.address)


@natives("localAddress0(Ljava/io/FileDescriptor;)[B")
def get_local_path(vm: VM, descriptor: Handle) -> bytes:
    return vm.host.sockets.get_local_address(get_fd(descriptor)).address

"""System.inheritedChannel: standard input, if that is a socket."""

from __future__ import annotations

from contextlib import suppress

from jvm.host.flags import O_RDONLY, O_RDWR, O_WRONLY
from jvm.host.socket_addresses import AF_INET, AF_INET6, AF_UNIX, SocketAddress
from jvm.host.sockets import SO_TYPE, SOCK_DGRAM, SOCK_STREAM
from jvm.jdk.native_registry import Natives
from jvm.jdk.natives.java_net.addresses import convert_from_socket, create_inet_address
from jvm.jdk.platform_locale import encode_platform_string
from jvm.oops.handles import Handle
from jvm.vm import VM

natives = Natives("sun/nio/ch/InheritedChannel")
natives.declare_no_ops("initIDs()V")

# The constants of InheritedChannel, which differ from the system's.
_UNKNOWN = -1
_TYPES = {SOCK_STREAM: 1, SOCK_DGRAM: 2}
_FAMILIES = {AF_INET: 1, AF_INET6: 2, AF_UNIX: 3}
_OPEN_FLAGS = {1: O_RDONLY, 2: O_WRONLY, 3: O_RDWR}


@natives("dup(I)I")
def duplicate_descriptor(vm: VM, fd: int) -> int:
    return vm.descriptors.open(lambda: vm.host.descriptors.duplicate(fd))


@natives("dup2(II)V")
def replace_descriptor(vm: VM, source_fd: int, target_fd: int) -> None:
    vm.host.descriptors.replace(source_fd, target_fd)


@natives("open0(Ljava/lang/String;I)I")
def open_file(vm: VM, path: str, mode: int) -> int:
    return vm.descriptors.open(
        lambda: vm.host.files.open(encode_platform_string(vm, path), _OPEN_FLAGS[mode])
    )


@natives("close0(I)V")
def close(vm: VM, fd: int) -> None:
    vm.descriptors.close(fd)


@natives("soType0(I)I")
def get_socket_type(vm: VM, fd: int) -> int:
    with suppress(OSError):
        return _TYPES.get(vm.host.sockets.get_option(fd, SO_TYPE), _UNKNOWN)
    return _UNKNOWN


@natives("addressFamily(I)I")
def get_address_family(vm: VM, fd: int) -> int:
    return _FAMILIES.get(vm.host.sockets.get_local_address(fd).family, _UNKNOWN)


def _find_peer(vm: VM, fd: int) -> SocketAddress | None:
    with suppress(OSError):
        return vm.host.sockets.get_peer_address(fd)
    return None


@natives("isConnected(I)Z")
def is_connected(vm: VM, fd: int) -> bool:
    return _find_peer(vm, fd) is not None


@natives("inetPeerAddress0(I)Ljava/net/InetAddress;")
def get_peer_address(vm: VM, fd: int) -> Handle | None:
    return create_inet_address(vm, convert_from_socket(peer)) if (peer := _find_peer(vm, fd)) else None


@natives("peerPort0(I)I")
def get_peer_port(vm: VM, fd: int) -> int:
    return convert_from_socket(peer).port if (peer := _find_peer(vm, fd)) else -1


@natives("unixPeerAddress0(I)[B")
def get_peer_path(vm: VM, fd: int) -> bytes | None:
    return peer.address if (peer := _find_peer(vm, fd)) else None

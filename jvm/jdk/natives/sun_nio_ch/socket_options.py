"""Net: socket options and multicast groups. The library passes an IPv4 address as an int."""

from __future__ import annotations

from jvm.host.sockets import IP_TOS, IPV6_MULTICAST_IF, Membership
from jvm.jdk.native_registry import Natives
from jvm.jdk.natives.java_io.descriptors import get_fd
from jvm.jdk.natives.java_net.addresses import create_socket_exception
from jvm.oops.handles import Handle
from jvm.vm import VM

natives = Natives("sun/nio/ch/Net", on_os_error=create_socket_exception)


@natives("getIntOption0(Ljava/io/FileDescriptor;ZII)I")
def get_option(vm: VM, descriptor: Handle, _convert: bool, level: int, option: int) -> int:
    return vm.host.sockets.get_option(get_fd(descriptor), (level, option))


@natives("setIntOption0(Ljava/io/FileDescriptor;ZIIIZ)V")
def set_option(
    vm: VM, descriptor: Handle, convert: bool, level: int, option: int, value: int, _ipv6: bool
) -> None:
    if (level, option) == IP_TOS and convert:
        value &= 0xFE  # the lowest bit is reserved
    vm.host.sockets.set_option(get_fd(descriptor), (level, option), value)


def _create_ipv4_membership(group: int, interface: int, source: int | None) -> Membership:
    source_address = None if source is None else source.to_bytes(4, signed=True)
    return Membership(group.to_bytes(4, signed=True), interface & 0xFFFF_FFFF, source_address)


def _create_ipv6_membership(group: Handle, interface: int, source: Handle | None) -> Membership:
    return Membership(
        group.view_bytes().tobytes(), interface, source.view_bytes().tobytes() if source else None
    )


@natives("joinOrDrop4(ZLjava/io/FileDescriptor;III)I")
def join_or_drop_ipv4_group(
    vm: VM, join: bool, descriptor: Handle, group: int, interface: int, source: int
) -> int:
    membership = _create_ipv4_membership(group, interface, source or None)
    vm.host.sockets.change_membership(get_fd(descriptor), "join" if join else "drop", membership)
    return 0


@natives("blockOrUnblock4(ZLjava/io/FileDescriptor;III)I")
def block_ipv4_source(
    vm: VM, block: bool, descriptor: Handle, group: int, interface: int, source: int
) -> int:
    membership = _create_ipv4_membership(group, interface, source)
    vm.host.sockets.change_membership(get_fd(descriptor), "block" if block else "unblock", membership)
    return 0


@natives("joinOrDrop6(ZLjava/io/FileDescriptor;[BI[B)I")
def join_or_drop_ipv6_group(
    vm: VM, join: bool, descriptor: Handle, group: Handle, interface: int, source: Handle | None
) -> int:
    membership = _create_ipv6_membership(group, interface, source)
    vm.host.sockets.change_membership(get_fd(descriptor), "join" if join else "drop", membership)
    return 0


@natives("blockOrUnblock6(ZLjava/io/FileDescriptor;[BI[B)I")
def block_ipv6_source(
    vm: VM, block: bool, descriptor: Handle, group: Handle, interface: int, source: Handle
) -> int:
    membership = _create_ipv6_membership(group, interface, source)
    vm.host.sockets.change_membership(get_fd(descriptor), "block" if block else "unblock", membership)
    return 0


@natives("setInterface4(Ljava/io/FileDescriptor;I)V")
def set_ipv4_interface(vm: VM, descriptor: Handle, address: int) -> None:
    vm.host.sockets.set_multicast_interface(get_fd(descriptor), address.to_bytes(4, signed=True))


@natives("getInterface4(Ljava/io/FileDescriptor;)I")
def get_ipv4_interface(vm: VM, descriptor: Handle) -> int:
    return int.from_bytes(vm.host.sockets.get_multicast_interface(get_fd(descriptor)), signed=True)


@natives("setInterface6(Ljava/io/FileDescriptor;I)V")
def set_ipv6_interface(vm: VM, descriptor: Handle, index: int) -> None:
    vm.host.sockets.set_option(get_fd(descriptor), IPV6_MULTICAST_IF, index)


@natives("getInterface6(Ljava/io/FileDescriptor;)I")
def get_ipv6_interface(vm: VM, descriptor: Handle) -> int:
    return vm.host.sockets.get_option(get_fd(descriptor), IPV6_MULTICAST_IF)

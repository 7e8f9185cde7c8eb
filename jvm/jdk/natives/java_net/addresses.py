"""Conversions between Java's Internet addresses and the host's, and the exceptions of sockets."""

from __future__ import annotations

from jvm.host import errno
from jvm.host.socket_addresses import AF_INET, AF_INET6, SocketAddress
from jvm.oops.handles import Handle
from jvm.throwables import JavaError, get_throwable_type
from jvm.vm import VM

SocketException = get_throwable_type("java/net/SocketException")

_IPV4_MAPPED_PREFIX = bytes(10) + b"\xff\xff"

_EXCEPTIONS = {
    errno.EPROTO: "ProtocolException",
    errno.EHOSTUNREACH: "NoRouteToHostException",
    **dict.fromkeys((errno.ECONNREFUSED, errno.ETIMEDOUT, errno.ENOTCONN), "ConnectException"),
    **dict.fromkeys((errno.EADDRINUSE, errno.EADDRNOTAVAIL, errno.EACCES), "BindException"),
}


def create_specific_socket_exception(vm: VM, error: OSError) -> JavaError:
    """Return the exception of java.net that corresponds to the number of `error`."""
    return get_throwable_type(f"java/net/{_EXCEPTIONS.get(error.errno or 0, 'SocketException')}")(
        error.strerror
    )


def create_socket_exception(vm: VM, error: OSError) -> JavaError:
    return SocketException(error.strerror)


def uses_ipv6(vm: VM) -> bool:
    prefers_ipv4 = vm.load_boot_class("java/lang/Boolean").get_method("getBoolean")(
        "java.net.preferIPv4Stack"
    )
    return not prefers_ipv4 and vm.host.sockets.supports_family(AF_INET6)


def create_ip_address(address: bytes, port: int = 0, scope_id: int = 0) -> SocketAddress:
    """Return the socket address for `address`, whose length of 4 or 16 bytes gives the family."""
    return SocketAddress(AF_INET if len(address) == 4 else AF_INET6, address, port, scope_id)


def read_inet_address(inet_address: Handle, port: int = 0) -> SocketAddress:
    """Return the socket address for the InetAddress `inet_address` and `port`."""
    if inet_address.klass.name == "java/net/Inet4Address":
        return create_ip_address(inet_address["holder"]["address"].to_bytes(4, signed=True), port)
    holder = inet_address["holder6"]
    return create_ip_address(holder["ipaddress"].view_bytes().tobytes(), port, holder["scope_id"])


def convert_for_socket(vm: VM, address: SocketAddress, *, ipv6: bool) -> SocketAddress:
    """Return `address` in the family of a socket. An `ipv6` socket takes an IPv4 address in its mapped form."""
    if not ipv6 and address.family == AF_INET6:
        raise SocketException(vm.release.ipv6_unavailable_message)
    if ipv6 and address.family == AF_INET:
        mapped = _IPV4_MAPPED_PREFIX + address.address if any(address.address) else bytes(16)
        return address._replace(family=AF_INET6, address=mapped)
    return address


def convert_from_socket(address: SocketAddress) -> SocketAddress:
    """Return the `address` that a socket has reported, with a mapped IPv4 address in its short form."""
    if address.family not in (AF_INET, AF_INET6):
        raise SocketException("Protocol family unavailable")
    return create_ip_address(
        address.address.removeprefix(_IPV4_MAPPED_PREFIX), address.port, address.scope_id
    )


def create_inet_address(vm: VM, address: SocketAddress, host_name: str | None = None) -> Handle:
    """Return an InetAddress for `address` and `host_name`."""
    if address.family == AF_INET:
        return vm.load_boot_class("java/net/Inet4Address").construct_instance(
            "(Ljava/lang/String;[B)V", host_name, address.address
        )
    scope_id = address.scope_id or -1  # Java's value for none
    return vm.load_boot_class("java/net/Inet6Address").construct_instance(
        "(Ljava/lang/String;[BI)V", host_name, address.address, scope_id
    )


def create_inet_socket_address(vm: VM, address: SocketAddress) -> Handle:
    """Return an InetSocketAddress for `address`."""
    klass = vm.load_boot_class("java/net/InetSocketAddress")
    return klass.construct_instance(
        "(Ljava/net/InetAddress;I)V", create_inet_address(vm, address), address.port
    )

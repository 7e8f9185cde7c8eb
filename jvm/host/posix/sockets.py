"""Implements `jvm.host.sockets`. The class library owns the descriptors, so most calls bypass Python's objects."""

from __future__ import annotations

import ctypes
import errno
import os
import socket
import struct
from contextlib import suppress

from jvm.host import sockets
from jvm.host.posix.errors import create_host_error
from jvm.host.posix.libc import call_libc, get_buffer_arguments
from jvm.host.posix.streams import replace_fd
from jvm.host.socket_addresses import AF_INET6, SOCKADDR_IN6, SocketAddress, decode_sockaddr, encode_sockaddr
from jvm.host.sockets import Membership, MembershipChange, SocketOption
lazy from jvm.host.posix.abi import Abi

_SOCKADDR_STORAGE_SIZE = 128
_NO_USER_ID = 0xFFFF_FFFF

# The option for each change of a membership.
_IPV4_GROUP_OPTIONS = {"join": sockets.IP_ADD_MEMBERSHIP, "drop": sockets.IP_DROP_MEMBERSHIP}
_IPV6_GROUP_OPTIONS = {"join": sockets.IPV6_JOIN_GROUP, "drop": sockets.IPV6_LEAVE_GROUP}
_IPV4_SOURCE_OPTIONS = {
    "join": sockets.IP_ADD_SOURCE_MEMBERSHIP,
    "drop": sockets.IP_DROP_SOURCE_MEMBERSHIP,
    "block": sockets.IP_BLOCK_SOURCE,
    "unblock": sockets.IP_UNBLOCK_SOURCE,
}
_IPV6_SOURCE_OPTIONS = {
    "join": sockets.MCAST_JOIN_SOURCE_GROUP,
    "drop": sockets.MCAST_LEAVE_SOURCE_GROUP,
    "block": sockets.MCAST_BLOCK_SOURCE,
    "unblock": sockets.MCAST_UNBLOCK_SOURCE,
}

_INT = struct.Struct("i")
_LINGER = struct.Struct("ii")  # whether it is enabled, and the seconds
_IPV6_MREQ = struct.Struct("16sI")  # group and interface


class PosixSockets:
    """No `fd` is a standard stream: System.inheritedChannel works on a duplicate."""

    def __init__(self, abi: Abi) -> None:
        self._abi = abi

    def _call_with_address_result(self, name: str, *arguments: object) -> tuple[int, SocketAddress]:
        """Return the result and the address of the C function `name`, which fills a `sockaddr` after `arguments`."""
        buffer, size = (
            ctypes.create_string_buffer(_SOCKADDR_STORAGE_SIZE),
            ctypes.c_uint(_SOCKADDR_STORAGE_SIZE),
        )
        result = call_libc(name, *arguments, buffer, ctypes.byref(size))
        return result, decode_sockaddr(self._abi.decode_sockaddr(buffer.raw[: size.value]))

    def _encode_address(self, address: SocketAddress) -> bytes:
        return self._abi.encode_sockaddr(encode_sockaddr(address))

    def _get_address_arguments(self, address: SocketAddress | None) -> tuple[bytes | None, int]:
        return (sockaddr := self._encode_address(address), len(sockaddr)) if address else (None, 0)

    def _read_option(self, fd: int, option: SocketOption, size: int) -> bytes:
        buffer = ctypes.create_string_buffer(size)
        call_libc(
            "getsockopt", fd, *self._abi.encode_option(option), buffer, ctypes.byref(ctypes.c_uint(size))
        )
        return buffer.raw

    def _write_option(self, fd: int, option: SocketOption, value: bytes) -> None:
        call_libc("setsockopt", fd, *self._abi.encode_option(option), value, len(value))

    def supports_family(self, family: int) -> bool:
        try:
            with socket.socket(self._abi.encode_family(family)) as probe:
                if family == AF_INET6:
                    probe.bind(("::1", 0))  # this fails if IPv6 is disabled
        except OSError:
            return False
        return True

    def supports_option(self, option: SocketOption) -> bool:
        try:
            with socket.socket() as probe:
                self.get_option(probe.fileno(), option)
        except OSError:
            return False
        return True

    def create(self, family: int, socket_type: int, *, reuse_address: bool = False) -> int:
        with socket.socket(self._abi.encode_family(family), socket_type) as new_socket:
            fd = new_socket.fileno()
            if family == AF_INET6:
                self.set_option(fd, sockets.IPV6_V6ONLY, False)
            if reuse_address:
                self.set_option(fd, sockets.SO_REUSEADDR, True)
            if socket_type == sockets.SOCK_DGRAM:
                self._set_datagram_defaults(fd, family)
            return new_socket.detach()

    def _set_datagram_defaults(self, fd: int, family: int) -> None:
        with suppress(OSError):  # a kernel without these options receives only the joined groups anyway
            self.set_option(fd, sockets.IP_MULTICAST_ALL, False)
            self.set_option(fd, sockets.IPV6_MULTICAST_ALL, False)
        if family == AF_INET6:
            self.set_option(fd, sockets.IPV6_MULTICAST_HOPS, 1)

    def bind(self, fd: int, address: SocketAddress) -> None:
        call_libc("bind", fd, *self._get_address_arguments(address))

    def listen(self, fd: int, backlog: int) -> None:
        call_libc("listen", fd, backlog)

    def accept(self, fd: int) -> tuple[int, SocketAddress]:
        while True:
            with suppress(ConnectionAbortedError):  # that client has disconnected already
                connection_fd, peer = self._call_with_address_result("accept", fd)
                os.set_inheritable(connection_fd, False)
                os.set_blocking(connection_fd, True)  # on BSD it has the mode of `fd`
                return connection_fd, peer

    def connect(self, fd: int, address: SocketAddress) -> None:
        call_libc("connect", fd, *self._get_address_arguments(address))

    def disconnect(self, fd: int) -> None:
        call_libc("connect", fd, bytes(SOCKADDR_IN6.size), SOCKADDR_IN6.size)  # to AF_UNSPEC

    def shut_down(self, fd: int, directions: int) -> None:
        call_libc("shutdown", fd, directions)

    def replace_with_closed_socket(self, fd: int) -> None:
        local_end, peer_end = socket.socketpair()
        with local_end, peer_end:
            replace_fd(local_end.fileno(), fd)

    def receive_datagram(self, fd: int, buffer: memoryview) -> tuple[int, SocketAddress]:
        return self._call_with_address_result("recvfrom", fd, *get_buffer_arguments(buffer), 0)

    def send_datagram(self, fd: int, data: memoryview, target: SocketAddress | None) -> int:
        return call_libc(
            "sendto", fd, bytes(data), ctypes.c_size_t(len(data)), 0, *self._get_address_arguments(target)
        )

    def send_urgent_byte(self, fd: int, byte: int) -> int:
        return call_libc("send", fd, bytes([byte]), ctypes.c_size_t(1), socket.MSG_OOB)

    def get_local_address(self, fd: int) -> SocketAddress:
        return self._call_with_address_result("getsockname", fd)[1]

    def get_peer_address(self, fd: int) -> SocketAddress:
        return self._call_with_address_result("getpeername", fd)[1]

    def get_peer_credentials(self, fd: int) -> tuple[int, int]:
        layout = self._abi.peer_credentials
        user_id, group_id = layout.unpack(self._read_option(fd, sockets.SO_PEERCRED, layout.size))
        if user_id == _NO_USER_ID:
            raise create_host_error(errno.ENOTCONN)
        return user_id, group_id

    def get_option(self, fd: int, option: SocketOption) -> int:
        if option == sockets.SO_LINGER:
            is_enabled, seconds = _LINGER.unpack(self._read_option(fd, option, _LINGER.size))
            return int(seconds) if is_enabled else -1
        return self._abi.decode_option_value(option, *_INT.unpack(self._read_option(fd, option, _INT.size)))

    def set_option(self, fd: int, option: SocketOption, value: int) -> None:
        if option == sockets.SO_LINGER:
            self._write_option(fd, option, _LINGER.pack(value >= 0, max(value, 0)))
        else:
            self._write_option(fd, option, _INT.pack(self._abi.encode_option_value(option, value)))

    def change_membership(self, fd: int, change: MembershipChange, membership: Membership) -> None:
        group, interface, source = membership
        if len(group) == 4 and source is None:
            options, request = _IPV4_GROUP_OPTIONS, group + interface.to_bytes(4)
        elif source is None:
            options, request = _IPV6_GROUP_OPTIONS, _IPV6_MREQ.pack(group, interface)
        elif len(group) == 4:
            options = _IPV4_SOURCE_OPTIONS
            request = self._abi.pack_ipv4_source_request(group, interface.to_bytes(4), source)
        else:
            sockaddrs = (self._encode_address(SocketAddress(AF_INET6, each)) for each in (group, source))
            options, request = _IPV6_SOURCE_OPTIONS, self._abi.pack_ipv6_source_request(interface, *sockaddrs)
        self._write_option(fd, options[change], request)

    def get_multicast_interface(self, fd: int) -> bytes:
        return self._read_option(fd, sockets.IP_MULTICAST_IF, 4)

    def set_multicast_interface(self, fd: int, address: bytes) -> None:
        self._write_option(fd, sockets.IP_MULTICAST_IF, address)

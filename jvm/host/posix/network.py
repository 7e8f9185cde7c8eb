"""Implements `jvm.host.network`."""

from __future__ import annotations

import ctypes
import errno
import fcntl
import socket
import struct
from typing import NamedTuple

from asm.virtual_memory import libc
from jvm.host.network import IFF_BROADCAST, InterfaceAddress
from jvm.host.posix.errors import create_host_error
from jvm.host.posix.libc import call_libc
from jvm.host.socket_addresses import AF_INET, AF_INET6, SOCKADDR_IN6, SocketAddress, decode_sockaddr
lazy from jvm.host.posix.abi import Abi
lazy from jvm.host.posix.tasks import PosixTasks
lazy from jvm.host.tasks import Task

_ECHO_PORT = 7
_UNREACHABLE = (errno.ENETUNREACH, errno.EHOSTUNREACH, errno.EAFNOSUPPORT, errno.EADDRNOTAVAIL, errno.EINVAL)
_IFREQ = struct.Struct("16s24s")  # the interface's name, and the result


class _InterfaceEntry(NamedTuple):
    """An entry of `getifaddrs`. Each address is the kernel's `sockaddr`, padded to the size of one for IPv6."""

    name: bytes
    flags: int
    address: bytes
    netmask: bytes
    broadcast: bytes


class _IfAddrs(ctypes.Structure):
    _fields_ = (
        ("next", ctypes.c_void_p),
        ("name", ctypes.c_char_p),
        ("flags", ctypes.c_uint),
        ("address", ctypes.c_void_p),
        ("netmask", ctypes.c_void_p),
        ("broadcast", ctypes.c_void_p),
    )


class PosixNetwork:
    def __init__(self, tasks: PosixTasks, abi: Abi) -> None:
        self._tasks, self._abi = tasks, abi

    def start_lookup(self, name: bytes, family: int) -> Task[tuple[SocketAddress, ...]]:
        return self._tasks.start(lambda: self._look_up_addresses(name, family))

    def _look_up_addresses(self, name: bytes, requested_family: int) -> tuple[SocketAddress, ...]:
        results = socket.getaddrinfo(
            name, None, self._abi.encode_family(requested_family), socket.SOCK_STREAM
        )
        return tuple(
            SocketAddress(
                self._abi.decode_family(int(family)),
                socket.inet_pton(family, str(text)),
                scope_id=int(ipv6_fields[-1]) if ipv6_fields else 0,
            )
            for family, _, _, _, (text, _, *ipv6_fields) in results
        )

    def start_reverse_lookup(self, address: SocketAddress) -> Task[str]:
        return self._tasks.start(
            lambda: socket.getnameinfo((_format_address(address), 0), socket.NI_NAMEREQD)[0]
        )

    def start_reachability_test(
        self, target: SocketAddress, source: SocketAddress | None, timeout_ms: int, hop_limit: int
    ) -> Task[bool]:
        return self._tasks.start(lambda: _is_reachable(target, source, timeout_ms, hop_limit))

    def list_interface_addresses(self) -> tuple[InterfaceAddress, ...]:
        addresses = []
        for entry in self._list_entries():
            sockaddr = self._abi.decode_sockaddr(entry.address)
            family, address, _, _ = decode_sockaddr(sockaddr)
            if family in (AF_INET, AF_INET6):
                # These two have the family of `address`, which BSD may leave out of a netmask.
                netmask, broadcast = (
                    decode_sockaddr(sockaddr[:2] + each[2:]).address
                    for each in (entry.netmask, entry.broadcast)
                )
                has_broadcast = entry.flags & IFF_BROADCAST and family == AF_INET
                prefix_length = int.from_bytes(netmask).bit_count()
                addresses.append(
                    InterfaceAddress(entry.name, address, prefix_length, broadcast if has_broadcast else None)
                )
        return tuple(addresses)

    def _list_entries(self) -> list[_InterfaceEntry]:
        entries, first_entry = [], ctypes.c_void_p()
        call_libc("getifaddrs", ctypes.byref(first_entry))
        pointer = first_entry.value
        while pointer:
            entry = _IfAddrs.from_address(pointer)
            sockaddrs = map(self._read_sockaddr, (entry.address, entry.netmask, entry.broadcast))
            entries.append(_InterfaceEntry(entry.name, entry.flags, *sockaddrs))
            pointer = entry.next
        libc.freeifaddrs(first_entry)
        return entries

    def _read_sockaddr(self, pointer: int | None) -> bytes:
        size = self._abi.get_sockaddr_size(ctypes.string_at(pointer, 2)) if pointer else 0
        return ctypes.string_at(pointer or 0, size).ljust(SOCKADDR_IN6.size, b"\0")

    def get_interface_index(self, name: bytes) -> int:
        if index := call_libc("if_nametoindex", name):
            return index
        raise create_host_error(errno.ENODEV)

    def get_interface_flags(self, name: bytes) -> int:
        host_flags = struct.unpack_from("H", _query_interface(name, self._abi.interface_flags_request))[0]
        return self._abi.decode_interface_flags(host_flags)

    def get_mtu(self, name: bytes) -> int:
        return int(struct.unpack_from("i", _query_interface(name, self._abi.interface_mtu_request))[0])

    def get_hardware_address(self, name: bytes) -> bytes | None:
        device_name = name.partition(b":")[0]  # an alias has the address of its device
        if not (entries := [entry for entry in self._list_entries() if entry.name == device_name]):
            raise create_host_error(errno.ENODEV)
        addresses = (self._abi.decode_link_address(entry.address) for entry in entries)
        return next((address[:6] for address in addresses if address and any(address)), None)

    def get_ephemeral_port_range(self) -> tuple[int, int]:
        raise create_host_error(errno.ENOSYS)  # the class library has defaults


def _get_host_family(address: SocketAddress) -> int:
    return socket.AF_INET6 if address.family == AF_INET6 else socket.AF_INET


def _format_address(address: SocketAddress) -> str:
    return socket.inet_ntop(_get_host_family(address), address.address)


def _is_reachable(
    target: SocketAddress, source: SocketAddress | None, timeout_ms: int, hop_limit: int
) -> bool:
    """Connect to the echo port of `target`, since ICMP needs privileges. A refusal is a response too."""
    is_ipv6 = target.family == AF_INET6
    ipv6_fields = (0, target.scope_id) if is_ipv6 else ()
    with socket.socket(_get_host_family(target)) as probe:
        if hop_limit and is_ipv6:
            probe.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_UNICAST_HOPS, hop_limit)
        elif hop_limit:
            probe.setsockopt(socket.IPPROTO_IP, socket.IP_TTL, hop_limit)
        if source:
            probe.bind((_format_address(source), 0, *ipv6_fields))
        probe.settimeout(timeout_ms / 1e3)
        try:
            probe.connect((_format_address(target), _ECHO_PORT, *ipv6_fields))
        except TimeoutError, BlockingIOError:
            return False
        except OSError as error:
            if error.errno not in (errno.ECONNREFUSED, *_UNREACHABLE):
                raise
            return error.errno == errno.ECONNREFUSED
    return True


def _query_interface(name: bytes, request: int) -> bytes:
    """Return the result of the ioctl `request` for the interface `name`."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        return bytes(_IFREQ.unpack(fcntl.ioctl(probe, request, _IFREQ.pack(name, b"")))[1])

"""Socket addresses, and their encoding as Linux's `sockaddr`, which the class library uses for datagrams."""

from __future__ import annotations

import struct
from typing import NamedTuple

AF_UNSPEC, AF_UNIX, AF_INET, AF_INET6 = 0, 1, 2, 10

SOCKADDR_IN = struct.Struct("=H2s4s8x")  # family, port and address
SOCKADDR_IN6 = struct.Struct("=H2s4x16sI")  # family, port, flow label, address and scope id
_SOCKADDR_UN = struct.Struct("=H108s")  # family and path


class SocketAddress(NamedTuple):
    family: int
    address: bytes = b""  # 4 bytes for AF_INET, 16 for AF_INET6, and a path for AF_UNIX
    port: int = 0
    scope_id: int = 0


def encode_sockaddr(socket_address: SocketAddress) -> bytes:
    """Return the `sockaddr` for `socket_address`."""
    family, address, port, scope_id = socket_address
    if family == AF_UNIX:
        return _SOCKADDR_UN.pack(family, address)
    if family == AF_INET:
        return SOCKADDR_IN.pack(family, port.to_bytes(2), address)
    return SOCKADDR_IN6.pack(family, port.to_bytes(2), address, scope_id)


def decode_sockaddr(sockaddr: bytes) -> SocketAddress:
    """Return the address in `sockaddr`. For an unknown family, only the family is decoded."""
    family = int.from_bytes(sockaddr[:2], "little")
    if family == AF_UNIX:
        return SocketAddress(family, sockaddr[2:].partition(b"\0")[0])
    if family == AF_INET:
        _, port, address = SOCKADDR_IN.unpack_from(sockaddr)
        return SocketAddress(family, address, int.from_bytes(port))
    if family == AF_INET6:
        _, port, address, scope_id = SOCKADDR_IN6.unpack_from(sockaddr)
        return SocketAddress(family, address, int.from_bytes(port), scope_id)
    return SocketAddress(family)

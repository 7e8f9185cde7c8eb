"""Sockets."""

from __future__ import annotations

from typing import Literal, NamedTuple, Protocol

from jvm.host.socket_addresses import SocketAddress

SOCK_STREAM, SOCK_DGRAM = 1, 2

type SocketOption = tuple[int, int]  # the level and the option's number

SO_REUSEADDR, SO_TYPE, SO_ERROR, SO_BROADCAST, SO_SNDBUF, SO_RCVBUF = (
    (1, 2),
    (1, 3),
    (1, 4),
    (1, 6),
    (1, 7),
    (1, 8),
)
SO_KEEPALIVE, SO_OOBINLINE, SO_LINGER, SO_REUSEPORT, SO_PEERCRED = (1, 9), (1, 10), (1, 13), (1, 15), (1, 17)
SO_INCOMING_NAPI_ID = 1, 56
IP_TOS, IP_MTU_DISCOVER, IP_MULTICAST_IF, IP_MULTICAST_TTL = (0, 1), (0, 10), (0, 32), (0, 33)
IP_MULTICAST_LOOP, IP_ADD_MEMBERSHIP, IP_DROP_MEMBERSHIP, IP_MULTICAST_ALL = (
    (0, 34),
    (0, 35),
    (0, 36),
    (0, 49),
)
IP_UNBLOCK_SOURCE, IP_BLOCK_SOURCE = (0, 37), (0, 38)
IP_ADD_SOURCE_MEMBERSHIP, IP_DROP_SOURCE_MEMBERSHIP = (0, 39), (0, 40)
IPV6_MULTICAST_IF, IPV6_MULTICAST_HOPS, IPV6_MULTICAST_LOOP = (41, 17), (41, 18), (41, 19)
IPV6_JOIN_GROUP, IPV6_LEAVE_GROUP, IPV6_MTU_DISCOVER = (41, 20), (41, 21), (41, 23)
IPV6_V6ONLY, IPV6_MULTICAST_ALL, IPV6_TCLASS = (41, 26), (41, 29), (41, 67)
MCAST_BLOCK_SOURCE, MCAST_UNBLOCK_SOURCE = (41, 43), (41, 44)
MCAST_JOIN_SOURCE_GROUP, MCAST_LEAVE_SOURCE_GROUP = (41, 46), (41, 47)
TCP_NODELAY, TCP_KEEPIDLE, TCP_KEEPINTVL, TCP_KEEPCNT, TCP_QUICKACK = (6, 1), (6, 4), (6, 5), (6, 6), (6, 12)

type MembershipChange = Literal["join", "drop", "block", "unblock"]


class Membership(NamedTuple):
    """The membership of a socket in a multicast group."""

    group: bytes  # an IPv4 or IPv6 address
    interface: int  # for IPv4 its address as an unsigned number, and for IPv6 its index
    source: bytes | None = None  # the one sender that the change applies to


class Sockets(Protocol):
    """An operation blocks the whole VM unless its socket is ready or non-blocking."""

    def supports_family(self, family: int) -> bool:
        """Return whether sockets of the AF_ constant `family` are usable."""

    def supports_option(self, option: SocketOption) -> bool:
        """Return whether a TCP socket has `option`."""

    def create(self, family: int, socket_type: int, *, reuse_address: bool = False) -> int:
        """Return a new socket with Java's defaults: IPv6 also carries IPv4, and only joined groups are received."""

    def bind(self, fd: int, address: SocketAddress) -> None:
        """Bind `fd` to the local `address`."""

    def listen(self, fd: int, backlog: int) -> None:
        """Let `fd` queue up to `backlog` connections."""

    def accept(self, fd: int) -> tuple[int, SocketAddress]:
        """Return the descriptor and the peer's address of the next connection to `fd`."""

    def connect(self, fd: int, address: SocketAddress) -> None:
        """Connect `fd` to `address`. A non-blocking socket may raise EINPROGRESS."""

    def disconnect(self, fd: int) -> None:
        """Remove the peer of the datagram socket `fd`."""

    def shut_down(self, fd: int, directions: int) -> None:
        """End the input (`directions` 0), the output (1) or both (2) of `fd`."""

    def replace_with_closed_socket(self, fd: int) -> None:
        """Close the file of `fd`, and keep its number allocated for a socket that never blocks."""

    def receive_datagram(self, fd: int, buffer: memoryview) -> tuple[int, SocketAddress]:
        """Fill `buffer` with the next datagram of `fd`. Return the byte count and the sender."""

    def send_datagram(self, fd: int, data: memoryview, target: SocketAddress | None) -> int:
        """Send `data` through `fd` to `target`, or else to its peer. Return the byte count."""

    def send_urgent_byte(self, fd: int, byte: int) -> int:
        """Send `byte` through `fd` as out-of-band data. Return the byte count."""

    def get_local_address(self, fd: int) -> SocketAddress:
        """Return the address to which `fd` is bound."""

    def get_peer_address(self, fd: int) -> SocketAddress:
        """Return the address to which `fd` is connected."""

    def get_peer_credentials(self, fd: int) -> tuple[int, int]:
        """Return the user id and the group id of the peer of the Unix-domain socket `fd`."""

    def get_option(self, fd: int, option: SocketOption) -> int:
        """Return `option` of `fd`, as `set_option` takes it."""

    def set_option(self, fd: int, option: SocketOption, value: int) -> None:
        """Set `option` of `fd` to `value`. SO_LINGER is in seconds, or -1 for off."""

    def change_membership(self, fd: int, change: MembershipChange, membership: Membership) -> None:
        """Apply `change` to `membership` of `fd`."""

    def get_multicast_interface(self, fd: int) -> bytes:
        """Return the address of the interface through which `fd` sends IPv4 multicasts."""

    def set_multicast_interface(self, fd: int, address: bytes) -> None:
        """Make `fd` send IPv4 multicasts through the interface with `address`."""

"""Name lookup, reachability and network interfaces."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from jvm.host.socket_addresses import SocketAddress
from jvm.host.tasks import Task

IFF_UP, IFF_BROADCAST, IFF_LOOPBACK, IFF_POINTOPOINT = 0x1, 0x2, 0x8, 0x10
IFF_RUNNING, IFF_MULTICAST = 0x40, 0x1000


class InterfaceAddress(NamedTuple):
    interface_name: bytes  # `eth0`, or an alias such as `eth0:1`
    address: bytes
    prefix_length: int
    broadcast: bytes | None


class Network(Protocol):
    def start_lookup(self, name: bytes, family: int) -> Task[tuple[SocketAddress, ...]]:
        """Find the addresses of the host `name` in `family`, or in any for AF_UNSPEC."""

    def start_reverse_lookup(self, address: SocketAddress) -> Task[str]:
        """Find the host name of `address`."""

    def start_reachability_test(
        self, target: SocketAddress, source: SocketAddress | None, timeout_ms: int, hop_limit: int
    ) -> Task[bool]:
        """Test whether `target` responds to `source` within `timeout_ms`. A `hop_limit` of 0 is the default."""

    def list_interface_addresses(self) -> tuple[InterfaceAddress, ...]:
        """Return the IPv4 and IPv6 addresses of all interfaces."""

    def get_interface_index(self, name: bytes) -> int:
        """Return the index of the interface `name`."""

    def get_interface_flags(self, name: bytes) -> int:
        """Return the IFF_ bits of the interface `name`."""

    def get_mtu(self, name: bytes) -> int:
        """Return the maximum transmission unit of the interface `name`."""

    def get_hardware_address(self, name: bytes) -> bytes | None:
        """Return the MAC address of the interface `name`, or None if it has none."""

    def get_ephemeral_port_range(self) -> tuple[int, int]:
        """Return the lowest and the highest port that the system assigns by itself."""

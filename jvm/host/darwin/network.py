"""The range of ephemeral ports."""

from __future__ import annotations

from jvm.host.darwin.sysctl import read_sysctl_number
from jvm.host.posix.network import PosixNetwork


class DarwinNetwork(PosixNetwork):
    def get_ephemeral_port_range(self) -> tuple[int, int]:
        ports = [read_sysctl_number(b"net.inet.ip.portrange." + end) for end in (b"first", b"last")]
        return min(ports), max(ports)

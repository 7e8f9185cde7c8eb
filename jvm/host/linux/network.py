"""The range of ephemeral ports."""

from __future__ import annotations

from jvm.host.linux.proc_fs import read_proc_file
from jvm.host.posix.network import PosixNetwork


class LinuxNetwork(PosixNetwork):
    def get_ephemeral_port_range(self) -> tuple[int, int]:
        lowest, highest = map(int, read_proc_file("sys/net/ipv4/ip_local_port_range").split())
        return lowest, highest

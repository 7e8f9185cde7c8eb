"""Translation between the boundary's numbers and structures, which are x86-64 Linux's, and those of a kernel."""

from __future__ import annotations

import os
import struct
from collections.abc import Mapping

from jvm.host import flags
lazy from jvm.host.error_table import LINUX_ERRORS
lazy from jvm.host.sockets import SO_RCVBUF, SO_SNDBUF, SocketOption

_ACCESS_MODE_MASK = 3  # O_RDONLY, O_WRONLY and O_RDWR are the same everywhere
_OPEN_FLAG_NAMES = (
    *("O_CREAT", "O_EXCL", "O_TRUNC", "O_APPEND", "O_NONBLOCK"),
    *("O_DSYNC", "O_SYNC", "O_DIRECT", "O_DIRECTORY", "O_NOFOLLOW"),
)


class Abi:
    """The translation for a Linux kernel. A subclass describes another kernel.

    `encode_...` converts to the kernel's form, and `decode_...` converts from it.
    """

    interface_flags_request, interface_mtu_request = 0x8913, 0x8921  # SIOCGIFFLAGS and SIOCGIFMTU
    peer_credentials = struct.Struct("4xII")  # the user id and the group id in the value of SO_PEERCRED

    def __init__(self, open_flags: Mapping[str, int] = vars(os)) -> None:
        """`open_flags` has the kernel's O_ constants by name. They differ even between Linux's architectures."""
        self._open_flags = [(getattr(flags, name), open_flags.get(name, 0)) for name in _OPEN_FLAG_NAMES]

    def encode_open_flags(self, linux_flags: int) -> int:
        """Return the kernel's flags for `linux_flags`. Linux's O_SYNC has two bits, so each flag must match in full."""
        host_flags = linux_flags & _ACCESS_MODE_MASK
        for linux_flag, host_flag in self._open_flags:
            if linux_flags & linux_flag == linux_flag:
                host_flags |= host_flag
        return host_flags

    def decode_errno(self, host_number: int) -> int:
        return host_number

    def decode_error(self, error: OSError) -> None:
        """Set the number of `error` to Linux's, and its message too unless it is specific. Its class stays correct."""
        if (host_number := error.errno) is not None:
            error.errno = self.decode_errno(host_number)
            if error.errno in LINUX_ERRORS and error.strerror == os.strerror(host_number):
                error.strerror = LINUX_ERRORS[error.errno][1]
            error.args = error.errno, error.strerror  # from which a copy is made

    def encode_signal(self, linux_number: int) -> int:
        """Return the kernel's number for the signal `linux_number`. Raise EINVAL if it has no such signal."""
        return linux_number

    def decode_signal(self, host_number: int) -> int:
        return host_number

    def encode_family(self, linux_family: int) -> int:
        return linux_family

    def decode_family(self, host_family: int) -> int:
        return host_family

    def encode_sockaddr(self, linux_sockaddr: bytes) -> bytes:
        return linux_sockaddr

    def decode_sockaddr(self, host_sockaddr: bytes) -> bytes:
        return host_sockaddr

    def get_sockaddr_size(self, header: bytes) -> int:
        """Return the size of the `sockaddr` from `getifaddrs` whose first two bytes are `header`."""
        return {2: 16, 10: 28, 17: 20}.get(header[0], len(header))  # AF_INET, AF_INET6 and AF_PACKET

    def decode_link_address(self, host_sockaddr: bytes) -> bytes | None:
        """Return the hardware address in `host_sockaddr`, or None if it is not of the link layer's family."""
        return host_sockaddr[12 : 12 + host_sockaddr[11]] if host_sockaddr[0] == 17 else None  # sockaddr_ll

    def decode_interface_flags(self, host_flags: int) -> int:
        return host_flags

    def encode_option(self, linux_option: SocketOption) -> SocketOption:
        """Return the kernel's level and number for `linux_option`. Raise ENOPROTOOPT if it has no such option."""
        return linux_option

    def encode_option_value(self, linux_option: SocketOption, value: int) -> int:
        return value

    def decode_option_value(self, linux_option: SocketOption, value: int) -> int:
        return (
            value // 2 if linux_option in (SO_SNDBUF, SO_RCVBUF) else value
        )  # Linux doubles the size that is set

    def pack_ipv4_source_request(self, group: bytes, interface: bytes, source: bytes) -> bytes:
        """Return the `ip_mreq_source` for the addresses `group`, `interface` and `source`."""
        return group + interface + source

    def pack_ipv6_source_request(self, interface: int, group: bytes, source: bytes) -> bytes:
        """Return the `group_source_req` for the index `interface` and the kernel's `sockaddr`s `group` and `source`."""
        return struct.pack("I4x128s128s", interface, group, source)

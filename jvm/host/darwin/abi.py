"""The numbers and structures of XNU, which are the same on both of its architectures."""

from __future__ import annotations

import errno
import struct

from jvm.host import sockets
from jvm.host.errno import EIO
from jvm.host.error_table import LINUX_ERRORS
from jvm.host.network import IFF_MULTICAST
from jvm.host.posix.abi import Abi
from jvm.host.posix.errors import create_host_error
from jvm.host.signals import SIGNAL_NUMBERS
from jvm.host.socket_addresses import AF_INET6
from jvm.host.sockets import SocketOption

# <sys/errno.h>. The other numbers up to 34 are Linux's. An error that Linux lacks has the name of the nearest one.
_ERROR_NAMES = {
    11: "EDEADLK", 35: "EAGAIN", 36: "EINPROGRESS", 37: "EALREADY", 38: "ENOTSOCK", 39: "EDESTADDRREQ",
    40: "EMSGSIZE", 41: "EPROTOTYPE", 42: "ENOPROTOOPT", 43: "EPROTONOSUPPORT", 44: "ESOCKTNOSUPPORT",
    45: "EOPNOTSUPP", 46: "EPFNOSUPPORT", 47: "EAFNOSUPPORT", 48: "EADDRINUSE", 49: "EADDRNOTAVAIL", 50: "ENETDOWN",
    51: "ENETUNREACH", 52: "ENETRESET", 53: "ECONNABORTED", 54: "ECONNRESET", 55: "ENOBUFS", 56: "EISCONN",
    57: "ENOTCONN", 58: "ESHUTDOWN", 59: "ETOOMANYREFS", 60: "ETIMEDOUT", 61: "ECONNREFUSED", 62: "ELOOP",
    63: "ENAMETOOLONG", 64: "EHOSTDOWN", 65: "EHOSTUNREACH", 66: "ENOTEMPTY", 67: "EAGAIN", 68: "EUSERS",
    69: "EDQUOT", 70: "ESTALE", 71: "EREMOTE", 77: "ENOLCK", 78: "ENOSYS", 79: "EINVAL", 80: "EACCES", 81: "EACCES",
    84: "EOVERFLOW", 85: "ENOEXEC", 86: "ENOEXEC", 87: "ENOEXEC", 88: "ENOEXEC", 89: "ECANCELED", 90: "EIDRM",
    91: "ENOMSG", 92: "EILSEQ", 93: "ENODATA", 94: "EBADMSG", 95: "EMULTIHOP", 96: "ENODATA", 97: "ENOLINK",
    98: "ENOSR", 99: "ENOSTR", 100: "EPROTO", 101: "ETIME", 102: "EOPNOTSUPP", 104: "ENOTRECOVERABLE",
    105: "EOWNERDEAD", 107: "EACCES",
}  # fmt: skip
_LINUX_ERRNOS = {name: number for number, (name, _) in LINUX_ERRORS.items()}
_LAST_COMMON_ERRNO = 34

# <sys/signal.h>, from 1.
_SIGNAL_NAMES = (
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "EMT", "FPE", "KILL", "BUS", "SEGV", "SYS", "PIPE", "ALRM", "TERM",
    "URG", "STOP", "TSTP", "CONT", "CHLD", "TTIN", "TTOU", "IO", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "INFO",
    "USR1", "USR2",
)  # fmt: skip
_SIGNALS = {
    SIGNAL_NUMBERS[name]: number for number, name in enumerate(_SIGNAL_NAMES, 1) if name in SIGNAL_NUMBERS
}
_LINUX_SIGNALS = {number: linux_number for linux_number, number in _SIGNALS.items()}

_AF_INET6, _AF_LINK = 30, 18
_IFF_MULTICAST, _COMMON_INTERFACE_FLAGS = 0x8000, 0x3FF
_IP_PMTUDISC_DO = 2  # Linux's value of IP_MTU_DISCOVER that forbids fragmentation

_SOL_SOCKET, _SOL_LOCAL, _IP, _IPV6, _TCP = 0xFFFF, 0, 0, 41, 6
_OPTIONS = {
    sockets.SO_REUSEADDR: (_SOL_SOCKET, 0x4),
    sockets.SO_KEEPALIVE: (_SOL_SOCKET, 0x8),
    sockets.SO_BROADCAST: (_SOL_SOCKET, 0x20),
    sockets.SO_OOBINLINE: (_SOL_SOCKET, 0x100),
    sockets.SO_REUSEPORT: (_SOL_SOCKET, 0x200),
    sockets.SO_SNDBUF: (_SOL_SOCKET, 0x1001),
    sockets.SO_RCVBUF: (_SOL_SOCKET, 0x1002),
    sockets.SO_ERROR: (_SOL_SOCKET, 0x1007),
    sockets.SO_TYPE: (_SOL_SOCKET, 0x1008),
    sockets.SO_LINGER: (_SOL_SOCKET, 0x1080),  # SO_LINGER_SEC, since SO_LINGER is in clock ticks
    sockets.SO_PEERCRED: (_SOL_LOCAL, 1),  # LOCAL_PEERCRED
    sockets.IP_TOS: (_IP, 3),
    sockets.IP_MULTICAST_IF: (_IP, 9),
    sockets.IP_MULTICAST_TTL: (_IP, 10),
    sockets.IP_MULTICAST_LOOP: (_IP, 11),
    sockets.IP_ADD_MEMBERSHIP: (_IP, 12),
    sockets.IP_DROP_MEMBERSHIP: (_IP, 13),
    sockets.IP_MTU_DISCOVER: (_IP, 28),  # IP_DONTFRAG
    sockets.IP_ADD_SOURCE_MEMBERSHIP: (_IP, 70),
    sockets.IP_DROP_SOURCE_MEMBERSHIP: (_IP, 71),
    sockets.IP_BLOCK_SOURCE: (_IP, 72),
    sockets.IP_UNBLOCK_SOURCE: (_IP, 73),
    sockets.IPV6_MULTICAST_IF: (_IPV6, 9),
    sockets.IPV6_MULTICAST_HOPS: (_IPV6, 10),
    sockets.IPV6_MULTICAST_LOOP: (_IPV6, 11),
    sockets.IPV6_JOIN_GROUP: (_IPV6, 12),
    sockets.IPV6_LEAVE_GROUP: (_IPV6, 13),
    sockets.IPV6_V6ONLY: (_IPV6, 27),
    sockets.IPV6_TCLASS: (_IPV6, 36),
    sockets.IPV6_MTU_DISCOVER: (_IPV6, 62),  # IPV6_DONTFRAG
    sockets.MCAST_JOIN_SOURCE_GROUP: (_IPV6, 82),
    sockets.MCAST_LEAVE_SOURCE_GROUP: (_IPV6, 83),
    sockets.MCAST_BLOCK_SOURCE: (_IPV6, 84),
    sockets.MCAST_UNBLOCK_SOURCE: (_IPV6, 85),
    sockets.TCP_NODELAY: (_TCP, 1),
    sockets.TCP_KEEPIDLE: (_TCP, 0x10),  # TCP_KEEPALIVE
    sockets.TCP_KEEPINTVL: (_TCP, 0x101),
    sockets.TCP_KEEPCNT: (_TCP, 0x102),
}
_MTU_DISCOVER_OPTIONS = sockets.IP_MTU_DISCOVER, sockets.IPV6_MTU_DISCOVER


class DarwinAbi(Abi):
    interface_flags_request, interface_mtu_request = 0xC020_6911, 0xC020_6933
    peer_credentials = struct.Struct("4xI4xI60x")  # struct xucred, whose first group is the effective one

    def decode_errno(self, host_number: int) -> int:
        if name := _ERROR_NAMES.get(host_number):
            return _LINUX_ERRNOS[name]
        return host_number if host_number <= _LAST_COMMON_ERRNO else EIO

    def encode_signal(self, linux_number: int) -> int:
        if linux_number and linux_number not in _SIGNALS:
            raise create_host_error(errno.EINVAL)
        return _SIGNALS.get(linux_number, 0)

    def decode_signal(self, host_number: int) -> int:
        return _LINUX_SIGNALS.get(host_number, host_number)

    def encode_family(self, linux_family: int) -> int:
        return _AF_INET6 if linux_family == AF_INET6 else linux_family

    def decode_family(self, host_family: int) -> int:
        return AF_INET6 if host_family == _AF_INET6 else host_family

    def encode_sockaddr(self, linux_sockaddr: bytes) -> bytes:
        """BSD has a byte for the size and a byte for the family, where Linux has two bytes for the family."""
        return bytes([len(linux_sockaddr), self.encode_family(linux_sockaddr[0])]) + linux_sockaddr[2:]

    def decode_sockaddr(self, host_sockaddr: bytes) -> bytes:
        return host_sockaddr and bytes([self.decode_family(host_sockaddr[1]), 0]) + host_sockaddr[2:]

    def get_sockaddr_size(self, header: bytes) -> int:
        return header[0]

    def decode_link_address(self, host_sockaddr: bytes) -> bytes | None:
        family, name_size, address_size = struct.unpack_from("xB3xBB", host_sockaddr)  # sockaddr_dl
        return host_sockaddr[8 + name_size :][:address_size] if family == _AF_LINK else None

    def decode_interface_flags(self, host_flags: int) -> int:
        return host_flags & _COMMON_INTERFACE_FLAGS | (IFF_MULTICAST if host_flags & _IFF_MULTICAST else 0)

    def encode_option(self, linux_option: SocketOption) -> SocketOption:
        if linux_option not in _OPTIONS:
            raise create_host_error(errno.ENOPROTOOPT)
        return _OPTIONS[linux_option]

    def encode_option_value(self, linux_option: SocketOption, value: int) -> int:
        return int(value == _IP_PMTUDISC_DO) if linux_option in _MTU_DISCOVER_OPTIONS else value

    def decode_option_value(self, linux_option: SocketOption, value: int) -> int:
        if linux_option == sockets.SO_ERROR:
            return self.decode_errno(value)
        return _IP_PMTUDISC_DO if value and linux_option in _MTU_DISCOVER_OPTIONS else value

    def pack_ipv4_source_request(self, group: bytes, interface: bytes, source: bytes) -> bytes:
        return group + source + interface

    def pack_ipv6_source_request(self, interface: int, group: bytes, source: bytes) -> bytes:
        return struct.pack("I128s128s", interface, group, source)  # the header packs it to 4 bytes

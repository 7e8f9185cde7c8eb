"""Datagram sockets on macOS."""

from __future__ import annotations

from jvm.host.posix.libc import call_libc
from jvm.host.posix.sockets import PosixSockets
from jvm.host.sockets import SO_SNDBUF

_MAX_DATAGRAM_SIZE = 65535
_SAE_ASSOCID_ANY = _SAE_CONNID_ANY = 0


class DarwinSockets(PosixSockets):
    def _set_datagram_defaults(self, fd: int, family: int) -> None:
        super()._set_datagram_defaults(fd, family)
        self.set_option(fd, SO_SNDBUF, _MAX_DATAGRAM_SIZE)  # it limits a datagram, to 9216 bytes by default

    def disconnect(self, fd: int) -> None:
        call_libc("disconnectx", fd, _SAE_ASSOCID_ANY, _SAE_CONNID_ANY)

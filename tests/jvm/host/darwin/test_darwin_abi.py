"""The translation for macOS. On Linux it would be the identity, so XNU's numbers are data here."""

import copy
import errno
import json
import os
import signal
import socket
import struct
import sys
from pathlib import Path

import pytest

from jvm.host import flags, sockets
from jvm.host.darwin import processes
from jvm.host.darwin.abi import DarwinAbi
from jvm.host.darwin.host import DarwinHost
from jvm.host.errno import create_os_error
from jvm.host.error_table import LINUX_ERRORS
from jvm.host.network import IFF_LOOPBACK, IFF_MULTICAST, IFF_RUNNING, IFF_UP
from jvm.host.posix.errors import ErrorTranslator
from jvm.host.signals import SIGNAL_NUMBERS
from jvm.host.socket_addresses import (
    AF_INET,
    AF_INET6,
    AF_UNIX,
    SocketAddress,
    decode_sockaddr,
    encode_sockaddr,
)

XNU = json.loads(Path(__file__).with_name("xnu_constants.json").read_text())
ABI = DarwinAbi(XNU["open_flags"])
OPTION_ALIASES = {
    "SO_LINGER": "SO_LINGER_SEC",
    "SO_PEERCRED": "LOCAL_PEERCRED",
    "IP_MTU_DISCOVER": "IP_DONTFRAG",
    "IPV6_MTU_DISCOVER": "IPV6_DONTFRAG",
    "TCP_KEEPIDLE": "TCP_KEEPALIVE",
}


@pytest.mark.skipif(sys.platform != "darwin", reason="compares the data with this system")
def test_data_is_that_of_macos():
    for key, module in ("errors", errno), ("signals", signal), ("open_flags", os), ("socket_options", socket):
        assert {name: getattr(module, name, value) for name, value in XNU[key].items()} == XNU[key]


@pytest.mark.skipif(sys.platform != "linux", reason="compares the table with this system")
def test_error_table_is_that_of_linux():
    assert {
        getattr(errno, name): (name, os.strerror(number)) for number, (name, _) in LINUX_ERRORS.items()
    } == LINUX_ERRORS


def test_every_error_has_a_linux_number():
    linux_numbers = {name: number for number, (name, _) in LINUX_ERRORS.items()}
    assert {name: ABI.decode_errno(XNU["errors"][name]) for name in linux_numbers} == linux_numbers
    assert ABI.decode_errno(XNU["errors"]["ENOTSUP"]) == linux_numbers["EOPNOTSUPP"]
    assert ABI.decode_errno(XNU["errors"]["ENOATTR"]) == linux_numbers["ENODATA"]
    assert {ABI.decode_errno(number) for number in XNU["errors"].values()} <= LINUX_ERRORS.keys()


@pytest.mark.parametrize(
    ("message", "expected_message"), [(os.strerror(60), "Connection timed out"), ("a specific cause",) * 2]
)
def test_error_leaves_a_topic_with_the_linux_number_and_message(message, expected_message):
    class Topic:
        def fail(self):
            raise TimeoutError(XNU["errors"]["ETIMEDOUT"], message)

    with pytest.raises(TimeoutError) as raised:
        ErrorTranslator(Topic(), ABI.decode_error).fail()
    for error in raised.value, copy.copy(raised.value):
        assert (error.errno, error.strerror) == (110, expected_message)


def test_core_creates_linux_errors_on_macos(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    error = create_os_error(115)
    assert (type(error), error.errno, error.strerror) == (BlockingIOError, 115, "Operation now in progress")


def test_signals():
    for name, number in SIGNAL_NUMBERS.items():
        if host_number := XNU["signals"].get(f"SIG{name}"):
            assert (ABI.encode_signal(number), ABI.decode_signal(host_number)) == (host_number, number)
    with pytest.raises(OSError, match="Invalid argument"):
        ABI.encode_signal(SIGNAL_NUMBERS["PWR"])


def test_open_flags():
    host_flags = XNU["open_flags"] | {"O_DIRECT": 0}
    host_flags["O_SYNC"] |= host_flags["O_DSYNC"]  # as on Linux, the one includes the other
    assert {name: ABI.encode_open_flags(getattr(flags, name) | flags.O_RDWR) for name in host_flags} == {
        name: flag | 2 for name, flag in host_flags.items()
    }


@pytest.mark.parametrize(
    "name", [name for name, value in vars(sockets).items() if name.isupper() and type(value) is tuple]
)
def test_socket_option(name):
    level, _ = option = getattr(sockets, name)
    if number := XNU["socket_options"].get(OPTION_ALIASES.get(name, name)):
        assert ABI.encode_option(option) == (
            0 if name == "SO_PEERCRED" else {1: 0xFFFF}.get(level, level),
            number,
        )
    else:
        with pytest.raises(OSError, match="Protocol not available"):
            ABI.encode_option(option)


def test_socket_option_values():
    assert ABI.decode_option_value(sockets.SO_ERROR, XNU["errors"]["ECONNREFUSED"]) == 111
    assert ABI.decode_option_value(sockets.SO_ERROR, 0) == 0
    assert ABI.decode_option_value(sockets.SO_SNDBUF, 8192) == 8192
    assert [ABI.encode_option_value(sockets.IP_MTU_DISCOVER, value) for value in (0, 2)] == [0, 1]
    assert [ABI.decode_option_value(sockets.IP_MTU_DISCOVER, value) for value in (0, 1)] == [0, 2]


@pytest.mark.parametrize(
    ("address", "sockaddr"),
    [
        (SocketAddress(AF_INET, b"\x7f\0\0\1", 80), b"\x10\x02\0\x50\x7f\0\0\1" + bytes(8)),
        (SocketAddress(AF_INET6, b"\1" * 16, 80, 4), b"\x1c\x1e\0\x50\0\0\0\0" + b"\1" * 16 + b"\4\0\0\0"),
        (SocketAddress(AF_UNIX, b"/tmp/s"), b"\x6e\x01/tmp/s".ljust(110, b"\0")),
    ],
)
def test_sockaddr(address, sockaddr):
    assert ABI.encode_sockaddr(encode_sockaddr(address)) == sockaddr
    assert decode_sockaddr(ABI.decode_sockaddr(sockaddr)) == address


def test_interface_structures():
    assert ABI.decode_link_address(b"\x14\x12\x04\0\x06\x03\x06\0en0ABCDEF\0\0\0") == b"ABCDEF"
    assert ABI.decode_link_address(b"\x10\x02".ljust(16, b"\0")) is None
    assert ABI.decode_interface_flags(0x8049) == IFF_UP | IFF_LOOPBACK | IFF_RUNNING | IFF_MULTICAST
    assert ABI.decode_interface_flags(0x1000) == 0  # IFF_LINK0
    assert ABI.pack_ipv4_source_request(b"grou", b"intf", b"sour") == b"grousourintf"
    assert len(ABI.pack_ipv6_source_request(1, b"", b"")) == 260
    assert ABI.peer_credentials.unpack(struct.pack("IIh16I", 0, 501, 2, 20, *range(15))) == (501, 20)


def test_command_line_keeps_spaces_and_empty_arguments(monkeypatch):
    data = b"\3\0\0\0/bin/echo\0\0\0echo\0a b\0\0HOME=/Users/ada\0"
    monkeypatch.setattr(processes, "read_sysctl", lambda *_: data)
    monkeypatch.setattr(processes, "read_sysctl_number", lambda _: len(data))
    host = DarwinHost()
    assert host.processes.get_command_line(1) == (b"echo", b"a b", b"")
    host.close()

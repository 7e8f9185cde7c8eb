"""Address conversions against Python's own, and lookups against a mock resolver."""

import ipaddress
import socket
from contextlib import closing
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jvm.host.factory import create_host
from jvm.host.socket_addresses import decode_sockaddr, encode_sockaddr
from jvm.jdk.natives.java_net import name_lookup
from jvm.jdk.natives.java_net.addresses import convert_for_socket, convert_from_socket, create_ip_address


@settings(derandomize=True, max_examples=100)
@given(st.ip_addresses(), st.integers(0, 0xFFFF), st.booleans())
def test_address_round_trips_through_sockaddr(address, port, ipv6):
    ipv6 |= address.version == 6
    sockaddr = encode_sockaddr(convert_for_socket(None, create_ip_address(address.packed, port), ipv6=ipv6))
    expected = getattr(address, "ipv4_mapped", None) or address
    if ipv6 and address.is_unspecified and expected is address:
        expected = ipaddress.ip_address("::")  # so that a server accepts both protocols
    assert convert_from_socket(decode_sockaddr(sockaddr)) == create_ip_address(expected.packed, port)


@pytest.fixture
def look_up(monkeypatch):
    def resolve_name(name, *_):
        if name != b"known":
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        v4, v6 = (socket.AF_INET, 0, 0, "", ("127.0.0.1", 0)), (socket.AF_INET6, 0, 0, "", ("::1", 0, 0, 0))
        return [v6, v4, v4]

    monkeypatch.setattr(socket, "getaddrinfo", resolve_name)
    monkeypatch.setattr(name_lookup, "wait_for_task", lambda vm, task: vm.host.tasks.take_result(task))
    monkeypatch.setattr(
        name_lookup,
        "create_inet_address",
        lambda _vm, result, _name: str(ipaddress.ip_address(result.address)),
    )
    with closing(create_host()) as host:
        yield lambda name, policy: name_lookup.look_up_addresses(
            SimpleNamespace(host=host), None, name, policy
        )


def test_lookup_orders_by_policy_and_drops_duplicates(look_up):
    assert look_up("known", 0b0111) == ["127.0.0.1", "::1"]
    assert look_up("known", 0b1011) == look_up("known", 0b0011) == ["::1", "127.0.0.1"]


def test_unknown_host_is_named(look_up):
    with pytest.raises(name_lookup.UnknownHostException, match="other: Name or service not known"):
        look_up("other", 0b0111)

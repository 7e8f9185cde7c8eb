"""InetAddress: name lookup and reachability."""

from __future__ import annotations

from jvm.host.socket_addresses import AF_INET, AF_INET6, AF_UNSPEC
from jvm.jdk.blocking_io import wait_for_task
from jvm.jdk.native_registry import Natives
from jvm.jdk.natives.java_net.addresses import create_inet_address, create_ip_address, uses_ipv6
from jvm.jdk.platform_locale import encode_platform_string
from jvm.oops.handles import Handle
from jvm.throwables import get_throwable_type
from jvm.vm import VM

addresses = Natives("java/net/InetAddress", "java/net/Inet4Address", "java/net/Inet6Address")
resolvers = Natives("java/net/Inet4AddressImpl", "java/net/Inet6AddressImpl")

addresses.declare_no_ops("init()V")
addresses("isIPv6Supported()Z")(uses_ipv6)

UnknownHostException = get_throwable_type("java/net/UnknownHostException")

_IPV4, _IPV6, _IPV4_FIRST, _IPV6_FIRST = 1, 2, 4, 8  # the bits of a LookupPolicy
_FAMILIES = {_IPV4: AF_INET, _IPV6: AF_INET6}


@addresses("isIPv4Available()Z")
def is_ipv4_available(vm: VM) -> bool:
    return vm.host.sockets.supports_family(AF_INET)


@resolvers("getLocalHostName()Ljava/lang/String;")
def get_local_host_name(vm: VM, _resolver: Handle) -> str:
    return vm.host.system.get_host_name()


@resolvers("lookupAllHostAddr(Ljava/lang/String;I)[Ljava/net/InetAddress;")
def look_up_addresses(vm: VM, _resolver: Handle, name: str, policy: int) -> list[Handle]:
    """Return the distinct addresses of the host `name`, selected and ordered by the LookupPolicy bits `policy`."""
    family = _FAMILIES.get(policy & (_IPV4 | _IPV6), AF_UNSPEC)
    try:
        results = list(
            wait_for_task(vm, vm.host.network.start_lookup(encode_platform_string(vm, name), family))
        )
    except OSError as error:
        raise UnknownHostException(f"{name}: {error.strerror}") from None
    if policy & (_IPV4_FIRST | _IPV6_FIRST):
        results.sort(key=lambda result: len(result.address), reverse=bool(policy & _IPV6_FIRST))
    return [create_inet_address(vm, result, name) for result in dict.fromkeys(results)]


@resolvers("lookupAllHostAddr(Ljava/lang/String;)[Ljava/net/InetAddress;")
def look_up_ipv4_addresses(vm: VM, resolver: Handle, name: str) -> list[Handle]:
    return look_up_addresses(vm, resolver, name, _IPV4)


@resolvers("getHostByAddr([B)Ljava/lang/String;")
def look_up_host_name(vm: VM, _resolver: Handle, address: Handle) -> str:
    try:
        return wait_for_task(
            vm, vm.host.network.start_reverse_lookup(create_ip_address(address.view_bytes().tobytes()))
        )
    except OSError:
        raise UnknownHostException() from None


@resolvers("isReachable0([BII[BII)Z")
def is_reachable(
    vm: VM,
    _resolver: Handle,
    address: Handle,
    scope_id: int,
    timeout_ms: int,
    interface_address: Handle | None,
    hop_limit: int,
    _interface_scope_id: int,
) -> bool:
    target = create_ip_address(address.view_bytes().tobytes(), scope_id=max(scope_id, 0))
    source = create_ip_address(interface_address.view_bytes().tobytes()) if interface_address else None
    return wait_for_task(vm, vm.host.network.start_reachability_test(target, source, timeout_ms, hop_limit))


@resolvers("isReachable0([BI[BI)Z")
def is_reachable_by_ipv4(
    vm: VM,
    resolver: Handle,
    address: Handle,
    timeout_ms: int,
    interface_address: Handle | None,
    hop_limit: int,
) -> bool:
    return is_reachable(vm, resolver, address, 0, timeout_ms, interface_address, hop_limit, 0)

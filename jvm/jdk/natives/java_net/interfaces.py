"""The natives of NetworkInterface."""

from __future__ import annotations

from collections.abc import Callable

from jvm.host.network import (
    IFF_LOOPBACK,
    IFF_MULTICAST,
    IFF_POINTOPOINT,
    IFF_RUNNING,
    IFF_UP,
    InterfaceAddress,
)
from jvm.jdk.native_registry import Natives
from jvm.jdk.natives.java_net.addresses import (
    create_inet_address,
    create_ip_address,
    create_socket_exception,
    read_inet_address,
    uses_ipv6,
)
from jvm.jdk.platform_locale import decode_platform_string, encode_platform_string
from jvm.oops.handles import Handle
from jvm.vm import VM

natives = Natives("java/net/NetworkInterface", on_os_error=create_socket_exception)
natives.declare_no_ops("init()V")


def _list_bindings(vm: VM) -> list[InterfaceAddress]:
    """Return the interfaces' addresses in the order of `java`: IPv6 before IPv4, and each family reversed."""
    with_ipv6 = uses_ipv6(vm)
    bindings = [
        binding
        for binding in vm.host.network.list_interface_addresses()
        if with_ipv6 or len(binding.address) == 4
    ]
    return sorted(bindings, key=lambda binding: len(binding.address))[::-1]


def _get_device_name(interface_name: bytes) -> bytes:
    """Return `interface_name` without the suffix of an alias: eth0 for eth0:1."""
    return interface_name.partition(b":")[0]


def _belongs_to(binding: InterfaceAddress, name: bytes) -> bool:
    return name in (binding.interface_name, _get_device_name(binding.interface_name))


def _create_interface(
    vm: VM, name: bytes, bindings: list[InterfaceAddress], parent: Handle | None = None
) -> Handle:
    """Return the NetworkInterface `name`, with those of `bindings` that belong to it. An alias has a `parent`."""
    klass, binding_class = (
        vm.load_boot_class("java/net/NetworkInterface"),
        vm.load_boot_class("java/net/InterfaceAddress"),
    )
    interface, index = klass.construct_instance(), vm.host.network.get_interface_index(_get_device_name(name))
    bindings = [binding for binding in bindings if _belongs_to(binding, name)]
    entries = [binding_class.construct_instance() for _ in bindings]
    for entry, binding in zip(entries, bindings, strict=True):
        entry["address"] = address = create_inet_address(
            vm, create_ip_address(binding.address, scope_id=index)
        )
        entry["maskLength"] = binding.prefix_length
        if binding.broadcast:
            entry["broadcast"] = create_inet_address(vm, create_ip_address(binding.broadcast))
        if len(binding.address) == 16:
            address["holder6"]["scope_ifname"] = interface
    aliases = dict.fromkeys(binding.interface_name for binding in bindings if binding.interface_name != name)
    interface["name"] = interface["displayName"] = decode_platform_string(vm, name)
    interface["index"], interface["parent"], interface["virtual"] = index, parent, bool(parent)
    interface["bindings"] = vm.heap.new_array_of(binding_class, entries)
    interface["addrs"] = vm.heap.new_array_of(
        vm.load_boot_class("java/net/InetAddress"), [entry["address"] for entry in entries]
    )
    children = [_create_interface(vm, alias, bindings, interface) for alias in aliases]
    interface["childs"] = vm.heap.new_array_of(klass, children)
    return interface


def _find_device(vm: VM, predicate: Callable[[InterfaceAddress], bool]) -> Handle | None:
    """Return the NetworkInterface of the first address that satisfies `predicate`, or None."""
    bindings = _list_bindings(vm)
    binding = next(filter(predicate, bindings), None)
    return _create_interface(vm, _get_device_name(binding.interface_name), bindings) if binding else None


@natives("getAll()[Ljava/net/NetworkInterface;")
def get_all_interfaces(vm: VM) -> list[Handle] | None:
    bindings = _list_bindings(vm)
    device_names = dict.fromkeys(_get_device_name(binding.interface_name) for binding in reversed(bindings))
    return [_create_interface(vm, name, bindings) for name in reversed(device_names)] or None


@natives("getByName0(Ljava/lang/String;)Ljava/net/NetworkInterface;")
def find_by_name(vm: VM, name: str) -> Handle | None:
    device = _find_device(vm, lambda binding: _belongs_to(binding, encode_platform_string(vm, name)))
    candidates = [device, *device["childs"].read_elements()] if device else []
    return next(
        (interface for interface in candidates if vm.strings.read_string(interface["name"]) == name), None
    )


@natives("getByIndex0(I)Ljava/net/NetworkInterface;")
def find_by_index(vm: VM, index: int) -> Handle | None:
    get_index = vm.host.network.get_interface_index
    return _find_device(vm, lambda binding: get_index(_get_device_name(binding.interface_name)) == index)


@natives("getByInetAddress0(Ljava/net/InetAddress;)Ljava/net/NetworkInterface;")
def find_by_address(vm: VM, address: Handle) -> Handle | None:
    return _find_device(vm, lambda binding: binding.address == read_inet_address(address).address)


@natives("boundInetAddress0(Ljava/net/InetAddress;)Z")
def is_bound(vm: VM, address: Handle) -> bool:
    return any(binding.address == read_inet_address(address).address for binding in _list_bindings(vm))


def _declare_flag_test(signature: str, flags: int) -> None:
    @natives(signature)
    def has_flags(vm: VM, name: str, _index: int) -> bool:
        return vm.host.network.get_interface_flags(encode_platform_string(vm, name)) & flags == flags


_declare_flag_test("isUp0(Ljava/lang/String;I)Z", IFF_UP | IFF_RUNNING)
_declare_flag_test("isLoopback0(Ljava/lang/String;I)Z", IFF_LOOPBACK)
_declare_flag_test("isP2P0(Ljava/lang/String;I)Z", IFF_POINTOPOINT)
_declare_flag_test("supportsMulticast0(Ljava/lang/String;I)Z", IFF_MULTICAST)


@natives("getMTU0(Ljava/lang/String;I)I")
def get_mtu(vm: VM, name: str, _index: int) -> int:
    return vm.host.network.get_mtu(encode_platform_string(vm, name))


@natives("getMacAddr0([BLjava/lang/String;I)[B")
def get_hardware_address(vm: VM, _address: Handle | None, name: str, _index: int) -> bytes | None:
    return vm.host.network.get_hardware_address(encode_platform_string(vm, name))

"""The natives of jdk.net: ExtendedSocketOptions."""

from __future__ import annotations

from jvm.host import sockets
from jvm.host.sockets import SocketOption
from jvm.jdk.native_registry import Natives
from jvm.jdk.natives.java_net.addresses import create_socket_exception
from jvm.vm import VM

natives = Natives("jdk/net/LinuxSocketOptions", on_os_error=create_socket_exception)

# Keyed by whether the option is for IPv6.
_MTU_DISCOVER_OPTIONS = {False: sockets.IP_MTU_DISCOVER, True: sockets.IPV6_MTU_DISCOVER}
_FRAGMENT, _DO_NOT_FRAGMENT = 0, 2


def _declare_option(name: str, option: SocketOption, value_descriptor: str = "I") -> None:
    @natives(f"get{name}0(I){value_descriptor}")
    def get_option(vm: VM, fd: int) -> int:
        return vm.host.sockets.get_option(fd, option)

    @natives(f"set{name}0(I{value_descriptor})V")
    def set_option(vm: VM, fd: int, value: int) -> None:
        vm.host.sockets.set_option(fd, option, value)


def _declare_support_test(signature: str, option: SocketOption) -> None:
    @natives(signature)
    def is_supported(vm: VM) -> bool:
        return vm.host.sockets.supports_option(option)


_declare_option("TcpKeepAliveProbes", sockets.TCP_KEEPCNT)
_declare_option("TcpkeepAliveProbes", sockets.TCP_KEEPCNT)  # its spelling up to 21.0.1
_declare_option("TcpKeepAliveTime", sockets.TCP_KEEPIDLE)
_declare_option("TcpKeepAliveIntvl", sockets.TCP_KEEPINTVL)
_declare_option("QuickAck", sockets.TCP_QUICKACK, "Z")
_declare_option("IncomingNapiId", sockets.SO_INCOMING_NAPI_ID)
_declare_support_test("keepAliveOptionsSupported0()Z", sockets.TCP_KEEPIDLE)
_declare_support_test("quickAckSupported0()Z", sockets.TCP_QUICKACK)
_declare_support_test("incomingNapiIdSupported0()Z", sockets.SO_INCOMING_NAPI_ID)


@natives("getIpDontFragment0(IZ)Z")
def get_dont_fragment(vm: VM, fd: int, ipv6: bool) -> bool:
    return vm.host.sockets.get_option(fd, _MTU_DISCOVER_OPTIONS[ipv6]) == _DO_NOT_FRAGMENT


@natives("setIpDontFragment0(IZZ)V")
def set_dont_fragment(vm: VM, fd: int, is_enabled: bool, ipv6: bool) -> None:
    for is_ipv6 in {False, ipv6}:  # an IPv6 socket carries IPv4 too
        vm.host.sockets.set_option(
            fd, _MTU_DISCOVER_OPTIONS[is_ipv6], _DO_NOT_FRAGMENT if is_enabled else _FRAGMENT
        )


@natives("getSoPeerCred0(I)J")
def get_peer_credentials(vm: VM, fd: int) -> int:
    user_id, group_id = vm.host.sockets.get_peer_credentials(fd)
    return user_id << 32 | group_id

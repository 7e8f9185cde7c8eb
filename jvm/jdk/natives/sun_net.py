"""The natives of sun.net: the range of ephemeral ports."""

from __future__ import annotations

from jvm.jdk.native_registry import Natives
from jvm.vm import VM

natives = Natives("sun/net/PortConfig")


def _get_port_range(vm: VM) -> tuple[int, int]:
    try:
        return vm.host.network.get_ephemeral_port_range()
    except OSError:
        return -1, -1  # the library has defaults


@natives("getLower0()I")
def get_lowest_port(vm: VM) -> int:
    return _get_port_range(vm)[0]


@natives("getUpper0()I")
def get_highest_port(vm: VM) -> int:
    return _get_port_range(vm)[1]

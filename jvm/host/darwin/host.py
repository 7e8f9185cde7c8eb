"""The `Host` on macOS."""

from __future__ import annotations

from functools import cached_property
from types import MappingProxyType

from jvm.host.darwin.abi import DarwinAbi
from jvm.host.posix.host import PosixHost
lazy from jvm.host.darwin.descriptors import DarwinDescriptors
lazy from jvm.host.darwin.environment import DarwinEnvironment
lazy from jvm.host.darwin.network import DarwinNetwork
lazy from jvm.host.darwin.processes import DarwinProcesses
lazy from jvm.host.darwin.sockets import DarwinSockets
lazy from jvm.host.darwin.system import DarwinSystem


class DarwinHost(PosixHost):
    _topic_classes = MappingProxyType(
        {
            "PosixDescriptors": lambda: DarwinDescriptors,
            "PosixEnvironment": lambda: DarwinEnvironment,
            "PosixNetwork": lambda: DarwinNetwork,
            "PosixProcesses": lambda: DarwinProcesses,
            "PosixSockets": lambda: DarwinSockets,
            "PosixSystem": lambda: DarwinSystem,
        }
    )

    @cached_property
    def _abi(self) -> DarwinAbi:
        return DarwinAbi()

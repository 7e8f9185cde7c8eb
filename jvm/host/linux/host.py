"""The Linux `Host`."""

from __future__ import annotations

from functools import cached_property
from types import MappingProxyType

from jvm.host.posix.host import PosixHost
lazy from jvm.host.linux.attributes import LinuxFileAttributes
lazy from jvm.host.linux.descriptors import LinuxDescriptors
lazy from jvm.host.linux.environment import LinuxEnvironment
lazy from jvm.host.linux.files import LinuxFiles
lazy from jvm.host.linux.mappings import LinuxMappings
lazy from jvm.host.linux.network import LinuxNetwork
lazy from jvm.host.linux.polling import LinuxPolling
lazy from jvm.host.linux.processes import LinuxProcesses
lazy from jvm.host.linux.system import LinuxSystem
lazy from jvm.host.linux.watches import LinuxWatches


class LinuxHost(PosixHost):
    _topic_classes = MappingProxyType(
        {
            "PosixDescriptors": lambda: LinuxDescriptors,
            "PosixEnvironment": lambda: LinuxEnvironment,
            "PosixFileAttributes": lambda: LinuxFileAttributes,
            "PosixFiles": lambda: LinuxFiles,
            "PosixMappings": lambda: LinuxMappings,
            "PosixNetwork": lambda: LinuxNetwork,
            "PosixProcesses": lambda: LinuxProcesses,
            "PosixSystem": lambda: LinuxSystem,
        }
    )

    def _export[T](self, topic: T) -> T:
        """The errors are Linux's already."""
        return topic

    @cached_property
    def polling(self) -> LinuxPolling:
        return LinuxPolling(self._emulated_files, self.streams)

    @cached_property
    def watches(self) -> LinuxWatches:
        return LinuxWatches()

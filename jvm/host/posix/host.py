"""The portable `Host`. A topic is imported and created when it is first used."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from functools import cached_property
from typing import ClassVar, cast

from jvm.host.posix.clock import PosixClock
from jvm.host.posix.errors import ErrorTranslator
from jvm.host.posix.streams import PosixStreams
lazy from jvm.host.polling import Polling
lazy from jvm.host.posix.abi import Abi
lazy from jvm.host.posix.attributes import PosixFileAttributes
lazy from jvm.host.posix.descriptors import PosixDescriptors
lazy from jvm.host.posix.emulated_files import EmulatedFiles
lazy from jvm.host.posix.environment import PosixEnvironment
lazy from jvm.host.posix.events import PosixEventQueue
lazy from jvm.host.posix.files import PosixFiles
lazy from jvm.host.posix.mappings import PosixMappings
lazy from jvm.host.posix.network import PosixNetwork
lazy from jvm.host.posix.polling import PosixPolling
lazy from jvm.host.posix.processes import PosixProcesses
lazy from jvm.host.posix.signals import PosixSignals
lazy from jvm.host.posix.sockets import PosixSockets
lazy from jvm.host.posix.system import PosixSystem
lazy from jvm.host.posix.tasks import PosixTasks
lazy from jvm.host.posix.users import PosixUsers
lazy from jvm.host.posix.watches import PosixWatches
lazy from jvm.host.watches import Watches


class PosixHost:
    # For a subclass: functions that import and return its own class for a topic, by the portable class's name.
    _topic_classes: ClassVar[Mapping[str, Callable[[], type]]] = {}

    def __init__(
        self, stdin: int | None = None, stdout: int | None = None, stderr: int | None = None
    ) -> None:
        """See `factory.create_host` for `stdin`, `stdout` and `stderr`."""
        self._cleanups = ExitStack()  # a topic is closed before those that it was created from
        self.streams = self._export(
            self._cleanups.enter_context(closing(PosixStreams(stdin, stdout, stderr)))
        )
        self.clock = PosixClock()

    def _export[T](self, topic: T) -> T:
        """Return `topic` as the VM sees it, with Linux's errors."""
        return cast(T, ErrorTranslator(topic, self._abi.decode_error))

    def _find_class[C: type](self, portable_class: C) -> C:
        """Return this back end's subclass of `portable_class`, or else that class."""
        get_class = self._topic_classes.get(portable_class.__name__)
        return cast(C, get_class()) if get_class else portable_class

    @cached_property
    def _abi(self) -> Abi:
        return Abi()

    @cached_property
    def _emulated_files(self) -> EmulatedFiles:
        return EmulatedFiles(self.streams.resolve)

    @cached_property
    def attributes(self) -> PosixFileAttributes:
        return self._export(self._find_class(PosixFileAttributes)(self.streams))

    @cached_property
    def descriptors(self) -> PosixDescriptors:
        descriptors = self._find_class(PosixDescriptors)(self.streams, self._emulated_files)
        self._cleanups.callback(descriptors.restore_limit)
        return self._export(descriptors)

    @cached_property
    def environment(self) -> PosixEnvironment:
        environment = self._find_class(PosixEnvironment)()
        self._cleanups.callback(environment.close)
        return self._export(environment)

    @cached_property
    def events(self) -> PosixEventQueue:
        events = PosixEventQueue(self.streams, self._emulated_files)
        self._cleanups.callback(events.close)
        return self._export(events)

    @cached_property
    def files(self) -> PosixFiles:
        return self._export(
            self._find_class(PosixFiles)(self.streams, self._emulated_files, self._abi, lambda: self.tasks)
        )

    @cached_property
    def mappings(self) -> PosixMappings:
        mappings = self._find_class(PosixMappings)(self.streams, self.files)
        self._cleanups.callback(mappings.close)
        return self._export(mappings)

    @cached_property
    def network(self) -> PosixNetwork:
        return self._export(self._find_class(PosixNetwork)(self.tasks, self._abi))

    @cached_property
    def polling(self) -> Polling:
        return self._export(PosixPolling(self._emulated_files))

    @cached_property
    def processes(self) -> PosixProcesses:
        return self._export(self._find_class(PosixProcesses)(self.streams, self.tasks, self._abi))

    @cached_property
    def signals(self) -> PosixSignals:
        signals = PosixSignals(self.events, self._abi)
        self._cleanups.callback(signals.restore_actions)
        return self._export(signals)

    @cached_property
    def sockets(self) -> PosixSockets:
        return self._export(self._find_class(PosixSockets)(self._abi))

    @cached_property
    def system(self) -> PosixSystem:
        return self._export(self._find_class(PosixSystem)())

    @cached_property
    def tasks(self) -> PosixTasks:
        tasks = PosixTasks(self.events)
        self._cleanups.callback(tasks.close)
        return self._export(tasks)

    @cached_property
    def users(self) -> PosixUsers:
        return self._export(PosixUsers())

    @cached_property
    def watches(self) -> Watches:
        return self._export(PosixWatches(self._emulated_files))

    def close(self) -> None:
        self._cleanups.close()

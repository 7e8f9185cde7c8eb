"""The interface that a back end implements."""

from __future__ import annotations

from typing import Protocol

from jvm.host.attributes import FileAttributes
from jvm.host.clock import Clock
from jvm.host.descriptors import Descriptors
from jvm.host.environment import Environment
from jvm.host.events import EventQueue
from jvm.host.files import Files
from jvm.host.mappings import Mappings
from jvm.host.network import Network
from jvm.host.polling import Polling
from jvm.host.processes import Processes
from jvm.host.signals import Signals
from jvm.host.sockets import Sockets
from jvm.host.streams import StandardStreams
from jvm.host.system import System
from jvm.host.tasks import Tasks
from jvm.host.users import Users
from jvm.host.watches import Watches


class Host(Protocol):
    """The operating system of one VM, which closes it. Import this lazily: it imports every topic."""

    @property
    def attributes(self) -> FileAttributes: ...
    @property
    def clock(self) -> Clock: ...
    @property
    def descriptors(self) -> Descriptors: ...
    @property
    def environment(self) -> Environment: ...
    @property
    def events(self) -> EventQueue: ...
    @property
    def files(self) -> Files: ...
    @property
    def mappings(self) -> Mappings: ...
    @property
    def network(self) -> Network: ...
    @property
    def polling(self) -> Polling: ...
    @property
    def processes(self) -> Processes: ...
    @property
    def signals(self) -> Signals: ...
    @property
    def sockets(self) -> Sockets: ...
    @property
    def streams(self) -> StandardStreams: ...
    @property
    def system(self) -> System: ...
    @property
    def tasks(self) -> Tasks: ...
    @property
    def users(self) -> Users: ...
    @property
    def watches(self) -> Watches: ...

    def close(self) -> None:
        """Release the host's own descriptors, and restore the settings of the process. A second call does nothing."""

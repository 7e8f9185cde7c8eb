"""The real host of a recorded program, in a process that is never copied or rewound.

The program's files, sockets, children and background threads are all here. So a process that runs the VM has neither
threads nor descriptors of the program: it can be forked at any time, and any copy can continue the run.
"""

from __future__ import annotations

import mmap
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from jvm.debugger.history.channel import Channel
from jvm.debugger.history.host_journal import HostJournal
from jvm.host.factory import create_host
from jvm.host.tasks import Task


class BufferSizes(NamedTuple):
    """Stands for an argument that the call fills: one buffer if `sizes` is an int, otherwise a sequence of them."""

    sizes: int | tuple[int, ...]


class Failure(NamedTuple):
    """The outcome of a call that has raised `error`."""

    error: Exception


class Filled(NamedTuple):
    """The outcome of a call that has returned `result`, and has put `data` into its buffers."""

    result: Any
    data: bytes


class HostServer:
    """Serves a `RecordedHost`. An operation is `topic.method` of `Host`, one of `functions`, or one of its own."""

    def __init__(self, channel: Channel, functions: Mapping[str, Callable[..., object]]) -> None:
        self._channel = channel
        self._functions = dict(functions)
        self._functions |= {"rewind": self._rewind, "restart": self._restart, "export": self._export}
        self._functions["check_rewind"] = lambda call_count: self._journal.check_rewind(call_count)
        self._exported_fds: list[int] = []  # for the next reply
        self._open_host()

    def _open_host(self) -> None:
        self._host = create_host()
        self._events = self._host.events  # created now, or its pipe could take the number of a closed file
        self._journal = HostJournal(self._host)
        self._task_count = 0  # those whose results have not been taken
        self._has_signal_actions = False

    def serve(self) -> None:
        """Answer requests until the debuggee's last process has ended."""
        with suppress(ConnectionError):
            while True:
                call_number, operation, arguments, keywords = self._channel.receive()
                try:
                    outcome = self._call(call_number, operation, arguments, keywords)
                except Exception as error:
                    outcome = Failure(error)
                may_notify = self._task_count > 0 or self._has_signal_actions
                self._channel.send((outcome, may_notify), self._exported_fds)
                while self._exported_fds:
                    os.close(self._exported_fds.pop())

    def _call(
        self, call_number: int, operation: str, arguments: list[Any], keywords: dict[str, Any]
    ) -> object:
        if function := self._functions.get(operation):
            return function(*arguments, **keywords)
        memory = None
        for index, argument in enumerate(arguments):
            if isinstance(argument, BufferSizes):
                memory, arguments[index] = _allocate_buffers(argument.sizes)
        result = self._journal.call(call_number, operation, arguments, keywords)
        self._task_count += isinstance(result, Task) - (operation == "tasks.take_result")
        if operation in ("signals.set_action", "signals.restore_actions"):
            self._has_signal_actions = operation == "signals.set_action"
        if memory is None:
            return result
        return Filled(result, bytes(memory[: result[0] if isinstance(result, tuple) else result]))

    def _rewind(self, call_count: int) -> None:
        """Undo what can be undone of the calls after the first `call_count`."""
        self._task_count += self._journal.rewind(call_count)

    def _restart(self) -> None:
        self._journal.close_descriptors()
        self._host.close()
        self._open_host()

    def _export(self, fd: int | None, source: object = None) -> object:
        """Attach the file `fd` to the reply, and return a `source` with which it can be exported after its close."""
        self._exported_fds.append(self._journal.reopen(source) if fd is None else os.dup(fd))
        return source if fd is None else self._journal.find_source(fd)

    def wake(self) -> None:
        """End the current or the next wait for events. Another thread may call this."""
        with suppress(OSError):  # the host is being replaced
            self._events.wake()


def _allocate_buffers(sizes: int | tuple[int, ...]) -> tuple[memoryview, memoryview | list[memoryview]]:
    """Return memory for the buffers of `sizes`, and the argument that divides it into them."""
    total_size = sizes if isinstance(sizes, int) else sum(sizes)
    # A large buffer is often filled only in part, and a mapping costs nothing for its other pages.
    memory = memoryview(mmap.mmap(-1, total_size) if total_size > 1 << 16 else bytearray(total_size))
    if isinstance(sizes, int):
        return memory, memory
    buffers, start = [], 0
    for size in sizes:
        buffers.append(memory[start : (start := start + size)])
    return memory, buffers

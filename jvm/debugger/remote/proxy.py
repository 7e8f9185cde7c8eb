"""The front end's side of a session that runs in other processes."""

from __future__ import annotations

import inspect
import os
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import wraps
from operator import attrgetter, methodcaller
from pathlib import Path
from typing import Any

from jvm.debugger.breakpoints import Breakpoint
from jvm.debugger.errors import DebuggerError
from jvm.debugger.history.channel import Channel
from jvm.debugger.history.serialization import deserialize, serialize
from jvm.debugger.history.session import ReversibleSession
from jvm.debugger.remote.protocol import CLOSE, INTERRUPT, Reply, Request
from jvm.debugger.remote.supervisor import Preparation
from jvm.debugger.session import Session
from jvm.errors import VmFault
from jvm.host.factory import create_host
from jvm.host.posix.streams import reserve_standard_fds

# It imports this installation, whatever the working directory holds, and leaves the program's environment as it is.
_SUPERVISOR_SOURCE = """\
import gc, sys
gc.disable()
sys.path.insert(0, sys.argv[1])
from jvm.debugger.remote.supervisor import supervise
gc.enable()
supervise(*map(int, sys.argv[2:]))
"""
_INSTALL_DIRECTORY = Path(__file__).parents[3]
_IN_PROCESS_ATTRIBUTES = ("vm", "machine", "code", "addresses", "names", "timeline", "search", "replayer")
_END = None, "end of the generator"


class RemoteSession(ReversibleSession):
    """A proxy: every public method and attribute of a ReversibleSession is a request to the worker that has it."""

    def __init__(
        self,
        prepare: Preparation,
        *,
        stdin: int | None = None,
        stdout: int | None = None,
        stderr: int | None = None,
    ) -> None:
        """Start the session that `prepare` plans, and raise its error if that fails.

        The program's standard streams are the descriptors `stdin`, `stdout` and `stderr`, or else this process's.
        """
        reserve_standard_fds()  # or the channel could take the number of one
        self.cleanup = ExitStack()
        self._lock = threading.Lock()
        self._final_attributes: dict[str, Any] | None = None  # once it is closed
        self._mirrors: dict[int, Breakpoint] = {}
        self._codelets: dict[bytes, object] = {}  # one copy of each, so that positions compare equal
        self._interrupt_count = self._spent_interrupt_count = 0

        self._channel, child_end = Channel.create_pair()
        control_read_fd, control_fd = os.pipe()
        self._control = open(control_fd, "wb", buffering=0)  # noqa: SIM115
        fds = child_end.fileno(), control_read_fd
        command = [sys.executable, "-P", "-c", _SUPERVISOR_SOURCE, str(_INSTALL_DIRECTORY), *map(str, fds)]
        mask = signal.pthread_sigmask(
            signal.SIG_BLOCK, [signal.SIGINT]
        )  # until the supervisor has its handler
        try:
            supervisor = subprocess.Popen(
                command, stdin=stdin, stdout=stdout, stderr=stderr, pass_fds=fds, env=_get_environment()
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            child_end.close()
            os.close(control_read_fd)
        self._end_processes = weakref.finalize(
            self, _end_processes, supervisor, self._control, self._channel, os.getpid()
        )
        try:
            self._receive_outcome(self._exchange(serialize(prepare, self._find_key)))
        except BaseException:
            self._end_processes()
            raise

    def call[T](self, function: Callable[[Session], T]) -> T:
        with self._lock:
            if self._final_attributes is not None:
                raise DebuggerError("the session is closed")
            request = Request(
                serialize(function, self._find_key), self._interrupt_count, self._spent_interrupt_count
            )
            with self._forward_ctrl_c() as signal_numbers:
                reply = self._exchange(request)
            if signal_numbers:  # it was meant for this request alone
                self._spent_interrupt_count = self._interrupt_count
            elif reply.spent_interrupt_count is not None:
                self._spent_interrupt_count = reply.spent_interrupt_count
            result: T = self._receive_outcome(reply)
        return result

    def _exchange(self, message: object) -> Reply:
        try:
            self._channel.send(message)
            reply: Reply = self._channel.receive()
        except (
            BaseException
        ) as error:  # after any other error, the reply would be taken for the next request's
            self._final_attributes = {"has_ended": True}
            self._end_processes()
            if isinstance(error, OSError):
                raise VmFault("the process that runs the program has crashed or has been killed") from None
            raise
        return reply

    def _receive_outcome(self, reply: Reply) -> Any:
        for number, attributes in reply.breakpoints.items():
            vars(self._mirrors.setdefault(number, object.__new__(Breakpoint))).update(attributes)
        result, error = deserialize(reply.outcome, self._resolve_key)
        if error:
            raise error
        return result

    @contextmanager
    def _forward_ctrl_c(self) -> Iterator[list[int]]:
        """Make Ctrl-C call `interrupt`, and append its signal's number to the list that is yielded."""
        signal_numbers: list[int] = []
        if threading.current_thread() is not threading.main_thread():
            yield signal_numbers
            return

        def handle_signal(number: int, _frame: object) -> None:
            signal_numbers.append(number)
            self.interrupt()

        previous_handler = signal.signal(signal.SIGINT, handle_signal)
        try:
            yield signal_numbers
        finally:
            signal.signal(signal.SIGINT, previous_handler)

    def _find_key(self, value: object) -> object:
        if isinstance(value, Breakpoint):
            return "breakpoint", value.number
        if isinstance(value, _RemoteGenerator):
            return "generator", value.name
        return ("session",) if value is self else None

    def _resolve_key(self, key: tuple[Any, ...]) -> object:
        match key:
            case "breakpoint", number:
                return self._mirrors[number]
            case "codelet", data:
                if data not in self._codelets:
                    self._codelets[data] = deserialize(data, self._resolve_key)
                return self._codelets[data]
            case "generator", name:
                return self._iterate(_RemoteGenerator(name))
        return self

    def _iterate(self, generator: _RemoteGenerator) -> Generator[Any]:
        while (item := self.call(lambda _: next(generator, _END))) != _END:  # type: ignore[call-overload]
            yield item

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in _IN_PROCESS_ATTRIBUTES:
            raise DebuggerError(
                f"`{name}` is in the debuggee's process; use `session.call`, or `record=False`"
            )
        if self._final_attributes and name in self._final_attributes:
            return self._final_attributes[name]
        return self.call(attrgetter(name))

    def interrupt(self) -> None:
        """End the current move, or else the next one. A signal handler or another thread may call this."""
        self._interrupt_count += 1
        with suppress(OSError, ValueError):  # the session is closed
            self._control.write(INTERRUPT)

    def close(self) -> None:
        """End the debuggee's processes. `snapshot` and `history` keep their values."""
        attributes = {}
        if not self._lock.locked():
            with suppress(DebuggerError, VmFault):
                attributes = self.call(
                    lambda session: {"history": session.history, "snapshot": session.snapshot}
                )
        self.kill(attributes)

    def kill(self, attributes: dict[str, Any] | None = None) -> None:
        """End the debuggee's processes at once. Only `attributes` and `has_ended` can be read afterwards."""
        self._final_attributes = self._final_attributes or {**(attributes or {}), "has_ended": True}
        self._end_processes()
        self.cleanup.close()


class _RemoteGenerator:
    """Stands for the worker's generator `name` in a request."""

    def __init__(self, name: object) -> None:
        self.name = name


def _end_processes(
    supervisor: subprocess.Popen[bytes], control: Any, channel: Channel, owner_pid: int
) -> None:
    if os.getpid() != owner_pid:  # the embedding program has forked
        return
    with suppress(OSError), control:
        control.write(CLOSE)
    supervisor.wait()
    channel.close()


def _get_environment() -> dict[bytes, bytes]:
    """Return this process's environment, without the LC_CTYPE that Python may have added."""
    variables = {name: value for name, value in os.environb.items() if name != b"LC_CTYPE"}
    with closing(create_host()) as host:
        value = host.environment.get_original_ctype()
    return variables if value is None else variables | {b"LC_CTYPE": value}


def _forward(name: str, member: Any) -> Any:
    """Return a member of RemoteSession that forwards the method or property `member`, which is called `name`."""
    if isinstance(member, property):
        return property(lambda self: self.__getattr__(name), doc=member.__doc__)

    @wraps(member)
    def call_method(self: RemoteSession, *arguments: object, **keywords: object) -> Any:
        return self.call(methodcaller(name, *arguments, **keywords))

    return call_method


for _name, _member in inspect.getmembers(
    ReversibleSession, lambda each: inspect.isfunction(each) or isinstance(each, property)
):
    if not _name.startswith("_") and _name not in vars(RemoteSession):
        setattr(RemoteSession, _name, _forward(_name, _member))

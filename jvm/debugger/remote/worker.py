"""The loop in which a worker serves the front end's requests."""

from __future__ import annotations

import os
import signal
import traceback
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import cache
from itertools import count
from typing import Any, NoReturn

from asm.codelet import Codelet
from jvm.debugger.breakpoints import Breakpoint
from jvm.debugger.errors import DebuggerError
from jvm.debugger.history.channel import Channel
from jvm.debugger.history.serialization import deserialize, serialize
from jvm.debugger.history.session import ReversibleSession
from jvm.debugger.remote.protocol import Reply, Request
from jvm.errors import LaunchError, VmFault

INTERRUPT_SIGNAL = signal.SIGUSR1
_IDLE_DELAY = 0.1  # seconds without a request, after which the worker prepares for going back
_PLAIN_TYPES = (str, int, float, type(None))


class Worker:
    """Implements `timeline.Debuggee`."""

    def __init__(self, front_end: Channel, interrupt_count: memoryview) -> None:
        """`interrupt_count` has one element, which the supervisor increments before it sends INTERRUPT_SIGNAL."""
        self._front_end, self._interrupt_count = front_end, interrupt_count
        self._seen_interrupt_count = 0
        self._request = Request(b"", 0, 0)
        self._generators: dict[tuple[int, int], Generator[Any]] = {}  # by this process's id and a number
        self._generator_numbers = count()

    def start(self, create_session: Callable[[Worker], ReversibleSession]) -> NoReturn:
        """Create the session, report the outcome to the front end, and serve its requests."""
        try:
            session = create_session(self)
        except Exception as error:
            send_start_error(self._front_end, error)
            os._exit(1)
        self.attach(session)
        self.take_over(Request(serialize(lambda _: None, lambda _: None), 0, 0))

    def get_pending_request(self) -> Request:
        return self._request

    def take_over(self, request: Request) -> NoReturn:
        self._generators.clear()
        with suppress(ConnectionError):
            while True:
                self._request, self._session.machine.is_interrupted = request, False
                self._seen_interrupt_count = request.spent_interrupt_count
                self._check_interrupts(request.interrupt_count)
                self._front_end.send(self._serve(request))
                if not self._front_end.is_readable(_IDLE_DELAY):
                    with suppress(DebuggerError):
                        self._session.search.add_near_checkpoints(self._session.machine.tick)
                request = self._front_end.receive()
        os._exit(0)

    def _serve(self, request: Request) -> Reply:
        session = self._session
        breakpoints = list(session.breakpoints)  # a temporary one may be deleted
        try:
            result = deserialize(request.function, self._resolve_key)(session)
            outcome = serialize((result, None), self._find_key)
        except Exception as error:
            outcome = _serialize_error(error)
        attributes = {
            each.number: _get_plain_attributes(each) for each in (*breakpoints, *session.breakpoints)
        }
        return Reply(
            outcome, attributes, None if session.machine.is_interrupted else self._seen_interrupt_count
        )

    def _find_key(self, value: object) -> object:
        """Return the key that stands for `value` in the front end, or None if it is sent as a copy."""
        if value is self._session:
            return ("session",)
        if isinstance(value, Breakpoint):
            return "breakpoint", value.number
        if isinstance(value, Codelet):
            return "codelet", _serialize_codelet(value)
        if isinstance(value, Generator):
            self._generators[name := (os.getpid(), next(self._generator_numbers))] = value
            return "generator", name
        return None

    def _resolve_key(self, key: tuple[Any, ...]) -> object:
        match key:
            case "generator", name if name in self._generators:
                return self._generators[name]
            case "generator", _:
                raise DebuggerError("the program has gone back since this trace began; start a new one")
            case "breakpoint", number:
                return self._session.breakpoints.get(number)
        return self._session

    def attach(self, session: ReversibleSession) -> None:
        self._session, self._seen_interrupt_count = session, self._interrupt_count[0]
        signal.signal(INTERRUPT_SIGNAL, lambda *_: self._check_interrupts())

    def ignore_interrupts(self) -> None:
        signal.signal(INTERRUPT_SIGNAL, signal.SIG_IGN)

    def _check_interrupts(self, minimum_count: int = 0) -> None:
        if (interrupt_count := max(self._interrupt_count[0], minimum_count)) > self._seen_interrupt_count:
            self._seen_interrupt_count = interrupt_count
            self._session.interrupt()

    def is_abandoned(self) -> bool:
        return self._front_end.is_readable()


def send_start_error(front_end: Channel, error: Exception) -> None:
    """Tell `front_end` that there is no session, because of `error`."""
    with suppress(ConnectionError):
        front_end.send(Reply(_serialize_error(error), {}, 0))


def _serialize_error(error: Exception) -> bytes:
    if not isinstance(error, DebuggerError | LaunchError | VmFault):  # the front end has no other trace of it
        frame = traceback.extract_tb(error.__traceback__)[-1]
        error.add_note(f"  raised in the debuggee, in {frame.name} ({frame.filename}:{frame.lineno})")
    try:
        deserialize(data := serialize((None, error), lambda _: None), lambda _: None)
    except Exception:
        return serialize((None, VmFault(f"internal error in Hotplate: {error!r}")), lambda _: None)
    return data


@cache
def _serialize_codelet(codelet: Codelet) -> bytes:
    return serialize(codelet, lambda _: None)


def _get_plain_attributes(breakpoint: Breakpoint) -> dict[str, Any]:
    """Return the public attributes of `breakpoint` that are numbers or text."""
    values = {
        name: getattr(breakpoint, name) for name in ("noun", *vars(breakpoint)) if not name.startswith("_")
    }
    return {name: value for name, value in values.items() if isinstance(value, _PLAIN_TYPES)}

"""A `Host` that records each call's outcome in a `HostLog`, and in a replay returns that and calls nothing.

One wrapper serves every operation of every topic. It relies on the rules of the boundary, which `jvm.host` states.
"""

from __future__ import annotations

import inspect
import time
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any, cast, get_type_hints

from jvm.debugger.history.channel import Channel
from jvm.debugger.history.host_log import HostLog, ReplayDivergedError
from jvm.debugger.history.host_server import BufferSizes, Failure, Filled
from jvm.debugger.history.recorded_mappings import RecordedMappings
from jvm.host.factory import create_host
from jvm.host.interface import Host

_COARSE_CLOCK_SHIFT = 21  # about 2 ms, so the scheduler's polling adds at most 500 entries a second
_OUTPUT_FDS = (1, 2)
# Every process has the standard output streams, so these operations on them need no request to the server.
_OUTPUT_OPERATIONS = {
    "descriptors.write",
    "descriptors.is_regular_file",
    "events.is_ready",
    "streams.write_fully",
}
_NO_RESULT = object()


class RecordedHost:
    """Each attribute that `Host` declares is created at its first use."""

    def __init__(self, server: Channel) -> None:
        self.log = HostLog()
        self.may_record = True  # false while this process is behind the recording
        self._server, self._local_host = server, create_host()
        self._is_closed = False
        self._may_notify = True  # whether the server has a task or a signal action
        self._last_results: dict[str, Any] = {}  # by operation
        self._halted_ns = 0  # how far the program's monotonic clock is behind the real one
        self._has_replayed = False  # then the clocks must continue from their last replayed values
        self._cpu_offset_ns = 0  # a new process starts with no CPU time
        self.clock = self._create_clock()
        self.mappings = RecordedMappings(self, self._local_host.mappings)
        self.events = self._create_topic("events")
        self.events.has_notifications = self.record("events.has_notifications", self._has_notifications)
        self.events.wake = lambda: None  # for an interrupt, which also reaches the server

    def __getattr__(self, topic: str) -> Any:
        if not hasattr(Host, topic):
            raise AttributeError(topic)
        setattr(self, topic, operations := self._create_topic(topic))
        return operations

    def as_host(self) -> Host:
        return cast(Host, self)

    def _create_topic(self, topic: str) -> Any:
        protocol, operations = get_type_hints(getattr(Host, topic).fget)["return"], _Topic()
        for name, function in vars(protocol).items():
            if inspect.isfunction(function) and not name.startswith("_"):
                operation, parameters = f"{topic}.{name}", list(inspect.signature(function).parameters)[1:]
                index = next((i for i, each in enumerate(parameters) if each in ("buffer", "buffers")), None)
                perform: Callable[..., Any] = partial(self.request, operation, buffer_index=index)
                if topic == "clock":
                    perform = getattr(self._local_host.clock, name)
                elif operation in _OUTPUT_OPERATIONS:
                    perform = _select_by_fd(getattr(getattr(self._local_host, topic), name), perform)
                setattr(operations, name, self.record(operation, perform, index))
        return operations

    def record(
        self, operation: str, perform: Callable[..., Any], buffer_index: int | None = None
    ) -> Callable[..., Any]:
        """Return a function that calls `perform`, or replays that call, under the name `operation`.

        If the argument at `buffer_index` is memory to fill, `perform` returns a `Filled`.
        """
        log, last_results = self.log, self._last_results
        last_results[operation] = _NO_RESULT

        def call(*arguments: Any, **keywords: Any) -> Any:
            number = log.call_count = log.call_count + 1
            if number <= log.recorded_call_count:
                if number != log.next_entry_number:
                    return last_results[operation]
                outcome = log.take_entry(operation)
            elif self.may_record:
                try:
                    outcome = perform(*arguments, **keywords)
                except OSError as error:
                    outcome = Failure(_copy_error(error))
                if outcome == last_results[operation]:
                    return outcome
                data = outcome.data if type(outcome) is Filled else outcome
                log.append(operation, outcome, len(data) if type(data) is bytes else 0)
            elif self._is_closed:
                return None
            else:
                raise ReplayDivergedError(f"it calls {operation} after the last recorded call")
            if type(outcome) is Failure:
                raise _copy_error(outcome.error)
            if type(outcome) is Filled:
                assert buffer_index is not None
                _fill_buffers(arguments[buffer_index], outcome.data)
                return outcome.result
            last_results[operation] = outcome
            return outcome

        return call

    def request(
        self, operation: str, *arguments: Any, buffer_index: int | None = None, **keywords: Any
    ) -> Any:
        """Have the server perform `operation`, and return its outcome. Nothing is recorded."""
        values = [
            _measure_buffers(each) if index == buffer_index else _copy_views(each)
            for index, each in enumerate(arguments)
        ]
        return self.request_with_fds(operation, *values, **keywords)[0]

    def request_with_fds(self, operation: str, *arguments: Any, **keywords: Any) -> tuple[Any, list[int]]:
        """Like `request`, and also return the descriptors of the reply. Exit if the server has ended."""
        try:
            self._server.send((self.log.call_count, operation, list(arguments), keywords))
            (outcome, self._may_notify), fds = self._server.receive_with_fds()
        except ConnectionError:
            raise SystemExit(1) from None
        return outcome, fds

    def _has_notifications(self) -> Any:
        return self._may_notify and self.request("events.has_notifications")

    def _create_clock(self) -> Any:
        """Return a clock whose monotonic time stands still while the program is halted."""
        clock, get_real_ns, shift = self._create_topic("clock"), time.monotonic_ns, _COARSE_CLOCK_SHIFT
        clock.get_monotonic_ns = get_ns = self.record("clock.fine", lambda: get_real_ns() - self._halted_ns)
        clock.get_clock_gettime_address = lambda: 0  # each reading must be recorded
        clock.get_monotonic_seconds = lambda: get_ns() / 1e9
        clock.get_coarse_monotonic_ns = self.record(
            "clock.coarse", lambda: get_real_ns() - self._halted_ns >> shift << shift
        )
        clock.get_process_cpu_ns = self.record(
            "clock.cpu", lambda: time.process_time_ns() + self._cpu_offset_ns
        )
        self._last_results |= dict.fromkeys(("clock.fine", "clock.coarse", "clock.cpu"), 0)
        return clock

    def exclude_time(self, seconds: float) -> None:
        """Take `seconds`, for which the program was halted, off its monotonic clock."""
        self._halted_ns += int(seconds * 1e9)
        if self._has_replayed:
            self._has_replayed, last_results = False, self._last_results
            self._halted_ns = time.monotonic_ns() - max(
                last_results["clock.fine"], last_results["clock.coarse"]
            )
            self._cpu_offset_ns = max(last_results["clock.cpu"] - time.process_time_ns(), 0)

    def check_rewind(self) -> None:
        """Raise DebuggerError unless the host can be taken back to the current call."""
        if type(outcome := self.request("check_rewind", self.log.call_count)) is Failure:
            raise outcome.error

    def resume_recording(self) -> None:
        """Discard the rest of the log, and continue with the real host from the current call."""
        self.request("rewind", self.log.call_count)
        self.log.truncate()
        self.may_record = self._has_replayed = True

    def detach(self) -> None:
        """Ignore all further calls, and have the server release what the program has left open."""
        self._is_closed, self.may_record, self.log.recorded_call_count = True, False, 0
        self.request("restart")

    def close(self) -> None:
        self.log.close()
        self._local_host.close()


class _Topic:
    """The operations of one topic, as attributes."""


def _select_by_fd(local: Callable[..., Any], remote: Callable[..., Any]) -> Callable[..., Any]:
    return lambda fd, *arguments: (local if fd in _OUTPUT_FDS else remote)(fd, *arguments)


def _copy_error(error: Exception) -> Exception:
    """Return `error` without its traceback. The log would otherwise keep the frames alive, and their handles."""
    return copy(error)


def _measure_buffers(buffers: memoryview | Sequence[memoryview]) -> BufferSizes:
    return BufferSizes(len(buffers) if isinstance(buffers, memoryview) else tuple(map(len, buffers)))


def _copy_views(value: object) -> object:
    """Return `value`, with bytes in place of each view of guest memory."""
    if type(value) is list or type(value) is tuple:
        return tuple(map(_copy_views, value))
    return value.tobytes() if isinstance(value, memoryview) else value


def _fill_buffers(buffers: memoryview | Sequence[memoryview], data: bytes) -> None:
    remaining = memoryview(data)
    for buffer in [buffers] if isinstance(buffers, memoryview) else buffers:
        chunk, remaining = remaining[: len(buffer)], remaining[len(buffer) :]
        buffer[: len(chunk)] = chunk

"""The recording of one run, and the two ways to visit its past.

a query     a temporary copy of a checkpoint, which replays some range and returns what it has found
a jump      a copy of a checkpoint replays to a moment and becomes the session's process, and the old one exits
"""

from __future__ import annotations

import gc
import os
import time
import traceback
from collections.abc import Callable, Container
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, Protocol

from asm.memory import G
from jvm.debugger.errors import DebuggerError
from jvm.debugger.history.channel import Channel
from jvm.debugger.history.checkpoints import Checkpoints, Job
from jvm.debugger.history.collection_log import CollectionLog
from jvm.debugger.history.host_log import LogEnd, ReplayDivergedError
from jvm.debugger.history.recorded_host import RecordedHost
from jvm.debugger.history.serialization import deserialize, serialize
from jvm.debugger.machine import Alarm, Machine
from jvm.debugger.moments import START, Moment, UnlocatedMoment
from jvm.errors import VmFault

if TYPE_CHECKING:
    from jvm.debugger.history.session import ReversibleSession

MAX_LOG_SIZE = 2 * G
_MIN_INTERVAL = 0.04  # CPU seconds between two checkpoints
_MAX_INTERVAL = 1.0
_EVACUATIONS_PER_CYCLE_COLLECTION = 256
_FORK_SHARE = 0.04  # of the program's time, which the calls of `fork` may take

type Action[T] = Callable[[ReversibleSession], T]


class Debuggee(Protocol):
    """The process in which a session runs."""

    def get_pending_request(self) -> object:
        """Return the request that is being served, for `take_over`."""

    def take_over(self, request: Any) -> NoReturn:
        """Serve `request`, and then all further ones."""

    def attach(self, session: ReversibleSession) -> None:
        """Serve `session`, and pass it the interrupts from now on. A checkpoint has ignored them."""

    def ignore_interrupts(self) -> None: ...

    def is_abandoned(self) -> bool:
        """Return whether the front end has gone, while a request is being served."""


class Change(NamedTuple):
    """What the user has done to the program at `moment`, which a replay repeats."""

    moment: Moment
    apply: Action[None]
    is_on_leaving: bool = False  # then a stop at `moment` shows the state before it


@dataclass
class _Recording:
    """What is known about the run beyond the current moment. Every job receives it."""

    changes: list[Change] = field(default_factory=list)
    start: Moment = START  # the earliest moment that can be reached
    frontier: Moment | None = None  # the latest moment that has been reached; None if that is the current one


class _JobMessage(NamedTuple):
    log_end: LogEnd
    payload: bytes  # the recording and the action
    is_jump: bool


class _CycleCollector:
    """Runs Python's collector, which is otherwise off, at points that are the same in a replay.

    A garbage cycle can hold a handle, so the time at which it is freed can decide whether a Java object survives.
    """

    def __init__(self, machine: Machine) -> None:
        self._probes = machine.vm.probes

    def before_evacuation(self, roots: bytes, evacuated: Container[int]) -> None:
        """Do nothing, because the collector is about to read the handles."""

    def after_evacuation(self, find_new_address: Callable[[int], int]) -> None:
        if (self._probes.evacuation_count + 1) % _EVACUATIONS_PER_CYCLE_COLLECTION == 0:
            gc.collect()


class Timeline:
    def __init__(
        self, session: ReversibleSession, machine: Machine, host: RecordedHost, debuggee: Debuggee
    ) -> None:
        """Start to record `machine`, which is halted at its start."""
        self._session, self._machine, self._host, self._debuggee = session, machine, host, debuggee
        self._recording = _Recording()
        self._applied_count = 0  # of the recording's changes
        self._located: dict[UnlocatedMoment, Moment] = {}
        self.is_taking_checkpoints = True
        self.collections = CollectionLog(machine)
        self.checkpoints = Checkpoints(self._run_job)

        self._run_time = 0.0  # of the program, up to `_cpu_time`
        self._cpu_time, self._interval = time.process_time(), _MIN_INTERVAL
        machine.exclude_time, machine.on_timer = host.exclude_time, self._handle_timer
        host.mappings.module_image = os.fspath(machine.vm.jdk.modules)

    def begin(self) -> None:
        """Take the first checkpoint."""
        gc.freeze()  # or Python's collector would write to the pages that the checkpoints share
        self._machine.vm.probes.add_evacuation_listener(_CycleCollector(self._machine))
        self.take_checkpoint()
        if not self.checkpoints:
            raise VmFault("cannot fork a checkpoint: the system is out of memory or processes")

    @property
    def start(self) -> Moment:
        return self._recording.start

    @property
    def changes(self) -> list[Change]:
        """The changes up to the current moment."""
        return self._recording.changes[: self._applied_count]

    @property
    def is_job(self) -> bool:
        """Whether this process replays for a query, or to a jump's target."""
        return self.checkpoints.reply_channel is not None

    @property
    def frontier(self) -> Moment | None:
        """The latest moment that has been reached, or None if that is the current one."""
        return self._recording.frontier

    @property
    def is_live(self) -> bool:
        """Whether the program's next steps are new, and not replayed."""
        return self._host.may_record

    def get_moment(self) -> Moment:
        """Return the current moment, which may need a replay."""
        return self.locate(self._machine.moment)

    def locate(self, moment: Moment | UnlocatedMoment) -> Moment:
        """Return `moment`, which has been reached, as a Moment."""
        if isinstance(moment, Moment):
            return moment
        if moment not in self._located:
            self._located[moment] = self._session.search.locate(moment)
        return self._located[moment]

    # Checkpoints

    def _handle_timer(self) -> None:
        reply_channel = self.checkpoints.reply_channel
        if reply_channel.is_readable() if reply_channel else self._debuggee.is_abandoned():
            os._exit(1)
        remaining_time = self._cpu_time + self._interval - time.process_time()
        if not self.is_taking_checkpoints:
            remaining_time = _MAX_INTERVAL
        elif remaining_time <= _MIN_INTERVAL / 8:
            return self.take_checkpoint()
        self._machine.timer_deadline = time.monotonic() + remaining_time
        return None

    def take_checkpoint(self) -> None:
        """Add a checkpoint at the current moment, unless that is inside a template."""
        host, moment, start_time = self._host, self._machine.moment, time.process_time()
        self._run_time += start_time - self._cpu_time
        if isinstance(moment, Moment):
            if self.is_live and host.log.flush().size > MAX_LOG_SIZE:
                self._discard_history(moment)
            install_copies = host.mappings.read_shared_files(self._machine.vm)
            self.checkpoints.take(moment, self._run_time, self._debuggee.ignore_interrupts, install_copies)
        self._restart_timer()
        self._interval = min(max((self._cpu_time - start_time) / _FORK_SHARE, _MIN_INTERVAL), _MAX_INTERVAL)

    def _restart_timer(self) -> None:
        self._cpu_time = time.process_time()
        self._machine.timer_deadline = time.monotonic() + self._interval

    def _discard_history(self, moment: Moment) -> None:
        """Start the history anew at the current `moment`, because the log is full."""
        self.checkpoints.remove(lambda _: True)
        self._host.log.clear()
        self._recording, self._applied_count = _Recording(start=moment), 0

    # Changes

    def apply_change(self, apply: Action[None], *, is_on_leaving: bool = False) -> None:
        """Call `apply` now, and in each replay of this moment. Discard the recorded future, if there is one."""
        moment, has_future = self.get_moment(), not self.is_live
        if has_future:
            self._host.check_rewind()
        apply(self._session)
        if has_future:
            self._resume_recording(keeps_contents=True)
            self._machine.remove_alarms()
            self.checkpoints.remove(lambda info: info.moment > moment)
            self.collections.truncate()
            del self._recording.changes[self._applied_count :]
            self._located.clear()
        self._recording.changes.append(Change(moment, apply, is_on_leaving))
        self._applied_count += 1

    def _repeat_change(self, change: Change) -> None:
        self._applied_count += 1
        change.apply(self._session)

    def _resume_recording(self, *, keeps_contents: bool) -> None:
        self._host.resume_recording()
        self._host.mappings.map_files_again(self._machine.vm, keeps_contents=keeps_contents)
        self._recording.frontier = None

    def _reach_frontier(self) -> None:
        log = self._host.log
        if log.call_count != log.recorded_call_count:
            raise ReplayDivergedError(
                f"it has made {log.call_count} of {log.recorded_call_count} calls of the host"
            )
        self._resume_recording(keeps_contents=False)
        self._session.handle_frontier()

    # Jobs, in the requesting process

    def evaluate_in_replay[T](self, moment: Moment, action: Action[T]) -> T:
        """Return the result of `action` in a copy of the last checkpoint up to `moment`, with no breakpoints set."""
        result: T = self._request_job(moment, action, is_jump=False)
        return result

    def jump(self, moment: Moment, action: Action[None]) -> NoReturn:
        """Like `evaluate_in_replay`, but the copy then serves the current request again, and this process exits."""
        self._recording.frontier = self.frontier or self.get_moment()
        try:
            self._request_job(moment, action, is_jump=True)
        except BaseException:
            self._recording.frontier = None if self.is_live else self.frontier
            raise
        os._exit(0)

    def evaluate_in_copy[T](self, function: Callable[[], T]) -> T | None:
        """Return the result of `function` in a copy of this process, which must be replaying, or None if that fails."""
        own_end, copy_end = Channel.create_pair()
        with suppress(OSError), closing(own_end):
            with closing(copy_end):
                if not os.fork():
                    self.is_taking_checkpoints = False
                    try:
                        copy_end.send(function())
                    finally:
                        os._exit(0)
            result: T = own_end.receive()
            return result
        return None

    def _request_job(self, moment: Moment, action: Action[Any], *, is_jump: bool) -> Any:
        session, machine = self._session, self._machine
        infos, fds = self.checkpoints.export() if is_jump else ([], [])
        extras = (
            (infos, self.collections.collections, self._debuggee.get_pending_request()) if is_jump else None
        )
        payload = serialize((self._recording, session.scope, action, extras), session.find_reference_key)
        try:
            if machine.is_interrupted:
                raise SearchInterruptedError
            message = _JobMessage(self._host.log.flush(), payload, is_jump)
            channel = self.checkpoints.start_job(self.checkpoints.find_before(moment), message, fds)
            try:
                (data, new_infos), new_fds = channel.receive_with_fds()
            finally:
                channel.close()
            self.checkpoints.add(
                new_infos, [Channel(fd) for fd in new_fds], new_infos[-1].run_time if new_fds else 0
            )
            result, error = deserialize(data, session.resolve_reference_key)
            if error:
                raise error
        except SearchInterruptedError:
            machine.is_interrupted = False
            raise
        except OSError:
            raise DebuggerError(
                "the process that replays the program has ended; is the system out of memory?"
            ) from None
        return result

    # Jobs, in the copy

    def _run_job(self, job: Job) -> None:
        session, machine, (log_end, payload, is_jump) = self._session, self._machine, job.message
        machine.is_interrupted = self._host.may_record = False
        self._debuggee.attach(session)
        self._host.log.reload(log_end)
        self._restart_timer()
        self.is_taking_checkpoints = True
        result = error = None
        try:
            self._recording, scope, action, extras = deserialize(payload, session.resolve_reference_key)
            machine.remove_alarms()
            for change in self._recording.changes[self._applied_count :]:
                machine.add_alarm(
                    Alarm(change.moment, partial(self._repeat_change, change), change.is_on_leaving)
                )
            if is_jump:
                infos, self.collections.collections, request = extras
                self.checkpoints.add(infos, [Channel(fd) for fd in job.fds], self._run_time)
            session.prepare_replay(scope)
            result = action(session)
        except Exception as action_error:
            error = (
                action_error if isinstance(action_error, DebuggerError) else _describe_failure(action_error)
            )
        is_taking_over = is_jump and not error
        infos, fds = ([], []) if is_jump else self.checkpoints.export()
        with suppress(ConnectionError):
            job.reply_channel.send((serialize((result, error), session.find_reference_key), infos), fds)
            if is_taking_over:
                self._take_over(job.reply_channel, request)

    def _take_over(self, reply_channel: Channel, request: object) -> NoReturn:
        reply_channel.close()
        self.checkpoints.reply_channel, self.is_taking_checkpoints = None, True
        assert self.frontier
        self._machine.add_alarm(
            Alarm(self.frontier, self._reach_frontier, is_on_leaving=self._has_pending_change())
        )
        self._machine.fire_alarms()
        self._debuggee.take_over(request)

    def _has_pending_change(self) -> bool:
        """Return whether a change at the frontier is applied only on leaving it."""
        return any(each.is_on_leaving and each.moment == self.frontier for each in self._recording.changes)

    def close(self) -> None:
        """Drop the checkpoints, and let the host ignore the calls with which the VM is closed."""
        self._machine.timer_deadline = inf
        self.checkpoints.remove(lambda _: True)
        self._host.detach()
        gc.unfreeze()
        gc.collect()


class SearchInterruptedError(DebuggerError):
    def __init__(self, message: str = "interrupted; the program is where it was") -> None:
        super().__init__(message)


def _describe_failure(error: Exception) -> DebuggerError:
    """Return the error to report for `error` in a job. The requesting process is intact."""
    failure = DebuggerError(str(error) if isinstance(error, VmFault) else f"the replay has failed: {error!r}")
    failure.add_note("".join(traceback.format_exception(error)))
    return failure

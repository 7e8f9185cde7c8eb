"""Run the program up to its first Thread.start, and from there run each schedule in a forked process."""

from __future__ import annotations

import gc
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import NamedTuple, NoReturn

from jvm.errors import VmFault
from jvm.explorer.race_detector import RaceDetector
from jvm.explorer.results import Limits, Outcome, OutcomeKind, ScheduleResult
from jvm.explorer.warm_up import WarmUpRecorder, WarmUpStep, warm_up
from jvm.inspect.locks import LockInspector
from jvm.inspect.text import escape_unprintable
from jvm.jdk.launcher import launch
from jvm.runtime.schedule_strategies import encode_pct_seed
from jvm.runtime.seeded_schedule import SeededSchedule
lazy from jvm.options import Program
lazy from jvm.runtime.threads import JavaThread
lazy from jvm.vm import VM

_PCT_DEPTH_CYCLE = (2, 1, 2, 3)
_EVENTS_PER_TURN = 500  # what a switch counts towards the limit, so that an endless exchange reaches it too
# The race detector makes a bytecode a hundred times slower. It gets this many at first, and more with each schedule.
_INITIAL_ACTION_BUDGET, _ACTION_BUDGET_PER_SCHEDULE, _MAX_ACTIONS_PER_SCHEDULE = 50_000, 1_500, 500_000
_OUTPUT_FDS = (1, 2)


class _Report(NamedTuple):
    """What the process of a schedule sends back."""

    result: ScheduleResult
    step_count: int
    action_count: int
    warm_up_steps: list[WarmUpStep]


class _Finished(BaseException):
    """The last result has been sent."""


class ScheduleRunner:
    """The observer of the seeded schedule. Standard output and standard error must be files that start empty."""

    _schedule: SeededSchedule

    def __init__(self, vm: VM, limits: Limits, send_result: Callable[[ScheduleResult], None]) -> None:
        self._vm, self._limits, self._send_result = vm, limits, send_result
        self._exceptions: list[str] = []
        # These are set in the process of a schedule.
        self._parent: Connection | None = None
        self._recorder: WarmUpRecorder | None = None
        self._detector: RaceDetector | None = None

    def explore(self, program: Program) -> None:
        """Send the result of each schedule of `program`. If it ends before it starts a thread, there is only one."""
        self._vm.boot_listeners.append(self._attach)
        try:
            self._finish(OutcomeKind.EXIT, launch(self._vm, program))
        except _Finished:
            pass
        except BaseException as error:
            if not self._parent:
                raise
            self._parent.send(error if isinstance(error, VmFault) else VmFault(f"internal error: {error!r}"))
        finally:
            if self._parent:
                os._exit(0)

    def _attach(self) -> None:
        schedule = self._vm.scheduler.policy
        assert isinstance(schedule, SeededSchedule)
        self._schedule, schedule.observer = schedule, self
        self._vm.exceptions.uncaught_listeners.append(
            lambda error: self._exceptions.append(
                escape_unprintable(f'"{self._vm.thread.name}" threw {error}')
            )
        )

    # In the process that has booted the VM

    def _fork_schedules(self) -> None:
        """Run all schedules. This returns only in their processes."""
        for thread in set(threading.enumerate()) - {threading.current_thread()}:  # the host's tasks
            thread.join()
        first_number, offsets = self._schedule.seed, _read_file_offsets()
        max_step_count, action_budget, known_steps = 0, _INITIAL_ACTION_BUDGET, set[WarmUpStep]()
        gc.disable()  # it would write to every page that the processes share
        for index in range(self._limits.schedule_count):
            number = first_number + index // 2
            depth = _PCT_DEPTH_CYCLE[index // 2 % len(_PCT_DEPTH_CYCLE)]
            self._schedule.seed = encode_pct_seed(number, depth, max_step_count) if index % 2 else number
            receiver, sender = Pipe(duplex=False)
            if not (pid := os.fork()):
                self._parent, self._recorder = sender, WarmUpRecorder(self._vm, self._schedule)
                if action_budget > 0:
                    self._detector = RaceDetector(self._vm, self._schedule, _MAX_ACTIONS_PER_SCHEDULE)
                return
            sender.close()
            report = self._receive_report(receiver, pid)
            self._send_result(report.result)
            _restore_file_offsets(offsets)
            if report.result.outcome.kind is not OutcomeKind.STEP_LIMIT:
                max_step_count = max(max_step_count, report.step_count)
            action_budget += _ACTION_BUDGET_PER_SCHEDULE - min(report.action_count, _INITIAL_ACTION_BUDGET)
            warm_up(self._vm, [step for step in report.warm_up_steps if step not in known_steps])
            known_steps.update(report.warm_up_steps)
        raise _Finished

    def _receive_report(self, receiver: Connection, pid: int) -> _Report:
        """Return the report of the process `pid`, once it has ended. Raise VmFault if it has none."""
        report: _Report | VmFault | None = None
        with receiver, suppress(EOFError):
            report = receiver.recv()
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        if isinstance(report, _Report):
            return report
        cause = report or f"its process ended with status {status}"
        raise VmFault(f"under --schedule-seed {self._schedule.seed}: {cause}")

    # The observer's methods

    def handle_start(self, thread: JavaThread) -> None:
        if not self._parent:
            self._fork_schedules()
        if self._detector:
            self._detector.handle_start(thread)

    def handle_time_slice_end(self, thread: JavaThread) -> None:
        if self._detector:
            self._detector.handle_time_slice_end(thread)

    def handle_time_slice_start(self) -> None:
        schedule = self._schedule
        event_count = schedule.elapsed_steps + schedule.turn_count * _EVENTS_PER_TURN
        if event_count > self._limits.max_event_count:
            self._finish(OutcomeKind.STEP_LIMIT)

    def can_skip_idle_time(self) -> bool:
        if self._vm.scheduler.is_hung:
            self._finish(OutcomeKind.HANG)
        return not self._vm.scheduler.list_external_waiters()

    def _finish(self, kind: OutcomeKind, exit_status: int | None = None) -> NoReturn:
        """Report the schedule, which has ended as `kind` says, unless there is a deadlock or an uncaught exception."""
        inspector, detector = LockInspector(self._vm), self._detector
        if waits := sum(inspector.describe_deadlocks(), ()):
            kind = OutcomeKind.DEADLOCK
        elif kind is OutcomeKind.HANG:
            waits = inspector.describe_hang()
        elif kind is OutcomeKind.EXIT and self._exceptions:
            kind = OutcomeKind.EXCEPTION
        stdout, stderr = (
            os.pread(fd, os.fstat(fd).st_size, 0).decode(errors="replace") for fd in _OUTPUT_FDS
        )
        outcome = Outcome(
            kind, stdout, stderr, exit_status, tuple(self._exceptions), waits, self._schedule.seed
        )
        races = tuple(detector.races.values()) if detector else ()
        is_check_complete = bool(detector and detector.is_active)
        result = ScheduleResult(outcome, races, bool(detector), is_check_complete, bool(self._parent))
        if self._parent and self._recorder:
            action_count = detector.action_count if detector else 0
            self._parent.send(_Report(result, self._schedule.step_count, action_count, self._recorder.steps))
        else:
            self._send_result(result)
        raise _Finished


def _read_file_offsets() -> dict[int, int]:
    """Return the offset of each seekable descriptor. A forked process shares them."""
    offsets = {}
    for fd in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):
            offsets[fd] = os.lseek(fd, 0, os.SEEK_CUR)
    return offsets


def _restore_file_offsets(offsets: dict[int, int]) -> None:
    """Move each descriptor back to its offset in `offsets`, and remove the output after it."""
    for fd, offset in offsets.items():
        os.lseek(fd, offset, os.SEEK_SET)
    for fd in _OUTPUT_FDS:
        os.ftruncate(fd, offsets[fd])

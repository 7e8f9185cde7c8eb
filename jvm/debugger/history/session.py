"""A session that records its program, and can take it back to any earlier moment."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from asm.codelet import Codelet
from jvm.debugger.assignment import Assignment
from jvm.debugger.breakpoint_table import Breakpoints
from jvm.debugger.breakpoints import HitContext
from jvm.debugger.call import Call
from jvm.debugger.capture import Capture
from jvm.debugger.errors import DebuggerError
from jvm.debugger.history.channel import Channel
from jvm.debugger.history.destinations import Destination, Destinations
from jvm.debugger.history.origin import find_origin
from jvm.debugger.history.recorded_host import RecordedHost
from jvm.debugger.history.search import Replayer, Route, Search, follow_objects, list_trails
from jvm.debugger.history.timeline import Debuggee, Timeline
from jvm.debugger.inspection import MAX_SNAPSHOT_FRAMES
from jvm.debugger.intrinsic_calls import QualifiedKey
from jvm.debugger.machine import Alarm, Halt, Machine
from jvm.debugger.moments import Moment, UnlocatedMoment, parse_moment
from jvm.debugger.runner import MoveAborted
from jvm.debugger.session import HISTORY_LENGTH, Session, annotate_snapshot
from jvm.debugger.snapshot import Snapshot
from jvm.debugger.stop_events import OriginFound, StopEvent
from jvm.debugger.storage import LocalLocation, Location, ObjectTrail
from jvm.debugger.watchpoints import LocalWatchpoint
from jvm.options import Program
from jvm.runtime.frames import JavaFrame
from jvm.runtime.threads import JavaThread
from jvm.vm import VM

_MAX_FRAME_MATCH_DISTANCE = 20_000  # in ticks
DISCARDED_FUTURE = "This changes the past, so the recorded future is discarded. Its output is not undone."


class HistoryStatus(NamedTuple):
    moment: Moment
    start: Moment  # the earliest moment that can be reached
    frontier: Moment  # the latest that has been
    collection_ticks: tuple[int, ...]  # the last tick before each collection up to the frontier
    checkpoint_count: int
    checkpoint_size: int  # an upper bound of their memory, in bytes
    log_size: int


class _Arrival(NamedTuple):
    """How a jump has brought this process to its moment."""

    events: tuple[StopEvent, ...]
    jump_count: int  # of the current request


class _Ids(NamedTuple):
    """The ids that the user has seen up to the jump from `moment`."""

    moment: Moment
    frame_ids: dict[int, int]  # by frame pointer
    last_frame_id: int
    object_trails: list[ObjectTrail]


class ReversibleSession(Session):
    """Going back ends this process: a copy of a checkpoint replays to the target, and serves the request again.

    So a request must change nothing before it goes back, and must go back by at most one call.
    """

    # The attributes that belong to the user and not to a moment, which a jump takes along.
    USER_STATE = ("breakpoints", "_stops", "has_started")

    def __init__(
        self,
        program: Program | Call,
        create_vm: Callable[[RecordedHost], VM],
        source_path: Sequence[Path],
        server: Channel,
        debuggee: Debuggee,
    ) -> None:
        self._server, self._debuggee = server, debuggee
        self._stops: deque[Moment | UnlocatedMoment] = deque(maxlen=HISTORY_LENGTH)  # ascending
        self._arrival: _Arrival | None = None
        self._is_resuming = False
        super().__init__(program, lambda: create_vm(self._host), source_path)

    def _boot(self) -> None:
        self._host = RecordedHost(self._server)
        super()._boot()
        self._stops.clear()
        self._requested_intrinsics = self.vm.linker.disabled_intrinsics
        self._machine.pin_thread = self._pin_thread
        self._stepper.sites.disable_intrinsics = self._request_intrinsics
        self.replayer = Replayer(self._machine, self._stepper)
        self.timeline = Timeline(self, self._machine, self._host, self._debuggee)
        self.search = Search(self.timeline)
        self._destinations = Destinations(self, self._stepper)
        self._variables.object_ids.trace_backwards = lambda trail: self.search.trace_objects(
            [trail], Moment(self._machine.tick)
        )
        self.timeline.begin()

    def _close_vm(self) -> None:
        self.timeline.close()
        super()._close_vm()

    @property
    def machine(self) -> Machine:
        return self._machine

    # Moments

    def get_moment(self) -> Moment:
        """Return the current moment. It means the same in every run of this program that has the same input."""
        return self.timeline.get_moment()

    def get_history_status(self) -> HistoryStatus:
        """Return the range of the recording, and the memory that it uses."""
        timeline, moment = self.timeline, self.get_moment()
        return HistoryStatus(
            moment,
            timeline.start,
            timeline.frontier or moment,
            tuple(collection.tick for collection in timeline.collections.collections),
            len(timeline.checkpoints),
            timeline.checkpoints.memory_size,
            self._host.log.flush().size,
        )

    def goto(self, moment: Moment | str) -> Snapshot:
        """Go to `moment`, or to the first one after it, and ignore all breakpoints on the way."""
        target = parse_moment(moment) if isinstance(moment, str) else Moment(*moment)
        timeline = self.timeline
        if target < timeline.start:
            raise DebuggerError(
                f"the history starts at moment {timeline.start}, because its log has been full"
            )
        recorded_target = min(target, timeline.frontier or self.get_moment())
        checkpoint = timeline.checkpoints.find_before(recorded_target).info.moment
        if self._arrival or not checkpoint <= self.get_moment() <= target:
            self._travel(lambda: Destination(Route(recorded_target)))
        if not self.has_ended and not self._machine.has_reached(target):
            self._repeat_move(partial(self._run_to_moment, target))
        if not self.snapshot.events and (reached := self.get_moment()) != target:
            self._add_note(f"This run has no moment {target}; {reached} is the next.")
        return self.snapshot

    def _run_to_moment(self, target: Moment) -> None:
        machine, alarm = self._machine, Alarm(target, lambda: None)
        machine.add_alarm(alarm)
        self.attach_breakpoints(None)
        try:
            with follow_objects(self.vm, list_trails(self.breakpoints)):
                while not machine.has_reached(target):
                    try:
                        self._stepper.run_until(partial(machine.has_reached, target), None)
                    except MoveAborted:  # the recorded run has continued after a blocked thread or a deadlock
                        if self.timeline.is_live or machine.is_interrupted or self.has_ended:
                            raise
        finally:
            machine.remove_alarms(lambda each: each is alarm)
            self.attach_breakpoints(self.breakpoints)

    # Going back

    def back(self, count: int = 1) -> Snapshot:
        """Go back to the stop `count` before this one, or to the earliest of the last 1,000."""

        def find_destination() -> Destination:
            if len(self._stops) < 2:
                raise DebuggerError("there is no earlier stop; `reverse-stepb` goes back by one bytecode")
            return Destination(Route(self.timeline.locate(self._stops[max(len(self._stops) - 1 - count, 0)])))

        return self._travel(find_destination, min(count, 1))

    def reverse_step_instruction(self, count: int = 1) -> Snapshot:
        """Go back by `count` x86 instructions, as `step_instruction` counts them."""
        return self._travel(self._destinations.find_previous_instruction, count)

    def reverse_step_bytecode(self, count: int = 1) -> Snapshot:
        """Go back by `count` bytecodes of this thread."""
        return self._travel(self._destinations.find_previous_bytecode, count)

    def reverse_step_line(self, count: int = 1, *, over_calls: bool = False) -> Snapshot:
        """Go back by `count` source lines of this thread. With `over_calls`, do not stop in callees."""
        return self._travel(partial(self._destinations.find_previous_line, over_calls=over_calls), count)

    def reverse_finish(self) -> Snapshot:
        """Go back to the call of the innermost method."""
        return self._travel(self._destinations.find_call)

    def reverse_resume(self) -> Snapshot:
        """Go back to the last hit of a breakpoint, or to the program's first bytecode."""
        return self._travel(self._destinations.find_previous_hit)

    def find_origin(self, expression: str, frame_id: int | None = None) -> Snapshot:
        """Go back to the bytecode that last wrote the variable `expression` in `frame_id` or the innermost frame."""

        def find_destination() -> Destination:
            self._require_running()
            self._require_stationary_objects("origin")
            frame = self.snapshot.frame if frame_id is None else self.get_frame(frame_id)
            return find_origin(self, self._destinations, expression.strip(), frame)

        return self._travel(find_destination)

    def _travel(self, find_destination: Callable[[], Destination], count: int = 1) -> Snapshot:
        """Jump `count` times to the result of `find_destination`. Only the process that arrives last returns."""
        arrival, self._arrival = self._arrival, None
        if arrival:
            self._report_arrival(arrival.events)
            if arrival.jump_count >= count or self.snapshot.events:
                return self.snapshot
        elif count < 1:
            raise DebuggerError(f"count must be at least 1, but is {count}")
        try:
            destination = find_destination()
            self.search.trace_objects(list_trails(self.breakpoints), destination.route.start)
            state = {name: getattr(self, name) for name in self.USER_STATE}
            state["history"] = deque([self.snapshot], HISTORY_LENGTH)
            next_arrival, ids = (
                _Arrival(destination.events, arrival.jump_count + 1 if arrival else 1),
                self._export_ids(),
            )
            self.timeline.jump(
                destination.route.start, lambda copy: copy._arrive(destination, next_arrival, state, ids)
            )
        except DebuggerError as error:
            if not arrival:
                raise
            return self._add_note(f"Stopped after {arrival.jump_count} of {count} steps: {error}.")

    def _export_ids(self) -> _Ids:
        frame_ids = self._machine.frame_ids
        ids_by_fp = {
            fp: frame_id for fp in self._list_frame_pointers() if (frame_id := frame_ids.find_id(fp))
        }
        return _Ids(self.get_moment(), ids_by_fp, frame_ids.last_id, self._variables.object_ids.trails)

    def _list_frame_pointers(self) -> list[int]:
        threads = () if self.has_ended else self.vm.scheduler.threads.values()
        return [frame.fp for thread in threads for frame in self.list_java_frames(thread)]

    def _arrive(self, destination: Destination, arrival: _Arrival, state: dict[str, Any], ids: _Ids) -> None:
        """Go to `destination` in the copy of a checkpoint, and adopt the user's `state` and `ids`."""
        machine = self._machine
        vars(self).update(state)
        self._variables.object_ids.adopt_trails(ids.object_trails)
        machine.frame_ids.last_id, self._stepper.records_exceptions = ids.last_frame_id, True
        with follow_objects(self.vm, list_trails(self.breakpoints)):
            self.replayer.follow(destination.route)
        self._stepper.hits = []
        self.attach_breakpoints(self.breakpoints)
        self.breakpoints.is_counting = False  # until the stop has been reported
        if destination.hit:
            machine.add_alarm(Alarm(destination.hit, lambda: None))
            self.replayer.run_until(partial(machine.has_reached, destination.hit))
        self._match_frame_ids(ids)
        self._arrival = arrival

    def _match_frame_ids(self, ids: _Ids) -> None:
        """Restore the frame ids of `ids.moment`, if that follows soon. A replay shows which frames are live then."""
        machine, moment = self._machine, self._machine.moment
        if (
            not isinstance(moment, Moment)
            or not 0 <= ids.moment.tick - moment.tick <= _MAX_FRAME_MATCH_DISTANCE
        ):
            return

        def list_surviving_frames() -> list[int]:
            new_ids = {fp: machine.frame_ids.get_id(fp) for fp in unmatched_fps}
            self.attach_breakpoints(None)
            self.replayer.seek(ids.moment)
            return [fp for fp, frame_id in new_ids.items() if machine.frame_ids.has_id(fp, frame_id)]

        fps = (fp for fp in self._list_frame_pointers() if fp in ids.frame_ids)
        if unmatched_fps := [fp for fp in fps if machine.frame_ids.find_id(fp) != ids.frame_ids[fp]]:
            for fp in self.timeline.evaluate_in_copy(list_surviving_frames) or ():
                machine.frame_ids.set_id(fp, ids.frame_ids[fp])
            if any(isinstance(each, LocalWatchpoint) for each in self.breakpoints):  # it has its frame's id
                self.attach_breakpoints(self.breakpoints)

    def _report_arrival(self, events: tuple[StopEvent, ...]) -> None:
        """Add the snapshot of the moment at which a jump has ended, with `events`."""
        stepper, moment = self._stepper, self._machine.moment
        stepper.summarizer.reset()
        snapshot = self._capture.take_snapshot(stepper.template_state, MAX_SNAPSHOT_FRAMES)
        self.history.append(
            annotate_snapshot(snapshot, [*events, *self._collect_events(was_interrupted=False)], ())
        )
        self.breakpoints.is_counting = True
        self._refresh_displays()
        while self._stops and (
            self._stops[-1].tick > moment.tick or self._is_at_or_after(self._stops[-1], moment)
        ):
            self._stops.pop()
        self._stops.append(moment)

    def _is_at_or_after(self, stop: Moment | UnlocatedMoment, moment: Moment | UnlocatedMoment) -> bool:
        return stop.tick == moment.tick and self.timeline.locate(stop) >= self.timeline.locate(moment)

    def _execute_move(self, move: Callable[[], None], capture: Capture, max_frame_count: int) -> Snapshot:
        snapshot = super()._execute_move(move, capture, max_frame_count)
        self._stops.append(self._machine.moment)
        return snapshot

    def _add_note(self, note: str) -> Snapshot:
        self.history[-1] = self.snapshot._replace(notes=(*self.snapshot.notes, note))
        return self.snapshot

    # Changes

    def _assign(self, assignment: Assignment) -> None:
        self._apply_change(partial(Session._assign, assignment=assignment))

    def list_assignments(self, subject: str, location: Location) -> Iterator[tuple[Moment, OriginFound]]:
        """Yield each `set var` so far that has written `location`, which its event calls `subject`."""
        for change in self.timeline.changes:
            assignment = getattr(change.apply, "keywords", {}).get("assignment")
            if assignment and self._is_same_variable(location, assignment.location, change.moment):
                value = self._variables.convert_value(subject, assignment.value)._replace(object_id=None)
                yield change.moment, OriginFound(subject, None, value, "set var")

    def _is_same_variable(self, location: Location, other: Location, moment: Moment) -> bool:
        """Return whether `other`, which was evaluated at `moment`, is `location`."""
        if isinstance(location, LocalLocation) or isinstance(other, LocalLocation):
            return location == other
        if location.offset != other.offset:
            return False
        self.search.trace_objects([location.trail], moment)
        epoch = self.timeline.collections.find_epoch(moment)
        return location.trail.find_address(epoch) == other.trail.find_address(epoch)

    def _apply_change(self, change: Callable[[Any], None], *, is_on_leaving: bool = False) -> None:
        """Call `change` with this session, now and in every replay of this moment."""
        if self.timeline.is_live:
            self.timeline.apply_change(change, is_on_leaving=is_on_leaving)
            return
        trails = [*list_trails(self.breakpoints), *self._variables.object_ids.trails]
        self.search.trace_objects(list_trails(self.breakpoints), self.get_moment())
        self.timeline.apply_change(change, is_on_leaving=is_on_leaving)
        for trail in trails:
            trail.truncate(self.vm)
        self._variables.object_ids.adopt_trails(self._variables.object_ids.trails)
        self.attach_breakpoints(self.breakpoints)
        self._stepper.notes.append(DISCARDED_FUTURE)
        self._add_note(DISCARDED_FUTURE)

    def resume(self, count: int = 1) -> Snapshot:
        """Like `Session.resume`. In the past, the threads run as they did, even where one of them was selected."""
        self._is_resuming = True
        try:
            return super().resume(count)
        finally:
            self._is_resuming = False

    def _run_to_next_stop(self) -> None:
        """Pass each halt at which a thread that was selected in the recorded run is blocked."""
        machine = self._machine
        while True:
            try:
                self._stepper.resume()
            except MoveAborted:
                is_pinned_blocked = machine.halt is Halt.IDLE and self.vm.scheduler.pinned_thread
                if self.timeline.is_live or machine.is_interrupted or not is_pinned_blocked:
                    raise

    def _pin_thread(self, thread: JavaThread | None) -> None:
        if thread is not self.vm.scheduler.pinned_thread and (thread or self.timeline.is_live):
            self._apply_change(
                partial(_pin_thread_by_id, thread.start_number if thread else 0), is_on_leaving=True
            )

    def _request_intrinsics(self, keys: frozenset[QualifiedKey]) -> None:
        """Disable the intrinsics in `keys` for the user's breakpoints, as soon as that does not change the past."""
        if self._stepper.breakpoints is self.breakpoints:
            self._requested_intrinsics = keys
            if self.timeline.is_live:
                self.handle_frontier()

    def handle_frontier(self) -> None:
        """Make the changes that have waited for the program to run live."""
        if not self.has_ended and (keys := self._requested_intrinsics) != self.vm.linker.disabled_intrinsics:
            self._apply_change(lambda session: session.vm.linker.disable_intrinsics(keys))
        if self._is_resuming and not self.has_ended:
            self._pin_thread(None)

    # What jobs need

    @property
    def scope(self) -> tuple[str, ...]:
        """The globs of `show_only`."""
        return self._scope

    def prepare_replay(self, scope: tuple[str, ...]) -> None:
        """Make a checkpoint's copy discard the move in which the checkpoint was taken, and step through `scope`."""
        if scope != self._scope:
            self._scope = scope
            self._stepper.mark_scope()
        self._stepper.abandon_move()
        self._is_resuming, self._machine.skips_pinned_waits = False, True
        self._stepper.records_exceptions = False
        self.attach_breakpoints(None)

    def attach_breakpoints(self, breakpoints: Breakpoints | None) -> None:
        """Stop at `breakpoints` after this halt, or at none."""
        self._stepper.attach_breakpoints(Breakpoints() if breakpoints is None else breakpoints)

    def describe_hits(self) -> list[StopEvent]:
        """Return the events of the attached breakpoints at this halt."""
        context = HitContext(self.vm, self._machine.registers, self._variables)
        return self._stepper.breakpoints.create_events(self._stepper.hits, context)

    def list_java_frames(self, thread: JavaThread) -> list[JavaFrame]:
        """Return the frames of `thread`, innermost first."""
        return [frame for frame, _ in self._capture.walk_stack(thread)]

    def find_reference_key(self, value: object) -> int | None:
        """Return the key that replaces `value` in a message to another process, which has its own, or None."""
        return 0 if value is self else value.start if isinstance(value, Codelet) else None

    def resolve_reference_key(self, key: int) -> object:
        return self.vm.interpreter.code.codelet_at(key) if key else self


def _pin_thread_by_id(thread_id: int, session: ReversibleSession) -> None:
    session.machine.apply_pin(session.machine.thread_ids.find_thread(thread_id))

"""Searching backwards, by replaying ever earlier ranges of the run forwards."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import TYPE_CHECKING, Any, NamedTuple

from jvm.debugger.breakpoint_table import Breakpoints
from jvm.debugger.breakpoints import Breakpoint
from jvm.debugger.errors import DebuggerError
from jvm.debugger.history.timeline import SearchInterruptedError, Timeline
from jvm.debugger.machine import Alarm, Halt, Machine
from jvm.debugger.moments import Moment, UnlocatedMoment
from jvm.debugger.runner import MoveAborted
from jvm.debugger.stepper import Stepper
from jvm.debugger.storage import ObjectFollower, ObjectTrail
from jvm.debugger.traps import EVERYWHERE, TrapWindow
lazy from jvm.vm import VM

if TYPE_CHECKING:
    from jvm.debugger.history.session import ReversibleSession

_FIRST_RANGE_SIZES = (24, 2_000, 50_000)  # in ticks; the ranges after these are those between checkpoints
_MAX_DENSE_HIT_COUNT = 40  # after so many hits in a range, a scan skips ahead after each
_SKIP_COUNT = 24
_MIN_SKIP_SIZE = 4
_MIN_CHECKPOINT_DISTANCE = 1_000  # in ticks; a shorter replay is quicker than a fork

type Move = Callable[[Stepper], None]


@dataclass(frozen=True)
class Query:
    """Which halts a search is looking for: those in `window` that `is_match`, and the hits of `breakpoints`."""

    window: TrapWindow | None = None
    is_match: Callable[[Machine, Stepper], bool] = lambda _machine, _stepper: False
    breakpoints: Breakpoints | None = None
    # It is told whether the halt is the one from which the search has started. A false result rejects the hit.
    describe_hit: Callable[[ReversibleSession, bool], object] = lambda _session, is_present: not is_present
    is_exhausted: Callable[[Machine], bool] = lambda _: False  # whether nothing before this moment can match


class Route(NamedTuple):
    """The way to a moment: seek `start`, and then make each of `moves`."""

    start: Moment
    moves: tuple[Move, ...] = ()


class Hit(NamedTuple):
    moment: Moment | UnlocatedMoment
    detail: Any  # from `Query.describe_hit`


class _Range(NamedTuple):
    """The halts after the first bytecode from `start` on, up to and including `end`."""

    start: Moment
    end: Moment


class _ScanResult(NamedTuple):
    start: Moment  # the moment after which the scan has looked
    is_exhausted: bool
    hit: Hit | None = None  # the last that it has seen
    skipped_range: _Range | None = None  # the one that follows `hit`


class _LimitReached(BaseException):
    """A move has run to the end of its range."""


class Replayer:
    """The forward moves of a job, which ignore the user's breakpoints."""

    def __init__(self, machine: Machine, stepper: Stepper) -> None:
        self._machine, self._stepper = machine, stepper

    def run_until(self, is_done: Callable[[], bool], window: TrapWindow | None = None) -> None:
        """Run until `is_done` at a halt, or to the program's end. Raise SearchInterruptedError after an interrupt."""
        while self._machine.halt is not Halt.EXIT:
            self.execute(lambda stepper: stepper.run_until(is_done, window))
            if is_done():
                return

    def execute(self, move: Move) -> None:
        """Make `move`, which may end early."""
        self._stepper.begin_move()
        with suppress(MoveAborted):
            move(self._stepper)
        if self._machine.is_interrupted:
            raise SearchInterruptedError

    def seek(self, moment: Moment) -> None:
        """Run to `moment`, or to the first one after it."""
        if not self._machine.has_reached(moment):
            self._machine.add_alarm(Alarm(moment, lambda: None))
            self.run_until(partial(self._machine.has_reached, moment))

    def seek_bytecode(self, moment: Moment, limit: Moment) -> None:
        """Run to the first bytecode from `moment` on, or to `limit`, for which an alarm must be set."""
        machine = self._machine
        self.seek(moment)
        if machine.halt is not Halt.BYTECODE and not machine.has_reached(limit):
            self.run_until(lambda: machine.halt is Halt.BYTECODE or machine.has_reached(limit), EVERYWHERE)

    def run_to_hit(self, query: Query, end: Moment) -> bool:
        """Run to the next hit of `query`, or to `end`, for which an alarm must be set. Return whether it is a hit."""
        machine, stepper = self._machine, self._stepper

        def is_hit() -> bool:
            return bool(stepper.hits) or query.is_match(machine, stepper)

        self.run_until(lambda: is_hit() or machine.has_reached(end), query.window)
        return is_hit()

    def follow(self, route: Route) -> None:
        self.seek(route.start)
        for move in route.moves:
            self.execute(move)

    def count_moves(self, route: Route, move: Move, end: Moment, max_count: float) -> int:
        """Follow `route`, and return how often, up to `max_count`, `move` can then be made before `end`."""

        def end_move() -> None:
            raise _LimitReached

        count = 0
        self.follow(route)
        self._machine.add_alarm(Alarm(end, end_move))
        with suppress(_LimitReached):
            while count < max_count and not self._machine.has_reached(end):
                self.execute(move)
                count += not self._machine.has_reached(end)
        return count

    def step_to_registers(self, start: Moment, target: UnlocatedMoment) -> Moment:
        """Return the moment of `target`, which is after `start` and at most a tick away from it."""
        machine = self._machine
        self.seek(start)
        while machine.halt is not Halt.EXIT and (moment := machine.moment).tick <= target.tick + 1:
            if machine.has_left_guest or not isinstance(moment, Moment):
                self.seek(Moment(machine.tick + 1))
            elif UnlocatedMoment(machine.tick, machine.identify_registers()) == target:
                return moment
            else:
                self.seek(moment._replace(steps=moment.steps + 1))
        raise DebuggerError(
            "this instruction has no moment, since it is updating the count of events; try `stepi`"
        )


class Search:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline

    def find_last(self, query: Query, present: Moment, earliest: Moment | None = None) -> Hit | None:
        """Return the last hit of `query` before `present`, or None. The search may stop at `earliest`."""
        timeline, end, range_sizes = self._timeline, present, iter(_FIRST_RANGE_SIZES)
        while end > (earliest or timeline.start):
            checkpoint = timeline.checkpoints.find_before(Moment(end.tick - 1)).info.moment
            start = max(Moment(end.tick - next(range_sizes, end.tick)), checkpoint)
            # A scan starts at a bytecode, so it must start earlier if the range has none.
            while (result := self._scan(query, _Range(start, end), present)).start >= end:
                start = max(Moment(2 * start.tick - end.tick - 1), timeline.start)
            hit, end, is_exhausted = result.hit, result.start, result.is_exhausted
            while result.skipped_range:
                result = self._scan(query, result.skipped_range, present)
                hit = result.hit or hit
            if hit or is_exhausted:
                return hit
        return None

    def _scan(self, query: Query, scanned_range: _Range, present: Moment) -> _ScanResult:
        self.trace_objects(list_trails(query.breakpoints or ()), scanned_range.start)
        return self._timeline.evaluate_in_replay(
            scanned_range.start, partial(_scan_range, query, scanned_range, present)
        )

    def add_near_checkpoints(self, tick: int) -> None:
        """Take checkpoints shortly before `tick`, unless there is one, so that a search from there replays little."""
        timeline = self._timeline
        if (
            tick - timeline.checkpoints.find_before(Moment(tick)).info.moment.tick
            > _FIRST_RANGE_SIZES[-1] // 4
        ):
            start = Moment(tick - _FIRST_RANGE_SIZES[1])
            timeline.evaluate_in_replay(start, partial(_take_near_checkpoints, tick))

    def find_last_bytecode(self, end: Moment) -> Moment:
        """Return the moment of the last bytecode before `end`, in any thread, or else the start."""
        hit = self.find_last(Query(EVERYWHERE, lambda machine, _: machine.halt is Halt.BYTECODE), end)
        return self._timeline.locate(hit.moment) if hit else self._timeline.start

    def locate(self, target: UnlocatedMoment) -> Moment:
        """Return the moment of `target`. It has been reached, but nothing after it is known to have been."""
        start = self.find_last_bytecode(Moment(target.tick - 1))
        return self._timeline.evaluate_in_replay(
            start, lambda session: session.replayer.step_to_registers(start, target)
        )

    def extend_route(self, route: Route, move: Move, end: Moment, max_count: float = inf) -> Route:
        """Return `route`, followed by as many of `move` as stop before `end`, up to `max_count`."""
        count = self._timeline.evaluate_in_replay(
            route.start, lambda session: session.replayer.count_moves(route, move, end, max_count)
        )
        return Route(route.start, route.moves + (move,) * count)

    def trace_objects(self, trails: Iterable[ObjectTrail], moment: Moment) -> None:
        """Find out where the objects of `trails` were at `moment`, or that they did not exist yet."""
        timeline, collections = self._timeline, self._timeline.collections
        epoch = collections.find_epoch(moment)
        for trail in trails:
            while trail.first_collection > epoch and not trail.is_complete:
                collections.extend_trail(trail)
                if trail.first_collection > epoch:
                    tick = collections.get_tick(trail.first_collection)
                    vars(trail).update(
                        vars(
                            timeline.evaluate_in_replay(Moment(tick), partial(_trace_collection, trail, tick))
                        )
                    )


def list_trails(breakpoints: Iterable[Breakpoint]) -> Iterator[ObjectTrail]:
    """Yield the trail of each object that one of `breakpoints` watches."""
    locations = (getattr(breakpoint, "location", None) for breakpoint in breakpoints)
    return (trail for location in locations if (trail := getattr(location, "trail", None)))


class _TrailListener:
    def __init__(self, followers: list[ObjectFollower]) -> None:
        self._followers = followers

    def before_evacuation(self, roots: bytes, evacuated: Container[int]) -> None:
        for follower in self._followers:
            follower.before_evacuation()

    def after_evacuation(self, find_new_address: Callable[[int], int]) -> None:
        for follower in self._followers:
            follower.after_evacuation(find_new_address)


@contextmanager
def follow_objects(vm: VM, trails: Iterable[ObjectTrail]) -> Iterator[None]:
    """Extend `trails` at each collection of `vm` during the block, in which no watchpoint does."""
    vm.probes.add_evacuation_listener(
        listener := _TrailListener([ObjectFollower(vm, trail) for trail in trails])
    )
    try:
        yield
    finally:
        vm.probes.evacuation_listeners.remove(listener)


def _trace_collection(trail: ObjectTrail, tick: int, session: ReversibleSession) -> ObjectTrail:
    """Return `trail`, extended backwards over the collections that follow `tick`."""
    session.replayer.seek(Moment(tick))
    with follow_objects(session.vm, [trail]):
        session.replayer.seek(Moment(tick + 1))
    return trail


def _take_near_checkpoints(tick: int, session: ReversibleSession) -> None:
    for distance in reversed(_FIRST_RANGE_SIZES[1:]):
        session.replayer.seek(Moment(tick - distance))
        if session.machine.tick < tick:  # an intrinsic can skip many ticks
            session.timeline.take_checkpoint()


def _scan_range(
    query: Query, scanned_range: _Range, present: Moment, session: ReversibleSession
) -> _ScanResult:
    """Replay `scanned_range` for a search from `present`, and return the last hit of `query` that the scan has seen."""
    (start, end), machine, replayer, timeline = (
        scanned_range,
        session.machine,
        session.replayer,
        session.timeline,
    )
    machine.add_alarm(Alarm(end, lambda: None))
    if start > timeline.start:
        if (approach := Moment(start.tick - _FIRST_RANGE_SIZES[-1])) > timeline.get_moment():
            replayer.seek(approach)
            timeline.take_checkpoint()  # for the next two ranges
        is_far = start.tick - machine.tick > _MIN_CHECKPOINT_DISTANCE
        replayer.seek_bytecode(start, end)
        if is_far:
            timeline.take_checkpoint()
    result = _ScanResult(timeline.get_moment(), query.is_exhausted(machine))
    skip_size, hit_count = (end.tick - start.tick) // _SKIP_COUNT, 0
    session.attach_breakpoints(query.breakpoints)
    if query.breakpoints:
        query.breakpoints.is_counting = False
    timeline.is_taking_checkpoints = False
    while not machine.has_reached(end) and replayer.run_to_hit(query, end):
        if not (detail := query.describe_hit(session, machine.has_reached(present))):
            continue
        result, hit_count = (
            result._replace(hit=Hit(machine.moment, detail), skipped_range=None),
            hit_count + 1,
        )
        skipped_range = _Range(Moment(machine.tick - 1), Moment(machine.tick + skip_size))
        if hit_count > _MAX_DENSE_HIT_COUNT and skip_size >= _MIN_SKIP_SIZE and skipped_range.end < end:
            session.attach_breakpoints(None)
            timeline.is_taking_checkpoints = True
            replayer.seek_bytecode(skipped_range.end, end)
            timeline.is_taking_checkpoints = False
            session.attach_breakpoints(query.breakpoints)
            result = result._replace(skipped_range=skipped_range._replace(end=timeline.get_moment()))
    return result

"""Where each way of going back leads. Nothing here moves the session's own program."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

from jvm.debugger.capture import get_line_numbers
from jvm.debugger.collection.watcher import Goal, StepUnit
from jvm.debugger.errors import DebuggerError
from jvm.debugger.history.search import Move, Query, Route
from jvm.debugger.machine import Halt, Machine
from jvm.debugger.moments import Moment
from jvm.debugger.stepper import Stepper
from jvm.debugger.stop_events import StartReached, StopEvent
from jvm.debugger.traps import TrapWindow
from jvm.inspect.metadata import get_instructions
from jvm.oops.method import Method
from jvm.runtime.frames import walk_frames
from jvm.runtime.threads import JavaThread

if TYPE_CHECKING:
    from jvm.debugger.history.session import ReversibleSession


class Destination(NamedTuple):
    route: Route
    events: tuple[StopEvent, ...] = ()
    hit: Moment | None = (
        None  # if given, the user's breakpoints are set at the route's end, and it continues to here
    )


@lru_cache(maxsize=256)
def _find_line_starts(method: Method) -> set[int]:
    """Return the bcis of `method` at which a line starts, or an iteration of a loop that is on one line."""
    lines = get_line_numbers(method)
    starts = {bci for bci, line in lines.items() if line < 0} | {0}
    starts.update(bci for bci, _ in method.const_method.read_line_numbers())
    for bci, instruction in get_instructions(method).items():
        for target in (target for target in instruction.targets if target <= bci):
            if len({line for each, line in lines.items() if target <= each <= bci}) == 1:
                starts.add(target)
    return starts


def _is_loop_start(method: Method, bci: int) -> bool:
    return any(bci in each.targets for start, each in get_instructions(method).items() if start >= bci)


def create_caller_window(thread: JavaThread, fp: int) -> TrapWindow:
    """Return the window of the frame of `thread` at `fp` and its callers, whether or not they are in scope."""
    return TrapWindow(fp, thread.stack.end, only_marked=False)


def _create_query(window: TrapWindow, thread_id: int | None, *, only_line_starts: bool = False) -> Query:
    """Return a query for the bytecodes in `window` that the thread `thread_id`, or any thread, executes."""

    def is_match(machine: Machine, stepper: Stepper) -> bool:
        method, bci, fp = stepper.template_state[:3]
        return (
            machine.halt is Halt.BYTECODE
            and method is not None
            and window.contains_frame(fp)
            and thread_id in (None, machine.vm.thread.start_number)  # another thread may have had its stack
            and (not window.only_marked or stepper.is_in_scope(method))
            and (not only_line_starts or bci in _find_line_starts(method))
        )

    return Query(
        window, is_match, is_exhausted=lambda machine: machine.vm.scheduler.started_count < (thread_id or 0)
    )


class Destinations:
    """Like forward steps, these stay in scope and on the current thread. Before its start they take any thread."""

    def __init__(self, session: ReversibleSession, stepper: Stepper) -> None:
        self._session, self._stepper, self._machine = session, stepper, session.machine
        self._timeline, self._search = session.timeline, session.search

    def _find_bytecode(
        self, lowest_fp: int | None = None, *, only_line_starts: bool = False
    ) -> Moment | None:
        """Return the last bytecode of this thread in a frame from `lowest_fp` upwards, or of any thread."""
        session, only_marked = self._session, not self._stepper.is_outside_scope
        queries = [_create_query(TrapWindow(), None, only_line_starts=only_line_starts)]
        if not session.has_ended and (
            thread := self._machine.thread_ids.find_thread(session.snapshot.thread_id or 0)
        ):
            window = TrapWindow(lowest_fp or thread.stack.start, thread.stack.end, only_marked)
            queries.insert(0, _create_query(window, thread.start_number, only_line_starts=only_line_starts))
        hits = (self._search.find_last(query, self._timeline.get_moment()) for query in queries)
        return next((self._timeline.locate(hit.moment) for hit in hits if hit), None)

    def _step_back(self, bytecode: Moment | None, forward_move: Move | None = None) -> Destination:
        """Return the last stop of `forward_move`, repeated from `bytecode`, that is before the current moment."""
        if bytecode is None:
            raise DebuggerError("no bytecode in scope has run before this moment")
        route = Route(bytecode)
        if forward_move:
            route = self._search.extend_route(route, forward_move, self._timeline.get_moment())
        return Destination(route)

    def find_previous_bytecode(self) -> Destination:
        return self._step_back(self._find_bytecode())

    def find_previous_instruction(self) -> Destination:
        if (status := self._session.snapshot.collection) and status.stage == "running":
            return Destination(self._find_previous_collector_instruction())
        return self._step_back(self._find_bytecode(), partial(Stepper.step_instruction, over_calls=False))

    def _find_previous_collector_instruction(self) -> Route:
        present = self._timeline.get_moment()
        if present.steps:
            return Route(present._replace(steps=present.steps - 1))
        if present.bci:
            route = Route(present._replace(bci=present.bci - 1))
        else:  # the last event of the previous phase is near its end
            step_object = partial(Stepper.step_collector, goal=Goal(StepUnit.OBJECT))
            route = self._search.extend_route(
                Route(present._replace(level=present.level - 1)), step_object, present
            )
        return self._search.extend_route(route, partial(Stepper.step_instruction, over_calls=False), present)

    def find_previous_line(self, *, over_calls: bool) -> Destination:
        if not over_calls:
            start = self._find_bytecode(only_line_starts=True)
            return self._step_back(start, partial(Stepper.step_line, over_calls=False))
        frame, (method, bci, *_) = (
            None if self._session.has_ended else self._stepper.frame,
            self._stepper.template_state,
        )
        lowest_fp = frame.fp if frame else None
        is_at_first_bytecode = self._machine.halt is Halt.BYTECODE and bci == 0
        if method and is_at_first_bytecode and not (_is_loop_start(method, 0) and self._has_looped()):
            lowest_fp = self._find_caller_fp()
        return self._step_back(self._find_bytecode(lowest_fp, only_line_starts=True))

    def _has_looped(self) -> bool:
        """Return whether the innermost frame has executed a bytecode before the current one."""
        present, thread = self._timeline.get_moment(), self._machine.vm.thread
        window = create_caller_window(thread, self._stepper.template_state.fp)
        previous = self.find_last_in_frames(thread.start_number, window, present)
        return previous is not None and previous.level == present.level

    def find_last_in_frames(self, thread_id: int, frames: TrapWindow, end: Moment) -> Moment | None:
        """Return the last bytecode before `end` that the thread `thread_id` executes in `frames`."""
        hit = self._search.find_last(_create_query(frames, thread_id), end)
        return self._timeline.locate(hit.moment) if hit else None

    def _find_caller_fp(self) -> int | None:
        """Return the frame pointer of the nearest caller in which a step can stop, or None."""
        stepper, frame = self._stepper, self._stepper.frame
        callers = (each for each in walk_frames(frame and frame.find_sender()) if not each.method.is_native)
        return next(
            (each.fp for each in callers if stepper.is_outside_scope or stepper.is_in_scope(each.method)),
            None,
        )

    def find_call(self) -> Destination:
        if self._session.has_ended or not self._stepper.frame:
            raise DebuggerError("no method is running; `reverse-step` goes to the last one")
        if not (caller_fp := self._find_caller_fp()):
            raise DebuggerError(
                "this method has no caller in scope; `reverse-continue` goes to the program's start"
            )
        return self._step_back(self._find_bytecode(caller_fp))

    def find_frame_entry(self, fp: int) -> Moment | None:
        """Return the bytecode that has called the activation at `fp` of any thread, or None if the VM has."""
        thread = self._machine.vm.scheduler.find_stack_owner(fp)
        frames = self._session.list_java_frames(thread)
        if not (
            caller := next((each for each in frames if each.fp > fp and not each.method.is_native), None)
        ):
            return None
        window = create_caller_window(thread, caller.fp)
        return self.find_last_in_frames(thread.start_number, window, self._timeline.get_moment())

    def find_previous_hit(self) -> Destination:
        timeline, search, present = self._timeline, self._search, self._timeline.get_moment()
        breakpoints = self._session.breakpoints
        if breakpoints and (hit := search.find_last(Query(breakpoints=breakpoints), present)):
            moment = timeline.locate(hit.moment)
            return Destination(Route(search.find_last_bytecode(moment)), hit=moment)
        if present == timeline.start:
            raise DebuggerError("this is the start of the program")
        first_step = partial(Stepper.step_bytecode, any_thread=True)
        route = search.extend_route(Route(timeline.start), first_step, present, max_count=1)
        if not route.moves and self._machine.halt is Halt.BYTECODE and not self._stepper.is_outside_scope:
            raise DebuggerError("this is the program's first bytecode")
        return Destination(route, (StartReached(),))

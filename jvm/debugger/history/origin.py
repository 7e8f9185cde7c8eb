"""Finding the last write to a variable, as a backward search for the hits of a watchpoint."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from jvm.debugger.breakpoint_table import Breakpoints
from jvm.debugger.errors import DebuggerError
from jvm.debugger.history.destinations import Destination, Destinations, create_caller_window
from jvm.debugger.history.search import Query, Route
from jvm.debugger.machine import Machine
from jvm.debugger.moments import START, Moment
from jvm.debugger.snapshot import Frame
from jvm.debugger.stop_events import FieldWrite, OriginFound, ValueChanged
from jvm.debugger.storage import LocalLocation, Location, StaticLocation, get_collection_count
from jvm.debugger.traps import TrapWindow
from jvm.debugger.watchpoints import LocalWatchpoint, create_location_watchpoint
from jvm.inspect.text import escape_unprintable
from jvm.runtime.frames import JavaFrame

if TYPE_CHECKING:
    from jvm.debugger.history.session import ReversibleSession


class _Write(NamedTuple):
    event: OriginFound
    thread_id: int
    frames: TrapWindow  # the frame in which it was seen, and its callers


def find_origin(
    session: ReversibleSession, destinations: Destinations, expression: str, frame: Frame | None
) -> Destination:
    """Return the last write to the variable `expression` of `frame`. Raise DebuggerError if there is none."""
    value, subject, timeline = (
        session.evaluate(expression, frame),
        escape_unprintable(expression),
        session.timeline,
    )
    if not (location := value.location):
        raise DebuggerError(f"{subject} is not a field, an array element or a local variable")
    if value.is_constant:
        raise DebuggerError(f"{subject} is a constant, which the compiler has inlined wherever it is used")
    breakpoints, present = Breakpoints(), timeline.get_moment()
    watchpoint = breakpoints.add(create_location_watchpoint(expression, location))
    if isinstance(watchpoint, LocalWatchpoint):
        watchpoint.matches_any_activation = (
            True  # a store precedes every read, so the last one is this activation's
        )

    # Unless a bytecode has written the variable since, its value is from the last of these.
    fallback: tuple[Moment, OriginFound] | None = None
    if isinstance(location, LocalLocation) and _is_parameter(session, location):
        argument = session.evaluate_variable(expression, frame and frame.id)._replace(object_id=None)
        if call := destinations.find_frame_entry(location.fp):
            fallback = call, OriginFound(subject, None, argument, "the call")
    for moment, event in session.list_assignments(subject, location):
        if not fallback or moment > fallback[0]:
            fallback = moment, event

    query = Query(
        breakpoints=breakpoints,
        describe_hit=_describe_write,
        is_exhausted=partial(_is_allocated_later, location),
    )
    hit = session.search.find_last(query, present, fallback and fallback[0])
    if hit and not (fallback and timeline.locate(hit.moment) < fallback[0]):
        moment, (event, thread_id, frames) = timeline.locate(hit.moment), hit.detail
        # A call's write is seen only at the bytecode after that call.
        call = destinations.find_last_in_frames(thread_id, frames, moment) if event.writer else None
        return Destination(Route(call or moment), (event,))
    if fallback:
        return Destination(Route(fallback[0]), (fallback[1],))
    raise DebuggerError(_explain_missing_write(subject, location, timeline.start))


def _is_parameter(session: ReversibleSession, location: LocalLocation) -> bool:
    return location.slot < JavaFrame(session.vm.universe, location.fp, 0).method.size_of_parameters


def _is_allocated_later(location: Location, machine: Machine) -> bool:
    """Return whether the object that holds `location` is allocated only after the current epoch of `machine`."""
    if isinstance(location, LocalLocation | StaticLocation):
        return False
    return location.trail.is_complete and get_collection_count(machine.vm) < location.trail.first_collection


def _describe_write(session: ReversibleSession, is_present: bool) -> _Write | None:
    """Return the write at this hit. At the present, a store has yet to happen, while a call has already written."""
    for event in reversed(session.describe_hits()):
        if isinstance(event, FieldWrite | ValueChanged) and not (
            is_present and isinstance(event, FieldWrite)
        ):
            # The ids of a temporary copy's objects mean nothing in another process.
            old, new = (
                event.old_value and event.old_value._replace(object_id=None),
                event.new_value._replace(object_id=None),
            )
            writer, thread = event.writer if isinstance(event, ValueChanged) else "", session.vm.thread
            frames = create_caller_window(thread, session.machine.registers["rbp"])
            return _Write(OriginFound(event.field_name, old, new, writer), thread.start_number, frames)
    return None


def _explain_missing_write(subject: str, location: Location, start: Moment) -> str:
    if start != START:
        return f"{subject} has not been written since moment {start}, where the history starts because its log was full"
    if isinstance(location, LocalLocation):
        return f"no bytecode has written {subject}: it is an argument that the VM has passed"
    return f"nothing has written {subject} since the program started: it has its default value, or one from start-up"

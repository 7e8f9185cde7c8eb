"""A debugging session: a program, its breakpoints, and the snapshots of the steps taken."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Literal, Self

from jvm.debugger import locations, watch_targets
from jvm.debugger.addresses import AddressDescriber
from jvm.debugger.assignment import Assignment, check_assignment
from jvm.debugger.breakpoint_table import Breakpoints
from jvm.debugger.breakpoints import Breakpoint, HitContext
from jvm.debugger.call import Call
from jvm.debugger.capture import Capture
from jvm.debugger.code_map import CodeMap
from jvm.debugger.conditions import Conditions, split_condition
from jvm.debugger.displays import Display
from jvm.debugger.errors import DebuggerError
from jvm.debugger.evaluation_context import EvaluationContext
from jvm.debugger.expressions import evaluate_text
from jvm.debugger.incremental_capture import IncrementalCapture
from jvm.debugger.inspection import MAX_SNAPSHOT_FRAMES, InspectionSession
from jvm.debugger.jvmti import convert_watchpoint
from jvm.debugger.machine import Halt, Machine
from jvm.debugger.names import NameResolver, is_in_scope
from jvm.debugger.runner import MoveAborted
from jvm.debugger.snapshot import Frame, Snapshot
from jvm.debugger.source_files import SourceFiles
from jvm.debugger.stepper import Stepper
from jvm.debugger.stop_events import Interrupted, ProgramExited, StopEvent
from jvm.debugger.thread_control import explain_blocked_halt, is_blocked_halt, switch_to_thread
from jvm.debugger.values import Value
from jvm.debugger.variables import Variable
from jvm.jdk.launcher import call_main
from jvm.oops.method import Method
from jvm.options import Program
from jvm.vm import VM

HISTORY_LENGTH = 1000
_MAX_EARLIER_NOTES = 20
_JAVA_NAME = re.compile(r"(?<![\w$%])[^\W\d]")  # as opposed to a register or a number

type TraceLevel = Literal["bytecode", "x86"]


class Session(InspectionSession):
    """Each move returns the snapshot at its end. A breakpoint, an interrupt or the program's exit ends it early."""

    def __init__(
        self, program: Program | Call, create_vm: Callable[[], VM], source_path: Sequence[Path] = ()
    ) -> None:
        self._program, self._create_vm, self._source_path = program, create_vm, source_path
        self._scope: tuple[str, ...] = ()
        self.cleanup = ExitStack()  # holds resources for the whole session, such as compiled classes
        self.breakpoints = Breakpoints()
        self.history: deque[Snapshot] = deque(maxlen=HISTORY_LENGTH)
        self._boot()

    def _boot(self) -> None:
        program, vm = self._program, self._create_vm()
        if isinstance(program, Call):
            program.result = None
            self._machine = Machine(vm, Program(program.class_name), program.run)
        else:
            self._machine = Machine(vm, program, call_main)
        class_path = vm.options.properties.get("java.class.path", "").split(os.pathsep)
        source_path = [*self._source_path, *map(Path, class_path), Path()]
        self.names, self._sources = NameResolver(self.vm), SourceFiles(source_path, self.vm.jdk.home)
        self.startup_states = {klass.name: klass.state for klass in self.names.list_loaded_classes()}
        self._stepper = Stepper(
            self._machine, self.breakpoints, self._is_in_scope, self.names, self._test_condition
        )
        self._capture = Capture(self._machine, self.code, self.addresses, self._sources)
        self._variables, self._conditions = (
            self._stepper.variables,
            Conditions(self, self._machine, self._capture),
        )
        self.has_started = False
        self.history.clear()
        self.history.append(Snapshot("The program has not started", (), "", (), False, None, ()))

    @property
    def code(self) -> CodeMap:
        return self._stepper.code

    @property
    def addresses(self) -> AddressDescriber:
        return self._stepper.addresses

    @property
    def snapshot(self) -> Snapshot:
        return self.history[-1]

    def _close_vm(self) -> None:
        self._machine.close()
        self.names.close()
        self._sources.close()

    def close(self) -> None:
        self._close_vm()
        self.cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call[T](self, function: Callable[[Session], T]) -> T:
        """Return `function(session)`, called in the process that has the VM. Both it and its result must pickle."""
        return function(self)

    # Breakpoints

    def break_at(self, location: str, *, condition: str = "", is_temporary: bool = False) -> Breakpoint:
        """Add a breakpoint at `location`. Raise DebuggerError if that is invalid or can never be reached.

        It stops only if `condition` is true, which may also follow `location` after `if`. With `is_temporary`, its
        first stop deletes it.
        """
        breakpoint = self._add_breakpoint(partial(locations.create_breakpoint, self), location, condition)
        breakpoint.is_temporary = is_temporary
        return breakpoint

    def watch(
        self, field: str, *, reads: bool = False, condition: str = "", frame_id: int | None = None
    ) -> Breakpoint:
        """Stop at each write to `field`, or before each read if `reads` is true.

        `field` is Class.field, or an expression that denotes one object's field, an array element or a local, in
        the activation `frame_id` or the innermost frame.
        """
        self._require_stationary_objects("a new watchpoint")
        frame = self.snapshot.frame if frame_id is None else self.get_frame(frame_id)
        return self._add_breakpoint(
            partial(watch_targets.create_watchpoint, self, frame, on_read=reads), field, condition
        )

    def watch_with_jvmti(self, field: str, *, reads: bool = False, condition: str = "") -> Breakpoint:
        """Stop with a JVMTI event before each write to `field`, a Class.field, or each read if `reads` is true.

        Raise DebuggerError unless the VM has the option --jvmti.
        """
        if not self.vm.options.jvmti:
            raise DebuggerError("the field templates have JVMTI's hooks only with the option --jvmti")

        def create_watchpoint(text: str) -> Breakpoint:
            return convert_watchpoint(
                watch_targets.create_watchpoint(self, self.snapshot.frame, text, on_read=reads)
            )

        return self._add_breakpoint(create_watchpoint, field, condition)

    def catch(self, exception_class: str = "", *, condition: str = "") -> Breakpoint:
        """Stop when an instance of `exception_class` is thrown, or any exception if it is empty."""
        return self._add_breakpoint(partial(locations.create_catchpoint, self), exception_class, condition)

    def _add_breakpoint(self, create: Callable[[str], Breakpoint], text: str, condition: str) -> Breakpoint:
        text, condition = (text.strip(), condition) if condition else split_condition(text)
        if condition:
            self._conditions.parse(condition)
        return self.set_condition(self.breakpoints.add(create(text)).number, condition)

    def set_condition(self, number: int, condition: str = "") -> Breakpoint:
        """Make the breakpoint `number` stop only if `condition` is true, or always if that is empty."""
        breakpoint = self.breakpoints.get(number)
        if condition := condition.strip():
            self._conditions.parse(condition)
        breakpoint.condition = condition
        return breakpoint

    def _test_condition(self, breakpoint: Breakpoint) -> bool:
        return self._conditions.test(breakpoint, self._stepper.template_state)

    def ignore(self, number: int, count: int) -> Breakpoint:
        """Make the breakpoint `number` pass its next `count` hits without stopping."""
        if count < 0:
            raise DebuggerError(f"count must not be negative, but is {count}")
        breakpoint = self.breakpoints.get(number)
        breakpoint.ignore_count = count
        return breakpoint

    def display(self, expression: str) -> Display:
        """Evaluate `expression` at this stop and every later one, for `Snapshot.displays`."""
        self._require_running()
        self._conditions.parse(expression)
        self.breakpoints.displays.add(expression.strip())
        return self._refresh_displays().displays[-1]

    def undisplay(self, *numbers: int) -> None:
        """Delete the displays in `numbers`, or all of them if it is empty."""
        self.breakpoints.displays.delete(numbers)
        self._refresh_displays()

    def _refresh_displays(self) -> Snapshot:
        displays = () if self.has_ended else self.breakpoints.displays.evaluate_all(self._evaluate_display)
        if displays != self.snapshot.displays:
            self.history[-1] = self.snapshot._replace(displays=displays)
        return self.snapshot

    def _evaluate_display(self, expression: str) -> Variable:
        """Evaluate `expression` in the innermost frame or, if that fails in library code, in the program's nearest."""
        try:
            return self.evaluate_variable(expression)
        except DebuggerError:
            frame = next((each for each in self.snapshot.frames if not each.is_library), None)
            if frame is None or frame is self.snapshot.frame:
                raise
            return self.evaluate_variable(expression, frame.id)

    def delete(self, *numbers: int) -> None:
        """Delete the breakpoints in `numbers`, or all of them if it is empty."""
        self.breakpoints.delete(numbers or [breakpoint.number for breakpoint in self.breakpoints])

    def show_only(self, *globs: str) -> None:
        """Step only through the classes or `Class.method`s that match `globs`; if it is empty, the user classes."""
        self._scope = globs
        self._stepper.mark_scope()
        self.breakpoints.refresh()

    def _is_in_scope(self, method: Method) -> bool:
        return is_in_scope(self._scope, method)

    # Execution

    def run(self) -> Snapshot:
        """Run from the start to the first breakpoint or, if there are none, to the program's first bytecode."""
        if self.has_started:
            self._close_vm()
            self._boot()
        return self.resume() if self.breakpoints else self.step_bytecode()

    def resume(self, count: int = 1) -> Snapshot:
        """Let all threads run to the next breakpoint, or to the program's end.

        The breakpoints that have caused the current stop pass `count` - 1 hits first.
        """
        if count > 1:
            numbers = {getattr(event, "breakpoint_number", 0) for event in self.snapshot.events}
            if not (current := [each for each in self.breakpoints if each.number in numbers]):
                raise DebuggerError(
                    "a count needs a breakpoint that has caused this stop; `ignore` sets any other's"
                )
            for breakpoint in current:
                breakpoint.ignore_count = count - 1
        if self.vm.scheduler.pinned_thread:
            self._machine.pin_thread(None)
        return self._repeat_move(self._run_to_next_stop)

    def _run_to_next_stop(self) -> None:
        self._stepper.resume()

    def run_until(self, location: str = "") -> Snapshot:
        """Run this thread to `location`, or until the innermost method returns.

        If `location` is empty, run to the next line as `next` does, but never stop at an earlier one of a loop.
        """
        self._require_running()
        target = locations.create_until_target(self, location.strip())
        return self._repeat_move(partial(self._stepper.run_until_reached, target))

    def select_thread(self, thread_id: int) -> Snapshot:
        """Switch to the thread `thread_id`. Until `resume` or that thread's end, steps move no other."""
        self._require_running()
        return self._repeat_move(
            partial(switch_to_thread, self._machine, self._stepper, self._find_thread(thread_id))
        )

    def step_instruction(self, count: int = 1, *, over_calls: bool = False) -> Snapshot:
        """Execute `count` x86 instructions. With `over_calls`, a call counts as one."""
        return self._repeat_move(partial(self._stepper.step_instruction, over_calls=over_calls), count)

    def step_bytecode(self, count: int = 1) -> Snapshot:
        """Execute `count` bytecodes. A fused pair counts as one."""
        return self._repeat_move(self._stepper.step_bytecode, count)

    def step_line(self, count: int = 1, *, over_calls: bool = False) -> Snapshot:
        """Execute `count` source lines. With `over_calls`, do not stop in callees."""
        return self._repeat_move(partial(self._stepper.step_line, over_calls=over_calls), count)

    def finish(self) -> Snapshot:
        """Run until the innermost method returns. The snapshot's first note gives its result."""
        frames = self.snapshot.frames
        after = self._repeat_move(self._stepper.finish)
        if len(frames) > 1 and after.frame and after.frame.id == frames[1].id and not after.events:
            call = frames[1].bytecode
            has_returned = (
                call and call.mnemonic.startswith("invoke") and after.frame.bci == call.bci + len(call.code)
            )
            if has_returned and after.frame.operands and not frames[0].descriptor.endswith("V"):
                note = f"{frames[0].method} returned {after.frame.operands[-1].text}."
                after = self.history[-1] = after._replace(notes=(note, *after.notes))
        return after

    def trace(self, level: TraceLevel = "bytecode", frames: int = 1) -> Iterator[Snapshot]:
        """Yield a snapshot with `frames` frames for every step of every thread, up to and including the first stop."""
        return self._trace(level, self._capture, frames)

    def trace_incrementally(self, level: TraceLevel) -> Iterator[tuple[Snapshot, int]]:
        """Like `trace`, but faster. The caller must not move the program between two steps.

        Each snapshot comes with a number that changes whenever an object or metadata may have changed.
        """
        capture = IncrementalCapture(self._machine, self.code, self._sources)
        return ((snapshot, capture.memory_version) for snapshot in self._trace(level, capture, 1))

    def _trace(self, level: TraceLevel, capture: Capture, max_frame_count: int) -> Iterator[Snapshot]:
        stepper = self._stepper
        step = (
            partial(stepper.step_instruction, over_calls=False) if level == "x86" else stepper.step_bytecode
        )
        while not (
            snapshot := self._execute_move(partial(step, any_thread=True), capture, max_frame_count)
        ).events:
            yield snapshot
        yield snapshot

    def interrupt(self) -> None:
        """End the current move. A signal handler or another thread may call this."""
        self._machine.interrupt()

    def _repeat_move(self, move: Callable[[], None], count: int = 1) -> Snapshot:
        """Execute `move` `count` times or until a stop event. The last snapshot has the latest notes of all."""
        notes: list[str] = []
        exception_steps = self.snapshot.exception_steps[:0]
        with self._machine.handle_ctrl_c():
            for remaining_count in reversed(range(count)):
                max_frame_count = MAX_SNAPSHOT_FRAMES if remaining_count < HISTORY_LENGTH else 0
                snapshot = self._execute_move(move, self._capture, max_frame_count)
                notes = [*notes[-_MAX_EARLIER_NOTES:], *snapshot.notes]
                exception_steps = snapshot.exception_steps or exception_steps
                if snapshot.events:
                    break
        if count > 1:
            complete_snapshot = self._capture.take_snapshot(self._stepper.template_state, MAX_SNAPSHOT_FRAMES)
            complete_snapshot = complete_snapshot._replace(exception_steps=exception_steps)
            self.history[-1] = annotate_snapshot(complete_snapshot, snapshot.events, notes)
        return self._refresh_displays()

    def _execute_move(self, move: Callable[[], None], capture: Capture, max_frame_count: int) -> Snapshot:
        machine, stepper = self._machine, self._stepper
        self._require_running()
        self.has_started = True
        stepper.begin_move()
        before, is_aborted = self.snapshot.frame, True
        with suppress(MoveAborted):
            move()
            is_aborted = False
        was_interrupted, machine.is_interrupted = machine.is_interrupted, False

        snapshot = capture.take_snapshot(
            stepper.template_state, max(max_frame_count, is_aborted or was_interrupted)
        )
        summaries, notes = stepper.summarizer.drain_summaries(), list(stepper.notes)
        if not is_aborted:
            notes += [f"The VM {'; '.join(summaries)}."] if summaries else []
            notes += _describe_rewrites(before, snapshot.frame)
        events = self._collect_events(was_interrupted)
        if exception_steps := stepper.exceptions.list_steps():
            snapshot = snapshot._replace(exception_steps=exception_steps)
        if is_blocked_halt(machine) and not was_interrupted:
            events, notes = explain_blocked_halt(machine, self._capture)
        self.history.append(annotate_snapshot(snapshot, events, () if self.has_ended else notes))
        return self.snapshot

    def _collect_events(self, was_interrupted: bool) -> list[StopEvent]:
        """Count the last move's hits, and return its stop events."""
        machine, events = self._machine, list[StopEvent]()
        if self.has_ended:
            if isinstance(self._program, Call) and self._program.result:
                events.append(self._program.result)
            assert machine.exit_status is not None
            return [*events, ProgramExited(machine.exit_status)]
        events += self.breakpoints.create_events(
            self._stepper.hits, HitContext(self.vm, machine.registers, self._variables)
        )
        events += self._stepper.collector.list_end_events()
        if was_interrupted:
            events.append(Interrupted(is_idle=machine.halt is Halt.IDLE))
        return events

    # Expressions

    def evaluate(self, expression: str, frame: Frame | None = None) -> Value:
        """Evaluate `expression` in `frame` of the current stop, or in the innermost frame."""
        if _JAVA_NAME.search(expression):
            self.require_readable_heap()
        return evaluate_text(self._create_context(frame), expression)

    def _create_context(self, frame: Frame | None) -> EvaluationContext:
        registers = {register.name: register.bits for register in self.snapshot.registers}
        return EvaluationContext(self, frame or self.snapshot.frame, registers)

    def set_variable(
        self, expression: str, value: str, frame_id: int | None = None, *, operator: str = ""
    ) -> Variable:
        """Assign the expression `value` to the variable `expression`, and return that variable.

        Both are evaluated in the activation `frame_id`, or in the innermost frame. An `operator` such as "+" makes it
        a compound assignment.
        """
        self._require_running()
        self._require_no_collection("an assignment")
        context = self._create_context(None if frame_id is None else self.get_frame(frame_id))
        assignment = check_assignment(context, expression, operator, value)
        self._assign(assignment)
        current = self._capture.take_snapshot(self._stepper.template_state, MAX_SNAPSHOT_FRAMES)
        self.history[-1] = self.snapshot._replace(frames=current.frames, registers=current.registers)
        self._refresh_displays()
        return self._variables.convert_value(expression, assignment.read_variable(self.vm))

    def _assign(self, assignment: Assignment) -> None:
        assignment.apply(self)
        self._stepper.sites.synchronize()


def annotate_snapshot(snapshot: Snapshot, events: Sequence[StopEvent], notes: Sequence[str]) -> Snapshot:
    reason = ". ".join(event.description for event in events)
    return snapshot._replace(reason=reason, events=tuple(events), notes=tuple(notes))


def _describe_rewrites(before: Frame | None, after: Frame | None) -> list[str]:
    """Return a note for each bytecode that was rewritten between `before` and `after`, if they run one method."""
    if not before or not after or before.bytecodes is after.bytecodes or before.fp != after.fp:
        return []
    pairs = zip(before.bytecodes, after.bytecodes, strict=False) if before.method == after.method else ()
    return [
        f"The template rewrote {old.mnemonic} at bci {old.bci} to {new.mnemonic}."
        for old, new in pairs
        if old.mnemonic != new.mnemonic and before.descriptor == after.descriptor
    ]

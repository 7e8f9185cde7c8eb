"""Advance one VM by an instruction, a bytecode, a line or a frame, or until a breakpoint is hit."""

from __future__ import annotations

from typing import NamedTuple

from jvm.debugger.addresses import format_method_name
from jvm.debugger.breakpoints import Breakpoint
from jvm.debugger.capture import get_line_numbers
from jvm.debugger.code_map import LocatedInstruction
from jvm.debugger.collection.watcher import Goal, StepUnit
from jvm.debugger.errors import DebuggerError
from jvm.debugger.machine import GuestEntry, Halt
from jvm.debugger.runner import Runner
from jvm.debugger.traps import TrapWindow
from jvm.debugger.vm_call_notes import summarize_vm_call
from jvm.inspect.metadata import get_instructions
from jvm.oops.method import Method
from jvm.runtime.frames import walk_frames
from templates.bytecodes import Op
from templates.custom_templates import get_parts
from templates.linkage import Runtime

_RETURNS = range(Op.IRETURN, Op.RETURN + 1)


class _ReturnBreakpoint(Breakpoint):
    """An internal breakpoint at the returns of `method`, for `finish` in a frame that has no caller in scope."""

    def __init__(self, method: Method) -> None:
        super().__init__("")
        self._method = method

    def find_bcis(self, method: Method) -> list[int]:
        instructions = get_instructions(method) if method is self._method else {}
        return [bci for bci, instruction in instructions.items() if instruction.op in _RETURNS]


class _Line(NamedTuple):
    fp: int
    method: Method
    number: int


def _describe_exclusion(method: Method) -> str:
    """Return why steps skip `method`, which is not in scope."""
    if method.holder.is_user_class:
        return "outside --only"
    return "in a hidden class" if method.holder.is_hidden else "library code"


class Stepper(Runner):
    """Each move runs to its target, or raises MoveAborted."""

    def resume(self) -> None:
        self.run_until(lambda: False, None)

    def step_collector(self, goal: Goal) -> None:
        """Run to `goal` in this collection or to its end. Outside one, run to the start of the next."""
        collector = self.collector
        collector.goal = goal
        try:
            self.run_until(lambda: collector.goal is None, None)
        finally:
            collector.goal = None
        if goal.unit is StepUnit.INSTRUCTION and collector.store_note:
            self.notes.append(collector.store_note)

    def run_to_pinned_thread(self, *, in_any_method: bool) -> None:
        """Run to the pinned thread's next bytecode, in scope unless `in_any_method`. Halt at once if it is blocked."""
        self._shows_all, self._machine.skips_pinned_waits = in_any_method, False
        try:
            self.step_bytecode(any_thread=True)
        finally:
            self._machine.skips_pinned_waits = True

    def step_bytecode(self, *, any_thread: bool = False) -> None:
        """Run to the next bytecode in scope, on the current thread unless `any_thread` is true."""
        any_thread = any_thread or self._is_leaving_last_frame()
        self._run_to_shown_bytecode(
            TrapWindow(only_marked=not self._shows_all) if any_thread else self._create_window()
        )

    def _is_leaving_last_frame(self) -> bool:
        """Return whether the thread is leaving its last frame in scope, after which it may never stop again."""
        frame = self.frame
        if frame is None or self._machine.halt is not Halt.BYTECODE:
            return not any(self._is_shown(each.method) for each in walk_frames(frame))
        return self._is_returning() and not any(
            self._is_shown(each.method) for each in walk_frames(frame.find_sender())
        )

    def _is_returning(self) -> bool:
        return (
            self._machine.halt is Halt.BYTECODE
            and get_parts(self._vm.interpreter.get_op(self._machine.registers["rbx"]))[-1].java_code
            in _RETURNS
        )

    def _get_line(self) -> _Line | None:
        frame, template_state = self.frame, self.template_state
        if frame is None:
            return None
        bci = template_state.bci if frame.fp == template_state.fp else frame.bci
        return _Line(frame.fp, frame.method, get_line_numbers(frame.method).get(bci, -1))

    def step_line(self, *, over_calls: bool) -> None:
        """Run to the next source line, and with `over_calls` not into callees."""
        start = self._get_line()
        while True:
            is_returning = self._is_returning()
            if start and over_calls and not is_returning and self._is_shown(start.method):
                self._run_to_shown_bytecode(self._create_window(start.fp))
            else:
                self.step_bytecode()
            if is_returning or start is None or start.number < 0 or self._get_line() != start:
                return

    def run_until_reached(self, target: Breakpoint) -> None:
        """Run this thread to a bytecode of `target` outside any recursive call, or until this method returns."""
        if not (frame := self.frame):
            raise DebuggerError("no method is running; `step` goes to the next one")
        callers, stack = self._create_window(frame.fp + 1), self._vm.thread.stack

        def has_arrived() -> bool:
            method, bci, fp, *_ = self.template_state
            if self._machine.halt is not Halt.BYTECODE or not method or not stack.contains(fp):
                return False
            if callers.contains_frame(fp):
                return self._is_shown(method)
            covered_bcis = range(
                bci, bci + max(self._vm.interpreter.get_op(self._machine.registers["rbx"]).length, 1)
            )
            is_recursive_call = method is frame.method and fp != frame.fp
            return not is_recursive_call and any(each in covered_bcis for each in target.find_bcis(method))

        self.breakpoints.add(target, is_internal=True)
        try:
            self.run_until(has_arrived, callers)
        finally:
            self.breakpoints.delete([0])

    def finish(self) -> None:
        """Run until the innermost method has returned. Raise DebuggerError if no method is running."""
        frame = self.frame
        if frame is None:
            raise DebuggerError("no method is running; `step` goes to the next one")
        if any(self._is_shown(each.method) for each in walk_frames(frame.find_sender())):
            return self._run_to_shown_bytecode(self._create_window(frame.fp + 1))
        thread = self._vm.thread
        self.breakpoints.add(_ReturnBreakpoint(frame.method), is_internal=True)
        try:
            if not (self._is_returning() and self.template_state.fp == frame.fp):
                self.run_until(
                    lambda: (
                        self._is_returning()
                        and self.template_state.fp == frame.fp
                        and self._vm.thread is thread
                    ),
                    None,
                )
        finally:
            self.breakpoints.delete([0])
        return self.step_bytecode()

    def step_instruction(self, *, over_calls: bool, any_thread: bool = False) -> None:
        """Execute one instruction, or with `over_calls` a whole call. Methods that are not in scope are skipped."""
        machine = self._machine
        if self.collector.is_inside:
            lowest_sp = (
                self.collector.registers.get("rsp", 0) if over_calls and self.collector.is_at_call else 0
            )
            return self.step_collector(Goal(StepUnit.INSTRUCTION, lowest_sp=lowest_sp))
        if machine.has_left_guest:
            return self.step_bytecode(any_thread=any_thread)
        start = self.code[machine.registers["rip"]]
        if over_calls and start.enters_method and self.frame:
            return self._run_to_shown_bytecode(self._create_window(self.frame.fp))
        self._execute_instruction(start, over_calls=over_calls, any_thread=any_thread)
        if self.template_state.store:
            self.notes.append(self.template_state.store)

        codelet, callee = self.code[machine.registers["rip"]].codelet, self.template_state.callee
        method = callee or (frame.method if (frame := self.frame) else None)
        has_left_codelet = codelet is not start.codelet or machine.halt is Halt.BYTECODE
        if has_left_codelet and not self._is_shown(method):
            if callee:
                self.notes.append(
                    f"Skipped {format_method_name(callee)}, which is {_describe_exclusion(callee)}."
                )
            self.step_bytecode(any_thread=any_thread)
        return None

    def _execute_instruction(self, start: LocatedInstruction, *, over_calls: bool, any_thread: bool) -> None:
        """Execute the instruction `start`. The stubs that call Python and return from it count as part of the call."""
        machine, code = self._machine, self.code
        sp, skips_call = machine.registers["rsp"], over_calls and start.instruction.mnemonic == "call"
        while True:
            self._step_cpu()
            if machine.has_left_guest:
                self._complete_runtime_call(enters_java=not over_calls, any_thread=any_thread)
                if machine.halt is Halt.RESUMED and "call_vm" in start.line.phases:
                    self.notes += summarize_vm_call(self._vm)
            codelet = code[machine.registers["rip"]].codelet
            is_in_call = (
                skips_call and machine.registers["rsp"] < sp and codelet is not code.exception_handling
            )
            if not is_in_call and not (codelet in code.python_stubs and start.codelet is not codelet):
                return

    def _complete_runtime_call(self, *, enters_java: bool, any_thread: bool) -> None:
        """Run the call into Python until a template continues.

        With `enters_java`, stop earlier at a bytecode that the call runs, such as one of a <clinit>.
        """
        machine, template_state, function = self._machine, self.template_state, self._runtime_function
        thread, depth = machine.guest_entry
        is_return = thread.struct.runtime_call == Runtime.RETURN_TO_VM
        awaited_entry = GuestEntry(thread, depth - is_return)
        window = TrapWindow() if any_thread or not awaited_entry.depth else self._create_window()
        window = window._replace(only_marked=not self._shows_all or not is_return)

        def has_arrived() -> bool:
            if machine.halt is Halt.RESUMED:
                return (
                    machine.guest_entry.thread is thread and machine.guest_entry.depth <= awaited_entry.depth
                )
            method = self.template_state.method if enters_java or is_return else None
            is_shown = self._is_shown if is_return else self.is_in_scope
            return method is not None and is_shown(method) and window.contains_frame(self.template_state.fp)

        if not is_return:
            self.summarizer.reset()
        self.run_until(has_arrived, window if enters_java or is_return else None, awaited_entry)
        if is_return:
            return
        if machine.halt is Halt.BYTECODE:
            self.notes.append(
                f"{function.symbol} {'; '.join([*self.summarizer.drain_summaries(), 'is running Java'])}."
            )
        else:
            annotations = {
                name: annotation for name, annotation in template_state.annotations.items() if name == "rbx"
            }
            self.template_state = template_state._replace(annotations=annotations, store="")
            self.notes.append(self.summarizer.summarize_runtime_call(function))

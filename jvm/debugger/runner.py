"""Run or single-step one VM, follow its template state, and check the breakpoints at each halt."""

from __future__ import annotations

from collections.abc import Callable

from jvm.debugger.addresses import AddressDescriber
from jvm.debugger.breakpoint_table import Breakpoints, BreakpointSites, ConditionTest
from jvm.debugger.breakpoints import Breakpoint
from jvm.debugger.capture import find_innermost_frame
from jvm.debugger.code_map import CodeMap
from jvm.debugger.collection.events import CollectionStatus
from jvm.debugger.collection.watcher import CollectorWatcher
from jvm.debugger.event_summaries import EventSummarizer
from jvm.debugger.exception_recorder import MAX_ARRIVAL_COUNT, ExceptionRecorder
from jvm.debugger.machine import GuestEntry, Halt, Machine
from jvm.debugger.names import NameResolver
from jvm.debugger.template_state import TemplateState, TemplateStateTracker
from jvm.debugger.traps import TrapWindow
from jvm.debugger.variables import VariableReader
from jvm.oops.method import Method
from jvm.runtime.events import LifecycleEvent, Step
from jvm.runtime.frames import JavaFrame, walk_frames
from templates.linkage import MethodKind, Runtime


class MoveAborted(Exception):
    """A breakpoint, an interrupt or the program's exit has ended a move before its target."""


class Runner:
    """The run loop on which `Stepper` builds its moves."""

    def __init__(
        self,
        machine: Machine,
        breakpoints: Breakpoints,
        is_in_scope: Callable[[Method], bool],
        names: NameResolver,
        test_condition: ConditionTest,
    ) -> None:
        self._machine, self._vm, self._test_condition = machine, machine.vm, test_condition
        self.code, self.addresses = CodeMap(machine.vm.interpreter), AddressDescriber(machine.vm)
        self.summarizer = EventSummarizer(machine.vm)
        self.variables = VariableReader(machine.vm, self.addresses)
        self.exceptions = ExceptionRecorder(machine.vm, self.variables, self._is_shown)
        self.sites = BreakpointSites(machine, names, is_in_scope)
        self.template_state = TemplateState()
        self.hits: list[Breakpoint] = []
        self.notes: list[str] = []
        self.records_exceptions = True  # while it steps
        self._tracker = TemplateStateTracker(machine.vm, self.code, self.addresses)
        self.is_in_scope = is_in_scope
        self._shows_all = False
        self._runtime_function = Runtime.RETURN_TO_VM  # the last one that was stepped into
        kinds = (MethodKind.ZEROLOCALS, MethodKind.ZEROLOCALS_SYNCHRONIZED)
        self._method_entries = {machine.vm.interpreter.get_address(kind) for kind in kinds}
        self.collector = CollectorWatcher(machine, self.code, self.addresses, self._handle_collection)
        machine.vm.events.listeners.append(self._handle_event)
        machine.vm.events.parse_listener = self._handle_report
        if machine.vm.options.jvmti:
            machine.vm.probes.set_field_listener(self._handle_report)
        self.attach_breakpoints(breakpoints)
        self.mark_scope()

    def attach_breakpoints(self, breakpoints: Breakpoints) -> None:
        """Stop at `breakpoints` from now on, in place of any others."""
        self.breakpoints = breakpoints
        breakpoints.attach(self.sites)
        if self._machine.halt is Halt.BYTECODE and self.template_state.method:
            self.sites.find_hits(
                self.template_state.method, self.template_state.bci
            )  # a watchpoint expects its store

    def mark_scope(self) -> None:
        """Mark the methods that are in scope, so that steps trap in them."""
        for method in self._vm.method_at.values():
            if method.is_rewritten:
                self._machine.traps.mark_method(method, self.is_in_scope(method))

    def _handle_event(self, event: LifecycleEvent) -> None:
        """Handle a lifecycle `event`. This runs on a Java thread."""
        if not event.has_ended:
            return
        if (
            event.step is Step.REWRITE_METHOD
            and isinstance(method := event.detail, Method)
            and not event.failure
        ):
            self._machine.traps.mark_method(method, self.is_in_scope(method))
        self.summarizer.handle_event(event)
        self._pass_stop_point([each for each in self.breakpoints if each.is_hit_by_event(event)])

    def _handle_report(self, report: object) -> None:
        """Handle a stage of parsing a method, or a posted field access. This runs on a Java thread."""
        self._pass_stop_point([each for each in self.breakpoints if each.is_hit_by_report(report)])

    def _pass_stop_point(self, candidates: list[Breakpoint]) -> None:
        if hits := self._select_stops(candidates):
            self.hits = hits
        self._machine.pass_stop_point(should_halt=bool(hits))

    def _handle_collection(self, status: CollectionStatus) -> bool:
        """Return whether a breakpoint stops at the start of the collection `status`. This runs on a Java thread."""
        self.hits += self._select_stops(
            [each for each in self.breakpoints if each.is_hit_by_collection(status)]
        )
        return bool(self.hits)

    def _select_stops(self, hits: list[Breakpoint]) -> list[Breakpoint]:
        numbered_hits = [each for each in hits if each.number]
        return numbered_hits and self.breakpoints.select_stops(numbered_hits, self._test_condition)

    def begin_move(self) -> None:
        """Clear the last move's results. If the VM is halted outside the scope, this move steps through all methods."""
        frame = self.frame
        self._shows_all = self.is_outside_scope
        self.summarizer.resolver = frame.method.holder if frame else None
        self.hits, self.notes, self.collector.goal = [], [], None
        self.exceptions.begin_move()

    def abandon_move(self) -> None:
        """Discard a move that will never continue, as in a checkpoint that was taken during it."""
        if self._machine.halt is not Halt.BYTECODE:
            self.template_state = TemplateState()
        self.exceptions.discard_propagations()
        self.begin_move()

    @property
    def is_outside_scope(self) -> bool:
        """Whether the VM is halted in a method that is not in scope."""
        method = self.template_state.callee or self.template_state.method
        return method is not None and not self.is_in_scope(method)

    @property
    def frame(self) -> JavaFrame | None:
        return (
            None
            if self._machine.halt is Halt.IDLE
            else find_innermost_frame(self._vm, self._machine.registers)
        )

    def _is_shown(self, method: Method | None) -> bool:
        return method is not None and (self._shows_all or self.is_in_scope(method))

    def _is_at_shown_bytecode(self) -> bool:
        return self._machine.halt is Halt.BYTECODE and self._is_shown(self.template_state.method)

    def _create_window(self, lowest_fp: int | None = None) -> TrapWindow:
        """Return the window of the current thread's frames, from `lowest_fp` upwards."""
        stack = self._vm.thread.stack
        return TrapWindow(lowest_fp or stack.start, stack.end, only_marked=not self._shows_all)

    # Single-stepping and running

    def _step_cpu(self) -> None:
        machine = self._machine
        machine.fire_alarms(is_leaving=True)
        before = machine.registers
        executed = self.code[before["rip"]]
        machine.step()
        if executed.is_dispatch and self._vm.probes.dispatch.overlay:  # other threads may run first
            window = self._create_window()._replace(only_marked=False)
            return self.run_until(
                lambda: machine.halt is Halt.BYTECODE and window.contains_frame(self.template_state.fp),
                window,
            )
        if executed.is_dispatch and executed.dispatch_state is not None:
            machine.halt_at_bytecode(executed.dispatch_state)
            self.template_state = self._tracker.create_entry_state(machine.registers, executed.dispatch_state)
        else:
            self.template_state = self._tracker.advance(
                self.template_state, executed, before, machine.registers
            )
        self._runtime_function = self.code.runtime_functions.get(before["rip"], self._runtime_function)
        return self._check_for_stop()

    def run_until(
        self, is_done: Callable[[], bool], window: TrapWindow | None, awaited_entry: GuestEntry | None = None
    ) -> None:
        """Run until `is_done` is true at a halt. The VM halts at each bytecode in `window` and at `awaited_entry`."""
        machine = self._machine
        while True:
            machine.fire_alarms(is_leaving=True)
            self._trap_exceptions(is_stepping=window is not None and self.records_exceptions)
            if machine.registers.get("rip") in machine.traps.addresses or machine.must_step:
                self._step_cpu()
            else:
                machine.run(window, awaited_entry)
                at_bytecode = machine.halt is Halt.BYTECODE
                self.template_state = (
                    self._tracker.create_entry_state(machine.registers, machine.entry_state)
                    if at_bytecode
                    else TemplateState()
                )
                self._check_for_stop()
            if is_done():
                return

    def _trap_exceptions(self, *, is_stepping: bool) -> None:
        """Halt wherever an exception arrives, in order to record its steps, unless that would slow down a long run."""
        exceptions, addresses = self.exceptions, self._machine.traps.addresses
        if is_stepping and exceptions.arrival_count < MAX_ARRIVAL_COUNT:
            addresses.add(exceptions.address)
        elif exceptions.address not in self.sites.addresses:
            addresses.discard(exceptions.address)
            exceptions.discard_propagations()

    def _check_for_stop(self) -> None:
        machine, template_state = self._machine, self.template_state
        machine.fire_alarms()
        is_repeated = False  # whether a thread is back at the bytecode at which it was halted before
        if machine.halt is Halt.BYTECODE:
            is_repeated, machine.repeated_bcp = machine.registers["r13"] == machine.repeated_bcp, 0
        rip = machine.registers.get("rip")
        if rip == self.exceptions.address:
            self.exceptions.record_arrival(machine.registers)
        elif machine.halt in (Halt.BYTECODE, Halt.EXIT):
            self.exceptions.publish_steps()
        hits = []
        if machine.halt is Halt.BYTECODE and template_state.method and not is_repeated:
            hits = self.sites.find_hits(template_state.method, template_state.bci)
        if rip in self.sites.addresses:
            at_rip = [breakpoint for breakpoint in self.breakpoints if rip in breakpoint.addresses]
            if any(each.skips_library for each in at_rip) and not self._is_address_in_scope():
                at_rip = [each for each in at_rip if not each.skips_library]
            hits += [each for each in at_rip if each.is_hit_at_address(self._vm, machine.registers)]
        self.hits += self._select_stops(hits)
        if (
            self.hits
            or machine.halt is Halt.EXIT
            or (machine.halt is Halt.IDLE and machine.is_stalled)
            or (machine.is_interrupted and machine.halt in (Halt.BYTECODE, Halt.COLLECTOR, Halt.IDLE))
        ):
            raise MoveAborted

    def _is_address_in_scope(self) -> bool:
        """Return whether the running method is in scope, since all methods share the templates.

        A native method counts as its caller.
        """
        registers = self._machine.registers
        if registers["rip"] in self._method_entries:
            callee = self._vm.method_at[registers["rbx"]]
            self.template_state = self.template_state._replace(callee=callee)
            return self.is_in_scope(callee)
        method = next((frame.method for frame in walk_frames(self.frame) if not frame.method.is_native), None)
        method = self.template_state.callee or method
        return method is not None and self.is_in_scope(method)

    def _run_to_shown_bytecode(self, window: TrapWindow) -> None:
        def has_arrived() -> bool:
            return self._is_at_shown_bytecode() and window.contains_frame(self.template_state.fp)

        self.run_until(has_arrived, window)

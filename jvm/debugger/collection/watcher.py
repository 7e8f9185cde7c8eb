"""Running the collector's generated code under the debugger's control.

The watcher runs on the Java thread that collects, and halts the VM from there. It does no more than its goal and the
next alarm need: it runs a phase at full speed, or traps at each Probe, or executes single instructions. So a moment
counts the phases of the work, then the probes of the phase, and then the instructions since the last probe.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum, auto
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

from asm.cpu import INT3, REGISTER_NAMES, STOP_CPU, TRAP_FLAG, CpuTrapError, Registers
from jvm.debugger.addresses import AddressDescriber
from jvm.debugger.code_map import CodeMap, get_listing_lines
from jvm.debugger.collection.events import CollectionEnded, CollectionStatus
from jvm.debugger.collection.phases import PHASES, get_work_kind
from jvm.debugger.collection.probe_events import (
    PROBES_WITH_OLD_TARGET,
    ProbeDecoder,
    ProbeHit,
    read_reference,
)
from jvm.debugger.collection.registers import RegisterTracker
from jvm.debugger.machine import BASE_FLAGS, Machine
from jvm.debugger.moments import COLLECTOR, Moment
from jvm.debugger.names import ClassPattern
from jvm.debugger.snapshot import Register
from jvm.gc.progress import Progress
from jvm.gc.records import CollectorWork, PhaseEvent
from jvm.inspect.heap.spaces import find_g1_heap
from templates.address_map import VM_STACK
from templates.collector.codelets import is_collector_codelet
from templates.collector.probes import Probe
from templates.linkage import Entry

_CARRY_FLAG = 1


class StepUnit(IntEnum):
    """From the largest."""

    PHASE = auto()
    OBJECT = auto()
    INSTRUCTION = auto()


class Goal(NamedTuple):
    """Where a step ends. The start and the end of a collection end every step."""

    unit: StepUnit
    classes: ClassPattern | None = (
        None  # a step by object passes the events that are about no instance of these
    )
    lowest_sp: int = 0  # a step by instruction passes the subroutines below it


class CollectorWatcher:
    """The VM's CollectorController."""

    def __init__(
        self,
        machine: Machine,
        code: CodeMap,
        addresses: AddressDescriber,
        is_hit: Callable[[CollectionStatus], bool],
    ) -> None:
        """`is_hit` is called at the start of each collection, and returns whether a breakpoint stops there."""
        self._machine, self._vm, self._code, self._is_hit = machine, machine.vm, code, is_hit
        self._collector = machine.vm.collected_heap.collector
        self._register_tracker = RegisterTracker(machine.vm, code, addresses)
        self.goal: Goal | None = None  # None again once it has been reached
        self.registers: Registers = {}  # empty outside the collector's generated code
        self.store_note = ""  # on the last instruction
        self._status: CollectionStatus | None = None
        self._moment = Moment(-1)
        self._log_phase = ""
        self._hit: ProbeHit | None = None  # the last one of this phase
        self._original_bytes: dict[int, bytes] = {}  # of the probes that are patched
        self._collector.phase_listeners.append(self._handle_phase_event)
        machine.vm.probes.collector_controller = self

    # In the debugger's greenlet

    @property
    def is_inside(self) -> bool:
        """Whether the VM is halted in a collection that has not ended."""
        return self._status is not None and self._status.stage != "end"

    @property
    def is_at_call(self) -> bool:
        return bool(self.registers) and self._code[self.registers["rip"]].instruction.mnemonic == "call"

    def capture_registers(self) -> tuple[Register, ...]:
        progress = self._collector.progress
        return tuple(self._register_tracker.capture_registers(progress, self.registers)) if progress else ()

    def read_status(self) -> CollectionStatus | None:
        """Return the status of the collection in which, or at whose end, the VM is halted, or None."""
        if not (self._status and self._hit) or self._moment.steps:
            return self._status
        assert self._collector.progress
        is_scanning = bool(self._collector.progress.scanned_object)
        return self._status._replace(
            event=ProbeDecoder(self._vm, self._hit).create_event(is_scanning=is_scanning)
        )

    def list_end_events(self) -> list[CollectionEnded]:
        """Return the stop event for the end of a collection, if the VM is halted there."""
        if not (status := self._status) or self.is_inside:
            return []
        return [CollectionEnded(status.name, status.used_before, self._vm.collected_heap.used)]

    # On the Java thread

    @contextmanager
    def control_work(self, work: CollectorWork) -> Iterator[None]:
        used = self._vm.collected_heap.used
        self._status = status = CollectionStatus(work.id, work.title, get_work_kind(work), "start", used)
        self._log_phase = ""
        try:
            self._begin_level()
            self._pass_moment(is_goal=self.goal is not None, is_hit=self._is_hit(status))
            yield
            self._status = status._replace(stage="end")
            is_goal, self.goal = self.goal is not None, None
            self._machine.pass_stop_point(should_halt=is_goal)
        finally:
            self._status = None

    def execute(self, stub: Entry) -> None:
        address, status = self._vm.interpreter.get_address(stub), self._status
        if not status or stub not in PHASES:
            return self._vm.cpu.run(address)
        phase, summary = PHASES[stub]
        self._status = status._replace(
            stage="running", phase=phase, log_phase=self._log_phase, phase_summary=summary
        )
        state, g1_heap = self._collector.state, find_g1_heap(self._vm)
        stack_top = g1_heap.collector.g1_state.stack_top if g1_heap else 0
        self._collector.progress = Progress(stub, state.survivor_top, state.old_top, stack_top)
        # What Python has left in the registers differs between a run and its replay.
        self.registers = dict.fromkeys(REGISTER_NAMES, 0) | {
            "rip": address,
            "rsp": VM_STACK.end,
            "rflags": BASE_FLAGS,
        }
        self._register_tracker.reset()
        try:
            self._begin_level()
            unit = self.goal and self.goal.unit
            self._pass_moment(
                unit is StepUnit.INSTRUCTION or (unit is StepUnit.PHASE and phase != status.phase)
            )
            self._run_phase()
        finally:
            self._collector.progress, self.registers, self._hit, self.store_note = None, {}, None, ""
            self._remove_traps()
        return None

    def _handle_phase_event(self, event: PhaseEvent) -> None:
        if not event.is_concurrent:
            self._log_phase = "" if event.has_ended else event.name

    def _begin_level(self) -> None:
        tick, last = self._machine.tick, self._moment
        self._moment = Moment(tick, last.level + 1 if last.tick == tick else COLLECTOR)

    def _pass_moment(self, is_goal: bool, is_hit: bool = False) -> None:
        """Halt if this moment `is_goal`, a breakpoint `is_hit` or an alarm is due."""
        if is_goal:
            self.goal = None
        if is_goal or is_hit or ((alarm := self._machine.next_alarm_moment) and alarm <= self._moment):
            self._remove_traps()
            self._machine.suspend_in_collector(self._moment)

    def _select_unit(self) -> StepUnit:
        """Return the smallest unit that the goal or the next alarm needs."""
        unit, alarm = self.goal.unit if self.goal else StepUnit.PHASE, self._machine.next_alarm_moment
        if alarm and alarm[:2] == self._moment[:2]:
            return max(unit, StepUnit.INSTRUCTION if alarm.bci == self._moment.bci else StepUnit.OBJECT)
        return unit

    def _run_phase(self) -> None:
        while (unit := self._select_unit()) is not StepUnit.PHASE:
            if unit is StepUnit.OBJECT and not self._run_to_probe():
                return
            self._execute_instruction()
            if self.registers["rip"] == STOP_CPU.address:
                return
            self._pass_moment(self._is_at_goal(), is_hit=self._machine.is_interrupted)
        self._remove_traps()
        self._vm.cpu.resume(self.registers)

    def _is_at_goal(self) -> bool:
        if not (goal := self.goal) or goal.unit is StepUnit.PHASE:
            return False
        if goal.unit is StepUnit.INSTRUCTION:
            return self.registers["rsp"] >= goal.lowest_sp
        if (
            self._moment.steps
            or not self._hit
            or not (decoder := ProbeDecoder(self._vm, self._hit)).has_event
        ):
            return False
        return not goal.classes or any(goal.classes.matches(klass.name) for klass in decoder.list_classes())

    # Traps

    @cached_property
    def _probes(self) -> dict[int, Probe]:
        """The probe whose last instruction is at each address."""
        probes, names = {}, frozenset(Probe)
        for codelet in filter(is_collector_codelet, self._vm.interpreter.code.codelets):
            lines = get_listing_lines(codelet)
            for line, next_line in zip_longest(lines, lines[1:]):
                for name in names.intersection(line.phases).difference(next_line.phases if next_line else ()):
                    probes[line.address] = Probe(name)
        return probes

    def _run_to_probe(self) -> bool:
        """Run to the next probe's instruction. Return false if the phase has ended instead."""
        if self.registers["rip"] in self._probes:
            return True
        for address in self._probes.keys() - self._original_bytes.keys():
            self._original_bytes[address] = self._vm.memory.read(address, 1)
            self._vm.cpu.patch_code(address, bytes([INT3]))
        try:
            self._vm.cpu.resume(self.registers)
        except CpuTrapError as trap:
            self.registers = trap.registers | {"rip": trap.registers["rip"] - 1}
            return True
        return False

    def _remove_traps(self) -> None:
        while self._original_bytes:
            self._vm.cpu.patch_code(*self._original_bytes.popitem())

    def _execute_instruction(self) -> None:
        before = self.registers
        rip, probe = before["rip"], self._probes.get(before["rip"])
        if rip in self._original_bytes:
            self._vm.cpu.patch_code(rip, self._original_bytes.pop(rip))
        old_target = read_reference(self._vm, before["r8"]) if probe in PROBES_WITH_OLD_TARGET else 0
        try:
            self._vm.cpu.resume(before | {"rflags": before["rflags"] | TRAP_FLAG})
        except CpuTrapError as trap:
            self.registers = trap.registers | {"rflags": trap.registers["rflags"] | BASE_FLAGS}
        if probe:
            follows_copy = self._hit is not None and self._hit.probe is Probe.COPY
            self._record_hit(ProbeHit(probe, before, self.registers, old_target, follows_copy))
        else:
            self._record_instruction(before)

    def _record_hit(self, hit: ProbeHit) -> None:
        progress, after = self._collector.progress, hit.after
        assert progress
        scanned_object = after["rbx"] if hit.probe is Probe.TAKE_OBJECT else progress.scanned_object
        self._collector.progress = Progress(
            progress.stub, after["r14"], after["r15"], after["r12"], scanned_object
        )
        self._hit, self._moment = hit, self._moment._replace(bci=self._moment.bci + 1, steps=0)
        self._register_tracker.reset()
        self.store_note = ""

    def _record_instruction(self, before: Registers) -> None:
        executed, progress = self._code[before["rip"]], self._collector.progress
        assert progress
        if executed.instruction.mnemonic == "bts" and not self.registers["rflags"] & _CARRY_FLAG:
            self._collector.progress = progress._replace(marked_object=before["rax"])
        self._moment = self._moment._replace(steps=self._moment.steps + 1)
        self.store_note = self._register_tracker.advance(executed, before, self.registers)

"""Selecting a thread, and explaining why the program has halted with no thread running."""

from __future__ import annotations

from contextlib import suppress

from jvm.debugger.machine import Halt
from jvm.debugger.runner import MoveAborted
from jvm.debugger.thread_events import Deadlocked, Hung, ThreadBlocked
from jvm.inspect.locks import LockInspector, ThreadWait
lazy from jvm.debugger.capture import Capture
lazy from jvm.debugger.machine import Machine
lazy from jvm.debugger.stepper import Stepper
lazy from jvm.debugger.stop_events import StopEvent
lazy from jvm.runtime.threads import JavaThread


def create_lock_inspector(machine: Machine, capture: Capture) -> LockInspector:
    """Return an inspector for the current halt of `machine`, whose running frame `capture` finds."""
    return LockInspector(
        machine.vm,
        machine.thread_ids.get_id,
        lambda thread: (frame for frame, _ in capture.walk_stack(thread)),
    )


def switch_to_thread(machine: Machine, stepper: Stepper, thread: JavaThread) -> None:
    """Pin `thread`, and halt at its next bytecode in scope or, if it is blocked, with no thread running."""
    current_thread = machine.vm.thread
    if machine.halt is not Halt.IDLE:
        if thread is current_thread:
            return machine.pin_thread(thread)
        if machine.halt is not Halt.BYTECODE:  # a thread can only give up the CPU between two bytecodes
            machine.pin_thread(current_thread)
            with suppress(MoveAborted):  # it may block, or reach a breakpoint
                stepper.run_to_pinned_thread(in_any_method=True)
            if machine.halt not in (Halt.BYTECODE, Halt.IDLE):
                raise MoveAborted
            stepper.hits.clear()
    machine.pin_thread(thread)
    if machine.halt is not Halt.IDLE or not thread.is_blocked:
        stepper.run_to_pinned_thread(in_any_method=thread in machine.parked_bcps)
    return None


def is_blocked_halt(machine: Machine) -> bool:
    """Return whether `machine` is halted at a deadlock or a hang, or with its pinned thread blocked."""
    thread = machine.vm.scheduler.pinned_thread
    return machine.halt is Halt.IDLE and (machine.is_stalled or bool(thread and thread.is_blocked))


def explain_blocked_halt(machine: Machine, capture: Capture) -> tuple[list[StopEvent], list[str]]:
    """Return the events and the notes for a halt of `machine` for which `is_blocked_halt` is true."""
    inspector, pinned_thread = create_lock_inspector(machine, capture), machine.vm.scheduler.pinned_thread
    cycles = inspector.describe_deadlocks()
    wait = inspector.describe_wait(pinned_thread) if pinned_thread else None
    events: list[StopEvent]
    waits: tuple[ThreadWait, ...]
    if wait and not any(wait in cycle for cycle in cycles):
        events, waits = [ThreadBlocked(wait)], (wait,)
    elif cycles:
        events, waits = list(map(Deadlocked, cycles)), sum(cycles, ())
    else:
        events = [Hung(waits := inspector.describe_hang())]
    return events, [f"{text[0].upper()}{text[1:]}." for text in map(str, waits)]

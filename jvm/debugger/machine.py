"""A VM that can be halted at any instruction.

The VM runs in a greenlet of its own, and halts by switching to the debugger's. While a thread is halted in
generated code, the debugger drives the CPU itself and switches back only when the thread calls Python. So
neither the collector nor another thread ever sees a partly executed template.
"""

from __future__ import annotations

import signal
import threading
import time
from bisect import insort
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from math import inf
from typing import NamedTuple

from greenlet import getcurrent, greenlet

from asm.cpu import REGISTER_NAMES, STOP_CPU, TRAP_FLAG, CpuFaultError, CpuTrapError, Registers
from jvm.debugger.dead_locals import StaleLocalMarker
from jvm.debugger.ids import FrameIds, ThreadIds
from jvm.debugger.moments import IDLE, Moment, UnlocatedMoment
from jvm.debugger.ticks import NO_ALARM, TickCounter
from jvm.debugger.traps import EVERYWHERE, Traps, TrapWindow
from jvm.errors import LaunchError
from jvm.inspect.waits import find_deadlocks
from jvm.jdk.launcher import launch
from jvm.options import Program
from jvm.runtime.frames import JavaFrame
from jvm.runtime.threads import JavaThread
from jvm.vm import VM
from templates.kinds import TosState
from templates.layouts.frame import SLOT, VmCallFrame
from templates.layouts.thread import Globals
from templates.linkage import Stub, SwitchEntry

BASE_FLAGS = 0x202  # with the interrupt flag, which user code always has on a real CPU, but not on Unicorn


class Halt(Enum):
    BYTECODE = auto()  # at the entry of a template
    INSTRUCTION = auto()  # anywhere else in generated code
    RESUMED = auto()  # at an entry into generated code, as when a call into Python has returned
    PYTHON = auto()  # in the runtime, with no registers
    COLLECTOR = auto()  # inside a collection; the CollectorWatcher has any registers
    IDLE = auto()  # no thread has the CPU: all are waiting, the pinned one is, or some have deadlocked
    EXIT = auto()


class GuestEntry(NamedTuple):
    """One entry into generated code. A call into Python can start others, and then returns to this one."""

    thread: JavaThread
    depth: int


class Alarm(NamedTuple):
    """The VM halts at `moment`, or at the first one after it, and `action` is called there."""

    moment: Moment
    action: Callable[[], None]
    is_on_leaving: bool = False  # then `action` is called only when the VM is about to run on


class Machine:
    """The VM's execution controller.

    It starts halted, with the library booted and the program's first class not yet loaded.
    """

    def __init__(self, vm: VM, program: Program, main: Callable[[VM, Program], None]) -> None:
        self.vm = vm
        if vm.probes.bytecode_listener:
            vm.close()
            raise LaunchError("-XX:+TraceBytecodes needs the dispatch table, as the debugger does")
        self.halt = Halt.PYTHON
        self.registers: Registers = {}  # empty unless it is halted in generated code
        self.entry_state = TosState.VTOS  # when it is halted at a bytecode
        self.exit_status: int | None = None
        self.is_interrupted = False
        self.run_count = 0  # the number of calls of `run`
        # `run` calls `on_timer` at the first entry into generated code after that time on the monotonic clock.
        self.timer_deadline: float = inf
        self.on_timer: Callable[[], None] = lambda: None
        # Time spent halted must not count, or sleeping threads would wake earlier than in a plain run.
        self.exclude_time: Callable[[float], None] = vm.scheduler.postpone_timers
        self.pin_thread = self.apply_pin  # it changes the run, so a recording replaces it
        self.parked_bcps: dict[JavaThread, int] = {}  # the bytecodes at which `pin_thread` has left threads
        self.repeated_bcp = 0  # such a bytecode, from the thread's return to the CPU until the next trap
        self.skips_pinned_waits = True  # whether to wait for a timeout or input of the pinned thread
        self._has_new_deadlock = False

        self._resume_address = vm.interpreter.get_address(Stub.RESUME)
        self._normal_table = vm.globals.get_table(Globals.normal_table).tolist()
        self._awaited_entry: GuestEntry | None = None
        self._is_running = False
        vm.descriptors.share_standard_fds()
        self.traps, self._ticks = Traps(vm), TickCounter(vm)
        self._alarms: list[Alarm] = []  # sorted by moment
        self._stepped_moment: Moment | None = None  # at an instruction, if single steps have led there
        self._idle_moment = self._collector_moment = Moment(-1)  # of the last wait, and halt in a collection
        self.thread_ids, self.frame_ids = ThreadIds(vm.scheduler.threads.values()), FrameIds(vm.memory)
        vm.probes.add_evacuation_listener(StaleLocalMarker(vm))
        vm.probes.attach_controller(self)

        def halt_then_main(vm: VM, program: Program) -> None:
            vm.signals.close()  # Ctrl-C is the debugger's
            self._ticks.tick = 0
            self.suspend(Halt.PYTHON)
            main(vm, program)

        def run_program() -> None:
            self.exit_status = launch(vm, program, halt_then_main)
            self.halt = Halt.EXIT

        self._debugger_greenlet = getcurrent()
        self._suspended_greenlet = self._root_greenlet = greenlet(run_program)
        self._suspended_at = time.monotonic()
        try:
            self._switch_to_vm()
        except BaseException:
            self.close()
            raise

    # In the VM's greenlets

    def suspend(self, halt: Halt) -> None:
        """Switch to the debugger with the state `halt`, and return when the debugger resumes the VM."""
        self.halt, self._suspended_greenlet, self._suspended_at = halt, getcurrent(), time.monotonic()
        self._debugger_greenlet.switch()

    def execute(self, address: int) -> None:
        """Run from `address`, like `Cpu.run`. After a trap, the debugger completes the run before it switches back."""
        ticks, thread = self._ticks, self.vm.scheduler.current_thread
        if thread in self.parked_bcps:
            self.repeated_bcp = self.parked_bcps.pop(thread)
        if (
            ticks.enter(thread.address)
            or time.monotonic() >= self.timer_deadline
            or (
                (self._awaited_entry or self.traps.sites)
                and address == self._resume_address
                and self._is_awaited()
            )
        ):
            known_registers = {
                "rsp": thread.struct.last_java_sp,
                "rbp": thread.struct.last_java_fp,
                "r15": thread.address,
            }
            self.registers = (
                dict.fromkeys(REGISTER_NAMES, 0) | known_registers | {"rip": address, "rflags": BASE_FLAGS}
            )
            self.suspend(Halt.RESUMED)
        else:
            registers = None
            try:
                self.vm.cpu.run(ticks.entries[address])
            except CpuTrapError as trap:
                registers = trap.registers
            if registers:
                self._record_trap(registers)
                self.suspend(self.halt)
        ticks.tick = ticks.read()

    def pass_stop_point(self, should_halt: bool) -> None:
        """Count a point in the runtime at which the VM can halt, and halt if `should_halt` or an alarm is due.

        Call this whether or not a breakpoint is set there, so that all runs count the same ticks.
        """
        self._ticks.tick += 1
        if should_halt or self._ticks.tick >= self._ticks.alarm_tick:
            self.suspend(Halt.PYTHON)

    def suspend_in_collector(self, moment: Moment) -> None:
        """Halt at `moment`, which is inside a collection."""
        self._collector_moment = moment
        self.suspend(Halt.COLLECTOR)

    @property
    def next_alarm_moment(self) -> Moment | None:
        return self._alarms[0].moment if self._alarms else None

    def _is_awaited(self) -> bool:
        thread, awaited_entry = self.vm.thread, self._awaited_entry
        if (
            awaited_entry
            and thread is awaited_entry.thread
            and thread.nested_call_count <= awaited_entry.depth
        ):
            return True
        # A getfield that returns from resolution is about to patch its opcode, which would overwrite the trap.
        return VmCallFrame(self.vm.memory, thread.struct.last_java_sp).bcp in self.traps.sites

    def handle_idle(self) -> None:
        """Halt if an interrupt is pending, an alarm is due, or no thread will ever reach a bytecode."""
        self._count_idle_moment()
        if self.is_interrupted or self._ticks.tick >= self._ticks.alarm_tick:
            self.suspend(Halt.IDLE)
        while self.is_stalled:
            self.suspend(Halt.IDLE)

    def _count_idle_moment(self) -> None:
        tick, last = self._ticks.tick, self._idle_moment
        self._idle_moment = Moment(tick, IDLE, 0, last.steps + 1 if last.tick == tick else 0)

    @property
    def is_stalled(self) -> bool:
        """Whether threads have just deadlocked, or the program cannot continue without the user."""
        scheduler = self.vm.scheduler
        if self._has_new_deadlock or not scheduler.is_idle:
            return self._has_new_deadlock
        if not (thread := scheduler.pinned_thread):
            return scheduler.is_hung and not self.vm.signals.has_handlers
        has_timeout = thread.has_timeout and not thread.blocked_on
        return not (self.skips_pinned_waits and (has_timeout or thread in scheduler.list_external_waiters()))

    def handle_block(self, thread: JavaThread) -> None:
        """Halt if `thread` has closed a cycle of waits. If it is pinned, `handle_idle` does."""
        if not self.vm.scheduler.pinned_thread and any(
            thread in cycle for cycle in find_deadlocks(self.vm, [thread])
        ):
            self._count_idle_moment()
            self._has_new_deadlock = True
            self.suspend(Halt.IDLE)
            self._has_new_deadlock = False

    # In the debugger's greenlet

    @property
    def guest_entry(self) -> GuestEntry:
        return GuestEntry(self.vm.thread, self.vm.thread.nested_call_count)

    @property
    def tick(self) -> int:
        """The current tick. Unlike `moment`, a listener in the runtime may read it."""
        return self._ticks.read() if self.registers else self._ticks.tick

    @property
    def moment(self) -> Moment | UnlocatedMoment:
        """The point of the run at which the VM is halted."""
        ticks, registers = self._ticks, self.registers
        match self.halt:
            case Halt.BYTECODE:
                code_base = JavaFrame(self.vm.universe, registers["rbp"], 0).method.const_method.code_base
                level = (registers["rbp"] - self.vm.thread.stack.end) // SLOT
                return Moment(ticks.read(), level, registers["r13"] - code_base)
            case Halt.INSTRUCTION:
                return self._stepped_moment or UnlocatedMoment(ticks.read(), self.identify_registers())
            case Halt.COLLECTOR:
                return self._collector_moment
            case Halt.IDLE:
                return self._idle_moment
        return Moment(ticks.tick + (self.halt is Halt.EXIT))

    def identify_registers(self) -> tuple[tuple[str, int], ...]:
        """Return the registers that identify an instruction's execution. The filter stubs change the flags."""
        return tuple((name, self.registers[name]) for name in REGISTER_NAMES if name != "rflags")

    def has_reached(self, moment: Moment) -> bool:
        """Return whether the VM is known to be at `moment` or after it."""
        return isinstance(current := self.moment, Moment) and current >= moment

    def add_alarm(self, alarm: Alarm) -> None:
        """Add `alarm`, after those at the same moment."""
        insort(self._alarms, alarm, key=lambda each: each.moment)
        self._ticks.alarm_tick = self._alarms[0].moment.tick

    def remove_alarms(self, is_removed: Callable[[Alarm], bool] = lambda _: True) -> None:
        """Remove the alarms for which `is_removed` is true, or all of them."""
        self._alarms = [each for each in self._alarms if not is_removed(each)]
        self._ticks.alarm_tick = self._alarms[0].moment.tick if self._alarms else NO_ALARM

    def fire_alarms(self, *, is_leaving: bool = False) -> None:
        """Call and remove the alarms that are due. Call this at every halt, and with `is_leaving` before running on."""
        while self._alarms and self.has_reached((alarm := self._alarms[0]).moment):
            if alarm.is_on_leaving and not is_leaving:
                return
            self.remove_alarms(lambda each: each is alarm)
            alarm.action()

    @property
    def must_step(self) -> bool:
        """Whether the next alarm is at an instruction that only single steps can find."""
        if not self._alarms or not self._alarms[0].moment.steps or self.has_left_guest:
            return False
        return self.moment[:3] == self._alarms[0].moment[:3]

    def apply_pin(self, thread: JavaThread | None) -> None:
        """Let only `thread` run from now on, or all threads if it is None.

        Unless `thread` has the CPU, the VM must be idle or halted at a bytecode. The thread at that bytecode then calls
        the scheduler before it executes it.
        """
        self.vm.scheduler.pinned_thread = thread
        if thread not in (None, self.vm.thread) and self.halt is Halt.BYTECODE:
            self.parked_bcps[self.vm.thread] = self.registers["r13"]
            entry = self.vm.interpreter.get_address(SwitchEntry.CALL.get_symbol(self.entry_state))
            moment = self.moment
            assert isinstance(moment, Moment)
            self._halt_at_instruction(self.registers | {"rip": entry})
            self._stepped_moment = moment._replace(steps=1)

    def step(self) -> None:
        """Execute one instruction. If it is the jump out of the guest, only `run` can continue."""
        registers, moment = self.registers, self.moment
        self.frame_ids.store_ids()
        try:
            self.vm.cpu.resume(registers | {"rflags": registers["rflags"] | TRAP_FLAG})
        except CpuTrapError as trap:
            self._halt_at_instruction(trap.registers)
            if isinstance(moment, Moment):
                self._stepped_moment = moment._replace(steps=moment.steps + 1)
        except CpuFaultError as fault:
            self._switch_to_vm(fault)

    def halt_at_bytecode(self, state: TosState) -> None:
        """Record that the last step has dispatched to a template, in `state`."""
        self.halt, self.entry_state = Halt.BYTECODE, state

    @property
    def has_left_guest(self) -> bool:
        return not self.registers or self.registers["rip"] == STOP_CPU.address

    def run(self, window: TrapWindow | None = None, awaited_entry: GuestEntry | None = None) -> None:
        """Run to the next trap in `window`, or until Python returns to `awaited_entry`. The VM may halt earlier."""
        # A template reads and patches opcodes. Near a site, it must see the original ones.
        is_near_site = not self.has_left_guest and bool(self.traps.sites)
        if self.halt is Halt.BYTECODE:
            is_near_site = self.registers["r13"] in self.traps.sites
        self._awaited_entry, self._is_running, self.run_count = awaited_entry, True, self.run_count + 1
        self.frame_ids.store_ids()
        self.traps.insert(EVERYWHERE if is_near_site else window, with_sites=not is_near_site)
        if self.is_interrupted:
            self.traps.set_window(EVERYWHERE)
        if self.registers:
            self._ticks.arm()
        try:
            self._continue_execution()
        finally:
            self._is_running = False
            self._ticks.disarm()
            self.traps.remove()
        if self.halt is Halt.BYTECODE:  # as if dispatch had jumped straight to the template
            opcode = self.registers["rbx"] = self.vm.memory.u8[self.registers["r13"]]
            self.registers["rip"] = self._normal_table[256 * self.entry_state + opcode]
        elif self.halt is Halt.RESUMED and time.monotonic() >= self.timer_deadline:
            self.on_timer()

    def _continue_execution(self) -> None:
        try:
            if not self.has_left_guest:
                self.vm.cpu.resume(self.registers)
        except CpuTrapError as trap:
            return self._record_trap(trap.registers)
        except CpuFaultError as fault:
            return self._switch_to_vm(fault)
        return self._switch_to_vm()

    def _halt_at_instruction(self, registers: Registers) -> None:
        registers["rflags"] |= BASE_FLAGS
        self.halt, self.registers, self._stepped_moment = Halt.INSTRUCTION, registers, None

    def _record_trap(self, registers: Registers) -> None:
        registers["rip"] -= 1  # the int3
        self._halt_at_instruction(registers)
        if (state := self.traps.state_at_trap.get(registers["rip"])) is not None:
            registers["rflags"] = self.traps.flags_at_trap | BASE_FLAGS
            self.halt_at_bytecode(state)
        elif (state := self._ticks.state_at_trap.get(registers["rip"])) is not None:
            self.halt_at_bytecode(state)

    def _switch_to_vm(self, fault: CpuFaultError | None = None) -> None:
        self.registers = {}
        self._root_greenlet.parent = self._debugger_greenlet = getcurrent()
        self.exclude_time(time.monotonic() - self._suspended_at)
        try:
            self._suspended_greenlet.throw(fault) if fault else self._suspended_greenlet.switch()
        except BaseException:
            self.halt, self.registers = Halt.EXIT, {}
            raise

    def interrupt(self) -> None:
        """Halt at the next bytecode, or as soon as every thread waits. A signal handler may call this."""
        self.is_interrupted = True
        if self._is_running:
            self.traps.set_window(EVERYWHERE)
            self.vm.host.events.wake()

    @contextmanager
    def handle_ctrl_c(self) -> Iterator[None]:
        """Make Ctrl-C call `interrupt`. A KeyboardInterrupt would leave the VM in an inconsistent state."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        previous_handler = signal.signal(signal.SIGINT, lambda *_: self.interrupt())
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous_handler)

    def close(self) -> None:
        if self.vm.memory.is_closed:
            return
        self.halt, self.registers = Halt.EXIT, {}
        self.vm.events.listeners.clear()
        self._root_greenlet.parent = getcurrent()
        self._root_greenlet.throw()
        self.vm.close()

"""Counting ticks, and trapping at a given one. `moments` defines them."""

from __future__ import annotations

import sys
from array import array

from asm.assembler import Assembler
from asm.code_cache import CodeCache
from asm.memory import CODE, M
from asm.operands import REG64, Label, byte, dword, qword
from asm.registers import cl, eax, ebx, ecx, r13, r15, rbp, rbx, rcx, rsp, xmm0, xmm1, xmm2
from jvm.runtime.dispatch import TableFilter
from templates.interp_masm import get_table_row
from templates.kinds import TosState
from templates.layouts.frame import SLOT
from templates.layouts.thread import VM_GLOBALS, JavaThread
from templates.linkage import Stub
from templates.macro_assembler import THREAD
lazy from jvm.vm import VM

NO_ALARM = sys.maxsize

_STUBS = CODE.end - 4 * M  # beyond those of `traps`
_BIAS = _STUBS + 1 * M  # added to the events left in the slice, it is negative from the alarm's tick on
_NEXT_TABLE = _BIAS + 4096
_TRAP_TABLE = _NEXT_TABLE + 2 * 8 * 255 * SLOT
_MAX_BIAS = 1 << 29
_COUNTDOWN, _REMAINING = JavaThread.poll_countdown.offset >> 2, JavaThread.remaining_events.offset >> 2


def _generate_entry(a: Assembler, address: int) -> Label:
    """Generate an entry that sets every register, and jumps to `address`.

    The registers would otherwise hold what Python has left, which differs between a run and its replay.
    """
    entry = a.here("enter", hot=True)
    a.mov(r15, VM_GLOBALS.current_thread)
    a.mov(rsp, THREAD.last_java_sp)
    a.mov(rbp, THREAD.last_java_fp)
    a.mov(eax, 1)
    a.add(eax, 0)  # clears all arithmetic flags
    for register in REG64:
        if register not in (r15, rsp, rbp):
            a.mov(register.r32, 0)
    for xmm in (xmm0, xmm1):
        a.movq(xmm, rbx)
    a.jmp(Label("stub", address))
    return entry


def _generate_filter(a: Assembler, state: TosState) -> tuple[Label, Label]:
    """Generate a dispatch stub for `state` that traps from the alarm's tick on. Return its entry and its trap.

    It preserves all registers, and the flags too, so it selects a table by the sign of a sum, without a comparison.
    """
    entry = a.here("check the tick", hot=True)
    a.movq(xmm2, rcx)  # no template leaves a value there
    a.mov(ebx, THREAD.poll_countdown)
    for addend in (THREAD.remaining_events, dword(_BIAS)):
        a.mov(ecx, addend)
        a.lea(ebx, rbx + rcx)
    a.emit("movsxd", rcx, ebx)
    a.emit("bswap", rcx)
    a.movzx(ecx, cl)  # 0, or 255 for the trap table
    a.movzx(ebx, byte(r13))
    for _ in range(2):
        a.lea(ebx, rbx + rcx * 8)
    a.movq(rcx, xmm2)
    a.jmp(get_table_row(qword(_NEXT_TABLE), state).element(rbx))
    trap = a.here("trap")
    a.emit("int3")
    return entry, trap


class TickCounter:
    """Generated code counts a slice's events downwards, and this adds up what each entry into it has used."""

    def __init__(self, vm: VM) -> None:
        self.tick = 0  # as of the last entry or exit
        self.alarm_tick = NO_ALARM
        self._i32, self._dispatch = vm.memory.i32, vm.probes.dispatch
        self._record_index = 0  # of the running thread, in `_i32`
        self._events_at_entry = 0  # those left in the slice, less one

        a, code = Assembler(), CodeCache(_STUBS)
        stubs = (vm.interpreter.get_address(stub) for stub in (Stub.CALL_STUB, Stub.RESUME))
        entries = {address: _generate_entry(a, address) for address in stubs}
        filters = {state: _generate_filter(a, state) for state in TosState}
        code.install([a.finish("tick counter")])
        vm.memory.write(code.start, code.build_image())
        self.entries = {address: entry.address for address, entry in entries.items()}
        self.state_at_trap = {trap.address: state.widened for state, (_, trap) in filters.items()}
        table, trap_table = (
            array("Q", [label.address for label in labels for _ in range(256)])
            for labels in zip(*filters.values(), strict=True)
        )
        vm.memory.write(_TRAP_TABLE, trap_table.tobytes())
        self._filter = TableFilter(table, lambda base: vm.memory.write(_NEXT_TABLE, base.tobytes()))

    def enter(self, thread_address: int) -> bool:
        """Count an entry of the thread at `thread_address` into generated code. Return whether the alarm is due."""
        self._record_index = index = thread_address >> 2
        self._events_at_entry = self._i32[index + _COUNTDOWN] + self._i32[index + _REMAINING]
        self.tick += 1
        if self.alarm_tick != NO_ALARM:
            self.arm()
        return self.tick >= self.alarm_tick

    def read(self) -> int:
        """Return the tick, while the thread that has entered last is still in generated code.

        An intrinsic may count more events than the slice has. They are ignored, so that `arm` has an upper bound. No
        branch or call can follow them without an exit.
        """
        index, at_entry = self._record_index, self._events_at_entry
        events_left = self._i32[index + _COUNTDOWN] + self._i32[index + _REMAINING]
        return self.tick + at_entry - (events_left if events_left >= -1 else min(at_entry, -1))

    def arm(self) -> None:
        """Make the thread that is in generated code trap at each bytecode from `alarm_tick` on."""
        distance = self.alarm_tick - self.tick
        if distance <= max(self._events_at_entry + 1, 0):
            self._dispatch.set_filter(self._filter)
        elif self._dispatch.filter is None:
            return
        self._i32[_BIAS >> 2] = min(max(distance, 0), _MAX_BIAS) - self._events_at_entry - 1

    def disarm(self) -> None:
        self._dispatch.set_filter(None)

"""The host processor, entered through ctypes. Guest addresses are addresses in this process."""

from __future__ import annotations

import ctypes
import os
import signal
import sys
from array import array

from asm.assembler import Assembler
from asm.code_cache import CodeCache
from asm.cpu import (
    STOP_CPU,
    TRAP_FLAG,
    CpuFaultError,
    CpuTrapError,
    CpuUnavailableError,
    Registers,
    allocate_code_page,
)
from asm.layout import ABSOLUTE, At, Struct, u8, u64
from asm.memory import CPU_DATA, K, Memory
from asm.operands import REG64, Cond, Label, Mem, qword
from asm.registers import edi, esi, r12, r13, r14, r15, rax, rbp, rbx, rdi, rdx, rsi, rsp, xmm0, xmm1
from asm.sigaction import SigAction, get_function_address, install_signal_handler, remove_signal_handler
from asm.virtual_memory import libc

_CALLEE_SAVED = (rbx, rbp, r12, r13, r14, r15)
_FAULT_SIGNALS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGTRAP)

# Linux's ucontext_t: where the registers start, and their order.
_GREGS_OFFSET = 40
_GREGS = (*(f"r{n}" for n in range(8, 16)), "rdi", "rsi", "rbp", "rbx", "rdx", "rax", "rcx", "rsp")
_GREGS += ("rip", "rflags")
_FPREGS_OFFSET, _XMM_OFFSET = 224, 160  # a pointer to the floating-point state, and xmm0 within that
_SAVED_REGISTERS = (*_GREGS, "xmm0", "xmm1")
_USER_CODE_SEGMENT, _USER_DATA_SEGMENT = 0x33, 0x2B
_ACTION_SIZE = ctypes.sizeof(SigAction)

# The extensions of baseline x86-64 that generated code uses, with their bits in ecx after cpuid leaf 1.
_REQUIRED_FEATURES = {"SSE4.1": 1 << 19, "POPCNT": 1 << 23}
# push rbx; mov eax, 1; cpuid; mov eax, ecx; pop rbx; ret
_READ_FEATURES_CODE = bytes.fromhex("53 b801000000 0fa2 89c8 5b c3")


class HostState(Struct[At]):
    python_sp = u64("the C stack pointer while guest code runs, otherwise 0")
    fault_signal = u64("the signal that ended the run, or 0")
    fault_registers = u64("the registers at the fault, or those to resume with", count=len(_SAVED_REGISTERS))
    signal_stack = u64("a stack_t: address, flags, size", count=3)
    previous_signal_stack = u64("the stack_t that it replaced", count=3)
    previous_actions = u8("the replaced SigActions, by signal number", count=32 * _ACTION_SIZE)


def get_unavailable_reason() -> str | None:
    """Return a message that explains why this machine cannot provide the host CPU, or None if it can."""
    machine = os.uname().machine
    if sys.platform != "linux" or machine != "x86_64":
        return f"the host CPU needs x86-64 Linux, and this is {machine} {sys.platform}"
    features = read_processor_features()
    if missing := [name for name, bit in _REQUIRED_FEATURES.items() if not features & bit]:
        return f"this processor lacks {' and '.join(missing)}; use --cpu unicorn"
    return None


def read_processor_features() -> int:
    """Return ecx after cpuid leaf 1. Under an emulator, /proc/cpuinfo describes another processor."""
    with allocate_code_page() as page:
        page.write(_READ_FEATURES_CODE)
        address = ctypes.addressof(ctypes.c_char.from_buffer(page))
        return int(ctypes.CFUNCTYPE(ctypes.c_uint32)(address)())


class HostCpu:
    def __init__(self) -> None:
        if reason := get_unavailable_reason():
            raise CpuUnavailableError(reason)
        try:
            self.memory = Memory(at_guest_addresses=True)
        except FileExistsError:
            raise CpuUnavailableError("a process can hold only one VM on the host CPU at a time") from None
        self._state = HostState(self.memory, CPU_DATA.start)
        self._fault_signal = self._state.get_table(HostState.fault_signal)

        a, enter, on_signal = Assembler(), Label("enter"), Label("on_signal")
        _generate_transitions(a, enter)
        _generate_signal_handler(a, on_signal)
        self._resume = _generate_resume(a)
        code = CodeCache(STOP_CPU.address)
        code.install([a.finish("host CPU")])
        self.memory.write(code.start, code.build_image())
        self._enter = ctypes.CFUNCTYPE(None, ctypes.c_uint64)(enter.address)
        self._on_signal = on_signal.address
        self._install_fault_handlers()

    def _install_fault_handlers(self) -> None:
        # The handler needs an alternate stack, because an invalid rsp may have caused the fault.
        stack = self._state.get_table(HostState.signal_stack)
        stack[0], stack[2] = CPU_DATA.end - 256 * K, 256 * K
        libc.sigaltstack(
            _get_state_pointer(HostState.signal_stack.offset),
            _get_state_pointer(HostState.previous_signal_stack.offset),
        )
        for number in _FAULT_SIGNALS:
            self.memory.write(
                _get_previous_action_address(number), bytes(install_signal_handler(number, self._on_signal))
            )

    def run(self, address: int) -> None:
        self._enter(address)
        if number := self._fault_signal[0]:
            self._fault_signal[0] = 0
            registers = dict(
                zip(_SAVED_REGISTERS, self._state.get_table(HostState.fault_registers), strict=True)
            )
            error_type = CpuTrapError if number == signal.SIGTRAP else CpuFaultError
            raise error_type(f"{signal.strsignal(number)} ({signal.Signals(number).name})", registers)

    def resume(self, registers: Registers) -> None:
        self._state.get_table(HostState.fault_registers)[:] = array(
            "Q", [registers[name] for name in _SAVED_REGISTERS]
        )
        self.run(self._resume.address)

    def enable_abort(self) -> None:
        """Do nothing: a signal can interrupt any instruction."""

    def abort(self, thread_id: int) -> None:
        signal.pthread_kill(thread_id, signal.SIGILL)

    def enable_traps(self) -> None:
        """Do nothing: SIGTRAP already distinguishes a trap from a fault."""

    def patch_code(self, address: int, code: bytes) -> None:
        self.memory.write(address, code)

    def adapt_to_data_size(self, data_size: int) -> None:
        """Do nothing: a real processor needs no tuning."""

    def close(self) -> None:
        if self.memory.is_closed:
            return
        for number in _FAULT_SIGNALS:
            remove_signal_handler(number, self._on_signal)
        libc.sigaltstack(_get_state_pointer(HostState.previous_signal_stack.offset), None)
        self._fault_signal.release()
        self.memory.close()


def _get_state_pointer(offset: int) -> ctypes.c_void_p:
    return ctypes.c_void_p(CPU_DATA.start + offset)


def _get_previous_action_address(number: int) -> int:
    return CPU_DATA.start + HostState.previous_actions.offset + number * _ACTION_SIZE


def _generate_transitions(a: Assembler, enter: Label) -> None:
    """Emit STOP_CPU, which returns to ctypes, and at `enter` the C function that starts guest code."""
    state = HostState(ABSOLUTE, CPU_DATA.start)
    a.mov(rsp, state.python_sp)
    a.mov(state.python_sp, 0)
    for register in reversed(_CALLEE_SAVED):
        a.pop(register)
    a.ret()

    a.bind(enter)
    for register in _CALLEE_SAVED:
        a.push(register)
    a.mov(state.python_sp, rsp)
    a.jmp(rdi)


def _generate_signal_handler(a: Assembler, on_signal: Label) -> None:
    """Emit the handler at `on_signal`, which saves the registers of a guest fault and stops the run.

    For a fault outside guest code, it reinstalls the previous handler.
    """
    state = HostState(ABSOLUTE, CPU_DATA.start)
    registers = qword(rdx + _GREGS_OFFSET)
    a.bind(on_signal)
    a.mov(edi, edi)  # the signal's number
    a.cmp(state.python_sp, 0)
    with a.rarely(Cond.EQUAL):
        a.mov(esi, _ACTION_SIZE)
        a.imul(esi, edi)
        a.lea(rsi, state.previous_actions + rsi)
        a.zero(rdx)
        a.mov(rax, get_function_address(libc.sigaction))
        a.jmp(rax)  # on its return the instruction faults again
    a.mov(state.fault_signal, rdi)
    a.and_(registers.element(_GREGS.index("rflags")), ~TRAP_FLAG)
    a.mov(rsi, qword(rdx + _FPREGS_OFFSET))
    sources = [*map(registers.element, range(len(_GREGS))), *(qword(rsi + _XMM_OFFSET + n) for n in (0, 16))]
    for name, source in zip(_SAVED_REGISTERS, sources, strict=True):
        a.mov(rax, source)
        a.mov(_get_saved_register(name), rax)
    a.mov(registers.element(_GREGS.index("rip")), STOP_CPU.address)
    a.ret()


def _get_saved_register(name: str) -> Mem:
    return HostState(ABSOLUTE, CPU_DATA.start).fault_registers.element(_SAVED_REGISTERS.index(name))


def _generate_resume(a: Assembler) -> Label:
    """Emit code that loads every register, and return its label.

    It ends in iretq, the only instruction that sets rsp, rip and the trap flag at once.
    """
    resume = a.here("resume")
    for word in (
        _USER_DATA_SEGMENT,
        _get_saved_register("rsp"),
        _get_saved_register("rflags"),
        _USER_CODE_SEGMENT,
        _get_saved_register("rip"),
    ):
        a.push(word)
    for xmm in (xmm0, xmm1):
        a.movq(xmm, _get_saved_register(xmm.name))
    for register in REG64:
        if register is not rsp:
            a.mov(register, _get_saved_register(register.name))
    a.emit("iretq")
    return resume

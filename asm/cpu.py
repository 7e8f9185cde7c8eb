"""The interface that the emulated CPU and the host CPU implement."""

from __future__ import annotations

import mmap
import sys
from typing import Protocol

from asm.memory import CODE, MEMORY_ADVICE, PAGE_SIZE, CommitError, Memory
from asm.operands import REG64, Label
lazy from asm.host_cpu import HostCpu
lazy from asm.unicorn_cpu import UnicornCpu

# The first page of code is reserved for the CPU. Guest code jumps there to return control to Python.
STOP_CPU: Label = Label("stop_cpu", CODE.start)
GUEST_CODE_START = CODE.start + 0x1000

CPU_NAMES = ("unicorn", "host")

# All the processor state that generated code uses. It uses only the low 64 bits of an SSE register.
REGISTER_NAMES = (*(register.name for register in REG64), "rip", "rflags", "xmm0", "xmm1")
Registers = dict[str, int]

INT3 = 0xCC
TRAP_FLAG = 0x100  # in rflags: trap after one instruction


class CpuUnavailableError(Exception):
    """This machine or process cannot provide the CPU. The message gives the reason."""


class CpuFaultError(Exception):
    """Guest code raised a processor exception. `registers` holds the state at the fault."""

    def __init__(self, cause: str, registers: Registers) -> None:
        super().__init__(cause)
        self.registers = registers


class CpuTrapError(CpuFaultError):
    """An int3 or a single step has completed, and rip is the next instruction. Only a debugger can resume."""


class Cpu(Protocol):
    memory: Memory

    def run(self, address: int) -> None:
        """Execute from `address` until a jump to STOP_CPU, or raise CpuFaultError.

        No register is preserved between runs.
        """

    def resume(self, registers: Registers) -> None:
        """Like `run`, but first load all `registers`. With TRAP_FLAG in rflags, execute one instruction."""

    def enable_abort(self) -> None:
        """Enable `abort`. This must be called before the first run."""

    def abort(self, thread_id: int) -> None:
        """End the run that thread `thread_id` is executing with a CpuFaultError. Called from another thread."""

    def enable_traps(self) -> None:
        """Report later traps as CpuTrapError, distinct from faults."""

    def patch_code(self, address: int, code: bytes) -> None:
        """Write `code` at `address`, and invalidate any cached translation of the old bytes."""

    def adapt_to_data_size(self, data_size: int) -> None:
        """Tune the CPU for a guest that uses `data_size` bytes. Called periodically during execution."""

    def close(self) -> None: ...


def allocate_code_page() -> mmap.mmap:
    """Return a page outside guest memory that is writable and executable, as both CPUs need for their code."""
    try:
        return mmap.mmap(-1, PAGE_SIZE, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    except PermissionError:
        raise CpuUnavailableError(
            "this process may not have memory that is both writable and executable, which generated code needs;"
            " check systemd's MemoryDenyWriteExecute and SELinux's execmem"
        ) from None


def create_cpu(name: str, omit_exit_checks: bool = True) -> Cpu:
    """Return the CPU called `name`, one of CPU_NAMES, or raise CpuUnavailableError.

    `omit_exit_checks` applies only to Unicorn: see asm/unicorn_exit_checks.py.
    """
    if sys.platform == "linux":
        allocate_code_page().close()  # Unicorn would exit the process instead of raising
    try:
        return HostCpu() if name == "host" else UnicornCpu(omit_exit_checks)
    except (OSError, CommitError) as error:
        raise CpuUnavailableError(f"cannot map the guest's memory ({error}); {MEMORY_ADVICE}") from error

"""Locking and unlocking, in the VM's locking mode. Threads share one CPU, so no compare-and-swap is needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from asm.assembler import phase
from asm.operands import Cond, Label, Reg64
from asm.registers import rcx, rsi
from templates.interp_masm import Masm
from templates.layouts.frame import BasicObjectLock
from templates.locking_modes import legacy, lightweight, monitors_only
from templates.locking_modes.inflated import MONITOR
from templates.macro_assembler import FRAME
from templates.strategies import LockingMode


class LockingAssembler(Protocol):
    """The code that differs between locking modes."""

    def lock(self, a: Masm) -> None:
        """Lock the object in rcx for the BasicObjectLock at rsi, with the clobbers of `lock_object`."""

    def unlock(self, a: Masm) -> None:
        """Unlock the object in rcx for the BasicObjectLock at rsi, with the clobbers of `unlock_object`."""

    def check_owner(self, a: Masm, obj: Reg64, failure: Label) -> None:
        """Fall through only if this thread holds `obj`, which is locked without a monitor. Its mark word is in rdx.

        Jump to `failure` if it does not, or if only the runtime can tell.
        """

    def locate_hash(self, a: Masm, slow_path: Label) -> None:
        """Point rsi at the word with the hash bits of the object in rax and rsi. Clobbers rdx.

        Jump to `slow_path` if the lock must be inflated first.
        """


_ASSEMBLERS: dict[LockingMode, LockingAssembler] = {
    LockingMode.MONITOR: monitors_only,
    LockingMode.LEGACY: legacy,
    LockingMode.LIGHTWEIGHT: lightweight,
}


def get_locking_assembler(a: Masm) -> LockingAssembler:
    return _ASSEMBLERS[a.strategies.locking_mode]


@contextmanager
def iterate_monitors(a: Masm, loop_exit: Label) -> Iterator[None]:
    """Emit the `with` block as a loop over the frame's monitors, newest first, with each address in rsi.

    Jump to `loop_exit` after the last monitor. The block must preserve rsi and rcx, which holds the end
    address.
    """
    a.frames.load(a, rsi, FRAME.monitor_block_top)
    a.lea(rcx, FRAME.monitor_block_top)
    loop = a.here("next monitor")
    a.jump_if(rsi, Cond.EQUAL, rcx, loop_exit)
    yield
    a.add(rsi, BasicObjectLock.SIZE)
    a.jmp(loop)


@phase
def lock_object(a: Masm) -> None:
    """Lock the object in rcx, using the BasicObjectLock at rsi.

    Clobbers rdx. Under contention it calls the runtime, with the clobbers of `call_vm`.
    """
    a.mov(MONITOR.obj, rcx)
    get_locking_assembler(a).lock(a)


@phase
def unlock_object(a: Masm) -> None:
    """Release the BasicObjectLock at rsi and mark it free.

    Clobbers rcx and rdx, and preserves the result in rax or xmm0. If threads are blocked on the monitor it
    calls the runtime, with the other clobbers of `call_vm`.
    """
    a.mov(rcx, MONITOR.obj)
    a.mov(MONITOR.obj, 0)
    get_locking_assembler(a).unlock(a)

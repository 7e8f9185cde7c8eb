"""monitorenter and monitorexit. A frame's monitors lie between its fixed part and its operand stack."""

from asm.operands import Cond, Label, qword
from asm.registers import rax, rcx, rdi, rdx, rsi, rsp
from templates.bytecodes import Op
from templates.interp_masm import Masm
from templates.kinds import ATOS, VTOS
from templates.layouts.frame import SLOT, BasicObjectLock
from templates.linkage import Throw
from templates.locking import iterate_monitors, lock_object, unlock_object
from templates.locking_modes.inflated import MONITOR
from templates.macro_assembler import FRAME
from templates.template_table import template


@template(Op.MONITORENTER)
def monitorenter(a: Masm) -> None:
    """Lock an object.

    Stack: ..., object -> ...
    Clobbers rcx, rdx, rsi and rdi.
    The lock is recorded in a free monitor of the frame. If there is none, the monitor block grows by one.
    """
    a.transition(ATOS, VTOS)
    a.null_check(rax)
    searched = Label("searched")
    with a.phase("find_free_monitor"):
        a.zero(rdi)
        with iterate_monitors(a, searched):
            a.cmp(MONITOR.obj, 0)
            a.cmov(Cond.EQUAL, rdi, rsi)
            # A nested lock must be newer than the outer one, so that monitorexit finds it first.
            a.jump_if(MONITOR.obj, Cond.EQUAL, rax, searched)
        a.bind(searched)
    a.mov(rsi, rdi)
    a.test(rsi, rsi)
    with a.when(Cond.ZERO):
        _grow_monitor_block(a)
    a.mov(rcx, rax)
    lock_object(a)


def _grow_monitor_block(a: Masm) -> None:
    """Move the operand stack down by the size of one monitor, and leave the new monitor in rsi. Clobbers rdx."""
    moved = Label("moved")
    with a.phase("grow_monitor_block"):
        a.sub(rsp, BasicObjectLock.SIZE)
        a.frames.decrease(a, FRAME.monitor_block_top, BasicObjectLock.SIZE)
        a.mov(rsi, rsp)
        stack_bottom = a.frames.get_address(a, FRAME.monitor_block_top)
        loop = a.here()
        a.jump_if(rsi, Cond.EQUAL, stack_bottom, moved)
        a.mov(rdx, qword(rsi + BasicObjectLock.SIZE))
        a.mov(qword(rsi), rdx)
        a.add(rsi, SLOT)
        a.jmp(loop)
        a.bind(moved)


@template(Op.MONITOREXIT)
def monitorexit(a: Masm) -> None:
    """Unlock an object that this frame has locked.

    Stack: ..., object -> ...
    Clobbers rcx, rdx and rsi.
    """
    a.transition(ATOS, VTOS)
    a.null_check(rax)
    matched = Label("matched")
    with iterate_monitors(a, a.entry(Throw.ILLEGAL_MONITOR_STATE)):
        a.jump_if(MONITOR.obj, Cond.EQUAL, rax, matched)
    a.bind(matched)
    unlock_object(a)

"""Lightweight locking: model 25's default, -XX:LockingMode=2.

An uncontended lock clears the mark word's lock bits, leaves its other bits in place, and pushes the object on the
thread's lock stack. The runtime inflates it on contention, on wait(), when it is locked again below the top of
the lock stack, and when that stack is full.
"""

from asm.operands import Cond, Label, Mem, Named, Reg64, qword
from asm.registers import dl, r10, r15, rcx, rdx, rsi
from templates.interp_masm import Masm
from templates.layouts.frame import SLOT
from templates.layouts.locks import LOCK_STACK_END, LOCK_STACK_OFFSET, BasicLock, LockStack, ObjectMonitor
from templates.layouts.objects import Mark, Oop
from templates.linkage import Runtime
from templates.locking_modes import monitors_only
from templates.locking_modes.inflated import (
    INFLATED,
    call_monitorexit,
    enter_monitor,
    exit_monitor,
    find_monitor,
)

_TOP = LockStack(r15, LOCK_STACK_OFFSET).top
_MONITOR_CACHE = BasicLock(rsi).object_monitor_cache


def _get_entry(depth: int) -> Mem:
    """Return the operand of the lock stack's entry at `depth`, with its `top` in r10. 0 is the first free one."""
    return qword(r15 + r10 - SLOT * depth).named(("free entry", "top entry", "entry below the top")[depth])


def lock(a: Masm) -> None:
    push, not_fast, slow_path, locked = map(Label, ("push", "not fast", "slow case", "locked"))
    if a.strategies.uses_monitor_table:
        a.mov(_MONITOR_CACHE, 0)
    with a.phase("lightweight_lock"):
        a.mov(rdx, Oop(rcx).mark)
        a.mov(r10.r32, _TOP)
        a.jump_if(r10.r32, Cond.ABOVE_EQUAL, Named(LOCK_STACK_END, "end of the lock stack"), not_fast)
        a.jump_if(rcx, Cond.EQUAL, _get_entry(1), push)  # a recursive lock
        a.test(dl, Mark.UNLOCKED)
        a.jcc(Cond.ZERO, not_fast)
        a.xor(rdx, Mark.UNLOCKED)
        a.mov(Oop(rcx).mark, rdx)
        a.bind(push)
        a.mov(_get_entry(0), rcx)
        a.add(r10.r32, SLOT)
        a.mov(_TOP, r10.r32)
    a.bind(locked)

    with a.out_of_line(not_fast):
        a.test(dl, Mark.MONITOR)
        a.jcc(Cond.ZERO, slow_path)
        enter_monitor(a, find_monitor(a, rcx), slow_path)
        if a.strategies.uses_monitor_table:
            a.mov(_MONITOR_CACHE, rdx)
        a.jmp(locked)
        a.bind(slow_path)
        a.call_vm(Runtime.MONITORENTER, rcx)


def unlock(a: Masm) -> None:
    pop, not_fast, slow_path, unlocked = map(Label, ("pop", "not fast", "slow case", "unlocked"))
    with a.phase("lightweight_unlock"):
        a.mov(r10.r32, _TOP)
        a.jump_if(rcx, Cond.NOT_EQUAL, _get_entry(1), not_fast)
        a.jump_if(rcx, Cond.EQUAL, _get_entry(2), pop)  # a recursive lock
        a.mov(rdx, Oop(rcx).mark)
        a.test(dl, Mark.MONITOR)
        a.jcc(Cond.NOT_ZERO, slow_path)  # another thread has inflated it
        a.xor(rdx, Mark.UNLOCKED)
        a.mov(Oop(rcx).mark, rdx)
        a.bind(pop)
        a.sub(r10.r32, SLOT)
        a.mov(_TOP, r10.r32)
    a.bind(unlocked)

    with a.out_of_line(not_fast):
        exit_monitor(a, _load_entered_monitor(a, slow_path), slow_path)
        a.jmp(unlocked)
        a.bind(slow_path)
        call_monitorexit(a)


def _load_entered_monitor(a: Masm, failure: Label) -> ObjectMonitor[Reg64]:
    """Return the monitor of the object in rcx, addressed through rdx. Jump to `failure` if none is at hand."""
    if a.strategies.uses_monitor_table:
        a.mov(rdx, _MONITOR_CACHE)
        a.jump_if_zero(rdx, failure)
        return ObjectMonitor(rdx)
    a.mov(rdx, Oop(rcx).mark)
    a.test(dl, Mark.MONITOR)
    a.jcc(Cond.ZERO, failure)
    return INFLATED


def check_owner(a: Masm, obj: Reg64, failure: Label) -> None:
    a.mov(r10.r32, _TOP)
    a.jump_if(obj, Cond.NOT_EQUAL, _get_entry(1), failure)


def locate_hash(a: Masm, slow_path: Label) -> None:
    if not a.strategies.uses_monitor_table:  # with the table, the mark word is never displaced
        monitors_only.locate_hash(a, slow_path)

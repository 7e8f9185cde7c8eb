"""-XX:LockingMode=0: an object's first lock inflates it, so there is no other kind of lock."""

from asm.operands import Cond, Label, Reg64
from asm.registers import dl, rax, rcx, rdx, rsi
from templates.interp_masm import Masm
from templates.layouts.objects import Mark, Oop
from templates.linkage import Runtime
from templates.locking_modes.inflated import INFLATED, call_monitorexit, enter_monitor, exit_monitor


def lock(a: Masm) -> None:
    slow_path = Label("slow case")
    a.mov(rdx, Oop(rcx).mark)
    a.test(dl, Mark.MONITOR)
    a.jcc(Cond.ZERO, slow_path)
    enter_monitor(a, INFLATED, slow_path)
    with a.out_of_line(slow_path):
        a.call_vm(Runtime.MONITORENTER, rcx)


def unlock(a: Masm) -> None:
    slow_path = Label("slow case")
    a.mov(rdx, Oop(rcx).mark)
    exit_monitor(a, INFLATED, slow_path)
    with a.out_of_line(slow_path):
        call_monitorexit(a)


def check_owner(a: Masm, obj: Reg64, failure: Label) -> None:
    a.jmp(failure)


def locate_hash(a: Masm, slow_path: Label) -> None:
    a.test(Oop(rax).mark.sized(1), Mark.MONITOR)
    with a.rarely(Cond.NOT_ZERO, "inflated"):  # the monitor starts with the displaced mark word
        a.mov(rsi, Oop(rax).mark)
        a.and_(rsi, ~Mark.LOCK_MASK)

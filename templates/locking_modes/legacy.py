"""Stack locking: model 17, and -XX:LockingMode=1.

An uncontended lock moves the object's mark word into the frame's monitor and replaces it with that monitor's
address. Contention or wait() makes the runtime inflate it to an ObjectMonitor.
"""

from asm.operands import Cond, Label, Named, Reg64, qword
from asm.registers import dl, r15, rax, rcx, rdx, rsi, rsp
from templates.interp_masm import Masm
from templates.layouts.objects import Mark, Oop
from templates.linkage import Runtime
from templates.locking_modes.inflated import INFLATED, MONITOR, call_monitorexit
from templates.macro_assembler import THREAD

UNUSED_MARK = Named(3, "unused mark")  # any displaced header but 0 means "the outermost lock"


def check_owner(a: Masm, obj: Reg64, failure: Label) -> None:
    """Jump to `failure` unless the stack-locked mark word of `obj`, in rdx, points into this thread's stack."""
    a.jump_if(rdx, Cond.BELOW, rsp, failure)
    a.jump_if(rdx, Cond.ABOVE_EQUAL, THREAD.stack_base, failure)


def lock(a: Masm) -> None:
    inflated, recursive, contended = Label("inflated"), Label("recursive"), Label("contended")
    locked = Label("locked")
    a.mov(rdx, Oop(rcx).mark)
    a.test(dl, Mark.UNLOCKED)
    with a.rarely(Cond.ZERO, "not unlocked"):
        a.test(dl, Mark.MONITOR)
        a.jcc(Cond.NOT_ZERO, inflated)
        check_owner(a, rcx, contended)
        a.bind(recursive)
        a.mov(MONITOR.displaced_header, 0)
        a.jmp(locked)

        a.bind(inflated)
        a.jump_if(INFLATED.owner, Cond.EQUAL, r15, recursive)
        a.jump_if(INFLATED.owner, Cond.NOT_EQUAL, 0, contended)
        a.mov(INFLATED.owner, r15)
        a.mov(MONITOR.displaced_header, UNUSED_MARK)
        a.jmp(locked)

        a.bind(contended)
        a.mov(MONITOR.displaced_header, UNUSED_MARK)
        a.call_vm(Runtime.MONITORENTER, rcx)
        a.jmp(locked)
    a.mov(MONITOR.displaced_header, rdx)
    a.mov(Oop(rcx).mark, rsi)
    a.bind(locked)


def unlock(a: Masm) -> None:
    unlocked = Label("unlocked")
    a.mov(rdx, MONITOR.displaced_header)
    a.jump_if_zero(rdx, unlocked)  # an outer monitor still holds it
    a.cmp(rsi, Oop(rcx).mark)
    with a.rarely(Cond.NOT_EQUAL, "inflated"):
        a.mov(rdx, Oop(rcx).mark)
        a.mov(INFLATED.owner, 0)
        a.jump_if(INFLATED.contentions, Cond.EQUAL, 0, unlocked)
        call_monitorexit(a)
        a.jmp(unlocked)
    a.mov(Oop(rcx).mark, rdx)
    a.bind(unlocked)


def locate_hash(a: Masm, slow_path: Label) -> None:
    a.test(Oop(rax).mark.sized(1), Mark.UNLOCKED)
    with a.rarely(Cond.ZERO, "locked"):  # both kinds of lock point to the displaced mark word
        a.mov(rsi, Oop(rax).mark)
        a.test(rsi, Mark.MONITOR)
        # HotSpot never writes to a stack lock, nor reads another thread's: it inflates the lock instead.
        with a.when(Cond.ZERO):
            a.mov(rdx, rsi)
            check_owner(a, rax, slow_path)
            a.mov(rdx, qword(rsi).named("displaced header"))
            a.shr(rdx, a.header.hash_shift)
            a.jcc(Cond.ZERO, slow_path)
        a.and_(rsi, ~Mark.LOCK_MASK)

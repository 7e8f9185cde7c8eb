"""The natives of Thread and LockSupport, in the cases that neither block nor wake a thread."""

from asm.operands import Cond, Label, qword
from asm.registers import dl, eax, ecx, r15, rax, rcx, rdx, rsi
from templates.intrinsics.table import IntrinsicMasm, fast_path
from templates.kinds import OBJECT
from templates.layouts.fast_paths import FAST_PATHS
from templates.layouts.objects import Mark, Oop
from templates.layouts.thread import JavaThread
from templates.locking import get_locking_assembler
from templates.locking_modes.inflated import find_monitor
from templates.macro_assembler import THREAD


@fast_path("holdsLock")
def holds_lock(a: IntrinsicMasm) -> None:
    """Return whether this thread holds an object's lock. A lock that may be another thread's takes the slow path."""
    held, done = Label("held"), Label("done")
    a.mov(rsi, *a.get_arguments(OBJECT))
    a.jump_if_zero(rsi, a.slow_path)
    a.zero(eax)
    a.mov(rdx, Oop(rsi).mark)
    a.test(dl, Mark.MONITOR)
    with a.when(Cond.NOT_ZERO):
        a.mov(rcx, find_monitor(a, rsi).owner)
        a.jump_if_zero(rcx, done)
        a.jump_if(rcx, Cond.EQUAL, r15, held)
        a.jmp(a.slow_path)
    a.test(dl, Mark.UNLOCKED)
    a.jcc(Cond.NOT_ZERO, done)
    get_locking_assembler(a).check_owner(a, rsi, a.slow_path)
    a.bind(held)
    a.mov(eax, 1)
    a.bind(done)


@fast_path("park")
def consume_permit(a: IntrinsicMasm) -> None:
    """Consume this thread's permit. Without one, the runtime blocks the thread."""
    a.jump_if(THREAD.has_permit, Cond.EQUAL, 0, a.slow_path)
    a.mov(THREAD.has_permit, 0)


@fast_path("unpark")
def grant_permit(a: IntrinsicMasm) -> None:
    """Set the permit of a running thread. The runtime wakes one that is parked."""
    _unsafe, thread = a.get_arguments(OBJECT, OBJECT)
    a.mov(rax, thread)
    a.jump_if_zero(rax, a.slow_path)
    a.mov(ecx, FAST_PATHS.eetop_offset)
    a.jump_if_zero(ecx, a.slow_path)
    a.mov(rax, qword(rax + rcx).named("Thread.eetop"))
    a.jump_if_zero(rax, a.slow_path)
    a.jump_if(JavaThread(rax).is_parked, Cond.NOT_EQUAL, 0, a.slow_path)
    a.mov(JavaThread(rax).has_permit, 1)

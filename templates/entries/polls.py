"""The code that runs when the poll countdown expires: to end the time slice, or to sample the running method.

One event of the countdown may stand for three bytecodes or thirty thousand, so each countdown also subtracts
an estimate of its work from the thread's `remaining_work`. When that is negative, the runtime checks for
timers and signals.
"""

from asm.assembler import phase
from asm.operands import Cond, Label, Named
from asm.registers import ecx, edi, edx, esi, rax, rbx, rcx, rdi
from templates.interp_masm import Masm
from templates.kinds import VTOS
from templates.layouts.metadata import ConstMethod, Method
from templates.layouts.thread import MAX_UNCHECKED_WORK, VM_GLOBALS
from templates.linkage import Runtime, Stub
from templates.macro_assembler import FRAME, THREAD


def generate_poll_entries(a: Masm) -> None:
    """Count toward compiling the running method, or let other threads run.

    Takes the bytecode to continue at in r13, with nothing cached (vtos). Clobbers every scratch register.
    """
    slice_expired, count, resume = Label("time slice expired"), Label("count"), Label("resume")
    dispatch = Label("dispatch")

    a.bind_entry(Stub.POLL_FROM_COMPILED, hot=True)  # rax is the code to resume at, and edi the loop's size
    count_countdown_work(a)
    a.mov(esi, 1)
    restart_countdown(a, slice_expired)
    a.jmp(rax)

    a.bind_entry(Stub.INTERPRET)  # compiled code has reached a bytecode that was not compiled
    a.complete_frame()
    a.mov(ecx, 1)
    a.jmp(count)

    a.bind_entry(Stub.POLL, hot=True)
    a.mov(rdi, FRAME.method)
    a.mov(rdi, Method(rdi).const_method)
    a.load(rdi, ConstMethod(rdi).code_size)
    count_countdown_work(a)
    a.zero(esi)
    restart_countdown(a, slice_expired)
    a.bind(count)
    a.jump_if(VM_GLOBALS.counter_limit, Cond.EQUAL, 0, dispatch)
    a.mov(rbx, FRAME.method)
    a.add(rcx, Method(rbx).invocation_counter)
    a.mov(Method(rbx).invocation_counter, rcx)
    a.cmp(rcx, VM_GLOBALS.counter_limit)
    with a.rarely(Cond.GREATER_EQUAL, "overflow"):
        a.call_vm(Runtime.FREQUENCY_COUNTER_OVERFLOW)
        a.jmp(resume)
        a.bind(slice_expired)
        a.call_vm(Runtime.AT_POLL, esi)
        a.bind(resume)
        a.test(rax, rax)
        with a.when(Cond.NOT_ZERO):  # there is compiled code for this bci, and it uses the same frame
            a.jmp(rax)
        a.complete_frame()
    a.bind(dispatch)
    a.dispatch_next(VTOS)


@phase
def count_countdown_work(a: Masm) -> None:
    """Charge `remaining_work` for a countdown in which each event ran up to edi bytes of bytecode. Preserves rax."""
    a.imul(edi, VM_GLOBALS.sample_period)
    a.sub(THREAD.remaining_work, rdi)
    with a.rarely(Cond.NEGATIVE, "check for timers and signals"):
        a.mov(THREAD.remaining_work, Named(MAX_UNCHECKED_WORK, "maximum unchecked work"))
        a.push(rax)
        a.call_vm_leaf(Runtime.CHECK_EVENTS)
        a.pop(rax)


@phase
def restart_countdown(a: Masm, slice_expired: Label) -> None:
    """Subtract the next countdown from the time slice, or jump to `slice_expired` if none of that remains.

    Leaves the countdown's length in ecx, and clobbers rdx. The previous countdown has ended at -1, or lower
    if an intrinsic or a native has counted several events at once.
    """
    a.mov(edx, THREAD.remaining_events)
    a.add(edx, THREAD.poll_countdown)
    a.add(edx, 1)
    a.jcc(Cond.LESS_EQUAL, slice_expired)
    a.mov(ecx, VM_GLOBALS.sample_period)
    a.cmp(ecx, edx)
    a.cmov(Cond.ABOVE, ecx, edx)
    a.sub(edx, ecx)
    a.mov(THREAD.remaining_events, edx)
    a.lea(edx, rcx - 1)
    a.mov(THREAD.poll_countdown, edx)

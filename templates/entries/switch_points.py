"""The entries that let a thread switch happen before any bytecode, and not only at a poll.

Dispatch reaches them only while the scheduler has put them into the active table (jvm/runtime/dispatch.py), which it
never does in a program with one thread. Each has one entry per TosState, and continues through the base table.
"""

from asm.operands import Cond, Label
from asm.registers import eax, ebx, r10, r11, r13, rbp
from templates.interp_masm import Masm
from templates.kinds import TosState
from templates.layouts.frame import Frame
from templates.layouts.metadata import Klass, KlassFlag, Method
from templates.layouts.thread import VM_GLOBALS
from templates.linkage import Runtime, SwitchEntry
from templates.macro_assembler import THREAD


def generate_switch_entries(a: Masm) -> None:
    """Decide whether the thread may have to give up the CPU before the bytecode at r13, and if so call the runtime.

    Preserves the cached top of stack, which is on the operand stack while other threads run. Clobbers rbx.
    """
    for state in TosState:
        if state is state.widened:
            _generate_entries(a, state)


def _generate_entries(a: Masm, state: TosState) -> None:
    call, count_step, resume = (
        a.entry(entry.get_symbol(state)) for entry in (SwitchEntry.CALL, SwitchEntry.STEP, SwitchEntry.RESUME)
    )
    a.bind_entry(SwitchEntry.AT_BCP.get_symbol(state))
    a.jump_if(r13, Cond.BELOW, THREAD.switch_bcp, resume)
    a.bind_entry(SwitchEntry.IN_FRAME.get_symbol(state))
    a.jump_if(rbp, Cond.NOT_EQUAL, THREAD.switch_fp, resume)

    a.bind(call)
    a.push_tos(state)
    a.call_vm(Runtime.AT_SWITCH_POINT)
    a.mov(ebx, eax)  # nonzero if a breakpoint hides a bytecode that is a step
    a.pop_tos(state)
    a.jump_if(ebx, Cond.EQUAL, 0, resume)

    a.bind(count_step)
    _check_user_code(a, resume)
    a.sub(THREAD.step_countdown, 1)
    a.jcc(Cond.NEGATIVE, call)
    a.bind(resume)
    a.dispatch_next(state, table=VM_GLOBALS.base_table)


def _check_user_code(a: Masm, other_code: Label) -> None:
    """Jump to `other_code` unless the method is the user's, or is reached from one through unsynchronized classes."""
    frame, flags = Frame(r10), Klass(r11).misc_flags
    a.mov(r10, rbp)
    check_frame = a.here("check a frame")
    a.mov(r11, frame.method)
    a.mov(r11, Method(r11).holder)
    a.test(flags, KlassFlag.HAS_STEPS)
    with a.when(Cond.ZERO):
        a.test(flags, KlassFlag.INHERITS_STEPS)
        a.jcc(Cond.ZERO, other_code)
        a.mov(r10, frame.link)
        a.jump_if(r10, Cond.NOT_EQUAL, 0, check_frame)
        a.jmp(other_code)

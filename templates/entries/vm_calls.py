"""The transitions from generated code into Python and back, and from Python into a Java method."""

from asm.cpu import STOP_CPU
from asm.operands import Cond, Label
from asm.registers import r13, r14, r15, rax, rbp, rbx, rsp, xmm0
from templates.interp_masm import Masm, get_table_row
from templates.kinds import VTOS, TosState
from templates.layouts.metadata import Method
from templates.layouts.thread import VM_GLOBALS
from templates.linkage import BARRIER_CALLS, JVMTI_CALLS, ErrorExit, Runtime, Stub
from templates.macro_assembler import THREAD, VM_ARGUMENTS

_SAVED_REGISTERS = (rbx, r13, r14)  # as in VmCallFrame


def _enter_thread(a: Masm) -> None:
    """Load r15, rsp and rbp for the current thread. No register survives while the CPU is stopped."""
    a.mov(r15, VM_GLOBALS.current_thread)
    a.mov(rsp, THREAD.last_java_sp)
    a.mov(rbp, THREAD.last_java_fp)


def generate_runtime_calls(a: Masm) -> None:
    """Stop the CPU so that Python can run a runtime function, and resume afterward.

    There is one entry per Runtime function. Each takes its arguments in rsi, rdx and rcx, and returns the
    result in rax or forwards the pending exception. Preserves only rbx, r13 and r14, besides rsp, rbp and
    r15.
    """
    leave_guest = Label("leave_guest")
    unused_functions = {Runtime.RETURN_TO_VM, *BARRIER_CALLS} - {*a.barrier_set.runtime_calls}
    if not a.generation.options.can_post_field_events:
        unused_functions |= JVMTI_CALLS
    for function in Runtime:
        if function not in unused_functions:
            a.bind_entry(function)
            a.mov(THREAD.runtime_call, function)
            a.jmp(leave_guest)

    a.bind(leave_guest)
    for index, register in enumerate(VM_ARGUMENTS):
        a.mov(THREAD.arguments.element(index), register)
    for register in _SAVED_REGISTERS:
        a.push(register)
    with a.phase("set_last_Java_frame"):
        a.mov(THREAD.last_java_sp, rsp)
        a.mov(THREAD.last_java_fp, rbp)
    a.jmp(STOP_CPU)

    a.bind_entry(Stub.RESUME, hot=True)
    _enter_thread(a)
    for register in reversed(_SAVED_REGISTERS):
        a.pop(register)
    a.jump_if(THREAD.pending_exception, Cond.NOT_EQUAL, 0, a.entry(Stub.FORWARD_EXCEPTION))
    a.mov(rax, THREAD.vm_result)
    a.ret()


def generate_call_stub(a: Masm) -> None:
    """Call a Java method for Python, which has put the arguments on the thread's stack.

    The Method is the thread's `callee_target`. The result is stored in its `vm_result` and `vm_result_fp`.
    """
    a.bind_entry(Stub.CALL_STUB)
    _enter_thread(a)
    a.mov(rbx, THREAD.callee_target)
    a.mov(r13, rsp)
    a.push(a.entry(Stub.CALL_STUB_RETURN_ADDRESS))
    a.jmp(Method(rbx).from_interpreted_entry)

    a.bind_entry(Stub.CALL_STUB_RETURN_ADDRESS)
    a.mov(THREAD.vm_result, rax)
    a.movq(THREAD.vm_result_fp, xmm0)
    a.mov(THREAD.runtime_call, Runtime.RETURN_TO_VM)
    a.jmp(STOP_CPU)


def generate_error_exits(a: Masm) -> None:
    """Report an opcode, or a top-of-stack state, that no verified class can dispatch to."""
    for error in ErrorExit:
        a.bind_entry(error)
        a.call_vm(Runtime.ERROR_EXIT, error)
        a.ud2()
    # These are the defaults. Each template then overwrites its own cells.
    a.set_table_row(VM_GLOBALS.wentry_point, a.entry(ErrorExit.UNIMPLEMENTED_BYTECODE))
    for state in TosState:
        row = get_table_row(VM_GLOBALS.normal_table, state)
        error = ErrorExit.UNIMPLEMENTED_BYTECODE if state is VTOS else ErrorExit.ILLEGAL_BYTECODE_SEQUENCE
        a.set_table_row(row, a.entry(error))


def generate_safepoint_entries(a: Masm) -> None:
    """Call the runtime before each bytecode, while a tool observes the thread.

    Each entry pushes the cached top of stack around the call, and then dispatches through the normal table.
    """
    for state in TosState:
        entry = a.here(f"{state.name.lower()} entry")
        a.set_table_row(get_table_row(VM_GLOBALS.safept_table, state), entry)
        a.push_tos(state.widened)
        a.call_vm(Runtime.AT_SAFEPOINT, state)
        a.pop_tos(state.widened)
        a.dispatch_next(state, table=VM_GLOBALS.normal_table)

"""Throwing: finding a handler and unwinding frames, all without leaving the guest."""

from asm.operands import Cond, Label, Reg64, qword
from asm.registers import ecx, edx, esi, r8, r9, r13, rax, rbx, rcx, rdi, rdx, rsi
from templates.entries.fast_throw import try_fast_throw
from templates.interp_masm import Masm
from templates.layouts.metadata import ConstantPool, ConstMethod, ExceptionTableElement, Method
from templates.linkage import PROTOTYPE_KLASSES, Runtime, Stub, Throw
from templates.macro_assembler import FRAME, THREAD


def generate_throw_entries(a: Masm) -> None:
    """Throw one of the VM's own exceptions, which the runtime may have to create.

    There is one entry per Throw. Each takes the exception's details in rdx and rcx, and does not return.
    """
    create_exception = a.entry(Stub.CREATE_EXCEPTION)
    for exception in Throw:
        a.bind_entry(exception)
        a.mov(esi, exception)
        if exception in PROTOTYPE_KLASSES:
            try_fast_throw(a, exception, create_exception)
        else:
            a.jmp(create_exception)
    a.bind(create_exception)
    a.empty_expression_stack()
    a.call_vm(Runtime.CREATE_EXCEPTION)
    a.throw_exception()


def generate_exception_handling(a: Masm) -> None:
    """Deliver the exception in rax to a handler in this frame, or in a caller's.

    Stack: ... -> exception, in the frame of the handler
    Clobbers every scratch register.
    THROW_EXCEPTION takes the throwing bytecode in r13. FORWARD_EXCEPTION takes the thread's pending exception
    instead of rax, and reloads r13 and r14 from the frame. If the unwinding reaches the call stub, the
    exception becomes pending again and Python receives it.
    """
    a.bind_entry(Stub.FORWARD_EXCEPTION)
    a.mov(rax, THREAD.pending_exception)
    a.mov(THREAD.pending_exception, 0)
    rethrow = a.here("rethrow_exception")
    a.restore_frame_registers()

    a.bind_entry(Stub.THROW_EXCEPTION)
    a.mov(THREAD.switch_fp, 0)  # that frame may be removed, or continue in compiled code
    a.empty_expression_stack()
    unwind = Label("no handler here")
    handler = _find_handler(a, unwind)
    a.push(rax)
    a.mov(rcx, ConstMethod(r8).compiled_handlers)
    a.test(rcx, rcx)
    with a.rarely(Cond.NOT_ZERO, "the method is compiled"):
        a.sub(rcx, ConstMethod(r8).exception_table)
        a.mov(rcx, qword(rcx + r9).named("the handler's code"))
        a.test(rcx, rcx)
        with a.when(Cond.NOT_ZERO):
            a.jmp(rcx)
    a.complete_frame()
    a.movzx(edx, handler.handler_pc)
    a.jump_to_bci(rdx)

    a.bind(unwind)
    with a.phase("remove_activation"):
        a.call(a.entry(Stub.RELEASE_MONITORS))
        a.test(edx, edx)
        with a.rarely(Cond.NOT_ZERO, "unbalanced monitors"):
            a.call_vm(Runtime.NEW_ILLEGAL_MONITOR_STATE_EXCEPTION)
        a.leave()
        a.pop(rdx)
    a.mov(ecx, a.entry(Stub.CALL_STUB_RETURN_ADDRESS))
    a.jump_if(rdx, Cond.NOT_EQUAL, rcx, rethrow)
    a.mov(THREAD.pending_exception, rax)  # the caller is Python
    a.jmp(rdx)


def _find_handler(a: Masm, no_handler: Label) -> ExceptionTableElement[Reg64]:
    """Return the first exception table entry that covers r13 and catches rax, or jump to `no_handler`.

    The entry is in r9 and the ConstMethod in r8. Preserves rax, and clobbers rbx, rcx, rsi and rdi.
    """
    method, entry, bci = ConstMethod(r8), ExceptionTableElement(r9), rbx
    with a.phase("exception_handler_for_exception"):
        a.mov(r8, FRAME.method)
        a.mov(r8, Method(r8).const_method)
        a.mov(bci, r13)
        a.lea(rcx, method.code)
        a.sub(bci, rcx)
        a.mov(r9, method.exception_table)
        a.sub(r9, ExceptionTableElement.SIZE)

        next_entry = a.here("next entry")
        a.add(r9, ExceptionTableElement.SIZE)
        a.jump_if(r9, Cond.EQUAL, method.exception_table_end, no_handler)
        a.jump_if(bci.sized(2), Cond.BELOW, entry.start_pc, next_entry)
        a.jump_if(bci.sized(2), Cond.ABOVE_EQUAL, entry.end_pc, next_entry)
        a.movzx(ecx, entry.catch_type_index)
        a.test(ecx, ecx)
        with a.when(Cond.NOT_ZERO):
            a.mov(rdi, method.constants)
            a.mov(rdi, ConstantPool(rdi).entries.element(rcx))
            a.test(rdi, rdi)
            with a.rarely(Cond.ZERO, "unresolved catch type"):
                a.mov(THREAD.exception_oop, rax)
                a.call_vm(Runtime.RESOLVE_CATCH_TYPE, r9)
                a.throw_exception()
            a.load_klass(rsi, rax)
            a.check_klass_subtype(rsi, rdi, next_entry)
    return entry

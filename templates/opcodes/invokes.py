"""Calls. Each template finds the Method, loads it into rbx, and jumps to its entry.

The arguments stay on the operand stack, where they become the callee's first locals. The caller's return
entry pops them. At the jump, r13 is the caller's sp and the return address is on top of the stack.
"""

from asm.operands import Label
from asm.registers import r8, rbx, rcx, rdi, rsi
from templates.bytecodes import Op
from templates.entry_formats.assembler import Call
from templates.interp_masm import Masm
from templates.kinds import VTOS
from templates.layouts.metadata import Method
from templates.linkage import Throw
from templates.macro_assembler import FRAME, negate_condition
from templates.template_table import template


@template(Op.INVOKESTATIC, Op.INVOKESPECIAL)
def invoke_direct(a: Masm) -> None:
    """Call a method that resolution has already chosen.

    Stack: ..., receiver, arguments -> ..., result
    invokestatic has no receiver.
    Clobbers rbx, rcx, rdx, rsi and rdi.
    """
    a.transition(VTOS, VTOS)
    call = a.entries.prepare_call(a)
    if a.op is Op.INVOKESPECIAL:
        with a.rarely(a.any_bit_set(call.flags, a.entries.CHECKS_RECEIVER), "called from an interface"):
            _check_receiver_implements_caller(a)
    a.jump_from_interpreted(call.target)


def _check_receiver_implements_caller(a: Masm) -> None:
    """Throw unless the receiver in rcx implements the calling interface. Clobbers rsi and rdi.

    The verifier cannot check this, because it treats any object as assignable to an interface.
    """
    foreign_receiver = Label("foreign receiver")
    caller = a.fetch(rsi, Method(a.frame_constant(rsi, FRAME.method)).holder)
    a.load_klass(rdi, rcx)
    a.check_klass_subtype(rdi, caller, foreign_receiver)
    with a.out_of_line(foreign_receiver):
        a.throw(Throw.FOREIGN_RECEIVER, rdi, caller)


@template(Op.INVOKEVIRTUAL)
def invokevirtual(a: Masm) -> None:
    """Call a method chosen by the receiver's class, through its vtable.

    Stack: ..., receiver, arguments -> ..., result
    Clobbers rbx, rcx, rdx and rdi.
    """
    a.transition(VTOS, VTOS)
    _invoke_through_vtable(a, a.entries.prepare_call(a))


def _invoke_through_vtable(a: Masm, call: Call) -> None:
    """Make `call` on the receiver in rcx. Its target is a vtable index, or the Method if its flags say final."""
    is_final = a.any_bit_set(call.flags, a.entries.IS_VFINAL)
    with a.when(negate_condition(is_final)):
        a.load_klass(rdi, rcx)
        a.lookup_virtual_method(rdi, call.target)
    a.jump_from_interpreted(call.target if is_final is True else rbx)


@template(Op.INVOKEINTERFACE)
def invokeinterface(a: Masm) -> None:
    """Call an interface's method, through the itable of the receiver's class.

    Stack: ..., receiver, arguments -> ..., result
    Clobbers rbx, rcx, rdx, rsi, rdi and r8.
    """
    a.transition(VTOS, VTOS)
    call = a.entries.prepare_call(a)
    a.load_klass(rdi, rcx)
    with a.rarely(a.any_bit_set(call.flags, a.entries.IS_FORCED_VIRTUAL), "private, or Object's"):
        a.find_itable_entry(rdi, call.interface)
        _invoke_through_vtable(a, a.entries.load_forced_virtual_target(a, call))
    if a.falls_through:
        declaring_interface = a.fetch(r8, Method(call.target).holder)
        with a.rarely(negate_condition(a.equal(call.interface, declaring_interface)), "inherited"):
            a.find_itable_entry(rdi, call.interface)  # the receiver must implement both interfaces
        a.lookup_interface_method(rdi, declaring_interface, call.target)
        a.jump_from_interpreted(rbx)


@template(Op.INVOKEDYNAMIC, Op.INVOKEHANDLE)
def invoke_adapter(a: Masm) -> None:
    """Call the adapter that java.lang.invoke linked to this call site.

    Stack: ..., arguments -> ..., result
    Clobbers rbx, rcx, rdx, rsi and rdi.
    The call site's appendix, if it has one, is pushed as the last argument.
    """
    invoke_direct(a)

"""The five primitives that java.lang.invoke builds on. Each finds a Method and jumps to it, leaving no frame.

They take their own Method in rbx, replace it by the target, and preserve the caller's sp in r13. A linkTo
primitive also removes its last argument: ..., arguments, MemberName, return address -> ..., arguments, return
address.
"""

from asm.assembler import phase
from asm.operands import Cond, Mem, Reg64, dword
from asm.registers import eax, ecx, rax, rbx, rcx, rdi, rdx, rsi
from templates.interp_masm import stack_slot
from templates.intrinsics.table import IntrinsicMasm, intrinsic
from templates.layouts.metadata import ConstMethod, Method
from templates.layouts.objects import MemberName, ResolvedMethodName
from templates.layouts.thread import VM_GLOBALS
from templates.linkage import Throw


def _load_reference_field(a: IntrinsicMasm, obj: Reg64, offset: Mem) -> None:
    """Replace the reference in `obj` by the reference in its field at `offset`. Clobbers rax."""
    a.mov(eax, offset)
    a.load_heap_oop(obj, dword(obj + rax))


def _load_receiver(a: IntrinsicMasm) -> None:
    """Load the first argument of the Method in rbx into rcx."""
    a.mov(rcx, Method(rbx).const_method)
    a.movzx(ecx, ConstMethod(rcx).size_of_parameters)
    a.mov(rcx, stack_slot(0).element(rcx).named("receiver"))


@phase
def load_vmtarget(a: IntrinsicMasm, member_name: Reg64) -> None:
    """Load the Method that `member_name` resolves to into rbx. Clobbers rax and `member_name`."""
    _load_reference_field(a, member_name, VM_GLOBALS.method_offset)
    a.mov(rbx.r32, ResolvedMethodName(member_name).vmtarget)


@phase
def pop_member_name(a: IntrinsicMasm, *, has_receiver: bool) -> None:
    """Remove the last argument from under the return address, and leave it in rdx. Clobbers rax.

    If `has_receiver`, first load the receiver into rcx, and throw if it is null.
    """
    if has_receiver:
        _load_receiver(a)
        a.test(rcx, rcx)
        with a.rarely(Cond.ZERO):
            a.restore_frame_registers()
            a.throw(Throw.NULL_POINTER)
    a.pop(rax)
    a.pop(rdx)
    a.push(rax)


def _jump_to_method(a: IntrinsicMasm) -> None:
    a.jmp(Method(rbx).from_interpreted_entry)


@intrinsic("invokeBasic")
def invoke_basic(a: IntrinsicMasm) -> None:
    """Call a method handle: jump to its LambdaForm's entry, with the same arguments."""
    _load_receiver(a)
    _load_reference_field(a, rcx, VM_GLOBALS.form_offset)
    _load_reference_field(a, rcx, VM_GLOBALS.vmentry_offset)
    load_vmtarget(a, rcx)
    _jump_to_method(a)


@intrinsic("linkToStatic")
def link_to_static(a: IntrinsicMasm) -> None:
    """Call the MemberName in the last argument, as invokestatic does."""
    pop_member_name(a, has_receiver=False)
    load_vmtarget(a, rdx)
    _jump_to_method(a)


@intrinsic("linkToSpecial")
def link_to_special(a: IntrinsicMasm) -> None:
    """Call the MemberName in the last argument, as invokespecial does."""
    pop_member_name(a, has_receiver=True)
    load_vmtarget(a, rdx)
    _jump_to_method(a)


@intrinsic("linkToVirtual")
def link_to_virtual(a: IntrinsicMasm) -> None:
    """Call the MemberName in the last argument, as invokevirtual does."""
    pop_member_name(a, has_receiver=True)
    a.load_klass(rdi, rcx)
    a.mov(rbx.r32, MemberName(rdx).vmindex)
    a.lookup_virtual_method(rdi, rbx)
    _jump_to_method(a)


@intrinsic("linkToInterface")
def link_to_interface(a: IntrinsicMasm) -> None:
    """Call the MemberName in the last argument, as invokeinterface does."""
    pop_member_name(a, has_receiver=True)
    a.load_klass(rdi, rcx)
    load_vmtarget(a, rdx)
    a.mov(rsi, Method(rbx).holder)
    a.lookup_interface_method(rdi, rsi, rbx)
    _jump_to_method(a)

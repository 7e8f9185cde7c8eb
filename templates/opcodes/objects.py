"""Allocation and type checks."""

from asm.operands import Cond, Label
from asm.registers import eax, edx, r8, r9, rax, rbx, rdx, rsp
from templates.bytecodes import Op
from templates.interp_masm import Masm, stack_slot
from templates.kinds import ATOS, ITOS, VTOS
from templates.layouts.metadata import Klass
from templates.layouts.thread import VM_GLOBALS
from templates.linkage import Runtime, Stub, Throw
from templates.macro_assembler import RegisterOrConstant
from templates.template_table import template


@template(Op.NEW)
def new(a: Masm) -> None:
    """Allocate an object, with every field zero.

    Stack: ... -> ..., object
    Clobbers rbx, rdx, rsi and rdi.
    """
    a.transition(VTOS, ATOS)
    slow_case = Label("slow case")
    index, klass = a.pool_entry()
    a.jcc(a.equal(klass, 0), slow_case)
    a.allocate_instance(klass, slow_case)
    with a.out_of_line(slow_case):
        a.call_vm(Runtime.NEW, index)


@template(Op.NEWARRAY)
def newarray(a: Masm) -> None:
    """Allocate an array of a primitive type.

    Stack: ..., length -> ..., array
    Clobbers rbx, rcx, rdx, rsi and rdi.
    """
    a.transition(ITOS, ATOS)
    a.mov(rbx, VM_GLOBALS.type_array_klasses.element(a.unsigned_operand(rbx, 1)))
    a.mov(edx, eax)
    a.allocate_array()


@template(Op.ANEWARRAY)
def anewarray(a: Masm) -> None:
    """Allocate an array of references.

    Stack: ..., length -> ..., array
    Clobbers rbx, rcx, rdx, rsi and rdi.
    """
    a.transition(ITOS, ATOS)
    done = Label("done")
    a.materialize(rbx, a.resolved_klass(ITOS))
    a.mov(edx, eax)
    a.cmp(Klass(rbx).array_klass, 0)
    with a.rarely(Cond.EQUAL, "no array class yet"):
        a.call_vm(Runtime.ANEWARRAY, rbx, rdx)
        a.jmp(done)
    a.mov(rbx, Klass(rbx).array_klass)
    a.allocate_array()
    a.bind(done)


@template(Op.MULTIANEWARRAY)
def multianewarray(a: Masm) -> None:
    """Allocate an array of arrays.

    Stack: ..., outermost length, ..., innermost length -> ..., array
    Clobbers rbx, rcx, rdx, rsi, rdi, r8 and r9.
    """
    a.transition(VTOS, ATOS)
    a.materialize(rbx, a.resolved_klass(VTOS))
    a.materialize(r9, a.unsigned_operand(r9, 1, offset=3))
    a.lea(r8, stack_slot(-1).element(r9))
    a.call(a.entry(Stub.MULTI_ALLOCATE))
    a.test(rax, rax)
    with a.rarely(Cond.ZERO, "slow case"):
        a.call_vm(Runtime.MULTIANEWARRAY, rbx, r8, r9)
    a.lea(rsp, stack_slot(0).element(a.unsigned_operand(rbx, 1, offset=3)))


def _check_instance(a: Masm, failure: Label) -> RegisterOrConstant:
    """Jump to `failure` unless the object in rax is an instance of the class that the operand names.

    Return that class, which is in rbx. The object's class is left in rdx.
    """
    target_klass = a.resolved_klass(ATOS)
    a.load_klass(rdx, rax)
    a.check_klass_subtype(rdx, target_klass, failure)
    return target_klass


@template(Op.CHECKCAST)
def checkcast(a: Masm) -> None:
    """Throw unless a reference is null or of a given type.

    Stack: ..., object -> ..., object
    Clobbers rbx and rdx.
    """
    a.transition(ATOS, ATOS)
    failure = Label("wrong type")
    a.test(rax, rax)
    with a.when(Cond.NOT_ZERO):
        target_klass = _check_instance(a, failure)
    with a.out_of_line(failure):
        a.throw(Throw.CLASS_CAST, rdx, target_klass)


@template(Op.INSTANCEOF)
def instanceof(a: Masm) -> None:
    """Push 1 if a reference is of a given type, and 0 if not or null.

    Stack: ..., object -> ..., result
    Clobbers rbx and rdx.
    """
    a.transition(ATOS, ITOS)
    failure = Label("wrong type")
    a.test(rax, rax)
    with a.when(Cond.NOT_ZERO):
        _check_instance(a, failure)
        a.mov(eax, 1)
        with a.out_of_line(failure):
            a.zero(eax)

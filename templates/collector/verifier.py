"""The Serial collector's heap verifier: every root and every field must be null or point at an object."""

from asm.cpu import STOP_CPU
from asm.operands import Cond, Label, dword, qword
from asm.registers import r8, r12, rax, rbx, rcx, rsp
from templates.address_map import METASPACE, VM_STACK
from templates.collector.scanning import oop_iterate, roots_do, step_to_next_object, weak_handles_do
from templates.collector.state import COLLECTION
from templates.interp_masm import Masm
from templates.layouts.frame import SLOT
from templates.layouts.metadata import Klass
from templates.layouts.thread import VM_GLOBALS
from templates.linkage import Stub


def verify_heap(a: Masm) -> None:
    """Check every root and every object's references, and stop at the first invalid one.

    The spaces must have no gaps left by TLABs. The address of an invalid reference is stored in `bad_slot`.
    """
    verify_oop, invalid = Label("verify_oop"), Label("invalid")
    spaces = [(COLLECTION.used_spaces.element(n), COLLECTION.used_spaces.element(n + 1)) for n in (0, 2, 4)]

    def visit_root(a: Masm) -> None:
        a.mov(rax, qword(r8))
        a.call(verify_oop)

    def visit_field(a: Masm) -> None:
        a.load_heap_oop(rax, dword(r8))
        a.call(verify_oop)

    a.bind_entry(Stub.VERIFY_HEAP)
    a.mov(rsp, VM_STACK.end)
    roots_do(a, visit_root)
    weak_handles_do(a, visit_root)
    a.lea(r12, spaces[0][0])
    next_space, space_done = a.here("next space"), Label()
    a.mov(rbx, qword(r12).named("the space's start"))
    next_object = a.here("next object")
    a.jump_if(rbx, Cond.ABOVE_EQUAL, qword(r12 + SLOT).named("the space's top"), space_done)
    oop_iterate(a, visit_field, visit_field)
    step_to_next_object(a)
    a.jmp(next_object)
    a.bind(space_done)
    a.add(r12, 2 * SLOT)
    a.jump_if(r12, Cond.BELOW_EQUAL, spaces[-1][0].displacement, next_space)
    a.jmp(STOP_CPU)

    in_space, valid = Label("in a space"), Label("valid")
    a.bind(verify_oop)  # a subroutine that takes the reference in rax and its address in r8
    a.jump_if_zero(rax, valid)
    for start, top in spaces:
        a.cmp(rax, start)
        with a.when(Cond.ABOVE_EQUAL):
            a.jump_if(rax, Cond.BELOW, top, in_space)
    a.jmp(invalid)
    a.bind(in_space)
    check_klass(a, invalid)
    a.bind(valid)
    a.ret()
    a.bind(invalid)
    a.mov(COLLECTION.bad_slot, r8)
    a.jmp(STOP_CPU)


def check_klass(a: Masm, invalid: Label) -> None:
    """Jump to `invalid` unless the header at rax names a Klass. Clobbers rax and rcx."""
    a.load_klass(rcx, rax)
    a.jump_if(rcx, Cond.BELOW, METASPACE.start, invalid)
    a.jump_if(rcx, Cond.ABOVE, METASPACE.end - Klass.SIZE, invalid)
    a.mov(rcx, Klass(rcx).primary_supers)  # the first primary super of every class is Object
    a.mov(rax, VM_GLOBALS.object_array_klass)
    a.jump_if(rcx, Cond.NOT_EQUAL, Klass(rax).element_klass, invalid)

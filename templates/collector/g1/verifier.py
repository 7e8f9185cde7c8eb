"""G1's heap verifier: every root and every field must be null or point at a live object in a region that is in use."""

from asm.cpu import STOP_CPU
from asm.operands import Cond, Label, Named, Reg64, dword, qword
from asm.registers import r8, rax, rbx, rcx
from templates.address_map import G1_HEAP
from templates.collector.g1.marking import jump_if_live
from templates.collector.g1.regions import enter_from_vm, locate_region
from templates.collector.g1.state import G1_COLLECTION, G1Stub
from templates.collector.scanning import oop_iterate, roots_do, step_to_next_object, weak_handles_do
from templates.collector.state import COLLECTION
from templates.collector.verifier import check_klass
from templates.interp_masm import Masm
from templates.layouts.objects import OBJECT_ALIGNMENT, Oop


def verify_heap(a: Masm) -> None:
    """Check the roots, or the references of the objects in the range, and stop at the first invalid one.

    Its address is stored in `bad_slot`.
    """
    verify_oop, valid, invalid = Label("verify_oop"), Label("valid"), Label("invalid")

    def visit_root(a: Masm) -> None:
        a.mov(rax, qword(r8))
        a.call(verify_oop)

    def visit_field(a: Masm) -> None:
        a.load_heap_oop(rax, dword(r8))
        a.call(verify_oop)

    with enter_from_vm(a, G1Stub.VERIFY_ROOTS):
        roots_do(a, visit_root)
        weak_handles_do(a, visit_root)

    with enter_from_vm(a, G1Stub.VERIFY_REGION):
        done, unused_word, dead = Label("done"), Label("unused end of a TLAB"), Label("dead")
        a.mov(rbx, G1_COLLECTION.range_start)
        next_object = a.here("next object")
        a.jump_if(rbx, Cond.ABOVE_EQUAL, G1_COLLECTION.range_end, done)
        a.cmp(Oop(rbx).mark, 0)
        # An object under a lightweight lock has such a mark word too, but also a class.
        with a.when(Cond.EQUAL):
            a.mov(rax, rbx)
            check_klass(a, unused_word)
        _jump_if_dead(a, rbx, dead)
        oop_iterate(a, visit_field, visit_field)
        a.bind(dead)
        step_to_next_object(a)
        a.jmp(next_object)
        a.bind(unused_word)
        a.add(rbx, OBJECT_ALIGNMENT)
        a.jmp(next_object)
        a.bind(done)

    a.bind(verify_oop)  # a subroutine that takes the reference in rax and its address in r8
    a.jump_if_zero(rax, valid)
    a.mov(rcx, Named(G1_HEAP.start, "the start of the heap"))
    a.jump_if(rax, Cond.BELOW, rcx, invalid)
    a.jump_if(rax, Cond.ABOVE_EQUAL, G1_COLLECTION.heap_end, invalid)
    a.jump_if(rax, Cond.ABOVE_EQUAL, locate_region(a, rcx, rax).top, invalid)
    _jump_if_dead(a, rax, invalid)
    check_klass(a, invalid)
    a.bind(valid)
    a.ret()
    a.bind(invalid)
    a.mov(COLLECTION.bad_slot, r8)
    a.jmp(STOP_CPU)


def _jump_if_dead(a: Masm, obj: Reg64, target: Label) -> None:
    """Jump to `target` if marking is complete and has not reached `obj`. Clobbers rcx."""
    alive = Label()
    a.jump_if(G1_COLLECTION.verifies_marks, Cond.EQUAL, 0, alive)
    jump_if_live(a, obj, alive, alive)
    a.jmp(target)
    a.bind(alive)

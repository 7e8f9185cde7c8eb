"""Iterating over the references in objects and roots, for the collector and the heap verifier.

Each supplies a Visitor, which emits the code for one reference. The object being scanned is in rbx, and the
reference's address in r8. A Visitor may clobber rax, rcx, rdx, rsi, rdi, r10 and r11.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from asm.assembler import phase
from asm.operands import Cond, Label, Mem, Reg64, qword
from asm.registers import eax, ecx, r8, r9, r10, rbp, rbx, rcx, rdx
from templates.address_map import HANDLES, WEAK_HANDLES
from templates.collector.state import COLLECTION
from templates.interp_masm import Masm
from templates.kinds import OBJECT
from templates.layouts.frame import SLOT
from templates.layouts.metadata import SLOW_PATH_BIT, Klass, KlassKind, OopMapBlock
from templates.layouts.objects import Array, Mirror
from templates.layouts.thread import VM_GLOBALS

Visitor = Callable[[Masm], None]


@contextmanager
def iterate_slots(a: Masm, cursor: Reg64, end: Reg64 | Mem, step: int) -> Iterator[None]:
    """Emit a loop that runs the block and adds `step` to `cursor`, while `cursor` is below `end`."""
    done = Label()
    a.jump_if(cursor, Cond.ABOVE_EQUAL, end, done)
    loop = a.here()
    yield
    a.add(cursor, step)
    a.jump_if(cursor, Cond.BELOW, end, loop)
    a.bind(done)


@phase
def load_object_size(a: Masm, size: Reg64, obj: Reg64) -> None:
    """Load the size in bytes of the object `obj` into `size`. Leaves its Klass in r10, and clobbers rcx."""
    a.load_klass(r10, obj)
    a.movsx(size, Klass(r10).layout_helper)
    a.test(size, size)
    done = Label()
    with a.rarely(Cond.NEGATIVE, "array"):
        a.array_size(size, r10, Array(obj).length)
        a.jmp(done)
    a.test(size.sized(1), SLOW_PATH_BIT)
    with a.rarely(Cond.NOT_ZERO, "mirror"):  # the only class with that bit that has instances
        a.mov(size.r32, Mirror(obj).oop_size)
    a.bind(done)


@phase
def oop_iterate(a: Masm, visit: Visitor, visit_referent: Visitor, clip_array: Visitor | None = None) -> None:
    """Apply `visit` to each compressed reference in the object at rbx. Clobbers r8, r9 and rbp.

    `visit_referent` handles the referent of a java.lang.ref.Reference. For an array, `clip_array` may narrow
    the range of elements, which is from r8 to r9.
    """
    next_block, block, done = Label("next block"), Label("block"), Label("scanned")
    a.load_klass(r10, rbx)
    a.mov(rbp, Klass(r10).oop_maps)
    a.movzx(eax, Klass(r10).kind)
    a.cmp(eax, KlassKind.INSTANCE)
    with a.rarely(Cond.NOT_EQUAL, "not a plain instance"):
        a.jump_if(eax, Cond.EQUAL, KlassKind.TYPE_ARRAY, done)
        a.cmp(eax, KlassKind.OBJ_ARRAY)
        with a.when(Cond.EQUAL):
            a.mov(ecx, Array(rbx).length)
            a.lea(r8, Array(rbx).element(OBJECT, 0))
            a.lea(r9, r8 + rcx * OBJECT.size)
            if clip_array:
                clip_array(a)
            a.jmp(block)
        a.cmp(eax, KlassKind.MIRROR)
        with a.when(Cond.EQUAL):
            a.mov(r8.r32, VM_GLOBALS.static_fields_offset)
            a.mov(ecx, Mirror(rbx).static_oop_field_count)
            a.add(r8, rbx)
            a.lea(r9, r8 + rcx * OBJECT.size)
            a.jmp(block)
        a.mov(r8.r32, VM_GLOBALS.referent_offset)
        a.add(r8, rbx)
        visit_referent(a)

    a.bind(next_block)
    a.mov(ecx, OopMapBlock(rbp).count)
    a.jump_if_zero(ecx, done)
    a.mov(r8.r32, OopMapBlock(rbp).offset)
    a.add(rbp, OopMapBlock.SIZE)
    a.add(r8, rbx)
    a.lea(r9, r8 + rcx * OBJECT.size)
    a.bind(block)
    with iterate_slots(a, r8, r9, OBJECT.size):
        visit(a)
    a.jmp(next_block)
    a.bind(done)


def step_to_next_object(a: Masm) -> None:
    """Advance rbx past the object that it points to. Clobbers rcx, rdx and r10."""
    load_object_size(a, rdx, rbx)
    a.add(rbx, rdx)


@phase
def roots_do(a: Masm, visit: Visitor) -> None:
    """Apply `visit` to each strong root, which is an uncompressed reference. Clobbers rbx and r8."""
    a.mov(rbx, COLLECTION.roots)
    with iterate_slots(a, rbx, COLLECTION.roots_end, SLOT):
        a.mov(r8, qword(rbx))
        visit(a)
    a.mov(r8, HANDLES.start)
    with iterate_slots(a, r8, COLLECTION.handles_end, SLOT):
        visit(a)
    a.lea(r8, COLLECTION.pending_list)
    visit(a)


def weak_handles_do(a: Masm, visit: Visitor) -> None:
    """Apply `visit` to each weak handle, which is an uncompressed reference. Clobbers r8."""
    a.mov(r8, WEAK_HANDLES.start)
    with iterate_slots(a, r8, COLLECTION.weak_handles_end, SLOT):
        visit(a)

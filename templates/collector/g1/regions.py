"""Macros for G1's regions and its mark bitmap, and the allocation of regions during a collection."""

from collections.abc import Iterator
from contextlib import contextmanager

from asm.assembler import phase
from asm.cpu import STOP_CPU
from asm.operands import Cond, Label, Mem, Named, Reg64, byte, dword, qword
from asm.registers import cl, r10, r11, r12, r13, rax, rbx, rcx, rsp
from templates.address_map import G1_HEAP, MARK_BITMAP, REGION_ATTRIBUTES, REGION_TABLE, VM_STACK
from templates.collector.copying import OLD_TOP, SIZE, SURVIVOR_TOP, allocate_old
from templates.collector.g1.state import (
    G1_COLLECTION,
    HEAP_BYTES_PER_BITMAP_BYTE,
    STACK_ENTRY_SIZE,
    G1Stub,
    HeapRegion,
    RegionAttribute,
)
from templates.collector.probes import Probe
from templates.collector.state import COLLECTION
from templates.interp_masm import Masm
from templates.layouts.frame import SLOT
from templates.layouts.objects import OBJECT_ALIGNMENT, OOP_SHIFT

STACK_TOP, _BITMAP = r12, r13
MARK_BITS = qword(_BITMAP).named("mark bitmap")
_REGISTER_FIELDS = {
    STACK_TOP: G1_COLLECTION.stack_top,
    SURVIVOR_TOP: COLLECTION.survivor_top,
    OLD_TOP: COLLECTION.old_top,
}
_HEAP_BYTES_PER_BITMAP_WORD = 8 * HEAP_BYTES_PER_BITMAP_BYTE


@contextmanager
def enter_from_vm(a: Masm, stub: G1Stub) -> Iterator[None]:
    """Emit the block as `stub`, which Python enters on the VM's own stack, and which ends by stopping the CPU."""
    a.bind_entry(stub)
    with a.phase("load the collector's registers"):
        a.mov(rsp, VM_STACK.end)
        a.mov(_BITMAP, Named(MARK_BITMAP.start - G1_HEAP.start // HEAP_BYTES_PER_BITMAP_BYTE, "mark bitmap"))
        for register, field in _REGISTER_FIELDS.items():
            a.mov(register, field)
    yield
    with a.phase("save the collector's registers"):
        for register, field in _REGISTER_FIELDS.items():
            a.mov(field, register)
    a.jmp(STOP_CPU)


def get_region_shift(a: Masm) -> Named:
    return Named(a.strategies.region_shift, "LogOfHRGrainBytes")


def locate_attributes(a: Masm, scratch: Reg64, address: Reg64) -> Mem:
    """Return the operand of the RegionAttribute bits for `address`, through `scratch`. For null they are 0."""
    a.materialize(scratch, address)
    a.shr(scratch, get_region_shift(a))
    return byte(scratch + REGION_ATTRIBUTES.start).named("region attributes")


def locate_region(a: Masm, scratch: Reg64, address: Reg64) -> HeapRegion[Reg64]:
    """Return the region that contains `address`, which is not null, addressed through `scratch`."""
    a.materialize(scratch, address)
    a.shr(scratch, get_region_shift(a))
    a.shl(scratch, Named(HeapRegion.SIZE.bit_length() - 1, "log2 of the size of a HeapRegion"))
    return HeapRegion(scratch, REGION_TABLE.start - (G1_HEAP.start >> get_region_shift(a)) * HeapRegion.SIZE)


# The stack of objects to scan


def push_narrow_oop(a: Masm, narrow_oop: Reg64) -> None:
    a.mov(dword(STACK_TOP).named("the stack of objects to scan"), narrow_oop.r32)
    a.add(STACK_TOP, STACK_ENTRY_SIZE)


def pop_object(a: Masm, empty: Label) -> None:
    """Pop the next object to scan into rbx, or jump to `empty`."""
    a.jump_if(STACK_TOP, Cond.EQUAL, G1_COLLECTION.stack_base, empty)
    with a.phase(Probe.TAKE_OBJECT):
        a.sub(STACK_TOP, STACK_ENTRY_SIZE)
        a.load_heap_oop(rbx, dword(STACK_TOP).named("the stack of objects to scan"))


# The mark bitmap


def load_bit_number(a: Masm, destination: Reg64, obj: Reg64) -> None:
    """Load the number of the mark bit of `obj`, which is also its compressed reference, into `destination`."""
    a.mov(destination, obj)
    a.shr(destination, OOP_SHIFT)


@phase
def find_marked_object(a: Masm, none_left: Label) -> None:
    """Advance rbx to the first marked object at or after it, or jump to `none_left` at the range's end.

    Clobbers rax and rcx.
    """
    search = a.here("search the bitmap")
    a.jump_if(rbx, Cond.ABOVE_EQUAL, G1_COLLECTION.range_end, none_left)
    load_bit_number(a, rcx, rbx)
    a.mov(rax, rcx)
    a.shr(rax, Named(6, "log2 of the bits in a word"))
    a.mov(rax, MARK_BITS.element(rax))
    a.shr(rax, cl)
    a.test(rax, rax)
    with a.rarely(Cond.ZERO, "next word"):
        a.add(rbx, _HEAP_BYTES_PER_BITMAP_WORD)
        a.and_(rbx, -_HEAP_BYTES_PER_BITMAP_WORD)
        a.jmp(search)
    a.bsf(rax, rax)
    a.lea(rbx, rbx + rax * OBJECT_ALIGNMENT)


@contextmanager
def iterate_marked_objects(a: Masm) -> Iterator[None]:
    """Emit a loop that runs the block with each marked object of the range in rbx. The block must preserve rbx."""
    done = Label("done")
    a.mov(rbx, G1_COLLECTION.range_start)
    loop = a.here("next object")
    find_marked_object(a, done)
    yield
    a.add(rbx, OBJECT_ALIGNMENT)
    a.jmp(loop)
    a.bind(done)


# Allocating regions for copies


def allocate_in_old_region(a: Masm, no_space: Label) -> None:
    """Like `allocate_old`, but first start a new region if necessary, or jump to `no_space` if none is free."""
    a.lea(r10, OLD_TOP + SIZE)
    a.cmp(r10, G1_COLLECTION.old_end)
    with a.rarely(Cond.ABOVE, "the old region is full"):
        a.call(a.entry(G1Stub.NEW_OLD_REGION))
        a.jump_if_zero(r10, no_space)
    allocate_old(a)


def new_gc_alloc_region(a: Masm) -> None:
    """Retire the current survivor or old region, and continue in the next free one.

    Returns 0 in r10, with nothing changed, if there is none or the survivor regions have reached their limit.
    Clobbers r11.
    """
    none_left = Label("no region")
    a.bind_entry(G1Stub.NEW_SURVIVOR_REGION)
    a.jump_if(G1_COLLECTION.survivor_regions_left, Cond.EQUAL, 0, none_left)
    _take_free_region(a, SURVIVOR_TOP, COLLECTION.survivor_end, none_left)
    a.sub(G1_COLLECTION.survivor_regions_left, 1)
    attributes = Named(RegionAttribute.YOUNG | RegionAttribute.TRACKED, "young, with a remembered set")
    a.mov(locate_attributes(a, r11, SURVIVOR_TOP), attributes)
    a.ret()

    a.bind_entry(G1Stub.NEW_OLD_REGION)
    _take_free_region(a, OLD_TOP, G1_COLLECTION.old_end, none_left)
    a.ret()

    a.bind(none_left)
    a.zero(r10)
    a.ret()


def _take_free_region(a: Masm, top: Reg64, end: Mem, none_left: Label) -> None:
    """Store `top` in its region, and set `top` and `end` to a free region's bounds. Leaves the end in r10."""
    a.mov(r10, G1_COLLECTION.free_regions)
    a.jump_if(r10, Cond.EQUAL, G1_COLLECTION.free_regions_end, none_left)
    a.add(G1_COLLECTION.free_regions, SLOT)
    a.mov(r11, end)
    a.sub(r11, 1)
    with a.when(Cond.ABOVE_EQUAL), a.phase("retire the current region"):
        a.mov(locate_region(a, r11, r11).top, top)
    a.mov(top, qword(r10).named("the free region's bottom"))
    a.lea(r10, top + (1 << a.strategies.region_shift))
    a.mov(end, r10)

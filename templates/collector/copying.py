"""Copying one object, as both collectors do it. The object is in rax, its mark word in rdx and its size in rsi."""

from asm.assembler import phase
from asm.operands import Cond, Label, Mem, Named, Reg64, dword, qword
from asm.registers import ecx, r8, r10, r11, r14, r15, rax, rcx, rdi, rdx, rsi
from templates.address_map import BLOCK_OFFSET_TABLE, CARD_SHIFT, CARD_SIZE
from templates.barriers.barrier_set import Decorator
from templates.collector.probes import Probe
from templates.collector.scanning import iterate_slots
from templates.collector.state import COLLECTION
from templates.interp_masm import Masm
from templates.layouts.objects import Mark, Oop

SURVIVOR_TOP, OLD_TOP = r14, r15  # these fields of the Collection stay in registers throughout
SIZE, TARGET = rsi, rdi


def test_forwarded(a: Masm, obj: Reg64) -> Cond:
    """Return the condition that holds if `obj` has been copied. Leaves its mark word in rdx, and clobbers rcx."""
    a.mov(rdx, Oop(obj).mark)
    a.lea(ecx, rdx + 1)
    a.test(ecx, Mark.LOCK_MASK)
    return Cond.ZERO


def jump_if_tenured(a: Masm, promote: Label) -> None:
    """Jump to `promote` if the object is old enough to be promoted. Otherwise leaves its age bits in rcx."""
    a.jump_if_displaced(rdx, promote)  # such a mark word has no age bits
    a.mov(ecx, rdx.r32)
    a.and_(ecx, Named(Mark.AGE_MASK << Mark.AGE_SHIFT, "age bits"))
    a.jump_if(rcx, Cond.ABOVE_EQUAL, COLLECTION.tenuring_threshold, promote)


def allocate_survivor(a: Masm, no_space: Label) -> None:
    """Allocate the copy at SURVIVOR_TOP and increment its age, or jump to `no_space`. Clobbers r10.

    Takes the age bits in rcx. Leaves the copy's address in TARGET, and its mark word in rdx.
    """
    a.lea(r10, SURVIVOR_TOP + SIZE)
    a.jump_if(r10, Cond.ABOVE, COLLECTION.survivor_end, no_space)
    a.mov(TARGET, SURVIVOR_TOP)
    a.mov(SURVIVOR_TOP, r10)
    a.cmp(ecx, Named(Mark.AGE_MASK << Mark.AGE_SHIFT, "maximum age"))
    with a.when(Cond.BELOW):
        for register in (rdx, rcx):
            a.add(register, Named(1 << Mark.AGE_SHIFT, "one collection older"))
    a.add(COLLECTION.age_table + rcx, SIZE)  # the age bits are the age times 8, the size of an entry


def allocate_old(a: Masm) -> None:
    """Allocate the copy at OLD_TOP, and leave its address in TARGET. Clobbers rcx, r10 and r11."""
    a.mov(TARGET, OLD_TOP)
    a.add(OLD_TOP, SIZE)
    update_block_offset_table(a, TARGET)


def copy_and_forward(a: Masm) -> None:
    """Copy the object to TARGET, leave a forwarding pointer in it, and return the copy in rax. Clobbers rdx, rsi."""
    with a.phase(Probe.COPY):
        a.mov(Oop(TARGET).mark, rdx)
        a.forward_to(rax, TARGET, scratch=rdx)
        a.copy_after_mark(rax, TARGET, SIZE, scratch=rdx)
        a.mov(rax, TARGET)


def update_root(a: Masm) -> None:
    """Store the new address in rax in the uncompressed reference at r8."""
    with a.phase(Probe.UPDATE_REFERENCE):
        a.mov(qword(r8), rax)


def update_field(a: Masm) -> None:
    """Store the new address in rax in the compressed reference at r8. Clobbers rcx."""
    with a.phase(Probe.UPDATE_REFERENCE):
        a.mov(rcx, rax)
        a.store_heap_oop(dword(r8), rcx, Decorator.AS_RAW)


def get_block_offset_entry(card: Reg64) -> Mem:
    """Return the operand of the block offset table's entry for the card number `card`."""
    return dword(card * 4 + BLOCK_OFFSET_TABLE.start).named("block offset table")


@phase
def update_block_offset_table(a: Masm, obj: Reg64) -> None:
    """Record `obj`, which ends at OLD_TOP, for each card that starts in it. Clobbers rcx, r10 and r11."""
    a.lea(r10, obj + CARD_SIZE - 1)
    a.and_(r10, -CARD_SIZE)
    with iterate_slots(a, r10, OLD_TOP, CARD_SIZE):
        a.mov(r11, r10)
        a.shr(r11, CARD_SHIFT)
        a.mov(rcx, obj)
        a.store_heap_oop(get_block_offset_entry(r11), rcx, Decorator.AS_RAW)

"""Remembered sets: for a region, the cards of other, old regions that may refer into it.

A card that is dirty is in no remembered set yet. It is in the card log instead, and every evacuation scans those.
"""

from asm.assembler import phase
from asm.operands import Cond, Label, Named, Reg64, byte, dword, qword
from asm.registers import ecx, edx, esi, r8, r10, r11, rax, rbx, rcx, rdi, rdx, rsi
from templates.address_map import CARD_SHIFT, CARD_TABLE, CLEAN_CARD, DIRTY_CARD, G1_HEAP, REMEMBERED_SETS
from templates.barriers.card_table import get_card
from templates.collector.cards import scan_card
from templates.collector.g1.regions import enter_from_vm, get_region_shift, locate_attributes, locate_region
from templates.collector.g1.state import (
    G1_COLLECTION,
    LOG2_REGION_BYTES_PER_REMSET_BYTE,
    REMSET_MAX_LOAD,
    G1Stub,
    RegionAttribute,
)
from templates.collector.probes import Probe
from templates.collector.scanning import Visitor, iterate_slots, oop_iterate, step_to_next_object
from templates.interp_masm import Masm
from templates.layouts.frame import SLOT

_CLEAN, _DIRTY = Named(CLEAN_CARD, "clean"), Named(DIRTY_CARD, "dirty")
_CARD_SHIFT = Named(CARD_SHIFT, "card shift")
_HASH_MULTIPLIER = Named(0x61C8_8647, "2 ** 32 divided by the square of the golden ratio")


@phase
def remember_field(a: Masm) -> None:
    """Add the card of the reference at r8 to the remembered set of its target's region, if that has one."""
    a.load_heap_oop(rax, dword(r8))
    a.test(locate_attributes(a, rcx, rax), RegionAttribute.TRACKED)
    with a.when(Cond.NOT_ZERO):
        remember_unless_young(a)


def remember_unless_young(a: Masm) -> None:
    """Remember the reference at r8 to the object in rax, unless r8 is in a young region."""
    a.test(locate_attributes(a, rcx, r8), RegionAttribute.YOUNG)
    with a.when(Cond.ZERO):
        a.call(a.entry(G1Stub.ADD_REFERENCE))


def remember_store(a: Masm) -> None:
    """Remember the collector's own store at offset rcx in the object in rbx. Preserves r8 and r10."""
    a.push(r8)
    a.push(r10)
    a.lea(r8, rbx + rcx)
    remember_field(a)
    a.pop(r10)
    a.pop(r8)


def add_reference(a: Masm) -> None:
    """Add the card of the address in r8 to the remembered set of the region of the object in rax.

    A set that is full takes no more cards. The card is then dirtied and logged, so that evacuations still scan it.
    Clobbers rcx, rdx, rsi, rdi, r10 and r11.
    """
    log2_size = a.strategies.region_shift - LOG2_REGION_BYTES_PER_REMSET_BYTE
    log2_slot_count = log2_size - 2
    done, insert = Label("done"), Label("insert")
    slot = dword(r10 + rcx * 4).named("slot of the remembered set")
    a.bind_entry(G1Stub.ADD_REFERENCE)
    with a.phase("same region?"):
        a.mov(rcx, r8)
        a.xor(rcx, rax)
        a.shr(rcx, get_region_shift(a))
        a.jcc(Cond.ZERO, done)
    a.mov(rsi, r8)
    a.shr(rsi, _CARD_SHIFT)
    with a.phase("find the region's hash table"):
        a.mov(rdi, rax)
        a.shr(rdi, get_region_shift(a))
        a.shl(rdi, Named(log2_size, "log2 of the size of a remembered set"))
        first_table = REMEMBERED_SETS.start - (G1_HEAP.start >> LOG2_REGION_BYTES_PER_REMSET_BYTE)
        a.mov(r10, Named(first_table, "remembered sets"))
        a.add(r10, rdi)
    with a.phase("search for the card"):
        a.mov(ecx, _HASH_MULTIPLIER)
        a.imul(ecx, esi)
        a.shr(ecx, 32 - log2_slot_count)
        probe = a.here("next slot")
        a.mov(edx, slot)
        a.jump_if(edx, Cond.EQUAL, esi, done)
        a.jump_if_zero(edx, insert)
        a.add(ecx, 1)
        a.and_(ecx, (1 << log2_slot_count) - 1)
        a.jmp(probe)

    a.bind(insert)
    card_count = locate_region(a, r11, rax).remembered_card_count
    a.cmp(card_count, Named(int(REMSET_MAX_LOAD * (1 << log2_slot_count)), "capacity"))
    with a.rarely(Cond.ABOVE_EQUAL, "the set is full"):
        a.jump_if(get_card(rsi), Cond.EQUAL, _DIRTY, done)
        _dirty_and_log_card(a, rsi)
        a.jmp(done)
    with a.phase(Probe.REMEMBER_CARD):
        a.add(card_count, 1)
        a.mov(slot, esi)
    a.bind(done)
    a.ret()


@phase
def _dirty_and_log_card(a: Masm, card_number: Reg64) -> None:
    """Dirty the card with `card_number`, and append it to the card log. Clobbers `card_number` and rdx."""
    a.mov(get_card(card_number), _DIRTY)
    a.add(card_number, Named(CARD_TABLE.start, "card table"))
    a.mov(rdx, G1_COLLECTION.card_log_top)
    a.mov(qword(rdx).named("card log entry"), card_number)
    a.add(G1_COLLECTION.card_log_top, SLOT)


def merge_remembered_set(a: Masm) -> None:
    """Dirty and log each card of one remembered set, whose table is the range, so that it is scanned once."""
    with enter_from_vm(a, G1Stub.MERGE_REMEMBERED_SET):
        next_slot = Label("next slot")
        a.mov(rbx, G1_COLLECTION.range_start)
        a.mov(rdi, G1_COLLECTION.range_end)
        with iterate_slots(a, rbx, rdi, 4):
            a.mov(esi, dword(rbx).named("slot of the remembered set"))
            a.test(esi, esi)
            with a.rarely(Cond.NOT_ZERO, "a card"):
                a.jump_if(get_card(rsi), Cond.NOT_EQUAL, _CLEAN, next_slot)
                with a.phase(Probe.MERGE_CARD):
                    _dirty_and_log_card(a, rsi)
            a.bind(next_slot)


def scan_logged_cards(a: Masm, visit: Visitor) -> None:
    """Clean each card in the range of the card log, and apply `visit` to its references, including referents."""
    done, card = Label("done"), byte(rcx).named("the card")
    next_card = a.here("next card")
    a.mov(rax, G1_COLLECTION.range_start)
    a.jump_if(rax, Cond.EQUAL, G1_COLLECTION.range_end, done)
    a.add(G1_COLLECTION.range_start, SLOT)
    a.mov(rcx, qword(rax).named("card log entry"))
    with a.phase("clean the card"):
        a.jump_if(card, Cond.NOT_EQUAL, _DIRTY, next_card)  # its region has been freed since
        a.mov(card, _CLEAN)
    a.sub(rcx, Named(CARD_TABLE.start, "card table"))
    a.mov(rax, rcx)
    a.shl(rax, _CARD_SHIFT)
    scan_top = locate_region(a, rsi, rax).scan_top
    a.jump_if(rax, Cond.ABOVE_EQUAL, scan_top, next_card)
    with a.phase("scan_card"):
        scan_card(a, scan_top, visit, visit)
    a.jmp(next_card)
    a.bind(done)


def refine_cards(a: Masm) -> None:
    """Clean the cards in a range of the card log, and add each to the sets of the regions that it refers into."""
    with enter_from_vm(a, G1Stub.REFINE_CARDS):
        scan_logged_cards(a, remember_field)


def rebuild_remembered_sets(a: Masm) -> None:
    """Remember the references of the objects in the range, after marking has chosen the regions to track."""
    with enter_from_vm(a, G1Stub.REBUILD_REMEMBERED_SETS):
        a.mov(rbx, G1_COLLECTION.range_start)
        next_object = a.here("next object")
        oop_iterate(a, remember_field, remember_field)
        step_to_next_object(a)
        a.jump_if(rbx, Cond.BELOW, G1_COLLECTION.range_end, next_object)

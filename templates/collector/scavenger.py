"""Cheney's copying collection, for the young spaces alone or for the whole heap.

Live objects are copied out of the from-space, and leave their new address in their mark word. The copies are
then scanned in order, so they are their own work list and nothing recurses.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from asm.assembler import phase
from asm.cpu import STOP_CPU
from asm.operands import Cond, Label, Named, Reg64, dword, qword
from asm.registers import r8, r10, r12, r13, rax, rbx, rcx, rdx, rsp
from templates.address_map import CARD_SHIFT, CARD_SIZE, CLEAN_CARD, VM_STACK, YOUNG_SPACE_RESERVE
from templates.barriers.card_table import get_card, mark_card
from templates.collector.cards import scan_card
from templates.collector.copying import (
    OLD_TOP,
    SIZE,
    SURVIVOR_TOP,
    allocate_old,
    allocate_survivor,
    copy_and_forward,
    jump_if_tenured,
    test_forwarded,
    update_field,
    update_root,
)
from templates.collector.probes import Probe
from templates.collector.references import ReferenceProcessor
from templates.collector.scanning import load_object_size, oop_iterate, roots_do, weak_handles_do
from templates.collector.state import COLLECTION
from templates.interp_masm import Masm
from templates.layouts.metadata import Klass
from templates.layouts.objects import Mark
from templates.linkage import Stub

# Like SURVIVOR_TOP and OLD_TOP, these fields of the Collection stay in registers throughout.
FROM_START, FROM_SIZE = r12, r13


@contextmanager
def _enter_from_vm(a: Masm, stub: Stub) -> Iterator[None]:
    """Emit the block as `stub`, which Python enters on the VM's own stack, and which ends by stopping the CPU."""
    a.bind_entry(stub)
    with a.phase("load the collector's registers"):
        a.mov(rsp, VM_STACK.end)
        a.mov(FROM_START, COLLECTION.from_start)
        a.mov(FROM_SIZE, COLLECTION.from_size)
        a.mov(SURVIVOR_TOP, COLLECTION.survivor_top)
        a.mov(OLD_TOP, COLLECTION.old_top)
    yield
    with a.phase("save the collector's registers"):
        a.mov(COLLECTION.survivor_top, SURVIVOR_TOP)
        a.mov(COLLECTION.old_top, OLD_TOP)
    a.jmp(STOP_CPU)


def collect(a: Masm) -> None:
    """The phases of one collection, from the roots to the weak handles. Their parameters are in the Collection."""
    with _enter_from_vm(a, Stub.SCAVENGE_ROOTS):
        roots_do(a, _visit_root)
        a.cmp(COLLECTION.is_full, 0)
        with a.when(Cond.EQUAL), a.phase("weak handles are roots in a young collection"):
            weak_handles_do(a, _visit_root)
    with _enter_from_vm(a, Stub.SCAVENGE_CARDS):
        a.call(a.entry(Stub.SCAN_DIRTY_CARDS))
    with _enter_from_vm(a, Stub.SCAVENGE_COPIES):
        a.call(a.entry(Stub.DRAIN))
    with _enter_from_vm(a, Stub.SCAVENGE_REFERENCES):
        REFERENCES.process_all_references(a)
    with _enter_from_vm(a, Stub.SCAVENGE_WEAK_HANDLES):
        sweep_weak_handles(a)


def _test_in_from_space(a: Masm, obj: Reg64) -> Cond:
    """Return the condition that holds if `obj` is in the from-space, which null is not. Clobbers rcx."""
    a.mov(rcx, obj)
    a.sub(rcx, FROM_START)
    a.cmp(rcx, FROM_SIZE)
    return Cond.BELOW


def _visit_root(a: Masm) -> None:
    """Evacuate the object that the uncompressed reference at r8 points to, and update the reference."""
    a.mov(rax, qword(r8))
    with a.when(_test_in_from_space(a, rax)):
        a.call(a.entry(Stub.EVACUATE))
        update_root(a)


@phase
def do_oop(a: Masm) -> None:
    """Evacuate the object that the compressed reference at r8 points to, and update the reference and its card."""
    a.load_heap_oop(rax, dword(r8))
    with a.when(_test_in_from_space(a, rax)):
        a.call(a.entry(Stub.EVACUATE))
        update_field(a)
    a.sub(rax, COLLECTION.survivor_start)
    a.cmp(rax, YOUNG_SPACE_RESERVE)
    with a.when(Cond.BELOW), a.phase(Probe.DIRTY_CARD):  # it stays young, so the next collection must scan it
        a.mov(rcx, r8)
        mark_card(a, rcx)


def evacuate(a: Masm) -> None:
    """Copy an object to the survivor space or the old space, unless it is already forwarded.

    Takes the object in rax, and returns its new address in rax. Advances SURVIVOR_TOP (r14) or OLD_TOP (r15).
    Clobbers rcx, rdx, rsi, rdi, r10 and r11.
    """
    promote, copy = Label("promote"), Label("copy")
    a.bind_entry(Stub.EVACUATE)
    with a.when(test_forwarded(a, rax)):
        a.decode_forwardee(rax, rdx)
        a.ret()
    load_object_size(a, SIZE, rax)
    jump_if_tenured(a, promote)
    allocate_survivor(a, no_space=promote)
    a.jmp(copy)
    a.bind(promote)
    allocate_old(a)
    a.bind(copy)
    copy_and_forward(a)
    a.ret()


def _jump_if_alive(a: Masm, not_collected: Label, reached: Label) -> None:
    a.jcc(~_test_in_from_space(a, rax), not_collected)
    a.jcc(test_forwarded(a, rax), reached)


def _mark_reference_card(a: Masm) -> None:
    a.mov(rax, rbx)
    mark_card(a, rax)


REFERENCES = ReferenceProcessor(
    _jump_if_alive, do_oop, _mark_reference_card, Stub.PROCESS_REFERENCES, Stub.DRAIN
)


def drain(a: Masm) -> None:
    """Scan the copied objects, and evacuate what they refer to, until no unscanned copy remains.

    Clobbers rbx, rbp, r8, r9, and the registers that `evacuate` does.
    """
    a.bind_entry(Stub.DRAIN)
    scan = Label("scan one")
    next_object = a.here("next object")
    for cursor, top in ((COLLECTION.survivor_scan, SURVIVOR_TOP), (COLLECTION.old_scan, OLD_TOP)):
        a.mov(rbx, cursor)
        a.cmp(rbx, top)
        with a.when(Cond.BELOW):
            load_object_size(a, rdx, rbx)
            with a.phase(Probe.TAKE_OBJECT):
                a.add(cursor, rdx)
            a.jmp(scan)
    a.ret()

    a.bind(scan)
    with a.phase("an instance keeps its class alive"):
        a.mov(r8, Klass(r10).java_mirror)
        _visit_root(a)
    oop_iterate(a, do_oop, REFERENCES.discover_reference)
    a.jmp(next_object)


def scan_dirty_cards(a: Masm) -> None:
    """Scan the old objects on dirty cards, which may refer to young objects.

    Each card is cleaned first, and `do_oop` marks it again if it still refers to a young object.
    Clobbers rbx, rbp, r8, r9, and the registers that `evacuate` does.
    """
    done, dirty = Label("done"), Label("dirty")
    a.bind_entry(Stub.SCAN_DIRTY_CARDS)
    a.mov(rax, COLLECTION.old_start)
    search = a.here("next card")
    a.jump_if(rax, Cond.ABOVE_EQUAL, COLLECTION.cards_end, done)
    a.mov(rcx, rax)
    a.shr(rcx, CARD_SHIFT)
    card = get_card(rcx)
    a.cmp(card.sized(8), Named(-1, "eight clean cards"))
    with a.when(Cond.EQUAL):
        a.add(rax, 8 * CARD_SIZE)
        a.jmp(search)
    a.jump_if(card, Cond.NOT_EQUAL, Named(CLEAN_CARD, "clean"), dirty)
    a.add(rax, CARD_SIZE)
    a.jmp(search)

    a.bind(dirty)
    a.mov(card, Named(CLEAN_CARD, "clean"))
    scan_card(a, COLLECTION.cards_end, do_oop, REFERENCES.discover_reference)
    a.jmp(search)
    a.bind(done)
    a.ret()


@phase
def sweep_weak_handles(a: Masm) -> None:
    """Update the weak handles to copied objects, and clear those to dead ones. Clobbers rax, rcx, rdx and r8."""

    def update_or_clear(a: Masm) -> None:
        a.mov(rax, qword(r8))
        with a.when(_test_in_from_space(a, rax)):
            with a.when(~test_forwarded(a, rax)):
                a.add(COLLECTION.cleared_handles, 1)
                a.mov(rdx.r32, Mark.FORWARDED)  # to null
            a.decode_forwardee(rdx, rdx)
            a.mov(qword(r8), rdx)

    weak_handles_do(a, update_or_clear)

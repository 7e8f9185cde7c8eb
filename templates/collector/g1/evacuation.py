"""A young or mixed collection: copying the live objects out of the regions of the collection set.

Each copy is pushed on the stack of objects to scan. An object for which no region has space is marked as
self-forwarded, stays where it is, and is scanned there.
"""

from asm.assembler import phase
from asm.operands import Cond, Label, Named, dword, qword
from asm.registers import dl, edx, r8, r10, rax, rcx, rdx
from templates.collector.copying import (
    SIZE,
    allocate_survivor,
    copy_and_forward,
    jump_if_tenured,
    test_forwarded,
    update_field,
    update_root,
)
from templates.collector.g1.regions import (
    MARK_BITS,
    allocate_in_old_region,
    enter_from_vm,
    load_bit_number,
    locate_attributes,
    pop_object,
    push_narrow_oop,
)
from templates.collector.g1.remembered_sets import remember_store, remember_unless_young, scan_logged_cards
from templates.collector.g1.state import SELF_FORWARDED, G1Stub, RegionAttribute
from templates.collector.references import ReferenceProcessor
from templates.collector.scanning import load_object_size, oop_iterate, roots_do, weak_handles_do
from templates.interp_masm import Masm
from templates.layouts.metadata import Klass, KlassKind
from templates.layouts.objects import Oop

_NOT_A_CANDIDATE = Named(~RegionAttribute.HUMONGOUS_CANDIDATE, "reached")


def evacuate_roots(a: Masm) -> None:
    """Copy the objects that the roots refer to. Only marking clears weak handles, so here they are roots too."""
    with enter_from_vm(a, G1Stub.EVACUATE_ROOTS):
        roots_do(a, _visit_root)
        with a.phase("weak handles"):
            weak_handles_do(a, _visit_root)


def scan_heap_roots(a: Masm) -> None:
    """Copy the objects that the logged cards refer to. The remembered sets have been merged into that log."""
    with enter_from_vm(a, G1Stub.SCAN_HEAP_ROOTS):
        # A referent counts as strong here: the old Reference may be dead, and must not get on the pending list.
        scan_logged_cards(a, do_oop)


def copy_objects(a: Masm) -> None:
    """Scan the copies, and copy what they refer to, until no unscanned copy remains."""
    with enter_from_vm(a, G1Stub.COPY_OBJECTS):
        a.call(a.entry(G1Stub.DRAIN_TASKS))

    done = Label("done")
    a.bind_entry(G1Stub.DRAIN_TASKS)
    next_object = a.here("next object")
    pop_object(a, done)
    oop_iterate(a, do_oop, _REFERENCES.discover_reference)
    a.jmp(next_object)
    a.bind(done)
    a.ret()


def process_young_references(a: Masm) -> None:
    """Process the References that have been copied, and whose referents in the collection set had not been."""
    with enter_from_vm(a, G1Stub.PROCESS_YOUNG_REFERENCES):
        _REFERENCES.process_all_references(a)
    _REFERENCES.process_references(a)


def _visit_root(a: Masm) -> None:
    """Evacuate the object that the uncompressed reference at r8 points to, and update the reference."""
    done = Label()
    a.mov(rax, qword(r8))
    attributes = locate_attributes(a, rcx, rax)
    a.test(
        attributes, Named(RegionAttribute.IN_COLLECTION_SET | RegionAttribute.HUMONGOUS_CANDIDATE, "either")
    )
    a.jcc(Cond.ZERO, done)
    a.and_(attributes, _NOT_A_CANDIDATE)
    a.test(attributes, RegionAttribute.IN_COLLECTION_SET)
    a.jcc(Cond.ZERO, done)
    a.call(a.entry(G1Stub.COPY_TO_SURVIVOR_SPACE))
    update_root(a)
    a.bind(done)


@phase
def do_oop(a: Masm) -> None:
    """Evacuate the object that the compressed reference at r8 points to, update the reference, and remember it."""
    done = Label()
    a.load_heap_oop(rax, dword(r8))
    attributes = locate_attributes(a, rcx, rax)
    a.movzx(edx, attributes)
    a.jump_if_zero(edx, done)  # null, or old without a remembered set
    a.test(dl, RegionAttribute.IN_COLLECTION_SET)
    with a.when(Cond.NOT_ZERO):
        a.call(a.entry(G1Stub.COPY_TO_SURVIVOR_SPACE))
        update_field(a)
        a.movzx(edx, locate_attributes(a, rcx, rax))
    a.test(dl, RegionAttribute.HUMONGOUS_CANDIDATE)
    with a.rarely(Cond.NOT_ZERO, "humongous"):
        a.and_(attributes, _NOT_A_CANDIDATE)
    a.test(dl, RegionAttribute.TRACKED)
    a.jcc(Cond.ZERO, done)
    remember_unless_young(a)
    a.bind(done)


def copy_to_survivor_space(a: Masm) -> None:
    """Copy an object of the collection set to a survivor region or an old one, unless it is already forwarded.

    Takes the object in rax, and returns its new address in rax. Clobbers rcx, rdx, rsi, rdi, r10 and r11.
    """
    promote, copy, failure = Label("promote"), Label("copy"), Label("evacuation failure")
    survivor_full = Label("the survivor region is full")
    a.bind_entry(G1Stub.COPY_TO_SURVIVOR_SPACE)
    with a.phase("forwarded?"), a.when(test_forwarded(a, rax)):
        a.decode_forwardee(rax, rdx)
        a.ret()
    load_object_size(a, SIZE, rax)

    with a.phase("next_region_attr"):
        a.test(locate_attributes(a, rcx, rax), RegionAttribute.COLLECTED_OLD)
        a.jcc(Cond.NOT_ZERO, promote)
        jump_if_tenured(a, promote)
    with a.phase("allocate in a survivor region"):
        retry = a.here()
        allocate_survivor(a, survivor_full)
        a.jmp(copy)
        with a.out_of_line(survivor_full):
            a.call(a.entry(G1Stub.NEW_SURVIVOR_REGION))
            a.jump_if_zero(r10, promote)
            a.jmp(retry)

    a.bind(promote)
    with a.phase("allocate in an old region"):
        allocate_in_old_region(a, failure)

    a.bind(copy)
    copy_and_forward(a)
    with a.phase("push the copy"):
        a.load_klass(r10, rax)
        a.cmp(Klass(r10).kind, KlassKind.TYPE_ARRAY)
        with a.when(Cond.NOT_EQUAL):
            load_bit_number(a, rcx, rax)
            push_narrow_oop(a, rcx)
    a.ret()

    # Space only gets scarcer, so each later reference to this object also ends here.
    a.bind(failure)
    with a.phase("handle_evacuation_failure"):
        a.test(dl, SELF_FORWARDED)
        with a.when(Cond.ZERO):
            a.or_(Oop(rax).mark, SELF_FORWARDED)
            a.or_(locate_attributes(a, rcx, rax), RegionAttribute.EVACUATION_FAILED)
            load_bit_number(a, rcx, rax)
            a.bts(MARK_BITS, rcx)  # so that the region can be scrubbed
            push_narrow_oop(a, rcx)
    a.ret()


def _jump_if_alive(a: Masm, not_collected: Label, reached: Label) -> None:
    a.test(locate_attributes(a, rcx, rax), RegionAttribute.IN_COLLECTION_SET)
    a.jcc(Cond.ZERO, not_collected)
    a.jcc(test_forwarded(a, rax), reached)
    a.test(rdx, SELF_FORWARDED)
    a.jcc(Cond.NOT_ZERO, reached)


_REFERENCES = ReferenceProcessor(
    _jump_if_alive, do_oop, remember_store, G1Stub.PROCESS_EVACUATED_REFERENCES, G1Stub.DRAIN_TASKS
)

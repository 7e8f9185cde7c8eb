"""Marking, for the concurrent cycle and for the first phase of a full collection.

An object is white while its bit is clear, gray while it is marked and on the stack, and black once it has been
scanned. An object above its region's top at mark start is live without a mark, and is never scanned.
"""

from asm.assembler import phase
from asm.operands import Cond, Label, Named, Reg64, dword, qword
from asm.registers import edx, r8, r10, rax, rbx, rcx, rdx
from templates.collector.copying import OLD_TOP, update_block_offset_table
from templates.collector.g1.regions import (
    MARK_BITS,
    enter_from_vm,
    find_marked_object,
    load_bit_number,
    locate_region,
    pop_object,
    push_narrow_oop,
)
from templates.collector.g1.remembered_sets import remember_store
from templates.collector.g1.state import G1_COLLECTION, SELF_FORWARDED, G1Stub
from templates.collector.probes import Probe
from templates.collector.references import ReferenceProcessor
from templates.collector.scanning import (
    iterate_slots,
    load_object_size,
    oop_iterate,
    roots_do,
    weak_handles_do,
)
from templates.collector.state import COLLECTION
from templates.interp_masm import Masm
from templates.kinds import INT
from templates.layouts.frame import SLOT
from templates.layouts.metadata import Klass
from templates.layouts.objects import Array, Oop
from templates.layouts.thread import VM_GLOBALS


def _jump_if_implicitly_live(a: Masm, obj: Reg64, target: Label) -> None:
    """Jump to `target` if `obj` is null or above its region's top at mark start. Clobbers rcx."""
    a.jump_if_zero(obj, target)
    a.jump_if(obj, Cond.ABOVE_EQUAL, locate_region(a, rcx, obj).top_at_mark_start, target)


def jump_if_live(a: Masm, obj: Reg64, implicitly_live: Label, marked: Label) -> None:
    """Jump to `implicitly_live` if `obj` needs no mark, and to `marked` if it has one. Clobbers rcx."""
    _jump_if_implicitly_live(a, obj, implicitly_live)
    load_bit_number(a, rcx, obj)
    a.bt(MARK_BITS, rcx)
    a.jcc(Cond.BELOW, marked)


@phase
def make_reference_gray(a: Masm) -> None:
    """Mark the object in rax and push it, unless it is null, marked or implicitly live. Clobbers rcx."""
    done = Label()
    _jump_if_implicitly_live(a, rax, done)
    load_bit_number(a, rcx, rax)
    a.bts(MARK_BITS, rcx)
    a.jcc(Cond.BELOW, done)
    with a.phase(Probe.MARK):
        push_narrow_oop(a, rcx)
    a.bind(done)


def _mark_root(a: Masm) -> None:
    a.mov(rax, qword(r8))
    make_reference_gray(a)


def _mark_field(a: Masm) -> None:
    a.load_heap_oop(rax, dword(r8))
    make_reference_gray(a)


def _mark_class(a: Masm) -> None:
    """Mark the mirror of the Klass in r10."""
    with a.phase("an instance keeps its class alive"):
        a.mov(r8, Klass(r10).java_mirror)
        _mark_root(a)


def mark_roots(a: Masm) -> None:
    """Make the objects that the strong roots refer to gray."""
    with enter_from_vm(a, G1Stub.MARK_ROOTS):
        roots_do(a, _mark_root)


def scan_root_region(a: Masm) -> None:
    """Make gray what the objects in the range refer to. They were survivors when marking started."""
    with enter_from_vm(a, G1Stub.SCAN_ROOT_REGION):
        next_object = a.here("next object")
        a.mov(rbx, G1_COLLECTION.range_start)
        load_object_size(a, rdx, rbx)
        with a.phase(Probe.TAKE_OBJECT):
            a.add(G1_COLLECTION.range_start, rdx)
        _mark_class(a)
        oop_iterate(a, _mark_field, _mark_field)  # a young Reference would move, so it cannot be discovered
        a.mov(rbx, G1_COLLECTION.range_start)
        a.jump_if(rbx, Cond.BELOW, G1_COLLECTION.range_end, next_object)


def drain_satb_buffers(a: Masm) -> None:
    """Make gray the objects in a range of the SATB log: those whose references the program has overwritten."""
    with enter_from_vm(a, G1Stub.DRAIN_SATB_BUFFERS):
        a.mov(r8, G1_COLLECTION.range_start)
        with iterate_slots(a, r8, G1_COLLECTION.range_end, SLOT):
            _mark_root(a)


def do_marking_step(a: Masm) -> None:
    """Scan gray objects, which makes them black, until none is left or the budget is used up."""
    with enter_from_vm(a, G1Stub.MARKING_STEP):
        a.call(a.entry(G1Stub.DRAIN_MARK_STACK))

    done = Label("done")
    a.bind_entry(G1Stub.DRAIN_MARK_STACK)
    next_object = a.here("next object")
    a.jump_if(G1_COLLECTION.marking_budget, Cond.LESS_EQUAL, 0, done)
    pop_object(a, done)
    load_object_size(a, rdx, rbx)
    with a.phase("count the live bytes"):
        a.sub(G1_COLLECTION.marking_budget, rdx)
        a.add(locate_region(a, rcx, rbx).live_bytes, edx)
    _mark_class(a)
    oop_iterate(a, _mark_field, _REFERENCES.discover_reference)
    a.jmp(next_object)
    a.bind(done)
    a.ret()


def finish_marking(a: Masm) -> None:
    """Process the discovered References, and clear the weak handles to unmarked objects. No gray object is left."""

    def clear_if_dead(a: Masm) -> None:
        alive = Label("alive")
        a.mov(rax, qword(r8))
        jump_if_live(a, rax, alive, alive)
        a.mov(qword(r8), 0)
        a.add(COLLECTION.cleared_handles, 1)
        a.bind(alive)

    with enter_from_vm(a, G1Stub.FINISH_MARKING):
        _REFERENCES.process_all_references(a)
        with a.phase("sweep_weak_handles"):
            weak_handles_do(a, clear_if_dead)
    _REFERENCES.process_references(a)


def scrub_region(a: Masm) -> None:
    """Replace each run of unmarked objects in the range with one filler, and record all in the block offset table.

    Cards are scanned object by object, and a dead object may refer to a freed region or have an unloaded class.
    """
    last_gap, done = Label("the last gap"), Label("done")
    with enter_from_vm(a, G1Stub.SCRUB_REGION):
        a.mov(OLD_TOP, G1_COLLECTION.range_start)  # the end of what has been scrubbed
        next_object = a.here("next object")
        a.mov(rbx, OLD_TOP)
        find_marked_object(a, last_gap)
        a.cmp(rbx, OLD_TOP)
        with a.when(Cond.ABOVE):
            fill_gap(a)
        a.and_(Oop(rbx).mark.sized(1), Named(~SELF_FORWARDED, "not self-forwarded"))
        load_object_size(a, rdx, rbx)
        a.add(OLD_TOP, rdx)
        update_block_offset_table(a, rbx)
        a.jmp(next_object)

        a.bind(last_gap)
        a.mov(rbx, G1_COLLECTION.range_end)
        a.jump_if(rbx, Cond.EQUAL, OLD_TOP, done)
        fill_gap(a)
        a.bind(done)


@phase
def fill_gap(a: Masm) -> None:
    """Format the bytes from OLD_TOP to rbx as an int[], and advance OLD_TOP. Clobbers rax, rcx, rdx, r10 and r11."""
    formatted = Label()
    a.mov(rax, OLD_TOP)
    a.mov(OLD_TOP, rbx)
    a.lea(rdx, rbx - a.header.get_array_base(INT))
    a.sub(rdx, rax)
    if a.header.is_compact:
        with a.rarely(Cond.BELOW, "too small for an array"):
            a.mov(rcx, VM_GLOBALS.object_array_klass)
            a.mov(rcx, Klass(rcx).element_klass)
            a.initialize_header(rcx)
            a.jmp(formatted)
    a.mov(rcx, VM_GLOBALS.type_array_klasses.element(INT.basic_type))
    a.initialize_header(rcx)
    a.shr(rdx, INT.log2_size)
    a.mov(Array(rax).length, edx)
    a.bind(formatted)
    update_block_offset_table(a, rax)


_REFERENCES = ReferenceProcessor(
    lambda a, implicitly_live, marked: jump_if_live(a, rax, implicitly_live, marked),
    _mark_field,
    remember_store,
    G1Stub.PROCESS_MARKED_REFERENCES,
    G1Stub.DRAIN_MARK_STACK,
)

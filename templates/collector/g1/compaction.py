"""The phases of a full collection that follow marking: the live objects slide toward the bottom of the heap.

Meanwhile the low half of each mark word is the object's new, compressed address. The halves that those replace are
kept in address order where the mark stack was. The upper half, which may hold the class, does not change.
"""

from asm.operands import Cond, Label, Mem, Reg64, dword, qword
from asm.registers import eax, ecx, r8, rax, rbx, rcx, rdx
from templates.collector.copying import SIZE, TARGET
from templates.collector.g1.regions import (
    STACK_TOP,
    allocate_in_old_region,
    enter_from_vm,
    iterate_marked_objects,
    load_bit_number,
)
from templates.collector.g1.state import STACK_ENTRY_SIZE, G1Stub
from templates.collector.probes import Probe
from templates.collector.scanning import (
    iterate_slots,
    load_object_size,
    oop_iterate,
    roots_do,
    weak_handles_do,
)
from templates.interp_masm import Masm
from templates.layouts.objects import OBJECT_ALIGNMENT

_PRESERVED_MARK = dword(STACK_TOP).named("preserved mark")


def _get_forwarding_pointer(obj: Reg64 | Mem) -> Mem:
    return dword(obj).named("forwarding pointer")


def prepare_compaction(a: Masm) -> None:
    """Choose the new address of each marked object in the range, and store it in the object's mark word."""
    no_space = Label("no object moves up, so a region is always left")
    with enter_from_vm(a, G1Stub.PREPARE_COMPACTION), iterate_marked_objects(a):
        load_object_size(a, SIZE, rbx)
        allocate_in_old_region(a, no_space)
        with a.phase("preserve the mark word"):
            a.mov(eax, _get_forwarding_pointer(rbx).named("low half of the mark word"))
            a.mov(_PRESERVED_MARK, eax)
            a.add(STACK_TOP, STACK_ENTRY_SIZE)
        with a.phase(Probe.FORWARD):
            load_bit_number(a, rcx, TARGET)
            a.mov(_get_forwarding_pointer(rbx), ecx)
    a.bind(no_space)
    a.ud2()


def _adjust_root(a: Masm) -> None:
    a.mov(rax, qword(r8))
    a.test(rax, rax)
    with a.when(Cond.NOT_ZERO), a.phase(Probe.ADJUST_REFERENCE):
        a.load_heap_oop(rax, _get_forwarding_pointer(rax))
        a.mov(qword(r8), rax)


def _adjust_field(a: Masm) -> None:
    a.mov(eax, dword(r8))
    a.test(eax, eax)
    with a.when(Cond.NOT_ZERO), a.phase(Probe.ADJUST_REFERENCE):
        a.mov(eax, _get_forwarding_pointer(rax * OBJECT_ALIGNMENT))
        a.mov(dword(r8), eax)


def adjust_pointers(a: Masm) -> None:
    """Point the roots, or the references of the marked objects in the range, at their objects' new addresses."""
    with enter_from_vm(a, G1Stub.ADJUST_ROOTS):
        roots_do(a, _adjust_root)
        with a.phase("weak handles"):
            weak_handles_do(a, _adjust_root)
    with enter_from_vm(a, G1Stub.ADJUST_POINTERS), iterate_marked_objects(a):
        oop_iterate(a, _adjust_field, _adjust_field)


def compact_region(a: Masm) -> None:
    """Restore the mark word of each marked object in the range, and move the object to its new address."""
    with enter_from_vm(a, G1Stub.COMPACT_REGION), iterate_marked_objects(a):
        a.load_heap_oop(TARGET, _get_forwarding_pointer(rbx))
        with a.phase(Probe.RESTORE_MARK):
            a.mov(eax, _PRESERVED_MARK)
            a.add(STACK_TOP, STACK_ENTRY_SIZE)
            a.mov(_get_forwarding_pointer(rbx).named("low half of the mark word"), eax)
        a.cmp(TARGET, rbx)
        with a.when(Cond.NOT_EQUAL), a.phase("move the object"):  # from its start, since the two may overlap
            load_object_size(a, SIZE, rbx)
            a.zero(ecx)
            with iterate_slots(a, rcx, SIZE, 8):
                a.mov(rdx, qword(rbx + rcx))
                a.mov(qword(TARGET + rcx), rdx)

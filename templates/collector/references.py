"""Discovering and processing instances of java.lang.ref.Reference, for any trace of the heap."""

from collections.abc import Callable
from typing import NamedTuple

from asm.operands import Cond, Label, dword, qword
from asm.registers import eax, ecx, r8, r9, r10, rax, rbx, rcx, rsp
from templates.barriers.barrier_set import Decorator
from templates.collector.probes import Probe
from templates.collector.scanning import Visitor
from templates.collector.state import COLLECTION
from templates.interp_masm import Masm
from templates.layouts.frame import SLOT
from templates.layouts.metadata import Klass, ReferenceType
from templates.layouts.thread import VM_GLOBALS
from templates.linkage import Entry


class ReferenceProcessor(NamedTuple):
    """The parts in which an evacuation and a marking differ."""

    # Jumps to its first label if the object in rax is null or is not being collected, and to its second if it has
    # been reached. Clobbers rcx and rdx.
    jump_if_alive: Callable[[Masm, Label, Label], None]
    keep_alive: Visitor
    # The barrier for a store at offset rcx in the Reference in rbx. Preserves r8, r9 and r10.
    remember_store: Callable[[Masm], None]
    process_entry: Entry  # where `process_references` is generated
    drain_entry: Entry  # the subroutine that traces everything reachable from the objects kept alive

    def discover_reference(self, a: Masm) -> None:
        """Add the Reference in rbx to the discovered list if its referent, at r8, has not been reached yet.

        `process_references` decides later whether that referent is alive. Any other is treated as a strong
        reference.
        """
        strong, done = Label("treat as strong"), Label()
        a.load_heap_oop(rax, dword(r8))
        self.jump_if_alive(a, strong, strong)
        a.load_klass(r10, rbx)
        a.movzx(eax, Klass(r10).reference_type)
        a.jump_if(rax.sized(1), Cond.BELOW_EQUAL, COLLECTION.weakest_kept, strong)
        a.cmp(eax, ReferenceType.FINAL)
        with a.when(Cond.EQUAL):
            a.mov(ecx, VM_GLOBALS.next_offset)
            a.jump_if(dword(rbx + rcx), Cond.NOT_EQUAL, 0, strong)  # it is waiting for its finalizer already
        with a.phase(Probe.DISCOVER):
            a.mov(rax, COLLECTION.discovered_end)
            a.mov(qword(rax), rbx)
            a.add(COLLECTION.discovered_end, SLOT)
        a.jmp(done)
        a.bind(strong)
        self.keep_alive(a)
        a.bind(done)

    def process_all_references(self, a: Masm) -> None:
        """Process the discovered list, once for each strength."""
        # Weak references are cleared before finalization can resurrect their referents, and phantom ones after.
        for max_reference_type in (ReferenceType.WEAK, ReferenceType.FINAL, ReferenceType.PHANTOM):
            a.mov(r9.r32, max_reference_type)
            a.call(a.entry(self.process_entry))
            a.call(a.entry(self.drain_entry))

    def process_references(self, a: Masm) -> None:
        """Process each discovered Reference whose ReferenceType is at most r9.

        A live referent is updated. A Reference to a dead one is added to the pending list and cleared, except
        that a FinalReference keeps its referent alive. Clobbers rbx, r8, and the registers that a Visitor may.
        """
        cursor, processed, alive = qword(rsp), Label("processed"), Label("update the referent")
        a.bind_entry(self.process_entry)
        a.push(COLLECTION.discovered)
        loop, done = a.here("next reference"), Label("done")
        a.mov(rax, cursor)
        a.jump_if(rax, Cond.EQUAL, COLLECTION.discovered_end, done)
        a.mov(rbx, qword(rax))
        a.mov(r8.r32, VM_GLOBALS.referent_offset)
        a.add(r8, rbx)
        a.load_heap_oop(rax, dword(r8))
        self.jump_if_alive(a, processed, alive)
        a.load_klass(r10, rbx)
        a.jump_if(r9.sized(1), Cond.BELOW, Klass(r10).reference_type, processed)  # left for a later pass

        with a.phase("add to the pending list"):
            a.mov(ecx, VM_GLOBALS.discovered_offset)
            a.mov(rax, COLLECTION.pending_list)
            a.store_heap_oop(dword(rbx + rcx), rax, Decorator.AS_RAW)
            a.mov(COLLECTION.pending_list, rbx)
            self.remember_store(a)
        a.cmp(Klass(r10).reference_type, ReferenceType.FINAL)
        with a.when(Cond.NOT_EQUAL):
            with a.phase(Probe.CLEAR_REFERENT):
                a.mov(dword(r8), 0)
            a.jmp(processed)
        a.mov(ecx, VM_GLOBALS.next_offset)  # its finalizer needs the referent, which therefore survives
        a.mov(rax, rbx)
        a.store_heap_oop(dword(rbx + rcx), rax, Decorator.AS_RAW)

        a.bind(alive)
        self.keep_alive(a)
        a.bind(processed)
        a.add(cursor, SLOT)
        a.jmp(loop)
        a.bind(done)
        a.drop(1)
        a.ret()

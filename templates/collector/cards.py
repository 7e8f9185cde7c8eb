"""Scanning the objects on one card."""

from asm.operands import Cond, Mem, qword
from asm.registers import r8, r9, rax, rbx, rcx, rdx, rsp
from templates.address_map import CARD_SIZE
from templates.collector.copying import get_block_offset_entry
from templates.collector.probes import Probe
from templates.collector.scanning import Visitor, oop_iterate, step_to_next_object
from templates.interp_masm import Masm
from templates.layouts.frame import SLOT

_CARD_START, _CARD_END = qword(rsp).named("the card's start"), qword(rsp + SLOT).named("the card's end")


def scan_card(a: Masm, limit: Mem, visit: Visitor, visit_referent: Visitor) -> None:
    """Visit the references of the objects on the card with the number in rcx, which starts at the address in rax.

    The objects end at `limit`. Leaves in rax the end of what was scanned. Clobbers the registers that
    `oop_iterate` and a Visitor do, and rbx.
    """
    a.load_heap_oop(rbx, get_block_offset_entry(rcx))
    a.lea(rdx, rax + CARD_SIZE)
    a.cmp(rdx, limit)
    a.cmov(Cond.ABOVE, rdx, limit)
    with a.phase(Probe.ENTER_CARD):
        a.push(rdx)
        a.push(rax)
    # A field store may mark the card of its object's start, so an instance is scanned whole.
    next_object = a.here("next object")
    oop_iterate(a, visit, visit_referent, _clip_to_card)
    step_to_next_object(a)
    a.jump_if(rbx, Cond.BELOW, _CARD_END, next_object)
    a.drop(1)
    a.pop(rax)


def _clip_to_card(a: Masm) -> None:
    a.cmp(r8, _CARD_START)
    a.cmov(Cond.BELOW, r8, _CARD_START)
    a.cmp(r9, _CARD_END)
    a.cmov(Cond.ABOVE, r9, _CARD_END)

"""The barrier of the Serial collector: each store of a reference dirties a card."""

from __future__ import annotations

from typing import TYPE_CHECKING

from asm.operands import Cond, Label, Mem, Named, Reg64, byte
from asm.registers import r10, r11, rax
from templates.address_map import CARD_SHIFT, CARD_TABLE, DIRTY_CARD, SURVIVOR_SPACES
from templates.barriers.barrier_set import BarrierSetAssembler, Decorator
from templates.strategies import Barrier

if TYPE_CHECKING:
    from templates.macro_assembler import MacroAssembler


def get_card(card_index: Reg64) -> Mem:
    """Return the operand of the card with the index in `card_index`."""
    return byte(card_index + CARD_TABLE.start).named("card table")


def mark_card(a: MacroAssembler, address: Reg64) -> None:
    """Dirty the card of `address`, so that the collector scans it for old-to-young references. Clobbers `address`."""
    with a.phase("card_mark"):
        a.shr(address, Named(CARD_SHIFT, "card shift"))
        a.mov(get_card(address), Named(DIRTY_CARD, "dirty"))


class CardTableBarrierSetAssembler(BarrierSetAssembler):
    def write_barrier_post(
        self, a: MacroAssembler, destination: Mem, value: Reg64, decorators: Decorator
    ) -> None:
        if self._record_if_omitted(a, Barrier.CARD_MARK, destination):
            return
        address = destination.base
        assert address, "a reference is stored relative to its object"
        if Decorator.IS_ARRAY in decorators:  # an array can span many cards, so mark the element's
            a.lea(address, destination)
        mark_card(a, address)

    def card_mark(self, a: MacroAssembler, address: Reg64) -> None:
        if not self._record_if_omitted(a, Barrier.CARD_MARK, Mem(address)):
            mark_card(a, address)

    def write_ref_array_post(self, a: MacroAssembler, start: Reg64, size: Reg64) -> None:
        if self._record_if_omitted(a, Barrier.CARD_MARK, Mem(start), size):
            return
        with a.phase("mark_cards"):
            a.mov(r10, start)
            a.lea(r11, start + size)
            a.shr(r10, CARD_SHIFT)
            a.shr(r11, CARD_SHIFT)
            loop = a.here()
            a.mov(get_card(r10), Named(DIRTY_CARD, "dirty"))
            a.add(r10, 1)
            a.jump_if(r10, Cond.BELOW_EQUAL, r11, loop)

    def _jump_if_not_needed(self, a: MacroAssembler, barrier: Barrier, target: Label) -> None:
        young_start, young_end = SURVIVOR_SPACES[0].start, SURVIVOR_SPACES[1].end
        a.push(rax)
        a.mov(rax, Named(-young_start, "minus the start of the young generation"))
        a.add(rax, r10)
        a.shr(rax, CARD_SHIFT)
        a.cmp(rax, Named(young_end - young_start >> CARD_SHIFT, "cards of the young generation"))
        a.pop(rax)
        a.jcc(Cond.BELOW, target)

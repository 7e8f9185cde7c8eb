"""A macro assembler that keeps the top of the operand stack in registers."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeGuard

from asm.operands import Mem, Operand, Reg64
from asm.registers import r8, r9, r12, r13, r14, rax, rsp, xmm0
from templates.interp_masm import Masm, stack_slot
from templates.kinds import DTOS, FTOS, LTOS, VTOS, Kind, TosState
from templates.layouts.frame import SLOT
from templates.linkage import Entry
from templates.macro_assembler import GeneratorContext

# In compiled code the bci is a constant and locals are addressed through rbp, so r13 and r14 are free.
_CACHE_REGISTERS = (r8, r9, r12, r13, r14)


class NeedsStackInMemory(Exception):
    """The template makes a call or addresses the stack, so it must be regenerated with no cached values."""


class StackCachingMasm(Masm):
    """Turns pushes and pops into register moves while `is_caching`, until `flush` spills the values."""

    def __init__(self, generation: GeneratorContext) -> None:
        super().__init__(generation)
        # Each value's register and slot count, deepest first.
        self.cached_values: list[tuple[Reg64, int]] = []
        self.is_caching = False
        self._last_push: object = None

    def emit(self, mnemonic: str, *operands: Operand) -> None:
        if self.is_caching:
            if self.cached_values and mnemonic in ("mov", "push") and _is_stack_slot(operands[-1]):
                operands = *operands[:-1], self._locate_slot(operands[-1])
                if mnemonic == "mov":
                    return super().emit(mnemonic, *operands)
            if mnemonic == "push" and isinstance(operands[0], Reg64):
                return self._push(operands[0], 1)
            if self.cached_values:
                if mnemonic == "pop" and isinstance(operands[0], Reg64):
                    return self._pop(operands[0], 1)
                if mnemonic in ("call", "push") or any(_uses_rsp(operand) for operand in operands):
                    raise NeedsStackInMemory
        return super().emit(mnemonic, *operands)

    def membar(self) -> None:
        with self._keep_cached_values():
            super().membar()

    def call_barrier_stub(self, entry: Entry) -> None:
        with self._keep_cached_values():
            super().call_barrier_stub(entry)

    @contextmanager
    def _keep_cached_values(self) -> Iterator[None]:
        """Emit the block unchanged. It uses rsp, but not the operand stack or the registers that cache it."""
        was_caching, self.is_caching = self.is_caching, False
        yield
        self.is_caching = was_caching

    def push_tos(self, state: TosState) -> None:
        if not self.is_caching or state is VTOS:
            return super().push_tos(state)
        if state in (FTOS, DTOS):
            self.movq(rax, xmm0)
        return self._push(rax, 2 if state in (LTOS, DTOS) else 1)

    def pop_tos(self, state: TosState) -> None:
        if not self.cached_values or state not in (FTOS, DTOS):
            return super().pop_tos(state)
        self._pop(rax, 2 if state is DTOS else 1)
        return self.movq(xmm0, rax)

    def pop_value(self, kind: Kind, destination: Reg64) -> None:
        return (
            self._pop(destination, kind.slots) if self.cached_values else super().pop_value(kind, destination)
        )

    def _locate_slot(self, slot: Mem) -> Reg64 | Mem:
        """Return the current location of the operand stack `slot`: a register, or an adjusted memory operand."""
        for register, slot_count in reversed(self.cached_values):
            if slot.displacement < SLOT * slot_count:
                if slot_count > 1:  # a stack bytecode is splitting a two-slot value
                    raise NeedsStackInMemory
                return register
            slot -= SLOT * slot_count
        return slot

    def _push(self, source: Reg64, slot_count: int) -> None:
        if len(self.cached_values) == len(_CACHE_REGISTERS):
            self._spill(*self.cached_values.pop(0))
        used_registers = [register for register, _ in self.cached_values]
        register = next(register for register in _CACHE_REGISTERS if register not in used_registers)
        self.mov(register, source)
        self._last_push = self._items[-1]
        self.cached_values.append((register, slot_count))

    def _pop(self, destination: Reg64, slot_count: int) -> None:
        if self.cached_values[-1][1] != slot_count:  # a stack bytecode is splitting a two-slot value
            raise NeedsStackInMemory
        self.materialize(destination, self._remove_top()[0])

    def _remove_top(self) -> tuple[Reg64, int]:
        """Remove the top value from `cached`, and return its register and slot count.

        If the last instruction pushed it, delete that instruction and return its source register instead.
        """
        register, slot_count = self.cached_values.pop()
        if self._items and self._items[-1] is self._last_push:
            register = self._items.pop().operands[1]  # type: ignore[union-attr, assignment]
        return register, slot_count

    def flush(self) -> None:
        """Spill all cached values to the operand stack in memory. Preserves the flags."""
        if self.cached_values:
            top = self._remove_top()
            values, self.cached_values = [*self.cached_values, top], []
            for value in values:
                self._spill(*value)

    def _spill(self, register: Reg64, slot_count: int) -> None:
        if slot_count == 1:
            super().emit("push", register)
        else:
            super().emit("lea", rsp, rsp - 2 * SLOT)
            super().emit("mov", stack_slot(0), register)


def _is_stack_slot(operand: Operand) -> TypeGuard[Mem]:
    return type(operand) is Mem and operand.base is rsp and not operand.index and operand.size == SLOT


def _uses_rsp(operand: Operand) -> bool:
    return operand is rsp or (type(operand) is Mem and operand.base is rsp)

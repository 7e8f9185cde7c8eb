"""Infer the types of a frame's slots at each bci. Frames carry no types, so a data-flow analysis computes them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from jvm.classfile.instructions import Instruction, apply_effect, count_slots, get_stack_effect, is_reference
from jvm.inspect.metadata import get_instructions
from jvm.oops.method import Method
from templates.bytecodes import Op

# One type per slot: I, J, F, D, A for a reference, R for a return address. A long or double fills two.
Types = tuple[str, ...]
UNKNOWN = "?"
CONSUMED = "-"  # an argument of a call that has returned; the callee may have overwritten it, or its object may be dead


def get_slot_count(type_: str) -> int:
    """Return the number of slots that a value of `type_` occupies."""
    return 2 if type_ in ("J", "D") else 1


def _to_slot_type(descriptor: str) -> str:
    return "A" if is_reference(descriptor) else descriptor if descriptor in "JFDR" else "I"


class FrameTypes(NamedTuple):
    locals: Types
    operands: Types


class LocalVariable(NamedTuple):
    name: str
    descriptor: str


class SlotTypes:
    def __init__(self, method: Method) -> None:
        self._constants = method.holder.file.constants
        self.instructions = get_instructions(method)
        code = method.code
        self._handlers = code.handlers if code else []
        self._variables = code.attributes.read_rows("LocalVariableTable", 5) if code else []

        arguments = [
            _to_slot_type(kind.descriptor) for kind in method.argument_kinds for _ in range(kind.slots)
        ]
        unset_locals = [UNKNOWN] * (code.max_locals - len(arguments) if code else 0)
        self._types_by_bci = {0: FrameTypes((*arguments, *unset_locals), ())}
        pending = [0] if code else []
        while pending:
            for bci, types in self._iterate_successors(self.instructions[pending.pop()]):
                previous = self._types_by_bci.get(bci)
                merged = (
                    types
                    if previous is None
                    else previous._replace(locals=_merge_types(previous.locals, types.locals))
                )
                if merged != previous:
                    self._types_by_bci[bci] = merged
                    pending.append(bci)

    def get_types(self, bci: int) -> FrameTypes:
        """Return the types before the instruction at `bci`. An unreachable one has those of the method's entry."""
        return self._types_by_bci.get(bci, self._types_by_bci[0])

    def get_operands_after(self, bci: int, length: int = 1) -> Types:
        """Return the operand types after the instructions in `length` bytes from `bci`; a fused pair has two."""
        operands, end = self.get_types(bci).operands, bci + max(length, 1)
        while bci < end and (instruction := self.instructions.get(bci)):
            operands, bci = (
                apply_effect(instruction, self._constants, operands, _to_slot_type),
                instruction.end,
            )
        return operands

    def get_operands_on_return(self, bci: int) -> Types:
        """Return the operand types when the call at `bci` has returned and its arguments are not yet popped."""
        operands, instruction = self.get_types(bci).operands, self.instructions.get(bci)
        count = count_slots(get_stack_effect(instruction, self._constants)[0]) if instruction else 0
        return operands[: len(operands) - count] + (CONSUMED,) * count

    def get_variables(self, bci: int) -> dict[int, LocalVariable]:
        """Return the locals that are in scope at `bci`, by slot. There are none unless javac was given -g."""
        return {
            slot: LocalVariable(self._constants.get_utf8(name), self._constants.get_utf8(descriptor))
            for start, length, name, descriptor, slot in self._variables
            if start <= bci < start + length
        }

    def _iterate_successors(self, instruction: Instruction) -> Iterator[tuple[int, FrameTypes]]:
        bci = instruction.bci
        before = self._types_by_bci[bci]
        for handler in self._handlers:
            if handler.start <= bci < handler.end:
                yield handler.handler, FrameTypes(before.locals, ("A",))
        locals_ = before.locals
        if is_store(instruction):
            slot, type_ = instruction.operands[0], before.operands[-1]
            locals_ = (
                locals_[:slot] + (type_,) * get_slot_count(type_) + locals_[slot + get_slot_count(type_) :]
            )
        after = FrameTypes(locals_, self.get_operands_after(bci))
        yield from ((target, after) for target in instruction.targets)
        if instruction.falls_through:
            yield instruction.end, after
        elif instruction.op in (Op.JSR, Op.JSR_W) and instruction.end in self.instructions:
            yield instruction.end, before


def is_store(instruction: Instruction) -> bool:
    return Op.ISTORE <= instruction.op <= Op.ASTORE


def _merge_types(first: Types, second: Types) -> Types:
    if first == second:
        return first
    return tuple([one if one == other else UNKNOWN for one, other in zip(first, second, strict=True)])


get_slot_types = lru_cache(maxsize=512)(SlotTypes)

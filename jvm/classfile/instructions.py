"""Decode bytecodes for analyses: each instruction's operands, branch targets and effect on the operand stack."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from jvm.classfile.constants import Constants
from jvm.classfile.descriptors import parse_signature
from templates.bytecodes import Op, get_switch_operands_bci, length_at
from templates.layouts.metadata import Tag

CLASS_FILE_OPS: list[Op] = list(Op)[: Op.JSR_W + 1]  # indexed by opcode

NO_FALL_THROUGH = {Op.GOTO, Op.GOTO_W, Op.JSR, Op.JSR_W, Op.RET, Op.TABLESWITCH, Op.LOOKUPSWITCH, Op.ATHROW}
NO_FALL_THROUGH.update(CLASS_FILE_OPS[Op.IRETURN : Op.RETURN + 1])
_NUMBER_TYPES: dict[int, str] = {Tag.INTEGER: "I", Tag.FLOAT: "F", Tag.LONG: "J", Tag.DOUBLE: "D"}
_LOAD_CONSTANT = {Op.LDC, Op.LDC_W, Op.LDC2_W}

# iload_2 is decoded as iload with the operand 2, and likewise for the other loads and stores.
_SHORT_FORMS = {
    CLASS_FILE_OPS[short + 4 * kind + index]: (CLASS_FILE_OPS[general + kind], index)
    for general, short in ((Op.ILOAD, Op.ILOAD_0), (Op.ISTORE, Op.ISTORE_0))
    for kind in range(5)
    for index in range(4)
}


class Instruction(NamedTuple):
    bci: int
    end: int
    op: Op  # for `wide`, the opcode that it modifies
    operands: tuple[int, ...] = ()  # local indexes, immediates and pool indexes, or a switch's match values
    targets: tuple[int, ...] = ()  # a switch's default comes first

    @property
    def falls_through(self) -> bool:
        return self.op not in NO_FALL_THROUGH


class BadInstructionError(ValueError):
    """The instruction at `bci` has an opcode that is illegal in a class file, or malformed or truncated operands."""

    def __init__(self, bci: int) -> None:
        super().__init__(f"bad instruction at bci {bci}")
        self.bci = bci


def decode_instructions(code: bytes) -> dict[int, Instruction]:
    """Return the instructions of `code`, which must not be rewritten, by bci. Raise BadInstructionError."""
    instructions: dict[int, Instruction] = {}
    bci, size, new_tuple = 0, len(code), tuple.__new__  # half the cost of calling Instruction
    fields: tuple[int, int, Op, tuple[int, ...], tuple[int, ...]]
    try:
        while bci < size:
            op, length, operands, unpack, is_branch = _DECODING_RULES[code[bci]]
            end = bci + length
            if is_branch:
                fields = bci, end, op, (), (bci + unpack(code, bci + 1)[0],)
            elif length:
                fields = bci, end, op, unpack(code, bci + 1) if unpack else operands, ()
            else:
                fields = _decode_wide(code, bci) if op is Op.WIDE else _decode_switch(code, bci, op)
            instructions[bci] = new_tuple(Instruction, fields)
            bci = fields[1]
    except LookupError, struct.error:
        raise BadInstructionError(bci) from None
    return instructions


_STRUCT_CODES = {"i": "B", "k": "B", "c": "b", "kk": "H", "JJ": "H", "cc": "h", "oo": "h"}
_STRUCT_CODES |= {"__": "BB", "JJJJ": "Hxx", "oooo": "i"}


def _create_decoding_rule(op: Op) -> tuple[Op, int, tuple[int, ...], Any, bool]:
    """Return the decoding rule for `op`.

    It consists of the general opcode, the length, the implicit operands, the function that unpacks the explicit
    operands, and whether the instruction branches.
    """
    if op in _SHORT_FORMS:
        general, index = _SHORT_FORMS[op]
        return general, 1, (index,), None, False
    if len(op.format) <= 1:
        return op, len(op.format), (), None, False
    letters = op.format[1:]
    layout = "".join([_STRUCT_CODES[letter * letters.count(letter)] for letter in dict.fromkeys(letters)])
    unpack = struct.Struct(">HB" if op is Op.MULTIANEWARRAY else f">{layout}").unpack_from
    return op, op.length, (), unpack, "o" in letters


_DECODING_RULES = {int(op): _create_decoding_rule(op) for op in CLASS_FILE_OPS}


def _decode_wide(code: bytes, bci: int) -> Instruction:
    end, op = bci + length_at(code, bci), CLASS_FILE_OPS[code[bci + 1]]
    return Instruction(bci, end, op, struct.unpack_from(">Hh" if op is Op.IINC else ">H", code, bci + 2))


def _decode_switch(code: bytes, bci: int, op: Op) -> Instruction:
    start, end, is_table = get_switch_operands_bci(bci), bci + length_at(code, bci), op is Op.TABLESWITCH
    if end - start < (16 if is_table else 8):  # low above high, or a negative number of pairs
        raise BadInstructionError(bci)
    default, *words = struct.unpack_from(f">{(end - start) // 4}i", code, start)
    matches, offsets = (range(words[0], words[1] + 1), words[2:]) if is_table else (words[1::2], words[2::2])
    return Instruction(bci, end, op, tuple(matches), tuple(bci + offset for offset in (default, *offsets)))


def get_stack_effect(instruction: Instruction, constants: Constants) -> tuple[list[str], list[str]]:
    """Return the types that `instruction` pops and pushes.

    They are those of the bytecode table, with `*` replaced by descriptors from `constants`.
    """
    op = instruction.op
    pops, pushes = op.pops, op.pushes
    if "*" not in pops and "*" not in pushes:
        return pops, pushes
    index = instruction.operands[0]
    tag = constants.tags[index]
    if op is Op.MULTIANEWARRAY:
        return ["I"] * instruction.operands[1], pushes
    if op in _LOAD_CONSTANT and tag != Tag.DYNAMIC:
        return pops, [_NUMBER_TYPES.get(tag, "A")]
    return get_typed_effect(op, constants.get_member(index).descriptor)


def get_typed_effect(op: Op, descriptor: str) -> tuple[list[str], list[str]]:
    """Return the types popped and pushed by `op`, a field access, call or dynamic constant with `descriptor`."""
    pops, pushes = op.pops, op.pushes
    if descriptor[0] != "(":
        return [descriptor if type_ == "*" else type_ for type_ in pops], [descriptor for _ in pushes]
    signature = parse_signature(descriptor)
    return [*pops[:-1], *signature.parameters], [] if signature.result == "V" else [signature.result]


def count_slots(types: list[str]) -> int:
    """Return the number of slots that `types` occupy."""
    return len(types) + types.count("J") + types.count("D")


def is_reference(type_: str) -> bool:
    return type_[0] in "AL["


def apply_effect[T](
    instruction: Instruction, constants: Constants, stack: tuple[T, ...], create_value: Callable[[str], T]
) -> tuple[T, ...]:
    """Return the operand stack after `instruction`, given the `stack` before it, with one item per slot.

    `create_value` returns the item for a pushed type.
    """
    pops, pushes = get_stack_effect(instruction, constants)
    base_depth = len(stack) - count_slots(pops)
    if pops and pops[0].islower():  # pop, dup or swap
        popped = dict(zip(pops, stack[base_depth:], strict=True))
        return stack[:base_depth] + tuple(popped[slot] for slot in pushes)
    return stack[:base_depth] + tuple(
        create_value(type_) for type_ in pushes for _ in range(2 if type_ in ("J", "D") else 1)
    )

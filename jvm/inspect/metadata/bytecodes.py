"""A method's bytecodes: in the class file, after the Rewriter, and as the templates have patched them since."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from asm.listing_text import Role, Row
from jvm.classfile.instructions import Instruction
from jvm.inspect.classfile.code import decode_valid_prefix, get_array_type_name, has_constant_operand
from jvm.inspect.metadata.methods import find_const_method
from jvm.inspect.metadata.pools import describe_constant
from jvm.inspect.text import format_comment, format_count, format_heading, format_table
from jvm.oops.method import Method
from templates.bytecodes import Op

_MAX_SHOWN_BYTES, _MAX_SHOWN_CASES = 6, 4
_OP_BY_OPCODE = {op.value: op for op in Op}


class BytecodeText(NamedTuple):
    """The text of one instruction.

    In `operands`, `#7` is a constant pool index, and `[2]` an index into the cache or the resolved references.
    `annotation` describes the constant that the instruction refers to.
    """

    mnemonic: str
    operands: str
    annotation: str

    def __str__(self) -> str:
        return " ".join(filter(None, self))


@lru_cache(maxsize=256)
def _decode_original_code(method: Method) -> tuple[bytes, dict[int, Instruction]]:
    """Return the bytecodes of `method` in its class file, and their instructions by bci."""
    code = attribute.bytecodes if (attribute := method.code) else b""
    return code, decode_valid_prefix(code)


def get_instructions(method: Method) -> dict[int, Instruction]:
    """Return the instructions of `method` by bci, as its class file has them."""
    return _decode_original_code(method)[1]


def format_bytecode(method: Method, bci: int) -> str:
    """Return the current form of the instruction at `bci` of `method` as one line. Any `bci` is accepted."""
    return str(format_bytecode_parts(method, bci))


def format_bytecode_parts(method: Method, bci: int) -> BytecodeText:
    """Return the mnemonic, operands and annotation of the current form of the instruction at `bci` of `method`."""
    if bci not in get_instructions(method):
        return BytecodeText("", "", f"no instruction starts at bci {bci}")
    return _format_instruction(method, _get_current_code(method), bci, method.is_rewritten)


def _get_current_code(method: Method) -> bytes | memoryview:
    return (
        const_method.bytecodes
        if (const_method := find_const_method(method))
        else _decode_original_code(method)[0]
    )


def _format_instruction(
    method: Method, code: bytes | memoryview, bci: int, is_rewritten: bool
) -> BytecodeText:
    original, instructions = _decode_original_code(method)
    instruction, op = instructions[bci], _OP_BY_OPCODE.get(code[bci])
    if op is None:
        custom_pairs = method.holder.universe.interpreter.options.custom_templates.pairs.values()
        op = next((pair for pair in custom_pairs if pair == code[bci]), None)
    if op is None or op.java_code != original[bci]:  # for example a breakpoint, which keeps the operands
        op = Op(original[bci])
    mnemonic = f"wide {instruction.op.mnemonic}" if op is Op.WIDE else op.mnemonic

    if is_rewritten and "J" in op.format[:2].upper():
        operand = code[bci + 1 : bci + op.length]
        entry_format = method.holder.universe.strategies.entries
        operands = f"[{operand[0] if op is Op.FAST_ALDC else entry_format.decode_operand(op, operand)}]"
    else:
        operands = _format_operands(instruction, Op(original[bci]))
    annotation = (
        describe_constant(method.holder.file.constants, instruction.operands[0])
        if has_constant_operand(instruction)
        else ""
    )

    if op.length > instruction.end - bci:  # a fused pair, which takes its operands from both instructions
        second_text = _format_instruction(method, code, instruction.end, is_rewritten)
        operands, annotation = (
            ", ".join(filter(None, (operands, second_text.operands))),
            second_text.annotation,
        )
    return BytecodeText(mnemonic, operands, annotation)


def _format_operands(instruction: Instruction, op: Op) -> str:
    operands, targets = instruction.operands, instruction.targets
    if op in (Op.TABLESWITCH, Op.LOOKUPSWITCH):
        cases = [
            f"{match}: {target}"
            for match, target in zip(operands[:_MAX_SHOWN_CASES], targets[1:], strict=False)
        ]
        if len(operands) > _MAX_SHOWN_CASES:
            cases.append("...")
        return ", ".join([*cases, f"default: {targets[0]}"])
    if has_constant_operand(instruction):
        return f"#{operands[0]}" + (f", {operands[1]}" if op is Op.MULTIANEWARRAY else "")
    if op is Op.NEWARRAY:
        return get_array_type_name(operands[0])
    return "" if op.length == 1 else ", ".join(map(str, targets or operands))


def bytecodes_view(method: Method, *, only_rewritten: bool = False) -> list[Row]:
    """Return a row for each instruction of `method` as in the class file, followed by each later form that differs.

    With `only_rewritten`, omit the instructions whose bytes have never changed.
    """
    original, instructions = _decode_original_code(method)
    if not original:
        return [] if only_rewritten else [format_comment(f"{method} has no bytecodes")]
    stages: dict[str, bytes] = {"file": original}
    if method.is_rewritten:
        stages["linked"] = bytes(method.holder.cache.rewriter.rewrite(method, original))
        stages["now"] = bytes(_get_current_code(method))

    cells: list[tuple[object, ...]] = []
    for bci, instruction in instructions.items():
        if only_rewritten and len({code[bci : instruction.end] for code in stages.values()}) == 1:
            continue
        previous_form = None
        for stage, code in stages.items():
            encoding, text = (
                code[bci : instruction.end],
                _format_instruction(method, code, bci, is_rewritten=stage != "file"),
            )
            form = encoding, f"{text.mnemonic} {text.operands}".rstrip()
            if form != previous_form:
                hex_bytes = encoding[:_MAX_SHOWN_BYTES].hex(" ") + (
                    " ..." if len(encoding) > _MAX_SHOWN_BYTES else ""
                )
                cells.append(
                    ("", stage, hex_bytes, form[1])
                    if previous_form
                    else (bci, stage, hex_bytes, form[1], text.annotation)
                )
            previous_form = form

    if not cells:
        return []
    const_method = find_const_method(method)
    address_suffix = f" at {const_method.code_base:#x}" if const_method else ""
    rows = [format_heading(f"Bytecodes of {method}{address_suffix}: {format_count(len(original), 'byte')}")]
    rows += format_table((Role.ADDRESS, Role.PHASE, Role.BYTES, Role.MNEMONIC, Role.ANNOTATION), cells)
    if not only_rewritten and any(each.op in (Op.JSR, Op.JSR_W) for each in instructions.values()):
        rows.append(
            format_comment("It has subroutines, so the collector computes a reference map for each jsr.")
        )
    if not method.is_rewritten:
        trigger = "it is first called" if method.holder.defers_methods else "its class is linked"
        rows.append(format_comment(f"It is rewritten when {trigger}."))
    return rows

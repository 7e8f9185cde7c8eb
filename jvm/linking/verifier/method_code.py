"""Decode a method's code, and apply the checks that do not depend on types (JVMS 4.7.3 and 4.9.1)."""

from __future__ import annotations

from itertools import pairwise

from jvm.classfile.attributes import Code
from jvm.classfile.instructions import BadInstructionError, Instruction, decode_instructions
from jvm.linking.verifier.failures import MalformedCode, VerificationFailure
from jvm.oops.method import Method
from templates.bytecodes import Op, get_switch_operands_bci

_FIRST_VERSION_WITH_FREE_PADDING = 51
_SWITCHES = Op.TABLESWITCH, Op.LOOKUPSWITCH
_OPS_WITH_ENCODING_RULES = (*_SWITCHES, Op.INVOKEDYNAMIC)


def decode_and_check_code(method: Method, code: Code) -> dict[int, Instruction]:
    """Return the instructions of `code`, the Code attribute of `method`, by bci.

    Raise VerificationFailure if an instruction's encoding or a bci in the exception table is illegal.
    """
    size = len(code.bytecodes)
    try:
        instructions = decode_instructions(code.bytecodes)
    except BadInstructionError as error:
        raise VerificationFailure("Bad instruction", bci=error.bci) from None

    for start, end, handler, _ in code.handlers:
        if start not in instructions:
            raise MalformedCode(f"Illegal exception table start_pc {start}")
        if end not in instructions and end != size:
            raise MalformedCode(f"Illegal exception table end_pc {end}")
        if handler not in instructions:
            raise MalformedCode(f"Illegal exception table handler_pc {handler}")

    if any(map(code.bytecodes.__contains__, _OPS_WITH_ENCODING_RULES)):
        for instruction in instructions.values():
            if instruction.op in _OPS_WITH_ENCODING_RULES:
                _check_encoding(instruction, code.bytecodes, method.holder.file.major_version)
    return instructions


def _check_encoding(instruction: Instruction, code: bytes, version: int) -> None:
    bci = instruction.bci
    if instruction.op not in _SWITCHES:
        if any(code[bci + 3 : instruction.end]):
            raise VerificationFailure("Third and fourth operand bytes of invokedynamic must be zero", bci=bci)
    elif version < _FIRST_VERSION_WITH_FREE_PADDING and any(code[bci + 1 : get_switch_operands_bci(bci)]):
        raise VerificationFailure("Nonzero padding byte in lookupswitch or tableswitch", bci=bci)
    elif any(first >= second for first, second in pairwise(instruction.operands)):
        raise VerificationFailure(
            "Bad lookupswitch instruction", "The matches are not in ascending order.", bci
        )


def check_local_variable_table(code: Code, instructions: dict[int, Instruction]) -> None:
    """Raise MalformedCode unless each variable's range in `code` starts and ends at a boundary of `instructions`."""
    for start, length, *_ in code.attributes.read_rows("LocalVariableTable", 5):
        if start not in instructions:
            raise MalformedCode(f"Illegal local variable table start_pc {start}")
        if start + length not in instructions and start + length != len(code.bytecodes):
            raise MalformedCode(f"Illegal local variable table length {length}")

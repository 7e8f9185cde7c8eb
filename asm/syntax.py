"""Format a decoded instruction in AT&T or Intel syntax.

The AT&T form is that of GNU binutils, which HotSpot's listings come from, except that immediates are signed.
"""

from __future__ import annotations

from enum import StrEnum, auto

from asm.codelet import is_branch
from asm.disassembler import DecodedInstruction
from asm.operands import Label, Mem, Operand, Reg, Xmm
from asm.registers import r13, rbp

_SIZE_SUFFIXES = {1: "b", 2: "w", 4: "l", 8: "q"}
_SIZE_PREFIXES = {0: "", 1: "byte ptr ", 2: "word ptr ", 4: "dword ptr ", 8: "qword ptr ", 16: "xmmword ptr "}
_ATT_NAMES = {"cdq": "cltd", "cqo": "cqto"}
_EXTENSIONS = {"movzx": "movz", "movsx": "movs", "movsxd": "movs"}
_SHIFTS = {"shl", "shr", "sar", "rol", "ror"}


class Syntax(StrEnum):
    ATT = auto()
    INTEL = auto()

    def format_instruction(self, instruction: DecodedInstruction) -> tuple[str, str]:
        """Return the mnemonic of `instruction` and the text of its operands."""
        if self is Syntax.INTEL:
            return instruction.mnemonic, ", ".join(map(_format_intel_operand, instruction.operands))
        operands = ",".join(map(_format_att_operand, reversed(instruction.operands)))
        if is_branch(instruction.mnemonic) and not isinstance(instruction.operands[0], Label):
            operands = f"*{operands}"
        return _format_att_mnemonic(instruction), operands


def _format_att_mnemonic(instruction: DecodedInstruction) -> str:
    mnemonic, operands = instruction.mnemonic, instruction.operands
    sizes = [_SIZE_SUFFIXES.get(operand.size, "") for operand in operands if isinstance(operand, Reg | Mem)]
    if mnemonic in _EXTENSIONS:
        return _EXTENSIONS[mnemonic] + "".join(reversed(sizes))
    if _needs_suffix(mnemonic, operands):
        return mnemonic + sizes[-1 if mnemonic.startswith("cvt") else 0]
    return _ATT_NAMES.get(mnemonic, mnemonic)


def _needs_suffix(mnemonic: str, operands: tuple[Operand, ...]) -> bool:
    """Return whether AT&T syntax needs a size suffix, because nothing else implies a memory operand's width."""
    memory = next((operand for operand in operands if isinstance(operand, Mem)), None)
    if memory is None or is_branch(mnemonic) or mnemonic.startswith("set"):
        return False
    if mnemonic in ("push", "pop"):
        return memory.size != 8
    if mnemonic in _SHIFTS or mnemonic.startswith("cvtsi"):
        return True  # the width of their register operand is independent
    return not any(isinstance(operand, Reg | Xmm) for operand in operands)


def _format_att_operand(operand: Operand) -> str:
    if isinstance(operand, Label):
        return hex(operand.address)
    if isinstance(operand, int):
        return f"${operand:#x}"
    if not isinstance(operand, Mem):
        return f"%{operand.name}"
    registers = f"%{operand.base}" if operand.base else ""
    if operand.index:
        registers += f",%{operand.index},{operand.scale}"
    # These three bases cannot be encoded without a displacement, so a displacement of 0 is shown.
    displacement = (
        hex(operand.displacement) if operand.displacement or operand.base in (None, rbp, r13) else ""
    )
    return f"{displacement}({registers})" if registers else displacement


def _format_intel_operand(operand: Operand) -> str:
    if isinstance(operand, Label):
        return hex(operand.address)
    if isinstance(operand, int):
        return hex(operand)
    if not isinstance(operand, Mem):
        return operand.name
    terms = [operand.base.name] if operand.base else []
    if operand.index:
        terms.append(operand.index.name if operand.scale == 1 else f"{operand.index}*{operand.scale}")
    if operand.displacement or not terms:
        terms.append(hex(operand.displacement))
    return f"{_SIZE_PREFIXES[operand.size]}[{' + '.join(terms).replace('+ -', '- ')}]"

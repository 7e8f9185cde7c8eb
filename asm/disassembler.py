"""Decode bytes with Capstone, into instructions with the assembler's operand types.

Creating Capstone's operand objects would dominate the time of a listing, so its Intel text is parsed instead.
"""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import Any, NamedTuple

import capstone

from asm.codelet import is_branch
from asm.operands import REG8, REG16, REG32, REG64, Label, Mem, Operand, Reg, Xmm

_REGISTERS: dict[str, Reg | Xmm] = {register.name: register for register in (*REG8, *REG16, *REG32, *REG64)}
_REGISTERS |= {register.name: register for register in map(Xmm, range(16))}
_ADDRESS_REGISTERS = {register.name: register for register in REG64}
_SIZES = {None: 0, "byte": 1, "word": 2, "dword": 4, "qword": 8, "xmmword": 16}
_MEMORY_OPERAND_PATTERN = re.compile(r"(?:(\w+) ptr )?\[(.+)\]")


class DecodingError(ValueError):
    """The bytes are not an instruction, or have an operand that the assembler cannot express."""


class DecodedInstruction(NamedTuple):
    address: int
    code: bytes
    mnemonic: str  # in Intel syntax
    operands: tuple[Operand, ...]  # in Intel order; the target of a direct jump or call is an unnamed Label


def disassemble(code: bytes, start: int) -> list[DecodedInstruction]:
    """Decode all of `code`, which is located at address `start`. Raise DecodingError if that fails."""
    instructions, offset = [], 0
    for address, size, mnemonic, text in _get_capstone().disasm_lite(code, start):
        try:
            operands = _parse_operands(mnemonic, text)
        except KeyError, ValueError:
            raise DecodingError(f"`{mnemonic} {text}` at {address:#x} has an unsupported operand") from None
        instructions.append(DecodedInstruction(address, code[offset : offset + size], mnemonic, operands))
        offset += size
    if offset < len(code):  # Capstone stops silently at an invalid instruction
        raise DecodingError(f"the bytes at {start + offset:#x} are not an instruction")
    return instructions


@cache
def _get_capstone() -> Any:
    return capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)


@lru_cache(maxsize=4096)
def _parse_operands(mnemonic: str, text: str) -> tuple[Operand, ...]:
    operands = [_parse_operand(part) for part in text.split(", ") if part]
    if operands and isinstance(constant := operands[-1], int):
        size = operands[0].size if isinstance(operands[0], Reg | Mem) else 8
        operands[-1] = Label(address=constant) if is_branch(mnemonic) else _choose_sign(constant, size)
    return tuple(operands)


def _choose_sign(constant: int, size: int) -> int:
    """Return the more readable form of the `size`-byte `constant`: -8 for 0xfffffff8, but 0xb2 for a byte."""
    bits = constant % (1 << 8 * size)
    negative = bits - (1 << 8 * size)
    return negative if size >= 4 and negative >= -(1 << 31) else bits


def _parse_operand(text: str) -> Operand:
    if text in _REGISTERS:
        return _REGISTERS[text]
    if match := _MEMORY_OPERAND_PATTERN.fullmatch(text):
        return _parse_address(match[2]).sized(_SIZES[match[1]])
    return int(text, 0)


def _parse_address(text: str) -> Mem:
    address = Mem()
    for term in text.replace(" - ", " + -").split(" + "):
        name, _, scale = term.partition("*")
        if not name[0].isalpha():
            address += _choose_sign(int(term, 0), 8)
        elif name != "riz":  # Capstone's pseudo-register for "no index"
            register = _ADDRESS_REGISTERS[name]
            address += register * int(scale) if scale else register
    return address

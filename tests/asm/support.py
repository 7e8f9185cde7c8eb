"""Helpers that build small codelets, and compare code with the operands that Capstone decodes."""

import capstone
from capstone import x86

from asm.assembler import Assembler
from asm.code_cache import CodeCache
from asm.cpu import GUEST_CODE_START
from asm.operands import Label, Mem

_CAPSTONE = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
_CAPSTONE.detail = True

_COMMUTATIVE = {"test", "xchg"}  # one encoding serves both orders


def install_codelet(a, name="sample"):
    codelet = a.finish(name)
    CodeCache(GUEST_CODE_START).install([codelet])
    return codelet


def assemble_instruction(mnemonic, *operands):
    """Return an installed codelet of one instruction."""
    a = Assembler()
    a.emit(mnemonic, *operands)
    return install_codelet(a)


def assert_decodes_to_its_record(codelet):
    """Assert that the bytes of `codelet` decode to its recorded instructions.

    This does not use asm.disassembler, so that a bug there cannot hide one in the encoder.
    """
    decoded = list(_CAPSTONE.disasm(codelet.code, codelet.start))
    assert sum(instruction.size for instruction in decoded) == len(codelet.code), codelet.name
    assert len(decoded) == len(codelet.instructions), codelet.name
    for instruction, recorded in zip(decoded, codelet.instructions, strict=True):
        message = f"{codelet.name}: {recorded[:2]} became `{instruction.mnemonic} {instruction.op_str}`"
        assert instruction.mnemonic.replace("movabs", "mov") == recorded.mnemonic, message
        operands = list(instruction.operands)
        if recorded.mnemonic == "imul" and len(operands) == 3:  # `imul r, 5` is short for `imul r, r, 5`
            assert operands.pop(0).reg == operands[0].reg, message
        assert len(operands) == len(recorded.operands), message
        orders = [operands, operands[::-1]] if recorded.mnemonic in _COMMUTATIVE else [operands]
        bits = 8 * (getattr(recorded.operands[0], "size", 8) if operands else 0)
        assert any(
            all(_is_same_operand(*pair, bits) for pair in zip(order, recorded.operands, strict=True))
            for order in orders
        ), message


def _is_same_operand(decoded_operand, recorded, bits):
    if isinstance(recorded, Label):
        return decoded_operand.type == x86.X86_OP_IMM and decoded_operand.imm == recorded.address
    if isinstance(recorded, int):
        return decoded_operand.type == x86.X86_OP_IMM and (decoded_operand.imm - recorded) % (1 << bits) == 0
    if not isinstance(recorded, Mem):
        return (
            decoded_operand.type == x86.X86_OP_REG
            and _CAPSTONE.reg_name(decoded_operand.reg) == recorded.name
        )
    if decoded_operand.type != x86.X86_OP_MEM:
        return False
    base, index = (
        _get_register_name(number) for number in (decoded_operand.mem.base, decoded_operand.mem.index)
    )
    return (
        _get_address_terms(base, index, decoded_operand.mem.scale)
        == _get_address_terms(recorded.base, recorded.index, recorded.scale)
        and decoded_operand.mem.disp == recorded.displacement
        and recorded.size in (0, decoded_operand.size)
    )


def _get_register_name(number):
    return None if number in (x86.X86_REG_INVALID, x86.X86_REG_RIZ) else _CAPSTONE.reg_name(number)


def _get_address_terms(base, index, scale):
    """Return the (register, factor) terms of an address, so that `[rax*1]` equals `[rax]`."""
    return [(str(register), factor) for register, factor in ((base, 1), (index, scale)) if register]

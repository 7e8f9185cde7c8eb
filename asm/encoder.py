"""Encode recorded instructions as bytes with Keystone.

Keystone silently accepts some invalid input: it truncates oversized numbers, parses numbers without a prefix as
hexadecimal and treats `[0x4000]` as relative to rip. So only this module builds its input text, from typed
operands and after range checks.
"""

from __future__ import annotations

import struct
from functools import lru_cache
from itertools import accumulate, pairwise

from asm.codelet import Codelet, Instruction, Relocation, is_branch
from asm.keystone_loader import load_keystone
from asm.operands import Label, Mem, Operand, Reg, Reg64
from asm.registers import rsp

_SIZE_PREFIXES = {0: "", 1: "byte ptr ", 2: "word ptr ", 4: "dword ptr ", 8: "qword ptr ", 16: "xmmword ptr "}
_SHIFTS = {"shl", "shr", "sar", "rol", "ror", "btc", "btr", "bts"}

# Replaces an unresolved address. It is large enough to force a four-byte encoding.
_PLACEHOLDER = "0x40000000"
_PLACEHOLDER_LABEL = Label()
_SHORT_JUMP_PLACEHOLDER = "NEXT"  # the placeholder for the target of a short jump
_RELAXATION_ROUNDS = 3


class EncodingError(ValueError):
    """An instruction has no x86-64 encoding, or a label is unbound or bound twice."""


class Encoder:
    """Encodes codelets, and caches the bytes of each instruction. The hit rate in compiled methods is 90%."""

    def __init__(self) -> None:
        keystone = load_keystone()
        self._keystone = keystone.Ks(keystone.KS_ARCH_X86, keystone.KS_MODE_64)
        self._keystone.syntax = keystone.KS_OPT_SYNTAX_INTEL
        self._cache: dict[str, bytes] = {"": b""}  # by instruction text; a label's text is empty

    def encode(self, codelet: Codelet) -> None:
        """Set the position-independent `code` of `codelet`, and its `offsets` and `relocations`."""
        items, texts = codelet.items, []
        label_indexes: dict[Label, int] = {}  # all indexes here refer to `items`
        references: list[tuple[int, str, Label]] = []
        for index, item in enumerate(items):
            if isinstance(item, Label):
                if label_indexes.setdefault(item, index) != index:
                    raise EncodingError(f"{codelet.name}: one of its labels is bound twice")
                texts.append("")
                continue
            mnemonic, operands = item[:2]
            if operands and isinstance(target := operands[-1], Label):
                references.append((index, mnemonic, target))
                operands = *operands[:-1], _PLACEHOLDER_LABEL
            texts.append(_format_instruction(mnemonic, operands))
        encodings = self._encode_cached(codelet, texts)

        jumps = {
            index: label_indexes[target]
            for index, mnemonic, target in references
            if mnemonic[0] == "j" and target in label_indexes
        }
        short_forms = self._encode_cached(
            codelet, [texts[index].replace(_PLACEHOLDER, _SHORT_JUMP_PLACEHOLDER) for index in jumps]
        )
        offsets = _relax_jumps(encodings, jumps, dict(zip(jumps, short_forms, strict=True)))
        for index, target_index in jumps.items():
            width = 1 if len(encodings[index]) == 2 else 4
            distance = offsets[target_index] - offsets[index + 1]
            encodings[index] = encodings[index][:-width] + distance.to_bytes(width, "little", signed=True)

        codelet.code = b"".join(encodings)
        codelet.offsets = {label: offsets[index] for label, index in label_indexes.items()}
        codelet.relocations = [
            Relocation(offsets[index + 1], target, is_branch(mnemonic))
            for index, mnemonic, target in references
            if index not in jumps
        ]

    def _encode_cached(self, codelet: Codelet, texts: list[str]) -> list[bytes]:
        if uncached_texts := list(dict.fromkeys(text for text in texts if text not in self._cache)):
            if not (encodings := self._assemble(uncached_texts)):
                invalid_text = next(text for text in uncached_texts if not self._assemble([text]))
                raise EncodingError(f"{codelet.name}: cannot encode `{invalid_text}`")
            self._cache.update(zip(uncached_texts, encodings, strict=True))
        return [self._cache[text] for text in texts]

    def _assemble(self, texts: list[str]) -> list[bytes] | None:
        """Return the bytes of each instruction in `texts`, or None if Keystone rejects one.

        Keystone exposes no symbol table, so the end offset of each instruction is assembled as data after the
        code.
        """
        count = len(texts)
        lines = [f"{text.replace(_SHORT_JUMP_PLACEHOLDER, f'L{n}')}\nL{n}:" for n, text in enumerate(texts)]
        try:
            output = self._keystone.asm(
                "\n".join(lines + [f".long L{n}" for n in range(count)]), as_bytes=True
            )[0]
        except load_keystone().KsError:
            return None
        ends = struct.unpack(f"<{count}I", output[-4 * count :]) if output else ()
        encodings = [output[start:end] for start, end in pairwise((0, *ends))]
        # Keystone silently drops some invalid lines.
        return encodings if encodings and all(encodings) else None


def _relax_jumps(encodings: list[bytes], jumps: dict[int, int], short_forms: dict[int, bytes]) -> list[int]:
    """Replace each jump in `encodings` with its short form if the target is in range, and return the offsets.

    `jumps` maps the index of each jump to that of its target, and `short_forms` to its two-byte encoding.
    """
    offsets = [0, *accumulate(map(len, encodings))]
    for _ in range(_RELAXATION_ROUNDS):  # shortening one jump can bring another into range
        in_range = [
            index for index in short_forms if -128 <= offsets[jumps[index]] - offsets[index + 1] < 128
        ]
        if not in_range:
            break
        for index in in_range:
            encodings[index] = short_forms.pop(index)
        offsets = [0, *accumulate(map(len, encodings))]
    return offsets


@lru_cache(maxsize=1 << 12)
def _format_instruction(mnemonic: str, operands: tuple[Operand, ...]) -> str:
    instruction = Instruction(mnemonic, operands)
    if operands and (error := _find_operand_error(mnemonic, operands[0], operands[-1])):
        raise EncodingError(f"`{mnemonic}` {error}")
    if operands and isinstance(constant := operands[-1], int):
        destination = operands[0]
        size = destination.size if isinstance(destination, Reg | Mem) else 8
        if mnemonic == "mov" and isinstance(destination, Reg64) and not _fits_immediate(constant, 8):
            _check_range(-(1 << 63) <= constant < 1 << 64, instruction)
            mnemonic = "movabs"
        elif mnemonic in _SHIFTS:
            _check_range(0 <= constant < 8 * size, instruction)
        else:
            _check_range(_fits_immediate(constant, size), instruction)
        if mnemonic == "push" and 0x7FFF < constant <= 0xFFFF:
            raise EncodingError(
                f"Keystone sign-extends `push {constant:#x}`: load the value into a register first"
            )
    return f"{mnemonic} {', '.join(map(_format_operand, operands))}"


def _find_operand_error(mnemonic: str, first: Operand, last: Operand) -> str | None:
    """Return an error message if Keystone would silently misassemble these operands, or else None."""
    if isinstance(last, int | Label):
        if isinstance(last, int) and is_branch(mnemonic):
            return "needs a Label: a number would be taken as an offset in the codelet"
        if isinstance(last, Label) and isinstance(first, Reg | Mem) and first.size < 4:
            return "needs four bytes for a label's address"
        if mnemonic == "movq":
            return "takes no constant"
    elif mnemonic == "movsd" and isinstance(first, Mem) and isinstance(last, Mem):
        return "cannot move from memory to memory"
    if mnemonic == "lock add" and not isinstance(first, Mem):
        return "needs a destination in memory"
    return None


def _fits_immediate(constant: int, size: int) -> bool:
    """Return whether an instruction on `size` bytes can encode `constant`. 64-bit ones sign-extend 32 bits."""
    if size == 8:
        return -(1 << 31) <= constant < 1 << 31
    return size > 0 and -(1 << 8 * size - 1) <= constant < 1 << 8 * size


def _check_range(in_range: bool, instruction: Instruction) -> None:
    if not in_range:
        raise EncodingError(f"{instruction.operands[-1]} is out of range for this `{instruction.mnemonic}`")


def _format_operand(operand: Operand) -> str:
    if isinstance(operand, Mem):
        return _format_memory_operand(operand)
    if isinstance(operand, int):
        return hex(operand)
    return _PLACEHOLDER if isinstance(operand, Label) else operand.name


def _format_memory_operand(operand: Mem) -> str:
    base, index, scale, displacement, size, _ = operand
    if index is rsp or scale not in (1, 2, 4, 8) or not _fits_immediate(displacement, 8):
        raise EncodingError(f"x86-64 has no address [{base} + {index} * {scale} + {displacement:#x}]")
    terms = [base.name] if base else []
    if index or not base:
        terms.append(f"{index.name if index else 'riz'}*{scale}")
    return f"{_SIZE_PREFIXES[size]}[{'+'.join(terms)}{displacement:+#x}]"

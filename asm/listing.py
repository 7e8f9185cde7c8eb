"""A codelet's listing as data: its disassembled bytes, with the names that the assembler recorded.

Mnemonics and operands always come from the bytes. The record adds only labels, phases, operand names and
origins.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from asm.codelet import Codelet, Instruction, Origin, Phase, is_branch
from asm.disassembler import DecodedInstruction, DecodingError, disassemble
from asm.operands import Label, Mem, Named, Operand
from asm.syntax import Syntax

# The encoder selects these forms when a constant requires them.
_RECORDED_MNEMONICS = {"movabs": "mov"}


class ListingError(ValueError):
    """The bytes do not decode to the instructions that the codelet was assembled from."""


class Line(NamedTuple):
    """One instruction of a listing."""

    address: int
    code: bytes
    mnemonic: str
    operands: str
    target: int | None  # of a direct jump or call
    labels: tuple[str, ...]  # bound here; unique within the codelet
    phases: tuple[Phase, ...]  # outermost first
    annotations: tuple[str, ...]  # the names of the operands that have one, in the order shown
    origins: tuple[Origin, ...]  # outermost first
    is_out_of_line: bool


def list_codelet(codelet: Codelet, syntax: Syntax = Syntax.ATT, code: bytes | None = None) -> list[Line]:
    """Return a Line for each instruction of the installed `codelet`, in `syntax`.

    `code` gives the bytes in guest memory, and defaults to the codelet's own copy. Raise ListingError if they
    decode to other instructions than those recorded.
    """
    names = _assign_label_names(codelet)
    labels_by_address: dict[int, list[str]] = defaultdict(list)
    for label, name in names.items():
        labels_by_address[label.address].append(name)
    out_of_line_start = codelet.out_of_line.address if codelet.out_of_line else codelet.end

    lines = []
    for decoded, recorded in _match_recorded_instructions(codelet, codelet.code if code is None else code):
        # The recorded names do not apply to an operand that has been patched.
        is_unpatched = codelet.code.startswith(decoded.code, decoded.address - codelet.start)
        operands = recorded.operands[:: -1 if syntax is Syntax.ATT else 1] if is_unpatched else ()
        lines.append(
            Line(
                decoded.address,
                decoded.code,
                *syntax.format_instruction(decoded),
                target=_get_branch_target(decoded),
                labels=tuple(dict.fromkeys(labels_by_address.get(decoded.address, ()))),
                phases=recorded.phases,
                annotations=tuple(
                    name for operand in operands if (name := _get_operand_name(operand, names))
                ),
                origins=recorded.origins,
                is_out_of_line=decoded.address >= out_of_line_start,
            )
        )
    return lines


def _match_recorded_instructions(
    codelet: Codelet, code: bytes
) -> Iterator[tuple[DecodedInstruction, Instruction]]:
    try:
        instructions = disassemble(code, codelet.start)
    except DecodingError as error:
        raise ListingError(f"{codelet.name}: {error}") from None
    recorded_instructions = codelet.instructions
    for decoded, recorded in zip(instructions, recorded_instructions, strict=False):
        if _RECORDED_MNEMONICS.get(decoded.mnemonic, decoded.mnemonic) != recorded.mnemonic:
            change = f"`{recorded.mnemonic}` at {decoded.address:#x} has become `{decoded.mnemonic}`"
            raise ListingError(f"{codelet.name}: {change}")
        yield decoded, recorded
    if len(instructions) != len(recorded_instructions):
        raise ListingError(
            f"{codelet.name}: {len(recorded_instructions)} instructions have become {len(instructions)}"
        )


def _assign_label_names(codelet: Codelet) -> dict[Label, str]:
    """Return a unique name for each named or referenced label. Unnamed labels and duplicates are numbered."""
    operands_in_use = {operand for instruction in codelet.instructions for operand in instruction.operands}
    labels = [item for item in codelet.items if isinstance(item, Label)]
    names: dict[Label, str] = {}
    names_by_address: dict[int, str] = {}
    name_counts: Counter[str] = Counter()
    for label in labels:
        if label.name:
            name_counts[label.name] += 1
            names[label] = (
                label.name if name_counts[label.name] == 1 else f"{label.name} ({name_counts[label.name]})"
            )
            names_by_address[label.address] = names[label]
    for label in labels:
        if not label.name and label in operands_in_use:
            if label.address not in names_by_address:
                name_counts[""] += 1
                names_by_address[label.address] = f"L{name_counts['']}"
            names[label] = names_by_address[label.address]
    return names


def _get_operand_name(operand: Operand, label_names: dict[Label, str]) -> str:
    if isinstance(operand, Label):
        return label_names.get(operand, operand.name)
    if isinstance(operand, Enum):
        return operand.name.lower()
    return operand.name if isinstance(operand, Mem | Named) else ""


def _get_branch_target(instruction: DecodedInstruction) -> int | None:
    if is_branch(instruction.mnemonic) and isinstance(target := instruction.operands[0], Label):
        return target.address
    return None

"""A codelet: one named piece of machine code, with the annotations that its listing shows."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from asm.operands import Label, Operand


class Origin(NamedTuple):
    """One frame of the Python call stack that emitted an instruction."""

    file: str
    line: int
    function: str


class Phase(str):
    """A macro's name, for one expansion of it. Two expansions compare equal, but `is` distinguishes them."""

    __slots__ = ()


class Instruction(NamedTuple):
    mnemonic: str
    operands: tuple[Operand, ...]
    phases: tuple[Phase, ...] = ()  # the named macros it belongs to, outermost first
    origins: tuple[Origin, ...] = ()  # outermost first; empty unless the assembler has `record_origins` set


def is_branch(mnemonic: str) -> bool:
    """Return whether `mnemonic` is a jump or a call, whose operand is a target and not a value."""
    return mnemonic[0] == "j" or mnemonic == "call"


class Relocation(NamedTuple):
    """The four bytes before offset `end` refer to `target`, whose address was unknown during encoding."""

    end: int
    target: Label
    is_relative: bool


@dataclass(eq=False)
class Codelet:
    name: str
    items: list[Instruction | Label]
    number: int | None = None  # shown in the header, such as an opcode
    description: str = ""
    hot_entries: list[Label] = field(default_factory=list)  # targets of frequent indirect jumps
    out_of_line: Label | None = None  # the start of the out-of-line blocks

    # Filled in by the encoder.
    code: bytes = b""
    offsets: dict[Label, int] = field(default_factory=dict)
    relocations: list[Relocation] = field(default_factory=list)

    # Filled in by the code cache.
    start: int = 0

    @property
    def end(self) -> int:
        return self.start + len(self.code)

    @property
    def instructions(self) -> list[Instruction]:
        return [item for item in self.items if isinstance(item, Instruction)]

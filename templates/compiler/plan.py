"""The input that the runtime passes to the compiler for one method."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from templates.bytecodes import Op
from templates.kinds import VTOS, TosState


class Resolution(Enum):
    """The resolution state of an instruction's constant, which determines how it is compiled."""

    COLD = auto()  # never executed: compiled code transfers to the interpreter
    DYNAMIC = auto()  # may still change: loaded at run time, as the interpreter does
    RESOLVED = auto()  # final: its metadata is embedded in the code as constants


class Site(NamedTuple):
    """One bytecode instruction to compile."""

    bci: int
    op: Op  # selects the template
    is_wide: bool
    resolution: Resolution
    targets: tuple[int, ...]
    falls_through: bool
    text: str  # for listings
    depth_below_result: int = 0  # for a call, the operand slots that remain once it has popped its arguments
    result: TosState = VTOS
    object_is_non_null: bool = (
        False  # true if the first stack operand, which templates null-check, cannot be null
    )


@dataclass(frozen=True)
class Plan:
    name: str
    method: int  # the Method's address
    sites: list[Site]  # the instructions to compile, in bci order
    handlers: set[int]  # the bcis of the exception handlers among them
    has_monitorenter: bool

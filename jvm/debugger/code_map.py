"""The interpreter's instructions by address, as the assembler recorded them."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from asm.codelet import Codelet, Instruction
from asm.listing import Line, list_codelet
from asm.operands import Mem
from asm.syntax import Syntax
from templates.address_map import GLOBALS
from templates.interpreter import Interpreter
from templates.kinds import TosState
from templates.layouts.metadata import Method
from templates.layouts.thread import Globals
from templates.linkage import BARRIER_STUBS, Runtime, Stub

_ROW_SIZE = 256 * Globals.active_table.size
_DISPATCH_ROWS = {
    GLOBALS.start + table.offset + _ROW_SIZE * state: state.widened
    for table in (Globals.active_table, Globals.normal_table)
    for state in TosState
}


@lru_cache(maxsize=256)
def get_listing_lines(codelet: Codelet, syntax: Syntax = Syntax.ATT) -> list[Line]:
    """Return the listing of `codelet` in `syntax`, cached."""
    return list_codelet(codelet, syntax)


class LocatedInstruction(NamedTuple):
    codelet: Codelet
    line: Line
    instruction: Instruction
    dispatch_state: TosState | None  # set if the instruction is part of a dispatch

    @property
    def is_dispatch(self) -> bool:
        return self.dispatch_state is not None and self.instruction.mnemonic == "jmp"

    @property
    def memory_operand(self) -> Mem | None:
        return next((operand for operand in self.instruction.operands if isinstance(operand, Mem)), None)

    @property
    def enters_method(self) -> bool:
        operand = self.memory_operand
        entry = Method.from_interpreted_entry.qualified_name
        return self.instruction.mnemonic == "jmp" and operand is not None and operand.name == entry


class CodeMap:
    def __init__(self, interpreter: Interpreter) -> None:
        self._code = interpreter.code
        self._instructions: dict[int, LocatedInstruction] = {}
        self.runtime_functions = {
            interpreter.get_address(function): function
            for function in Runtime
            if function is not Runtime.RETURN_TO_VM and function.symbol in interpreter.entries
        }
        self.runtime_calls = self._code.codelet_at(interpreter.get_address(Stub.RESUME))
        self.python_stubs = self.runtime_calls, self._code.codelet_at(interpreter.get_address(Stub.CALL_STUB))
        self.barrier_stubs = next((each for each in self._code.codelets if each.name == BARRIER_STUBS), None)
        self.exception_handling = self._code.codelet_at(interpreter.get_address(Stub.THROW_EXCEPTION))

    def find_instruction(self, address: int) -> LocatedInstruction | None:
        """Return the instruction that starts at `address`, or None."""
        if address not in self._instructions and (codelet := self._code.codelet_at(address)):
            state = None
            for line, instruction in reversed(
                list(zip(get_listing_lines(codelet), codelet.instructions, strict=True))
            ):
                if "dispatch_next" not in line.phases:
                    state = None
                elif instruction.mnemonic == "jmp" and isinstance(
                    table_entry := instruction.operands[0], Mem
                ):
                    state = _DISPATCH_ROWS.get(table_entry.displacement)
                self._instructions[line.address] = LocatedInstruction(codelet, line, instruction, state)
        return self._instructions.get(address)

    def __getitem__(self, address: int) -> LocatedInstruction:
        located = self.find_instruction(address)
        assert located, "the CPU only ever stops at an instruction"
        return located

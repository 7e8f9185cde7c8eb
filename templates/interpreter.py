"""The runtime's interface to the generated interpreter. Importing this module does not import the generator."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from templates.address_map import GLOBALS
from templates.bytecodes import Op
from templates.custom_templates import CustomTemplates
from templates.layouts.thread import Globals
from templates.linkage import Entry, get_symbol
from templates.strategies import Strategies
lazy from asm.code_cache import CodeCache
lazy from asm.memory import Memory
lazy from templates.generator import generate_interpreter


class GeneratorOptions(NamedTuple):
    rewrite_bytecodes: bool = True
    rewrite_frequent_pairs: bool = True
    record_origins: bool = False
    count_bytecodes: bool = False
    profile: bool = False
    can_post_field_events: bool = False  # whether the field templates have JVMTI's hooks
    custom_templates: CustomTemplates = CustomTemplates()
    strategies: Strategies = Strategies()


class Interpreter:
    table_cells: dict[int, int]  # the target of each dispatch table cell, by the cell's address

    def __init__(
        self, options: GeneratorOptions, end: int, entries: dict[str, int], native_functions: set[str]
    ) -> None:
        self.options = options
        self.end = end
        self.entries = entries
        self.native_functions = native_functions  # the intrinsics that run inside a native method's frame

    @cached_property
    def code(self) -> CodeCache:
        """The codelets. A VM that loaded its code from the archive regenerates them on first access."""
        return generate_interpreter(self.options).code

    def get_op(self, opcode: int) -> Op:
        """Return the Op for `opcode` in this interpreter, which may be a custom fused pair."""
        return self.options.custom_templates.get_op(opcode)

    def get_address(self, entry: Entry) -> int:
        return self.entries[get_symbol(entry)]

    def install(self, memory: Memory) -> None:
        """Write the code and the dispatch tables into `memory`."""
        memory.write(self.code.start, self.code.build_image())
        for cell, target in self.table_cells.items():
            memory.u64[cell >> 3] = target
        tables = Globals(memory, GLOBALS.start)
        for table in (Globals.active_table, Globals.base_table):
            tables.get_table(table)[:] = tables.get_table(Globals.normal_table)

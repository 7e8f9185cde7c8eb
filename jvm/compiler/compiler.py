"""Compiling a method and installing its code."""

from __future__ import annotations

from array import array
from collections.abc import Callable
from typing import NamedTuple

import templates.opcodes  # noqa: F401  (it fills the TemplateTable)
from asm.code_cache import CodeCache
from asm.memory import CODE, M, align_up
from asm.operands import Label
from jvm.compiler.planner import Planner
from jvm.oops.method import Method
from templates.compiler.baseline_compiler import BaselineCompiler
from templates.compiler.plan import Resolution
from templates.interpreter import GeneratorOptions
from templates.macro_assembler import GeneratorContext
lazy from asm.codelet import Codelet
lazy from jvm.oops.universe import Universe

MAX_METHOD_CODE_SIZE = 16 * M  # an upper bound on the bytes of code for one method


class CompiledMethod(NamedTuple):
    osr_entries: dict[int, int]  # by bci, where a frame that has been interpreted so far can continue
    unresolved_sites: dict[int, Resolution]  # by bci, the sites that a later compilation could improve


class Compiler:
    def __init__(
        self, universe: Universe, listeners: list[Callable[[Method, int, list[Codelet]], None]]
    ) -> None:
        self._universe = universe
        self._listeners = listeners
        labels = {name: Label(name, address) for name, address in universe.interpreter.entries.items()}
        self._baseline_compiler = BaselineCompiler(
            GeneratorContext(GeneratorOptions(strategies=universe.strategies), labels), universe.memory
        )
        self.code = CodeCache(align_up(universe.interpreter.end, 4096))
        self.count = 0

    @property
    def is_full(self) -> bool:
        return self.code.end + MAX_METHOD_CODE_SIZE > CODE.end

    def compile_method(self, method: Method, poll: Callable[[], None]) -> bool:
        """Compile and install `method`. Return False instead if nothing was resolved since its last compilation."""
        universe, previous = self._universe, method.compiled
        planner = Planner(method, compile_cold_code=universe.options.compile_everything)
        if previous and all(
            planner.resolution_at(bci) is resolution for bci, resolution in previous.unresolved_sites.items()
        ):
            return False
        plan = planner.create_plan()
        result = self._baseline_compiler.compile_method(plan, poll)
        self.code.install(result.codelets, contiguous=True)
        for codelet in result.codelets:
            universe.memory.write(codelet.start, codelet.code)

        if result.handler_entries:
            self._install_handlers(method, result.handler_entries)
        method.struct.from_interpreted_entry = result.entry.address
        method.compiled = CompiledMethod(
            {bci: label.address for bci, label in result.osr_entries.items()},
            {site.bci: site.resolution for site in plan.sites if site.resolution is not Resolution.RESOLVED},
        )
        self.count += 1
        for listener in self._listeners:
            listener(method, self.count, result.codelets)
        for codelet in result.codelets:  # a fault report needs only the name and the address
            codelet.items, codelet.offsets, codelet.relocations = [], {}, []
        return True

    def _install_handlers(self, method: Method, entries: dict[int, Label]) -> None:
        code, struct = method.code, method.const_method.struct
        assert code
        table = array(
            "Q", [entries[row.handler].address if row.handler in entries else 0 for row in code.handlers]
        )
        struct.compiled_handlers = struct.compiled_handlers or method.holder.allocate_metadata(8 * len(table))
        self._universe.memory.write(struct.compiled_handlers, table.tobytes())

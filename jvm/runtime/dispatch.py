"""The contents of the active dispatch table, which the tools and the scheduler change independently.

    the overlay     the scheduler's entries, which may switch threads and then continue through the base table
    the base table  the templates' entries, or a tool's; with a filter, the filter's, which continue through those

The active table is the overlay if there is one, and otherwise the base table. So a tool sees each bytecode once,
immediately before it executes.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from templates.kinds import TosState
from templates.layouts.thread import Globals
lazy from asm.memory import Memory
lazy from templates.interpreter import Interpreter
lazy from templates.linkage import SwitchEntry

type Table = array[int]


class TableFilter(NamedTuple):
    entries: Table
    set_next_table: Callable[[Table], None]  # sets the table through which `entries` continue


class DispatchTables:
    def __init__(self, vm_globals: Globals[Memory]) -> None:
        self._globals = vm_globals
        self.overlay: Table | None = None
        self.filter: TableFilter | None = None
        self._base: Table | None = None  # as last set

    def create_normal_table(self, safepoint_opcodes: Iterable[int] = ()) -> Table:
        """Return a table of the templates' entries, in which `safepoint_opcodes` call the runtime first."""
        table = array("Q", self._globals.get_table(Globals.normal_table).tobytes())
        safepoint_table = self._globals.get_table(Globals.safept_table)
        for opcode in safepoint_opcodes:
            table[opcode::256] = array("Q", safepoint_table[opcode::256])
        return table

    def set_base(self, table: Table) -> None:
        """Make `table` the base table."""
        self._base = table
        if self.filter:
            self.filter.set_next_table(table)
        self._globals.get_table(Globals.base_table)[:] = self.filter.entries if self.filter else table
        self.set_overlay(self.overlay, is_forced=not self.overlay)

    def set_filter(self, table_filter: TableFilter | None) -> None:
        """Put `table_filter` in front of this and every later base table, or remove the filter if it is None."""
        if table_filter is not self.filter:
            self.filter = table_filter
            self.set_base(self._base or self.create_normal_table())

    def set_overlay(self, overlay: Table | None, *, is_forced: bool = False) -> None:
        """Install `overlay`, or remove the current one if it is None. `is_forced` rewrites an unchanged table."""
        if is_forced or overlay is not self.overlay:
            self.overlay = overlay
            active_table = self._globals.get_table(Globals.active_table)
            active_table[:] = overlay or self._globals.get_table(Globals.base_table)


def create_overlay(
    interpreter: Interpreter, default: SwitchEntry, entries: Mapping[int, SwitchEntry]
) -> Table:
    """Return an overlay that sends each opcode in `entries` to its entry, and all others to `default`."""
    table = array("Q")
    for state in TosState:
        row = [interpreter.get_address(default.get_symbol(state))] * 256
        for opcode, entry in entries.items():
            row[opcode] = interpreter.get_address(entry.get_symbol(state))
        table.extend(row)
    return table

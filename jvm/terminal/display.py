"""Views that display themselves: as text anywhere, and in color in Jupyter.

Importing this module also lets a Snapshot and a Frame display themselves.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self

from asm.listing_text import Row, format_plain_text
from jvm.debugger.snapshot import Frame, Snapshot, create_view
from jvm.terminal.screen import format_screen
from jvm.terminal.views import format_frame
lazy from jvm.terminal.export import export_html_fragment


class View(str):
    """The plain text of `rows`. It keeps the rows, whose roles give the colors."""

    rows: list[Row]

    def __new__(cls, rows: Iterable[Row]) -> Self:
        row_list = list(rows)
        view = super().__new__(cls, format_plain_text(row_list))
        view.rows = row_list
        return view

    def __getnewargs__(self) -> tuple[list[Row]]:  # type: ignore[override]  # for copy and pickle
        return (self.rows,)

    def _repr_html_(self) -> str:
        return export_html_fragment(self.rows)

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(self.rstrip())


create_view.register(Snapshot, lambda snapshot: View(format_screen(snapshot)))
create_view.register(Frame, lambda frame: View(format_frame(frame)))

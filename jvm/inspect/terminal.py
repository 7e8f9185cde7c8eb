"""Print rows of text: in color on a terminal, and as plain text anywhere else."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from functools import cache

lazy from rich.console import Console
lazy from rich.style import Style

from asm.listing_text import Role, Row, Span, format_plain_text

# The styles use only the terminal's palette, so they are readable on both light and dark backgrounds.
STYLES = {
    Role.HEADING: "bold",
    Role.COMMENT: "italic",
    Role.LABEL: "bold yellow",
    Role.PHASE: "magenta",
    Role.ADDRESS: "dim",
    Role.BYTES: "dim",
    Role.MNEMONIC: "bold",
    Role.ANNOTATION: "green",
    Role.SOURCE: "cyan",
    Role.LOCATION: "dim",
    Role.CURRENT: "bold cyan",
    Role.CHANGED: "bold red",
}


def print_rows(rows: Iterable[Row]) -> None:
    """Write `rows` to standard output, in color if it is a terminal or FORCE_COLOR is set, unless NO_COLOR is set."""
    use_color = (sys.stdout.isatty() or os.environ.get("FORCE_COLOR")) and not os.environ.get("NO_COLOR")
    sys.stdout.write(format_plain_text(_colorize_rows(rows) if use_color else rows))
    sys.stdout.flush()  # a Java program's output may follow, and does not go through this buffer


@cache
def _load_terminal_styles() -> dict[Role, Style]:
    console = Console(force_terminal=True)
    return {} if console.is_dumb_terminal else {role: Style.parse(name) for role, name in STYLES.items()}


def _colorize_rows(rows: Iterable[Row]) -> Iterator[Row]:
    styles = _load_terminal_styles()
    # Console.print is too slow: it would measure and wrap each row, and a listing has about ten thousand.
    for row in rows:
        yield [Span(role, styles[role].render(text) if role in styles else text) for role, text in row]

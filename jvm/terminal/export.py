"""Export rows in a terminal's colors, for a notebook or a picture."""

from __future__ import annotations

import io
from collections.abc import Iterable

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from asm.listing_text import Row
from jvm.inspect.terminal import STYLES

# The dark palette of common.css. It includes its background, so it suits both light and dark pages.
_COLORS = "14171c ff968c 7fd896 f0c062 7cb4ff dd9df2 6fd3e3 e4e7ec"
_RGB = [(red, green, blue) for red, green, blue in map(bytes.fromhex, _COLORS.split())]
THEME = TerminalTheme(_RGB[0], _RGB[-1], _RGB)

_PRE_TEMPLATE = (
    '<pre style="background:{background};color:{foreground};padding:0.8em;border-radius:6px;line-height:1.3;'
    'overflow-x:auto;white-space:pre">{code}</pre>'
)


def record_rows(rows: Iterable[Row], width: int = 100) -> Console:
    """Return a console of `width` columns that has recorded `rows` for export."""
    console = Console(file=io.StringIO(), record=True, width=width, force_jupyter=False)
    for row in rows:
        console.print(Text.assemble(*((text, STYLES.get(role, "")) for role, text in row)), soft_wrap=True)
    return console


def export_html_fragment(rows: Iterable[Row]) -> str:
    """Return `rows` as HTML with inline styles, since a notebook drops style sheets."""
    return record_rows(rows).export_html(theme=THEME, code_format=_PRE_TEMPLATE, inline_styles=True)

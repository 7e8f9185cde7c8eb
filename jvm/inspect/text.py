"""Functions that build the spans, rows and tables of all views."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from asm.listing_text import Role, Row, Span

_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t", "\b": r"\b", "\f": r"\f"}
_MAX_COLUMN_WIDTH = 48  # a longer cell does not widen its column, and shifts only its own row


def escape_unprintable(text: str) -> str:
    """Return `text` with a Java escape for each control character and each other unprintable character."""
    return (
        text
        if text.isprintable()
        else "".join([c if c.isprintable() else _escape_character(c) for c in text])
    )


def _escape_character(character: str) -> str:
    code_units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    return _ESCAPES.get(character) or "".join([f"\\u{unit}" for unit in code_units])


def quote_text(text: str, quote: str = '"') -> str:
    """Return `text` as a Java literal that is delimited by `quote`."""
    return quote + escape_unprintable(text.replace("\\", "\\\\").replace(quote, "\\" + quote)) + quote


def create_span(role: Role, text: object) -> Span:
    """Return a span of `role` that holds `str(text)`, with unprintable characters escaped."""
    return Span(role, escape_unprintable(str(text)))


def create_plain_span(text: object) -> Span:
    return create_span(Role.PLAIN, text)


def format_heading(text: str) -> Row:
    return [create_span(Role.HEADING, text)]


def format_comment(text: str) -> Row:
    return [create_span(Role.COMMENT, text)]


def format_count(count: int, noun: str, plural: str = "") -> str:
    """Return `count` followed by `noun`, or by `plural` (default: `noun` plus "s") unless `count` is 1."""
    return f"{count} {noun if count == 1 else plural or noun + 's'}"


def format_table(roles: Sequence[Role], rows: Iterable[Sequence[object]], indent: int = 2) -> Iterator[Row]:
    """Yield `rows` as aligned columns, indented by `indent` spaces.

    `roles` has one role per column. Integers are right-aligned, and a row may have fewer cells than `roles`.
    """
    cells = [[(escape_unprintable(str(cell)), type(cell) is int) for cell in row] for row in rows]
    widths = [
        max(
            (
                length
                for row in cells
                if column < len(row) and (length := len(row[column][0])) <= _MAX_COLUMN_WIDTH
            ),
            default=0,
        )
        for column in range(len(roles))
    ]
    for row in cells:
        while row and not row[-1][0]:
            row.pop()
        spans: Row = []
        gap = indent
        for (text, is_number), role, width in zip(row, roles, widths, strict=False):
            padding = max(width - len(text), 0)
            left_padding, right_padding = (padding, 0) if is_number else (0, padding)
            spans += Span(Role.PLAIN, " " * (gap + left_padding)), Span(role, text)
            gap = right_padding + (2 if width or text else 0)
        yield spans

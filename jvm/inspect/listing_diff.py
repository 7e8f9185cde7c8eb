"""Two listings of a codelet side by side, aligned by phase and then by instruction.

Addresses are omitted, and a jump shows its target's label, so that equal instructions read the same on both sides.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, zip_longest
from typing import NamedTuple

from asm.codelet import Codelet
from asm.listing import Line, list_codelet
from asm.listing_text import Role, Row, Span, render_listing
from asm.syntax import Syntax
from jvm.inspect.text import create_plain_span

_GUTTER_WIDTH = 3
_ANNOTATION_COLUMN = 34  # at most; a narrow side starts its annotations earlier
_ANNOTATION_START = Span(Role.ANNOTATION, "; ")
_LABEL_NUMBER = re.compile(r"(?<=\bL)\d+| \(\d+\)")


class _Section(NamedTuple):
    """The rows of one outermost phase, or of the instructions between two phases."""

    key: Hashable
    rows: list[Row]


def codelets_differ(left: Codelet | None, right: Codelet | None) -> bool:
    """Return whether the listings of `left` and `right` differ in more than their addresses."""
    texts = (
        [_get_row_key(row) for section in _split_sections(codelet, Syntax.ATT) for row in section.rows]
        for codelet in (left, right)
    )
    return next(texts) != next(texts)


def format_diff(
    codelets: tuple[Codelet | None, Codelet | None], titles: Sequence[str], syntax: Syntax, width: int
) -> Iterator[Row]:
    """Yield rows of `width` columns for `codelets`, of which one may be missing, under `titles`.

    As in sdiff, the gutter has `|` where the sides differ, and `<` or `>` where only one has a row.
    """
    side_width = (width - _GUTTER_WIDTH) // 2
    headings = (
        [
            Span(
                Role.HEADING,
                f"{title}: {f'{codelet.name}, {len(codelet.code)} bytes' if codelet else 'none'}",
            )
        ]
        for codelet, title in zip(codelets, titles, strict=True)
    )
    yield [create_plain_span("-" * width)]
    yield from _join_sides(next(headings), " ", next(headings), side_width)
    yield []
    left, right = (_split_sections(codelet, syntax) for codelet in codelets)
    for sections in _align(left, right, lambda section: section.key):
        left_rows, right_rows = (section.rows if section else [] for section in sections)
        for left_row, right_row in _align(left_rows, right_rows, _get_row_key, _get_mnemonic):
            if left_row is None or right_row is None:
                marker = "<" if right_row is None else ">"
            else:
                marker = " " if _get_row_key(left_row) == _get_row_key(right_row) else "|"
            yield from _join_sides(left_row or [], marker, right_row or [], side_width)
    yield []


def _align[T](
    left: list[T], right: list[T], *key_functions: Callable[[T], Hashable]
) -> Iterator[tuple[T | None, T | None]]:
    """Yield the items of `left` and `right` in pairs, by each of `key_functions` in turn and at last by position."""
    if not key_functions:
        yield from zip_longest(left, right)
        return
    get_key, *other_functions = key_functions
    matcher = SequenceMatcher(None, list(map(get_key, left)), list(map(get_key, right)), autojunk=False)
    for tag, left_start, left_end, right_start, right_end in matcher.get_opcodes():
        functions = [] if tag == "equal" else other_functions
        yield from _align(left[left_start:left_end], right[right_start:right_end], *functions)


def _get_mnemonic(row: Row) -> Hashable:
    """Return the mnemonic in `row` or, if it has none, its kind: a label or a phase."""
    return next((span.text for span in row if span.role is Role.MNEMONIC), row[-1].role if row else None)


def _get_row_key(row: Row) -> str:
    """Return the text of `row` without its phase bars, padding and the numbers of labels."""
    return _LABEL_NUMBER.sub("", "".join(span.text.strip("| ") for span in row))


def _split_sections(codelet: Codelet | None, syntax: Syntax) -> list[_Section]:
    lines = list(map(_name_target, list_codelet(codelet, syntax))) if codelet else []
    sections = []
    for is_out_of_line, part in groupby(lines, lambda line: line.is_out_of_line):
        if is_out_of_line:
            sections.append(
                _Section("out of line", [[], [Span(Role.COMMENT, ";; Out of line: the rare cases.")]])
            )
        for phases, group in groupby(part, lambda line: line.phases[:1]):
            section_lines = list(group)
            key = is_out_of_line, phases or section_lines[0].mnemonic
            sections.append(_Section(key, list(map(_remove_margin, render_listing(section_lines)))))
    return sections


def _name_target(line: Line) -> Line:
    """Return `line`, with the label as its operand if it is a direct jump or call."""
    if line.target is None or not line.annotations:
        return line
    return line._replace(operands=line.annotations[0], annotations=())


def _remove_margin(row: Row) -> Row:
    """Return `row` with a short indent instead of its address, and without bars, which the gutter would resemble."""
    if row[0].role is Role.LABEL:
        return row
    return [create_plain_span(" "), *(Span(role, text.replace("| ", " ")) for role, text in row[1:])]


def _join_sides(left: Row, marker: str, right: Row, side_width: int) -> Iterator[Row]:
    empty_row: Row = []
    sides = [_wrap(row, side_width, is_annotation_optional=marker == " ") for row in (left, right)]
    for left_part, right_part in zip_longest(*sides, fillvalue=empty_row):
        if marker == " " and not right_part:
            yield left_part
            continue
        padding = create_plain_span(" " * (side_width - _measure(left_part) + 1))
        yield [*left_part, padding, Span(Role.CHANGED, f"{marker} " if right_part else marker), *right_part]


def _wrap(row: Row, width: int, *, is_annotation_optional: bool) -> list[Row]:
    """Split `row` into rows of at most `width` columns.

    An annotation that does not fit goes below its instruction, or is omitted if `is_annotation_optional`.
    """
    if _ANNOTATION_START not in row:
        return _break_row(row, width)
    start = row.index(_ANNOTATION_START)
    instruction, annotation = row[: start - 1], row[start:]
    free_width = width - _measure(instruction) - _measure(annotation)
    if free_width < 1 and is_annotation_optional:
        return _break_row(instruction, width)
    if free_width < 1:
        indent = create_plain_span(" " * max(1, min(6, width - _measure(annotation))))
        return _break_row(instruction, width) + _break_row([indent, *annotation], width)
    padding = max(1, min(free_width, _ANNOTATION_COLUMN - _measure(instruction)))
    return [[*instruction, create_plain_span(" " * padding), *annotation]]


def _break_row(row: Row, width: int) -> list[Row]:
    """Break `row` after a space or punctuation wherever it would exceed `width`."""
    rows: list[Row] = [[]]
    for role, text in row:
        for word in re.findall(rf"[^ ,.:]{{1,{width - 6}}}[,.:]{{0,2}} ?|.", text):
            if _measure(rows[-1]) + len(word.rstrip()) > width:
                rows.append([create_plain_span("   ")])
            rows[-1].append(Span(role, word))
    return [_strip_end(each) for each in rows]


def _strip_end(row: Row) -> Row:
    while row and row[-1].text.isspace():
        row = row[:-1]
    return [*row[:-1], row[-1]._replace(text=row[-1].text.rstrip())] if row else row


def _measure(row: Row) -> int:
    return sum(len(span.text) for span in row)

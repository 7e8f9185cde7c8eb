"""The screen that every stop shows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from asm.listing_text import Role, Row, Span
from asm.syntax import Syntax
from jvm.debugger.errors import DebuggerError, format_suggestion
from jvm.debugger.parsing import MethodParsed
from jvm.debugger.snapshot import Frame, Snapshot
from jvm.inspect.text import create_plain_span, format_comment, format_count
from jvm.terminal import views
from jvm.terminal.heap_views import format_collection
from jvm.terminal.parsing_view import list_parse_panes
from jvm.terminal.stop_views import format_displays, format_exception_steps

_MAX_EXCEPTION_ROWS = 8
PANES = ("source", "bytecodes", "stack", "locals", "x86", "registers")
_FRAME_HEIGHT, _SOURCE_HEIGHT = 8, 3
_MAX_NOTE_LINES = 8
_PROMPT_ROWS = 2  # the command that led here, and the next prompt


@dataclass(frozen=True)
class Layout:
    width: int = 100
    height: int = 40
    panes: tuple[str, ...] = PANES
    syntax: Syntax = Syntax.ATT


_DEFAULT_LAYOUT = Layout()


def parse_panes(words: Sequence[str]) -> tuple[str, ...]:
    """Return the panes that `words` select, in the screen's order. Raise DebuggerError for an unknown name."""
    if unknown_panes := [word for word in words if word not in (*PANES, "all", "none")]:
        hint = format_suggestion(unknown_panes[0], PANES, f"the panes are {' '.join(PANES)}")
        raise DebuggerError(f"no pane is called {unknown_panes[0]}{hint}")
    return tuple(pane for pane in PANES if pane in words or "all" in words)


def _format_rule(title: str, width: int) -> Row:
    row = [Span(Role.ADDRESS, "-- "), Span(Role.HEADING, title), create_plain_span(" ")]
    return [*views.truncate_row(row, width), Span(Role.ADDRESS, "-" * (width - views.measure_width(row)))]


def _limit_rows(rows: list[Row], height: int, command: str) -> list[Row]:
    """Limit `rows` to `height`. The last row then names the `command` that shows them all."""
    if len(rows) <= height:
        return rows
    # Rows that have just changed take priority.
    kept_indexes = sorted(
        sorted(range(len(rows)), key=lambda n: rows[n][0].role is not Role.CHANGED)[: height - 1]
    )
    return [
        *(rows[n] for n in kept_indexes),
        format_comment(f"  and {len(rows) - len(kept_indexes)} more; `{command}` shows all"),
    ]


def format_screen(
    snapshot: Snapshot,
    before: Snapshot | None = None,
    layout: Layout = _DEFAULT_LAYOUT,
    frame_number: int = 0,
) -> list[Row]:
    """Return the screen for frame `frame_number` of `snapshot`, with the changes since `before` marked."""
    width, panes = layout.width, layout.panes
    frame = snapshot.frames[frame_number] if snapshot.frames else None
    top = _wrap_headline(views.format_headline(snapshot, frame), width)
    top += _format_notes(snapshot.notes, width)
    if snapshot.exception_steps:
        steps = format_exception_steps(snapshot.exception_steps, width)
        if len(steps) > _MAX_EXCEPTION_ROWS:
            omitted = format_count(len(steps) - _MAX_EXCEPTION_ROWS + 2, "more row")
            steps[1 : 2 - _MAX_EXCEPTION_ROWS] = [format_comment(f"  ({omitted}; `exception` lists all)")]
        top += [_format_rule("exception", width), *steps]
    if snapshot.collection:
        top += [_format_rule(snapshot.collection.name, width), *format_collection(snapshot.collection, width)]
    if snapshot.displays:
        top += [_format_rule("displays", width), *format_displays(snapshot.displays, width)]

    if parse_event := next((each for each in snapshot.events if isinstance(each, MethodParsed)), None):
        for title, pane in list_parse_panes(parse_event, width):
            top += [_format_rule(title, width), *pane]
        panes = panes if frame_number else ()  # the loader's frame is of little interest

    position = snapshot.position if not frame_number else None
    bottom: list[Row] = []
    if position and "registers" in panes:
        bottom = [
            _format_rule("registers", width),
            *views.format_registers(snapshot, before, width, in_use=True),
        ]
    if frame and "source" in panes:
        top += [
            _format_rule(frame.source_file or "source", width),
            *views.format_source(frame, _SOURCE_HEIGHT),
        ]
    if frame and panes:
        top += _format_frame_panes(frame, views.find_matching_frame(frame, before), layout)
    if position and "x86" in panes:
        available_height = layout.height - _PROMPT_ROWS - len(top) - len(bottom) - 1
        code = views.format_codelet(
            position.codelet, position, layout.syntax, min(max(available_height, 3), layout.height // 3)
        )
        top += [_format_rule(position.title, width), *code]
    rows = [views.truncate_row(row, width) for row in top + bottom]
    return _label_first_rule(rows, f" model {snapshot.model} ") if snapshot.model else rows


def _label_first_rule(rows: list[Row], label: str) -> list[Row]:
    """Return `rows` with `label` near the end of the first rule that is long enough."""
    for number, row in enumerate(rows):
        if row and row[-1].role is Role.ADDRESS and row[-1].text.endswith("-" * (len(label) + 4)):
            rule = Span(Role.ADDRESS, f"{row[-1].text[: -len(label) - 2]}{label}--")
            return [*rows[:number], [*row[:-1], rule], *rows[number + 1 :]]
    return rows


def _wrap_headline(format_headline: Row, width: int) -> list[Row]:
    if (
        views.measure_width(format_headline) <= width
        or len(format_headline) < 2
        or format_headline[1].text == "."
    ):
        return views.wrap_row(format_headline, width)
    reason, location = (
        Span(Role.HEADING, format_headline[0].text + ","),
        create_plain_span(format_headline[1].text.lstrip(", ")),
    )
    return [*views.wrap_row([reason], width), *views.wrap_row([location], width)]


def _format_notes(notes: Sequence[str], width: int) -> list[Row]:
    """Return the latest `notes` that fit whole in _MAX_NOTE_LINES. The last note is always included."""
    rows: list[Row] = []
    for shown_count, note in enumerate(reversed(notes)):
        lines = views.wrap_row([Span(Role.CHANGED, note)], width)
        if rows and len(rows) + len(lines) > _MAX_NOTE_LINES:
            omitted = format_count(len(notes) - shown_count, "earlier note")
            return [format_comment(f"({omitted} omitted)"), *rows]
        rows = lines + rows
    return rows


def _format_frame_panes(frame: Frame, before: Frame | None, layout: Layout) -> list[Row]:
    """Return the bytecodes of `frame` on the left, and its operand stack and locals on the right."""
    panes = layout.panes
    has_left = "bytecodes" in panes and bool(frame.bytecodes)
    has_right = "stack" in panes or "locals" in panes
    left_width = layout.width * 52 // 100 if has_right else layout.width
    right_width = layout.width - (left_width + 2 if has_left else 0)
    height = max(_FRAME_HEIGHT * layout.height // 40, 5)

    right: list[Row] = []
    operands, locals_ = views.format_operands(frame, before), views.format_locals(frame, before)
    if "stack" in panes:
        available_height = max(height - 1 - len(locals_), height // 2) if "locals" in panes else height
        right += [
            _format_rule("operand stack, top first", right_width),
            *_limit_rows(operands, available_height, "frame"),
        ]
    if "locals" in panes:
        right += [
            _format_rule("locals", right_width),
            *_limit_rows(locals_, max(height - len(right), 2), "frame"),
        ]
    if not has_left:
        return right
    left = [_format_rule(frame.method, left_width), *views.format_bytecode_window(frame, before, height)]
    return views.join_columns(left, right, left_width)

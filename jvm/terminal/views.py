"""Pure functions from snapshots to rows. Given an earlier snapshot, they mark what has changed since."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, zip_longest
from operator import itemgetter

from asm.codelet import Codelet
from asm.listing_text import Role, Row, Span, render_listing
from asm.syntax import Syntax
from jvm.debugger.code_map import get_listing_lines
from jvm.debugger.snapshot import Bytecode, Frame, Position, Register, Slot, Snapshot
from jvm.inspect.text import create_plain_span, create_span, format_comment, format_table
from templates.kinds import PRIMITIVES

_ARROW, _NO_ARROW = Span(Role.CURRENT, "=>"), create_plain_span("  ")
_PRIMITIVES = {kind.name for kind in PRIMITIVES}
_FRAME_REGISTERS = ("r13", "r14", "rsp", "rbp", "r15", "rflags")
_COLLECTOR_REGISTERS = ("r12", "r13", "r14", "r15", "rsp", "rflags")
_MIN_WRAPPED_COLUMN = 20


def measure_width(row: Row) -> int:
    """Return the number of characters in `row`."""
    return sum(len(piece.text) for piece in row)


def truncate_row(row: Row, width: int, *, pad: bool = False) -> Row:
    """Limit `row` to `width` characters, ending in "..." if it is longer.

    With `pad`, fill a shorter one with spaces.
    """
    if (padding := width - measure_width(row)) >= 0:
        return [*row, create_plain_span(" " * padding)] if pad else row
    spans, available_width = [], max(width - 3, 0)
    for role, text in row:
        spans.append(Span(role, text[:available_width]))
        available_width -= len(spans[-1].text)
    return [*spans, create_plain_span("...")]


def wrap_row(row: Row, width: int) -> list[Row]:
    """Break `row` between words into lines of at most `width` characters. Only a longer word is split.

    The further lines start below the row's last column if that leaves enough space, and otherwise at an indent of 2.
    """
    if measure_width(row) <= width:
        return [row]
    text, last_column = "".join(piece.text for piece in row), measure_width(row[:-1])
    space_needed = max(_MIN_WRAPPED_COLUMN, *map(len, text[last_column:].split(" ")))
    indent = " " * (last_column if 2 < last_column <= width - space_needed else 2)
    roles = [role for role, piece in row for _ in piece]
    lines: list[Row] = []
    start = 0
    wrapper = textwrap.TextWrapper(
        width, subsequent_indent=indent, break_on_hyphens=False, expand_tabs=False, replace_whitespace=False
    )
    for line in wrapper.wrap(text):
        content = line.removeprefix(indent) if lines else line
        start = text.index(content, start)
        run_count = groupby(zip(roles[start:], content, strict=False), key=itemgetter(0))
        spans = [Span(role, "".join(character for _, character in run)) for role, run in run_count]
        lines.append([create_plain_span(indent), *spans] if lines else spans)
        start += len(content)
    return lines


def join_columns(left: Iterable[Row], right: Iterable[Row], left_width: int) -> list[Row]:
    """Return rows that have `left` in the first `left_width` characters, followed by `right`."""
    pairs = zip_longest(left, right, fillvalue=Row())
    return [
        [*truncate_row(one, left_width, pad=True), create_plain_span("  "), *other]
        if other
        else truncate_row(one, left_width)
        for one, other in pairs
    ]


def _select_window(index: int, length: int, height: int, first: int = 0) -> range:
    """Return at most `height` of the indexes from `first` to `length`, with a third of them before `index`."""
    start = max(min(index - height // 3, length - height), first)
    return range(start, min(start + height, length))


def _create_change_span(has_changed: bool, text: str, role: Role = Role.ANNOTATION) -> Span:
    return Span(Role.CHANGED if has_changed else role, text)


def _create_change_marker(has_changed: bool) -> Span:
    return Span(Role.CHANGED, "* ") if has_changed else create_plain_span("  ")


def find_matching_frame(frame: Frame, before: Snapshot | None) -> Frame | None:
    """Return the frame in `before` that runs the method of `frame` at the same address, or None."""
    return next(
        (f for f in (before.frames if before else ()) if (f.fp, f.method) == (frame.fp, frame.method)), None
    )


def format_headline(snapshot: Snapshot, frame: Frame | None = None) -> Row:
    frame = frame or snapshot.frame
    location = f"at {frame.source_location}" if frame else "in the VM" if snapshot.thread else ""
    if location:
        location += f", thread {snapshot.thread}"
    if not snapshot.reason:
        return [Span(Role.HEADING, location[:1].upper() + location[1:])]
    return [Span(Role.HEADING, snapshot.reason), create_plain_span(f", {location}" if location else ".")]


def format_source(frame: Frame, height: int = 3) -> list[Row]:
    """Return `height` source lines around the current line of `frame`, or the reason why there are none."""
    if not 0 < frame.line <= len(frame.source):
        has_line = frame.source_file and frame.line > 0
        reason = (
            f"{frame.source_file} was not found; --sourcepath says where to look"
            if has_line
            else "no line numbers"
        )
        return [format_comment("   a native method" if frame.is_native else f"   {reason}")]
    rows = []
    for index in _select_window(frame.line - 1, len(frame.source), height):
        is_current = index + 1 == frame.line
        text = Span(Role.CURRENT if is_current else Role.PLAIN, f"  {frame.source[index]}".rstrip())
        rows.append([_ARROW if is_current else _NO_ARROW, Span(Role.ADDRESS, f"{index + 1:4}"), text])
    return rows


def format_bytecode(bytecode: Bytecode, role: Role = Role.MNEMONIC) -> Row:
    meaning = bytecode.short_meaning
    operands = f" {bytecode.operands}" if bytecode.operands else ""
    return [
        Span(role, bytecode.mnemonic),
        create_plain_span(operands),
        Span(Role.ANNOTATION, (f" {meaning}" if meaning else "")),
    ]


def format_bytecode_window(frame: Frame, before: Frame | None = None, height: int = 8) -> list[Row]:
    """Return `height` bytecodes around the current one of `frame`, marking those rewritten since `before`."""
    current = next((n for n, bytecode in enumerate(frame.bytecodes) if bytecode.bci == frame.bci), 0)
    rows = []
    for index in _select_window(current, len(frame.bytecodes), height):
        bytecode = frame.bytecodes[index]
        has_changed = before is not None and before.bytecodes[index : index + 1] != (bytecode,)
        role = Role.CHANGED if has_changed else Role.CURRENT if index == current else Role.MNEMONIC
        code = bytecode.code[:3].hex(" ") + ("+" if len(bytecode.code) > 3 else "")
        margin = [
            _ARROW if index == current else _NO_ARROW,
            Span(Role.ADDRESS, f"{bytecode.bci:4}"),
            create_plain_span(" "),
        ]
        rows.append(
            [
                *margin,
                Span(Role.BYTES, f"{code:9}"),
                _create_change_span(has_changed, "*" if has_changed else " "),
                *format_bytecode(bytecode, role),
            ]
        )
    return rows


def _get_simple_type_name(slot: Slot) -> str:
    return slot.type.rpartition(".")[2]


def _has_changed(slot: Slot, earlier: Sequence[Slot] | None) -> bool:
    """Return whether `slot` differs from the `earlier` slots.

    A value that only moves between rax and the stack has not changed.
    """
    return earlier is not None and not any(
        (old.index, old.text) == (slot.index, slot.text) for old in earlier
    )


def format_operands(frame: Frame, before: Frame | None = None) -> list[Row]:
    """Return the operand stack of `frame`, top first."""
    rows = []
    for slot in reversed(frame.operands):
        has_changed = _has_changed(slot, before and before.operands)
        location = (
            Span(Role.PHASE, f"{slot.name:4} ")
            if slot.address is None
            else Span(Role.ADDRESS, f"{slot.index:<5}")
        )
        rows.append(
            [
                _create_change_marker(has_changed),
                location,
                Span(Role.COMMENT, (f"{slot.type:3} " if slot.type else "")),
                _create_change_span(has_changed, slot.text),
            ]
        )
    return rows or [format_comment("  empty")]


def format_locals(frame: Frame, before: Frame | None = None) -> list[Row]:
    rows = []
    for slot in frame.locals:
        if slot.type:
            has_changed = _has_changed(slot, before and before.locals)
            declaration = [
                Span(Role.COMMENT, f"{_get_simple_type_name(slot)} "),
                Span(Role.LABEL, (f"{slot.name} " if slot.name else "")),
            ]
            rows.append(
                [
                    _create_change_marker(has_changed),
                    Span(Role.ADDRESS, f"{slot.index:<2} "),
                    *declaration,
                    create_plain_span("= "),
                    _create_change_span(has_changed, slot.text),
                ]
            )
    return rows or [format_comment("  none")]


@lru_cache(maxsize=64)
def _render_listing(codelet: Codelet, syntax: Syntax) -> list[Row]:
    return list(render_listing(get_listing_lines(codelet, syntax)))


def format_codelet(
    codelet: Codelet, position: Position | None, syntax: Syntax = Syntax.ATT, height: int = 0
) -> list[Row]:
    """Return `height` rows of the listing of `codelet` around `position`, or all of them if `height` is 0."""
    rows, address = _render_listing(codelet, syntax), f"{position.rip:#010x}:" if position else None
    current = next((n for n, row in enumerate(rows) if row and row[0].text.strip() == address), -1)
    first, shown_rows = 0, []
    if position and position.is_at_entry:  # the preceding rows are other entries, which have not run
        first = next(
            (n + 1 for n in reversed(range(current)) if rows[n] and rows[n][0].role is Role.ADDRESS), 0
        )
    for index in _select_window(current, len(rows), height, first) if height else range(len(rows)):
        row = rows[index]
        if index == current and position:
            code = [
                Span(Role.CURRENT, text) if role in (Role.MNEMONIC, Role.OPERANDS) else Span(role, text)
                for role, text in row
            ]
            outcome = {None: "", True: "  (will jump)", False: "  (will not jump)"}[position.will_jump]
            shown_rows.append(
                [_ARROW, Span(Role.ADDRESS, row[0].text[1:]), *code[1:], Span(Role.CURRENT, outcome)]
            )
        else:
            shown_rows.append([create_plain_span(" "), *row] if row else [])
    return shown_rows


def _format_register(register: Register, before: Snapshot | None, width: int) -> Row:
    earlier = before.register(register.name) if before else None
    has_changed = earlier is not None and (
        earlier.bits != register.bits or (register.meaning and not earlier.meaning)
    )
    bits = f" {register.bits:#x}"
    name = "flags" if register.name == "rflags" else register.name
    meaning = (
        _create_change_span(bool(has_changed), register.meaning)
        if register.meaning
        else Span(Role.COMMENT, "(not in use)")
    )
    row = [
        _create_change_marker(bool(has_changed)),
        Span(Role.LABEL, f"{name:3}"),
        create_plain_span(" = "),
        meaning,
    ]
    return [*truncate_row(row, width - len(bits), pad=True), Span(Role.ADDRESS, bits)]


def format_registers(
    snapshot: Snapshot, before: Snapshot | None = None, width: int = 100, *, in_use: bool = False
) -> list[Row]:
    """Return a row per register.

    With `in_use`, only those that have a meaning, and the frame's registers in two columns.
    """
    if not in_use:
        return [_format_register(register, before, width) for register in snapshot.registers]
    fixed_names = _COLLECTOR_REGISTERS if snapshot.collection else _FRAME_REGISTERS
    scratch_registers = [r for r in snapshot.registers if r.meaning and r.name not in (*fixed_names, "rip")]
    half_width = (width - 2) // 2
    frame_register_rows = [
        _format_register(r, before, half_width) for name in fixed_names if (r := snapshot.register(name))
    ]
    return [
        *(_format_register(r, before, width) for r in scratch_registers),
        *join_columns(frame_register_rows[::2], frame_register_rows[1::2], width - 2 - half_width),
    ]


def format_frame(frame: Frame, width: int = 100) -> list[Row]:
    """Return every slot of `frame`, from the highest address down."""

    def format_cells(slot: Slot, name: str) -> tuple[str, ...]:
        location = f"{slot.address:#x}" if slot.address else slot.name
        offset = f"rbp{slot.address - frame.fp:+}" if slot.address else "cached"
        return (
            location,
            offset,
            name,
            f"{slot.bits:#x}",
            f"{slot.type} {slot.text}" if slot.type in _PRIMITIVES else slot.text,
        )

    rows = [format_cells(slot, f"local {slot.index} {slot.name}") for slot in frame.locals]
    rows += [format_cells(slot, slot.name) for slot in frame.fixed]
    rows += [format_cells(slot, f"operand {slot.index}") for slot in frame.operands]
    roles = (Role.ADDRESS, Role.ADDRESS, Role.LABEL, Role.BYTES, Role.ANNOTATION)
    title = [Span(Role.HEADING, f"Frame of {frame.source_location}")]
    return [line for row in (title, *format_table(roles, rows, indent=0)) for line in wrap_row(row, width)]


def format_backtrace(frames: Sequence[Frame], has_more: bool = False, selected: int = 0) -> Iterator[Row]:
    """Yield a row for each of `frames`, with an arrow at the index `selected`."""
    for number, frame in enumerate(frames):
        role = Role.COMMENT if frame.is_library else Role.PLAIN
        instruction = format_bytecode(bytecode) if (bytecode := frame.bytecode) else []
        margin = [_ARROW if number == selected else _NO_ARROW, Span(Role.LABEL, f" #{number:<2} ")]
        row = [*margin, create_span(role, frame.source_location)]
        yield [*row, create_plain_span("  "), *instruction] if instruction and not frame.is_library else row
    if has_more:
        yield format_comment(f"   and more; `bt {4 * len(frames)}` shows them")
    if not frames:
        yield format_comment("No Java method is running.")

"""Format a listing as rows of text. Each span has a role, by which a terminal or a web page colors it.

    retry:
                    ;; a_phase
      0x50001000:   | mov    0x8(%rbx),%rax        ; Struct.field
      0x50001004:   | jne    0x50001000            ; retry
      0x50001006:   ret

A vertical bar marks the instructions of each phase.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from asm.codelet import Phase
from asm.listing import Line
from asm.listing_source import SourceLine

_BAR = "| "
_MNEMONIC_WIDTH = 6
_INSTRUCTION_WIDTH = 42  # including the bars; annotations start at this column


class Role(Enum):
    PLAIN = auto()
    HEADING = auto()
    COMMENT = auto()
    LABEL = auto()
    PHASE = auto()
    ADDRESS = auto()
    BYTES = auto()
    MNEMONIC = auto()
    OPERANDS = auto()
    ANNOTATION = auto()
    SOURCE = auto()
    LOCATION = auto()
    CURRENT = auto()
    CHANGED = auto()


class Span(NamedTuple):
    role: Role
    text: str


Row = list[Span]


def format_plain_text(rows: Iterable[Row]) -> str:
    return "".join("".join([span.text for span in row]) + "\n" for row in rows)


def render_listing(
    lines: Sequence[Line], *, show_bytes: bool = False, source: Mapping[int, list[SourceLine]] | None = None
) -> Iterator[Row]:
    """Yield the rows for `lines`, which are all of a codelet's lines or a slice of them.

    `show_bytes` adds the machine code, and `source` maps addresses to the Python lines to show above them.
    """
    bytes_width = 3 * max((len(line.code) for line in lines), default=0) + 1 if show_bytes else 0
    shown_phases: list[Phase] = []
    for index, line in enumerate(lines):
        previous_line = lines[index - 1] if index else None
        next_line = lines[index + 1] if index + 1 < len(lines) else None
        margin = _format_margin(line, bytes_width)
        indent = Span(Role.PLAIN, " " * _get_width(margin))

        if previous_line and line.is_out_of_line and not previous_line.is_out_of_line:
            yield []
            yield [Span(Role.COMMENT, ";; Out of line: the rare cases.")]
        for label in line.labels:
            yield [Span(Role.LABEL, f"{label}:")]

        # A phase of a single instruction is shown as an annotation, without a bar.
        continued_depth = _count_shared_phases(previous_line, line)
        depth = max(continued_depth, _count_shared_phases(line, next_line))
        source_lines = list((source or {}).get(line.address, ()))
        for level, phase in enumerate(line.phases[continued_depth:depth], continued_depth):
            # The line that calls a macro goes above its name, and the macro's own lines below.
            while source_lines and source_lines[0].function != phase:
                yield [indent, *_format_source_line(source_lines.pop(0), level)]
            suffix = ", continued" if any(phase is earlier for earlier in shown_phases) else ""
            shown_phases.append(phase)
            yield [indent, *_format_bars(level), Span(Role.PHASE, f";; {phase}{suffix}")]
        for source_line in source_lines:
            yield [indent, *_format_source_line(source_line, depth)]
        yield margin + _format_instruction(line, depth)


def _count_shared_phases(first: Line | None, second: Line | None) -> int:
    """Return the number of macro expansions that contain both `first` and `second`."""
    if not first or not second or first.is_out_of_line != second.is_out_of_line:
        return 0
    return sum(one is other for one, other in zip(first.phases, second.phases, strict=False))


def _format_margin(line: Line, bytes_width: int) -> Row:
    row = [Span(Role.ADDRESS, f"  {line.address:#010x}:   ")]
    if bytes_width:
        row.append(Span(Role.BYTES, line.code.hex(" ").ljust(bytes_width)))
    return row


def _format_bars(depth: int) -> Row:
    return [Span(Role.PHASE, _BAR * depth)] if depth else []


def _format_instruction(line: Line, depth: int) -> Row:
    row = _format_bars(depth)
    if line.operands:
        row += Span(Role.MNEMONIC, f"{line.mnemonic:{_MNEMONIC_WIDTH}} "), Span(Role.OPERANDS, line.operands)
    else:
        row.append(Span(Role.MNEMONIC, line.mnemonic))

    phases, names = ": ".join(line.phases[depth:]), ", ".join(line.annotations)
    if phases or names:
        row += _create_padding(_get_width(row)), Span(Role.ANNOTATION, "; ")
    if phases:
        row.append(Span(Role.PHASE, f"{phases}: " if names else phases))
    if names:
        row.append(Span(Role.ANNOTATION, names))
    return row


def _format_source_line(source: SourceLine, depth: int) -> Row:
    row = [*_format_bars(depth), Span(Role.SOURCE, f"{'>' * (source.depth + 1)} {source.text}")]
    return [*row, _create_padding(_get_width(row)), Span(Role.LOCATION, f"({source.path}:{source.number})")]


def _create_padding(column: int) -> Span:
    return Span(Role.PLAIN, " " * max(2, _INSTRUCTION_WIDTH - column))


def _get_width(row: Row) -> int:
    return sum(len(span.text) for span in row)

"""The text of `hotplate trace`: one line per step."""

from __future__ import annotations

from asm.listing_text import Role, Row, Span
from asm.syntax import Syntax
from jvm.debugger.code_map import get_listing_lines
from jvm.debugger.snapshot import Bytecode, Frame, Position, Snapshot
from jvm.inspect.text import create_plain_span
from jvm.terminal.views import format_bytecode, measure_width

_STACK_COLUMN, _REGISTER_COLUMN = 44, 54


class TraceView:
    """Formats consecutive snapshots."""

    def __init__(self, *, with_x86: bool = False, syntax: Syntax = Syntax.ATT) -> None:
        self._with_x86, self._syntax = with_x86, syntax
        self._before: Snapshot | None = None
        self._frame_id: int | None = None  # of the last bytecode

    def format_step(self, snapshot: Snapshot) -> list[Row]:
        """Return the rows of the instruction that has led to `snapshot`, and of the bytecode that runs next."""
        before, self._before = self._before, snapshot
        rows = []
        if self._with_x86 and before and before.position:
            rows.append(_format_instruction_row(before.position, before, snapshot, self._syntax))
        rows += [[Span(Role.PHASE, f"        ; {note}")] for note in snapshot.notes]
        frame, position = snapshot.frame, snapshot.position
        if frame and position and position.is_at_entry and (bytecode := frame.bytecode):
            if frame.id != self._frame_id:
                title = Span(Role.HEADING, frame.method + frame.descriptor)
                rows.append([title, create_plain_span(f", thread {snapshot.thread}")])
            self._frame_id = frame.id
            rows.append(_format_bytecode_row(frame, bytecode))
        return rows


def _pad_to_column(row: Row, column: int) -> Row:
    return [*row, create_plain_span(" " * max(column - measure_width(row), 1))]


def _format_bytecode_row(frame: Frame, bytecode: Bytecode) -> Row:
    stack = ", ".join(slot.text + (f" in {slot.name}" if slot.name else "") for slot in frame.operands)
    locals_ = "".join(f"  {slot.name or slot.index}={slot.text}" for slot in frame.locals if slot.type)
    code = [Span(Role.ADDRESS, f"{frame.bci:6}  "), *format_bytecode(bytecode)]
    return [
        *_pad_to_column(code, _STACK_COLUMN),
        Span(Role.OPERANDS, f"[{stack}]"),
        Span(Role.COMMENT, locals_),
    ]


def _format_instruction_row(position: Position, before: Snapshot, after: Snapshot, syntax: Syntax) -> Row:
    line = next(line for line in get_listing_lines(position.codelet, syntax) if line.address == position.rip)
    text = f" {line.operands}" if line.operands else ""
    row = [
        Span(Role.ADDRESS, f"        {line.address:#x}  "),
        Span(Role.MNEMONIC, line.mnemonic.ljust(6 if text else 0)),
        create_plain_span(text),
    ]
    changes = [
        f"{new.name} = {new.meaning}"
        for old, new in zip(before.registers, after.registers, strict=False)
        if new.meaning
        and new.name not in ("rip", "rflags", "rsp")
        and (old.bits != new.bits or not old.meaning)
    ]
    if changes and line.mnemonic not in ("jmp", "call"):
        return [*_pad_to_column(row, _REGISTER_COLUMN), Span(Role.ANNOTATION, "; ".join(changes))]
    return (
        [*_pad_to_column(row, _REGISTER_COLUMN), Span(Role.COMMENT, f"; {', '.join(line.annotations)}")]
        if line.annotations
        else row
    )

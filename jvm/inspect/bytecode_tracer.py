"""-XX:+TraceBytecodes: print a line for each bytecode before it runs."""

from __future__ import annotations

from asm.listing_text import Role, Row, Span
from jvm.inspect.metadata import format_bytecode_parts
from jvm.inspect.terminal import print_rows
from jvm.inspect.text import create_span
from jvm.oops.method import Method
from jvm.runtime.frames import JavaFrame
from jvm.runtime.scheduler import Scheduler
from jvm.runtime.threads import JavaThread
from templates.bytecodes import Op

_INVOKE_OPCODES = {op.value for op in Op if op.name.startswith("INVOKE")}
_MAX_BUFFERED_ROWS = 1000


class BytecodeTracer:
    """A callback for each bytecode. It starts to print at bytecode number `first_number`, counted from 1."""

    def __init__(self, scheduler: Scheduler, first_number: int) -> None:
        self._scheduler = scheduler
        self._first_number = first_number
        self._bytecode_count = 0
        self._activation: tuple[Method, int] | None = None
        self._thread_numbers: dict[JavaThread, int] = {}
        self._prefix = ""
        self._instruction_cache: dict[tuple[Method, int, int], Row] = {}
        self._rows: list[Row] = []

    def __call__(self, frame: JavaFrame) -> None:
        self._bytecode_count += 1
        if self._bytecode_count < self._first_number:
            return
        method, bcp = frame.method, frame.bcp
        if (method, frame.fp) != self._activation:
            self._activation = method, frame.fp
            thread_number = self._thread_numbers.setdefault(
                self._scheduler.current_thread, len(self._thread_numbers) + 1
            )
            self._prefix = f"[{thread_number}] "
            self._rows += (
                [],
                [Span(Role.ADDRESS, self._prefix), create_span(Role.HEADING, method.external_name)],
            )

        opcode = frame.universe.memory.u8[bcp]
        if not (text := self._instruction_cache.get((method, bcp, opcode))):
            text = self._instruction_cache[method, bcp, opcode] = _format_instruction(method, frame.bci)
        self._rows.append([Span(Role.ADDRESS, f"{self._prefix}{self._bytecode_count:9}"), *text])
        # The callee of an invoke may print, and its output must follow this row.
        if opcode in _INVOKE_OPCODES or len(self._rows) > _MAX_BUFFERED_ROWS:
            self.flush()

    def flush(self) -> None:
        """Print the buffered rows."""
        if self._rows:
            rows, self._rows = self._rows, []
            print_rows(rows)


def _format_instruction(method: Method, bci: int) -> Row:
    mnemonic, operands, annotation = format_bytecode_parts(method, bci)
    optional_parts = ((Role.OPERANDS, operands), (Role.ANNOTATION, annotation))
    optional_spans = [Span(role, f" {text}") for role, text in optional_parts if text]
    return [Span(Role.PLAIN, f"  {bci:4}  "), Span(Role.MNEMONIC, mnemonic), *optional_spans]

"""Evaluate the conditions of breakpoints, without taking a snapshot."""

from __future__ import annotations

import re
from functools import partial

from jvm.debugger.breakpoints import Breakpoint
from jvm.debugger.capture import Capture, find_innermost_frame
from jvm.debugger.errors import DebuggerError
from jvm.debugger.evaluation_context import EvaluationContext, LazyFrame
from jvm.debugger.expression_syntax import Node
from jvm.debugger.expressions import Evaluator, parse_text
from jvm.debugger.machine import Halt, Machine
from jvm.debugger.snapshot import Frame
from jvm.debugger.template_state import TemplateState
lazy from jvm.debugger.session import Session


def split_condition(text: str) -> tuple[str, str]:
    """Return the parts of `text` before and after the word `if`. Raise DebuggerError if nothing follows it."""
    subject, *conditions = re.split(r"(?:^|\s+)if(?=[\s(]|$)", text.strip(), maxsplit=1)
    if conditions and not conditions[0].strip():
        raise DebuggerError("a condition is missing after `if`")
    return subject, "".join(conditions).strip()


class Conditions:
    def __init__(self, session: Session, machine: Machine, capture: Capture) -> None:
        self._session, self._machine, self._capture = session, machine, capture
        self._trees: dict[str, Node] = {}

    def parse(self, condition: str) -> Node:
        """Return the tree of `condition`. Raise DebuggerError if it is malformed."""
        if condition not in self._trees:
            self._trees[condition] = parse_text(condition, self._session.names)
        return self._trees[condition]

    def test(self, breakpoint: Breakpoint, template_state: TemplateState) -> bool:
        """Return the value of the condition of `breakpoint` in the innermost frame, or raise DebuggerError."""
        machine, capture = self._machine, self._capture
        frame: Frame | LazyFrame | None = None
        if java_frame := find_innermost_frame(machine.vm, machine.registers):
            capture_frame = partial(capture.capture_frame, java_frame, machine.registers, template_state)
            if machine.registers and machine.halt is Halt.BYTECODE:
                find_local = partial(capture.find_local, java_frame, template_state.bci)
                frame = LazyFrame(java_frame.fp, find_local, capture_frame)
            else:
                frame = capture_frame()
        context = EvaluationContext(self._session, frame, machine.registers, breakpoint.get_variables())
        return Evaluator(context).test(self.parse(breakpoint.condition), "a condition")

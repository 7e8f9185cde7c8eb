"""The rows for the displays and the exception steps of a stop."""

from __future__ import annotations

from collections.abc import Iterable

from asm.listing_text import Role, Row, Span
from jvm.debugger.displays import Display
from jvm.debugger.exception_steps import ExceptionStep
from jvm.inspect.text import create_plain_span, create_span
from jvm.terminal.views import wrap_row


def format_displays(displays: Iterable[Display], width: int) -> list[Row]:
    rows = []
    for number, expression, variable, error in displays:
        value = Span(Role.ANNOTATION, variable.text) if variable else create_span(Role.COMMENT, f"({error})")
        rows += wrap_row(
            [Span(Role.LABEL, f"{number}: "), create_plain_span(f"{expression} = "), value], width
        )
    return rows


def format_exception_steps(steps: Iterable[ExceptionStep], width: int) -> list[Row]:
    rows = ([Span(Role.LABEL, f"{step.verb:9}"), create_plain_span(step.description)] for step in steps)
    return [line for row in rows for line in wrap_row(row, width)]

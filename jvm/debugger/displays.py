"""The expressions that are evaluated at every stop."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import NamedTuple

from jvm.debugger.errors import DebuggerError
lazy from jvm.debugger.variables import Variable


class Display(NamedTuple):
    """The value of a displayed expression at one stop."""

    number: int
    expression: str
    variable: Variable | None  # None if it has no value here
    error: str  # why it has none


class Displays:
    def __init__(self) -> None:
        self._expressions: dict[int, str] = {}  # by number
        self._last_number = 0

    def add(self, expression: str) -> int:
        """Add `expression`, and return its number."""
        self._last_number += 1
        self._expressions[self._last_number] = expression
        return self._last_number

    def delete(self, numbers: Collection[int]) -> None:
        """Delete the displays in `numbers`, or all if it is empty. Raise DebuggerError if one does not exist."""
        if unknown_numbers := [number for number in numbers if number not in self._expressions]:
            raise DebuggerError(f"there is no display {unknown_numbers[0]}; `display` lists them")
        self._expressions = {n: text for n, text in self._expressions.items() if numbers and n not in numbers}

    def evaluate_all(self, evaluate: Callable[[str], Variable]) -> tuple[Display, ...]:
        """Return what `evaluate` gives for each expression."""
        displays = []
        for number, expression in self._expressions.items():
            try:
                displays.append(Display(number, expression, evaluate(expression), ""))
            except DebuggerError as error:
                displays.append(Display(number, expression, None, str(error)))
        return tuple(displays)

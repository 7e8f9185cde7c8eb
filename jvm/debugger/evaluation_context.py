"""What an expression is evaluated in: a frame, the registers, and the names that a hit adds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from jvm.debugger.expression_syntax import Member, Selector
from jvm.debugger.snapshot import Frame, Slot
from jvm.debugger.values import Value
lazy from jvm.debugger.session import Session


class LazyFrame:
    """A frame that is captured only if an expression needs more than its locals by name."""

    def __init__(
        self, fp: int, find_local: Callable[[str], Slot | None], capture: Callable[[], Frame]
    ) -> None:
        self.fp, self.local, self._capture = fp, find_local, capture

    @cached_property
    def _frame(self) -> Frame:
        return self._capture()

    @property
    def method(self) -> str:
        return self._frame.method

    @property
    def locals(self) -> tuple[Slot, ...]:
        return self._frame.locals

    @property
    def fixed(self) -> tuple[Slot, ...]:
        return self._frame.fixed

    @property
    def operands(self) -> tuple[Slot, ...]:
        return self._frame.operands


class EvaluationContext(NamedTuple):
    session: Session
    frame: Frame | LazyFrame | None
    registers: Mapping[str, int]
    variables: Mapping[str, Value] = {}  # such as $new


class Selectors:
    """The selectors of a name that have not been applied yet."""

    def __init__(self, selectors: Iterable[Selector]) -> None:
        self._remaining = list(selectors)[::-1]

    def peek(self) -> Selector | None:
        return self._remaining[-1] if self._remaining else None

    def pop(self) -> Selector | None:
        return self._remaining.pop() if self._remaining else None

    @property
    def member_name(self) -> str:
        """The name in the next selector if that is `.name`, and otherwise ""."""
        return selector.name if isinstance(selector := self.peek(), Member) else ""

    def accept_member(self, name: str) -> bool:
        """Consume the next selector if it selects the member `name`."""
        return self.member_name == name and self.pop() is not None

"""The TemplateTable: for each bytecode, the function that generates its machine code."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from templates.bytecodes import Op
from templates.interp_masm import Masm


@dataclass(frozen=True)
class Template:
    function: Callable[..., None]
    arguments: tuple[object, ...] = ()

    def generate(self, a: Masm) -> None:
        self.function(a, *self.arguments)

    @property
    def description(self) -> str:
        return (self.function.__doc__ or "").partition("\n")[0]


TEMPLATE_TABLE: dict[Op, Template] = {}
_current_table: ContextVar[dict[Op, Template]] = ContextVar("current_table")


@contextmanager
def collect_templates() -> Iterator[dict[Op, Template]]:
    """Yield a new table, in which `template` and `family` register instead of in TEMPLATE_TABLE."""
    token = _current_table.set({})
    try:
        yield _current_table.get()
    finally:
        _current_table.reset(token)


def _register_template(op: Op, template: Template) -> None:
    if not isinstance(op, Op):
        raise TypeError(f"{op!r} is no bytecode; name one as in @template(Op.IADD)")
    _current_table.get(TEMPLATE_TABLE)[op] = template


def template(*ops: Op) -> Callable[[Callable[[Masm], None]], Callable[[Masm], None]]:
    """Return a decorator that registers a function as the generator of each bytecode in `ops`."""

    def register(function: Callable[[Masm], None]) -> Callable[[Masm], None]:
        for op in ops:
            _register_template(op, Template(function))
        return function

    return register


def family[T](members: Mapping[Op, T]) -> Callable[[Callable[[Masm, T], None]], Callable[[Masm, T], None]]:
    """Return a decorator that registers a function as the generator of each bytecode in `members`.

    The function receives the bytecode's value in `members` as its second argument.
    """

    def register(function: Callable[[Masm, T], None]) -> Callable[[Masm, T], None]:
        for op, argument in members.items():
            _register_template(op, Template(function, (argument,)))
        return function

    return register

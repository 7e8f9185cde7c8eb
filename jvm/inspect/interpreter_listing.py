"""The interpreter's listing, in the format of HotSpot's -XX:+PrintInterpreter."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, takewhile

from asm.code_cache import CodeCache
from asm.codelet import Codelet
from asm.listing import Line, list_codelet
from asm.listing_source import select_source_lines
from asm.listing_text import Role, Row, Span, render_listing
from asm.memory import K, Memory
from asm.syntax import Syntax
from jvm.inspect.terminal import print_rows
from templates import template_table
from templates.interp_masm import Masm
from templates.interpreter import Interpreter

_SEPARATOR = [Span(Role.PLAIN, "-" * 70)]


@dataclass(frozen=True)
class ListingOptions:
    syntax: Syntax = Syntax.ATT
    show_bytes: bool = False
    show_source: bool = False  # requires an interpreter generated with record_origins


_DEFAULT_OPTIONS = ListingOptions()


def print_interpreter(
    interpreter: Interpreter, options: ListingOptions = _DEFAULT_OPTIONS, memory: Memory | None = None
) -> None:
    """Print the preamble and every codelet of `interpreter`. If `memory` is given, read the code from it."""
    code = interpreter.code
    print_rows(
        chain(
            _format_preamble(code), *(format_codelet(codelet, options, memory) for codelet in code.codelets)
        )
    )


def print_codelets(
    codelets: Iterable[Codelet], options: ListingOptions = _DEFAULT_OPTIONS, memory: Memory | None = None
) -> None:
    """Print the listings of `codelets`. If `memory` is given, read the code from it."""
    print_rows(row for codelet in codelets for row in format_codelet(codelet, options, memory))


def format_codelet(codelet: Codelet, options: ListingOptions, memory: Memory | None = None) -> Iterator[Row]:
    code = memory.read(codelet.start, len(codelet.code)) if memory else None
    lines = list_codelet(codelet, options.syntax, code)
    source = select_source_lines(map(_remove_common_origins, lines)) if options.show_source else None
    yield _SEPARATOR
    yield [Span(Role.HEADING, _format_header(codelet))]
    yield []
    if codelet.description:
        yield [Span(Role.COMMENT, f";; {codelet.description}")]
    yield from render_listing(lines, show_bytes=options.show_bytes, source=source)
    yield []


def _remove_common_origins(line: Line) -> Line:
    """Return `line` without the origins that all templates share: the template table and `Masm.transition`."""
    origins = (origin for origin in line.origins if origin.file != template_table.__file__)
    return line._replace(
        origins=tuple(takewhile(lambda origin: origin.function != Masm.transition.__name__, origins))
    )


def _format_header(codelet: Codelet) -> str:
    bytecode = "" if codelet.number is None else f"{codelet.number} {codelet.name}  "
    return (
        f"{codelet.name}  {bytecode}[{codelet.start:#018x}, {codelet.end:#018x}]  {len(codelet.code)} bytes"
    )


def _format_preamble(code: CodeCache) -> Iterator[Row]:
    used_bytes, total_bytes = sum(len(codelet.code) for codelet in code.codelets), code.end - code.start
    yield _SEPARATOR
    yield [Span(Role.HEADING, "Interpreter")]
    for text in (
        "",
        f"code size        = {used_bytes // K:6}K bytes",
        f"total space      = {total_bytes // K:6}K bytes",
        f"wasted space     = {(total_bytes - used_bytes) // K:6}K bytes",
        "",
        f"# of codelets    = {len(code.codelets):6}",
        f"avg codelet size = {used_bytes // len(code.codelets):6} bytes",
        "",
    ):
        yield [Span(Role.PLAIN, text)]

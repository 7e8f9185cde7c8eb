"""Select the lines of Python source to show above the instructions that they emitted."""

from __future__ import annotations

import linecache
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from asm.codelet import Origin
from asm.listing import Line

_ROOT = Path(__file__).parent.parent
_MAX_UNEXPANDED_LENGTH = 3  # a macro call that emits at most this many instructions is not expanded


class SourceLine(NamedTuple):
    depth: int  # 0 for the generating function's own line, 1 for a line of a macro that it calls, ...
    path: str  # relative to the directory that contains the packages
    number: int
    function: str
    text: str


_OriginGroup = tuple[Origin, list[Line]]  # a line of Python, and the consecutive instructions that it emitted


def select_source_lines(lines: Iterable[Line]) -> dict[int, list[SourceLine]]:
    """Return the source lines to show above `lines`, by instruction address and outermost first."""
    lines_by_address = defaultdict(list)
    for address, source in _expand_groups(_group_by_origin(lines, 0), 0):
        lines_by_address[address].append(source)
    return dict(lines_by_address)


def _group_by_origin(lines: Iterable[Line], depth: int) -> list[_OriginGroup]:
    runs = groupby(lines, key=lambda line: line.origins[depth : depth + 1])
    return [(origins[0], list(instructions)) for origins, instructions in runs if origins]


def _expand_groups(groups: list[_OriginGroup], depth: int) -> Iterator[tuple[int, SourceLine]]:
    for origin, instructions in groups:
        yield (
            instructions[0].address,
            SourceLine(
                depth, shorten_path(origin.file), origin.line, origin.function, _read_source_text(origin)
            ),
        )
        inner_groups = _group_by_origin(instructions, depth + 1)
        if len(instructions) > _MAX_UNEXPANDED_LENGTH and any(map(_is_informative, inner_groups)):
            yield from _expand_groups(inner_groups, depth + 1)


def _is_informative(group: _OriginGroup) -> bool:
    """Return whether the source line of `group` emits several instructions or has a comment."""
    origin, instructions = group
    return len(instructions) > 1 or "  # " in _read_source_text(origin)


def _read_source_text(origin: Origin) -> str:
    return linecache.getline(origin.file, origin.line).strip()


@cache
def shorten_path(file: str) -> str:
    """Return the path of `file` relative to the project's root, or only its name if it is outside."""
    path = Path(file)
    return path.relative_to(_ROOT).as_posix() if path.is_relative_to(_ROOT) else path.name

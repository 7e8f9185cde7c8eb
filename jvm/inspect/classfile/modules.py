"""The attributes of a module-info class."""

from __future__ import annotations

from collections.abc import Iterator

from jvm.inspect.classfile.cursor import Cursor, Line, indent_lines
from jvm.inspect.classfile.flags import (
    EXPORTS_FLAGS,
    MODULE_FLAGS,
    REQUIRES_FLAGS,
    RESOLUTION_FLAGS,
    FlagNames,
    format_flags,
    get_flag_names,
)
from templates.layouts.metadata import Tag


def read_module(cursor: Cursor) -> Iterator[Line]:
    yield _read_constant_and_flags(cursor, "module", Tag.MODULE, MODULE_FLAGS)
    yield _read_version(cursor, "module")
    for name in ("requires", "exports", "opens", "uses", "provides"):
        entries = cursor.read_range(f"{name}_count")
        yield Line(str(len(entries)), name)
        for _ in entries:
            yield from indent_lines(_read_entry(cursor, name))


def _read_entry(cursor: Cursor, name: str) -> Iterator[Line]:
    if name == "requires":
        yield _read_constant_and_flags(cursor, name, Tag.MODULE, REQUIRES_FLAGS)
        yield _read_version(cursor, name)
    elif name in ("exports", "opens"):
        yield from _read_targets(
            cursor,
            _read_constant_and_flags(cursor, name, Tag.PACKAGE, EXPORTS_FLAGS),
            f"{name}_to",
            Tag.MODULE,
        )
    else:
        service = cursor.read_constant(f"{name}_index", Tag.CLASS)
        line = Line(str(service), service.text)
        yield from _read_targets(cursor, line, "provides_with", Tag.CLASS) if name == "provides" else [line]


def _read_constant_and_flags(cursor: Cursor, name: str, tag: Tag, names: FlagNames) -> Line:
    """Read the items `name`_index, a constant of `tag`, and `name`_flags, whose bits have `names`."""
    constant, flags = cursor.read_constant(f"{name}_index", tag), cursor.read_flags(f"{name}_flags", names)
    return Line(f"{constant},{flags:x}", f"{constant.text} {format_flags(flags, names, ' ')}".rstrip())


def _read_version(cursor: Cursor, name: str) -> Line:
    version = cursor.read_constant(f"{name}_version_index", Tag.UTF8, optional=True)
    return Line(str(version), version.text if version.pool_index else None)


def _read_targets(cursor: Cursor, line: Line, name: str, tag: Tag) -> Iterator[Line]:
    """Read the list `name` of constants of `tag`. Yield `line` with their count, and then a line for each."""
    targets = [cursor.read_constant(f"{name}_index", tag) for _ in cursor.read_range(f"{name}_count")]
    preposition = name.partition("_")[2]
    has_count = targets or preposition == "with"
    yield line._replace(comment=f"{line.comment} {preposition} ... {len(targets)}") if has_count else line
    yield from (Line(str(target), f"... {preposition} {target.text}", indent=2) for target in targets)


def read_module_packages(cursor: Cursor) -> Iterator[Line]:
    for _ in cursor.read_range("package_count"):
        package = cursor.read_constant("package_index", Tag.PACKAGE)
        yield Line(str(package), package.java_name)


def read_module_resolution(cursor: Cursor) -> Iterator[Line]:
    flags = cursor.read_number("resolution_flags")
    yield Line(f"{flags:x}", "".join(f" {name}" for name in get_flag_names(flags, RESOLUTION_FLAGS)))


def read_module_target(cursor: Cursor) -> Iterator[Line]:
    platform = cursor.read_constant("target_platform_index", Tag.UTF8)
    yield Line(f"target_platform: {platform}", platform.symbol)


def read_module_hashes(cursor: Cursor) -> Iterator[Line]:
    algorithm = cursor.read_constant("algorithm_index", Tag.UTF8)
    yield Line(f"algorithm: {algorithm}", algorithm.symbol)
    hashes = cursor.read_range("hashes_count")
    yield Line(str(len(hashes)), "hashes")
    for _ in hashes:
        name = cursor.read_constant("module_name_index", Tag.MODULE)
        length = cursor.read_number("hash_length")
        yield Line(str(name), name.symbol)
        yield Line(f"hash_length: {length}")
        yield Line(f"hash: [{cursor.read_bytes(length, 'hash').hex()}]")

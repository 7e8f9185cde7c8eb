"""Views of the symbol table and of the SystemDictionary."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from asm.listing_text import Role, Row
from jvm.classfile.symbols import VmSymbols
from jvm.inspect.metadata.values import format_class_name
from jvm.inspect.text import format_comment, format_count, format_heading, format_table, quote_text
from jvm.oops.klass import InstanceKlass
from jvm.oops.loader_data import ClassLoaderData
from jvm.throwables import ClassFormatError
from templates.layouts.metadata import Tag

MAX_ROW_COUNT = 100  # of a filtered list
_MAX_UNFILTERED_CLASS_COUNT = 12  # for each loader
_MAX_SYMBOL_LENGTH = 100
_SYMBOL_COLUMNS = (Role.OPERANDS, Role.PLAIN, Role.ANNOTATION, Role.LABEL)

# HotSpot's names for the members of VmSymbols that are not classes. It names a class with underscores for slashes.
_MEMBER_SYMBOL_NAMES = {
    "<init>": "object_initializer_name",
    "<clinit>": "class_initializer_name",
    "finalize": "finalize_method_name",
    "()V": "void_method_signature",
}


def list_vm_symbols() -> dict[str, str]:
    """Return the name in HotSpot's vmSymbols of each symbol in VmSymbols."""
    values = (value for name, value in vars(VmSymbols).items() if name.isupper())
    symbols = (symbol for value in values for symbol in ((value,) if isinstance(value, str) else value))
    return {symbol: _MEMBER_SYMBOL_NAMES.get(symbol) or symbol.replace("/", "_") for symbol in symbols}


def _iterate_symbols(klass: InstanceKlass) -> Iterator[str]:
    constants = klass.file.constants
    for index in constants.find_indexes(Tag.UTF8):
        try:
            yield constants.get_utf8(index)
        except ClassFormatError:  # in a class whose format was not checked
            continue


def symbols_view(klasses: list[InstanceKlass], pattern: str = "") -> list[Row]:
    """Return the symbols of `klasses` that equal or match the glob `pattern`, or the vmSymbols if it is empty."""
    pool_counts = Counter(symbol for klass in klasses for symbol in set(_iterate_symbols(klass)))
    constant_count = sum(klass.file.constants.tags.count(Tag.UTF8) for klass in klasses)
    vm_symbols = list_vm_symbols()
    rows = [
        format_heading(
            f"Symbol table: {format_count(len(pool_counts), 'symbol')} for the {constant_count} "
            f"Utf8 constants of {format_count(len(klasses), 'loaded class', 'loaded classes')}"
        )
    ]
    if pattern:
        symbols = sorted(each for each in pool_counts if each == pattern or fnmatchcase(each, pattern))
        rows.append(format_heading(f"{format_count(len(symbols), 'match', 'matches')} for {pattern}"))
    else:
        symbols = list(vm_symbols)
        rows.append(format_heading("vmSymbols: those that the VM has constants for"))
    cells = [
        (
            pool_counts[symbol],
            "pool" if pool_counts[symbol] == 1 else "pools",
            quote_text(symbol[:_MAX_SYMBOL_LENGTH]) + ("..." if len(symbol) > _MAX_SYMBOL_LENGTH else ""),
            f"vmSymbols::{vm_symbols[symbol]}" if symbol in vm_symbols else "",
        )
        for symbol in symbols[:MAX_ROW_COUNT]
    ]
    return [*rows, *format_table(_SYMBOL_COLUMNS, cells), *_format_omission(len(symbols) - len(cells))]


def dictionary_view(loaders: Iterable[ClassLoaderData], pattern: str = "") -> list[Row]:
    """Return the classes that each of `loaders` has defined or obtained by delegation.

    `pattern` is a glob for their names, with or without the package. If it is empty, only the latest are listed.
    """
    rows: list[Row] = []
    for loader in loaders:
        klasses = list(loader.dictionary.values())
        defined_count = sum(klass.loader is loader for klass in klasses)
        rows.append(
            format_heading(
                f"Loader {loader.name_and_id}: {defined_count} defined, {len(klasses) - defined_count} by delegation"
            )
        )
        if pattern:
            klasses = [klass for klass in klasses if _matches_class(klass, pattern.replace("/", "."))]
        shown_klasses = klasses[-(MAX_ROW_COUNT if pattern else _MAX_UNFILTERED_CLASS_COUNT) :]
        cells = [
            (
                f"{klass.address:#x}",
                format_class_name(klass),
                klass.state.name.lower(),
                "" if klass.loader is loader else f"defined by {klass.loader.name_and_id}",
            )
            for klass in reversed(shown_klasses)
        ]
        rows += format_table((Role.ADDRESS, Role.LABEL, Role.PLAIN, Role.ANNOTATION), cells)
        rows += _format_omission(len(klasses) - len(cells))
    return rows


def _matches_class(klass: InstanceKlass, pattern: str) -> bool:
    name = klass.external_name
    return fnmatchcase(name, pattern) or fnmatchcase(name.rpartition(".")[2], pattern)


def _format_omission(count: int) -> list[Row]:
    return [format_comment(f"  and {count} more; a pattern selects among them")] if count else []

"""Describe a collection, a map, a StringBuilder, an Optional or an atomic variable by its contents, in one line."""

from __future__ import annotations

from jvm.inspect.metadata.containers import Contents, read_contents
from jvm.inspect.metadata.heap_objects import HeapObject, find_object, quote_string
from jvm.inspect.metadata.values import Guest, describe_object, describe_value, format_class_name
from templates.kinds import BOOLEAN, DOUBLE, INT, LONG, OBJECT

MAX_SHOWN_ENTRIES, _MAX_DEPTH, _MAX_SHOWN_CHARACTERS = 100, 4, 1000
MAX_SUMMARY_ENTRIES = 10  # for a value that is listed among others
# The classes that hold one value, in their field `value`, with its type.
HOLDER_KINDS = {
    f"java/util/{name}": kind
    for name, kind in {
        "Optional": OBJECT,
        "OptionalInt": INT,
        "OptionalLong": LONG,
        "OptionalDouble": DOUBLE,
        "concurrent/atomic/AtomicReference": OBJECT,
        "concurrent/atomic/AtomicInteger": INT,
        "concurrent/atomic/AtomicLong": LONG,
        "concurrent/atomic/AtomicBoolean": BOOLEAN,
    }.items()
}


def is_empty_optional(holder: HeapObject) -> bool:
    """Return whether `holder`, whose class is in HOLDER_KINDS, is an Optional without a value."""
    name = holder.klass.name
    return "/Optional" in name and not holder.read_bits(
        "value" if HOLDER_KINDS[name] is OBJECT else "isPresent"
    )


def describe_contents(guest: Guest, address: int, max_entry_count: int = MAX_SHOWN_ENTRIES) -> str | None:
    """Return the class and contents of the object at `address`, or None if its class has no such view.

    The text has at most `max_entry_count` entries, including those of nested collections.
    """
    target = find_object(guest, address)
    return _ContentsWriter(guest, max_entry_count).describe(target, ()) if target else None


class _ContentsWriter:
    def __init__(self, guest: Guest, max_entry_count: int) -> None:
        self._guest, self._remaining_count = guest, max_entry_count

    def describe(self, target: HeapObject, enclosing: tuple[int, ...]) -> str | None:
        """Describe `target`, which is inside the objects at the addresses `enclosing`."""
        name = format_class_name(target.klass)
        if target.klass.loader.is_boot:
            name = name.rpartition(".")[2]
        path = (*enclosing, target.address)
        if contents := read_contents(target):
            entries = self._format_entries(contents, path)
            return entries if enclosing else f"{name} (size {contents.size}) {entries}"
        if kind := HOLDER_KINDS.get(target.klass.name):
            if is_empty_optional(target):
                return f"{name}.empty"
            bits = target.read_bits("value")
            value = (
                self._format_element(bits, path)
                if kind is OBJECT
                else describe_value(self._guest, kind, bits)
            )
            return f"{name}[{value}]"
        is_builder = target.is_instance_of("java/lang/AbstractStringBuilder")
        if is_builder and (text := target.read_text(_MAX_SHOWN_CHARACTERS + 1)) is not None:
            suffix = "..." if len(text) > _MAX_SHOWN_CHARACTERS else ""
            return f"{name} {quote_string(text[:_MAX_SHOWN_CHARACTERS])}{suffix}"
        return None

    def _format_entries(self, contents: Contents, path: tuple[int, ...]) -> str:
        parts = []
        for key, value in contents.iterate_entries():
            if not self._remaining_count:
                break
            self._remaining_count -= 1
            prefix = f"{self._format_element(key, path)}=" if contents.is_map else ""
            parts.append(prefix + self._format_element(value, path))
        if len(parts) < contents.size:
            parts.append(f"... {contents.size - len(parts)} more")
        return f"{{{', '.join(parts)}}}" if contents.is_map else f"[{', '.join(parts)}]"

    def _format_element(self, address: int, path: tuple[int, ...]) -> str:
        if address in path:
            return "(cycle)"
        element = find_object(self._guest, address)
        if element and (kind := element.boxed_kind):
            return describe_value(self._guest, kind, element.read_bits("value"))
        text = self.describe(element, path) if element and len(path) < _MAX_DEPTH else None
        return text or describe_object(self._guest, address)

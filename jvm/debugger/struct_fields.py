"""The VM's struct layouts, whose fields listings name as `CacheEntry.f1`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from asm.layout import Field, Struct
from jvm.inspect.text import format_count
from templates.entry_formats.format import EntryFormat
from templates.layouts.frame import Frame
from templates.layouts.headers import COMPACT_HEADER, HEADER_17
from templates.layouts.locks import BasicLock, LockStack, ObjectMonitorTable
from templates.strategies import LockingMode, Strategies

# By HotSpot's name, the layouts that have another here.
_COUNTERPARTS = {
    "ConstantPoolCacheEntry": "CacheEntry",
    "InstanceKlass": "Klass",
    "oopDesc": "Oop",
    "arrayOopDesc": "Array",
    "frame": Frame.__name__,
}


def iterate_structs(strategies: Strategies) -> Iterator[type[Struct[Any]]]:
    """Yield every layout that a VM with `strategies` has."""
    other_formats = [
        each for each in EntryFormat.__subclasses__() if not isinstance(strategies.entries, each)
    ]
    excluded_structs = {struct for each in other_formats for struct in each.LAYOUTS}
    excluded_structs |= {*HEADER_17.structs, *COMPACT_HEADER.structs} - {*strategies.header.structs}
    if strategies.locking_mode is not LockingMode.LIGHTWEIGHT:
        excluded_structs.add(LockStack)
    if not strategies.uses_monitor_table:
        excluded_structs |= {BasicLock, ObjectMonitorTable}
    return (struct for struct in _iterate_subclasses(Struct) if struct not in excluded_structs)


def _iterate_subclasses(base: type[Struct[Any]]) -> Iterator[type[Struct[Any]]]:
    for subclass in base.__subclasses__():
        yield subclass
        yield from _iterate_subclasses(subclass)


def list_layouts(strategies: Strategies) -> dict[str, type[Struct[Any]]]:
    """Return the layouts of a VM with `strategies` by name. A subclass replaces a base that has the same name."""
    layouts = (each for each in iterate_structs(strategies) if not each.__module__.startswith("asm."))
    return {each.__name__: each for each in layouts if not each.__name__.startswith("_")}


def find_layout(strategies: Strategies, name: str) -> type[Struct[Any]] | None:
    """Return the layout called `name`, here or in HotSpot, in a VM with `strategies`, or None."""
    return list_layouts(strategies).get(_COUNTERPARTS.get(name, name))


def compute_layout_size(layout: type[Struct[Any]]) -> int:
    """Return the bytes of `layout`, with the fields before its base address and without a variable-length array."""
    return layout.SIZE - min([0, *(field.offset for field in layout.FIELDS)])


def find_struct_field(strategies: Strategies, struct_name: str, field_name: str) -> Field | None:
    """Return the field `field_name` of the layout `struct_name` in a VM with `strategies`, or None."""
    structs = (struct for struct in iterate_structs(strategies) if struct.__name__ == struct_name)
    return next((field for struct in structs for field in struct.FIELDS if field.name == field_name), None)


def describe_struct_field(strategies: Strategies, field: Field) -> str:
    """Return the size and the description of `field` in a VM with `strategies`."""
    size = format_count(field.size, "byte")
    if field.count != 1:
        size = f"{field.count or 'any number of'} elements of {size}"
    return f"{size}: {strategies.frames.describe_slot(field)}"

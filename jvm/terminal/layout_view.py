"""The views of `ptype`: the declaration of one of the VM's layouts, and the list of all."""

from __future__ import annotations

from typing import Any

from asm.layout import Field, Struct
from asm.listing_text import Role, Row
from jvm.debugger.struct_fields import compute_layout_size, list_layouts
from jvm.inspect.text import create_plain_span, format_count, format_heading, format_table
from jvm.terminal.views import wrap_row
from templates.strategies import Strategies

_COLUMNS = (Role.ADDRESS, Role.MNEMONIC, Role.LABEL, Role.ANNOTATION)


def format_layout(strategies: Strategies, layout: type[Struct[Any]], width: int) -> list[Row]:
    """Return a row for each field and each gap of `layout` in a VM with `strategies`, wrapped at `width` columns."""
    fields = sorted(layout.FIELDS, key=lambda field: (field.offset, -field.size))
    cells: list[tuple[object, ...]] = []
    end = fields[0].offset if fields else 0
    for field in fields:
        if field.offset > end:
            cells.append((end, "", f"({format_count(field.offset - end, 'byte')} not declared)"))
        is_alias = field.offset < end
        description = strategies.frames.describe_slot(field)
        cells.append(
            (field.offset, _format_type(field), f"  {field.name}" if is_alias else field.name, description)
        )
        end = max(end, field.offset + field.size * field.count)
    suffix = ", and then its array" if any(not field.count for field in fields) else ""
    size = format_count(compute_layout_size(layout), "byte")
    title = f"{layout.__name__}, as Hotplate lays it out in model {strategies.model}: {size}{suffix}"
    return [
        format_heading(title),
        *(line for row in format_table(_COLUMNS, cells) for line in wrap_row(row, width)),
    ]


def _format_type(field: Field) -> str:
    """Return the type of `field`, such as uint16 or int32[8]."""
    element_type = f"{'int' if field.code.islower() else 'uint'}{8 * field.size}"
    return element_type if field.count == 1 else f"{element_type}[{field.count or ''}]"


def format_layout_list(strategies: Strategies, width: int) -> list[Row]:
    """Return the names of the layouts of a VM with `strategies`, wrapped at `width` columns."""
    names = ", ".join(sorted(list_layouts(strategies)))
    return [
        format_heading(f"Layouts of model {strategies.model}"),
        *wrap_row([create_plain_span(f"  {names}")], width),
    ]

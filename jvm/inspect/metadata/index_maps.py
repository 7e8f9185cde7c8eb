"""The view of the Rewriter's index maps."""

from __future__ import annotations

from asm.listing_text import Role, Row
from jvm.inspect.metadata.pools import describe_constant
from jvm.inspect.metadata.values import format_class_name
from jvm.inspect.text import format_comment, format_count, format_heading, format_table
from jvm.oops.klass import InstanceKlass
from templates.layouts.metadata import Tag

_COLUMNS = (Role.LABEL, Role.OPERANDS, Role.ANNOTATION, Role.COMMENT)


def index_maps_view(klass: InstanceKlass) -> list[Row]:
    """Return a table for each array of cache entries of `klass`, and for its resolved references, by pool index.

    `<->` marks a pair that the map from pool indexes has too, and `->` an element that shares its constant.
    """
    if not hasattr(klass, "cache"):
        return [format_comment(f"{format_class_name(klass)} has no index maps until linking rewrites it")]
    rewriter, constants = klass.cache.rewriter, klass.file.constants

    def format_row(index: int, pool_index: int, inverse: dict[int, int], remark: str) -> tuple[str, ...]:
        is_mapped = inverse.get(pool_index) == index
        target = f"{'<->' if is_mapped else ' ->'} #{pool_index}"
        return f"[{index}]", target, describe_constant(constants, pool_index), "" if is_mapped else remark

    rows: list[Row] = []
    for name, entry_map in rewriter.entry_maps.items():
        cells = [
            format_row(
                index,
                pool_index,
                rewriter.cache_index,
                "one for each call site"
                if constants.tags[pool_index] == Tag.INVOKE_DYNAMIC
                else "for a write outside the initializer",
            )
            for index, pool_index in enumerate(entry_map)
        ]
        count = format_count(len(cells), f"{name} entry", f"{name} entries")
        inverse = "; _cp_map is the inverse" if any(not cell[-1] for cell in cells) else ""
        rows += [
            format_heading(f"{count} of {format_class_name(klass)}{inverse}"),
            *format_table(_COLUMNS, cells),
        ]
    owners = {
        slot: f"appendix of {name} [{index}]" for (name, index), slot in rewriter.appendix_index.items()
    }
    cells = [
        format_row(slot, pool_index, rewriter.reference_index, owners.get(slot, ""))
        for slot, pool_index in enumerate(rewriter.resolved_references_map)
    ]
    title = (
        f"_resolved_references_map: {format_count(len(cells), 'reference')}; _reference_map is the inverse"
    )
    return [*rows, format_heading(title), *format_table(_COLUMNS, cells)]

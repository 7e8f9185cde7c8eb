"""The panes of a stop at `break parse_method`."""

from __future__ import annotations

from asm.listing_text import Role, Row
from jvm.debugger.parsing import MethodParsed
from jvm.inspect.classfile.reference import ATTRIBUTES
from jvm.inspect.metadata.methods import format_size_sum
from jvm.inspect.metadata.structs import format_struct_fields
from jvm.inspect.text import create_plain_span, format_count, format_table
from jvm.oops.const_method import ParseStage
from jvm.terminal.views import wrap_row


def _get_remark(name: str) -> str:
    """Return a remark on the range called `name`, which is the method_info or the content of an attribute."""
    return "" if name in ("method_info", *(each.name for each in ATTRIBUTES)) else "unknown, so it is skipped"


def list_parse_panes(event: MethodParsed, width: int) -> list[tuple[str, list[Row]]]:
    """Return the title and the rows of each pane for `event`, on a screen of `width` columns."""
    parts = " + ".join(f"{length} {name}" for name, length in event.size_parts)
    size_pane = format_size_sum(dict(event.size_parts)), wrap_row([create_plain_span(f"  {parts}")], width)
    if event.stage is ParseStage.MEASURED:
        ranges = [
            (name, offsets.start, f"to {offsets.stop}", format_count(len(offsets), "byte"), _get_remark(name))
            for name, offsets in event.file_ranges
        ]
        position = event.file_ranges[0][1].stop
        sizes = event.inline_table_sizes._asdict().items()
        return [
            (
                f"class file, decoded up to byte {position} of {event.file_size}",
                list(
                    format_table((Role.LABEL, Role.ADDRESS, Role.ADDRESS, Role.PLAIN, Role.COMMENT), ranges)
                ),
            ),
            ("InlineTableSizes", list(format_table((Role.LABEL, Role.OPERANDS), sizes))),
            size_pane,
        ]
    return [
        (f"Method at {event.method_address:#x}", list(format_struct_fields(event.method_fields))),
        (
            f"ConstMethod at {event.const_method_address:#x}",
            list(format_struct_fields(event.const_method_fields)),
        ),
        size_pane,
    ]

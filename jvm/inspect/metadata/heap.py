"""The Java heap: its spaces, the threads' allocation buffers and the card table."""

from __future__ import annotations

from collections import Counter
from math import ceil

from asm.listing_text import Role, Row
from asm.memory import K
from jvm.inspect.text import (
    create_plain_span,
    create_span,
    format_comment,
    format_count,
    format_heading,
    format_table,
)
from templates.address_map import CARD_SIZE
lazy from jvm.inspect.heap.barrier_tables import find_dirty_runs, get_card_address
lazy from jvm.inspect.heap.heap_map import HeapMap, Space, read_heap_map
lazy from jvm.vm import VM

_MAX_SHOWN_RUNS, _MAX_SHOWN_REGIONS = 8, 32
_BAR_WIDTH, _REGIONS_PER_ROW = 10, 64
_COLUMNS = (Role.LABEL, Role.ADDRESS, Role.ADDRESS, Role.PLAIN, Role.ANNOTATION, Role.CHANGED)
_KINDS = ("eden", "survivor", "old", "humongous")


def heap_view(vm: VM) -> list[Row]:
    """Return rows for the heap spaces or regions of `vm`, each thread's TLAB, and the dirty cards."""
    heap = read_heap_map(vm)
    collections = f"{heap.young_count} young and {format_count(heap.full_count, 'full collection')}"
    rows = [format_heading(f"Heap: {heap.used // K}K used, at most {heap.limit // K}K; {collections}")]
    if heap.is_compacting:
        rows.append(format_comment("  these are the regions from before the running compaction"))
    shown_spaces = sorted(heap.spaces, key=lambda space: not space.role)[:_MAX_SHOWN_REGIONS]
    rows += format_table(_COLUMNS, [_format_space(space) for space in heap.spaces if space in shown_spaces])
    if heap.region_size:
        rows += _format_regions(heap, len(shown_spaces))
    return [*rows, *_format_tlabs(vm), *([] if heap.is_compacting else _format_cards(vm))]


def _format_space(space: Space) -> tuple[str, ...]:
    bar = "#" * min(ceil(_BAR_WIDTH * space.used / space.capacity), _BAR_WIDTH)
    marking = f"{space.scanned_size // K}K black" if space.top_at_mark_start else ""
    return (
        space.name,
        f"bottom {space.bottom:#x}",
        f"top {space.top:#x}",
        f"{space.used // K}K of {space.capacity // K}K",
        f"[{bar:.<{_BAR_WIDTH}}]",
        " ".join(filter(None, (space.role, marking))),
    )


def _format_regions(heap: HeapMap, shown_count: int) -> list[Row]:
    """Return a map of the regions up to the last one in use, and a summary. `shown_count` spaces have been listed."""
    letters, counts, max_count = "", Counter[str](), heap.limit // heap.region_size
    for space in heap.spaces:
        count = space.capacity // heap.region_size
        letters = letters.ljust(space.region_index or 0, ".") + space.kind[0].upper().ljust(count, "h")
        counts[space.kind] += count
    letters = letters.ljust(min(ceil(len(letters) / _REGIONS_PER_ROW) * _REGIONS_PER_ROW, max_count), ".")
    rows = [
        [
            create_span(Role.ADDRESS, f"{index:6}  "),
            create_plain_span(letters[index : index + _REGIONS_PER_ROW]),
        ]
        for index in range(0, len(letters), _REGIONS_PER_ROW)
    ]
    used = ", ".join(f"{counts[kind]} {kind}" for kind in _KINDS)
    summary = f"  {max_count} regions of {heap.region_size // K}K: {used}, {max_count - counts.total()} free"
    rows.append(
        format_comment(summary + (f"; {shown_count} are listed" if shown_count < len(heap.spaces) else ""))
    )
    if heap.cycle_phase:
        rows.append(format_comment(f"  the concurrent cycle is at: {heap.cycle_phase}"))
    return rows


def _format_tlabs(vm: VM) -> list[Row]:
    if not vm.globals.tlab_size:
        return [format_heading("TLABs: off")]
    cells = [
        (
            f"thread {struct.address:#x}",
            f"top {struct.tlab_top:#x}",
            f"end {struct.tlab_end:#x}",
            f"{struct.tlab_end - struct.tlab_top} bytes free",
            "current" if thread is vm.thread else "",
        )
        for thread in vm.scheduler.threads.values()
        if (struct := thread.struct).tlab_end
    ]
    return [format_heading(f"TLABs: {vm.globals.tlab_size} bytes per refill"), *format_table(_COLUMNS, cells)]


def _format_cards(vm: VM) -> list[Row]:
    """Return rows for the dirty cards of the old generation. The collector reads no other cards."""
    runs, card_count = find_dirty_runs(vm)
    cells = [
        (f"card {get_card_address(run.start):#x}", f"covers {run.start:#x}", f"to {run.stop:#x}")
        for run in runs[:_MAX_SHOWN_RUNS]
    ]
    owner = "regions" if vm.options.use_g1_gc else "space"
    title = f"Cards of the old {owner}, {CARD_SIZE} bytes each: {sum(map(len, runs))} of {card_count} dirty"
    rows = [format_heading(title), *format_table(_COLUMNS, cells)]
    if len(runs) > _MAX_SHOWN_RUNS:
        rows.append(format_comment(f"  and {format_count(len(runs) - _MAX_SHOWN_RUNS, 'more run')}"))
    return rows

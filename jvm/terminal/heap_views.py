"""The rows for a collection's status, for paths and histograms, and for the barriers' tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from asm.listing_text import Role, Row, Span
from jvm.debugger.collection.events import CollectionStatus
from jvm.inspect.heap.reachability import ClassUsage, Reachability, RootPath
from jvm.inspect.heap.records import Link, ObjectInfo
from jvm.inspect.text import (
    create_plain_span,
    create_span,
    format_comment,
    format_count,
    format_heading,
    format_table,
)
from jvm.terminal.views import wrap_row
from templates.address_map import CARD_SIZE
lazy from jvm.inspect.heap.barrier_tables import BarrierQueue, Card, CardTable, MarkingState, RememberedSet

_MAX_LINKS_PER_CARD = 4
_REACHABILITY_TEXTS = {
    Reachability.STRONG: "is strongly reachable",
    Reachability.SOFT: "is only softly reachable",
    Reachability.WEAK: "is only weakly reachable",
    Reachability.FINAL: "is reachable only for its finalizer",
    Reachability.PHANTOM: "is only phantom reachable",
    Reachability.UNREACHABLE: "is unreachable",
}
_STAGE_TEXTS = {
    "start": "Nothing is done yet. `stepp` runs to the next phase, `stepo` to the next object.",
    "end": "The heap is consistent again.",
}
_SET_STATE_TEXTS = {"rebuilding": "still being rebuilt", "merged": "any cards are in the card log now"}


def format_collection(status: CollectionStatus, width: int) -> list[Row]:
    """Return the phase of `status`, and its event."""
    if status.stage != "running":
        return wrap_row(format_comment(_STAGE_TEXTS[status.stage]), width)
    log_phase = f", in {status.log_phase}" if status.log_phase else ""
    rows = wrap_row(
        [create_span(Role.PHASE, f'Phase "{status.phase}"{log_phase}. {status.phase_summary}')], width
    )
    return rows + (
        wrap_row([create_span(Role.CHANGED, status.event.description)], width) if status.event else []
    )


def _describe_object(obj: ObjectInfo) -> str:
    return f"{obj.text} in {obj.space}" + (f", {obj.color}" if obj.color else "")


def format_object(obj: ObjectInfo) -> Row:
    return [create_span(Role.ANNOTATION, _describe_object(obj))]


def format_links(links: Iterable[Link], indent: int = 2) -> Iterator[Row]:
    for slot, target in links:
        yield [create_plain_span(f"{' ' * indent}{slot.description} -> "), *format_object(target)]


def _format_omission(count: int, noun: str, indent: int = 2) -> list[Row]:
    return [format_comment(f"{' ' * indent}and {format_count(count, f'more {noun}')}")] if count > 0 else []


def format_path(path: RootPath) -> Iterator[Row]:
    yield format_heading(f"{path.target.text} {_REACHABILITY_TEXTS[path.reachability]}")
    if not path.links:
        yield format_comment("  A local is a root only while its method may still read it.")
    rows = list(format_links(path.links))
    if path.omitted_count:
        omission = format_comment(f"  ({format_count(path.omitted_count, 'more reference')})")
        rows.insert(len(rows) // 2, omission)
    yield from rows


def format_histogram(usages: Sequence[ClassUsage], limit: int) -> Iterator[Row]:
    """Yield the first `limit` of `usages`, and the total of all."""
    count, size = sum(each.instance_count for each in usages), sum(each.size for each in usages)
    yield format_heading(
        f"{format_count(count, 'live object')} of {format_count(len(usages), 'class', 'classes')}, {size} bytes"
    )
    cells = [(usage.instance_count, usage.size, usage.class_name) for usage in usages[:limit]]
    yield from format_table(
        (Role.PLAIN, Role.PLAIN, Role.LABEL), [("instances", "     bytes", "class"), *cells]
    )
    if len(usages) > limit:
        yield format_comment(f"  and {len(usages) - limit} more; `histogram {len(usages)}` shows all")


def format_cards(cards: Iterable[Card], indent: int = 2) -> Iterator[Row]:
    for card in cards:
        yield [
            Span(Role.LABEL, f"{' ' * indent}card {card.address:#x}  "),
            Span(Role.CHANGED if card.state == "dirty" else Role.PLAIN, f"{card.state}  "),
            Span(Role.ADDRESS, f"covers {card.start:#x} to {card.start + CARD_SIZE:#x} in {card.space}"),
        ]
        yield from format_links(card.links[:_MAX_LINKS_PER_CARD], indent + 2)
        yield from _format_omission(len(card.links) - _MAX_LINKS_PER_CARD, "reference", indent + 2)


def _format_queue_title(queue: BarrierQueue, queue_name: str, log_name: str) -> Row:
    name = log_name if queue.thread_id is None else f"{queue_name} of thread {queue.thread_id}"
    return format_heading(f"{name}: {format_count(queue.entry_count, 'entry', 'entries')}")


def format_card_table(table: CardTable, width: int) -> Iterator[Row]:
    yield format_heading(
        f"Cards of the old generation, {CARD_SIZE} bytes each: {table.dirty_count} of {table.card_count} dirty"
    )
    yield from format_cards(table.dirty_cards)
    yield from _format_omission(table.dirty_count - len(table.dirty_cards), "dirty card")
    for queue in table.queues:
        yield _format_queue_title(queue, "Dirty card queue", "Card log")
        entries = " ".join(f"{entry:#x}" for entry in queue.entries)
        ellipsis = " ..." if queue.entry_count > len(queue.entries) else ""
        yield from wrap_row([Span(Role.ADDRESS, f"  {entries}{ellipsis}")], width)


def format_remembered_sets(sets: Sequence[RememberedSet]) -> Iterator[Row]:
    """Yield those of `sets` that are tracked, and the names of the others."""
    for each in sets:
        if each.state == "untracked":
            continue
        state = f"; {_SET_STATE_TEXTS[each.state]}" if each.state in _SET_STATE_TEXTS else ""
        yield format_heading(
            f"Remembered set of {each.region_name}: {format_count(each.card_count, 'card')}{state}"
        )
        yield from format_cards(each.cards)
        yield from _format_omission(each.card_count - len(each.cards), "card")
    if untracked := [each.region_name for each in sets if each.state == "untracked"]:
        subject = untracked[0] if len(untracked) == 1 else f"{len(untracked)} other regions"
        yield format_comment(f"No remembered set is kept for {subject}.")


def format_marking_state(state: MarkingState) -> Iterator[Row]:
    activity = (
        "active, so the pre-barrier logs"
        if state.is_active
        else "not active, so the pre-barrier logs nothing"
    )
    yield format_heading(f"Marking is {activity}")
    if state.cycle_phase:
        yield format_comment(f"  the concurrent cycle is at: {state.cycle_phase}")
    for queue in state.queues:
        yield _format_queue_title(queue, "SATB queue", "SATB log")
        for entry in queue.entries:
            obj = state.queued_objects.get(entry)
            text = _describe_object(obj) if obj else f"{entry:#x}, which needs no mark"
            yield [create_span(Role.ANNOTATION, f"  {text}")]
        yield from _format_omission(queue.entry_count - len(queue.entries), "object")
    if state.is_active and not state.queues:
        yield format_comment("  all SATB queues are empty")
    if state.is_active or state.gray_count:
        yield format_heading(f"Mark stack: {format_count(state.gray_count, 'gray object')}")
        yield from ([create_plain_span("  "), *format_object(obj)] for obj in state.gray_objects)
        yield from _format_omission(state.gray_count - len(state.gray_objects), "object")

"""The heap and the collector"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import partial

from asm.listing_text import Row
from jvm.debugger.collection.session import DEFAULT_LIMIT
from jvm.inspect import metadata
from jvm.inspect.heap.records import SlotKind
from jvm.inspect.text import format_comment, format_count, format_heading
from jvm.terminal import heap_views
from jvm.terminal.commands.execution import execute_move, execute_steps
from jvm.terminal.commands.registry import command, parse_number
lazy from jvm.terminal.shell import Shell

_SHORT_LIMIT = 8


def _get_frame_id(shell: Shell) -> int | None:
    return shell.frame.id if shell.frame_number and shell.frame else None


def _split_count(text: str, default: int) -> tuple[int, str]:
    """Return the number with which `text` starts, or else `default`, and the rest of `text`."""
    match = re.fullmatch(r"(?s)(-?[0-9]+(?:\s+|$))?(.*)", text)
    assert match
    return parse_number((match[1] or "").strip(), default), match[2]


@command("stepp [N]", "sp")
def stepp(shell: Shell, text: str) -> list[Row]:
    """Run to the next phase of this collection, or to its end. Outside one, run to the start of the next."""
    return execute_steps(shell, text, shell.session.step_phase)


@command("stepo [N] [CLASS]", "so")
def stepo(shell: Shell, text: str) -> list[Row]:
    """Run the collector to its next object, reference or card.

    With a class, pass everything that is not about one of its instances.
    """
    return execute_move(shell, partial(shell.session.step_object, *_split_count(text, default=1)))


@command("heap")
def heap(shell: Shell, text: str) -> list[Row]:
    """Draw the spaces or regions, and show the TLABs and the dirty cards."""
    return metadata.heap_view(shell.session.vm)


@command("roots [N]")
def roots(shell: Shell, text: str) -> Iterable[Row]:
    """List the roots in the program's frames, and count the others. With N, list the first N of all."""
    if text:
        return heap_views.format_links(shell.session.list_roots(parse_number(text)))
    links = shell.session.list_roots()
    shown = [
        link
        for link in links
        if link.slot.thread_id == shell.snapshot.thread_id
        and link.slot.kind not in (SlotKind.FRAME_MIRROR, SlotKind.THREAD)
    ][:DEFAULT_LIMIT]
    handle_count = sum(link.slot.kind is SlotKind.HANDLE for link in links)
    return [
        format_heading(f"{format_count(len(links), 'root')}, of which {handle_count} are handles of the VM"),
        *heap_views.format_links(shown),
        format_comment(f"  and {len(links) - len(shown)} more; `roots {len(links)}` shows all"),
    ]


@command("path VALUE")
def path(shell: Shell, text: str) -> Iterable[Row]:
    """Show why an object is alive: a shortest chain of references from a root."""
    return heap_views.format_path(shell.session.find_path(text, _get_frame_id(shell)))


@command("color VALUE")
def color(shell: Shell, text: str) -> list[Row]:
    """Show whether the running trace has reached an object (gray), has scanned it (black) or neither (white)."""
    obj = shell.session.read_object(text, _get_frame_id(shell))
    remark = [] if obj.color else format_comment("; no running trace includes it")
    return [[*heap_views.format_object(obj), *remark]]


@command("histogram [N] [TEXT]")
def histogram(shell: Shell, text: str) -> Iterable[Row]:
    """Count the live objects by class, without a collection.

    It shows the N largest classes, of those whose names contain TEXT.
    """
    limit, part = _split_count(text, DEFAULT_LIMIT)
    usages = [usage for usage in shell.session.count_objects() if part in usage.class_name]
    return heap_views.format_histogram(usages, limit)


@command("cards [VALUE]")
def cards(shell: Shell, text: str) -> Iterable[Row]:
    """Show the dirty cards with their references, and G1's queues of them; with an object, its cards.

    With a number N, show the first N dirty cards.
    """
    if text and not text.isdigit():
        return heap_views.format_cards(shell.session.list_cards(text, _get_frame_id(shell)), indent=0)
    table = shell.session.read_card_table(parse_number(text, _SHORT_LIMIT))
    return heap_views.format_card_table(table, shell.layout.width)


@command("remset [REGION]")
def remset(shell: Shell, text: str) -> Iterable[Row]:
    """Show G1's remembered sets: for each region, the old cards that may refer into it.

    With a region's number, show more of that one.
    """
    arguments = (parse_number(text, minimum=0), 100) if text else (None, _SHORT_LIMIT // 2)
    return heap_views.format_remembered_sets(shell.session.list_remembered_sets(*arguments))


@command("satb [N]")
def satb(shell: Shell, text: str) -> Iterable[Row]:
    """Show the first N entries of G1's SATB queues, and of its stack of gray objects."""
    return heap_views.format_marking_state(shell.session.read_marking_state(parse_number(text, _SHORT_LIMIT)))

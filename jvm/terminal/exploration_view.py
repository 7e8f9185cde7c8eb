"""The progress bar and the report of `hotplate explore`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from rich.console import Console
from rich.progress import track
lazy from IPython.display import ProgressBar

from asm.listing_text import Role, Row
from jvm.explorer.results import Exploration, Outcome, OutcomeKind
from jvm.inspect.text import (
    create_plain_span,
    create_span,
    format_comment,
    format_count,
    format_heading,
    format_table,
)
lazy from jvm.terminal.display import View

_MAX_OUTPUT_LINES, _MAX_LINE_LENGTH = 8, 200  # of each stream
_TITLES = {
    OutcomeKind.EXCEPTION: "uncaught exception",
    OutcomeKind.DEADLOCK: "deadlock",
    OutcomeKind.HANG: "hang: every thread waits, and nothing can wake one",
    OutcomeKind.STEP_LIMIT: "still running at the step limit (--max-steps)",
}


class ExplorationReport(Exploration):
    """An Exploration that prints as its report, and displays it in Jupyter."""

    def __str__(self) -> str:
        return View(format_exploration(self)).rstrip()

    def _repr_html_(self) -> str:
        return View(format_exploration(self))._repr_html_()

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(str(self))


def track_progress[T](results: Iterable[T], total: int) -> Iterator[T]:
    """Yield `results`, of which there are at most `total`, with a progress bar on a terminal or in a notebook."""
    console = Console(stderr=True)
    if not console.is_jupyter:
        yield from track(
            results, "Schedules", total, console=console, transient=True, disable=not console.is_terminal
        )
        return
    bar: Any = ProgressBar(total)  # type: ignore[no-untyped-call]
    bar.display()
    for bar.progress, result in enumerate(results, 1):
        yield result


def format_exploration(exploration: Exploration) -> Iterator[Row]:
    """Yield the outcomes of `exploration`, then its races, then a summary."""
    outcome_count = format_count(len(exploration.outcomes), "outcome")
    yield format_heading(f"{outcome_count} in {format_count(exploration.schedule_count, 'schedule')}")
    all_lines = [outcome.stdout.splitlines() for outcome in exploration.outcomes]
    common_count = _count_common_lines(all_lines) if max(map(len, all_lines)) > _MAX_OUTPUT_LINES else 0
    for outcome in exploration.outcomes:
        yield from _format_outcome(outcome, common_count)
    if exploration.has_threads:
        yield []
        yield from _format_races(exploration)
    for note in _list_notes(exploration):
        yield format_comment(note)


def _count_common_lines(all_lines: list[list[str]]) -> int:
    """Return the length of the prefix that the lists in `all_lines` share, or 0 if there is only one list."""
    differences = (index for index, lines in enumerate(zip(*all_lines, strict=False)) if len(set(lines)) > 1)
    return next(differences, min(map(len, all_lines))) if len(all_lines) > 1 else 0


def _format_outcome(outcome: Outcome, skipped_line_count: int) -> Iterator[Row]:
    title = _TITLES.get(outcome.kind) or f"exit status {outcome.exit_status}"
    yield [
        create_span(Role.LABEL, f"{outcome.count:5} x "),
        create_span(Role.PLAIN if outcome.kind is OutcomeKind.EXIT else Role.CHANGED, title),
        create_span(Role.ANNOTATION, f"  --schedule-seed {outcome.seed}"),
    ]
    for line in (*outcome.exceptions, *outcome.waits):
        yield [create_plain_span(f"        {line}")]
    yield from _format_stream("|", outcome.stdout, skipped_line_count)
    yield from _format_stream("!", outcome.stderr, 0)


def _format_stream(marker: str, text: str, skipped_line_count: int) -> Iterator[Row]:
    """Yield the lines of `text` after the first `skipped_line_count`, each behind `marker`."""
    lines = text.expandtabs(4).splitlines()[skipped_line_count:]
    if skipped_line_count:
        yield format_comment(
            f"        {format_count(skipped_line_count, 'line')} that all outcomes share, then"
        )
    for line in lines[:_MAX_OUTPUT_LINES]:
        shown_text = line if len(line) <= _MAX_LINE_LENGTH else f"{line[:_MAX_LINE_LENGTH]}..."
        yield [create_span(Role.COMMENT, f"        {marker} "), create_span(Role.SOURCE, shown_text)]
    if len(lines) > _MAX_OUTPUT_LINES:
        yield format_comment(f"        and {format_count(len(lines) - _MAX_OUTPUT_LINES, 'more line')}")


def _format_races(exploration: Exploration) -> Iterator[Row]:
    races, checked = exploration.races, format_count(exploration.checked_count, "checked schedule")
    yield format_heading(f"{format_count(len(races), 'data race') if races else 'No data race'} in {checked}")
    for race in races:
        yield [
            create_span(Role.CHANGED, f"  {race.variable}"),
            create_span(Role.ANNOTATION, f"  --schedule-seed {race.seed}"),
        ]
        cells = [
            ("write" if access.is_write else "read", access.location, f"by {access.thread}")
            for access in (race.first, race.second)
        ]
        yield from format_table((Role.LABEL, Role.PLAIN, Role.COMMENT), cells, indent=8)


def _list_notes(exploration: Exploration) -> Iterator[str]:
    if not exploration.has_threads:
        yield "The program started no thread, so it has only one schedule."
    if count := exploration.truncated_check_count:
        yield f"The race check covered only the start of {format_count(count, 'long schedule')}."
    if exploration.has_timed_out:
        yield "The exploration stopped at its timeout (--timeout)."
    if exploration.has_threads and not exploration.has_faults:
        yield "This is a sample of the schedules, not a proof."

"""The settings and the results of an exploration, as immutable values."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

lazy from jvm.inspect.locks import ThreadWait


class Limits(NamedTuple):
    schedule_count: int = 200
    max_event_count: int = 20_000_000  # the steps of one schedule, and the events of its loops without steps
    timeout: float = 120  # in seconds, for the whole exploration


class OutcomeKind(StrEnum):
    EXIT = "exit"
    EXCEPTION = (
        "exception"  # at least one thread has ended with an uncaught exception, and the program has exited
    )
    DEADLOCK = "deadlock"
    HANG = "hang"  # every thread waits forever, but not in a cycle
    STEP_LIMIT = "step limit"


@dataclass(frozen=True)
class Outcome:
    kind: OutcomeKind
    stdout: str
    stderr: str
    exit_status: int | None  # None unless the program has exited
    exceptions: tuple[str, ...]  # the uncaught ones, each with its thread
    waits: tuple[ThreadWait, ...]  # of a deadlock or a hang
    seed: int  # of the first schedule with this outcome
    count: int = 1

    @property
    def key(self) -> object:
        """What distinguishes outcomes. At the step limit the output is cut off anywhere, so it does not count."""
        return self.kind if self.kind is OutcomeKind.STEP_LIMIT else replace(self, seed=0, count=0)


class Access(NamedTuple):
    location: str  # Class.method (File.java:line)
    is_write: bool
    thread: str  # the name, in quotes


@dataclass(frozen=True)
class Race:
    """Two accesses, at least one of them a write, that happens-before does not order."""

    variable: str  # Class.field, or "element of int[]"
    first: Access
    second: Access
    seed: int

    @property
    def key(self) -> object:
        return self.variable, frozenset(access[:2] for access in (self.first, self.second))


class ScheduleResult(NamedTuple):
    outcome: Outcome
    races: tuple[Race, ...]
    was_checked: bool  # for races
    is_check_complete: bool  # False if the schedule was too long to check to its end
    has_threads: bool  # whether the program has started one


@dataclass(frozen=True)
class Exploration:
    outcomes: tuple[Outcome, ...]  # the faults first, and otherwise the most frequent
    races: tuple[Race, ...]
    schedule_count: int
    checked_count: int  # the schedules that the race detector has observed
    truncated_check_count: int  # those of them that it has observed only in part
    has_threads: bool
    has_timed_out: bool

    @property
    def has_faults(self) -> bool:
        """Whether there is a race, or an outcome other than an exit."""
        return bool(self.races) or any(outcome.kind is not OutcomeKind.EXIT for outcome in self.outcomes)


def summarize_results(results: Iterable[ScheduleResult], limits: Limits) -> Exploration:
    """Merge the equal outcomes and races in `results`, which may end before the count in `limits`."""
    outcomes: dict[object, Outcome] = {}
    races: dict[object, Race] = {}
    checked_count = truncated_count = 0
    has_threads = False
    for result in results:
        known = outcomes.get(key := result.outcome.key)
        outcomes[key] = replace(known, count=known.count + 1) if known else result.outcome
        for race in result.races:
            races.setdefault(race.key, race)
        checked_count += result.was_checked
        truncated_count += result.was_checked and not result.is_check_complete
        has_threads |= result.has_threads
    schedule_count = sum(outcome.count for outcome in outcomes.values())
    return Exploration(
        tuple(
            sorted(outcomes.values(), key=lambda outcome: (outcome.kind is OutcomeKind.EXIT, -outcome.count))
        ),
        tuple(sorted(races.values(), key=lambda race: race.variable)),
        schedule_count,
        checked_count,
        truncated_count,
        has_threads,
        schedule_count < (limits.schedule_count if has_threads else 1),
    )

"""How a seed chooses a schedule: by a random walk, or by PCT.

Both count steps: the bytecodes that can touch shared state, while more than one thread is runnable.

PCT is from Burckhardt, Kothari, Musuvathi and Nagarakatte, "A Randomized Scheduler with Probabilistic Guarantees of
Finding Bugs" (ASPLOS 2010). It needs the length of the run in advance, so its seeds encode that: 9DKKNNNNN is the
schedule numbered NNNNN, of depth D, for 2**KK steps. Every other seed is a random walk.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from math import log
from random import Random
from typing import Protocol

PCT_DEPTHS = range(1, 5)
_MAX_LOG2_STEP_COUNT = 30
_PCT_PREFIX, _PCT_NUMBER_COUNT = 9, 100_000
_MEAN_RUN_LENGTHS = (2, 3, 4, 8)  # in steps
_STEPS_PER_LONGER_RUN = 64  # runs grow with the steps so far, so n steps have only about 64 ln n switches
NO_SWITCH = 1 << 60


class ScheduleStrategy[T: Hashable](Protocol):
    """`T` is the type of a thread, and `step_count` the number of steps that all threads have begun."""

    def add_thread(self, thread: T, step_count: int) -> None:
        """Register the new `thread`."""

    def select_thread(self, runnable: Sequence[T], preempted: T | None, step_count: int) -> T:
        """Return one of `runnable` to run. `preempted` is the last thread if it yielded or was preempted."""

    def count_steps_to_switch(self, thread: T, others: Sequence[T], step_count: int) -> int:
        """Return how many more steps `thread` may take while the `others` are runnable."""

    def handle_yield(self, thread: T) -> None:
        """Note that `thread` has yielded or has used up its slice, so it may be waiting for another one."""


class RandomWalk[T: Hashable]:
    """After a geometrically distributed number of steps, switch to another thread, chosen uniformly."""

    def __init__(self, seed: int) -> None:
        self._random = Random(seed)
        self._mean_run_length = self._random.choice(_MEAN_RUN_LENGTHS)
        self._last_start = self._next_switch = 0  # step counts

    def add_thread(self, thread: T, step_count: int) -> None:
        self._last_start = step_count
        self._choose_next_switch(step_count)

    def select_thread(self, runnable: Sequence[T], preempted: T | None, step_count: int) -> T:
        self._choose_next_switch(step_count)
        return self._random.choice([thread for thread in runnable if thread is not preempted] or runnable)

    def _choose_next_switch(self, step_count: int) -> None:
        mean = self._mean_run_length + (step_count - self._last_start) / _STEPS_PER_LONGER_RUN
        self._next_switch = step_count + int(log(1 - self._random.random()) / log(1 - 1 / mean))

    def count_steps_to_switch(self, thread: T, others: Sequence[T], step_count: int) -> int:
        return max(self._next_switch - step_count, 0)

    def handle_yield(self, thread: T) -> None:
        """Do nothing, since a switch never selects the same thread."""


class Pct[T: Hashable]:
    """Run the thread with the highest random priority, and lower its priority at `depth` - 1 random steps."""

    def __init__(self, seed: int, depth: int, expected_step_count: int) -> None:
        self._random = Random(seed)
        self._priorities: dict[T, float] = {}  # initially between 0 and 1
        # Each is a step count, and the priority that the thread that takes the next step gets.
        self._change_points = sorted(
            (self._random.randrange(expected_step_count), -number) for number in range(1, depth)
        )
        self._lowest_priority = -depth

    def add_thread(self, thread: T, step_count: int) -> None:
        self._priorities[thread] = self._random.random()

    def select_thread(self, runnable: Sequence[T], preempted: T | None, step_count: int) -> T:
        while preempted and self._change_points and self._change_points[0][0] < step_count:
            self._priorities[preempted] = self._change_points.pop(0)[1]
        return max(runnable, key=self._priorities.__getitem__)

    def count_steps_to_switch(self, thread: T, others: Sequence[T], step_count: int) -> int:
        if max(map(self._priorities.__getitem__, others)) > self._priorities[thread]:
            return 0
        return max(self._change_points[0][0] - step_count, 0) if self._change_points else NO_SWITCH

    def handle_yield(self, thread: T) -> None:
        self._lowest_priority -= 1
        self._priorities[thread] = self._lowest_priority


def encode_pct_seed(number: int, depth: int, step_count: int) -> int:
    """Return the seed of the PCT schedule `number` with `depth`, for a run of at most about `step_count` steps."""
    log2_step_count = min(step_count.bit_length(), _MAX_LOG2_STEP_COUNT)
    return int(f"{_PCT_PREFIX}{depth}{log2_step_count:02}{number % _PCT_NUMBER_COUNT:05}")


def create_strategy[T: Hashable](seed: int) -> ScheduleStrategy[T]:
    """Return the strategy that `seed` selects."""
    prefix_and_depth, log2_step_count = divmod(seed // _PCT_NUMBER_COUNT, 100)
    prefix, depth = divmod(prefix_and_depth, 10)
    if prefix == _PCT_PREFIX and depth in PCT_DEPTHS and log2_step_count <= _MAX_LOG2_STEP_COUNT:
        return Pct(seed, depth, 1 << log2_step_count)
    return RandomWalk(seed)

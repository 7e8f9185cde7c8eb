"""Happens-before by vector clocks, for any kind of thread, lock and variable.

Each thread counts its own releases, and knows the count of every other thread up to which that thread's actions
happen before its own. An access is ordered after an earlier one exactly if the clock of its thread has reached that
access's count.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator

type VectorClock = dict[ThreadClock, int]


def join_clocks(target: VectorClock, source: VectorClock) -> None:
    """Raise each count in `target` to that in `source`."""
    for thread, count in source.items():
        if count > target.get(thread, 0):
            target[thread] = count


class ThreadClock:
    def __init__(self) -> None:
        self.counts: VectorClock = {self: 1}

    def acquire(self, synchronizer: VectorClock) -> None:
        """Order this thread's later actions after all earlier releases of `synchronizer`."""
        join_clocks(self.counts, synchronizer)

    def release(self, synchronizer: VectorClock) -> None:
        """Order this thread's earlier actions before all later acquisitions of `synchronizer`."""
        join_clocks(synchronizer, self.counts)
        self.counts[self] += 1


class AccessHistory[Site: Hashable]:
    """The accesses to one variable that a later one can still race with. A site is an access's place in the program."""

    __slots__ = ("_counts",)

    def __init__(self) -> None:
        self._counts: dict[tuple[ThreadClock, Site, bool], int] = {}

    def record(
        self, thread: ThreadClock, site: Site, is_write: bool
    ) -> Iterator[tuple[ThreadClock, Site, bool]]:
        """Add an access by `thread` at `site`, and yield the thread, site and `is_write` of each that it races with."""
        clock, counts = thread.counts, self._counts
        if counts.get((thread, site, is_write)) == clock[thread]:
            return  # the accesses since the identical one have been compared with that
        for earlier, count in list(counts.items()):
            other_thread, other_site, is_other_write = earlier
            if count > clock.get(other_thread, 0):
                if is_write or is_other_write:
                    yield earlier
            elif other_site == site and is_other_write == is_write:
                del counts[earlier]  # whatever would race with it also races with the new access
        counts[thread, site, is_write] = clock[thread]

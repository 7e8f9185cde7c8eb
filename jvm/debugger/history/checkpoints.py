"""Checkpoints: copies of the debuggee's process, made by `fork`, which wait for jobs.

A fork covers Python's metadata and the threads' greenlets as well as guest memory. A checkpoint never runs: for each
job it forks again. It exits when no process holds the other end of its channel, so it cannot outlive the debugger.
"""

from __future__ import annotations

import mmap
import os
import resource
import sys
import traceback
from bisect import bisect, insort
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, NoReturn

from greenlet import getcurrent, greenlet

from asm.memory import G
from jvm.debugger.history.channel import Channel
from jvm.debugger.moments import Moment

MAX_CHECKPOINT_COUNT = 40
MAX_CHECKPOINT_MEMORY = 1 * G
_DISTANCE_FLOOR = 0.005  # seconds; checkpoints this near to the present are equally useful


class CheckpointInfo(NamedTuple):
    moment: Moment
    run_time: float  # the CPU seconds that the program takes to reach it
    size: int  # the bytes written since the previous checkpoint, which therefore does not share them


@dataclass
class Checkpoint:
    info: CheckpointInfo
    channel: Channel


class Job(NamedTuple):
    """What a checkpoint's copy has been made for."""

    message: Any
    reply_channel: Channel
    fds: list[int]


_abandoned_greenlets: list[
    greenlet
] = []  # collecting one would run the `finally` blocks of an unfinished move
_job_runner: list[greenlet] = []


def run_jobs(first_job: Callable[[], object]) -> NoReturn:
    """Run `first_job` as the main function of the debuggee's first process, and exit.

    A checkpoint may be taken anywhere in it. Its copies come back here, so each of their jobs starts on an empty stack.
    """
    _job_runner.append(getcurrent())
    try:
        job: Callable[[], object] | None = first_job
        while callable(job):
            job = greenlet(job).switch()
    except Exception:  # a bug, after which no reply may be possible
        traceback.print_exc()
    finally:
        os._exit(0)


class Checkpoints:
    """The checkpoints that this process holds, in order. The first is never dropped."""

    def __init__(self, run_job: Callable[[Job], None]) -> None:
        self._run_job = run_job
        self._checkpoints: list[Checkpoint] = []
        self._fault_count = _count_page_faults()  # at the last fork
        self.reply_channel: Channel | None = None  # of this process's job, until it has replied

    def __iter__(self) -> Iterator[Checkpoint]:
        return iter(self._checkpoints)

    def __len__(self) -> int:
        return len(self._checkpoints)

    def find_before(self, moment: Moment) -> Checkpoint:
        """Return the last checkpoint at `moment` or before it, or else the first."""
        index = bisect(self._checkpoints, moment, key=lambda each: each.info.moment)
        return self._checkpoints[max(index - 1, 0)]

    def take(self, moment: Moment, run_time: float, *preparations: Callable[[], None]) -> None:
        """Add a checkpoint of this process, in which `preparations` are called. Do nothing if `fork` fails."""
        size = min((_count_page_faults() - self._fault_count) * mmap.PAGESIZE, _get_peak_memory())
        with suppress(OSError):  # the system is short of memory, processes or descriptors
            own_end, copy_end = Channel.create_pair()
            if not os.fork():
                own_end.close()
                self._wait_for_jobs(copy_end, preparations)
            copy_end.close()
            self.add([CheckpointInfo(moment, run_time, size)], [own_end], run_time)
        self._fault_count = _count_page_faults()

    def _wait_for_jobs(self, channel: Channel, preparations: Sequence[Callable[[], None]]) -> NoReturn:
        try:
            self.remove(lambda _: True)
            if self.reply_channel:
                self.reply_channel.close()
            for prepare in preparations:
                prepare()
            while True:
                message, fds = channel.receive_with_fds()
                with suppress(OSError):  # the requester then finds the reply's channel closed
                    if not os.fork():
                        break
                for fd in fds:
                    os.close(fd)
        except BaseException:
            os._exit(0)
        channel.close()
        self._fault_count, self.reply_channel = _count_page_faults(), Channel(fds[0])
        _abandoned_greenlets.append(getcurrent())
        _job_runner[0].switch(partial(self._run_job, Job(message, self.reply_channel, fds[1:])))
        os._exit(0)

    def start_job(self, checkpoint: Checkpoint, message: object, fds: Sequence[int] = ()) -> Channel:
        """Have a copy of `checkpoint` run the job `message` with `fds`, and return the channel of its reply."""
        own_end, copy_end = Channel.create_pair()
        try:
            checkpoint.channel.send(message, [copy_end.fileno(), *fds])
        finally:
            copy_end.close()
        return own_end

    def export(self) -> tuple[list[CheckpointInfo], list[int]]:
        """Return what another process needs for `add`: a description and a descriptor for each checkpoint."""
        return [each.info for each in self], [each.channel.fileno() for each in self]

    def add(self, infos: Sequence[CheckpointInfo], channels: Sequence[Channel], run_time: float) -> None:
        """Add the checkpoints of `infos` and `channels`. If there are too many, keep more of those near `run_time`."""
        checkpoints = self._checkpoints
        for info, channel in zip(infos, channels, strict=True):
            if checkpoints and self.find_before(info.moment).info.moment == info.moment:
                channel.close()
            else:
                insort(checkpoints, Checkpoint(info, channel), key=lambda each: each.info.moment)
        while len(checkpoints) > 2 and (
            len(checkpoints) > MAX_CHECKPOINT_COUNT or self.memory_size > MAX_CHECKPOINT_MEMORY
        ):
            index = min(
                range(1, len(checkpoints) - 1), key=lambda index: self._compute_value(index, run_time)
            )
            dropped, following = checkpoints.pop(index), checkpoints[index]
            dropped.channel.close()
            merged_size = min(following.info.size + dropped.info.size, _get_peak_memory())
            following.info = following.info._replace(size=merged_size)

    @property
    def memory_size(self) -> int:
        """An upper bound of the bytes that the checkpoints keep in use."""
        return sum(each.info.size for each in self._checkpoints[1:])

    def _compute_value(self, index: int, run_time: float) -> float:
        """Return the gap that dropping the checkpoint at `index` would leave, relative to its distance in time."""
        previous, info, following = (each.info for each in self._checkpoints[index - 1 : index + 2])
        return abs(following.run_time - previous.run_time) / (abs(run_time - info.run_time) + _DISTANCE_FLOOR)

    def remove(self, is_removed: Callable[[CheckpointInfo], bool]) -> None:
        """Drop the checkpoints for which `is_removed` is true."""
        for checkpoint in [each for each in self if is_removed(each.info)]:
            checkpoint.channel.close()
            self._checkpoints.remove(checkpoint)


def _count_page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


def _get_peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

"""Moments: the points of a run, numbered so that they mean the same in every replay.

Counting bytecodes would slow every one of them. But the VM already counts the events of a time slice, which are
backward branches and method entries. Between two events a thread can only branch forwards or return, so the frame's
depth and the bci identify a bytecode there, and also give its order.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from jvm.debugger.errors import DebuggerError

# The values of `Moment.level` that are not in a frame.
ENTRY = -1 << 62  # the start of a tick: an entry into generated code, or a stop in the runtime
IDLE = 1  # after a tick, while every thread waits
COLLECTOR = 2  # the start of a collection after a tick. Each entry into its generated code adds 1

_MOMENT = re.compile(r"([0-9]{1,18})(?::(gc)?([0-9]{1,12}):([0-9]{1,12})|:(idle))?(?:\+([0-9]{1,9}))?")


class Moment(NamedTuple):
    """A point of a run. An earlier moment compares as less."""

    tick: int  # the number of events, entries into generated code and stop points in the runtime so far
    level: int = ENTRY  # at a bytecode, minus the number of stack slots above its frame
    bci: int = 0  # in a collection, the number of probes that its code has passed since the entry
    steps: int = 0  # the instructions executed since; for IDLE, the waits that have ended

    def __str__(self) -> str:
        location = (
            "" if self.level == ENTRY else ":idle" if self.level == IDLE else f":{-self.level}:{self.bci}"
        )
        if self.level >= COLLECTOR:
            location = f":gc{self.level - COLLECTOR}:{self.bci}"
        return f"{self.tick}{location}+{self.steps}" if self.steps else f"{self.tick}{location}"


START = Moment(0)  # the class library has booted, and the program's first class is not loaded yet


class UnlocatedMoment(NamedTuple):
    """A point inside a template whose start the debugger has not seen. A replay can turn it into a `Moment`."""

    tick: int
    registers: tuple[tuple[str, int], ...]


def parse_moment(text: str) -> Moment:
    """Return the moment whose `str` is `text`. Raise DebuggerError if there is none."""
    if not (match := _MOMENT.fullmatch(text.strip())):
        raise DebuggerError(f"{text.strip()!r} is not a moment; `when` prints one, such as 48210:151:12")
    tick, gc, depth, bci, idle, steps = match.groups()
    level = IDLE if idle else COLLECTOR + int(depth) if gc else -int(depth) if depth else ENTRY
    return Moment(int(tick), level, int(bci or 0), int(steps or 0))

"""The stop events for threads that cannot continue."""

from __future__ import annotations

from dataclasses import dataclass

from jvm.debugger.stop_events import StopEvent
lazy from jvm.inspect.locks import ThreadWait


@dataclass(frozen=True)
class Deadlocked(StopEvent):
    """Each thread in `cycle` waits, without a timeout, for the next one."""

    cycle: tuple[ThreadWait, ...]

    @property
    def description(self) -> str:
        return "Deadlock: " + " -> ".join(str(wait.thread) for wait in (*self.cycle, self.cycle[0]))


@dataclass(frozen=True)
class Hung(StopEvent):
    """Every thread waits, and no timeout or input can wake one, as after a missed notification."""

    waits: tuple[ThreadWait, ...]

    @property
    def description(self) -> str:
        return "Hang: every thread waits, and nothing can wake one"


@dataclass(frozen=True)
class ThreadBlocked(StopEvent):
    """The selected thread cannot continue until another one runs."""

    wait: ThreadWait

    @property
    def description(self) -> str:
        return f"Thread {self.wait.thread.id} {self.wait.thread.name} is blocked"

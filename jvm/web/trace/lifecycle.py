"""The rows of `hotplate lifecycle`, each with its position in a trace."""

from __future__ import annotations

from collections.abc import Callable

from jvm.inspect.timeline import Timeline
from jvm.runtime.events import LifecycleEvent
from jvm.web.document import serialize_row


class LifecycleRecorder:
    """An event listener that records when each step of a class's life cycle begins and ends."""

    def __init__(self, get_step_count: Callable[[], int]) -> None:
        """`get_step_count` returns the number of steps that the trace has so far."""
        self._timeline = Timeline()
        self._get_step_count = get_step_count
        self._clock = 0  # counts the beginnings and ends of events
        self._times: dict[LifecycleEvent, dict[str, int]] = {}

    def __call__(self, event: LifecycleEvent) -> None:
        self._timeline(event)
        self._clock += 1
        if not event.has_ended:
            self._times[event] = {"step": self._get_step_count(), "begin": self._clock}
        elif event in self._times:
            self._times[event]["end"] = self._clock

    def list_entries(self) -> list[dict[str, object]]:
        """Return the trace's `life_cycle`. An event that has not ended lasts until after the last one."""
        return [
            {
                "end": self._clock + 1,
                **self._times[event],
                "class": event.name,
                "what": event.step.value,
                "depth": depth,
                "row": serialize_row(row[1:]),
            }
            for event, depth, row in self._timeline.iterate_entries()
        ]

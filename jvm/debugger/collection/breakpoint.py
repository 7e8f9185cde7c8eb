"""The breakpoint of `break gc`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from jvm.debugger.breakpoints import Breakpoint, HitContext
from jvm.debugger.collection.events import CollectionStarted, CollectionStatus, WorkKind
from jvm.debugger.errors import DebuggerError, format_suggestion
from jvm.debugger.stop_events import StopEvent

_YOUNG_PAUSES = frozenset({WorkKind.YOUNG, WorkKind.START, WorkKind.MIXED})
_PAUSES = _YOUNG_PAUSES | {WorkKind.FULL, WorkKind.REMARK, WorkKind.CLEANUP}
_SELECTORS = {kind.value: frozenset({kind}) for kind in WorkKind} | {
    "young": _YOUNG_PAUSES,
    "all": frozenset(WorkKind),
}
_SERIAL_SELECTORS = ("young", "full", "all")


class CollectionBreakpoint(Breakpoint):
    """Stops at the start of the kinds of work that `selectors` name, or of every pause if there are none."""

    def __init__(self, selectors: Sequence[str], *, uses_g1: bool) -> None:
        super().__init__(" ".join(["gc", *selectors]))
        for selector in selectors:
            if selector not in _SELECTORS:
                hint = format_suggestion(selector, _SELECTORS, f"the kinds are {' '.join(_SELECTORS)}")
                raise DebuggerError(f"no kind of collection is called {selector}{hint}")
            if not uses_g1 and selector not in _SERIAL_SELECTORS:
                raise DebuggerError(
                    f"`break gc {selector}` needs -XX:+UseG1GC; Serial has only young and full"
                )
        self._kinds = frozenset().union(*(_SELECTORS[selector] for selector in selectors)) or _PAUSES
        self._last_name = ""

    def is_hit_by_collection(self, status: CollectionStatus) -> bool:
        self._last_name = status.name
        return status.kind in self._kinds

    def create_events(self, context: HitContext) -> Iterator[StopEvent]:
        yield CollectionStarted(self.number, self._last_name)

"""The error that the debugger raises for an invalid request."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches


class DebuggerError(Exception):
    """An invalid request. The message names the cause; the session is unchanged and remains usable."""


def format_suggestion(word: str, candidates: Iterable[str], fallback: str = "") -> str:
    """Return the suffix for an error about the unknown name `word`: the closest of `candidates`, or else `fallback`."""
    spellings = {candidate.lower(): candidate for candidate in candidates}
    if matches := get_close_matches(word.lower()[:200], spellings, n=1):
        return f"; did you mean {spellings[matches[0]]}?"
    return f"; {fallback}" if fallback else ""

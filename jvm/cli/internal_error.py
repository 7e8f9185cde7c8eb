"""The report for an unexpected Python exception, which is a bug in Hotplate."""

from __future__ import annotations

import traceback
from pathlib import Path

_SOURCE_ROOT = Path(__file__).parents[2]


def format_internal_error(error: Exception) -> str:
    """Return a report with `error`, the innermost line of Hotplate's source in its traceback, and its notes."""
    frames = traceback.extract_tb(error.__traceback__)
    frame = next(f for f in reversed(frames) if Path(f.filename).is_relative_to(_SOURCE_ROOT / "jvm"))
    lines = [
        f"internal error in Hotplate: {error!r}",
        f"  in {frame.name} ({Path(frame.filename).relative_to(_SOURCE_ROOT)}:{frame.lineno})",
        *getattr(error, "__notes__", ()),
        "This is a bug in Hotplate, not in your program. Please report it with the command that you ran.",
    ]
    return "\n".join(lines)

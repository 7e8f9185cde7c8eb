"""`hotplate.explore` and `hotplate.explore_source`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from jvm.cli.java_options import parse_command_line
from jvm.cli.sources import write_temporary_source
from jvm.explorer.results import Exploration, Limits
lazy from jvm.cli.explore import explore_program
lazy from jvm.terminal.exploration_view import ExplorationReport

_DEFAULTS = Limits()


def explore(
    *arguments: str | os.PathLike[str],
    schedules: int = _DEFAULTS.schedule_count,
    max_steps: int = _DEFAULTS.max_event_count,
    timeout: float = _DEFAULTS.timeout,
    stdin: str = "",
) -> Exploration:
    """Run the program in `arguments`, which are those of `hotplate run`, under `schedules` schedules.

    Each reads `stdin`, and ends after about `max_steps` accesses and calls. After `timeout` seconds, return the
    results so far. Raise LaunchError if the program cannot be started.
    """
    command = parse_command_line([os.fspath(each) for each in arguments])
    exploration = explore_program(command, Limits(schedules, max_steps, timeout), stdin.encode)
    return ExplorationReport(**vars(exploration))


def explore_source(source: str, *options: str, arguments: Sequence[str] = (), **settings: Any) -> Exploration:
    """Like `explore` with `options` and `settings`, for the Java text `source`. `arguments` go to its main method."""
    with write_temporary_source(source) as file:
        return explore(*options, file, *arguments, **settings)

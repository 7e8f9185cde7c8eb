"""`hotplate explore`, and the function behind it and `hotplate.explore`. The schedules run under a worker process."""

from __future__ import annotations

import os
import select
import signal
import stat
import subprocess
import sys
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing, suppress
from multiprocessing.connection import Pipe
from tempfile import TemporaryDirectory, TemporaryFile

from jvm.cli.java_options import CommandLine, parse_command_line
from jvm.errors import LaunchError, VmFault
from jvm.explorer.results import Exploration, Limits, ScheduleResult, summarize_results
from jvm.inspect.terminal import print_rows
from jvm.terminal.exploration_view import format_exploration, track_progress

_DEFAULTS = Limits()
USAGE = f"""\
usage: hotplate explore [options] MAIN-CLASS|FILE.java [arguments]

Run a program under many thread schedules. List each distinct outcome with a seed that replays it, and each data race.

  --schedules N      how many schedules to try ({_DEFAULTS.schedule_count})
  --schedule-seed N  the number of the first (1); another number gives another sample
  --max-steps N      end a schedule after about N accesses, calls and iterations ({_DEFAULTS.max_event_count})
  --timeout SECONDS  stop after this time, and report the schedules so far ({_DEFAULTS.timeout})

The other options are those of `hotplate run --help`. Every schedule reads the same standard input. The exit status is
1 if there is a race, an uncaught exception, a deadlock, a hang or an endless schedule."""

_LIMIT_OPTIONS = ("--schedules", "--max-steps", "--timeout")  # in the order of the fields of Limits
_MAX_LIMIT = 10**15
_MAX_POLL_SECONDS = 3600


def main(args: list[str]) -> int:
    command = parse_command_line(args, dict.fromkeys(_LIMIT_OPTIONS, "a number"))
    if command.program is None:
        print(USAGE, file=sys.stdout if command.is_help_requested else sys.stderr)
        return 0 if command.is_help_requested else 1
    limits = Limits(*(_parse_limit(command, *each) for each in zip(_LIMIT_OPTIONS, _DEFAULTS, strict=True)))
    exploration = explore_program(command, limits, _read_available_input)
    print_rows(format_exploration(exploration))
    return int(exploration.has_faults)


def _parse_limit(command: CommandLine, option: str, default: float) -> int:
    text = command.command_values.get(option, [str(default)])[-1]
    if not (text.isascii() and text.isdecimal() and len(text) < 16 and int(text)):
        raise LaunchError(f"{option} requires a positive number of at most 15 digits, not {text!r}")
    return int(text)


def _read_available_input() -> bytes:
    """Return all of standard input if it is a file, or a pipe with data. A terminal or an idle pipe gives none."""
    with suppress(OSError):
        mode = os.fstat(0).st_mode
        if stat.S_ISREG(mode) or (stat.S_ISFIFO(mode) and select.select([0], [], [], 0.2)[0]):
            with open(0, "rb", closefd=False) as file:
                return file.read()
    return b""


def explore_program(command: CommandLine, limits: Limits, read_input: Callable[[], bytes]) -> Exploration:
    """Explore the program of `command` within `limits`, with a progress bar on a terminal or in a notebook.

    `read_input` returns its standard input. Raise LaunchError if it cannot be started, and VmFault if the VM fails.
    """
    if command.program is None:
        raise LaunchError("name a class or a .java file")
    if not all(0 < limit < _MAX_LIMIT for limit in limits):
        raise LaunchError(
            f"the number of schedules, the step limit and the timeout must be positive, not {tuple(limits)}"
        )
    with closing(_iterate_results(command, limits, read_input())) as results:
        exploration = summarize_results(track_progress(results, limits.schedule_count), limits)
    if not exploration.outcomes:
        raise LaunchError(f"no schedule has ended within the timeout of {limits.timeout:g} s")
    return exploration


def _iterate_results(command: CommandLine, limits: Limits, stdin: bytes) -> Generator[ScheduleResult]:
    """Start the worker, and yield its results until it ends or the timeout expires. Then end its process group."""
    deadline = time.monotonic() + limits.timeout
    with ExitStack() as cleanup:
        input_file, output_file, error_file = (cleanup.enter_context(TemporaryFile()) for _ in range(3))
        input_file.write(stdin)
        input_file.seek(0)
        directory = cleanup.enter_context(TemporaryDirectory(prefix="hotplate-"))
        connection, worker_connection = map(cleanup.enter_context, Pipe())
        lifeline, _ = map(cleanup.enter_context, Pipe(duplex=False))
        fds = worker_connection.fileno(), lifeline.fileno()
        worker = subprocess.Popen(
            [sys.executable, "-P", "-m", "jvm.cli.explore_worker", *map(str, fds)],
            stdin=input_file,
            stdout=output_file,
            stderr=error_file,
            pass_fds=fds,
            start_new_session=True,
        )
        cleanup.callback(_end_process_group, worker)
        worker_connection.close()
        connection.send((command.program, command.options, limits, directory))
        while (remaining_seconds := deadline - time.monotonic()) > 0:
            if not connection.poll(min(remaining_seconds, _MAX_POLL_SECONDS)):
                continue
            try:
                message = connection.recv()
            except EOFError, ConnectionError:
                details = os.pread(error_file.fileno(), 2000, 0).decode(errors="replace").strip()
                raise VmFault(
                    f"the explorer's process ended with status {worker.wait()}: {details}"
                ) from None
            if isinstance(message, Exception):
                raise message
            if message is None:
                return
            yield message


def _end_process_group(leader: subprocess.Popen[bytes]) -> None:
    with suppress(
        ProcessLookupError, PermissionError
    ):  # it has ended; macOS reports a zombie with the second error
        os.killpg(leader.pid, signal.SIGKILL)
    leader.wait()

"""`hotplate debug`."""

from __future__ import annotations

import gc
import shutil
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from asm.listing_text import Role, Row, Span, format_plain_text
from jvm.cli.debuggee import SESSION_OPTIONS, SESSION_USAGE, open_recorded_session, open_session
from jvm.cli.java_options import parse_command_line
from jvm.debugger.errors import DebuggerError
from jvm.errors import LaunchError
from jvm.inspect.terminal import print_rows
from jvm.inspect.text import create_plain_span, format_comment
from jvm.terminal.shell import PROMPT, Shell
from jvm.terminal.views import wrap_row
lazy from jvm.terminal.prompt import read_prompt_lines

USAGE = f"""\
usage: hotplate debug [options] MAIN-CLASS|FILE.java [arguments]

Without commands it stops at the program's first bytecode. At the prompt, `help` lists the commands.

  -ex COMMAND           run this command first; can be repeated
  -x FILE               run the commands in this file
  --batch               end after those, with status 1 if one of them failed
  --no-record           keep no history: there is no going back, and file access is faster
{SESSION_USAGE}"""

_OWN_OPTIONS = {"-ex": "a command", "-x": "a file of commands", "--batch": None, "-batch": None}
_OWN_OPTIONS |= {"--no-record": None}
_MIN_WIDTH = 40
_SCRIPT_ENCODING = "utf-8-sig"  # with or without a byte-order mark


def main(args: list[str]) -> int:
    command = parse_command_line(args, _OWN_OPTIONS | SESSION_OPTIONS)
    options_in_order, values = command.ordered_command_values, command.command_values
    if command.is_help_requested or not (command.program or "--call" in values):
        print(USAGE, file=sys.stdout if command.is_help_requested else sys.stderr)
        return 0 if command.is_help_requested else 1
    script: list[str] = []
    for name, value in options_in_order:
        script += [value] if name == "-ex" else _read_script(value) if name == "-x" else []

    with ExitStack() as cleanup:
        if "--no-record" in values:
            gc.set_threshold(1_000_000)  # as in `hotplate run`
            session = cleanup.enter_context(open_session(command))
            gc.freeze()  # or some steps would wait for Python's collector to scan the whole VM
        else:
            session = remote_session = open_recorded_session(command)
            cleanup.callback(remote_session.kill)
        shell = Shell(session)
        has_succeeded = _execute_lines(shell, script or ["run"], echo=bool(script))
        if "--batch" in values or "-batch" in values:
            return 0 if has_succeeded else 1
        if not sys.stdin.isatty():
            with open(
                sys.stdin.fileno(), encoding=_SCRIPT_ENCODING, errors="replace", closefd=False
            ) as piped_input:
                _execute_lines(shell, piped_input, echo=True)
        elif not shell.has_quit:
            if not script:
                print_rows([format_comment("Try stepi, stepb, next or help.")])
            _execute_lines(shell, read_prompt_lines(shell), echo=False)
    return 0


def _read_script(path: str) -> list[str]:
    """Return the lines of the script at `path`. Raise LaunchError if it cannot be read as text."""
    try:
        text = Path(path).read_text(encoding=_SCRIPT_ENCODING, errors="replace")
    except OSError as error:
        raise LaunchError(f"cannot read {path}: {error.strerror}") from None
    if "\0" in text:
        raise LaunchError(f"the script {path} is binary or UTF-16; save it as UTF-8")
    return text.splitlines()


def _fit_to_terminal(rows: list[Row], stream: TextIO) -> list[Row]:
    """Wrap `rows` between words if `stream` is a terminal, which would wrap them anywhere."""
    if not stream.isatty():
        return rows
    width = max(shutil.get_terminal_size().columns, _MIN_WIDTH)
    return [line for row in rows for line in wrap_row(row, width)]


def _execute_lines(shell: Shell, lines: Iterable[str], *, echo: bool) -> bool:
    """Execute `lines` in `shell`, printing each first if `echo` is true.

    Return whether all have succeeded; a failure does not stop the others.
    """
    has_succeeded = True
    for line in () if shell.has_quit else lines:
        if sys.stdout.isatty():
            columns, rows = shutil.get_terminal_size()
            shell.layout = replace(shell.layout, width=max(columns, _MIN_WIDTH), height=rows)
        if echo and line.strip() and not line.lstrip().startswith("#"):
            print_rows([[Span(Role.HEADING, PROMPT), create_plain_span(line.strip())]])
        try:
            print_rows(_fit_to_terminal(shell.execute(line), sys.stdout))
        except DebuggerError as error:
            sys.stderr.write(
                format_plain_text(_fit_to_terminal([[create_plain_span(f"Error: {error}")]], sys.stderr))
            )
            sys.stderr.flush()
            has_succeeded = False
        except KeyboardInterrupt:  # in a long listing; a running program has its own handler
            print()
        if shell.has_quit:
            break
    return has_succeeded

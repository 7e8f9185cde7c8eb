"""`hotplate trace`."""

from __future__ import annotations

import gc
import re
import signal
import sys
from pathlib import Path

from asm.syntax import Syntax
from jvm.cli.debuggee import SESSION_OPTIONS, SESSION_USAGE, open_session
from jvm.cli.java_options import CommandLine, parse_command_line
from jvm.errors import LaunchError
from jvm.inspect.terminal import print_rows
from jvm.inspect.text import format_comment, format_count
from jvm.terminal.trace_view import TraceView
lazy from jvm.web.document import write_page
lazy from jvm.web.trace.page import format_trace_json, format_trace_page
lazy from jvm.web.trace.recorder import record_trace

_DEFAULT_STEPS, _MAX_STEPS = 100_000, 1_000_000

USAGE = f"""\
usage: hotplate trace [options] MAIN-CLASS|FILE.java [arguments]

Prints each bytecode of the program's own classes, with the operand stack and the locals that it finds.

  --level bytecode|x86  x86 adds each instruction, and the registers that it changes
  --only GLOB           these classes or methods instead: Account.main, 'java.lang.String*'; can be repeated
  --syntax att|intel    for instructions
  --html FILE           write a page to step through instead; its level is x86 unless --level says otherwise
  --json FILE           write the same trace as JSON
  --max-steps N         end those two after N steps ({_DEFAULT_STEPS}; at most {_MAX_STEPS})
{SESSION_USAGE}"""

_OWN_OPTIONS = {"--level": "bytecode or x86", "--only": "a pattern of names", "--syntax": "att or intel"}
_OWN_OPTIONS |= {"--html": "a file to write", "--json": "a file to write", "--max-steps": "a number"}


def _get_choice(values: dict[str, str], option: str, *choices: str) -> str:
    """Return the value of `option`, whose default is the first of `choices`.

    Raise LaunchError if it is not among them.
    """
    if (value := values.get(option, choices[0])) not in choices:
        raise LaunchError(f"{option} takes {' or '.join(choices)}, not {value!r}")
    return value


def _write_trace_files(command: CommandLine, values: dict[str, str], syntax: Syntax) -> int:
    """Record the trace, write the files that --html and --json name, and return the program's exit status."""
    limit = values.get("--max-steps", str(_DEFAULT_STEPS))
    if not re.fullmatch(r"[0-9]{1,9}", limit) or not 0 < int(limit) <= _MAX_STEPS:
        raise LaunchError(f"--max-steps takes a number from 1 to {_MAX_STEPS}, not {limit!r}")
    formatters = {"--html": format_trace_page, "--json": format_trace_json}
    outputs = [(values[option], formatter) for option, formatter in formatters.items() if option in values]
    for path, _ in outputs:
        if path.endswith((".java", ".class", ".jar")):
            raise LaunchError(f"will not write a trace over {path}: name the file to write, then the program")
        if not Path(path).parent.is_dir():
            raise LaunchError(f"cannot write {path}: there is no such directory")

    title = values.get("--call") or Path(command.program.name if command.program else "").name
    with open_session(command) as session:
        session.show_only(*command.command_values.get("--only", []))
        signal.signal(signal.SIGINT, lambda *_: session.interrupt())
        is_by_bytecode = values.get("--level") == "bytecode"
        trace = record_trace(session, title, "bytecode" if is_by_bytecode else "x86", syntax, int(limit))
    end = trace["end"]
    if not trace["steps"]:
        raise LaunchError(f"there is nothing to show: none of the traced methods ran. {end['reason']}")
    for path, formatter in outputs:
        write_page(path, formatter(trace))
        print(
            f"Wrote {format_count(len(trace['steps']), 'step')} to {path}. {end['reason']}", file=sys.stderr
        )
    return int(end["exit_status"] or 0) & 0xFF


def main(args: list[str]) -> int:
    command = parse_command_line(args, _OWN_OPTIONS | SESSION_OPTIONS)
    values = dict(command.ordered_command_values)
    if command.is_help_requested or not (command.program or "--call" in values):
        print(USAGE, file=sys.stdout if command.is_help_requested else sys.stderr)
        return 0 if command.is_help_requested else 1
    with_x86 = _get_choice(values, "--level", "bytecode", "x86") == "x86"
    syntax = Syntax(_get_choice(values, "--syntax", "att", "intel"))
    globs = command.command_values.get("--only", [])

    gc.set_threshold(1_000_000)  # as in `hotplate run`
    if "--html" in values or "--json" in values:
        return _write_trace_files(command, values, syntax)
    if "--max-steps" in values:
        raise LaunchError("--max-steps goes with --html or --json")
    with open_session(command) as session:
        session.show_only(*globs)
        signal.signal(signal.SIGINT, lambda *_: session.interrupt())
        view = TraceView(with_x86=with_x86, syntax=syntax)
        for snapshot in session.trace("x86" if with_x86 else "bytecode"):
            print_rows(view.format_step(snapshot))
        if globs and not any(each.frames for each in session.history):
            remedy = "natives and intrinsics run no bytecodes, so they are not traced"
            print(f"Warning: no method that ran matches {' or '.join(globs)}; {remedy}", file=sys.stderr)
        if "--call" in values:
            print_rows([format_comment(f"{snapshot.reason}.")])
    return 128 + signal.SIGINT if snapshot.exit_status is None else snapshot.exit_status & 0xFF

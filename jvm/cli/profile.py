"""`hotplate profile`: run a program, and then show its counts of bytecodes and instructions."""

from __future__ import annotations

import os
import sys
from dataclasses import replace
from functools import partial

from jvm.cli.java_options import parse_command_line
from jvm.cli.run import run_program
from jvm.debugger.names import is_in_scope
from jvm.errors import LaunchError
from jvm.inspect.profile import Profiler
from jvm.inspect.terminal import print_rows

USAGE = """\
usage: hotplate profile [options] MAIN-CLASS|FILE.java [arguments]

Run a program, and count exactly the bytecodes and x86 instructions of its own methods, by template and by method.

  --only GLOB      these classes or methods instead: Account.main, 'java.lang.String*'; can be repeated
  --all            the JDK's methods too, from the program's first class on
  --top N          the N busiest of each (15), or 0 for all

All options of `hotplate run` work too: try --template FILE.py and -XX:-RewriteBytecodes. Everything is interpreted."""

_COMMAND_OPTIONS = {"--only": "a pattern of names", "--all": None, "--top": "a number"}


def main(args: list[str]) -> int:
    command = parse_command_line(args, _COMMAND_OPTIONS)
    if command.program is None:
        print(USAGE, file=sys.stdout if command.is_help_requested else sys.stderr)
        return 0 if command.is_help_requested else 1
    top = command.command_values.get("--top", ["15"])[-1]
    if not top.isdecimal() or len(top) > 9:
        raise LaunchError(f"--top requires a number, not {top!r}")
    if command.options.counts_bytecodes:
        raise LaunchError(
            "HotSpot's counting flags add instructions to each template; use them with `hotplate run`"
        )

    profiler = Profiler(
        partial(
            is_in_scope,
            ["*"] if "--all" in command.command_values else command.command_values.get("--only", []),
        )
    )
    status = run_program(command.program, replace(command.options, profile=True), profiler.attach)
    if profiler.has_started:
        print_rows(profiler.format_rows(int(top)))
    os._exit(status & 0xFF)  # closing the VM would only cost time

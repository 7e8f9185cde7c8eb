"""`hotplate lifecycle`: run a program, and then show how its classes were loaded, linked and initialized."""

from __future__ import annotations

import os
import sys

from jvm.cli.java_options import parse_command_line
from jvm.cli.run import run_program
from jvm.inspect.terminal import print_rows
from jvm.inspect.text import format_comment, format_heading
from jvm.inspect.timeline import Timeline
from jvm.optimizations import Tool

USAGE = """\
usage: hotplate lifecycle [options] MAIN-CLASS|FILE.java [arguments]

Run a program, and then show the loading, linking and initialisation of its classes, with their causes.

  --only GLOB    show the classes with such names instead, the JDK's too: --only 'java.util.*Map'
  --all          show every class
  --resolution   show the resolution of constants as well

All options of `hotplate run` work too."""

_COMMAND_OPTIONS = {"--only": "a pattern of class names", "--all": None, "--resolution": None}


def main(args: list[str]) -> int:
    command = parse_command_line(args, _COMMAND_OPTIONS)
    if command.program is None:
        print(USAGE, file=sys.stdout if command.is_help_requested else sys.stderr)
        return 0 if command.is_help_requested else 1

    patterns = ["*"] if "--all" in command.command_values else command.command_values.get("--only", [])
    timeline = Timeline(patterns, with_resolution="--resolution" in command.command_values)
    status = run_program(
        command.program,
        command.options,
        lambda vm: vm.events.listeners.append(timeline),
        tools=(Tool.EVENT_LISTENER,),
    )
    rows = list(timeline.format_rows()) or [format_comment("No such class was loaded.")]
    print_rows([format_heading(f"Life cycle of the classes (model {command.options.model}):"), *rows])
    os._exit(status & 0xFF)  # closing the VM would only cost time

"""The `hotplate` command."""

from __future__ import annotations

import gc
import os
import signal
import sys
from importlib import import_module
lazy from importlib.metadata import version

from jvm.cli.streams import OutputError, install_standard_streams
from jvm.errors import LaunchError, VmFault
lazy from asm.keystone_loader import KeystoneUnavailableError
lazy from asm.memory import MEMORY_ADVICE
lazy from jvm.cli.completion import complete_command_line
lazy from jvm.cli.internal_error import format_internal_error

# Each command is a module of this package, imported only when it runs.
COMMANDS = {
    "run": "run a Java program, taking the options of `java`",
    "debug": "step through a program by line, bytecode or x86 instruction",
    "trace": "run a program, and print each bytecode with the stack and the locals",
    "explore": "run a program under many thread schedules, and find races and deadlocks",
    "dump": "list the generated machine code",
    "check": "compare your own templates with the built-in ones",
    "profile": "run a program, and count bytecodes and instructions by template and by method",
    "javap": "list a class file, or its annotated bytes",
    "lifecycle": "run a program, and show how its classes are loaded, linked and initialised",
    "jdk": "show or fetch the JDK whose class library is used",
    "cache": "show or clear the files that make repeated runs faster",
    "doctor": "check the installation, and say how to fix it",
    "completion": "print the script for tab completion in bash, zsh or fish",
}
_WINDOWS_COMMANDS = ("dump", "javap")  # they start no VM

_USAGE = """\
usage: hotplate COMMAND [ARGUMENTS]
       hotplate --version
{commands}

`hotplate COMMAND --help` says more. After installing, start with `hotplate doctor`."""

_FAULT_STATUS = 128 + signal.SIGABRT  # as when HotSpot crashes


def main() -> int:
    if "_ARGCOMPLETE" in os.environ:
        complete_command_line(COMMANDS)
    if sys.platform != "win32":
        install_standard_streams()
    try:
        try:
            return _run_command(sys.argv[1:])
        finally:
            sys.stdout.flush()  # Python's own flush at exit would report a failure with a traceback
    except (LaunchError, KeystoneUnavailableError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except VmFault as fault:
        print(f"Fatal: {fault}", file=sys.stderr)
        return _FAULT_STATUS
    except MemoryError as error:
        print(
            f"Error: out of memory: {str(error) or 'Python cannot allocate'}; {MEMORY_ADVICE}",
            file=sys.stderr,
        )
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except OutputError as error:
        if isinstance(error.cause, BrokenPipeError):  # as with `| head`
            return 128 + signal.SIGPIPE
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except Exception as error:
        print(f"Fatal: {format_internal_error(error)}", file=sys.stderr)
        return _FAULT_STATUS


def _run_command(args: list[str]) -> int:
    if not args or args[0] in ("-h", "--help", "help"):
        commands = "".join(f"\n  {name:12}{summary}" for name, summary in COMMANDS.items())
        print(_USAGE.format(commands=commands))
        return 0 if args else 1
    if args[0] in ("--version", "-version"):
        print(f"hotplate {version('hotplate')}")
        return 0
    if args[0] not in COMMANDS:
        raise LaunchError(f"unknown command {args[0]!r}; the commands are {', '.join(COMMANDS)}")
    if sys.platform == "win32" and args[0] not in _WINDOWS_COMMANDS:
        raise LaunchError(
            f"on Windows, `hotplate {args[0]}` needs WSL: run `wsl --install`, and install Hotplate inside it"
        )
    gc.disable()  # importing makes many objects and no garbage
    command = import_module(f"jvm.cli.{args[0]}")
    gc.enable()
    status: int = command.main(args[1:])
    return status

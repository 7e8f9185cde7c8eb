"""Open a Session from a command line, for `debug`, `trace` and the Python API."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from jvm.cli.java_options import CommandLine
from jvm.cli.sources import prepare_program
from jvm.cli.vm_factory import create_vm
from jvm.debugger.call import Call
from jvm.debugger.session import Session
from jvm.errors import LaunchError
from jvm.optimizations import Tool
from jvm.options import Program, SourceLaunch, VmOptions
lazy from jvm.debugger.history.recorded_host import RecordedHost
lazy from jvm.debugger.history.session import ReversibleSession
lazy from jvm.debugger.remote.proxy import RemoteSession
lazy from jvm.debugger.remote.supervisor import SessionPlan
lazy from jvm.vm import VM

SESSION_OPTIONS: dict[str, str | None] = {
    "--call": "a call, such as 'Test.add(2, 3)'",
    "--sourcepath": "a list of directories",
}
SESSION_USAGE = """\
  --call 'C.m(2, "x")'  call this static method in place of main
  --sourcepath PATH     where to find sources, besides the class path, its project and the current directory

The other options are those of `hotplate run --help`. Everything is interpreted."""

_COMPILE_CLASS = "compile_class"
# A stop needs these. If a checkpoint lacked them, every jump to it would import them again.
_PRELOADED_MODULES = ("jvm.terminal.shell", "capstone")


class _Debuggee(NamedTuple):
    target: Program | Call
    options: VmOptions
    source_path: list[Path]
    source_launch: SourceLaunch | None


@contextmanager
def _prepare_debuggee(command: CommandLine) -> Iterator[_Debuggee]:
    """Compile the program of `command` if necessary. Its classes exist until the context exits."""
    values, program, options = dict(command.ordered_command_values), command.program, command.options
    call = Call(values["--call"]) if "--call" in values else None
    roots = [Path(directory) for directory in values.get("--sourcepath", "").split(os.pathsep) if directory]
    with ExitStack() as cleanup:
        source_launch = None
        if program:
            program, options, directories, source_launch = cleanup.enter_context(
                prepare_program(program, options, is_debugged=True)
            )
            roots += directories
        if not (target := call or program):
            raise LaunchError("name a class, a .java file or a call")
        # Compiled code does not dispatch, so it would never trap.
        yield _Debuggee(
            target, replace(options, use_compiler=False, compile_everything=False), roots, source_launch
        )


def open_session(command: CommandLine) -> Session:
    """Boot a VM for the program of `command` in this process, without recording. Raise LaunchError if that fails."""
    with ExitStack() as cleanup:
        target, options, source_path, source_launch = cleanup.enter_context(_prepare_debuggee(command))
        session = Session(
            target, partial(create_vm, options, (Tool.DEBUGGER,), source_launch=source_launch), source_path
        )
        session.cleanup = cleanup.pop_all()
    return session


def open_recorded_session(
    command: CommandLine, *, stdin: int | None = None, stdout: int | None = None, stderr: int | None = None
) -> RemoteSession:
    """Like `open_session`, but record the program, in other processes.

    Its standard streams are the descriptors `stdin`, `stdout` and `stderr`, or else those of this process.
    """
    return RemoteSession(partial(plan_session, command), stdin=stdin, stdout=stdout, stderr=stderr)


@contextmanager
def plan_session(command: CommandLine) -> Iterator[SessionPlan]:
    """Prepare the program of `command`. This runs in the supervisor."""
    for name in _PRELOADED_MODULES:
        import_module(name)
    with _prepare_debuggee(command) as debuggee:
        launch = debuggee.source_launch
        yield SessionPlan(
            partial(
                ReversibleSession,
                debuggee.target,
                partial(_create_recorded_vm, debuggee),
                debuggee.source_path,
            ),
            {_COMPILE_CLASS: launch.compile_class} if launch else {},
        )


def _create_recorded_vm(debuggee: _Debuggee, host: RecordedHost) -> VM:
    launch = debuggee.source_launch
    if launch:  # compiling a class on demand writes files and prints errors, which a replay must not repeat
        launch = launch._replace(
            compile_class=host.record(_COMPILE_CLASS, partial(host.request, _COMPILE_CLASS))
        )
    return create_vm(debuggee.options, (Tool.DEBUGGER,), source_launch=launch, host=host.as_host())

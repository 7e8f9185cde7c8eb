"""`hotplate run`."""

from __future__ import annotations

import gc
import os
import signal
import sys
from collections.abc import Callable

from jvm.archive.application_cache import ApplicationCache
from jvm.cli import sharing
from jvm.cli.java_options import parse_command_line
from jvm.cli.vm_factory import create_vm
from jvm.errors import LaunchError, SourceError
from jvm.optimizations import Tool, disable_optimizations
from jvm.options import Program, SourceLaunch, VmOptions
lazy from jvm.cli.sources import prepare_program
lazy from jvm.cli.xx_flags import format_command_line_flags, format_flag_table
lazy from jvm.inspect.interpreter_listing import print_interpreter
lazy from jvm.jdk.launcher import launch
lazy from jvm.vm import VM


def main(args: list[str]) -> int:
    command = parse_command_line(args)
    _print_flags(command.options)
    if command.options.print_flags_initial:
        return 0
    if command.options.share == "dump":
        sharing.dump_archive(command.options, sharing.get_main_module(command.program))
        return 0
    if command.program is None:
        print(command.help_text, file=sys.stdout if command.is_help_requested else sys.stderr)
        return 0 if command.is_help_requested else 1

    status = run_program(command.program, command.options)
    os._exit(status & 0xFF)  # nothing is buffered, and closing the VM would only cost time


def _print_flags(options: VmOptions) -> None:
    if options.print_vm_options:
        for option in options.jvm_arguments:
            if option.startswith("-XX:"):
                print(f"VM option '{option.removeprefix('-XX:')}'", flush=True)
    if options.print_command_line_flags:
        print(format_command_line_flags(options), end="", flush=True)
    if options.print_flags_initial or options.print_flags_final:
        shown_options = VmOptions() if options.print_flags_initial else disable_optimizations(options)
        print(format_flag_table(shown_options), end="", flush=True)


def run_program(
    program: Program,
    options: VmOptions,
    attach_tool: Callable[[VM], None] | None = None,
    tools: tuple[Tool, ...] = (),
) -> int:
    """Run `program` with `tools` observing it, and return its exit status. `attach_tool` receives the new VM."""
    if not program.is_source_file:
        return _run_in_new_vm(program, options, attach_tool, tools)
    try:
        with prepare_program(program, options, is_debugged=False) as prepared:
            return _run_in_new_vm(
                prepared.program, prepared.options, attach_tool, tools, prepared.source_launch
            )
    except SourceError as error:
        print(error.launcher_output, file=sys.stderr, flush=True)
        return 1


def _run_in_new_vm(
    program: Program,
    options: VmOptions,
    attach_tool: Callable[[VM], None] | None,
    tools: tuple[Tool, ...],
    source_launch: SourceLaunch | None = None,
) -> int:
    # Ctrl-C terminates the process until the library installs its handler. Python's KeyboardInterrupt would be lost
    # if it were raised in a handle's __del__.
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Nearly all of the VM's Python objects live until exit, so frequent collections would free nothing.
    gc.set_threshold(1_000_000)
    uses_archive, main_module = sharing.can_use_archive(options, tools), sharing.get_main_module(program)
    vm = create_vm(
        options, tools, archive_module=main_module if uses_archive else None, source_launch=source_launch
    )
    if attach_tool:
        attach_tool(vm)
    if options.share == "on" and not vm.archive:
        raise LaunchError(
            "-Xshare:on, but there is no archive that this run can use; -Xshare:dump builds one"
        )
    if options.print_interpreter:
        print_interpreter(vm.interpreter)
    application_cache = ApplicationCache(vm.jdk, vm.options, program.name)
    if sharing.can_use_application_cache(options, tools):
        vm.dictionary.factory.find_memo = application_cache.find_memo
    status = launch(vm, program)
    application_cache.save()
    if uses_archive:
        sharing.build_archive_in_background(vm, main_module)
    return status

"""Creates the VM for every command and for the Python API, and attaches the tools that its options enable."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from asm.cpu import create_cpu
from jvm.optimizations import Tool
from jvm.options import SourceLaunch, VmOptions
lazy from jvm.host.interface import Host
lazy from jvm.inspect.compilation_log import report_compilation
lazy from jvm.inspect.diagnostics import enable_diagnostics, update_class_load_log
lazy from jvm.inspect.gc_log import attach_gc_log, log_gc
lazy from jvm.template_checker.watchdog import TemplateWatchdog
lazy from jvm.vm import VM


def create_vm(
    options: VmOptions,
    tools: Iterable[Tool] = (),
    *,
    archive_module: str | None = None,
    source_launch: SourceLaunch | None = None,
    host: Host | None = None,
) -> VM:
    """Return a VM with the logs, diagnostics and custom templates of `options`. The parameters are those of `VM`.

    Raises LaunchError.
    """
    watchdog = TemplateWatchdog(options) if options.template_files else None
    vm = VM(
        options,
        host,
        tools=tools,
        archive_module=archive_module,
        source_launch=source_launch,
        cpu_factory=watchdog.create_cpu if watchdog else create_cpu,
        custom_templates=watchdog.templates if watchdog else None,
    )
    if options.diagnostics or options.log_outputs:
        vm.run_contexts += log_gc, enable_diagnostics
    if options.print_compilation or options.print_compiled:
        vm.compilation.listeners.append(partial(report_compilation, vm))
    vm.log.configuration_listeners.append(lambda: _update_logs(vm))
    if watchdog:
        watchdog.attach(vm)
    return vm


def _update_logs(vm: VM) -> None:
    """Follow a change of -verbose:class or -verbose:gc that the program made through a management bean."""
    update_class_load_log(vm)
    attach_gc_log(vm)

"""Turn a hang or a crash of a VM with custom templates into an error that names those templates.

The JDK's start-up executes them long before the user's program does. They are therefore checked first, and the
watchdog catches the faults that the check cannot detect.
"""

from __future__ import annotations

import ctypes
import os
import shlex
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from asm.cpu import Cpu, CpuFaultError, Registers, create_cpu
from asm.sigaction import get_function_address, install_signal_handler, remove_signal_handler
from jvm.errors import LaunchError, VmFault
from jvm.options import VmOptions, select_strategies
from jvm.template_checker.checker import check_templates
from jvm.template_checker.loader import load_templates
from templates.collector.codelets import is_collector_codelet
lazy from jvm.vm import VM

# In seconds of processor time.
STALL_TIMEOUT = 2  # in generated code, without a call or a backward branch
COLLECTION_TIMEOUT = 60  # for the collector, which has neither
RUN_TIMEOUT = 15  # for the JDK's start-up, and for the whole run if a template is known to be wrong

_CALIBRATION_COUNT, _CALIBRATION_SECONDS = 100_000, 0.004  # iterations, and their time on an ordinary laptop
_POLL_INTERVAL = 0.2
_RANDOM_CASE_COUNT = 40  # random cases
_CRASH_SIGNALS = (signal.SIGSEGV, signal.SIGBUS)


class TemplateWatchdog:
    """Loads and checks `options.template_files`. Raises LaunchError if one does not load, faults or loops."""

    def __init__(self, options: VmOptions) -> None:
        files, strategies = options.template_files, select_strategies(options)
        self.templates = load_templates(files, strategies)
        model_option = [] if options.model == VmOptions.model else ["--model", str(options.model)]
        self._check_command = f"`hotplate check {shlex.join([*model_option, *files])}`"
        self._has_findings = False
        for result in check_templates(self.templates, _RANDOM_CASE_COUNT, strategies):
            if result.findings:
                message = f"{result.title} {result.findings[0].text}"
                if result.is_fatal:
                    raise LaunchError(
                        f"{message}\nThe JDK cannot start on it. {self._check_command} tells more."
                    )
                _write_error(
                    f"Warning: {message}\nThe JDK's own code runs on it too. See {self._check_command}.\n"
                )
                self._has_findings = True
        names = ", ".join(f"{op.mnemonic} ({location})" for op, location in self.templates.locations.items())
        self._error_note = (
            f"This run used your own {names}, for the JDK's code too. Try {self._check_command}."
        )
        self._has_booted = False
        self._has_slow_start_up = bool(options.stress_gc) or "TraceBytecodes" in options.diagnostics
        self._run_timeout = RUN_TIMEOUT * _measure_slowdown()
        self._start_time = time.process_time()

    def attach(self, vm: VM) -> None:
        """Watch the run of `vm`, whose CPU must come from `create_cpu`."""
        self._cpu.vm = vm
        vm.boot_listeners.append(self._handle_boot)
        vm.run_contexts.append(lambda _: self.annotate_errors())

    def _handle_boot(self) -> None:
        self._has_booted = True

    def create_cpu(self, name: str, omit_exit_checks: bool) -> Cpu:
        """Return the result of `asm.cpu.create_cpu`, wrapped so that an endless run ends in a fault."""
        self._cpu = _MonitoredCpu(
            lambda: create_cpu(name, omit_exit_checks), self._check_run_timeout, self._error_note
        )
        return self._cpu

    def _check_run_timeout(self) -> None:
        has_timeout = self._has_findings or not (self._has_booted or self._has_slow_start_up)
        if has_timeout and time.process_time() - self._start_time > self._run_timeout:
            subject = "the program" if self._has_booted else "the JDK's start-up"
            raise VmFault(
                f"{subject} has not ended after {self._run_timeout} s, and is probably in an endless loop"
            )

    @contextmanager
    def annotate_errors(self) -> Iterator[None]:
        """Add a note about the custom templates to any error, since they can break any invariant of the runtime."""
        try:
            yield
        except BrokenPipeError:
            raise
        except LaunchError as error:
            raise LaunchError(f"{error}\n{self._error_note}") from None
        except VmFault as fault:
            raise VmFault(f"{fault}\n{self._error_note}") from None
        except Exception as error:
            raise VmFault(f"the runtime was given damaged data ({error!r})\n{self._error_note}") from None


def _measure_slowdown() -> int:
    """Return how many times slower than an ordinary laptop this machine runs Python, as under QEMU. At least 1."""
    start_time = time.process_time()
    sum(number & 1 for number in range(_CALIBRATION_COUNT))
    return max(int((time.process_time() - start_time) / _CALIBRATION_SECONDS), 1)


def _write_error(text: str) -> None:
    """Write `text` to standard error without buffering."""
    with suppress(OSError):  # standard error may be closed or full
        os.write(2, text.encode(errors="replace"))


class _MonitoredCpu:
    """A Cpu whose endless runs end in a fault. A second thread monitors it, since a run blocks the first."""

    vm: VM  # set before the first run

    def __init__(
        self, cpu_factory: Callable[[], Cpu], before_run: Callable[[], None], error_note: str
    ) -> None:
        # On the host CPU, Python itself can crash by following an invalid pointer from a template.
        def report_crash(_: int) -> None:
            _write_error(f"Fatal: the runtime was given an address outside guest memory\n{error_note}\n")
            os._exit(128 + signal.SIGABRT)

        self._crash_handler = ctypes.CFUNCTYPE(None, ctypes.c_int)(report_crash)
        self._handled_signals = list(_CRASH_SIGNALS)
        for number in self._handled_signals:
            install_signal_handler(number, get_function_address(self._crash_handler))
        try:
            self._cpu = cpu = cpu_factory()  # the host CPU passes on the faults that are not the guest's
        except BaseException:
            self._release_signals()
            raise
        self.enable_abort()
        self.memory = cpu.memory
        self._before_run, self._runner = before_run, threading.get_ident()
        self._run_count, self._address, self._has_stalled = 0, 0, False
        self.start_monitor()
        _monitored_cpus.append(self)

    def start_monitor(self) -> None:
        self._closed = threading.Event()
        self._monitor_thread = threading.Thread(
            target=self._monitor_progress, args=(self._runner,), daemon=True
        )
        self._monitor_thread.start()

    def stop_monitor(self) -> None:
        self._closed.set()
        self._monitor_thread.join()

    def run(self, address: int) -> None:
        self._run_monitored(self._cpu.run, address, address)

    def resume(self, registers: Registers) -> None:
        self._run_monitored(self._cpu.resume, registers, registers["rip"])

    def _run_monitored[T](self, run: Callable[[T], None], argument: T, address: int) -> None:
        self._before_run()
        self._run_count += 1
        self._address = address
        try:
            run(argument)
        except CpuFaultError as fault:
            if self._has_stalled:
                raise CpuFaultError("an endless loop", fault.registers) from None
            raise
        finally:
            self._address = 0

    def _monitor_progress(self, runner: int) -> None:
        """Abort the run of the thread `runner` when its poll countdown has not changed within the timeout."""
        last_progress, last_progress_time = None, 0.0
        while not self._closed.wait(_POLL_INTERVAL):
            progress = self._address and (self._run_count, self.vm.thread.struct.poll_countdown)
            if not progress or progress != last_progress:
                last_progress, last_progress_time = progress, time.process_time()
                continue
            codelet = self.vm.interpreter.code.codelet_at(self._address)
            if time.process_time() - last_progress_time > (
                COLLECTION_TIMEOUT if codelet and is_collector_codelet(codelet) else STALL_TIMEOUT
            ):
                self._has_stalled = True
                self.abort(runner)

    def enable_abort(self) -> None:
        self._cpu.enable_abort()

    def abort(self, runner: int) -> None:
        self._cpu.abort(runner)

    def enable_traps(self) -> None:
        self._cpu.enable_traps()

    def patch_code(self, address: int, code: bytes) -> None:
        self._cpu.patch_code(address, code)

    def adapt_to_data_size(self, data_size: int) -> None:
        self._cpu.adapt_to_data_size(data_size)

    def close(self) -> None:
        if self in _monitored_cpus:
            _monitored_cpus.remove(self)
        self.stop_monitor()
        self._cpu.close()
        self._release_signals()

    def _release_signals(self) -> None:
        while self._handled_signals:
            remove_signal_handler(self._handled_signals.pop(), get_function_address(self._crash_handler))


def _call_on_all_cpus(method: Callable[[_MonitoredCpu], None]) -> None:
    for cpu in _monitored_cpus:
        method(cpu)


# A process with a second thread cannot be forked safely, and the debugger's checkpoints are forks.
_monitored_cpus: list[_MonitoredCpu] = []
os.register_at_fork(
    before=lambda: _call_on_all_cpus(_MonitoredCpu.stop_monitor),
    after_in_parent=lambda: _call_on_all_cpus(_MonitoredCpu.start_monitor),
    after_in_child=lambda: _call_on_all_cpus(_MonitoredCpu.start_monitor),
)

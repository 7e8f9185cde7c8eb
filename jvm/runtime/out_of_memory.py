"""-XX:OnOutOfMemoryError, -XX:+CrashOnOutOfMemoryError and -XX:+ExitOnOutOfMemoryError."""

from __future__ import annotations

from contextlib import suppress

from jvm.errors import VmExit, VmFault
from jvm.host.flags import STDOUT_FD
from jvm.runtime.output import write_text
from jvm.throwables import JavaError, OutOfMemoryError
lazy from jvm.host.interface import Host
lazy from jvm.options import VmOptions
lazy from jvm.runtime.scheduler import Scheduler

_EXIT_STATUS = 3


class OutOfMemoryReporter:
    def __init__(self, options: VmOptions, host: Host, scheduler: Scheduler) -> None:
        self._options = options
        self._host = host
        self._scheduler = scheduler
        self._has_reported = False

    def report_exhaustion(self, message: str) -> JavaError:
        """Apply the flags when the heap or metaspace is exhausted. Return an OutOfMemoryError with `message`."""
        options, description = self._options, f"java.lang.OutOfMemoryError: {message}"
        if options.on_out_of_memory_error and not self._has_reported:
            self._run_commands(options.on_out_of_memory_error, description)
        self._has_reported = True
        if options.crash_on_out_of_memory_error:
            write_text(self._host, STDOUT_FD, f"Aborting due to {description}\n")
            frames = "".join(f"\n  at {frame}" for frame in self._scheduler.current_thread.iterate_frames())
            raise VmFault(f"OutOfMemory encountered: {message}{frames}")
        if options.exit_on_out_of_memory_error:
            write_text(self._host, STDOUT_FD, f"Terminating due to {description}\n")
            raise VmExit(_EXIT_STATUS)
        return OutOfMemoryError(message)

    def _run_commands(self, commands: str, description: str) -> None:
        """Run the shell `commands`, which are separated by semicolons and in which %p is the process id."""
        host = self._host
        write_text(host, STDOUT_FD, f'#\n# {description}\n# -XX:OnOutOfMemoryError="{commands}"\n')
        process_id = str(host.system.get_process_id())
        for pattern in filter(None, map(str.strip, commands.split(";"))):
            command = "%".join(part.replace("%p", process_id) for part in pattern.split("%%"))
            write_text(host, STDOUT_FD, f'#   Executing /bin/sh -c "{command}"...\n')
            with suppress(OSError):
                host.processes.run_shell_command(command)

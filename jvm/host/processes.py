"""Starting, describing and waiting for processes."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from jvm.host.tasks import Task


class ProcessStatus(NamedTuple):
    pid: int
    parent_pid: int
    start_time_ms: int  # since 1970
    cpu_time_ns: int
    virtual_size: int


class Processes(Protocol):
    def spawn(
        self,
        command: tuple[bytes, ...],
        variables: tuple[tuple[bytes, bytes], ...],
        directory: bytes | None,
        standard_fds: tuple[int, ...],
    ) -> int:
        """Start `command`, searched on this process's PATH, and return its pid.

        The child gets the environment `variables`, the working `directory`, and the three streams `standard_fds`.
        """

    def run_shell_command(self, command: str) -> None:
        """Run `command` in /bin/sh, on the program's standard streams. The whole VM blocks until it ends."""

    def start_wait(self, pid: int, *, reap: bool) -> Task[int]:
        """Wait for the exit status of the child `pid`, which is 128 plus the number of a fatal signal.

        The task fails with ECHILD for another process. Unless `reap`, the child can be waited for again.
        """

    def send_signal(self, pid: int, number: int) -> None:
        """Send the signal `number` to `pid`."""

    def get_status(self, pid: int) -> ProcessStatus | None:
        """Return the status of `pid`, or None if there is no such process."""

    def list_processes(self) -> tuple[ProcessStatus, ...]:
        """Return the status of every process."""

    def get_user_id(self, pid: int) -> int:
        """Return the id of the user who owns `pid`."""

    def get_command_line(self, pid: int) -> tuple[bytes, ...]:
        """Return the command and the arguments of `pid`."""

    def get_executable(self, pid: int) -> bytes:
        """Return the path of the program that `pid` runs."""

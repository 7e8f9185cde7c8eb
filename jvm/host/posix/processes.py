"""Implements `jvm.host.processes`."""

from __future__ import annotations

import errno
import os
import time
from typing import NamedTuple
lazy import subprocess

from jvm.host.flags import STANDARD_FDS
from jvm.host.posix.errors import create_host_error
from jvm.host.processes import ProcessStatus
lazy from jvm.host.posix.abi import Abi
lazy from jvm.host.posix.streams import PosixStreams
lazy from jvm.host.posix.tasks import PosixTasks
lazy from jvm.host.posix.utilities import read_command_text, read_process_table
lazy from jvm.host.tasks import Task

_DEFAULT_PATH = b":/bin:/usr/bin"
_SHELL = b"/bin/sh"
_SIGNAL_STATUS_BASE = 128
_WAIT_RETRY_INTERVAL = 0.05  # seconds


class _Child(NamedTuple):
    path: bytes
    command: tuple[bytes, ...]


class PosixProcesses:
    def __init__(self, streams: PosixStreams, tasks: PosixTasks, abi: Abi) -> None:
        self._resolve, self._tasks, self._abi = streams.resolve, tasks, abi
        self._children: dict[int, _Child] = {}  # by pid, until they are reaped

    def spawn(
        self,
        command: tuple[bytes, ...],
        variables: tuple[tuple[bytes, bytes], ...],
        directory: bytes | None,
        standard_fds: tuple[int, ...],
    ) -> int:
        stdin, stdout, stderr = map(self._resolve, standard_fds)

        def start_child(program: bytes, arguments: tuple[bytes, ...]) -> int:
            child = subprocess.Popen(
                arguments, 0, program, stdin, stdout, stderr, cwd=directory, env=dict(variables)
            )
            child.returncode = 0  # otherwise Python would reap the child, which is the class library's job
            self._children[child.pid] = _Child(os.path.join(directory or b"", program), arguments)
            return child.pid

        program = _find_program(command[0], directory or b"")
        try:
            return start_child(program, command)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
        return start_child(_SHELL, (_SHELL, program, *command[1:]))  # a script without a #! line

    def run_shell_command(self, command: str) -> None:
        stdin, stdout, stderr = map(self._resolve, STANDARD_FDS)
        subprocess.run([_SHELL, "-c", command], stdin=stdin, stdout=stdout, stderr=stderr)

    def start_wait(self, pid: int, *, reap: bool) -> Task[int]:
        def wait_for_exit() -> int:
            status = _wait_for_exit(pid, reap, self._abi)
            if reap:
                self._children.pop(pid, None)
            return status

        return self._tasks.start(wait_for_exit)

    def send_signal(self, pid: int, number: int) -> None:
        os.kill(pid, self._abi.encode_signal(number))

    def get_status(self, pid: int) -> ProcessStatus | None:
        return next((row.status for row in read_process_table(pid)), None)

    def list_processes(self) -> tuple[ProcessStatus, ...]:
        return tuple(row.status for row in read_process_table())

    def get_user_id(self, pid: int) -> int:
        for row in read_process_table(pid):
            return row.user_id
        raise create_host_error(errno.ESRCH)

    def get_command_line(self, pid: int) -> tuple[bytes, ...]:
        return self._find_child(pid).command

    def get_executable(self, pid: int) -> bytes:
        return os.path.realpath(self._find_child(pid).path)

    def _find_child(self, pid: int) -> _Child:
        """Return the child `pid` if it still runs its first command. In the text of ps, arguments are ambiguous."""
        if (child := self._children.get(pid)) and read_command_text(pid) == b" ".join(child.command):
            return child
        raise create_host_error(errno.ENOSYS)


def _find_program(name: bytes, working_directory: bytes) -> bytes:
    """Return the path of `name` on this process's PATH. Relative entries start at the child's `working_directory`."""
    if b"/" in name:
        return name
    directories = os.environb.get(b"PATH", _DEFAULT_PATH).split(b":") if name else []
    error_number = errno.ENOENT
    for candidate in (os.path.join(directory or b".", name) for directory in directories):
        if os.path.isfile(path := os.path.join(working_directory, candidate)) and os.access(path, os.X_OK):
            return candidate
        if os.path.exists(path):
            error_number = errno.EACCES
    raise create_host_error(error_number)


def _wait_for_exit(pid: int, reap: bool, abi: Abi) -> int:
    while True:
        result = os.waitid(os.P_PID, pid, os.WEXITED | (0 if reap else os.WNOWAIT))
        assert result, "waitid returns None only with WNOHANG"
        if result.si_code == os.CLD_EXITED:
            return result.si_status & 0xFF
        if result.si_code in (os.CLD_KILLED, os.CLD_DUMPED):
            return _SIGNAL_STATUS_BASE + abi.decode_signal(result.si_status)
        time.sleep(_WAIT_RETRY_INTERVAL)  # the child has only stopped

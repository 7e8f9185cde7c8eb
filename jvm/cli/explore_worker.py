"""The process in which `explore` boots the VM. It has no Python thread, so it can fork, and it leads a process group.

Its arguments are two descriptors. On the first it receives the job, and sends each result and then None, or else an
exception. The second is a pipe that is closed when the parent ends, even by SIGKILL.
"""

from __future__ import annotations

import fcntl
import gc
import os
import select
import signal
import sys
import tempfile
from dataclasses import replace
from multiprocessing.connection import Connection

from jvm.cli.internal_error import format_internal_error
from jvm.cli.sources import prepare_program
from jvm.cli.vm_factory import create_vm
from jvm.errors import LaunchError, VmFault
from jvm.explorer.schedule_runner import ScheduleRunner


def _end_group_with_parent(lifeline_fd: int) -> None:
    """Have the kernel signal this process group when the other end of the pipe `lifeline_fd` is closed."""
    signal.signal(signal.SIGIO, lambda *_: os.killpg(0, signal.SIGKILL))
    fcntl.fcntl(lifeline_fd, fcntl.F_SETOWN, -os.getpgrp())
    fcntl.fcntl(lifeline_fd, fcntl.F_SETFL, os.O_ASYNC)
    if select.select([lifeline_fd], [], [], 0)[0]:
        sys.exit(1)


def _run_job(connection: Connection) -> None:
    program, options, limits, tempfile.tempdir = connection.recv()  # the parent removes that directory
    seed = 1 if options.schedule_seed is None else options.schedule_seed
    options = replace(options, schedule_seed=seed, use_compiler=False, compile_everything=False)
    gc.set_threshold(1_000_000)
    with prepare_program(program, options, is_debugged=False) as prepared:
        vm = create_vm(prepared.options, source_launch=prepared.source_launch)
        ScheduleRunner(vm, limits, connection.send).explore(prepared.program)


def main() -> None:
    connection_fd, lifeline_fd = map(int, sys.argv[1:])
    for fd in (connection_fd, lifeline_fd):
        os.set_inheritable(fd, False)
    _end_group_with_parent(lifeline_fd)
    connection = Connection(connection_fd)
    try:
        _run_job(connection)
    except LaunchError as error:
        connection.send(LaunchError(str(error)))
    except VmFault as fault:
        connection.send(VmFault(str(fault)))
    except Exception as error:
        connection.send(VmFault(format_internal_error(error)))
    else:
        connection.send(None)
    os._exit(0)  # closing the VM would only cost time


if __name__ == "__main__":
    main()

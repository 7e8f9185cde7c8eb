"""The front end's child: it starts the first worker, serves the workers' host calls, and ends them all."""

from __future__ import annotations

import ctypes
import gc
import mmap
import os
import signal
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import partial
from typing import NamedTuple, NoReturn

from jvm.debugger.history.channel import Channel
from jvm.debugger.history.checkpoints import run_jobs
from jvm.debugger.history.host_server import HostServer
from jvm.debugger.history.serialization import deserialize
from jvm.debugger.history.session import ReversibleSession
from jvm.debugger.history.timeline import Debuggee
from jvm.debugger.remote.protocol import INTERRUPT
from jvm.debugger.remote.worker import INTERRUPT_SIGNAL, Worker, send_start_error
from jvm.host.posix.streams import reserve_standard_fds

_PR_SET_CHILD_SUBREAPER = 36


class SessionPlan(NamedTuple):
    create_session: Callable[[Channel, Debuggee], ReversibleSession]  # given the channel to the host's server
    server_functions: Mapping[
        str, Callable[..., object]
    ]  # those with side effects that the host does not cover


type Preparation = Callable[
    [], AbstractContextManager[SessionPlan]
]  # its context is left after the last worker


def supervise(front_end_fd: int, control_fd: int) -> NoReturn:
    """Run the session whose `Preparation` arrives on `front_end_fd`, until the pipe `control_fd` says to close it."""
    reserve_standard_fds()
    os.set_inheritable(control_fd, False)
    # The front end decides what Ctrl-C does. Unlike SIG_IGN, a handler is not inherited by the program's children.
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    front_end, cleanup = Channel(front_end_fd), ExitStack()
    try:
        prepare: Preparation = deserialize(front_end.receive(), lambda _: None)
        plan = cleanup.enter_context(prepare())
    except Exception as error:
        send_start_error(front_end, error)
        os._exit(1)
    if (
        sys.platform == "linux"
    ):  # a container's first process may not reap the workers whose parents have exited
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    server_end, worker_end = Channel.create_pair()
    interrupt_count = memoryview(mmap.mmap(-1, 8)).cast("Q")
    if not (group := os.fork()):
        os.close(control_fd)
        server_end.close()
        _start_worker(Worker(front_end, interrupt_count), partial(plan.create_session, worker_end))
    os.setpgid(group, group)
    front_end.close()
    worker_end.close()

    server = HostServer(server_end, plan.server_functions)
    signal.signal(signal.SIGTSTP, lambda *_: _stop_with_workers(group))

    def serve_front_end() -> NoReturn:
        try:
            while os.read(control_fd, 1) == INTERRUPT:
                interrupt_count[0] += 1
                _signal_workers(group, INTERRUPT_SIGNAL)
                server.wake()
        finally:
            _signal_workers(group, signal.SIGKILL)
            _reap_workers(group)
            cleanup.close()
            os._exit(0)

    threading.Thread(target=_reap_workers, args=(group,), daemon=True).start()
    (controller := threading.Thread(target=serve_front_end)).start()
    server.serve()
    controller.join()
    os._exit(0)


def _start_worker(worker: Worker, create_session: Callable[[Debuggee], ReversibleSession]) -> NoReturn:
    gc.disable()  # the timeline decides when it runs
    worker.ignore_interrupts()
    os.setpgid(0, 0)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # no worker waits for its copies
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # this group is not the terminal's, but it writes there
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    run_jobs(partial(worker.start, create_session))


def _signal_workers(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # they have all ended
        os.killpg(group, number)


def _reap_workers(group: int) -> None:
    """Wait until no child of this process is left in `group`."""
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-group, 0)


def _stop_with_workers(group: int) -> None:
    """Handle Ctrl-Z, which does not reach the workers' `group`."""
    _signal_workers(group, signal.SIGSTOP)
    signal.raise_signal(signal.SIGSTOP)
    _signal_workers(group, signal.SIGCONT)

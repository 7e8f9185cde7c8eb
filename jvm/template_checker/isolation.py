"""Call a function in forked processes, so that no call can hang, crash or modify the caller or another call.

This isolates programming errors. It is not a sandbox: a child process has the user's permissions.
"""

from __future__ import annotations

import json
import math
import os
import resource
import selectors
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from asm.memory import PAGE_SIZE, K, M
from asm.virtual_memory import libc

MEMORY_LIMIT = 512 * M  # in addition to the address space that a child inherits
MAX_OUTPUT_SIZE = 4 * K

_MAX_RESULT_SIZE = 64 * M
_POLL_INTERVAL = 0.01  # seconds, as are the next two
_KILL_DELAY = 1.0  # from the TimeoutError in a child until its SIGKILL
_MAX_CLOCK_STEP = 0.5  # a longer gap between polls means that the parent was suspended or blocked
_TERMINATION_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_STOP_SIGNALS = (signal.SIGINT, *_TERMINATION_SIGNALS)
_PR_SET_PDEATHSIG = 1


class IsolatedResult(NamedTuple):
    value: Any  # the function's return value, after a round trip through JSON
    error: str | None  # why there is no value
    output: str  # the first MAX_OUTPUT_SIZE bytes of stdout and stderr


def map_isolated[T](
    function: Callable[[T], object], arguments: Sequence[T], timeout: float, job_count: int
) -> Generator[IsolatedResult]:
    """Yield the results in the order of `arguments`, with up to `job_count` calls of `timeout` seconds at a time.

    Closing the iterator kills all its processes.
    """
    running: dict[int, _Child] = {}
    results: dict[int, IsolatedResult] = {}
    started_count, last_poll = 0, time.monotonic()
    with _exit_on_termination(), selectors.PollSelector() as selector:
        try:
            for next_index in range(len(arguments)):
                while next_index not in results:
                    # Signals are blocked so that `running` always lists exactly the unreaped children.
                    with _block_stop_signals():
                        now = time.monotonic()
                        elapsed, last_poll = min(now - last_poll, _MAX_CLOCK_STEP), now
                        for index, child in list(running.items()):
                            if child.has_exited():
                                results[index] = running.pop(index).collect_result()
                            else:
                                child.advance_clock(elapsed)
                        while len(running) < job_count and started_count < len(arguments):
                            child = _Child(timeout, selector)
                            child.start(function, arguments[started_count], list(running.values()))
                            running[started_count] = child
                            started_count += 1
                    for key, _ in selector.select(_POLL_INTERVAL):
                        key.data.read_output()
                yield results.pop(next_index)
        finally:
            with _block_stop_signals():
                for child in running.values():
                    child.collect_result()


@contextmanager
def _block_stop_signals() -> Iterator[None]:
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


@contextmanager
def _exit_on_termination() -> Iterator[None]:
    """Turn termination signals into SystemExit, so that the children are killed as they are on Ctrl-C."""
    with ExitStack() as cleanup:
        for number in _TERMINATION_SIGNALS:
            if signal.getsignal(number) == signal.SIG_DFL:  # `nohup` ignores SIGHUP
                signal.signal(number, lambda received, _: sys.exit(128 + received))
                cleanup.callback(signal.signal, number, signal.SIG_DFL)
        yield


class _Child:
    """One forked call. It leads a session, so it has no terminal, and its subprocesses are killed with it."""

    def __init__(self, timeout: float, selector: selectors.BaseSelector) -> None:
        self._timeout, self._selector = timeout, selector
        self._timeout_message = f"still running after the timeout of {timeout:g} s"
        self._elapsed = 0.0
        self._output = bytearray()

    def start[T](self, function: Callable[[T], object], argument: T, siblings: list[_Child]) -> None:
        self._result_file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._output_fd, write_fd = os.pipe()
        self._pid = os.fork()
        if not self._pid:
            try:
                for sibling in siblings:
                    sibling._close_descriptors()
                self._run(function, argument, write_fd)
            finally:
                os._exit(1)
        os.close(write_fd)
        os.set_blocking(self._output_fd, False)
        self._selector.register(self._output_fd, selectors.EVENT_READ, self)

    def _run[T](self, function: Callable[[T], object], argument: T, write_fd: int) -> NoReturn:
        def raise_timeout(*_: object) -> NoReturn:
            raise TimeoutError(self._timeout_message)

        os.setsid()
        os.close(self._output_fd)
        _redirect_streams(write_fd)
        _limit_resources(self._timeout)
        signal.signal(signal.SIGALRM, raise_timeout)
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        try:
            result = {"value": function(argument)}
        except TimeoutError:
            result = {"error": self._timeout_message}
        except MemoryError:
            result = {"error": f"out of memory; the limit is {MEMORY_LIMIT // M} MB"}
        except BaseException as error:
            result = {"error": f"raises {error!r}"}
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        with suppress(Exception):  # the function may have closed or replaced the stream
            sys.stdout.flush()
        os.pwrite(self._result_file.fileno(), json.dumps(result).encode(), 0)
        os._exit(0)

    def has_exited(self) -> bool:
        # WNOWAIT leaves a zombie, which reserves the id of the process group until that has been killed.
        return os.waitid(os.P_PID, self._pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None

    def advance_clock(self, seconds: float) -> None:
        """At the timeout, raise TimeoutError in the child, whose traceback has the line. Later, kill it."""
        previous, self._elapsed = self._elapsed, self._elapsed + seconds
        if self._elapsed > self._timeout + _KILL_DELAY:
            os.kill(self._pid, signal.SIGKILL)
        elif previous <= self._timeout < self._elapsed:
            os.kill(self._pid, signal.SIGALRM)

    def read_output(self) -> None:
        with suppress(BlockingIOError):
            data = os.read(self._output_fd, 64 * K)
            self._output += data[: MAX_OUTPUT_SIZE + 1 - len(self._output)]
            if not data and self._output_fd in self._selector.get_map():
                self._selector.unregister(self._output_fd)

    def collect_result(self) -> IsolatedResult:
        """Kill the child and its process group, and release its descriptors."""
        os.kill(self._pid, signal.SIGKILL)
        with suppress(ProcessLookupError, PermissionError):  # no group yet, or only zombies in it
            os.killpg(self._pid, signal.SIGKILL)
        exit_code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        self.read_output()
        data = os.pread(self._result_file.fileno(), self._get_result_size(), 0)
        with suppress(KeyError):
            self._selector.unregister(self._output_fd)
        self._close_descriptors()

        output = self._output[:MAX_OUTPUT_SIZE].decode(errors="replace")
        if len(self._output) > MAX_OUTPUT_SIZE:
            output += f"\n[truncated at {MAX_OUTPUT_SIZE} bytes]"
        with suppress(ValueError, RecursionError):
            match json.loads(data):
                case {"value": value}:
                    return IsolatedResult(value, None, output)
                case {"error": str(error)}:
                    return IsolatedResult(None, error, output)
        return IsolatedResult(None, self._describe_exit(exit_code), output)

    def _get_result_size(self) -> int:
        return min(os.fstat(self._result_file.fileno()).st_size, _MAX_RESULT_SIZE)

    def _describe_exit(self, exit_code: int) -> str:
        if self._elapsed > self._timeout:
            return self._timeout_message
        if exit_code < 0:
            return f"its process was killed by signal {-exit_code} ({signal.strsignal(-exit_code)})"
        return f"its process exited with status {exit_code} and no result"

    def _close_descriptors(self) -> None:
        os.close(self._output_fd)
        self._result_file.close()


def _redirect_streams(write_fd: int) -> None:
    """Redirect stdin to the null device, and stdout and stderr to `write_fd`."""
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(write_fd, 1)
    os.dup2(write_fd, 2)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    sys.stdout = sys.stderr = open(1, "w", buffering=1, errors="backslashreplace", closefd=False)  # noqa: SIM115


def _limit_resources(timeout: float) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # for a parent that is killed and cannot clean up
        limit = int(Path("/proc/self/statm").read_text().split()[0]) * PAGE_SIZE + MEMORY_LIMIT
        with suppress(ValueError):  # `ulimit -v` is lower already
            resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    else:  # macOS has neither of those, but a limit on CPU time ends an endless loop whose parent was killed
        with suppress(ValueError, OverflowError):
            resource.setrlimit(resource.RLIMIT_CPU, (2 * math.ceil(timeout + _KILL_DELAY),) * 2)

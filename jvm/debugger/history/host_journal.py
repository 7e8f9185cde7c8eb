"""How to undo the host's calls, for a program that continues from a changed past.

What has left the process stays: output, the contents of files, and messages. But the program must find its descriptors
as it left them. Otherwise it could write to another file, which has since received the same number.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from jvm.debugger.errors import DebuggerError
from jvm.host.flags import AT_FDCWD, O_CREAT, O_EXCL, O_RDONLY, O_TRUNC, SEEK_CUR, SEEK_SET, STDIN_FD
from jvm.host.tasks import Task
lazy from jvm.host.posix.host import PosixHost

MAX_UNDO_COUNT = 500_000

_OPENING_OPERATIONS = {
    "files.open", "files.open_without_umask", "descriptors.create_pipe", "descriptors.duplicate", "sockets.create",
    "sockets.accept", "polling.create_poll_set", "polling.create_event_fd", "watches.create_queue",
}  # fmt: skip
# The indexes of the arguments whose file offsets an operation may change.
_MOVED_ARGUMENTS = dict.fromkeys(("descriptors.read", "descriptors.write", "descriptors.seek"), (0,))
_MOVED_ARGUMENTS |= {"descriptors.transfer_from": (0,), "descriptors.transfer_to": (0, 2)}  # type: ignore[dict-item]


class _Source(NamedTuple):
    """The arguments of `Files.open` that open a regular file again."""

    path: bytes
    flags: int
    mode: int
    directory_fd: int


class HostJournal:
    def __init__(self, host: PosixHost) -> None:
        self._host = host
        self._undo_steps: deque[tuple[int, Callable[[], object]]] = deque()  # with their calls' numbers
        self._lost_call_number = 0  # the latest call whose undo step has been dropped
        self._call_number = 0
        self._sources: dict[
            int, _Source | None
        ] = {}  # the program's open descriptors; None if not a regular file
        self._interests: dict[int, int] = {}
        self._task_outcomes: dict[Task[Any], tuple[object, Exception | None]] = {}  # to be taken again
        self._is_input_seekable = False
        with suppress(OSError):
            self._is_input_seekable = host.descriptors.is_regular_file(STDIN_FD)

    def call(self, call_number: int, operation: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        """Call `operation` of the host with `arguments` and `keywords`, and record how to undo it."""
        self._call_number, descriptors = call_number, self._host.descriptors
        for fd in (arguments[index] for index in _MOVED_ARGUMENTS.get(operation, ())):
            if self._sources.get(fd) or (fd == STDIN_FD and self._is_input_seekable):
                self._add_undo_step(descriptors.seek, fd, descriptors.seek(fd, 0, SEEK_CUR), SEEK_SET)
        match operation:
            case "descriptors.close" if (fd := arguments[0]) in self._sources:
                source = self._sources.pop(fd)
                self._add_undo_step(self._restore, fd, source, source and descriptors.seek(fd, 0, SEEK_CUR))
            case "events.set_interest":
                self._add_undo_step(self._set_interest, arguments[0], self._interests.get(arguments[0], 0))
                return self._set_interest(*arguments)
            case "tasks.take_result":
                return self._take_result(*arguments)
            case "tasks.is_finished" | "tasks.interrupt" if arguments[0] in self._task_outcomes:
                return True if operation == "tasks.is_finished" else None
        topic, _, name = operation.partition(".")
        result = getattr(getattr(self._host, topic), name)(*arguments, **keywords)
        if operation in _OPENING_OPERATIONS:
            for fd in (
                each for each in (result if isinstance(result, tuple) else (result,)) if type(each) is int
            ):
                is_file = topic == "files" and descriptors.is_regular_file(fd)
                self._sources[fd] = _create_source(*arguments, **keywords) if is_file else None
                self._add_undo_step(self._close, fd)
        elif operation == "events.take_notifications":
            for notification in result:
                self._add_undo_step(self._host.events.notify, notification)
        return result

    def _add_undo_step(self, function: Callable[..., object], *arguments: object) -> None:
        self._undo_steps.append((self._call_number, partial(function, *arguments)))
        if len(self._undo_steps) > MAX_UNDO_COUNT:
            self._lost_call_number, _ = self._undo_steps.popleft()

    def _set_interest(self, fd: int, events: int) -> None:
        self._interests[fd] = events
        self._host.events.set_interest(fd, events)

    def _take_result(self, task: Task[Any]) -> object:
        try:
            result, error = self._task_outcomes.pop(task, None) or (self._host.tasks.take_result(task), None)
        except OSError as task_error:
            result, error = None, task_error
        self._add_undo_step(self._task_outcomes.__setitem__, task, (result, error))
        if error:
            raise error
        return result

    def _close(self, fd: int) -> None:
        del self._sources[fd]
        self._host.descriptors.close(fd)

    def _restore(self, fd: int, source: _Source | None, offset: int) -> None:
        """Open `source` again as `fd`, at `offset`. If that is impossible, `fd` can be neither read nor written."""
        descriptors = self._host.descriptors
        try:
            descriptors.seek(new_fd := self.reopen(source), offset, SEEK_SET)
        except OSError:
            new_fd, source = self._host.files.open(b"/", O_RDONLY), None
        if new_fd != fd:
            descriptors.replace(new_fd, fd)
            descriptors.close(new_fd)
        self._sources[fd] = source

    def find_source(self, fd: int) -> object:
        """Return the argument of `reopen` for the open file `fd`."""
        return self._sources.get(fd)

    def reopen(self, source: object) -> int:
        """Return a new descriptor for `source`, or raise OSError."""
        if not isinstance(source, _Source):
            raise FileNotFoundError
        return self._host.files.open(*source)

    def check_rewind(self, call_count: int) -> None:
        """Raise DebuggerError if too many calls follow the first `call_count` for `rewind`."""
        if call_count < self._lost_call_number:
            raise DebuggerError(
                f"this moment cannot be changed: more than {MAX_UNDO_COUNT} operations on files follow it"
            )

    def rewind(self, call_count: int) -> int:
        """Undo the calls after the first `call_count`. Return the number of tasks whose results are available again."""
        task_count = len(self._task_outcomes)
        while self._undo_steps and self._undo_steps[-1][0] > call_count:
            with suppress(OSError):
                self._undo_steps.pop()[1]()
        return len(self._task_outcomes) - task_count

    def close_descriptors(self) -> None:
        """Close the descriptors that the program has left open."""
        for fd in list(self._sources):
            with suppress(OSError):
                self._close(fd)


def _create_source(path: bytes, flags: int, mode: int = 0, directory_fd: int = AT_FDCWD) -> _Source:
    return _Source(path, flags & ~(O_CREAT | O_EXCL | O_TRUNC), mode, directory_fd)

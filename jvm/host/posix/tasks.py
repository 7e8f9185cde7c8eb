"""Implements `jvm.host.tasks` with one thread per task."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future
from itertools import count
from typing import Any, NamedTuple

from jvm.host.tasks import Task
from jvm.throwables import OutOfMemoryError
lazy from jvm.host.posix.events import PosixEventQueue

type Interrupter = Callable[[threading.Thread], None]  # makes the function on that thread raise EINTR


class _RunningTask(NamedTuple):
    result: Future[Any]
    thread: threading.Thread
    interrupter: Interrupter | None


class PosixTasks:
    def __init__(self, events: PosixEventQueue) -> None:
        self._events = events
        self._numbers = count(1)
        self._tasks: dict[int, _RunningTask] = {}
        self._close_lock, self._is_closed = threading.Lock(), False

    def start[T](self, function: Callable[[], T], interrupter: Interrupter | None = None) -> Task[T]:
        """Return a task that runs `function` on a new thread. Without `interrupter`, it cannot end early."""
        result: Future[T] = Future()
        number = next(self._numbers)

        def run_task() -> None:
            try:
                result.set_result(function())
            except Exception as error:
                result.set_exception(error)
            with self._close_lock:
                if not self._is_closed:  # otherwise the wake-up descriptor may be another file by now
                    self._events.notify(number)

        thread = threading.Thread(target=run_task, daemon=True)
        try:
            thread.start()
        except RuntimeError:
            raise OutOfMemoryError("unable to create native thread") from None
        self._tasks[number] = _RunningTask(result, thread, interrupter)
        return Task(number)

    def is_finished[T](self, task: Task[T]) -> bool:
        return self._tasks[task.number].result.done()

    def interrupt[T](self, task: Task[T]) -> None:
        result, thread, interrupter = self._tasks[task.number]
        if interrupter and not result.done():
            interrupter(thread)
        thread.join()

    def take_result[T](self, task: Task[T]) -> T:
        result: Future[T] = self._tasks.pop(task.number).result
        return result.result()

    def close(self) -> None:
        with self._close_lock:
            self._is_closed = True

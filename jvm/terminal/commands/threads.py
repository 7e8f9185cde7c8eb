"""Threads and locks"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from asm.listing_text import Role, Row
from jvm.debugger.errors import DebuggerError
from jvm.debugger.names import format_choices
from jvm.inspect.text import create_plain_span, create_span, format_comment, format_table
from jvm.terminal import views
from jvm.terminal.commands.execution import execute_move
from jvm.terminal.commands.registry import command
lazy from jvm.debugger.snapshot import ThreadInfo
lazy from jvm.inspect.locks import LockStatus, ThreadLabel, ThreadWait
lazy from jvm.terminal.shell import Shell


@command("thread [N]", "t")
def thread(shell: Shell, text: str) -> Iterable[Row]:
    """Select the thread with this number or name. Steps then move only that thread.

    The others stand still until you select one of them, or until `continue` lets all run.
    """
    if not text:
        return threads(shell, text)
    thread_id = _find_thread_id(shell.session.list_threads(), text)
    return execute_move(shell, lambda: shell.session.select_thread(thread_id))


@command("threads [N]")
def threads(shell: Shell, text: str) -> Iterable[Row]:
    """List the threads, with what they hold and wait for; with a number or a name, that thread's frames."""
    session, all_threads = shell.session, shell.session.list_threads()
    if text:
        return views.format_backtrace(*session.get_backtrace(_find_thread_id(all_threads, text)))
    waits: dict[int | None, ThreadWait] = {}
    locks: list[LockStatus] = []
    with suppress(DebuggerError):  # a collection is moving the locks' objects
        waits, locks = {wait.thread.id: wait for wait in session.list_waits()}, session.list_locks()
    cells, details = [], []
    for info in all_threads:
        frames, _ = session.get_backtrace(info.id)
        user_frame = next((frame for frame in frames if not frame.is_library), None)
        frame = user_frame or (frames[0] if frames else None)
        marker = "=>" if info.id == session.snapshot.thread_id else ""
        state = f"{info.state}, daemon" if info.is_daemon else info.state
        cells.append((marker, info.id, info.name, state, frame.source_location if frame else "in the VM"))
        held = [f"holds {lock.name}" for lock in locks if lock.owner and lock.owner.id == info.id]
        has_wait = info.id in waits and (user_frame or waits[info.id].owner)
        details.append(held + ([waits[info.id].predicate] if has_wait else []))
    roles = (Role.CURRENT, Role.LABEL, Role.PLAIN, Role.COMMENT, Role.ANNOTATION)
    rows: list[Row] = []
    for row, lines in zip(format_table(roles, cells, indent=0), details, strict=True):
        rows += [
            views.truncate_row(row, shell.layout.width),
            *(format_comment(f"         {line}") for line in lines),
        ]
    return rows or [format_comment("The program has ended.")]


@command("locks [all]")
def locks(shell: Shell, text: str) -> list[Row]:
    """List the monitors and java.util.concurrent locks that are in use, with their owners and queues.

    `locks all` includes those that only the library's threads use.
    """
    if text not in ("", "all"):
        raise DebuggerError(f"locks takes `all` or no argument, not {text!r}")
    shown = [lock for lock in shell.session.list_locks() if text or not lock.is_library]
    rows = [row for lock in shown for row in _format_lock(lock)]
    return rows or [format_comment("No thread of the program holds a lock or waits for one.")]


def _format_lock(lock: LockStatus) -> Iterator[Row]:
    yield [create_span(Role.LABEL, lock.name), create_plain_span(f"  {lock.kind}, {lock.state}")]
    owner = f"{lock.owner}, hold count {lock.hold_count}" if lock.owner else "none"
    cells = [("owner", owner), ("entry queue", _format_threads(lock.entry_queue))]
    cells += [
        (f"Condition {name}" if name else "wait set", _format_threads(labels))
        for name, labels in lock.wait_queues
    ]
    if lock.lock_stack_indexes:
        cells.append(("lock stack", ", ".join(f"entry {index}" for index in lock.lock_stack_indexes)))
    yield from format_table((Role.COMMENT, Role.PLAIN), cells)


def _format_threads(labels: Sequence[ThreadLabel]) -> str:
    return ", ".join(map(str, labels)) or "empty"


def _find_thread_id(all_threads: list[ThreadInfo], text: str) -> int:
    """Return the id of the thread that `text` denotes: an id, or a name with or without its quotes."""
    ids = [thread.id for thread in all_threads if str(thread.id) == text]
    ids = ids or [thread.id for thread in all_threads if thread.name in (text, f'"{text}"')]
    if not ids:
        raise DebuggerError(f"there is no thread {text}; `threads` lists them")
    if len(ids) > 1:
        raise DebuggerError(
            f"several threads are called {text}; give one of the numbers {format_choices(map(str, ids))}"
        )
    return ids[0]

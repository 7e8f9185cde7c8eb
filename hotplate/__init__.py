"""Hotplate from Python: start a VM, break, step, and inspect immutable snapshots.

import hotplate

with hotplate.debug("Account.java") as session:
    session.break_at("Account.main:getstatic")
    session.run()
    print(hotplate.screen(session.step_instruction(5)))
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Literal, overload

from hotplate import _packages  # noqa: F401  (first: it determines what `asm` and `jvm` refer to below)

# isort: split
from asm.syntax import Syntax
from hotplate._explore import explore, explore_source
from jvm.cli.debuggee import SESSION_OPTIONS, open_recorded_session, open_session
from jvm.cli.java_options import parse_command_line
from jvm.cli.sources import write_temporary_source
from jvm.debugger.breakpoints import Breakpoint
from jvm.debugger.collection.events import (
    CardDirtied,
    CardMerged,
    CardRemembered,
    CardScanStarted,
    CollectionEnded,
    CollectionStarted,
    CollectionStatus,
    CollectorEvent,
    EvacuationFailed,
    ObjectCopied,
    ObjectForwarded,
    ObjectMarked,
    ObjectMoveStarted,
    ObjectScanStarted,
    PromotionCause,
    ReferenceAdjusted,
    ReferenceDiscovered,
    ReferenceUpdated,
    ReferentCleared,
    WorkKind,
)
from jvm.debugger.displays import Display
from jvm.debugger.errors import DebuggerError
from jvm.debugger.exception_steps import Caught, ExceptionStep, Searched, Thrown, Unlocked, Unwound
from jvm.debugger.history.session import HistoryStatus, ReversibleSession
from jvm.debugger.jvmti import JvmtiFieldAccess, JvmtiFieldModification
from jvm.debugger.moments import Moment
from jvm.debugger.native_breakpoints import NativeCalled
from jvm.debugger.parsing import MethodParsed
from jvm.debugger.session import Session
from jvm.debugger.snapshot import Bytecode, Frame, Position, Register, Slot, Snapshot, ThreadInfo
from jvm.debugger.stop_events import (
    BreakpointHit,
    CallReturned,
    ConditionFailed,
    ExceptionThrown,
    FieldRead,
    FieldWrite,
    Interrupted,
    MilestoneReached,
    OriginFound,
    ProgramExited,
    StartReached,
    StopEvent,
    ValueChanged,
)
from jvm.debugger.thread_events import Deadlocked, Hung, ThreadBlocked
from jvm.debugger.variables import Variable
from jvm.errors import LaunchError, VmFault
from jvm.explorer.results import Access, Exploration, Outcome, OutcomeKind, Race
from jvm.inspect.heap.barrier_tables import BarrierQueue, Card, CardTable, MarkingState, RememberedSet
from jvm.inspect.heap.heap_map import HeapMap, Space
from jvm.inspect.heap.reachability import ClassUsage, Reachability, RootPath
from jvm.inspect.heap.records import Color, Link, ObjectInfo, ReferenceSlot, SlotKind
from jvm.inspect.locks import LockStatus, ThreadLabel, ThreadWait, WaitQueue
from jvm.oops.const_method import ParseStage
from jvm.terminal.display import View
from jvm.terminal.screen import PANES, Layout, format_screen, parse_panes
from jvm.terminal.shell import Shell

__all__ = [
    "Access",
    "BarrierQueue",
    "Breakpoint",
    "BreakpointHit",
    "Bytecode",
    "CallReturned",
    "Card",
    "CardDirtied",
    "CardMerged",
    "CardRemembered",
    "CardScanStarted",
    "CardTable",
    "Caught",
    "ClassUsage",
    "CollectionEnded",
    "CollectionStarted",
    "CollectionStatus",
    "CollectorEvent",
    "Color",
    "ConditionFailed",
    "Deadlocked",
    "DebuggerError",
    "Display",
    "EvacuationFailed",
    "ExceptionStep",
    "ExceptionThrown",
    "Exploration",
    "FieldRead",
    "FieldWrite",
    "Frame",
    "HeapMap",
    "HistoryStatus",
    "Hung",
    "Interrupted",
    "JvmtiFieldAccess",
    "JvmtiFieldModification",
    "LaunchError",
    "Link",
    "LockStatus",
    "MarkingState",
    "MethodParsed",
    "MilestoneReached",
    "Moment",
    "NativeCalled",
    "ObjectCopied",
    "ObjectForwarded",
    "ObjectInfo",
    "ObjectMarked",
    "ObjectMoveStarted",
    "ObjectScanStarted",
    "OriginFound",
    "Outcome",
    "OutcomeKind",
    "ParseStage",
    "Position",
    "ProgramExited",
    "PromotionCause",
    "Race",
    "Reachability",
    "ReferenceAdjusted",
    "ReferenceDiscovered",
    "ReferenceSlot",
    "ReferenceUpdated",
    "ReferentCleared",
    "Register",
    "RememberedSet",
    "ReversibleSession",
    "RootPath",
    "Searched",
    "Session",
    "Slot",
    "SlotKind",
    "Snapshot",
    "Space",
    "StartReached",
    "StopEvent",
    "ThreadBlocked",
    "ThreadInfo",
    "ThreadLabel",
    "ThreadWait",
    "Thrown",
    "Unlocked",
    "Unwound",
    "ValueChanged",
    "Variable",
    "View",
    "VmFault",
    "WaitQueue",
    "WorkKind",
    "command",
    "debug",
    "debug_source",
    "explore",
    "explore_source",
    "screen",
]  # fmt: skip

type _Argument = str | os.PathLike[str]


@overload
def debug(
    *arguments: _Argument, call: str | None = None, record: Literal[True] = True
) -> ReversibleSession: ...
@overload
def debug(*arguments: _Argument, call: str | None = None, record: bool) -> Session: ...


def debug(*arguments: _Argument, call: str | None = None, record: bool = True) -> Session:
    """Boot a VM for the program in `arguments`, which are those of `hotplate debug`.

    It halts before the program's first class is loaded. `call` names a static method to run instead of main. Unless
    `record` is true, the VM is in this process and cannot go back. Raise LaunchError if the program cannot be started.
    """
    words = [*(["--call", call] if call is not None else []), *(os.fspath(each) for each in arguments)]
    return (open_recorded_session if record else open_session)(parse_command_line(words, SESSION_OPTIONS))


_last_source_session = ExitStack()  # holds the session that `debug_source` opened last


def debug_source(
    source: str, *options: str, arguments: Sequence[str] = (), call: str | None = None, keep: bool = False
) -> ReversibleSession:
    """Like `debug` with `options`, for the Java text `source`. `arguments` go to its main method.

    Unless `keep` is true, the next call closes the session, so that a notebook cell can be run again.
    """
    _last_source_session.close()
    with ExitStack() as cleanup:
        session = debug(
            *options, cleanup.enter_context(write_temporary_source(source)), *arguments, call=call
        )
        session.cleanup.push(cleanup.pop_all())
    return session if keep else _last_source_session.enter_context(session)


def screen(
    snapshot: Snapshot,
    before: Snapshot | None = None,
    *,
    panes: Sequence[str] = PANES,
    width: int = 100,
    height: int = 40,
    syntax: str = "att",
) -> View:
    """Return the debugger's screen for `snapshot`. A star marks what has changed since `before`."""
    layout = Layout(width, height, parse_panes(panes), Syntax(syntax))
    return View(format_screen(snapshot, before, layout))


def command(session: Session, line: str) -> View:
    """Execute the debugger command `line`, such as `cpcache Account`, in `session` and return its output."""
    return View(Shell(session).execute(line))

"""Execution"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from asm.listing_text import Row
from jvm.debugger.thread_events import Deadlocked, Hung, ThreadBlocked
from jvm.terminal.commands.registry import command, parse_number
lazy from jvm.terminal.shell import Shell


def execute_move(shell: Shell, move: Callable[[], object]) -> list[Row]:
    """Call `move`, and return the screen of the stop at which it ends."""
    before = shell.snapshot
    move()
    shell.frame_number = 0
    if any(isinstance(event, Deadlocked | Hung | ThreadBlocked) for event in shell.snapshot.events):
        shell.frame_number = next(
            (n for n, frame in enumerate(shell.snapshot.frames) if not frame.is_library), 0
        )
    return shell.format_screen(before)


def execute_steps(shell: Shell, text: str, step: Callable[[int], object]) -> list[Row]:
    """Call `step` with the count in `text`."""
    return execute_move(shell, partial(step, parse_number(text, default=1)))


@command("run", "r", "start")
def run(shell: Shell, text: str) -> list[Row]:
    """Run from the start to the first breakpoint; without any, to the first bytecode."""
    return execute_move(shell, shell.session.run)


@command("continue [N]", "c")
def continue_(shell: Shell, text: str) -> list[Row]:
    """Run to the next breakpoint. Ctrl-C stops sooner.

    With N, the breakpoint that has caused this stop passes N - 1 hits first.
    """
    return execute_move(shell, partial(shell.session.resume, parse_number(text, default=1)))


@command("until [LOCATION]", "advance")
def until(shell: Shell, text: str) -> list[Row]:
    """Run to a location, or past the end of a loop.

    Without a location it is like next, but does not stop at an earlier line. It also stops when this method returns.
    """
    return execute_move(shell, partial(shell.session.run_until, shell.qualify_line(text)))


@command("stepi [N]", "si")
def stepi(shell: Shell, text: str) -> list[Row]:
    """Execute one x86 instruction.

    A call into Python is one step, and says what it did; if it runs a <clinit> of yours, that comes next.
    To see the stub that makes the call, stop in it: `break resolve_from_cache`.
    """
    return execute_steps(shell, text, shell.session.step_instruction)


@command("nexti [N]", "ni")
def nexti(shell: Shell, text: str) -> list[Row]:
    """Like stepi, but over calls to stubs and to Java methods."""
    return execute_steps(shell, text, partial(shell.session.step_instruction, over_calls=True))


@command("stepb [N]", "sb")
def stepb(shell: Shell, text: str) -> list[Row]:
    """Execute one bytecode. A fused pair is one."""
    return execute_steps(shell, text, shell.session.step_bytecode)


@command("step [N]", "s")
def step(shell: Shell, text: str) -> list[Row]:
    """Run to the next Java line, into calls.

    All steps stay on one thread, and skip the library unless `set library on` is given or it has stopped there.
    """
    return execute_steps(shell, text, shell.session.step_line)


@command("next [N]", "n")
def next_(shell: Shell, text: str) -> list[Row]:
    """Run to the next Java line, over calls."""
    return execute_steps(shell, text, partial(shell.session.step_line, over_calls=True))


@command("finish", "fin")
def finish(shell: Shell, text: str) -> list[Row]:
    """Run until this method returns, and show its result."""
    return execute_move(shell, shell.session.finish)

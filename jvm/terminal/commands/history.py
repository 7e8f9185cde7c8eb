"""Going back"""

from __future__ import annotations

from functools import partial

from asm.listing_text import Row
from jvm.debugger.errors import DebuggerError
from jvm.inspect.text import create_plain_span, format_comment, format_count
from jvm.terminal.commands.execution import execute_move, execute_steps
from jvm.terminal.commands.registry import command
lazy from jvm.debugger.history.session import ReversibleSession
lazy from jvm.terminal.shell import Shell


def _get_session(shell: Shell) -> ReversibleSession:
    if not isinstance(shell.session, ReversibleSession):
        raise DebuggerError("this session does not record its program, so it has no history")
    return shell.session


@command("reverse-stepi [N]", "rsi")
def reverse_stepi(shell: Shell, text: str) -> list[Row]:
    """Go back by one x86 instruction."""
    return execute_steps(shell, text, _get_session(shell).reverse_step_instruction)


@command("reverse-stepb [N]", "rsb")
def reverse_stepb(shell: Shell, text: str) -> list[Row]:
    """Go back by one bytecode."""
    return execute_steps(shell, text, _get_session(shell).reverse_step_bytecode)


@command("reverse-step [N]", "rs")
def reverse_step(shell: Shell, text: str) -> list[Row]:
    """Go back by one Java line, into calls.

    Like forward steps, all reverse steps stay on one thread and skip the library. They pass breakpoints.
    """
    return execute_steps(shell, text, _get_session(shell).reverse_step_line)


@command("reverse-next [N]", "rn")
def reverse_next(shell: Shell, text: str) -> list[Row]:
    """Go back by one Java line, over calls."""
    return execute_steps(shell, text, partial(_get_session(shell).reverse_step_line, over_calls=True))


@command("reverse-finish", "rfin")
def reverse_finish(shell: Shell, text: str) -> list[Row]:
    """Go back to the call of this method."""
    return execute_move(shell, _get_session(shell).reverse_finish)


@command("reverse-continue", "rc")
def reverse_continue(shell: Shell, text: str) -> list[Row]:
    """Go back to the last hit of a breakpoint, or to the program's start.

    The breakpoint need not have been set at that time. Ctrl-C ends the search.
    """
    return execute_move(shell, _get_session(shell).reverse_resume)


@command("origin VALUE")
def origin(shell: Shell, text: str) -> list[Row]:
    """Go back to the bytecode that last wrote a field, an element or a local.

    origin bad.price     that object's field, wherever the collector has moved it
    origin prices[3]     an element
    origin Shop.total    a static field
    origin count         a local, or the call that has passed it

    It stops before the write. Repeat it to find the write before that.
    """
    if not text:
        raise DebuggerError("name a variable, as in `origin account.balance`")
    frame = shell.frame
    return execute_move(shell, partial(_get_session(shell).find_origin, text, frame.id if frame else None))


@command("back [N]")
def back(shell: Shell, text: str) -> list[Row]:
    """Go back to the previous stop."""
    return execute_steps(shell, text, _get_session(shell).back)


@command("when")
def when(shell: Shell, text: str) -> list[Row]:
    """Print the current moment, for `goto`."""
    status = _get_session(shell).get_history_status()
    rows = [[create_plain_span(f"Moment {status.moment}")]]
    if status.frontier != status.moment:
        distance = format_count(status.frontier.tick - status.moment.tick, "tick")
        rows[0] += format_comment(f", {distance} before the latest, {status.frontier}")
    return rows


@command("goto MOMENT")
def goto(shell: Shell, text: str) -> list[Row]:
    """Go to a moment that `when` has printed, in this run or an earlier one.

    `goto end` goes to the latest moment that has been reached. Breakpoints on the way are passed.
    """
    session = _get_session(shell)
    return execute_move(
        shell, partial(session.goto, session.get_history_status().frontier if text == "end" else text)
    )

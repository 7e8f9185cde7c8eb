"""General"""

from __future__ import annotations

import re
from dataclasses import replace

from asm.listing_text import Role, Row, Span
from asm.syntax import Syntax
from jvm.debugger.assignment import split_assignment
from jvm.debugger.errors import DebuggerError, format_suggestion
from jvm.inspect.text import create_plain_span, format_comment
from jvm.terminal.commands.registry import COMMANDS, command
from jvm.terminal.help import format_help, format_overview
from jvm.terminal.screen import PANES, parse_panes
lazy from jvm.terminal.shell import Shell

SETTINGS = {"library": ("on", "off"), "syntax": ("att", "intel")}
_INFO_COMMANDS = {
    "breakpoints": "breakpoints",
    "registers": "regs",
    "threads": "threads",
    "locks": "locks",
    "display": "display",
    "frame": "frame",
    "locals": "frame",
}


@command("panes [PANE...]")
def panes(shell: Shell, text: str) -> list[Row]:
    """Choose what the screen shows.

    The panes are source, bytecodes, stack, locals, x86 and registers; also `all` and `none`.
    """
    words = text.replace(",", " ").split()
    if not words:
        return [
            [
                create_plain_span(
                    f"Shown: {' '.join(shell.layout.panes) or 'none'}. The panes are {' '.join(PANES)}."
                )
            ]
        ]
    shell.layout = replace(shell.layout, panes=parse_panes(words))
    return []


@command("set SETTING")
def set_(shell: Shell, text: str) -> list[Row]:
    """Change a variable or a setting: var NAME = VALUE, library on|off, syntax att|intel.

    set var n = n + 1  assign to a local, a field or an element, by Java's rules; also += and the like
    set library on     step into the JDK's code too, and stop at templates and exceptions there
    set syntax intel   destination first, as in the generator
    """
    if match := re.match(r"var(?:iable)?\b", text):
        return _set_variable(shell, text[match.end() :])
    match text.replace("disassembly-flavor", "syntax").split():
        case ["library", "on" | "off" as choice]:
            shell.session.show_only(*(["*"] if choice == "on" else []))
        case ["syntax", "att" | "intel" as choice]:
            shell.layout = replace(shell.layout, syntax=Syntax(choice))
        case _:
            known_settings = [f"{name} {choice}" for name, choices in SETTINGS.items() for choice in choices]
            raise DebuggerError(
                f"no such setting{format_suggestion(text, known_settings, 'there are ' + ', '.join(known_settings))}"
            )
    return []


def _set_variable(shell: Shell, text: str) -> list[Row]:
    name, operator, value = split_assignment(text)
    note_count = len(shell.snapshot.notes)
    variable = shell.session.set_variable(
        name, value, shell.frame.id if shell.frame else None, operator=operator
    )
    notes = map(format_comment, shell.snapshot.notes[note_count:])
    return [[create_plain_span(f"{name} = "), Span(Role.CHANGED, variable.text)], *notes]


@command("info SUBJECT", "i")
def info(shell: Shell, text: str) -> list[Row]:
    """Run breakpoints, regs, threads or frame under gdb's name for it."""
    if name := next(
        (name for subject, name in _INFO_COMMANDS.items() if text and subject.startswith(text)), None
    ):
        return list(COMMANDS[name].function(shell, ""))
    raise DebuggerError(f"info takes {', '.join(_INFO_COMMANDS)}")


@command("help [TOPIC]", "h")
def help_(shell: Shell, text: str) -> list[Row]:
    """Explain a topic, a command, an opcode, a constant-pool tag or an attribute."""
    return format_help(text, shell.layout.width) if text else list(format_overview(shell.layout.width))


@command("quit", "q", "exit")
def quit_(shell: Shell, text: str) -> list[Row]:
    """Leave the debugger. So does Ctrl-D."""
    shell.has_quit = True
    return []

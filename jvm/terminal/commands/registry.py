"""The registry of commands. A command's docstring is its help text, and it returns the rows to print."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from asm.listing_text import Row
from jvm.debugger.errors import DebuggerError, format_suggestion
lazy from jvm.terminal.shell import Shell

CommandFunction = Callable[["Shell", str], Iterable[Row]]


class Command(NamedTuple):
    usage: str  # the name, then the arguments; their names select the completions
    aliases: tuple[str, ...]
    function: CommandFunction

    @property
    def name(self) -> str:
        return re.split(r"[ /]", self.usage)[0]

    @property
    def group(self) -> str:
        return self.function.__module__.rpartition(".")[2]

    @property
    def help(self) -> list[str]:
        return (inspect.getdoc(self.function) or "").splitlines()


COMMANDS: dict[str, Command] = {}  # by name and by alias


def command(usage: str, *aliases: str) -> Callable[[CommandFunction], CommandFunction]:
    """Return a decorator that registers a command with `usage` and `aliases`."""

    def register(function: CommandFunction) -> CommandFunction:
        entry = Command(usage, aliases, function)
        COMMANDS.update(dict.fromkeys((entry.name, *aliases), entry))
        return function

    return register


def find_command(word: str) -> Command:
    """Return the command whose name, alias or unique prefix is `word`. Raise DebuggerError if there is none."""
    prefix_matches = {entry.name: entry for entry in COMMANDS.values() if entry.name.startswith(word)}
    if word in COMMANDS or len(prefix_matches) == 1:
        return COMMANDS.get(word) or prefix_matches.popitem()[1]
    if word and prefix_matches:
        raise DebuggerError(f"{word} could be {' or '.join(prefix_matches)}")
    raise DebuggerError(
        f"no command is called {word}{format_suggestion(word, COMMANDS, '`help` lists them')}"
    )


def parse_number(text: str, default: int | None = None, minimum: int = 1) -> int:
    """Parse `text` as a number of at least `minimum`, or return `default` if it is empty.

    Raise DebuggerError otherwise.
    """
    if not text and default is not None:
        return default
    if not re.fullmatch(r"[0-9]{1,9}", text) or int(text) < minimum:
        raise DebuggerError(f"expected a number from {minimum} to 999999999, not {text!r}")
    return int(text)

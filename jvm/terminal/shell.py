"""The state of the debugger's command line, and the execution of one command."""

from __future__ import annotations

import re
from collections.abc import Callable

import jvm.terminal.commands  # noqa: F401  (it registers the commands)
from asm.listing_text import Row
from jvm.debugger.errors import DebuggerError
from jvm.debugger.session import Session
from jvm.debugger.snapshot import Frame, Snapshot
from jvm.oops.klass import InstanceKlass
from jvm.terminal.commands.registry import find_command
from jvm.terminal.screen import Layout, format_screen

PROMPT = "(hotplate) "


class Shell:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.layout = Layout()
        self.frame_number = 0
        self.has_quit = False
        self.repeatable_line = ""  # the command that an empty line repeats

    def call[T](self, function: Callable[[Shell], T]) -> T:
        """Return `function(shell)`, called in the process that has the VM. What it changes in the shell is kept."""
        result, attributes = self.session.call(lambda _: (function(self), vars(self)))
        vars(self).update(attributes)
        return result

    def execute(self, line: str) -> list[Row]:
        """Execute the command `line` and return its output. Raise DebuggerError if it fails."""
        if not (line := line.strip()) or line.startswith("#"):
            return []
        word, text = re.findall(r"(?s)(rev\w*-\w*|\w+|\S+)\s*(.*)", line)[0]
        self.repeatable_line = ""
        command = find_command(word)
        if text and command.usage == command.name:
            raise DebuggerError(f"{command.name} takes no argument")
        rows = self.call(lambda shell: list(command.function(shell, text)))
        is_move = command.group in ("execution", "history") or command.name in ("stepp", "stepo")
        if is_move and command.name not in ("run", "when", "goto"):
            self.repeatable_line = line
        return rows

    @property
    def snapshot(self) -> Snapshot:
        return self.session.snapshot

    @property
    def previous_snapshot(self) -> Snapshot | None:
        history = self.session.history
        return history[-2] if len(history) > 1 else None

    @property
    def frame(self) -> Frame | None:
        return self.snapshot.frames[self.frame_number] if self.snapshot.frames else None

    @property
    def klass(self) -> InstanceKlass | None:
        """The class of the selected frame."""
        return self.session.get_method(self.frame).holder if self.frame else None

    def qualify_line(self, location: str) -> str:
        """Prefix `location` with the selected frame's source file if it starts with a line number."""
        source_file = self.frame.source_file if self.frame_number and self.frame else None
        return (
            f"{source_file}:{location}" if source_file and re.match(r"[0-9]+(?:\s|$)", location) else location
        )

    def format_screen(self, before: Snapshot | None = None) -> list[Row]:
        """Return the screen, with the changes since `before` or the previous snapshot marked."""
        return format_screen(self.snapshot, before or self.previous_snapshot, self.layout, self.frame_number)

"""The interactive prompt, with history, suggestions and completion."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

import platformdirs
from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.shortcuts import CompleteStyle

from jvm.debugger.bytecode_positions import OPS
from jvm.debugger.errors import DebuggerError
from jvm.debugger.struct_fields import list_layouts
from jvm.debugger.vm_names import GLOBAL_NAMES
from jvm.runtime.events import MILESTONES
from jvm.terminal.commands.general import SETTINGS
from jvm.terminal.commands.registry import COMMANDS, find_command
from jvm.terminal.help import list_help_topics
from jvm.terminal.screen import PANES
from jvm.terminal.shell import PROMPT, Shell


class CommandCompleter(Completer):
    def __init__(self, shell: Shell) -> None:
        self._shell = shell

    def get_completions(self, document: Document, _event: CompleteEvent) -> Iterator[Completion]:
        *words, word = re.split(r"\s+", document.text_before_cursor.lstrip())
        with suppress(DebuggerError):
            candidates = (
                self._shell.call(lambda shell: list(_list_argument_candidates(shell, words, word)))
                if words
                else (entry.name for entry in COMMANDS.values())
            )
            for candidate in sorted(set(candidates)):
                if candidate.startswith(word) and candidate.isprintable():
                    yield Completion(candidate, -len(word))


def _list_argument_candidates(shell: Shell, words: list[str], word: str) -> Iterable[str]:
    """Return the candidates for `word`, which follows the command and arguments in `words`."""
    names = shell.session.names
    argument_kind = re.findall(
        r"[A-Z]{2,}|$", find_command(words[0].partition("/")[0]).usage.replace("FORMAT", "")
    )[0]
    if argument_kind == "LOCATION" and ":" in word:
        return (f"{word.rpartition(':')[0]}:{name}" for name in OPS)
    if argument_kind in ("LOCATION", "METHOD", "FIELD", "VALUE", "CLASS"):
        classes = names.list_class_names()
        if len(word) > 2 and not any(name.startswith(word) for name in classes):
            classes = names.list_class_names(with_library=True)
        if argument_kind == "CLASS" or words[1:]:
            return classes
        owner = word.rpartition(".")[0]
        files = names.resolve_class_name(owner).files if owner else ()
        members = [
            m
            for file in files
            for m in (file.methods if argument_kind in ("LOCATION", "METHOD") else file.fields)
        ]
        other_names = (
            [*OPS, *MILESTONES, "gc", "parse_method"] if argument_kind == "LOCATION" and word else []
        )
        if argument_kind == "VALUE":
            other_names = (
                [*GLOBAL_NAMES, *(f"${register.name}" for register in shell.snapshot.registers)]
                if word
                else []
            )
            other_names += [slot.name for slot in shell.frame.locals if slot.name] if shell.frame else []
        return [
            *(f"{name}." for name in classes),
            *(f"{owner}.{member.name}" for member in members),
            *other_names,
        ]
    if argument_kind == "TYPE":
        return [*list_layouts(shell.session.vm.strategies), *names.list_class_names()]
    if argument_kind == "SETTING":
        return SETTINGS.get(words[1], ()) if words[1:] else SETTINGS
    return {"TOPIC": list_help_topics(), "TEMPLATE": [*OPS], "PANE": [*PANES, "all", "none"]}.get(
        argument_kind, []
    )


def _open_history() -> History:
    try:
        path = platformdirs.user_state_path("hotplate", ensure_exists=True) / "history"
        path.touch()
    except OSError, RuntimeError:  # the home directory is read-only, or there is none
        return InMemoryHistory()
    return FileHistory(path)


def read_prompt_lines(shell: Shell) -> Iterator[str]:
    """Yield the lines that the user enters, until Ctrl-D. An empty line repeats the last step."""
    prompt: PromptSession[str] = PromptSession(
        [("bold", PROMPT)],
        history=_open_history(),
        auto_suggest=AutoSuggestFromHistory(),
        completer=CommandCompleter(shell),
        complete_style=CompleteStyle.READLINE_LIKE,  # a menu would push the screen's top out of sight
    )
    while True:
        try:
            yield prompt.prompt().strip() or shell.repeatable_line
        except KeyboardInterrupt:
            continue
        except EOFError:
            return

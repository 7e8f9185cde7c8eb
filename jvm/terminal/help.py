"""The text of the `help` command: the overview, and each topic, command, opcode, pool tag and attribute."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from asm.listing_text import Role, Row, Span
from jvm.debugger.bytecode_positions import OPS
from jvm.debugger.errors import DebuggerError, format_suggestion
from jvm.inspect.classfile.reference import ATTRIBUTES, POOL_TAGS, find_topics, format_topic_list, topic_help
from jvm.inspect.metadata import opcode_help
from jvm.inspect.text import create_plain_span, format_comment, format_heading, format_table
from jvm.terminal.commands.registry import COMMANDS, Command, find_command
from jvm.terminal.views import wrap_row

_FIRST_GROUPS = ("execution", "history", "breakpoints", "inspection", "threads", "structures")
_LAST_GROUP = "general"
_REFERENCE_LISTS = {"tags": POOL_TAGS, "attributes": ATTRIBUTES}
_NAME_COLUMN_WIDTH = 15


def _group_commands() -> dict[str, list[Command]]:
    """Return the commands by the name of their module, in the overview's order."""
    groups: dict[str, list[Command]] = {name: [] for name in _FIRST_GROUPS}
    for entry in dict.fromkeys(COMMANDS.values()):
        groups.setdefault(entry.group, []).append(entry)
    groups[_LAST_GROUP] = groups.pop(_LAST_GROUP)
    return groups


def list_help_topics() -> list[str]:
    """Return the words that `help` takes."""
    reference_names = (topic.name for topics in _REFERENCE_LISTS.values() for topic in topics)
    return [*COMMANDS, *OPS, *_group_commands(), *_REFERENCE_LISTS, *reference_names]


def format_overview(width: int) -> Iterator[Row]:
    """Yield the names of all commands by topic, in rows of at most `width` columns."""
    contents = {name: ", ".join(each.name for each in group) for name, group in _group_commands().items()}
    contents |= {
        "tags": "the kinds of constant in a class file",
        "attributes": "the attributes of a class file",
    }
    yield format_heading("Topics")
    for name, text in contents.items():
        label = Span(Role.LABEL, f"  {name}".ljust(_NAME_COLUMN_WIDTH))
        yield from wrap_row([label, create_plain_span(text)], width)
    yield format_comment(
        "`help TOPIC` lists one. `help` also takes a command, an opcode, a tag or an attribute."
    )
    yield format_comment("Enter repeats a step, and Tab completes.")


def format_help(text: str, width: int) -> list[Row]:
    """Return the help for everything that is called `text`, in `width` columns. Raise DebuggerError if nothing is."""
    ops = (op for op in OPS.values() if text.removeprefix("wide ") == op.mnemonic or text == str(op.value))
    rows = [row for op in ops for row in opcode_help(op)]
    if text in COMMANDS:
        rows += _format_command(COMMANDS[text])
    if group := _group_commands().get(text):
        rows.append(format_heading(sys.modules[group[0].function.__module__].__doc__ or ""))
    table = [
        *format_table((Role.LABEL, Role.PLAIN), [(each.name, each.help[0]) for each in group or ()]),
        *format_topic_list(_REFERENCE_LISTS.get(text, [])),
    ]
    rows += (line for row in table for line in wrap_row(row, width))
    if text not in COMMANDS:
        rows += (row for topic in find_topics(text) for row in topic_help(topic))
    try:
        return rows or _format_command(find_command(text))
    except DebuggerError:
        hint = format_suggestion(text, list_help_topics())
        raise DebuggerError(
            f"no command or opcode is called {text}, nor any topic, tag or attribute{hint}"
        ) from None


def _format_command(entry: Command) -> list[Row]:
    heading = format_heading(entry.usage + (f"  (also {', '.join(entry.aliases)})" if entry.aliases else ""))
    return [heading, *([create_plain_span(f"  {line}".rstrip())] for line in entry.help)]

"""The syntax of -Xlog[:SELECTIONS[:OUTPUT[:DECORATORS[:OUTPUT-OPTIONS]]]]."""

from __future__ import annotations

import re

from asm.memory import G, K, M
from jvm.cli.hotspot_flags import LOG_TAGS
from jvm.errors import LaunchError
from jvm.options import LOG_DECORATORS, LOG_TAG_SETS, LogLevel, LogOutput

_TAG_SET_NAMES = ", ".join(tag_set.replace(",", "+") for tag_set in LOG_TAG_SETS)
UNAVAILABLE_LOG_REASON = "Hotplate logs only the tag sets that -Xlog:help lists"

LOG_USAGE = f"""\
-Xlog Usage: -Xlog[:[selections][:[output][:[decorators][:output-options]]]]

  selections      tag1[+tag2...][*][=level][,...]; * also matches tag sets with more tags
  tag sets        {_TAG_SET_NAMES}, all
  levels          {", ".join(level.name.lower() for level in LogLevel)}
  output          stdout, stderr or [file=]NAME, where %p, %t and %hn stand for the pid, time and host name
  decorators      {", ".join(f"{name} ({short})" for name, short in LOG_DECORATORS.items())}, or none
  output-options  filecount=N and filesize=SIZE rotate a file; filecount=0 overwrites it

-Xlog:disable removes all earlier -Xlog options."""

_DECORATOR_NAMES = {alias: name for name, short in LOG_DECORATORS.items() for alias in (name, short)}
_OPTION_FIELDS = re.compile(r'([^:]*)(?::((?:"[^"]*"|[^:"])*)(?::([^:]*)(?::(.*))?)?)?', re.DOTALL)


def parse_log_option(option: str, outputs: dict[str, LogOutput]) -> list[str]:
    """Apply the -Xlog `option` to `outputs`, which maps each output's name to its configuration.

    Return its selections that ask for messages that Hotplate does not log. Raises LaunchError if it is malformed.
    """
    text = option.removeprefix("-Xlog").removeprefix(":")
    if text == "disable":
        outputs.clear()
    elif text.partition(":")[0] != "async":  # which changes only when a line is written
        try:
            return _configure_output(text, outputs)
        except ValueError as error:
            raise LaunchError(f"Invalid -Xlog option '{option}': {error}; see -Xlog:help") from None
    return []


def _configure_output(text: str, outputs: dict[str, LogOutput]) -> list[str]:
    if not (fields := _OPTION_FIELDS.fullmatch(text)):
        raise ValueError("the output has an unmatched quote")
    selections, name, decorators, output_options = fields.groups("")
    name = {"": "stdout", "#0": "stdout", "#1": "stderr"}.get(name, name)
    if name not in ("stdout", "stderr"):
        kind, equals, _ = name.partition('"')[0].partition("=")
        if equals and kind != "file":
            raise ValueError(f"unsupported log output type '{kind}'")
        name = "file=" + name.removeprefix("file=").replace('"', "")
    output = outputs.get(name, LogOutput())
    levels, unavailable_selections = dict(output.levels), []
    for selection in (selections or "all").split(","):
        tag_sets, level = _parse_selection(selection)
        levels |= dict.fromkeys(tag_sets, level)
        if not tag_sets and level <= LogLevel.INFO:
            unavailable_selections.append(selection)
    output = output._replace(levels=frozendict(levels), decorators=_parse_decorators(decorators))
    for output_option in filter(None, output_options.lower().split(",")):
        if match := re.fullmatch(r"filecount=([0-9]{1,3}|1000)", output_option):
            output = output._replace(file_count=int(match[1]))
        elif match := re.fullmatch(r"filesize=([0-9]{1,18})([kmg]?)", output_option):
            output = output._replace(file_size=int(match[1]) * {"": 1, "k": K, "m": M, "g": G}[match[2]])
        elif output_option not in ("foldmultilines=true", "foldmultilines=false"):  # no message has two lines
            raise ValueError(f"invalid output option '{output_option}'")
    outputs[name] = output
    return unavailable_selections


def _parse_selection(selection: str) -> tuple[list[str], LogLevel]:
    """Return the tag sets that `selection` matches, and its level. Raises ValueError."""
    pattern, equals, level_name = selection.lower().partition("=")
    level = LogLevel.__members__.get(level_name.upper()) if equals else LogLevel.INFO
    if level is None:
        raise ValueError(f"invalid level '{level_name}' in log selection")
    tags = set() if pattern == "all" else set(pattern.removesuffix("*").split("+"))
    if invalid_names := tags - LOG_TAGS:
        raise ValueError(f"invalid tag '{min(invalid_names)}' in log selection")
    matches = tags.issubset if pattern == "all" or pattern.endswith("*") else tags.__eq__
    return [tag_set for tag_set in LOG_TAG_SETS if matches(set(tag_set.split(",")))], level


def _parse_decorators(text: str) -> tuple[str, ...]:
    """Return the decorators in the order of their columns, which is fixed."""
    if not text:
        return LogOutput().decorators
    aliases = set() if text.lower() == "none" else set(text.lower().split(","))
    if invalid_names := aliases - _DECORATOR_NAMES.keys():
        raise ValueError(f"invalid decorator '{min(invalid_names)}'")
    names = {_DECORATOR_NAMES[alias] for alias in aliases}
    return tuple(name for name in LOG_DECORATORS if name in names)

"""`hotplate completion`: the script that enables tab completion in a shell, and the completions themselves.

The options come from each command's `--help`, since most commands parse the command line of `java`, not argparse's.
"""

from __future__ import annotations

import argparse
import io
import os
import re
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from importlib import import_module

import argcomplete

from jvm.cli.arguments import ArgumentParser
lazy from templates.bytecodes import Op

_EPILOG = """\
To enable it, add one line to the shell's start-up file:
  ~/.bashrc                   eval "$(hotplate completion bash)"
  ~/.zshrc, after compinit    eval "$(hotplate completion zsh)"
  ~/.config/fish/config.fish  hotplate completion fish | source
"""

# An indented line of help lists options, each with any value. Two spaces separate them from their description.
_OPTION_LINE = re.compile(r"^  (-\S.*?)(?:  +(.*))?$", re.MULTILINE)
_OPTION = re.compile(r"(?:^|, )(-[\w:+-]+)(?: ([^\s,{]+|\{\S+\}))?(?=,|$|[ |])")
_POSITIONAL_CHOICES = re.compile(r"^  \{(\S+)\}", re.MULTILINE)
_CHOICES = re.compile(r"\{(\S+)\}|(\w+(?:\|\w+)+)")


def main(args: list[str]) -> int:
    parser = ArgumentParser(
        prog="hotplate completion",
        description="Print the script that makes the Tab key complete Hotplate's commands and options.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))
    print(argcomplete.shellcode(["hotplate"], shell=parser.parse_args(args).shell))
    return 0


def complete_command_line(commands: dict[str, str]) -> None:
    """Answer the request that the script has put in the environment, and exit. `commands` has each one's summary."""
    parser = argparse.ArgumentParser(prog="hotplate")
    parser.add_argument("--version", action="store_true", help="print Hotplate's version")
    subparsers = parser.add_subparsers()
    typed_command = os.environ.get("COMP_LINE", "").split()[1:2]
    for name, summary in commands.items():
        subparser = subparsers.add_parser(name, help=summary, allow_abbrev=False)
        if typed_command == [name]:  # importing all commands would take a second
            _add_arguments(subparser, name)
    argcomplete.autocomplete(parser, always_complete_options=False)


def _add_arguments(parser: argparse.ArgumentParser, command: str) -> None:
    help_text = _read_help(command)
    if "`hotplate run" in help_text and command != "run":  # it takes the options of `run` too
        help_text += _read_help("run")
    for option, value, description in _parse_options(help_text):
        with suppress(argparse.ArgumentError):  # it is listed twice
            if value:
                parser.add_argument(option, choices=_parse_choices(value), help=description)
            else:
                parser.add_argument(option, action="store_true", help=description)
    if choices := _POSITIONAL_CHOICES.search(help_text):
        parser.add_argument("choice", choices=choices[1].split(","))
    elif command == "dump":
        parser.add_argument("names", nargs="*", choices=[op.mnemonic for op in Op])
    else:
        parser.add_argument("files", nargs="*")


def _read_help(command: str) -> str:
    with redirect_stdout(io.StringIO()) as output, suppress(SystemExit):
        import_module(f"jvm.cli.{command}").main(["--help"])
    return re.sub(r"\x1b\[[\d;]*m", "", output.getvalue())  # argparse may color it


def _parse_options(help_text: str) -> Iterator[tuple[str, str, str]]:
    """Yield the name, the placeholder of the value or "", and the description of each option in `help_text`."""
    for options, description in _OPTION_LINE.findall(help_text):
        for option, value in _OPTION.findall(options):
            yield option, value, description.replace("%", "%%")


def _parse_choices(value: str) -> list[str] | None:
    """Return the words of a `value` such as `att|intel` or `{att,intel}`, or None if it can be anything."""
    match = _CHOICES.fullmatch(value)
    return re.split("[,|]", match[1] or match[2]) if match and value == value.lower() else None

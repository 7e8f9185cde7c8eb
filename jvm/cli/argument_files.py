"""Reading arguments from an @file or from an environment variable."""

from __future__ import annotations

import codecs
import os
import re
lazy import shlex

from asm.memory import M
from jvm.errors import LaunchError

MAX_FILE_SIZE = 16 * M

# In a file, a backslash escapes only between quotes, and the end of the line closes them.
_ESCAPE = re.compile(r"\\(?:[\r\n]\s*|(.)|\Z)", re.ASCII)
_ESCAPED_CHARACTERS = {"n": "\n", "r": "\r", "t": "\t", "f": "\f"}
_FILE_TOKEN = re.compile(
    r"""(?P<separator> \s+ )
      | [^\s#"']* \# [^\r\n]* \s*  # as under java, a comment also discards the text directly before it
      | (?P<quote> ["'] ) (?P<quoted> (?: \\[\r\n]\s* | \\.? | (?!(?P=quote))[^\r\n] )* ) (?P=quote)?
      | (?P<plain> [^\s#"']+ )""",
    re.ASCII | re.VERBOSE,
)


def read_argument_file(path: str) -> list[str]:
    """Return the arguments in the file at `path`. Raises LaunchError if it is unreadable, binary or too large."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_SIZE + 1)
    except OSError as error:
        raise LaunchError(f"could not open `{path}': {error.strerror}") from None
    if len(data) > MAX_FILE_SIZE:
        raise LaunchError(f"the argument file {path} is larger than {MAX_FILE_SIZE // M} MB")
    if b"\0" in data:
        raise LaunchError(f"the argument file {path} is binary or UTF-16; save it as UTF-8")
    return split_argument_file(os.fsdecode(data.removeprefix(codecs.BOM_UTF8)))


def split_argument_file(text: str) -> list[str]:
    """Split `text` into arguments by the rules of `java` for quotes, escapes and comments."""
    words: list[list[str]] = [[]]
    for token in _FILE_TOKEN.finditer(text):
        if token["separator"]:
            words.append([])
        elif token["quote"]:
            words[-1].append(
                _ESCAPE.sub(lambda escape: _ESCAPED_CHARACTERS.get(escape[1], escape[1]), token["quoted"])
            )
        elif token["plain"]:
            words[-1].append(token["plain"])
    return ["".join(parts) for parts in words if parts]


def split_variable(name: str) -> list[str]:
    """Split the environment variable `name` into arguments. Quotes group words, and there are no escapes."""
    lexer = shlex.shlex(os.environ[name], posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        return list(lexer)
    except ValueError:
        raise LaunchError(f"Unmatched quote in environment variable {name}") from None

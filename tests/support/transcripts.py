"""Transcripts in the docs: fenced blocks of `$ hotplate ...` commands, each followed by its output.

A line of only `...` stands for any lines. Addresses are not compared, since they differ between JDKs.
"""

import difflib
import re
import shlex
from typing import NamedTuple

ELLIPSIS = "..."

_COMMAND = re.compile(r"^\$ (hotplate(?:.*\\\n)*.*)\n((?:(?!\$ |```).*\n)*)", re.MULTILINE)
_ADDRESS = re.compile(r"0x[0-9a-f]{8,}")


class Transcript(NamedTuple):
    arguments: list[str]
    lines: list[str]
    span: tuple[int, int]  # of the lines, in the page


def parse_transcripts(page):
    """Return the Transcripts in the Markdown text `page`."""
    return [
        Transcript(shlex.split(match[1].replace("\\\n", " "))[1:], match[2].splitlines(), match.span(2))
        for match in _COMMAND.finditer(page)
    ]


def _normalize_lines(lines):
    return [_ADDRESS.sub("0x", line).rstrip() for line in lines]


def _split_passages(lines):
    """Split `lines` at the ellipses. The first or last passage is empty if `lines` start or end with one."""
    passages = [[]]
    for line in lines:
        if line.strip() == ELLIPSIS:
            passages.append([])
        else:
            passages[-1].append(line)
    return passages


def refresh_transcript(lines, output):
    """Return `lines` with each passage replaced by the most similar range of `output`."""
    passages, actual = _split_passages(lines), _normalize_lines(output)
    if len(passages) == 1:
        return list(output)
    result, position = [], 0
    for index, passage in enumerate(map(_normalize_lines, passages)):
        last_start = max(position, len(output) - len(passage))
        starts = range(position, last_start + 1)
        if index == 0 or index == len(passages) - 1:
            starts = [last_start if index else 0]
        start = _find_best_start(passage, actual, starts)
        position = start + len(passage)
        result += [*output[start:position], ELLIPSIS]
    return result[:-1]


def _find_best_start(passage, actual, starts):
    """Return the index among `starts` at which `actual` is most similar to `passage`."""
    windows = {start: actual[start : start + len(passage)] for start in starts}
    exact = next((start for start, window in windows.items() if window == passage), None)
    if exact is not None:
        return exact
    words = " ".join(passage).split()
    return max(
        starts,
        key=lambda start: difflib.SequenceMatcher(None, words, " ".join(windows[start]).split()).ratio(),
    )


def diff_transcript(lines, output):
    """Return a diff between the transcript `lines` and `output`, which is empty if they match."""
    shown = [ELLIPSIS if line.strip() == ELLIPSIS else line for line in lines]
    expected, actual = _normalize_lines(shown), _normalize_lines(refresh_transcript(lines, output))
    return list(difflib.unified_diff(expected, actual, "the page", "the output", n=2, lineterm=""))

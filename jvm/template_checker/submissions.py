"""Expand the paths on the command line into the files to check."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple


class Submission(NamedTuple):
    path: str
    error: str | None = None  # for a directory that cannot be read or has no file to check


def find_submissions(paths: list[str]) -> Iterator[Submission]:
    """Yield `paths` in order, with each directory replaced by the .py files below it, sorted by name."""
    for path in paths:
        if os.path.isdir(path):
            yield from list(_walk_directory(path, ())) or [Submission(path, "the directory has no .py file")]
        else:
            yield Submission(path)


def _walk_directory(directory: str, ancestors: tuple[str, ...]) -> Iterator[Submission]:
    if (real_path := os.path.realpath(directory)) in ancestors:  # a cycle of symbolic links
        return
    try:
        names = sorted(os.listdir(directory))
    except OSError as error:
        yield Submission(directory, f"cannot read the directory: {error.strerror}")
        return
    for name in names:
        path = os.path.join(directory, name)
        if name.startswith("."):  # such as .venv, and the ._NAME.py files in an archive from macOS
            continue
        if os.path.isdir(path):
            yield from _walk_directory(path, (*ancestors, real_path))
        elif name.lower().endswith(".py"):
            yield Submission(path)

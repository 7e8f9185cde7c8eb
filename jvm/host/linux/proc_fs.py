"""Reading /proc."""

from __future__ import annotations


def read_proc_file(name: str) -> bytes:
    """Return the contents of /proc/`name`."""
    with open(f"/proc/{name}", "rb") as file:
        return file.read()


def read_labeled_numbers(name: str, label: str) -> list[int]:
    """Return the numbers on the line of /proc/`name` that starts with `label`, such as `MemFree:` in meminfo."""
    lines = (line.split() for line in read_proc_file(name).decode().splitlines())
    return next(
        ([int(word) for word in words if word.isdigit()] for words in lines if label in words[:1]), []
    )

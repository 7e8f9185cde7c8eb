"""The debugger's commands, one module per group. Importing this package registers them."""

from jvm.terminal.commands import (
    breakpoints,
    collector,
    execution,
    general,
    history,
    inspection,
    structures,
    threads,
)

__all__ = [
    "breakpoints",
    "collector",
    "execution",
    "general",
    "history",
    "inspection",
    "structures",
    "threads",
]

"""The messages between a front end and the worker that has its session."""

from __future__ import annotations

from typing import Any, NamedTuple

# What the front end writes to the supervisor's control pipe. The end of that pipe counts as CLOSE.
INTERRUPT, CLOSE = b"i", b"c"


class Request(NamedTuple):
    function: bytes  # serialized; it is called with the session
    interrupt_count: int  # those that the front end has sent so far
    spent_interrupt_count: int  # those of them that must have no further effect


class Reply(NamedTuple):
    outcome: bytes  # serialized: the function's result, and its error or None
    breakpoints: dict[int, dict[str, Any]]  # the plain attributes of each, by number
    spent_interrupt_count: int | None  # None if an interrupt is still pending

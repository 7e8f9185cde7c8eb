"""The steps in which an exception travels from its throw to its handler: one immutable class per kind of step."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

lazy from jvm.debugger.variables import Variable

type SearchResult = Literal["out of range", "other class", "match"]


@dataclass(frozen=True)
class ExceptionStep(ABC):
    method: str  # Class.method, of the frame in which the step happens
    bci: int
    line: int  # of `bci`; -1 if it is unknown

    @property
    def location(self) -> str:
        return f"{self.method}@{self.bci}" + (f" (line {self.line})" if self.line >= 0 else "")

    @property
    def verb(self) -> str:
        """The kind of step: thrown, searched, unlocked, unwound or caught."""
        return type(self).__name__.lower()

    @property
    @abstractmethod
    def description(self) -> str:
        """The step as a phrase that follows `verb`."""


@dataclass(frozen=True)
class Thrown(ExceptionStep):
    exception: Variable
    message: Variable
    mnemonic: str  # athrow, or the bytecode that has failed; empty in a native method
    is_rethrow: bool  # whether a handler in this frame has caught it before

    @property
    def description(self) -> str:
        message = f" {self.message.text}" if self.message.object_id else ""
        source = (
            f"by {self.mnemonic} at {self.location}"
            if self.mnemonic
            else f"by the native method {self.method}"
        )
        return f"{'again ' if self.is_rethrow else f'{self.exception.type}{message}, '}{source}"


@dataclass(frozen=True)
class Searched(ExceptionStep):
    """One entry of the method's exception table has been considered."""

    entry_index: int
    start_bci: int
    end_bci: int  # exclusive
    handler_bci: int
    catch_type: str  # empty for an entry that catches everything, as for `finally` and `synchronized`
    result: SearchResult

    @property
    def description(self) -> str:
        verdict = f"does not cover bci {self.bci}" if self.result == "out of range" else self.result
        entry = f"[{self.start_bci}, {self.end_bci}) {self.catch_type or 'any'}"
        return f"{self.method}, entry {self.entry_index}: {entry}: {verdict}"


@dataclass(frozen=True)
class Unlocked(ExceptionStep):
    monitor: Variable
    is_by_handler: (
        bool  # by the monitorexit of a synchronized block, and not by the VM for a synchronized method
    )

    @property
    def description(self) -> str:
        cause = "the handler's monitorexit in" if self.is_by_handler else "leaving the synchronized method"
        return f"{self.monitor.text}, by {cause} {self.method}"


@dataclass(frozen=True)
class Unwound(ExceptionStep):
    """The frame has no handler for the exception, and has been removed."""

    receiver: Literal[
        "caller", "VM", "nobody"
    ]  # the VM, if it has called the method; nobody for the oldest frame

    @property
    def description(self) -> str:
        outcomes = {
            "caller": "",
            "VM": ", so the VM, which has called it, gets the exception",
            "nobody": ", so the exception is uncaught",
        }
        return f"{self.method}, which has no handler for it{outcomes[self.receiver]}"


@dataclass(frozen=True)
class Caught(ExceptionStep):
    """Execution continues at `bci`, with the exception as the only operand."""

    catch_type: str  # as in Searched

    @property
    def description(self) -> str:
        return f"by the handler for {self.catch_type or 'any exception'} at {self.location}"

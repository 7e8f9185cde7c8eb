"""Why the program has stopped: one immutable class per kind of stop. A step that simply ends has no event."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

lazy from jvm.debugger.variables import Variable


class StopEvent(ABC):
    @property
    @abstractmethod
    def description(self) -> str:
        """This event's part of `Snapshot.reason`."""


@dataclass(frozen=True)
class BreakpointHit(StopEvent):
    """A breakpoint at a bytecode, a line, a template or an instruction has been reached."""

    breakpoint_number: int

    @property
    def description(self) -> str:
        return f"Breakpoint {self.breakpoint_number}"


@dataclass(frozen=True)
class MilestoneReached(StopEvent):
    """A class has completed a step of its life cycle."""

    breakpoint_number: int
    class_name: str
    milestone: str  # such as "linked"

    @property
    def description(self) -> str:
        return f"Breakpoint {self.breakpoint_number}: {self.class_name} is {self.milestone}"


@dataclass(frozen=True)
class FieldRead(StopEvent):
    """A watched field is about to be read."""

    breakpoint_number: int
    field_name: str  # Class.field, as given to `watch`

    @property
    def description(self) -> str:
        return f"Watchpoint {self.breakpoint_number}: {self.field_name} is about to be read"


@dataclass(frozen=True)
class FieldWrite(StopEvent):
    """A watched field, element or local is about to be written."""

    breakpoint_number: int
    field_name: str  # as given to `watch`
    old_value: (
        Variable | None
    )  # None if the class is not loaded yet, the object is null or the local is unset
    new_value: Variable

    @property
    def description(self) -> str:
        change = f"change from {self.old_value.text} to" if self.old_value else "become"
        return f"Watchpoint {self.breakpoint_number}: {self.field_name} is about to {change} {self.new_value.text}"


@dataclass(frozen=True)
class ValueChanged(StopEvent):
    """A call that has just returned has changed a watched variable without a store bytecode, as arraycopy does."""

    breakpoint_number: int
    field_name: str  # as given to `watch`
    old_value: Variable
    new_value: Variable
    writer: str  # the method that was called, or "the VM"
    caller: str  # if the library has called it, the innermost Class.method@bci of the program

    @property
    def description(self) -> str:
        caller = f" on behalf of {self.caller}" if self.caller else ""
        change = f"{self.field_name} from {self.old_value.text} to {self.new_value.text}"
        return f"Watchpoint {self.breakpoint_number}: {self.writer}{caller} has changed {change}"


@dataclass(frozen=True)
class ConditionFailed(StopEvent):
    """The condition of a breakpoint could not be evaluated, so it has stopped the program."""

    breakpoint_number: int
    message: str

    @property
    def description(self) -> str:
        return f"Its condition has no value: {self.message}"


@dataclass(frozen=True)
class ExceptionThrown(StopEvent):
    """An exception that a catchpoint matches has been thrown in the program's code, or has reached it."""

    breakpoint_number: int
    exception: Variable  # its `type` is its class
    message: Variable

    @property
    def description(self) -> str:
        message = f" {self.message.text}" if self.message.object_id else ""
        return f"Catchpoint {self.breakpoint_number}: {self.exception.type}{message}"


@dataclass(frozen=True)
class OriginFound(StopEvent):
    """`origin` has gone back to the last write to a variable. Its values have no object ids."""

    field_name: str  # as given to `origin`
    old_value: Variable | None  # None if the variable had none
    new_value: Variable
    writer: str = ""  # if the next bytecode is no store: the method that it calls, "the call" or "set var"

    @property
    def description(self) -> str:
        change = f"from {self.old_value.text} to" if self.old_value else "to"
        verb = "has set" if self.writer == "set var" else "changes" if self.old_value else "sets"
        return f"Origin of {self.field_name}: {self.writer or 'this store'} {verb} it {change} {self.new_value.text}"


@dataclass(frozen=True)
class StartReached(StopEvent):
    """Going back has found no hit of a breakpoint."""

    @property
    def description(self) -> str:
        return "Start of the history"


@dataclass(frozen=True)
class Interrupted(StopEvent):
    is_idle: bool  # whether every thread is waiting

    @property
    def description(self) -> str:
        return "Interrupted while every thread waits" if self.is_idle else "Interrupted"


@dataclass(frozen=True)
class CallReturned(StopEvent):
    """The method that `--call` names has returned. This is reported together with ProgramExited."""

    call: str
    result: str | None  # formatted; None for a void method

    @property
    def description(self) -> str:
        return f"{self.call} has returned" if self.result is None else f"{self.call} = {self.result}"


@dataclass(frozen=True)
class ProgramExited(StopEvent):
    status: int

    @property
    def description(self) -> str:
        return f"The program has ended with status {self.status}"

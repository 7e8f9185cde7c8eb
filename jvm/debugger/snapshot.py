"""A snapshot: the state of a stopped program, as immutable values that outlast the VM."""

from __future__ import annotations

from functools import singledispatch
from typing import Any, NamedTuple, Protocol

from asm.codelet import Codelet
from jvm.debugger.collection.events import CollectionStatus
from jvm.debugger.displays import Display
from jvm.debugger.exception_steps import ExceptionStep
from jvm.debugger.stop_events import StopEvent


class NotebookView(Protocol):
    def _repr_html_(self) -> str: ...

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None: ...


@singledispatch
def create_view(value: object) -> NotebookView:
    """Return what a notebook displays for `value`. A front end registers the implementations."""
    raise NotImplementedError  # IPython then falls back to `repr`


class Slot(NamedTuple):
    """A local, an operand, or a word of the frame's fixed part."""

    name: str
    type: str  # as Java writes it; an operand has only the JVM's types, such as int and ref
    text: str  # the value, described
    bits: int
    address: int | None  # None for the cached top of stack, whose register is `name`
    index: int = 0  # type: ignore[assignment]  # a local's number, or an operand's from the bottom


class Bytecode(NamedTuple):
    bci: int
    code: bytes  # after any rewriting
    mnemonic: str
    operands: str
    meaning: str  # of the constant that it names
    line: int  # -1 if the class file has no line numbers

    @property
    def short_meaning(self) -> str:
        """`meaning`, without a member's package and type."""
        if self.mnemonic.startswith(("ldc", "fast_aldc")):
            return self.meaning
        name = self.meaning.partition("(")[0].partition(":")[0]
        return ".".join(name.split(".")[-2 if name != self.meaning else -1 :])


class Frame(NamedTuple):
    method: str  # Account.main
    descriptor: str
    is_library: bool
    is_native: bool
    bci: int
    line: int
    source_file: str  # Account.java; empty if the class file has no SourceFile attribute
    source: tuple[str, ...]  # all its lines; empty if it was not found
    bytecodes: tuple[Bytecode, ...]
    fp: int
    locals: tuple[Slot, ...]
    fixed: tuple[Slot, ...]  # from the return address down to the monitors
    operands: tuple[Slot, ...]  # the top comes last
    id: int = 0  # of the activation

    # Equality ignores `id`, which depends on what the debugger has seen before, so that runs can be compared.

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Frame) and self[:-1] == other[:-1]

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self[:-1])

    @property
    def location(self) -> str:
        return self.method if self.is_native else f"{self.method}@{self.bci}"

    @property
    def source_location(self) -> str:
        """`location` with the source line: Account.main@15 (Account.java:12)."""
        if self.is_native:
            return f"{self.location} (native)"
        line = f"{self.source_file or 'line'}:{self.line}" if self.line >= 0 else self.source_file
        return f"{self.location} ({line})" if line else self.location

    @property
    def bytecode(self) -> Bytecode | None:
        return next((bytecode for bytecode in self.bytecodes if bytecode.bci == self.bci), None)

    def local(self, name: str) -> Slot | None:
        """Return the local variable called `name`, or None."""
        return next((slot for slot in self.locals if slot.name == name), None)

    def _repr_html_(self) -> str:
        return create_view(self)._repr_html_()

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        create_view(self)._repr_pretty_(printer, is_cycle)


class Register(NamedTuple):
    name: str
    bits: int
    meaning: str  # empty for a value that an earlier template has left


class Position(NamedTuple):
    """The instruction that runs next."""

    codelet: Codelet
    rip: int
    entry_state: str  # such as itos; empty if the debugger did not see the template begin
    phase: str
    is_at_entry: bool
    will_jump: bool | None  # for a conditional jump

    @property
    def title(self) -> str:
        """The codelet, with the entry state and the phase if they are known."""
        codelet = self.codelet
        name = codelet.name if codelet.number is None else f"template {codelet.name}"
        state = f", entered in {self.entry_state}" if self.entry_state else ""
        return name + state + (f", in {self.phase}" if self.phase else "")


class ThreadInfo(NamedTuple):
    id: int
    name: str  # in quotes
    state: str  # running, runnable, blocked or waiting
    is_daemon: bool


class Snapshot(NamedTuple):
    reason: str  # why the program has stopped; empty at the end of a step
    notes: tuple[str, ...]  # what the VM did during the move
    thread: str
    frames: tuple[Frame, ...]  # the innermost first
    has_more_frames: bool
    position: Position | None  # None while the VM is in Python
    registers: tuple[Register, ...]
    exit_status: int | None = None
    events: tuple[StopEvent, ...] = ()  # `reason` as data
    thread_id: int | None = None
    model: int | None = None  # the value of --model; None without a thread
    displays: tuple[Display, ...] = ()
    exception_steps: tuple[ExceptionStep, ...] = ()  # of the exceptions that were propagating during the move
    collection: CollectionStatus | None = (
        None  # inside one; `position` and `registers` are then the collector's
    )

    @property
    def frame(self) -> Frame | None:
        return self.frames[0] if self.frames else None

    def register(self, name: str) -> Register | None:
        """Return the register called `name`, or None."""
        return next((register for register in self.registers if register.name == name), None)

    def _repr_html_(self) -> str:
        return create_view(self)._repr_html_()

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        create_view(self)._repr_pretty_(printer, is_cycle)

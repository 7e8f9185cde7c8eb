"""Watchpoints that use JVMTI's field hooks, and their events.

Under --jvmti the debugger has every access posted, and selects among them here. So the run, and its moments, do not
depend on which fields are watched.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from jvm.classfile.parser import ClassFile, MemberInfo
from jvm.debugger.addresses import format_method_name
from jvm.debugger.breakpoints import Breakpoint, HitContext
from jvm.debugger.errors import DebuggerError
from jvm.debugger.names import JavaClass, NameResolver
from jvm.debugger.stop_events import StopEvent
from jvm.debugger.values import Value, make_value
from jvm.debugger.variables import Variable
from jvm.debugger.watchpoints import ClassFieldWatchpoint, FieldAccesses, ReadWatchpoint
from jvm.inspect.metadata.values import format_class_name, get_mirror_address, read_bits
from jvm.inspect.text import escape_unprintable
from jvm.interpreter.jvmti import FieldPosting
from templates.kinds import BOOLEAN, OBJECT


@dataclass(frozen=True)
class JvmtiFieldEvent(StopEvent):
    """The arguments that JVMTI's two field callbacks share. The access has not happened yet."""

    breakpoint_number: int
    method: str  # Account.main
    location: int  # the bci
    field_klass: str  # the class that declares the field
    field: str
    signature: str  # the field's descriptor
    object: Variable | None  # None for a static field
    value: Variable  # what the field holds now

    @property
    def _subject(self) -> str:
        return f"{self.field_klass}.{self.field}" + (f" in {self.object.text}" if self.object else "")


@dataclass(frozen=True)
class JvmtiFieldAccess(JvmtiFieldEvent):
    @property
    def description(self) -> str:
        return (
            f"Watchpoint {self.breakpoint_number}: FieldAccess of {self._subject}, which is {self.value.text}"
        )


@dataclass(frozen=True)
class JvmtiFieldModification(JvmtiFieldEvent):
    new_value: Variable

    @property
    def description(self) -> str:
        change = f"from {self.value.text} to {self.new_value.text}"
        return f"Watchpoint {self.breakpoint_number}: FieldModification of {self._subject}, {change}"


class JvmtiWatchpoint(Breakpoint):
    """Stops in the runtime function that the hook of a watched access calls."""

    noun = "Watchpoint"

    def __init__(self, accesses: FieldAccesses, *, on_read: bool) -> None:
        event_name = "FieldAccess" if on_read else "FieldModification"
        super().__init__(f"{event_name} events of {accesses.holder.text}.{accesses.name}")
        self._accesses, self._on_read = accesses, on_read
        self._posting: FieldPosting | None = None  # at this halt

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_posting": None}

    def has_site_in(self, names: NameResolver, file: ClassFile, method: MemberInfo) -> bool:
        return any(True for _ in self._accesses.find_bcis(names, JavaClass(file), method))

    def is_hit_by_report(self, report: object) -> bool:
        if not isinstance(report, FieldPosting) or self._on_read == bool(report.value_address):
            return False
        field, self._posting = report.field, report
        return (
            field.name == self._accesses.name
            and self._accesses.holder.matches(field.holder.name)
            and (field.is_static or bool(report.obj))  # a null reference throws instead
        )

    def _read_values(self, posting: FieldPosting) -> dict[str, Value]:
        """Return the field's value, and what a write will store in it."""
        field, universe = posting.field, posting.frame.universe
        address = (posting.obj or get_mirror_address(field.holder)) + field.offset
        values = {"$old": make_value(field.descriptor, read_bits(universe, field.kind, address))}
        if posting.value_address:
            size = 8 if field.kind is OBJECT else field.kind.size
            bits = int.from_bytes(universe.memory.read(posting.value_address, size), "little")
            values["$new"] = make_value(field.descriptor, bits & 1 if field.kind is BOOLEAN else bits)
        return values

    def get_variables(self) -> dict[str, Value]:
        return self._read_values(self._posting) if self._posting else {}

    def create_events(self, context: HitContext) -> Iterator[StopEvent]:
        posting, variables = self._posting, context.variables
        assert posting
        field, name = posting.field, escape_unprintable(posting.field.name)
        old, *new = (variables.convert_value(name, value) for value in self._read_values(posting).values())
        arguments = (
            self.number,
            format_method_name(posting.frame.method),
            posting.frame.bci,
            format_class_name(field.holder),
            name,
            escape_unprintable(field.descriptor),
            variables.create_variable("object", OBJECT, posting.obj) if posting.obj else None,
            old,
        )
        yield JvmtiFieldModification(*arguments, new[0]) if new else JvmtiFieldAccess(*arguments)


def convert_watchpoint(watchpoint: Breakpoint) -> Breakpoint:
    """Return a JvmtiWatchpoint for the accesses of `watchpoint`. Raise DebuggerError unless that is for Class.field."""
    if not isinstance(watchpoint, ReadWatchpoint | ClassFieldWatchpoint):
        raise DebuggerError("JVMTI watches a field of all objects; write Class.field")
    converted = JvmtiWatchpoint(watchpoint.accesses, on_read=isinstance(watchpoint, ReadWatchpoint))
    converted.warning, converted.is_in_java_base = watchpoint.warning, watchpoint.is_in_java_base
    return converted

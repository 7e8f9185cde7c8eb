"""Create watchpoints from the arguments of `watch` and `rwatch`. An invalid one raises DebuggerError."""

from __future__ import annotations

import re

from jvm.debugger import unreachable
from jvm.debugger.breakpoints import Breakpoint
from jvm.debugger.errors import DebuggerError, format_suggestion
from jvm.debugger.java_scope import JavaScope
from jvm.debugger.locations import warn_if_unknown
from jvm.debugger.names import (
    ClassName,
    JavaClass,
    format_choices,
    remove_field_descriptor,
    split_member,
    to_dotted_name,
)
from jvm.debugger.snapshot import Frame
from jvm.debugger.watchpoints import ClassFieldWatchpoint, ReadWatchpoint, create_location_watchpoint
lazy from jvm.debugger.session import Session

_EXPRESSION_SYNTAX = re.compile(r"[][()@\s+*]|^(?:this|super)\.|\.this\.")  # what Class.field cannot contain


def create_watchpoint(session: Session, frame: Frame | None, text: str, *, on_read: bool) -> Breakpoint:
    """Create a watchpoint on writes to `text`, or on reads if `on_read` is true.

    `text` is Class.field, or an expression that denotes a variable in `frame`.
    """
    names, text = session.names, remove_field_descriptor(text)
    scope = JavaScope(names, JavaClass.from_klass(session.get_method(frame).holder) if frame else None)
    head = re.findall(r"[\w$]*", text)[0]
    variable = scope.find_variable(head) if frame and not frame.local(head) else None
    if variable and text == head and (on_read or variable.field.is_static):
        text = variable.field.external_name
    elif frame and (
        variable or frame.local(head) or _EXPRESSION_SYNTAX.search(text) or _starts_with_static(session, text)
    ):
        return _create_expression_watchpoint(session, frame, text, on_read=on_read)
    elif _EXPRESSION_SYNTAX.search(text):
        raise DebuggerError(
            f"{text} has no value until the program has started; before that, watch takes Class.field"
        )
    elif text and "." not in text and frame:
        text = f"{frame.method.rpartition('.')[0]}.{text}"
    class_text, field_name, _ = split_member(text, "Class.field")
    classes = names.find_classes(class_text)
    fields = [field for each in classes if (field := scope.find_field(each, field_name))]
    if classes and not fields:
        supertypes = (supertype for each in classes for supertype in names.list_supertypes(each))
        known_names = (member.name for each in supertypes for member in each.file.fields)
        raise DebuggerError(
            f"{class_text} has no field {field_name}{format_suggestion(field_name, known_names)}"
        )
    if len(choices := {f"{to_dotted_name(field.holder.file.name)}.{field_name}" for field in fields}) > 1:
        raise DebuggerError(f"{text} could be {format_choices(choices)}")

    name = ClassName(class_text, tuple(field.holder.file for field in fields[:1]))
    watchpoint = (
        ReadWatchpoint(name.pattern, field_name)
        if on_read
        else ClassFieldWatchpoint(f"{class_text}.{field_name}", name.pattern, field_name)
    )
    is_static_write = not on_read and any(field.is_static for field in fields)  # which no intrinsic makes
    watchpoint.is_in_java_base = not is_static_write and any(map(names.is_in_java_base, name.files))
    if fields:
        unreachable.check_field(session, fields[0], watchpoint, on_read=on_read)
    return warn_if_unknown(session, watchpoint, name)


def _starts_with_static(session: Session, text: str) -> bool:
    """Return whether `text` selects a field from a static field, as `Shop.first.price` does."""
    parts = text.split(".")
    scope = JavaScope(session.names, None)
    return any(
        scope.list_fields(java_class, parts[length])
        for length in range(1, len(parts) - 1)
        for java_class in session.names.find_classes(".".join(parts[:length]))
    )


def _create_expression_watchpoint(session: Session, frame: Frame, text: str, *, on_read: bool) -> Breakpoint:
    if on_read:
        name = match[1] if (match := re.search(r"\.([\w$]+)$", text)) else "field"
        raise DebuggerError(f"reads are watched for a field of all objects; write Class.{name}, not {text}")
    if not (location := session.evaluate(text, frame).location):
        raise DebuggerError(f"{text} is not a field, an array element or a local variable")
    return create_location_watchpoint(text, location)

"""`break parse_method`: stops at the stages in which a method's ConstMethod is built."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from jvm.classfile.attributes import skip_attributes
from jvm.debugger.breakpoints import Breakpoint, HitContext
from jvm.debugger.errors import DebuggerError, format_suggestion
from jvm.debugger.names import ClassPattern, is_method_named, split_member
from jvm.debugger.stop_events import StopEvent
from jvm.inspect.metadata.methods import list_const_method_fields, list_method_fields, list_size_parts
from jvm.inspect.metadata.structs import StructField
from jvm.inspect.text import escape_unprintable
from jvm.oops.const_method import InlineTableSizes, ParseReport, ParseStage
from templates.layouts.metadata import ClassState
lazy from jvm.debugger.session import Session

PARSE_METHOD = "parse_method"
_MEMBER_HEADER_SIZE = 6  # the flags, the name and the descriptor


@dataclass(frozen=True)
class MethodParsed(StopEvent):
    """The ConstMethod of a method has completed `stage`."""

    breakpoint_number: int
    method: str  # Account.main([Ljava/lang/String;)V
    stage: ParseStage
    file_size: int
    file_ranges: tuple[
        tuple[str, range], ...
    ]  # the offsets of the method_info, and of each attribute's content
    inline_table_sizes: InlineTableSizes
    size_parts: tuple[tuple[str, int], ...]  # the bytes of each part of the ConstMethod, in address order
    method_address: int
    method_fields: tuple[StructField, ...]
    const_method_address: int  # 0 until it is allocated
    const_method_fields: tuple[StructField, ...]

    @property
    def description(self) -> str:
        return f"Breakpoint {self.breakpoint_number}: the ConstMethod of {self.method} is {self.stage.value}"


class ParseBreakpoint(Breakpoint):
    """Stops at each stage of the matching methods, or of all the program's methods if `holder` is None."""

    def __init__(self, text: str, holder: ClassPattern | None, name: str = "", descriptor: str = "") -> None:
        super().__init__(f"parsing of {text}")
        self._holder, self._name, self._descriptor = holder, name, descriptor
        self._last_event: MethodParsed | None = None

    def is_hit_by_report(self, report: object) -> bool:
        if not isinstance(report, ParseReport):
            return False
        klass, info = report.method.holder, report.method.info
        if self._holder:
            is_hit = is_method_named(info, self._name, self._descriptor) and self._holder.matches(klass.name)
        else:
            is_hit = klass.is_user_class
        if is_hit:
            self._last_event = _create_event(self.number, report)
        return is_hit

    def create_events(self, context: HitContext) -> Iterator[StopEvent]:
        assert self._last_event
        yield self._last_event


def _create_event(number: int, report: ParseReport) -> MethodParsed:
    method = report.method
    data, start, code = method.holder.file.data, method.info.position, method.code
    ranges = [("method_info", range(start, skip_attributes(data, start + _MEMBER_HEADER_SIZE)))]
    spans = [*method.attributes.spans, *(code.attributes.spans if code else ())]
    ranges += sorted(
        ((escape_unprintable(name), range(first, end)) for name, first, end in spans),
        key=lambda each: each[1].start,
    )
    code_size = len(code.bytecodes) if code else 0
    return MethodParsed(
        number,
        escape_unprintable(str(method)),
        report.stage,
        len(data),
        tuple(ranges),
        report.get_inline_table_sizes(),
        tuple(list_size_parts(report.size, code_size, report.table_sizes).items()),
        method.address,
        tuple(list_method_fields(method)),
        method.struct.const_method,
        tuple(list_const_method_fields(method)),
    )


def create_parse_breakpoint(session: Session, text: str) -> Breakpoint:
    """Create the breakpoint for `break parse_method`, whose argument `text` is Class.method or empty."""
    if not text:
        return ParseBreakpoint("any method of the program", None)
    names = session.names
    class_text, method_name, descriptor = split_member(text, "Class.method")
    name = names.resolve_class_name(class_text)
    breakpoint = ParseBreakpoint(text, name.pattern, method_name, descriptor)
    if not name.files:
        breakpoint.warning = names.describe_unknown_class(class_text)
        return breakpoint
    methods = [method for file in name.files for method in file.methods]
    if not any(is_method_named(method, method_name, descriptor) for method in methods):
        known_names = (each.name + each.descriptor if descriptor else each.name for each in methods)
        requested = method_name + descriptor
        raise DebuggerError(
            f"{class_text} declares no method {requested}{format_suggestion(requested, known_names)}"
        )
    if all(map(names.is_library, name.files)):
        breakpoint.warning = "a library method gets its ConstMethod at its first call"
        if any(session.startup_states.get(file.name, 0) >= ClassState.LINKED for file in name.files):
            breakpoint.warning += ", so this never stops if the JDK's start-up has called it"
    return breakpoint

"""The timeline of loading, linking and initialization: nested steps, each with its cause and its outcome."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from asm.listing_text import Role, Row
from jvm.inspect.metadata import describe_constant, describe_entry, get_instructions
from jvm.inspect.metadata.cache import format_entry_counts, format_entry_label
from jvm.inspect.metadata.values import get_mirror_address
from jvm.inspect.text import create_plain_span, create_span, format_comment, format_count
from jvm.oops.cp_cache import EntryIndex
from jvm.oops.klass import InstanceKlass
from jvm.oops.method import Method
from jvm.runtime.events import LifecycleEvent, Site, Step
from jvm.runtime.threads import JavaThread

_REQUESTS = (Step.LOAD, Step.DEFINE, Step.LINK, Step.INITIALIZE)  # the other steps are nested in these
_LOOKUPS = (Step.LOAD, Step.FIND_LOADED_CLASS, Step.FIND_BOOTSTRAP_CLASS)
_RESOLUTIONS = (Step.RESOLVE_CLASS, Step.RESOLVE_ENTRY, Step.RESOLVE_REFERENCE)
_MAX_INDENT_DEPTH = 40


def is_user_class(klass: InstanceKlass) -> bool:
    """Return whether `klass` is neither a class of the JDK nor one that the JDK has generated for its own use."""
    return not (klass.is_library or klass.loader.is_privileged)


class Timeline:
    """An event listener that records the steps for `format_rows`.

    It prints nothing while the program runs, because whether a class is the user's is known only when its load ends.
    """

    def __init__(self, patterns: Sequence[str] = (), *, with_resolution: bool = False) -> None:
        """Show the classes whose names match the globs in `patterns`, or the user's classes if it is empty.

        With `with_resolution`, also show the resolution of their constants.
        """
        self._patterns, self._with_resolution = patterns, with_resolution
        self._causes: dict[LifecycleEvent, str] = {}  # ordered by the start of each step
        self._outcomes: dict[LifecycleEvent, str] = {}
        self._thread_names: dict[JavaThread, str] = {}

    def __call__(self, event: LifecycleEvent) -> None:
        if event.step is Step.REWRITE_METHOD or (event.step in _RESOLUTIONS and not self._with_resolution):
            return
        if event.has_ended:
            self._outcomes[event] = describe_outcome(event)
            return
        self._causes[event] = describe_cause(event) if event.step in (*_REQUESTS, *_RESOLUTIONS) else ""
        if event.thread not in self._thread_names:
            self._thread_names[event.thread] = event.thread.name

    def format_rows(self) -> Iterator[Row]:
        """Yield a row for each recorded step of the selected classes, indented by its nesting depth."""
        thread = next(iter(self._thread_names), None)
        for event, _, row in self.iterate_entries():
            if event.thread is not thread:
                thread = event.thread
                yield format_comment(f'thread "{self._thread_names[thread]}":')
            yield row

    def iterate_entries(self) -> Iterator[tuple[LifecycleEvent, int, Row]]:
        """Yield the event, the nesting depth and the row of each recorded step of the selected classes."""
        names = {event.name for event in self._causes if self._is_selected(event)}
        depths: dict[LifecycleEvent | None, int] = {None: 0}  # the depth of each event's children
        for event, cause in self._causes.items():
            parent = event.parent
            while parent not in depths:
                parent = parent and parent.parent
            # A request that a selected class makes for another class gets one row, without its nested steps.
            requester = parent if parent and parent.site == event.site else None
            is_dependency = event.step in _REQUESTS and requester and requester.name in names
            is_shown = event.name in names or bool(is_dependency and event.step is not Step.DEFINE)
            if (
                requester and requester.step is Step.FIND_BOOTSTRAP_CLASS
            ):  # the nested load would repeat that row
                is_shown = False
            depths[event] = depths[parent] + is_shown
            if is_shown:
                yield event, depths[parent], self._format_row(event, cause, depths[parent])

    def _is_selected(self, event: LifecycleEvent) -> bool:
        if self._patterns:
            return any(fnmatchcase(event.name, pattern) for pattern in self._patterns)
        if event.klass:
            return is_user_class(event.klass)
        return event.step in _REQUESTS and not event.loader.is_privileged  # the request failed

    def _format_row(self, event: LifecycleEvent, cause: str, depth: int) -> Row:
        is_request = event.step in _REQUESTS
        row = [create_span(Role.ADDRESS, "| " * min(depth, _MAX_INDENT_DEPTH))]
        row += [
            create_span(Role.HEADING if is_request else Role.PHASE, event.step.value),
            create_plain_span(_format_subject(event)),
        ]
        if outcome := self._outcomes.get(event, "never ended"):
            row.append(create_span(Role.LABEL if event.failure else Role.ANNOTATION, f": {outcome}"))
        return [*row, create_span(Role.COMMENT, f"  <- {cause}")] if cause else row


def _format_subject(event: LifecycleEvent) -> str:
    if event.step in (Step.LOAD, Step.DEFINE, Step.FIND_LOADED_CLASS):
        return f" {event.name or '(no name)'} in {event.loader.name_and_id}"
    if isinstance(event.detail, EntryIndex) and event.klass:
        return f" {format_entry_label(event.klass, event.detail.entry.ARRAY_NAME, event.detail)}"
    if event.step in _RESOLUTIONS:
        return f" #{event.detail}" if event.step is Step.RESOLVE_CLASS else f" [{event.detail}]"
    return f" {event.name}" if event.step in (*_REQUESTS, *_LOOKUPS) else ""


def _is_supertype(klass: InstanceKlass | None, subtype: InstanceKlass | None) -> bool:
    return bool(subtype and klass in (*subtype.iterate_superclasses(), *subtype.transitive_interfaces))


def describe_cause(event: LifecycleEvent) -> str:
    """Return the bytecode or the step that triggered `event`.

    Call this before the step ends, because it reads the thread's stack.
    """
    cause = event.cause
    while isinstance(cause, LifecycleEvent) and cause.step in _RESOLUTIONS:
        cause = cause.cause
    if isinstance(cause, LifecycleEvent):
        if cause.step is Step.INITIALIZE and not _is_supertype(event.klass, cause.klass):
            return f"initialising {cause.name}"  # which has failed, and so needs an error class
        if cause.step in (Step.LOAD_SUPERTYPES, Step.LINK, Step.INITIALIZE):
            return f"supertype of {cause.name}"
        return f"verifying {cause.name}" if cause.step is Step.VERIFY else ""
    if cause is None:
        return "the launcher"
    if is_user_class(cause.method.holder):
        return _describe_site(cause)
    user_frame = next(
        (frame for frame in event.thread.iterate_frames() if is_user_class(frame.method.holder)), None
    )
    return _describe_site(cause) + (
        f", under {_format_location(user_frame.method, user_frame.bci)}" if user_frame else ""
    )


def _describe_site(site: Site) -> str:
    instruction = get_instructions(site.method).get(site.bci)
    return (
        f"{instruction.op.mnemonic} at {_format_location(site.method, site.bci)}"
        if instruction
        else _format_method_name(site.method)
    )


def _format_method_name(method: Method) -> str:
    return f"{method.holder.name.rpartition('/')[2]}.{method.name}"


def _format_location(method: Method, bci: int) -> str:
    line = method.const_method.line_number_at(bci)
    return f"{_format_method_name(method)}@{bci}" + (f" (line {line})" if line >= 0 else "")


def describe_outcome(event: LifecycleEvent) -> str:
    """Return the result of the step that `event` has just ended, or "" if there is nothing to report."""
    klass = event.klass
    if event.failure:
        return f"failed with {event.failure.partition(chr(10))[0]}"
    if klass is None:
        return "not found"
    if event.step in _RESOLUTIONS:
        assert isinstance(event.detail, int)
        return _describe_resolution(klass, event.step, event.detail)
    match event.step:
        case Step.LOAD if klass.loader is not event.loader:
            return f"delegated to {klass.loader.name_and_id}"
        case Step.FIND_LOADED_CLASS | Step.FIND_BOOTSTRAP_CLASS:
            return "found"
        case Step.PARSE:
            counts = (len(klass.file.constants) - 1, "constant"), (len(klass.fields), "field")
            return ", ".join(
                [
                    *(format_count(count, noun) for count, noun in counts),
                    format_count(len(klass.methods), "method"),
                ]
            )
        case Step.LAY_OUT_FIELDS if not klass.is_interface:
            return f"{klass.instance_size} bytes per instance"
        case Step.FILL_KLASS:
            return f"at {klass.address:#x}"
        case Step.CREATE_MIRROR if mirror := get_mirror_address(klass):
            size = klass.universe.header.Mirror(klass.universe.memory, mirror).oop_size
            static_count = sum(field.is_static for field in klass.fields.values())
            return f"{size} bytes, with {format_count(static_count, 'static field')}"
        case Step.REWRITE:
            references = format_count(len(klass.cache.rewriter.resolved_references_map), "resolved reference")
            return f"{format_entry_counts(klass, names_only_array=True)}, {references}"
        case Step.INSTALL_TABLES if not klass.is_interface:
            slots = format_count(klass.struct.vtable_length, "slot")
            return f"{slots}, {format_count(len(klass.transitive_interfaces), 'interface')}"
        case Step.PREPARE_STATICS:
            names = [
                field.name
                for field in klass.fields.values()
                if field.is_static and "ConstantValue" in field.attributes
            ]
            return format_count(len(names), "ConstantValue") if names else ""
    return ""


def _describe_resolution(klass: InstanceKlass, step: Step, index: int) -> str:
    if isinstance(index, EntryIndex):
        return describe_entry(klass, index.entry)
    pool_index = index if step is Step.RESOLVE_CLASS else klass.cache.rewriter.resolved_references_map[index]
    return describe_constant(klass.file.constants, pool_index)

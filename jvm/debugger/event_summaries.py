"""Summarize what the VM did during a step."""

from __future__ import annotations

from jvm.debugger.addresses import format_method_name
from jvm.inspect.metadata import describe_constant, describe_entry, describe_object, find_object_klass
from jvm.inspect.metadata.values import format_class_name
from jvm.inspect.text import escape_unprintable, format_count
from jvm.oops.cp_cache import EntryIndex
from jvm.oops.klass import InstanceKlass
from jvm.runtime.events import LifecycleEvent, Step
from templates.linkage import Runtime
lazy from jvm.vm import VM

_MILESTONES = {Step.DEFINE: "loaded", Step.LINK: "linked", Step.INITIALIZE: "initialised"}
_MAX_SUMMARY_COUNT = 8
_ALLOCATIONS = (Runtime.NEW, Runtime.NEWARRAY, Runtime.ANEWARRAY, Runtime.MULTIANEWARRAY)
_FIXED_SUMMARIES = {
    Runtime.ENQUEUE_PREVIOUS_VALUE: "gave the thread an empty SATB buffer, and added the reference",
    Runtime.ENQUEUE_DIRTY_CARD: "gave the thread an empty buffer for dirty cards, and added the card",
    Runtime.RECORD_ACCESS: "recorded the access for the verifier's report",
    Runtime.LINK_METHOD: "rewrote the method and gave it its entry",
    Runtime.REGISTER_FINALIZER: "registered the object for finalization",
    Runtime.MONITORENTER: "locked the object",
    Runtime.MONITOREXIT: "unlocked the object",
    Runtime.MEMMOVE: "copied the bytes",
    Runtime.CHECK_EVENTS: "checked for timers and signals",
    Runtime.AT_POLL: "let other threads have their turn",
}


class EventSummarizer:
    def __init__(self, vm: VM) -> None:
        self._vm = vm
        self.resolver: InstanceKlass | None = None  # a library class whose resolutions are reported too
        self.reset()

    def reset(self) -> None:
        self._summaries: list[str] = []
        self._library_class_count = 0
        self._collection_count = self._vm.collected_heap.collector.count

    def handle_event(self, event: LifecycleEvent) -> None:
        """Record `event`, which has just ended."""
        klass = event.klass
        if klass is None or event.failure:
            return
        if not klass.is_user_class and (klass is not self.resolver or event.step in _MILESTONES):
            self._library_class_count += event.step is Step.DEFINE
        elif len(self._summaries) <= _MAX_SUMMARY_COUNT and (summary := _summarize_event(event, klass)):
            self._summaries.append(summary)

    def drain_summaries(self) -> list[str]:
        """Return the summaries of the events since the last reset, and reset."""
        summaries = self._summaries[:_MAX_SUMMARY_COUNT]
        if len(self._summaries) > _MAX_SUMMARY_COUNT:
            summaries.append("and more")
        if collection_count := self._vm.collected_heap.collector.count - self._collection_count:
            summaries.append(f"ran {format_count(collection_count, 'collection')}")
        self.reset()
        return summaries

    def summarize_runtime_call(self, function: Runtime) -> str:
        """Return a sentence on the call of `function`, which has ended but whose result the thread has not yet read."""
        vm, thread = self._vm, self._vm.thread
        library_class_count, summaries, result = (
            self._library_class_count,
            self.drain_summaries(),
            thread.struct.vm_result,
        )
        if library_class_count:
            summaries.append(
                f"loaded {format_count(library_class_count, 'library class', 'library classes')}"
            )
        if exception := find_object_klass(vm, thread.struct.pending_exception):
            summaries.append(f"threw {format_class_name(exception)}")
        elif function in _ALLOCATIONS:
            summaries.append(f"allocated {describe_object(vm, result, with_elements=False)}")
        elif function is Runtime.NATIVE_CALL:
            summaries.append(f"ran the native method {format_method_name(thread.get_last_frame().method)}")
        elif function in _FIXED_SUMMARIES:
            summaries.append(_FIXED_SUMMARIES[function])
        return f"{function.symbol} {'; '.join(summaries) or 'has returned'}."


def _summarize_event(event: LifecycleEvent, klass: InstanceKlass) -> str:
    index, constants = event.detail, klass.file.constants
    if event.step in _MILESTONES:
        return f"{_MILESTONES[event.step]} {escape_unprintable(event.name)}"
    if not isinstance(index, int):
        return ""
    if isinstance(index, EntryIndex):
        return f"resolved #{index.entry.pool_index} to {describe_entry(klass, index.entry)}"
    if event.step is Step.RESOLVE_REFERENCE:
        index = klass.cache.rewriter.resolved_references_map[index]
    elif isinstance(event.cause, LifecycleEvent) and event.cause.step is Step.RESOLVE_ENTRY:
        return ""  # the summary of the member names its class
    return f"resolved #{index} to {describe_constant(constants, index)}"

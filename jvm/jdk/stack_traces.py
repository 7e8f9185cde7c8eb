"""Conversion of frames and backtraces to StackTraceElements."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from jvm.oops.handles import Handle
from jvm.oops.java_classes import is_omitted_from_traces
from jvm.oops.method import Method
from jvm.runtime.threads import JavaThread
lazy from jvm.vm import VM

_NATIVE_LINE_NUMBER = -2

Location = tuple[Method, int]  # a method and a bci


def read_backtrace(vm: VM, backtrace: Handle) -> Iterator[Location]:
    """Yield the locations that the fillInStackTrace intrinsic recorded in `backtrace`, innermost first."""
    pairs = backtrace[0].view_bytes().cast("I").tolist()[:-1]
    for address, bcp in zip(pairs[::2], pairs[1::2], strict=True):
        method = vm.method_at[address]
        yield method, bcp - method.const_method.code_base


def has_hidden_top_frame(backtrace: Handle) -> bool:
    """Return whether the exception was thrown in a hidden frame, which `backtrace` omits."""
    entries = backtrace[0]
    return bool(entries[entries.length - 1])


def list_visible_locations(vm: VM, thread: JavaThread) -> list[Location]:
    """Return the locations of the non-hidden frames of `thread`, up to -XX:MaxJavaStackTraceDepth of them."""
    locations = (
        (frame.method, frame.bci)
        for frame in thread.iterate_frames()
        if not is_omitted_from_traces(frame.method)
    )
    return list(islice(locations, vm.options.max_stack_trace_depth or None))


def get_line_number(method: Method, bci: int) -> int:
    """Return the source line of `bci` in `method`, or StackTraceElement's marker value for a native method."""
    return _NATIVE_LINE_NUMBER if method.is_native else method.const_method.line_number_at(bci)


def fill_element(vm: VM, element: Handle, method: Method, bci: int) -> None:
    """Set the fields of the StackTraceElement `element` to describe `bci` in `method`."""
    holder = method.holder
    intern, loader = vm.strings.intern, holder.loader.object
    string_fields = {
        "declaringClass": holder.external_name,
        "methodName": method.name,
        "fileName": holder.file.attributes.read_symbol("SourceFile"),
        "moduleName": holder.module.name,
        "moduleVersion": holder.module.version,
    }
    for field, text in string_fields.items():
        element[field] = None if text is None else intern(text)
    element["declaringClassObject"] = holder
    element["classLoaderName"] = loader and loader["name"]
    element["lineNumber"] = get_line_number(method, bci)


def create_stack_trace(vm: VM, locations: list[Location]) -> Handle:
    """Return a new StackTraceElement array for `locations`."""
    klass = vm.load_boot_class("java/lang/StackTraceElement")
    klass.initialize()
    elements = [vm.heap.new_instance(klass) for _ in locations]
    for element, location in zip(elements, locations, strict=True):
        fill_element(vm, element, *location)
    return vm.heap.new_array_of(klass, elements)

"""The natives for stack traces, StackWalker and the messages of NullPointerException."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import dropwhile, islice

from jvm.jdk.native_registry import Natives
from jvm.jdk.stack_traces import fill_element, has_hidden_top_frame, read_backtrace
from jvm.linking import member_names
from jvm.oops.handles import Handle
from jvm.oops.java_classes import is_omitted_from_traces
from jvm.runtime.frames import JavaFrame
from jvm.vm import VM
lazy from jvm.jdk.null_pointer_messages import format_null_pointer_message

STACK_WALKER_CLASS = "java/lang/StackStreamFactory$AbstractStackWalker"

elements = Natives("java/lang/StackTraceElement")
null_pointers = Natives("java/lang/NullPointerException")
walkers = Natives(STACK_WALKER_CLASS)
frame_infos = Natives("java/lang/StackFrameInfo")

_CLASS_INFO_ONLY, _SHOW_HIDDEN_FRAMES = 0x2, 0x20


@elements("initStackTraceElements([Ljava/lang/StackTraceElement;Ljava/lang/Object;I)V")
def init_stack_trace_elements(vm: VM, array: Handle, backtrace: Handle, _depth: int) -> None:
    for element, location in zip(array.read_elements(), read_backtrace(vm, backtrace), strict=False):
        fill_element(vm, element, *location)


@elements("initStackTraceElement(Ljava/lang/StackTraceElement;Ljava/lang/StackFrameInfo;)V")
def init_stack_trace_element(vm: VM, element: Handle, frame_info: Handle) -> None:
    fill_element(
        vm,
        element,
        member_names.get_target_method(vm.release.get_frame_method(frame_info)),
        frame_info["bci"],
    )


@null_pointers("getExtendedNPEMessage()Ljava/lang/String;")
def get_extended_npe_message(vm: VM, exception: Handle) -> str | None:
    backtrace = exception["backtrace"]
    if not (vm.options.show_code_details and backtrace and exception["depth"]) or has_hidden_top_frame(
        backtrace
    ):
        return None
    return format_null_pointer_message(*next(read_backtrace(vm, backtrace)))


@Natives("java/lang/StackStreamFactory")("checkStackWalkModes()Z")
def check_stack_walk_modes(vm: VM) -> bool:
    factory = vm.load_boot_class("java/lang/StackStreamFactory")
    return bool(factory.get_static("SHOW_HIDDEN_FRAMES") == _SHOW_HIDDEN_FRAMES)


# Takes (frames, mode, size, start index, buffer), fills the buffer, and returns the size and the end index that are
# passed to doStackWalk.
FirstBatchFiller = Callable[[Iterator[JavaFrame], int, int, int, Handle], tuple[int, int]]


def declare_call_stack_walk(mode_descriptor: str, fill_first_batch: FirstBatchFiller) -> None:
    """Declare callStackWalk. Releases differ in the type of `mode`, and in how they fill the first batch."""

    @walkers(
        f"callStackWalk({mode_descriptor}ILjdk/internal/vm/ContinuationScope;Ljdk/internal/vm/Continuation;"
        "II[Ljava/lang/Object;)Ljava/lang/Object;"
    )
    def call_stack_walk(
        vm: VM,
        walker: Handle,
        mode: int,
        skip_count: int,
        _scope: Handle | None,
        _continuation: Handle | None,
        size: int,
        start: int,
        buffer: Handle,
    ) -> Handle | None:
        """Fill the first batch and call doStackWalk. The walked frames stay valid while this native is active."""
        with _open_stack_walk(vm, mode, skip_count) as anchor:
            size, end = fill_first_batch(vm.thread.stack_walks[anchor - 1], mode, size, start, buffer)
            result: Handle | None = vm.load_boot_class(STACK_WALKER_CLASS).get_method("doStackWalk")(
                walker, anchor, skip_count, size, start, end
            )
        return result


def _fill_first_batch(
    frames: Iterator[JavaFrame], mode: int, buffer_size: int, start: int, buffer: Handle
) -> tuple[int, int]:
    count = _fill_buffer(frames, mode, buffer_size, start, buffer)
    return count, start + count


declare_call_stack_walk("I", _fill_first_batch)


@contextmanager
def _open_stack_walk(vm: VM, mode: int, skip_count: int) -> Iterator[int]:
    """Register an iterator over the current thread's frames, and yield its anchor for fetchStackFrames.

    The iterator omits StackWalker's own frames, `skip_count` more, and hidden frames unless `mode` includes them.
    """
    walker_class = vm.load_boot_class(STACK_WALKER_CLASS)
    frames = dropwhile(
        lambda frame: (
            frame.method.holder.name == "java/lang/StackWalker"
            or frame.method.holder.is_subtype_of(walker_class)
        ),
        vm.thread.iterate_frames(),
    )
    visible_frames = (
        frame
        for frame in islice(frames, skip_count, None)
        if mode & _SHOW_HIDDEN_FRAMES or not is_omitted_from_traces(frame.method)
    )
    walks = vm.thread.stack_walks
    walks.append(visible_frames)
    try:
        yield len(walks)
    finally:
        walks.pop()


@walkers("fetchStackFrames(IJIII[Ljava/lang/Object;)I")
def fetch_stack_frames(
    vm: VM,
    _walker: Handle,
    mode: int,
    anchor: int,
    _last_count: int,
    buffer_size: int,
    start: int,
    buffer: Handle,
) -> int:
    return _fill_buffer(vm.thread.stack_walks[anchor - 1], mode, buffer_size, start, buffer)


def _fill_buffer(frames: Iterator[JavaFrame], mode: int, buffer_size: int, start: int, buffer: Handle) -> int:
    """Describe the next `frames` in `buffer`, from index `start` up to `buffer_size`. Return the frame count."""
    batch = list(islice(frames, buffer_size - start))
    for index, frame in enumerate(batch, start):
        info, method = buffer[index], frame.method
        info["flags"] |= member_names.compute_member_flags(method, with_hidden=True)
        if mode & _CLASS_INFO_ONLY:
            info["classOrMemberName"] = method.holder
        else:
            info["classOrMemberName"], info["bci"] = member_names.new_resolved_method_name(method), frame.bci
    return len(batch)


@frame_infos("expandStackFrameInfo()V")
def expand_stack_frame_info(vm: VM, info: Handle) -> None:
    method = member_names.get_target_method(info["classOrMemberName"])
    info["name"] = vm.strings.intern(method.name)
    info["type"] = info["type"] or method.descriptor

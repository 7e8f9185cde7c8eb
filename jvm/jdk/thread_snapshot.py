"""The library's ThreadSnapshot, from which HotSpotDiagnosticMXBean.dumpThreads writes its text or JSON."""

from __future__ import annotations

from itertools import islice

from jvm.jdk.java_threads import find_java_thread
from jvm.jdk.stack_traces import create_stack_trace
from jvm.jdk.thread_dump import list_locked_objects
from jvm.oops.handles import Handle
from jvm.oops.java_classes import is_omitted_from_traces
lazy from jvm.vm import VM

_SNAPSHOT_CLASS = "jdk/internal/vm/ThreadSnapshot"
_PARK_BLOCKER, _WAITING_TO_LOCK, _WAITING_ON = range(3)  # the ordinals of its BlockerLockType


def create_thread_snapshot(vm: VM, thread_object: Handle) -> Handle | None:
    """Return a ThreadSnapshot with the state, stack and monitors of `thread_object`, or None if it is not alive."""
    thread = find_java_thread(vm, thread_object)
    if thread is None:
        return None
    # Read all of the thread's state first: initializing a class lets other threads run.
    name, status = thread_object["name"], thread_object["holder"]["threadStatus"]
    visible_frames = (frame for frame in thread.iterate_frames() if not is_omitted_from_traces(frame.method))
    frames = list(islice(visible_frames, vm.options.max_stack_trace_depth or None))
    locations = [(frame.method, frame.bci) for frame in frames]
    locked_objects = [
        (depth, obj) for depth, frame in enumerate(frames) for obj in list_locked_objects(vm, thread, frame)
    ]
    blocker_type, blocker = _PARK_BLOCKER, thread_object["parkBlocker"]
    if thread.blocked_on:
        blocker_type, blocker = _WAITING_TO_LOCK, thread.blocked_on.object
    elif thread.waiting_on:
        blocker_type, blocker = _WAITING_ON, thread.waiting_on.object

    snapshot, lock_class = (
        vm.load_boot_class(_SNAPSHOT_CLASS).construct_instance("()V"),
        vm.load_boot_class(f"{_SNAPSHOT_CLASS}$ThreadLock"),
    )
    locks = []
    for depth, obj in locked_objects:
        locks.append(lock := lock_class.construct_instance("()V"))
        lock["depth"], lock["obj"] = depth, obj
    snapshot["name"], snapshot["threadStatus"] = name, status
    compute_formats = vm.load_boot_class("java/lang/StackTraceElement").get_method(
        "of", "([Ljava/lang/StackTraceElement;)"
    )
    snapshot["stackTrace"] = compute_formats(create_stack_trace(vm, locations))
    snapshot["locks"] = vm.heap.new_array_of(lock_class, locks)
    snapshot["blockerTypeOrdinal"], snapshot["blockerObject"] = blocker_type, blocker
    return snapshot

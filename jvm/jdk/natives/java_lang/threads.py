"""The natives of java.lang.Thread. A virtual thread is bound to a platform thread, which the library supports."""

from __future__ import annotations

from jvm.jdk.java_threads import apply_priority, find_java_thread, start_thread
from jvm.jdk.native_registry import Natives
from jvm.jdk.stack_traces import create_stack_trace, list_visible_locations
from jvm.oops.handles import Handle
from jvm.runtime.thread_status import ThreadStatus, block_with_status, check_interrupt
from jvm.throwables import IllegalArgumentException
from jvm.vm import VM

natives = Natives("java/lang/Thread")
natives.declare_no_ops("registerNatives()V", "setNativeName(Ljava/lang/String;)V", "clearInterruptEvent()V")

# No instance of this class is ever created, but a StackWalker on a virtual thread initializes it.
virtual_threads = Natives("java/lang/VirtualThread")
virtual_threads.declare_no_ops("registerNatives()V")

_RUN_WITH_CLASSES = ("java/lang/Thread", "java/lang/ScopedValue$Carrier")


@natives("start0()V")
def start(vm: VM, thread: Handle) -> None:
    start_thread(vm, thread)


@natives("setPriority0(I)V")
def set_priority(vm: VM, thread: Handle, priority: int) -> None:
    thread["holder"]["priority"] = priority
    apply_priority(vm, thread)


@natives("yield0()V")
def yield_(vm: VM) -> None:
    vm.scheduler.yield_cpu()


@natives("sleepNanos0(J)V")
def sleep(vm: VM, nanoseconds: int) -> None:
    if nanoseconds < 0:
        raise IllegalArgumentException("nanosecond timeout value out of range")
    thread = vm.thread
    with block_with_status(thread, ThreadStatus.SLEEPING):
        vm.scheduler.wait_until(lambda: thread.object["interrupted"], nanoseconds / 1e9)
    check_interrupt(thread, "sleep interrupted")


@virtual_threads("takeVirtualThreadListToUnblock()Ljava/lang/VirtualThread;")
def take_threads_to_unblock(vm: VM) -> None:
    """Wait for a continuation that is blocked on a monitor. There are no continuations, so this never returns."""
    vm.scheduler.wait_until(lambda: False)


@natives("interrupt0()V")
def interrupt(vm: VM, obj: Handle) -> None:
    if thread := find_java_thread(vm, obj):
        thread.struct.has_permit = True
        vm.scheduler.wake(thread)


@natives("holdsLock(Ljava/lang/Object;)Z")
def holds_lock(vm: VM, obj: Handle) -> bool:
    return vm.monitors.find_owner(obj) is vm.thread


@natives("getNextThreadIdOffset()J")
def get_next_thread_id_offset(vm: VM) -> int:
    counter_address = vm.c_heap.allocate(8)
    vm.memory.u64[counter_address >> 3] = vm.release.first_free_thread_id
    return counter_address


@natives("getThreads()[Ljava/lang/Thread;")
def get_threads(vm: VM) -> list[Handle]:
    threads = [thread.object for thread in vm.scheduler.threads.values()]
    return [
        obj
        for obj in threads
        if obj["eetop"] and obj.klass.name != "java/lang/ThreadBuilders$BoundVirtualThread"
    ]


@natives("getStackTrace0()Ljava/lang/Object;")
def get_stack_trace(vm: VM, obj: Handle) -> Handle | None:
    thread = find_java_thread(vm, obj)
    return create_stack_trace(vm, list_visible_locations(vm, thread)) if thread else None


@natives("dumpThreads([Ljava/lang/Thread;)[[Ljava/lang/StackTraceElement;")
def dump_threads(vm: VM, threads: Handle) -> list[Handle | None]:
    return [get_stack_trace(vm, thread) for thread in threads.read_elements()]


@natives("setScopedValueCache([Ljava/lang/Object;)V")
def set_scoped_value_cache(vm: VM, cache: Handle | None) -> None:
    vm.thread.struct.scoped_value_cache = cache.address if cache else 0


@natives("findScopedValueBindings()Ljava/lang/Object;")
def find_scoped_value_bindings(vm: VM) -> Handle | None:
    """Return local 1 of the innermost `runWith` frame, which the library needs after a stack overflow."""
    for frame in vm.thread.iterate_frames():
        if frame.method.name == "runWith" and frame.method.holder.name in _RUN_WITH_CLASSES:
            return vm.create_handle(vm.memory.u64[frame.get_local_address(1) >> 3])
    return None

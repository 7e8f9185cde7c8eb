"""The natives of the thread bean: counts, times, stacks with their locks, and deadlocks."""

from __future__ import annotations

from itertools import islice
from typing import NamedTuple

from jvm.classfile.symbols import VmSymbols
from jvm.gc.heap_inspection import find_instances
from jvm.jdk.java_threads import find_java_thread
from jvm.jdk.native_registry import Natives
from jvm.jdk.natives.java_lang.threads import get_threads
from jvm.jdk.natives.sun_management.runtime import natives as management
from jvm.jdk.stack_traces import Location, create_stack_trace
from jvm.jdk.thread_dump import OWNABLE_SYNCHRONIZER, find_awaited_lock, find_deadlocks
from jvm.oops.handles import Handle
from jvm.oops.java_classes import is_omitted_from_traces
from jvm.runtime.thread_status import ThreadStatus, measure_contention
from jvm.runtime.threads import JavaThread
from jvm.vm import VM
from templates.kinds import INT

natives = Natives("sun/management/ThreadImpl")
natives("getThreads()[Ljava/lang/Thread;")(get_threads)
# Both counters are always kept, and the library stores whether to report them.
natives.declare_no_ops("setThreadCpuTimeEnabled0(Z)V", "setThreadAllocatedMemoryEnabled0(Z)V")

_UNAVAILABLE = -1
_CURRENT_THREAD_ID = 0
_UNLIMITED_DEPTH = -1
_THREAD_INFO_CONSTRUCTOR = (
    "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ"
    "[Ljava/lang/StackTraceElement;[Ljava/lang/Object;[I[Ljava/lang/Object;)V"
)


@management("getLiveThreadCount()I")
def get_live_thread_count(vm: VM, _management: Handle) -> int:
    return len(get_threads(vm))


@management("getDaemonThreadCount()I")
def get_daemon_thread_count(vm: VM, _management: Handle) -> int:
    return sum(thread["holder"]["daemon"] for thread in get_threads(vm))


@management("getTotalThreadCount()J")
def get_total_thread_count(vm: VM, _management: Handle) -> int:
    return vm.scheduler.started_count


@management("getPeakThreadCount()I")
def get_peak_thread_count(vm: VM, _management: Handle) -> int:
    return vm.scheduler.peak_count


@natives("resetPeakThreadCount0()V")
def reset_peak_thread_count(vm: VM) -> None:
    vm.scheduler.peak_count = len(vm.scheduler.threads)


def _index_threads_by_id(vm: VM) -> dict[int, JavaThread]:
    return {obj["tid"]: thread for obj in get_threads(vm) if (thread := find_java_thread(vm, obj))}


@natives("getThreadTotalCpuTime0(J)J", "getThreadUserCpuTime0(J)J")
def get_cpu_time(vm: VM, thread_id: int) -> int:
    thread = vm.thread if thread_id == _CURRENT_THREAD_ID else _index_threads_by_id(vm).get(thread_id)
    return vm.scheduler.get_cpu_time(thread) if thread else _UNAVAILABLE


@natives("getThreadTotalCpuTime1([J[J)V", "getThreadUserCpuTime1([J[J)V")
def fill_cpu_times(vm: VM, thread_ids: Handle, times: Handle) -> None:
    threads = _index_threads_by_id(vm)
    for index, thread_id in enumerate(thread_ids.read_elements()):
        times[index] = vm.scheduler.get_cpu_time(threads[thread_id]) if thread_id in threads else _UNAVAILABLE


@natives("getThreadAllocatedMemory0(J)J")
def get_allocated_bytes(vm: VM, thread_id: int) -> int:
    thread = vm.thread if thread_id == _CURRENT_THREAD_ID else _index_threads_by_id(vm).get(thread_id)
    return thread.allocated_bytes if thread else _UNAVAILABLE


@natives("getThreadAllocatedMemory1([J[J)V")
def fill_allocated_bytes(vm: VM, thread_ids: Handle, sizes: Handle) -> None:
    threads = _index_threads_by_id(vm)
    for index, thread_id in enumerate(thread_ids.read_elements()):
        sizes[index] = threads[thread_id].allocated_bytes if thread_id in threads else _UNAVAILABLE


@natives("getTotalThreadAllocatedMemory()J")
def get_total_allocated_bytes(vm: VM) -> int:
    live_bytes = sum(thread.allocated_bytes for thread in vm.scheduler.threads.values())
    return live_bytes + vm.scheduler.bytes_of_ended_threads


@management("isThreadContentionMonitoringEnabled()Z")
def is_contention_monitoring_enabled(vm: VM, _management: Handle) -> bool:
    return vm.scheduler.contention_monitoring.is_enabled


@natives("setThreadContentionMonitoringEnabled0(Z)V")
def set_contention_monitoring_enabled(vm: VM, enabled: bool) -> None:
    vm.scheduler.contention_monitoring.is_enabled = enabled


@natives("resetContentionTimes0(J)V")
def reset_contention_times(vm: VM, _thread_id: int) -> None:
    """Reset the times of all threads. The library always passes 0, which selects all threads, as `_thread_id`."""
    for thread in vm.scheduler.threads.values():
        thread.contention_seconds, thread.contention_start = {True: 0.0, False: 0.0}, None


def _find_platform_deadlocks(vm: VM) -> list[list[JavaThread]]:
    """Return the deadlock cycles that include no virtual thread, as ThreadMXBean specifies."""
    platform_threads = set(_index_threads_by_id(vm).values())
    return [cycle for cycle in find_deadlocks(vm) if platform_threads.issuperset(cycle)]


@natives("findDeadlockedThreads0()[Ljava/lang/Thread;")
def find_deadlocked_threads(vm: VM) -> list[Handle]:
    return [thread.object for cycle in _find_platform_deadlocks(vm) for thread in cycle]


@natives("findMonitorDeadlockedThreads0()[Ljava/lang/Thread;")
def find_monitor_deadlocked_threads(vm: VM) -> list[Handle]:
    cycles = [cycle for cycle in _find_platform_deadlocks(vm) if all(thread.blocked_on for thread in cycle)]
    return [thread.object for cycle in cycles for thread in cycle]


class _ThreadSnapshot(NamedTuple):
    """The state of one thread, from which its ThreadInfo is created.

    All snapshots are taken first, because ThreadInfo's constructor lets other threads run.
    """

    thread: Handle
    status: int
    lock: Handle | None
    lock_owner: Handle | None
    blocked_count: int
    waited_count: int
    blocked_time: int  # in milliseconds
    waited_time: int
    stack: list[Location]
    monitors: list[tuple[Handle, int]]  # each with the depth of the frame that locked it
    synchronizers: list[Handle]

    def to_thread_info(self, vm: VM) -> Handle:
        object_class = vm.load_boot_class(VmSymbols.OBJECT)
        return vm.load_boot_class("java/lang/management/ThreadInfo").construct_instance(
            _THREAD_INFO_CONSTRUCTOR,
            *(self.thread, self.status, self.lock, self.lock_owner),
            *(self.blocked_count, self.blocked_time, self.waited_count, self.waited_time),
            create_stack_trace(vm, self.stack),
            vm.heap.new_array_of(object_class, [obj for obj, _ in self.monitors]),
            vm.heap.new_array_of(vm.primitives[INT], [depth for _, depth in self.monitors]),
            vm.heap.new_array_of(object_class, self.synchronizers),
        )


def _take_snapshot(
    vm: VM, thread: JavaThread, max_depth: int, with_monitors: bool, synchronizers: list[Handle]
) -> _ThreadSnapshot:
    """Return the state of `thread` with up to `max_depth` frames, and those of `synchronizers` that it owns."""
    obj = thread.object
    visible_frames = (frame for frame in thread.iterate_frames() if not is_omitted_from_traces(frame.method))
    frames = list(islice(visible_frames, None if max_depth == _UNLIMITED_DEPTH else max_depth))
    locks = [
        (Handle(vm.handles, monitor.obj), depth)
        for depth, frame in enumerate(frames)
        for monitor in frame.list_monitors()
    ]
    lock, owner = find_awaited_lock(vm, thread)
    if thread.waiting_on:
        lock, owner = thread.waiting_on.object, vm.monitors.find_owner(thread.waiting_on.object)
    blocked_count = thread.status_counts.get(ThreadStatus.BLOCKED_ON_MONITOR_ENTER, 0)
    seconds = measure_contention(thread)
    blocked_time, waited_time = (
        int(seconds[is_blocked] * 1000) if vm.scheduler.contention_monitoring.is_enabled else _UNAVAILABLE
        for is_blocked in (True, False)
    )
    return _ThreadSnapshot(
        obj,
        obj["holder"]["threadStatus"],
        lock or obj["parkBlocker"],
        owner.object if owner else None,
        blocked_count,
        sum(thread.status_counts.values()) - blocked_count,
        blocked_time,
        waited_time,
        [(frame.method, frame.bci) for frame in frames],
        [entry for entry in locks if with_monitors and vm.monitors.find_owner(entry[0]) is thread],
        [synchronizer for synchronizer in synchronizers if synchronizer["exclusiveOwnerThread"] == obj],
    )


@natives("dumpThreads0([JZZI)[Ljava/lang/management/ThreadInfo;")
def dump_threads(
    vm: VM, thread_ids: Handle | None, with_monitors: bool, with_synchronizers: bool, max_depth: int
) -> list[Handle | None]:
    """Return a ThreadInfo, or None, for each of `thread_ids`. If that is null, return one for every thread.

    A thread does not record the java.util.concurrent locks that it owns, so `with_synchronizers` scans the heap.
    """
    synchronizers = find_instances(vm.load_boot_class(OWNABLE_SYNCHRONIZER)) if with_synchronizers else []
    owned_synchronizers = [
        synchronizer for synchronizer in synchronizers if synchronizer["exclusiveOwnerThread"]
    ]
    threads = _index_threads_by_id(vm)
    snapshots = [
        _take_snapshot(vm, threads[thread_id], max_depth, with_monitors, owned_synchronizers)
        if thread_id in threads
        else None
        for thread_id in (thread_ids.read_elements() if thread_ids else threads)
    ]
    return [snapshot.to_thread_info(vm) if snapshot else None for snapshot in snapshots]


@natives("getThreadInfo1([JI[Ljava/lang/management/ThreadInfo;)V")
def fill_thread_infos(vm: VM, thread_ids: Handle, max_depth: int, infos: Handle) -> None:
    for index, info in enumerate(dump_threads(vm, thread_ids, False, False, max_depth)):
        infos[index] = info

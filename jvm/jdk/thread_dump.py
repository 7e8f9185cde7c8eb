"""The thread dump that SIGQUIT prints, in HotSpot's format."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from jvm.classfile.symbols import VmSymbols
from jvm.jdk.java_threads import find_java_thread
from jvm.jdk.stack_traces import get_line_number
from jvm.oops.handles import Handle
from jvm.oops.java_classes import is_omitted_from_traces
from jvm.runtime.frames import JavaFrame
from jvm.runtime.thread_status import ThreadStatus
from jvm.runtime.threads import JavaThread
lazy from jvm.vm import VM

_STATE_DESCRIPTIONS = {
    ThreadStatus.SLEEPING: "TIMED_WAITING (sleeping)",
    ThreadStatus.IN_OBJECT_WAIT: "WAITING (on object monitor)",
    ThreadStatus.IN_OBJECT_WAIT_TIMED: "TIMED_WAITING (on object monitor)",
    ThreadStatus.PARKED: "WAITING (parking)",
    ThreadStatus.PARKED_TIMED: "TIMED_WAITING (parking)",
    ThreadStatus.BLOCKED_ON_MONITOR_ENTER: "BLOCKED (on object monitor)",
}
OWNABLE_SYNCHRONIZER = "java/util/concurrent/locks/AbstractOwnableSynchronizer"


def format_thread_dump(vm: VM) -> str:
    """Return the text of a dump of all threads, followed by a report of each deadlock."""
    lines = [
        vm.host.clock.format_time("%Y-%m-%d %H:%M:%S"),
        f"Full thread dump Hotplate ({vm.jdk.version}):",
        "",
    ]
    for thread in vm.scheduler.threads.values():
        obj, holder = thread.object, thread.object["holder"]
        status = ThreadStatus(holder["threadStatus"])
        daemon_marker = " daemon" if thread.is_daemon else ""
        lines.append(f'"{thread.name}" #{obj["tid"]}{daemon_marker} prio={holder["priority"]}')
        lines += [
            f"   java.lang.Thread.State: {_STATE_DESCRIPTIONS.get(status, status.name)}",
            *_format_stack(vm, thread),
            "",
        ]

    deadlocks = find_deadlocks(vm)
    for cycle in deadlocks:
        lines += ["Found one Java-level deadlock:", "============================="]
        for thread in cycle:
            lock, owner = find_awaited_lock(vm, thread)
            assert lock and owner
            action = "to lock monitor" if thread.blocked_on else "for ownable synchronizer"
            lines += [
                f'"{thread.name}":',
                f"  waiting {action} {_format_object(lock)},",
                f'  which is held by "{owner.name}"',
                "",
            ]
    if deadlocks:
        lines += [f"Found {len(deadlocks)} deadlock{'s' if len(deadlocks) > 1 else ''}.", ""]
    return "\n".join(lines) + "\n"


def _format_stack(vm: VM, thread: JavaThread) -> Iterator[str]:
    waits = list(_format_waits(thread))
    for frame in thread.iterate_frames():
        if is_omitted_from_traces(frame.method):
            continue
        yield f"\tat {frame.method.holder.external_name}.{frame.method.name}({_format_source_location(frame)})"
        locked_objects = list_locked_objects(vm, thread, frame)
        yield from (
            f"\t- {note}" for note in (*waits, *(f"locked {_format_object(obj)}" for obj in locked_objects))
        )
        waits = []


def list_locked_objects(vm: VM, thread: JavaThread, frame: JavaFrame) -> list[Handle]:
    """Return the objects of the monitors in `frame`, except the one that `thread` is blocked on."""
    objects = [Handle(vm.handles, monitor.obj) for monitor in frame.list_monitors()]
    return [obj for obj in objects if not (thread.blocked_on and obj == thread.blocked_on.object)]


def _format_waits(thread: JavaThread) -> Iterator[str]:
    if thread.blocked_on:
        is_in_wait = thread.get_last_frame().method.holder.name == VmSymbols.OBJECT
        action = "re-lock in wait()" if is_in_wait else "lock"
        yield f"waiting to {action} {_format_object(thread.blocked_on.object)}"
    if thread.waiting_on:
        yield f"waiting on {_format_object(thread.waiting_on.object)}"
    if thread.awaited_klass:
        yield f"waiting on the Class initialization monitor for {thread.awaited_klass.external_name}"
    if thread.is_blocked and (blocker := thread.object["parkBlocker"]):
        yield f"parking to wait for  {_format_object(blocker)}"


def _format_source_location(frame: JavaFrame) -> str:
    holder, line = frame.method.holder, get_line_number(frame.method, frame.bci)
    module = f"{holder.module.name}@{holder.module.version}/" if holder.module.version else ""
    file = holder.file.attributes.read_symbol("SourceFile") or "Unknown Source"
    return module + ("Native Method" if frame.method.is_native else f"{file}:{line}" if line >= 0 else file)


def _format_object(obj: Handle) -> str:
    return f"<{obj.address:#018x}> (a {obj.klass.external_name})"


def find_awaited_lock(vm: VM, thread: JavaThread) -> tuple[Handle | None, JavaThread | None]:
    """Return the monitor's object or java.util.concurrent lock that `thread` is blocked on, and its owner.

    Both are None if `thread` is not blocked on a lock. The owner alone is None if no other thread holds the lock.
    """
    if monitor := thread.blocked_on:
        owner = vm.monitors.find_owner(monitor.object)
        return monitor.object, None if owner is thread else owner  # ownership may have been transferred
    blocker = thread.object["parkBlocker"]
    if blocker and any(klass.name == OWNABLE_SYNCHRONIZER for klass in blocker.klass.iterate_superclasses()):
        owner = blocker["exclusiveOwnerThread"]
        return blocker, owner and find_java_thread(vm, owner)
    return None, None


def find_deadlocks(vm: VM) -> list[list[JavaThread]]:
    """Return every cycle of threads in which each waits for a lock that the next one owns."""
    return find_cycles(vm.scheduler.threads.values(), lambda thread: find_awaited_lock(vm, thread)[1])


def find_cycles(
    threads: Iterable[JavaThread], find_successor: Callable[[JavaThread], JavaThread | None]
) -> list[list[JavaThread]]:
    """Return every cycle that `find_successor` leads to from one of `threads`."""
    cycles, visited = [], set[JavaThread]()
    for start_thread in threads:
        chain: list[JavaThread] = []
        thread: JavaThread | None = start_thread
        while thread and thread not in visited:
            visited.add(thread)
            chain.append(thread)
            thread = find_successor(thread)
        if thread in chain:
            cycles.append(chain[chain.index(thread) :])
    return cycles

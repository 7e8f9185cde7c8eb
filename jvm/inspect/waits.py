"""What each blocked thread waits for, and the cycles among those waits. It reads guest memory and creates no handle."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from jvm.inspect.metadata.values import find_object_klass, read_bits
from jvm.jdk.java_threads import THREAD
from jvm.jdk.thread_dump import OWNABLE_SYNCHRONIZER, find_cycles
from jvm.runtime.thread_status import ThreadStatus
lazy from jvm.runtime.threads import JavaThread
lazy from jvm.vm import VM

_QUEUED_SYNCHRONIZERS = (
    "java/util/concurrent/locks/AbstractQueuedSynchronizer",
    "java/util/concurrent/locks/AbstractQueuedLongSynchronizer",
)
_CONDITIONS = tuple(f"{name}$ConditionObject" for name in _QUEUED_SYNCHRONIZERS)


class Dependency(NamedTuple):
    """Why a thread cannot run."""

    action: str  # lock, wait, await, join, initialize, park, sleep, exit or block
    subject: int = 0  # the address of the object, which for a java.util.concurrent lock is its synchronizer
    owner: JavaThread | None = None  # the one thread that can end the wait


def read_field(vm: VM, address: int, name: str) -> int:
    """Return the bits of the field `name` of the object at `address`, or 0 if no object is there."""
    if not (klass := find_object_klass(vm, address)):
        return 0
    field = klass.get_field(name)
    return read_bits(vm, field.kind, address + field.offset)


def is_instance(vm: VM, address: int, *class_names: str) -> bool:
    """Return whether `address` holds an instance of one of the classes `class_names`."""
    klass = find_object_klass(vm, address)
    return klass is not None and any(each.name in class_names for each in klass.iterate_superclasses())


def find_thread(vm: VM, thread_object: int) -> JavaThread | None:
    """Return the live thread of the Thread at the address `thread_object`, or None."""
    return vm.scheduler.threads.get(read_field(vm, thread_object, "eetop"))


def _iterate_nodes(vm: VM, node: int, link: str) -> Iterator[JavaThread]:
    while node:
        if thread := find_thread(vm, read_field(vm, node, "waiter")):
            yield thread
        node = read_field(vm, node, link)


def list_entry_queue(vm: VM, synchronizer: int) -> list[JavaThread]:
    """Return the threads that are queued to acquire the object at `synchronizer`, the next first."""
    if not is_instance(vm, synchronizer, *_QUEUED_SYNCHRONIZERS):
        return []
    return list(_iterate_nodes(vm, read_field(vm, synchronizer, "tail"), "prev"))[::-1]


def list_condition_queue(vm: VM, condition: int) -> list[JavaThread]:
    """Return the threads that await a signal of the Condition at `condition`, the next first."""
    entrants = list_entry_queue(vm, read_field(vm, condition, "this$0"))  # a timeout leaves a node in both
    waiters = _iterate_nodes(vm, read_field(vm, condition, "firstWaiter"), "nextWaiter")
    return [thread for thread in waiters if thread not in entrants]


def find_dependency(vm: VM, thread: JavaThread) -> Dependency | None:
    """Return what `thread` waits for, or None if it can run."""
    if not thread.is_blocked:
        return None
    if monitor := thread.blocked_on:
        return Dependency("lock", monitor.object.address, vm.monitors.find_owner(monitor.object))
    if monitor := thread.waiting_on:
        is_join = any(
            frame.method.name == "join" and frame.method.holder.name == THREAD
            for frame, _ in zip(thread.iterate_frames(), range(3), strict=False)
        )
        address = monitor.object.address
        return (
            Dependency("join", address, find_thread(vm, address)) if is_join else Dependency("wait", address)
        )
    if thread is vm.scheduler.last_user_thread:
        return Dependency("exit")
    if klass := thread.awaited_klass:
        return Dependency("initialize", klass.mirror_handle.address, klass.init_thread)
    status = read_field(vm, read_field(vm, thread.struct.thread_obj, "holder"), "threadStatus")
    if status in (ThreadStatus.PARKED, ThreadStatus.PARKED_TIMED):
        return _describe_park(vm, thread, read_field(vm, thread.struct.thread_obj, "parkBlocker"))
    return Dependency("sleep" if status == ThreadStatus.SLEEPING else "block")


def _describe_park(vm: VM, thread: JavaThread, blocker: int) -> Dependency:
    if is_instance(vm, blocker, *_CONDITIONS):
        synchronizer = read_field(vm, blocker, "this$0")
        if thread not in list_entry_queue(vm, synchronizer):  # a signal moves it there without waking it
            return Dependency("await", blocker)
        blocker = synchronizer
    if is_instance(vm, blocker, OWNABLE_SYNCHRONIZER) and (
        owner := read_field(vm, blocker, "exclusiveOwnerThread")
    ):
        return Dependency("lock", blocker, find_thread(vm, owner))
    return Dependency("park", blocker)


def find_deadlocks(vm: VM, threads: list[JavaThread] | None = None) -> list[list[JavaThread]]:
    """Return each cycle of waits without a timeout that one of `threads`, or any thread, is in or waits for."""

    def find_owner(thread: JavaThread) -> JavaThread | None:
        dependency = find_dependency(vm, thread)
        has_timeout = (
            thread.has_timeout and not thread.blocked_on
        )  # a notification ends the timeout of `wait`
        return dependency.owner if dependency and not has_timeout else None

    return find_cycles(threads or vm.scheduler.threads.values(), find_owner)

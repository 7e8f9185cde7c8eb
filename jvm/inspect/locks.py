"""The locks that threads hold or wait for, and their waits, as immutable values. It creates no handle."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from jvm.inspect.metadata.values import describe_object
from jvm.inspect.object_paths import ObjectPaths
from jvm.inspect.text import escape_unprintable
from jvm.inspect.waits import (
    find_deadlocks,
    find_dependency,
    find_thread,
    is_instance,
    list_condition_queue,
    list_entry_queue,
    read_field,
)
from jvm.jdk.stack_traces import get_line_number
from jvm.jdk.thread_dump import OWNABLE_SYNCHRONIZER
from jvm.runtime.threads import JavaThread
from templates.layouts.objects import OOP_SHIFT
lazy from jvm.oops.method import Method
lazy from jvm.runtime.frames import JavaFrame
lazy from jvm.vm import VM

_PHRASES = {
    "lock": "waits to lock {}",
    "wait": "waits for a notification on {}",
    "await": "waits for a signal on {}",
    "join": "waits for the end of {}",
    "initialize": "waits for the initialization of {}",
    "park": "is parked on {}",
    "sleep": "sleeps",
    "exit": "waits for the other threads to end",
    "block": "waits for input, output or the VM",
}
_OWNER_PHRASES = {"lock": ", which {} holds", "initialize": ", which {} is running"}
_WRITE_HOLD_MASKS = {"AbstractQueuedSynchronizer": 0xFFFF, "AbstractQueuedLongSynchronizer": 0xFFFF_FFFF}


class ThreadLabel(NamedTuple):
    id: int | None  # None outside the debugger
    name: str  # in quotes

    def __str__(self) -> str:
        return self.name if self.id is None else f"thread {self.id} {self.name}"


class ThreadWait(NamedTuple):
    thread: ThreadLabel
    action: str  # lock, wait, await, join, initialize, park, sleep, exit or block
    subject: str  # what it waits for; empty if there is no such object
    owner: ThreadLabel | None  # the one thread that can end the wait
    location: str  # the innermost line of the program's own code, or ""
    has_timeout: bool

    @property
    def predicate(self) -> str:
        """The description without the thread and the location."""
        text = _PHRASES[self.action].format(self.subject).removesuffix(" on ")
        if self.owner:
            text += _OWNER_PHRASES.get(self.action, "").format(self.owner)
        return f"{text}, with a timeout" if self.has_timeout and self.action != "sleep" else text

    def __str__(self) -> str:
        return f"{self.thread} {self.predicate}" + (f", at {self.location}" if self.location else "")


class WaitQueue(NamedTuple):
    name: str  # of the Condition; empty for a monitor's wait set
    threads: tuple[ThreadLabel, ...]


class LockStatus(NamedTuple):
    name: str
    kind: str  # "monitor", or a class such as "ReentrantLock"
    state: str  # such as "inflated" for a monitor, and "state = N" for another lock
    owner: ThreadLabel | None
    hold_count: int
    entry_queue: tuple[ThreadLabel, ...]
    wait_queues: tuple[WaitQueue, ...]
    lock_stack_indexes: tuple[int, ...]  # its entries in the owner's lock stack, under lightweight locking
    is_library: bool  # whether only threads without a frame of the program's use it


def format_source_location(method: Method, bci: int) -> str:
    """Return `Class.method (File.java:line)` for `bci` in `method`."""
    line, file = get_line_number(method, bci), method.holder.file.attributes.read_symbol("SourceFile")
    position = f"{file or 'line'}:{line}" if line >= 0 else f"bci {bci}"
    return escape_unprintable(f"{method.holder.external_name}.{method.name} ({position})")


def find_user_frame(frames: Iterable[JavaFrame]) -> JavaFrame | None:
    """Return the first of `frames` that belongs to a user class, or None."""
    return next((frame for frame in frames if frame.method.holder.is_user_class), None)


class LockInspector:
    """It is valid only while the program is halted."""

    def __init__(
        self,
        vm: VM,
        get_thread_id: Callable[[JavaThread], int] | None = None,
        iterate_frames: Callable[[JavaThread], Iterable[JavaFrame]] = JavaThread.iterate_frames,
    ) -> None:
        """Without `get_thread_id`, results have neither ids nor addresses, so those of two runs can be compared."""
        self._vm, self._get_thread_id, self._iterate_frames = vm, get_thread_id, iterate_frames
        self._paths = ObjectPaths(vm, shows_addresses=get_thread_id is not None)

    def create_label(self, thread: JavaThread) -> ThreadLabel:
        name = read_field(self._vm, thread.struct.thread_obj, "name")
        thread_id = self._get_thread_id(thread) if self._get_thread_id else None
        return ThreadLabel(thread_id, describe_object(self._vm, name) if name else '""')

    def _create_labels(self, threads: Iterable[JavaThread]) -> tuple[ThreadLabel, ...]:
        return tuple(map(self.create_label, threads))

    def describe_wait(self, thread: JavaThread) -> ThreadWait | None:
        """Return what `thread` waits for, or None if it can run."""
        if not (dependency := find_dependency(self._vm, thread)):
            return None
        action, address, owner = dependency
        label, frame = self.create_label(owner) if owner else None, find_user_frame(thread.iterate_frames())
        return ThreadWait(
            self.create_label(thread),
            action,
            str(label) if action == "join" and label else self._paths.format_name(address),
            label,
            format_source_location(frame.method, frame.bci) if frame else "",
            thread.has_timeout and not thread.blocked_on,
        )

    def describe_waits(self, threads: Iterable[JavaThread]) -> tuple[ThreadWait, ...]:
        return tuple(filter(None, map(self.describe_wait, threads)))

    def describe_deadlocks(self) -> list[tuple[ThreadWait, ...]]:
        """Return the waits of each deadlock. A cycle begins with its oldest thread."""
        ranks = {thread: rank for rank, thread in enumerate(self._vm.scheduler.threads.values())}
        cycles = [
            (cycle.index(min(cycle, key=ranks.__getitem__)), cycle) for cycle in find_deadlocks(self._vm)
        ]
        return [self.describe_waits(cycle[start:] + cycle[:start]) for start, cycle in cycles]

    def describe_hang(self) -> tuple[ThreadWait, ...]:
        """Return the waits of the threads that are in the program's code or, if there are none, that keep it alive."""
        threads = self._vm.scheduler.threads.values()
        in_program = [thread for thread in threads if find_user_frame(thread.iterate_frames())]
        return self.describe_waits(
            in_program
            or [thread for thread in threads if not thread.is_daemon and thread.struct.last_java_fp]
        )

    def list_locks(self) -> list[LockStatus]:
        """Return each monitor and java.util.concurrent lock that a thread holds or waits for."""
        return [*self._list_monitors(), *self._list_synchronizers()]

    def _list_monitors(self) -> Iterator[LockStatus]:
        vm = self._vm
        threads = vm.scheduler.threads.values()
        hold_counts = Counter(
            address
            for thread in threads
            for _, address in reversed(vm.monitors.list_held_locks(thread, self._iterate_frames(thread)))
        )
        inflated = (monitor.object.address for monitor in vm.monitors.list_monitors())
        for address in dict.fromkeys([*hold_counts, *inflated]):
            lock = vm.monitors.inspect_lock(address)
            # A thread that a release has woken has left the queue, but still competes for the lock.
            woken = [
                each
                for each in threads
                if each.blocked_on and each.blocked_on.object.address == address and not each.is_queued
            ]
            entrants = [each for each in (*woken, *lock.entrants) if each is not lock.owner]
            if lock.owner or entrants or lock.waiters:
                hold_count, queues = max(hold_counts[address], bool(lock.owner)), {0: list(lock.waiters)}
                yield self._describe_lock(
                    address, "monitor", str(lock.state), lock.owner, int(hold_count), entrants, queues
                )

    def _list_synchronizers(self) -> Iterator[LockStatus]:
        vm = self._vm
        conditions: dict[int, list[int]] = {address: [] for address in self._find_owned_synchronizers()}
        for thread in vm.scheduler.threads.values():
            blocker = read_field(vm, thread.struct.thread_obj, "parkBlocker")
            if (dependency := find_dependency(vm, thread)) and dependency.action == "await":
                conditions.setdefault(read_field(vm, blocker, "this$0"), []).append(blocker)
            elif is_instance(vm, blocker, OWNABLE_SYNCHRONIZER):
                conditions.setdefault(blocker, [])
        for address, awaited in conditions.items():
            kind, state = self._paths.format_class_name(address), self._read_state(address)
            owner = find_thread(vm, read_field(vm, address, "exclusiveOwnerThread"))
            hold_count = 0 if not owner else self._count_holds(address, kind, state)
            queues = {condition: list_condition_queue(vm, condition) for condition in awaited}
            entrants = list_entry_queue(vm, address)
            yield self._describe_lock(address, kind, f"state = {state}", owner, hold_count, entrants, queues)

    def _read_state(self, synchronizer: int) -> int:
        names = (f"java/util/concurrent/locks/{name}" for name in _WRITE_HOLD_MASKS)
        return (
            read_field(self._vm, synchronizer, "state") if is_instance(self._vm, synchronizer, *names) else 0
        )

    def _count_holds(self, synchronizer: int, kind: str, state: int) -> int:
        """Return how often the owner holds the lock of `kind`, whose `synchronizer` has `state`."""
        if kind != "ReentrantReadWriteLock":
            return state if kind == "ReentrantLock" else 1
        return next(
            state & mask
            for name, mask in _WRITE_HOLD_MASKS.items()
            if is_instance(self._vm, synchronizer, f"java/util/concurrent/locks/{name}")
        )

    def _find_owned_synchronizers(self) -> Iterator[int]:
        """Yield the synchronizers that live threads own. A thread has no list of them, so this searches the heap."""
        vm, threads = self._vm, self._vm.scheduler.threads.values()
        if not (klass := vm.dictionary.boot_loader.dictionary.get(OWNABLE_SYNCHRONIZER)):
            return
        offset = klass.get_field("exclusiveOwnerThread").offset
        unused = [range(thread.struct.tlab_top, thread.struct.tlab_end) for thread in threads]
        oops = [(thread.struct.thread_obj >> OOP_SHIFT).to_bytes(4, "little") for thread in threads]
        pattern = re.compile(b"|".join(map(re.escape, oops)))
        for region in vm.collected_heap.list_used_regions():
            with vm.memory.u8[region.start : region.end] as contents:
                candidates = [region.start + match.start() - offset for match in pattern.finditer(contents)]
            for address in candidates:
                if is_instance(vm, address, OWNABLE_SYNCHRONIZER) and not any(
                    address in tail for tail in unused
                ):
                    yield address

    def _describe_lock(
        self,
        address: int,
        kind: str,
        state: str,
        owner: JavaThread | None,
        hold_count: int,
        entrants: list[JavaThread],
        queues: dict[int, list[JavaThread]],
    ) -> LockStatus:
        """`queues` has the waiting threads by the address of their Condition, or by 0."""
        users = [*filter(None, [owner]), *entrants, *(each for queue in queues.values() for each in queue)]
        lock_stack = owner.lock_stack.list_objects() if owner and owner.lock_stack else []
        return LockStatus(
            self._paths.format_name(address),
            kind,
            state,
            self.create_label(owner) if owner else None,
            hold_count,
            self._create_labels(entrants),
            tuple(
                WaitQueue(self._paths.format_name(condition), self._create_labels(queue))
                for condition, queue in queues.items()
                if queue
            ),
            tuple(index for index, entry in enumerate(lock_stack) if entry == address),
            not any(find_user_frame(self._iterate_frames(thread)) for thread in users),
        )

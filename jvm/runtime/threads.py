"""A Java thread: a stack and a record in guest memory, and a greenlet for its calls into Python."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from greenlet import greenlet

from asm.memory import K, Region, align_up
from jvm.oops.handles import Handle
from jvm.runtime.frames import JavaFrame, walk_frames
from jvm.runtime.lock_stack import LockStack
from templates.layouts import thread as layout
from templates.layouts.frame import VmCallFrame
from templates.layouts.locks import LOCK_STACK_END
from templates.strategies import LockingMode
lazy from jvm.oops.arena import Arena
lazy from jvm.oops.klass import InstanceKlass
lazy from jvm.oops.universe import Universe
lazy from jvm.runtime.monitors import ObjectMonitor
lazy from jvm.runtime.thread_status import ContentionMonitoring

_RESERVE_SIZE = 32 * K  # below the limit, for constructing the StackOverflowError
_RED_ZONE_SIZE = 64 * K  # below that, for stubs and, on the host CPU, signal handlers
TIME_SLICE = 50_000  # backward branches and method entries

_LAST_SP, _LAST_FP = layout.JavaThread.last_java_sp.offset, layout.JavaThread.last_java_fp.offset


class JavaThread:
    def __init__(
        self,
        universe: Universe,
        stacks: Arena,
        stack_size: int,
        contention_monitoring: ContentionMonitoring,
        body: Callable[[], None],
    ) -> None:
        """Allocate a stack with `stack_size` usable bytes from `stacks`, for a thread that is to run `body`."""
        self.universe = universe
        self.greenlet = greenlet(body)
        size = align_up(stack_size + _RESERVE_SIZE + _RED_ZONE_SIZE, 64 * K)
        start = stacks.allocate_pages(size)
        # The record shares the stack's first page, so that a thread that does little uses one page.
        has_lock_stack = universe.strategies.locking_mode is LockingMode.LIGHTWEIGHT
        self.address = (
            start + size - align_up(LOCK_STACK_END if has_lock_stack else layout.JavaThread.SIZE, 64)
        )
        self.stack = Region("stack", start, self.address)
        self.struct = record = layout.JavaThread(universe.memory, self.address)
        self.lock_stack = LockStack(universe.memory, self.address) if has_lock_stack else None
        record.stack_base = record.last_java_sp = self.address
        record.stack_overflow_limit = start + _RESERVE_SIZE + _RED_ZONE_SIZE

        self.start_number = 0  # 1 for the first thread that the VM starts, and so on
        self.time_slice = TIME_SLICE
        self.is_daemon = False
        self.is_blocked = False
        self.has_timeout = False  # while it is blocked
        self.cpu_time = 0  # in nanoseconds, up to its last turn
        # These times are kept only while monitoring is enabled. True means blocked, and False waiting.
        self.contention_monitoring = contention_monitoring
        self.contention_seconds = {True: 0.0, False: 0.0}
        self.contention_start: tuple[bool, float] | None = None
        self.status_counts: dict[int, int] = {}  # how often it has blocked or waited, by ThreadStatus
        self.bytes_outside_tlabs = 0  # what Python has allocated for it
        self.blocked_on: ObjectMonitor | None = None  # until it owns that monitor
        self.is_queued = False  # among that monitor's entrants
        self.waiting_on: ObjectMonitor | None = None
        self.awaited_klass: InstanceKlass | None = None  # which another thread is initializing
        self.stack_walks: list[Iterator[JavaFrame]] = []  # of the active StackWalkers
        self.nested_call_count = 0
        self.is_using_reserve = False

    @property
    def object(self) -> Handle:
        """The java.lang.Thread."""
        return Handle(self.universe.handles, self.struct.thread_obj)

    @property
    def name(self) -> str:
        name = self.struct.thread_obj and self.object["name"]
        return self.universe.strings.read_string(name) if name else "main"

    @property
    def allocated_bytes(self) -> int:
        return self.bytes_outside_tlabs + self.struct.tlab_offset + self.struct.tlab_top

    def retire_tlab(self) -> None:
        """Discard the thread's TLAB, and keep its used bytes in `allocated_bytes`."""
        record = self.struct
        record.tlab_offset += record.tlab_top
        record.tlab_top = record.tlab_end = 0

    def get_last_frame(self) -> JavaFrame:
        """Return the frame that has called into Python."""
        u64 = self.universe.memory.u64
        sp = u64[(self.address + _LAST_SP) >> 3] + VmCallFrame.SIZE
        return JavaFrame(self.universe, u64[(self.address + _LAST_FP) >> 3], sp)

    def iterate_frames(self) -> Iterator[JavaFrame]:
        """Return an iterator over the thread's frames, the newest first."""
        return walk_frames(self.get_last_frame() if self.struct.last_java_fp else None)

    @contextmanager
    def use_stack_reserve(self) -> Iterator[None]:
        """Lower the stack limit during the block, so that an exception can be constructed on a full stack."""
        self.is_using_reserve = True
        self.struct.stack_overflow_limit -= _RESERVE_SIZE
        try:
            yield
        finally:
            self.struct.stack_overflow_limit += _RESERVE_SIZE
            self.is_using_reserve = False

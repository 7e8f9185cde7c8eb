"""What all collectors do around their generated code: pauses and their records, roots, and weak references."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from asm.cpu import Cpu, CpuFaultError
from templates.address_map import COLLECTOR_STATE, GC_WORKSPACE
from templates.collector.state import Collection
from templates.layouts.metadata import ReferenceType
from templates.layouts.objects import Mark
lazy from jvm.gc.collected_heap import CollectedHeap
lazy from jvm.gc.lost_objects import LostObjectReporter
lazy from jvm.gc.progress import Progress
lazy from jvm.gc.records import CollectionRecord, CollectorWork, Pause, PauseKind, PhaseEvent, Tenuring
lazy from jvm.gc.roots import ThreadRoots
lazy from jvm.host.clock import Clock
lazy from jvm.loading.unloading import Unloader
lazy from jvm.oops.handles import Handle
lazy from jvm.oops.universe import Universe
lazy from jvm.runtime.faults import FaultReporter
lazy from jvm.runtime.monitors import Monitors
lazy from jvm.runtime.probes import Probes
lazy from jvm.runtime.scheduler import Scheduler
lazy from jvm.runtime.threads import JavaThread
lazy from templates.linkage import Entry

# The list of discovered References has 8 bytes for each, and a Reference takes at least 24.
HEAP_BYTES_PER_DISCOVERED_BYTE = 3


class CollectorContext(NamedTuple):
    """The parts of the VM that a collector uses."""

    universe: Universe
    cpu: Cpu
    scheduler: Scheduler
    monitors: Monitors
    unloader: Unloader
    probes: Probes
    faults: FaultReporter
    clock: Clock  # for the records only: no decision depends on it
    start_time: float  # when the VM started, in seconds on `clock`


class Collector:
    def __init__(self, heap: CollectedHeap, context: CollectorContext) -> None:
        self._heap, self._context = heap, context
        self._universe = universe = context.universe
        self._memory, self._options, self._scheduler = universe.memory, universe.options, context.scheduler
        self.state = Collection(self._memory, COLLECTOR_STATE.start)
        self.state.tenuring_threshold = self._options.max_tenuring_threshold << Mark.AGE_SHIFT
        options = self._options
        self.is_verifying = bool(options.verify_after_gc or options.stress_gc or options.omitted_barriers)
        self._thread_roots = ThreadRoots(context.scheduler, context.probes)
        self._reference_handler: JavaThread | None = None
        self.progress: Progress | None = None  # while a debugger has halted the generated code

        self.count = 0  # of the pauses of all kinds
        self._next_id = 0
        self.counts: Counter[PauseKind] = Counter()
        self.seconds: defaultdict[PauseKind, float] = defaultdict(float)
        self.last_records: dict[PauseKind, CollectionRecord] = {}
        self.last_full_collection_time = context.start_time
        self.peak_usage, self.usage_after_collection = [0, 0, 0], (0, 0, 0)  # as in CollectedHeap.usage
        # A listener must not allocate in the Java heap or run Java code.
        self.listeners: list[Callable[[CollectionRecord], None]] = []  # called after each pause
        self.phase_listeners: list[Callable[[PhaseEvent], None]] = []  # called as each phase begins and ends

    # Pauses and phases

    def allocate_id(self) -> int:
        """Return the next number for the GC(n) of the log."""
        self._next_id += 1
        return self._next_id - 1

    def get_uptime(self) -> float:
        return self._context.clock.get_monotonic_seconds() - self._context.start_time

    def record_peak_usage(self) -> None:
        self.peak_usage = list(map(max, self.peak_usage, self._heap.usage, strict=True))

    @contextmanager
    def run_pause(
        self, kind: PauseKind, name: str, cause: str, collection_id: int | None = None
    ) -> Iterator[Pause]:
        """Run the block as the pause `name`, for `cause`, and then publish its record.

        The pause gets a new id, unless it belongs to the concurrent cycle `collection_id`.
        """
        pause = Pause(self.allocate_id() if collection_id is None else collection_id, kind, name, cause)
        with self.run_work(pause), self._record_pause(pause):
            yield pause

    def run_work(self, work: CollectorWork) -> AbstractContextManager[None]:
        """Return the context in which to do `work`. A debugger may halt the VM in it."""
        controller = self._context.probes.collector_controller
        return controller.control_work(work) if controller else nullcontext()

    @contextmanager
    def _record_pause(self, pause: Pause) -> Iterator[None]:
        heap, clock, kind = self._heap, self._context.clock, pause.kind
        self._universe.clear_cached_results(with_strings=True)
        self.record_peak_usage()
        start_time, before = self.get_uptime(), heap.measure_usage()
        start_user_time, start_system_time = clock.get_cpu_times()
        yield
        user_time, system_time = clock.get_cpu_times()
        record = CollectionRecord(
            pause,
            start_time=start_time,
            end_time=self.get_uptime(),
            user_time=user_time - start_user_time,
            system_time=system_time - start_system_time,
            before=before,
            after=heap.measure_usage(),
        )
        self.usage_after_collection = heap.usage
        self.count += 1
        self.counts[kind] += 1
        self.seconds[kind] += record.end_time - record.start_time
        self.last_records[kind] = record
        if kind is PauseKind.FULL:
            self.last_full_collection_time = self._context.start_time + record.end_time
        for listener in self.listeners:
            listener(record)

    def report_phase(self, event: PhaseEvent) -> None:
        for listener in self.phase_listeners:
            listener(event)

    @contextmanager
    def run_phase(self, pause: Pause, name: str) -> Iterator[None]:
        """Run the block as the phase `name` of `pause`."""
        self.report_phase(event := PhaseEvent(pause.id, name, is_concurrent=False))
        yield
        self.report_phase(event._replace(has_ended=True))

    def run_stub(self, stub: Entry) -> None:
        """Run the collector's generated code from `stub`, with the parameters in `state`, until it stops the CPU."""
        try:
            if controller := self._context.probes.collector_controller:
                controller.execute(stub)
            else:
                self._context.cpu.run(self._universe.interpreter.get_address(stub))
        except CpuFaultError as fault:
            raise self._context.faults.create_fault(str(fault), fault.registers) from None

    # Roots and weak references

    def prepare_roots(self, evacuated_size: int, is_tenured: Callable[[int], bool] | None = None) -> None:
        """Retire the TLABs, and list the roots in `state`. Raises CommitError.

        The list of discovered References, which follows them, is committed for `evacuated_size` bytes of objects.
        A young collection passes `is_tenured`, as for `ThreadRoots.list_roots`.
        """
        universe, state = self._universe, self.state
        self._context.monitors.deflate_idle_monitors()
        for thread in (*self._scheduler.dirty_threads, self._scheduler.current_thread):
            thread.retire_tlab()
        state.handles_end, state.weak_handles_end = universe.handles.trim(), universe.weak_handles.trim()
        roots = self._thread_roots.list_roots(None if self.has_evacuation_listeners else is_tenured)
        self._memory.commit(GC_WORKSPACE.start, len(roots) + evacuated_size // HEAP_BYTES_PER_DISCOVERED_BYTE)
        self._memory.write(GC_WORKSPACE.start, roots)
        state.roots = GC_WORKSPACE.start
        state.roots_end = state.discovered = state.discovered_end = GC_WORKSPACE.start + len(roots)
        state.cleared_handles = 0
        state.weakest_kept = ReferenceType.SOFT
        self._memory.fill(COLLECTOR_STATE.start + Collection.age_table.offset, 8 * (Mark.AGE_MASK + 1))

    def pin_classes(self) -> list[Handle]:
        """Return handles for the classes that must not be unloaded. Hold them while the roots are visited."""
        return self._context.unloader.pin_classes()

    @property
    def has_evacuation_listeners(self) -> bool:
        return bool(self._context.probes.evacuation_listeners)

    def notify_before_evacuation(self, evacuated: Container[int]) -> None:
        """Tell the tools that the objects at the addresses in `evacuated` are about to move or die."""
        state = self.state
        for listener in self._context.probes.evacuation_listeners:
            listener.before_evacuation(
                self._memory.read(state.roots, state.roots_end - state.roots), evacuated
            )

    def notify_after_evacuation(self, find_new_address: Callable[[int], int]) -> None:
        for listener in self._context.probes.evacuation_listeners:
            listener.after_evacuation(find_new_address)
        self._context.probes.evacuation_count += 1

    def find_forwardee(self, address: int) -> int:
        """Return the address of the copy of the object at `address`, or 0 if it has not been copied."""
        mark = self._memory.u64[address >> 3]
        return self._universe.header.decode_forwardee(mark) if mark & Mark.FORWARDED == Mark.FORWARDED else 0

    def finish_weak_processing(self) -> None:
        """Free what the cleared weak handles stood for, and wake the Reference Handler if it has work."""
        if self.state.cleared_handles:
            self._universe.strings.remove_dead_entries()
            self._context.unloader.unload_classes()
        if self.state.pending_list and self._reference_handler:
            self._scheduler.wake(self._reference_handler)

    def adjust_tenuring_threshold(self, survivor_capacity: int) -> Tenuring:
        """Promote from the lowest age at which the survivors exceed TargetSurvivorRatio of `survivor_capacity`."""
        options, sizes = self._options, self.state.get_table(Collection.age_table).tolist()
        desired_size = (survivor_capacity // 8 * options.target_survivor_ratio // 100) * 8
        threshold = options.max_tenuring_threshold
        if threshold <= Mark.AGE_MASK:  # a higher one means -XX:+NeverTenure
            ages = (age for age, total in enumerate(accumulate(sizes)) if total > desired_size)
            threshold = min(threshold, next(ages, threshold))
        self.state.tenuring_threshold = threshold << Mark.AGE_SHIFT
        return Tenuring(sizes, desired_size, threshold)

    # Verification

    @cached_property
    def lost_objects(self) -> LostObjectReporter:
        return LostObjectReporter(self._universe, self._heap, self._scheduler)

    def record_access(self, address: int, size: int, barrier: int) -> None:
        """Record an access by generated code, without the Barrier `barrier`, to the `size` bytes at `address`."""
        self.lost_objects.record_access(address, size, barrier)

    def run_verifier(self, stub: Entry) -> None:
        """Run the heap verifier at `stub`, and raise VmFault if it finds an invalid reference."""
        self.run_stub(stub)
        if slot := self.state.bad_slot:
            raise self.lost_objects.create_fault(slot)

    # The References that a collection has cleared, for the library's Reference Handler thread

    @property
    def has_pending_references(self) -> bool:
        return bool(self.state.pending_list)

    def wait_for_pending_references(self) -> None:
        """Block the current thread until a collection has added a Reference to the pending list."""
        self._reference_handler = self._scheduler.current_thread
        self._scheduler.wait_until(lambda: self.has_pending_references)

    def take_pending_references(self) -> Handle | None:
        """Return the head of the pending list, or None, and empty the list."""
        head, self.state.pending_list = self._universe.create_handle(self.state.pending_list), 0
        return head

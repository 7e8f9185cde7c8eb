"""What the rest of the VM knows of the heap, whichever collector manages it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

from asm.memory import K, M
from templates.address_map import GLOBALS
from templates.layouts.thread import Globals
lazy from asm.memory import Region
lazy from jvm.gc.barrier_set import BarrierSet
lazy from jvm.gc.collector import Collector, CollectorContext
lazy from jvm.gc.records import HeapUsage, SpaceUsage

_TLAB_SIZE = 8 * K
DEFAULT_YOUNG_SIZE = 32 * M  # at most; a larger eden would no longer fit the processor's caches
_DEFAULT_INITIAL_SIZE = 96 * M
MIN_FREE_RATIO = 1 / 64  # of the heap; with less free, a program would do nothing but collect

# Every allocation needs these, so they are read directly and not through Globals.
_EDEN_TOP, _EDEN_END = ((GLOBALS.start + field.offset) >> 3 for field in (Globals.eden_top, Globals.eden_end))


class CollectedHeap(ABC):
    """A generational heap. Generated code allocates between the globals `eden_top` and `eden_end`, which are zero."""

    # The names of the management beans: the pools for eden, the survivors and the old generation, and each
    # collector with the pools that it manages, keyed by its PauseKind.
    pool_names: ClassVar[tuple[str, str, str]]
    collector_beans: ClassVar[frozendict[str, tuple[str, tuple[str, ...]]]]
    has_fixed_young_size: ClassVar[bool]
    memory_regions: ClassVar[tuple[Region, ...]]  # the parts of guest memory that only this collector uses

    collector: Collector
    barrier_set: BarrierSet

    def __init__(self, context: CollectorContext) -> None:
        universe = context.universe
        self._options = options = universe.options
        self._universe, self._memory, self._globals = universe, universe.memory, universe.globals
        self._u64, self._scheduler = universe.memory.u64, context.scheduler
        self.limit = options.max_heap_size
        self._initial_size = options.initial_heap_size or _DEFAULT_INITIAL_SIZE
        self._pretenure_size = 0  # from this size on, an object is not allocated in eden
        self._globals.tlab_size = _TLAB_SIZE if options.use_tlab and not options.stress_gc else 0
        self._stress_countdown = self._stress_interval = 0
        self.old_allocation_listeners: list[Callable[[], None]] = []  # they must not allocate

    # Sizes

    @property
    @abstractmethod
    def usage(self) -> tuple[int, int, int]:
        """The bytes used in eden, by survivors and in the old generation."""

    @property
    def used(self) -> int:
        return sum(self.usage)

    @property
    @abstractmethod
    def capacity(self) -> int:
        """The size to which the heap has grown, which Runtime.totalMemory returns."""

    @abstractmethod
    def _get_pool_capacities(self) -> tuple[int, int, int]:
        """Return the current capacity of each part of `usage`."""

    def measure_usage(self) -> HeapUsage:
        metaspace = self._universe.metaspace
        eden, survivor, old = map(SpaceUsage, self.usage, self._get_pool_capacities(), strict=True)
        return HeapUsage(
            eden, survivor, old, SpaceUsage(metaspace.used, metaspace.top - metaspace.region.start)
        )

    # Spaces

    @abstractmethod
    def list_used_regions(self) -> list[Region]:
        """Return the allocated part of each space or region. No object crosses from one into another."""

    def find_used_region(self, address: int) -> Region | None:
        """Return the one of `list_used_regions` that contains `address`, which may be any number, or None."""
        return next((region for region in self.list_used_regions() if region.contains(address)), None)

    @abstractmethod
    def list_old_regions(self) -> list[Region]:
        """Return those of `list_used_regions` whose cards and block offsets the collector reads."""

    def is_dead(self, address: int) -> bool:
        """Return whether a marking has not reached the object at `address`, which is in a used region."""
        return False

    # The start-up archive

    @abstractmethod
    def pack_objects(self) -> list[Region]:
        """Move all live objects to where a new heap's old generation starts, and return the ranges that they fill."""

    @abstractmethod
    def adopt_objects(self, ranges: list[tuple[int, int]]) -> None:
        """Take over the archive's objects. `ranges` has the start and the end of each range of `pack_objects`."""

    # Allocating and collecting

    def allocate(self, size: int) -> int:
        """Return the address of `size` zero bytes. Raise OutOfMemoryError if a collection cannot free them."""
        if self._stress_countdown:
            self.count_towards_stress()
        address = self._u64[_EDEN_TOP]
        if address + size <= self._u64[_EDEN_END] and size < self._pretenure_size:
            self._u64[_EDEN_TOP] = address + size
        else:
            address = self._allocate_slow_path(size)
            # The cached result of Runtime.freeMemory is now out of date.
            self._universe.clear_cached_results(with_strings=False)
        self._scheduler.current_thread.bytes_outside_tlabs += size
        return address

    @abstractmethod
    def _allocate_slow_path(self, size: int) -> int:
        """Like `allocate`, for a `size` that does not fit below `eden_end` or that is too large for eden."""

    @abstractmethod
    def collect(self, *, full: bool, clear_soft_references: bool = False, cause: str = "") -> None:
        """Run a young or a `full` collection. `cause` is for the log and the beans; by default, an allocation."""

    def collect_explicitly(self) -> None:
        """Collect for System.gc()."""
        self.collect(full=True, cause="System.gc()")

    def do_concurrent_work(self) -> None:  # noqa: B027
        """Run one slice of what HotSpot's collector threads do while the program runs. The caller is at a safepoint."""

    # -XX:StressGC

    def start_stress(self, interval: int) -> None:
        """Collect at every `interval`th event from now on, or never if it is 0."""
        self._stress_countdown = self._stress_interval = interval

    def count_towards_stress(self) -> None:
        """Count one event for -XX:StressGC=N, and collect at every Nth."""
        if self._stress_countdown > 1:
            self._stress_countdown -= 1
        elif self._stress_countdown:
            self._stress_countdown = self._stress_interval
            self._collect_for_stress()

    @abstractmethod
    def _collect_for_stress(self) -> None:
        """Run the next of a sequence of collections that has every kind."""

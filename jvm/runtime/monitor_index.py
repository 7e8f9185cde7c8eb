"""How an inflated object leads to its ObjectMonitor: by a pointer in its mark word, or through a hash table."""

from __future__ import annotations

from templates.layouts.headers import HASH_XORSHIFT_DISTANCES, Mark
from templates.layouts.locks import MONITOR_TABLE_ADDRESS, ObjectMonitor, ObjectMonitorTable
lazy from asm.memory import Memory
lazy from jvm.oops.arena import Arena
lazy from jvm.oops.universe import Universe

_MIN_BUCKET_COUNT = 1024


class MonitorPointers:
    """The monitor's address replaces the mark word, which the monitor keeps."""

    def __init__(self, universe: Universe) -> None:
        self._memory, self._u64 = universe.memory, universe.memory.u64

    def find(self, address: int) -> int:
        """Return the address of the monitor of the inflated object at `address`."""
        return self._u64[address >> 3] - Mark.MONITOR

    def attach(self, address: int, monitor: ObjectMonitor[Memory], unlocked_mark: int) -> None:
        """Attach `monitor` to the object at `address`, whose mark word would be `unlocked_mark` without a lock."""
        monitor.header = unlocked_mark
        self._u64[address >> 3] = monitor.address | Mark.MONITOR

    def detach(self, address: int, monitor: ObjectMonitor[Memory]) -> None:
        """Take `monitor` from the object at `address`, which becomes unlocked."""
        self._u64[address >> 3] = monitor.header


class MonitorTable(MonitorPointers):
    """HotSpot's ObjectMonitorTable. Only the lock bits of the mark word change, but the object needs a hash."""

    def __init__(self, universe: Universe, c_heap: Arena) -> None:
        super().__init__(universe)
        self._header, self._globals, self._c_heap = universe.header, universe.globals, c_heap
        self._table = ObjectMonitorTable(universe.memory, MONITOR_TABLE_ADDRESS)
        self._monitor_count = 0
        self._allocate_buckets(_MIN_BUCKET_COUNT)

    def find(self, address: int) -> int:
        monitor = ObjectMonitor(self._memory, self._u64[self._get_bucket(self._u64[address >> 3]) >> 3])
        while self._u64[monitor.object >> 3] != address:
            monitor.address = monitor.next
        return monitor.address

    def attach(self, address: int, monitor: ObjectMonitor[Memory], unlocked_mark: int) -> None:
        while not self._header.decode_hash(unlocked_mark):
            unlocked_mark |= self._generate_hash() << self._header.hash_shift
        self._u64[address >> 3] = unlocked_mark - Mark.UNLOCKED + Mark.MONITOR
        monitor.header = self._header.decode_hash(unlocked_mark)
        self._monitor_count += 1
        if self._monitor_count > self._table.mask:
            self._grow()
        self._insert(monitor)

    def detach(self, address: int, monitor: ObjectMonitor[Memory]) -> None:
        link = self._get_bucket(self._u64[address >> 3])
        while (other := self._u64[link >> 3]) != monitor.address:
            link = other + ObjectMonitor.next.offset
        self._u64[link >> 3] = monitor.next
        self._u64[address >> 3] += Mark.UNLOCKED - Mark.MONITOR
        self._monitor_count -= 1

    def _get_bucket(self, mark: int) -> int:
        """Return the address of the bucket for the hash in `mark`."""
        return self._table.buckets + 8 * (mark >> self._header.hash_shift & self._table.mask)

    def _insert(self, monitor: ObjectMonitor[Memory]) -> None:
        bucket = self._get_bucket(monitor.header << self._header.hash_shift) >> 3
        monitor.next, self._u64[bucket] = self._u64[bucket], monitor.address

    def _allocate_buckets(self, count: int) -> None:
        self._table.buckets, self._table.mask = self._c_heap.allocate(8 * count), count - 1

    def _grow(self) -> None:
        old_buckets, old_count = self._table.buckets, self._table.mask + 1
        self._allocate_buckets(2 * old_count)
        for bucket in range(old_buckets, old_buckets + 8 * old_count, 8):
            address = self._u64[bucket >> 3]
            while address:
                monitor = ObjectMonitor(self._memory, address)
                address = monitor.next
                self._insert(monitor)
        self._c_heap.free(old_buckets)

    def _generate_hash(self) -> int:
        """Advance the generator of identity hashes, as the intrinsic for hashCode does, and return a hash."""
        state = self._globals.hash_state
        for distance in HASH_XORSHIFT_DISTANCES:
            state ^= (state << distance if distance > 0 else state >> -distance) & 0xFFFF_FFFF
        self._globals.hash_state = state
        return state & Mark.HASH_MASK

"""The runtime's side of G1's barriers: the queues that they fill, and the same barriers for Python's own stores."""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable, Iterable

from asm.layout import Field
from asm.memory import K, Memory, Region
from jvm.gc.barrier_set import BarrierSet
from templates.address_map import (
    CARD_LOG,
    CARD_SHIFT,
    CARD_TABLE,
    CLEAN_CARD,
    DIRTY_CARD,
    QUEUE_BUFFERS,
    SATB_LOG,
)
from templates.collector.g1.state import G1_STATE_ADDRESS, G1Collection
from templates.layouts import thread as layout
from templates.layouts.frame import SLOT
from templates.layouts.objects import OOP_SHIFT
lazy from jvm.runtime.scheduler import Scheduler
lazy from jvm.runtime.threads import JavaThread

SATB_BUFFER_SIZE = 1024 * SLOT  # HotSpot's G1SATBBufferSize
CARD_BUFFER_SIZE = 256 * SLOT  # HotSpot's G1UpdateBufferSize
_MAX_BUFFER_COUNT = 256  # of each kind. If more threads need one, all are emptied and handed out anew
_MAX_SATB_LOG_SIZE = 512 * K  # beyond this the program itself marks the entries
_CLEAN_RUN = re.compile(re.escape(bytes([CLEAN_CARD])) + b"+")


class PtrQueueSet:
    """One queue of each thread, and the log to which their buffers are moved when they are full."""

    def __init__(
        self, memory: Memory, buffers: Region, log: Region, fields: tuple[Field, Field, Field]
    ) -> None:
        """`fields` are the index and the buffer in the thread record, and the end of `log` in the G1Collection."""
        self._memory, self._buffers, self.log_start = memory, buffers, log.start
        self._buffer_size = buffers.size // _MAX_BUFFER_COUNT
        self._index_offset, self._buffer_offset = fields[0].offset, fields[1].offset
        self._log_top_index = (G1_STATE_ADDRESS + fields[2].offset) >> 3
        self._buffer_by_thread: dict[JavaThread, int] = {}  # the unused part of each is zero
        self.log_top = log.start

    @property
    def log_top(self) -> int:
        return self._memory.u64[self._log_top_index]

    @log_top.setter
    def log_top(self, address: int) -> None:
        self._memory.u64[self._log_top_index] = address

    @property
    def log_size(self) -> int:
        return self.log_top - self.log_start

    def append_to_log(self, entries: Iterable[int]) -> None:
        self._memory.write(self.log_top, data := array("Q", entries).tobytes())
        self.log_top += len(data)

    def list_logged_entries(self) -> list[int]:
        return self._memory.u64[self.log_start >> 3 : self.log_top >> 3].tolist()

    def list_queued_entries(self, thread: JavaThread) -> list[int]:
        """Return the entries in the buffer of `thread`, the oldest first."""
        if not (buffer := self._buffer_by_thread.get(thread)):
            return []
        entries = self._memory.u64[buffer >> 3 : (buffer + self._buffer_size) >> 3].tolist()
        return list(filter(None, reversed(entries)))

    def enqueue(self, thread: JavaThread, entry: int) -> None:
        """Replace the full or missing buffer of `thread` by an empty one, and add `entry` to it."""
        if thread in self._buffer_by_thread:
            self._empty_buffer(self._buffer_by_thread[thread])
        else:
            if len(self._buffer_by_thread) == _MAX_BUFFER_COUNT:
                self.flush_buffers()
            self._buffer_by_thread[thread] = (
                self._buffers.start + len(self._buffer_by_thread) * self._buffer_size
            )
        buffer, index = self._buffer_by_thread[thread], self._buffer_size - SLOT
        self._set_queue(thread, buffer, index)
        self._memory.u64[(buffer + index) >> 3] = entry

    def flush_buffers(self) -> None:
        """Move the entries of all threads to the log, and take their buffers away."""
        for thread, buffer in self._buffer_by_thread.items():
            self._empty_buffer(buffer)
            if not thread.greenlet.dead:  # otherwise its record has been freed
                self._set_queue(thread, 0, 0)
        self._buffer_by_thread.clear()

    def discard_entries(self) -> None:
        self.flush_buffers()
        self.log_top = self.log_start

    def _empty_buffer(self, buffer: int) -> None:
        memory, end = self._memory, buffer + self._buffer_size
        size = len(memory.read(buffer, self._buffer_size).lstrip(b"\0")) + SLOT - 1 & -SLOT
        memory.copy(self.log_top, end - size, size)
        memory.fill(end - size, size)
        self.log_top += size

    def _set_queue(self, thread: JavaThread, buffer: int, index: int) -> None:
        self._memory.u64[(thread.address + self._buffer_offset) >> 3] = buffer
        self._memory.u64[(thread.address + self._index_offset) >> 3] = index


class G1BarrierSet(BarrierSet):
    """Python's entries go straight to the logs, as those of HotSpot's VM thread go to a shared queue."""

    def __init__(
        self, memory: Memory, scheduler: Scheduler, region_shift: int, drain_satb_log: Callable[[], None]
    ) -> None:
        """`drain_satb_log` marks the objects in the SATB log and empties it. It needs no safepoint."""
        super().__init__(memory)
        self._scheduler, self._region_shift, self._drain_satb_log = scheduler, region_shift, drain_satb_log
        self.is_marking_active = False
        for region in (SATB_LOG, QUEUE_BUFFERS):
            memory.commit(region.start, region.size)
        record = layout.JavaThread
        satb_buffers = QUEUE_BUFFERS._replace(end=QUEUE_BUFFERS.start + _MAX_BUFFER_COUNT * SATB_BUFFER_SIZE)
        satb_fields = record.satb_mark_queue_index, record.satb_mark_queue_buffer, G1Collection.satb_log_top
        self.satb_queues = PtrQueueSet(memory, satb_buffers, SATB_LOG, satb_fields)
        card_buffers = Region("", satb_buffers.end, satb_buffers.end + _MAX_BUFFER_COUNT * CARD_BUFFER_SIZE)
        card_fields = record.dirty_card_queue_index, record.dirty_card_queue_buffer, G1Collection.card_log_top
        self.dirty_card_queues = PtrQueueSet(memory, card_buffers, CARD_LOG, card_fields)

    def set_marking_active(self, is_active: bool) -> None:
        """Turn the pre-barrier on or off in all threads."""
        self.is_marking_active = is_active
        for thread in self._scheduler.threads.values():
            self.on_thread_attach(thread)

    def on_thread_attach(self, thread: JavaThread) -> None:
        thread.struct.satb_mark_queue_active = self.is_marking_active

    def store_oop(self, address: int, value: int) -> None:
        u8, u32 = self._memory.u8, self._memory.u32
        if self.is_marking_active:
            self.keep_alive(u32[address >> 2] << OOP_SHIFT)
        u32[address >> 2] = value >> OOP_SHIFT
        card = CARD_TABLE.start + (address >> CARD_SHIFT)
        if u8[card] == CLEAN_CARD and value and (address ^ value) >> self._region_shift:
            u8[card] = DIRTY_CARD
            self.dirty_card_queues.append_to_log([card])

    def write_region(self, address: int, size: int) -> None:
        first, last = (CARD_TABLE.start + (bound >> CARD_SHIFT) for bound in (address, address + size - 1))
        for run in _CLEAN_RUN.finditer(self._memory.read(first, last - first + 1)):
            self._memory.fill(first + run.start(), len(run[0]), DIRTY_CARD)
            self.dirty_card_queues.append_to_log(range(first + run.start(), first + run.end()))

    def keep_alive(self, address: int) -> None:
        if self.is_marking_active and address:
            self.satb_queues.append_to_log([address])
            self._limit_satb_log()

    def _limit_satb_log(self) -> None:
        if self.satb_queues.log_size >= _MAX_SATB_LOG_SIZE:
            self._drain_satb_log()

    # The calls from generated code

    def enqueue_previous_value(self, value: int, *_: int) -> None:
        self.satb_queues.enqueue(self._scheduler.current_thread, value)
        self._limit_satb_log()

    def enqueue_dirty_card(self, card: int, *_: int) -> None:
        self.dirty_card_queues.enqueue(self._scheduler.current_thread, card)

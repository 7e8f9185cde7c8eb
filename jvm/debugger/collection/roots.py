"""The roots of a halted VM, and what each of them is."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator

from jvm.debugger.addresses import format_method_name
from jvm.debugger.slot_types import get_slot_types
from jvm.gc.roots import find_frame_roots
from jvm.inspect.heap.records import ReferenceSlot, SlotKind
from jvm.inspect.text import escape_unprintable
from jvm.oops.oop_maps import OopMaps
from jvm.runtime.frames import JavaFrame, walk_frames
from templates.address_map import COLLECTOR_STATE, HANDLES, SATB_LOG, WEAK_HANDLES
from templates.collector.state import Collection
from templates.layouts import frame as layout
from templates.layouts.frame import SLOT, BasicObjectLock
from templates.layouts.thread import THREAD_OOPS
lazy from jvm.debugger.snapshot import Frame
lazy from jvm.runtime.threads import JavaThread
lazy from jvm.vm import VM

REGISTER_ROOT = 0  # in place of an address, for the reference in rax
_PENDING_LIST = COLLECTOR_STATE.start + Collection.pending_list.offset
_KINDS_BY_REGION = {
    HANDLES: SlotKind.HANDLE,
    WEAK_HANDLES: SlotKind.WEAK_HANDLE,
    SATB_LOG: SlotKind.SATB_ENTRY,
}


class RootReader:
    """It is valid only until the program runs again."""

    def __init__(self, vm: VM, running_frame: Frame | None = None) -> None:
        """`running_frame` is the current thread's innermost one if it is in a template, so not at a safepoint."""
        self._vm, self._running_frame = vm, running_frame
        self._frames: dict[JavaThread, list[JavaFrame]] = {}

    def _list_frames(self, thread: JavaThread) -> list[JavaFrame]:
        if thread not in self._frames:
            running = self._running_frame if thread is self._vm.thread else None
            frames = (
                walk_frames(JavaFrame(self._vm.universe, running.fp, 0))
                if running
                else thread.iterate_frames()
            )
            self._frames[thread] = list(frames)
        return self._frames[thread]

    def iterate_addresses(self) -> Iterator[int]:
        """Yield the address of each strong root, the current thread's first. It may hold null."""
        vm = self._vm
        threads = sorted(vm.scheduler.threads.values(), key=lambda thread: thread is not vm.thread)
        for thread in threads:
            for frame in self._list_frames(thread):
                running = self._find_running_frame(frame)
                yield from self._iterate_running_roots(frame, running) if running else find_frame_roots(frame)
        for thread in threads:
            yield from thread.lock_stack.entry_addresses if thread.lock_stack else ()
            yield from (thread.address + field.offset for field in THREAD_OOPS)
        free_slots = set(vm.handles.free_slots)
        yield from (slot << 3 for slot in range(HANDLES.start >> 3, vm.handles.top) if slot not in free_slots)
        yield _PENDING_LIST

    def _find_running_frame(self, frame: JavaFrame) -> Frame | None:
        return self._running_frame if self._running_frame and self._running_frame.fp == frame.fp else None

    def _iterate_running_roots(self, frame: JavaFrame, running: Frame) -> Iterator[int]:
        """Like `find_frame_roots`, but with the bci and the operands that the debugger has tracked in `running`."""
        u32, oop_maps = self._vm.memory.u32, frame.method.oop_maps or OopMaps(frame.method)
        oop_map = oop_maps.get_map(running.bci, lambda slot: u32[frame.get_local_address(slot) >> 2])
        yield from map(frame.get_local_address, oop_map.locals)
        yield from (slot.address for slot in running.operands if slot.address and slot.type in ("ref", ""))
        fixed_roots = (layout.Frame.mirror.name, "monitor.obj")
        yield from (slot.address for slot in running.fixed if slot.address and slot.name in fixed_roots)

    def read_slot(self, address: int) -> ReferenceSlot:
        """Return what the root at `address` is."""
        if address == REGISTER_ROOT:
            return ReferenceSlot(SlotKind.REGISTER, 0, "rax", thread_id=self._vm.thread.start_number)
        if address == _PENDING_LIST:
            return ReferenceSlot(SlotKind.PENDING_LIST, address)
        for region, kind in _KINDS_BY_REGION.items():
            if region.contains(address):
                return ReferenceSlot(kind, address)
        for thread in self._vm.scheduler.threads.values():
            slot = ReferenceSlot(SlotKind.THREAD, address, thread_id=thread.start_number)
            if field := next((each for each in THREAD_OOPS if thread.address + each.offset == address), None):
                return slot._replace(name=field.qualified_name)
            if thread.lock_stack and address in thread.lock_stack.entry_addresses:
                return slot._replace(kind=SlotKind.MONITOR, name="the lock stack")
            if thread.stack.contains(address):
                return self._read_frame_slot(thread, slot)
        raise AssertionError(f"{address:#x} is no root")

    def _read_frame_slot(self, thread: JavaThread, slot: ReferenceSlot) -> ReferenceSlot:
        """Complete `slot`, which is in the stack of `thread`. An argument counts as the callee's local."""
        frames, address = self._list_frames(thread), slot.address
        number = bisect_left(frames, address, key=lambda frame: max(frame.get_local_address(0), frame.fp))
        frame = frames[number]
        bci = running.bci if (running := self._find_running_frame(frame)) else frame.bci
        if address > frame.fp:
            index = (frame.get_local_address(0) - address) // SLOT
            variable = get_slot_types(frame.method).get_variables(bci).get(index)
            name = (
                variable.name
                if variable
                else "this"
                if not index and not frame.method.is_static
                else str(index)
            )
            slot = slot._replace(kind=SlotKind.LOCAL, name=escape_unprintable(name))
        elif address == frame.fp + layout.Frame.mirror.offset:
            slot = slot._replace(kind=SlotKind.FRAME_MIRROR)
        elif address >= frame.monitor_block_top:
            index = (frame.fp + layout.Frame.monitor_block_top.offset - address) // BasicObjectLock.SIZE
            slot = slot._replace(kind=SlotKind.MONITOR, name=str(index))
        else:
            slot = slot._replace(
                kind=SlotKind.OPERAND, name=str((frame.monitor_block_top - address) // SLOT - 1)
            )
        return slot._replace(frame_number=number, frame_location=f"{format_method_name(frame.method)}@{bci}")

"""The roots in threads: their records and their frames.

Walking frames is slow, so a deep stack has watermarks. A watermark is a frame whose return address has been replaced
by the return barrier. While that frame exists, its callers cannot have run, so their roots are known.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator
from typing import NamedTuple

from jvm.oops.oop_maps import OopMaps
from jvm.runtime.frames import JavaFrame
from jvm.runtime.threads import JavaThread
from templates.layouts.frame import SLOT, BasicObjectLock, Frame
from templates.layouts.thread import THREAD_OOPS
from templates.linkage import Stub
lazy from jvm.runtime.probes import Probes
lazy from jvm.runtime.scheduler import Scheduler

WATERMARK_INTERVAL = 128  # in frames

_MIRROR, _MONITOR_BLOCK_TOP = Frame.mirror.offset, Frame.monitor_block_top.offset
_RETURN_ADDRESS = Frame.return_address.offset


class _Watermark(NamedTuple):
    fp: int
    root_count: int  # of the frame's callers


class ThreadRoots:
    """The roots of the live threads, as the last collection found them."""

    def __init__(self, scheduler: Scheduler, probes: Probes) -> None:
        self._scheduler, self._probes = scheduler, probes
        self._stacks: dict[JavaThread, _StackRoots] = {}

    def list_roots(self, is_tenured: Callable[[int], bool] | None = None) -> bytes:
        """Return the address of each root, packed. Only the frames that may have changed are walked.

        A young collection passes `is_tenured`, which tells whether it will ignore a reference to an address. Roots
        behind a watermark that hold such a reference may then be omitted.
        """
        scheduler, known_stacks = self._scheduler, self._stacks
        dirty_threads = {*scheduler.dirty_threads, scheduler.current_thread}
        scheduler.dirty_threads = {scheduler.current_thread}
        self._stacks = {}
        for thread in scheduler.threads.values():
            stack = self._stacks[thread] = known_stacks.get(thread) or _StackRoots(thread)
            if thread in dirty_threads or thread not in known_stacks:
                # A debugger shows return addresses, changes locals, and keeps its own data in the mdp slot.
                stack.update(may_add_watermarks=self._probes.controller is None)
        return b"".join(stack.list_roots(is_tenured) for stack in self._stacks.values())


class _StackRoots:
    def __init__(self, thread: JavaThread) -> None:
        self._thread, self._memory = thread, thread.universe.memory
        self._return_barrier = thread.universe.interpreter.get_address(Stub.RETURN_BARRIER)
        self._watermarks: list[_Watermark] = []  # the oldest first
        self._frozen_roots = array("Q")  # of the frames behind the newest watermark, the oldest first
        self._tenured_count = 0  # of those at the start of `_frozen_roots` that a young collection can omit
        self._other_roots = b""

    def list_roots(self, is_tenured: Callable[[int], bool] | None) -> bytes:
        """Return this thread's part of the result of `ThreadRoots.list_roots`."""
        if not (roots := self._frozen_roots):
            return self._other_roots
        count, u64 = self._tenured_count if is_tenured else 0, self._memory.u64
        while is_tenured and count < len(roots) and (not (oop := u64[roots[count] >> 3]) or is_tenured(oop)):
            count += 1
        self._tenured_count = count
        return self._other_roots + roots[count:].tobytes()

    def update(self, *, may_add_watermarks: bool) -> None:
        """Find the roots in the thread's record, and in its frames up to the newest watermark."""
        thread = self._thread
        roots = array("Q", [thread.address + field.offset for field in THREAD_OOPS])
        if thread.lock_stack:
            roots.extend(thread.lock_stack.entry_addresses)
        candidates, watermark_fp = self._walk_changed_frames(roots)

        while self._watermarks and self._watermarks[-1].fp != watermark_fp:
            self._watermarks.pop()
        del self._frozen_roots[self._watermarks[-1].root_count if self._watermarks else 0 :]
        self._tenured_count = min(self._tenured_count, len(self._frozen_roots))
        for fp, end in reversed(candidates) if may_add_watermarks else ():
            self._frozen_roots.extend(roots[end:])
            del roots[end:]
            self._add_watermark(fp)
        self._other_roots = roots.tobytes()

    def _walk_changed_frames(self, roots: array[int]) -> tuple[list[tuple[int, int]], int]:
        """Append to `roots` those of the frames up to and including the newest watermark.

        Return the frames that are to become watermarks, each as its fp and the end of its roots in `roots`, and the fp
        of the watermark at which the walk stopped, or 0.
        """
        universe, u64 = self._thread.universe, self._memory.u64
        # A deep stack has few shapes of frame, so the offsets of their roots are cached.
        offsets_by_shape: dict[tuple[int, int, int], list[int]] = {}
        candidates: list[tuple[int, int]] = []
        distance = 0  # in frames, from the last candidate
        for frame in self._thread.iterate_frames():
            fp = frame.fp
            # Compiled code does not write this slot, which keeps a running method's class alive.
            u64[(fp + _MIRROR) >> 3] = frame.method.holder.mirror_handle.address
            shape = frame.bcp, frame.monitor_block_top - fp, frame.sp - fp
            if cached_offsets := offsets_by_shape.get(shape):
                roots.extend([fp + offset for offset in cached_offsets])
            else:
                roots.extend(addresses := list(find_frame_roots(frame)))
                if frame.method.oop_maps and frame.method.oop_maps.has_one_map_at(frame.bci):
                    offsets_by_shape[shape] = [address - fp for address in addresses]
            return_address = u64[(fp + _RETURN_ADDRESS) >> 3]
            if return_address == self._return_barrier:
                return candidates, fp
            distance += 1
            # Unwinding recognizes a call from Python by its return address, so that one must stay.
            if distance >= WATERMARK_INTERVAL and return_address != universe.call_stub_return_address:
                candidates.append((fp, len(roots)))
                distance = 0
        return candidates, 0

    def _add_watermark(self, fp: int) -> None:
        frame = Frame(self._memory, fp)
        Frame(self._memory, frame.link).mdp, frame.return_address = frame.return_address, self._return_barrier
        self._watermarks.append(_Watermark(fp, len(self._frozen_roots)))


def find_frame_roots(frame: JavaFrame) -> Iterator[int]:
    """Yield the address of each live reference in `frame`."""
    memory, method = frame.universe.memory, frame.method
    first_local, stack_bottom = frame.get_local_address(0), frame.monitor_block_top
    if method.oop_maps is None:
        method.oop_maps = OopMaps(method)

    def get_slot_address(slot: int) -> int:
        return first_local - SLOT * slot if slot >= 0 else stack_bottom + SLOT * slot

    oop_map = method.oop_maps.get_map(frame.bci, lambda slot: memory.u32[get_slot_address(slot) >> 2])
    yield frame.fp + _MIRROR
    yield from map(get_slot_address, oop_map.locals)
    monitors = range(stack_bottom, frame.fp + _MONITOR_BLOCK_TOP, BasicObjectLock.SIZE)
    yield from (monitor + BasicObjectLock.obj.offset for monitor in monitors)
    # The map is for the start of the instruction, which may have popped some operands since.
    yield from (address for index in oop_map.operands if (address := get_slot_address(~index)) >= frame.sp)

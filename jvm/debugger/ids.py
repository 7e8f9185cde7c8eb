"""Stable ids for threads, activations and objects.

Ids are positive, and are not reused within a run. A frame or an object gets its id when the debugger first sees it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Container

from asm.memory import Memory
from jvm.debugger.storage import ObjectTrail, get_collection_count, is_allocated
from jvm.inspect.heap.spaces import find_original
from jvm.runtime.threads import JavaThread
from templates.layouts.frame import Frame
lazy from jvm.vm import VM


class ThreadIds:
    def __init__(self, live_threads: Collection[JavaThread]) -> None:
        """`live_threads` is a view that lists the VM's threads in the order in which they started."""
        self._live_threads = live_threads

    def get_id(self, thread: JavaThread) -> int:
        """Return the id of `thread`. Ids increase in the order in which threads started."""
        return thread.start_number

    def find_thread(self, thread_id: int) -> JavaThread | None:
        """Return the live thread with `thread_id`, or None."""
        return next((thread for thread in self._live_threads if thread.start_number == thread_id), None)


class FrameIds:
    """Distinguishes activations, including successive calls of one method at one address.

    While the program runs, a frame's id is stored in its `mdp` slot, which the program never reads and every method
    entry sets to 0. While it is halted, the ids of the frames that are being shown are kept here instead, so that
    views see the slot's real value.
    """

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._ids_by_fp: dict[int, int] = {}  # taken out of their frames since the VM halted
        self.last_id = 0

    def get_id(self, fp: int) -> int:
        """Return the id of the live frame at `fp`, whose `mdp` slot then holds 0 until the VM runs again."""
        if fp not in self._ids_by_fp:
            if not (frame_id := self.find_id(fp)):
                frame_id = self.last_id = self.last_id + 1
            self.set_id(fp, frame_id)
        return self._ids_by_fp[fp]

    def find_id(self, fp: int) -> int:
        """Return the id of the live frame at `fp`, or 0 if it has none yet."""
        return self._ids_by_fp.get(fp) or Frame(self._memory, fp).mdp

    def set_id(self, fp: int, frame_id: int) -> None:
        """Assign `frame_id` to the live frame at `fp`."""
        self._ids_by_fp[fp], Frame(self._memory, fp).mdp = frame_id, 0

    def has_id(self, fp: int, frame_id: int) -> bool:
        """Return whether the live frame at `fp` has `frame_id`, without assigning an id to it."""
        return frame_id > 0 and frame_id == self.find_id(fp)

    def store_ids(self) -> None:
        """Write the ids into their frames. Call this before the VM executes an instruction."""
        while self._ids_by_fp:
            fp, frame_id = self._ids_by_fp.popitem()
            Frame(self._memory, fp).mdp = frame_id


class ObjectIds:
    """An evacuation listener that follows objects as they move.

    It uses no handle, because even a weak handle keeps its object alive through a young collection.
    """

    def __init__(self, vm: VM) -> None:
        self._vm = vm
        self.trails: list[ObjectTrail] = []  # by id, from 1
        self.trace_backwards: Callable[[ObjectTrail], None] = lambda _: None  # extends a trail to this epoch
        self._ids: dict[int, int] = {}  # by address
        self._followed_ids: list[int] = []  # all but those of dead objects

    def get_id(self, address: int) -> int:
        """Return the id of the object at `address`."""
        address = find_original(self._vm, address)  # an object keeps its id while it has two copies
        if address not in self._ids:
            self.trails.append(ObjectTrail(address, get_collection_count(self._vm)))
            self._ids[address] = len(self.trails)
            self._followed_ids.append(len(self.trails))
        return self._ids[address]

    def find_address(self, object_id: int) -> int | None:
        """Return the current address of the object `object_id`, or None if it is unknown or does not exist now."""
        if not 0 < object_id <= len(self.trails):
            return None
        self.trace_backwards(trail := self.trails[object_id - 1])
        address = trail.find_address(get_collection_count(self._vm))
        if not address or not is_allocated(self._vm, address):
            return None
        self._ids.setdefault(address, object_id)
        return address

    def adopt_trails(self, trails: list[ObjectTrail]) -> None:
        """Continue with `trails`, which another moment of the same run has left."""
        self.trails, self._followed_ids = trails, list(range(1, len(trails) + 1))
        self._index_trails(get_collection_count(self._vm))

    def _index_trails(self, epoch: int) -> None:
        trails = [(object_id, self.trails[object_id - 1]) for object_id in self._followed_ids]
        # If an object has received two ids, the first one is used.
        self._ids = {
            address: id_ for id_, trail in reversed(trails) if (address := trail.find_address(epoch))
        }
        self._followed_ids = [
            id_ for id_, trail in trails if trail.first_collection > epoch or trail.find_address(epoch)
        ]

    def before_evacuation(self, roots: bytes, evacuated: Container[int]) -> None:
        """Do nothing, because the new addresses are not known yet."""

    def after_evacuation(self, find_new_address: Callable[[int], int]) -> None:
        epoch = get_collection_count(self._vm)
        for trail in (self.trails[object_id - 1] for object_id in self._followed_ids):
            if trail.last_collection == epoch:
                trail.append(find_new_address(trail.find_address(epoch)))
        self._index_trails(epoch + 1)

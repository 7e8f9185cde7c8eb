"""Where a variable is stored, described without reference to a VM, so that it can be pickled and found again."""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

from asm.memory import Region
from jvm.runtime.frames import JavaFrame
from templates.kinds import KIND_OF
from templates.layouts.frame import SLOT
from templates.layouts.objects import OBJECT_ALIGNMENT, OOP_SHIFT, Mark
lazy from jvm.vm import VM

UNKNOWN_REFERENCE = "L;"  # the descriptor of a reference local whose type the class file does not give


class ObjectTrail:
    """The addresses of one object in a run, by epoch: the number of collections that have completed.

    They are known from `first_collection` to `last_collection`. A replay that passes either end extends the range.
    """

    def __init__(self, address: int, collection_count: int) -> None:
        self._moves = [
            (collection_count, address)
        ]  # each address with its first epoch; 0 if the object is dead
        self.last_collection = collection_count
        self.is_complete = (
            False  # whether the object was allocated in the epoch `first_collection` or after it
        )

    @property
    def first_collection(self) -> int:
        return self._moves[0][0]

    def find_address(self, collection_count: int) -> int:
        """Return the object's address after `collection_count` collections, or 0 if it is dead or unknown then."""
        if not self.first_collection <= collection_count <= self.last_collection:
            return 0
        return self._moves[bisect(self._moves, collection_count, key=lambda move: move[0]) - 1][1]

    def append(self, address: int) -> None:
        """Record that the object is at `address` in the epoch after `last_collection`."""
        self.last_collection += 1
        if address != self._moves[-1][1]:
            self._moves.append((self.last_collection, address))

    def prepend(self, collection_count: int, previous_address: int) -> None:
        """Record that the earliest known address holds from the epoch `collection_count`.

        `previous_address` is the address in the epoch before that, or 0 if it is unknown.
        """
        self._moves[0] = collection_count, self._moves[0][1]
        if previous_address:
            self._moves.insert(0, (collection_count - 1, previous_address))

    def truncate(self, vm: VM) -> None:
        """Discard what lies in the future of `vm`, because that is discarded. An object of that future is dead."""
        epoch = get_collection_count(vm)
        address = self.find_address(epoch)
        self._moves = [move for move in self._moves if move[0] <= epoch]
        if not self._moves or (address and not is_allocated(vm, address)):
            self._moves, self.is_complete = [(epoch, 0)], True
        self.last_collection = min(self.last_collection, epoch)


def get_collection_count(vm: VM) -> int:
    """Return the epoch of `vm`."""
    return vm.probes.evacuation_count


def is_allocated(vm: VM, address: int) -> bool:
    """Return whether `address` is in a part of the heap that has been allocated in this epoch or before it."""
    records = (thread.struct for thread in vm.scheduler.threads.values())
    return vm.collected_heap.find_used_region(address) is not None and not any(
        record.tlab_top <= address < record.tlab_end for record in records
    )


class ObjectFollower:
    """Keeps the current address of the object of `trail` in `vm`, and extends the trail at each collection."""

    def __init__(self, vm: VM, trail: ObjectTrail) -> None:
        self._vm, self._trail = vm, trail
        self._epoch = get_collection_count(vm)
        self._used_regions: list[Region] = []  # before the running collection
        # While the trail lies in the future: the epoch since which no collection has moved anything to or from its
        # first address, the address from which that collection has moved it, and whether it has vacated it instead.
        self._stable_epoch, self._previous_address, self._was_vacated = self._epoch, 0, False
        self.address = trail.find_address(self._epoch)

    def before_evacuation(self) -> None:
        self._used_regions = self._vm.collected_heap.list_used_regions()

    def after_evacuation(self, find_new_address: Callable[[int], int]) -> None:
        trail = self._trail
        self._epoch += 1
        if self._epoch == trail.last_collection + 1:
            trail.append(self.address and find_new_address(self.address))
        elif self._epoch <= trail.first_collection and not trail.is_complete:
            self._search_backwards(find_new_address)
        self.address = trail.find_address(self._epoch)

    def _search_backwards(self, find_new_address: Callable[[int], int]) -> None:
        """Note whether this collection is the last one so far that has filled or vacated the trail's first address."""
        trail = self._trail
        address = trail.find_address(trail.first_collection)
        was_in_use = any(region.contains(address) for region in self._used_regions)
        if not was_in_use or find_new_address(address) != address:
            source = self._find_source(address, find_new_address)
            self._stable_epoch, self._previous_address, self._was_vacated = self._epoch, source, not source
        if self._epoch == trail.first_collection:
            trail.prepend(self._stable_epoch, self._previous_address)
            trail.is_complete = self._was_vacated

    def _find_source(self, address: int, find_new_address: Callable[[int], int]) -> int:
        """Return the address that the collection has forwarded to `address`, or 0 if there is none.

        The old copy's header starts with a forwarding pointer: tagged after copying, and compressed before sliding.
        """
        memory = self._vm.memory
        forwarding_words = (address | Mark.FORWARDED) % (1 << 32), address >> OOP_SHIFT
        for word, region in product(
            forwarding_words, self._used_regions if memory.is_committed(address) else ()
        ):
            for match in re.finditer(
                re.escape(word.to_bytes(4, "little")), memory.u8[region.start : region.end]
            ):
                source = region.start + match.start()
                if not source % OBJECT_ALIGNMENT and find_new_address(source) == address:
                    return source
        return 0


class FieldLocation(NamedTuple):
    """An instance field of one object."""

    descriptor: str
    trail: ObjectTrail
    offset: int
    holder: str  # the internal name of the class that declares it
    name: str


class StaticLocation(NamedTuple):
    descriptor: str
    trail: ObjectTrail  # of the mirror
    offset: int
    holder: str
    name: str


class ElementLocation(NamedTuple):
    descriptor: str  # of the array's own component type, which may be narrower than the declared one
    trail: ObjectTrail
    offset: int
    index: int  # type: ignore[assignment]


class LocalLocation(NamedTuple):
    """A local variable of one activation."""

    descriptor: str
    method: tuple[str, str, str]  # its class's internal name, its name and its descriptor
    fp: int
    slot: int
    name: str  # empty if the class file has none

    def find_address(self, vm: VM) -> int:
        """Return its address while its frame is live. A long or a double is in the lower of its slots."""
        address = JavaFrame(vm.universe, self.fp, 0).get_local_address(self.slot)
        return address - SLOT * (KIND_OF[self.descriptor[0]].slots - 1)


type HeapLocation = FieldLocation | StaticLocation | ElementLocation
type Location = HeapLocation | LocalLocation

"""What each collection of a recorded run has left in place. It lets a search skip those that cannot move an object."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Container
from typing import NamedTuple

from jvm.debugger.moments import Moment
from jvm.debugger.storage import ObjectTrail, get_collection_count
lazy from jvm.debugger.machine import Machine


class _Collection(NamedTuple):
    tick: int  # the last one before it
    kept_ranges: tuple[range, ...]  # the memory that was in use before it, and that it has not evacuated


class CollectionLog:
    """An evacuation listener. An epoch is a number of completed collections."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._first_epoch = get_collection_count(machine.vm)
        self.collections: list[_Collection] = []  # since `_first_epoch`, up to the latest moment reached
        machine.vm.probes.add_evacuation_listener(self)

    def before_evacuation(self, roots: bytes, evacuated: Container[int]) -> None:
        vm = self._machine.vm
        if get_collection_count(vm) == self._first_epoch + len(self.collections):
            spaces = (range(each.start, each.end) for each in vm.collected_heap.list_used_regions())
            kept_ranges = tuple(each for each in spaces if each and each.start not in evacuated)
            self.collections.append(_Collection(self._machine.tick, kept_ranges))

    def after_evacuation(self, find_new_address: Callable[[int], int]) -> None:
        """Do nothing."""

    def find_epoch(self, moment: Moment) -> int:
        """Return the epoch of `moment`."""
        return self._first_epoch + bisect_left(self.collections, moment.tick, key=lambda each: each.tick)

    def get_tick(self, epoch: int) -> int:
        """Return the last tick before the collection that starts `epoch`."""
        return self.collections[epoch - self._first_epoch - 1].tick

    def extend_trail(self, trail: ObjectTrail) -> None:
        """Extend `trail` backwards over the collections that have certainly not moved its object."""
        epoch = trail.first_collection
        address = trail.find_address(epoch)
        while epoch > self._first_epoch:
            if not any(
                address in each for each in self.collections[epoch - self._first_epoch - 1].kept_ranges
            ):
                break
            epoch -= 1
        trail.prepend(epoch, 0)

    def truncate(self) -> None:
        """Discard the collections after the current moment."""
        del self.collections[get_collection_count(self._machine.vm) - self._first_epoch :]

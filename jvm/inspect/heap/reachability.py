"""A breadth-first trace of the heap, for the shortest path to an object and for the histogram.

It follows what the collectors follow: fields, elements, static fields and the way from an object to its class.
Objects are compressed references here, because the loop runs once for each object of the heap.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import NamedTuple

from asm.memory import CHUNK_SIZE
from jvm.inspect.heap.records import Link, ObjectInfo
from jvm.inspect.metadata.values import find_klass, format_class_name, get_mirror_address, get_object_size
from jvm.oops.klass import InstanceKlass, Klass
from templates.kinds import OBJECT
from templates.layouts.metadata import KlassKind, ReferenceType
from templates.layouts.objects import OOP_SHIFT
lazy from jvm.vm import VM

_CHUNK_SHIFT = CHUNK_SIZE.bit_length() - 1 - OOP_SHIFT


class Reachability(StrEnum):
    """The weakest reference that a path needs, from the strongest."""

    STRONG = auto()
    SOFT = auto()
    WEAK = auto()
    FINAL = auto()  # the object is waiting for its finalizer
    PHANTOM = auto()
    UNREACHABLE = auto()


_LEVELS = {each: Reachability[each.name] for each in ReferenceType if each.name in Reachability.__members__}
SURVIVING_LEVELS = Reachability.STRONG, Reachability.SOFT, Reachability.FINAL  # in a full collection


class RootPath(NamedTuple):
    """A shortest chain of references from a root to `target`, of those with its `reachability`."""

    target: ObjectInfo
    reachability: Reachability
    links: tuple[Link, ...]  # from the root on; empty if it is unreachable
    omitted_count: int = 0  # of the links that a long path lacks, after the first half of `links`


class ClassUsage(NamedTuple):
    class_name: str
    instance_count: int
    size: int  # in bytes, without the objects to which they refer


@dataclass(slots=True)
class _ClassPlan:
    """How to scan the instances of `klass`, and what has been counted of them."""

    klass: Klass
    kind: int  # a KlassKind, which is 0 for a plain instance
    word_offsets: tuple[int, ...]  # of its strong references, in words of 4 bytes
    count: int = 0
    size: int = 0  # of all of them, unless they are plain instances


class HeapTracer:
    def __init__(self, vm: VM) -> None:
        self._vm = vm
        self._plans: dict[int, _ClassPlan] = {}  # by the Klass's address
        self._holders = {0: 0}  # for each object that has been reached, the one from which; 0 for a root
        self._referents: dict[Reachability, list[tuple[int, int]]] = {level: [] for level in Reachability}
        self._committed_chunks: set[int] = set()
        self._referent_offset = vm.globals.referent_offset

    def trace(self, roots: Iterable[int], levels: Sequence[Reachability], target: int = 0) -> Reachability:
        """Trace from the objects at `roots`, and then through the References of each of `levels` in turn.

        Stop at the object at `target`, and return the level that has reached it.
        """
        self._referents[Reachability.STRONG] = [(address >> OOP_SHIFT, 0) for address in roots]
        for count, level in enumerate(levels, 1):
            while queue := self._take_referents(levels[:count]):
                if self._drain(queue, target >> OOP_SHIFT):
                    return level
        return Reachability.UNREACHABLE

    def list_chain(self, target: int) -> list[int]:
        """Return the addresses of the objects from a root to the one at `target`, which has been reached."""
        chain = [target >> OOP_SHIFT]
        while holder := self._holders[chain[-1]]:
            chain.append(holder)
        return [narrow_oop << OOP_SHIFT for narrow_oop in reversed(chain)]

    def list_class_usages(self) -> list[ClassUsage]:
        """Return the counts of the objects that have been traced, the largest total size first."""
        usages = (
            ClassUsage(
                format_class_name(plan.klass),
                plan.count,
                plan.size or plan.count * get_object_size(self._vm, 0, plan.klass),
            )
            for plan in self._plans.values()
        )
        return sorted(usages, key=lambda usage: (-usage.size, usage.class_name))

    def _take_referents(self, levels: Iterable[Reachability]) -> list[int]:
        queue: list[int] = []
        for level in levels:
            for obj, holder in self._referents[level]:
                self._reach((obj,), holder, queue)
            self._referents[level] = []
        return queue

    def _reach(self, objects: Iterable[int], holder: int, queue: list[int]) -> None:
        holders = self._holders
        for obj in objects:
            if obj not in holders:
                holders[obj] = holder
                queue.append(obj)

    def _drain(self, queue: list[int], target: int) -> bool:
        """Scan the objects in `queue`, which grows meanwhile. Return whether `target` is among them."""
        u32, header = self._vm.memory.u32, self._vm.header
        klass_index, klass_mask = header.klass_offset >> 2, header.klass_mask
        holders, plans, chunks = self._holders, self._plans, self._committed_chunks
        for obj in queue:
            # A faulty template can store any number in a field.
            if obj >> _CHUNK_SHIFT not in chunks and not self._add_chunk(obj):
                continue
            index = 2 * obj
            klass_address = u32[index + klass_index] & klass_mask
            if not (plan := plans.get(klass_address) or self._add_plan(klass_address, obj, queue)):
                continue
            if obj == target:
                return True
            plan.count += 1
            for offset in plan.word_offsets:
                if (field := u32[index + offset]) not in holders:
                    holders[field] = obj
                    queue.append(field)
            if plan.kind:
                self._scan_special_object(plan, obj, queue)
        return False

    def _add_chunk(self, obj: int) -> bool:
        if is_committed := self._vm.memory.is_committed(obj << OOP_SHIFT):
            self._committed_chunks.add(obj >> _CHUNK_SHIFT)
        return is_committed

    def _add_plan(self, klass_address: int, obj: int, queue: list[int]) -> _ClassPlan | None:
        """Return the plan for the Klass at `klass_address`, and reach its mirror from its first instance `obj`."""
        if not (klass := find_klass(self._vm, klass_address)):
            return None
        kind = klass.struct.kind
        offsets = klass.layout.oop_offsets if isinstance(klass, InstanceKlass) else []
        weak_offset = self._referent_offset if kind == KlassKind.REFERENCE else 0
        word_offsets = tuple(offset >> 2 for offset in offsets if offset != weak_offset)
        self._plans[klass_address] = plan = _ClassPlan(klass, kind, word_offsets)
        self._reach((get_mirror_address(klass) >> OOP_SHIFT,), obj, queue)
        return plan

    def _scan_special_object(self, plan: _ClassPlan, obj: int, queue: list[int]) -> None:
        """Count the size of the array, mirror or Reference `obj`, and scan what no oop map describes."""
        vm, address = self._vm, obj << OOP_SHIFT
        plan.size += get_object_size(vm, address, plan.klass)
        if plan.kind == KlassKind.OBJ_ARRAY:
            offset, count = vm.header.get_array_base(OBJECT), vm.header.read_length(vm.memory, address)
        elif plan.kind == KlassKind.MIRROR:
            offset = vm.globals.static_fields_offset
            count = vm.header.Mirror(vm.memory, address).static_oop_field_count
        elif plan.kind == KlassKind.REFERENCE:
            offset, count = self._referent_offset, 1
            if level := _LEVELS.get(ReferenceType(plan.klass.struct.reference_type)):
                self._referents[level].append((vm.memory.u32[(address + offset) >> 2], obj))
                return
        else:
            return
        first = (address + offset) >> 2
        self._reach(vm.memory.u32[first : first + count], obj, queue)

"""Explaining an invalid reference that the heap verifier has found: the object that is lost, and what lost it.

Where a flag leaves out a barrier, generated code records the access here instead. The collector never reads these
records.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from jvm.errors import VmFault
from jvm.flags import BARRIER_FLAGS
from jvm.gc.heap_inspection import find_object_start, iterate_reference_slots, read_klass
from jvm.oops.klass import ArrayKlass, InstanceKlass
from templates.address_map import HEAP, REGIONS
from templates.bytecodes import Op
from templates.kinds import OBJECT
from templates.layouts.metadata import KlassKind
from templates.layouts.objects import OBJECT_ALIGNMENT, OOP_SHIFT, Mark
from templates.strategies import Barrier
lazy from jvm.gc.collected_heap import CollectedHeap
lazy from jvm.oops.handles import Handle
lazy from jvm.oops.method import Method
lazy from jvm.oops.universe import Universe
lazy from jvm.runtime.scheduler import Scheduler

_MAX_SEARCHED_FRAMES = 12
_CONSEQUENCES = {
    Barrier.CARD_MARK: "the store's card stayed clean, so the collection did not scan it",
    Barrier.G1_POST: "the store's card reached no remembered set, so the collection did not scan it",
    Barrier.G1_PRE: "the overwritten reference was not logged, so marking did not follow it",
    Barrier.G1_REFERENT: "the loaded referent was not logged, so marking did not follow it",
}


class _Access(NamedTuple):
    barrier: Barrier  # the one that is left out
    # The method and the bci of the access. If it is in the library, those of the program's newest frame may follow.
    positions: tuple[tuple[Method, int], ...]

    @property
    def is_by_program(self) -> bool:
        return any(method.holder.is_user_class for method, _ in self.positions[:1])


class LostObjectReporter:
    def __init__(self, universe: Universe, heap: CollectedHeap, scheduler: Scheduler) -> None:
        self._universe, self._memory = universe, universe.memory
        self._heap, self._scheduler = heap, scheduler
        self._stores: dict[int, _Access] = {}  # the last without a card, by the address that it wrote
        # The first without a SATB entry, by the object that it would log.
        self._unlogged: dict[int, _Access] = {}

    def record_access(self, address: int, size: int, barrier_number: int) -> None:
        """Record that the current thread is accessing the references in the `size` bytes at `address`."""
        frames = list(islice(self._scheduler.current_thread.iterate_frames(), _MAX_SEARCHED_FRAMES))
        program_frames = [frame for frame in frames if frame.method.holder.is_user_class]
        positions = tuple(
            (frame.method, frame.bci) for frame in dict.fromkeys(frames[:1] + program_frames[:1])
        )
        access = _Access(Barrier(barrier_number), positions)
        for slot in range(address, address + size, OBJECT.size):
            if access.barrier in (Barrier.CARD_MARK, Barrier.G1_POST):
                self._stores[slot] = access
            elif target := self._read_reference(slot):
                self._unlogged.setdefault(target, access)

    def forget_unlogged_references(self) -> None:
        """Drop the records of the last marking cycle."""
        self._unlogged.clear()

    def create_fault(self, slot: int) -> VmFault:
        """Return the fault for the invalid reference at `slot`. The memory of dead objects must still be intact."""
        explained_slots = self._explain_slots(slot)
        slot, access = explained_slots[0] if explained_slots else (slot, None)
        lines = [
            f"heap verification failed: {self._describe_slot(slot)} refers to no live object",
            *(f"  slot: {field}" for field in self._describe_holder(slot)),
            f"  lost object: {self._describe_lost_object(self._read_reference(slot))}",
        ]
        if access:
            lines += _format_access(access)
        else:
            lines += (f"  at {frame}" for frame in self._scheduler.current_thread.iterate_frames())
        if len(explained_slots) > 1:
            lines.append(f"  other references that are lost in the same way: {len(explained_slots) - 1}")
        return VmFault("\n".join(lines))

    def _explain_slots(self, slot: int) -> list[tuple[int, _Access]]:
        """Return the invalid slots that recorded accesses explain, the program's first. `slot` is known invalid."""
        target = self._read_reference(slot)
        if self._heap.find_used_region(target):  # it is still there, but marking has missed it
            access = self._find_unlogged_access(target)
            return [(slot, access)] if access else []
        explained_slots = [
            (address, access) for address, access in self._stores.items() if self._is_dangling(address)
        ]
        return sorted(explained_slots, key=lambda pair: not pair[1].is_by_program)

    def _is_dangling(self, slot: int) -> bool:
        """Return whether `slot` is a reference in an object, and points outside the used part of the heap."""
        if not self._heap.find_used_region(slot):
            return False
        target = self._read_reference(slot)
        if not target or self._heap.find_used_region(target):
            return False
        # Another object may have replaced the one written to.
        holder = find_object_start(self._universe, slot)
        return holder is not None and slot in iterate_reference_slots(self._universe, holder)

    def _find_unlogged_access(self, target: int) -> _Access | None:
        """Return an access whose barrier would have logged `target`, or an unmarked object that leads to it."""
        if target in self._unlogged:
            return self._unlogged[target]
        visited: set[int] = set()
        for start, access in self._unlogged.items():
            pending = [start]
            while pending:
                if (address := pending.pop()) == target:
                    return access
                if address and address not in visited and self._heap.is_dead(address):
                    visited.add(address)
                    pending += map(self._read_reference, iterate_reference_slots(self._universe, address))
        return None

    def _read_reference(self, slot: int) -> int:
        """Return the address in `slot`: a field or an element, which is compressed, or a root."""
        return (
            self._memory.u32[slot >> 2] << OOP_SHIFT if HEAP.contains(slot) else self._memory.u64[slot >> 3]
        )

    def _describe_lost_object(self, address: int) -> str:
        universe = self._universe
        try:
            is_readable = not address % OBJECT_ALIGNMENT and self._memory.is_committed(address, 16)
            name = read_klass(universe, address).external_name if is_readable else "unknown"
        except KeyError:
            return f"unknown, at {address:#x}"
        if self._heap.find_used_region(address):
            return f"{name} at {address:#x}, which is reachable but not marked, and would be freed"
        if is_readable and (mark := self._memory.u64[address >> 3]) & Mark.FORWARDED == Mark.FORWARDED:
            new_address = universe.header.decode_forwardee(mark)
            return f"{name} at {address:#x}, which has moved to {new_address:#x} without this reference"
        return f"{name} at {address:#x}, which has been freed"

    def _describe_slot(self, slot: int) -> str:
        regions = (*self._heap.memory_regions, *REGIONS)
        region = self._heap.find_used_region(slot) or next(each for each in regions if each.contains(slot))
        return f"the slot at {slot:#x} ({region.name})"

    def _describe_holder(self, slot: int) -> Iterator[str]:
        """Yield the field or element at `slot`, unless it is a root."""
        if (holder := find_object_start(self._universe, slot)) is not None:
            yield self._describe_field(holder, slot - holder)

    def _describe_field(self, holder: int, offset: int) -> str:
        universe = self._universe
        klass = read_klass(universe, holder)
        if isinstance(klass, ArrayKlass):
            index = (offset - universe.header.get_array_base(OBJECT)) // OBJECT.size
            return f"element {index} of the {klass.external_name} at {holder:#x}"
        is_static = klass.struct.kind == KlassKind.MIRROR and offset >= universe.globals.static_fields_offset
        owner = universe.mirrors.get_klass(Handle(universe.handles, holder)) if is_static else klass
        assert isinstance(owner, InstanceKlass)
        for declaring_class in [owner] if is_static else owner.iterate_superclasses():
            for field in declaring_class.fields.values():
                if field.is_static == is_static and field.offset == offset:
                    name = f"{declaring_class.external_name}.{field.name}"
                    return (
                        f"static field {name}" if is_static else f"field {name} of the object at {holder:#x}"
                    )
        return f"offset {offset} of the {klass.external_name} at {holder:#x}"


def _format_access(access: _Access) -> Iterator[str]:
    noun = "load" if access.barrier is Barrier.G1_REFERENT else "store"
    for index, (method, bci) in enumerate(access.positions):
        prefix = (
            "    on behalf of" if index else f"  lost by the {noun}:{_describe_instruction(method, bci)} in"
        )
        yield f"{prefix} {_describe_position(method, bci)}"
    flag = BARRIER_FLAGS[access.barrier]
    yield f"  cause: -XX:+{flag} left out the {access.barrier.title}"
    yield f"  effect: {_CONSEQUENCES[access.barrier]}"


def _describe_instruction(method: Method, bci: int) -> str:
    """Return a space and the instruction at `bci`, with the member that it names, or "" for a native method."""
    if not method.code:
        return ""
    code = method.code.bytecodes
    op = Op(code[bci])
    if not Op.GETSTATIC <= op <= Op.INVOKEINTERFACE:
        return f" {op.mnemonic}"
    constants = method.holder.file.constants
    member = constants.get_member(int.from_bytes(code[bci + 1 : bci + 3], "big"))
    return f" {op.mnemonic} {constants.get_symbol(member.class_index).replace('/', '.')}.{member.name}"


def _describe_position(method: Method, bci: int) -> str:
    name = f"{method.holder.external_name}.{method.name}"
    if method.is_native:
        return f"{name} (native)"
    line = method.const_method.line_number_at(bci)
    return f"{name}, bci {bci}, line {line}" if line >= 0 else f"{name}, bci {bci}"

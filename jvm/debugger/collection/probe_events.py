"""Turning the registers at a Probe into the event that the collector's code has just completed."""

from __future__ import annotations

from typing import NamedTuple

from asm.cpu import Registers
from jvm.debugger.collection import events
from jvm.debugger.collection.events import CollectorEvent, PromotionCause
from jvm.debugger.collection.roots import RootReader
from jvm.inspect.heap.barrier_tables import get_card_address
from jvm.inspect.heap.objects import ObjectReader
from jvm.inspect.heap.records import ReferenceSlot, SlotKind
from jvm.inspect.heap.spaces import find_g1_heap, find_object_space
from jvm.inspect.metadata.values import read_bits
from templates.address_map import HEAP, REMEMBERED_SETS, SATB_LOG, WEAK_HANDLES
from templates.collector.g1.state import LOG2_REGION_BYTES_PER_REMSET_BYTE
from templates.collector.probes import Probe
from templates.kinds import OBJECT
from templates.layouts.objects import Mark
from templates.strategies import LockingMode
lazy from jvm.oops.klass import Klass
lazy from jvm.vm import VM

PROBES_WITH_OLD_TARGET = (Probe.UPDATE_REFERENCE, Probe.CLEAR_REFERENT, Probe.ADJUST_REFERENCE)


class ProbeHit(NamedTuple):
    probe: Probe
    before: Registers
    after: Registers
    old_target: int  # of the reference at r8, for PROBES_WITH_OLD_TARGET
    follows_copy: bool  # whether the previous probe was COPY


def _is_in_object(address: int) -> bool:
    return HEAP.contains(address) and not SATB_LOG.contains(address)  # G1's logs are in the heap's range


def read_reference(vm: VM, address: int) -> int:
    """Return the target of the reference at `address`, which is compressed if it is in an object."""
    return read_bits(vm, OBJECT, address) if _is_in_object(address) else vm.memory.u64[address >> 3]


class ProbeDecoder:
    """It is valid only until the collector runs on from `hit`."""

    def __init__(self, vm: VM, hit: ProbeHit) -> None:
        self._vm, self._hit, self._objects = vm, hit, ObjectReader(vm)
        self._slot_address, self._holder = hit.before["r8"], hit.after["rbx"]

    @property
    def has_event(self) -> bool:
        """Whether the hit is a step by object. A copy is reported once its reference has been updated."""
        if (
            self._hit.probe is Probe.DIRTY_CARD
        ):  # the code also marks the cards of survivors, which nothing reads
            state = self._vm.collected_heap.collector.state
            return not state.survivor_start <= self._slot_address < state.survivor_end
        return self._hit.probe is not Probe.COPY

    def list_classes(self) -> list[Klass]:
        """Return the classes of the objects that the event is about."""
        hit = self._hit
        match hit.probe:
            case Probe.ENTER_CARD | Probe.MERGE_CARD:
                addresses = []
            case Probe.UPDATE_REFERENCE | Probe.MARK:
                addresses = [hit.before["rax"]]
            case Probe.ADJUST_REFERENCE:
                addresses = [hit.old_target]
            case Probe.CLEAR_REFERENT:
                addresses = [self._holder, hit.old_target]
            case Probe.DIRTY_CARD | Probe.REMEMBER_CARD | Probe.DISCOVER:
                addresses = [self._holder, read_reference(self._vm, self._slot_address)]
            case _:
                addresses = [self._holder]
        return [self._objects.get_klass(address) for address in addresses]

    def create_event(self, *, is_scanning: bool) -> CollectorEvent | None:
        """Return the event, or None. `is_scanning` says that the phase visits objects, and not roots."""
        vm, hit, read_object = self._vm, self._hit, self._objects.read_object
        if not self.has_event:
            return None
        match hit.probe:
            case Probe.TAKE_OBJECT:
                return events.ObjectScanStarted(read_object(self._holder))
            case Probe.ENTER_CARD:
                start, end = hit.before["rax"], hit.before["rdx"]
                return events.CardScanStarted(
                    get_card_address(start), start, end, self._get_space_name(start)
                )
            case Probe.MERGE_CARD:
                return events.CardMerged(hit.before["rsi"], self._get_merged_region_name())
            case Probe.FORWARD:
                return events.ObjectForwarded(read_object(self._holder), hit.before["rdi"])
            case Probe.RESTORE_MARK:
                return events.ObjectMoveStarted(read_object(self._holder), hit.before["rdi"])
            case Probe.CLEAR_REFERENT:
                return events.ReferentCleared(read_object(self._holder), read_object(hit.old_target))

        slot, target = self._read_slot(is_scanning), read_reference(vm, self._slot_address)
        match hit.probe:
            case Probe.ADJUST_REFERENCE:
                return events.ReferenceAdjusted(slot, read_object(hit.old_target), target)
            case Probe.DISCOVER:
                return events.ReferenceDiscovered(read_object(self._holder), read_object(target))
            case Probe.MARK:
                return events.ObjectMarked(slot, read_object(target))
            case Probe.DIRTY_CARD:
                return events.CardDirtied(get_card_address(slot.address), slot, read_object(target))
            case Probe.REMEMBER_CARD:
                return events.CardRemembered(get_card_address(slot.address), slot, read_object(target))
        if target == hit.old_target:
            return events.EvacuationFailed(slot, read_object(target))
        if hit.follows_copy:
            return self._create_copy_event(slot, target)
        return events.ReferenceUpdated(slot, read_object(target), hit.old_target)

    def _read_slot(self, is_scanning: bool) -> ReferenceSlot:
        address = self._slot_address
        if _is_in_object(address):
            return self._objects.read_slot(self._holder, address)
        if is_scanning and WEAK_HANDLES.contains(address):
            return ReferenceSlot(SlotKind.KLASS, address, holder=self._objects.read_object(self._holder))
        return RootReader(self._vm).read_slot(address)

    def _get_space_name(self, address: int) -> str:
        space = find_object_space(self._vm, address)
        assert space
        return space.name

    def _get_merged_region_name(self) -> str:
        """Return the name of the region in whose remembered set rbx points."""
        heap = find_g1_heap(self._vm)
        assert heap
        heap_offset = self._hit.before["rbx"] - REMEMBERED_SETS.start << LOG2_REGION_BYTES_PER_REMSET_BYTE
        return heap.regions.all[heap_offset // heap.regions.region_size].name

    def _create_copy_event(self, slot: ReferenceSlot, address: int) -> events.ObjectCopied:
        vm, from_address = self._vm, self._hit.old_target
        state, strategies = vm.collected_heap.collector.state, vm.strategies
        copy, from_space = self._objects.read_object(address), self._get_space_name(from_address)
        mark = vm.memory.u64[address >> 3]
        if strategies.locking_mode is LockingMode.LEGACY:
            is_displaced = not mark & Mark.UNLOCKED
        else:
            is_displaced = bool(mark & Mark.MONITOR) and not strategies.uses_monitor_table
        age = mark >> Mark.AGE_SHIFT & Mark.AGE_MASK
        causes = {
            None: copy.space.startswith("survivor"),
            PromotionCause.OLD: from_space.startswith("old"),
            PromotionCause.FULL: not vm.options.use_g1_gc and state.is_full,
            PromotionCause.LOCKED: is_displaced,
            PromotionCause.AGE: age << Mark.AGE_SHIFT >= state.tenuring_threshold,
        }
        cause = next((cause for cause, applies in causes.items() if applies), PromotionCause.OVERFLOW)
        return events.ObjectCopied(slot, copy, from_address, from_space, None if is_displaced else age, cause)

"""The part of a session that steps through a collection and inspects the heap. No query changes the guest."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from itertools import islice, pairwise

from jvm.debugger.collection.roots import REGISTER_ROOT, RootReader
from jvm.debugger.collection.watcher import Goal, StepUnit
from jvm.debugger.errors import DebuggerError
from jvm.debugger.machine import Halt, Machine
from jvm.debugger.names import NameResolver
from jvm.debugger.snapshot import Frame, Snapshot
from jvm.debugger.stepper import Stepper
from jvm.debugger.values import Value
from jvm.inspect.heap.barrier_tables import BarrierTableReader, Card, CardTable, MarkingState, RememberedSet
from jvm.inspect.heap.heap_map import HeapMap, read_heap_map
from jvm.inspect.heap.objects import ObjectReader
from jvm.inspect.heap.reachability import SURVIVING_LEVELS, ClassUsage, HeapTracer, Reachability, RootPath
from jvm.inspect.heap.records import Link, ObjectInfo, ReferenceSlot, SlotKind
from jvm.inspect.heap.spaces import find_g1_heap, is_compacting, is_evacuating
from jvm.inspect.metadata.values import describe_object, find_object_klass, get_mirror_address
from jvm.oops.klass import InstanceKlass
lazy from jvm.gc.g1.heap import G1Heap

DEFAULT_LIMIT = 20
_PATH_LEVELS = tuple(level for level in Reachability if level is not Reachability.UNREACHABLE)


class HeapSession(ABC):
    """Each `limit` is the largest number of entries to describe. An `expression` may also be an address."""

    _machine: Machine
    _stepper: Stepper
    names: NameResolver

    @property
    @abstractmethod
    def snapshot(self) -> Snapshot: ...

    @abstractmethod
    def get_frame(self, frame_id: int) -> Frame: ...

    @abstractmethod
    def evaluate(self, expression: str, frame: Frame | None = None) -> Value: ...

    @abstractmethod
    def _require_running(self) -> None: ...

    @abstractmethod
    def _repeat_move(self, move: Callable[[], None], count: int = 1) -> Snapshot: ...

    # Steps

    def step_phase(self, count: int = 1) -> Snapshot:
        """Run through `count` phases of this collection, or to its end. Outside one, run to the start of the next."""
        return self._repeat_move(partial(self._stepper.step_collector, Goal(StepUnit.PHASE)), count)

    def step_object(self, count: int = 1, class_name: str = "") -> Snapshot:
        """Like `step_phase`, but by events: all of them, or those about instances of `class_name`.

        The last is `snapshot.collection.event`, and each earlier one has a snapshot in `history`.
        """
        self._require_running()
        name = self.names.resolve_class_name(class_name) if class_name else None
        if name and not name.files:
            raise DebuggerError(f"no class is called {class_name}{self.names.suggest_class(class_name)}")
        goal, first_snapshot = Goal(StepUnit.OBJECT, name.pattern if name else None), self.snapshot

        def step() -> None:
            if self.snapshot is not first_snapshot and (status := self.snapshot.collection) and status.event:
                self._stepper.notes.append(status.event.description)
            self._stepper.step_collector(goal)

        return self._repeat_move(step, count)

    # What needs a consistent heap

    def require_readable_heap(self) -> None:
        """Raise DebuggerError if no reference can be followed now."""
        if self._machine.halt is not Halt.EXIT and is_compacting(self._machine.vm):
            raise DebuggerError(
                "the heap is being compacted, so no object can be read; `stepp 9` goes to the end"
            )

    def _require_stationary_objects(self, subject: str) -> None:
        self.require_readable_heap()
        if self._machine.halt is not Halt.EXIT and is_evacuating(self._machine.vm):
            raise DebuggerError(
                f"{subject} is not available while objects are being copied; `stepp 9` goes to the end"
            )

    def _require_no_collection(self, subject: str) -> None:
        if self._stepper.collector.is_inside:
            raise DebuggerError(f"{subject} is not available inside a collection; `stepp 9` goes to its end")

    # Objects

    def read_heap(self) -> HeapMap:
        """Return the spaces or regions."""
        self._require_running()
        return read_heap_map(self._machine.vm)

    def read_object(self, expression: str, frame_id: int | None = None) -> ObjectInfo:
        """Return the size, space and color of the object `expression` of `frame_id`, or of the innermost frame."""
        self._require_running()
        self.require_readable_heap()
        vm, value = (
            self._machine.vm,
            self.evaluate(expression, self.get_frame(frame_id) if frame_id else None),
        )
        if obj := ObjectReader(vm).find_object(value.require_bits()):
            return obj
        text = describe_object(vm, value.bits) if value.type == "A" else f"of the type {value.type_name}"
        raise DebuggerError(f"{expression} is no object, but {text if value.type else hex(value.bits)}")

    def _find_roots(self) -> tuple[RootReader, dict[int, int]]:
        """Return a reader for the roots, and the object to which each one refers, by the root's address."""
        machine, vm = self._machine, self._machine.vm
        frame = self.snapshot.frame if machine.registers else None
        reader = RootReader(vm, frame)
        roots = {address: vm.memory.u64[address >> 3] for address in reader.iterate_addresses()}
        has_cached_reference = frame and any(
            slot.name == "rax" and slot.type == "ref" for slot in frame.operands
        )
        if has_cached_reference or machine.halt is Halt.INSTRUCTION:
            roots[REGISTER_ROOT] = machine.registers["rax"]
        return reader, {address: obj for address, obj in roots.items() if find_object_klass(vm, obj)}

    def list_roots(self, limit: int | None = None) -> list[Link]:
        """Return the strong roots that are not null: those in frames, then in threads, and then the handles."""
        self._require_running()
        self.require_readable_heap()
        (reader, roots), objects = self._find_roots(), ObjectReader(self._machine.vm)
        return [
            Link(reader.read_slot(address), objects.read_object(obj))
            for address, obj in islice(roots.items(), limit)
        ]

    def find_path(self, expression: str, frame_id: int | None = None, limit: int = DEFAULT_LIMIT) -> RootPath:
        """Return a shortest chain from a root to the object `expression`. A path through a Reference comes last.

        The static fields of a class that is never unloaded count as roots.
        """
        self._require_stationary_objects("a path")
        vm, target = self._machine.vm, self.read_object(expression, frame_id)
        (reader, roots), objects, tracer = self._find_roots(), ObjectReader(vm), HeapTracer(vm)
        mirrors = sorted(
            get_mirror_address(klass)
            for klass in vm.klass_at.values()
            if isinstance(klass, InstanceKlass) and klass.is_user_class and klass.loader.is_builtin
            if not klass.is_hidden
        )
        reachability = tracer.trace([*mirrors, *roots.values()], _PATH_LEVELS, target.address)
        if reachability is Reachability.UNREACHABLE:
            return RootPath(target, reachability, ())
        chain = tracer.list_chain(target.address)
        omitted_count = max(len(chain) - (limit := max(limit, 4)), 0)
        pairs = list(pairwise(chain[: limit // 2]))
        pairs += pairwise(chain[min(limit // 2, len(chain)) - 1 + omitted_count :])
        links = [objects.read_link(*pair) for pair in pairs]
        if chain[0] not in mirrors:
            root = reader.read_slot(next(address for address, obj in roots.items() if obj == chain[0]))
        else:
            root = ReferenceSlot(SlotKind.PERMANENT_CLASS, 0)
        links.insert(0, Link(root, objects.read_object(chain[0])))
        starts_at_static = chain[0] in mirrors and links[1:] and links[1].slot.kind is SlotKind.STATIC
        return RootPath(target, reachability, tuple(links[1:] if starts_at_static else links), omitted_count)

    def count_objects(self) -> list[ClassUsage]:
        """Return the objects that a full collection would keep now, by class, the largest total size first."""
        self._require_running()
        self._require_stationary_objects("a histogram")
        tracer = HeapTracer(self._machine.vm)
        tracer.trace(self._find_roots()[1].values(), SURVIVING_LEVELS)
        return tracer.list_class_usages()

    # The barriers' tables

    def _create_table_reader(self) -> BarrierTableReader:
        self._require_running()
        self.require_readable_heap()
        return BarrierTableReader(self._machine.vm)

    def _require_g1(self, explanation: str) -> G1Heap:
        if not (heap := find_g1_heap(self._machine.vm)):
            raise DebuggerError(f"{explanation}; -XX:+UseG1GC selects G1")
        return heap

    def read_card_table(self, limit: int = DEFAULT_LIMIT) -> CardTable:
        """Return the dirty cards of the old generation, and G1's queues of them."""
        return self._create_table_reader().read_card_table(limit)

    def list_cards(
        self, expression: str, frame_id: int | None = None, limit: int = DEFAULT_LIMIT
    ) -> list[Card]:
        """Return the cards that cover the object `expression`."""
        return self._create_table_reader().list_object_cards(self.read_object(expression, frame_id), limit)

    def list_remembered_sets(
        self, region_index: int | None = None, limit: int = DEFAULT_LIMIT
    ) -> list[RememberedSet]:
        """Return the remembered set of G1's region `region_index`, or those of all regions in use."""
        reader = self._create_table_reader()
        heap = self._require_g1("Serial has no remembered set but its card table, which `cards` shows")
        sets = [
            reader.read_remembered_set(heap.regions.all[space.region_index], space.name, limit)
            for space in self.read_heap().spaces
            if space.region_index is not None and region_index in (None, space.region_index)
        ]
        if region_index is not None and not sets:
            raise DebuggerError(f"no object starts in region {region_index}; `heap` lists those in use")
        return sets

    def read_marking_state(self, limit: int = DEFAULT_LIMIT) -> MarkingState:
        """Return G1's SATB queues and gray objects."""
        reader = self._create_table_reader()
        return reader.read_marking_state(
            self._require_g1("Serial does not mark, so it has no SATB queues"), limit
        )

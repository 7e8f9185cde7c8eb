"""Convert snapshots to a trace, in which each step lists only the fields that change and each value is stored once."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from asm.codelet import Codelet
from asm.cpu import REGISTER_NAMES
from asm.listing_text import render_listing
from asm.syntax import Syntax
from jvm.debugger.code_map import get_listing_lines
from jvm.debugger.session import Session, TraceLevel
from jvm.debugger.snapshot import Bytecode, Frame, Position, Slot, Snapshot
from jvm.inspect.text import create_plain_span, format_count
from jvm.web.document import serialize_row
from jvm.web.trace import objects
from jvm.web.trace.glossary import build_glossary
from jvm.web.trace.lifecycle import LifecycleRecorder
from templates.bytecodes import Op
from templates.entry_formats.format import Entry

FORMAT, VERSION = "hotplate-trace", 1
_FRAME_FIELDS = (
    "method",
    "callers",
    "fp",
    "bci",
    "bytecodes",
    "locals",
    "fixed",
    "operands",
    "entry",
    "entry_struct",
    "objects",
)
_REGISTERS = tuple(name for name in REGISTER_NAMES if name != "rip")  # the position includes rip
FIELDS = ("begins", "notes", "thread", "position", *_FRAME_FIELDS, *_REGISTERS)
_FIELD_INDEXES = {name: number for number, name in enumerate(FIELDS)}
_MAX_CALLER_COUNT = 8

Trace = dict[str, Any]


def record_trace(session: Session, title: str, level: TraceLevel, syntax: Syntax, max_steps: int) -> Trace:
    """Run `session` to its first stop or for `max_steps` steps of `level`, and return the trace."""
    recorder = _Recorder(session, syntax)
    session.vm.events.listeners.append(lifecycle := LifecycleRecorder(lambda: len(recorder.steps)))
    for snapshot, memory_version in session.trace_incrementally(level):
        if snapshot.events or len(recorder.steps) == max_steps:
            break
        recorder.add_step(snapshot, memory_version)
    location = f", before {snapshot.frame.source_location}" if snapshot.frame else ""
    reason = (
        snapshot.reason
        or f"The trace was cut after {format_count(max_steps, 'step')} (--max-steps){location}"
    )
    return {
        "format": FORMAT,
        "version": VERSION,
        "title": title,
        "model": session.vm.strategies.model,
        "level": level,
        "end": {"reason": f"{reason}.", "exit_status": snapshot.exit_status},
        "fields": FIELDS,
        "values": recorder.values,
        "steps": recorder.steps,
        "codelets": recorder.codelets,
        "life_cycle": lifecycle.list_entries(),
        "glossary": build_glossary(session.vm.strategies, recorder.opcodes),
    }


class _Recorder:
    def __init__(self, session: Session, syntax: Syntax) -> None:
        self._session, self._syntax, self._objects = session, syntax, objects.ObjectDescriber(session.vm)
        self.values: list[Hashable] = [None]
        self.steps: list[list[int]] = []
        self.codelets: list[dict[str, object]] = []
        self.opcodes: set[Op] = set()

        self._indexes: dict[Hashable, int] = {None: 0}  # into `values`
        self._indexes_by_source: dict[Hashable, int] = {}  # the same, by what a value was made from
        # For values too long to hash at every step.
        self._indexes_by_identity: dict[int, tuple[object, int]] = {}
        self._codelet_numbers: dict[Codelet, int] = {}
        self._state = [0] * len(FIELDS)
        self._previous_snapshot = Snapshot("", (), "", (), False, None, ())
        self._previous_bytecode_frame: Frame | None = None
        self._references_key: object = None
        self._memory_version = 0
        self._entry: Entry | None = None

    def _intern(self, value: Hashable) -> int:
        """Return the index of `value` in `values`, adding it if it is new."""
        if (index := self._indexes.get(value)) is None:
            index = self._indexes[value] = len(self.values)
            self.values.append(value)
        return index

    def _intern_list(self, items: Iterable[Hashable]) -> int:
        return self._intern(tuple([self._intern(item) for item in items]))

    def _set_field(self, name: str, index: int) -> None:
        if self._state[number := _FIELD_INDEXES[name]] != index:
            self._state[number] = index
            self.steps[-1] += number, index

    def add_step(self, snapshot: Snapshot, memory_version: int) -> None:
        self._memory_version = memory_version
        previous, self._previous_snapshot = self._previous_snapshot, snapshot
        self.steps.append([])
        self._set_field("begins", self._intern(self._get_begun_unit(snapshot)))
        self._set_field("notes", self._intern(snapshot.notes))
        self._set_field("thread", self._intern(snapshot.thread))
        self._set_field("position", self._intern_position(snapshot.position) if snapshot.position else 0)
        if not snapshot.frame:
            self._references_key = None
            for name in _FRAME_FIELDS:
                self._set_field(name, 0)
        elif snapshot.frame is not previous.frame:
            self._add_frame(snapshot.frame, previous.frame)
        for number, register in enumerate(snapshot.registers):
            if register.name != "rip" and (not previous.registers or register != previous.registers[number]):
                # A value that an earlier template has left would only make the trace longer.
                self._set_field(
                    register.name,
                    self._intern((hex(register.bits), register.meaning)) if register.meaning else 0,
                )

    def _get_begun_unit(self, snapshot: Snapshot) -> str:
        """Return the largest unit that begins at `snapshot`: "instruction", "bytecode" or "line"."""
        frame, previous = snapshot.frame, self._previous_bytecode_frame
        if not (frame and snapshot.position and snapshot.position.is_at_entry):
            return "instruction"
        self._previous_bytecode_frame = frame
        is_same_line = previous and (previous.id, previous.line) == (frame.id, frame.line)
        return (
            "bytecode"
            if previous and is_same_line and frame.line >= 0 and frame.bci > previous.bci
            else "line"
        )

    def _intern_position(self, position: Position) -> int:
        if position not in self._indexes_by_source:
            if (codelet := position.codelet) not in self._codelet_numbers:
                self._codelet_numbers[codelet] = len(self.codelets)
                listing = render_listing(get_listing_lines(codelet, self._syntax))
                rows = [serialize_row([create_plain_span(" "), *row] if row else []) for row in listing]
                self.codelets.append({"name": codelet.name, "rows": rows})
            jump = {None: "", True: "will jump", False: "will not jump"}[position.will_jump]
            value = self._codelet_numbers[codelet], f"{position.rip:#010x}", position.title, jump
            self._indexes_by_source[position] = self._intern(value)
        return self._indexes_by_source[position]

    def _add_frame(self, frame: Frame, previous: Frame | None) -> None:
        is_same_activation = previous is not None and previous.id == frame.id
        if not is_same_activation:
            self._entry = None
            self._set_field(
                "method",
                self._intern((frame.method, frame.descriptor, frame.source_file, self._intern_source(frame))),
            )
            self._set_field("fp", self._intern(hex(frame.fp)))
            callers = self._session.list_caller_locations(frame, _MAX_CALLER_COUNT + 1)
            if len(callers) > _MAX_CALLER_COUNT:
                callers[-1] = "..."
            self._set_field("callers", self._intern(tuple(callers)))
        self._set_field("bci", self._intern(frame.bci))
        self._set_field("bytecodes", self._intern_bytecodes(frame.bytecodes))
        for name in ("locals", "fixed", "operands"):
            if not is_same_activation or getattr(frame, name) != getattr(previous, name):
                self._set_field(
                    name, self._intern_list(_serialize_slot(slot, frame.fp) for slot in getattr(frame, name))
                )
        self._add_references(frame)

    def _intern_source(self, frame: Frame) -> int:
        if id(frame.source) not in self._indexes_by_identity:
            self._indexes_by_identity[id(frame.source)] = frame.source, self._intern(frame.source)
        return self._indexes_by_identity[id(frame.source)][1]

    def _intern_bytecodes(self, bytecodes: tuple[Bytecode, ...]) -> int:
        if id(bytecodes) not in self._indexes_by_identity:
            ops = [Op(bytecode.code[0]) for bytecode in bytecodes]
            self.opcodes.update(ops, (op.java_code for op in ops))
            self._indexes_by_identity[id(bytecodes)] = (
                bytecodes,
                self._intern_list(map(_serialize_bytecode, bytecodes, ops, strict=True)),
            )
        return self._indexes_by_identity[id(bytecodes)][1]

    def _add_references(self, frame: Frame) -> None:
        """Record the cache entry and the objects that `frame` uses."""
        # An entry stays in view after its bytecode, or a step by bytecodes would never show it being filled in.
        method = self._session.get_method(frame)
        if frame.bytecode and (used_entry := objects.find_cache_entry(method, frame.bytecode)):
            self._entry = used_entry
        klass, entry = method.holder, self._entry
        slots = *frame.locals, *frame.operands
        roots = list(dict.fromkeys(filter(None, map(objects.get_referenced_address, slots))))
        if (
            key := (self._memory_version, frame.method, entry and entry.address, roots)
        ) == self._references_key:
            return
        self._references_key = key
        self._set_field("entry", self._intern(entry and self._objects.describe_cache_entry(klass, entry)))
        self._set_field("entry_struct", self._intern(entry and entry.LAYOUT.__name__))
        # The operands matter most, so a frame with many references omits some of its locals.
        roots = [objects.find_statics_mirror(klass, entry), *roots[1 - objects.MAX_OBJECT_COUNT :]]
        self._set_field(
            "objects", self._intern(tuple(map(self._intern_object, self._objects.describe_reachable(roots))))
        )

    def _intern_object(self, heap_object: objects.HeapObject) -> int:
        if heap_object not in self._indexes_by_source:
            fields = self._intern_list(
                (*field[:-1], _format_reference(field.target)) for field in heap_object.fields
            )
            self._indexes_by_source[heap_object] = self._intern(
                (hex(heap_object.address), heap_object.name, heap_object.size, fields)
            )
        return self._indexes_by_source[heap_object]


def _format_reference(address: int) -> str:
    return hex(address) if address else ""


def _serialize_slot(slot: Slot, fp: int) -> Hashable:
    location = f"rbp{slot.address - fp:+}" if slot.address else slot.name
    name = slot.name if slot.address else ""
    return (
        slot.index,
        location,
        slot.type,
        name,
        slot.text,
        hex(slot.bits),
        _format_reference(objects.get_referenced_address(slot)),
    )


def _serialize_bytecode(bytecode: Bytecode, op: Op) -> Hashable:
    code = bytecode.code[:8].hex(" ") + (" ..." if len(bytecode.code) > 8 else "")
    meaning, original_mnemonic = bytecode.short_meaning, "" if op.java_code is op else op.java_code.mnemonic
    return bytecode.bci, bytecode.line, code, bytecode.mnemonic, bytecode.operands, meaning, original_mnemonic

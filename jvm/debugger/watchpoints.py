"""The kinds of watchpoint: on a field of all objects, and on a static, one object's field, an element or a local."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from jvm.classfile.instructions import Instruction
from jvm.classfile.parser import ClassFile, MemberInfo
from jvm.debugger.addresses import format_method_name
from jvm.debugger.breakpoints import Breakpoint, HitContext
from jvm.debugger.capture import find_innermost_frame
from jvm.debugger.dead_locals import STALE_BIT
from jvm.debugger.intrinsic_calls import decode_method
from jvm.debugger.java_scope import DeclaredField, JavaScope
from jvm.debugger.machine import Machine
from jvm.debugger.names import ClassPattern, JavaClass, NameResolver, to_dotted_name
from jvm.debugger.slot_types import get_slot_types, is_store
from jvm.debugger.stop_events import FieldRead, FieldWrite, StopEvent, ValueChanged
from jvm.debugger.storage import (
    ElementLocation,
    FieldLocation,
    LocalLocation,
    Location,
    ObjectFollower,
    StaticLocation,
    is_allocated,
)
from jvm.debugger.store_filters import ELEMENT_STORES, StoreForm, StoreKey, WatchedCell
from jvm.debugger.template_state import get_tos_register
from jvm.debugger.values import Value, make_value
from jvm.inspect.metadata import find_object_klass, get_instructions
from jvm.inspect.metadata.values import get_mirror_address, read_bits
from jvm.inspect.text import escape_unprintable
from jvm.oops.field import Field
from jvm.oops.klass import InstanceKlass, Klass
from jvm.oops.method import Method
from jvm.runtime.frames import JavaFrame, walk_frames
from jvm.runtime.threads import JavaThread
from templates.bytecodes import Op
from templates.kinds import BOOLEAN, KIND_OF, OBJECT, VTOS
from templates.layouts.metadata import ClassState
from templates.layouts.objects import OOP_SHIFT

_CALLS = range(Op.INVOKEVIRTUAL, Op.INVOKEDYNAMIC + 1)


class Write(NamedTuple):
    old: Value | None  # None if the variable does not exist yet
    new: Value
    writer: str = ""  # what has made the write; empty if the next bytecode is about to make it
    caller: str = ""


class FieldAccesses(NamedTuple):
    """Selects the bytecodes in `ops` that access the field `name` which `holder` declares."""

    holder: ClassPattern
    name: str
    ops: tuple[Op, ...]

    def find_bcis(self, names: NameResolver, accessor: JavaClass, method: MemberInfo) -> Iterator[int]:
        constants = accessor.file.constants
        if self.name.isascii() and self.name.encode() not in constants.data:
            return
        for bci, instruction in decode_method(accessor.file, method).items():
            if (
                instruction.op in self.ops
                and (member := constants.get_member(instruction.operands[0])).name == self.name
            ):
                field = self.resolve_field(names, accessor, instruction)
                holder = constants.get_class_name(member.class_index)
                if field:
                    holder = field.holder.klass.name if field.holder.klass else field.holder.file.name
                if self.holder.matches(holder):
                    yield bci

    def resolve_field(
        self, names: NameResolver, accessor: JavaClass, instruction: Instruction
    ) -> DeclaredField | None:
        """Return the field that `instruction` of `accessor` names, or None if its class is unknown."""
        constants = accessor.file.constants
        class_name = constants.get_class_name(constants.get_member(instruction.operands[0]).class_index)
        named = names.find_exact_class(class_name, accessor)
        return next(iter(JavaScope(names, None).list_fields(named, self.name)), None) if named else None


def _read_store_operands(machine: Machine, descriptor: str) -> tuple[Value, int, int]:
    """Return the value of type `descriptor` that the next bytecode stores, and the two operands below it."""
    kind, registers, u64 = KIND_OF[descriptor[0]], machine.registers, machine.vm.memory.u64
    below = registers["rsp"] >> 3
    if machine.entry_state is VTOS:
        bits, below = u64[below], below + kind.slots
    else:
        bits = registers[get_tos_register(descriptor)]
    if kind is not OBJECT:
        bits %= 2 if kind is BOOLEAN else 1 << 8 * kind.size
    return make_value(descriptor, bits), u64[below], u64[below + 1]


class Watchpoint(Breakpoint):
    """A breakpoint on the accesses of a variable."""

    noun = "Watchpoint"

    def __init__(self, subject: str, verb: str = "writes to") -> None:
        super().__init__(f"{verb} {subject}")
        self._subject = escape_unprintable(subject)

    def __getstate__(self) -> dict[str, Any]:
        """Omit the attributes that `attach` sets, whose names start with `_live_`."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_live_")}

    def attach(self, machine: Machine, names: NameResolver) -> None:
        self._live_machine, self._live_names = machine, names
        self._live_writes: list[Write] = []  # at this halt

    def is_hit_at_bytecode(self, method: Method, bci: int, *, is_at_site: bool) -> bool:
        self._live_writes = list(self._find_writes(method, bci, is_at_site))
        return bool(self._live_writes)

    def _find_writes(self, method: Method, bci: int, is_at_site: bool) -> Iterator[Write]:
        raise NotImplementedError

    def get_variables(self) -> dict[str, Value]:
        return {
            name: value
            for write in self._live_writes
            for name, value in (("$old", write.old), ("$new", write.new))
            if value
        }

    def create_events(self, context: HitContext) -> Iterator[StopEvent]:
        name = self._subject.rpartition(".")[2]
        for write in self._live_writes:
            old = context.variables.convert_value(name, write.old) if write.old else None
            new = context.variables.convert_value(name, write.new)
            if old and write.writer:
                yield ValueChanged(self.number, self._subject, old, new, write.writer, write.caller)
            else:
                yield FieldWrite(self.number, self._subject, old, new)


class ReadWatchpoint(Watchpoint):
    """Stops at the instructions that read the field, of any object."""

    def __init__(self, holder: ClassPattern, name: str) -> None:
        super().__init__(f"{holder.text}.{name}", "reads of")
        self.accesses = FieldAccesses(holder, name, (Op.GETSTATIC, Op.GETFIELD))

    def find_bcis(self, method: Method) -> Iterator[int]:
        return self.accesses.find_bcis(self._live_names, JavaClass.from_klass(method.holder), method.info)

    def has_site_in(self, names: NameResolver, file: ClassFile, method: MemberInfo) -> bool:
        return any(True for _ in self.accesses.find_bcis(names, JavaClass(file), method))

    def is_hit_at_bytecode(self, method: Method, bci: int, *, is_at_site: bool) -> bool:
        return is_at_site

    def create_events(self, context: HitContext) -> Iterator[StopEvent]:
        yield FieldRead(self.number, self._subject)


class HeapWatchpoint(Watchpoint):
    """Also remembers a variable in the heap, and so notices a change that no store bytecode has made."""

    def attach(self, machine: Machine, names: NameResolver) -> None:
        super().attach(machine, names)
        self._live_last_value: Value | None = None
        self._live_is_unread = False  # whether it exists, but its value is not known yet
        self._live_announced_bits: int | None = (
            None  # of a store that has been reported, but not seen complete
        )

    def _locate(self) -> tuple[int, int, str] | None:
        """Return the address of the object, the variable's offset and its descriptor, or None if they are unknown."""
        raise NotImplementedError

    def _can_be_in(self, klass: Klass) -> bool:
        """Return whether an object of `klass` has the variable. In a run that differs, another may have its address."""
        return True

    def _read_value(self) -> Value | None:
        """Return the variable's value, or None if it does not exist now."""
        vm, located = self._live_machine.vm, self._locate()
        klass = find_object_klass(vm, located[0]) if located and is_allocated(vm, located[0]) else None
        if not located or not klass or not self._can_be_in(klass):
            return None
        address, offset, descriptor = located
        return make_value(descriptor, read_bits(vm, KIND_OF[descriptor[0]], address + offset))

    def synchronize(self) -> None:
        self._live_last_value = self._read_value()

    def find_cell(self) -> WatchedCell | None:
        if not (located := self._locate()):
            return None
        address, kind = located[0] + located[1], KIND_OF[located[2][0]]
        if not self._live_machine.vm.memory.is_committed(address):
            return None
        value = self._live_last_value
        bits = value.bits if value else read_bits(self._live_machine.vm, kind, address)
        return WatchedCell(address, kind.size, bits >> OOP_SHIFT if kind is OBJECT else bits)

    def after_evacuation(self, find_new_address: Callable[[int], int]) -> None:
        if (value := self._live_last_value) and value.type == "A":
            self._live_last_value = value._replace(bits=value.bits and find_new_address(value.bits))
            if self._live_announced_bits:
                self._live_announced_bits = find_new_address(self._live_announced_bits)

    def _find_writes(self, method: Method, bci: int, is_at_site: bool) -> Iterator[Write]:
        last_value, value = self._live_last_value, self._read_value()
        self._live_last_value = value
        if self._live_is_unread:
            last_value, self._live_is_unread = value, False
        if value and value.bits == self._live_announced_bits:
            self._live_announced_bits = None
        elif value and value.bits != (last_value.bits if last_value else 0):
            yield Write(last_value or value._replace(bits=0), value, *self._describe_writer())
        if write := self._find_store(method, bci, is_at_site):
            self._live_announced_bits = write.new.bits
            self._live_machine.traps.traps_next_bytecode = True  # to see the store complete
            yield write

    def _find_store(self, method: Method, bci: int, is_at_site: bool) -> Write | None:
        """Return the write that the bytecode at `bci` of `method` is about to make to the variable, or None."""
        raise NotImplementedError

    def _describe_writer(self) -> tuple[str, str]:
        """Return the callee whose return has revealed the change, and the innermost call of a user class around it."""
        machine = self._live_machine
        fp, bcp = machine.traps.dynamic_site or (machine.registers["rbp"], machine.registers["r13"])
        frame = JavaFrame(machine.vm.universe, fp, 0)
        method, bci = frame.method, bcp - frame.method.const_method.code_base
        constants = method.holder.file.constants
        call = next((each for each in get_instructions(method).values() if each.end == bci), None)
        writer = "the VM"
        if call and call.op in _CALLS and call.op is not Op.INVOKEDYNAMIC:
            member = constants.get_member(
                decode_method(method.holder.file, method.info)[call.bci].operands[0]
            )
            writer = f"{to_dotted_name(constants.get_class_name(member.class_index))}.{member.name}"
        user_frame = next((each for each in walk_frames(frame) if each.method.holder.is_user_class), frame)
        caller = "" if user_frame is frame else f"{format_method_name(user_frame.method)}@{user_frame.bci}"
        return escape_unprintable(writer), caller


class ClassFieldWatchpoint(HeapWatchpoint):
    """Stops at the instructions that write the field, of any object, and at any other change if it is static."""

    def __init__(self, subject: str, holder: ClassPattern, name: str) -> None:
        super().__init__(subject)
        self.accesses = FieldAccesses(holder, name, (Op.PUTSTATIC, Op.PUTFIELD))

    def attach(self, machine: Machine, names: NameResolver) -> None:
        super().attach(machine, names)
        self._live_static: Field | None = None
        self._live_mirror = 0
        for klass in names.list_loaded_classes():
            self.handle_linked_class(klass)

    def handle_linked_class(self, klass: InstanceKlass) -> bool:
        if (
            self._live_mirror
            or klass.state < ClassState.LINKED
            or not self.accesses.holder.matches(klass.name)
        ):
            return False
        statics = (
            each for each in klass.fields.values() if each.name == self.accesses.name and each.is_static
        )
        self._live_static = next(statics, None)
        self._live_mirror = get_mirror_address(klass) if self._live_static else 0
        self.synchronize()
        return True

    def after_evacuation(self, find_new_address: Callable[[int], int]) -> None:
        super().after_evacuation(find_new_address)
        self._live_mirror = self._live_mirror and find_new_address(self._live_mirror)

    def _locate(self) -> tuple[int, int, str] | None:
        field = self._live_static
        return (self._live_mirror, field.offset, field.descriptor) if field and self._live_mirror else None

    def find_bcis(self, method: Method) -> Iterator[int]:
        return self.accesses.find_bcis(self._live_names, JavaClass.from_klass(method.holder), method.info)

    def has_site_in(self, names: NameResolver, file: ClassFile, method: MemberInfo) -> bool:
        return any(True for _ in self.accesses.find_bcis(names, JavaClass(file), method))

    def _find_store(self, method: Method, bci: int, is_at_site: bool) -> Write | None:
        if not is_at_site:
            return None
        instruction = decode_method(method.holder.file, method.info)[bci]
        descriptor = method.holder.file.constants.get_member(instruction.operands[0]).descriptor
        new_value, address, _ = _read_store_operands(self._live_machine, descriptor)
        declared = self.accesses.resolve_field(
            self._live_names, JavaClass.from_klass(method.holder), instruction
        )
        holder = declared.holder.klass if declared else None
        field = holder.fields.get((self.accesses.name, descriptor)) if holder else None
        if field and field.is_static:
            address = get_mirror_address(field.holder)
        if not field or not address:
            return Write(None, new_value)
        old_bits = read_bits(self._live_machine.vm, field.kind, address + field.offset)
        return Write(make_value(descriptor, old_bits), new_value)


class ObjectWatchpoint(HeapWatchpoint):
    """Watches a variable in one object, wherever the collector moves that."""

    uses_filter = True

    def __init__(self, subject: str, location: FieldLocation | ElementLocation) -> None:
        super().__init__(subject)
        self.location = location

    def attach(self, machine: Machine, names: NameResolver) -> None:
        super().attach(machine, names)
        self._live_object = ObjectFollower(machine.vm, self.location.trail)
        self.synchronize()

    def before_evacuation(self) -> None:
        self._live_object.before_evacuation()

    def after_evacuation(self, find_new_address: Callable[[int], int]) -> None:
        super().after_evacuation(find_new_address)
        was_known = bool(self._live_object.address)
        self._live_object.after_evacuation(find_new_address)
        if not was_known and self._live_object.address:
            # It cannot be read yet, because G1's full collection moves objects only after this call.
            self._live_is_unread = not self._was_allocated_later()

    def _was_allocated_later(self) -> bool:
        """Return whether the object's address, which has just become known, holds no object yet."""
        trail = self.location.trail
        return trail.is_complete and self._live_object.address == trail.find_address(trail.first_collection)

    def _locate(self) -> tuple[int, int, str] | None:
        address = self._live_object.address
        return (address, self.location.offset, self.location.descriptor) if address else None


class ObjectFieldWatchpoint(ObjectWatchpoint):
    def __init__(self, subject: str, location: FieldLocation) -> None:
        super().__init__(subject, location)
        holder = ClassPattern(location.holder, (location.holder,))
        self.accesses = FieldAccesses(holder, location.name, (Op.PUTFIELD,))

    def _can_be_in(self, klass: Klass) -> bool:
        return any(each.name == self.accesses.holder.text for each in klass.iterate_superclasses())

    def find_bcis(self, method: Method) -> Iterator[int]:
        return self.accesses.find_bcis(self._live_names, JavaClass.from_klass(method.holder), method.info)

    def list_store_keys(self, bcps: list[int]) -> list[StoreKey]:
        address = self._live_object.address
        return [StoreKey(StoreForm.FIELD, address, bcp) for bcp in bcps if address]

    def _find_store(self, method: Method, bci: int, is_at_site: bool) -> Write | None:
        if not is_at_site or not self._live_last_value:
            return None
        new_value, receiver, _ = _read_store_operands(self._live_machine, self.location.descriptor)
        return Write(self._live_last_value, new_value) if receiver == self._live_object.address else None


class ElementWatchpoint(ObjectWatchpoint):
    location: ElementLocation

    def _can_be_in(self, klass: Klass) -> bool:
        return klass.descriptor == f"[{self.location.descriptor}"

    def list_store_keys(self, bcps: list[int]) -> list[StoreKey]:
        address = self._live_object.address
        return [StoreKey(StoreForm.ELEMENT, address, self.location.index)] if address else []

    def _find_store(self, method: Method, bci: int, is_at_site: bool) -> Write | None:
        descriptor, opcode = self.location.descriptor, self._live_machine.registers["rbx"]
        letter = "L" if descriptor[0] == "[" else descriptor[0].replace("Z", "B")
        if opcode != ELEMENT_STORES["IJFDLBCS".index(letter)] or not self._live_last_value:
            return None
        new_value, index, array = _read_store_operands(self._live_machine, descriptor)
        is_target = (array, index % (1 << 32)) == (self._live_object.address, self.location.index)
        return Write(self._live_last_value, new_value) if is_target else None


class LocalWatchpoint(Watchpoint):
    """Watches a local of the activation that is at its frame's address when it is attached, or else of the next one."""

    uses_filter = True

    def __init__(self, subject: str, location: LocalLocation) -> None:
        super().__init__(subject)
        self.location = location
        self.matches_any_activation = False  # of the method, at that address

    def attach(self, machine: Machine, names: NameResolver) -> None:
        super().attach(machine, names)
        frames = (
            frame for thread in machine.vm.scheduler.threads.values() for frame in self._list_frames(thread)
        )
        is_live = any(frame.fp == self.location.fp and self._is_method(frame.method) for frame in frames)
        self._live_frame_id = machine.frame_ids.get_id(self.location.fp) if is_live else 0
        self._live_has_returned = False

    def _list_frames(self, thread: JavaThread) -> Iterator[JavaFrame]:
        vm, registers = self._live_machine.vm, self._live_machine.registers
        return (
            walk_frames(find_innermost_frame(vm, registers))
            if thread is vm.thread
            else thread.iterate_frames()
        )

    def _is_method(self, method: Method) -> bool:
        return (method.holder.name, *method.key) == self.location.method

    def _is_in_scope(self, method: Method, bci: int) -> bool:
        """Return whether the slot holds the watched variable at `bci`, and not another one that reuses it."""
        types, (descriptor, _, _, slot, name) = get_slot_types(method), self.location
        if name and (variable := types.get_variables(bci).get(slot)):
            return (variable.name, variable.descriptor) == (name, descriptor)
        slot_type = "A" if descriptor[0] in "L[" else "I" if descriptor in "ZBCS" else descriptor
        return not name and types.get_types(bci).locals[slot] == slot_type

    def find_bcis(self, method: Method) -> Iterator[int]:
        for bci, instruction in (
            get_slot_types(method).instructions.items() if self._is_method(method) else ()
        ):
            is_write = (is_store(instruction) or instruction.op is Op.IINC) and instruction.operands[
                0
            ] == self.location.slot
            if is_write and (
                self._is_in_scope(method, instruction.end)
                or (self.location.name and self._is_in_scope(method, bci))
            ):
                yield bci

    def list_store_keys(self, bcps: list[int]) -> list[StoreKey]:
        return [
            StoreKey(StoreForm.LOCAL, self.location.fp, bcp) for bcp in bcps if not self._live_has_returned
        ]

    def _find_writes(self, method: Method, bci: int, is_at_site: bool) -> Iterator[Write]:
        machine, (descriptor, _, fp, *_) = self._live_machine, self.location
        if not is_at_site or machine.registers["rbp"] != fp:
            return
        if not self.matches_any_activation:
            self._live_frame_id = self._live_frame_id or machine.frame_ids.get_id(fp)
            self._live_has_returned = not machine.frame_ids.has_id(fp, self._live_frame_id)
            if self._live_has_returned:
                return
        kind, instruction = KIND_OF[descriptor[0]], get_slot_types(method).instructions[bci]
        bits = machine.vm.memory.u64[self.location.find_address(machine.vm) >> 3] % (
            1 << (64 if kind is OBJECT else 8 * kind.size)
        )
        has_value = self._is_in_scope(method, bci) and not (kind is OBJECT and bits & STALE_BIT)
        if instruction.op is Op.IINC:
            new_value = make_value(descriptor, (bits + instruction.operands[1]) % (1 << 32))
        else:
            new_value = _read_store_operands(machine, descriptor)[0]
        yield Write(make_value(descriptor, bits) if has_value else None, new_value)


def create_location_watchpoint(subject: str, location: Location) -> Watchpoint:
    """Create a watchpoint on writes to `location`, which its events call `subject`."""
    match location:
        case StaticLocation():
            return ClassFieldWatchpoint(
                subject, ClassPattern(location.holder, (location.holder,)), location.name
            )
        case FieldLocation():
            return ObjectFieldWatchpoint(subject, location)
        case ElementLocation():
            return ElementWatchpoint(subject, location)
        case LocalLocation():
            return LocalWatchpoint(subject, location)

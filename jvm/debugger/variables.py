"""Values that a front end can expand on demand, one level of fields or one range of elements at a time."""

from __future__ import annotations

from collections import Counter
from itertools import islice
from typing import NamedTuple

from jvm.classfile.descriptors import format_type_name
from jvm.debugger.errors import DebuggerError
from jvm.debugger.ids import ObjectIds
from jvm.debugger.values import Value, read_slot_value
from jvm.inspect.heap.spaces import is_compacting
from jvm.inspect.metadata import describe_value, find_object_klass
from jvm.inspect.metadata.containers import Contents, read_contents
from jvm.inspect.metadata.contents_text import MAX_SUMMARY_ENTRIES, describe_contents
from jvm.inspect.metadata.heap_objects import HeapObject
from jvm.inspect.metadata.objects import get_instance_fields, get_static_fields
from jvm.inspect.metadata.values import find_mirrored_klass, format_class_name, is_mirror, read_bits
from jvm.inspect.text import escape_unprintable
from jvm.oops.field import Field
from jvm.oops.klass import ArrayKlass, InstanceKlass, Klass
from jvm.runtime.values import from_slot
from templates.kinds import KIND_OF, OBJECT, Kind
lazy from jvm.debugger.addresses import AddressDescriber
lazy from jvm.debugger.snapshot import Slot
lazy from jvm.vm import VM


class Variable(NamedTuple):
    """A named value, as it was when it was read. It holds none of its fields or elements."""

    name: str
    type: str  # an object's own class, and otherwise the declared type; empty if it is unknown
    text: str
    value: bool | int | float | None = None  # of a primitive or an address; a char is its code
    object_id: int | None = None  # None unless it refers to an object
    length: int | None = None  # of an array, a collection or a map


class VariableReader:
    """Reads guest memory directly: it creates no handle, allocates nothing and loads no class."""

    def __init__(self, vm: VM, addresses: AddressDescriber) -> None:
        self._vm, self._addresses = vm, addresses
        self.object_ids = ObjectIds(vm)
        vm.probes.add_evacuation_listener(self.object_ids)

    def create_variable(self, name: str, kind: Kind, bits: int, declared_type: str = "") -> Variable:
        """Create the variable `name` from the `bits` of a value of `kind`. A null has `declared_type`."""
        vm, text = self._vm, describe_value(self._vm, kind, bits)
        if kind is not OBJECT:
            return Variable(name, kind.name, text, from_slot(vm.universe, kind, bits % (1 << 64)))
        if not (klass := find_object_klass(vm, bits)):
            return Variable(name, declared_type, text)
        length = vm.header.read_length(vm.memory, bits) if isinstance(klass, ArrayKlass) else None
        if contents := read_contents(HeapObject(vm, bits, klass)):
            length = contents.size
        text = describe_contents(vm, bits, MAX_SUMMARY_ENTRIES) or text
        return Variable(name, format_class_name(klass), text, None, self.object_ids.get_id(bits), length)

    def convert_value(self, name: str, value: Value) -> Variable:
        """Create the variable `name` from the `value` of an expression."""
        declared_type = escape_unprintable(format_type_name(value.declared)) if value.declared else ""
        if value.constant_text:
            return Variable(name, declared_type, value.constant_text)
        if value.type in KIND_OF:
            return self.create_variable(name, KIND_OF[value.type], value.bits)
        if value.type == "A" or find_object_klass(self._vm, value.bits):
            return self.create_variable(name, OBJECT, value.bits, declared_type)
        text = (
            str(value.bits) if value.is_constant else self._addresses.describe_value(value.type, value.bits)
        )
        return Variable(name, "", text, value.bits)

    def convert_slot(self, name: str, slot: Slot) -> Variable:
        """Create the variable `name` from a `slot` that was captured at the current stop."""
        if value := read_slot_value(slot):
            return self.convert_value(name, value)
        return Variable(name, slot.type, slot.text)

    def read_field(self, field: Field, address: int) -> Variable:
        """Read `field` of the object at `address`, which for a static field is its holder's mirror."""
        bits = read_bits(self._vm, field.kind, address + field.offset)
        return self.create_variable(
            escape_unprintable(field.name),
            field.kind,
            bits,
            escape_unprintable(format_type_name(field.descriptor)),
        )

    def read_object(self, object_id: int) -> Variable:
        return self.create_variable("", OBJECT, self._find_object(object_id)[0])

    def list_fields(self, object_id: int) -> list[Variable]:
        """Return the fields of the object `object_id` by offset. A mirror's start with the static fields.

        Fields that share a name are qualified by their classes.
        """
        address, klass = self._find_object(object_id)
        fields = get_instance_fields(klass)
        if is_mirror(klass) and isinstance(mirrored := find_mirrored_klass(self._vm, address), InstanceKlass):
            fields = get_static_fields(mirrored) + fields
        name_counts = Counter(field.name for field in fields)
        variables = []
        for field in fields:
            variable = self.read_field(field, address)
            if name_counts[field.name] > 1:
                variable = variable._replace(name=f"{format_class_name(field.holder)}.{variable.name}")
            variables.append(variable)
        return variables

    def list_elements(self, object_id: int, start: int, count: int) -> list[Variable]:
        """Return at most `count` elements of the array or collection `object_id`, from the index `start`.

        Those of a map are its values, which are named by their keys.
        """
        address, klass = self._find_object(object_id)
        if start < 0 or count < 0:
            raise DebuggerError(f"start and count must not be negative, but are {start} and {count}")
        if not isinstance(klass, ArrayKlass):
            is_map = self._read_contents(object_id).is_map
            return [
                value._replace(name=f"[{key.text if is_map else index}]")
                for index, (key, value) in enumerate(self.list_entries(object_id, start, count), start)
            ]
        vm, kind, element_type = self._vm, klass.element_kind, format_class_name(klass.component)
        return [
            self.create_variable(
                f"[{index}]",
                kind,
                read_bits(vm, kind, address + vm.header.get_element_offset(kind, index)),
                element_type,
            )
            for index in range(start, min(start + count, vm.header.read_length(vm.memory, address)))
        ]

    def list_entries(self, object_id: int, start: int, count: int) -> list[tuple[Variable, Variable]]:
        """Return at most `count` keys and values of the map `object_id`, from the index `start`."""
        entries = islice(self._read_contents(object_id).iterate_entries(max(start, 0)), max(count, 0))
        return [
            (self.create_variable("key", OBJECT, key), self.create_variable("value", OBJECT, value))
            for key, value in entries
        ]

    def _read_contents(self, object_id: int) -> Contents:
        address, klass = self._find_object(object_id)
        if not (contents := read_contents(HeapObject(self._vm, address, klass))):
            name = format_class_name(klass)
            raise DebuggerError(
                f"object {object_id} is a {name}, which is not an array, a collection or a map"
            )
        return contents

    def _find_object(self, object_id: int) -> tuple[int, Klass]:
        if is_compacting(self._vm):
            raise DebuggerError(f"object {object_id} cannot be read while the heap is being compacted")
        address = self.object_ids.find_address(object_id)
        if address is None or not (klass := find_object_klass(self._vm, address)):
            raise DebuggerError(f"there is no object {object_id}; it may have been collected")
        return address, klass

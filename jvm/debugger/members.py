"""Read the fields and elements that an expression selects."""

from __future__ import annotations

from jvm.debugger.errors import DebuggerError, format_suggestion
from jvm.debugger.java_scope import DeclaredField, JavaScope
from jvm.debugger.names import JavaClass, format_choices
from jvm.debugger.slot_types import UNKNOWN
from jvm.debugger.storage import (
    ElementLocation,
    FieldLocation,
    ObjectTrail,
    StaticLocation,
    get_collection_count,
)
from jvm.debugger.values import Value, make_string, make_value
from jvm.inspect.metadata import find_object_klass
from jvm.inspect.metadata.heap_objects import to_code_units
from jvm.inspect.metadata.objects import get_instance_fields, get_static_fields
from jvm.inspect.metadata.values import find_mirrored_klass, get_mirror_address, is_mirror, read_bits
from jvm.oops.field import Field
from jvm.oops.klass import ArrayKlass, InstanceKlass, Klass
from templates.kinds import KIND_OF
from templates.layouts.metadata import ClassState
lazy from jvm.debugger.session import Session


class MemberReader:
    def __init__(self, session: Session, scope: JavaScope) -> None:
        self._session, self._vm, self._scope = session, session.vm, scope

    def select_field(self, target: Value, name: str) -> Value | None:
        """Read the field `name` of `target`, or return None.

        The declared type of `target` is searched first, and then the object's own class.
        """
        klass = find_object_klass(self._vm, target.require_bits()) if target.type in ("A", UNKNOWN) else None
        declared = self._find_declared_class(target)
        field = self._scope.find_field(declared, name) if declared else None
        if isinstance(klass, InstanceKlass) and (field is None or target.is_erased):
            candidates = self._scope.list_fields(JavaClass.from_klass(klass), name)
            if declared and len(candidates) > 1:
                choices = format_choices(each.external_name for each in candidates)
                raise DebuggerError(
                    f"{name} could be {choices}; choose one with a cast, as in ((Class) x).{name}"
                )
            field = self._scope.find_field(JavaClass.from_klass(klass), name)
        if field:
            return self.read_field(field, target)._replace(is_erased=field.has_type_variable)
        return self._read_vm_field(target.bits, klass, name) if klass else None

    def _find_declared_class(self, value: Value) -> JavaClass | None:
        if not value.declared.startswith("L"):
            return None
        name, klass = value.declared[1:-1], find_object_klass(self._vm, value.bits)
        referrer = JavaClass.from_klass(klass) if isinstance(klass, InstanceKlass) else None
        return self._session.names.find_exact_class(name, referrer or next(iter(self._scope.enclosing), None))

    def _read_vm_field(self, address: int, klass: Klass, name: str) -> Value | None:
        """Read `name` from an object's header, its injected fields or, for a mirror, the static fields."""
        if isinstance(klass, ArrayKlass) and name == "length":
            return Value("I", self._vm.header.read_length(self._vm.memory, address))
        fields = get_instance_fields(klass)
        if is_mirror(klass) and isinstance(mirrored := find_mirrored_klass(self._vm, address), InstanceKlass):
            fields += get_static_fields(mirrored)
        if field := next((field for field in fields if field.name == name), None):
            return self._read_variable(field, address)
        header = {"mark": self._vm.header.Oop(self._vm.memory, address).mark, "klass": klass.address}
        return Value(UNKNOWN, header[name]) if name in header else None

    def create_missing_field_error(self, target: Value, name: str) -> DebuggerError:
        klass = find_object_klass(self._vm, target.bits)
        known_names = [field.name for field in get_instance_fields(klass)] if klass else []
        return DebuggerError(
            f"{self.describe(target)} has no field {name}{format_suggestion(name, known_names)}"
        )

    def read_field(self, field: DeclaredField, target: Value) -> Value:
        """Read `field` of `target`. A static field ignores `target`, which may then be null."""
        if field.is_static:
            return self.read_static(field)
        klass = find_object_klass(self._vm, target.bits)
        for holder in klass.iterate_superclasses() if klass else ():
            if holder.file.name == field.holder.file.name:
                return self._read_variable(holder.fields[field.info.name, field.info.descriptor], target.bits)
        raise DebuggerError(f"{self.describe(target)} has no field {field.info.name}")

    def read_static(self, field: DeclaredField) -> Value:
        """Read the static `field`.

        javac inlines constants, so their class may never be linked; they are then read from the class file.
        """
        (file, klass), descriptor = field.holder, field.info.descriptor
        if (index := field.constant_index) and not (klass and klass.state >= ClassState.LINKED):
            if descriptor[0] == "L":
                return make_string(to_code_units(file.constants.get_symbol(index)), is_constant=True)
            return Value(descriptor, file.constants.get_bits(index), is_constant=True)
        klass = field.holder.require_loaded()
        if not (mirror := get_mirror_address(klass)):
            raise DebuggerError(f"{klass.external_name} has no mirror yet, and so no static fields")
        value = self._read_variable(klass.fields[field.info.name, descriptor], mirror)._replace(
            is_constant=bool(index)
        )
        if not index and klass.state < ClassState.BEING_INITIALIZED:
            return value._replace(note=f"{klass.external_name} is not initialised yet")
        return value

    def read_element(self, array: Value, index: int) -> Value:
        """Read element `index` of `array`. Raise DebuggerError if it is not an array or `index` is out of bounds."""
        klass = find_object_klass(self._vm, array.require_bits()) if array.type in ("A", UNKNOWN) else None
        if not isinstance(klass, ArrayKlass):
            raise DebuggerError(f"{self.describe(array)} is not an array")
        length = self._vm.header.read_length(self._vm.memory, array.bits)
        if not 0 <= index < length:
            raise DebuggerError(f"index {index} is out of bounds for length {length}")
        descriptor = array.declared[1:] if array.declared.startswith("[") else klass.component.descriptor
        offset = self._vm.header.get_element_offset(klass.element_kind, index)
        location = ElementLocation(klass.component.descriptor, self._create_trail(array.bits), offset, index)
        return self._read_value(descriptor, array.bits + offset)._replace(
            is_erased=array.is_erased, location=location
        )

    def _create_trail(self, address: int) -> ObjectTrail:
        return ObjectTrail(address, get_collection_count(self._vm))

    def _read_variable(self, field: Field, address: int) -> Value:
        """Read `field` of the object at `address`, which for a static field is its holder's mirror."""
        location_type = StaticLocation if field.is_static else FieldLocation
        trail = self._create_trail(address)
        location = location_type(field.descriptor, trail, field.offset, field.holder.name, field.name)
        return self._read_value(field.descriptor, address + field.offset)._replace(location=location)

    def _read_value(self, descriptor: str, address: int) -> Value:
        return make_value(descriptor, read_bits(self._vm, KIND_OF[descriptor[0]], address))

    def describe(self, value: Value) -> str:
        return value.constant_text or self._session.addresses.describe_value(value.type, value.bits)

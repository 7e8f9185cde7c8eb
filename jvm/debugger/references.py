"""What operators need to know about references: unboxing, string conversion, identity and subtyping."""

from __future__ import annotations

import re

from jvm.debugger.errors import DebuggerError
from jvm.debugger.values import STRING_DESCRIPTOR, Value, to_integer
from jvm.inspect.heap.spaces import find_original
from jvm.inspect.metadata import describe_value
from jvm.inspect.metadata.heap_objects import HeapObject, find_object
from jvm.inspect.metadata.values import format_class_name
from jvm.oops.java_classes import BOXES
from jvm.oops.klass import ArrayKlass, InstanceKlass, Klass
from templates.kinds import KIND_OF
lazy from jvm.vm import VM

BOXED_TYPES = {f"L{name};": kind.descriptor for kind, name in BOXES.items()}  # by the box's descriptor


def find_value_object(vm: VM, value: Value) -> HeapObject | None:
    """Return the object that `value` refers to, or None."""
    return find_object(vm, value.bits) if value.type not in KIND_OF else None


def is_null(value: Value) -> bool:
    return value.type == "A" and not value.bits and value.string is None


def unbox(vm: VM, value: Value) -> Value:
    """Return the primitive in the box `value`, or `value` itself if it is no box. Raise DebuggerError for null."""
    if value.type != "A":
        return value
    if (box := find_object(vm, value.bits)) and (kind := box.boxed_kind):
        return Value(kind.descriptor, box.read_bits("value"))
    if is_null(value) and value.declared in BOXED_TYPES:
        raise DebuggerError("cannot unbox null: Java would throw NullPointerException")
    return value


def read_string(vm: VM, value: Value) -> str | None:
    """Return the code units of `value`, or None unless it is a String."""
    string = find_object(vm, value.bits) if value.type == "A" else None
    return string.read_text() if string and string.klass.descriptor == STRING_DESCRIPTOR else value.string


def is_string(vm: VM, value: Value) -> bool:
    """Return whether + concatenates if `value` is an operand."""
    return value.declared == STRING_DESCRIPTOR or read_string(vm, value) is not None


def find_method_holder(target: HeapObject, name: str, descriptor: str = "") -> InstanceKlass | None:
    """Return the nearest class of `target` that declares a method `name` whose descriptor starts with `descriptor`."""
    for klass in target.klass.iterate_superclasses():
        if any(each.name == name and each.descriptor.startswith(descriptor) for each in klass.file.methods):
            return klass
    return None


def convert_to_string(vm: VM, value: Value) -> str:
    """Return what String.valueOf would. Raise DebuggerError if that needs Java code."""
    if is_null(value):
        return "null"
    if (value := unbox(vm, value)).type in KIND_OF:
        return (
            chr(to_integer(value))
            if value.type == "C"
            else describe_value(vm, KIND_OF[value.type], value.bits)
        )
    if value.string is not None:
        return value.string
    if not (target := find_value_object(vm, value)):
        return str(to_integer(value))
    if (holder := find_method_holder(target, "toString", "()")) and holder.name == "java/lang/Enum":
        target = target.find_field_object("name") or target
    if (text := target.read_text()) is None:
        raise DebuggerError(
            f"cannot call {format_class_name(target.klass)}.toString(), because evaluation runs no Java code"
        )
    return text


def find_interned_address(vm: VM, text: str) -> int:
    """Return the address of the interned String with the code units `text`, or 0."""
    key = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
    slot = vm.strings.get_interned_slots().get(key)
    return vm.memory.u64[slot >> 3] if slot else 0


def is_same_reference(vm: VM, left: Value, right: Value) -> bool:
    """Return `left == right` for references. A String constant is interned, and any other new String is unique."""
    if left.string is None and right.string is None:
        return find_original(vm, left.bits) == find_original(vm, right.bits)
    new, other = (left, right) if left.string is not None else (right, left)
    if not new.is_constant or new.string != read_string(vm, other):
        return False
    return other.is_constant or (
        other.string is None
        and find_original(vm, other.bits) == find_original(vm, find_interned_address(vm, new.string or ""))
    )


def is_assignable(klass: Klass, descriptor: str) -> bool:
    """Return whether `klass` is a subtype of `descriptor`. This compares names, since that class need not be loaded."""
    if descriptor[0] == "[":
        return isinstance(klass, ArrayKlass) and is_assignable(klass.component, descriptor[1:])
    supertypes = (klass, *klass.primary_supers, *klass.secondary_supers)
    return any(re.sub(r"\+0x\w+;$", ";", each.descriptor) == descriptor for each in supertypes)


def get_boot_class(vm: VM, name: str) -> InstanceKlass | None:
    """Return the class of the boot loader with the internal name `name` if it is loaded, without loading it."""
    klasses = (each for each in vm.klass_at.values() if each.name == name and each.loader.is_boot)
    return next((each for each in klasses if isinstance(each, InstanceKlass)), None)


def find_value_klass(vm: VM, value: Value) -> Klass | None:
    """Return the class of the object that `value` refers to, or would refer to if it were allocated."""
    if value.string is not None:
        return get_boot_class(vm, "java/lang/String")
    return target.klass if (target := find_value_object(vm, value)) else None

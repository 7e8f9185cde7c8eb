"""The natives of java.lang.reflect."""

from __future__ import annotations

from typing import Any

from jvm.classfile.descriptors import MAX_DIMENSIONS
from jvm.jdk.native_registry import Natives
from jvm.jdk.reflection import check_constant, get_field, get_method, unbox, widen
from jvm.oops.handles import Handle
from jvm.oops.java_classes import box_primitive
from jvm.oops.klass import ArrayKlass, Klass
from jvm.throwables import (
    ArrayIndexOutOfBoundsException,
    IllegalArgumentException,
    NegativeArraySizeException,
)
from jvm.vm import VM
from templates.kinds import OBJECT, PRIMITIVES, VOID, Kind
from templates.layouts.metadata import Tag

arrays = Natives("java/lang/reflect/Array")
executables = Natives("java/lang/reflect/Executable")
fields = Natives("java/lang/reflect/Field")


def _check_array_access(array: Handle, index: int | None = None, *, require_primitive: bool = False) -> Kind:
    """Return the element kind of `array`, after checking that it is an array and that `index` is in bounds.

    With `require_primitive`, also check that its elements are primitive. Raise the exception that HotSpot throws.
    """
    klass = array.klass
    if not isinstance(klass, ArrayKlass):
        raise IllegalArgumentException("Argument is not an array")
    if require_primitive and klass.element_kind is OBJECT:
        raise IllegalArgumentException("Argument is not an array of primitive type")
    if index is not None and not 0 <= index < array.length:
        raise ArrayIndexOutOfBoundsException()
    return klass.element_kind


@arrays("getLength(Ljava/lang/Object;)I")
def get_length(vm: VM, array: Handle) -> int:
    _check_array_access(array)
    return array.length


@arrays("get(Ljava/lang/Object;I)Ljava/lang/Object;")
def get(vm: VM, array: Handle, index: int) -> Any:
    kind = _check_array_access(array, index)
    return array[index] if kind is OBJECT else box_primitive(vm.universe, kind, array[index])


@arrays("set(Ljava/lang/Object;ILjava/lang/Object;)V")
def set_(vm: VM, array: Handle, index: int, value: Handle | None) -> None:
    kind = _check_array_access(array, index)
    if kind is OBJECT and value and not value.klass.is_subtype_of(array.array_klass.component):
        raise IllegalArgumentException("array element type mismatch")
    array[index] = value if kind is OBJECT else unbox(value, kind)


def _declare_typed_accessors(kind: Kind) -> None:
    @arrays(f"get{kind.name.title()}(Ljava/lang/Object;I){kind.descriptor}")
    def get_typed(vm: VM, array: Handle, index: int) -> Any:
        element_kind = _check_array_access(array, index, require_primitive=True)
        return widen(array[index], element_kind, kind)

    @arrays(f"set{kind.name.title()}(Ljava/lang/Object;I{kind.descriptor})V")
    def set_typed(vm: VM, array: Handle, index: int, value: float) -> None:
        array[index] = widen(value, kind, _check_array_access(array, index, require_primitive=True))


for _kind in PRIMITIVES:
    _declare_typed_accessors(_kind)


def _new_array(vm: VM, component: Klass, lengths: list[int]) -> Handle:
    for length in lengths:
        if length < 0:
            raise NegativeArraySizeException(str(length))
    if component.kind is VOID or not 0 < len(lengths) <= MAX_DIMENSIONS - component.name.count("["):
        raise IllegalArgumentException()
    klass = component.get_array_klass()
    for _ in lengths[1:]:
        klass = klass.get_array_klass()
    return vm.heap.new_multi_array(klass, lengths)


@arrays("newArray(Ljava/lang/Class;I)Ljava/lang/Object;")
def new_array(vm: VM, component: Klass, length: int) -> Handle:
    return _new_array(vm, component, [length])


@arrays("multiNewArray(Ljava/lang/Class;[I)Ljava/lang/Object;")
def multi_new_array(vm: VM, component: Klass, lengths: Handle) -> Handle:
    return _new_array(vm, component, lengths.read_elements())


@executables("getParameters0()[Ljava/lang/reflect/Parameter;")
def get_parameters(vm: VM, executable: Handle) -> list[Handle] | None:
    attributes = get_method(vm, executable).attributes
    if "MethodParameters" not in attributes:
        return None
    parameter_class, rows = (
        vm.load_boot_class("java/lang/reflect/Parameter"),
        attributes.read_rows("MethodParameters", 2, count_size=1),
    )
    for name_index, _ in rows:
        if name_index:
            check_constant(attributes.constants, name_index, Tag.UTF8)
    return [
        parameter_class.construct_instance(
            "(Ljava/lang/String;I",
            attributes.constants.get_utf8(name_index) if name_index else None,
            flags,
            executable,
            index,
        )
        for index, (name_index, flags) in enumerate(rows)
    ]


@executables("getTypeAnnotationBytes0()[B")
def get_method_type_annotations(vm: VM, executable: Handle) -> bytes | None:
    return get_method(vm, executable).attributes.find_content("RuntimeVisibleTypeAnnotations")


@fields("getTypeAnnotationBytes0()[B")
def get_field_type_annotations(vm: VM, field: Handle) -> bytes | None:
    return get_field(vm, field).attributes.find_content("RuntimeVisibleTypeAnnotations")

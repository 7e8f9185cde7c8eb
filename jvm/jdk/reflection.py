"""Creation of the objects of java.lang.reflect, and reflective calls."""

from __future__ import annotations

from typing import Any

from jvm.classfile.attributes import Attributes, RecordComponent
from jvm.classfile.symbols import VmSymbols
from jvm.oops.field import Field
from jvm.oops.handles import Handle
from jvm.oops.java_classes import box_primitive, get_boxed_kind, register_box_klass
from jvm.oops.klass import InstanceKlass, Klass
from jvm.oops.method import Method
from jvm.throwables import IllegalArgumentException, InvocationTargetException, JavaError, Thrown
from templates.kinds import OBJECT, VOID, Kind, can_widen
lazy from jvm.classfile.constants import Constants
lazy from jvm.vm import VM
lazy from templates.layouts.metadata import Tag

FIELD_MODIFIERS, METHOD_MODIFIERS = 0x50DF, 0x1DFF


def _new_member(
    vm: VM, class_name: str, holder: InstanceKlass, attributes: Attributes, **fields: object
) -> Handle:
    """Allocate a java.lang.reflect.`class_name` for a member of `holder`, and set `fields` without a constructor."""
    klass = vm.load_boot_class(f"java/lang/reflect/{class_name}")
    klass.initialize()
    obj = vm.heap.new_instance(klass)
    obj["clazz"] = holder
    if signature := attributes.read_symbol("Signature"):
        fields["signature"] = vm.strings.intern(signature) if class_name == "RecordComponent" else signature
    fields["annotations"] = attributes.find_content("RuntimeVisibleAnnotations")
    for name, value in fields.items():
        if value is not None:  # most values are None, and a new object's fields are already null
            obj[name] = value
    return obj


def _resolve_type(vm: VM, holder: InstanceKlass, descriptor: str) -> Klass:
    return vm.dictionary.resolve_descriptor(descriptor, holder.loader)


def new_field(vm: VM, field: Field) -> Handle:
    """Return a new java.lang.reflect.Field for `field`."""
    holder = field.holder
    return _new_member(
        vm,
        "Field",
        holder,
        field.attributes,
        slot=field.index,
        name=vm.strings.intern(field.name),
        type=_resolve_type(vm, holder, field.descriptor),
        modifiers=field.access_flags & FIELD_MODIFIERS,
        trustedFinal=field.is_trusted_final,
    )


def new_executable(vm: VM, method: Method) -> Handle:
    """Return a new java.lang.reflect.Method or Constructor for `method`."""
    holder, attributes = method.holder, method.attributes
    class_class = vm.load_boot_class(VmSymbols.CLASS)
    obj = _new_member(
        vm,
        "Constructor" if method.is_constructor else "Method",
        holder,
        attributes,
        slot=method.index,
        modifiers=method.access_flags & METHOD_MODIFIERS,
        parameterTypes=vm.heap.new_array_of(
            class_class, [_resolve_type(vm, holder, p) for p in method.signature.parameters]
        ),
        exceptionTypes=vm.heap.new_array_of(
            class_class, [holder.constants.klass_at(i) for i in attributes.read_indexes("Exceptions")]
        ),
        parameterAnnotations=attributes.find_content("RuntimeVisibleParameterAnnotations"),
    )
    if not method.is_constructor:
        obj["name"] = vm.strings.intern(method.name)
        obj["returnType"] = _resolve_type(vm, holder, method.signature.result)
        if (default := attributes.find_content("AnnotationDefault")) is not None:
            obj["annotationDefault"] = default
    return obj


def new_record_component(vm: VM, holder: InstanceKlass, component: RecordComponent) -> Handle:
    """Return a new java.lang.reflect.RecordComponent for `component` of the record `holder`."""
    accessor = holder.methods.get((component.name, f"(){component.descriptor}"))
    return _new_member(
        vm,
        "RecordComponent",
        holder,
        component.attributes,
        name=vm.strings.intern(component.name),
        type=_resolve_type(vm, holder, component.descriptor),
        accessor=accessor and new_executable(vm, accessor),
        typeAnnotations=component.attributes.find_content("RuntimeVisibleTypeAnnotations"),
    )


def check_constant(constants: Constants, index: int, tag: Tag) -> None:
    """Raise IllegalArgumentException unless `index` refers to a constant with `tag`."""
    if not 0 < index < len(constants):
        raise IllegalArgumentException("Constant pool index out of bounds")
    if constants.tags[index] != tag:
        raise IllegalArgumentException("Wrong type at constant pool index")


def _get_holder(vm: VM, member: Handle) -> InstanceKlass:
    klass = vm.mirrors.get_klass(member["clazz"])
    assert isinstance(klass, InstanceKlass)
    return klass


def get_field(vm: VM, field: Handle) -> Field:
    """Return the Field that the java.lang.reflect.Field `field` represents."""
    holder = _get_holder(vm, field)
    return holder.fields[holder.file.fields[field["slot"]][1:3]]


def get_method(vm: VM, executable: Handle) -> Method:
    """Return the Method that the java.lang.reflect.Method or Constructor `executable` represents."""
    holder = _get_holder(vm, executable)
    return holder.methods[holder.file.methods[executable["slot"]][1:3]]


def widen(value: Any, source: Kind | None, target: Kind) -> Any:
    """Convert `value` from the kind `source` to `target` by a widening primitive conversion (JLS 5.1.2).

    Raise IllegalArgumentException if there is no such conversion or if `source` is None.
    """
    if source is not target and not (source and can_widen(source, target)):
        raise IllegalArgumentException("argument type mismatch")
    return float(value) if target.is_floating else value


def unbox(value: Handle | None, target: Kind) -> Any:
    """Unbox `value` and widen it to `target`. Raise IllegalArgumentException if it is null or incompatible."""
    if value is None:
        raise IllegalArgumentException()
    if kind := get_boxed_kind(value):
        register_box_klass(value.klass, kind)
    return widen(kind and value["value"], kind, target)


def invoke_method(vm: VM, method: Method, receiver: Handle | None, arguments: Handle | None) -> Handle | None:
    """Call `method` with the boxed values in the array `arguments`, and return its boxed result.

    Method.invoke uses this path while method handles are unavailable. Raise IllegalArgumentException if
    `arguments` do not match the signature, and InvocationTargetException if `method` throws.
    """
    signature = method.signature
    boxed_arguments = arguments.read_elements() if arguments else []
    if len(boxed_arguments) != len(signature.parameters):
        raise IllegalArgumentException(
            f"wrong number of arguments: {len(boxed_arguments)} expected: {len(signature.parameters)}"
        )
    values: list[Any] = [] if method.is_static else [receiver]
    for descriptor, kind, value in zip(
        signature.parameters, signature.parameter_kinds, boxed_arguments, strict=True
    ):
        if (
            kind is OBJECT
            and value
            and not value.klass.is_subtype_of(_resolve_type(vm, method.holder, descriptor))
        ):
            raise IllegalArgumentException("argument type mismatch")
        values.append(value if kind is OBJECT else unbox(value, kind))
    try:
        result = method(*values)
    except JavaError as error:
        wrapper_class = vm.load_boot_class(InvocationTargetException.class_name)
        raise Thrown(
            wrapper_class.construct_instance("(Ljava/lang/Throwable;)V", vm.exceptions.materialize(error))
        ) from None
    return (
        result
        if signature.result_kind in (OBJECT, VOID)
        else box_primitive(vm.universe, signature.result_kind, result)
    )

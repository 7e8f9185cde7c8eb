"""The natives of java.lang.Class."""

from __future__ import annotations

import struct

from jvm.classfile.attributes import Attributes, parse_record
from jvm.jdk import reflection
from jvm.jdk.native_registry import Natives
from jvm.oops.handles import Handle
from jvm.oops.klass import InstanceKlass, Klass
from jvm.oops.method import Method
from jvm.throwables import (
    ClassNotFoundException,
    IncompatibleClassChangeError,
    JavaError,
    NullPointerException,
)
from jvm.vm import VM
from templates.layouts.metadata import Access

natives = Natives("java/lang/Class")
natives.declare_no_ops("registerNatives()V")


def _get_attributes(vm: VM, klass: Klass) -> Attributes:
    """Return the class file attributes of `klass`. They are empty for an array or a primitive type."""
    if isinstance(klass, InstanceKlass):
        return klass.file.attributes
    return Attributes(vm.load_boot_class("java/lang/Object").file.constants, None)


@natives("forName0(Ljava/lang/String;ZLjava/lang/ClassLoader;Ljava/lang/Class;)Ljava/lang/Class;")
def for_name(vm: VM, name: str, initialize: bool, loader: Handle | None, _caller: Handle | None) -> Klass:
    if "/" in name:
        raise ClassNotFoundException(name)
    internal_name = name.replace(".", "/")
    is_well_formed = name.startswith("[") or (name and ";" not in name and "[" not in name)
    klass = (
        vm.dictionary.find_class(internal_name, vm.dictionary.get_loader_data(loader))
        if is_well_formed
        else None
    )
    if klass is None:
        raise ClassNotFoundException(internal_name)
    if vm.archive:
        vm.archive.register_package(klass)
    if initialize:
        klass.initialize()
    return klass


@natives("getPrimitiveClass(Ljava/lang/String;)Ljava/lang/Class;")
def get_primitive_class(vm: VM, name: str) -> Klass:
    return next(klass for klass in vm.primitives.values() if klass.name == name)


@natives("isAssignableFrom(Ljava/lang/Class;)Z")
def is_assignable_from(vm: VM, _klass: Handle, _null: Handle | None) -> bool:
    """Throw for a null argument. The intrinsic handles every other argument."""
    raise NullPointerException()


@natives("initClassName()Ljava/lang/String;")
def init_class_name(vm: VM, klass: Klass) -> Handle:
    name = vm.strings.intern(klass.external_name)
    klass.mirror["name"] = name
    return name


@natives("desiredAssertionStatus0(Ljava/lang/Class;)Z")
def desired_assertion_status(vm: VM, klass: Klass) -> bool:
    return vm.options.assertions.is_enabled_for(klass.external_name, klass.loader.is_boot)


@natives("getInterfaces0()[Ljava/lang/Class;")
def get_interfaces(vm: VM, klass: Klass) -> list[InstanceKlass]:
    return klass.interfaces


@natives("getClassFileVersion0()I")
def get_class_file_version(vm: VM, klass: Klass) -> int:
    if isinstance(klass, InstanceKlass):
        return klass.file.minor_version << 16 | klass.file.major_version
    return vm.release.class_file_version


@natives("getClassAccessFlagsRaw0()I")
def get_class_access_flags(vm: VM, klass: Klass) -> int:
    return klass.access_flags


# Members


def _link_if_instance_class(vm: VM, klass: Klass) -> InstanceKlass | None:
    """Link and return `klass`, or return None if it is an array or a primitive type."""
    if not isinstance(klass, InstanceKlass):
        return None
    vm.linker.link_class(klass)
    return klass


def _list_declared_methods(vm: VM, klass: Klass, public_only: bool) -> list[Method]:
    linked_class = _link_if_instance_class(vm, klass)
    return [
        method
        for method in (linked_class.methods.values() if linked_class else ())
        if method.access_flags & Access.PUBLIC or not public_only
    ]


@natives("getDeclaredFields0(Z)[Ljava/lang/reflect/Field;")
def get_declared_fields(vm: VM, klass: Klass, public_only: bool) -> list[Handle]:
    fields = linked_class.fields.values() if (linked_class := _link_if_instance_class(vm, klass)) else ()
    return [
        reflection.new_field(vm, field)
        for field in fields
        if field.access_flags & Access.PUBLIC or not public_only
    ]


@natives("getDeclaredMethods0(Z)[Ljava/lang/reflect/Method;")
def get_declared_methods(vm: VM, klass: Klass, public_only: bool) -> list[Handle]:
    return [
        reflection.new_executable(vm, method)
        for method in _list_declared_methods(vm, klass, public_only)
        if method.name[0] != "<"
    ]


@natives("getDeclaredConstructors0(Z)[Ljava/lang/reflect/Constructor;")
def get_declared_constructors(vm: VM, klass: Klass, public_only: bool) -> list[Handle]:
    return [
        reflection.new_executable(vm, method)
        for method in _list_declared_methods(vm, klass, public_only)
        if method.is_constructor
    ]


@natives("isRecord0()Z")
def is_record(vm: VM, klass: Klass) -> bool:
    return isinstance(klass, InstanceKlass) and klass.is_record


@natives("getRecordComponents0()[Ljava/lang/reflect/RecordComponent;")
def get_record_components(vm: VM, klass: InstanceKlass) -> list[Handle] | None:
    components = parse_record(_get_attributes(vm, klass))
    return (
        None
        if components is None
        else [reflection.new_record_component(vm, klass, component) for component in components]
    )


# Generics and annotations, which the library parses itself


@natives("getGenericSignature0()Ljava/lang/String;")
def get_generic_signature(vm: VM, klass: Klass) -> str | None:
    return _get_attributes(vm, klass).read_symbol("Signature")


@natives("getRawAnnotations()[B")
def get_raw_annotations(vm: VM, klass: Klass) -> bytes | None:
    return _get_attributes(vm, klass).find_content("RuntimeVisibleAnnotations")


@natives("getRawTypeAnnotations()[B")
def get_raw_type_annotations(vm: VM, klass: Klass) -> bytes | None:
    return _get_attributes(vm, klass).find_content("RuntimeVisibleTypeAnnotations")


@natives("getConstantPool()Ljdk/internal/reflect/ConstantPool;")
def get_constant_pool(vm: VM, klass: Klass) -> Handle | None:
    if not isinstance(klass, InstanceKlass):
        return None
    pool = vm.load_boot_class("jdk/internal/reflect/ConstantPool").construct_instance()
    pool["constantPoolOop"] = klass
    return pool


# Nesting


@natives("getEnclosingMethod0()[Ljava/lang/Object;")
def get_enclosing_method(vm: VM, klass: InstanceKlass) -> list[object] | None:
    attribute = _get_attributes(vm, klass).find_content("EnclosingMethod")
    if not attribute:
        return None
    class_index, method_index = struct.unpack(">HH", attribute)
    return [
        klass.constants.klass_at(class_index),
        *(klass.file.constants.get_name_and_type(method_index) if method_index else (None, None)),
    ]


def _check_nesting(vm: VM, outer: Klass, inner: Klass) -> None:
    """Raise IncompatibleClassChangeError unless the InnerClasses attribute of `outer` lists `inner`."""
    attributes = _get_attributes(vm, outer)
    if not any(
        attributes.constants.get_class_name(row[0]) == inner.name
        for row in attributes.read_rows("InnerClasses", 4)
    ):
        raise IncompatibleClassChangeError(
            f"{outer.external_name} and {inner.external_name} disagree on InnerClasses attribute"
        )


def _get_inner_class_row(klass: Klass) -> tuple[int, ...]:
    """Return the InnerClasses entry (inner, outer, name, flags) that describes `klass`, or zeros if it has none."""
    row = klass.inner_class_row if isinstance(klass, InstanceKlass) and not klass.is_hidden else None
    return row or (0, 0, 0, 0)


@natives("getDeclaringClass0()Ljava/lang/Class;")
def get_declaring_class(vm: VM, klass: InstanceKlass) -> Klass | None:
    if not (outer_index := _get_inner_class_row(klass)[1]):
        return None
    outer = klass.constants.klass_at(outer_index)
    _check_nesting(vm, outer, klass)
    return outer


@natives("getSimpleBinaryName0()Ljava/lang/String;")
def get_simple_binary_name(vm: VM, klass: InstanceKlass) -> Handle | None:
    name_index = _get_inner_class_row(klass)[2]
    return vm.strings.intern(klass.file.constants.get_utf8(name_index)) if name_index else None


@natives("getDeclaredClasses0()[Ljava/lang/Class;")
def get_declared_classes(vm: VM, klass: InstanceKlass) -> list[Klass]:
    attributes = _get_attributes(vm, klass)
    return [
        klass.constants.klass_at(inner_index)
        for inner_index, outer_index, _, _ in attributes.read_rows("InnerClasses", 4)
        if outer_index and attributes.constants.get_class_name(outer_index) == klass.name
    ]


def _load_listed_classes(vm: VM, klass: InstanceKlass, attribute: str) -> list[InstanceKlass]:
    """Load and return the classes that `attribute` of `klass` lists, omitting those that fail to load."""
    classes = []
    for index in klass.file.attributes.read_indexes(attribute):
        try:
            classes.append(klass.constants.klass_at(index))
        except JavaError as error:
            if vm.universe.is_error_instance_of(error, "java/lang/VirtualMachineError"):
                raise
    return [listed for listed in classes if isinstance(listed, InstanceKlass)]


@natives("getNestHost0()Ljava/lang/Class;")
def get_nest_host(vm: VM, klass: InstanceKlass) -> Klass:
    return klass.nest_host


@natives("getNestMembers0()[Ljava/lang/Class;")
def get_nest_members(vm: VM, klass: InstanceKlass) -> list[InstanceKlass]:
    host = klass.nest_host
    return [
        host,
        *(member for member in _load_listed_classes(vm, host, "NestMembers") if member.nest_host is host),
    ]


@natives("getPermittedSubclasses0()[Ljava/lang/Class;")
def get_permitted_subclasses(vm: VM, klass: InstanceKlass) -> list[InstanceKlass] | None:
    return (
        _load_listed_classes(vm, klass, "PermittedSubclasses")
        if "PermittedSubclasses" in _get_attributes(vm, klass)
        else None
    )

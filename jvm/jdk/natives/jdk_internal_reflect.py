"""The natives of jdk.internal.reflect."""

from __future__ import annotations

from jvm.jdk import reflection
from jvm.jdk.native_registry import Natives
from jvm.oops.handles import Handle
from jvm.oops.klass import InstanceKlass, Klass
from jvm.throwables import IllegalArgumentException, InstantiationException, NullPointerException
from jvm.vm import VM
from templates.layouts.metadata import SLOW_PATH_BIT, Tag

natives = Natives("jdk/internal/reflect/Reflection")
pool = Natives("jdk/internal/reflect/ConstantPool")
method_accessor = Natives("jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor")
constructor_accessor = Natives("jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor")


@natives("getClassAccessFlags(Ljava/lang/Class;)I")
def get_class_access_flags(vm: VM, klass: Klass) -> int:
    return klass.access_flags


@natives("areNestMates(Ljava/lang/Class;Ljava/lang/Class;)Z")
def are_nest_mates(vm: VM, first: InstanceKlass, second: InstanceKlass) -> bool:
    return first.nest_host is second.nest_host


@method_accessor("invoke0(Ljava/lang/reflect/Method;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/Object;")
def invoke(vm: VM, executable: Handle, receiver: Handle | None, arguments: Handle | None) -> Handle | None:
    method = reflection.get_method(vm, executable)
    method.holder.initialize()
    if not method.is_static:
        if receiver is None:
            raise NullPointerException()
        if not receiver.klass.is_subtype_of(method.holder):
            raise IllegalArgumentException(
                f"object of type {receiver.klass.external_name} is not an instance of {method.holder.external_name}"
            )
        method = next(receiver.klass.iterate_superclasses()).tables.select_method(method)
    return reflection.invoke_method(vm, method, receiver, arguments)


@constructor_accessor("newInstance0(Ljava/lang/reflect/Constructor;[Ljava/lang/Object;)Ljava/lang/Object;")
def new_instance(vm: VM, executable: Handle, arguments: Handle | None) -> Handle:
    constructor = reflection.get_method(vm, executable)
    klass = constructor.holder
    if klass.struct.layout_helper & SLOW_PATH_BIT:
        raise InstantiationException(klass.external_name)
    klass.initialize()
    instance = vm.heap.new_instance(klass)
    reflection.invoke_method(vm, constructor, instance, arguments)
    return instance


# The annotation parser reads constants through these natives.


@pool("getSize0(Ljava/lang/Object;)I")
def get_size(vm: VM, _pool: Handle, klass: InstanceKlass) -> int:
    return len(klass.file.constants)


def _declare_number_reader(signature: str, tag: Tag) -> None:
    @pool(signature)
    def get_number(vm: VM, _pool: Handle, klass: InstanceKlass, index: int) -> float:
        reflection.check_constant(klass.file.constants, index, tag)
        return klass.file.constants.get_number(index)


_declare_number_reader("getIntAt0(Ljava/lang/Object;I)I", Tag.INTEGER)
_declare_number_reader("getLongAt0(Ljava/lang/Object;I)J", Tag.LONG)
_declare_number_reader("getFloatAt0(Ljava/lang/Object;I)F", Tag.FLOAT)
_declare_number_reader("getDoubleAt0(Ljava/lang/Object;I)D", Tag.DOUBLE)


@pool("getUTF8At0(Ljava/lang/Object;I)Ljava/lang/String;")
def get_utf8(vm: VM, _pool: Handle, klass: InstanceKlass, index: int) -> str:
    reflection.check_constant(klass.file.constants, index, Tag.UTF8)
    return klass.file.constants.get_utf8(index)


@pool("getStringAt0(Ljava/lang/Object;I)Ljava/lang/String;")
def get_string(vm: VM, _pool: Handle, klass: InstanceKlass, index: int) -> Handle:
    reflection.check_constant(klass.file.constants, index, Tag.STRING)
    return vm.strings.intern(klass.file.constants.get_symbol(index))


@pool("getClassAt0(Ljava/lang/Object;I)Ljava/lang/Class;")
def get_class(vm: VM, _pool: Handle, klass: InstanceKlass, index: int) -> Klass:
    reflection.check_constant(klass.file.constants, index, Tag.CLASS)
    return klass.constants.klass_at(index)

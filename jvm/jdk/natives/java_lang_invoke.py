"""The natives of java.lang.invoke."""

from __future__ import annotations

from collections.abc import Iterator

from jvm.classfile.symbols import VmSymbols
from jvm.jdk import reflection
from jvm.jdk.native_registry import Natives
from jvm.linking import member_names
from jvm.linking.member_names import IS_FIELD, RefKind
from jvm.linking.polymorphic_methods import find_signature_polymorphic
from jvm.oops.handles import Handle
from jvm.oops.java_classes import box_primitive
from jvm.oops.klass import InstanceKlass, Klass, PrimitiveType
from jvm.runtime.exceptions import create_abstract_method_error
from jvm.throwables import JavaError, LinkageError, UnsupportedOperationException
from jvm.vm import VM
from templates.kinds import LONG

natives = Natives("java/lang/invoke/MethodHandleNatives")
natives.declare_no_ops("registerNatives()V")

_NONVIRTUAL_VTABLE_INDEX = -2
_UNCONDITIONAL_MODE = 0x20  # the mode of the public lookup, which belongs to no loader


@natives("init(Ljava/lang/invoke/MemberName;Ljava/lang/Object;)V")
def init(vm: VM, member: Handle, reflected: Handle) -> None:
    if reflected.klass.name == "java/lang/reflect/Field":
        member_names.init_field(member, reflection.get_field(vm, reflected))
        return
    method = reflection.get_method(vm, reflected)
    if not find_signature_polymorphic(method.holder, method.name):  # the library creates their MemberNames
        member_names.init_method(member, method, method.holder)


def _get_descriptor(vm: VM, type_: Handle) -> str:
    """Return the descriptor for `type_`, the type of a MemberName: a MethodType, a Class or a String."""
    if type_.klass.name == "java/lang/invoke/MethodType":
        parameters = "".join(_get_descriptor(vm, parameter) for parameter in type_["ptypes"].read_elements())
        return f"({parameters}){_get_descriptor(vm, type_['rtype'])}"
    return (
        vm.mirrors.get_klass(type_).descriptor
        if type_.klass.name == "java/lang/Class"
        else vm.strings.read_string(type_)
    )


@natives("resolve(Ljava/lang/invoke/MemberName;Ljava/lang/Class;IZ)Ljava/lang/invoke/MemberName;")
def resolve(
    vm: VM, member: Handle, caller: InstanceKlass | None, mode: int, speculative: bool
) -> Handle | None:
    if member["method"]:
        return member
    try:
        _resolve_member(vm, member, None if mode & _UNCONDITIONAL_MODE and mode > 0 else caller)
    except JavaError:
        if speculative:
            return None
        raise
    return member


def _resolve_member(vm: VM, member: Handle, caller: InstanceKlass | None) -> None:
    """Resolve the MemberName `member` in place, with the access rights of `caller` unless that is None."""
    klass, kind = vm.mirrors.get_klass(member["clazz"]), member_names.get_reference_kind(member)
    key = vm.strings.read_string(member["name"]), _get_descriptor(vm, member["type"])
    if isinstance(klass, PrimitiveType) or key[0] == "<clinit>":
        raise LinkageError("resolution failed")
    if isinstance(klass, InstanceKlass):
        vm.linker.link_class(klass)
    if member["flags"] & IS_FIELD:
        # No accessor is passed, because the library checks access.
        field = vm.link_resolver.resolve_field(None, klass, *key, is_static=None)
        member_names.init_field(member, field, is_setter=kind >= RefKind.PUT_FIELD)
        return
    in_interface = klass.is_interface if kind is not RefKind.INVOKE_VIRTUAL else False
    method = vm.link_resolver.resolve_method(
        caller, klass, key, in_interface or kind is RefKind.INVOKE_INTERFACE, kind is RefKind.INVOKE_STATIC
    )
    if kind is RefKind.INVOKE_SPECIAL and caller:
        method = vm.link_resolver.select_special(caller, klass, method)
    if kind is RefKind.INVOKE_SPECIAL and method.is_abstract and not method.failure:
        raise create_abstract_method_error(method, None)
    member_names.init_method(member, method, klass, is_special=kind is RefKind.INVOKE_SPECIAL)


@natives("expand(Ljava/lang/invoke/MemberName;)V")
def expand(vm: VM, member: Handle) -> None:
    """Fill in the name and type of the resolved method `member` if they are null."""
    if resolved := member["method"]:
        method = member_names.get_target_method(resolved)
        member["name"] = member["name"] or vm.strings.intern(method.name)
        member["type"] = member["type"] or method.descriptor


@natives(
    "objectFieldOffset(Ljava/lang/invoke/MemberName;)J", "staticFieldOffset(Ljava/lang/invoke/MemberName;)J"
)
def get_field_offset(vm: VM, member: Handle) -> int:
    offset: int = member["vmindex"]
    return offset


@natives("getNamedCon(I[Ljava/lang/Object;)I")
def get_named_constant(vm: VM, _index: int, _name: Handle) -> int:
    """Return 0, for no constant. The library checks the listed ones under -esa; only a debug HotSpot lists any."""
    return 0


@natives("getMemberVMInfo(Ljava/lang/invoke/MemberName;)Ljava/lang/Object;")
def get_member_vm_info(vm: VM, member: Handle) -> Handle:
    """Return the array {vmindex, target} for `member`, which the library's assertions check."""
    if member["flags"] & IS_FIELD:
        index, target = member["vmindex"], member["clazz"]
    else:
        is_dispatched = member_names.get_reference_kind(member) in (
            RefKind.INVOKE_VIRTUAL,
            RefKind.INVOKE_INTERFACE,
        )
        index, target = member["vmindex"] if is_dispatched else _NONVIRTUAL_VTABLE_INDEX, member
    return vm.heap.new_array_of(
        vm.load_boot_class(VmSymbols.OBJECT), (box_primitive(vm.universe, LONG, index), target)
    )


@natives("staticFieldBase(Ljava/lang/invoke/MemberName;)Ljava/lang/Object;")
def static_field_base(vm: VM, member: Handle) -> Klass:
    return vm.mirrors.get_klass(member["clazz"])


@natives(
    "setCallSiteTargetNormal(Ljava/lang/invoke/CallSite;Ljava/lang/invoke/MethodHandle;)V",
    "setCallSiteTargetVolatile(Ljava/lang/invoke/CallSite;Ljava/lang/invoke/MethodHandle;)V",
)
def set_call_site_target(vm: VM, site: Handle, target: Handle) -> None:
    site["target"] = target


@Natives("java/lang/invoke/MethodHandle")(
    "invoke([Ljava/lang/Object;)Ljava/lang/Object;", "invokeExact([Ljava/lang/Object;)Ljava/lang/Object;"
)
def invoke_reflectively(vm: VM, _handle: Handle, _arguments: Handle | None) -> None:
    """Throw, because only a reflective call reaches this native. A call in bytecode is rewritten to invokehandle."""
    name = vm.thread.get_last_frame().method.name
    raise UnsupportedOperationException(f"MethodHandle.{name} cannot be invoked reflectively")


def _list_access_modes() -> Iterator[str]:
    """Yield the signatures of VarHandle's signature-polymorphic methods."""
    updates = [
        "compareAndExchange",
        "getAndSet",
        "getAndAdd",
        *(f"getAndBitwise{op}" for op in ("Or", "And", "Xor")),
    ]
    names_by_result = {
        "Ljava/lang/Object;": [
            *(f"get{order}" for order in ("", "Volatile", "Opaque", "Acquire")),
            *(update + order for update in updates for order in ("", "Acquire", "Release")),
        ],
        "V": [f"set{order}" for order in ("", "Volatile", "Opaque", "Release")],
        "Z": [
            "compareAndSet",
            *(f"weakCompareAndSet{order}" for order in ("", "Plain", "Acquire", "Release")),
        ],
    }
    for result, names in names_by_result.items():
        yield from (f"{name}([Ljava/lang/Object;){result}" for name in names)


@Natives(VmSymbols.VAR_HANDLE)(*_list_access_modes())
def access_reflectively(vm: VM, _handle: Handle, _arguments: Handle | None) -> None:
    """Throw, because only a reflective call reaches these natives (see `invoke_reflectively`)."""
    raise UnsupportedOperationException("VarHandle access mode methods cannot be invoked reflectively")

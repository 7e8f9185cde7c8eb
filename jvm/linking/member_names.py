"""MemberName: how java.lang.invoke refers to a resolved field or method."""

from __future__ import annotations

from enum import IntEnum

from jvm.linking.cache_resolution import get_vtable_index
from jvm.oops.field import Field
from jvm.oops.handles import Handle
from jvm.oops.java_classes import CALLER_SENSITIVE, FIELD_MODIFIERS, METHOD_MODIFIERS, is_hidden
from jvm.oops.klass import Klass
from jvm.oops.method import Method


class RefKind(IntEnum):
    """The kinds of method handle (JVMS 5.4.3.5)."""

    GET_FIELD = 1
    GET_STATIC = 2
    PUT_FIELD = 3
    PUT_STATIC = 4
    INVOKE_VIRTUAL = 5
    INVOKE_STATIC = 6
    INVOKE_SPECIAL = 7
    NEW_INVOKE_SPECIAL = 8
    INVOKE_INTERFACE = 9


IS_METHOD, IS_CONSTRUCTOR, IS_FIELD = 1 << 16, 1 << 17, 1 << 18
_CALLER_SENSITIVE, _TRUSTED_FINAL, _HIDDEN_MEMBER = 1 << 20, 1 << 21, 1 << 22
REFERENCE_KIND_SHIFT = 24


def get_reference_kind(member: Handle) -> RefKind:
    return RefKind(member["flags"] >> REFERENCE_KIND_SHIFT & 0xF)


def compute_member_flags(method: Method, *, with_hidden: bool = False) -> int:
    """Return the MemberName flags of `method`, without its kind. `with_hidden` adds the bit of a hidden frame."""
    return (
        method.access_flags & METHOD_MODIFIERS
        | (IS_CONSTRUCTOR if method.is_constructor else IS_METHOD)
        | (_CALLER_SENSITIVE if CALLER_SENSITIVE in method.vm_annotations else 0)
        | (_HIDDEN_MEMBER if with_hidden and is_hidden(method) else 0)
    )


def new_resolved_method_name(method: Method) -> Handle:
    """Return a new ResolvedMethodName that refers to `method` and keeps its class alive."""
    universe = method.holder.universe
    klass = universe.load_boot_class("java/lang/invoke/ResolvedMethodName")
    klass.initialize()
    name = universe.heap.new_instance(klass)
    name["vmtarget"] = method.address
    name["vmholder"] = method.holder
    return name


def get_target_method(resolved_method: Handle) -> Method:
    """Return the method to which the ResolvedMethodName `resolved_method` refers."""
    return resolved_method.universe.method_at[resolved_method["vmtarget"]]


def init_method(member: Handle, method: Method, named_class: Klass, *, is_special: bool = False) -> None:
    """Fill in the MemberName `member` for `method`. Its kind selects the linkTo method that calls it."""
    klass: Klass = method.holder
    if method.is_static:
        kind = RefKind.INVOKE_STATIC
    elif is_special or method.can_be_statically_bound:
        kind = RefKind.INVOKE_SPECIAL
    elif klass.is_interface and named_class.is_interface:
        kind = RefKind.INVOKE_INTERFACE
    else:
        kind, klass = RefKind.INVOKE_VIRTUAL, named_class if klass.is_interface else klass
        member["vmindex"] = get_vtable_index(named_class, method)
    member["flags"] = compute_member_flags(method) | kind << REFERENCE_KIND_SHIFT
    member["method"] = new_resolved_method_name(method)
    member["clazz"] = klass


def init_field(member: Handle, field: Field, *, is_setter: bool = False) -> None:
    """Fill in the MemberName `member` for a getter or a setter of `field`."""
    if field.is_static:
        kind = RefKind.PUT_STATIC if is_setter else RefKind.GET_STATIC
    else:
        kind = RefKind.PUT_FIELD if is_setter else RefKind.GET_FIELD
    flags = (
        field.access_flags & FIELD_MODIFIERS | IS_FIELD | (_TRUSTED_FINAL if field.is_trusted_final else 0)
    )
    member["flags"] = flags | kind << REFERENCE_KIND_SHIFT
    member["vmindex"] = field.offset
    member["clazz"] = field.holder

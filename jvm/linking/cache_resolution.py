"""Filling in a cache entry, the first time that an instruction needs it."""

from __future__ import annotations

from jvm.linking.link_resolver import LinkResolver, check_reference_kind
from jvm.oops.field import Field
from jvm.oops.klass import InstanceKlass, Klass
from jvm.oops.method import Method
from jvm.runtime.exceptions import create_abstract_method_error
from jvm.throwables import IllegalAccessError, IncompatibleClassChangeError
from templates.bytecodes import Op
from templates.entry_formats.format import CallInfo, Entry, FieldInfo
from templates.layouts.metadata import Access, ClassState, Tag

_FIELD_OPS = {Op.GETSTATIC, Op.PUTSTATIC, Op.GETFIELD, Op.PUTFIELD}
_STATIC_OPS = {Op.GETSTATIC, Op.PUTSTATIC, Op.INVOKESTATIC}
_FIRST_VERSION_WITH_STRICT_FINALS = 53


def resolve_cache_entry(
    resolver: LinkResolver, caller: Method, op: Op, entry: Entry, *, initialize: bool = True
) -> None:
    """Resolve `entry` for an `op` in `caller`. With `initialize`, initialize a static member's class."""
    accessor = caller.holder
    pool, pool_index = accessor.constants, entry.pool_index
    class_index, name, descriptor = pool.symbols.get_member(pool_index)
    klass = pool.klass_at(class_index)
    is_static = op in _STATIC_OPS

    member: Field | Method
    if op in _FIELD_OPS:
        member = resolver.resolve_field(accessor, klass, name, descriptor, is_static)
        if member.access_flags & Access.FINAL and op in (Op.PUTSTATIC, Op.PUTFIELD):
            _check_final_update(caller, member)
        entry.set_field(_create_field_info(member))
        get, put = (Op.GETSTATIC, Op.PUTSTATIC) if is_static else (Op.GETFIELD, Op.PUTFIELD)
        # A put of a final field has a check of its own, so a get must not resolve the entry for it.
        resolved_ops = [get] if op is get and member.access_flags & Access.FINAL else [get, put]
    else:
        in_interface = pool.symbols.tags[pool_index] == Tag.INTERFACE_METHODREF
        if op in (Op.INVOKESTATIC, Op.INVOKESPECIAL):
            check_reference_kind(klass, (name, descriptor), in_interface)
        member = resolver.resolve_method(accessor, klass, (name, descriptor), in_interface, is_static)
        entry.set_call(op, _create_call_info(resolver, op, accessor, klass, member))
        resolved_ops = [op]

    if is_static and initialize:
        member.holder.initialize()
    if is_static and member.holder.state is not ClassState.FULLY_INITIALIZED:
        entry.mark_resolved(op, only_for_initializer=True)
    else:
        for resolved_op in resolved_ops:
            entry.mark_resolved(resolved_op)


def _check_final_update(caller: Method, field: Field) -> None:
    initializer = "<clinit>" if field.is_static else "<init>"
    if caller.holder is not field.holder:
        origin = f"class ({caller.holder.external_name}) than the field's declaring class"
    elif caller.name != initializer and caller.holder.file.major_version >= _FIRST_VERSION_WITH_STRICT_FINALS:
        origin = f"method ({caller.name}) than the initializer method {initializer} "
    else:
        return
    kind = "static" if field.is_static else "non-static"
    raise IllegalAccessError(f"Update to {kind} final field {field} attempted from a different {origin}")


def _create_field_info(field: Field) -> FieldInfo:
    is_final, is_volatile = field.access_flags & Access.FINAL, field.access_flags & Access.VOLATILE
    return FieldInfo(
        field.holder.address,
        field.offset,
        field.index,
        field.kind.field_tos,
        bool(is_final),
        bool(is_volatile),
    )


def create_direct_call(method: Method) -> CallInfo:
    """Return the CallInfo for a call of `method` that does not depend on the receiver."""
    is_final = bool(method.access_flags & Access.FINAL)
    return CallInfo(
        method.address, method.signature.result_kind.field_tos, method.size_of_parameters, is_final
    )


def _create_call_info(
    resolver: LinkResolver, op: Op, accessor: InstanceKlass, klass: Klass, method: Method
) -> CallInfo:
    """Return how an `op` in `accessor` calls `method`, which it has resolved in `klass`."""
    call = create_direct_call(method)
    if op is Op.INVOKESTATIC:
        return call
    if op is Op.INVOKESPECIAL:
        # The verifier rejects this, so it is reached only in unverified code.
        if klass.is_interface and klass is not accessor and klass not in accessor.interfaces:
            raise IncompatibleClassChangeError(
                f"Interface method reference: '{method.external_name}', is not in a direct superinterface of "
                f"{accessor.external_name}"
            )
        if (selected := resolver.select_special(accessor, klass, method)).is_abstract:
            raise create_abstract_method_error(selected, None)
        checks_receiver = accessor.is_interface and method.name != "<init>"
        return call._replace(method=selected.address, checks_receiver=checks_receiver)
    if op is Op.INVOKEINTERFACE:
        if method.holder.is_interface and not method.is_private:
            return call._replace(interface=klass.address)
        call = call._replace(interface=klass.address, is_forced_virtual=True)
    if method.can_be_statically_bound:
        return call._replace(is_vfinal=True)
    return call._replace(vtable_index=get_vtable_index(klass, method))


def get_vtable_index(klass: Klass, method: Method) -> int:
    """Return the slot of `method` in the vtable of `klass`. A default or miranda method has none in its interface."""
    if method.vtable_index >= 0:
        return method.vtable_index
    assert isinstance(klass, InstanceKlass)
    return klass.tables.slots[method.key][-1]

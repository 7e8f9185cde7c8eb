"""Recognizing the methods that need no frame: HotSpot's empty and getter kinds."""

from __future__ import annotations

from jvm.oops.field import Field
from jvm.oops.method import Method
from jvm.options import VmOptions
from templates.bytecodes import Op
from templates.kinds import OBJECT
from templates.layouts.metadata import Access

_GETTER_START, _GETTER_SIZE = bytes((Op.ALOAD_0, Op.GETFIELD)), 5
_RETURNS = range(Op.IRETURN, Op.ARETURN + 1)


def prepare_trivial_entry(method: Method, options: VmOptions) -> str | None:
    """Return the name of the frameless entry that can replace the bytecodes of `method`, or None."""
    if method.const_method.code_size not in (1, _GETTER_SIZE) or method.access_flags & Access.SYNCHRONIZED:
        return None
    assert method.code
    code = method.code.bytecodes
    if options.use_fast_empty_methods and code[0] == Op.RETURN:
        return "Object_init" if method.is_constructor and method.holder.super is None else "empty"
    if options.use_fast_accessor_methods and (field := _find_returned_field(method, code)):
        method.struct.field_offset = field.offset
        return f"getter_{field.kind.name}"
    return None


def _find_returned_field(method: Method, code: bytes) -> Field | None:
    """Return the field if `code` is a getter of its own class's field. Resolving any other could fail."""
    if not code.startswith(_GETTER_START) or code[-1] not in _RETURNS:
        return None
    holder = method.holder
    class_index, name, descriptor = holder.file.constants.get_member(int.from_bytes(code[2:4], "big"))
    field = holder.fields.get((name, descriptor))
    if not field or field.is_static or class_index != holder.file.this_class:
        return None
    takes_only_this = method.argument_kinds == (OBJECT,) and not method.is_static
    return field if takes_only_this and method.signature.result_kind is field.kind else None

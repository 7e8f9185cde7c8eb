"""What a bytecode means to the race detector: an access to data, a synchronizing access, or nothing."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from jvm.classfile.descriptors import parse_signature
from jvm.inspect.locks import format_source_location
from jvm.linking.link_resolver import find_field
from jvm.runtime.seeded_schedule import is_unsynchronized_library_class
from jvm.throwables import JavaError
from templates.bytecodes import Op
from templates.kinds import BYTE, CHAR, DOUBLE, FLOAT, INT, LONG, OBJECT, SHORT, Kind
from templates.layouts.metadata import Access
lazy from jvm.oops.field import Field
lazy from jvm.oops.method import Method

_ELEMENT_KINDS = (INT, LONG, FLOAT, DOUBLE, OBJECT, BYTE, CHAR, SHORT)  # in the order of their opcodes
_LOADS, _STORES = range(Op.IALOAD, Op.SALOAD + 1), range(Op.IASTORE, Op.SASTORE + 1)
_FIELD_OPS, _CALLS = range(Op.GETSTATIC, Op.PUTFIELD + 1), range(Op.INVOKEVIRTUAL, Op.INVOKEDYNAMIC + 1)
_OBSERVED = {*_LOADS, *_STORES, *_FIELD_OPS, *_CALLS, *range(Op.IRETURN, Op.RETURN + 1), Op.MONITORENTER}
OBSERVED_OPCODES = [op.value for op in Op if op.java_code in _OBSERVED]

# Its lock-free algorithms order plain accesses with fences, so all its accesses count as volatile ones.
_CONCURRENT_PACKAGE = "java/util/concurrent"
# The fields that every change to an unsynchronized collection writes. Some others are caches that race by design.
_COLLECTION_FIELDS = ("size", "count", "head", "tail")
_INTERRUPTIBLE_NATIVES = ("wait0", "sleep0", "sleepNanos0")


class ActionKind(Enum):
    NONE = auto()
    FIELD = auto()
    ELEMENT = auto()
    UNSAFE = auto()
    LOCK = auto()
    PARK = auto()
    UNPARK = auto()
    INTERRUPTIBLE_WAIT = auto()
    END_OF_INITIALIZER = auto()


class Action(NamedTuple):
    kind: ActionKind
    reads: bool = False
    writes: bool = False
    is_data: bool = False  # whether it can race
    is_synchronizing: bool = False
    depth: int = 0  # the operand stack slots above its object
    field: Field | None = None
    element_kind: Kind | None = None
    location: str = ""  # of a data access in a user class


NO_ACTION = Action(ActionKind.NONE)


def decode_action(method: Method, bci: int) -> Action:
    """Return the action of the bytecode at `bci` of `method`. For a field, this may load the class that it names."""
    assert method.code
    code, holder = method.code.bytecodes, method.holder
    opcode, pool_index = code[bci], int.from_bytes(code[bci + 1 : bci + 3], "big")
    location = format_source_location(method, bci) if holder.is_user_class else ""
    if opcode in _FIELD_OPS:
        return _decode_field_access(method, opcode, pool_index)._replace(location=location)
    if opcode in _LOADS or opcode in _STORES:
        is_store = opcode in _STORES
        kind = _ELEMENT_KINDS[opcode - (Op.IASTORE if is_store else Op.IALOAD)]
        roles = holder.is_user_class, holder.name.startswith(_CONCURRENT_PACKAGE)
        depth = 1 + is_store * kind.slots
        action = Action(ActionKind.ELEMENT, not is_store, is_store, *roles, depth, None, kind, location)
        return action if any(roles) else NO_ACTION
    if opcode in _CALLS and opcode != Op.INVOKEDYNAMIC:
        class_index, name, descriptor = holder.file.constants.get_member(pool_index)
        if holder.file.constants.get_class_name(class_index) == "jdk/internal/misc/Unsafe":
            return _decode_unsafe_call(name, descriptor)
        is_interruptible = holder.loader.is_boot and name in _INTERRUPTIBLE_NATIVES
        return Action(ActionKind.INTERRUPTIBLE_WAIT) if is_interruptible else NO_ACTION
    if opcode == Op.MONITORENTER:
        return Action(ActionKind.LOCK)
    is_end = opcode == Op.RETURN and method is holder.class_initializer
    return Action(ActionKind.END_OF_INITIALIZER) if is_end else NO_ACTION


def _decode_field_access(method: Method, opcode: int, pool_index: int) -> Action:
    class_index, name, descriptor = method.holder.file.constants.get_member(pool_index)
    try:
        field = find_field(method.holder.constants.klass_at(class_index), (name, descriptor))
    except JavaError:  # the pool keeps the error, and the bytecode throws it
        return NO_ACTION
    if not field or field.is_static != (opcode <= Op.PUTSTATIC):
        return NO_ACTION
    holder, is_final = field.holder, field.access_flags & Access.FINAL
    is_synchronizing = bool(field.access_flags & Access.VOLATILE) or (
        holder.name.startswith(_CONCURRENT_PACKAGE) and not is_final
    )
    is_collection_field = name in _COLLECTION_FIELDS and is_unsynchronized_library_class(holder)
    is_data = not (is_final or is_synchronizing) and (holder.is_user_class or is_collection_field)
    if not (is_data or is_synchronizing or (field.is_static and holder.is_user_class)):
        return NO_ACTION
    is_write = opcode in (Op.PUTSTATIC, Op.PUTFIELD)
    return Action(
        ActionKind.FIELD,
        not is_write,
        is_write,
        is_data,
        is_synchronizing,
        is_write * field.kind.slots,
        field,
    )


def _decode_unsafe_call(name: str, descriptor: str) -> Action:
    """Treat each access as volatile. Atomics, VarHandles and all of java.util.concurrent end in these calls."""
    if name in ("park", "unpark"):
        return Action(ActionKind[name.upper()])
    is_update = name.startswith(("compareAnd", "weakCompareAnd", "getAnd"))
    reads, writes = is_update or name.startswith("get"), is_update or name.startswith("put")
    if not (descriptor.startswith("(Ljava/lang/Object;J") and (reads or writes)):
        return NO_ACTION
    depth = parse_signature(descriptor).parameter_slots - 1
    return Action(ActionKind.UNSAFE, reads, writes, is_synchronizing=True, depth=depth)

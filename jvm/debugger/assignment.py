"""`set var`: check an assignment by Java's rules, and then write the variable."""

from __future__ import annotations

import re
from typing import NamedTuple

from asm.memory import align_up
from jvm.classfile.descriptors import format_type_name
from jvm.debugger.errors import DebuggerError
from jvm.debugger.evaluation_context import EvaluationContext
from jvm.debugger.expressions import Evaluator, parse_text
from jvm.debugger.references import (
    BOXED_TYPES,
    find_interned_address,
    find_value_klass,
    get_boot_class,
    is_assignable,
    is_null,
    unbox,
)
from jvm.debugger.storage import UNKNOWN_REFERENCE, LocalLocation, Location, get_collection_count
from jvm.debugger.values import (
    Value,
    convert_primitive,
    is_representable_constant,
    is_widening,
    make_value,
    to_integer,
    to_number,
)
from jvm.inspect.metadata.heap_objects import find_object
from jvm.inspect.metadata.values import format_class_name, get_mirror_address, read_bits
from jvm.oops.handles import Handle
from jvm.oops.java_classes import BOXES
from jvm.oops.klass import InstanceKlass, Klass
from templates.kinds import BYTE, KIND_OF, OBJECT
from templates.layouts.metadata import ClassState
from templates.layouts.objects import OBJECT_ALIGNMENT
lazy from jvm.debugger.session import Session
lazy from jvm.vm import VM

_OPERATOR = r">>>|>>|<<|[-+*/%&|^]"
_ASSIGNMENT = re.compile(
    rf"""(?s)((?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^"'])+?)({_OPERATOR})?(?<![=!])=(?!=)(.*)"""
)


class Assignment(NamedTuple):
    """A checked write, which can be pickled and applied again at the same moment of another run."""

    location: Location
    value: Value  # of the variable's type, except for a primitive that must be boxed

    def apply(self, session: Session) -> None:
        """Write the variable. Raise DebuggerError, and write nothing, if a new object does not fit in eden."""
        (location, value), vm = self, session.vm
        kind = KIND_OF[location.descriptor[0]]
        bits = _get_reference(vm, value) if kind is OBJECT else value.bits % (1 << 8 * kind.size)
        if isinstance(location, LocalLocation):
            bits = to_integer(value) % (1 << 32) if value.type in ("B", "S") and kind is not OBJECT else bits
            vm.memory.u64[location.find_address(vm) >> 3] = bits
            return
        address = location.trail.find_address(get_collection_count(vm))
        if kind is OBJECT:
            vm.heap.store(
                Handle(vm.handles, address), OBJECT, location.offset, vm.universe.create_handle(bits)
            )
        else:
            vm.memory.write(address + location.offset, bits.to_bytes(kind.size, "little"))

    def read_variable(self, vm: VM) -> Value:
        """Return the variable's current value."""
        location = self.location
        if isinstance(location, LocalLocation):
            return make_value(location.descriptor, vm.memory.u64[location.find_address(vm) >> 3])
        address = location.trail.find_address(get_collection_count(vm)) + location.offset
        return make_value(location.descriptor, read_bits(vm, KIND_OF[location.descriptor[0]], address))


def split_assignment(text: str) -> tuple[str, str, str]:
    """Return the variable, the operator before the = if it is a compound assignment, and the value in `text`."""
    if not (match := _ASSIGNMENT.fullmatch(text)):
        raise DebuggerError("write the assignment as in `set var count = 3`")
    return match[1].strip(), match[2] or "", match[3].strip()


def check_assignment(
    context: EvaluationContext, target_text: str, symbol: str, value_text: str
) -> Assignment:
    """Evaluate both sides of `target_text symbol= value_text`. Raise DebuggerError if Java would reject it."""
    session = context.session
    if symbol and not re.fullmatch(_OPERATOR, symbol):
        raise DebuggerError(f"{symbol}= is not an assignment operator")
    evaluator, vm = Evaluator(context), session.vm
    target, value = (
        evaluator.evaluate(parse_text(each, session.names)) for each in (target_text, value_text)
    )
    if target.is_constant and target.location:
        raise DebuggerError(
            f"{target_text} is a constant, which the compiler has inlined wherever it is used"
        )
    if not (location := target.location):
        raise DebuggerError(f"{target_text} is not a field, an array element or a local variable")
    descriptor = location.descriptor
    primitive_type = BOXED_TYPES.get(descriptor, descriptor if len(descriptor) == 1 else "")
    if symbol:
        value = evaluator.apply_operator(symbol, target, value)
        value = convert_primitive(value, primitive_type) if primitive_type else value
    value = unbox(vm, value) if len(descriptor) == 1 else value
    if primitive_type and (
        is_representable_constant(value, primitive_type) or is_widening(value.type, descriptor)
    ):
        value = convert_primitive(value, primitive_type)
    if value.type != descriptor and not is_null(value):
        _check_reference(vm, value, descriptor, target_text)
    elif is_null(value) and len(descriptor) == 1:
        raise DebuggerError(f"null cannot be assigned to {target_text}, whose type is {target.type_name}")
    position = session.snapshot.position
    if (
        len(descriptor) > 1
        and (value.string is not None or value.type in KIND_OF)
        and position
        and not position.is_at_entry
    ):
        raise DebuggerError(
            "a new String or box cannot be allocated in the middle of a bytecode; `stepb` completes it"
        )
    return Assignment(location, value._replace(location=None))


def _check_reference(vm: VM, value: Value, descriptor: str, target_text: str) -> None:
    """Raise DebuggerError unless `value`, after boxing, is an instance of the class `descriptor`."""
    if descriptor == UNKNOWN_REFERENCE:
        raise DebuggerError(
            f"the type of {target_text} is unknown, so it can only be set to null; compile with -g"
        )
    is_primitive = value.type in KIND_OF
    klass = get_boot_class(vm, BOXES[KIND_OF[value.type]]) if is_primitive else find_value_klass(vm, value)
    if not klass or len(descriptor) == 1 or not is_assignable(klass, descriptor):
        source = format_class_name(klass) if klass and not is_primitive else value.type_name
        hint = (
            "; add a cast"
            if is_primitive and len(descriptor) == 1 and "Z" not in (value.type, descriptor)
            else ""
        )
        raise DebuggerError(
            f"{source} cannot be assigned to {target_text}, whose type is {format_type_name(descriptor)}{hint}"
        )


def _get_reference(vm: VM, value: Value) -> int:
    """Return the address of the object for `value`, which is allocated if it is a new String or box."""
    if value.string is not None:
        interned = find_interned_address(vm, value.string) if value.is_constant else 0
        return interned or _create_string(vm, value.string, is_interned=value.is_constant)
    if value.type not in KIND_OF:
        return value.bits
    kind = KIND_OF[value.type]
    klass = get_boot_class(vm, BOXES[kind])
    assert klass
    if cached := _find_cached_box(vm, klass, value):
        return cached
    (address,) = _allocate_objects(vm, (klass, klass.instance_size))
    vm.memory.write(address + klass.get_field("value").offset, value.bits.to_bytes(8, "little")[: kind.size])
    return address


def _find_cached_box(vm: VM, klass: InstanceKlass, value: Value) -> int:
    """Return the address of the box that `valueOf` shares for `value`, or 0."""
    if value.type == "Z":
        field = klass.get_field("TRUE" if value.bits % 256 else "FALSE")
        return read_bits(vm, OBJECT, get_mirror_address(klass) + field.offset)
    holder = get_boot_class(vm, f"{klass.name}${klass.name.rpartition('/')[2]}Cache")
    if not holder or holder.state < ClassState.FULLY_INITIALIZED:
        return 0
    cache = find_object(
        vm, read_bits(vm, OBJECT, get_mirror_address(holder) + holder.get_field("cache").offset)
    )
    index = int(to_number(value)) + (0 if value.type == "C" else 128)
    return next(iter(cache.elements[index:]), 0) if cache and index >= 0 else 0


def _create_string(vm: VM, text: str, *, is_interned: bool) -> int:
    is_latin1 = vm.options.compact_strings and all(ord(each) < 256 for each in text)
    data = text.encode("latin-1") if is_latin1 else text.encode("utf-16-le", "surrogatepass")
    klass, array_klass = get_boot_class(vm, "java/lang/String"), vm.primitives[BYTE].get_array_klass()
    assert klass
    address, array = _allocate_objects(
        vm, (klass, klass.instance_size), (array_klass, vm.header.get_array_size(BYTE, len(data)))
    )
    vm.header.Array(vm.memory, array).length = len(data)
    vm.memory.write(array + vm.header.get_array_base(BYTE), data)
    string = Handle(vm.handles, address)
    string["value"], string["coder"] = Handle(vm.handles, array), int(not is_latin1)
    if is_interned and not vm.weak_handles.is_nearly_full:
        vm.strings.intern(vm.strings.read_string(string), string)
    return address


def _allocate_objects(vm: VM, *requests: tuple[Klass, int]) -> list[int]:
    """Allocate a zeroed object for each class and size in `requests`, and return their addresses.

    They come from the current thread's TLAB or from eden, because a collection cannot run while a thread is halted.
    """
    thread, addresses = vm.thread, []
    sizes = [align_up(size, OBJECT_ALIGNMENT) for _, size in requests]
    if thread.struct.tlab_top + sum(sizes) <= thread.struct.tlab_end:
        start = thread.struct.tlab_top
        thread.struct.tlab_top += sum(sizes)
    elif vm.globals.eden_top + sum(sizes) <= vm.globals.eden_end:
        start = vm.globals.eden_top
        vm.globals.eden_top += sum(sizes)
        thread.bytes_outside_tlabs += sum(sizes)
    else:
        raise DebuggerError(
            "eden has no space for a new object; try again after the program's next allocation"
        )
    for (klass, _), size in zip(requests, sizes, strict=True):
        addresses.append(address := start)
        start += size
        vm.memory.fill(address, size)
        vm.header.write_header(vm.memory, address, klass.address)
    return addresses

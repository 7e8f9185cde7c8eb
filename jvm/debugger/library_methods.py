"""The read-only methods of the class library that an expression can call. Python computes their results from fields."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from jvm.debugger.errors import DebuggerError
from jvm.debugger.operators import apply_unary, promote_types
from jvm.debugger.references import (
    convert_to_string,
    find_method_holder,
    find_value_object,
    is_null,
    read_string,
    unbox,
)
from jvm.debugger.values import (
    NUMERIC_TYPES,
    PRIMITIVE_DESCRIPTORS,
    Value,
    convert_primitive,
    make_boolean,
    make_number,
    make_string,
    make_value,
    to_integer,
    to_number,
)
from jvm.inspect.metadata.containers import Contents, Entry, read_contents
from jvm.inspect.metadata.contents_text import HOLDER_KINDS, is_empty_optional
from jvm.inspect.metadata.heap_objects import HeapObject
from jvm.inspect.metadata.values import format_class_name, get_mirror_address
from templates.kinds import KIND_OF, OBJECT
lazy from jvm.vm import VM

type _Methods = dict[tuple[str, int], Callable[..., Value]]  # by name and number of arguments

_NULL = Value("A", 0)


class _EqualityKey(NamedTuple):
    """Equal for two values exactly if `equals` is true, unless the class of one has its own `equals`."""

    type: str
    contents: str | int


def call_method(vm: VM, target: Value, name: str, arguments: Sequence[Value]) -> Value:
    """Return the result of the method `name` of `target`. Raise DebuggerError if that needs Java code, or throws."""
    if is_null(target):
        raise DebuggerError(f"cannot call {name}() on null: Java would throw NullPointerException")
    if target.type in KIND_OF:
        raise DebuggerError(f"{target.type_name} has no methods")
    instance = find_value_object(vm, target)
    methods = _MethodTable(vm, target, instance).list_methods()
    if instance:  # an override in the program's own class would decide the result
        methods = {key: each for key, each in methods.items() if not _is_overridden(instance, key[0])}
    if method := methods.get((name, len(arguments))):
        return method(*arguments)
    class_name = format_class_name(instance.klass) if instance else "java.lang.String"
    available = ", ".join(sorted({key[0] for key in methods}))
    raise DebuggerError(
        f"cannot call {class_name}.{name} with {len(arguments)} argument{'' if len(arguments) == 1 else 's'},"
        f" because evaluation runs no Java code; it can read this object's fields, and compute {available}"
    )


def call_static_method(vm: VM, class_name: str, name: str, arguments: Sequence[Value]) -> Value:
    """Return the result of Math.abs, min or max. Raise DebuggerError for any other static method `name`."""
    numbers = [unbox(vm, each) for each in arguments]
    signature = (
        class_name,
        name,
        sum(each.type in NUMERIC_TYPES for each in numbers) == len(numbers) and len(numbers),
    )
    if signature not in {("java.lang.Math", *each) for each in (("abs", 1), ("min", 2), ("max", 2))}:
        raise DebuggerError(f"cannot call {class_name}.{name}, because evaluation runs no Java code")
    numbers = [
        convert_primitive(each, promote_types(*numbers))._replace(is_constant=False) for each in numbers
    ]
    if not_numbers := [each for each in numbers if math.isnan(to_number(each))]:
        return not_numbers[0]
    if name == "abs":
        numbers.append(apply_unary("-", numbers[0]))
    select = min if name == "min" else max
    return select(numbers, key=lambda each: (to_number(each), math.copysign(1, to_number(each))))


def _is_overridden(instance: HeapObject, name: str) -> bool:
    holder = find_method_holder(instance, name)
    return holder is not None and not holder.is_library


def _make_int(number: int) -> Value:
    return make_number("I", number)


def _make_element(address: int) -> Value:
    return Value("A", address)


def _compute_string_hash(text: str) -> int:
    hash_code = 0
    for character in text:
        hash_code = (31 * hash_code + ord(character)) % (1 << 32)
    return hash_code


def _compare_strings(left: str, right: str) -> int:
    differences = (
        ord(first) - ord(second) for first, second in zip(left, right, strict=False) if first != second
    )
    return next(differences, len(left) - len(right))


class _MethodTable:
    def __init__(self, vm: VM, target: Value, instance: HeapObject | None) -> None:
        self._vm, self._target, self._instance = vm, target, instance

    def list_methods(self) -> _Methods:
        vm, target, instance = self._vm, self._target, self._instance
        methods: _Methods = {}
        if self._has_known_equality(target):
            methods["equals", 1] = lambda other: make_boolean(self._get_key(target) == self._get_key(other))
        if (text := instance.read_text() if instance else target.string) is not None:
            methods |= self._list_text_methods(text, is_string=read_string(vm, target) is not None)
        if not instance:
            return methods
        methods["getClass", 0] = lambda: Value("A", get_mirror_address(instance.klass))
        if contents := read_contents(instance):
            methods |= self._list_container_methods(instance, contents)
        if instance.boxed_kind:
            primitive = unbox(vm, target)
            types = NUMERIC_TYPES - {"C"} if primitive.type not in ("Z", "C") else {primitive.type}
            for name, type_ in PRIMITIVE_DESCRIPTORS.items():
                if type_ in types:
                    methods[f"{name}Value", 0] = lambda type_=type_: convert_primitive(primitive, type_)
            methods["toString", 0] = lambda: make_string(convert_to_string(vm, target))
        if instance.is_instance_of("java/lang/Enum"):
            methods["name", 0] = lambda: _make_element(instance.read_bits("name"))
            methods["ordinal", 0] = lambda: _make_int(instance.read_int("ordinal"))
        if instance.klass.name in HOLDER_KINDS:
            methods |= self._list_holder_methods(instance)
        return methods

    # Arguments

    def _to_int(self, value: Value) -> int:
        if (value := unbox(self._vm, value)).type not in ("B", "S", "C", "I"):
            raise DebuggerError(f"the argument must be an int, not {value.type_name}")
        return to_integer(value)

    def _to_index(self, value: Value, length: int) -> int:
        if not 0 <= (index := self._to_int(value)) < length:
            raise DebuggerError(f"index {index} is out of bounds for length {length}")
        return index

    def _to_text(self, value: Value) -> str:
        if (text := read_string(self._vm, value)) is None:
            raise DebuggerError(
                f"the argument must be a String, not {'null' if is_null(value) else value.type_name}"
            )
        return text

    def _get_key(self, value: Value) -> _EqualityKey:
        if (text := read_string(self._vm, value)) is not None:
            return _EqualityKey("String", text)
        if not is_null(value) and (value := unbox(self._vm, value)).type in KIND_OF:
            is_nan = value.type in ("F", "D") and math.isnan(to_number(value))
            return _EqualityKey(
                value.type, "NaN" if is_nan else value.bits % (1 << 8 * KIND_OF[value.type].size)
            )
        return _EqualityKey("A", value.bits)

    def _has_known_equality(self, value: Value) -> bool:
        instance = find_value_object(self._vm, value)
        holder = find_method_holder(instance, "equals", "(Ljava/lang/Object;)") if instance else None
        return (
            self._get_key(value).type != "A"
            or not holder
            or holder.name in ("java/lang/Object", "java/lang/Enum")
        )

    # Text

    def _list_text_methods(self, text: str, *, is_string: bool) -> _Methods:
        def get_substring(start: Value, end: Value | None = None) -> Value:
            end_index = self._to_index(end, len(text) + 1) if end else len(text)
            return make_string(text[self._to_index(start, end_index + 1) : end_index])

        def to_pattern(value: Value) -> str:
            is_code = is_string and value.type in ("C", "I") and 0 <= self._to_int(value) < 1 << 16
            return chr(self._to_int(value)) if is_code else self._to_text(value)

        methods: _Methods = {
            ("length", 0): lambda: _make_int(len(text)),
            ("isEmpty", 0): lambda: make_boolean(not text),
            ("charAt", 1): lambda index: Value("C", ord(text[self._to_index(index, len(text))])),
            ("indexOf", 1): lambda pattern: _make_int(text.find(to_pattern(pattern))),
            ("lastIndexOf", 1): lambda pattern: _make_int(text.rfind(to_pattern(pattern))),
            ("substring", 1): get_substring,
            ("substring", 2): get_substring,
            ("toString", 0): lambda: self._target._replace(location=None) if is_string else make_string(text),
        }
        string_methods: _Methods = {
            ("contains", 1): lambda part: make_boolean(self._to_text(part) in text),
            ("startsWith", 1): lambda part: make_boolean(text.startswith(self._to_text(part))),
            ("endsWith", 1): lambda part: make_boolean(text.endswith(self._to_text(part))),
            ("compareTo", 1): lambda other: _make_int(_compare_strings(text, self._to_text(other))),
            ("hashCode", 0): lambda: _make_int(_compute_string_hash(text)),
        }
        return methods | string_methods if is_string else methods

    # Containers

    def _find_entry(self, contents: Contents, key: Value) -> Entry | None:
        """Return the first entry whose key equals `key`, or None. Raise DebuggerError if only Java code can tell."""
        expected, entries = self._get_key(key), contents.iterate_entries()
        if contents.iterate_bucket and isinstance(expected.contents, str) and expected.type == "String":
            entries = contents.iterate_bucket(_compute_string_hash(expected.contents))
        elif (
            contents.iterate_bucket
            and isinstance(expected.contents, int)
            and expected.type in ("I", "C", "J")
        ):
            entries = contents.iterate_bucket((expected.contents ^ expected.contents >> 32) % (1 << 32))
        instance = find_value_object(self._vm, key)
        needs_compare_to = (
            contents.is_sorted
            and expected.type == "A"
            and not (instance and instance.is_instance_of("java/lang/Enum"))
        )
        is_exact = self._has_known_equality(key) and not contents.has_custom_equality and not needs_compare_to
        for entry in entries:
            is_identical = instance is not None and entry.key == instance.address
            if is_identical or (is_exact and self._get_key(_make_element(entry.key)) == expected):
                return entry
        if not is_exact and contents.size:
            raise DebuggerError(
                "this lookup needs the key's equals or a comparator, and evaluation runs no Java code"
            )
        return None

    def _list_container_methods(self, instance: HeapObject, contents: Contents) -> _Methods:
        def read_element(index: Value) -> Value:
            if not (entry := next(contents.iterate_entries(self._to_index(index, contents.size)), None)):
                raise DebuggerError("the collection is in the middle of an update")
            return _make_element(entry.value)

        def read_value(key: Value, default: Value = _NULL) -> Value:
            return _make_element(entry.value) if (entry := self._find_entry(contents, key)) else default

        def contains_key(key: Value) -> Value:
            return make_boolean(self._find_entry(contents, key))

        def peek(index: int) -> Value:
            return read_element(_make_int(index)) if contents.size else _NULL

        methods: _Methods = {
            ("size", 0): lambda: _make_int(contents.size),
            ("isEmpty", 0): lambda: make_boolean(not contents.size),
            ("containsKey" if contents.is_map else "contains", 1): contains_key,
        }
        if contents.is_map:
            methods |= {("get", 1): read_value, ("getOrDefault", 2): read_value}
        if instance.is_instance_of("java/util/List"):
            methods["get", 1] = read_element
        if instance.is_instance_of("java/util/SequencedCollection"):
            methods["getFirst", 0] = lambda: read_element(_make_int(0))
            methods["getLast", 0] = lambda: read_element(_make_int(contents.size - 1))
        if instance.is_instance_of("java/util/Queue"):
            methods["peek", 0] = lambda: peek(0)
        if instance.is_instance_of("java/util/Stack"):
            methods["peek", 0] = lambda: read_element(_make_int(contents.size - 1))
        return methods

    def _list_holder_methods(self, holder: HeapObject) -> _Methods:
        kind = HOLDER_KINDS[holder.klass.name]

        def read_value() -> Value:
            if is_empty_optional(holder):
                raise DebuggerError("the Optional is empty: Java would throw NoSuchElementException")
            bits = holder.read_bits("value")
            return _make_element(bits) if kind is OBJECT else make_value(kind.descriptor, bits)

        if "/Optional" not in holder.klass.name:
            return {("get", 0): read_value}
        return {
            ("get" if kind is OBJECT else f"getAs{kind.name.title()}", 0): read_value,
            ("isPresent", 0): lambda: make_boolean(not is_empty_optional(holder)),
            ("isEmpty", 0): lambda: make_boolean(is_empty_optional(holder)),
        }

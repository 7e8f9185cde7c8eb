"""Evaluate a name with its selectors, such as `account.balance`, `Outer.this.items[0]` or `list.get(1)`.

A name is resolved as Java would resolve it at the frame's position. If that fails, it is looked up among the VM's
names.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise

from jvm.classfile.descriptors import format_type_name
from jvm.debugger.errors import DebuggerError, format_suggestion
from jvm.debugger.evaluation_context import EvaluationContext, Selectors
from jvm.debugger.expression_syntax import AtAddress, Index, Member, MethodCall, Node
from jvm.debugger.java_scope import DeclaredField, JavaScope, find_declared_field
from jvm.debugger.library_methods import call_method, call_static_method
from jvm.debugger.members import MemberReader
from jvm.debugger.names import JavaClass
from jvm.debugger.references import unbox
from jvm.debugger.snapshot import Slot
from jvm.debugger.storage import UNKNOWN_REFERENCE, LocalLocation
from jvm.debugger.values import (
    PRIMITIVE_DESCRIPTORS,
    Value,
    make_value,
    read_slot_value,
    to_descriptor,
    to_integer,
)
from jvm.debugger.vm_names import GLOBAL_NAMES, VmNames, create_offset_value
from jvm.inspect.metadata import find_object_klass
from jvm.inspect.metadata.values import get_mirror_address
from jvm.inspect.text import format_count
from jvm.runtime.frames import JavaFrame


class NameEvaluator:
    def __init__(self, context: EvaluationContext, evaluate: Callable[[Node], Value]) -> None:
        """`evaluate` computes the indexes and arguments among the selectors."""
        self._context, self._evaluate = context, evaluate
        self._session, self._vm, self._frame = context.session, context.session.vm, context.frame
        self._method = JavaFrame(self._vm.universe, self._frame.fp, 0).method if self._frame else None
        self._klass = self._method.holder if self._method else None

    @cached_property
    def _scope(self) -> JavaScope:
        return JavaScope(self._session.names, JavaClass.from_klass(self._klass) if self._klass else None)

    @cached_property
    def _members(self) -> MemberReader:
        return MemberReader(self._session, self._scope)

    def read_name(self, word: str, selectors: Selectors) -> Value:
        """Return the value of `word`, and consume those of `selectors` that belong to a qualified name."""
        if word in ("this", "super"):
            return self._read_this(0) if word == "this" else self._read_super(0)
        return (
            self._context.variables.get(word)
            or self._read_variable(word)
            or VmNames(self._context, self._scope, self._evaluate_index).read_name(word, selectors)
            or self._read_class_member(word, selectors)
        )

    def apply_selectors(self, value: Value, selectors: Selectors) -> Value:
        """Consume all `selectors`, and return what they select from `value`."""
        while selector := selectors.pop():
            match selector:
                case Member(name):
                    value = self._select_field(value, name, selectors)
                case Index(subscript):
                    value = self._members.read_element(value, self._evaluate_index(subscript))
                case MethodCall(name, arguments):
                    value = call_method(self._vm, value, name, [self._evaluate(each) for each in arguments])
                case AtAddress():
                    raise DebuggerError("did not expect '@'; `help print` shows the forms")
        return value

    def resolve_type(self, type_name: str) -> str:
        """Return the descriptor of `type_name`. Raise DebuggerError if there is no such class."""
        element, bracket, brackets = type_name.partition("[")
        if element not in PRIMITIVE_DESCRIPTORS:
            if not (java_class := self._find_class(element)):
                raise DebuggerError(
                    f"no class is called {element}{self._session.names.suggest_class(element)}"
                )
            element = java_class.file.name
        return to_descriptor(element + bracket + brackets)

    def _evaluate_index(self, subscript: Node) -> int:
        if (index := unbox(self._vm, self._evaluate(subscript))).type == "A":
            raise DebuggerError("an index must be an integer, not a reference")
        return to_integer(index)

    def _select_field(self, target: Value, name: str, selectors: Selectors) -> Value:
        """Read the field `name` of `target`. It may be qualified as in an object's view: `square.Base.side`."""
        if value := self._members.select_field(target, name):
            return value
        klass = find_object_klass(self._vm, target.bits)
        for holder in klass.iterate_superclasses() if klass else ():
            is_named = name in (re.split(r"[/$]", holder.name)[-1], holder.name.rpartition("/")[2])
            if is_named and selectors.member_name:
                return make_value(holder.descriptor, target.bits)
        raise self._members.create_missing_field_error(target, name)

    def is_variable(self, name: str) -> bool:
        return bool((self._frame and self._frame.local(name)) or self._scope.find_variable(name))

    def _read_variable(self, name: str) -> Value | None:
        if self._frame and (local := self._frame.local(name)):
            return self._read_local(local, name)
        if not (variable := self._scope.find_variable(name)):
            return None
        field, depth = variable
        if field.is_static:
            return self._members.read_static(field)
        return self._members.read_field(field, self._read_this(depth, f"the instance field {name}"))

    def _read_slot(self, slot: Slot, name: str) -> Value:
        if not (value := read_slot_value(slot)):
            raise DebuggerError(f"{name} is {slot.text[1:-1]}")
        return value

    def _read_local(self, slot: Slot, name: str) -> Value:
        value = self._read_slot(slot, name)
        assert self._frame and self._method
        if name == "this" or value.type not in ("A", *PRIMITIVE_DESCRIPTORS.values()):
            return value
        descriptor = value.declared or value.type.replace("A", UNKNOWN_REFERENCE)
        method = self._method.holder.name, self._method.name, self._method.descriptor
        return value._replace(
            location=LocalLocation(descriptor, method, self._frame.fp, slot.index, slot.name)
        )

    def read_numbered_slot(self, kind: str, number: str) -> Value:
        slots = () if not self._frame else self._frame.locals if kind == "local" else self._frame.operands
        if not (slot := next((slot for slot in slots if str(slot.index) == number), None)):
            raise DebuggerError(f"this frame has no {kind} {number}; `frame` lists them")
        return (self._read_local if kind == "local" else self._read_slot)(slot, f"{kind} {number}")

    def _read_this(self, depth: int, subject: str = "`this`") -> Value:
        """Read the instance of the class that is `depth` levels around the current one.

        Errors name `subject` as what needs it.
        """
        if not self._frame or not (local := self._frame.local("this")):
            reason = f"{self._frame.method} is static" if self._frame else "no Java method is running"
            raise DebuggerError(f"{subject} needs an object, but {reason}")
        enclosing = self._scope.enclosing
        value = make_value(f"L{enclosing[0].file.name};", self._read_slot(local, "this").bits)
        for inner, outer in pairwise(enclosing[: depth + 1]):
            links = (field.name for field in inner.file.fields if re.fullmatch(r"this\$\d+\$*", field.name))
            if not (link := find_declared_field(inner, next(links, ""))):
                reason = f"{inner.external_name} keeps no reference to one"
                raise DebuggerError(f"{subject} needs an instance of {outer.external_name}, but {reason}")
            value = self._members.read_field(link, value)
        return value

    def _read_super(self, depth: int) -> Value:
        instance = self._read_this(depth, "`super`")
        if not (super_name := self._scope.enclosing[depth].file.super_name):
            raise DebuggerError("java.lang.Object has no superclass")
        return make_value(f"L{super_name};", instance.bits)

    def _find_class(self, name: str) -> JavaClass | None:
        first, *nested = name.split(".")
        java_class = self._scope.find_type(first)
        for member in nested:
            java_class = java_class and self._scope.find_member_type(java_class, member)
        return java_class or self._session.names.find_class(name, self._klass)

    def _read_class_name(self, word: str, selectors: Selectors) -> JavaClass | None:
        """Return the class whose name starts with `word`, and consume the rest of that name from `selectors`.

        It can contain dots, and ends at the first prefix that names a class.
        """
        name = word
        while True:
            may_be_package = name.islower() and selectors.member_name
            java_class = self._scope.find_type(name) if may_be_package else self._find_class(name)
            if java_class or not selectors.member_name:
                return java_class
            name += f".{selectors.member_name}"
            selectors.pop()

    def _read_class_member(self, word: str, selectors: Selectors) -> Value:
        if not (java_class := self._read_class_name(word, selectors)):
            raise self._create_unknown_name_error(word)
        while name := selectors.member_name:
            selectors.pop()
            if name == "class":
                return Value("A", get_mirror_address(java_class.require_loaded()))
            if name in ("this", "super"):
                return self._read_qualified_this(java_class, name)
            if field := self._scope.find_field(java_class, name):
                if field.is_static:
                    return self._members.read_static(field)
                if offset := self._find_library_field_offset(field):
                    return offset
                instance = self._read_this(0, f"the instance field {field.external_name}")
                return self._members.read_field(field, instance)
            if not (nested := self._scope.find_member_type(java_class, name)):
                supertypes = self._session.names.list_supertypes(java_class)
                hint = format_suggestion(
                    name, (field.name for each in supertypes for field in each.file.fields)
                )
                raise DebuggerError(f"{java_class.external_name} has no static field {name}{hint}")
            java_class = nested
        if isinstance(selector := selectors.peek(), MethodCall):
            selectors.pop()
            arguments = [self._evaluate(each) for each in selector.arguments]
            return call_static_method(self._vm, java_class.external_name, selector.name, arguments)
        klass = java_class.require_loaded()
        if not isinstance(selector, AtAddress):
            return Value("A", get_mirror_address(klass))
        selectors.pop()
        address = self._evaluate(selector.address).bits  # an object as views print it: Account@0x4400cf2b8
        if find_object_klass(self._vm, address) is not klass:
            raise DebuggerError(
                f"there is no {klass.external_name} at {address:#x}; a collection moves objects"
            )
        return make_value(f"L{klass.file.name};", address)

    def _find_library_field_offset(self, field: DeclaredField) -> Value | None:
        """Return the offset of a library class's instance `field`, which listings name as `String.hash`.

        Return None for a user class, and if `this` has the field, because the name then denotes its value.
        """
        holder = field.holder.klass
        has_this = self._frame is not None and self._frame.local("this") is not None
        if not (holder and holder.is_library) or (
            has_this and self._klass and holder in self._klass.iterate_superclasses()
        ):
            return None
        layout = holder.fields[field.info.name, field.info.descriptor]
        description = (
            f"{format_count(layout.kind.size, 'byte')}: {format_type_name(layout.descriptor)} {layout.name}"
        )
        return create_offset_value(layout.offset, f"{description} in each {holder.external_name}")

    def _read_qualified_this(self, java_class: JavaClass, keyword: str) -> Value:
        names = [each.file.name for each in self._scope.enclosing]
        if java_class.file.name not in names:
            raise DebuggerError(f"{java_class.external_name} is not an enclosing class")
        depth = names.index(java_class.file.name)
        return self._read_this(depth) if keyword == "this" else self._read_super(depth)

    def _create_unknown_name_error(self, word: str) -> DebuggerError:
        registers = [f"${name}" for name in self._context.registers]
        if word[0] in "$%":
            if not registers:
                return DebuggerError("there are no registers, since no generated code is running")
            return DebuggerError(
                f"no register is called ${word[1:]}{format_suggestion(f'${word[1:]}', registers)}"
            )
        known_names = [
            *GLOBAL_NAMES,
            *registers,
            *self._scope.list_field_names(),
            *self._session.names.list_class_names(),
        ]
        known_names += (slot.name for slot in self._frame.locals) if self._frame else ()
        return DebuggerError(f"nothing here is called {word}{format_suggestion(word, known_names)}")

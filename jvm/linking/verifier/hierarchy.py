"""Queries of the class hierarchy. They load classes, and a program can observe which ones and in what order."""

from __future__ import annotations

from jvm.classfile.descriptors import get_class_descriptor
from jvm.linking.link_resolver import find_field
from jvm.linking.verifier.types import (
    ANY_ARRAY,
    ANY_REFERENCE,
    BYTE_OR_BOOLEAN_ARRAY,
    NULL,
    OBJECT,
    OBJECT_KINDS,
    TOP,
    Type,
    get_class_name,
)
from jvm.oops.klass import InstanceKlass, Klass
from templates.layouts.metadata import Access
lazy from jvm.loading.system_dictionary import SystemDictionary

_ARRAY_INTERFACES = "Ljava/lang/Cloneable;", "Ljava/io/Serializable;"


class Hierarchy:
    """The class hierarchy as resolved through the loader of `klass`, the class that is being verified."""

    def __init__(self, klass: InstanceKlass, dictionary: SystemDictionary) -> None:
        self._klass = klass
        self._dictionary = dictionary
        self.this_type = get_class_descriptor(klass.name)
        self.superclasses = [
            get_class_descriptor(superclass.name) for superclass in klass.iterate_superclasses()
        ][1:]
        self._loaded: dict[Type, Klass] = {self.this_type: klass}
        self.lookup_count = 0  # the calls of `load_class`

    def load_class(self, type_: Type) -> Klass:
        self.lookup_count += 1
        if type_ not in self._loaded:
            self._loaded[type_] = self._dictionary.resolve_class(get_class_name(type_), self._klass.loader)
        return self._loaded[type_]

    def is_interface(self, type_: Type) -> bool:
        return self.load_class(type_).is_interface

    def is_assignable(self, source: Type, target: Type) -> bool:
        """Return whether a value of the type `source` is assignable to the type `target`.

        No class is loaded if the names decide. Otherwise `target` is loaded first, and `source` only if
        `target` is not an interface.
        """
        if source == target or target == TOP:
            return True
        kind = source[0]
        if kind not in OBJECT_KINDS:
            return kind == "U" and target == ANY_REFERENCE
        if target in (OBJECT, ANY_REFERENCE):
            return True
        if source == NULL:
            return target[0] in "L[?"
        if target[0] == "L":
            klass = self.load_class(target)
            if klass.is_interface:  # any object is assignable, because invokeinterface checks at run time
                return kind == "L" or target in _ARRAY_INTERFACES
            return kind == "L" and self.load_class(source).is_subtype_of(klass)
        if kind != "[":
            return False
        if target[0] == "[":
            return self.is_assignable(source[1:], target[1:])
        return target == ANY_ARRAY or (target == BYTE_OR_BOOLEAN_ARRAY and source in ("[B", "[Z"))

    def can_access_member(self, owner: Type, name: str, descriptor: str, receiver: Type) -> bool:
        """Return whether the member `name` with `descriptor` in `owner` may be accessed on the type `receiver`.

        A protected member from another package is accessible only on instances of this class (JVMS 4.10.1.8).
        """
        if receiver == self.this_type or owner not in self.superclasses:
            return True
        klass, key = self.load_class(owner), (name, descriptor)
        if not isinstance(klass, InstanceKlass) or not self._klass.is_subtype_of(klass):
            return True  # another class of the same name, so resolution will fail
        member = klass.find_method(key) if descriptor[0] == "(" else find_field(klass, key)
        if (
            not member
            or not member.access_flags & Access.PROTECTED
            or self._klass.is_same_package(member.holder)
        ):
            return True
        if receiver[0] == "[" and owner == OBJECT and name == "clone":
            return True  # public in arrays
        return receiver != OBJECT and self.is_assignable(receiver, self.this_type)


class InferenceHierarchy(Hierarchy):
    """The hierarchy with the rules of HotSpot's verifier for old class files."""

    def is_assignable(self, source: Type, target: Type) -> bool:
        if source[0] != "[" or target[0] != "L" or target == OBJECT:
            return super().is_assignable(source, target)
        is_primitive_array = len(source) == 2  # such an array is assignable to any interface
        return target in _ARRAY_INTERFACES or (is_primitive_array and self.load_class(target).is_interface)

    def merge_types(self, current: Type, new: Type) -> Type:
        """Return the type of a slot at a control flow join of the types `current` and `new`.

        That is `current` if `new` is assignable to it, and otherwise their nearest common supertype.
        """
        if self.is_assignable(new, current):
            return current
        if current[0] not in OBJECT_KINDS or new[0] not in OBJECT_KINDS:
            return TOP
        if current == NULL or new == OBJECT:
            return new
        if current[0] == new[0] == "L":
            first, second = self.load_class(current), self.load_class(new)
            return next(
                superclass.descriptor
                for superclass in first.iterate_superclasses()
                if second.is_subtype_of(superclass) and self._impose_name_constraint(superclass)
            )
        if current[0] == new[0] and current[1] in "L[" and new[1] in "L[":
            return "[" + self.merge_types(current[1:], new[1:])
        return new if new in _ARRAY_INTERFACES else OBJECT

    def _impose_name_constraint(self, klass: InstanceKlass) -> bool:
        """Constrain this class's loader to resolve the name of `klass` to it. Return whether that succeeded.

        Types are names, so the name of an inferred type must never resolve to another class.
        """
        return not self._dictionary.constraints.impose(klass.descriptor, self._klass.loader, klass.loader)

"""Java's rules for what a name means inside a class (JLS 6.4, 6.5 and 8.3), applied to class files."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from jvm.classfile.parser import MemberInfo
from jvm.debugger.errors import DebuggerError
from jvm.debugger.names import JavaClass, NameResolver, format_choices
from jvm.inspect.text import escape_unprintable
from templates.layouts.metadata import Access, Tag


class DeclaredField(NamedTuple):
    holder: JavaClass
    info: MemberInfo

    @property
    def external_name(self) -> str:
        return f"{self.holder.external_name}.{self.info.name}"

    @property
    def is_static(self) -> bool:
        return bool(self.info.access_flags & Access.STATIC)

    @property
    def constant_index(self) -> int:
        """The pool index of a constant variable's value, or 0."""
        is_final = self.info.access_flags & Access.FINAL
        return (
            self.info.parse_attributes(self.holder.file.constants).read_index("ConstantValue")
            if is_final
            else 0
        )

    @property
    def has_type_variable(self) -> bool:
        """Whether its type, or its element type, is a type variable, of which the descriptor has only the bound."""
        signature = self.info.parse_attributes(self.holder.file.constants).read_symbol("Signature") or ""
        return signature.lstrip("[").startswith("T")


class ScopedField(NamedTuple):
    field: DeclaredField
    depth: int  # of its class: 0 for the current class, 1 for the enclosing class, and so on


def find_declared_field(holder: JavaClass, name: str) -> DeclaredField | None:
    return next(
        (DeclaredField(holder, f) for f in holder.file.fields if escape_unprintable(f.name) == name), None
    )


class JavaScope:
    """Resolves the names that are in scope in the class `current`.

    If Java finds no field, inaccessible fields are searched too.
    """

    def __init__(self, names: NameResolver, current: JavaClass | None) -> None:
        self._names = names
        self.enclosing: list[JavaClass] = []  # the current class, and those around it from the inside out
        while current and all(current.file.name != each.file.name for each in self.enclosing):
            self.enclosing.append(current)
            current = self._find_enclosing_class(current)

    def _find_enclosing_class(self, inner: JavaClass) -> JavaClass | None:
        file = inner.file
        rows = file.attributes.read_rows("InnerClasses", 4)
        outer = next((row[1] for row in rows if file.constants.get_class_name(row[0]) == file.name), 0)
        outer = outer or file.attributes.read_index("EnclosingMethod")
        return self._names.find_exact_class(file.constants.get_class_name(outer), inner) if outer else None

    # Fields

    def list_fields(self, java_class: JavaClass, name: str) -> list[DeclaredField]:
        """Return every field called `name` in `java_class` and its supertypes, including hidden and private ones."""
        supertypes = self._names.list_supertypes(java_class)
        return [field for each in supertypes if (field := find_declared_field(each, name))]

    def find_field(self, java_class: JavaClass, name: str) -> DeclaredField | None:
        """Return the field that `name` selects from an expression whose type is `java_class`, or None."""
        return self._find_member(java_class, name) or next(iter(self.list_fields(java_class, name)), None)

    def _find_member(self, java_class: JavaClass, name: str) -> DeclaredField | None:
        members = {field.external_name: field for field in self._list_members(java_class, name, set())}
        if len(members) > 1:
            raise DebuggerError(
                f"{name} is ambiguous in {java_class.external_name}: {format_choices(members)}"
            )
        return next(iter(members.values()), None)

    def _list_members(self, java_class: JavaClass, name: str, visited: set[str]) -> Iterator[DeclaredField]:
        """Yield the fields called `name` that are members of `java_class`.

        A declaration hides all fields of that name in the supertypes, even if subclasses do not inherit it.
        """
        if java_class.file.name in visited:
            return
        visited.add(java_class.file.name)
        if field := find_declared_field(java_class, name):
            yield field
            return
        for supertype in self._names.list_direct_supertypes(java_class):
            yield from (
                f for f in self._list_members(supertype, name, visited) if _is_inherited(f, java_class)
            )

    def find_variable(self, name: str) -> ScopedField | None:
        """Return the field that the simple name `name` denotes, or None. A captured local is the field `val$name`."""
        for depth, java_class in enumerate(self.enclosing):
            if field := self._find_member(java_class, name) or find_declared_field(java_class, f"val${name}"):
                return ScopedField(field, depth)
        if field := self._find_static_import(name):
            return ScopedField(field, 0)
        for depth, java_class in enumerate(self.enclosing):
            if fields := self.list_fields(java_class, name):
                return ScopedField(fields[0], depth)
        return None

    def _find_static_import(self, name: str) -> DeclaredField | None:
        """Return the only static field called `name` that the class uses, or None.

        A class file does not list its imports.
        """
        fields: dict[str, DeclaredField] = {}
        for current in self.enclosing[:1]:
            constants = current.file.constants
            for member in map(constants.get_member, constants.find_indexes(Tag.FIELDREF)):
                owner = member.name == name and self._names.find_exact_class(
                    constants.get_class_name(member.class_index), current
                )
                if owner and (field := self.find_field(owner, name)) and field.is_static:
                    fields[field.external_name] = field
        return next(iter(fields.values())) if len(fields) == 1 else None

    def list_field_names(self) -> list[str]:
        """Return the names of the fields of all enclosing classes and their supertypes."""
        supertypes = (each for outer in self.enclosing for each in self._names.list_supertypes(outer))
        return [field.name.removeprefix("val$") for each in supertypes for field in each.file.fields]

    # Types

    def find_type(self, name: str) -> JavaClass | None:
        """Return the nested, same-package or imported class that the simple name `name` denotes, or None."""
        for java_class in self.enclosing:
            if nested := self.find_member_type(java_class, name) or self._find_nested(java_class, name, ""):
                return nested
        for current in self.enclosing[:1]:
            constants = current.file.constants
            referenced_names = {
                constants.get_class_name(index) for index in constants.find_indexes(Tag.CLASS)
            }
            imported = [each for each in referenced_names if each.endswith(f"/{name}")]
            for candidate in (
                f"{current.package}/{name}".lstrip("/"),
                *(imported if len(imported) == 1 else ()),
            ):
                if candidate_class := self._names.find_exact_class(candidate, current):
                    return candidate_class
        return None

    def find_member_type(self, outer: JavaClass, name: str) -> JavaClass | None:
        """Return the member class `name` that `outer` declares or inherits, or None."""
        members = (
            self._find_nested(each, name, each.file.name) for each in self._names.list_supertypes(outer)
        )
        return next(filter(None, members), None)

    def _find_nested(self, referrer: JavaClass, name: str, outer_name: str) -> JavaClass | None:
        """Search the InnerClasses of `referrer`. A local class has an empty `outer_name`."""
        constants = referrer.file.constants
        for inner, outer, simple_name, _ in referrer.file.attributes.read_rows("InnerClasses", 4):
            is_named = simple_name and constants.get_utf8(simple_name) == name
            if is_named and (constants.get_class_name(outer) if outer else "") == outer_name:
                return self._names.find_exact_class(constants.get_class_name(inner), referrer)
        return None


def _is_inherited(field: DeclaredField, subclass: JavaClass) -> bool:
    flags = field.info.access_flags
    if flags & (Access.PUBLIC | Access.PROTECTED):
        return True
    return not flags & Access.PRIVATE and field.holder.package == subclass.package

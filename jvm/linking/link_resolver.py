"""The LinkResolver: from a symbolic reference to a field or a method (JVMS 5.4.3)."""

from __future__ import annotations

from jvm.classfile.descriptors import format_method_name, format_type_name
from jvm.loading.access import check_member_access, describe_loader_chains
from jvm.loading.vtables import find_maximally_specific
from jvm.oops.field import Field
from jvm.oops.klass import ArrayKlass, InstanceKlass, Klass
from jvm.oops.method import Method, MethodKey
from jvm.throwables import IncompatibleClassChangeError, LinkageError, NoSuchFieldError, NoSuchMethodError
from templates.bytecodes import Op
from templates.layouts.metadata import Access
lazy from jvm.linking.polymorphic_methods import PolymorphicMethods
lazy from jvm.loading.constraints import LoaderConstraints


class LinkResolver:
    """In each method, `accessor` is the class that holds the reference, and `klass` the class that it names."""

    def __init__(self, constraints: LoaderConstraints, polymorphic_methods: PolymorphicMethods) -> None:
        self._constraints = constraints
        self._polymorphic_methods = polymorphic_methods

    def resolve_field(
        self, accessor: InstanceKlass | None, klass: Klass, name: str, descriptor: str, is_static: bool | None
    ) -> Field:
        """Return the field, or raise a LinkageError. None for `accessor` or `is_static` skips that check."""
        field = find_field(klass, (name, descriptor))
        if field is None:
            raise NoSuchFieldError(
                f"Class {klass.external_name} does not have member field '{format_type_name(descriptor)} {name}'"
            )
        if accessor:
            check_member_access(accessor, klass, field)
            self._impose_constraints(accessor, klass, field)
        if is_static not in (None, field.is_static):
            expected = "static" if is_static else "non-static"
            raise IncompatibleClassChangeError(f"Expected {expected} field {klass.external_name}.{name}")
        return field

    def resolve_method(
        self,
        accessor: InstanceKlass | None,
        klass: Klass,
        key: MethodKey,
        in_interface: bool,
        is_static: bool,
    ) -> Method:
        """Return the method `key`, or raise a LinkageError. `klass` must be an interface if `in_interface`."""
        if klass.is_interface != in_interface:
            actual, expected = ("class", "interface") if in_interface else ("interface", "class")
            raise IncompatibleClassChangeError(
                f"Found {actual} {klass.external_name}, but {expected} was expected"
            )
        method = self.find_method(klass, key)
        if method is None:
            raise NoSuchMethodError(f"'{format_method_name(klass.external_name, *key)}'")
        if accessor and not (isinstance(klass, ArrayKlass) and method.name == "clone"):  # public in arrays
            check_member_access(accessor, klass, method)
            self._impose_constraints(accessor, klass, method)
        if method.is_constructor and method.holder is not klass:
            raise NoSuchMethodError(
                f"{klass.external_name}: method '{format_method_name(None, *key)}' not found"
            )
        if method.is_static != is_static:
            expected = "Expected static" if is_static else "Expecting non-static"
            if not is_static and in_interface:
                expected = "Expected instance not static"
            raise IncompatibleClassChangeError(
                f"{expected} method '{format_method_name(klass.external_name, *key)}'"
            )
        return method

    def find_method(self, klass: Klass, key: MethodKey) -> Method | None:
        """Look up the method `key` in `klass` and its supertypes (JVMS 5.4.3.3, 5.4.3.4), without any check."""
        start = klass if isinstance(klass, InstanceKlass) else klass.super
        if start is None:
            return None
        method = start.find_method(key)
        if not start.is_interface:
            return (
                method
                or start.tables.selected.get(key)
                or self._polymorphic_methods.find_intrinsic(start, *key)
            )
        if method and (method.holder is start or method.access_flags & Access.PUBLIC):  # its own, or Object's
            return method
        candidates = find_maximally_specific(start.transitive_interfaces, key)
        return min(candidates, key=lambda candidate: candidate.is_abstract, default=None)

    def find_called_method(self, caller: Method, bci: int) -> Method | None:
        """Return the resolved method of the invokevirtual or invokeinterface at `bci`, or None for another opcode."""
        code, pool = caller.code, caller.holder.constants
        if not code or code.bytecodes[bci] not in (Op.INVOKEVIRTUAL, Op.INVOKEINTERFACE):
            return None
        class_index, name, descriptor = pool.symbols.get_member(
            int.from_bytes(code.bytecodes[bci + 1 : bci + 3])
        )
        return self.find_method(pool.klass_at(class_index), (name, descriptor))

    def select_special(self, accessor: InstanceKlass, klass: Klass, method: Method) -> Method:
        """Return what invokespecial calls for `method`. A superclass's is searched for from the direct superclass."""
        if accessor.super and not (method.is_constructor or klass.is_interface or klass is accessor):
            if not accessor.is_subtype_of(klass):
                return method
            selected = _find_instance_method(accessor.super, method.key) or method
            if selected is not method:
                self._impose_constraints(accessor, klass, selected)
            return selected
        if klass.is_interface and method.holder is not klass and isinstance(klass, InstanceKlass):
            candidates = find_maximally_specific(klass.transitive_interfaces, method.key)
            defaults = [candidate for candidate in candidates if not candidate.is_abstract]
            if len(defaults) > 1:
                names = " ".join(f"{default.holder.name}.{default.name}" for default in defaults)
                raise IncompatibleClassChangeError(f"Conflicting default methods: {names}")
        return method

    def _impose_constraints(self, accessor: InstanceKlass, klass: Klass, member: Field | Method) -> None:
        """Require that the loaders of `accessor` and of `member` agree on the classes in its descriptor."""
        holder = member.holder
        name = self._constraints.impose(member.descriptor, accessor.loader, holder.loader)
        if name is None:
            return
        current_class = f"the class loader {accessor.loader.name_and_id} of the current class"
        defining_loader = f"the class loader {holder.loader.name_and_id}"
        if isinstance(member, Field):
            name = name.replace("/", ".")
            details = (
                f'field "{member.name}" of type {name}, {current_class}, {accessor.external_name}, and '
                f"{defining_loader} for the field's defining {holder.kind_name}, {holder.external_name}, "
                f"have different Class objects for type {name}"
            )
        else:
            details = (
                f"{'interface method' if klass.is_interface else 'method'} "
                f"'{format_method_name(klass.external_name, *member.key)}' {current_class}, {accessor.name}, and "
                f"{defining_loader} for the method's defining class, {holder.name}, "
                f"have different Class objects for the type {name} used in the signature"
            )
        raise LinkageError(
            f"loader constraint violation: when resolving {details} ({describe_loader_chains(accessor, holder)})"
        )


def find_field(klass: Klass, key: tuple[str, str]) -> Field | None:
    """Look up the field `key` depth first: in a class, its interfaces, then its superclass (JVMS 5.4.3.2)."""
    if isinstance(klass, InstanceKlass) and (field := klass.fields.get(key)):
        return field
    pending, visited = [klass if isinstance(klass, InstanceKlass) else klass.super], set()
    while pending:
        if (candidate := pending.pop()) and candidate not in visited:  # many paths can lead to one interface
            if field := candidate.fields.get(key):
                return field
            visited.add(candidate)
            pending += candidate.super, *reversed(candidate.interfaces)
    return None


def check_reference_kind(klass: Klass, key: MethodKey, is_interface_reference: bool) -> None:
    """Check that an invokestatic or invokespecial uses an InterfaceMethodref exactly if `klass` is an interface."""
    if klass.is_interface != is_interface_reference:
        expected = "InterfaceMethodref" if klass.is_interface else "Methodref"
        raise IncompatibleClassChangeError(
            f"Method '{format_method_name(klass.external_name, *key)}' must be {expected} constant"
        )


def _find_instance_method(klass: InstanceKlass, key: MethodKey) -> Method | None:
    """Search for `key` from `klass` upwards, skipping static methods, and then among its default methods."""
    for superclass in klass.iterate_superclasses():
        if (method := superclass.find_declared_method(key)) and not method.is_static:
            return method
    return klass.tables.selected.get(key)

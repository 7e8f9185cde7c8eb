"""vtables and itables: which method a call reaches, for each class of receiver (JVMS 5.4.5, 5.4.6)."""

from __future__ import annotations

from array import array
from collections.abc import Iterable

from jvm.classfile.descriptors import format_method_name
from jvm.classfile.parser import MemberInfo
from jvm.loading.access import describe_loader_chains
from jvm.oops.klass import InstanceKlass, Klass
from jvm.oops.method import Method, MethodKey
from jvm.throwables import (
    AbstractMethodError,
    IllegalAccessError,
    IncompatibleClassChangeError,
    JavaError,
    LinkageError,
)
from templates.layouts import metadata
from templates.layouts.metadata import Access, ItableOffsetEntry, VtableIndex
from templates.linkage import MethodKind
lazy from jvm.loading.constraints import LoaderConstraints

_NON_VIRTUAL_FLAGS = Access.STATIC | Access.PRIVATE
_PUBLIC_OR_PROTECTED = Access.PUBLIC | Access.PROTECTED
_FIRST_VERSION_WITH_TRANSITIVE_OVERRIDING = 51


class MethodTables:
    """A class's tables. They are computed at loading, which needs their size, and written at linking."""

    def __init__(self, klass: InstanceKlass) -> None:
        self._klass = klass
        inherited = klass.super.tables if klass.super else None
        self.vtable: list[Method] = list(inherited.vtable) if inherited else []
        # A name has several slots if package-private methods share it.
        self.slots: dict[MethodKey, tuple[int, ...]] = dict(inherited.slots) if inherited else {}
        self.selected: dict[MethodKey, Method] = dict(inherited.selected) if inherited else {}
        self.interface_methods: dict[MethodKey, Method] = {}  # an interface's own, in itable order
        self.overrides: list[tuple[Method, Method]] = []  # across loaders, which must agree on the signature

        for key, method in klass.methods.items():
            if method.access_flags & _NON_VIRTUAL_FLAGS or key[0][0] == "<":
                method.vtable_index = VtableIndex.NONVIRTUAL
            elif klass.is_interface:
                method.vtable_index = VtableIndex.ITABLE_BASE - len(self.interface_methods)
                self.interface_methods[key] = method
            else:
                self._add_class_method(key, method)
        if not klass.is_interface:
            self._add_interface_methods()
        if not (klass.is_library or klass.access_flags & Access.ABSTRACT):
            self._add_abstract_overpasses()

    def _add_class_method(self, key: MethodKey, method: Method) -> None:
        klass = self._klass
        self.selected[key] = method
        method.vtable_index = VtableIndex.NONVIRTUAL
        for slot in filter(self._overrides_slot, self.slots.get(key, ())):
            overridden = self.vtable[slot]
            self.vtable[slot], method.vtable_index = method, slot
            if overridden.holder.loader is not klass.loader:
                self.overrides.append((method, overridden))
        # A package-private method needs a slot of its own: what overrides its ancestor may not override it.
        needs_slot = method.vtable_index < 0 or not method.access_flags & _PUBLIC_OR_PROTECTED
        if needs_slot and not (method.access_flags | klass.access_flags) & Access.FINAL:
            method.vtable_index = self._append_slot(key, method)

    def _overrides_slot(self, slot: int) -> bool:
        """Return whether this class overrides `slot`. Overriding is transitive, so every earlier occupant counts."""
        klass = self._klass.super
        while klass and slot < len(klass.tables.vtable):
            if self._can_override(klass.tables.vtable[slot]):
                return True
            if self._klass.file.major_version < _FIRST_VERSION_WITH_TRANSITIVE_OVERRIDING:
                break
            klass = klass.super
        return False

    def _can_override(self, method: Method) -> bool:
        return bool(method.access_flags & _PUBLIC_OR_PROTECTED) or method.holder.is_same_package(self._klass)

    def _append_slot(self, key: MethodKey, method: Method) -> int:
        self.slots[key] = (*self.slots.get(key, ()), len(self.vtable))
        self.vtable.append(method)
        return len(self.vtable) - 1

    def _add_interface_methods(self) -> None:
        """Assign slots to the default and abstract ("miranda") methods that no class overrides."""
        klass = self._klass
        inherited = klass.super.transitive_interfaces if klass.super else {}
        keys = {
            key: None
            for interface in klass.transitive_interfaces
            if interface not in inherited
            for key in interface.tables.interface_methods
        }
        for key in keys:
            current = self.selected.get(key)
            if current and not (current.holder.is_interface or current.failure):
                continue
            candidates = find_maximally_specific(klass.transitive_interfaces, key)
            defaults = [method for method in candidates if not method.is_abstract]
            if len(defaults) > 1:
                names = " ".join(f"{method.holder.name}.{method.name}" for method in defaults)
                method = self._create_overpass(
                    key, IncompatibleClassChangeError(f"Conflicting default methods: {names}")
                )
            else:
                method = (defaults or candidates)[0]
            self.selected[key] = method
            if current:
                self.vtable[self.slots[key][-1]] = method
            else:
                self._append_slot(key, method)

    def _add_abstract_overpasses(self) -> None:
        """Replace a concrete class's miranda methods, as HotSpot does where it has looked for default methods."""
        klass = self._klass
        keys = [
            key
            for key, method in self.selected.items()
            if method.is_abstract
            and (method.holder.is_interface or isinstance(method.failure, AbstractMethodError))
        ]
        if keys and any(interface.has_default_methods for interface in klass.transitive_interfaces):
            for key in keys:
                failure = AbstractMethodError(f"Method {klass.name}.{key[0]}{key[1]} is abstract")
                self.selected[key] = self.vtable[self.slots[key][-1]] = self._create_overpass(key, failure)

    def _create_overpass(self, key: MethodKey, failure: JavaError) -> Method:
        """Return a synthetic method for `key` that only throws `failure`."""
        method = Method(self._klass, 0, MemberInfo(Access.PUBLIC | Access.ABSTRACT | Access.SYNTHETIC, *key))
        method.failure = failure
        self._klass.synthetic_methods.append(method)
        return method

    @property
    def _itable_interfaces(self) -> Iterable[InstanceKlass]:
        return () if self._klass.is_interface else self._klass.transitive_interfaces

    @property
    def size(self) -> int:
        """The size in bytes of the vtable and the itable, which follow the Klass."""
        itable_sizes = [
            ItableOffsetEntry.SIZE + 8 * len(interface.tables.interface_methods)
            for interface in self._itable_interfaces
        ]
        return 8 * len(self.vtable) + sum(itable_sizes) + ItableOffsetEntry.SIZE

    def select_method(self, method: Method) -> Method:
        """Return the method that a virtual or interface call of `method` runs on an instance of this class."""
        if method.vtable_index >= 0:
            return self.vtable[method.vtable_index]
        return self.selected[method.key] if method.vtable_index <= VtableIndex.ITABLE_BASE else method

    def install(self, constraints: LoaderConstraints) -> None:
        """Impose the loader `constraints` that the tables imply, and write the tables after the Klass."""
        itable = {interface: self._select_itable_methods(interface) for interface in self._itable_interfaces}
        self._impose_constraints(constraints, itable)
        for method in self._klass.synthetic_methods:
            if not method.address:
                method.allocate_synthetic(MethodKind.ABSTRACT)
        self._write_tables(self._klass, itable)

    def copy_to_array_klass(self, klass: Klass) -> None:
        """Write these tables, which are Object's, after the Klass of the array class `klass`."""
        self._write_tables(klass, {})

    def _write_tables(self, klass: Klass, itable: dict[InstanceKlass, list[Method]]) -> None:
        words = [method.address for method in self.vtable]
        struct = klass.struct
        struct.vtable_length = len(words)
        struct.itable = klass.address + metadata.Klass.SIZE + 8 * len(words)
        offset = struct.itable - klass.address + ItableOffsetEntry.SIZE * (len(itable) + 1)
        for interface, methods in itable.items():
            words += interface.address, offset
            offset += 8 * len(methods)
        words += 0, 0
        words += [method.address for methods in itable.values() for method in methods]
        struct.get_table(metadata.Klass.vtable, len(words))[:] = array("Q", words)

    def _select_itable_methods(self, interface: InstanceKlass) -> list[Method]:
        methods = [self.selected[key] for key in interface.tables.interface_methods]
        return [
            method
            if method.access_flags & Access.PUBLIC
            else self._create_overpass(
                method.key,
                IllegalAccessError(f"'{format_method_name(self._klass.external_name, *method.key)}'"),
            )
            for method in methods
        ]

    def _impose_constraints(
        self, constraints: LoaderConstraints, itable: dict[InstanceKlass, list[Method]]
    ) -> None:
        if self._klass.loader.is_boot:
            return
        name = self._klass.external_name
        for method, overridden in self.overrides:
            first, second = method.holder, overridden.holder
            if conflict := _find_conflict(constraints, method, first, second):
                raise LinkageError(
                    f"loader constraint violation for class {name}: when selecting overriding method "
                    f"'{method.external_name}' the class loader {first.loader.name_and_id} of the selected method's "
                    f"type {first.external_name}, and the class loader {second.loader.name_and_id} for its super "
                    f"type {second.external_name} {conflict}"
                )
        for interface, methods in itable.items():
            for method, declared in zip(methods, interface.tables.interface_methods.values(), strict=True):
                holder = method.holder
                if not method.is_abstract and (
                    conflict := _find_conflict(constraints, method, interface, holder)
                ):
                    raise LinkageError(
                        f"loader constraint violation in interface itable initialization for class {name}: when "
                        f"selecting method '{declared.external_name}' the class loader {interface.loader.name_and_id} "
                        f"for super interface {interface.external_name}, and the class loader "
                        f"{holder.loader.name_and_id} of the selected method's {holder.kind_name}, "
                        f"{holder.external_name} {conflict}"
                    )


def _find_conflict(
    constraints: LoaderConstraints, method: Method, first: InstanceKlass, second: InstanceKlass
) -> str | None:
    """Constrain the loaders of `first` and `second` by `method`. Return the end of the message if they differ."""
    name = constraints.impose(method.descriptor, first.loader, second.loader)
    return name and (
        f"have different Class objects for the type {name.replace('/', '.')} used in the signature "
        f"({describe_loader_chains(first, second)})"
    )


def find_maximally_specific(interfaces: Iterable[InstanceKlass], key: MethodKey) -> list[Method]:
    """Return the methods `key` of `interfaces` that no subinterface among them declares again."""
    methods = [
        interface.tables.interface_methods[key]
        for interface in interfaces
        if key in interface.tables.interface_methods
    ]
    return [
        method
        for method in methods
        if not any(method.holder in other.holder.transitive_interfaces for other in methods)
    ]

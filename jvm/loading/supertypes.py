"""Loading a new class's superclass and interfaces, and checking that it may have them (JVMS 5.3.5)."""

from __future__ import annotations

from jvm.loading.access import can_access_class, describe_locations, find_module_access_error
from jvm.oops.klass import InstanceKlass
from jvm.runtime.events import Step
from jvm.throwables import IllegalAccessError, IncompatibleClassChangeError
from templates.layouts.metadata import Access
lazy from jvm.loading.system_dictionary import SystemDictionary


def load_supertypes(klass: InstanceKlass, dictionary: SystemDictionary) -> None:
    """Set the superclass and the interfaces of `klass`, which `dictionary` loads."""
    file = klass.file

    def load_supertype(name: str, role: str) -> InstanceKlass:
        supertype = dictionary.resolve_class(name, klass.loader)
        assert isinstance(supertype, InstanceKlass), "format checking rejects an array type"
        if not klass.is_library:
            _check_supertype(klass, supertype, role)
        return supertype

    with dictionary.hold_placeholder(Step.LOAD_SUPERTYPES, klass.name, klass.loader):
        klass.interfaces = [load_supertype(name, "superinterface") for name in file.interface_names]
        klass.super = load_supertype(file.super_name, "superclass") if file.super_name else None
    if klass.super and not klass.is_library:
        _check_final_methods(klass, klass.super)

    # A class's own interfaces come first, so that invokeinterface finds them soonest.
    klass.transitive_interfaces = dict.fromkeys(klass.interfaces)
    for supertype in (*klass.interfaces, klass.super):
        if supertype:
            klass.transitive_interfaces |= supertype.transitive_interfaces


def _check_supertype(klass: InstanceKlass, supertype: InstanceKlass, role: str) -> None:
    """Check that `klass` may have `supertype` in `role`, which is "superclass" or "superinterface"."""
    name, super_name = klass.external_name, supertype.external_name
    if role == "superinterface" and not supertype.is_interface:
        raise IncompatibleClassChangeError(
            f"class {name} can not implement {super_name}, because it is not an interface "
            f"({describe_locations(supertype)})"
        )
    if role == "superclass" and supertype.is_interface:
        raise IncompatibleClassChangeError(f"class {name} has interface {super_name} as super class")
    if supertype.access_flags & Access.FINAL:
        raise IncompatibleClassChangeError(f"class {name} cannot inherit from final class {super_name}")
    if reason := _find_sealing_violation(klass, supertype):
        raise IncompatibleClassChangeError(reason)
    if not can_access_class(klass, supertype):
        if module_error := find_module_access_error(klass, supertype):
            check_name = "superclass access" if role == "superclass" else role
            raise IllegalAccessError(f"{check_name} check failed: {module_error}")
        abstract = "abstract " if role == "superclass" and supertype.access_flags & Access.ABSTRACT else ""
        raise IllegalAccessError(
            f"class {name} cannot access its {abstract}{role} {super_name} ({describe_locations(klass, supertype)})"
        )


def _find_sealing_violation(klass: InstanceKlass, supertype: InstanceKlass) -> str | None:
    """Return the error message if `supertype` is sealed and does not permit `klass`, or else None."""
    file = supertype.file
    if "PermittedSubclasses" not in file.attributes:
        return None
    name, super_name = klass.external_name, supertype.external_name
    if klass.module is not supertype.module:
        location, super_location = (
            f"module '{subject.module.name or 'unnamed module'}' with loader {subject.loader.name_and_id}"
            for subject in (klass, supertype)
        )
        return (
            f"Failed same module check: subclass {name} is in {location}, "
            f"and sealed class {super_name} is in {super_location}"
        )
    if not klass.access_flags & Access.PUBLIC and not klass.is_same_package(supertype):
        location, super_location = (
            f"package '{subject.package or 'unnamed'}' with classloader {subject.loader.name_and_id}"
            for subject in (klass, supertype)
        )
        return (
            f"Failed same package check: non-public subclass {name} is in {location}, "
            f"and sealed class {super_name} is in {super_location}"
        )
    permitted = map(file.constants.get_class_name, file.attributes.read_indexes("PermittedSubclasses"))
    if klass.is_hidden or klass.name not in permitted:
        return f"Failed listed permitted subclass check: class {name} is not a permitted subclass of {super_name}"
    return None


def _check_final_methods(klass: InstanceKlass, superclass: InstanceKlass) -> None:
    """Check that `klass` overrides no final method of `superclass`, which for an interface is Object."""
    non_virtual_flags = Access.STATIC | Access.PRIVATE
    virtual_keys = {
        key
        for key, method in klass.methods.items()
        if not method.access_flags & non_virtual_flags and method.name != "<init>"
    }
    for ancestor in superclass.iterate_superclasses():
        for key in sorted(virtual_keys & ancestor.methods.keys()):
            method = ancestor.methods[key]
            is_inherited = method.access_flags & (Access.PUBLIC | Access.PROTECTED) or klass.is_same_package(
                ancestor
            )
            if (
                is_inherited
                and method.access_flags & (Access.FINAL | Access.STATIC | Access.PRIVATE) == Access.FINAL
            ):
                raise IncompatibleClassChangeError(
                    f"class {klass.external_name} overrides final method {method}"
                )

"""Access control (JVMS 5.4.4), and the descriptions of classes in its error messages."""

from __future__ import annotations

from typing import cast

from jvm.oops.field import Field
from jvm.oops.java_classes import format_loader_name
from jvm.throwables import IllegalAccessError
from templates.layouts.metadata import Access
lazy from jvm.oops.klass import InstanceKlass, Klass
lazy from jvm.oops.loader_data import ClassLoaderData
lazy from jvm.oops.method import Method
lazy from jvm.oops.modules import ModuleEntry

_FIRST_VERSION_WITH_STRICT_ACCESS = 52
_REPORTED_MODIFIERS = {"abstract": Access.ABSTRACT, "protected": Access.PROTECTED, "private": Access.PRIVATE}


def can_access_class(accessor: InstanceKlass, target: InstanceKlass) -> bool:
    """Return whether code in `accessor` may refer to the class `target`."""
    if accessor.is_same_package(target) or accessor.universe.release.is_magic_accessor(accessor):
        return True
    return bool(target.access_flags & Access.PUBLIC) and not find_module_access_error(accessor, target)


def find_module_access_error(accessor: InstanceKlass, target: InstanceKlass) -> str | None:
    """Return the error message if the module graph denies `accessor` the public class `target`, or else None."""
    source, destination = accessor.module, target.module
    if source is destination or not target.access_flags & Access.PUBLIC:
        return None
    package = target.loader.packages.get(target.package)
    is_readable = source.can_read(destination)
    if is_readable and (not package or package.is_exported_to(source)):
        return None
    source_name, destination_name = _describe_module(source), _describe_module(destination)
    reason = (
        f"{destination_name} does not export {target.package.replace('/', '.')} to {source_name}"
        if is_readable
        else f"{source_name} does not read {destination_name}"
    )
    return (
        f"class {accessor.external_name} (in {source_name}) cannot access class {target.external_name} "
        f"(in {destination_name}) because {reason}"
    )


def _describe_module(module: ModuleEntry) -> str:
    """Return the name of `module`, or its identity hash if it is unnamed."""
    if module.name or not (handle := module.object):
        return str(module)
    return f"{module} @{handle.call_virtual('hashCode', '()I'):#010x}"


def check_class_access(accessor: InstanceKlass, klass: Klass) -> None:
    """Raise IllegalAccessError unless `accessor` may refer to `klass`, or to its innermost element type."""
    target = cast("InstanceKlass", klass.bottom)
    is_primitive = not target.address
    if not (is_primitive or can_access_class(accessor, target) or _is_access_relaxed(accessor, target)):
        raise IllegalAccessError(
            find_module_access_error(accessor, target)
            or f"failed to access class {target.external_name} from class {accessor.external_name} "
            f"({describe_locations(target, accessor)})"
        )


def can_access_member(accessor: InstanceKlass, named_class: Klass, member: Field | Method) -> bool:
    """Return whether `accessor` may use `member`, which it refers to through `named_class`."""
    flags, holder = member.access_flags, member.holder
    if flags & Access.PUBLIC or accessor is holder or accessor.universe.release.is_magic_accessor(accessor):
        return True
    if flags & Access.PRIVATE:
        return accessor.nest_host is holder.nest_host
    if accessor.is_same_package(holder):
        return True
    if not flags & Access.PROTECTED or not accessor.is_subtype_of(holder):
        return False
    return (
        bool(flags & Access.STATIC)
        or accessor.is_subtype_of(named_class)
        or named_class.is_subtype_of(accessor)
    )


def check_member_access(accessor: InstanceKlass, named_class: Klass, member: Field | Method) -> None:
    """Raise IllegalAccessError unless `accessor` may use `member` through `named_class`."""
    if can_access_member(accessor, named_class, member) or _is_access_relaxed(accessor, member.holder):
        return
    flags, holder = member.access_flags, member.holder
    modifiers = "".join(f"{keyword} " for keyword, flag in _REPORTED_MODIFIERS.items() if flags & flag)
    subject = f"field {member}" if isinstance(member, Field) else f"method '{member.external_name}'"
    message = (
        f"class {accessor.external_name} tried to access {modifiers}{subject} "
        f"({describe_locations(accessor, holder)})"
    )
    nest_errors = ", ".join(klass.nest_host_error for klass in (accessor, holder) if klass.nest_host_error)
    raise IllegalAccessError(
        f"{message}, ({nest_errors})" if nest_errors and flags & Access.PRIVATE else message
    )


def _is_access_relaxed(accessor: InstanceKlass, target: InstanceKlass) -> bool:
    """Return whether -XX:+RelaxAccessControlCheck lets `accessor` use anything of `target`.

    Both must be old classes of one loader and protection domain, and that loader must be trusted.
    """
    options, loader = accessor.universe.options, accessor.loader
    if not options.relax_access_control_check or target.loader is not loader:
        return False
    is_builtin = loader.is_boot or loader.is_builtin
    return (
        (options.verify == "none" or (options.verify == "remote" and is_builtin))
        and max(accessor.file.major_version, target.file.major_version) < _FIRST_VERSION_WITH_STRICT_ACCESS
        and accessor.mirror["protectionDomain"] == target.mirror["protectionDomain"]
    )


def describe_location(klass: Klass) -> str:
    """Return the module and loader of `klass`, as error messages state them."""
    return f"{klass.external_name} is in {_describe_module_and_loader(klass)}"


def describe_loader_chains(*klasses: Klass) -> str:
    """Like `describe_location` for each of `klasses`, with the parent of each loader that is not built in."""
    return "; ".join(describe_location(klass) + _describe_parent(klass.loader) for klass in klasses)


def _describe_parent(loader: ClassLoaderData) -> str:
    if loader.is_builtin or not (loader_object := loader.object):
        return ""
    parent = loader_object["parent"]
    name = format_loader_name(parent) if parent else loader_object.universe.boot_loader.name_and_id
    return f", parent loader {name}"


def describe_locations(first: Klass, second: Klass | None = None) -> str:
    """Like `describe_location`, for `first` and any `second`, in one clause if they share a module."""
    if second is None:
        return describe_location(first)
    if first.module is second.module:
        return f"{first.external_name} and {second.external_name} are in {_describe_module_and_loader(first)}"
    return f"{describe_location(first)}; {describe_location(second)}"


def _describe_module_and_loader(klass: Klass) -> str:
    module = klass.module
    version = (
        f"@{module.version}" if module.version and not (module.location or "").startswith("jrt:/") else ""
    )
    return f"{module}{version} of loader {klass.loader.name_and_id}"

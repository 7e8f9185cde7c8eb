"""Signature-polymorphic methods (JVMS 2.9.3), and the Methods that stand for their intrinsic forms."""

from __future__ import annotations

import re

from jvm.classfile.parser import MemberInfo
from jvm.classfile.symbols import VmSymbols
from jvm.oops.method import Method, MethodKey
from templates.layouts.metadata import Access, VtableIndex
lazy from jvm.oops.klass import InstanceKlass
lazy from jvm.oops.universe import Universe

INTRINSIC_NAMES = ("invokeBasic", "linkToStatic", "linkToSpecial", "linkToVirtual", "linkToInterface")
_POLYMORPHIC_FLAGS = Access.NATIVE | Access.VARARGS


def find_signature_polymorphic(klass: InstanceKlass, name: str) -> Method | None:
    """Return the method `name` of `klass` if it accepts any descriptor, as some of MethodHandle and VarHandle do."""
    if klass.package != "java/lang/invoke":
        return None
    for method in klass.methods.values():
        if method.name == name and method.access_flags & _POLYMORPHIC_FLAGS == _POLYMORPHIC_FLAGS:
            return method
    return None


class PolymorphicMethods:
    def __init__(self, universe: Universe) -> None:
        self._universe = universe
        self._intrinsics: dict[MethodKey, Method] = {}

    def publish_field_offsets(self) -> None:
        """Store the offsets through which the intrinsics get from a MethodHandle to its target, once."""
        vm_globals, load_class = self._universe.globals, self._universe.load_boot_class
        if not vm_globals.method_offset:
            vm_globals.form_offset = load_class(VmSymbols.METHOD_HANDLE).get_field("form").offset
            vm_globals.vmentry_offset = load_class("java/lang/invoke/LambdaForm").get_field("vmentry").offset
            vm_globals.method_offset = load_class("java/lang/invoke/MemberName").get_field("method").offset

    def find_intrinsic(self, klass: InstanceKlass, name: str, descriptor: str) -> Method | None:
        """Return invokeBasic or a linkTo method of `klass` for `descriptor`, or None if `name` is another method.

        Only the argument slots and the result matter, so descriptors with the same basic types share a Method.
        """
        if not (declared := find_signature_polymorphic(klass, name)):
            return None
        self.publish_field_offsets()
        if name not in INTRINSIC_NAMES:
            return None
        key = name, _erase_to_basic_types(descriptor)
        if key not in self._intrinsics:
            flags = declared.access_flags & Access.STATIC | Access.NATIVE | Access.FINAL | Access.SYNTHETIC
            method = self._intrinsics[key] = Method(klass, 0, MemberInfo(flags, *key))
            method.vtable_index = VtableIndex.NONVIRTUAL
            method.allocate_synthetic(name)
        return self._intrinsics[key]


def _erase_to_basic_types(descriptor: str) -> str:
    """Return `descriptor` with Object for each reference type, and int for each smaller integer type."""
    return re.sub(
        r"\[*L[^;]+;|\[+.|([ZBCS])", lambda match: "I" if match[1] else "Ljava/lang/Object;", descriptor
    )

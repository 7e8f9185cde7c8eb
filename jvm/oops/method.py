"""Python's view of a method: its declaration in the class file, and its Method in metaspace."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

from asm.memory import Memory
from jvm.classfile.attributes import Attributes, Code
from jvm.classfile.descriptors import Signature, format_method_name, parse_signature
from jvm.classfile.parser import MemberInfo
from jvm.classfile.symbols import VmSymbols
from jvm.oops.const_method import ConstMethod, ParseListener
from jvm.throwables import JavaError
from templates.kinds import OBJECT, Kind
from templates.layouts import metadata
from templates.layouts.metadata import Access, VtableIndex
lazy from jvm.oops.klass import InstanceKlass
lazy from jvm.oops.oop_maps import OopMaps

if TYPE_CHECKING:
    from jvm.compiler.compiler import CompiledMethod

MethodKey = tuple[str, str]  # name and descriptor


class Method:
    # Most methods never run, so these class-level defaults save setting them on each.
    address = 0
    vtable_index = VtableIndex.GARBAGE
    is_rewritten = False
    is_linked = False
    needs_frame = False  # whether a tool has ruled out a frameless entry
    entry_when_linked = 0
    compiled: CompiledMethod | None = None
    interpreter_overhead_ns = 0.0  # the compilation policy's estimate of what compiled code would have saved
    counter_start = 0  # what the policy last set the invocation counter to
    backoff_count = 0  # how often recompiling would have changed nothing
    oop_maps: OopMaps | None = None
    switch_bcis: dict[int, list[int]] | None = None  # by the bci of a poll, where an expired slice may end
    failure: JavaError | None = None  # what a call throws, if this is an overpass

    def __init__(self, holder: InstanceKlass, index: int, info: MemberInfo) -> None:
        self.holder = holder
        self.index = index
        self.info = info
        self.access_flags, self.name, self.descriptor, _ = info

    def __repr__(self) -> str:
        return f"{self.holder.external_name}.{self.name}{self.descriptor}"

    def __call__(self, *arguments: object) -> Any:
        """Run this method on the current thread, without virtual dispatch. A receiver comes first in `arguments`."""
        return self.holder.universe.upcalls.call_method(self, arguments)

    @property
    def external_name(self) -> str:
        return format_method_name(self.holder.external_name, self.name, self.descriptor)

    @property
    def key(self) -> MethodKey:
        return self.name, self.descriptor

    @property
    def struct(self) -> metadata.Method[Memory]:
        return metadata.Method(self.holder.universe.memory, self.address)

    @property
    def is_static(self) -> bool:
        return bool(self.access_flags & Access.STATIC)

    @property
    def is_private(self) -> bool:
        return bool(self.access_flags & Access.PRIVATE)

    @property
    def is_native(self) -> bool:
        return bool(self.access_flags & Access.NATIVE)

    @property
    def is_abstract(self) -> bool:
        return bool(self.access_flags & Access.ABSTRACT)

    @property
    def is_constructor(self) -> bool:
        return self.name == VmSymbols.OBJECT_INITIALIZER

    @property
    def can_be_statically_bound(self) -> bool:
        """Whether a call's target is independent of the receiver's class."""
        final = (self.access_flags | self.holder.access_flags) & Access.FINAL
        return bool(final) or self.vtable_index == VtableIndex.NONVIRTUAL

    @property
    def signature(self) -> Signature:
        return parse_signature(self.descriptor)

    @property
    def argument_kinds(self) -> tuple[Kind, ...]:
        """The kind of the receiver, if there is one, and of each parameter."""
        kinds = self.signature.parameter_kinds
        return kinds if self.is_static else (OBJECT, *kinds)

    @property
    def size_of_parameters(self) -> int:
        return parse_signature(self.descriptor).parameter_slots + (not self.access_flags & Access.STATIC)

    @property
    def attributes(self) -> Attributes:
        return self.info.parse_attributes(self.holder.file.constants)

    @property
    def code(self) -> Code | None:
        """The Code attribute, as it is in the class file."""
        return self.holder.file.get_code(self.info)

    @cached_property
    def const_method(self) -> ConstMethod:
        return ConstMethod(self)

    def create_const_method(self, listener: ParseListener | None) -> ConstMethod:
        """Return `const_method`. If this call builds it, `listener` is told of each stage."""
        if listener and not self.struct.const_method:
            self.const_method = ConstMethod(self, listener)
        return self.const_method

    @cached_property
    def vm_annotations(self) -> set[str]:
        """The annotations through which the library instructs the VM. They are ignored in other classes."""
        return self.attributes.read_annotation_types() if self.holder.is_privileged else set()

    def allocate_synthetic(self, entry_name: str) -> None:
        """Allocate the Method of a method that is in no class file, entered at the codelet `entry_name`."""
        universe = self.holder.universe
        self.address = self.holder.allocate_metadata(metadata.Method.SIZE)
        universe.method_at[self.address] = self
        struct = self.struct
        struct.holder, struct.access_flags = self.holder.address, self.access_flags
        struct.vtable_index = self.vtable_index
        struct.i2i_entry = struct.from_interpreted_entry = universe.interpreter.get_address(entry_name)
        struct.const_method = self.const_method.struct.address
        self.is_linked = True

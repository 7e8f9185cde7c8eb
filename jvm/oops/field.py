"""Python's view of a field: its declaration in the class file, and its offset."""

from __future__ import annotations

from jvm.classfile.attributes import Attributes
from jvm.classfile.parser import MemberInfo
from templates.kinds import KIND_OF
from templates.layouts.metadata import Access
lazy from jvm.oops.klass import InstanceKlass


class Field:
    __slots__ = ("access_flags", "descriptor", "holder", "index", "info", "kind", "name", "offset")

    def __init__(self, holder: InstanceKlass, index: int, info: MemberInfo) -> None:
        self.holder = holder
        self.index = index
        self.info = info
        self.access_flags, self.name, self.descriptor, _ = info
        self.kind = KIND_OF[self.descriptor[0]]
        self.offset = 0  # in an instance, or for a static field in the mirror

    def __repr__(self) -> str:
        return f"{self.holder.external_name}.{self.name}"

    @property
    def is_static(self) -> bool:
        return bool(self.access_flags & Access.STATIC)

    @property
    def is_trusted_final(self) -> bool:
        """Whether the field is final even to reflection."""
        holder = self.holder
        return bool(self.access_flags & Access.FINAL) and (
            self.is_static or holder.is_hidden or holder.is_record
        )

    @property
    def attributes(self) -> Attributes:
        return self.info.parse_attributes(self.holder.file.constants)

"""Read Java objects by raw address. Nothing here creates a handle, allocates or runs Java code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from jvm.inspect.metadata.values import Guest, find_object_klass, read_bits
from jvm.inspect.text import quote_text
from jvm.oops.java_classes import BOXES
from jvm.oops.klass import ArrayKlass, Klass
from jvm.runtime.values import to_signed
from templates.kinds import BYTE, OBJECT, Kind

_BOXED_KINDS = {name: kind for kind, name in BOXES.items()}


class IncompleteObjectError(Exception):
    """A field that should refer to an object does not, as while a constructor is running."""


def to_code_units(text: str) -> str:
    """Return `text` with each supplementary character as its two surrogates, so that indexes are Java's."""
    return re.sub(
        r"[^\0-\uffff]",
        lambda match: chr(0xD7C0 + (ord(match[0]) >> 10)) + chr(0xDC00 + ord(match[0]) % 0x400),
        text,
    )


def quote_string(code_units: str) -> str:
    """Return the Java literal for the UTF-16 `code_units`."""
    return quote_text(code_units.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass"))


@dataclass(frozen=True)
class HeapObject:
    """An object, valid until the program runs again."""

    guest: Guest
    address: int
    klass: Klass

    def is_instance_of(self, class_name: str) -> bool:
        """Return whether its class or one of its supertypes has the internal name `class_name`."""
        klass = self.klass
        return any(
            each.name == class_name for each in (klass, *klass.primary_supers, *klass.secondary_supers)
        )

    def read_bits(self, field_name: str) -> int:
        """Return the unsigned bits of a field that the class library declares, even if a subclass hides it."""
        holder = next(each for each in self.klass.iterate_superclasses() if each.is_library)
        field = holder.get_field(field_name)
        return read_bits(self.guest, field.kind, self.address + field.offset)

    def read_int(self, field_name: str) -> int:
        return to_signed(self.read_bits(field_name), 32)

    def find_field_object(self, field_name: str) -> HeapObject | None:
        return find_object(self.guest, self.read_bits(field_name))

    def __getitem__(self, field_name: str) -> HeapObject:
        """Return the object in the field `field_name`. Raise IncompleteObjectError if it is null."""
        if target := self.find_field_object(field_name):
            return target
        raise IncompleteObjectError(field_name)

    @property
    def elements(self) -> ArrayElements:
        assert isinstance(self.klass, ArrayKlass)
        kind, header = self.klass.element_kind, self.guest.header
        start = self.address + header.get_array_base(kind)
        end = start + kind.size * header.read_length(self.guest.memory, self.address)
        return ArrayElements(self.guest, kind, range(start, end, kind.size))

    @property
    def boxed_kind(self) -> Kind | None:
        """The primitive type that it wraps, if it is an Integer or another box."""
        return _BOXED_KINDS.get(self.klass.name)

    def read_text(self, max_length: int | None = None) -> str | None:
        """Return the UTF-16 code units of a String, StringBuilder or StringBuffer, or None for any other object.

        At most `max_length` of them are read.
        """
        is_string = self.klass.name == "java/lang/String"
        if not is_string and not self.is_instance_of("java/lang/AbstractStringBuilder"):
            return None
        value = self.find_field_object("value")
        if not value or not isinstance(value.klass, ArrayKlass) or value.klass.element_kind is not BYTE:
            return None
        coder, addresses = self.read_bits("coder") & 1, value.elements.addresses
        length = (
            len(addresses) >> coder if is_string else min(self.read_int("count"), len(addresses) >> coder)
        )
        data = self.guest.memory.read(addresses.start, max(min(length, max_length or length), 0) << coder)
        return to_code_units(data.decode("utf-16-le", "surrogatepass")) if coder else data.decode("latin-1")


class ArrayElements:
    """The bits of some elements of an array, which are read on demand."""

    def __init__(self, guest: Guest, kind: Kind, addresses: range) -> None:
        self._guest, self._kind, self.addresses = guest, kind, addresses

    def __len__(self) -> int:
        return len(self.addresses)

    def __iter__(self) -> Iterator[int]:
        return (read_bits(self._guest, self._kind, address) for address in self.addresses)

    def __getitem__(self, indexes: slice) -> ArrayElements:
        return ArrayElements(self._guest, self._kind, self.addresses[indexes])

    def iterate_objects(self) -> Iterator[HeapObject]:
        """Yield the elements that are not null."""
        assert self._kind is OBJECT
        return (target for bits in self if bits and (target := find_object(self._guest, bits)))


def find_object(guest: Guest, address: int) -> HeapObject | None:
    """Return the object at `address`, or None if there is none."""
    klass = find_object_klass(guest, address) if address else None
    return HeapObject(guest, address, klass) if klass else None

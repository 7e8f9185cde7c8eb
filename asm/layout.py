"""Struct layouts, declared once and used in three ways.

    class Array(Struct[At]):
        length = u32("number of elements")

`Array(rdx).length` is an operand, `Array(memory, address).length` is an int that Python reads and writes, and
`Array.length` is the Field itself, with its offset and description.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any, ClassVar, Generic, Self, TypeVar, cast, overload

from asm.memory import Memory, align_up
from asm.operands import Mem, Reg64

OperandBase = Reg64 | Mem | int  # an int is an address that is known when the code is generated
At = TypeVar("At", bound=OperandBase | Memory, covariant=True)  # the type of a struct's base

ABSOLUTE = Mem()  # `Struct(ABSOLUTE, address)` yields operands that need no base register


class Field:
    """A descriptor for one struct field. `code` is its format character in Python's struct module."""

    name: str
    qualified_name: str

    def __init__(self, code: str, description: str, count: int, offset: int | None) -> None:
        self.code = code
        self.description = description
        self.count = count  # 0 for a variable-length array at the end of the struct
        self.size = struct.calcsize(code)
        self.offset = offset or 0
        self.has_explicit_offset = offset is not None

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        self.qualified_name = f"{owner.__name__}.{name}"

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(self, instance: Struct[Memory], owner: type) -> int: ...
    @overload
    def __get__(self, instance: Struct[OperandBase], owner: type) -> Mem: ...
    def __get__(self, instance: Struct[Any] | None, owner: type) -> Any:
        if instance is None:
            return self
        base, displacement = instance.base, instance.address + self.offset
        if type(base) is Memory:
            return base.views[self.code][displacement // self.size]
        if type(base) is Reg64:
            return Mem(base, None, 1, displacement, self.size, self.qualified_name)
        return Mem(displacement=displacement, size=self.size, name=self.qualified_name) + base

    def __set__(self, instance: Struct[Memory], value: int) -> None:
        instance.base.views[self.code][(instance.address + self.offset) // self.size] = value


class Struct(Generic[At]):  # noqa: UP046  # all subclasses share At, with its bound and variance
    """A struct at `address`, relative to `base`: a Memory for Python, or an operand for generated code.

    Fields are laid out in order after those of the base class, at their natural alignment, unless they specify
    an `offset`.
    """

    __slots__ = ("address", "base")
    FIELDS: ClassVar[tuple[Field, ...]] = ()
    SIZE: ClassVar[int] = 0

    def __init__(self, base: At, address: int = 0) -> None:
        self.base = base
        self.address = address

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for field in vars(cls).copy().values():
            if isinstance(field, Field):
                if not field.has_explicit_offset:
                    field.offset = align_up(cls.SIZE, field.size)
                cls.SIZE = max(cls.SIZE, field.offset + field.size * field.count)
                cls.FIELDS += (field,)

    def get_table(self: Struct[Memory], field: Field, length: int | None = None) -> memoryview:
        """Return a writable view of the array `field`. `length` overrides its declared element count."""
        first = (self.address + field.offset) // field.size
        return self.base.views[field.code][first : first + (field.count if length is None else length)]

    def get_column(self: Struct[Memory], field: Field, length: int) -> memoryview:
        """Return a writable view of `field` in `length` consecutive structs, starting with this one."""
        first, step = (self.address + field.offset) // field.size, self.SIZE // field.size
        return self.base.views[field.code][first : first + length * step : step]


class _MissingField:
    def __init__(self, message: str) -> None:
        self._message = message

    def __get__(self, instance: object, owner: type) -> None:
        raise AttributeError(self._message)


def move_fields[S: type[Struct[Any]]](layout: S, move: Callable[[int], int | None], reason: str) -> S:
    """Return a subclass of `layout`, with the same name, that has each field at the offset `move(field.offset)`.

    A field for which `move` returns None is removed, and using it is an error that gives `reason`.
    """
    members: dict[str, object] = {"FIELDS": (), "SIZE": 0, "__slots__": ()}
    members |= {"__doc__": layout.__doc__, "__module__": layout.__module__}
    for field in layout.FIELDS:
        if (offset := move(field.offset)) is None:
            members[field.name] = _MissingField(f"there is no {field.qualified_name} with {reason}")
        else:
            members[field.name] = Field(field.code, field.description, field.count, offset)
    return cast(S, type(layout.__name__, (layout,), members))


class _FieldType:
    def __init__(self, code: str) -> None:
        self._code = code

    def __call__(self, description: str, *, count: int = 1, offset: int | None = None) -> Field:
        return Field(self._code, description, count, offset)


u8, u16, u32, u64 = _FieldType("B"), _FieldType("H"), _FieldType("I"), _FieldType("Q")
i32, i64 = _FieldType("i"), _FieldType("q")

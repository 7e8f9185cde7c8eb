"""Objects in the Java heap, as generated code addresses them.

`Array(rdx).length` is an operand with the offset that it has in the VM for which the code is being generated.
Python reads objects through that VM's HeaderLayout instead, which is `universe.header`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from asm.layout import OperandBase
from asm.operands import Named
from templates.layouts.headers import GENERATING_FOR, OBJECT_ALIGNMENT, Mark

__all__ = [
    "OBJECT_ALIGNMENT",
    "OOP_SHIFT",
    "Array",
    "Mark",
    "MemberName",
    "Mirror",
    "Oop",
    "ResolvedMethodName",
]

OOP_SHIFT = Named(3, "narrow oop shift")


class _HeapStruct:
    """The struct called `name` of the HeaderLayout for which code is being generated."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __call__(self, base: OperandBase, address: int = 0) -> Any:
        return getattr(GENERATING_FOR.get(), self._name)(base, address)

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        return getattr(getattr(GENERATING_FOR.get(), self._name), attribute)


if TYPE_CHECKING:
    from templates.layouts.headers import Array, MemberName, Mirror, Oop, ResolvedMethodName
else:
    Oop, Array, Mirror = _HeapStruct("Oop"), _HeapStruct("Array"), _HeapStruct("Mirror")
    MemberName, ResolvedMethodName = _HeapStruct("MemberName"), _HeapStruct("ResolvedMethodName")

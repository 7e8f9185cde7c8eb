"""Java's basic types, and the states of the cached top of stack."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum


class TosState(IntEnum):
    """The type of the value that is cached in rax or xmm0 between two bytecodes."""

    BTOS = 0
    ZTOS = 1
    CTOS = 2
    STOS = 3
    ITOS = 4
    LTOS = 5
    FTOS = 6
    DTOS = 7
    ATOS = 8
    VTOS = 9  # no value: the whole operand stack is in memory

    @property
    def widened(self) -> TosState:
        """The state in which a value is cached. The four states below ITOS only tag fields and results."""
        return max(self, TosState.ITOS)


BTOS, ZTOS, CTOS, STOS, ITOS, LTOS, FTOS, DTOS, ATOS, VTOS = TosState


@dataclass(frozen=True, eq=False, repr=False)
class Kind:
    """HotSpot's BasicType."""

    name: str
    descriptor: str
    basic_type: int  # the T_ number, which is also newarray's operand
    size: int  # bytes in a field or an array
    slots: int  # in the local variables and on the operand stack
    code: str  # the format character in Python's struct module
    field_tos: TosState

    def __repr__(self) -> str:
        return self.name

    @property
    def tos(self) -> TosState:
        return self.field_tos.widened

    @property
    def log2_size(self) -> int:
        return self.size.bit_length() - 1

    @property
    def is_floating(self) -> bool:
        return self.field_tos in (FTOS, DTOS)


BOOLEAN = Kind("boolean", "Z", 4, 1, 1, "B", ZTOS)
CHAR = Kind("char", "C", 5, 2, 1, "H", CTOS)
FLOAT = Kind("float", "F", 6, 4, 1, "f", FTOS)
DOUBLE = Kind("double", "D", 7, 8, 2, "d", DTOS)
BYTE = Kind("byte", "B", 8, 1, 1, "b", BTOS)
SHORT = Kind("short", "S", 9, 2, 1, "h", STOS)
INT = Kind("int", "I", 10, 4, 1, "i", ITOS)
LONG = Kind("long", "J", 11, 8, 2, "q", LTOS)
OBJECT = Kind("reference", "L", 12, 4, 1, "I", ATOS)  # compressed in the heap, a full address elsewhere
VOID = Kind("void", "V", 14, 0, 0, "", VTOS)

PRIMITIVES = (BOOLEAN, CHAR, FLOAT, DOUBLE, BYTE, SHORT, INT, LONG)
# Each type widens to every later type. char widens as short does: to int and the types after it.
_WIDENING_ORDER = (BYTE, SHORT, INT, LONG, FLOAT, DOUBLE)

# By the first character of a descriptor.
KIND_OF = {kind.descriptor: kind for kind in (*PRIMITIVES, OBJECT, VOID)} | {"[": OBJECT}


def can_widen(source: Kind, target: Kind) -> bool:
    """Return whether there is a widening primitive conversion (JLS 5.1.2) from `source` to `target`."""
    source = SHORT if source is CHAR else source
    return source in _WIDENING_ORDER and target in _WIDENING_ORDER[_WIDENING_ORDER.index(source) + 1 :]

"""Instruction operands: registers, memory, labels, constants and conditions."""

from __future__ import annotations

from enum import Enum
from typing import ClassVar, NamedTuple


class Reg:
    """A general-purpose register. Each width is a class, so that mypy rejects `[eax + 8]`."""

    size: ClassVar[int]

    def __init__(self, number: int, name: str) -> None:
        self.number = number
        self.name = name

    def __repr__(self) -> str:
        return self.name

    @property
    def r64(self) -> Reg64:
        return REG64[self.number]

    @property
    def r32(self) -> Reg32:
        return REG32[self.number]

    def sized(self, size: int) -> Reg:
        """Return the register that is the low `size` bytes of this one."""
        return _BY_SIZE[size][self.number]


class Reg8(Reg):
    size = 1


class Reg16(Reg):
    size = 2


class Reg32(Reg):
    size = 4


class Reg64(Reg):
    """A 64-bit register. Arithmetic on it builds an address: `r14 + rbx * 8 - 8`."""

    size = 8

    def __add__(self, other: Reg64 | Mem | int) -> Mem:
        return Mem(self, None, 1, int(other)) if isinstance(other, int) else Mem(self) + other

    def __sub__(self, displacement: int) -> Mem:
        return Mem(self) - displacement

    def __mul__(self, scale: int) -> Mem:
        return Mem(index=self, scale=scale)


class Xmm:
    """An SSE register."""

    def __init__(self, number: int) -> None:
        self.name = f"xmm{number}"

    def __repr__(self) -> str:
        return self.name


class Mem(NamedTuple):
    """The `size` bytes at `[base + index * scale + displacement]`, or only that address if `size` is 0."""

    base: Reg64 | None = None
    index: Reg64 | None = None  # type: ignore[assignment]  # shadows tuple.index
    scale: int = 1
    displacement: int = 0
    size: int = 0
    name: str = ""  # shown beside the operand in listings

    def __add__(self, other: Reg64 | Mem | int) -> Mem:  # type: ignore[override]
        base, index, scale, displacement, size, name = self
        if isinstance(other, int):
            return Mem(base, index, scale, displacement + other, size, name)
        if isinstance(other, Reg64):
            other = Mem(other)
        if other.base and base and not other.index:
            other = other._replace(base=None, index=other.base)
        if (other.base and base) or (other.index and index):
            raise ValueError("an address has at most one base and one index register")
        if other.index:
            index, scale = other.index, other.scale
        return Mem(base or other.base, index, scale, displacement + other.displacement, size, name)

    def __sub__(self, displacement: int) -> Mem:
        return self + -displacement

    def element(self, index: Reg64 | int) -> Mem:
        """Return element `index` of the array whose first element is this operand."""
        return self + index * self.size

    def sized(self, size: int) -> Mem:
        return Mem(self.base, self.index, self.scale, self.displacement, size, self.name)

    def named(self, name: str) -> Mem:
        return Mem(self.base, self.index, self.scale, self.displacement, self.size, name)


def at(address: Reg64 | Mem | int, size: int) -> Mem:
    """Return the operand for the `size` bytes at `address`."""
    return address.sized(size) if isinstance(address, Mem) else Mem(size=size) + address


def byte(address: Reg64 | Mem | int) -> Mem:
    return at(address, 1)


def word(address: Reg64 | Mem | int) -> Mem:
    return at(address, 2)


def dword(address: Reg64 | Mem | int) -> Mem:
    return at(address, 4)


def qword(address: Reg64 | Mem | int) -> Mem:
    return at(address, 8)


def xmmword(address: Reg64 | Mem | int) -> Mem:
    return at(address, 16)


class Named(int):
    """A constant whose name listings show beside it, as they do for an enum's members."""

    name: str

    def __new__(cls, value: int, name: str) -> Named:
        constant = super().__new__(cls, value)
        constant.name = name
        return constant

    def __getnewargs__(self) -> tuple[int, str]:  # type: ignore[override]  # for copy and pickle
        return int(self), self.name


class Label:
    """A position in the code. Its `address` is set when its codelet is installed."""

    __slots__ = ("address", "name")

    def __init__(self, name: str = "", address: int = 0) -> None:
        self.name = name
        self.address = address

    def __repr__(self) -> str:
        return f"Label({self.name!r}, {self.address:#x})"


class Cond(Enum):
    """A condition on the flags. ABOVE and BELOW are unsigned, GREATER and LESS signed."""

    EQUAL = ZERO = "e"
    NOT_EQUAL = NOT_ZERO = "ne"
    LESS = "l"
    GREATER_EQUAL = "ge"
    GREATER = "g"
    LESS_EQUAL = "le"
    BELOW = "b"
    ABOVE_EQUAL = "ae"
    ABOVE = "a"
    BELOW_EQUAL = "be"
    NEGATIVE = "s"
    NOT_NEGATIVE = "ns"
    OVERFLOW = "o"
    NO_OVERFLOW = "no"
    PARITY = "p"
    NO_PARITY = "np"

    def __invert__(self) -> Cond:
        return _NEGATIONS[self]


_CONDITIONS = list(Cond)  # declared in opposite pairs
_NEGATIONS = {condition: _CONDITIONS[n ^ 1] for n, condition in enumerate(_CONDITIONS)}


RegisterOrMemory = Reg | Xmm | Mem
Operand = Reg | Xmm | Mem | Label | int

_LEGACY_NAMES = ("ax", "cx", "dx", "bx", "sp", "bp", "si", "di")
_EXTENDED_NAMES = [f"r{number}" for number in range(8, 16)]
REG64 = [Reg64(*pair) for pair in enumerate([f"r{name}" for name in _LEGACY_NAMES] + _EXTENDED_NAMES)]
REG32 = [
    Reg32(*pair)
    for pair in enumerate([f"e{name}" for name in _LEGACY_NAMES] + [f"{r}d" for r in _EXTENDED_NAMES])
]
REG16 = [Reg16(*pair) for pair in enumerate([*_LEGACY_NAMES] + [f"{r}w" for r in _EXTENDED_NAMES])]
REG8 = [
    Reg8(*pair)
    for pair in enumerate([f"{n.rstrip('x')}l" for n in _LEGACY_NAMES] + [f"{r}b" for r in _EXTENDED_NAMES])
]
_BY_SIZE: dict[int, list[Reg]] = {1: [*REG8], 2: [*REG16], 4: [*REG32], 8: [*REG64]}

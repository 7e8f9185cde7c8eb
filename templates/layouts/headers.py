"""The layouts of an object's header, and the structs whose offsets depend on them.

                  bits 63..42   41..11   10..7   6..3   2                1..0    then
    JDK 17        hash in bits 38..8             age    biased (unused)  lock    klass, 4 bytes
    JDK 25        unused        hash     unused  age    self-forwarded   lock    klass, 4 bytes
    compact       klass         hash     unused  age    self-forwarded   lock    the first field

The structs are declared with a 12-byte header. Use those of a VM's HeaderLayout, as in
`header.Array(memory, address).length`; a template uses the names in `templates.layouts.objects`.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, cast

from asm.layout import At, OperandBase, Struct, move_fields, u32, u64
from asm.memory import Memory, align_up
from asm.operands import Mem, Named, Reg64
from templates.kinds import Kind

OBJECT_ALIGNMENT = 8
HASH_XORSHIFT_DISTANCES = (13, -17, 5)  # of Marsaglia's generator; a negative one shifts right


class Mark:
    """The bits of the mark word that every layout has in the same position."""

    LOCK_MASK = Named(0b11, "lock bits")
    UNLOCKED = Named(0b01, "unlocked")  # 00 is locked without a monitor
    MONITOR = Named(0b10, "has a monitor")
    FORWARDED = Named(0b11, "forwarded")
    AGE_SHIFT, AGE_MASK = 3, 0xF
    HASH_MASK = Named(0x7FFF_FFFF, "hash mask")


class Oop(Struct[At]):
    mark = u64("lock state, age and identity hash")
    klass = u32("the Klass; metaspace is below 4 GB, so the compressed pointer is the address")


class Array(Oop[At]):
    length = u32("number of elements")

    def element(self: Array[OperandBase], kind: Kind, index: Reg64 | int) -> Mem:
        """Return the operand for element `index` of this array, whose element type is `kind`."""
        base_offset = align_up(self.SIZE, kind.size)
        first = Mem(displacement=self.address + base_offset, size=kind.size, name=f"{kind} element")
        return (first + self.base).element(index)


# These classes have injected fields, hidden from Java code. Their offsets are fixed: they start where
# HotSpot puts the first native pointer that it injects.
FIRST_INJECTED_WORD = 16


class Mirror(Struct[At]):
    """A java.lang.Class. The static fields of its class follow its own fields."""

    mirrored_klass = u32("the Klass that it represents; 0 for a primitive type", offset=FIRST_INJECTED_WORD)
    dependencies = u32("a reference that keeps alive what this class needs")
    array_klass = u32("for a primitive type, the Klass of its arrays")
    oop_size = u32("size in bytes, static fields included", offset=32)
    static_oop_field_count = u32("number of static references")


class MemberName(Struct[At]):
    vmindex = u32("a field's offset, or a method's index in the vtable", offset=FIRST_INJECTED_WORD)


class ResolvedMethodName(Struct[At]):
    vmtarget = u32("the Method", offset=FIRST_INJECTED_WORD)


GENERATING_FOR: ContextVar[HeaderLayout] = ContextVar("the header layout for which code is being generated")


class HeaderLayout:
    """A mark word with the identity hash at bit `hash_shift`, followed by a compressed class pointer."""

    is_compact = False
    # The Klass is `klass_mask` of the four bytes at `klass_offset`.
    klass_offset, klass_mask, klass_alignment = Oop.klass.offset, 0xFFFF_FFFF, 16

    def __init__(self, name: str, hash_shift: int) -> None:
        self.name = name
        self.hash_shift = Named(hash_shift, "hash shift")
        self.Oop, self.Array, self.Mirror = self.adapt(Oop), self.adapt(Array), self.adapt(Mirror)
        self.MemberName, self.ResolvedMethodName = self.adapt(MemberName), self.adapt(ResolvedMethodName)
        self.structs = self.Oop, self.Array, self.Mirror, self.MemberName, self.ResolvedMethodName
        self.size = self.Oop.SIZE  # in bytes; an instance's fields follow
        self.length_offset = self.Array.length.offset
        self.byte_array_base = self.Array.SIZE
        used_bits = Mark.LOCK_MASK | Mark.AGE_MASK << Mark.AGE_SHIFT | Mark.HASH_MASK << hash_shift
        self.unused_mark_bits = ~(used_bits | (self.klass_mask << 32 if self.is_compact else 0))

    def __repr__(self) -> str:
        return f"<header layout: {self.name}>"

    def adapt[S: type[Struct[Any]]](self, struct: S) -> S:
        """Return `struct`, which is declared with a 12-byte header, with the offsets of this layout."""
        return struct

    @contextmanager
    def generate_code(self) -> Iterator[None]:
        """Apply the offsets of this layout to the structs of `templates.layouts.objects` during the block."""
        with GENERATING_FOR.set(self):
            yield

    def get_array_base(self, kind: Kind) -> int:
        """Return the offset of element 0 in an array whose elements are of type `kind`."""
        return self.byte_array_base if kind.size < 8 else 16

    def get_element_offset(self, kind: Kind, index: int) -> int:
        """Return the offset of element `index` in an array whose elements are of type `kind`."""
        return self.get_array_base(kind) + index * kind.size

    def get_array_size(self, kind: Kind, length: int) -> int:
        """Return the size in bytes of an array with `length` elements of type `kind`."""
        return align_up(self.byte_array_base + length * kind.size, OBJECT_ALIGNMENT)

    def read_klass(self, memory: Memory, address: int) -> int:
        """Return the address of the Klass of the object at `address`."""
        return memory.u32[(address + self.klass_offset) >> 2] & self.klass_mask

    def read_length(self, memory: Memory, address: int) -> int:
        """Return the length of the array at `address`."""
        return memory.u32[(address + self.length_offset) >> 2]

    def write_header(self, memory: Memory, address: int, klass_address: int) -> None:
        """Write the header of a new, unlocked object of the Klass at `klass_address` to `address`."""
        memory.u64[address >> 3] = Mark.UNLOCKED
        memory.u32[(address + self.klass_offset) >> 2] = klass_address

    def decode_hash(self, mark: int) -> int:
        """Return the identity hash in `mark`, or 0 if it has none yet."""
        return mark >> self.hash_shift & Mark.HASH_MASK

    def decode_forwardee(self, mark: int) -> int:
        """Return the address to which `mark`, whose lock bits are Mark.FORWARDED, forwards."""
        return mark - Mark.FORWARDED


@cache
def _create_compact_struct(struct: type[Struct[Any]]) -> type[Struct[Any]]:
    def move(offset: int) -> int | None:
        if offset <= Oop.klass.offset:
            return None if offset else 0
        # HotSpot's two injected pointers move by a word, and an int by the size of the klass field.
        return offset - (8 if FIRST_INJECTED_WORD <= offset < Mirror.oop_size.offset else 4)

    return move_fields(struct, move, "compact object headers; use a.load_klass")


class CompactHeaderLayout(HeaderLayout):
    """A mark word alone, whose top 22 bits are the Klass's address divided by its alignment of 1 KB."""

    KLASS_SHIFT = Named(42, "klass shift")

    is_compact = True
    klass_offset, klass_mask, klass_alignment = 4, 0xFFFF_FC00, 1024

    def adapt[S: type[Struct[Any]]](self, struct: S) -> S:
        return cast(S, _create_compact_struct(cast(type, struct)))

    def decode_forwardee(self, mark: int) -> int:
        return mark % (1 << self.KLASS_SHIFT) - Mark.FORWARDED


HEADER_17 = HeaderLayout("JDK 17", hash_shift=8)
HEADER_25 = HeaderLayout("JDK 25", hash_shift=11)
COMPACT_HEADER = CompactHeaderLayout("compact", hash_shift=11)

"""Macros for an object's header. What they emit depends on the VM's header layout and locking mode."""

from __future__ import annotations

from asm.assembler import Assembler
from asm.operands import Cond, Label, Mem, Named, Reg64, dword, qword
from asm.registers import r10, rax
from templates.layouts.headers import CompactHeaderLayout
from templates.layouts.metadata import Klass
from templates.layouts.objects import Array, Mark, Oop
from templates.strategies import LockingMode, Strategies

_KLASS_SHIFT = CompactHeaderLayout.KLASS_SHIFT
KLASS_BITS = Named(-CompactHeaderLayout.klass_alignment, "klass bits")
UPPER_MARK_NAME = "upper half of the mark word"


class HeaderAssembler(Assembler):
    def __init__(self, strategies: Strategies, record_origins: bool) -> None:
        super().__init__(record_origins=record_origins)
        self.strategies = strategies
        self.header = strategies.header

    def _get_klass_word(self, obj: Reg64) -> Mem:
        """Return the operand of the four bytes of `obj` that hold its Klass."""
        if self.header.is_compact:
            return dword(obj + self.header.klass_offset).named(UPPER_MARK_NAME)
        return Oop(obj).klass

    def load_klass(self, destination: Reg64, obj: Reg64) -> None:
        """Load the Klass of `obj` into `destination`.

        A compact header's klass bits are in the position that they have in an address, so one mask decodes them.
        """
        self.mov(destination.r32, self._get_klass_word(obj))
        if self.header.is_compact:
            self.and_(destination.r32, KLASS_BITS)

    def cmp_klass(self, klass: Reg64, obj: Reg64) -> None:
        """Compare the Klass in `klass` with that of `obj`. Clobbers r10."""
        if self.header.is_compact:
            self.load_klass(r10, obj)
            self.cmp(klass.r32, r10.r32)
        else:
            self.cmp(klass.r32, Oop(obj).klass)

    def initialize_header(self, klass: Reg64 | int) -> None:
        """Write an unlocked mark word and `klass` into the header of the new object in rax."""
        self.mov(Oop(rax).mark, Mark.UNLOCKED)
        self.mov(self._get_klass_word(rax), klass if isinstance(klass, int) else klass.r32)

    def extract_hash(self, mark: Reg64) -> None:
        """Replace the mark word in `mark` with its identity hash, and set the zero flag if it has none."""
        self.shr(mark, self.header.hash_shift)
        if self.header.is_compact:
            self.and_(mark.r32, Mark.HASH_MASK)

    def add_array_base(self, array: Reg64, offset: Reg64, klass: Reg64) -> None:
        """Point `array`, of the Klass in `klass`, at `offset` bytes past its element 0. Clobbers r10."""
        if self.header.is_compact:  # the base is 16 for elements of eight bytes, and else 12
            self.movzx(r10.r32, Klass(klass).array_header_size)
            self.add(array, r10)
            self.add(array, offset)
        else:
            self.lea(array, array + offset + Array.SIZE)

    # For the collectors

    def forward_to(self, obj: Reg64, target: Reg64, scratch: Reg64) -> None:
        """Replace the mark word of `obj` with a forwarding pointer to `target`. Its class is preserved."""
        if self.header.is_compact:
            self.mov(scratch, Oop(obj).mark)
            self.shr(scratch, _KLASS_SHIFT)
            self.shl(scratch, _KLASS_SHIFT)
            self.lea(scratch, scratch + target + Mark.FORWARDED)
        else:
            self.lea(scratch, target + Mark.FORWARDED)
        self.mov(Oop(obj).mark, scratch)

    def copy_after_mark(self, source: Reg64, target: Reg64, size: Reg64, scratch: Reg64) -> None:
        """Copy the object of `size` bytes at `source` to `target`, except for its mark word. Clobbers `size`."""
        copied = Label()
        if self.header.is_compact:  # an object without fields is only a mark word
            self.jump_if(size, Cond.EQUAL, 8, copied)
        loop = self.here()
        self.mov(scratch, qword(source + size - 8))
        self.mov(qword(target + size - 8), scratch)
        self.sub(size, 8)
        self.jump_if(size, Cond.ABOVE, 8, loop)
        self.bind(copied)

    def decode_forwardee(self, destination: Reg64, mark: Reg64) -> None:
        """Load into `destination` the address to which the forwarded mark word in `mark` points."""
        if destination is mark:
            self.sub(mark, Mark.FORWARDED)
        else:
            self.lea(destination, mark - Mark.FORWARDED)
        if self.header.is_compact:
            for shift in (self.shl, self.shr):
                shift(destination, Named(64 - _KLASS_SHIFT, "width of the klass bits"))

    def jump_if_displaced(self, mark: Reg64, target: Label) -> None:
        """Jump to `target` if the mark word in `mark` is a pointer to a lock, which has the age and the hash."""
        if self.strategies.locking_mode is LockingMode.LEGACY:
            self.test(mark.sized(1), Mark.UNLOCKED)
            self.jcc(Cond.ZERO, target)
        elif not self.strategies.uses_monitor_table:
            self.test(mark.sized(1), Mark.MONITOR)
            self.jcc(Cond.NOT_ZERO, target)

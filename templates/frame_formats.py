"""How a frame stores its three pointers into the stack: `locals`, `last_sp` and `monitor_block_top`.

JDK 17 stores addresses. JDK 25 stores offsets from rbp in words, which stay valid when a continuation moves the frame.
Each format emits the code that accesses these slots, and converts their values for Python. Any macro may clobber
r10 and the flags.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from asm.layout import Field
from asm.operands import Cond, Mem, Named, Reg64
from asm.registers import r10, rax, rbp, rdx, rsp
from templates.layouts.frame import SLOT, BasicObjectLock, Frame

if TYPE_CHECKING:
    from asm.assembler import Assembler

_MONITOR_BLOCK_TOP = Frame(rbp).monitor_block_top


class FrameFormat(ABC):
    def __repr__(self) -> str:
        return type(self).__name__

    # Python

    @abstractmethod
    def decode(self, fp: int, bits: int) -> int:
        """Return the address for `bits`, the unsigned content of a pointer slot of the frame at `fp`. 0 stays 0."""

    @abstractmethod
    def encode(self, fp: int, address: int) -> int:
        """Return the unsigned content of a pointer slot of the frame at `fp` that points to `address`."""

    @abstractmethod
    def describe_slot(self, slot: Field) -> str:
        """Return the description of `slot`, which may be any field of any struct."""

    def describe_value(self, slot: Field, bits: int) -> str:
        """Return the description of `slot` of a frame, whose unsigned content is `bits`."""
        return self.describe_slot(slot)

    # Generated code. `slot` is one of the three, relative to rbp.

    @abstractmethod
    def load(self, a: Assembler, destination: Reg64, slot: Mem) -> None:
        """Load the address that `slot` points to into `destination`."""

    @abstractmethod
    def get_address(self, a: Assembler, slot: Mem) -> Reg64 | Mem:
        """Return an operand, valid until the next macro, that holds the address that `slot` points to."""

    @abstractmethod
    def store(self, a: Assembler, slot: Mem, address: Reg64) -> None:
        """Make `slot` point to `address`."""

    @abstractmethod
    def push(self, a: Assembler, address: Reg64) -> None:
        """Push a slot that points to `address`."""

    @abstractmethod
    def decrease(self, a: Assembler, slot: Mem, size: int) -> None:
        """Make `slot` point `size` bytes lower."""

    @abstractmethod
    def push_empty_monitor_block(self, a: Assembler) -> None:
        """Push `monitor_block_top`, pointing to itself. Clobbers rax."""

    @abstractmethod
    def store_monitor_block_top(self, a: Assembler, monitor_count: int) -> None:
        """Make `monitor_block_top` point to rsp, above which the frame has exactly `monitor_count` monitors."""

    @abstractmethod
    def has_monitors(self, a: Assembler) -> Cond:
        """Return the condition that holds unless `monitor_block_top` points to itself. Clobbers rdx."""


class AbsoluteFrameFormat(FrameFormat):
    def decode(self, fp: int, bits: int) -> int:
        return bits

    def encode(self, fp: int, address: int) -> int:
        return address

    def describe_slot(self, slot: Field) -> str:
        return slot.description

    def load(self, a: Assembler, destination: Reg64, slot: Mem) -> None:
        a.mov(destination, slot)

    def get_address(self, a: Assembler, slot: Mem) -> Reg64 | Mem:
        return slot

    def store(self, a: Assembler, slot: Mem, address: Reg64) -> None:
        a.mov(slot, address)

    def push(self, a: Assembler, address: Reg64) -> None:
        a.push(address)

    def decrease(self, a: Assembler, slot: Mem, size: int) -> None:
        a.sub(slot, size)

    def push_empty_monitor_block(self, a: Assembler) -> None:
        a.lea(rax, _MONITOR_BLOCK_TOP)
        a.push(rax)

    def store_monitor_block_top(self, a: Assembler, monitor_count: int) -> None:
        a.mov(_MONITOR_BLOCK_TOP, rsp)

    def has_monitors(self, a: Assembler) -> Cond:
        a.lea(rdx, _MONITOR_BLOCK_TOP)
        a.cmp(rdx, _MONITOR_BLOCK_TOP)
        return Cond.NOT_EQUAL


LOG_SLOT_SIZE = Named(3, "logStackElementSize")
_INITIAL_SP_OFFSET = Named(Frame.monitor_block_top.offset // SLOT, "interpreter_frame_initial_sp_offset")
_WORD_MASK = (1 << 64) - 1
_RELATIVE_DESCRIPTIONS = {
    Frame.locals: "the address of local 0, in words from rbp",
    Frame.last_sp: "rsp during a call, in words from rbp; otherwise 0",
    Frame.monitor_block_top: "the bottom of the operand stack, in words from rbp",
}


class RelativeFrameFormat(FrameFormat):
    def decode(self, fp: int, bits: int) -> int:
        return bits and (fp + SLOT * bits) & _WORD_MASK

    def encode(self, fp: int, address: int) -> int:
        return (address - fp) // SLOT & _WORD_MASK

    def describe_slot(self, slot: Field) -> str:
        return _RELATIVE_DESCRIPTIONS.get(slot, slot.description)

    def describe_value(self, slot: Field, bits: int) -> str:
        if not bits or slot not in _RELATIVE_DESCRIPTIONS:
            return self.describe_slot(slot)
        word_count = int.from_bytes(bits.to_bytes(SLOT), signed=True)
        unit = "word" if word_count == 1 else "words"
        return f"{word_count} {unit}: {_RELATIVE_DESCRIPTIONS[slot].partition(',')[0]} is rbp{SLOT * word_count:+}"

    def load(self, a: Assembler, destination: Reg64, slot: Mem) -> None:
        offset = r10 if destination is rsp else destination  # rsp must always be a valid address
        with a.phase("derelativize"):
            a.mov(offset, slot)
            a.lea(destination, rbp + offset * SLOT)

    def get_address(self, a: Assembler, slot: Mem) -> Reg64 | Mem:
        self.load(a, r10, slot)
        return r10

    def store(self, a: Assembler, slot: Mem, address: Reg64) -> None:
        with a.phase("relativize"):
            a.mov(slot, _compute_offset(a, address))

    def push(self, a: Assembler, address: Reg64) -> None:
        with a.phase("relativize"):
            a.push(_compute_offset(a, address))

    def decrease(self, a: Assembler, slot: Mem, size: int) -> None:
        a.sub(slot, size // SLOT)

    def push_empty_monitor_block(self, a: Assembler) -> None:
        a.push(_INITIAL_SP_OFFSET)

    def store_monitor_block_top(self, a: Assembler, monitor_count: int) -> None:
        offset = _INITIAL_SP_OFFSET - monitor_count * BasicObjectLock.SIZE // SLOT
        a.mov(_MONITOR_BLOCK_TOP, Named(offset, "words from rbp"))

    def has_monitors(self, a: Assembler) -> Cond:
        a.cmp(_MONITOR_BLOCK_TOP, _INITIAL_SP_OFFSET)
        return Cond.NOT_EQUAL


def _compute_offset(a: Assembler, address: Reg64) -> Reg64:
    """Return r10, holding the signed offset of `address` from rbp in words."""
    a.mov(r10, address)
    a.sub(r10, rbp)
    a.sar(r10, LOG_SLOT_SIZE)
    return r10


ABSOLUTE_FRAMES, RELATIVE_FRAMES = AbsoluteFrameFormat(), RelativeFrameFormat()

"""Walking a stopped thread's interpreter frames."""

from __future__ import annotations

from collections.abc import Iterator

from asm.layout import Field
from asm.memory import Memory
from jvm.oops.method import Method
from templates.layouts.frame import SLOT, BasicObjectLock, EntryFrame, Frame, VmCallFrame
lazy from jvm.oops.universe import Universe

# Every collection walks the stacks, so these are read directly and not through a Frame.
_METHOD, _BCP, _LINK = Frame.method.offset, Frame.bcp.offset, Frame.link.offset
_RETURN_ADDRESS = Frame.return_address.offset
_MONITOR_BLOCK_TOP = Frame.monitor_block_top.offset


class JavaFrame:
    """A view of one frame. It is valid only while its thread does not run."""

    __slots__ = ("fp", "method", "sp", "universe")

    def __init__(self, universe: Universe, fp: int, sp: int) -> None:
        self.universe = universe
        self.fp = fp
        self.sp = sp  # the top of the operand stack, without the arguments of a method that it has entered
        self.method: Method = universe.method_at[universe.memory.u64[(fp + _METHOD) >> 3]]

    def __repr__(self) -> str:
        return f"{self.method}@{self.bci}"

    @property
    def struct(self) -> Frame[Memory]:
        return Frame(self.universe.memory, self.fp)

    @property
    def bcp(self) -> int:
        return self.universe.memory.u64[(self.fp + _BCP) >> 3]

    @property
    def bci(self) -> int:
        return self.bcp - self.method.const_method.code_base

    @property
    def java_opcode(self) -> int:
        """The class file's opcode at `bci`, which neither rewriting nor a breakpoint changes."""
        assert self.method.code
        return self.method.code.bytecodes[self.bci]

    @property
    def monitor_block_top(self) -> int:
        """The address of the newest monitor, which is also the bottom of the operand stack."""
        return read_frame_pointer(self.universe, self.fp, Frame.monitor_block_top)

    def get_local_address(self, index: int) -> int:
        """Return the address of the local `index`. It is computed, because a compiled frame does not store it."""
        return self.fp + _RETURN_ADDRESS + SLOT * (self.method.const_method.max_locals - index)

    def list_monitors(self) -> list[BasicObjectLock[Memory]]:
        """Return the frame's monitors that are in use, the newest first."""
        slots = range(self.monitor_block_top, self.fp + _MONITOR_BLOCK_TOP, BasicObjectLock.SIZE)
        return [lock for address in slots if (lock := BasicObjectLock(self.universe.memory, address)).obj]

    def find_sender(self) -> JavaFrame | None:
        """Return the caller's frame, skipping any call through Python, or None for the oldest frame."""
        universe, fp, u64 = self.universe, self.fp, self.universe.memory.u64
        if not (link := u64[(fp + _LINK) >> 3]):
            return None
        sp = self.get_local_address(0) + SLOT
        if u64[(fp + _RETURN_ADDRESS) >> 3] == universe.call_stub_return_address:
            sp = EntryFrame(universe.memory, sp).last_java_sp + VmCallFrame.SIZE  # the caller is Python
        return JavaFrame(universe, link, sp)


def read_frame_pointer(universe: Universe, fp: int, slot: Field) -> int:
    """Return the address in `slot` of the frame at `fp`: Frame.locals, Frame.last_sp or Frame.monitor_block_top."""
    return universe.strategies.frames.decode(fp, universe.memory.u64[(fp + slot.offset) >> 3])


def walk_frames(frame: JavaFrame | None) -> Iterator[JavaFrame]:
    """Yield `frame` and each of its callers."""
    while frame:
        yield frame
        frame = frame.find_sender()

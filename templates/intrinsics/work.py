"""How an intrinsic's loop counts against the time slice.

Such a loop holds raw addresses, so it cannot poll. It subtracts events from the countdown instead, and the
next poll sees them. A loop that would be too long takes the slow path, where the method's bytecodes do the
work and poll.
A step is one iteration of a simple loop, which takes a few nanoseconds on Unicorn.
"""

from asm.assembler import phase
from asm.operands import Cond, Named, Reg64
from asm.registers import r10
from templates.intrinsics.table import IntrinsicMasm
from templates.macro_assembler import THREAD

MAX_STEPS = Named(1 << 22, "maximum step count")
_LOG2_STEPS_PER_EVENT = 4
_MIN_COUNTED_STEPS = 32


@phase
def count_steps(a: IntrinsicMasm, size: Reg64, log2_step_size: int = 0, *, limit: bool = False) -> None:
    """Charge the poll countdown for a loop over `size` units, 2**`log2_step_size` per step. Clobbers r10.

    If `limit` is true, take the slow path instead when the loop has more than MAX_STEPS steps.
    """
    a.cmp(size, _MIN_COUNTED_STEPS << log2_step_size)
    with a.rarely(Cond.ABOVE_EQUAL, "a long loop"):
        if limit:
            limit_steps(a, size, log2_step_size)
        a.mov(r10, size)
        a.shr(r10, log2_step_size + _LOG2_STEPS_PER_EVENT)
        a.sub(THREAD.poll_countdown, r10.r32)


def limit_steps(a: IntrinsicMasm, size: Reg64, log2_step_size: int = 0) -> None:
    """Take the slow path if a loop over `size` units, 2**`log2_step_size` per step, exceeds MAX_STEPS."""
    a.jump_if(size, Cond.ABOVE, Named(MAX_STEPS << log2_step_size, "maximum step count"), a.slow_path)


def truncate_search(a: IntrinsicMasm, length: Reg64) -> None:
    """Clamp `length` to MAX_STEPS + 1, so that a search that reaches this end fails in `limit_steps`."""
    a.cmp(length, MAX_STEPS)
    with a.rarely(Cond.GREATER, "a long range"):
        a.mov(length, MAX_STEPS + 1)

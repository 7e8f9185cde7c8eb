"""The default scheduling policy: round robin, with slices that end between any two bytecodes.

A slice expires at a poll: a loop's head, a method's entry or a handler. If threads switched only there, `count++`
would be atomic. So the switch is deferred to a bytecode further on in the same activation. That activation continues
in the interpreter, where dispatch compares each bytecode's address with the chosen one. The choice depends only on the
class file and on the number of earlier choices, so it is the same whatever is compiled, fused or debugged.
"""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise

from jvm.runtime.dispatch import Table, create_overlay
from jvm.runtime.scheduling_policy import SchedulingPolicy
from templates.bytecodes import BREAKPOINT, Op
from templates.linkage import SwitchEntry
lazy from jvm.classfile.instructions import decode_instructions
lazy from jvm.oops.method import Method
lazy from jvm.runtime.dispatch import DispatchTables
lazy from jvm.runtime.frames import JavaFrame
lazy from jvm.runtime.scheduler import Scheduler
lazy from jvm.runtime.threads import JavaThread
lazy from templates.interpreter import Interpreter

_MAX_DEFERRAL_EVENTS = 256  # if the chosen bytecode is not reached by then, the switch happens at a poll
_RETURNS = range(Op.IRETURN, Op.RETURN + 1)
# The interpreter may fuse these. The first only reads a local, so a switch before it has the same effect as one after.
_FUSIBLE_PAIRS = {(Op.ILOAD, Op.ILOAD), (Op.ILOAD, Op.CALOAD), (Op.ALOAD, Op.GETFIELD)}
_MAX_EXTRA_EVENTS = 64
_MULTIPLIER = 6364136223846793005  # of a linear congruential generator


class DeferredSwitches(SchedulingPolicy):
    def __init__(self, scheduler: Scheduler, dispatch: DispatchTables, interpreter: Interpreter) -> None:
        super().__init__(scheduler)
        self._dispatch, self._interpreter = dispatch, interpreter
        self._random_state = 1

    @cached_property
    def _overlay(self) -> Table:
        exits = dict.fromkeys((*_RETURNS, Op.RETURN_REGISTER_FINALIZER, BREAKPOINT), SwitchEntry.IN_FRAME)
        return create_overlay(self._interpreter, SwitchEntry.AT_BCP, exits)

    def handle_slice_expiry(self, frame: JavaFrame) -> bool:
        scheduler, method = self._scheduler, frame.method
        if self._dispatch.overlay or not scheduler.can_defer_switch:
            return super().handle_slice_expiry(frame)
        if method.switch_bcis is None:
            method.switch_bcis = {}
        if not (bcis := method.switch_bcis.get(frame.bci)):
            bcis = method.switch_bcis[frame.bci] = list_switch_bcis(method, frame.bci)
        thread = scheduler.current_thread
        thread.struct.switch_fp = frame.fp
        thread.struct.switch_bcp = method.const_method.code_base + bcis[self._choose_index(len(bcis))]
        # One countdown, since a sample could move the frame to compiled code.
        scheduler.set_slice(thread, _MAX_DEFERRAL_EVENTS, _MAX_DEFERRAL_EVENTS)
        self._dispatch.set_overlay(self._overlay)
        return False

    def handle_switch_point(self, frame: JavaFrame) -> bool:
        if frame.bcp >= self._scheduler.current_thread.struct.switch_bcp or frame.java_opcode in _RETURNS:
            self._scheduler.yield_cpu()
        return False

    def begin_turn(self, thread: JavaThread) -> None:
        if self._dispatch.overlay:
            self._dispatch.set_overlay(None)
            # Otherwise a loop whose events divide the slice would always be preempted at the same poll.
            thread.struct.remaining_events += self._choose_index(_MAX_EXTRA_EVENTS)

    def _choose_index(self, length: int) -> int:
        """Return the next number of a fixed pseudorandom sequence, scaled to be less than `length`."""
        self._random_state = (self._random_state * _MULTIPLIER + 1) % (1 << 64)
        return self._random_state * length >> 64


def list_switch_bcis(method: Method, poll_bci: int) -> list[int]:
    """Return where a slice that expires at `poll_bci` may end: in the loop that starts there, or else after it."""
    assert method.code
    instructions = [
        each for each in decode_instructions(method.code.bytecodes).values() if each.bci >= poll_bci
    ]
    last_bci = max(
        (each.bci for each in instructions if poll_bci in each.targets), default=instructions[-1].bci
    )
    return [poll_bci] + [
        second.bci
        for first, second in pairwise(instructions)
        if second.bci <= last_bci and (first.op, second.op) not in _FUSIBLE_PAIRS
    ]

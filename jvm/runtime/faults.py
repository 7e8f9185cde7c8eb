"""The report for a fault in generated code."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice

from asm.memory import CODE
from asm.operands import REG64
from jvm.errors import InvalidMetadataError, VmFault
from jvm.runtime.frames import JavaFrame, walk_frames
from templates.layouts.frame import FIXED_FRAME_SIZE, VmCallFrame
lazy from asm.codelet import Codelet
lazy from jvm.oops.universe import Universe
lazy from jvm.runtime.scheduler import Scheduler

_MAX_FRAME_COUNT = 20


class FaultReporter:
    def __init__(
        self, universe: Universe, scheduler: Scheduler, find_compiled_codelet: Callable[[int], Codelet | None]
    ) -> None:
        self._universe = universe
        self._scheduler = scheduler
        self._find_compiled_codelet = find_compiled_codelet

    def create_fault(self, cause: str, registers: dict[str, int]) -> VmFault:
        """Return a VmFault that reports `cause`, the codelet, the Java stack and `registers`."""
        rip, interpreter = registers["rip"], self._universe.interpreter
        is_compiled = CODE.contains(rip) and rip >= interpreter.end
        codelet = self._find_compiled_codelet(rip) if is_compiled else interpreter.code.codelet_at(rip)
        location = "outside the generated code"
        if codelet:
            location = (
                f"compiled {codelet.name}" if is_compiled else f"{codelet.name}+{rip - codelet.start:#x}"
            )
        lines = [f"fault in generated code: {cause}", f"  codelet: {location} (rip = {rip:#x})"]
        lines += self._format_java_frames(registers["rbp"], None if is_compiled else registers["r13"])
        values = [
            f"{register.name:>3} = {registers[register.name]:#018x}"
            for register in REG64
            if register.name in registers
        ]
        lines += ["  " + "  ".join(values[row : row + 4]) for row in range(0, len(values), 4)]
        return VmFault("\n".join(lines))

    def create_runtime_call_fault(self, cause: str) -> VmFault:
        """Like `create_fault`, during a call into Python, which saves only some of the registers."""
        thread = self._scheduler.current_thread
        record = thread.struct
        saved = VmCallFrame(self._universe.memory, record.last_java_sp)
        registers = {"rip": saved.return_address, "rsp": record.last_java_sp, "rbp": record.last_java_fp}
        registers |= {"rbx": saved.rbx, "r13": saved.bcp, "r14": saved.locals, "r15": thread.address}
        return self.create_fault(cause, registers)

    def note_java_frames(self, error: Exception) -> None:
        """Add the current thread's Java stack to the Python `error`, unless a nested call has added it."""
        if not hasattr(error, "__notes__"):
            record = self._scheduler.current_thread.struct
            bcp = VmCallFrame(self._universe.memory, record.last_java_sp).bcp
            for line in self._format_java_frames(record.last_java_fp, bcp):
                error.add_note(line)

    def _format_java_frames(self, fp: int, bcp: int | None) -> list[str]:
        """Return a line for each frame from `fp` on that is readable. `bcp` is None in compiled code."""
        lines: list[str] = []
        stack = self._scheduler.current_thread.stack
        try:
            top_frame = JavaFrame(self._universe, fp, fp) if stack.contains(fp - FIXED_FRAME_SIZE) else None
            for frame in islice(walk_frames(top_frame), _MAX_FRAME_COUNT):
                lines.append(f"  at {frame.method}, {_format_position(frame, frame.bcp if lines else bcp)}")
                if not stack.contains(frame.struct.link):
                    break
        except InvalidMetadataError:
            lines.append("  (the next frame is damaged)")
        return lines


def _format_position(frame: JavaFrame, bcp: int | None) -> str:
    if bcp is None:
        return "compiled"
    code = frame.method.const_method
    return f"bci {bcp - code.code_base if 0 <= bcp - code.code_base < code.code_size else frame.bci}"

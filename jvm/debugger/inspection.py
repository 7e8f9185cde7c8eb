"""The part of a session that reads threads, locks, frames and variables. No query changes the guest."""

from __future__ import annotations

from itertools import islice

from jvm.debugger.addresses import format_method_name
from jvm.debugger.capture import Capture
from jvm.debugger.collection.session import HeapSession
from jvm.debugger.errors import DebuggerError
from jvm.debugger.machine import Halt
from jvm.debugger.snapshot import Frame, ThreadInfo
from jvm.debugger.thread_control import create_lock_inspector
from jvm.debugger.variables import Variable, VariableReader
from jvm.inspect.locks import LockStatus, ThreadWait
from jvm.oops.method import Method
from jvm.runtime.frames import JavaFrame, walk_frames
from jvm.runtime.threads import JavaThread
from jvm.vm import VM

MAX_SNAPSHOT_FRAMES = 32


class InspectionSession(HeapSession):
    """Each query describes the current stop."""

    _capture: Capture
    _variables: VariableReader

    @property
    def vm(self) -> VM:
        return self._machine.vm

    @property
    def has_ended(self) -> bool:
        return self._machine.halt is Halt.EXIT

    def _require_running(self) -> None:
        if self.has_ended:
            raise DebuggerError("the program has ended; `run` starts it again")

    def list_threads(self) -> list[ThreadInfo]:
        """Return the live threads, in the order in which they started."""
        threads = () if self.has_ended else self.vm.scheduler.threads.values()
        return [self._capture.capture_thread(thread) for thread in threads]

    def list_waits(self) -> list[ThreadWait]:
        """Return what each blocked thread waits for."""
        self._require_stationary_objects("the state of the locks")
        threads = () if self.has_ended else self.vm.scheduler.threads.values()
        return list(create_lock_inspector(self._machine, self._capture).describe_waits(threads))

    def list_locks(self) -> list[LockStatus]:
        """Return the monitors and java.util.concurrent locks that a thread holds or waits for."""
        self._require_stationary_objects("the state of the locks")
        return [] if self.has_ended else create_lock_inspector(self._machine, self._capture).list_locks()

    def get_backtrace(
        self, thread_id: int | None = None, limit: int = MAX_SNAPSHOT_FRAMES
    ) -> tuple[list[Frame], bool]:
        """Return the innermost `limit` frames of the thread `thread_id` or the current one, and whether it has more."""
        if self.has_ended:
            return [], False
        return self._capture.capture_frames(
            self._find_thread(thread_id), self._stepper.template_state, max(limit, 0)
        )

    def _find_thread(self, thread_id: int | None) -> JavaThread:
        if thread_id is None:
            return self._capture.find_current_thread()
        if not (thread := self._machine.thread_ids.find_thread(thread_id)):
            raise DebuggerError(f"there is no thread {thread_id}; it may have ended")
        return thread

    def get_frame(self, frame_id: int) -> Frame:
        """Return the activation `frame_id` as it is now. Raise DebuggerError if it is no longer on a stack."""
        self._require_running()
        if not (frame := self._capture.find_frame(frame_id, self._stepper.template_state)):
            raise DebuggerError(f"there is no frame {frame_id}; its method may have returned")
        return frame

    def list_caller_locations(self, frame: Frame, limit: int) -> list[str]:
        """Return `Class.method@bci` for the nearest `limit` callers of `frame`, which must be on its stack."""
        callers = islice(walk_frames(JavaFrame(self.vm.universe, frame.fp, 0).find_sender()), limit)
        return [f"{format_method_name(caller.method)}@{caller.bci}" for caller in callers]

    def get_method(self, frame: Frame) -> Method:
        """Return the method of `frame`, which must be on its stack."""
        return JavaFrame(self.vm.universe, frame.fp, 0).method

    def read_memory(self, address: int, size: int) -> bytes:
        """Return `size` bytes of guest memory from `address`, without the ids that the debugger stores in frames."""
        if size and not self.vm.memory.is_committed(address, size):
            raise DebuggerError(
                f"cannot read {address:#x}: not all {size} bytes there are mapped guest memory"
            )
        for thread in () if self.has_ended else self.vm.scheduler.threads.values():
            if address < thread.stack.end and thread.stack.start < address + size:
                for frame, _ in self._capture.walk_stack(thread):
                    self._machine.frame_ids.get_id(frame.fp)
        return self.vm.memory.read(address, size)

    def evaluate_variable(self, expression: str, frame_id: int | None = None) -> Variable:
        """Evaluate `expression` in the activation `frame_id`, or in the innermost frame."""
        self._require_running()
        frame = None if frame_id is None else self.get_frame(frame_id)
        return self._variables.convert_value(expression, self.evaluate(expression, frame))

    def list_locals(self, frame_id: int) -> list[Variable]:
        """Return the locals of the activation `frame_id` that are set. One without a name is called `local N`."""
        slots = [slot for slot in self.get_frame(frame_id).locals if slot.type]
        return [self._variables.convert_slot(slot.name or f"local {slot.index}", slot) for slot in slots]

    def list_operands(self, frame_id: int) -> list[Variable]:
        """Return the operand stack of the activation `frame_id`, top last."""
        slots = self.get_frame(frame_id).operands
        return [self._variables.convert_slot(f"operand {slot.index}", slot) for slot in slots]

    def get_object(self, object_id: int) -> Variable:
        """Return the object `object_id` as it is now. Raise DebuggerError if it has been collected."""
        self._require_running()
        return self._variables.read_object(object_id)

    def list_fields(self, object_id: int) -> list[Variable]:
        """Return the fields of the object `object_id`. Those of a mirror start with its class's static fields."""
        self._require_running()
        return self._variables.list_fields(object_id)

    def list_elements(self, object_id: int, start: int = 0, count: int = 100) -> list[Variable]:
        """Return at most `count` elements of the array, collection or map `object_id`, from the index `start`."""
        self._require_running()
        return self._variables.list_elements(object_id, start, count)

    def list_entries(
        self, object_id: int, start: int = 0, count: int = 100
    ) -> list[tuple[Variable, Variable]]:
        """Return at most `count` keys and values of the map `object_id`, from the index `start`."""
        self._require_running()
        return self._variables.list_entries(object_id, start, count)

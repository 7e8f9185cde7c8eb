"""Calling Java from Python, and dispatching the runtime calls that generated code makes meanwhile."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

from asm.cpu import CpuFaultError
from asm.memory import K
from jvm.errors import InvalidMetadataError
from jvm.interpreter.runtime_calls import NOT_AT_SAFEPOINT, RuntimeCallTable
from jvm.runtime.exceptions import Exceptions, create_abstract_method_error
from jvm.runtime.values import from_slot, to_slot
from jvm.throwables import JavaError, StackOverflowError, Thrown
from templates.kinds import OBJECT, VOID
from templates.layouts import thread as layout
from templates.layouts.frame import SLOT, EntryFrame
from templates.linkage import Runtime, Stub
lazy from jvm.host.clock import Clock
lazy from jvm.linking.linker import Linker
lazy from jvm.oops.method import Method
lazy from jvm.oops.universe import Universe
lazy from jvm.runtime.faults import FaultReporter
lazy from jvm.runtime.probes import Probes
lazy from jvm.runtime.scheduler import Scheduler
lazy from jvm.runtime.threads import JavaThread

# A call from Python also uses Python's stack. It is charged to the guest's stack, so that one limit covers both.
_STACK_BYTES_PER_CALL = 1 * K
MAX_NESTED_CALLS = 1500
_RESERVED_CALL_COUNT = 10  # beyond that limit, for constructing the StackOverflowError

_RUNTIME_CALL, _ARGUMENTS = layout.JavaThread.runtime_call.offset, layout.JavaThread.arguments.offset
_VM_RESULT = layout.JavaThread.vm_result.offset


class JavaCalls:
    def __init__(
        self,
        universe: Universe,
        runtime_calls: RuntimeCallTable,
        linker: Linker,
        scheduler: Scheduler,
        exceptions: Exceptions,
        faults: FaultReporter,
        probes: Probes,
        clock: Clock,
    ) -> None:
        self._universe = universe
        self.runtime_calls = runtime_calls
        self._linker = linker
        self._scheduler = scheduler
        self._exceptions = exceptions
        self._faults = faults
        self._probes = probes
        self._get_monotonic_ns = clock.get_coarse_monotonic_ns
        self._is_stressing_gc = bool(universe.options.stress_gc)
        self._call_stub = universe.interpreter.get_address(Stub.CALL_STUB)
        self._resume_stub = universe.interpreter.get_address(Stub.RESUME)

    def call_method(self, method: Method, arguments: Sequence[Any]) -> Any:
        """Run `method` on the current thread and return its result. A Java exception is raised as Thrown."""
        universe, kinds = self._universe, method.argument_kinds
        if method.is_static and method.name != "<clinit>":
            method.holder.initialize()
        self._linker.link_class(method.holder)
        self._linker.link_method(method)
        if method.is_abstract:
            raise create_abstract_method_error(method, arguments[0].klass)
        values = [
            universe.heap.to_object(argument) if kind is OBJECT else argument
            for kind, argument in zip(kinds, arguments, strict=True)
        ]

        thread = self._scheduler.current_thread
        record = thread.struct
        last_sp, last_fp = record.last_java_sp, record.last_java_fp
        slots = [last_sp]  # the EntryFrame, with the arguments below it
        for kind, value in zip(kinds, values, strict=True):
            slots += [0] * (kind.slots - 1) + [to_slot(kind, value)]
        sp = last_sp - _STACK_BYTES_PER_CALL - EntryFrame.SIZE - SLOT * method.size_of_parameters
        available_bytes = sp - SLOT - method.const_method.frame_size - record.stack_overflow_limit
        max_call_count = MAX_NESTED_CALLS + (_RESERVED_CALL_COUNT if thread.is_using_reserve else 0)
        if available_bytes < 0 or thread.nested_call_count >= max_call_count:
            raise StackOverflowError()
        struct.pack_into(f"<{len(slots)}Q", universe.memory.u8, sp, *reversed(slots))
        record.last_java_sp, record.callee_target = sp, method.address

        with self._scheduler.policy.track_call(method):
            thread.nested_call_count += 1
            try:
                self._run_guest(thread)
            finally:
                thread.nested_call_count -= 1
                record.last_java_sp, record.last_java_fp = last_sp, last_fp
        if exception := universe.create_handle(record.pending_exception):
            record.pending_exception = 0
            raise Thrown(exception)
        if (kind := method.signature.result_kind) is VOID:
            return None
        return from_slot(universe, kind, record.vm_result_fp if kind.is_floating else record.vm_result)

    def _run_guest(self, thread: JavaThread) -> None:
        """Run `thread` from the call stub until the method returns, and handle each runtime call on the way."""
        memory, scheduler, runtime_calls = self._universe.memory, self._scheduler, self.runtime_calls
        u32, u64, execute = memory.u32, memory.u64, self._probes.execute
        call_index = (thread.address + _RUNTIME_CALL) >> 2
        arguments_index, result_index = (thread.address + _ARGUMENTS) >> 3, (thread.address + _VM_RESULT) >> 3
        address = self._call_stub
        while True:
            try:
                execute(address)
            except CpuFaultError as fault:
                raise self._faults.create_fault(str(fault), fault.registers) from None
            if not (number := u32[call_index]):
                return
            if self._is_stressing_gc and number not in NOT_AT_SAFEPOINT:
                self._universe.collected_heap.count_towards_stress()
            try:
                u64[result_index] = (
                    runtime_calls[number](
                        u64[arguments_index], u64[arguments_index + 1], u64[arguments_index + 2]
                    )
                    or 0
                )
            except JavaError as error:
                thread.struct.pending_exception = self._exceptions.materialize(error).address
                error.__traceback__ = None  # its frames hold handles
            except RecursionError:
                thread.struct.pending_exception = self._exceptions.materialize(StackOverflowError()).address
            except InvalidMetadataError as error:
                cause = f"{Runtime(number).symbol} found no metadata at {error.address:#x}: memory is damaged"
                raise self._faults.create_runtime_call_fault(cause) from error
            except Exception as error:
                self._faults.note_java_frames(error)
                raise
            if self._get_monotonic_ns() >= scheduler.check_deadline:
                scheduler.check_preemption()
            address = self._resume_stub

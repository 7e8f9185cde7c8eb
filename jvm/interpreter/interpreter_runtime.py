"""InterpreterRuntime: the Python functions that generated code calls, in groups by the parts that they use.

A method implements the member of `Runtime` with the same name. `runtime_calls` has their convention.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from jvm.classfile.symbols import VmSymbols
from jvm.linking.cache_resolution import resolve_cache_entry
from jvm.loading.access import describe_locations
from jvm.oops.cp_cache import EntryIndex
from jvm.oops.handles import Handle
from jvm.oops.klass import ArrayKlass, InstanceKlass
from jvm.oops.universe import Universe, check_native_range
from jvm.runtime.events import Events, Step
from jvm.runtime.exceptions import Exceptions, create_abstract_method_error
from jvm.runtime.values import to_signed, to_slot
from jvm.throwables import (
    UNSAFE_ACCESS_FAULT,
    ArithmeticException,
    ArrayIndexOutOfBoundsException,
    ArrayStoreException,
    ClassCastException,
    IllegalAccessError,
    IllegalMonitorStateException,
    IncompatibleClassChangeError,
    InstantiationError,
    InternalError,
    JavaError,
    NullPointerException,
    StackOverflowError,
)
from templates.bytecodes import Op
from templates.kinds import KIND_OF, OBJECT
from templates.layouts.frame import SLOT
from templates.layouts.metadata import SLOW_PATH_BIT, ExceptionTableElement, Tag
from templates.linkage import INDEX_OUT_OF_BOUNDS_MESSAGE, PROTOTYPE_KLASSES, ErrorExit, Throw
lazy from jvm.gc.collected_heap import CollectedHeap
lazy from jvm.interpreter.native_methods import NativeMethods
lazy from jvm.linking.link_resolver import LinkResolver
lazy from jvm.linking.linker import Linker
lazy from jvm.linking.method_handles import MethodHandles
lazy from jvm.oops.method import Method
lazy from jvm.runtime.faults import FaultReporter
lazy from jvm.runtime.frames import JavaFrame
lazy from jvm.runtime.monitors import Monitors
lazy from jvm.runtime.probes import Probes
lazy from jvm.runtime.scheduler import Scheduler

# These are faster to read than enum members.
_OPS = {int(op): op for op in Op}
_INVOKEDYNAMIC, _INVOKEHANDLE = Op.INVOKEDYNAMIC, Op.INVOKEHANDLE


class CompilationPolicy(Protocol):
    """What the interpreter reports to `jvm.compiler.policy`."""

    def handle_counter_overflow(self, frame: JavaFrame) -> int: ...
    def sample_compiled_frame(self, frame: JavaFrame) -> int: ...
    def request_osr(self, method: Method) -> None: ...
    def compile_method(self, method: Method) -> bool: ...


class ResolutionCalls:
    """The first use of a constant, a member or a class."""

    def __init__(
        self,
        universe: Universe,
        scheduler: Scheduler,
        events: Events,
        resolver: LinkResolver,
        get_method_handles: Callable[[], MethodHandles],
    ) -> None:
        self._universe = universe
        self._scheduler = scheduler
        self._events = events
        self._resolver = resolver
        self._get_method_handles = get_method_handles

    def resolve_from_cache(self, opcode: int, *_: int) -> None:
        """Resolve the cache entry of the current instruction for `opcode`."""
        frame = self._scheduler.current_thread.get_last_frame()
        self.resolve_instruction(frame.method, _OPS[opcode], frame.bcp)

    def resolve_instruction(self, caller: Method, op: Op, bcp: int, *, initialize: bool = True) -> None:
        """Resolve the entry of the `op` at `bcp` in `caller`. With `initialize`, initialize a static member's class."""
        entry = caller.holder.cache.get_operand_entry(op, bcp)
        with self._events.report_step(Step.RESOLVE_ENTRY, caller.holder, EntryIndex(entry)):
            if op is _INVOKEDYNAMIC:
                self._get_method_handles().link_call_site(caller.holder, entry)
            elif op is _INVOKEHANDLE:
                self._get_method_handles().link_polymorphic_call(caller.holder, entry)
            else:
                resolve_cache_entry(self._resolver, caller, op, entry, initialize=initialize)

    def resolve_klass(self, index: int, *_: int) -> int:
        """Return the Klass of the Class constant at the pool index `index`."""
        return _get_current_class(self._scheduler).constants.klass_at(index).address

    def initialize_klass(self, klass: int, *_: int) -> None:
        self._universe.klass_at[klass].initialize()

    def ldc(self, index: int, *_: int) -> None:
        """Resolve the class at `index`, or the primitive dynamic constant, which becomes a numeric constant."""
        klass = _get_current_class(self._scheduler)
        pool = klass.constants
        if pool.symbols.tags[index] == Tag.CLASS:
            pool.klass_at(index)
            return
        kind = KIND_OF[pool.symbols.get_member(index).descriptor]
        box = self._get_method_handles().resolve_constant(klass, index)
        assert box
        pool.set_entry(index, Tag.LONG if kind.slots == 2 else Tag.INTEGER, to_slot(kind, box["value"]))

    def resolve_ldc(self, index: int, *_: int) -> int:
        """Resolve and return the object at `index` of the resolved references."""
        klass = _get_current_class(self._scheduler)
        pool_index, symbols = klass.cache.rewriter.resolved_references_map[index], klass.file.constants
        with self._events.report_step(Step.RESOLVE_REFERENCE, klass, index):
            if symbols.tags[pool_index] != Tag.STRING:
                return to_slot(OBJECT, self._get_method_handles().resolve_constant(klass, pool_index))
            string = self._universe.strings.intern(symbols.get_symbol(pool_index))
            klass.cache.resolved_references[index] = string
            return string.address

    def resolve_catch_type(self, element: int, *_: int) -> int:
        """Resolve the class of the ExceptionTableElement at `element`, and return the exception being thrown."""
        thread = self._scheduler.current_thread
        record, frame = thread.struct, thread.get_last_frame()
        exception, record.exception_oop = Handle(self._universe.handles, record.exception_oop), 0
        handler = ExceptionTableElement(self._universe.memory, element)
        try:
            frame.method.holder.constants.klass_at(handler.catch_type_index)
        except JavaError:
            # The new error is thrown from the handler's bci, or the search would reach this element again.
            frame.struct.bcp = frame.method.const_method.code_base + handler.handler_pc
            raise
        return exception.address


class InvocationCalls:
    """Entering a method that is not linked yet, or that is native."""

    def __init__(
        self,
        universe: Universe,
        scheduler: Scheduler,
        linker: Linker,
        natives: NativeMethods,
        compilation: CompilationPolicy,
        restore_mappings: Callable[[], None],
    ) -> None:
        self._universe = universe
        self._scheduler = scheduler
        self._linker = linker
        self._natives = natives
        self._compilation = compilation
        self._restore_mappings = restore_mappings

    def link_method(self, method: int, receiver: int, *_: int) -> int:
        """Link the Method at `method` at its first call. Return `receiver`, which has not moved."""
        callee = self._universe.method_at[method]
        self._linker.link_method(callee)
        if self._universe.options.compile_everything:
            callee.struct.from_interpreted_entry = callee.entry_when_linked
            self._compilation.compile_method(callee)
        return receiver

    def native_call(self, *_: int) -> int:
        """Run the native method of the top frame, and return its result."""
        try:
            return self._natives.call_native(self._scheduler.current_thread.get_last_frame())
        finally:
            if self._universe.globals.unsafe_access_error:  # set by this native, or by its intrinsic
                self._restore_mappings()
                raise InternalError(UNSAFE_ACCESS_FAULT)


class AllocationCalls:
    """The slow paths of allocating and copying."""

    def __init__(self, universe: Universe, scheduler: Scheduler) -> None:
        self._universe, self._heap = universe, universe.heap
        self._scheduler = scheduler

    def new(self, index: int, *_: int) -> int:
        """Resolve and initialize the class at the pool index `index`, and return a new instance."""
        klass = _get_current_class(self._scheduler).constants.klass_at(index)
        if not isinstance(klass, InstanceKlass) or klass.struct.layout_helper & SLOW_PATH_BIT:
            is_mirror = klass.name == VmSymbols.CLASS
            raise (IllegalAccessError if is_mirror else InstantiationError)(klass.external_name)
        klass.initialize()
        return self._heap.new_instance(klass).address

    def newarray(self, klass: int, length: int, *_: int) -> int:
        return self._heap.new_array(self._get_array_klass(klass), to_signed(length, 32)).address

    def anewarray(self, component: int, length: int, *_: int) -> int:
        klass = self._universe.klass_at[component].get_array_klass()
        return self._heap.new_array(klass, to_signed(length, 32)).address

    def multianewarray(self, klass: int, first_length: int, dimension_count: int) -> int:
        """Return new nested arrays. `first_length` is the address of the outermost length on the operand stack."""
        i32 = self._universe.memory.i32
        lengths = [i32[(first_length - SLOT * dimension) >> 2] for dimension in range(dimension_count)]
        return self._heap.new_multi_array(self._get_array_klass(klass), lengths).address

    def register_finalizer(self, obj: int, *_: int) -> None:
        handle = self._universe.create_handle(obj)
        self._universe.load_boot_class("java/lang/ref/Finalizer").get_method("register")(handle)

    def memmove(self, source: int, size: int, destination: int) -> None:
        check_native_range(self._universe.memory, source, size)
        check_native_range(self._universe.memory, destination, size)
        self._universe.memory.copy(destination, source, size)

    def _get_array_klass(self, address: int) -> ArrayKlass:
        klass = self._universe.klass_at[address]
        assert isinstance(klass, ArrayKlass)
        return klass


class MonitorCalls:
    """The slow paths of locking."""

    def __init__(
        self, universe: Universe, scheduler: Scheduler, monitors: Monitors, exceptions: Exceptions
    ) -> None:
        self._handles = universe.handles
        self._scheduler = scheduler
        self._monitors = monitors
        self._exceptions = exceptions

    def monitorenter(self, obj: int, *_: int) -> None:
        self._monitors.lock(Handle(self._handles, obj))

    def monitorexit(self, obj: int, *_: int) -> None:
        """Unlock `obj`. This neither collects nor switches threads, because a method's result may be in flight."""
        self._monitors.unlock(Handle(self._handles, obj))

    def new_illegal_monitor_state_exception(self, *_: int) -> int:
        """Release the monitors of a frame that an exception is leaving, and return the exception that replaces it."""
        for lock in self._scheduler.current_thread.get_last_frame().list_monitors():
            self._monitors.release_frame_monitor(lock)
        return self._exceptions.materialize(IllegalMonitorStateException()).address


class PollCalls:
    """What generated code reports at backward branches and method entries, and under the safepoint table."""

    def __init__(
        self,
        scheduler: Scheduler,
        compilation: CompilationPolicy,
        probes: Probes,
        heap: CollectedHeap,
        tune_cpu: Callable[[], None],
    ) -> None:
        self._scheduler = scheduler
        self._compilation = compilation
        self._probes = probes
        self._heap, self._tune_cpu = heap, tune_cpu

    def at_poll(self, is_compiled: int, *_: int) -> int:
        """End the time slice. Return the address of compiled code in which the frame can continue, or 0."""
        frame = self._scheduler.current_thread.get_last_frame()
        address = self._compilation.sample_compiled_frame(frame) if is_compiled else 0
        self._heap.do_concurrent_work()
        self._tune_cpu()
        return address if self._scheduler.policy.handle_slice_expiry(frame) else 0

    def at_switch_point(self, *_: int) -> bool:
        """Let the policy switch threads before the current bytecode. Return whether that is a step to count."""
        thread = self._scheduler.current_thread
        if self._scheduler.pinned_thread not in (None, thread):
            self._scheduler.yield_cpu()
            return False
        frame = thread.get_last_frame()
        is_step = self._scheduler.policy.handle_switch_point(frame)
        self._compilation.request_osr(frame.method)
        return is_step

    def check_events(self, *_: int) -> None:
        """Do nothing but leave generated code, since JavaCalls reads the clock after every runtime call."""

    def frequency_counter_overflow(self, *_: int) -> int:
        """Return the address of compiled code in which the interpreted top frame can continue, or 0."""
        return self._compilation.handle_counter_overflow(self._scheduler.current_thread.get_last_frame())

    def at_safepoint(self, *_: int) -> None:
        if listener := self._probes.bytecode_listener:
            listener(self._scheduler.current_thread.get_last_frame())


class ErrorCalls:
    """The exceptions that bytecodes throw implicitly, and fatal errors."""

    def __init__(
        self,
        universe: Universe,
        scheduler: Scheduler,
        exceptions: Exceptions,
        resolver: LinkResolver,
        faults: FaultReporter,
    ) -> None:
        self._universe = universe
        self._scheduler = scheduler
        self._exceptions = exceptions
        self._resolver = resolver
        self._faults = faults

    def create_exception(self, number: int, first: int, second: int) -> int:
        """Return a new exception for `Throw(number)`, which defines the details `first` and `second`."""
        kind = Throw(number)
        # Holding the mirrors keeps the classes from being unloaded meanwhile.
        klass_addresses = (first, second)[: PROTOTYPE_KLASSES.get(kind, 0)]
        mirrors = [self._universe.klass_at[address].mirror for address in klass_addresses]
        # Copying a prototype runs no constructor, and both paths must give the same schedule.
        with self._scheduler.suspend_time_slice():
            exception = self._exceptions.materialize(error := self._create_error(kind, first, second))
        if kind in PROTOTYPE_KLASSES and exception.klass.name == error.class_name:  # construction succeeded
            self._exceptions.store_prototype(kind, exception, mirrors)
        return exception.address

    def error_exit(self, error: int, *_: int) -> None:
        raise self._faults.create_runtime_call_fault(ErrorExit(error).name.lower().replace("_", " "))

    def _create_error(self, kind: Throw, first: int, second: int) -> JavaError:
        klass_at, handles = self._universe.klass_at, self._universe.handles
        match kind:
            case Throw.NULL_POINTER:
                return NullPointerException()
            case Throw.DIVISION_BY_ZERO:
                return ArithmeticException("/ by zero")
            case Throw.INDEX_OUT_OF_BOUNDS:
                index, length = to_signed(second, 32), Handle(handles, first).length
                return ArrayIndexOutOfBoundsException(INDEX_OUT_OF_BOUNDS_MESSAGE.format(index, length))
            case Throw.ARRAY_STORE:
                return ArrayStoreException(klass_at[first].external_name)
            case Throw.CLASS_CAST:
                actual, expected = klass_at[first], klass_at[second]
                return ClassCastException(
                    f"class {actual.external_name} cannot be cast to class {expected.external_name} "
                    f"({describe_locations(actual, expected)})"
                )
            case Throw.ILLEGAL_MONITOR_STATE:
                return IllegalMonitorStateException()
            case Throw.STACK_OVERFLOW:
                return StackOverflowError()
            case Throw.ABSTRACT_METHOD:
                receiver = Handle(handles, second).klass
                caller = next(self._scheduler.current_thread.iterate_frames(), None)
                resolved = self._resolver.find_called_method(caller.method, caller.bci) if caller else None
                return create_abstract_method_error(self._universe.method_at[first], receiver, resolved)
            case Throw.INCOMPATIBLE_CLASS_CHANGE:
                return IncompatibleClassChangeError(
                    f"Class {klass_at[first].external_name} does not implement the requested interface "
                    f"{klass_at[second].external_name}"
                )
            case Throw.FOREIGN_RECEIVER:
                return IllegalAccessError(
                    f"Receiver class {klass_at[first].external_name} must be the current class or a subtype "
                    f"of interface {klass_at[second].external_name}"
                )


def _get_current_class(scheduler: Scheduler) -> InstanceKlass:
    """Return the class whose method has made the runtime call."""
    return scheduler.current_thread.get_last_frame().method.holder

"""Calling a native method's Python function: binding it at its first call, and converting arguments and results.

`jvm.jdk.native_registry` declares the functions, and describes the conversions that their annotations select.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from jvm.linking.intrinsics import find_intrinsic
from jvm.oops.handles import Handle
from jvm.runtime.values import to_slot
from jvm.throwables import JavaError, NullPointerException, UnsatisfiedLinkError
from templates.kinds import BOOLEAN, OBJECT, VOID, Kind
from templates.layouts.fast_paths import NATIVE_CALL_EVENTS
from templates.layouts.frame import SLOT, Frame
from templates.layouts.thread import JavaThread
lazy from jvm.classfile.descriptors import Signature
lazy from jvm.loading.system_dictionary import SystemDictionary
lazy from jvm.oops.method import Method
lazy from jvm.oops.universe import Universe
lazy from jvm.runtime.frames import JavaFrame
lazy from jvm.runtime.scheduler import Scheduler

_LOCALS, _POLL_COUNTDOWN = Frame.locals.offset, JavaThread.poll_countdown.offset


class NativeImplementation(NamedTuple):
    """The Python side of a native method. Like a JNIEnv, `environment` is the first argument of both functions."""

    environment: Any
    function: Callable[..., Any]
    on_os_error: Callable[[Any, OSError], JavaError]


class _Binding(NamedTuple):
    implementation: NativeImplementation
    readers: list[tuple[int, Callable[[int], Any]]]  # each argument's distance from local 0, and its reader
    signature: Signature
    event_count: int


class NativeMethods:
    def __init__(self, universe: Universe, dictionary: SystemDictionary, scheduler: Scheduler) -> None:
        self._universe, self._memory = universe, universe.memory
        self._dictionary = dictionary
        self._scheduler = scheduler
        self._bindings: dict[Method, _Binding] = {}
        # The boot sequence replaces this with the class library's natives.
        self._decode_frame_pointer = universe.strategies.frames.decode
        self.find_implementation: Callable[[Method], NativeImplementation | None] = lambda method: None

    def call_native(self, frame: JavaFrame) -> int:
        """Run the native method of `frame`, and return the bits of its result."""
        method, memory = frame.method, self._memory
        binding = self._bindings.get(method) or self._bind_method(method)
        (environment, function, on_os_error), readers, signature, event_count = binding
        memory.i32[(self._scheduler.current_thread.address + _POLL_COUNTDOWN) >> 2] -= event_count
        first_local = self._decode_frame_pointer(frame.fp, memory.u64[(frame.fp + _LOCALS) >> 3])
        try:
            result = function(environment, *[read(first_local - distance) for distance, read in readers])
        except OSError as error:
            raise on_os_error(environment, error) from None
        if signature.result_kind is OBJECT:
            if isinstance(result, list):
                component = self._dictionary.resolve_descriptor(signature.result[1:], method.holder.loader)
                return self._universe.heap.new_array_of(component, result).address
            result = self._universe.heap.to_object(result)
        return 0 if signature.result_kind is VOID else to_slot(signature.result_kind, result)

    def _bind_method(self, method: Method) -> _Binding:
        if not (implementation := self.find_implementation(method)):
            raise UnsatisfiedLinkError(f"'{method.external_name}'")
        function = implementation.function
        parameters = function.__code__.co_varnames[1 : function.__code__.co_argcount]
        readers, distance = [], -SLOT
        for kind, parameter in zip(method.argument_kinds, parameters, strict=False):
            distance += SLOT * kind.slots
            readers.append((distance, self._create_reader(kind, str(function.__annotations__[parameter]))))
        # An intrinsic falls back on its native when eden is full, for instance, which must not affect the schedule.
        event_count = 0 if find_intrinsic(method) else NATIVE_CALL_EVENTS
        binding = self._bindings[method] = _Binding(implementation, readers, method.signature, event_count)
        return binding

    def _create_reader(self, kind: Kind, annotation: str) -> Callable[[int], Any]:
        """Return a function that reads an argument of `kind` from a slot's address, as the type `annotation`."""
        universe, memory = self._universe, self._memory
        if kind is BOOLEAN:
            return lambda address: bool(memory.u8[address])
        if kind is not OBJECT:
            view, size = memory.views[kind.code], kind.size
            return lambda address: view[address // size]

        is_nullable = "None" in annotation
        convert: Callable[[Handle], Any] | None = None
        if "Klass" in annotation:
            convert = universe.mirrors.get_klass
        elif "str" in annotation:
            convert = universe.strings.read_string

        def read_reference(address: int) -> Any:
            if oop := memory.u64[address >> 3]:
                handle = Handle(universe.handles, oop)
                return convert(handle) if convert else handle
            if is_nullable:
                return None
            raise NullPointerException()

        return read_reference

"""Class initialization, by the steps of JVMS 5.5."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress

from jvm.classfile.symbols import VmSymbols
from jvm.oops.klass import InstanceKlass
from jvm.runtime.events import Events, Step
from jvm.runtime.threads import JavaThread
from jvm.throwables import ExceptionInInitializerError, JavaError, NoClassDefFoundError, Thrown
from templates.layouts.metadata import ClassState
lazy from jvm.linking.linker import Linker
lazy from jvm.runtime.scheduler import Scheduler


class Initializer:
    def __init__(self, linker: Linker, scheduler: Scheduler, events: Events) -> None:
        self._linker = linker
        self._scheduler = scheduler
        self._events = events
        self.request_listeners: list[Callable[[InstanceKlass], None]] = []  # called once the class is linked
        self._waiting_threads: defaultdict[InstanceKlass, list[JavaThread]] = defaultdict(list)

    def initialize(self, klass: InstanceKlass) -> None:
        """Initialize `klass`, or wait for the thread that is doing so. Raise the error of a failed initialization."""
        thread = self._scheduler.current_thread
        self._linker.link_class(klass)
        for listener in self.request_listeners:
            listener(klass)
        if klass.init_thread not in (None, thread):
            self._waiting_threads[klass].append(thread)
            thread.awaited_klass = klass
            self._scheduler.wait_until(lambda: klass.init_thread is None)
            thread.awaited_klass = None
        if klass.state is ClassState.INITIALIZATION_ERROR:
            cause = Thrown(oop) if (oop := klass.init_error and klass.init_error.get()) else None
            raise NoClassDefFoundError(f"Could not initialize class {klass.external_name}", cause)
        if klass.state is not ClassState.LINKED:
            return  # initialized already, or a recursive request by the initializing thread

        self._set_state(klass, ClassState.BEING_INITIALIZED, thread)
        with self._events.report_step(Step.INITIALIZE, klass):
            self._initialize_claimed(klass)

    def _initialize_claimed(self, klass: InstanceKlass) -> None:
        try:
            if not klass.is_interface:
                for supertype in find_supertypes_to_initialize(klass):
                    supertype.initialize()
            self._run_class_initializer(klass)
        except (JavaError, RecursionError) as error:
            if isinstance(error, JavaError) and not klass.init_error:
                self._record_error(klass, error)
            self._set_state(klass, ClassState.INITIALIZATION_ERROR)
            raise
        self._set_state(klass, ClassState.FULLY_INITIALIZED)

    def _run_class_initializer(self, klass: InstanceKlass) -> None:
        try:
            if initializer := klass.class_initializer:
                with self._events.report_step(Step.RUN_CLINIT, klass):
                    initializer()
        except Thrown as error:
            self._record_error(klass, error)
            if klass.universe.is_error_instance_of(error, VmSymbols.ERROR):
                raise
            wrapper = klass.universe.load_boot_class(ExceptionInInitializerError.class_name)
            raise Thrown(wrapper.construct_instance("(Ljava/lang/Throwable;)V", error.oop)) from None

    def _record_error(self, klass: InstanceKlass, error: JavaError) -> None:
        """Store the name, message and stack trace of `error`, which later attempts report as their cause."""
        universe = klass.universe
        message = f'Exception {error} [in thread "{self._scheduler.current_thread.name}"]'
        with suppress(JavaError, RecursionError):  # without heap or stack, no cause is stored
            summary = universe.load_boot_class(ExceptionInInitializerError.class_name).construct_instance(
                "(Ljava/lang/String;)V", message
            )
            if isinstance(error, Thrown):  # any other error has the summary's own stack trace
                for field in ("backtrace", "depth", "stackTrace"):
                    summary[field] = error.oop[field]
            universe.mirrors.keep_alive(klass.mirror, summary)
            klass.init_error = summary.create_weak_handle()

    def _set_state(self, klass: InstanceKlass, state: ClassState, thread: JavaThread | None = None) -> None:
        klass.set_state(state)
        klass.init_thread = thread
        klass.struct.init_thread = thread.address if thread else 0
        for waiter in self._waiting_threads.pop(klass, ()):
            self._scheduler.wake(waiter)


def find_supertypes_to_initialize(klass: InstanceKlass) -> Iterator[InstanceKlass]:
    """Yield the superclass of `klass`, then its interfaces with default methods, each after its superinterfaces."""
    if klass.super:
        yield klass.super
    visited: set[InstanceKlass] = set()

    def visit_interfaces(interfaces: list[InstanceKlass]) -> Iterator[InstanceKlass]:
        for interface in interfaces:
            if interface not in visited:
                visited.add(interface)
                yield from visit_interfaces(interface.interfaces)
                if interface.has_default_methods:
                    yield interface

    yield from visit_interfaces(klass.interfaces)

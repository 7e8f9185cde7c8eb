"""Creating the Java objects for the exceptions that the VM throws."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from jvm.classfile.descriptors import format_method_name
from jvm.throwables import AbstractMethodError, JavaError, OutOfMemoryError, StackOverflowError, Thrown
from templates.layouts.thread import ExceptionPrototype, get_prototype_address
lazy from jvm.oops.handles import Handle
lazy from jvm.oops.klass import Klass
lazy from jvm.oops.method import Method
lazy from jvm.oops.universe import Universe
lazy from jvm.runtime.scheduler import Scheduler
lazy from templates.linkage import Throw

_UNLIMITED_DEPTH = (1 << 32) - 1


class Exceptions:
    def __init__(self, universe: Universe, scheduler: Scheduler) -> None:
        self._universe = universe
        self._scheduler = scheduler
        self.uncaught_listeners: list[Callable[[JavaError], None]] = []  # called on the thread that it ends
        self._preallocated: dict[str, Handle] = {}
        self._prototypes: dict[Throw, Handle] = {}
        max_depth = universe.options.max_stack_trace_depth or _UNLIMITED_DEPTH
        universe.globals.max_stack_trace_depth = max_depth if universe.options.stack_trace_in_throwable else 0

    def preallocate_errors(self) -> None:
        """Create the two errors that must be thrown when there is no heap or stack left to create them."""
        for error in (OutOfMemoryError("Java heap space"), StackOverflowError()):
            self._preallocated[error.class_name] = self._construct_exception(error)

    def materialize(self, error: JavaError) -> Handle:
        """Return the Java object for `error`. If constructing it fails, return the object for that failure."""
        thread = self._scheduler.current_thread
        if isinstance(error, Thrown):
            return error.oop
        if not self._preallocated:
            raise error  # the library has not started, so no Java code could catch it
        if thread.is_using_reserve:
            return self._preallocated.get(error.class_name) or self._construct_exception(error)
        try:
            with thread.use_stack_reserve():
                return self._construct_exception(error)
        except Thrown as failure:
            return failure.oop
        except (OutOfMemoryError, StackOverflowError) as failure:
            return self._preallocated[failure.class_name]
        except RecursionError:
            return self._preallocated[StackOverflowError.class_name]

    def _construct_exception(self, error: JavaError) -> Handle:
        if isinstance(error, Thrown):
            return error.oop
        klass = self._universe.load_boot_class(error.class_name)
        oop = (
            klass.construct_instance()
            if error.message is None
            else klass.construct_instance("(Ljava/lang/String;)V", error.message)
        )
        if error.cause:
            oop["cause"] = self._construct_exception(error.cause)
        return oop

    def store_prototype(self, kind: Throw, exception: Handle, mirrors: list[Handle]) -> None:
        """Store a copy of the new `exception`, which generated code copies to throw the next one of `kind`.

        `mirrors` are the classes that its message names. The prototype is used only for the same classes.
        """
        universe = self._universe
        if not universe.options.copy_implicit_exceptions:
            return
        with suppress(OutOfMemoryError):
            prototype = self._prototypes[kind] = universe.heap.copy_object(exception)
            prototype["backtrace"] = prototype["cause"] = None  # they would keep classes alive
            record = ExceptionPrototype(universe.memory, get_prototype_address(kind))
            record.handle = prototype.slot_address
            for index, mirror in enumerate(mirrors):
                record.get_table(ExceptionPrototype.klasses)[index] = universe.mirrors.get_klass(
                    mirror
                ).address

    def clear_prototypes(self) -> None:
        """Drop all prototypes after a class is unloaded, because another class may get its address."""
        while self._prototypes:
            kind, _ = self._prototypes.popitem()
            ExceptionPrototype(self._universe.memory, get_prototype_address(kind)).handle = 0


def create_abstract_method_error(
    method: Method, receiver: Klass | None, resolved: Method | None = None
) -> JavaError:
    """Return the error for a call of `resolved` that selects the abstract `method` for an instance of `receiver`."""
    if method.failure:
        return method.failure.copy()
    if receiver is None:
        return AbstractMethodError(f"'{method.external_name}'")
    resolved = resolved or method
    selection = "" if resolved is method else f" Selected method is 'abstract {method.external_name}'."
    return AbstractMethodError(
        f"Receiver class {receiver.external_name} does not define or inherit an implementation of the "
        f"resolved method '{'abstract ' if resolved.is_abstract else ''}{format_method_name(None, *resolved.key)}' of "
        f"{resolved.holder.kind_name} {resolved.holder.external_name}.{selection}"
    )

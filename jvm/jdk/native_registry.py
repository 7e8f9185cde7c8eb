"""Declaring the Python functions that implement the library's native methods.

    natives = Natives("java/lang/Class")

    @natives("getPrimitiveClass(Ljava/lang/String;)Ljava/lang/Class;")
    def get_primitive_class(vm: VM, name: str) -> Klass: ...

A function takes the VM, the receiver if there is one, and the parameters. Its annotations select the form of
references: `str`, `Klass` (from a mirror) or `Handle`. Null is a NullPointerException unless the annotation has
`| None`. It may return any of these, `bytes`, or a list for an array. It throws by raising a JavaError, and an
OSError becomes an IOException, or the error that its Natives' `on_os_error` returns.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.util import find_spec
from itertools import product
from typing import Any, NamedTuple

from jvm.host.flags import STDERR_FD
from jvm.interpreter.native_methods import NativeImplementation
from jvm.oops.method import Method
from jvm.throwables import IOException, JavaError
lazy from jvm.jdk.releases.unsupported_natives import format_unknown_native, is_unsupported
lazy from jvm.vm import VM


def create_io_exception(vm: VM, error: OSError) -> JavaError:
    """Return the IOException for `error`. This is the default `on_os_error`."""
    return IOException(error.strerror)


class NativeFunction(NamedTuple):
    function: Callable[..., Any]
    on_os_error: Callable[[VM, OSError], JavaError]

    def accepts_argument_count(self, argument_count: int) -> bool:
        """Return whether the function takes `argument_count` Java arguments. A descriptor leaves out the receiver."""
        return self.function.__code__.co_argcount in (0, 1 + argument_count)  # 0 if it ignores them all


_REGISTRY: dict[tuple[str, str], NativeFunction] = {}  # by class name and signature


class Natives:
    """Declares native methods of one or more classes.

    A method is named by its signature, which is its name followed by its whole descriptor: `write(IZ)V`. So a
    method whose descriptor has changed in an update of the JDK is unbound, and never reaches the wrong function.
    """

    def __init__(
        self, *class_names: str, on_os_error: Callable[[VM, OSError], JavaError] = create_io_exception
    ) -> None:
        self._on_os_error = on_os_error
        self._class_names = class_names

    def __call__[F: Callable[..., Any]](self, *signatures: str) -> Callable[[F], F]:
        """Return a decorator that registers a function for each of `signatures`."""

        def register(function: F) -> F:
            for key in product(self._class_names, signatures):
                _REGISTRY[key] = NativeFunction(function, self._on_os_error)
            return function

        return register

    def declare_no_ops(self, *signatures: str) -> None:
        """Declare void natives whose work does not exist here, such as looking up JNI field ids."""
        self(*signatures)(lambda *_: None)

    def declare_constants(self, results: Mapping[str, object]) -> None:
        """Declare natives that return a fact about the platform or this VM. `results` is keyed by signature."""
        for signature, result in results.items():
            self(signature)(lambda *_, result=result: result)


def find_native(class_name: str, name: str, descriptor: str) -> NativeFunction | None:
    """Return the declaration of a native, or None. The module for its Java package is imported on first use."""
    module = f"jvm.jdk.natives.{class_name.rpartition('/')[0].replace('/', '_')}"
    if find_spec(module):
        import_module(module)
    return _REGISTRY.get((class_name, name + descriptor))


class NativeLookup:
    """Finds the natives of one VM, and reports those of the library that Hotplate does not implement."""

    def __init__(self, vm: VM) -> None:
        self._vm = vm
        self._reported_natives: set[str] = set()

    def find_implementation(self, method: Method) -> NativeImplementation | None:
        """Return the implementation of the native `method`, or None."""
        if not method.holder.is_library:
            return None
        native = find_native(method.holder.name, *method.key)
        if native and native.accepts_argument_count(len(method.argument_kinds)):
            return NativeImplementation(self._vm, *native)
        # After a fault in a mapped file, an intrinsic calls its absent native to have InternalError thrown.
        if not self._vm.globals.unsafe_access_error:
            self._report_unknown_native(f"{method.holder.name}.{method.name}{method.descriptor}")
        return None

    def _report_unknown_native(self, native: str) -> None:
        """Write the cause and the remedy to stderr, once, since Java code may catch the UnsatisfiedLinkError."""
        if not is_unsupported(native) and native not in self._reported_natives:
            self._reported_natives.add(native)
            self._vm.write(STDERR_FD, f"Error: {format_unknown_native(self._vm.jdk, native)}\n")

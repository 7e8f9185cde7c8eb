"""Resolve the names that views print for addresses: the inverse of `AddressDescriber.describe_address`."""

from __future__ import annotations

import re
from collections.abc import Callable

from jvm.debugger.errors import DebuggerError
from jvm.debugger.names import format_choices
from jvm.inspect.metadata.methods import find_const_method
from jvm.inspect.metadata.values import format_class_name, get_mirror_address
from jvm.oops.klass import InstanceKlass, Klass
from jvm.oops.method import Method
from templates.interpreter import Interpreter
from templates.linkage import Runtime
lazy from jvm.debugger.session import Session

_CODELET_SUFFIX = re.compile(r"\+(?P<offset>[0-9]{1,9})|: (?P<label>.+)")  # after a codelet's name
_CLASS_SYMBOLS: dict[str, Callable[[Klass], int]] = {
    "mirror of ": get_mirror_address,
    "Klass ": lambda klass: klass.address,
    "ConstantPool of ": lambda k: k.constants.struct.address if isinstance(k, InstanceKlass) else 0,
    "ConstantPoolCache of ": lambda k: k.constants.struct.cache if isinstance(k, InstanceKlass) else 0,
}
_METHOD_SYMBOLS: dict[str, Callable[[Method], int]] = {
    "Method ": lambda method: method.address,
    "ConstMethod of ": lambda method: code.struct.address if (code := find_const_method(method)) else 0,
}
_BCI_SYMBOL = re.compile(r"(.+\..+)@([0-9]{1,9})")


def find_code_address(interpreter: Interpreter, text: str) -> int | None:
    """Return the address of `text`, such as `iadd+12`, `iadd: itos entry` or a qualified runtime function, or None."""
    if "::" in text:
        if text not in interpreter.entries and any(text == function.symbol for function in Runtime):
            raise DebuggerError(f"under this VM's options, no generated code calls {text}")
        return interpreter.entries.get(text)
    for codelet in interpreter.code.codelets:
        if not (
            match := text.startswith(codelet.name) and _CODELET_SUFFIX.fullmatch(text, len(codelet.name))
        ):
            continue
        if match["offset"]:
            return codelet.start + int(match["offset"])
        if label := next((label for label in codelet.offsets if label.name == match["label"]), None):
            return label.address
        raise DebuggerError(f"{codelet.name} has no label {match['label']}; `disas {codelet.name}` lists it")
    return None


def find_symbol(session: Session, text: str, context: InstanceKlass | None) -> int | None:
    """Return the address of `text`, such as a code address, `Klass C`, `Method C.m` or `C.m@15`, or None.

    Class names are resolved in `context`.
    """
    address = _find_metadata(session, text, context)
    if address == 0:
        raise DebuggerError(f"there is no {text} yet")
    return address or find_code_address(session.vm.interpreter, text)


def _find_metadata(session: Session, text: str, context: InstanceKlass | None) -> int | None:
    for prefix, get_class_address in _CLASS_SYMBOLS.items():
        if text.startswith(prefix):
            klass, *others = session.names.find_klasses(name := text.removeprefix(prefix), context)
            if others:
                raise DebuggerError(
                    f"{name} could be {format_choices(map(format_class_name, (klass, *others)))}"
                )
            return get_class_address(klass)
    for prefix, get_method_address in _METHOD_SYMBOLS.items():
        if text.startswith(prefix):
            return get_method_address(_find_method(session, text.removeprefix(prefix), context))
    if match := _BCI_SYMBOL.fullmatch(text):
        code, bci = find_const_method(_find_method(session, match[1], context)), int(match[2])
        if code and bci >= code.code_size:
            raise DebuggerError(f"bci {bci} is past the end of {match[1]}, which has {code.code_size} bytes")
        return code.code_base + bci if code else 0
    return None


def _find_method(session: Session, text: str, context: InstanceKlass | None) -> Method:
    """Return the one method that `text` denotes. Among overloads, the running method is preferred."""
    methods = session.names.find_methods(text, context)
    running_methods = [
        method for method in methods if method in map(session.get_method, session.snapshot.frames[:1])
    ]
    if len(methods) > 1 and not running_methods:
        raise DebuggerError(f"{text} could be {format_choices(map(str, methods))}")
    return (running_methods or methods)[0]

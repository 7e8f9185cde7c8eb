"""`--call 'Test.add(2, 3)'`: call a static method with literal arguments instead of main."""

from __future__ import annotations

import ast
import re
from typing import Any, NamedTuple

from jvm.debugger.errors import format_suggestion
from jvm.debugger.stop_events import CallReturned
from jvm.errors import LaunchError
from jvm.inspect.metadata import describe_value
from jvm.oops.klass import InstanceKlass
from jvm.oops.method import Method
from jvm.runtime.values import to_slot
from jvm.throwables import JavaError, NoClassDefFoundError
from templates.kinds import BYTE, CHAR, DOUBLE, FLOAT, INT, KIND_OF, LONG, SHORT, VOID
lazy from jvm.vm import VM

_CALL = re.compile(r"\s*([\w$.]+)\.([\w$]+)\s*(?:\((.*)\))?\s*", re.DOTALL)
_TOKEN = re.compile(r"""\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)+'|[{},]|[^\s{},]+)""")
_KEYWORDS: dict[str, tuple[str, object]] = {
    "true": ("Z", True),
    "false": ("Z", False),
    "null": ("null", None),
}
_STRING = "Ljava/lang/String;"
# The parameter types that accept each literal type, best first. Unlike in Java, an int also narrows if it fits.
_CONVERSIONS = {"I": "IJFDSBC", "J": "JFD", "F": "FD", "D": "DF", "C": "CIJ", "Z": "Z"}
_RANGES = {kind: range(-1 << 8 * kind.size - 1, 1 << 8 * kind.size - 1) for kind in (BYTE, SHORT, INT, LONG)}
_RANGES[CHAR] = range(1 << 16)
_MAX_FLOAT = 3.4028235e38
_MAX_ARRAY_DEPTH = 32


class Literal(NamedTuple):
    type: str  # a descriptor, `null`, or `[` for a list of literals
    value: Any


class Call:
    def __init__(self, text: str) -> None:
        """Parse `text`. Raise LaunchError if it is malformed."""
        if not (match := _CALL.fullmatch(text)):
            raise LaunchError(f"cannot read the call {text!r}; write it like 'Test.add(2, 3)'")
        self.text = text.strip()
        self.class_name, self._method_name = match[1], match[2]
        self.result: CallReturned | None = None
        tokens = [*_TOKEN.findall(match[3] or ""), "}"][::-1]
        self._arguments = _read_list(tokens, 0)
        if tokens:
            raise LaunchError(f"unbalanced braces in {self.text}")

    def run(self, vm: VM, _program: object) -> None:
        """Load the class and call the method on the current thread, then store its formatted result."""
        loader = vm.dictionary.get_loader_data(
            vm.load_boot_class("java/lang/ClassLoader").get_method("getSystemClassLoader")()
        )
        try:
            klass = vm.dictionary.resolve_class(self.class_name.replace(".", "/"), loader)
        except NoClassDefFoundError:
            raise LaunchError(
                f"there is no class {self.class_name} on the class path; give -cp or a .java file"
            ) from None
        except JavaError as error:
            raise LaunchError(f"cannot load {self.class_name}: {error}") from None
        assert isinstance(klass, InstanceKlass)
        method = self._select_method(klass)
        klass.initialize()
        pairs = zip(self._arguments, method.signature.parameters, strict=True)
        result, kind = (
            method(*[_convert_literal(vm, method, *pair) for pair in pairs]),
            method.signature.result_kind,
        )
        text = None if kind is VOID else describe_value(vm, kind, to_slot(kind, result))
        self.result = CallReturned(self.text, text)

    def _select_method(self, klass: InstanceKlass) -> Method:
        static_methods = [
            method
            for each in klass.iterate_superclasses()
            for method in each.methods.values()
            if method.is_static
        ]
        overloads = [method for method in static_methods if method.name == self._method_name]
        if not overloads:
            hint = format_suggestion(self._method_name, (method.name for method in static_methods))
            raise LaunchError(f"{self.class_name} has no static method {self._method_name}{hint}")
        best_match = min(overloads, key=self._compute_method_cost)
        if self._compute_method_cost(best_match) == float("inf"):
            raise LaunchError(
                f"the arguments of {self.text} do not fit {' or '.join(m.external_name for m in overloads)}"
            )
        return best_match

    def _compute_method_cost(self, method: Method) -> float:
        parameters = method.signature.parameters
        return (
            sum(map(_compute_conversion_cost, self._arguments, parameters, strict=True))
            if len(parameters) == len(self._arguments)
            else float("inf")
        )


def _read_list(tokens: list[str], depth: int) -> list[Literal]:
    """Pop literals from `tokens`, which is in reverse order, up to and including a closing brace."""
    items: list[Literal] = []
    while tokens and depth < _MAX_ARRAY_DEPTH:
        if (token := tokens.pop()) == "}":
            return items
        if token != ",":
            items.append(
                Literal("[", _read_list(tokens, depth + 1)) if token == "{" else _read_literal(token)
            )
    raise LaunchError("the braces in the call are unbalanced, or nested too deeply")


def _read_literal(token: str) -> Literal:
    try:
        if token in _KEYWORDS:
            return Literal(*_KEYWORDS[token])
        if token[0] in "\"'":
            text = ast.literal_eval(token)
            return Literal(_STRING, text) if token[0] == '"' else Literal("C", ord(text))
        if match := re.fullmatch(r"(-?(?:0[xX][0-9a-fA-F_]+|[0-9_]+))([lL]?)", token):
            return Literal("J" if match[2] else "I", int(match[1], 0))
        return Literal("F" if token[-1] in "fF" else "D", float(token.rstrip("fFdD")))
    except ValueError, SyntaxError, TypeError:
        kinds = "a number, true, false, null, 'c', \"text\" or {an, array}"
        raise LaunchError(f"cannot read the argument {token}; give {kinds}") from None


def _compute_conversion_cost(literal: Literal, descriptor: str) -> float:
    """Return the cost of passing `literal` as the type `descriptor`, or infinity if it cannot be passed."""
    kind, type_, value = KIND_OF[descriptor[0]], *literal
    if type_ == "[" and descriptor[0] == "[":
        return sum(_compute_conversion_cost(element, descriptor[1:]) for element in value)
    if type_ == "null" and descriptor[0] in "L[":
        return 0
    if type_ == _STRING and descriptor in (
        accepted := (_STRING, "Ljava/lang/CharSequence;", "Ljava/lang/Object;")
    ):
        return accepted.index(descriptor)
    if descriptor in (conversions := _CONVERSIONS.get(type_, "")):
        max_value = _MAX_FLOAT if kind is FLOAT else 1e308
        is_in_range = value in _RANGES[kind] if kind in _RANGES else not max_value < abs(value) < float("inf")
        return conversions.index(descriptor) if is_in_range else float("inf")
    return float("inf")


def _convert_literal(vm: VM, method: Method, literal: Literal, descriptor: str) -> object:
    if literal.type == "[":
        component = vm.dictionary.resolve_descriptor(descriptor[1:], method.holder.loader)
        return vm.heap.new_array_of(
            component, [_convert_literal(vm, method, each, descriptor[1:]) for each in literal.value]
        )
    return float(literal.value) if KIND_OF[descriptor[0]] in (FLOAT, DOUBLE) else literal.value

"""Evaluate expressions such as `account.balance < 0`, `list.get(i)`, `$r13 + 1` and `_active_table[vtos][178]`.

Evaluation runs no Java code, allocates nothing and loads no class, so the program cannot observe it.
"""

from __future__ import annotations

import re

from jvm.debugger import expression_syntax as syntax
from jvm.debugger.errors import DebuggerError
from jvm.debugger.evaluation_context import EvaluationContext, Selectors
from jvm.debugger.expression_syntax import Node, parse_expression
from jvm.debugger.names import NameResolver, remove_field_descriptor
from jvm.debugger.operators import DivisionByZeroError, apply_binary, apply_unary, convert_conditional_result
from jvm.debugger.references import (
    BOXED_TYPES,
    convert_to_string,
    find_value_klass,
    is_assignable,
    is_same_reference,
    is_string,
    read_string,
    unbox,
)
from jvm.debugger.slot_types import UNKNOWN
from jvm.debugger.symbols import find_symbol
from jvm.debugger.values import (
    PRIMITIVE_DESCRIPTORS,
    Value,
    convert_primitive,
    is_widening,
    make_boolean,
    make_string,
    make_value,
    to_boolean,
)
from jvm.debugger.variable_names import NameEvaluator
from jvm.runtime.frames import JavaFrame
from templates.kinds import KIND_OF

_HOTSPOT_SCOPE = re.compile(r"\b(?:Template|Abstract)?Interpreter::(?=_)")  # where gdb finds the globals
_FIRST_ADDEND = re.compile(r"([\w$]+)\s*\+")
_IDENTITY_NOTE = "== compares references; the two Strings have equal contents, which `equals` compares"


def parse_text(text: str, names: NameResolver) -> Node:
    """Parse `text`, or raise DebuggerError. `names` decides what is a class's internal name."""
    return parse_expression(
        _HOTSPOT_SCOPE.sub("", text if "?" in text or '"' in text else remove_field_descriptor(text.strip())),
        lambda name: names.find_exact_class(name) is not None,
    )


def evaluate_text(context: EvaluationContext, text: str) -> Value:
    """Return the value of `text`, which may also be an address as a view prints it, or raise DebuggerError."""
    session, frame, text = context.session, context.frame, text.strip()
    evaluator = Evaluator(context)
    # `swap+1` is a sum if a variable is called swap, and otherwise a code address.
    is_java = (match := _FIRST_ADDEND.match(text)) and evaluator.names.is_variable(match[1])
    klass = JavaFrame(session.vm.universe, frame.fp, 0).method.holder if frame else None
    if not is_java and (address := find_symbol(session, text, klass)) is not None:
        return Value(UNKNOWN, address)
    return evaluator.evaluate(parse_text(text, session.names))


class Evaluator:
    def __init__(self, context: EvaluationContext) -> None:
        self._vm, self._addresses = context.session.vm, context.session.addresses
        self.names = NameEvaluator(context, self.evaluate)
        self._is_typing = (
            False  # whether only the type of the result matters, so that dividing by zero is no error
        )

    def evaluate(self, node: Node) -> Value:
        """Return the value of `node`. Raise DebuggerError if it has none here."""
        match node:
            case Value():
                return node
            case syntax.Name(word):
                selectors = Selectors(node.selectors)
                return self.names.apply_selectors(self.names.read_name(word, selectors), selectors)
            case syntax.Selection(target):
                return self.names.apply_selectors(self.evaluate(target), Selectors(node.selectors))
            case syntax.NumberedSlot(kind, number):
                return self.names.read_numbered_slot(kind, number)
            case syntax.Unary(symbol, operand):
                return apply_unary(symbol, unbox(self._vm, self.evaluate(operand)))
            case syntax.Binary("&&" | "||" as symbol, left, right):
                return self._evaluate_logical(symbol, left, right)
            case syntax.Binary(symbol, left, right):
                return self.apply_operator(symbol, self.evaluate(left), self.evaluate(right))
            case syntax.Conditional():
                return self._evaluate_conditional(node)
            case syntax.Cast(type_name, operand):
                return self._cast(self.evaluate(operand), type_name)
            case syntax.InstanceOf(operand, type_name):
                return self._test_instance(self.evaluate(operand), type_name)

    def test(self, node: Node, subject: str) -> bool:
        """Return the boolean value of `node`. An error names `subject` as what needs a boolean."""
        return to_boolean(unbox(self._vm, self.evaluate(node)), subject)

    def _find_type(self, node: Node) -> Value | None:
        """Return a value with the type of `node`, which Java does not evaluate, or None if that is unknown."""
        was_typing, self._is_typing = self._is_typing, True
        try:
            return self.evaluate(node)
        except DebuggerError:
            return None
        finally:
            self._is_typing = was_typing

    def _is_constant(self, node: Node) -> bool:
        return (value := self._find_type(node)) is not None and value.is_constant

    def _evaluate_logical(self, symbol: str, left: Node, right: Node) -> Value:
        subject, first = f"the operator {symbol}", unbox(self._vm, self.evaluate(left))
        if (result := to_boolean(first, subject)) == (symbol == "||"):
            return make_boolean(result)._replace(is_constant=first.is_constant and self._is_constant(right))
        second = unbox(self._vm, self.evaluate(right))
        return make_boolean(to_boolean(second, subject))._replace(
            is_constant=first.is_constant and second.is_constant
        )

    def _evaluate_conditional(self, node: syntax.Conditional) -> Value:
        condition = unbox(self._vm, self.evaluate(node.condition))
        branches = (
            (node.if_true, node.if_false)
            if to_boolean(condition, "the operator ?:")
            else (node.if_false, node.if_true)
        )
        chosen, other = self.evaluate(branches[0]), self._find_type(branches[1])
        is_constant = condition.is_constant and chosen.is_constant and other is not None and other.is_constant
        if other and all(each.type in KIND_OF or each.declared in BOXED_TYPES for each in (chosen, other)):
            is_same_box = chosen.type == other.type == "A" and chosen.declared == other.declared
            other = Value(BOXED_TYPES[other.declared], 0) if other.type == "A" else other
            chosen = chosen if is_same_box else convert_conditional_result(unbox(self._vm, chosen), other)
        return chosen._replace(is_constant=is_constant, location=None)

    def apply_operator(self, symbol: str, left: Value, right: Value) -> Value:
        """Return the result of the infix operator `symbol`, which is not && or ||."""
        vm = self._vm
        if symbol == "+" and (is_string(vm, left) or is_string(vm, right)):
            text = convert_to_string(vm, left) + convert_to_string(vm, right)
            return make_string(text, is_constant=left.is_constant and right.is_constant)
        if symbol in ("==", "!=") and left.type not in KIND_OF and right.type not in KIND_OF:
            is_same = is_same_reference(vm, left, right)
            has_equal_text = (contents := read_string(vm, left)) is not None and contents == read_string(
                vm, right
            )
            result = make_boolean(is_same == (symbol == "=="))._replace(
                is_constant=left.is_constant and right.is_constant
            )
            return result._replace(note=_IDENTITY_NOTE) if has_equal_text and not is_same else result
        left, right = unbox(vm, left), unbox(vm, right)
        if symbol in ("+", "-"):  # an object stands for its address
            left, right = (
                Value(UNKNOWN, each.bits) if each.type == "A" and each.bits else each
                for each in (left, right)
            )
        try:
            return apply_binary(symbol, left, right)
        except DivisionByZeroError as error:
            if self._is_typing:
                return Value(error.result_type, 0)
            raise

    def _cast(self, value: Value, type_name: str) -> Value:
        if type_name in PRIMITIVE_DESCRIPTORS:
            target, primitive = PRIMITIVE_DESCRIPTORS[type_name], unbox(self._vm, value)
            if (
                value.type == "A"
                and primitive.type not in ("A", target)
                and not is_widening(primitive.type, target)
            ):
                raise DebuggerError(f"{self._describe(value)} cannot be cast to {type_name}")
            return convert_primitive(primitive, target)
        descriptor = self.names.resolve_type(type_name)
        if BOXED_TYPES.get(descriptor) == value.type:  # it would be boxed, which allocates
            return Value(value.type, value.bits)
        if value.type in KIND_OF or not (
            self._is_instance(value, descriptor) or (not value.bits and value.string is None)
        ):
            raise DebuggerError(f"{self._describe(value)} cannot be cast to {type_name}")
        return make_value(descriptor, value.bits)._replace(string=value.string, is_constant=value.is_constant)

    def _test_instance(self, value: Value, type_name: str) -> Value:
        if value.type in KIND_OF or type_name in PRIMITIVE_DESCRIPTORS:
            raise DebuggerError("instanceof needs a reference and a class")
        return make_boolean(self._is_instance(value, self.names.resolve_type(type_name)))

    def _is_instance(self, value: Value, descriptor: str) -> bool:
        return (klass := find_value_klass(self._vm, value)) is not None and is_assignable(klass, descriptor)

    def _describe(self, value: Value) -> str:
        return value.constant_text or self._addresses.describe_value(value.type, value.bits)

"""Helpful NullPointerException messages (JEP 358): what failed, and which expression was null."""

from __future__ import annotations

from heapq import heappop, heappush
from typing import NamedTuple

from jvm.classfile.attributes import Code
from jvm.classfile.descriptors import format_type_name, parse_signature
from jvm.classfile.instructions import (
    Instruction,
    apply_effect,
    count_slots,
    decode_instructions,
    get_stack_effect,
)
from jvm.oops.method import Method
from templates.bytecodes import Op

_MAX_EXPRESSION_DEPTH = 5
_ELEMENT_TYPE_NAMES = ("int", "long", "float", "double", "object", "byte/boolean", "char", "short")
_ACTIONS = {
    Op(Op.IALOAD + n): f"Cannot load from {element} array" for n, element in enumerate(_ELEMENT_TYPE_NAMES)
}
_ACTIONS |= {
    Op(Op.IASTORE + n): f"Cannot store to {element} array" for n, element in enumerate(_ELEMENT_TYPE_NAMES)
}
_ACTIONS |= {
    Op.ARRAYLENGTH: "Cannot read the array length",
    Op.ATHROW: "Cannot throw exception",
    Op.MONITORENTER: "Cannot enter synchronized block",
    Op.MONITOREXIT: "Cannot exit synchronized block",
    Op.GETFIELD: 'Cannot read field "{field}"',
    Op.PUTFIELD: 'Cannot assign field "{field}"',
}
_ACTIONS |= dict.fromkeys(
    (Op.INVOKEVIRTUAL, Op.INVOKESPECIAL, Op.INVOKEINTERFACE), 'Cannot invoke "{method}"'
)
_TRACKED_SLOT_COUNT = 64  # HotSpot assumes that every local at a higher index has been written
_ABBREVIATED_CLASSES = ("java.lang.Object", "java.lang.String")
_INVOKE_OPCODES = range(Op.INVOKEVIRTUAL, Op.INVOKEINTERFACE + 1)


class _State(NamedTuple):
    """The result of the data-flow analysis before one instruction."""

    sources: tuple[int | None, ...]  # per operand slot, the bci that pushed it, or None if that is ambiguous
    written_locals: frozenset[int]  # the locals that may no longer hold their parameter


def format_null_pointer_message(method: Method, bci: int) -> str | None:
    """Return the message for a NullPointerException at `bci` in `method`, or None if the program constructed it."""
    code = method.code
    return _MessageBuilder(method, code).format_message(bci) if code else None


class _MessageBuilder:
    def __init__(self, method: Method, code: Code) -> None:
        self._method, self._code = method, code
        self._constants = method.holder.file.constants
        self._instructions = decode_instructions(code.bytecodes)
        self._states: dict[int, _State] = {}

    def format_message(self, bci: int) -> str | None:
        instruction = self._instructions[bci]
        action = _ACTIONS.get(instruction.op)
        if action and instruction.operands:
            name = self._constants.get_member(instruction.operands[0]).name
            if name == "<init>":
                return None
            action = action.format(
                field=name, method=instruction.op in _INVOKE_OPCODES and self._format_method(instruction)
            )
        if action is None:
            return None
        self._trace_sources(bci)
        source = self._find_operand_source(instruction, 0)
        if source is None or (expression := self._format_expression(source, _MAX_EXPRESSION_DEPTH)) is None:
            return action
        prefix = "the return value of " if source.op in _INVOKE_OPCODES else ""
        return f'{action} because {prefix}"{expression}" is null'

    def _trace_sources(self, target_bci: int) -> None:
        """Compute `_states` in bci order up to `target_bci`. As in HotSpot, later backward branches are ignored."""
        self._states = {handler.handler: _State((None,), frozenset()) for handler in self._code.handlers}
        self._states[0] = _State((), frozenset())
        pending = sorted(self._states)
        while pending and (bci := heappop(pending)) != target_bci:
            instruction, state_before = self._instructions[bci], self._states[bci]
            state_after = self._apply_instruction(instruction, state_before)
            edges = [(target, state_after) for target in instruction.targets]
            if instruction.falls_through or instruction.op in (Op.JSR, Op.JSR_W):
                edges.append((instruction.end, state_after if instruction.falls_through else state_before))
            for target, state in edges:
                if previous_state := self._states.get(target):
                    sources = zip(previous_state.sources, state.sources, strict=False)
                    state = _State(
                        tuple(a if a == b else None for a, b in sources),
                        previous_state.written_locals | state.written_locals,
                    )
                if state != previous_state and target in self._instructions:
                    self._states[target] = state
                    heappush(pending, target)

    def _apply_instruction(self, instruction: Instruction, state: _State) -> _State:
        if instruction.op is Op.CHECKCAST:
            return state
        sources = apply_effect(instruction, self._constants, state.sources, lambda _: instruction.bci)
        is_store = Op.ISTORE <= instruction.op <= Op.ASTORE
        return _State(
            sources, state.written_locals.union(instruction.operands) if is_store else state.written_locals
        )

    def _find_operand_source(self, instruction: Instruction, operand_index: int) -> Instruction | None:
        """Return the instruction that pushed operand `operand_index` of `instruction`, or None if ambiguous.

        Operand 0 is the deepest on the stack, and is the one that can be null.
        """
        pops, _ = get_stack_effect(instruction, self._constants)
        state = self._states.get(instruction.bci)
        source = state.sources[operand_index - count_slots(pops)] if state else None
        return None if source is None else self._instructions[source]

    def _format_expression(self, source: Instruction | None, max_depth: int) -> str | None:
        """Return the Java expression whose value `source` pushes, or None if it is unknown or `max_depth` is 0."""
        if source is None or not max_depth:
            return None
        op = source.op
        if op in (Op.ILOAD, Op.ALOAD):
            return self._format_local(source)
        if Op.ACONST_NULL <= op <= Op.ICONST_5:
            return "null" if op is Op.ACONST_NULL else str(op - Op.ICONST_0)
        if op in (Op.BIPUSH, Op.SIPUSH):
            return str(source.operands[0])
        if op in (Op.IALOAD, Op.AALOAD):
            array = self._format_expression(self._find_operand_source(source, 0), max_depth - 1)
            index = self._format_expression(self._find_operand_source(source, 1), max_depth)
            return f"{array or '<array>'}[{index or '...'}]"
        if op in (Op.GETSTATIC, Op.GETFIELD):
            class_index, name, _ = self._constants.get_member(source.operands[0])
            is_static = op is Op.GETSTATIC
            owner = (
                self._format_class_name(class_index)
                if is_static
                else self._format_expression(self._find_operand_source(source, 0), max_depth - 1)
            )
            return f"{owner}.{name}" if owner else name
        return self._format_method(source) if op in _INVOKE_OPCODES else None

    def _format_local(self, load: Instruction) -> str:
        (slot,) = load.operands
        for start, length, name, _, variable_slot in self._code.attributes.read_rows("LocalVariableTable", 5):
            if variable_slot == slot and start <= load.bci <= start + length:
                return self._constants.get_utf8(name)
        if slot < _TRACKED_SLOT_COUNT and slot not in self._states[load.bci].written_locals:
            if slot == 0 and not self._method.is_static:
                return "this"
            end = int(not self._method.is_static)
            for number, kind in enumerate(self._method.signature.parameter_kinds, 1):
                if slot < (end := end + kind.slots):
                    return f"<parameter{number}>"
        return f"<local{slot}>"

    def _format_class_name(self, index: int) -> str:
        name = self._constants.get_class_name(index).replace("/", ".")
        return _abbreviate_class_name(name) if name in _ABBREVIATED_CLASSES else name

    def _format_method(self, invoke: Instruction) -> str:
        class_index, name, descriptor = self._constants.get_member(invoke.operands[0])
        parameters = ", ".join(
            _abbreviate_class_name(format_type_name(p)) for p in parse_signature(descriptor).parameters
        )
        return f"{self._format_class_name(class_index)}.{name}({parameters})"


def _abbreviate_class_name(name: str) -> str:
    return name.removeprefix("java.lang.") if name.startswith(_ABBREVIATED_CLASSES) else name

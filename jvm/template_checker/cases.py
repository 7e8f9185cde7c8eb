"""Test cases for a template, generated from the bytecode table's stack effects and operand formats."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from random import Random
from typing import Any, NamedTuple

from templates.bytecodes import Op
from templates.custom_templates import get_parts
from templates.kinds import KIND_OF, VTOS, TosState

UNUSED = "-"  # the type of the upper slot of a long or a double
_MAX_BOUNDARY_CASES = 400

# By the reason, the bytecodes whose templates the harness cannot run.
_UNCHECKED_MNEMONICS = {
    "it resolves its operand through the runtime": "getstatic putstatic getfield putfield fast_aldc fast_aldc_w",
    "it calls a method": "invokevirtual invokespecial invokestatic invokeinterface invokedynamic invokehandle",
    "it allocates": "new newarray anewarray multianewarray return_register_finalizer",
    "it locks": "monitorenter monitorexit",
    "it works with subroutines": "jsr jsr_w ret",
    "it is only a prefix": "wide",
}


def get_unchecked_reason(op: Op) -> str | None:
    """Return why the harness cannot run the template of `op`, or None if it can."""
    return next(
        (reason for reason, names in _UNCHECKED_MNEMONICS.items() if op.mnemonic in names.split()), None
    )


class Reference(NamedTuple):
    """An object that the harness creates. For an array, `element` is the descriptor of its elements."""

    name: str
    element: str = ""
    length: int = 0


NULL, OBJECT, STRING = Reference("null"), Reference("an Object"), Reference("a String")


def _create_array_reference(element: str, length: int) -> Reference:
    name = {"A": "Object", "T": "String"}.get(element) or KIND_OF[element].name
    return Reference(f"{name}[{length}]", element, length)


def _get_signed_limits(bits: int) -> list[int]:
    return [-(1 << bits - 1), (1 << bits - 1) - 1]


_INTS = [-1, 1, 0, 2, 3, -7, 31, 32, 64, 128, 255, 0x8000, 0x1_0000, *_get_signed_limits(32)]
_FLOATS = [
    1.0,
    -1.5,
    0.0,
    -0.0,
    2.5,
    0.1,
    math.inf,
    -math.inf,
    math.nan,
    2.0**31,
    -(2.0**63),
    2.0**-149,
    3e38,
]
_BOUNDARIES: dict[str, Sequence[Any]] = {
    "I": _INTS,
    "J": [
        -1,
        1,
        0,
        2,
        -7,
        64,
        1 << 31,
        (1 << 32) - 1,
        1 << 32,
        *_get_signed_limits(32),
        *_get_signed_limits(64),
    ],
    "F": _FLOATS,
    "D": [*_FLOATS, 5e-324, 1.7e308],
    "A": [OBJECT, NULL, STRING],
    **{f"[{e}": [_create_array_reference(e, 3), _create_array_reference(e, 0), NULL] for e in "IJFDCS"},
    "[B": [
        _create_array_reference("B", 3),
        _create_array_reference("Z", 3),
        _create_array_reference("B", 0),
        NULL,
    ],
    "[A": [
        _create_array_reference("A", 3),
        _create_array_reference("T", 3),
        _create_array_reference("A", 0),
        NULL,
    ],
    "[": [
        _create_array_reference("I", 3),
        _create_array_reference("B", 0),
        _create_array_reference("A", 2),
        NULL,
    ],
}
_OPERAND_BOUNDARIES: dict[str, Sequence[int]] = {
    "c": [1, -1, 0, *_get_signed_limits(8)],
    "cc": [1, -1, 0, 128, 256, *_get_signed_limits(16)],
    "i": [1, 0, 4, 128, 255],
    "ii": [1, 0, 256, 300],
    "oo": [7, -4, 256, *_get_signed_limits(16)],
    "oooo": [7, -4, 40_000, -40_000],
    "k": [1, 2, 200],
    "kk": [1, 2, 300],
    "JJ": [0, 1, 300],
}
_DENSE_SWITCH_KEYS = ((0, 1, 2), (-1,), (-2, -1, 0, 1, 2, 3), (2**31 - 2, 2**31 - 1))
_SPARSE_SWITCH_KEYS = ((), (-(2**31), -7, 0, 3, 32, 255, 2**31 - 1))


@dataclass(eq=False)
class Variable:
    """One input of a case. `type` is a letter of a stack effect, or None until a bytecode requires one."""

    type: str | None = None
    label: str = ""
    choices: Sequence[Any] = ()  # if these are the only possible values

    @property
    def boundaries(self) -> Sequence[Any]:
        return self.choices or _BOUNDARIES[self.type or "I"]


def get_tos_state(type_: str | None) -> TosState:
    """Return the state that caches a value of `type_`, which is vtos for None."""
    return KIND_OF["L" if type_ == "A" else type_[0]].tos if type_ else VTOS


@dataclass
class OperandLayout:
    """The inputs and outputs of the bytecodes in `parts`, derived by applying their effects to an empty stack."""

    parts: tuple[Op, ...]
    is_wide: bool
    any_type: str  # for the slots that accept any type, and for a constant from the pool
    inputs: list[Variable] = field(default_factory=list)  # a slot each, deepest first
    outputs: list[Variable] = field(default_factory=list)
    # The operands of each part, with their formats.
    operands: list[list[tuple[str, Variable]]] = field(default_factory=list)
    # The index and the initial value of each local.
    locals: list[tuple[int | Variable, Variable]] = field(default_factory=list)
    extra_input: Variable | None = None  # the constant, the switch's keys, or the method's result type

    def __post_init__(self) -> None:
        for op in self.parts:
            formats = [run[0] * (2 if self.is_wide else 1) for run in re.finditer(r"([cikoJ])\1*", op.format)]
            self.operands.append(
                [
                    (each, Variable(None, _get_operand_label(each), _OPERAND_BOUNDARIES[each]))
                    for each in formats
                ]
            )
            self._apply_effect(op)
        self.uses_stack = bool(self.inputs)
        if not self.inputs:  # a value of any type may be cached, and must be preserved
            self.inputs = [Variable() for _ in _get_slot_types(self.any_type)]
            self.outputs[:0] = self.inputs
        untyped = [slot for slot in self.inputs if slot.type is None]
        accepts_any_type = len(_get_slot_types(self.any_type)) == 1 or (
            not self.uses_stack or self.parts in _TWO_SLOT_STACK_OPS
        )
        for slot, type_ in zip(
            untyped[::-1], _get_slot_types(self.any_type)[::-1] if accepts_any_type else (), strict=False
        ):
            slot.type = type_
        for slot in untyped:
            slot.type = slot.type or "I"

    def _apply_effect(self, op: Op) -> None:
        popped_by_type: dict[str, Variable] = {}
        for expected_type in reversed([slot for type_ in op.pops for slot in _get_slot_types(type_)]):
            if not self.outputs:
                self.inputs.insert(0, Variable())
                self.outputs.append(self.inputs[0])
            slot = popped_by_type[expected_type] = self.outputs.pop()
            if not expected_type.islower() and slot.type in (None, "A"):
                slot.type = expected_type
        local = self._add_local(op)
        if op.pushes == ["*"]:
            types = "JD" if op is Op.LDC2_W else "IF"
            local = self.extra_input = Variable(types[self.any_type in "FD"], "constant ")
        elif op in (Op.CHECKCAST, Op.INSTANCEOF):
            self.extra_input = Variable(None, "class ", ["Object", "String"])
        elif op is Op.IRETURN:
            self.extra_input = Variable(None, "result type ", [KIND_OF[each] for each in "IZBCS"])
        elif not op.length:
            keys = _DENSE_SWITCH_KEYS + (() if op is Op.TABLESWITCH else _SPARSE_SWITCH_KEYS)
            self.extra_input = Variable(None, "cases ", keys)
        for type_ in op.pushes:
            pushed = popped_by_type[type_] if type_.islower() else local or Variable(type_)
            self.outputs += [*(Variable(UNUSED) for _ in _get_slot_types(pushed.type or "I")[1:]), pushed]

    def _add_local(self, op: Op) -> Variable | None:
        """Add and return the variable for the local that `op` accesses, or return None if it accesses none."""
        if not (match := re.fullmatch(r"(.)(?:load|store|inc)(?:_(\d))?", op.java_code.mnemonic)):
            return None
        value = Variable({"l": "J"}.get(match[1], match[1].upper()), "local ")
        self.locals.append((int(match[2]) if match[2] else self.operands[-1][0][1], value))
        return value

    @property
    def variables(self) -> list[Variable]:
        stack = [slot for slot in self.inputs if slot.type != UNUSED]
        operands = [variable for part in self.operands for _, variable in part]
        return [*stack, *(value for _, value in self.locals), *operands, *filter(None, [self.extra_input])]


_TWO_SLOT_STACK_OPS = [(op,) for op in (Op.POP2, Op.DUP2, Op.DUP2_X1, Op.DUP2_X2)]


def _get_slot_types(type_: str) -> list[str]:
    return [UNUSED, type_] if type_ in ("J", "D") else [type_]


def _get_operand_label(format_: str) -> str:
    return {"c": "operand ", "i": "local index ", "o": "offset ", "k": "pool index ", "J": "cache index "}[
        format_[0]
    ]


class Case(NamedTuple):
    """One value for each variable of `layout`, and the state in which the template is entered."""

    layout: OperandLayout
    values: dict[Variable, Any]
    state: TosState

    @property
    def locals(self) -> list[tuple[int, Variable]]:
        return [(i if isinstance(i, int) else self.values[i], value) for i, value in self.layout.locals]

    def __str__(self) -> str:
        layout = self.layout
        omitted_variables = [index for index, _ in layout.locals] + (
            [] if layout.uses_stack else layout.inputs
        )
        labels = {value: f"local {index} = " for index, value in self.locals}
        descriptions = [
            labels.get(v, v.label) + format_value(self.values[v])
            for v in layout.variables
            if v not in omitted_variables
        ]
        if not layout.uses_stack:
            descriptions.append(
                f"{format_value(self.values[layout.inputs[-1]])} on the stack ({self.state.name.lower()})"
            )
        return ", ".join(descriptions) + (" (wide)" if layout.is_wide else "")


def format_value(value: object) -> str:
    """Return `value` as Java would write it."""
    if isinstance(value, float):
        return repr(value).replace("nan", "NaN").replace("inf", "Infinity")
    return value.name if isinstance(value, Reference) else str(value)


def generate_cases(op: Op, random_case_count: int) -> Iterator[Case]:
    """Yield the boundary cases of `op`, simplest first, and about `random_case_count` seeded random ones."""
    random = Random(op.value)
    distinct_layouts: dict[object, OperandLayout] = {}
    for is_wide, any_type in product((False, True) if op.wide_length else (False,), "IAFJD"):
        layout = OperandLayout(get_parts(op), is_wide, any_type)
        distinct_layouts.setdefault((is_wide, *(variable.type for variable in layout.variables)), layout)
    for layout in distinct_layouts.values():
        variables = layout.variables
        # A stack slot that the bytecode does not use needs only one value.
        ranges = [
            v.boundaries[: None if layout.uses_stack or v not in layout.inputs else 1] for v in variables
        ]
        max_row_count = min(_MAX_BOUNDARY_CASES, 6 * random_case_count) // len(distinct_layouts)
        if math.prod(map(len, ranges)) <= max_row_count:
            rows = list(product(*ranges))
        else:
            rows = [tuple(each[n % len(each)] for each in ranges) for n in range(max(map(len, ranges)))]
            rows += [tuple(map(random.choice, ranges)) for _ in range(max_row_count)]
        # Unequal values first: they give the clearest example in a report.
        rows.insert(0, tuple(each[min(n, len(each) - 1) % 2] for n, each in enumerate(ranges)))
        rows += [
            tuple(_generate_random_value(v, random) for v in variables)
            for _ in range(random_case_count // len(distinct_layouts))
        ]
        for row in {repr(row): row for row in rows}.values():
            values = dict(zip(variables, row, strict=True))
            for state in [VTOS] if layout.is_wide else [get_tos_state(layout.inputs[-1].type), VTOS]:
                if _has_compatible_locals(case := Case(layout, values, state)):
                    yield case


def _generate_random_value(variable: Variable, random: Random) -> object:
    if variable.choices or variable.type not in ("I", "J", "F", "D"):
        return random.choice(variable.boundaries)
    code = KIND_OF[variable.type].code
    if random.random() < 0.4:  # such as a valid index
        return random.randint(-20, 20) / 4 if code in "fd" else random.randint(-2, 4)
    return struct.unpack_from(code, random.randbytes(8))[0]


def _has_compatible_locals(case: Case) -> bool:
    """Return whether the locals of a pair are disjoint, or identical and of one type, as the verifier requires."""
    if len(case.locals) < 2:
        return True
    (first_index, first_value), (second_index, second_value) = case.locals
    return abs(first_index - second_index) > 1 or (
        first_index == second_index and first_value.type == second_value.type
    )

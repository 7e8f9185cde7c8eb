"""The verification types that each instruction pops and pushes, and the checks of its operands (JVMS 4.9.1).

The effects come from the bytecode table. This module adds the exact type where the table says only "reference".
"""

from __future__ import annotations

from functools import lru_cache

from jvm.classfile.descriptors import MAX_DIMENSIONS, get_class_descriptor
from jvm.classfile.instructions import CLASS_FILE_OPS, Instruction, get_stack_effect, get_typed_effect
from jvm.classfile.symbols import VmSymbols
from jvm.linking.verifier.failures import VerificationFailure
from jvm.linking.verifier.queries import HierarchyQueries
from jvm.linking.verifier.types import (
    ANY_ARRAY,
    ANY_REFERENCE,
    BYTE_OR_BOOLEAN_ARRAY,
    NULL,
    OBJECT,
    THROWABLE,
    Type,
    count_dimensions,
    get_slot_types,
)
from jvm.oops.klass import InstanceKlass
from templates.bytecodes import Op
from templates.kinds import PRIMITIVES
from templates.layouts.metadata import Tag


class Effect:
    """The slots that an instruction pops and pushes, deepest first, and the member that it accesses or calls."""

    __slots__ = ("descriptor", "name", "owner", "pops", "pushes")

    def __init__(
        self, pops: list[Type], pushes: list[Type], owner: Type = "", name: str = "", descriptor: str = ""
    ) -> None:
        self.pops: list[Type] = pops
        self.pushes: list[Type] = pushes
        self.owner, self.name, self.descriptor = owner, name, descriptor


_TABLE_TYPES = {"A": ANY_REFERENCE, "[": ANY_ARRAY, "[A": f"[{OBJECT}", "[B": BYTE_OR_BOOLEAN_ARRAY}
_REFERENCE_TYPES = {Op.ACONST_NULL: NULL, Op.ATHROW: THROWABLE, Op.AASTORE: OBJECT}


def _create_fixed_effect(op: Op) -> Effect:
    types = _TABLE_TYPES | {"A": _REFERENCE_TYPES[op]} if op in _REFERENCE_TYPES else _TABLE_TYPES
    return Effect(
        get_slot_types(map(types.get, op.pops, op.pops, strict=True)),
        get_slot_types(map(types.get, op.pushes, op.pushes, strict=True)),
    )


# The opcodes whose operands name types, so that their effects differ from one instruction to the next.
TYPED_BY_OPERANDS: set[Op] = {
    Op.NEWARRAY,
    *(op for op in CLASS_FILE_OPS if "k" in op.format or "J" in op.format),
}
FIXED_EFFECTS: dict[Op, Effect] = {
    op: _create_fixed_effect(op) for op in CLASS_FILE_OPS if op not in TYPED_BY_OPERANDS
}

_FIELD_OPS = {Op.GETSTATIC, Op.PUTSTATIC, Op.GETFIELD, Op.PUTFIELD}
_PRIMITIVE_ARRAYS = {kind.basic_type: f"[{kind.descriptor}" for kind in PRIMITIVES}
_CONSTANT_CLASSES: dict[int, Type] = {
    Tag.STRING: "Ljava/lang/String;",
    Tag.CLASS: "Ljava/lang/Class;",
    Tag.METHOD_TYPE: "Ljava/lang/invoke/MethodType;",
    Tag.METHOD_HANDLE: "Ljava/lang/invoke/MethodHandle;",
}

# The constant tags that each opcode accepts, each with the first class file version that allows it.
_LOADABLE: dict[int, int] = {Tag.INTEGER: 45, Tag.FLOAT: 45, Tag.STRING: 45, Tag.CLASS: 49}
_LOADABLE |= {Tag.METHOD_HANDLE: 51, Tag.METHOD_TYPE: 51, Tag.DYNAMIC: 55}
_ANY_METHOD: dict[int, int] = {Tag.METHODREF: 45, Tag.INTERFACE_METHODREF: 52}
_CLASS: dict[int, int] = {Tag.CLASS: 45}
_TAGS_BY_OP: dict[Op, dict[int, int]] = {
    Op.LDC: _LOADABLE,
    Op.LDC_W: _LOADABLE,
    Op.LDC2_W: {Tag.LONG: 45, Tag.DOUBLE: 45, Tag.DYNAMIC: 55},
    **{op: {Tag.FIELDREF: 45} for op in _FIELD_OPS},
    Op.INVOKEVIRTUAL: {Tag.METHODREF: 45},
    Op.INVOKESPECIAL: _ANY_METHOD,
    Op.INVOKESTATIC: _ANY_METHOD,
    Op.INVOKEINTERFACE: {Tag.INTERFACE_METHODREF: 45},
    Op.INVOKEDYNAMIC: {Tag.INVOKE_DYNAMIC: 51},
}


_INVOKEDYNAMIC, _INVOKESPECIAL = Op.INVOKEDYNAMIC, Op.INVOKESPECIAL  # faster to look up than enum members


@lru_cache(maxsize=1 << 14)
def _get_member_slots(op: Op, descriptor: str) -> tuple[list[Type], list[Type]]:
    pops, pushes = get_typed_effect(op, descriptor)
    return get_slot_types(pops), get_slot_types(pushes)


class Effects:
    """The effects of the TYPED_BY_OPERANDS opcodes in `klass`, cached by opcode and operands."""

    def __init__(self, klass: InstanceKlass, hierarchy: HierarchyQueries) -> None:
        self._klass, self._hierarchy = klass, hierarchy
        self._constants = klass.file.constants
        self._cache: dict[tuple[Op, tuple[int, ...]], Effect] = {}
        # A hidden class's name differs from the name in its constant pool.
        self._class_types = {klass.file.this_class: hierarchy.this_type}

    def get_effect(self, instruction: Instruction) -> Effect:
        """Return the effect of `instruction`, or raise VerificationFailure if its operands are illegal."""
        key = instruction.op, instruction.operands
        effect = self._cache.get(key)
        if effect is None:
            effect = self._cache[key] = _OPERAND_CHECKS[instruction.op](self, instruction)
        return effect

    def get_class_type(self, index: int) -> Type:
        """Return the type of the Class constant at `index`, or raise VerificationFailure if there is none."""
        type_ = self._class_types.get(index)
        if type_ is None:
            self._check_tag(index, _CLASS)
            type_ = self._class_types[index] = get_class_descriptor(self._constants.get_symbol(index))
        return type_

    def _check_tag(self, index: int, version_by_tag: dict[int, int]) -> int:
        tags = self._constants.tags
        if not 0 < index < len(tags):
            raise VerificationFailure(
                f"Illegal constant pool index {index} in class {self._klass.external_name}",
                f"Constant pool index {index} is invalid",
            )
        tag = tags[index]
        if tag not in version_by_tag or self._klass.file.major_version < version_by_tag[tag]:
            raise VerificationFailure(
                f"Illegal type at constant pool entry {index} in class {self._klass.external_name}",
                f"Constant pool index {index} is invalid",
            )
        return tag

    def _create_effect(
        self, instruction: Instruction, operand_type: Type = "", result_type: Type = ""
    ) -> Effect:
        """Return the bytecode table's effect for `instruction`.

        If given, `operand_type` replaces its deepest operand, and `result_type` its result.
        """
        pops, pushes = get_stack_effect(instruction, self._constants)
        if operand_type:
            pops = [operand_type, *pops[1:]]
        return Effect(get_slot_types(pops), [result_type] if result_type else get_slot_types(pushes))

    def _check_ldc(self, instruction: Instruction) -> Effect:
        tag = self._check_tag(instruction.operands[0], _TAGS_BY_OP[instruction.op])
        effect = self._create_effect(instruction, result_type=_CONSTANT_CLASSES.get(tag, ""))
        if len(effect.pushes) != (2 if instruction.op is Op.LDC2_W else 1):
            raise VerificationFailure("Invalid ldc bytecode", "The dynamic constant has another size.")
        return effect

    def _check_member_access(self, instruction: Instruction) -> Effect:
        op, index = instruction.op, instruction.operands[0]
        self._check_tag(index, _TAGS_BY_OP[op])
        class_index, name, descriptor = self._constants.get_member(index)
        owner = "" if op is _INVOKEDYNAMIC else self.get_class_type(class_index)
        pops, pushes = _get_member_slots(op, descriptor)
        effect = Effect([owner, *pops[1:]] if "A" in op.pops else pops, pushes, owner, name, descriptor)
        if op not in _FIELD_OPS:
            self._check_call(instruction, effect)
        elif owner[0] == "[" and "A" in op.pops and self._klass.file.major_version > 50:
            # An older class file passes this check, and fails later when the field is resolved.
            raise VerificationFailure(
                f"Expecting reference to class in class {self._klass.external_name} at constant pool index {index}"
            )
        return effect

    def _check_call(self, instruction: Instruction, effect: Effect) -> None:
        op = instruction.op
        if len(instruction.operands) > 1:  # invokeinterface
            _, count, zero = instruction.operands
            if count != len(effect.pops):
                raise VerificationFailure("Inconsistent args count operand in invokeinterface")
            if zero:
                raise VerificationFailure("Fourth operand byte of invokeinterface must be zero")
        if effect.name.startswith("<"):
            if op is not Op.INVOKESPECIAL or effect.name != VmSymbols.OBJECT_INITIALIZER:
                raise VerificationFailure("Illegal call to internal method")
            if effect.pushes:
                raise VerificationFailure("Return type must be void in <init> method")
            effect.pops[0] = ANY_REFERENCE
        elif op is _INVOKESPECIAL:
            effect.pops[0] = self._hierarchy.this_type

    def _check_new(self, instruction: Instruction) -> Effect:
        type_ = self.get_class_type(instruction.operands[0])
        if type_[0] == "[":
            raise VerificationFailure("Illegal new instruction")
        return self._create_effect(instruction, result_type=type_)

    def _check_newarray(self, instruction: Instruction) -> Effect:
        if instruction.operands[0] not in _PRIMITIVE_ARRAYS:
            raise VerificationFailure("Illegal newarray instruction")
        return self._create_effect(instruction, result_type=_PRIMITIVE_ARRAYS[instruction.operands[0]])

    def _check_anewarray(self, instruction: Instruction) -> Effect:
        array = "[" + self.get_class_type(instruction.operands[0])
        if count_dimensions(array) > MAX_DIMENSIONS:
            raise VerificationFailure(
                f"Illegal anewarray instruction, array has more than {MAX_DIMENSIONS} dimensions"
            )
        return self._create_effect(instruction, result_type=array)

    def _check_multianewarray(self, instruction: Instruction) -> Effect:
        index, count = instruction.operands
        array = self.get_class_type(index)
        if not count_dimensions(array):
            raise VerificationFailure("Illegal constant pool index in multianewarray instruction")
        if not 0 < count <= count_dimensions(array):
            raise VerificationFailure(f"Illegal dimension in multianewarray instruction: {count}")
        return self._create_effect(instruction, result_type=array)

    def _check_type_test(self, instruction: Instruction) -> Effect:
        type_ = self.get_class_type(instruction.operands[0])
        return self._create_effect(
            instruction, operand_type=OBJECT, result_type=type_ if "A" in instruction.op.pushes else ""
        )


_OPERAND_CHECKS = {
    op: Effects._check_member_access if "J" in op.format else Effects._check_ldc for op in _TAGS_BY_OP
} | {
    Op.NEW: Effects._check_new,
    Op.NEWARRAY: Effects._check_newarray,
    Op.ANEWARRAY: Effects._check_anewarray,
    Op.MULTIANEWARRAY: Effects._check_multianewarray,
    Op.CHECKCAST: Effects._check_type_test,
    Op.INSTANCEOF: Effects._check_type_test,
}

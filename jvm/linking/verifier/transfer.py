"""The transfer function: from the frame before an instruction to the frame after it.

Type checking and type inference share it. They differ in how they treat control flow joins.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import pairwise

from jvm.classfile.attributes import Code
from jvm.classfile.instructions import CLASS_FILE_OPS, Instruction
from jvm.classfile.symbols import VmSymbols
from jvm.linking.verifier.effects import FIXED_EFFECTS, TYPED_BY_OPERANDS, Effect, Effects
from jvm.linking.verifier.failures import StepCounter, TypeMismatch, VerificationFailure
from jvm.linking.verifier.frame import PAGE_SLOTS, Frame, Pages, get_local_type
from jvm.linking.verifier.handlers import Handlers
from jvm.linking.verifier.method_code import decode_and_check_code
from jvm.linking.verifier.queries import HierarchyQueries
from jvm.linking.verifier.types import (
    ANY_REFERENCE,
    INT,
    NULL,
    OBJECT,
    SECOND_HALVES,
    THROWABLE,
    TOP,
    UNINITIALIZED_THIS,
    Type,
    create_uninitialized_type,
    get_class_name,
    get_slot_types,
    get_type_bci,
)
from jvm.oops.method import Method
from templates.bytecodes import Op

_BAD_OPERAND = "Bad type on operand stack"
_INVOKESPECIAL = Op.INVOKESPECIAL  # a global is faster to look up than an enum member


class MethodVerifier(ABC):
    """Verifies the `code` of `method`, with one rule per opcode.

    A rule modifies the frame only if it succeeds, so that an error can show the frame that caused it.
    """

    # 1 checks the deepest operand first, and -1 the topmost. It determines the order in which classes are loaded.
    operand_order: int
    can_shuffle_top = False  # whether pop, dup and swap accept an operand of type TOP
    has_ambiguous_slots = False  # whether a slot may hold a live reference on only some paths

    def __init__(self, method: Method, code: Code, hierarchy: HierarchyQueries, effects: Effects) -> None:
        self.method, self.code = method, code
        self.hierarchy, self.effects = hierarchy, effects
        self.max_stack, self.max_locals = code.max_stack, code.max_locals
        self.pages, self.step_counter = Pages(), StepCounter()
        self.instructions = decode_and_check_code(method, code)
        self.handlers = self._create_handlers() if code.handlers else None

        is_static, self.signature = method.is_static, method.signature
        this_uninit = method.is_constructor and not is_static and method.holder.super is not None
        receiver = [] if is_static else [UNINITIALIZED_THIS if this_uninit else hierarchy.this_type]
        arguments = receiver + get_slot_types(self.signature.parameters)
        self.frame = Frame(
            self.pages.store_types(self.pages.create_locals(code.max_locals), 0, arguments), [], this_uninit
        )
        self.bci: int | None = None

    def _create_handlers(self) -> Handlers:
        ranges = []
        for start, end, handler, index in self.code.handlers:
            catch_type = self.effects.get_class_type(index) if index else THROWABLE
            if not self.hierarchy.is_assignable(catch_type, THROWABLE):
                raise VerificationFailure(
                    f"Catch type is not a subclass of Throwable in exception handler {handler}",
                    f"Type '{get_class_name(catch_type)}' (constant pool {index}) "
                    "is not assignable to 'java/lang/Throwable'",
                    handler,
                )
            ranges.append((start, end, (handler, catch_type)))
        return Handlers(len(self.code.bytecodes), ranges, self.step_counter)

    def verify(self) -> None:
        """Verify the method, or raise VerificationFailure with the bci and the frame of the failure."""
        try:
            self.follow_control_flow()
        except VerificationFailure as failure:
            if failure.bci is None and self.bci is not None:
                failure.bci, failure.frame = self.bci, failure.frame or self.frame
            raise

    @abstractmethod
    def follow_control_flow(self) -> None:
        """Call `apply_instruction` for the method's instructions, and keep `bci` and `frame` current."""

    @abstractmethod
    def flow_to_handler(self, frame: Frame, handler: int) -> None:
        """Handle the exception edge that passes `frame` to the handler at the bci `handler`."""

    def apply_instruction(self, instruction: Instruction) -> None:
        """Update the frame by the rule of `instruction`, and pass its previous locals to the handlers that cover it."""
        frame, handlers, op = self.frame, self.handlers, instruction.op
        if handlers is None or (op is not _INVOKESPECIAL and handlers.is_up_to_date(instruction.bci, frame)):
            RULES[op](self, instruction)
            return
        previous_frame = Frame(frame.locals, [], frame.this_uninit, frame.subroutines)
        RULES[op](self, instruction)
        self._flow_to_handlers(handlers, previous_frame)
        if op is _INVOKESPECIAL and frame.locals != previous_frame.locals:
            # A constructor that throws may have partly initialized its object, so the handler must not use it.
            previous_frame.locals = frame.locals
            self._flow_to_handlers(handlers, previous_frame)

    def _flow_to_handlers(self, handlers: Handlers, frame: Frame) -> None:
        assert self.bci is not None
        for handler, catch_type in handlers.take_pending(self.bci, frame):
            frame.stack = [catch_type]
            self.flow_to_handler(frame, handler)

    # The operand stack

    def apply_effect(self, effect: Effect) -> None:
        """Pop and push the slots of `effect`, checking their types and max_stack."""
        stack, pops = self.frame.stack, effect.pops
        base_depth = len(stack) - len(pops)
        if stack[base_depth:] != pops:
            self.check_operands(pops)
        if base_depth + len(effect.pushes) > self.max_stack:
            raise _create_overflow_failure()
        stack[base_depth:] = effect.pushes

    def check_operands(self, expected: list[Type]) -> None:
        """Raise VerificationFailure unless the top slots of the operand stack are assignable to `expected`."""
        stack, is_assignable = self.frame.stack, self.hierarchy.is_assignable
        bottom = len(stack) - len(expected)
        for slot in range(bottom, len(stack))[:: self.operand_order]:
            type_ = expected[slot - bottom]
            if slot < 0:
                raise VerificationFailure("Operand stack underflow", "Attempt to pop empty stack.")
            if stack[slot] != type_ and not is_assignable(stack[slot], type_):
                message = self._describe_bad_operand(stack[slot]) if slot == bottom else _BAD_OPERAND
                raise TypeMismatch(message, f"stack[{slot}]", stack[slot], type_)

    def _describe_bad_operand(self, actual: Type) -> str:
        """Return the message for a deepest operand of type `actual`. HotSpot names some instructions in it."""
        op = self.instructions[self.bci].op if self.bci is not None else None
        if op and (op is Op.PUTFIELD or (op in _ARRAY_OPS and actual[0] in "L[U")):
            return f"{_BAD_OPERAND} in {op.mnemonic}"
        return _BAD_OPERAND

    def get_deepest_operand(self, effect: Effect) -> Type:
        """Return the type of the deepest operand of `effect`, such as a receiver, or TOP if the stack is too short."""
        stack = self.frame.stack
        return stack[-len(effect.pops)] if len(stack) >= len(effect.pops) else TOP

    def push_types(self, types: list[Type]) -> None:
        stack = self.frame.stack
        stack += types
        if len(stack) > self.max_stack:
            del stack[-len(types) :]
            raise _create_overflow_failure()

    def _apply_fixed_effect(self, instruction: Instruction) -> None:
        self.apply_effect(FIXED_EFFECTS[instruction.op])

    def _apply_typed_effect(self, instruction: Instruction) -> None:
        self.apply_effect(self.effects.get_effect(instruction))

    def _apply_shuffle(self, instruction: Instruction) -> None:
        count, order, run_starts = _SHUFFLES[instruction.op]
        stack = self.frame.stack
        popped = stack[-count:]
        if len(popped) < count:
            raise VerificationFailure("Operand stack underflow", "Attempt to pop empty stack.")
        for index, type_ in enumerate(popped):
            if (type_ == TOP and not self.can_shuffle_top) or (
                type_ in SECOND_HALVES and index in run_starts
            ):
                raise TypeMismatch(
                    _BAD_OPERAND, f"stack[{len(stack) - count + index}]", type_, "?category1 type"
                )
        if len(stack) - count + len(order) > self.max_stack:
            raise _create_overflow_failure()
        stack[-count:] = map(popped.__getitem__, order)

    def _apply_aaload(self, instruction: Instruction) -> None:
        effect = FIXED_EFFECTS[instruction.op]
        array = self.get_deepest_operand(effect)
        self.apply_effect(Effect(effect.pops, [NULL if array == NULL else array[1:]]))

    # Locals

    def check_local_range(self, slot: int, count: int) -> None:
        if slot + count > self.max_locals:
            raise VerificationFailure("Local variable table overflow", f"Local index {slot} is invalid")

    def _check_local(self, slot: int, expected: list[Type]) -> None:
        """Raise TypeMismatch unless the locals from `slot` on have the types `expected`.

        Both slots of a long or a double are checked, so a store does not need to invalidate the adjacent slot.
        """
        self.check_local_range(slot, len(expected))
        for index, type_ in enumerate(expected, slot):
            if (actual := get_local_type(self.frame.locals, index)) != type_:
                raise TypeMismatch("Bad local variable type", f"locals[{index}]", actual, type_)

    def _apply_load(self, instruction: Instruction) -> None:
        types = FIXED_EFFECTS[instruction.op].pushes
        self._check_local(instruction.operands[0], types)
        self.push_types(types)

    def _apply_aload(self, instruction: Instruction) -> None:
        """Apply aload. It is by far the most frequent instruction, so its checks are inlined."""
        slot, frame = instruction.operands[0], self.frame
        if slot >= self.max_locals:
            self.check_local_range(slot, 1)
        actual = frame.locals[slot // PAGE_SLOTS].types[slot % PAGE_SLOTS]
        if actual[0] not in "L[nU":
            raise TypeMismatch("Bad local variable type", f"locals[{slot}]", actual, ANY_REFERENCE)
        if len(frame.stack) >= self.max_stack:
            raise _create_overflow_failure()
        frame.stack.append(actual)

    def _apply_store(self, instruction: Instruction) -> None:
        frame, slot, expected = self.frame, instruction.operands[0], FIXED_EFFECTS[instruction.op].pops
        types = frame.stack[-len(expected) :]
        is_return_address = expected == [ANY_REFERENCE] and types and types[0][0] == "R"
        if types != expected and not is_return_address:
            self.check_operands(expected)
        self.check_local_range(slot, len(types))
        frame.locals = self.pages.store_types(frame.locals, slot, types)
        del frame.stack[-len(types) :]

    def _apply_iinc(self, instruction: Instruction) -> None:
        self._check_local(instruction.operands[0], [INT])

    # Objects

    def _apply_new(self, instruction: Instruction) -> None:
        self.effects.get_effect(instruction)
        self.push_types([create_uninitialized_type(instruction.bci)])

    def _apply_member_access(self, instruction: Instruction) -> None:
        """Apply getfield, putfield or invokevirtual, with the check for protected members."""
        effect = self.effects.get_effect(instruction)
        receiver, hierarchy = self.get_deepest_operand(effect), self.hierarchy
        if receiver == UNINITIALIZED_THIS and instruction.op is Op.PUTFIELD and self._is_own_field(effect):
            effect = Effect([receiver, *effect.pops[1:]], [])  # allowed before the call of super()
        elif receiver != hierarchy.this_type and effect.owner in hierarchy.superclasses:
            self.check_operands(effect.pops)
            self._check_protected(effect, receiver, f"data in {instruction.op.mnemonic}")
        self.apply_effect(effect)

    def _is_own_field(self, field: Effect) -> bool:
        is_declared_here = (field.name, field.descriptor) in self.method.holder.fields
        return is_declared_here and field.owner == self.hierarchy.this_type

    def _check_protected(self, member: Effect, receiver: Type, access_kind: str) -> None:
        if not self.hierarchy.can_access_member(member.owner, member.name, member.descriptor, receiver):
            slot = f"stack[{len(self.frame.stack) - len(member.pops)}]"
            raise TypeMismatch(
                f"Bad access to protected {access_kind}", slot, receiver, self.hierarchy.this_type
            )

    def _apply_invokespecial(self, instruction: Instruction) -> None:
        effect = self.effects.get_effect(instruction)
        if effect.name != VmSymbols.OBJECT_INITIALIZER:
            self.check_special_owner(effect.owner)
            self.apply_effect(effect)
            return
        self.check_operands(effect.pops)
        frame, receiver = self.frame, self.get_deepest_operand(effect)
        initialized = self._check_constructor_call(effect, receiver)
        # Every copy of the reference is now initialized.
        self.step_counter.add_steps(len(frame.stack) >> 4)
        frame.stack = [
            initialized if type_ == receiver else type_ for type_ in frame.stack[: -len(effect.pops)]
        ]
        frame.locals = self.pages.replace_type(frame.locals, receiver, initialized)
        frame.this_uninit &= receiver != UNINITIALIZED_THIS

    def check_special_owner(self, owner: Type) -> None:
        """Check that `owner`, named by an invokespecial, is this class, a superclass or a direct superinterface."""
        hierarchy = self.hierarchy
        if owner == hierarchy.this_type or owner in hierarchy.superclasses[:1]:
            return
        if get_class_name(owner) in self.method.holder.file.interface_names:
            return
        if not hierarchy.is_assignable(hierarchy.this_type, owner):
            raise VerificationFailure(
                "Bad invokespecial instruction: current class isn't assignable to reference class."
            )
        if owner != OBJECT and hierarchy.is_interface(owner):
            raise VerificationFailure(
                "Bad invokespecial instruction: interface method to invoke is not in a direct superinterface."
            )

    def _check_constructor_call(self, constructor: Effect, receiver: Type) -> Type:
        """Check the call of `constructor` on the uninitialized type `receiver`, and return the initialized type."""
        owner, hierarchy = constructor.owner, self.hierarchy
        if receiver == UNINITIALIZED_THIS:
            if owner != hierarchy.this_type and owner not in hierarchy.superclasses[:1]:
                raise VerificationFailure(
                    "Bad <init> method call", "It is not in this class or its direct superclass."
                )
            return hierarchy.this_type
        if receiver[0] != "U":
            raise VerificationFailure(
                "Bad operand type when invoking <init>", "The object is not an uninitialized one."
            )
        (new_type,) = self.effects.get_effect(self.instructions[get_type_bci(receiver)]).pushes
        if new_type != owner:
            raise VerificationFailure(
                "Call to wrong <init> method", f"The object is a new '{get_class_name(new_type)}'."
            )
        self._check_protected(constructor, new_type, "<init> method")
        return new_type

    # Returns and subroutines

    def _apply_value_return(self, instruction: Instruction) -> None:
        effect, result = FIXED_EFFECTS[instruction.op], self.signature.result
        self.check_operands(effect.pops)
        if result == "V":
            raise VerificationFailure("Method does not expect a return value")
        actual, expected = self.get_deepest_operand(effect), get_slot_types([result])[0]
        if not self.hierarchy.is_assignable(actual, expected):
            raise TypeMismatch(
                "Bad return type", f"stack[{len(self.frame.stack) - len(effect.pops)}]", actual, expected
            )

    def _apply_return(self, instruction: Instruction) -> None:
        if self.signature.result != "V":
            raise VerificationFailure("Method expects a return value")
        if self.frame.this_uninit and self.method.is_constructor:
            raise VerificationFailure("Constructor must call super() or this() before return")

    def _reject_subroutine(self, instruction: Instruction) -> None:
        """Reject jsr and ret, because a StackMapTable cannot describe a subroutine.

        Type inference handles them itself.
        """
        raise VerificationFailure(
            f"Bad instruction: {instruction.op:02x}", "Subroutines need a class file of version 50 or older."
        )


def _create_overflow_failure() -> VerificationFailure:
    return VerificationFailure("Operand stack overflow", "Exceeded max stack size.")


def _describe_shuffle(op: Op) -> tuple[int, list[int], set[int]]:
    """Describe `op`, which is a pop, a dup or swap.

    Return the number of slots that it pops, their indexes in the order in which it pushes them, and the indexes
    of the slots that it separates from the slot below.
    """
    order = [op.pops.index(letter) for letter in op.pushes]
    return (
        len(op.pops),
        order,
        {0} | {index for previous_index, index in pairwise([-1, *order]) if index != previous_index + 1},
    )


def _get_op_range(first: Op, last: Op) -> list[Op]:
    return CLASS_FILE_OPS[first : last + 1]


_ARRAY_OPS = {*_get_op_range(Op.IALOAD, Op.SALOAD), *_get_op_range(Op.IASTORE, Op.SASTORE), Op.ARRAYLENGTH}
_SHUFFLES = {op: _describe_shuffle(op) for op in _get_op_range(Op.POP, Op.SWAP)}

RULES: dict[Op, Callable[[MethodVerifier, Instruction], None]] = {
    **dict.fromkeys(FIXED_EFFECTS, MethodVerifier._apply_fixed_effect),
    **dict.fromkeys(TYPED_BY_OPERANDS, MethodVerifier._apply_typed_effect),
    **dict.fromkeys(_SHUFFLES, MethodVerifier._apply_shuffle),
    **dict.fromkeys(_get_op_range(Op.ILOAD, Op.DLOAD), MethodVerifier._apply_load),
    **dict.fromkeys(_get_op_range(Op.ISTORE, Op.ASTORE), MethodVerifier._apply_store),
    **dict.fromkeys(_get_op_range(Op.IRETURN, Op.ARETURN), MethodVerifier._apply_value_return),
    **dict.fromkeys((Op.GETFIELD, Op.PUTFIELD, Op.INVOKEVIRTUAL), MethodVerifier._apply_member_access),
    **dict.fromkeys((Op.JSR, Op.JSR_W, Op.RET), MethodVerifier._reject_subroutine),
    Op.ALOAD: MethodVerifier._apply_aload,
    Op.AALOAD: MethodVerifier._apply_aaload,
    Op.IINC: MethodVerifier._apply_iinc,
    Op.NEW: MethodVerifier._apply_new,
    Op.INVOKESPECIAL: MethodVerifier._apply_invokespecial,
    Op.RETURN: MethodVerifier._apply_return,
}

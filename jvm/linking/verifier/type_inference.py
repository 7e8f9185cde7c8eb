"""Verification by type inference (JVMS 4.10.2), for class files without stack maps.

At a control flow join the frames are merged, and the code after it is verified again until a fixed point is reached.
"""

from __future__ import annotations

from collections import defaultdict
from heapq import heappop, heappush

from jvm.classfile.instructions import Instruction
from jvm.classfile.symbols import VmSymbols
from jvm.linking.verifier.effects import FIXED_EFFECTS, TYPED_BY_OPERANDS
from jvm.linking.verifier.failures import TypeMismatch, VerificationFailure
from jvm.linking.verifier.frame import PAGE_SLOTS, Frame, Locals, Page, Subroutines, get_local_type
from jvm.linking.verifier.transfer import MethodVerifier
from jvm.linking.verifier.types import (
    OBJECT,
    TOP,
    UNINITIALIZED_THIS,
    Type,
    create_return_address_type,
    get_type_bci,
)
from templates.bytecodes import Op

_JSR_OPS = {Op.JSR, Op.JSR_W}
_LOCAL_SLOTS = {  # the number of local slots that each opcode accesses
    op: max(1, len(effect.pops + effect.pushes)) for op, effect in FIXED_EFFECTS.items() if "i" in op.format
}
# Unlike type checking, type inference rejects an uninitialized object as an operand of these.
_OPS_REQUIRING_INITIALIZED = {Op.IF_ACMPEQ, Op.IF_ACMPNE, Op.MONITORENTER, Op.MONITOREXIT}


class TypeInference(MethodVerifier):
    operand_order = 1
    can_shuffle_top = True

    def follow_control_flow(self) -> None:
        self._callers: defaultdict[int, list[Instruction]] = defaultdict(list)  # the jsrs, by subroutine
        self._returns: dict[int, tuple[int, Frame]] = {}  # each subroutine's ret, and the frame there
        self._merged_pages: dict[tuple[Page, Page], Page] = {}
        self._joins = {0, *(row.handler for row in self.code.handlers)}  # the bcis that have a stored frame
        self._check_all_instructions()
        self.has_ambiguous_slots = bool(self._callers)

        # The worklist is processed in sweeps of ascending bci, so a loop's body is complete before its next iteration.
        self._frames = {0: self.frame}
        self._worklist, self._pending_blocks = [(0, 0)], {0}
        while self._worklist:
            self._sweep, self._block = heappop(self._worklist)
            self._pending_blocks.remove(self._block)
            self._verify_block(self._block)

    def _check_all_instructions(self) -> None:
        """Check the operands of all instructions, and collect the joins and the jsr instructions.

        This includes unreachable code, which gets no frames but which the Rewriter reads.
        """
        for bci, instruction in self.instructions.items():
            try:
                self._check_instruction_operands(instruction)
            except VerificationFailure as failure:
                failure.bci = bci
                raise
            self._joins.update(instruction.targets)
            if instruction.op in _JSR_OPS:
                self._callers[instruction.targets[0]].append(instruction)
                self._joins |= {bci, instruction.end}

    def _check_instruction_operands(self, instruction: Instruction) -> None:
        op = instruction.op
        if op in _LOCAL_SLOTS:
            self.check_local_range(instruction.operands[0], _LOCAL_SLOTS[op])
        elif op in TYPED_BY_OPERANDS:
            effect = self.effects.get_effect(instruction)
            if op is Op.INVOKESPECIAL and effect.name != VmSymbols.OBJECT_INITIALIZER:
                self.check_special_owner(effect.owner)
        elif not all(target in self.instructions for target in instruction.targets):
            raise VerificationFailure("Illegal target of jump or branch")

    def check_special_owner(self, owner: Type) -> None:
        if owner != self.hierarchy.this_type and owner not in self.hierarchy.superclasses:
            raise VerificationFailure(
                "Illegal use of nonvirtual function call", "It is not in this class or a superclass."
            )

    def _verify_block(self, bci: int) -> None:
        self.frame = self._frames[bci].copy()
        while True:
            self.bci, instruction = bci, self.instructions[bci]
            self.step_counter.add_steps(3)
            self.apply_instruction(instruction)
            for target in instruction.targets:
                self._flow_to(self.frame, target)
            if not instruction.falls_through:
                return
            bci = instruction.end
            if bci in self._joins or bci not in self.instructions:
                self._flow_to(self.frame, bci)
                return

    def apply_instruction(self, instruction: Instruction) -> None:
        op, frame = instruction.op, self.frame
        if op in _JSR_OPS or op is Op.RET:
            super().apply_instruction(instruction._replace(op=Op.NOP))  # for the handlers that cover it
            if op is Op.RET:
                self._leave_subroutine(instruction)
            else:
                self._enter_subroutine(instruction)
            return
        if op in _OPS_REQUIRING_INITIALIZED:
            self.check_operands([OBJECT] * len(op.pops))
        previous_locals = frame.locals
        super().apply_instruction(instruction)
        if frame.subroutines and (accessed_mask := self._get_accessed_locals(instruction, previous_locals)):
            frame.subroutines = tuple([(entry, mask | accessed_mask) for entry, mask in frame.subroutines])
            self.step_counter.add_steps(len(frame.subroutines) * len(previous_locals) >> 3)

    # Control flow joins

    def flow_to_handler(self, frame: Frame, handler: int) -> None:
        if not self.max_stack:
            raise VerificationFailure(
                "Operand stack overflow", "A handler needs a stack slot for its exception."
            )
        self._flow_to(frame, handler)

    def _flow_to(self, frame: Frame, bci: int) -> None:
        """Merge `frame` into the stored frame at `bci`, and add that block to the worklist if its frame has changed."""
        if bci not in self.instructions:
            raise VerificationFailure("Falling off the end of the code")
        self.step_counter.add_steps(2 + (len(frame.stack) >> 2) + (len(frame.locals) >> 3))
        current = self._frames.get(bci)
        if current is None:
            self._frames[bci] = frame.copy()
        elif not self._merge_frame(current, frame, bci):
            return
        if bci not in self._pending_blocks:
            self._pending_blocks.add(bci)
            heappush(self._worklist, (self._sweep + (bci <= self._block), bci))

    def _merge_frame(self, current: Frame, new: Frame, bci: int) -> bool:
        """Widen `current`, the stored frame at `bci`, to cover `new`. Return whether `current` has changed."""
        merged = (
            self._merge_stacks(current.stack, new.stack, bci),
            self._merge_locals(current.locals, new.locals),
            current.this_uninit or new.this_uninit,
            self._merge_subroutines(current.subroutines, new.subroutines),
        )
        if merged == (current.stack, current.locals, current.this_uninit, current.subroutines):
            return False
        current.stack, current.locals, current.this_uninit, current.subroutines = merged
        return True

    def _merge_stacks(self, current: list[Type], new: list[Type], bci: int) -> list[Type]:
        if len(current) != len(new):
            raise VerificationFailure(
                f"Inconsistent stack height {len(new)} != {len(current)}",
                f"Another path also leads to {bci}.",
            )
        merged = list(map(self.hierarchy.merge_types, current, new, strict=True))
        for slot, type_ in enumerate(merged):
            if type_ == TOP and current[slot] != new[slot]:
                raise TypeMismatch(
                    f"Mismatched stack types at {bci}", f"stack[{slot}]", new[slot], current[slot]
                )
        return merged

    def _merge_locals(self, current: Locals, new: Locals) -> Locals:
        if current == new:
            return current
        pairs, merged = list(zip(current, new, strict=True)), self._merged_pages
        for pair in pairs:
            if pair not in merged:
                self.step_counter.add_steps(len(pair[0].types) >> 3)
                merged[pair] = self.pages[
                    tuple(map(self.hierarchy.merge_types, pair[0].types, pair[1].types, strict=False))
                ]
        return tuple(map(merged.__getitem__, pairs))

    def _merge_subroutines(self, current: Subroutines, new: Subroutines) -> Subroutines:
        """Return the subroutines in both `current` and `new`.

        Code that is reachable from outside a subroutine is not part of it.
        """
        self.step_counter.add_steps(len(current) + len(new))
        masks = dict(new)
        return tuple([(entry, mask | masks[entry]) for entry, mask in current if entry in masks])

    # Subroutines (JVMS 4.10.2.5). A subroutine is verified once for all its callers. For each caller, the
    # locals that it does not access keep the types that they had at that caller's jsr.

    def _get_accessed_locals(self, instruction: Instruction, previous_locals: Locals) -> int:
        """Return the bit mask of the locals that `instruction` has accessed, given the `previous_locals`."""
        if instruction.op in _LOCAL_SLOTS:
            return (1 << _LOCAL_SLOTS[instruction.op]) - 1 << instruction.operands[0]
        if previous_locals == self.frame.locals:
            return 0
        # A constructor call has initialized the object in some locals.
        slots = range(self.max_locals)
        self.step_counter.add_steps(len(slots))
        return sum(
            1 << slot
            for slot in slots
            if get_local_type(previous_locals, slot) != get_local_type(self.frame.locals, slot)
        )

    def _enter_subroutine(self, jsr: Instruction) -> None:
        frame, entry = self.frame, jsr.targets[0]
        if any(entry == active_entry for active_entry, _ in frame.subroutines):
            raise VerificationFailure("Recursive call to jsr entry")
        if entry in self._returns:
            self._return_to(jsr, self._returns[entry][1])
        self.push_types([create_return_address_type(entry)])
        self._invalidate_new_objects()
        frame.subroutines += ((entry, 0),)
        self.step_counter.add_steps(len(frame.subroutines))

    def _leave_subroutine(self, ret: Instruction) -> None:
        slot = ret.operands[0]
        address = get_local_type(self.frame.locals, slot)
        if address[0] != "R":
            raise TypeMismatch("Bad local variable type", f"locals[{slot}]", address, "?return address")
        entry = get_type_bci(address)
        if entry not in dict(self.frame.subroutines):
            raise VerificationFailure(
                "Illegal return from subroutine", f"The subroutine at {entry} may not be running."
            )
        if entry in self._returns and self._returns[entry][0] != ret.bci:
            raise VerificationFailure("Multiple returns to single jsr")
        self._invalidate_new_objects()
        self._returns[entry] = ret.bci, self.frame
        for jsr in self._callers[entry]:
            self.step_counter.add_steps(1)
            if jsr.end not in self.instructions:
                raise VerificationFailure("Falling off the end of the code")
            if jsr.bci in self._frames:
                self._return_to(jsr, self.frame)

    def _return_to(self, jsr: Instruction, ret_frame: Frame) -> None:
        """Merge a frame into the instruction after `jsr`.

        The locals that the subroutine has accessed come from `ret_frame`, and the others from the frame at `jsr`.
        """
        depth = [entry for entry, _ in ret_frame.subroutines].index(jsr.targets[0])
        accessed_mask, pages = ret_frame.subroutines[depth][1], []
        for caller_page, subroutine_page in zip(self._frames[jsr.bci].locals, ret_frame.locals, strict=True):
            if caller_page is not subroutine_page and (bits := accessed_mask & (1 << PAGE_SLOTS) - 1):
                self.step_counter.add_steps(len(caller_page.types) >> 3)
                types = [
                    subroutine_page.types[slot] if bits >> slot & 1 else type_
                    for slot, type_ in enumerate(caller_page.types)
                ]
                caller_page = self.pages[tuple(types)]
            pages.append(caller_page)
            accessed_mask >>= PAGE_SLOTS
        self.step_counter.add_steps(len(pages) + depth >> 3)
        self._flow_to(
            Frame(tuple(pages), ret_frame.stack, ret_frame.this_uninit, ret_frame.subroutines[:depth]),
            jsr.end,
        )

    def _invalidate_new_objects(self) -> None:
        """Replace the types of uninitialized objects by TOP, because they can neither enter nor leave a subroutine."""
        frame = self.frame
        all_types = set(frame.stack).union(*[page.type_set for page in frame.locals])
        new_objects = {type_ for type_ in all_types if type_[0] == "U" and type_ != UNINITIALIZED_THIS}
        self.step_counter.add_steps(len(all_types) + len(frame.locals) * (1 + len(new_objects)) >> 3)
        frame.stack = [TOP if type_ in new_objects else type_ for type_ in frame.stack]
        for new_object in new_objects:
            frame.locals = self.pages.replace_type(frame.locals, new_object, TOP)

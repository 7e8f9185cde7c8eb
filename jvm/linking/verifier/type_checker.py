"""Verification by type checking (JVMS 4.10.1): a single pass that uses the declared frames at control flow joins."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import filterfalse

from jvm.classfile.format.attributes import MAX_CODE_SIZE
from jvm.classfile.instructions import NO_FALL_THROUGH
from jvm.linking.verifier.failures import StackMapSyntaxError, TypeMismatch, VerificationFailure
from jvm.linking.verifier.frame import PAGE_SLOTS, Frame, Locals, Page
from jvm.linking.verifier.method_code import check_local_variable_table
from jvm.linking.verifier.stack_map import StackMapReader
from jvm.linking.verifier.transfer import MethodVerifier
from jvm.linking.verifier.types import TOP, Type

_AT_BRANCH = "Inconsistent stackmap frames at branch target {}"
_AT_HANDLER = "Stack map does not match the one at exception handler {}"
_IN_SEQUENCE = "Instruction type does not match stack map"


class TypeChecker(MethodVerifier):
    operand_order = -1

    def follow_control_flow(self) -> None:
        check_local_variable_table(self.code, self.instructions)
        table, *duplicates = [*self.code.attributes.iterate_contents("StackMapTable")] or [b""]
        if duplicates:
            raise StackMapSyntaxError("Multiple StackMapTable attributes")
        self._declared_frames = declared = StackMapReader(self, table).read_frames() if table else {}
        self._assignable_pages: set[tuple[Page, Page]] = set()

        falls_through = True
        for bci, instruction in self.instructions.items():
            self.bci = bci
            if bci in declared:
                if falls_through:
                    self._check_frame(self.frame, bci, _IN_SEQUENCE)
                self.frame = declared[bci].copy()
                self.has_ambiguous_slots |= TOP in self.frame.stack
            elif not falls_through:
                raise VerificationFailure(
                    "Expecting a stack map frame", "Expected stackmap frame at this location."
                )
            self.apply_instruction(instruction)
            for target in instruction.targets:
                self._check_frame(self.frame, target, _AT_BRANCH)
            falls_through = instruction.op not in NO_FALL_THROUGH
        if falls_through:
            raise VerificationFailure("Control flow falls through code end")

    def flow_to_handler(self, frame: Frame, handler: int) -> None:
        self._check_frame(frame, handler, _AT_HANDLER)

    def _check_frame(self, frame: Frame, bci: int, message: str) -> None:
        """Raise VerificationFailure with `message` unless `frame` is assignable to the frame declared at `bci`."""
        declared = self._declared_frames.get(bci)
        if declared is None:
            if self.bci is not None and abs(offset := bci - self.bci) > MAX_CODE_SIZE:
                raise VerificationFailure(
                    f"Illegal target of jump or branch (bci {self.bci} + offset {offset})"
                )
            raise VerificationFailure(
                f"Expecting a stackmap frame at branch target {bci}",
                "Expected stackmap frame at this location.",
            )
        try:
            if len(frame.stack) != len(declared.stack):
                raise VerificationFailure("", "Current frame's stack size doesn't match stackmap.")
            if frame.locals != declared.locals:
                self._check_locals(frame.locals, declared.locals)
            if frame.stack:
                self._check_slots("stack", 0, frame.stack, declared.stack)
            if frame.this_uninit and not declared.this_uninit:
                raise VerificationFailure(
                    "", "Current frame's flags are not assignable to stack map frame's."
                )
        except VerificationFailure as failure:
            failure.message = failure.message or message.format(bci)
            failure.frame, failure.declared_frame = frame, (bci, declared)
            raise

    def _check_locals(self, locals_: Locals, declared: Locals) -> None:
        self.step_counter.add_steps(len(locals_) >> 4)
        pairs = list(zip(locals_, declared, strict=True))
        for pair in filterfalse(self._assignable_pages.__contains__, pairs):
            self._check_slots("locals", pairs.index(pair) * PAGE_SLOTS, pair[0].types, pair[1].types)
            self._assignable_pages.add(pair)

    def _check_slots(
        self, area: str, first_slot: int, types: Sequence[Type], declared: Sequence[Type]
    ) -> None:
        self.step_counter.add_steps(len(types) >> 3)
        for slot, actual in enumerate(types):
            expected = declared[slot]
            if actual != expected and expected != TOP and not self.hierarchy.is_assignable(actual, expected):
                raise TypeMismatch("", f"{area}[{first_slot + slot}]", actual, expected)

"""Compare a custom template with the built-in one, case by case, and describe each difference."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache
from operator import gt
from typing import NamedTuple

from jvm.inspect.text import format_count
from jvm.template_checker import harness
from jvm.template_checker.cases import (
    UNUSED,
    Case,
    format_value,
    generate_cases,
    get_tos_state,
    get_unchecked_reason,
)
from jvm.template_checker.harness import (
    RETURNED,
    STEP_LIMIT_EXCEEDED,
    Dispatch,
    Fault,
    RunResult,
    TemplateHarness,
    count_cached_slots,
)
from jvm.template_checker.machine_code import TemplateCode, generate_code
from templates.bytecodes import Op
from templates.custom_templates import FREE_OPCODES, CustomTemplates, get_parts
from templates.generator import generate_interpreter
from templates.interpreter import GeneratorOptions
from templates.kinds import KIND_OF, VTOS
from templates.layouts.frame import SLOT, Frame
from templates.layouts.objects import OOP_SHIFT
from templates.linkage import ErrorExit, Runtime, Stub, Throw
from templates.strategies import DEFAULT_STRATEGIES, Strategies

RANDOM_CASE_COUNT = 200

_PRESERVED_REGISTERS = {"r14": "the address of local 0", "r15": "the JavaThread", "rbp": "the frame pointer"}
_EXCEPTION_NAMES = {
    Throw.NULL_POINTER: "NullPointerException",
    Throw.DIVISION_BY_ZERO: "ArithmeticException",
    Throw.INDEX_OUT_OF_BOUNDS: "ArrayIndexOutOfBoundsException",
    Throw.ARRAY_STORE: "ArrayStoreException",
    Throw.CLASS_CAST: "ClassCastException",
}
_EXCEPTION_ARGUMENT_REGISTERS = {
    Throw.INDEX_OUT_OF_BOUNDS: ("rdx", "rcx"),
    Throw.ARRAY_STORE: ("rdx",),
    Throw.CLASS_CAST: ("rdx", "rcx"),
}
_SLOT_COUNT_WORDS: dict[float, str] = {1: "one slot", 2: "two slots"}
_LOW_HALF = 0xFFFF_FFFF


class Finding(NamedTuple):
    """One difference from the built-in template. `is_fatal` means that the JDK could not start with it."""

    kind: str  # only the first finding of each kind is reported
    text: str  # continues the sentence that the template's name begins
    is_fatal: bool = False


@dataclass
class CheckResult:
    """The findings and counts for the template of `op`, which is defined at `location`."""

    op: Op
    location: str
    unchecked_reason: str | None = None
    findings: list[Finding] = field(default_factory=list)
    case_count: int = 0
    failure_count: int = 0
    instruction_counts: set[int] = field(default_factory=set)
    built_in_instruction_counts: set[int] = field(default_factory=set)

    @property
    def title(self) -> str:
        return f"{self.op.mnemonic} ({self.location}):"

    @property
    def is_fatal(self) -> bool:
        return any(finding.is_fatal for finding in self.findings)


class TemplateChecker:
    """Two harnesses with the built-in interpreter. The template under test is installed in one of them."""

    def __init__(self, strategies: Strategies = DEFAULT_STRATEGIES) -> None:
        self.interpreter = generate_interpreter(
            GeneratorOptions(strategies=strategies._replace(omitted_barriers=()))
        )
        self._test_harness, self._reference_harness = (
            TemplateHarness(self.interpreter),
            TemplateHarness(self.interpreter),
        )

    def check(
        self, code: TemplateCode, location: str = "", random_case_count: int = RANDOM_CASE_COUNT
    ) -> CheckResult:
        """Compare `code`, defined at `location`, with the built-in template on boundary and random cases."""
        result = CheckResult(code.op, location, get_unchecked_reason(code.op))
        if not result.unchecked_reason:
            self._test_harness.install(code)
            _run_cases(result, self._test_harness, self._reference_harness, random_case_count)
        return result

    def close(self) -> None:
        self._test_harness.close()
        self._reference_harness.close()


def check_templates(
    templates: CustomTemplates,
    random_case_count: int = RANDOM_CASE_COUNT,
    strategies: Strategies = DEFAULT_STRATEGIES,
) -> Iterator[CheckResult]:
    """Check each of `templates` in this process, with `random_case_count` random cases, for a VM with `strategies`."""
    with closing(TemplateChecker(strategies)) as checker:
        for op, template in templates.table.items():
            yield checker.check(
                generate_code(op, template, checker.interpreter), templates.locations[op], random_case_count
            )


def _run_cases(
    result: CheckResult,
    test_harness: TemplateHarness,
    reference_harness: TemplateHarness,
    random_case_count: int,
) -> None:
    op, findings_by_kind = result.op, dict[str, Finding]()
    for case in generate_cases(op, random_case_count):
        expected, actual = (
            reference_harness.run(case, None if op in FREE_OPCODES else op),
            test_harness.run(case, op),
        )
        findings = list(_Comparison(op, case, test_harness, actual, expected).find_differences())
        result.case_count += 1
        result.failure_count += bool(findings)
        for finding in findings:
            findings_by_kind.setdefault(finding.kind, finding)
        if actual.exit == STEP_LIMIT_EXCEEDED:
            break  # each further case would take MAX_STEPS steps too
        # Instructions are counted for the typical entry: with the operand cached, or with nothing to spill.
        is_typical_entry = (case.state is not VTOS) == case.layout.uses_stack and not case.layout.is_wide
        if is_typical_entry and not isinstance(expected.exit, Throw):
            result.instruction_counts.add(actual.instruction_count)
            result.built_in_instruction_counts.add(expected.instruction_count)
    result.findings = sorted(findings_by_kind.values(), key=lambda finding: not finding.is_fatal)


@dataclass
class _Comparison:
    """Compares the results of the custom template (`actual`) and the built-in one (`expected`) on one case."""

    op: Op
    case: Case
    test_harness: TemplateHarness
    actual: RunResult
    expected: RunResult

    def find_differences(self) -> Iterator[Finding]:
        actual, expected = self.actual, self.expected
        if fatal_text := self._describe_fatal_exit():
            yield Finding(str(type(actual.exit)), fatal_text, is_fatal=True)
            return
        if (actual_text := self._describe_outcome(actual)) != (
            expected_text := self._describe_outcome(expected)
        ):
            yield self._create_mismatch("ending", f"yours {actual_text}, the built-in one {expected_text}")
            return
        for register, description in _PRESERVED_REGISTERS.items():
            if actual.registers[register] != expected.registers[register]:
                yield Finding(register, f"clobbers {register}, {description}", is_fatal=True)
        if isinstance(actual.exit, Dispatch):
            yield from self._compare_dispatch(actual.exit)
        elif actual.exit == RETURNED:
            yield from self._compare_result()
        else:
            yield from self._compare_exception()
        yield from self._compare_frame()
        yield from self._compare_heap()

    def _create_mismatch(self, kind: str, description: str) -> Finding:
        return Finding(kind, f"wrong for {self.case}: {description}")

    def _describe_fatal_exit(self) -> str | None:
        exit, state = self.actual.exit, self.case.state.name.lower()
        if exit == STEP_LIMIT_EXCEEDED:
            return f"does not end for {self.case}: still running after {harness.MAX_STEPS:,} instructions"
        if isinstance(exit, ErrorExit):
            return f"has no {state} entry, which the bytecode before it may need; see the first state in a.transition"
        if isinstance(exit, Fault):
            instruction = self.test_harness.describe_instruction(exit.address)
            location = f" at `{instruction}`" if instruction else ""
            expectation = (
                f", where it should throw {self._get_thrown_name(self.expected)}"
                if self._get_thrown_name(self.expected)
                else ""
            )
            return f"faults for {self.case}{location}{expectation}"
        return None

    @staticmethod
    def _get_thrown_name(run: RunResult) -> str | None:
        if isinstance(run.exit, Throw):
            return _EXCEPTION_NAMES.get(run.exit, run.exit.name)
        return "the object" if run.exit is Stub.THROW_EXCEPTION else None

    def _describe_outcome(self, run: RunResult) -> str:
        if isinstance(run.exit, Runtime):
            return f"calls {run.exit.symbol}"
        if thrown := self._get_thrown_name(run):
            return f"throws {thrown}"
        return "returns to the caller" if run.exit == RETURNED else "goes on to another bytecode"

    def _compare_dispatch(self, exit: Dispatch) -> Iterator[Finding]:
        actual, expected = self.actual, self.expected
        assert isinstance(expected.exit, Dispatch)
        step, expected_step = (run.registers["r13"] - harness.BCP for run in (actual, expected))
        if abs(step) > 1 << 17:
            yield Finding("r13", "clobbers r13, the bytecode pointer", is_fatal=True)
        elif step != expected_step:
            text = f"wrong for {self.case}: goes on at bci {step:+}, expected {expected_step:+}"
            is_branch = "o" in self.op.format or not self.op.length
            yield Finding("bci", text, is_fatal=not is_branch)
        elif exit.opcode != actual.registers["rbx"] or (step != 0 and exit.opcode != expected.exit.opcode):
            yield Finding(
                "opcode", "dispatches on something other than the next opcode in rbx", is_fatal=True
            )
        elif expected.has_polled and not actual.has_polled:
            yield Finding("poll", "branches backwards without a.poll(), so a loop could never be interrupted")

        depth, expected_depth = (
            (harness.STACK_BOTTOM - run.registers["rsp"]) / SLOT + count_cached_slots(state)
            for run, state in ((actual, exit.state), (expected, expected.exit.state))
        )
        types = [
            "J",
            "J",
            *(slot.type for slot in self.case.layout.outputs),
        ]  # the harness pushes two slots first
        top = get_tos_state(types[-1]) if len(types) > 2 and types[-1] != UNUSED else VTOS
        if exit.state not in (VTOS, top):
            text = f"ends in {exit.state.name.lower()}, but the next bytecode will expect {top.name.lower()}"
            yield Finding("state", f"{text}; see the second state in a.transition", is_fatal=True)
        elif excess := depth - expected_depth:
            slots = _SLOT_COUNT_WORDS.get(abs(excess), f"{abs(excess):g} slots")
            text = f"leaves the stack {slots} too {'deep' if excess > 0 else 'shallow'}"
            yield Finding(
                "depth", text if abs(excess) < 100 else "clobbers rsp, the stack pointer", is_fatal=True
            )
        elif actual.stack[:2] != expected.stack[:2]:
            yield Finding("below", "overwrites the stack below its operands")
        else:
            for below_top, slot in enumerate(
                zip(types[::-1], actual.stack[::-1], expected.stack[::-1], strict=True)
            ):
                yield from self._compare_value(
                    *slot, f" at {format_count(below_top, 'slot')} below the top" if below_top else ""
                )

    def _compare_value(
        self, type_: str | None, bits: int, expected_bits: int, location: str = ""
    ) -> Iterator[Finding]:
        if type_ in (None, UNUSED):
            return
        if (actual_text := self._format_bits(type_, bits)) != (
            expected_text := self._format_bits(type_, expected_bits)
        ):
            yield self._create_mismatch("value", f"got {actual_text}{location}, expected {expected_text}")
        elif type_ == "I" and bits >> 32:
            text = f"leaves {bits:#x} for {self.case}: an int is kept zero-extended, so write eax and not rax"
            yield Finding("upper half", text)

    def _format_bits(self, type_: str, bits: int) -> str:
        if type_[0] in "A[":
            return (
                self.test_harness.objects[bits].name
                if bits in self.test_harness.objects
                else hex(bits)
                if bits
                else "null"
            )
        return format_value(struct.unpack_from(f"<{KIND_OF[type_].code}", bits.to_bytes(8, "little"))[0])

    def _compare_result(self) -> Iterator[Finding]:
        actual, expected = self.actual.registers, self.expected.registers
        if actual["rsp"] != expected["rsp"]:
            yield Finding("rsp", "does not give the caller its rsp back", is_fatal=True)
        for type_ in get_parts(self.op)[-1].pops:
            register = "xmm0" if type_ in "FD" else "rax"
            yield from self._compare_value(type_, actual[register], expected[register])

    def _compare_exception(self) -> Iterator[Finding]:
        actual, expected, exit = self.actual.registers, self.expected.registers, self.actual.exit
        if actual["r13"] != expected["r13"]:
            text = (
                f"throws at bci {actual['r13'] - harness.BCP:+}, expected {expected['r13'] - harness.BCP:+}"
            )
            yield self._create_mismatch(
                "throw", f"{text}; see a.advance_within_pair" if len(get_parts(self.op)) > 1 else text
            )
        argument_registers = (
            _EXCEPTION_ARGUMENT_REGISTERS.get(exit, ()) if isinstance(exit, Throw) else ("rax",)
        )
        if any((actual[register] ^ expected[register]) & _LOW_HALF for register in argument_registers):
            yield self._create_mismatch(
                "details", f"the exception needs other details in {' and '.join(argument_registers)}"
            )

    def _compare_frame(self) -> Iterator[Finding]:
        actual, expected = self.actual, self.expected
        if isinstance(actual.exit, Dispatch) and actual.frame != expected.frame:
            for slot in Frame.FIELDS:
                offset = slot.offset - Frame.monitor_block_top.offset
                if slot is not Frame.bcp and _read_word(actual.frame, offset) != _read_word(
                    expected.frame, offset
                ):
                    yield Finding("frame", f"overwrites {slot.qualified_name}", is_fatal=True)
        if actual.code[1:] != expected.code[1:] or (
            actual.code[0] not in (expected.code[0], self.op, *_get_rewritten_forms(self.op.java_code))
        ):
            yield Finding("code", "overwrites the method's bytecodes", is_fatal=True)
        if actual.locals == expected.locals:
            return
        types: dict[int, str | None] = {}
        for index, value in self.case.locals:
            types |= (
                {index: UNUSED, index + 1: value.type} if value.type in ("J", "D") else {index: value.type}
            )
        for offset in range(0, len(actual.locals), SLOT):
            index = harness.LOCAL_SLOTS - 1 - offset // SLOT
            bits, expected_bits = _read_word(actual.locals, offset), _read_word(expected.locals, offset)
            if index in types:
                type_, name = types[index], f" in local {index - (types[index] in ('J', 'D'))}"
                yield from self._compare_value(
                    type_, bits & _LOW_HALF if type_ == "I" else bits, expected_bits, name
                )
            elif bits != expected_bits:
                yield self._create_mismatch(
                    "local", f"overwrites {f'local {index}' if index >= 0 else 'the frame above'}"
                )

    def _compare_heap(self) -> Iterator[Finding]:
        actual, expected = self.actual, self.expected
        if actual.heap != expected.heap:
            offset = next(
                n for n, (x, y) in enumerate(zip(actual.heap, expected.heap, strict=True)) if x != y
            )
            yield self._create_mismatch("heap", self._describe_heap_difference(offset))
            return
        if expected.satb_entries - actual.satb_entries:
            text = "overwrites a reference without G1's pre-barrier, so marking could miss its object"
            yield Finding("pre-barrier", f"{text}; store with a.do_oop_store")
        is_card_clean = any(map(gt, actual.cards, expected.cards, strict=True))
        if is_card_clean or expected.card_entries - actual.card_entries:
            text = "stores a reference without a.card_mark, so the collector would miss it"
            yield Finding("card", f"{text}; a.do_oop_store has all barriers")

    def _describe_heap_difference(self, offset: int) -> str:
        start = offset - offset % harness.OBJECT_SIZE
        if not (reference := self.test_harness.objects.get(harness.HEAP + start)):
            return "writes to the heap outside any object"
        kind = KIND_OF.get(reference.element, KIND_OF["L"])
        first_element = start + self.test_harness.header.get_array_base(kind)
        index = (offset - first_element) // kind.size
        if not 0 <= index < reference.length:
            return f"leaves the wrong bytes at offset {offset - start} of {reference.name}"
        element_offset = first_element + index * kind.size
        values = (
            struct.unpack_from(f"<{kind.code}", run.heap, element_offset)[0]
            for run in (self.actual, self.expected)
        )
        actual_text, expected_text = (
            self._format_bits("A", each << OOP_SHIFT) if kind.descriptor == "L" else format_value(each)
            for each in values
        )
        return f"got {actual_text} in element {index}, expected {expected_text}"


@cache
def _get_rewritten_forms(java_code: Op) -> frozenset[Op]:
    """Return the opcodes that may replace `java_code` in a method, and `java_code` itself."""
    return frozenset(op for op in Op if op.java_code is java_code)


def _read_word(data: bytes, offset: int) -> int:
    return int.from_bytes(data[offset : offset + SLOT], "little")

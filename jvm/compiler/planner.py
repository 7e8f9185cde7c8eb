"""Planning a compilation: which instructions to compile, and what is known about each."""

from __future__ import annotations

from functools import cached_property

from jvm.classfile.descriptors import parse_signature
from jvm.classfile.instructions import Instruction, count_slots, decode_instructions, get_stack_effect
from jvm.oops.method import Method
from templates.bytecodes import Op
from templates.compiler.plan import Plan, Resolution, Site
from templates.kinds import VTOS
from templates.layouts.metadata import ClassState, Tag

# The compiler needs one template per instruction, and none that patches the code.
_KEPT_OPS = {Op.FAST_ALDC, Op.FAST_ALDC_W, Op.FAST_LINEARSWITCH, Op.FAST_BINARYSWITCH}
_KEPT_OPS |= {Op.RETURN_REGISTER_FINALIZER, Op.INVOKEHANDLE}
_TEMPLATES = {op.value: op if op in _KEPT_OPS else op.java_code for op in Op}
_TEMPLATES |= {
    opcode: {Op.ILOAD: Op.FAST_ILOAD, Op.ALOAD_0: Op.FAST_ALOAD_0}.get(op, op)
    for opcode, op in _TEMPLATES.items()
}

_SUBROUTINE_OPS = {Op.JSR, Op.JSR_W, Op.RET}
_CLASS_OPS = {Op.NEW, Op.ANEWARRAY, Op.MULTIANEWARRAY, Op.CHECKCAST, Op.INSTANCEOF}
_POOL_OPS = {Op.LDC, Op.LDC_W, Op.LDC2_W, *_CLASS_OPS}

Stack = tuple[bool, ...]  # for each operand slot, whether it is known to hold an object and not null


class Planner:
    def __init__(self, method: Method, *, compile_cold_code: bool) -> None:
        code = method.code
        assert code
        self._method, self._holder = method, method.holder
        self._handlers, self._bytecodes = code.handlers, method.const_method.bytecodes.tobytes()
        self._instructions = decode_instructions(code.bytecodes)
        self._unresolved = Resolution.DYNAMIC if compile_cold_code else Resolution.COLD

    def create_plan(self) -> Plan:
        """Return the instructions to compile: those that have run, reached from the method's start and its handlers."""
        sites: dict[int, Site] = {}
        handlers: set[int] = set()
        merge_points = {
            target for instruction in self._instructions.values() for target in instruction.targets
        }
        merge_points |= {entry.handler for entry in self._handlers}
        pending: list[tuple[int, Stack]] = [(0, ())]
        while pending:
            while pending:
                bci, stack = pending.pop()
                if bci not in sites:
                    stack = (False,) * len(stack) if bci in merge_points else stack
                    sites[bci] = self._plan_site(self._instructions[bci], stack, pending)
            for entry in self._handlers:
                has_caught = not entry.catch_type or self._get_tag(entry.catch_type) == Tag.CLASS
                is_needed = has_caught or self._unresolved is Resolution.DYNAMIC
                if is_needed and entry.handler not in handlers and entry.start in sites:
                    handlers.add(entry.handler)
                    pending.append((entry.handler, (False,)))
        has_monitorenter = any(
            instruction.op is Op.MONITORENTER for instruction in self._instructions.values()
        )
        ordered_sites = [sites[bci] for bci in sorted(sites)]
        return Plan(str(self._method), self._method.address, ordered_sites, handlers, has_monitorenter)

    def _plan_site(self, instruction: Instruction, stack: Stack, pending: list[tuple[int, Stack]]) -> Site:
        bci, constants = instruction.bci, self._holder.file.constants
        op = self._template_at(bci)
        is_wide = self._bytecodes[bci] == Op.WIDE
        text = f"{bci}: {instruction.op.mnemonic} {' '.join(map(str, instruction.targets or instruction.operands))}"
        resolution = self.resolution_at(bci)
        if resolution is Resolution.COLD:
            return Site(bci, op, is_wide, resolution, (), False, f"{text.rstrip()}, left to the interpreter")

        pops, pushes = get_stack_effect(instruction, constants)
        depth_after_pops = len(stack) - count_slots(pops)
        is_non_null = any(stack[depth_after_pops : depth_after_pops + 1])
        pushes_non_null = op is Op.NEW or (op is Op.DUP and is_non_null) or self._loads_this(instruction)
        stack_after = stack[:depth_after_pops] + (pushes_non_null,) * count_slots(pushes)
        successors = (
            (*instruction.targets, instruction.end) if instruction.falls_through else instruction.targets
        )
        pending += [(successor, stack_after) for successor in successors]
        result_state = (
            parse_signature(constants.get_member(instruction.operands[0]).descriptor).result_kind.tos
            if op.is_invoke
            else VTOS
        )
        return Site(
            bci,
            op,
            is_wide,
            resolution,
            instruction.targets,
            instruction.falls_through,
            text.rstrip(),
            depth_after_pops,
            result_state,
            is_non_null,
        )

    def _loads_this(self, instruction: Instruction) -> bool:
        return instruction.op is Op.ALOAD and instruction.operands == (0,) and self._never_overwrites_this

    @cached_property
    def _never_overwrites_this(self) -> bool:
        stores = (
            instruction
            for instruction in self._instructions.values()
            if Op.ISTORE <= instruction.op <= Op.ASTORE
        )
        return not self._method.is_static and all(store.operands != (0,) for store in stores)

    def _template_at(self, bci: int) -> Op:
        code = self._bytecodes
        return _TEMPLATES[code[bci + 1] if code[bci] == Op.WIDE else code[bci]]

    def _get_tag(self, index: int) -> int:
        return self._holder.universe.memory.u8[self._holder.constants.struct.tags + index]

    def resolution_at(self, bci: int) -> Resolution:
        """Return how far the constant or cache entry of the instruction at `bci` is resolved."""
        op, holder = self._template_at(bci), self._holder
        if op in _SUBROUTINE_OPS:
            return Resolution.COLD
        if op in _POOL_OPS:
            index = self._instructions[bci].operands[0]
            if self._get_tag(index) > Tag.CLASS:
                # A type check of null resolves nothing, so it may have run.
                return Resolution.DYNAMIC if op in (Op.CHECKCAST, Op.INSTANCEOF) else self._unresolved
            if (
                op is Op.NEW
                and holder.constants.klass_at(index).struct.init_state != ClassState.FULLY_INITIALIZED
            ):
                return Resolution.DYNAMIC
        elif "J" in op.format and op is not Op.FAST_ALDC_W:
            entry = holder.cache.get_operand_entry(op, self._method.const_method.code_base + bci)
            if entry.awaits_initialization(op):
                return Resolution.DYNAMIC
            if op not in entry.resolved_opcodes:
                return self._unresolved
            if (
                op is Op.INVOKEINTERFACE
                and holder.universe.klass_at[entry.get_interface()].struct.init_state < ClassState.LINKED
            ):
                # Only null receivers have occurred, and the itable indexes are not set yet.
                return Resolution.DYNAMIC
        return Resolution.RESOLVED

"""Compile a method by concatenating the templates of its bytecodes."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from asm.codelet import Codelet
from asm.memory import K, Memory
from asm.operands import Cond, Label, qword
from asm.registers import rax, rbp, rbx, rcx, rsp
from templates.bytecodes import Op
from templates.compiler.compiling_masm import CompilingMasm
from templates.compiler.plan import Plan, Resolution, Site
from templates.compiler.stack_cache import NeedsStackInMemory
from templates.entries.methods import lock_with_first_monitor
from templates.kinds import OBJECT, VTOS
from templates.layouts.frame import SLOT
from templates.layouts.metadata import Access, Method
from templates.linkage import Stub
from templates.macro_assembler import FRAME, THREAD, GeneratorContext
from templates.template_table import TEMPLATE_TABLE

# A leaf method with a frame up to this size needs no overflow check: a stack has more than this below its limit.
_MAX_UNCHECKED_FRAME_SIZE = 1 * K


class CompiledCode(NamedTuple):
    """A compiled method. Each call ends a codelet, so that the code cache can pad before its return address."""

    codelets: list[Codelet]
    entry: Label
    osr_entries: dict[int, Label]  # by bci
    handler_entries: dict[int, Label]


class BaselineCompiler:
    def __init__(self, generation: GeneratorContext, memory: Memory) -> None:
        self._generation, self._memory = generation, memory
        self._uncacheable_ops: set[Op] = set()  # those whose templates have raised NeedsStackInMemory

    def compile_method(self, plan: Plan, poll: Callable[[], None]) -> CompiledCode:
        """Generate and return the code for `plan`, calling `poll` before each of its sites."""
        a = CompilingMasm(self._generation, self._memory, plan)
        with a.header.generate_code():
            return self._compile_sites(a, plan, poll)

    def _compile_sites(self, a: CompilingMasm, plan: Plan, poll: Callable[[], None]) -> CompiledCode:
        codelets: list[Codelet] = []
        targets = {0, *plan.handlers, *(target for site in plan.sites for target in site.targets)}
        a.begin_site(plan.sites[0])
        with a.phase("method entry"):
            _emit_method_entry(a, is_leaf=not any(map(_may_call, plan.sites)))
        handler_entries = {bci: _emit_handler_entry(a, bci) for bci in sorted(plan.handlers)}

        for site in plan.sites:
            poll()
            if site.bci in targets:
                a.spill_operand_stack()
                a.bind(a.labels[site.bci])
            with a.phase(site.text):
                self._compile_site(a, site)
                if a.return_label:
                    codelets.append(a.finish(plan.name))
                    a.start_codelet()
                    a.emit_return_entry()
            if not site.falls_through or site.resolution is Resolution.COLD:
                a.state, a.cached_values = VTOS, []
        codelets.append(a.finish(plan.name))
        return CompiledCode(
            codelets, a.method_entry, {bci: a.labels[bci] for bci in a.osr_bcis}, handler_entries
        )

    def _compile_site(self, a: CompilingMasm, site: Site) -> None:
        a.begin_site(site)
        if site.resolution is Resolution.COLD:
            a.spill_operand_stack()
            a.load_bcp(site.bci)
            a.jmp(a.entry(Stub.INTERPRET))
            return
        if site.resolution is Resolution.RESOLVED and site.op not in self._uncacheable_ops:
            checkpoint = a.create_checkpoint()
            try:
                _expand_template(a, site, is_caching=True)
                return
            except NeedsStackInMemory:
                self._uncacheable_ops.add(site.op)
                a.roll_back(checkpoint)
                a.begin_site(site)
        a.flush()
        _expand_template(a, site, is_caching=False)


def _expand_template(a: CompilingMasm, site: Site, *, is_caching: bool) -> None:
    a.is_caching = is_caching
    TEMPLATE_TABLE[site.op].generate(a)
    a.is_caching = False
    a.end_site()


def _may_call(site: Site) -> bool:
    return site.op.is_invoke or site.resolution is Resolution.COLD  # the interpreter may then make a call


def _emit_method_entry(a: CompilingMasm, *, is_leaf: bool) -> None:
    """Emit the entry that builds an interpreter frame for the Method in rbx.

    It omits the slots that `complete_frame` can derive, and does not zero the locals. `is_leaf` means that the
    method makes no calls.
    """
    method = a.const_method
    a.bind(a.method_entry, hot=True)
    if not is_leaf or method.frame_size > _MAX_UNCHECKED_FRAME_SIZE:
        a.lea(rax, rsp - method.frame_size)
        a.cmp(rax, THREAD.stack_overflow_limit)
        with a.rarely(Cond.BELOW, "overflow"):
            a.jmp(Method(rbx).i2i_entry)  # the interpreter's entry throws StackOverflowError
    if non_parameter_slots := method.max_locals - method.size_of_parameters:
        a.pop(rax)
        a.sub(rsp, SLOT * non_parameter_slots)
        a.push(rax)
    a.push(rbp)
    a.mov(rbp, rsp)
    a.lea(rsp, FRAME.monitor_block_top)
    a.frames.store_monitor_block_top(a, monitor_count=0)
    a.mov(FRAME.method, rbx)
    if a.is_synchronized:
        mirror = qword(a.pool.java_mirror).named("the mirror's handle")
        a.mov(rcx, mirror if a.method.access_flags & Access.STATIC else a.local(OBJECT, 0))
        lock_with_first_monitor(a)
    a.poll_at(0)


def _emit_handler_entry(a: CompilingMasm, bci: int) -> Label:
    entry = Label(f"handler at {bci}")
    with a.out_of_line(entry):
        a.poll_at(bci)
        a.jmp(a.labels[bci])
    return entry

"""Exact counts of bytecodes and instructions, from an interpreter whose templates update per-method counters."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from asm.listing_text import Role, Row
from asm.memory import Memory
from jvm.inspect.text import format_comment, format_count, format_heading, format_table
from jvm.inspect.timeline import is_user_class
from jvm.oops.klass import InstanceKlass
from jvm.oops.method import Method
from jvm.runtime.events import LifecycleEvent, Step
from templates.address_map import UNPROFILED_COUNTERS
from templates.custom_templates import CustomTemplates, get_parts
from templates.profiling import MethodProfile, ProfiledMethod
lazy from jvm.vm import VM


@dataclass
class Counts:
    bytecodes: int = 0  # counted as in the class file, so a fused pair counts as two
    dispatches: int = 0
    instructions: int = 0


class Profiler:
    """An event listener that allocates counters for each method that `is_in_scope` accepts.

    It resets the counters when start-up ends, that is, when the first class of the program is initialized.
    """

    def __init__(self, is_in_scope: Callable[[Method], bool]) -> None:
        self._is_in_scope = is_in_scope
        self._profiles: list[tuple[str, MethodProfile[Memory]]] = []  # names, since classes may be unloaded
        self._custom_templates = CustomTemplates()
        self._model = 0
        self.has_started = False

    def attach(self, vm: VM) -> None:
        self._model = vm.strategies.model
        vm.events.listeners.append(partial(self._handle_event, vm))

    def _handle_event(self, vm: VM, event: LifecycleEvent) -> None:
        method = event.detail
        if event.completes(Step.REWRITE_METHOD) and isinstance(method, Method):
            if method.const_method.code_size and self._is_in_scope(method):
                address = vm.c_heap.allocate(MethodProfile.SIZE)
                ProfiledMethod(vm.memory, method.address).profile = address - UNPROFILED_COUNTERS.start
                self._profiles.append((method.external_name, MethodProfile(vm.memory, address)))
        elif not self.has_started and event.step is Step.INITIALIZE and _is_program_class(event.klass):
            self.has_started, self._custom_templates = True, vm.interpreter.options.custom_templates
            for _, profile in self._profiles:
                vm.memory.fill(profile.address, MethodProfile.SIZE)

    def format_rows(self, top: int) -> Iterator[Row]:
        """Yield the totals, and the `top` templates and methods by instruction count. If `top` is 0, yield all."""
        total, by_template, by_method = (
            Counts(),
            defaultdict[str, Counts](Counts),
            defaultdict[str, Counts](Counts),
        )
        for name, profile in self._profiles:
            run_counts = profile.get_table(MethodProfile.runs)
            for opcode, instructions in enumerate(profile.get_table(MethodProfile.instructions)):
                if instructions:
                    op = self._custom_templates.get_op(opcode)
                    mnemonic = op.mnemonic + (" (yours)" if op in self._custom_templates.table else "")
                    for counts in (total, by_template[mnemonic], by_method[name]):
                        counts.bytecodes += run_counts[opcode] * len(get_parts(op))
                        counts.dispatches += run_counts[opcode]
                        counts.instructions += instructions
        if not total.instructions:
            yield format_comment("No such method ran.")
            return
        yield format_heading(
            f"{total.bytecodes} bytecodes, {total.dispatches} dispatches, {total.instructions} instructions"
            f" (model {self._model})"
        )
        for category, counts_by_name in (("template", by_template), ("method", by_method)):
            yield []
            yield from _format_ranking(category, counts_by_name, total, top)


def _is_program_class(klass: InstanceKlass | None) -> bool:
    """Return whether `klass` is the user's, and not a hidden class such as a lambda's."""
    return klass is not None and is_user_class(klass) and not klass.is_hidden


def _format_ranking(
    category: str, counts_by_name: dict[str, Counts], total: Counts, top: int
) -> Iterator[Row]:
    ranked = sorted(counts_by_name.items(), key=lambda item: (-item[1].instructions, item[0]))
    cells: list[tuple[object, ...]] = [
        ("bytecodes", "dispatches", "instructions", "per dispatch", " share", category)
    ]
    for name, counts in ranked[: top or None]:
        per_dispatch = f"{counts.instructions / counts.dispatches:12.1f}" if counts.dispatches else ""
        share = f"{counts.instructions / total.instructions:6.1%}"
        cells.append((counts.bytecodes, counts.dispatches, counts.instructions, per_dispatch, share, name))
    yield from format_table((*[Role.PLAIN] * 5, Role.MNEMONIC), cells)
    if 0 < top < len(ranked):
        yield format_comment(
            f"  and {format_count(len(ranked) - top, f'more {category}')}; --top 0 shows all"
        )

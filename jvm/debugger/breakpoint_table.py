"""The table of a session's breakpoints, which turns them into traps and decides which hits stop the program."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Iterable, Iterator
from functools import cached_property, partial

from jvm.debugger.breakpoints import Breakpoint, CodeBreakpoint, HitContext
from jvm.debugger.displays import Displays
from jvm.debugger.errors import DebuggerError
from jvm.debugger.intrinsic_calls import IntrinsicCalls
from jvm.debugger.machine import Machine
from jvm.debugger.names import NameResolver
from jvm.debugger.stop_events import ConditionFailed, StopEvent
from jvm.debugger.store_filters import StoreFilters
from jvm.inspect.metadata import get_instructions
from jvm.oops.klass import InstanceKlass
from jvm.oops.method import Method
from jvm.runtime.events import LifecycleEvent, Step
from templates.bytecodes import Op

# The bytecodes that read the next opcode, and may fuse with it.
_FUSING_OPS = (Op.ILOAD, Op.ALOAD_0)

type ConditionTest = Callable[[Breakpoint], bool]


class Breakpoints:
    """The user's breakpoints and displays. They outlive a VM, and pickling omits the VM to which they are attached."""

    def __init__(self) -> None:
        self._by_number: dict[int, Breakpoint] = {}
        self._last_number = 0
        self._failures: dict[int, str] = {}  # by number, why a condition had no value at this stop
        self.displays = Displays()
        self.is_counting = True  # if false, hits do not change counts and delete no temporary breakpoint
        self._sites: BreakpointSites | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_sites": None}

    def attach(self, sites: BreakpointSites) -> None:
        """Apply the breakpoints to the halted VM of `sites`, in place of any others."""
        self._sites = sites
        for breakpoint in self:
            sites.attach(breakpoint)
        self.refresh()

    def __iter__(self) -> Iterator[Breakpoint]:
        return iter(self._by_number.values())

    def __len__(self) -> int:
        return len(self._by_number)

    def get(self, number: int) -> Breakpoint:
        """Return the breakpoint `number`. Raise DebuggerError if there is none."""
        if number not in self._by_number:
            raise DebuggerError(f"there is no breakpoint {number}; `breakpoints` lists them")
        return self._by_number[number]

    def add(self, breakpoint: Breakpoint, *, is_internal: bool = False) -> Breakpoint:
        """Number and activate `breakpoint`. An internal one has the number 0."""
        self._last_number += not is_internal
        breakpoint.number = 0 if is_internal else self._last_number
        self._by_number[breakpoint.number] = breakpoint
        if self._sites:
            self._sites.attach(breakpoint)
        self.refresh()
        return breakpoint

    def delete(self, numbers: Collection[int]) -> None:
        """Delete the breakpoints in `numbers`. Raise DebuggerError, and delete none, if one does not exist."""
        deleted = [self.get(number) for number in numbers]
        self._by_number = {each.number: each for each in self if each not in deleted}
        self.refresh()

    def refresh(self) -> None:
        """Recompute all traps."""
        if self._sites:
            self._sites.set_breakpoints(list(self))

    def select_stops(self, hits: Iterable[Breakpoint], test_condition: ConditionTest) -> list[Breakpoint]:
        """Return the `hits` that stop the program: those whose condition holds, and that are not ignored.

        A condition for which `test_condition` raises DebuggerError stops it too.
        """
        stops, self._failures = [], {}
        for breakpoint in hits:
            try:
                if breakpoint.condition and not test_condition(breakpoint):
                    continue
            except DebuggerError as error:
                self._failures[breakpoint.number] = str(error)
            if breakpoint.ignore_count and self.is_counting and breakpoint.number not in self._failures:
                breakpoint.ignore_count -= 1
                breakpoint.hits += 1
            else:
                stops.append(breakpoint)
        return stops

    def create_events(self, stops: Collection[Breakpoint], context: HitContext) -> list[StopEvent]:
        """Return the events of `stops`, count their hits and delete those that are temporary."""
        events: list[StopEvent] = []
        for breakpoint in stops:
            breakpoint.hits += self.is_counting
            events += breakpoint.create_events(context)
            if message := self._failures.get(breakpoint.number):
                events.append(ConditionFailed(breakpoint.number, message))
        if self.is_counting and (numbers := [each.number for each in stops if each.is_temporary]):
            self.delete(numbers)
        return events


class BreakpointSites:
    """The traps and filters of the breakpoints in one VM."""

    def __init__(self, machine: Machine, names: NameResolver, is_shown: Callable[[Method], bool]) -> None:
        """Breakpoints that skip the library stop only in methods for which `is_shown` is true."""
        self._machine, self._vm, self._traps = machine, machine.vm, machine.traps
        self._names, self._is_shown = names, is_shown
        self._intrinsic_calls = IntrinsicCalls(names)
        self._breakpoints: list[Breakpoint] = []
        self._by_site: dict[Method, dict[int, list[Breakpoint]]] = {}
        self._filtered_bcps: dict[Breakpoint, dict[Method, list[int]]] = {}
        self._is_filtering = False
        self.addresses: set[int] = set()
        self.disable_intrinsics = (
            self._vm.linker.disable_intrinsics
        )  # it changes the run, so a recording replaces it
        self._vm.probes.add_evacuation_listener(self)
        self._vm.events.listeners.append(self._handle_event)

    def attach(self, breakpoint: Breakpoint) -> None:
        breakpoint.attach(self._machine, self._names)

    def set_breakpoints(self, breakpoints: list[Breakpoint]) -> None:
        """Recompute all traps for `breakpoints`, and disable the intrinsics that would hide one."""
        self._breakpoints = breakpoints
        self._filtered_bcps = {each: {} for each in breakpoints if each.uses_filter}
        self.addresses = {address for each in breakpoints for address in each.addresses}
        self._traps.addresses = set(self.addresses)
        hiding_intrinsics = (
            self._intrinsic_calls.find_hiding_intrinsics(partial(each.has_site_in, self._names))
            for each in breakpoints
            if each.is_in_java_base
        )
        self.disable_intrinsics(frozenset().union(*hiding_intrinsics))
        for method in self._vm.method_at.values() if breakpoints else tuple(self._by_site):
            if method.is_rewritten:
                self._update_sites(method)
        self._update_filters()

    def _update_sites(self, method: Method) -> bool:
        """Recompute the traps in `method`, and return whether a filter needs one of its bytecodes."""
        by_bci: dict[int, list[Breakpoint]] = {}
        patched_bcis, is_filtered = set[int](), False
        for breakpoint in self._breakpoints:
            if breakpoint.skips_library and not self._is_shown(method):
                continue
            for bci in (bcis := list(breakpoint.find_bcis(method))):
                by_bci.setdefault(bci, []).append(breakpoint)
            if not breakpoint.uses_filter:
                patched_bcis.update(bcis)
            elif bcis:
                self._filtered_bcps[breakpoint][method] = [
                    method.const_method.code_base + bci for bci in bcis
                ]
                is_filtered = True
        if patched_bcis:
            self._vm.linker.disable_trivial_entry(method)
        if by_bci or method in self._by_site:
            self._by_site[method] = by_bci
            self._traps.set_sites(method, _add_fusing_predecessors(method, patched_bcis))
        return is_filtered

    @cached_property
    def _filters(self) -> StoreFilters:
        return StoreFilters(self._vm, self._traps)

    def _update_filters(self) -> None:
        keys = [
            key
            for breakpoint, by_method in self._filtered_bcps.items()
            for key in breakpoint.list_store_keys([bcp for bcps in by_method.values() for bcp in bcps])
        ]
        cells = [cell for breakpoint in self._breakpoints if (cell := breakpoint.find_cell())]
        if keys or cells or self._is_filtering:
            self._filters.select(keys, cells)
            self._is_filtering = bool(keys or cells)

    def synchronize(self) -> None:
        """Accept the current values of all watched variables, without a hit."""
        for breakpoint in self._breakpoints:
            breakpoint.synchronize()
        self._update_filters()

    def _handle_event(self, event: LifecycleEvent) -> None:
        if not event.has_ended or event.failure or not self._breakpoints:
            return
        if event.step is Step.REWRITE_METHOD and isinstance(event.detail, Method):
            if self._update_sites(event.detail):
                self._update_filters()
        elif event.step is Step.LINK and isinstance(klass := event.klass, InstanceKlass):
            changed = [each for each in self._breakpoints if each.handle_linked_class(klass)]
            if changed:
                self._update_filters()

    def before_evacuation(self, roots: bytes, evacuated: Container[int]) -> None:
        for breakpoint in self._breakpoints:
            breakpoint.before_evacuation()

    def after_evacuation(self, find_new_address: Callable[[int], int]) -> None:
        for breakpoint in self._breakpoints:
            breakpoint.after_evacuation(find_new_address)
        self._update_filters()

    def find_hits(self, method: Method, bci: int) -> list[Breakpoint]:
        """Return the breakpoints that a halt before `bci` of `method` hits. Call this once for each halt."""
        at_site = self._find_site_breakpoints(method, bci)
        hits = [
            each
            for each in self._breakpoints
            if each.is_hit_at_bytecode(method, bci, is_at_site=each in at_site)
        ]
        self._traps.dynamic_site = None
        self._update_filters()
        return hits

    def _find_site_breakpoints(self, method: Method, bci: int) -> list[Breakpoint]:
        """Return the breakpoints at `bci` in `method`.

        A fused pair includes those of its second half, which is never dispatched.
        """
        if not (by_bci := self._by_site.get(method)):
            return []
        opcode = method.const_method.bytecodes[bci]
        breakpoints = []
        for covered_bci in range(bci, bci + max(self._vm.interpreter.get_op(opcode).length, 1)):
            for breakpoint in by_bci.get(covered_bci, ()):
                if covered_bci not in breakpoint.find_bcis(method):
                    self._update_sites(method)
                elif not isinstance(breakpoint, CodeBreakpoint) or breakpoint.matches_opcode(opcode):
                    breakpoints.append(breakpoint)
        return breakpoints


def _add_fusing_predecessors(method: Method, bcis: set[int]) -> set[int]:
    """Add to `bcis` the preceding bytecodes that can fuse with them.

    These trap too, so that they read the original next opcode and a fused pair cannot skip a site.
    """
    original = code.bytecodes if bcis and (code := method.code) else b""
    for bci, instruction in reversed(get_instructions(method).items()) if bcis else ():
        if instruction.end in bcis and original[bci] in _FUSING_OPS:
            bcis.add(bci)
    return bcis

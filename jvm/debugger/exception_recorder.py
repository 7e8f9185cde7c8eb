"""Record the steps of exceptions, from the halts at the entry of exception handling.

That entry runs once for each frame that an exception reaches. The recorder reads the same table and classes as the
generated search is about to, and publishes that frame's steps at the next halt, and so after they have happened.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from asm.cpu import Registers
from jvm.debugger.addresses import format_method_name
from jvm.debugger.capture import get_line_numbers
from jvm.debugger.exception_steps import (
    Caught,
    ExceptionStep,
    Searched,
    SearchResult,
    Thrown,
    Unlocked,
    Unwound,
)
from jvm.debugger.names import to_dotted_name
from jvm.debugger.variables import Variable, VariableReader
from jvm.inspect.metadata import find_object_klass, get_instructions
from jvm.inspect.text import escape_unprintable
from jvm.oops.klass import Klass
from jvm.oops.method import Method
from jvm.runtime.frames import JavaFrame
from templates.kinds import OBJECT
from templates.layouts.metadata import Access, ConstantPool
from templates.linkage import Stub
lazy from jvm.vm import VM

MAX_ARRIVAL_COUNT = 500  # in one move; each costs a halt
_MAX_PROPAGATION_COUNT = 8


@dataclass(eq=False)
class _Propagation:
    """The journey of one exception, which includes any rethrow by a handler that catches everything."""

    steps: list[ExceptionStep] = field(default_factory=list)
    is_shown: bool = False  # whether it has reached a method in scope
    is_caught: bool = False
    monitors: list[Variable] = field(default_factory=list)  # that the frame held when it was caught


class ExceptionRecorder:
    def __init__(self, vm: VM, variables: VariableReader, is_shown: Callable[[Method], bool]) -> None:
        self._vm, self._variables, self._is_shown = vm, variables, is_shown
        self.address = vm.interpreter.get_address(Stub.THROW_EXCEPTION)
        self.arrival_count = 0
        self._expected: dict[
            tuple[int, int | None], _Propagation
        ] = {}  # by the fp of their next frame, and their object id
        self._pending: tuple[_Propagation, list[ExceptionStep]] | None = None
        self._recent: list[_Propagation] = []

    def begin_move(self) -> None:
        self.arrival_count, self._recent = 0, []

    def list_steps(self) -> tuple[ExceptionStep, ...]:
        """Return all steps so far of the latest exceptions that were propagating, in scope, during this move."""
        propagations = dict.fromkeys([*self._recent, *([self._pending[0]] if self._pending else [])])
        return tuple(
            step for propagation in propagations if propagation.is_shown for step in propagation.steps
        )

    def discard_propagations(self) -> None:
        """Discard the propagating exceptions, because the next arrivals will not be seen."""
        self.publish_steps()
        self._expected, self._recent = {}, []

    def publish_steps(self) -> None:
        """Note that the program has left the search that started at the last arrival."""
        if self._pending:
            (propagation, steps), self._pending = self._pending, None
            propagation.steps += steps
            self._mark_recent(propagation)

    def _mark_recent(self, propagation: _Propagation) -> None:
        if propagation.is_shown and propagation not in self._recent:
            self._recent = [*self._recent[1 - _MAX_PROPAGATION_COUNT :], propagation]

    def record_arrival(self, registers: Registers) -> None:
        """Record a halt at `address` with `registers`."""
        self.publish_steps()
        self.arrival_count += 1
        frame, address = JavaFrame(self._vm.universe, registers["rbp"], 0), registers["rax"]
        method, klass = frame.method, find_object_klass(self._vm, address)
        if not klass:
            return
        bci = 0 if method.is_native else registers["r13"] - method.const_method.code_base
        position = format_method_name(method), bci, get_line_numbers(method).get(bci, -1)
        exception = self._variables.create_variable("exception", OBJECT, address)
        monitors = [
            self._variables.create_variable("monitor", OBJECT, lock.obj) for lock in frame.list_monitors()
        ]

        propagation = self._expected.pop((frame.fp, exception.object_id), None)
        if not propagation or propagation.is_caught:
            propagation = propagation or _Propagation()
            released = propagation.monitors[: max(len(propagation.monitors) - len(monitors), 0)]
            propagation.steps += [Unlocked(*position, monitor, is_by_handler=True) for monitor in released]
            message = self._variables.read_field(klass.get_field("detailMessage"), address)
            mnemonic = instruction.op.mnemonic if (instruction := get_instructions(method).get(bci)) else ""
            propagation.steps.append(
                Thrown(*position, exception, message, mnemonic, is_rethrow=propagation.is_caught)
            )
        propagation.is_shown |= self._is_shown(method)
        propagation.is_caught, propagation.monitors = False, monitors
        self._mark_recent(propagation)

        searches = list(self._search_handlers(method, position, klass))
        next_fp: int | None = frame.fp
        steps: list[ExceptionStep] = [each for each in searches if each]
        if None in searches:  # the VM resolves the entry's class, and then starts this frame's search again
            steps = []
        elif searches and (last := searches[-1]) and last.result == "match":
            line = get_line_numbers(method).get(last.handler_bci, -1)
            steps.append(Caught(position[0], last.handler_bci, line, last.catch_type))
            propagation.is_caught, next_fp = True, None if last.catch_type else frame.fp
        else:
            next_fp = self._unwind(frame, position, monitors, steps)
        self._pending = propagation, steps
        if next_fp:
            self._expected = dict(
                [*self._expected.items(), ((next_fp, exception.object_id), propagation)][-MAX_ARRIVAL_COUNT:]
            )

    def _search_handlers(
        self, method: Method, position: tuple[str, int, int], klass: Klass
    ) -> Iterator[Searched | None]:
        """Yield the entries that the search for `klass` considers. None stands for one whose class is unresolved."""
        holder, supertypes = method.holder, {each.address for each in klass.iterate_superclasses()}
        entries = holder.constants.struct.address + ConstantPool.entries.offset
        for index, (start, end, handler, catch_type) in enumerate(
            method.code.handlers if method.code else ()
        ):
            result: SearchResult = "match" if start <= position[1] < end else "out of range"
            if result == "match" and catch_type:
                if not (resolved := self._vm.memory.u64[(entries >> 3) + catch_type]):
                    yield None
                    return
                result = "match" if resolved in supertypes else "other class"
            name = to_dotted_name(holder.file.constants.get_class_name(catch_type)) if catch_type else ""
            yield Searched(*position, index, start, end, handler, escape_unprintable(name), result)
            if result == "match":
                return

    def _unwind(
        self,
        frame: JavaFrame,
        position: tuple[str, int, int],
        monitors: list[Variable],
        steps: list[ExceptionStep],
    ) -> int | None:
        """Add the removal of `frame` to `steps`, and return the fp of the frame that the exception reaches next."""
        is_synchronized = bool(frame.method.access_flags & Access.SYNCHRONIZED)
        if is_synchronized and monitors:
            steps.append(Unlocked(*position, monitors[-1], is_by_handler=False))
        if len(monitors) != is_synchronized:  # an IllegalMonitorStateException replaces this one
            return None
        sender, is_from_vm = (
            frame.find_sender(),
            frame.struct.return_address == self._vm.universe.call_stub_return_address,
        )
        steps.append(Unwound(*position, "nobody" if not sender else "VM" if is_from_vm else "caller"))
        return sender.fp if sender else None

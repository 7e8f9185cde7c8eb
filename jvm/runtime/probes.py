"""The probe interface, through which a tool observes execution or takes control of it.

The VM's parts report to `vm.probes`, and tools register with it, so no tool modifies a part. A probe that no tool
uses costs nothing per bytecode or runtime call. For the steps of class loading and linking, see `vm.events`.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from typing import TYPE_CHECKING, Protocol
lazy from contextlib import AbstractContextManager

from asm.cpu import Cpu
from asm.memory import Memory
from jvm.runtime.dispatch import DispatchTables
from templates.layouts.thread import Globals
lazy from jvm.runtime.frames import JavaFrame
lazy from jvm.runtime.threads import JavaThread
lazy from templates.linkage import Entry

if TYPE_CHECKING:
    from jvm.gc.records import CollectorWork
    from jvm.interpreter.jvmti import FieldPosting

type BytecodeListener = Callable[[JavaFrame], None]


class ExecutionController(Protocol):
    """A tool that decides when generated code runs, such as the debugger."""

    def execute(self, address: int) -> None:
        """Run the current thread from `address` until it calls Python, as `Cpu.run` does."""

    def handle_idle(self) -> None:
        """Called before the scheduler sleeps because no thread, or not the pinned one, is runnable."""

    def handle_block(self, thread: JavaThread) -> None:
        """Called when the turn of `thread` has ended because it is blocked."""


class CollectorController(Protocol):
    """A tool that decides when the collector's generated code runs, such as the debugger."""

    def control_work(self, work: CollectorWork) -> AbstractContextManager[None]:
        """Return the context in which the collector does `work`. The heap is consistent as it begins and ends."""

    def execute(self, stub: Entry) -> None:
        """Run the collector's `stub` to its end, as `Cpu.run` does."""


class EvacuationListener(Protocol):
    """A tool that follows moving objects. Its methods must not allocate in the Java heap or run Java code."""

    def before_evacuation(self, roots: bytes, evacuated: Container[int]) -> None:
        """Called before the live objects leave `evacuated`. `roots` packs the addresses of the threads' roots."""

    def after_evacuation(self, find_new_address: Callable[[int], int]) -> None:
        """Called before the evacuated memory is reused.

        `find_new_address` maps an object's address before the collection to its address now, or to 0 if it is dead.
        """


class Probes:
    """The tools that are attached to one VM. The VM's parts read the attributes, and tools call the methods."""

    def __init__(self, cpu: Cpu, vm_globals: Globals[Memory], disable_compiler: Callable[[], None]) -> None:
        self._cpu, self._disable_compiler = cpu, disable_compiler
        self._globals = vm_globals
        self.dispatch = DispatchTables(vm_globals)
        self.controller: ExecutionController | None = None
        self.execute: Callable[[int], None] = cpu.run  # how Java threads enter generated code
        self.collector_controller: CollectorController | None = None
        self.bytecode_listener: BytecodeListener | None = None
        self.field_listener: Callable[[FieldPosting], None] = lambda posting: None
        self.evacuation_listeners: list[EvacuationListener] = []
        self.evacuation_count = 0  # of those whose listeners have all been notified

    def attach_controller(self, controller: ExecutionController) -> None:
        """Let `controller` run all Java code, with the CPU's traps enabled. Call this before the VM runs."""
        assert self.controller is None, "a VM has at most one execution controller"
        self._cpu.enable_traps()
        self.controller, self.execute = controller, controller.execute

    def set_bytecode_listener(
        self, listener: BytecodeListener | None, opcodes: Iterable[int] = range(256)
    ) -> None:
        """Call `listener` before every bytecode that has one of `opcodes`, or stop doing so if it is None.

        This swaps the dispatch table. It also disables the compiler, because compiled code does not dispatch.
        """
        self.bytecode_listener = listener
        self._disable_compiler()
        self.dispatch.set_base(self.dispatch.create_normal_table(opcodes if listener else ()))

    def set_field_listener(self, listener: Callable[[FieldPosting], None]) -> None:
        """Under --jvmti, call `listener` before each field access. It must not allocate or run Java code."""
        self.field_listener = listener
        self._globals.field_access_count = self._globals.field_modification_count = 1

    def add_evacuation_listener(self, listener: EvacuationListener) -> None:
        """Notify `listener` before and after each collection moves objects."""
        self.evacuation_listeners.append(listener)

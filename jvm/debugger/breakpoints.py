"""The kinds of breakpoint, apart from watchpoints. Each can be pickled, and then be attached to another VM."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from asm.cpu import Registers
from jvm.classfile.parser import ClassFile, MemberInfo
from jvm.debugger.names import ClassPattern, NameResolver
from jvm.debugger.stop_events import BreakpointHit, ExceptionThrown, MilestoneReached, StopEvent
from jvm.debugger.storage import get_collection_count
from jvm.debugger.values import Value
from jvm.debugger.variables import VariableReader
from jvm.inspect.metadata import find_object_klass
from jvm.inspect.text import escape_unprintable
from jvm.oops.klass import InstanceKlass
from jvm.oops.method import Method
from jvm.runtime.events import MILESTONES, LifecycleEvent
from templates.bytecodes import Op
from templates.kinds import OBJECT
lazy from jvm.debugger.collection.events import CollectionStatus
lazy from jvm.debugger.machine import Machine
lazy from jvm.debugger.store_filters import StoreKey, WatchedCell
lazy from jvm.vm import VM


class HitContext(NamedTuple):
    """The state of the VM at a hit."""

    vm: VM
    registers: Registers
    variables: VariableReader


class Breakpoint:
    noun = "Breakpoint"
    addresses: tuple[int, ...] = ()
    skips_library = False
    is_in_java_base = False  # then an intrinsic may run instead of its sites
    uses_filter = False  # whether a store filter selects among its bcis, which are then not patched

    def __init__(self, text: str) -> None:
        self.text = escape_unprintable(text)
        self.number = 0
        self.hits = 0
        self.condition = ""  # an expression; it stops only if that is true
        self.ignore_count = 0  # how many more hits it passes without stopping
        self.is_temporary = False  # whether its first stop deletes it
        self.warning = ""  # for example, that its class does not exist yet

    @property
    def kind_name(self) -> str:
        return f"Temporary {self.noun.lower()}" if self.is_temporary else self.noun

    @property
    def description(self) -> str:
        """`text`, and the condition if there is one."""
        return f"{self.text} if {escape_unprintable(self.condition)}" if self.condition else self.text

    def __repr__(self) -> str:
        return f"{self.kind_name} {self.number}: {self.description}"

    def attach(self, machine: Machine, names: NameResolver) -> None:
        """Start to apply to the halted `machine`, whose classes `names` finds."""

    def find_bcis(self, method: Method) -> Iterable[int]:
        """Return the bcis in `method` at which this breakpoint may stop. This is called again at each hit."""
        return ()

    def has_site_in(self, names: NameResolver, file: ClassFile, method: MemberInfo) -> bool:
        """Return whether this breakpoint has a bci in `method` of `file`, whose class need not be loaded."""
        return False

    def is_hit_at_address(self, vm: VM, registers: Registers) -> bool:
        return True

    def is_hit_by_report(self, report: object) -> bool:
        """Return whether `report`, a ParseReport or a FieldPosting from the runtime, is a hit."""
        return False

    def is_hit_by_event(self, event: LifecycleEvent) -> bool:
        return False

    def is_hit_by_collection(self, status: CollectionStatus) -> bool:
        return False

    def is_hit_at_bytecode(self, method: Method, bci: int, *, is_at_site: bool) -> bool:
        """Return whether a halt before `bci` of `method` is a hit. `is_at_site` says that `find_bcis` has it."""
        return is_at_site

    def get_variables(self) -> dict[str, Value]:
        """Return the names that the hit which has just occurred adds to the condition's scope."""
        return {}

    def create_events(self, context: HitContext) -> Iterator[StopEvent]:
        """Create the events for the hit that has just occurred."""
        yield BreakpointHit(self.number)

    # What a watchpoint needs in order to follow its variable

    def list_store_keys(self, bcps: list[int]) -> list[StoreKey]:
        """Return the stores at which the filters must trap. `bcps` are the addresses of its bcis."""
        return []

    def find_cell(self) -> WatchedCell | None:
        """Return the memory whose change by a call is a hit, or None."""
        return None

    def synchronize(self) -> None:
        """Accept the current contents of its cell without a hit."""

    def handle_linked_class(self, klass: InstanceKlass) -> bool:
        """Return whether the linking of `klass` has changed its cell."""
        return False

    def before_evacuation(self) -> None:
        """Called before each collection."""

    def after_evacuation(self, find_new_address: Callable[[int], int]) -> None:
        """Update its addresses with `find_new_address`, after a collection."""


class CodeBreakpoint(Breakpoint):
    """Stops at the bcis that `find_bcis` selects from a method's class file."""

    def __init__(
        self,
        text: str,
        find_bcis: Callable[[ClassFile, MemberInfo], list[int]],
        op: Op | None = None,
        holder: ClassPattern | None = None,
    ) -> None:
        super().__init__(text)
        self._find_bcis = find_bcis
        self._holder = holder  # distinguishes hidden classes, whose files have the same name
        self._fast_op = op if op and op is not op.java_code else None  # a fast bytecode

    def find_bcis(self, method: Method) -> Iterable[int]:
        bcis = self._find_bcis(method.holder.file, method.info)
        if bcis and self._holder and method.holder.is_hidden and not self._holder.matches(method.holder.name):
            return []
        return [
            bci
            for bci in bcis
            if not self._fast_op
            or method.const_method.bytecodes[bci] in (self._fast_op, self._fast_op.java_code)
        ]

    def has_site_in(self, names: NameResolver, file: ClassFile, method: MemberInfo) -> bool:
        return bool(self._find_bcis(file, method))

    def matches_opcode(self, opcode: int) -> bool:
        return self._fast_op in (None, opcode)


class AddressBreakpoint(Breakpoint):
    skips_library = True

    def __init__(self, text: str, addresses: Iterable[int]) -> None:
        super().__init__(text)
        self.addresses = tuple(addresses)


class Catchpoint(AddressBreakpoint):
    """Stops at the start of exception handling, which runs once for each frame that an exception reaches."""

    noun = "Catchpoint"

    def __init__(self, name: ClassPattern | None, address: int) -> None:
        super().__init__(name.text if name else "any exception", [address])
        self._name = name
        self._reported_exception = (0, 0)

    def is_hit_at_address(self, vm: VM, registers: Registers) -> bool:
        exception = registers["rax"], get_collection_count(vm)
        is_athrow = registers["rbx"] == Op.ATHROW  # dispatch has left the opcode there
        is_new, self._reported_exception = is_athrow or exception != self._reported_exception, exception
        klass = find_object_klass(vm, registers["rax"])
        superclasses = klass.iterate_superclasses() if klass and is_new else ()
        return any(not self._name or self._name.matches(each.name) for each in superclasses)

    def get_variables(self) -> dict[str, Value]:
        return {"$exception": Value("A", self._reported_exception[0])}

    def create_events(self, context: HitContext) -> Iterator[StopEvent]:
        address = context.registers["rax"]
        klass = find_object_klass(context.vm, address)
        assert klass
        exception = context.variables.create_variable("exception", OBJECT, address)
        message = context.variables.read_field(klass.get_field("detailMessage"), address)
        yield ExceptionThrown(self.number, exception, message)


class LifecycleBreakpoint(Breakpoint):
    """Stops when a class reaches a milestone, such as `linked`."""

    def __init__(self, milestone: str, name: ClassPattern | None) -> None:
        super().__init__(f"when {name.text if name else 'any class of the program'} is {milestone}")
        self._milestone, self._name = milestone, name
        self._last_class_name = ""

    def is_hit_by_event(self, event: LifecycleEvent) -> bool:
        if event.step is not MILESTONES[self._milestone] or event.failure or not event.klass:
            return False
        self._last_class_name = event.name
        return self._name.matches(event.klass.name) if self._name else event.klass.is_user_class

    def create_events(self, context: HitContext) -> Iterator[StopEvent]:
        yield MilestoneReached(self.number, escape_unprintable(self._last_class_name), self._milestone)

"""Breakpoints on native methods. They stop at the code that implements the method, where rbx is its Method."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from asm.cpu import Registers
from jvm.classfile.symbols import VmSymbols
from jvm.debugger.addresses import format_method_name
from jvm.debugger.breakpoints import Breakpoint, HitContext
from jvm.debugger.errors import DebuggerError
from jvm.debugger.intrinsic_calls import Member
from jvm.debugger.names import format_choices, to_dotted_name
from jvm.debugger.stop_events import StopEvent
from jvm.debugger.values import Value, make_value
from jvm.debugger.variables import Variable
from jvm.inspect.text import escape_unprintable
from jvm.linking.intrinsics import NATIVE_INTRINSICS
from jvm.oops.method import Method
from templates.kinds import OBJECT
from templates.layouts.frame import SLOT
from templates.layouts.metadata import Access
from templates.linkage import Runtime
lazy from jvm.debugger.session import Session
lazy from jvm.vm import VM

_POLYMORPHIC_CLASSES = (VmSymbols.METHOD_HANDLE, VmSymbols.VAR_HANDLE)


@dataclass(frozen=True)
class NativeCalled(StopEvent):
    """A native method is about to run."""

    breakpoint_number: int
    method: str  # ClassLoader.defineClass1
    descriptor: str
    arguments: tuple[
        Variable, ...
    ]  # named as in a condition: $this, if it has a receiver, and $1, $2 and so on

    @property
    def description(self) -> str:
        arguments = ", ".join(f"{each.name} = {each.text}" for each in self.arguments)
        return f"Breakpoint {self.breakpoint_number}: native {self.method}({arguments})"


class NativeBreakpoint(Breakpoint):
    def __init__(self, text: str, address_by_key: dict[tuple[str, str, str], int]) -> None:
        """`address_by_key` has the implementation's address by the class, name and descriptor of each method."""
        super().__init__(text)
        self._address_by_key = address_by_key
        self.addresses = tuple(set(address_by_key.values()))
        self._arguments: dict[str, Value] = {}  # at this hit

    def is_hit_at_address(self, vm: VM, registers: Registers) -> bool:
        method = vm.method_at.get(registers["rbx"])
        if not method or self._address_by_key.get((method.holder.name, *method.key)) != registers["rip"]:
            return False
        # A frameless intrinsic has its arguments just above the return address.
        is_frameless = method.struct.from_interpreted_entry == registers["rip"]
        first_local = (
            registers["rsp"] + SLOT * method.size_of_parameters if is_frameless else registers["r14"]
        )
        self._arguments = dict(_read_arguments(vm, method, first_local))
        return True

    def get_variables(self) -> dict[str, Value]:
        return self._arguments

    def create_events(self, context: HitContext) -> Iterator[StopEvent]:
        method = context.vm.method_at[context.registers["rbx"]]
        arguments = tuple(context.variables.convert_value(*each) for each in self._arguments.items())
        yield NativeCalled(
            self.number, format_method_name(method), escape_unprintable(method.descriptor), arguments
        )


def _read_arguments(vm: VM, method: Method, first_local: int) -> Iterator[tuple[str, Value]]:
    """Yield the name and the value of each argument of `method`, whose local 0 is at the address `first_local`."""
    descriptors = {} if method.is_static else {"$this": method.holder.descriptor}
    descriptors |= {f"${number}": each for number, each in enumerate(method.signature.parameters, 1)}
    address = first_local + SLOT
    for (name, descriptor), kind in zip(descriptors.items(), method.argument_kinds, strict=True):
        address -= SLOT * kind.slots
        data = vm.memory.read(address, SLOT if kind is OBJECT else kind.size)
        yield name, make_value(descriptor, int.from_bytes(data, "little"))


def create_native_breakpoint(session: Session, text: str, members: Sequence[Member]) -> Breakpoint:
    """Create the breakpoint called `text` on the native methods in `members`."""
    if any(file.name in _POLYMORPHIC_CLASSES for file, _ in members):
        raise DebuggerError(
            f"{text} is signature polymorphic, so a call goes to an adapter instead; try `break invokehandle`"
        )
    keys = [(file.name, method.name, method.descriptor) for file, method in members]
    get_address = session.vm.interpreter.get_address
    return NativeBreakpoint(
        text, {key: get_address(NATIVE_INTRINSICS.get(key, Runtime.NATIVE_CALL)) for key in keys}
    )


def find_native_holder(session: Session, method_name: str) -> str | None:
    """Return the name of the loaded class that has a native called `method_name`, or None. It must be the only one."""
    holders = {
        to_dotted_name(klass.name)
        for klass in session.names.list_loaded_classes()
        if any(each.name == method_name and each.access_flags & Access.NATIVE for each in klass.file.methods)
    }
    if len(holders) > 1:
        choices = format_choices(f"{holder}.{method_name}" for holder in holders)
        raise DebuggerError(f"several classes have a native method {method_name}: {choices}")
    return next(iter(holders), None)

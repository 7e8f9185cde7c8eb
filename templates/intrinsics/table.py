"""The table of intrinsics, and how they receive their arguments and return.

A leaf intrinsic is a method entry without a frame. A framed one is the native function of a native method, so
it may allocate. Either kind can jump to the slow path before it has changed anything, and the method then
runs as usual.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from asm.operands import Cond, Label, Mem, at, qword
from asm.registers import r14, rbx, rsp
from templates.interp_masm import Masm
from templates.kinds import OBJECT, Kind
from templates.layouts.frame import SLOT
from templates.layouts.metadata import Method
from templates.layouts.thread import VM_GLOBALS
from templates.linkage import Runtime
from templates.macro_assembler import GeneratorContext
from templates.template_table import Template


class IntrinsicMasm(Masm):
    """The macro assembler for one intrinsic, which is a leaf unless `framed`."""

    def __init__(self, generation: GeneratorContext, framed: bool) -> None:
        super().__init__(generation)
        self.framed = framed
        self._slow_path: Label | None = None

    def get_arguments(self, *kinds: Kind) -> list[Mem]:
        """Return the operands of the arguments, whose types are `kinds`, starting with the receiver.

        A framed intrinsic's are its locals. A leaf's are relative to rsp on entry: ..., arguments, return
        address.
        """
        address = (
            qword(r14 + SLOT) if self.framed else qword(rsp + SLOT * (1 + sum(kind.slots for kind in kinds)))
        )
        operands = []
        for index, kind in enumerate(kinds):
            address -= SLOT * kind.slots
            operands.append(at(address, SLOT if kind is OBJECT else kind.size).named(f"argument {index}"))
        return operands

    @property
    def slow_path(self) -> Label:
        """The label that runs the method as usual. A leaf must still have the Method in rbx when it jumps there."""
        if self.framed:
            return self.entry(Runtime.NATIVE_CALL)
        if not self._slow_path:
            self._slow_path = Label("slow path")
            with self.out_of_line(self._slow_path):
                self.jmp(Method(rbx).i2i_entry)
        return self._slow_path

    def check_unsafe_access(self) -> None:
        """Take the slow path, where the runtime throws, if an access to a mapped file has faulted."""
        self.jump_if(VM_GLOBALS.unsafe_access_error, Cond.NOT_EQUAL, 0, self.slow_path)

    def return_to_caller(self) -> None:
        if self.framed:
            self.ret()
        else:
            self.jmp(qword(rsp).named("return address"))  # the return entry resets rsp


@dataclass(frozen=True)
class Intrinsic:
    template: Template
    framed: bool
    is_fast_path: bool = False


INTRINSICS: dict[str, Intrinsic] = {}

Generator = Callable[[IntrinsicMasm], None]
type FamilyGenerator[T] = Callable[[IntrinsicMasm, T], None]


def intrinsic(
    name: str, *, framed: bool = False, is_fast_path: bool = False
) -> Callable[[Generator], Generator]:
    """Return a decorator that registers a function as the generator of the intrinsic `name`."""

    def register(function: Generator) -> Generator:
        INTRINSICS[name] = Intrinsic(Template(function), framed, is_fast_path)
        return function

    return register


def intrinsic_family[T](
    members: Mapping[str, T], *, is_fast_path: bool = False
) -> Callable[[FamilyGenerator[T]], FamilyGenerator[T]]:
    """Return a decorator that registers a generator of leaf intrinsics. `members` maps each name to its argument."""

    def register(function: FamilyGenerator[T]) -> FamilyGenerator[T]:
        for name, argument in members.items():
            INTRINSICS[name] = Intrinsic(Template(function, (argument,)), False, is_fast_path)
        return function

    return register


def fast_path(name: str, *, framed: bool = False) -> Callable[[Generator], Generator]:
    """Like `intrinsic`, for a method that is called less often.

    Its code follows the templates, which keeps the frequently run code dense. Each call counts towards the time slice
    as a call of a native does, so the schedule does not depend on whether it takes the slow path.
    """
    return intrinsic(name, framed=framed, is_fast_path=True)


def fast_path_family[T](members: Mapping[str, T]) -> Callable[[FamilyGenerator[T]], FamilyGenerator[T]]:
    """Like `intrinsic_family`, for fast paths."""
    return intrinsic_family(members, is_fast_path=True)

"""The interface of a barrier set, and the calls through which barriers reach the runtime.

A barrier clobbers only r10, r11 and the flags, unless its docstring says otherwise.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from enum import Flag, auto
from typing import TYPE_CHECKING

from asm.operands import Label, Mem, Named, Reg64, qword
from asm.registers import r8, r9, r10, r11, r12, rax, rcx, rdi, rdx, rsi, rsp, xmm0, xmm1
from templates.layouts.frame import SLOT
from templates.linkage import Runtime
from templates.strategies import Barrier, Strategies

if TYPE_CHECKING:
    from templates.macro_assembler import CallArgument, MacroAssembler

_CALLER_SAVED = (rax, rcx, rdx, rsi, rdi, r8, r9, r12)


class Decorator(Flag):
    """The properties of an access to a reference, under HotSpot's names."""

    AS_NORMAL = 0
    AS_RAW = auto()  # no barrier: the collector's own access, or a store that initializes a young object
    IS_ARRAY = auto()  # the reference is an element of an array
    ON_WEAK_OOP_REF = auto()  # it is the referent of a java.lang.ref.Reference


class BarrierSetAssembler(ABC):
    """Emits the barriers of one collector. The default for each is to emit nothing."""

    def __init__(self, strategies: Strategies) -> None:
        self._omitted_barriers = strategies.omitted_barriers

    @property
    def runtime_calls(self) -> tuple[Runtime, ...]:
        """Those of BARRIER_CALLS that this barrier set makes."""
        return (Runtime.RECORD_ACCESS,) if self._omitted_barriers else ()

    def load_barrier(self, a: MacroAssembler, source: Mem, value: Reg64, decorators: Decorator) -> None:  # noqa: B027
        """Emit what follows a load of the reference in `value` from `source`."""

    def load_barrier_if_referent(self, a: MacroAssembler, source: Mem, value: Reg64, offset: Mem) -> None:  # noqa: B027
        """Like `load_barrier`, for Unsafe, which knows only the `offset` of `source` in its object."""

    def write_barrier_pre(self, a: MacroAssembler, destination: Mem, value: Reg64) -> None:  # noqa: B027
        """Emit what precedes a store of the reference in `value` at `destination`."""

    @abstractmethod
    def write_barrier_post(
        self, a: MacroAssembler, destination: Mem, value: Reg64, decorators: Decorator
    ) -> None:
        """Emit what follows a store of the compressed reference in `value` at `destination`.

        May clobber the base register of `destination`.
        """

    @abstractmethod
    def card_mark(self, a: MacroAssembler, address: Reg64) -> None:
        """Emit what follows a store of any reference at `address`, or into the instance there. May clobber it."""

    def write_ref_array_pre(self, a: MacroAssembler, start: Reg64, size: Reg64) -> None:  # noqa: B027
        """Emit the barrier that reads the references in the `size` bytes at `start`, before they are overwritten."""

    @abstractmethod
    def write_ref_array_post(self, a: MacroAssembler, start: Reg64, size: Reg64) -> None:
        """Emit the barrier for new references in the `size` bytes at `start`.

        It does not read them, so it may precede the stores if no collection can come between.
        """

    def generate_stubs(self, a: MacroAssembler) -> None:
        """Record the accesses whose barriers are left out, so that the verifier can name them.

        Each entry takes the address of the references in r10 and their size in r11, and preserves all other
        registers.
        """
        for barrier in self._omitted_barriers:
            done = Label("done")
            a.bind_entry(_get_record_entry(barrier))
            self._jump_if_not_needed(a, barrier, done)
            call_runtime_preserving_registers(a, Runtime.RECORD_ACCESS, r10, r11, barrier)
            a.bind(done)
            a.ret()

    @abstractmethod
    def _jump_if_not_needed(self, a: MacroAssembler, barrier: Barrier, target: Label) -> None:
        """Jump to `target` if `barrier` would do nothing for the address in r10. Preserves all registers."""

    def _record_if_omitted(
        self, a: MacroAssembler, barrier: Barrier, start: Mem, size: Reg64 | None = None
    ) -> bool:
        """Return whether a flag leaves out `barrier`. If so, emit a call that records the access in its place.

        The access is to the `size` bytes at `start`, or to one reference if `size` is None.
        """
        if barrier not in self._omitted_barriers:
            return False
        with a.phase(f"{barrier.title} left out: record the access for the verifier"):
            a.lea(r10, start)
            a.mov(r11, size or Named(4, "one reference"))
            a.save_bytecode_position()
            a.call_barrier_stub(_get_record_entry(barrier))
        return True


def _get_record_entry(barrier: Barrier) -> str:
    return f"record_access_without_{barrier.name.lower()}"


def call_runtime_preserving_registers(a: MacroAssembler, function: Runtime, *arguments: CallArgument) -> None:
    """Call the runtime `function` with `arguments`, and preserve every register but r10 and r11."""
    saved_xmm = {xmm0: qword(rsp).named("saved xmm0"), xmm1: qword(rsp + SLOT).named("saved xmm1")}
    with a.phase("push_call_clobbered_registers"):
        for register in _CALLER_SAVED:
            a.push(register)
        a.sub(rsp, SLOT * len(saved_xmm))
        for xmm, slot in saved_xmm.items():
            a.movq(slot, xmm)
    a.call_vm_leaf(function, *arguments)
    with a.phase("pop_call_clobbered_registers"):
        for xmm, slot in saved_xmm.items():
            a.movq(xmm, slot)
        a.add(rsp, SLOT * len(saved_xmm))
        for register in reversed(_CALLER_SAVED):
            a.pop(register)

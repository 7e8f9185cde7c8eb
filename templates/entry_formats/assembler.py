"""The templates' interface to the entries of a constant-pool cache, whatever their format."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from asm.assembler import phase
from asm.operands import Cond, Label, Mem, qword
from asm.registers import r15, rax, rcx, rsi, rsp
from templates.bytecodes import USE_BYTECODE_2, Op
from templates.layouts.frame import SLOT
from templates.layouts.metadata import ClassState, Klass, Method
from templates.linkage import Runtime
from templates.macro_assembler import RegisterOrConstant

if TYPE_CHECKING:
    from templates.interp_masm import Masm

_STATIC_MEMBER_OPS = (Op.GETSTATIC, Op.PUTSTATIC, Op.INVOKESTATIC)


class FieldAccess(NamedTuple):
    """What a field template has loaded from its entry."""

    operand: Mem  # the field: rcx + rbx
    flags: RegisterOrConstant
    type_bits: RegisterOrConstant  # in eax; `load_field_type` turns them into a TosState


class Call(NamedTuple):
    """What an invoke template has loaded from its entry."""

    target: RegisterOrConstant  # in rbx: the Method, or a vtable index
    flags: RegisterOrConstant  # in edx
    interface: RegisterOrConstant = 0  # in rsi, for invokeinterface


class BytecodeFields(NamedTuple):
    """The bytes of an entry that hold the bytecodes for which it is resolved."""

    first: Mem
    second: Mem  # for the bytecodes in USE_BYTECODE_2

    def select(self, op: Op) -> Mem:
        return self.second if op in USE_BYTECODE_2 else self.first


class StaticMemberFields(NamedTuple):
    """The fields of an entry that let one thread use a static member while it initializes the member's class."""

    clinit_bytecodes: BytecodeFields
    member: Mem  # the field's holder, or the Method
    flags: Mem
    is_final: int  # the mask


class EntryAssembler(ABC):
    """Emits the code that reads cache entries. An `entry` is a struct of operands, of this format's layout."""

    # The masks for `FieldAccess.flags` and `Call.flags`.
    IS_VOLATILE: ClassVar[int]
    IS_VFINAL: ClassVar[int]
    IS_FORCED_VIRTUAL: ClassVar[int]
    CHECKS_RECEIVER: ClassVar[int]

    @abstractmethod
    def load_entry(self, a: Masm, op: Op) -> Any:
        """Return the entry that the operand of `op`, at r13, indexes. Clobbers rcx and rdx."""

    @abstractmethod
    def resolve_entry(self, a: Masm) -> Any:
        """Like `load_entry`, and resolve the entry for `a.op`, with the clobbers of `call_vm`."""

    # Fields

    @abstractmethod
    def load_field(self, a: Masm, entry: Any, is_static: bool) -> FieldAccess:
        """Load the offset, the flags and the type from the resolved `entry`.

        If `is_static`, this loads the holder's mirror into rcx. Otherwise the caller must pop the object into rcx.
        """

    @abstractmethod
    def load_field_type(self, a: Masm, field: FieldAccess) -> RegisterOrConstant:
        """Return the TosState of `field`, in eax."""

    @abstractmethod
    def get_field_offset(self, entry: Any) -> Mem: ...

    @abstractmethod
    def get_flags(self, entry: Any) -> Mem: ...

    # Calls

    @abstractmethod
    def prepare_call(self, a: Masm) -> Call:
        """Resolve the operand's method or call site, load its entry, and save r13.

        Also push the appendix, if any, load the return address into rax, and load and null-check the receiver, if
        any, in rcx. Clobbers rsi and rdi.
        """

    @abstractmethod
    def load_forced_virtual_target(self, a: Masm, call: Call) -> Call:
        """Return the forced virtual invokeinterface `call`, with the target that an invokevirtual would have."""

    @abstractmethod
    def load_result_type(self, a: Masm, source: Any) -> RegisterOrConstant:
        """Return a call's result type as a TosState, in eax. `source` is the argument of `load_return_address`."""

    @abstractmethod
    def get_parameter_size(self, entry: Any) -> Mem: ...


def has_receiver(op: Op) -> bool:
    return op not in (Op.INVOKESTATIC, Op.INVOKEDYNAMIC)


def push_appendix(a: Masm, index: RegisterOrConstant) -> None:
    """Push element `index` of the resolved references, as the last argument. Clobbers rax."""
    a.load_resolved_reference(rax, index)
    a.push(rax)


def load_receiver(a: Masm, parameter_size: RegisterOrConstant) -> None:
    """Load the first of the `parameter_size` argument slots into rcx, and throw if it is null."""
    a.mov(rcx, qword(rsp - SLOT).element(parameter_size).named("receiver"))
    a.null_check(rcx)


def check_resolved(
    a: Masm, retry: Label, bytecodes: BytecodeFields, static_member: StaticMemberFields | None = None
) -> Label:
    """Call the runtime and jump to `retry`, unless `bytecodes` say that the entry is resolved for `a.op`.

    With `static_member`, the entry of a static member may instead await its class. Return the slow path's label.
    """
    unresolved, resolved = Label("unresolved"), Label("resolved")
    a.jump_if(bytecodes.select(a.op), Cond.NOT_EQUAL, a.op, unresolved)
    with a.out_of_line(unresolved):
        if static_member and a.op in _STATIC_MEMBER_OPS:
            a.cmp(static_member.clinit_bytecodes.select(a.op), a.op)
            with a.when(Cond.EQUAL):
                await_initialization(a, bytecodes, static_member, resolved)
                a.jmp(retry)
        a.call_vm(Runtime.RESOLVE_FROM_CACHE, a.op)
        a.jmp(retry)
    a.bind(resolved)
    return unresolved


@phase
def await_initialization(
    a: Masm, bytecodes: BytecodeFields, entry: StaticMemberFields, resolved: Label
) -> None:
    """Handle the `entry` of a static member, whose `bytecodes` stay 0 until its holder is initialized.

    Jump to `resolved` if this thread is initializing the holder. If the holder is now initialized, mark the
    entry resolved and jump there too. Otherwise call the runtime to initialize it or wait for that, with
    the clobbers of `call_vm`, and fall through. Clobbers rsi.
    """
    holder = Klass(rsi)
    a.mov(rsi, entry.member)
    if a.op is Op.INVOKESTATIC:
        a.mov(rsi, Method(rsi).holder)
    a.jump_if(holder.init_thread, Cond.EQUAL, r15, resolved)
    a.cmp(holder.init_state, ClassState.FULLY_INITIALIZED)
    with a.when(Cond.EQUAL):
        a.mov(entry.clinit_bytecodes.first, 0)
        a.mov(entry.clinit_bytecodes.second, 0)
        a.mov(bytecodes.first, Op.GETSTATIC if a.op is Op.PUTSTATIC else a.op)
        # As in the runtime, a getstatic also resolves the putstatic, unless the field is final.
        if a.op is Op.GETSTATIC:
            a.test(entry.flags, entry.is_final)
            a.jcc(Cond.NOT_ZERO, resolved)
        if a.op is not Op.INVOKESTATIC:
            a.mov(bytecodes.second, Op.PUTSTATIC)
        a.jmp(resolved)
    a.call_vm(Runtime.INITIALIZE_KLASS, rsi)

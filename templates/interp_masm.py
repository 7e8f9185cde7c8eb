"""Macros for templates: the cached top of stack, operands, the constant-pool cache and dispatch.

    rax, xmm0  the cached top of stack; an int is kept zero-extended
    rbx        the next opcode during dispatch, the Method at a method entry
    r13        the bytecode pointer
    r14        the address of local 0
    r15        the JavaThread
    rsp, rbp   the top of the operand stack, and the frame

Templates read their operands and dispatch to the next bytecode only through these macros. Any macro may clobber
r10, r11 and the flags; its docstring names its other effects. In a stack diagram the top is on the right.
"""

from __future__ import annotations

from typing import Any

from asm.assembler import phase
from asm.operands import Cond, Label, Mem, Reg, Reg64, at, byte
from asm.registers import ebx, ecx, r10, r13, r14, rax, rbx, rcx, rdx, rsp, xmm0
from templates.bytecodes import Op
from templates.kinds import ATOS, DOUBLE, DTOS, FLOAT, FTOS, ITOS, LONG, LTOS, OBJECT, VTOS, Kind, TosState
from templates.layouts.frame import SLOT
from templates.layouts.metadata import ConstantPool, ConstantPoolCache, ConstMethod, Method
from templates.layouts.objects import Array
from templates.layouts.thread import COUNTERS, VM_GLOBALS
from templates.linkage import Runtime, Stub
from templates.macro_assembler import (
    FRAME,
    THREAD,
    ConditionOrConstant,
    GeneratorContext,
    MacroAssembler,
    RegisterOrConstant,
)

_FLOATING_KINDS = {FTOS: FLOAT, DTOS: DOUBLE}

RETURN_ENTRY_TABLES = {
    Op.INVOKEVIRTUAL: VM_GLOBALS.invoke_return_entry,  # also for the other three-byte calls
    Op.INVOKEINTERFACE: VM_GLOBALS.invokeinterface_return_entry,
    Op.INVOKEDYNAMIC: VM_GLOBALS.invokedynamic_return_entry,
}


def get_table_row(table: Mem, state: TosState | Op) -> Mem:
    """Return the first of the 256 cells that `table` has for `state`."""
    name = f"_{table.name.partition('.')[2]}[{state.name.lower()}]"
    return table.element(256 * state).named(name)


def stack_slot(depth: int, size: int = SLOT) -> Mem:
    """Return the operand for `size` bytes of the in-memory operand stack slot at `depth`; 0 is the top."""
    return at(rsp + SLOT * depth, size)


class Masm(MacroAssembler):
    """HotSpot's InterpreterMacroAssembler."""

    def __init__(self, generation: GeneratorContext, op: Op = Op.NOP) -> None:
        super().__init__(generation)
        self.entries, self.frames = self.strategies.entries.assembler, self.strategies.frames
        self.op = op
        self.is_wide = False
        self.tos_out = VTOS
        self._advanced = 0

    # The cached top of stack

    def transition(self, tos_in: TosState, tos_out: TosState) -> None:
        """Declare the top-of-stack state before (`tos_in`) and after (`tos_out`) the template, and emit its entries.

        Each entry converts its state to `tos_in`: it pushes the cached value if `tos_in` is VTOS, and otherwise
        pops the top value into rax or xmm0 if nothing is cached.
        """
        self.tos_out = tos_out
        if self.is_wide:
            self.set_table_cell(VM_GLOBALS.wentry_point.element(self.op), self.here("wide entry"))
            self.pop_tos(tos_in)
        elif tos_in is VTOS:
            body = Label("vtos entry")
            for state in (FTOS, DTOS, LTOS):
                self._bind_states(Label(f"{state.name.lower()} entry"), state)
                self.push_tos(state)
                self.jmp(body)
            self._bind_states(Label("atos and itos entry"), ATOS, ITOS)
            self.push_tos(ITOS)
            self._bind_states(body, VTOS)
        else:
            self._bind_states(Label("vtos entry"), VTOS)
            self.pop_tos(tos_in)
            self._bind_states(Label(f"{tos_in.name.lower()} entry"), tos_in)
        if self.generation.options.count_bytecodes and not self.is_wide:
            self.histogram_bytecode_pair()

    @phase
    def histogram_bytecode_pair(self) -> None:
        """Count the pair of the previous bytecode and this one. Clobbers r10.

        The single-bytecode histogram and the total are derived from the pair counts.
        """
        self.mov(r10, COUNTERS.last_opcode)
        self.mov(COUNTERS.last_opcode, self.op)
        self.add(get_table_row(COUNTERS.pairs, self.op).element(r10), 1)

    def _bind_states(self, label: Label, *states: TosState) -> None:
        self.bind(label, hot=True)
        for state in TosState:
            if state.widened in states:
                self.set_table_cell(get_table_row(VM_GLOBALS.normal_table, state).element(self.op), label)

    def push_tos(self, state: TosState) -> None:
        """Push the value of type `state` that is cached in rax or xmm0. For VTOS, emit nothing.

        Stack: ... -> ..., value. A long or double takes two slots, and is stored in the one at the lower
        address.
        """
        if state in (ITOS, ATOS):
            self.push(rax)
        elif state is LTOS:
            self.sub(rsp, 2 * SLOT)
            self.mov(stack_slot(0), rax)
        elif kind := _FLOATING_KINDS.get(state):
            self.sub(rsp, kind.slots * SLOT)
            self.move_floating(kind, stack_slot(0, kind.size), xmm0)

    def pop_tos(self, state: TosState) -> None:
        """Pop a value of type `state` into rax or xmm0. For VTOS, emit nothing.

        Stack: ..., value -> ...
        """
        if state in (ITOS, ATOS):
            self.pop(rax)
        elif state is LTOS:
            self.pop_value(LONG, rax)
        elif kind := _FLOATING_KINDS.get(state):
            self.move_floating(kind, xmm0, stack_slot(0, kind.size))
            self.drop(kind.slots)

    def pop_value(self, kind: Kind, destination: Reg64) -> None:
        """Pop a value of type `kind` (an int, a long or a reference) from memory into `destination`.

        Stack: ..., value -> ...
        """
        if kind.slots == 1:
            self.pop(destination)
        else:
            self.mov(destination, stack_slot(0))
            self.drop(2)

    def drop(self, slot_count: int) -> None:
        """Remove `slot_count` slots from the operand stack in memory."""
        self.add(rsp, slot_count * SLOT)

    def empty_expression_stack(self) -> None:
        """Reset rsp to the bottom of the operand stack, and clear the frame's last_sp."""
        self.frames.load(self, rsp, FRAME.monitor_block_top)
        self.mov(FRAME.last_sp, 0)

    # Operands

    def _get_operand(self, offset: int, size: int) -> Mem:
        return at(r13 + offset, size).named("operand")

    def unsigned_operand(self, destination: Reg64, size: int, offset: int = 1) -> RegisterOrConstant:
        """Load the big-endian operand of `size` bytes (1 or 2) at r13 + `offset` into `destination`.

        Return `destination`. The compiler returns the operand as a constant instead.
        """
        self.load(destination, self._get_operand(offset, size))
        if size > 1:
            self.bswap(destination.r32)
            self.shr(destination.r32, 32 - 8 * size)
        return destination

    def load_signed_operand(self, destination: Reg, size: int, offset: int = 1) -> None:
        """Load the big-endian operand of `size` bytes at r13 + `offset` into `destination`, sign-extended."""
        if size == 1:
            self.movsx(destination, self._get_operand(offset, 1))
        else:
            self.load(destination.r64, self._get_operand(offset, size))
            self.bswap(destination)
            self.sar(destination, 8 * (destination.size - size))

    def rewritten_operand(self, destination: Reg64, size: int) -> RegisterOrConstant:
        """Load into `destination` the index of `size` bytes that the Rewriter stored in native byte order.

        Return `destination`, or a constant in the compiler.
        """
        self.load(destination, self._get_operand(1, size))
        return destination

    def load_next_opcode(self, destination: Reg64) -> None:
        self.load(destination, byte(r13 + self.op.length).named("next opcode"))

    def load_switch_operands(self, destination: Reg64) -> None:
        """Load the address of a switch's operands into `destination`.

        The address of bci 0 is aligned, so rounding r13 skips the padding.
        """
        self.lea(destination, r13 + 4)
        self.and_(destination, -4)

    def local(self, kind: Kind, index: int | None = None, offset: int = 1) -> Mem:
        """Return the memory operand of local variable `index`, of type `kind`.

        If `index` is None, read it from the bytecode's operand at `offset`. The result is then addressed
        through rbx, which is clobbered.
        """
        # As on the operand stack, a long or double is stored in the slot at the lower address.
        first = at(r14 - SLOT * (kind.slots - 1), SLOT if kind is OBJECT else kind.size)
        if index is not None:
            return (first - SLOT * index).named(f"local {index}")
        self.unsigned_operand(rbx, *((2, 2) if self.is_wide else (1, offset)))
        self.neg(rbx)
        return (first + rbx * SLOT).named("local")

    def load_local(self, kind: Kind, local: Mem) -> None:
        """Load the variable `local`, of type `kind`, into rax or xmm0."""
        if kind.is_floating:
            self.move_floating(kind, xmm0, local)
        else:
            self.load(rax, local)

    def store_local(self, kind: Kind, local: Mem) -> None:
        """Store rax or xmm0 into the variable `local`, of type `kind`."""
        if kind.is_floating:
            self.move_floating(kind, local, xmm0)
        else:
            self.mov(local, rax.sized(local.size))

    # The constant pool and its cache

    def frame_constant(self, register: Reg64, slot: Mem) -> RegisterOrConstant:
        """Load `slot`, the frame's Method or its cache, into `register`. The compiler returns a constant instead."""
        return self.fetch(register, slot)

    def constant_pool(self, register: Reg64) -> ConstantPool[RegisterOrConstant]:
        """Return the current method's ConstantPool, addressed through `register`."""
        cache = ConstantPoolCache(self.frame_constant(register, FRAME.cache))
        return ConstantPool(self.fetch(register, cache.constant_pool))

    def pool_entry(self) -> tuple[RegisterOrConstant, RegisterOrConstant]:
        """Return the two-byte operand, loaded into rdx, and the constant-pool entry at that index, in rbx."""
        index = self.unsigned_operand(rdx, 2)
        return index, self.fetch(rbx, self.constant_pool(rbx).entries.element(index))

    @phase
    def resolved_klass(self, tos: TosState) -> RegisterOrConstant:
        """Return the Klass at the operand's constant-pool index, loaded into rbx and resolved if necessary.

        Preserves the cached value of type `tos`, and clobbers rdx. Resolution has the other clobbers of
        `call_vm`.
        """
        index, klass = self.pool_entry()
        if not isinstance(klass, int):
            with self.rarely(self.equal(klass, 0), "unresolved"):
                self.push_tos(tos)
                self.call_vm(Runtime.RESOLVE_KLASS, index)
                self.mov(klass, rax)
                self.pop_tos(tos)
        return klass

    @phase
    def load_resolved_reference(self, destination: Reg64, index: RegisterOrConstant) -> None:
        """Load element `index` of the constant pool's resolved references into `destination`."""
        cache = ConstantPoolCache(self.frame_constant(destination, FRAME.cache))
        self.resolve_oop_handle(destination, cache.resolved_references)
        self.load_heap_oop(destination, Array(destination).element(OBJECT, index))

    def cache_entry(self, op: Op | None = None) -> Any:
        """Return the cache entry that the operand indexes, as a struct of this model's layout. Clobbers rcx and rdx.

        `op` is the bytecode at r13, by default this template's.
        """
        return self.entries.load_entry(self, op or self.op)

    def resolve_cache_and_index(self) -> Any:
        """Like `cache_entry`, and resolve the entry for this bytecode.

        Resolution has the clobbers of `call_vm`, so no top-of-stack value may be cached.
        """
        return self.entries.resolve_entry(self)

    def patch_bytecode(self, new: Op) -> None:
        """Overwrite the opcode at r13 with `new`, unless -XX:-RewriteBytecodes is set."""
        if self.generation.options.rewrite_bytecodes:
            with self.phase("patch_bytecode"):
                self.mov(byte(r13).named("this opcode"), new)

    # Dispatch and control flow

    def advance_within_pair(self, first: Op) -> None:
        """Advance r13 past `first` in a fused pair, so that an exception in the second half has the right bci."""
        self.add(r13, first.length)
        self._advanced = first.length

    @phase
    def dispatch_next(self, state: TosState, step: int = 0, table: Mem = VM_GLOBALS.active_table) -> None:
        """Advance r13 by `step`, and jump through `table` to that bytecode's entry for `state`.

        The opcode is loaded into rbx. Every template ends this way: there is no central dispatch loop.
        """
        self.movzx(ebx, byte(r13 + step).named("next opcode"))
        if step:
            self.add(r13, step)
        self.jmp(get_table_row(table, state).element(rbx))

    def dispatch_epilog(self) -> None:
        """Dispatch to the bytecode after this one, in the state `tos_out` that `transition` declared."""
        length = self.op.wide_length if self.is_wide else self.op.length
        self.dispatch_next(self.tos_out, length - self._advanced)

    def throw_exception(self) -> None:
        """Throw the exception object in rax."""
        self.jmp(self.entry(Stub.THROW_EXCEPTION))

    def dispatch_wide(self) -> None:
        """Jump to the wide entry of the opcode that follows the `wide` prefix at r13. Clobbers rbx."""
        self.unsigned_operand(rbx, 1)
        self.jmp(VM_GLOBALS.wentry_point.element(rbx))

    @phase
    def poll(self) -> None:
        """Decrement the countdown to the next check for signals and thread switches.

        When it expires, jump to the poll stub, which does not return but continues at the bytecode at r13. The
        state must be VTOS.
        """
        self.sub(THREAD.poll_countdown, 1)
        self.jcc(Cond.NEGATIVE, self.entry(Stub.POLL))

    @phase
    def branch(self) -> None:
        """Like `branch_by`, with the offset in the bytecode's operand. Clobbers rdx."""
        self.load_signed_operand(rdx, self.op.format.count("o"))
        self.branch_by(rdx)

    def branch_by(self, offset: Reg64) -> None:
        """Add `offset` to r13, poll if the branch is backward, and dispatch. The state must be VTOS."""
        self.add(r13, offset)
        self.cmp(offset, 0)
        with self.when(Cond.LESS_EQUAL):
            self.poll()
        self.dispatch_next(VTOS)

    def branch_if(self, condition: Cond) -> None:
        """Take the branch in the bytecode's operand if `condition` holds, and otherwise fall through."""
        not_taken = Label("not taken")
        self.jcc(~condition, not_taken)
        self.branch()
        self.bind(not_taken)

    def load_code_base(self, destination: Reg64) -> None:
        """Load the address of bci 0 of the current method into `destination`."""
        self.mov(destination, FRAME.method)
        self.mov(destination, Method(destination).const_method)
        self.lea(destination, ConstMethod(destination).code)

    def load_next_bci(self, destination: Reg64) -> None:
        """Load the bci of the next bytecode into `destination`. Clobbers r10."""
        self.load_code_base(r10)
        self.lea(destination, r13 + self.op.length)
        self.sub(destination, r10)

    def jump_to_bci(self, bci: Reg64) -> None:
        """Set r13 to the bytecode at `bci`, poll and dispatch. The state must be VTOS."""
        self.load_code_base(r13)
        self.add(r13, bci)
        self.poll()
        self.dispatch_next(VTOS)

    def restore_frame_registers(self) -> None:
        """Reload r13 and r14 from the frame."""
        self.mov(r13, FRAME.bcp)
        self.frames.load(self, r14, FRAME.locals)

    @phase
    def complete_frame(self) -> None:
        """Set r14 and the frame slots that compiled code omits, so that the interpreter can continue.

        The slots are locals, sender_sp, cache and mirror. Clobbers rbx and rcx.
        """
        method, pool = ConstMethod(rbx), ConstantPool(rbx)
        self.mov(rbx, FRAME.method)
        self.mov(rbx, Method(rbx).const_method)
        self.movzx(ecx, method.max_locals)
        self.lea(r14, FRAME.return_address.element(rcx).named("local 0"))
        self.frames.store(self, FRAME.locals, r14)
        self.movzx(r10.r32, method.size_of_parameters)
        self.sub(rcx, r10)
        self.lea(rcx, (FRAME.return_address.element(rcx) + SLOT).named("the last argument"))
        self.mov(FRAME.sender_sp, rcx)
        self.mov(rbx, method.constants)
        self.mov(rcx, pool.cache)
        self.mov(FRAME.cache, rcx)
        self.resolve_oop_handle(rcx, pool.java_mirror)
        self.mov(FRAME.mirror, rcx)

    def save_bcp(self) -> None:
        self.mov(FRAME.bcp, r13)

    def save_bytecode_position(self) -> None:
        if self.op is not Op.NOP:
            self.save_bcp()

    def load_return_address(self, result_type: RegisterOrConstant | Mem) -> None:
        """Load into rax the entry to which the callee returns. `result_type` is where the cache entry has that type."""
        state = self.entries.load_result_type(self, result_type)
        self.mov(rax, RETURN_ENTRY_TABLES.get(self.op, VM_GLOBALS.invoke_return_entry).element(state))

    @phase
    def jump_from_interpreted(self, method: RegisterOrConstant) -> None:
        """Call `method`, with the return address in rax.

        The callee receives its Method in rbx and the sender's sp in r13, which is also saved as the frame's
        last_sp.

        Stack: ..., arguments -> ..., arguments, return address
        """
        self.materialize(rbx, method)
        self.mov(r13, rsp)  # the sender's sp
        self.frames.store(self, FRAME.last_sp, rsp)
        self.push(rax)
        self.jmp(Method(rbx).from_interpreted_entry)

    def has_monitors(self) -> ConditionOrConstant:
        """Return the condition that holds if the frame has any monitor slots. Clobbers rdx."""
        return self.frames.has_monitors(self)

    def return_to_sender(self) -> None:
        """Remove the frame, restore the caller's rsp and rbp, and jump to the return address.

        Preserves the result in rax or xmm0. Clobbers rbx and rdx.
        """
        self.mov(rbx, FRAME.sender_sp)
        self.leave()
        self.pop(rdx)
        self.mov(rsp, rbx)
        self.jmp(rdx)

"""The macro assembler for compiled templates: operands are constants, and each branch target is a label."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from asm.memory import Memory
from asm.operands import Cond, Label, Mem, Named, Reg, Reg64, at
from asm.registers import eax, edi, r13, rbp, rbx, rsp
from templates.bytecodes import Op, get_switch_operands_bci
from templates.compiler.plan import Plan, Resolution, Site
from templates.compiler.stack_cache import StackCachingMasm
from templates.entry_formats.format import get_entry_kind
from templates.kinds import OBJECT, VTOS, Kind, TosState
from templates.layouts.frame import SLOT, Frame
from templates.layouts.metadata import Access, ConstantPool, ConstMethod, Method
from templates.linkage import Entry, Runtime, Stub, Throw
from templates.macro_assembler import (
    FRAME,
    THREAD,
    CallArgument,
    ConditionOrConstant,
    GeneratorContext,
    RegisterOrConstant,
)

Checkpoint = tuple[Any, ...]

_UNSIGNED_FORMATS = {1: "B", 2: "H", 4: "I", 8: "Q"}


class CompilingMasm(StackCachingMasm):
    site: Site  # the instruction being compiled

    def __init__(self, generation: GeneratorContext, memory: Memory, plan: Plan) -> None:
        super().__init__(generation)
        self._memory = memory
        self.method = Method(memory, plan.method)
        self.const_method = ConstMethod(memory, self.method.const_method)
        self.pool = ConstantPool(memory, self.const_method.constants)
        self.is_synchronized = bool(self.method.access_flags & Access.SYNCHRONIZED)
        # A cold monitorenter counts too: the frame may return to compiled code after the interpreter executes it.
        self._may_have_monitors = self.is_synchronized or plan.has_monitorenter
        self._code_base = self.const_method.address + ConstMethod.code.offset
        self._first_local = Frame.return_address.offset + SLOT * self.const_method.max_locals

        self._is_final_compilation = all(site.resolution is Resolution.RESOLVED for site in plan.sites)

        self.method_entry = Label("entry")
        self.labels: defaultdict[int, Label] = defaultdict(Label)  # by bci
        self.osr_bcis: set[int] = set()  # the bcis at which on-stack replacement can enter
        self.state = VTOS
        self.return_label: Label | None = None
        self._exception_exits: dict[Entry, Label] = {}

    def begin_site(self, site: Site) -> None:
        """Start compiling the instruction `site`."""
        self.site, self.op, self.is_wide = site, site.op, site.is_wide
        self.return_label, self._exception_exits = None, {}

    def end_site(self) -> None:
        """Emit the out-of-line exception exits that the template used. Each sets r13, which only they need."""
        for entry, label in self._exception_exits.items():
            with self.out_of_line(label):
                self.load_bcp(self.site.bci)
                self.jmp(super().entry(entry))

    def start_codelet(self) -> None:
        """Clear the recorded instructions, to continue in a new codelet."""
        self._items, self._out_of_line, self._hot_entries = [], [], []

    def create_checkpoint(self) -> Checkpoint:
        """Return the current state, for `roll_back`."""
        # The last instruction is saved too, since a pop may delete it.
        last = self._items[-1:]
        return (
            self._items,
            len(self._items),
            last,
            self._out_of_line,
            len(self._out_of_line),
            self._phases,
            list(self.cached_values),
            self.state,
        )

    def roll_back(self, checkpoint: Checkpoint) -> None:
        """Discard everything emitted since `checkpoint`, and turn stack caching off."""
        (
            self._items,
            count,
            last,
            self._out_of_line,
            out_of_line_count,
            self._phases,
            self.cached_values,
            self.state,
        ) = checkpoint
        self._items[count - len(last) :] = last
        del self._out_of_line[out_of_line_count:]
        self.is_caching = False

    def get_bcp(self, bci: int) -> int:
        return Named(self._code_base + bci, f"bci {bci}")

    def load_bcp(self, bci: int) -> None:
        self.mov(r13.r32, self.get_bcp(bci))

    def entry(self, entry: Entry) -> Label:
        if isinstance(entry, Throw) or entry is Stub.THROW_EXCEPTION:
            return self._exception_exits.setdefault(entry, Label(super().entry(entry).name))
        return super().entry(entry)

    @contextmanager
    def discard_instructions(self) -> Iterator[None]:
        saved_state = dict(self._exception_exits), list(self.cached_values)
        with super().discard_instructions():
            yield
        self._exception_exits, self.cached_values = saved_state

    def call_vm(self, function: Runtime, *arguments: CallArgument) -> None:
        self.save_bcp()
        self.call_vm_leaf(function, *arguments)

    def null_check(self, obj: Reg64) -> None:
        if not self.site.object_is_non_null:
            super().null_check(obj)

    def save_bcp(self) -> None:
        self.mov(FRAME.bcp, self.get_bcp(self.site.bci))

    def transition(self, tos_in: TosState, tos_out: TosState) -> None:
        if self.state is not tos_in:
            self.push_tos(self.state)
            self.pop_tos(tos_in)
        self.state = tos_out

    def spill_operand_stack(self) -> None:
        """Spill the cached values and the top of stack to memory, which is the state at every label."""
        self.flush()
        self.transition(VTOS, VTOS)

    # Operands and metadata

    def _read_operand(self, size: int, offset: int, byteorder: str = "big", *, signed: bool = False) -> int:
        data = self._memory.read(self._code_base + self.site.bci + offset, size)
        return int.from_bytes(data, "big" if byteorder == "big" else "little", signed=signed)

    def unsigned_operand(self, destination: Reg64, size: int, offset: int = 1) -> RegisterOrConstant:
        return self._read_operand(size, offset)

    def load_signed_operand(self, destination: Reg, size: int, offset: int = 1) -> None:
        self.mov(destination, self._read_operand(size, offset, signed=True))

    def rewritten_operand(self, destination: Reg64, size: int) -> RegisterOrConstant:
        return self._read_operand(size, 1, "little")

    def load_switch_operands(self, destination: Reg64) -> None:
        self.mov(destination, self._code_base + get_switch_operands_bci(self.site.bci))

    def local(self, kind: Kind, index: int | None = None, offset: int = 1) -> Mem:
        if index is None:
            index = self._read_operand(*((2, 2) if self.is_wide else (1, offset)))
        address = rbp + self._first_local - SLOT * (index + kind.slots - 1)
        return at(address, SLOT if kind is OBJECT else kind.size).named(f"local {index}")

    def fetch(self, register: Reg64, source: Mem) -> RegisterOrConstant:
        if source.base or source.index or self.site.resolution is not Resolution.RESOLVED:
            return super().fetch(register, source)
        value: int = self._memory.views[_UNSIGNED_FORMATS[source.size]][source.displacement // source.size]
        return Named(value, source.name)

    def frame_constant(self, register: Reg64, slot: Mem) -> RegisterOrConstant:
        return self.method.address if slot == FRAME.method else self.pool.cache

    def cache_entry(self, op: Op | None = None) -> Any:
        entry_format, operand = self.strategies.entries, self._code_base + self.site.bci + 1
        array = entry_format.ENTRY_TYPES[get_entry_kind(self.op)]
        index = entry_format.decode_operand(self.op, self._memory.read(operand, self.op.length - 1))
        return array.LAYOUT(entry_format.get_entry(self._memory, self.pool.cache, array, index).address)

    def resolve_cache_and_index(self) -> Any:
        if self.site.resolution is Resolution.RESOLVED:
            return self.cache_entry()
        return super().resolve_cache_and_index()

    def patch_bytecode(self, new: Op) -> None:
        """Emit nothing: only the interpreter rewrites bytecodes."""

    # Control

    def poll_at(self, bci: int, loop_size: int = 0) -> None:
        """Poll before `bci`, the head of a loop of `loop_size` bytes or, if that is 0, a method or handler entry.

        When the countdown expires, the poll stub receives the address to continue at in rax, and the size in
        edi.
        """
        self.osr_bcis.add(bci)
        self.sub(THREAD.poll_countdown, 1)
        with self.rarely(Cond.NEGATIVE, "poll"):
            self.load_bcp(bci)
            self.mov(eax, self.labels[bci])
            self.mov(edi, loop_size or self.const_method.code_size)
            self.jmp(self.entry(Stub.POLL_FROM_COMPILED))

    def jump_to_target(self, target: int) -> None:
        """Spill the cached values and jump to the bci `target`, polling if the jump is backward."""
        self.flush()
        if target <= self.site.bci:
            self.poll_at(target, self.site.bci - target + 1)
        self.jmp(self.labels[target])

    def branch(self) -> None:
        self.jump_to_target(*self.site.targets)

    def branch_if(self, condition: Cond) -> None:
        self.flush()
        (target,) = self.site.targets
        if target > self.site.bci:
            self.jcc(condition, self.labels[target])
        else:
            super().branch_if(condition)

    def branch_by(self, offset: Reg64) -> None:
        self.flush()
        self._emit_binary_search(offset, sorted(set(self.site.targets)))

    def _emit_binary_search(self, offset: Reg64, targets: list[int]) -> None:
        """Emit a binary search for the branch `offset` among the sorted bcis `targets`.

        Direct jumps are much cheaper than the indirect jump of a jump table.
        """
        while len(targets) > 1:
            lower, targets = targets[: len(targets) // 2], targets[len(targets) // 2 :]
            self.cmp(offset, targets[0] - self.site.bci)
            with self.when(Cond.LESS):
                self._emit_binary_search(offset, lower)
        self.jump_to_target(targets[0])

    def load_return_address(self, result_type: RegisterOrConstant | Mem) -> None:
        """Emit nothing: `jump_from_interpreted` pushes a label as the return address."""

    def jump_from_interpreted(self, method: RegisterOrConstant) -> None:
        self.return_label = self.return_label or Label("return")
        self.flush()
        self.materialize(rbx, method)
        self.mov(r13, rsp)
        self.push(self.return_label)
        is_recursive = method == self.method.address and self._is_final_compilation
        self.jmp(self.method_entry if is_recursive else Method(rbx).from_interpreted_entry)

    def emit_return_entry(self) -> None:
        """Emit the entry to which the callee returns, which resets rsp to remove the arguments.

        The stack depth after a call is a compile-time constant, so last_sp is not needed.
        """
        assert self.return_label
        self.bind(self.return_label, hot=True)
        depth = SLOT * self.site.depth_below_result
        if self._may_have_monitors:
            self.frames.load(self, rsp, FRAME.monitor_block_top)
            self.sub(rsp, depth)
        else:
            self.lea(rsp, FRAME.monitor_block_top - depth)
        self.state = self.site.result

    def has_monitors(self) -> ConditionOrConstant:
        return self.is_synchronized or (self._may_have_monitors and super().has_monitors())

    def return_to_sender(self) -> None:
        self.cached_values = []
        self.leave()
        self.jmp(at(rsp, SLOT).named("return address"))  # every return entry resets rsp

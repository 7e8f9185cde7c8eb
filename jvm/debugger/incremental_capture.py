"""Snapshots for a long trace, which describe again only what the last step can have changed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache

from asm.cpu import Registers
from asm.operands import Mem
from jvm.debugger.addresses import AddressDescriber
from jvm.debugger.capture import Capture
from jvm.debugger.code_map import CodeMap, LocatedInstruction
from jvm.debugger.machine import Halt, Machine
from jvm.debugger.snapshot import Frame, Slot, Snapshot
from jvm.debugger.source_files import SourceFiles
from jvm.debugger.template_state import TemplateState, compute_effective_address, get_tos_register
from jvm.runtime.frames import JavaFrame
from jvm.runtime.threads import JavaThread
from templates.address_map import STACKS
from templates.bytecodes import Op
from templates.layouts import frame as layout
lazy from jvm.vm import VM

_READ_ONLY_MNEMONICS = {"cmp", "test", "push", "jmp", "call"}  # these only read their first operand
_SIMPLE_OPS = {
    *range(Op.NOP, Op.LDC),
    *range(Op.ILOAD, Op.IASTORE),
    *range(Op.POP, Op.IRETURN),
    Op.ARRAYLENGTH,
}
# Bytecodes that write only to their frame. That includes a resolved getfield, which the fast forms are.
_FRAME_LOCAL_OPS = {op for op in Op if op.java_code in _SIMPLE_OPS or op.java_code is Op.GETFIELD}
_FRAME_LOCAL_OPS.remove(Op.GETFIELD)


class _CachingAddressDescriber(AddressDescriber):
    def __init__(self, vm: VM) -> None:
        super().__init__(vm)
        self.clear_cache()

    def clear_cache(self) -> None:
        self._value_texts: dict[tuple[str, int], str] = {}
        self._address_texts: dict[int, str] = {}
        self._contents_texts: dict[int, str] = {}

    def describe_contents(self, reference: int) -> str:
        if (text := self._contents_texts.get(reference)) is None:
            text = self._contents_texts[reference] = super().describe_contents(reference)
        return text

    def describe_value(self, type_: str, bits: int) -> str:
        if (text := self._value_texts.get((type_, bits))) is None:
            text = self._value_texts[type_, bits] = super().describe_value(type_, bits)
        return text

    def describe_address(self, address: int) -> str:
        if (text := self._address_texts.get(address)) is None:
            text = self._address_texts[address] = super().describe_address(address)
        return text


class IncrementalCapture(Capture):
    """Must take a snapshot after every move, since it decides from the last move what to keep cached."""

    def __init__(self, machine: Machine, code: CodeMap, sources: SourceFiles) -> None:
        self._caching_addresses = _CachingAddressDescriber(machine.vm)
        super().__init__(machine, code, self._caching_addresses, sources)
        self.memory_version = 0  # changes whenever an object or metadata may have changed
        self._run_count = self._collection_count = 0
        self._find_store_target: Callable[[int], Mem | None] = cache(lambda rip: _get_store_target(code[rip]))
        self._previous_state: tuple[Registers, Halt] = {}, Halt.PYTHON
        self._previous_frame: Frame | None = None
        self._clear_caches()

    def _clear_caches(self) -> None:
        self.memory_version += 1
        self._caching_addresses.clear_cache()
        self._fixed_slots: dict[tuple[int, bytes], tuple[Slot, ...]] = {}
        self._frame_key: object = None
        self._thread_names: dict[JavaThread, str] = {}

    def take_snapshot(self, template_state: TemplateState, max_frame_count: int) -> Snapshot:
        if self._machine.halt is not Halt.EXIT and self._may_have_written_outside_stack():
            self._clear_caches()
        snapshot = super().take_snapshot(template_state, max_frame_count)
        self._previous_frame = snapshot.frame
        return snapshot

    def _may_have_written_outside_stack(self) -> bool:
        """Return whether the last move can have written to anything but the stack."""
        machine, (before, halt) = self._machine, self._previous_state
        collection_count = self._vm.collected_heap.collector.count
        run_count, has_collected = (
            machine.run_count - self._run_count,
            collection_count != self._collection_count,
        )
        self._run_count, self._collection_count = machine.run_count, collection_count
        self._previous_state = machine.registers, machine.halt
        if not before or not machine.registers or has_collected:
            return True
        if run_count:
            is_one_bytecode = (
                run_count == 1 and halt is Halt.BYTECODE and machine.registers["rbp"] == before["rbp"]
            )
            return not (is_one_bytecode and before["rbx"] in _FRAME_LOCAL_OPS)
        target = self._find_store_target(before["rip"])
        return target is not None and not STACKS.contains(compute_effective_address(target, before))

    def format_thread_name(self, thread: JavaThread) -> str:
        if thread not in self._thread_names:
            self._thread_names[thread] = super().format_thread_name(thread)
        return self._thread_names[thread]

    def capture_frame(self, frame: JavaFrame, registers: Registers, template_state: TemplateState) -> Frame:
        """Reuse the previous Frame if possible, since most instructions change only a register."""
        key, previous, state = None, self._previous_frame, template_state
        if previous and registers and previous.fp == state.fp == registers["rbp"]:
            frame_id, sp = self._machine.frame_ids.get_id(frame.fp), registers["rsp"]
            end = max(slot.address or 0 for slot in (*previous.locals[:1], previous.fixed[0])) + layout.SLOT
            cached_top = state.cached and registers[get_tos_register(state.cached)]
            stage = state.bci, state.in_memory, state.cached, state.is_done
            key = frame_id, stage, cached_top, self._vm.memory.read(sp, max(end - sp, 0))
            if key == self._frame_key:
                return previous
        self._frame_key = key
        return super().capture_frame(frame, registers, template_state)

    def capture_fixed_slots(self, frame: JavaFrame) -> Iterator[Slot]:
        start, end = (frame.monitor_block_top, frame.fp + layout.Frame.return_address.offset + layout.SLOT)
        key = frame.fp, self._vm.memory.read(start, end - start)
        if key not in self._fixed_slots:
            self._fixed_slots[key] = tuple(super().capture_fixed_slots(frame))
        return iter(self._fixed_slots[key])


def _get_store_target(located: LocatedInstruction) -> Mem | None:
    """Return the memory operand that the instruction `located` writes, or None."""
    mnemonic, operands = located.instruction.mnemonic, located.instruction.operands
    if mnemonic.startswith("rep"):
        return Mem()  # its target is implicit, so it counts as outside the stack
    is_store = operands and mnemonic not in _READ_ONLY_MNEMONICS
    return operands[0] if is_store and isinstance(operands[0], Mem) else None

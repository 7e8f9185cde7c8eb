"""What the debugger says about values and addresses that belong to an object's header or to its lock."""

from __future__ import annotations

from asm.operands import Mem, Named, Operand
from jvm.inspect.heap.spaces import is_in_from_space
from jvm.inspect.metadata import describe_mark, describe_object
from jvm.inspect.text import format_count
from templates.address_map import HEAP, STACKS
from templates.collector.g1.state import SELF_FORWARDED
from templates.header_masm import KLASS_BITS, UPPER_MARK_NAME
from templates.layouts.frame import BasicObjectLock
from templates.layouts.headers import Mark, Oop
from templates.layouts.locks import LOCK_STACK_START, BasicLock, LockStack
from templates.locking_modes.legacy import UNUSED_MARK
from templates.strategies import LockingMode
lazy from asm.memory import Memory
lazy from jvm.vm import VM

MARK_SUBJECT = "mark word"

_DISPLACED_HEADER = BasicObjectLock.displaced_header


def describe_header_result(
    vm: VM, mnemonic: str, source: Operand | None, subject: str, bits: int
) -> tuple[str, str] | None:
    """Return the text and the subject for `bits`, the result of the instruction `mnemonic` with `source`.

    `subject` is that of the destination register's previous value. Return None if no header is involved.
    """
    name = source.name if isinstance(source, Mem | Named) else ""
    is_changed_mark = subject == MARK_SUBJECT and mnemonic == "xor"  # a fast lock or unlock
    if name == Oop.mark.qualified_name or is_changed_mark:
        return f"{bits:#x}, mark word: {describe_mark(vm, bits)}", MARK_SUBJECT
    if name == _DISPLACED_HEADER.qualified_name:
        return f"{bits:#x}, {_describe_displaced_header(vm, bits)}", ""
    if name == UPPER_MARK_NAME:
        return f"{bits:#x}, the klass bits and the top of the hash", ""
    if source is KLASS_BITS and (klass := vm.klass_at.get(bits)):
        return f"Klass {klass.external_name}", ""
    if name == LockStack.top.qualified_name:
        return f"{bits}, {name}: {format_count((bits - LOCK_STACK_START) // 8, 'lock')} on the stack", ""
    return None


def describe_mark_store(vm: VM, target: Mem, address: int) -> str:
    """Describe the store that has just changed `target`, at `address`. Return "" unless that is a whole mark word."""
    if target.name != Oop.mark.qualified_name or target.size != Oop.mark.size:
        return ""
    return f"Wrote the mark word at {address:#x}: {describe_mark(vm, vm.memory.u64[address >> 3])}."


def describe_monitor_address(vm: VM, address: int) -> str:
    """Describe `address` if it is that of an ObjectMonitor, and else return ""."""
    monitor = next((each for each in vm.monitors.list_monitors() if each.struct.address == address), None)
    return (
        f"ObjectMonitor of {describe_object(vm, monitor.object.address, with_elements=False)}"
        if monitor
        else ""
    )


def describe_basic_lock(vm: VM, lock: BasicObjectLock[Memory]) -> tuple[str, str]:
    """Return the name that the first word of the frame's monitor `lock` has in this locking mode, and its meaning."""
    strategies = vm.strategies
    if strategies.locking_mode is LockingMode.LEGACY:
        text = _describe_displaced_header(vm, lock.displaced_header) if lock.obj else "unused"
        return _DISPLACED_HEADER.name, text
    if strategies.uses_monitor_table:
        cache = BasicLock.object_monitor_cache
        return cache.name, (lock.obj and describe_monitor_address(vm, lock.displaced_header)) or "empty"
    return "lock", "unused in this locking mode"


def _describe_displaced_header(vm: VM, bits: int) -> str:
    if bits == UNUSED_MARK:
        return "the monitor has the mark word"
    return f"saved: {describe_mark(vm, bits)}" if bits else "a recursive lock saves nothing"


def has_plausible_mark(vm: VM, address: int) -> bool:
    """Return whether the word at `address` can be an object's mark word. That helps to find the start of an object."""
    mark = vm.memory.u64[address >> 3]
    state, strategies = mark & Mark.LOCK_MASK, vm.strategies
    if state == Mark.FORWARDED:
        return is_in_from_space(vm, address) and HEAP.contains(vm.header.decode_forwardee(mark))
    mark &= ~SELF_FORWARDED if is_in_from_space(vm, address) else -1
    is_pointer = (
        not strategies.uses_monitor_table
        if state == Mark.MONITOR
        else state != Mark.UNLOCKED and strategies.locking_mode is not LockingMode.LIGHTWEIGHT
    )
    return mark >= STACKS.start if is_pointer else not mark & vm.header.unused_mark_bits

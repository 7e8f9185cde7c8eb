"""Machine code that traps only at the writes that a watchpoint selects, so that all others cost a few instructions.

A store filter runs before the template of a store bytecode. It hashes the store's target, and traps if that hash is
marked. Python then checks the target exactly, so a collision costs only time.

Intrinsics and natives write without a store bytecode, but each of them returns to a return entry. There, the return
check compares the watched memory with its last known value.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from asm.assembler import Assembler
from asm.code_cache import CodeCache
from asm.memory import K, M
from asm.operands import Cond, Label, Mem, Reg, byte, dword, qword
from asm.registers import al, ebp, ebx, r13, rax, rbp, rbx, rcx, rsp
from jvm.debugger.traps import DYNAMIC_SITE_BCP, DYNAMIC_SITE_FP, DYNAMIC_SITE_OPCODE, FILTER_CODE, Traps
from templates.address_map import WATCH_STATE
from templates.bytecodes import BREAKPOINT, Op
from templates.interp_masm import get_table_row
from templates.kinds import VTOS, TosState
from templates.layouts.frame import SLOT
from templates.layouts.thread import VM_GLOBALS, Globals
lazy from jvm.vm import VM

_SAVED_RAX, _SAVED_RCX = WATCH_STATE.start, WATCH_STATE.start + 8
_CELLS = (
    WATCH_STATE.start + 5 * M
)  # the address of a word, a mask and the expected bits; a zero address ends them
_CELL = struct.Struct("<3Q")
_RETURN_TABLE = WATCH_STATE.start + 32 * K  # the return check of each state, 256 times
_MARKS, _HASH_MASK, _HASH_MULTIPLIER = WATCH_STATE.start + 64 * K, 4 * M - 1, 0x2545_F491
_ROW_SIZE = 256 * 8
_INDEXED_JUMP = bytes.fromhex("ff24dd")  # jmp [rbx * 8 + disp32]


class StoreForm(Enum):
    """A group of store bytecodes, and the two numbers that make up the key of their target."""

    FIELD = auto()  # the receiver and the bcp
    ELEMENT = auto()  # the array and the index
    LOCAL = auto()  # rbp and the bcp


class StoreKey(NamedTuple):
    form: StoreForm
    base: int
    selector: int


class WatchedCell(NamedTuple):
    address: int
    size: int
    bits: int  # as stored in memory


ELEMENT_STORES = range(Op.IASTORE, Op.SASTORE + 1)


def _classify_store(op: Op) -> tuple[StoreForm, tuple[int, ...]] | None:
    """Return the form of `op` and the numbers of slots that its value can have, or None if it is no such store."""
    if op.java_code is Op.PUTFIELD:
        return StoreForm.FIELD, (1, 2)
    if op in ELEMENT_STORES:
        return StoreForm.ELEMENT, (2,) if op in (Op.LASTORE, Op.DASTORE) else (1,)
    if Op.ISTORE <= op <= Op.ASTORE_3 or op in (Op.IINC, Op.WIDE):
        return StoreForm.LOCAL, (0,)
    return None


def _save_state(a: Assembler) -> None:
    """Save rax, and then the flags in ax. This is much faster than pushfq."""
    a.mov(qword(_SAVED_RAX), rax)
    a.emit("lahf")
    a.setcc(Cond.OVERFLOW, al)


def _restore_state(a: Assembler) -> None:
    """Restore the flags and rax, and load the opcode into ebx as dispatch has left it."""
    a.add(al, 0x7F)  # overflows if al is 1
    a.emit("sahf")
    a.mov(rax, qword(_SAVED_RAX))
    a.movzx(ebx, byte(r13))


def _generate_store_filter(
    a: Assembler, state: TosState, form: StoreForm, depths: Sequence[int], trap: Label
) -> Label:
    """Generate the filter for `form` in `state`. `depths` are the possible numbers of slots above its target."""
    entry = a.here("store filter", hot=True)
    _save_state(a)
    for depth in depths:
        top = dword(rsp + SLOT * depth)
        operands: dict[StoreForm, tuple[Reg | Mem, Reg | Mem]] = {
            StoreForm.FIELD: (top, r13.r32),
            StoreForm.ELEMENT: (dword(rsp + SLOT * (depth + 1)), top),
            StoreForm.LOCAL: (ebp, r13.r32),
        }
        base, selector = operands[form]
        a.emit("imul", ebx, selector, _HASH_MULTIPLIER)
        a.add(ebx, base)
        a.and_(ebx, _HASH_MASK)
        a.jump_if(byte(rbx + _MARKS), Cond.NOT_EQUAL, 0, trap)
    _restore_state(a)
    a.jmp(get_table_row(VM_GLOBALS.normal_table, state).element(rbx))
    return entry


def _generate_return_check(a: Assembler, state: TosState) -> Label:
    """Generate the code that makes the next bytecode a site if a watched cell has changed, and dispatches in `state`.

    Trapping at once would skip the scheduler's overlay, and so change the order of threads.
    """
    entry, changed, dispatch = a.here("return check", hot=True), Label("changed"), Label("dispatch")
    _save_state(a)
    a.mov(qword(_SAVED_RCX), rcx)
    a.mov(ebx, _CELLS)
    next_cell = a.here("next cell")
    a.mov(rcx, qword(rbx))
    a.mov(rcx, qword(rcx))
    a.and_(rcx, qword(rbx + 8))
    a.cmp(rcx, qword(rbx + 16))
    a.jcc(Cond.NOT_EQUAL, changed)
    a.add(ebx, _CELL.size)
    a.jump_if(qword(rbx), Cond.NOT_EQUAL, 0, next_cell)
    a.bind(dispatch)
    a.mov(rcx, qword(_SAVED_RCX))
    _restore_state(a)
    a.jmp(get_table_row(VM_GLOBALS.active_table, state).element(rbx))

    a.bind(changed)
    a.jump_if(qword(DYNAMIC_SITE_BCP), Cond.NOT_EQUAL, 0, dispatch)
    a.movzx(ebx, byte(r13))
    for address, register in ((DYNAMIC_SITE_BCP, r13), (DYNAMIC_SITE_OPCODE, rbx), (DYNAMIC_SITE_FP, rbp)):
        a.mov(qword(address), register)
    a.mov(byte(r13), BREAKPOINT)
    a.jmp(dispatch)
    return entry


class StoreFilters:
    """The filters of one VM. They have no effect until `select` gives them something to watch."""

    def __init__(self, vm: VM, traps: Traps) -> None:
        self._vm, self._traps = vm, traps
        vm.memory.commit(WATCH_STATE.start, WATCH_STATE.size)
        self._marked_hashes: set[int] = set()
        self._forms: set[StoreForm] = set()

        a, code = Assembler(), CodeCache(FILTER_CODE)
        stores = {op: store for op in Op if (store := _classify_store(op))}
        filters: dict[tuple[StoreForm, int], Label] = {}  # also by index in a dispatch table
        return_checks: dict[TosState, Label] = {}
        for state in {state.widened: None for state in TosState}:
            trap = a.here("trap")
            _restore_state(a)
            a.jmp(Label("site", traps.get_site_stub(state)))
            return_checks[state] = _generate_return_check(a, state)
            for form, depths in dict.fromkeys(stores.values()):
                entry = _generate_store_filter(a, state, form, depths if state is VTOS else (0,), trap)
                filters |= {(form, 256 * state + op): entry for op in stores if stores[op] == (form, depths)}
        code.install([a.finish("store filters")])
        vm.cpu.patch_code(code.start, bytes(code.build_image()))
        self._filters = {key: label.address for key, label in filters.items()}
        for state, label in return_checks.items():
            vm.memory.write(_RETURN_TABLE + _ROW_SIZE * state, struct.pack("<Q", label.address) * 256)
        self._return_patches = dict(self._find_return_patches(return_checks))

    def _find_return_patches(self, states: Iterable[TosState]) -> Iterator[tuple[int, bytes]]:
        """Yield the address and new bytes that make the dispatch of each return entry use _RETURN_TABLE."""
        vm = self._vm
        codelet = vm.interpreter.code.codelet_at(vm.globals.get_table(Globals.invoke_return_entry)[VTOS])
        assert codelet
        code = vm.memory.read(codelet.start, codelet.end - codelet.start)
        for state in states:
            row = get_table_row(VM_GLOBALS.active_table, state).displacement
            jump, offset = _INDEXED_JUMP + struct.pack("<I", row), 0
            while (start := code.find(jump, offset)) >= 0:
                offset = start + len(_INDEXED_JUMP)
                yield codelet.start + offset, struct.pack("<I", _RETURN_TABLE + _ROW_SIZE * state)

    def select(self, keys: Sequence[StoreKey], cells: Sequence[WatchedCell]) -> None:
        """Trap at the stores in `keys`, and after a call that has changed one of `cells`.

        This takes effect at once, even while the program runs.
        """
        memory = self._vm.memory
        hashes = {(key.base + key.selector * _HASH_MULTIPLIER) & _HASH_MASK for key in keys}
        for changed_hash in hashes ^ self._marked_hashes:
            memory.u8[_MARKS + changed_hash] = changed_hash in hashes
        self._marked_hashes = hashes
        if (forms := {key.form for key in keys}) != self._forms:
            self._forms = forms
            self._traps.set_filters(
                {index: stub for (form, index), stub in self._filters.items() if form in forms}
            )

        records = []
        for address, size, bits in cells:
            shift = 8 * (address % 8)
            records.append(_CELL.pack(address & -8, ((1 << 8 * size) - 1) << shift, bits << shift))
        memory.write(_CELLS, (b"".join(records) or _CELL.pack(_CELLS, 0, 0)) + bytes(8))
        self._traps.set_code_patches(self._return_patches if cells else {})

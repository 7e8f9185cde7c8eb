"""Three ways to make running code trap. They are inserted only while it runs, so no view ever sees them.

a site      has the `breakpoint` bytecode instead of its opcode; all other code runs at full speed
a window    sends dispatch through a filter, which traps in the marked methods of some frames
an address  has an int3 instead of its instruction's first byte
"""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from asm.assembler import Assembler
from asm.code_cache import CodeCache
from asm.cpu import INT3
from asm.memory import ADDRESS_SPACE, CODE, K, M
from asm.operands import Cond, Label, byte, qword
from asm.registers import ebx, r13, rbp, rbx, rsp
from jvm.oops.method import Method
from templates.address_map import METASPACE
from templates.bytecodes import BREAKPOINT
from templates.kinds import TosState
from templates.layouts.frame import SLOT
lazy from jvm.vm import VM

# Nothing is compiled under the debugger, so the far end of the code region is free.
_STUBS = CODE.end - 32 * M
_LOWEST_FP, _HIGHEST_FP = _STUBS + 1 * M, _STUBS + 1 * M + 8
_SAVED_FLAGS = _HIGHEST_FP + 8
# A site that a filter has made while the program runs: its bcp or 0, the original opcode, and rbp at that time.
DYNAMIC_SITE_BCP, DYNAMIC_SITE_OPCODE, DYNAMIC_SITE_FP = range(_SAVED_FLAGS + 8, _SAVED_FLAGS + 32, 8)
FILTER_CODE = _STUBS + 512 * K  # for the watchpoints' filters
_FILTERED_TABLE = _STUBS + 1 * M + 64 * K  # the normal dispatch table, with those filters
# One mark for every 32 bytes of metaspace. A ConstMethod's header is longer, so no two methods share one.
_MARK_SHIFT = 5
_MARKS = _STUBS + 2 * M - (METASPACE.start >> _MARK_SHIFT)


class TrapWindow(NamedTuple):
    """The frames in which every bytecode traps. Stacks do not overlap, so a range of rbp also selects the thread."""

    lowest_fp: int = 0
    highest_fp: int = ADDRESS_SPACE.end
    only_marked: bool = True

    def contains_frame(self, fp: int) -> bool:
        return self.lowest_fp <= fp <= self.highest_fp


EVERYWHERE = TrapWindow(only_marked=False)


class _Stubs(NamedTuple):
    marked: Label
    any_method: Label
    site: Label
    trap: Label


def _save_flags(a: Assembler) -> None:
    """Store rflags at _SAVED_FLAGS. Clobbers rbx, but not the word below rsp, of which a float's slot keeps half."""
    a.mov(rbx, qword(rsp - SLOT))
    a.emit("pushfq")
    a.emit("pop", qword(_SAVED_FLAGS))
    a.mov(qword(rsp - SLOT), rbx)


def _generate_stubs(a: Assembler, state: TosState) -> _Stubs:
    """Generate the stubs for `state`.

    They run between two templates, so they preserve every register. The flags matter only at a trap.
    """
    marked, continue_dispatch, check_frame = (
        a.here("marked methods", hot=True),
        Label("continue"),
        Label("check the frame"),
    )
    _save_flags(a)
    a.mov(rbx, r13)
    a.shr(rbx, _MARK_SHIFT)
    a.jump_if(byte(rbx + _MARKS), Cond.NOT_EQUAL, 0, check_frame)
    a.bind(continue_dispatch)
    a.movzx(ebx, byte(r13))
    a.jmp(qword(_FILTERED_TABLE).element(256 * state).element(rbx))

    any_method = a.here("any method")
    _save_flags(a)
    a.bind(check_frame)
    a.jump_if(rbp, Cond.BELOW, qword(_LOWEST_FP), continue_dispatch)
    a.jump_if(rbp, Cond.ABOVE, qword(_HIGHEST_FP), continue_dispatch)
    trap = a.here("trap")
    a.emit("int3")

    site = a.here("site")
    _save_flags(a)
    a.jmp(trap)
    return _Stubs(marked, any_method, site, trap)


class Traps:
    def __init__(self, vm: VM) -> None:
        self._vm = vm
        self.sites: dict[int, Method] = {}  # by bcp
        self.addresses: set[int] = set()
        self._sites_by_method: dict[Method, list[int]] = {}
        self._opcodes: dict[int, tuple[Method, int]] | None = (
            None  # the original opcodes, while the sites are patched
        )
        self._original_code: dict[int, bytes] = {}  # by address, while the code is patched
        self._code_patches: Mapping[int, bytes] = {}
        self._window: TrapWindow | None = None
        self.dynamic_site: tuple[int, int] | None = None  # the rbp and bcp of the last run's
        self.traps_next_bytecode = False  # in the next run only, whatever its window

        a, code = Assembler(), CodeCache(_STUBS)
        stubs = {state: _generate_stubs(a, state) for state in TosState}
        code.install([a.finish("debugger")])
        vm.memory.write(code.start, code.build_image())
        self.state_at_trap = {stub.trap.address: state.widened for state, stub in stubs.items()}

        self._dispatch = vm.probes.dispatch
        self._idle_table = self._dispatch.create_normal_table()
        # What the base table holds for no window, and for the two kinds of window.
        self._tables = {kind: array("Q", self._idle_table) for kind in (None, True, False)}
        for state, stub in stubs.items():
            row = slice(256 * state, 256 * (state + 1))
            self._tables[True][row] = array("Q", [stub.marked.address] * 256)
            self._tables[False][row] = array("Q", [stub.any_method.address] * 256)
            for table in self._tables.values():
                table[row.start + BREAKPOINT] = stub.site.address
        self._unfiltered_table = self._tables[None]
        self.set_filters({})

    def get_site_stub(self, state: TosState) -> int:
        """Return the address of the code that traps at the bytecode which is being dispatched in `state`."""
        return self._unfiltered_table[256 * state + BREAKPOINT]

    def set_filters(self, filters: Mapping[int, int]) -> None:
        """Dispatch through `filters`, which maps an index in the dispatch table to code that may trap."""
        table = self._tables[None] = array("Q", self._unfiltered_table)
        for index, address in filters.items():
            table[index] = address
        self._vm.memory.write(_FILTERED_TABLE, table.tobytes())
        if self._opcodes is not None:
            self.set_window(self._window)

    def set_code_patches(self, patches: Mapping[int, bytes]) -> None:
        """Apply `patches`, which maps an address to its new bytes, whenever the program runs."""
        self._code_patches = patches
        if self._opcodes is not None:
            self._patch_code(patches)

    def _patch_code(self, patches: Mapping[int, bytes]) -> None:
        for address, code in patches.items():
            if address not in self._original_code:
                self._original_code[address] = self._vm.memory.read(address, len(code))
                self._vm.cpu.patch_code(address, code)

    @property
    def flags_at_trap(self) -> int:
        """rflags as the last template left it, before a stub changed it."""
        return self._vm.memory.u64[_SAVED_FLAGS >> 3]

    def mark_method(self, method: Method, is_marked: bool) -> None:
        """Set whether `method` traps in a window that has `only_marked`."""
        code = method.const_method
        first, last = code.code_base >> _MARK_SHIFT, (code.code_base + code.code_size) >> _MARK_SHIFT
        self._vm.memory.fill(_MARKS + first, last - first + 1, is_marked)

    def set_sites(self, method: Method, bcis: Iterable[int]) -> None:
        """Replace the sites of `method` with `bcis`. If the program is running, they are patched immediately."""
        for bcp in self._sites_by_method.pop(method, ()):
            if self.sites.get(bcp) is method:
                del self.sites[bcp]
        if bcps := [method.const_method.code_base + bci for bci in bcis]:
            self._sites_by_method[method] = bcps
            self.sites.update(dict.fromkeys(bcps, method))
            self._patch_sites(bcps)

    def insert(self, window: TrapWindow | None, *, with_sites: bool) -> None:
        """Insert the traps of `window` and of the addresses, and those of the sites if `with_sites` is true."""
        self.set_window(EVERYWHERE if self.traps_next_bytecode else window)
        self.traps_next_bytecode = False
        if with_sites:
            self._opcodes = {}
            self._patch_sites(self.sites)
        self._patch_code({**self._code_patches, **dict.fromkeys(self.addresses, bytes([INT3]))})

    def set_window(self, window: TrapWindow | None) -> None:
        """Make every bytecode in `window` trap, or none if it is None."""
        self._window = window
        if window:
            u64 = self._vm.memory.u64
            u64[_LOWEST_FP >> 3], u64[_HIGHEST_FP >> 3] = window.lowest_fp, window.highest_fp
        self._dispatch.set_base(self._tables[window.only_marked if window else None])

    def _patch_sites(self, bcps: Iterable[int]) -> None:
        if self._opcodes is not None:
            u8 = self._vm.memory.u8
            for bcp in bcps:
                if self._is_loaded(method := self.sites[bcp]):
                    self._opcodes[bcp], u8[bcp] = (method, u8[bcp]), BREAKPOINT

    def remove(self) -> None:
        """Restore the dispatch table, the opcodes and the instructions."""
        self._dispatch.set_base(self._idle_table)
        memory, self.dynamic_site = self._vm.memory, None
        if bcp := memory.u64[DYNAMIC_SITE_BCP >> 3]:
            self.dynamic_site, memory.u64[DYNAMIC_SITE_BCP >> 3] = (memory.u64[DYNAMIC_SITE_FP >> 3], bcp), 0
            if memory.u8[bcp] == BREAKPOINT:
                memory.u8[bcp] = memory.u8[DYNAMIC_SITE_OPCODE]
        for bcp, (method, opcode) in (self._opcodes or {}).items():
            if self._is_loaded(method):
                self._vm.memory.u8[bcp] = opcode
        self._opcodes = None
        while self._original_code:
            self._vm.cpu.patch_code(*self._original_code.popitem())

    def _is_loaded(self, method: Method) -> bool:
        """Return whether `method` is still loaded. The memory of an unloaded class may have been reused."""
        return self._vm.method_at.get(method.address) is method

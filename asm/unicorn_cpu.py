"""The emulated CPU."""

from __future__ import annotations

import ctypes
from array import array

from unicorn import (
    UC_ARCH_X86,
    UC_CTL_IO_WRITE,
    UC_CTL_TLB_FLUSH,
    UC_HOOK_INTR,
    UC_MODE_64,
    UC_PROT_ALL,
    UC_PROT_READ,
    UC_PROT_WRITE,
    x86_const,
)
from unicorn.unicorn_py3.unicorn import Uc, UcError, uclib

from asm.cpu import REGISTER_NAMES, STOP_CPU, TRAP_FLAG, CpuFaultError, CpuTrapError, Registers
from asm.memory import ADDRESS_SPACE, CHUNK_SIZE, CODE, CPU_DATA, STATIC_DATA, G, M, Memory
from asm.unicorn_exit_checks import ExitChecks
from asm.virtual_memory import check_available_memory

_HLT = b"\xf4"
_MXCSR_DEFAULT = 0x1F80
_TRAP_VECTORS = (1, 3)  # a single step, and int3
_INVALID_OPCODE = 6

_TRANSLATION_BUFFER_SIZE = 32 * M  # the default reserves 1 GB

# The page tables. A large page is one chunk of guest memory.
_TABLE_SIZE = 0x1000
_ROOT_TABLE, _POINTER_TABLE, _DIRECTORIES = (CPU_DATA.start + n * _TABLE_SIZE for n in range(3))
_PRESENT_WRITABLE, _ACCESSED_DIRTY, _LARGE, _NO_EXECUTE = 0x3, 0x60, 0x80, 1 << 63
_READ_ONLY = 0x1 | _ACCESSED_DIRTY | _NO_EXECUTE
_TABLE_FLAGS = _PRESENT_WRITABLE | _ACCESSED_DIRTY
_CR0_PE_PG, _CR4_PAE = 0x8000_0001, 0x20
_EFER, _EFER_LME_LMA_NXE = 0xC000_0080, 0xD00

# TLB sizes, in entries. Growing costs one miss per entry, which only a long run amortizes. Unicorn also scans all
# entries for each block that it translates, so the maximum size is only for programs with that much data.
_INITIAL_TLB_SIZE, _DEFAULT_TLB_SIZE, _MAX_TLB_SIZE = 2048, 16_384, 131_072
_CALLS_BEFORE_GROWTH, _TLB_PAGE_SIZE = 20, 4096
_VICTIM_TLB_SIZE = 8  # it holds the entries that were evicted last
_TLB_FILL_BASE = ADDRESS_SPACE.end  # 1 GB of addresses that all alias the same 2 MB
# again: mov al, [rsi]; add rsi, 4096; sub ecx, 1; jnz again. Pre-assembled, so that start-up needs no Keystone.
_TLB_FILL_CODE, _TLB_FILL_CODE_ADDRESS = (
    bytes.fromhex("8a06 4881c600100000 83e901 75f2"),
    STOP_CPU.address + 16,
)


class _RegisterFile:
    """Reads or writes all registers in one call. Unicorn's binding would rebuild these arrays for each step."""

    def __init__(self, unicorn: Uc) -> None:
        count = len(REGISTER_NAMES)
        self._values = (ctypes.c_uint64 * (2 * count))()  # 16 bytes each, as an SSE register needs
        register_ids = [getattr(x86_const, f"UC_X86_REG_{name.upper()}") for name in REGISTER_NAMES]
        value_addresses = [ctypes.addressof(self._values) + 16 * n for n in range(count)]
        self._batch = (
            unicorn._uch,
            (ctypes.c_int * count)(*register_ids),
            (ctypes.c_void_p * count)(*value_addresses),
            count,
        )

    def read(self) -> Registers:
        uclib.uc_reg_read_batch(*self._batch)
        registers = dict(zip(REGISTER_NAMES, self._values[::2], strict=True))
        registers["rflags"] &= ~TRAP_FLAG
        return registers

    def write(self, registers: Registers) -> None:
        self._values[::2] = [registers[name] for name in REGISTER_NAMES]
        uclib.uc_reg_write_batch(*self._batch)


class UnicornCpu:
    def __init__(self, omit_exit_checks: bool = True) -> None:
        # Unicorn exits the process if it cannot allocate.
        check_available_memory(STATIC_DATA.end - CODE.start + 2 * _TRANSLATION_BUFFER_SIZE)
        self.memory = memory = Memory()
        self._unicorn = unicorn = Uc(UC_ARCH_X86, UC_MODE_64)
        unicorn.ctl_set_tcg_buffer_size(_TRANSLATION_BUFFER_SIZE)
        # Only hlt ends a run. Unicorn would look up an `until` address after each one, and the page faults
        # from that add up to a double fault, after which a real one halts the CPU silently.
        unicorn.ctl_exits_enabled(True)
        unicorn.mem_map_ptr(CODE.start, CODE.size, UC_PROT_ALL, memory.get_host_address(CODE.start))
        data_size = ADDRESS_SPACE.end - CODE.end
        unicorn.mem_map_ptr(
            CODE.end, data_size, UC_PROT_READ | UC_PROT_WRITE, memory.get_host_address(CODE.end)
        )
        unicorn.reg_write(x86_const.UC_X86_REG_MXCSR, _MXCSR_DEFAULT)
        memory.write(STOP_CPU.address, _HLT)
        memory.write(_TLB_FILL_CODE_ADDRESS, _TLB_FILL_CODE + _HLT)
        self._call_count = 0  # of `adapt_to_data_size`
        self._tlb_size = 256
        self._registers = _RegisterFile(unicorn)
        self._interrupt_vector: int | None = None  # of the interrupt that ended the run
        self._enable_paging()
        self.exit_checks = ExitChecks(unicorn) if omit_exit_checks else None
        self._initial_context = unicorn.context_save()
        self._grow_tlb(_INITIAL_TLB_SIZE)
        memory.commit_listener = self._update_page_tables

    def _enable_paging(self) -> None:
        """Map each committed address to itself, with data marked no-execute.

        Unicorn checks each store for self-modifying code unless the guest's own page tables rule that out.
        """
        u64 = self.memory.u64
        u64[_ROOT_TABLE >> 3] = _POINTER_TABLE | _TABLE_FLAGS
        for gigabyte in range(_TLB_FILL_BASE // G + 1):
            u64[(_POINTER_TABLE >> 3) + gigabyte] = (_DIRECTORIES + gigabyte * _TABLE_SIZE) | _TABLE_FLAGS
        self._write_page_entries(CODE.start, CODE.end, _TABLE_FLAGS | _LARGE)
        self._update_page_tables(CODE.end, STATIC_DATA.end, True)
        fill_directory = _DIRECTORIES + _TLB_FILL_BASE // G * _TABLE_SIZE
        self.memory.write(fill_directory, array("Q", [CPU_DATA.start | _READ_ONLY | _LARGE]).tobytes() * 512)

        unicorn = self._unicorn
        unicorn.reg_write(x86_const.UC_X86_REG_CR3, _ROOT_TABLE)
        unicorn.reg_write(x86_const.UC_X86_REG_CR4, unicorn.reg_read(x86_const.UC_X86_REG_CR4) | _CR4_PAE)
        unicorn.reg_write(x86_const.UC_X86_REG_MSR, (_EFER, _EFER_LME_LMA_NXE))
        unicorn.reg_write(x86_const.UC_X86_REG_CR0, unicorn.reg_read(x86_const.UC_X86_REG_CR0) | _CR0_PE_PG)

    def _update_page_tables(self, start: int, end: int, is_committed: bool) -> None:
        """Map or unmap the chunks from `start` to `end`, so that a stray access faults in the guest, not in Unicorn."""
        self._write_page_entries(start, end, _TABLE_FLAGS | _LARGE | _NO_EXECUTE if is_committed else 0)
        if not is_committed:  # evict the stale entries, since a flush could shrink the TLB
            self._fill_tlb(self._tlb_size + _VICTIM_TLB_SIZE)

    def redirect_stray_accesses(self, scratch_address: int) -> None:
        """Map every uncommitted chunk to the committed one at `scratch_address`, so that accesses do not fault."""
        entry = scratch_address | _TABLE_FLAGS | _LARGE | _NO_EXECUTE
        entries = self.memory.u64[_DIRECTORIES >> 3 :]
        for index in range(CODE.end // CHUNK_SIZE, ADDRESS_SPACE.end // CHUNK_SIZE):
            entries[index] = entries[index] or entry

    def _write_page_entries(self, start: int, end: int, flags: int) -> None:
        entries = array("Q", range(start | flags, end | flags, CHUNK_SIZE))
        self.memory.write(_DIRECTORIES + start // CHUNK_SIZE * 8, entries.tobytes())

    def run(self, address: int) -> None:
        try:
            self._unicorn.emu_start(address, 0)
        except UcError as error:
            raise CpuFaultError(str(error), self._recover_from_fault()) from None
        if self._interrupt_vector is not None:
            vector, self._interrupt_vector = self._interrupt_vector, None
            error_type = CpuTrapError if vector in _TRAP_VECTORS else CpuFaultError
            raise error_type(f"CPU exception {vector}", self._recover_from_fault())

    def _recover_from_fault(self) -> Registers:
        """Return the registers at a fault, and reset the emulator's state for the next run."""
        registers = self._registers.read()
        # Unicorn's state still records a fault in delivery, so it would halt silently at the next one.
        self._unicorn.context_restore(self._initial_context)
        return registers

    def resume(self, registers: Registers) -> None:
        self._registers.write(registers)
        self.run(registers["rip"])

    def enable_abort(self) -> None:
        if self.exit_checks:
            self.exit_checks.enable_block_checks()

    def abort(self, thread_id: int) -> None:
        self._interrupt_vector = _INVALID_OPCODE
        self._unicorn.emu_stop()

    def enable_traps(self) -> None:
        def on_interrupt(unicorn: Uc, vector: int, _: object) -> None:
            self._interrupt_vector = vector
            unicorn.emu_stop()

        self._unicorn.hook_add(UC_HOOK_INTR, on_interrupt)

    def patch_code(self, address: int, code: bytes) -> None:
        self.memory.write(address, code)
        self._unicorn.ctl_remove_cache(address, address + len(code))

    def adapt_to_data_size(self, data_size: int) -> None:
        self._call_count += 1
        if self._call_count >= _CALLS_BEFORE_GROWTH:
            self._grow_tlb(min(max(data_size // _TLB_PAGE_SIZE, _DEFAULT_TLB_SIZE), _MAX_TLB_SIZE))

    def _grow_tlb(self, entry_count: int) -> None:
        """Grow the TLB to at least `entry_count` entries. It is direct-mapped, so a small one has many conflicts.

        Unicorn doubles it only when it is flushed while nearly full.
        """
        unicorn = self._unicorn
        while self._tlb_size < entry_count:
            self._fill_tlb(self._tlb_size)
            unicorn.ctl(UC_CTL_TLB_FLUSH, UC_CTL_IO_WRITE)
            self._tlb_size *= 2

    def _fill_tlb(self, page_count: int) -> None:
        """Load the first `page_count` pages at _TLB_FILL_BASE into the TLB."""
        self._unicorn.reg_write(x86_const.UC_X86_REG_RSI, _TLB_FILL_BASE)
        self._unicorn.reg_write(x86_const.UC_X86_REG_RCX, page_count)
        self.run(_TLB_FILL_CODE_ADDRESS)

    def close(self) -> None:
        if self.memory.is_closed:
            return
        del self._initial_context, self._unicorn
        self.memory.close()

"""Traps and single steps, on both CPUs."""

from contextlib import closing

import pytest

from asm.assembler import Assembler
from asm.code_cache import CodeCache
from asm.cpu import GUEST_CODE_START, INT3, STOP_CPU, TRAP_FLAG, CpuFaultError, CpuTrapError, create_cpu
from asm.memory import CPU_DATA
from asm.operands import Cond, qword
from asm.registers import eax, rax, rcx, rsp, xmm0, xmm1

RESULT = CPU_DATA.end


@pytest.fixture
def machine(cpu):
    """Yield a CPU and the address of a loop that sums 3 + 2 + 1 through an SSE register into RESULT."""
    with closing(create_cpu(cpu)) as machine:
        a = Assembler()
        a.mov(rsp, RESULT + 0x10000)
        a.mov(rcx, 3)
        a.zero(eax)
        loop = a.here()
        a.add(rax, rcx)
        a.movq(xmm1, rax)
        a.sub(rcx, 1)
        a.jcc(Cond.NOT_ZERO, loop)
        a.movaps(xmm0, xmm1)
        a.movq(qword(RESULT), xmm0)
        a.jmp(STOP_CPU)
        code = CodeCache(GUEST_CODE_START)
        code.install([a.finish("sum")])
        machine.memory.write(code.start, code.build_image())
        machine.enable_traps()
        machine.run(code.start)  # creates translations that `patch_code` must invalidate
        machine.memory.u64[RESULT >> 3] = 0
        yield machine, loop.address


def run_to_trap(cpu, address):
    original = cpu.memory.read(address, 1)
    cpu.patch_code(address, bytes([INT3]))
    with pytest.raises(CpuTrapError) as trap:
        cpu.run(GUEST_CODE_START)
    cpu.patch_code(address, original)
    assert trap.value.registers["rip"] == address + 1
    return trap.value.registers | {"rip": address}


def test_a_run_resumes_after_a_trap(machine):
    cpu, loop = machine
    cpu.resume(run_to_trap(cpu, loop) | {"rcx": 4})
    assert cpu.memory.u64[RESULT >> 3] == 10


def test_steps_preserve_flags_and_sse_registers(machine):
    cpu, loop = machine
    registers, step_count = run_to_trap(cpu, loop), 0
    while registers["rip"] != STOP_CPU.address:
        with pytest.raises(CpuTrapError) as trap:
            cpu.resume(registers | {"rflags": registers["rflags"] | TRAP_FLAG})
        registers, step_count = trap.value.registers, step_count + 1
    assert (step_count, registers["xmm0"], cpu.memory.u64[RESULT >> 3]) == (15, 6, 6)
    cpu.run(GUEST_CODE_START)  # the trap flag is gone


def test_a_fault_during_a_step_is_not_reported_as_a_trap(machine):
    cpu, loop = machine
    registers = run_to_trap(cpu, loop)
    for _ in range(3):
        with pytest.raises(CpuFaultError) as fault:
            cpu.resume(registers | {"rip": RESULT, "rflags": registers["rflags"] | TRAP_FLAG})
        assert not isinstance(fault.value, CpuTrapError)

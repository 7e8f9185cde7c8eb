"""The same machine code behaves identically on the emulated CPU and on the host CPU."""

import signal
import sys
import threading
import time
from contextlib import closing

import pytest

from asm.assembler import Assembler
from asm.code_cache import CodeCache
from asm.cpu import GUEST_CODE_START, STOP_CPU, CpuFaultError, CpuUnavailableError, create_cpu
from asm.host_cpu import get_unavailable_reason
from asm.memory import ADDRESS_SPACE, CPU_DATA, M
from asm.operands import REG64, Cond, Label, qword
from asm.registers import eax, ecx, rax, rbx, rcx, rsp, xmm0, xmm1
from tests.support.process import run

DATA = CPU_DATA.end
STACK = DATA + M

needs_host = pytest.mark.skipif(bool(get_unavailable_reason()), reason=get_unavailable_reason() or "")


class Machine:
    def __init__(self, name):
        self.cpu = create_cpu(name)
        self.memory = self.cpu.memory
        self.code = CodeCache(GUEST_CODE_START)
        self.close = self.cpu.close

    def load(self, a):
        codelet = a.finish("sample")
        self.code.install([codelet])
        self.memory.write(self.code.start, self.code.build_image())
        return codelet.start

    def evaluate(self, a):
        """Run the code, and return what it leaves in rax."""
        a.mov(qword(DATA), rax)
        a.jmp(STOP_CPU)
        self.cpu.run(self.load(a))
        return self.memory.u64[DATA >> 3]


@pytest.fixture
def machine(cpu):
    with closing(Machine(cpu)) as machine:
        yield machine


def assemble_sum(limit):
    a = Assembler()
    a.zero(rax)
    a.mov(ecx, limit)
    loop = a.here()
    a.add(rax, rcx)
    a.sub(ecx, 1)
    a.jcc(Cond.NOT_ZERO, loop)
    return a


def test_code_installed_after_a_run_is_executed(machine):
    assert machine.evaluate(assemble_sum(1000)) == sum(range(1001))
    assert machine.evaluate(assemble_sum(10)) == sum(range(11))


def test_calls_use_a_stack_in_guest_memory(machine):
    a, double = Assembler(), Label()
    a.mov(rsp, STACK)
    a.mov(eax, 21)
    a.call(double)
    after_call = a.here()
    with a.out_of_line(double):
        a.add(rax, rax)
        a.ret()
    assert machine.evaluate(a) == 42
    assert machine.memory.u64[(STACK - 8) >> 3] == after_call.address


def test_python_and_the_guest_share_memory_up_to_its_end(machine):
    last = ADDRESS_SPACE.end - 8
    machine.memory.commit(last, 8)
    machine.memory.u64[last >> 3] = 40
    a = Assembler()
    a.mov(rbx, last)
    a.add(qword(rbx), 2)
    a.mov(rax, qword(rbx))
    assert machine.evaluate(a) == machine.memory.u64[last >> 3] == 42


def test_the_guest_faults_on_memory_that_is_not_committed(machine):
    address = 4096 * M
    a = Assembler()
    a.mov(rbx, address + 4 * M)
    a.mov(qword(rbx), rbx)
    a.jmp(STOP_CPU)
    entry = machine.load(a)
    for _ in range(2):  # the second time, Unicorn's TLB has held the page
        with pytest.raises(CpuFaultError):
            machine.cpu.run(entry)
        machine.memory.commit(address, 8 * M)
        machine.cpu.run(entry)
        assert machine.memory.u64[(address + 4 * M) >> 3] == address + 4 * M
        machine.memory.uncommit(address, 8 * M)


@pytest.mark.parametrize(
    ("left", "right", "quotient"), [(1, 10, 0.1), (1, 0, float("inf")), (5e-308, 8, 5e-308 / 8)]
)
def test_floating_point_rounds_to_nearest_and_never_traps(machine, left, right, quotient):
    doubles, first = machine.memory.f64, DATA >> 3
    doubles[first], doubles[first + 1] = left, right
    a = Assembler()
    a.movsd(xmm0, qword(DATA))
    a.movsd(xmm1, qword(DATA + 8))
    a.divsd(xmm0, xmm1)
    a.movq(rax, xmm0)
    machine.evaluate(a)
    assert doubles[first] == quotient


def test_the_guest_may_overwrite_every_register(machine):
    a = Assembler()
    for register in reversed(REG64):
        a.mov(register, STACK + 8 * register.number)
    assert machine.evaluate(a) == STACK


# Before each fault, every register is set to its own number, so rax is 0 and rsp is 4.
FAULTS = {
    "load from null": lambda a: a.mov(rbx, qword(rax)),
    "store to null": lambda a: a.mov(qword(rax), rbx),
    "push without a stack": lambda a: a.push(rbx),
    "division by zero": lambda a: a.div(rax),
    "invalid instruction": lambda a: a.ud2(),
}


def load_faulting_code(machine, fault):
    a = Assembler()
    for register in REG64:
        a.mov(register, register.number)
    fault_label = a.here()
    fault(a)
    a.jmp(STOP_CPU)
    return machine.load(a), fault_label.address


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_reports_every_register(machine, fault):
    start, fault_address = load_faulting_code(machine, FAULTS[fault])
    with pytest.raises(CpuFaultError, match=r"\w") as caught:
        machine.cpu.run(start)
    expected = {register.name: register.number for register in REG64} | {"rip": fault_address}
    assert expected.items() <= caught.value.registers.items()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_reported_after_successful_runs(machine, fault):
    for _ in range(5):
        machine.cpu.run(STOP_CPU.address)
    with pytest.raises(CpuFaultError):
        machine.cpu.run(load_faulting_code(machine, FAULTS[fault])[0])


def test_the_cpu_is_usable_after_each_fault(machine):
    for fault in [*FAULTS.values()] * 2:
        start, fault_address = load_faulting_code(machine, fault)
        with pytest.raises(CpuFaultError) as caught:
            machine.cpu.run(start)
        assert caught.value.registers["rip"] == fault_address
        assert machine.evaluate(assemble_sum(3)) == 6


@pytest.mark.parametrize("target", [0, DATA], ids=["null", "data"])
def test_only_code_is_executable(machine, target):
    a = Assembler()
    a.mov(eax, target)
    a.jmp(rax)
    with pytest.raises(CpuFaultError) as caught:
        machine.cpu.run(machine.load(a))
    assert caught.value.registers["rip"] == target


def test_execution_past_the_end_of_a_codelet_faults(machine):
    start = machine.load(assemble_sum(1))
    machine.load(assemble_sum(2))
    with pytest.raises(CpuFaultError) as caught:
        machine.cpu.run(start)
    assert caught.value.registers["rip"] == machine.code.codelets[0].end + 1  # just past the int3


def test_a_new_cpu_has_zeroed_memory_and_no_stale_code(cpu):
    for limit in (3, 4):
        with closing(Machine(cpu)) as machine:
            assert machine.memory.u64[DATA >> 3] == 0
            assert machine.evaluate(assemble_sum(limit)) == sum(range(limit + 1))


def test_closing_twice_does_not_affect_the_next_cpu(cpu):
    first = Machine(cpu)
    first.close()
    with closing(Machine(cpu)) as second:
        first.close()
        assert second.evaluate(assemble_sum(3)) == 6


def test_an_emulated_cpu_can_run_beside_any_other(machine):
    with closing(Machine("unicorn")) as other:
        assert (machine.evaluate(assemble_sum(3)), other.evaluate(assemble_sum(4))) == (6, 10)
        assert machine.memory.u64[DATA >> 3] == 6


@needs_host
def test_a_second_host_cpu_is_refused():
    with closing(Machine("host")) as first:
        with pytest.raises(CpuUnavailableError, match="only one VM"):
            create_cpu("host")
        assert first.evaluate(assemble_sum(3)) == 6


def test_the_host_cpu_is_refused_on_another_system(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(CpuUnavailableError, match=r"needs x86-64 Linux, and this is \w+ darwin"):
        create_cpu("host")


@needs_host
@pytest.mark.parametrize(("bit", "name"), [(19, "SSE4.1"), (23, "POPCNT")])
def test_the_host_cpu_is_refused_without_an_extension(monkeypatch, bit, name):
    monkeypatch.setattr("asm.host_cpu.read_processor_features", lambda: ~(1 << bit))
    with pytest.raises(CpuUnavailableError, match=f"lacks {name}; use --cpu unicorn"):
        create_cpu("host")


def run_python(script, directory):
    return run(
        sys.executable, "-c", f"import resource\nfrom asm.cpu import create_cpu\n{script}", cwd=directory
    )


@needs_host
@pytest.mark.parametrize("final_statement", ["pass", "cpu.close()"])
def test_a_fault_outside_guest_code_terminates_the_process(final_statement, tmp_path):
    script = f"""
import ctypes
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
cpu = create_cpu("host")
{final_statement}
ctypes.string_at(8, 8)
"""
    assert run_python(script, tmp_path).exit_code == -signal.SIGSEGV


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_the_error_for_a_memory_limit_names_ulimit(cpu, tmp_path):
    script = f"resource.setrlimit(resource.RLIMIT_DATA, (60 << 20, 60 << 20)); create_cpu({cpu!r})"
    message = run_python(script, tmp_path).stderr.splitlines()[-1]
    assert "CpuUnavailableError" in message and "ulimit -v" in message


@pytest.mark.skipif(sys.platform != "linux", reason="prctl is Linux's")
def test_the_error_for_denied_executable_memory_names_the_cause(cpu, tmp_path):
    script = f"""
from asm.virtual_memory import libc
PR_SET_MDWE, PR_MDWE_REFUSE_EXEC_GAIN = 65, 1
if libc.prctl(PR_SET_MDWE, PR_MDWE_REFUSE_EXEC_GAIN, 0, 0, 0):
    raise SystemExit(77)
create_cpu({cpu!r})
"""
    outcome = run_python(script, tmp_path)
    if outcome.exit_code == 77:
        pytest.skip("PR_SET_MDWE needs Linux 6.3")
    message = outcome.stderr.splitlines()[-1]
    assert "CpuUnavailableError" in message and "writable and executable" in message


def test_an_endless_loop_can_be_aborted(machine):
    def abort_when_running(thread_id):
        while not machine.memory.u8[DATA]:
            time.sleep(0.01)
        machine.cpu.abort(thread_id)

    a = Assembler()
    a.mov(qword(DATA), 1)
    a.jmp(a.here())
    start = machine.load(a)
    machine.cpu.enable_abort()
    (abort_thread := threading.Thread(target=abort_when_running, args=[threading.get_ident()])).start()
    with pytest.raises(CpuFaultError):
        machine.cpu.run(start)
    abort_thread.join()


@needs_host
def test_unicorn_exit_checks_are_disabled():
    """If this fails with another release of Unicorn, the VM still works, but more slowly."""
    with closing(create_cpu("unicorn")) as cpu:
        assert not cpu.exit_checks.has_block_checks

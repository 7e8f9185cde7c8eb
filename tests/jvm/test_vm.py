"""A VM owns all its state, and reports a fault in its generated code."""

import gc
import os
import signal

import pytest

from jvm.errors import LaunchError, VmFault
from jvm.jdk.launcher import launch
from jvm.options import Program
from templates.bytecodes import Op
from tests.support.in_process import create_test_vm, get_loaded_class, observe_from, run_in_process

COUNTER_SOURCE = """
public class Counter {
    static int count;

    public static void main(String[] args) {
        count += args.length;
        count *= 2;
    }
}
"""


@pytest.fixture(scope="module")
def classes(toolchain):
    return toolchain.compile_source(COUNTER_SOURCE)


def test_two_vms_share_no_state_and_restore_the_process(jdk, classes, cpu):
    def get_process_state():
        return sorted(os.listdir("/dev/fd")), signal.getsignal(signal.SIGINT)

    gc.collect()  # otherwise a file that an earlier test has dropped may be closed meanwhile
    before = get_process_state()
    with create_test_vm(jdk, classes) as first, create_test_vm(jdk, classes, cpu=cpu) as second:
        assert launch(first, Program("Counter", ("a",))) == 0
        assert launch(second, Program("Counter", ("a", "b", "c"))) == 0
        assert [get_loaded_class(vm, "Counter").get_static("count") for vm in (first, second)] == [2, 6]
    assert get_process_state() == before


def test_second_host_vm_is_rejected_until_the_first_is_closed(jdk, classes, cpu):
    if cpu != "host":
        pytest.skip("any number of VMs can use the emulated CPU")
    with (
        create_test_vm(jdk, classes, cpu=cpu),
        pytest.raises(LaunchError, match="only one VM on the host CPU"),
    ):
        create_test_vm(jdk, classes, cpu=cpu)
    with run_in_process(jdk, classes, "Counter", cpu=cpu) as vm:
        assert get_loaded_class(vm, "Counter").get_static("count") == 0


def test_corrupt_bytecode_raises_a_fault_report(jdk, classes, cpu):
    def corrupt_next_bytecode(frame):
        if frame.method.name == "main" and frame.universe.memory.u8[frame.bcp] == Op.GETSTATIC:
            frame.universe.memory.u8[frame.bcp + 3] = 0xF0

    with create_test_vm(jdk, classes, cpu=cpu) as vm:
        observe_from(vm, "Counter", corrupt_next_bytecode)
        with pytest.raises(VmFault) as fault:
            launch(vm, Program("Counter"))
    for part in ("unimplemented bytecode", "codelet: error exits+", "String;)V, bci 3\n", "r13 = 0x"):
        assert part in str(fault.value)

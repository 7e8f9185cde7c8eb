"""-XX:StressGC detects stale addresses and missing card marks. Each test injects one into a new VM."""

import pytest

from jvm.errors import VmExit, VmFault
from jvm.jdk.boot import attach_class_library, boot
from jvm.oops.handles import Handle
from jvm.options import VmOptions
from jvm.vm import VM
from templates.layouts.objects import OOP_SHIFT


def run_under_stress(jdk, native):
    """Call `native(vm, array)` with an old Object[] that spans several cards, then allocate once more."""

    def main():
        attach_class_library(vm)
        boot(vm)
        array = vm.heap.new_array(vm.load_boot_class("java/lang/Object").get_array_klass(), 1000)
        vm.collected_heap.collect(full=True)
        vm.collected_heap.start_stress(1)  # only now, since booting at this interval takes long
        native(vm, array)
        new_object(vm)
        raise VmExit(0)

    with VM(VmOptions(jdk=str(jdk.home), stress_gc=10**9)) as vm:
        return vm.run(main)


def new_object(vm):
    return vm.heap.new_instance(vm.load_boot_class("java/lang/Object"))


def store_from_handle(vm, array):
    first, second = new_object(vm), new_object(vm)
    array[500], array[501] = first, second


def store_stale_address(vm, array):
    first, second = new_object(vm).address, new_object(vm)
    array[500], array[501] = Handle(vm.handles, first), second


def store_without_card_mark(vm, array):
    young = new_object(vm)
    vm.memory.u32[(array.address + vm.header.byte_array_base) // 4 + 500] = young.address >> OOP_SHIFT


def test_correct_native_passes(jdk):
    assert run_under_stress(jdk, store_from_handle) == 0


@pytest.mark.parametrize("native", [store_stale_address, store_without_card_mark])
def test_faulty_native_is_detected_at_the_next_allocation(jdk, native):
    with pytest.raises(VmFault, match=r"heap verification failed: the slot at 0x\w+ \(old \d\)"):
        run_under_stress(jdk, native)

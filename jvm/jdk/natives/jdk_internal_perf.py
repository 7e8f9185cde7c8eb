"""The natives of jdk.internal.perf. The library updates counters in these buffers; no external tool reads them."""

from __future__ import annotations

from jvm.jdk.native_registry import Natives
from jvm.oops.handles import Handle
from jvm.oops.java_classes import new_direct_buffer
from jvm.vm import VM

natives = Natives("jdk/internal/perf/Perf")
natives.declare_no_ops("registerNatives()V")


@natives("createLong(Ljava/lang/String;IIJ)Ljava/nio/ByteBuffer;")
def create_long(vm: VM, _perf: Handle, _name: Handle, _variability: int, _units: int, value: int) -> Handle:
    address = vm.c_heap.allocate(8)
    vm.memory.i64[address >> 3] = value
    return new_direct_buffer(vm.universe, address, 8)


@natives("highResCounter()J")
def high_res_counter(vm: VM, _perf: Handle) -> int:
    return int((vm.host.clock.get_monotonic_seconds() - vm.start_time) * 1e9)


@natives("highResFrequency()J")
def high_res_frequency(vm: VM, _perf: Handle) -> int:
    return 10**9

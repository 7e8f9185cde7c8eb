"""The natives of sun.rmi.transport, which requests a full collection when the last one is too long ago."""

from __future__ import annotations

from jvm.jdk.native_registry import Natives
from jvm.vm import VM

natives = Natives("sun/rmi/transport/GC")


@natives("maxObjectInspectionAge()J")
def get_milliseconds_since_full_collection(vm: VM) -> int:
    return int(
        (vm.host.clock.get_monotonic_seconds() - vm.collected_heap.collector.last_full_collection_time) * 1000
    )

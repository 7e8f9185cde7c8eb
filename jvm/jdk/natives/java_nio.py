"""The natives of java.nio: the pages of a MappedByteBuffer."""

from __future__ import annotations

from jvm.jdk.native_memory import get_native_bytes
from jvm.jdk.native_registry import Natives
from jvm.oops.handles import Handle
from jvm.vm import VM

natives = Natives("java/nio/MappedMemoryUtils")
natives.declare_no_ops("registerNatives()V")


@natives("isLoaded0(JJJ)Z")
def is_loaded(vm: VM, address: int, size: int, _page_count: int) -> bool:
    return vm.host.mappings.is_resident(get_native_bytes(vm, address, size))


@natives("load0(JJ)V")
def load_pages(vm: VM, address: int, size: int) -> None:
    vm.host.mappings.load(get_native_bytes(vm, address, size))


@natives("unload0(JJ)V")
def unload_pages(vm: VM, address: int, size: int) -> None:
    vm.host.mappings.unload(get_native_bytes(vm, address, size))


@natives("force0(Ljava/io/FileDescriptor;JJ)V")
def flush_pages(vm: VM, _descriptor: Handle | None, address: int, size: int) -> None:
    vm.host.mappings.flush(get_native_bytes(vm, address, size))

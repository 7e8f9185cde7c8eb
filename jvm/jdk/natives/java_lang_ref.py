"""The natives of java.lang.ref."""

from __future__ import annotations

from jvm.jdk.native_registry import Natives
from jvm.oops.handles import Handle
from jvm.vm import VM

references = Natives("java/lang/ref/Reference", "java/lang/ref/PhantomReference")
finalizer = Natives("java/lang/ref/Finalizer")

finalizer.declare_no_ops("reportComplete(Ljava/lang/Object;)V")


@references("clear0()V")
def clear(vm: VM, reference: Handle) -> None:
    reference["referent"] = None


@references("waitForReferencePendingList()V")
def wait_for_reference_pending_list(vm: VM) -> None:
    vm.collected_heap.collector.wait_for_pending_references()


@references("hasReferencePendingList()Z")
def has_reference_pending_list(vm: VM) -> bool:
    return vm.collected_heap.collector.has_pending_references


@references("getAndClearReferencePendingList()Ljava/lang/ref/Reference;")
def get_and_clear_reference_pending_list(vm: VM) -> Handle | None:
    return vm.collected_heap.collector.take_pending_references()


@finalizer("isFinalizationEnabled()Z")
def is_finalization_enabled(vm: VM) -> bool:
    return vm.options.finalization

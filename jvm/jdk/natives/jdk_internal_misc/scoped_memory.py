"""The natives that close a shared Arena, whose memory other threads may be about to access."""

from __future__ import annotations

from jvm.jdk.native_registry import Natives
from jvm.oops.handles import Handle
from jvm.runtime.threads import JavaThread
from jvm.vm import VM

natives = Natives("jdk/internal/misc/ScopedMemoryAccess")
natives.declare_no_ops("registerNatives()V")

_SCOPED_ANNOTATION = "Ljdk/internal/misc/ScopedMemoryAccess$Scoped;"


def _is_accessing(vm: VM, thread: JavaThread, session: Handle) -> bool:
    """Return whether `thread` is inside a @Scoped method that has `session` as an argument."""
    u64 = vm.memory.u64
    return any(
        u64[frame.get_local_address(index) >> 3] == session.address
        for frame in thread.iterate_frames()
        if _SCOPED_ANNOTATION in frame.method.vm_annotations
        for index in range(frame.method.size_of_parameters)
    )


@natives(
    "closeScope0(Ljdk/internal/foreign/MemorySessionImpl;Ljdk/internal/misc/ScopedMemoryAccess$ScopedAccessError;)V"
)
def close_scope(vm: VM, _access: Handle, session: Handle, _error: Handle) -> None:
    wait_for_accesses(vm, session)


def wait_for_accesses(vm: VM, session: Handle) -> None:
    """Yield the CPU until no other thread is accessing the memory of `session`.

    `session` is already marked as closed, but a thread may have been preempted just after its liveness check.
    HotSpot makes such a thread throw. Here it completes its access before the memory is freed.
    """
    while any(
        thread is not vm.thread and _is_accessing(vm, thread, session)
        for thread in vm.scheduler.threads.values()
    ):
        vm.scheduler.yield_cpu()

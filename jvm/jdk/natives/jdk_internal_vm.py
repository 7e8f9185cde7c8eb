"""The natives of jdk.internal.vm."""

from __future__ import annotations

from jvm.jdk.native_registry import Natives
from jvm.oops.handles import Handle
from jvm.vm import VM
lazy from jvm.jdk.thread_snapshot import create_thread_snapshot

features = Natives("jdk/internal/vm/ContinuationSupport", "jdk/internal/vm/ForeignLinkerSupport")
snapshots = Natives("jdk/internal/vm/ThreadSnapshot")


@features("isSupported0()Z")
def is_supported(vm: VM) -> bool:
    """Return False. Without continuations, the library binds each virtual thread to a platform thread."""
    return False


@snapshots("create(Ljava/lang/Thread;)Ljdk/internal/vm/ThreadSnapshot;")
def create_snapshot(vm: VM, thread: Handle) -> Handle | None:
    return create_thread_snapshot(vm, thread)

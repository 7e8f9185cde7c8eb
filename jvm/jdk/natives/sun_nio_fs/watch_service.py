"""WatchService. A Java thread of the library reads the events from the queue's descriptor."""

from __future__ import annotations

from jvm.jdk import blocking_io
from jvm.jdk.native_memory import read_c_string
from jvm.jdk.native_registry import Natives
from jvm.jdk.natives.sun_nio_fs.dispatchers import create_unix_exception
from jvm.oops.handles import Handle
from jvm.vm import VM
lazy from jvm.host.watches import EVENT_OFFSETS

natives = Natives("sun/nio/fs/LinuxWatchService", on_os_error=create_unix_exception)


@natives("eventSize()I")
def get_event_size(vm: VM) -> int:
    """Return the size of an event without its name, which is the last field."""
    return EVENT_OFFSETS[-1]


@natives("eventOffsets()[I")
def get_event_offsets(vm: VM) -> list[int]:
    return list(EVENT_OFFSETS)


@natives("inotifyInit()I")
def create_queue(vm: VM) -> int:
    return vm.descriptors.open(vm.host.watches.create_queue)


@natives("inotifyAddWatch(IJI)I")
def add_watch(vm: VM, queue_fd: int, path: int, mask: int) -> int:
    return vm.host.watches.add_watch(queue_fd, read_c_string(vm, path), mask)


@natives("inotifyRmWatch(II)V")
def remove_watch(vm: VM, queue_fd: int, watch_id: int) -> None:
    vm.host.watches.remove_watch(queue_fd, watch_id)


@natives("configureBlocking(IZ)V")
def configure_blocking(vm: VM, fd: int, is_blocking: bool) -> None:
    vm.host.descriptors.set_blocking(fd, is_blocking)


@natives("socketpair([I)V")
def create_wakeup_pair(vm: VM, fds: Handle) -> None:
    fds[0], fds[1] = vm.descriptors.open_pipe()  # the library only reads the first and writes the second


@natives("poll(II)I")
def wait_for_input(vm: VM, queue_fd: int, wakeup_fd: int) -> int:
    """Wait until `queue_fd` or `wakeup_fd` has input. Return how many of the two have."""
    with blocking_io.wait_until_readable(vm, queue_fd, wakeup_fd) as ready_count:
        return ready_count

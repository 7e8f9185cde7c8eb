"""Waiting for descriptors: the natives behind selectors, timeouts and asynchronous channels.

The host only reports what is ready now. The scheduler does the waiting.
"""

from __future__ import annotations

import struct
from contextlib import suppress

from jvm.host import errno
from jvm.host.errno import create_os_error
from jvm.host.flags import POLLERR, POLLHUP, POLLIN, POLLNVAL, POLLOUT
from jvm.jdk.blocking_io import poll_interruptibly
from jvm.jdk.native_memory import get_native_bytes
from jvm.jdk.native_registry import Natives
from jvm.jdk.natives.java_io.descriptors import get_fd
from jvm.jdk.natives.sun_nio_ch.io_status import get_io_status
from jvm.jdk.natives.sun_nio_ch.socket_calls import raise_pending_error
from jvm.jdk.natives.sun_nio_ch.sockets import natives as net
from jvm.oops.handles import Handle
from jvm.vm import VM

epoll = Natives("sun/nio/ch/EPoll")
event_fds = Natives("sun/nio/ch/EventFD")
poll_selectors = Natives("sun/nio/ch/PollSelectorImpl")

# The entries of the library's arrays in native memory.
_POLLFD = struct.Struct("ihh")  # descriptor, requested events and returned events
_EPOLL_EVENT = struct.Struct("=Iq")  # events and descriptor

epoll.declare_constants({"eventSize()I": _EPOLL_EVENT.size, "eventsOffset()I": 0, "dataOffset()I": 4})
net.declare_constants(
    {
        "pollinValue()S": POLLIN,
        "polloutValue()S": POLLOUT,
        "pollerrValue()S": POLLERR,
        "pollhupValue()S": POLLHUP,
        "pollnvalValue()S": POLLNVAL,
        "pollconnValue()S": POLLOUT,
    }
)


@net("poll(Ljava/io/FileDescriptor;IJ)I")
def poll_descriptor(vm: VM, descriptor: Handle, events: int, timeout_ms: int) -> int:
    fd = get_fd(descriptor)
    with suppress(InterruptedError):
        return poll_interruptibly(
            vm, {fd: events}, timeout_ms, lambda: vm.host.polling.poll(((fd, events),))[0]
        )
    return 0


@net("pollConnect(Ljava/io/FileDescriptor;J)Z")
def poll_connect(vm: VM, descriptor: Handle, timeout_ms: int) -> bool:
    if events := poll_descriptor(vm, descriptor, POLLOUT, timeout_ms):
        try:
            raise_pending_error(vm, get_fd(descriptor))
        except OSError as error:
            raise _create_connect_error(vm, descriptor, error, "connect failed") from None
        if events & POLLHUP:
            raise _create_connect_error(
                vm, descriptor, create_os_error(errno.ENOTCONN), "peer closed connection after accepting"
            )
    return bool(events)


def _create_connect_error(vm: VM, descriptor: Handle, error: OSError, detail: str) -> OSError:
    """Return `error` with `detail` added. Under `java` a blocking socket fails in connect0, which adds none."""
    if vm.host.descriptors.is_blocking(get_fd(descriptor)):
        return error
    return OSError(error.errno, vm.release.format_connect_error(str(error.strerror), detail))


@poll_selectors("poll(JII)I")
def poll_array(vm: VM, address: int, count: int, timeout_ms: int) -> int:
    """Set the returned events of the `count` entries at `address`. Return how many have any, or an I/O status."""
    array = get_native_bytes(vm, address, count * _POLLFD.size)
    requests = tuple((fd, events) for fd, events, _ in _POLLFD.iter_unpack(array))

    def poll_once() -> int:
        results = vm.host.polling.poll(requests)
        array[:] = b"".join(
            _POLLFD.pack(*request, events) for request, events in zip(requests, results, strict=True)
        )
        return sum(map(bool, results))

    interests = {fd: events for fd, events in requests if events & (POLLIN | POLLOUT)}
    return get_io_status(lambda: poll_interruptibly(vm, interests, timeout_ms, poll_once))


@epoll("create()I")
def create_poll_set(vm: VM) -> int:
    return vm.descriptors.open(vm.host.polling.create_poll_set)


@epoll("ctl(IIII)I")
def update_poll_set(vm: VM, set_fd: int, operation: int, fd: int, events: int) -> int:
    """Return the error number, or 0."""
    try:
        vm.host.polling.update_poll_set(set_fd, operation, fd, events & 0xFFFF_FFFF)
    except OSError as error:
        return error.errno or errno.EINVAL
    return 0


@epoll("wait(IJII)I")
def wait_for_poll_set(vm: VM, set_fd: int, address: int, max_count: int, timeout_ms: int) -> int:
    """Store up to `max_count` ready members of `set_fd` at `address`. Return their count, or an I/O status."""
    array = get_native_bytes(vm, address, max_count * _EPOLL_EVENT.size)

    def poll_once() -> int:
        members = vm.host.polling.take_ready_members(set_fd, max_count)
        for index, (fd, events) in enumerate(members):
            _EPOLL_EVENT.pack_into(array, index * _EPOLL_EVENT.size, events, fd)
        return len(members)

    return get_io_status(lambda: poll_interruptibly(vm, {set_fd: POLLIN}, timeout_ms, poll_once))


@event_fds("eventfd0()I")
def create_event_fd(vm: VM) -> int:
    return vm.descriptors.open(vm.host.polling.create_event_fd)


@event_fds("set0(I)I")
def set_event_fd(vm: VM, fd: int) -> int:
    return get_io_status(lambda: vm.host.polling.set_event_fd(fd))

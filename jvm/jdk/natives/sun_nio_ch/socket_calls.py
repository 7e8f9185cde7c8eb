"""Connecting and accepting, for Internet and Unix-domain sockets."""

from __future__ import annotations

from collections.abc import Callable

from jvm.host import errno
from jvm.host.errno import create_os_error
from jvm.host.flags import POLLIN
from jvm.host.socket_addresses import SocketAddress
from jvm.host.sockets import SO_ERROR
from jvm.jdk.blocking_io import call_interruptibly, disable_blocking
from jvm.jdk.natives.java_io.descriptors import get_fd
from jvm.jdk.natives.sun_nio_ch.io_status import UNAVAILABLE, get_io_status
from jvm.oops.handles import Handle
from jvm.vm import VM

_CONNECT_RETRY_INTERVAL = 0.01  # seconds


def raise_pending_error(vm: VM, fd: int) -> None:
    """Raise the error of an asynchronous operation on `fd`, such as a connect, if there is one."""
    if error_number := vm.host.sockets.get_option(fd, SO_ERROR):
        raise create_os_error(error_number)


def connect_socket(vm: VM, fd: int, address: SocketAddress) -> int:
    """Connect `fd` to `address`. Return 1, or UNAVAILABLE, after which the library waits even on a blocking socket."""
    with vm.descriptors.hold(fd):
        while True:
            try:
                with disable_blocking(vm, fd):
                    vm.host.sockets.connect(fd, address)
                return 1
            except BlockingIOError as error:
                if error.errno == errno.EINPROGRESS:
                    return UNAVAILABLE
                if not vm.host.descriptors.is_blocking(fd):
                    raise
            # A full Unix-domain backlog cannot be polled.
            vm.scheduler.wait_for_io({}, _CONNECT_RETRY_INTERVAL)


def accept_connection(
    vm: VM,
    listener: Handle,
    descriptor: Handle,
    peers: Handle,
    convert_peer: Callable[[SocketAddress], object],
) -> int:
    """Store a connection to `listener` in `descriptor`, and its converted peer in `peers`. Return an I/O status."""
    fd = get_fd(listener)

    def accept_without_blocking() -> tuple[int, SocketAddress]:
        vm.host.descriptors.check_limit()
        connection_fd, peer = vm.host.sockets.accept(fd)
        return vm.descriptors.adopt(connection_fd), peer

    def accept_and_store() -> int:
        descriptor["fd"], peer = call_interruptibly(vm, fd, POLLIN, accept_without_blocking)
        peers[0] = convert_peer(peer)
        return 1

    return get_io_status(accept_and_store)

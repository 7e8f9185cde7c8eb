"""The natives that all channels share: descriptors, pipes, and interrupting a thread that is blocked in I/O."""

from __future__ import annotations

from contextlib import suppress

from jvm.jdk import blocking_io
from jvm.jdk.native_registry import Natives
from jvm.jdk.natives.java_io.descriptors import MAX_INT, get_fd
from jvm.jdk.natives.sun_nio_ch.io_status import get_io_status
from jvm.oops.handles import Handle
from jvm.vm import VM

io_util = Natives("sun/nio/ch/IOUtil")
threads = Natives("sun/nio/ch/NativeThread")
dispatchers = Natives("sun/nio/ch/UnixDispatcher")

io_util.declare_no_ops("initIDs()V")
threads.declare_no_ops("init()V")
dispatchers.declare_no_ops("init()V")


@io_util("fdVal(Ljava/io/FileDescriptor;)I")
def get_fd_value(vm: VM, descriptor: Handle) -> int:
    return int(descriptor["fd"])


@io_util("setfdVal(Ljava/io/FileDescriptor;I)V")
def set_fd_value(vm: VM, descriptor: Handle, fd: int) -> None:
    descriptor["fd"] = fd


@io_util("configureBlocking(Ljava/io/FileDescriptor;Z)V")
def configure_blocking(vm: VM, descriptor: Handle, is_blocking: bool) -> None:
    vm.host.descriptors.set_blocking(get_fd(descriptor), is_blocking)


@io_util("fdLimit()I")
def get_fd_limit(vm: VM) -> int:
    _, hard_limit = vm.host.descriptors.get_limits()
    return MAX_INT if hard_limit < 0 else min(hard_limit, MAX_INT)


@io_util("iovMax()I")
def get_max_buffer_count(vm: VM) -> int:
    return vm.host.descriptors.get_max_buffer_count()


@io_util("writevMax()J")
def get_max_write_size(vm: VM) -> int:
    return MAX_INT


@io_util("makePipe(Z)J")
def create_pipe(vm: VM, is_blocking: bool) -> int:
    read_fd, write_fd = vm.descriptors.open_pipe()
    vm.host.descriptors.set_blocking(read_fd, is_blocking)
    vm.host.descriptors.set_blocking(write_fd, is_blocking)
    return read_fd << 32 | write_fd


@io_util("write1(IB)I")
def write_byte(vm: VM, fd: int, byte: int) -> int:
    return get_io_status(lambda: blocking_io.write_interruptibly(vm, fd, [memoryview(bytes([byte & 0xFF]))]))


@io_util("drain(I)Z")
def drain_descriptor(vm: VM, fd: int) -> bool:
    """Discard all input of the non-blocking `fd`. Return whether there was any."""
    had_input, buffers = False, [memoryview(bytearray(4096))]
    with suppress(BlockingIOError):
        while vm.host.descriptors.read(fd, buffers):
            had_input = True
    return had_input


@io_util("drain1(I)I")
def drain_byte(vm: VM, fd: int) -> int:
    return max(0, get_io_status(lambda: blocking_io.read_interruptibly(vm, fd, [memoryview(bytearray(1))])))


@threads("current0()J")
def get_current_thread(vm: VM) -> int:
    return vm.thread.address


@threads("signal0(J)V")
def signal_thread(vm: VM, address: int) -> None:
    """Wake the thread at `address`. Its I/O ends with EINTR, as a system call does on a signal under HotSpot."""
    if thread := vm.scheduler.threads.get(address):
        vm.scheduler.wake(thread)


@threads("supportPendingSignals0()Z")
def supports_pending_signals(vm: VM) -> bool:
    return False  # waking a thread that has not blocked yet has no effect


@dispatchers("preClose0(Ljava/io/FileDescriptor;)V")
def pre_close(vm: VM, descriptor: Handle) -> None:
    """Close the file of `descriptor`, and keep its number allocated until no thread uses it."""
    vm.host.sockets.replace_with_closed_socket(get_fd(descriptor))


@dispatchers("close0(Ljava/io/FileDescriptor;)V")
def close(vm: VM, descriptor: Handle) -> None:
    if descriptor["fd"] >= 0:
        vm.descriptors.close(descriptor["fd"])

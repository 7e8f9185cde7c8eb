"""I/O that blocks only the calling Java thread.

All Java threads share one thread of the operating system, so a host call is made only once it is known not to block.
Each function that waits holds its descriptors until it returns: see `jvm.runtime.descriptors`. A caller that uses
the number afterwards must hold it too.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from jvm.host import errno
from jvm.host.errno import create_os_error
from jvm.host.flags import AT_FDCWD, PIPE_BUF, POLLIN, POLLOUT
lazy from jvm.host.attributes import S_IFIFO
lazy from jvm.host.tasks import Task
lazy from jvm.vm import VM


def _is_ready(vm: VM, fd: int, event: int) -> bool:
    if fd < 0:
        raise create_os_error(errno.EBADF)
    return vm.host.events.is_ready(fd, event)


@contextmanager
def wait_until_readable(vm: VM, *fds: int) -> Iterator[int]:
    """Wait until any of `fds` has input, and hold them during the block. Yield the number that have input."""
    with vm.descriptors.hold(*fds):
        while not (ready_count := sum(_is_ready(vm, fd, POLLIN) for fd in fds)):
            vm.scheduler.wait_for_io(dict.fromkeys(fds, POLLIN))
        yield ready_count


def _wait_interruptibly(vm: VM, fd: int, event: int) -> None:
    """Wait for `event` of `fd`. Raise EAGAIN if `fd` is non-blocking, and EINTR if the thread is woken."""
    if _is_ready(vm, fd, event):
        return
    if not vm.host.descriptors.is_blocking(fd):
        raise create_os_error(errno.EAGAIN)
    vm.scheduler.wait_for_io({fd: event})
    if not _is_ready(vm, fd, event):
        raise create_os_error(errno.EINTR)


@contextmanager
def disable_blocking(vm: VM, fd: int) -> Iterator[bool]:
    """Make `fd` non-blocking during the block, and yield whether it was blocking.

    `fd` must not be a standard stream, since other processes would see the change.
    """
    descriptors = vm.host.descriptors
    if was_blocking := descriptors.is_blocking(fd):
        descriptors.set_blocking(fd, False)
    try:
        yield was_blocking
    finally:
        if was_blocking:
            descriptors.set_blocking(fd, True)


def call_interruptibly[T](vm: VM, fd: int, event: int, operation: Callable[[], T]) -> T:
    """Return the result of `operation` on the socket `fd`, and wait for `event` whenever it would block."""
    with vm.descriptors.hold(fd):
        while True:
            with disable_blocking(vm, fd) as was_blocking:  # even a ready socket may block
                try:
                    return operation()
                except BlockingIOError:
                    if not was_blocking:
                        raise
            _wait_interruptibly(vm, fd, event)


def poll_interruptibly(vm: VM, interests: dict[int, int], timeout_ms: int, poll: Callable[[], int]) -> int:
    """Return the result of the non-blocking `poll`. If that is 0, wait for `interests` and call it again.

    A negative `timeout_ms` is infinite. Raise EINTR if the thread is woken.
    """
    if (result := poll()) or not timeout_ms:
        return result
    timeout, start_time = (
        timeout_ms / 1e3 if timeout_ms > 0 else None,
        vm.scheduler.program_clock.get_monotonic_seconds(),
    )
    with vm.descriptors.hold(*interests):
        vm.scheduler.wait_for_io(interests, timeout)
        result = poll()
    if not result and (
        timeout is None or vm.scheduler.program_clock.get_monotonic_seconds() < start_time + timeout
    ):
        raise create_os_error(errno.EINTR)
    return result


def _split_into_chunks(buffers: Iterable[memoryview]) -> Iterator[memoryview]:
    """Yield `buffers` in chunks of at most PIPE_BUF bytes, which is all that a ready pipe is sure to accept."""
    for buffer in buffers:
        for start in range(0, len(buffer), PIPE_BUF):
            yield buffer[start : start + PIPE_BUF]


def write_all(vm: VM, fd: int, data: bytes | memoryview) -> None:
    """Write all of `data` to `fd`. `data` may be a view of the Java heap: it is copied before another thread runs."""
    descriptors = vm.host.descriptors
    if len(data) > PIPE_BUF and descriptors.is_regular_file(fd):
        remaining = memoryview(data)
        while remaining:
            remaining = remaining[descriptors.write(fd, (remaining,)) :]
        return
    remaining = memoryview(bytes(data))
    with vm.descriptors.hold(fd):
        while remaining:
            while not _is_ready(vm, fd, POLLOUT):
                vm.scheduler.wait_for_io({fd: POLLOUT})
            remaining = remaining[descriptors.write(fd, (remaining[:PIPE_BUF],)) :]


def read_interruptibly(vm: VM, fd: int, buffers: list[memoryview]) -> int:
    """Read from `fd` into `buffers`, which must not move. Return the byte count."""
    with vm.descriptors.hold(fd):
        _wait_interruptibly(vm, fd, POLLIN)
        return vm.host.descriptors.read(fd, buffers)


def write_interruptibly(vm: VM, fd: int, buffers: list[memoryview]) -> int:
    """Write `buffers`, which must not move, to `fd`. Return the byte count, which is short if the thread is woken."""
    descriptors = vm.host.descriptors
    if descriptors.is_regular_file(fd) or not descriptors.is_blocking(fd):
        return descriptors.write(fd, buffers)
    total_count = 0
    try:
        with vm.descriptors.hold(fd):
            for chunk in _split_into_chunks(buffers):
                _wait_interruptibly(vm, fd, POLLOUT)
                count = descriptors.write(fd, (chunk,))
                total_count += count
                if count < len(chunk):
                    break
    except OSError:
        if not total_count:  # otherwise the next call reports the error
            raise
    return total_count


def send_interruptibly(vm: VM, fd: int, buffers: list[memoryview]) -> int:
    """Like `write_interruptibly`, in fewer host calls. `fd` is a stream socket or a pipe that the program created."""
    total_count, remaining = 0, list(buffers)
    try:
        with vm.descriptors.hold(fd):
            while remaining:
                count = call_interruptibly(vm, fd, POLLOUT, lambda: vm.host.descriptors.write(fd, remaining))
                total_count += count
                while remaining and count >= len(remaining[0]):
                    count -= len(remaining.pop(0))
                if remaining:
                    remaining[0] = remaining[0][count:]
    except OSError:
        if not total_count:
            raise
    return total_count


def wait_for_task[T](vm: VM, task: Task[T]) -> T:
    """Block the current thread until `task` has finished. Return its result or raise its error."""
    with vm.scheduler.wake_on_notification(task.number):
        vm.scheduler.wait_until(lambda: vm.host.tasks.is_finished(task))
    return vm.host.tasks.take_result(task)


def wait_for_task_interruptibly[T](vm: VM, task: Task[T]) -> T:
    """Like `wait_for_task`, but `task` fails with EINTR if the thread is woken."""
    with vm.scheduler.wake_on_notification(task.number):
        try:
            vm.scheduler.wait_for_io({})
        finally:
            vm.host.tasks.interrupt(task)
    return vm.host.tasks.take_result(task)


def open_file(vm: VM, path: bytes, flags: int, mode: int, directory_fd: int = AT_FDCWD) -> int:
    """Return a descriptor for `path`, as `Files.open` does. Opening a FIFO waits for its other end."""
    files, is_fifo = vm.host.files, False
    with suppress(OSError):
        is_fifo = vm.host.attributes.get_status(path, directory_fd).file_type == S_IFIFO
    if not is_fifo:
        return vm.descriptors.open(lambda: files.open(path, flags, mode, directory_fd))
    with vm.descriptors.hold(directory_fd):
        return vm.descriptors.open(
            lambda: wait_for_task(vm, files.start_open(path, flags, mode, directory_fd))
        )

"""ProcessEnvironment and ProcessImpl: environment variables, and starting subprocesses."""

from __future__ import annotations

from contextlib import ExitStack

from jvm.host.flags import STANDARD_FDS, STDERR_FD, STDIN_FD, STDOUT_FD
from jvm.host.signals import DEFAULT, IGNORE, SIGCHLD
from jvm.jdk.native_registry import Natives
from jvm.oops.handles import Handle
from jvm.throwables import IOException, JavaError
from jvm.vm import VM


def _create_launch_exception(vm: VM, error: OSError) -> JavaError:
    return IOException(f"Exec failed, error: {error.errno} ({error.strerror}) ")


environment = Natives("java/lang/ProcessEnvironment")
natives = Natives("java/lang/ProcessImpl", on_os_error=_create_launch_exception)

_NEW_PIPE = -1


@environment("environ()[[B")
def get_environment(vm: VM) -> list[bytes]:
    """Return the names and values of the variables, alternating."""
    return [part for variable in vm.host.environment.get_variables() for part in variable]


@natives("init()V")
def keep_exit_statuses(vm: VM) -> None:
    """Stop ignoring SIGCHLD, which a process can inherit. The kernel discards exit statuses while it is ignored."""
    if vm.host.signals.get_action(SIGCHLD) == IGNORE:
        vm.signals.set_handler(SIGCHLD, DEFAULT)


def _split_c_strings(block: Handle, count: int) -> list[bytes]:
    """Return the first `count` null-terminated strings in the byte array `block`."""
    return block.view_bytes().tobytes().split(b"\0")[:count]


@natives("forkAndExec(I[B[B[BI[BI[B[IZ)I")
def fork_and_exec(
    vm: VM,
    _process: Handle,
    _mechanism: int,
    _helper: Handle | None,
    program: Handle,
    arguments: Handle,
    argument_count: int,
    variables: Handle | None,
    variable_count: int,
    directory: Handle | None,
    streams: Handle,
    merge_errors: bool,
) -> int:
    """Return the child's pid. `streams` has its three descriptors, and receives the parent's ends of new pipes."""
    command = *_split_c_strings(program, 1), *_split_c_strings(arguments, argument_count)
    child_variables = vm.host.environment.get_variables()
    if variables:
        assignments = (variable.partition(b"=") for variable in _split_c_strings(variables, variable_count))
        child_variables = tuple((name, value) for name, _, value in assignments)
    child_directory = _split_c_strings(directory, 1)[0] if directory else None
    child_fds, parent_fds = streams.read_elements(), [-1] * 3
    with ExitStack() as on_exit, ExitStack() as on_failure:
        for index in STANDARD_FDS:
            if child_fds[index] == _NEW_PIPE:
                pipe_fds = vm.descriptors.open_pipe()
                child_fds[index], parent_fds[index] = pipe_fds if index == STDIN_FD else pipe_fds[::-1]
                on_exit.callback(vm.descriptors.close, child_fds[index])
                on_failure.callback(vm.descriptors.close, parent_fds[index])
        if merge_errors:
            child_fds[STDERR_FD] = child_fds[STDOUT_FD]
        pid = vm.host.processes.spawn(command, child_variables, child_directory, tuple(child_fds))
        on_failure.pop_all()
    streams[0], streams[1], streams[2] = parent_fds
    return pid

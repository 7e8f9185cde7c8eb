"""ProcessHandle: waiting for, terminating and describing any process.

The system reuses process ids, so the library identifies a process by its id and its start time.
"""

from __future__ import annotations

from contextlib import suppress

from jvm.classfile.symbols import VmSymbols
from jvm.host.signals import SIGKILL, SIGTERM
from jvm.jdk.blocking_io import wait_for_task
from jvm.jdk.native_registry import Natives
from jvm.jdk.platform_locale import decode_platform_string
from jvm.oops.handles import Handle
from jvm.vm import VM
lazy from jvm.host.processes import ProcessStatus

natives = Natives("java/lang/ProcessHandleImpl")
infos = Natives("java/lang/ProcessHandleImpl$Info")

natives.declare_no_ops("initNative()V")
infos.declare_no_ops("initIDs()V")

_ANY_TIME, _NO_PROCESS, _NOT_A_CHILD = 0, -1, -2


def _find_process(vm: VM, pid: int, start_time: int) -> ProcessStatus | None:
    """Return the status of `pid`, or None unless that process started at `start_time`."""
    status = vm.host.processes.get_status(pid)
    return status if status and start_time in (_ANY_TIME, status.start_time_ms) else None


@natives("getCurrentPid0()J")
def get_current_pid(vm: VM) -> int:
    return vm.host.system.get_process_id()


@natives("isAlive0(J)J")
def get_start_time(vm: VM, pid: int) -> int:
    return status.start_time_ms if (status := vm.host.processes.get_status(pid)) else _NO_PROCESS


@natives("parent0(JJ)J")
def get_parent_pid(vm: VM, pid: int, start_time: int) -> int:
    return status.parent_pid if (status := _find_process(vm, pid, start_time)) else _NO_PROCESS


@natives("waitForProcessExit0(JZ)I")
def wait_for_exit(vm: VM, pid: int, reap: bool) -> int:
    try:
        return wait_for_task(vm, vm.host.processes.start_wait(pid, reap=reap))
    except ChildProcessError:
        return _NOT_A_CHILD


@natives("destroy0(JJZ)Z")
def destroy_process(vm: VM, pid: int, start_time: int, forcibly: bool) -> bool:
    if _find_process(vm, pid, start_time):
        with suppress(OSError):
            vm.host.processes.send_signal(pid, SIGKILL if forcibly else SIGTERM)
            return True
    return False


@natives("getProcessPids0(J[J[J[J)I")
def list_children(vm: VM, pid: int, pids: Handle, parents: Handle | None, start_times: Handle | None) -> int:
    """Fill the arrays with the children of `pid`, or all processes for 0. Return their count, even if fewer fit."""
    children = [status for status in vm.host.processes.list_processes() if pid in (0, status.parent_pid)]
    for index, status in enumerate(children[: pids.length]):
        pids[index] = status.pid
        if parents:
            parents[index] = status.parent_pid
        if start_times:
            start_times[index] = status.start_time_ms
    return len(children)


@infos("info0(J)V")
def describe_process(vm: VM, info: Handle, pid: int) -> None:
    """Fill `info` for `pid`. A field whose value is unavailable is left unset."""
    processes = vm.host.processes
    if status := processes.get_status(pid):
        info["startTime"], info["totalTime"] = status.start_time_ms, status.cpu_time_ns
    with suppress(OSError):
        if user := vm.host.users.find_user(processes.get_user_id(pid)):
            info["user"] = decode_platform_string(vm, user.name)
    with suppress(OSError):
        if command := [decode_platform_string(vm, argument) for argument in processes.get_command_line(pid)]:
            info["command"], info["commandLine"] = command[0], " ".join(command)
            info["arguments"] = (
                vm.heap.new_array_of(vm.load_boot_class(VmSymbols.STRING), command[1:])
                if command[1:]
                else None
            )
        info["command"] = decode_platform_string(vm, processes.get_executable(pid))

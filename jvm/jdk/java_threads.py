"""java.lang.Thread as the VM uses it: starting, ending and priorities."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from asm.memory import K
from jvm.oops.handles import Handle
from jvm.options import MAX_STACK_SIZE, MIN_STACK_SIZE
from jvm.runtime.deferred_switches import DeferredSwitches
from jvm.runtime.thread_status import ThreadStatus, set_status
from jvm.runtime.threads import TIME_SLICE, JavaThread
from jvm.throwables import JavaError
lazy from jvm.runtime.seeded_schedule import SeededSchedule
lazy from jvm.vm import VM

THREAD = "java/lang/Thread"
_NORM_PRIORITY = 5
_VIRTUAL_THREAD_STACK_SIZE = 512 * K  # at most, so that many fit into the stack region


def find_java_thread(vm: VM, obj: Handle) -> JavaThread | None:
    """Return the thread of the Thread object `obj`, or None unless it is alive."""
    return vm.scheduler.threads.get(obj["eetop"])


def install_scheduling_policy(vm: VM) -> None:
    """Replace the policy under which the library has booted with the program's."""
    scheduler, seed = vm.scheduler, vm.options.schedule_seed
    if seed is None:
        scheduler.policy = DeferredSwitches(scheduler, vm.probes.dispatch, vm.interpreter)
        return
    scheduler.policy = policy = SeededSchedule(scheduler, vm.probes.dispatch, vm.universe, seed)
    scheduler.set_program_clock(policy.clock)
    vm.initializer.request_listeners.append(policy.mark_class)
    for klass in vm.dictionary.boot_loader.dictionary.values():
        policy.mark_class(klass)


def apply_priority(vm: VM, obj: Handle) -> None:
    """Double the time slice of `obj` for each priority step above normal, so that finalizers and Cleaners keep up."""
    if thread := find_java_thread(vm, obj):
        thread.time_slice = TIME_SLICE << max(obj["holder"]["priority"] - _NORM_PRIORITY, 0)


def _set_thread_object(thread: JavaThread, obj: Handle) -> None:
    thread.struct.thread_obj = obj.address
    obj["eetop"] = thread.address


def attach_current_thread(vm: VM, group: Handle, name: str, *, daemon: bool = False) -> None:
    """Create the current thread's Thread object, called `name`, in `group`. Its constructor detects this case."""
    klass = vm.load_boot_class(THREAD)
    obj = vm.heap.new_instance(klass)
    _set_thread_object(vm.thread, obj)
    klass.get_method("<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V")(obj, group, name)
    vm.thread.is_daemon = obj["holder"]["daemon"] = daemon
    set_status(vm.thread, ThreadStatus.RUNNABLE)


def start_thread(vm: VM, obj: Handle, body: Callable[[], object] | None = None) -> None:
    """Start the Thread `obj`. It runs `body` if that is given, and otherwise its `run` method."""
    holder = obj["holder"]
    stack_size = holder["stackSize"] if holder["stackSize"] > 0 else vm.options.thread_stack_size
    if obj.klass.name == "java/lang/ThreadBuilders$BoundVirtualThread":
        stack_size = min(stack_size, _VIRTUAL_THREAD_STACK_SIZE)

    def run() -> None:
        run_and_terminate(vm, body or (lambda: vm.thread.object.call_virtual("run", "()V")))

    thread = vm.scheduler.create_thread(min(max(stack_size, MIN_STACK_SIZE), MAX_STACK_SIZE), run)
    thread.is_daemon = holder["daemon"]
    _set_thread_object(thread, obj)
    set_status(thread, ThreadStatus.RUNNABLE)
    vm.scheduler.start(thread)
    apply_priority(vm, obj)


def start_service_thread(vm: VM, name: str, body: Callable[[], object]) -> None:
    """Start a daemon thread in the system group, which runs the Python function `body`."""
    group = vm.thread.object["holder"]["group"]
    while parent := group["parent"]:
        group = parent
    thread = vm.load_boot_class(THREAD).construct_instance(
        "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V", group, name
    )
    thread["holder"]["daemon"] = True
    start_thread(vm, thread, body)


def run_and_terminate(vm: VM, body: Callable[[], object]) -> bool:
    """Run `body` and then terminate the current Thread. Return False if `body` threw an uncaught exception."""
    thread, succeeded = vm.thread, True
    try:
        body()
    except JavaError as error:
        succeeded = False
        _report_uncaught(vm, error)
    with suppress(JavaError):
        vm.load_boot_class(THREAD).get_method("exit", "()V")(thread.object)
    with vm.monitors.hold_lock(obj := thread.object):  # join waits on it
        set_status(thread, ThreadStatus.TERMINATED)
        obj["eetop"] = 0
        vm.monitors.notify(obj, all_waiters=True)
    return succeeded


def _report_uncaught(vm: VM, error: JavaError) -> None:
    for listener in vm.exceptions.uncaught_listeners:
        listener(error)
    try:
        vm.load_boot_class(THREAD).get_method("dispatchUncaughtException")(
            vm.thread.object, vm.exceptions.materialize(error)
        )
    except JavaError as handler_error:
        name = handler_error.class_name.replace("/", ".")
        vm.write(
            2, f'\nException: {name} thrown from the UncaughtExceptionHandler in thread "{vm.thread.name}"\n'
        )

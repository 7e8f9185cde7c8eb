"""The natives of the runtime and class-loading beans, and the list of supported management features."""

from __future__ import annotations

from jvm.jdk.native_registry import Natives
from jvm.jdk.natives.java_lang.system import available_processors
from jvm.oops.handles import Handle
from jvm.vm import VM

natives = Natives("sun/management/VMManagementImpl")
class_loading = Natives("sun/management/ClassLoadingImpl")

natives.declare_constants(
    {
        "getVersion0()Ljava/lang/String;": "4.0",  # of the management interface
        "isThreadCpuTimeEnabled()Z": True,
        "isThreadAllocatedMemoryEnabled()Z": True,
    }
)
natives("getAvailableProcessors()I")(available_processors)


@natives("initOptionalSupportFields()V")
def init_optional_support_fields(vm: VM) -> None:
    thread_counters = "currentThreadCpuTime", "otherThreadCpuTime", "threadAllocatedMemory"
    for feature in (
        *thread_counters,
        "objectMonitorUsage",
        "synchronizerUsage",
        "threadContentionMonitoring",
    ):
        vm.load_boot_class("sun/management/VMManagementImpl").set_static(f"{feature}Support", True)


@natives("getProcessId()I")
def get_process_id(vm: VM, _management: Handle) -> int:
    return vm.host.system.get_process_id()


@natives("getVmArguments0()[Ljava/lang/String;")
def get_vm_arguments(vm: VM, _management: Handle) -> list[str]:
    return list(vm.options.jvm_arguments)


@natives("getUptime0()J")
def get_uptime(vm: VM, _management: Handle) -> int:
    return int((vm.host.clock.get_monotonic_seconds() - vm.start_time) * 1000)


@natives("getStartupTime()J")
def get_startup_time(vm: VM, _management: Handle) -> int:
    return int(
        (vm.host.clock.get_epoch_ns() / 1e9 - vm.host.clock.get_monotonic_seconds() + vm.start_time) * 1000
    )


@natives("getUnloadedClassCount()J")
def get_unloaded_class_count(vm: VM, _management: Handle) -> int:
    return vm.unloader.unloaded_count


@natives("getTotalClassCount()J")
def get_total_class_count(vm: VM, management: Handle) -> int:
    return len(vm.klass_at) + get_unloaded_class_count(vm, management)


@natives("getVerboseClass()Z")
def is_verbose(vm: VM, _management: Handle) -> bool:
    return vm.log.is_verbose("class,load")


@class_loading("setVerboseClass(Z)V")
def set_verbose(vm: VM, verbose: bool) -> None:
    vm.log.set_verbose("class,load", "class,unload", is_verbose=verbose)

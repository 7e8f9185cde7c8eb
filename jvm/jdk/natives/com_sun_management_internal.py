"""The natives of com.sun.management.internal: the operating system's bean, and the VM's flags."""

from __future__ import annotations

from contextlib import suppress

from jvm.flags import get_flag_origin, get_flag_values
from jvm.jdk.native_registry import Natives
from jvm.jdk.natives.sun_management import gc_info
from jvm.jdk.platform_locale import recode_system_text
from jvm.oops.handles import Handle
from jvm.oops.java_classes import box_primitive
from jvm.vm import VM
from templates.kinds import BOOLEAN, DOUBLE, LONG
lazy from jvm.host.system import MemoryKind

__all__ = ["gc_info"]  # it declares the natives of the collectors' beans

system = Natives("com/sun/management/internal/OperatingSystemImpl")
flags = Natives("com/sun/management/internal/Flag")

system.declare_no_ops("initialize0()V")
flags.declare_no_ops("initialize()V")

_UNAVAILABLE = -1
_KINDS_BY_TYPE = {bool: BOOLEAN, int: LONG, float: DOUBLE}


def _declare_memory_size(signature: str, kind: MemoryKind) -> None:
    @system(signature)
    def get_memory_size(vm: VM, _bean: Handle) -> int:
        with suppress(OSError):
            return vm.host.system.get_memory_size(kind)
        return _UNAVAILABLE


_declare_memory_size("getTotalMemorySize0()J", "total")
_declare_memory_size("getFreeMemorySize0()J", "free")
_declare_memory_size("getTotalSwapSpaceSize0()J", "total_swap")
_declare_memory_size("getFreeSwapSpaceSize0()J", "free_swap")


@system("getCommittedVirtualMemorySize0()J")
def get_virtual_memory_size(vm: VM, _bean: Handle) -> int:
    status = vm.host.processes.get_status(vm.host.system.get_process_id())
    return status.virtual_size if status else _UNAVAILABLE


@system("getOpenFileDescriptorCount0()J")
def get_open_descriptor_count(vm: VM, _bean: Handle) -> int:
    return vm.host.system.count_open_descriptors()


@system("getMaxFileDescriptorCount0()J")
def get_max_descriptor_count(vm: VM, _bean: Handle) -> int:
    return vm.host.descriptors.get_limits()[0]


@system("getProcessCpuTime0()J")
def get_process_cpu_time(vm: VM, _bean: Handle) -> int:
    return vm.host.clock.get_process_cpu_ns()


def _compute_cpu_load(vm: VM, tick_counter: Handle, busy_ticks: int, total_ticks: int) -> float:
    """Return the CPU load since the previous call, given the cumulative `busy_ticks` and `total_ticks`.

    The library's `tick_counter`, which exists for containers, stores the previous sample and does the division.
    """
    return float(tick_counter.call_virtual("getUsageDividesTotal", "(JJ)D", busy_ticks, total_ticks))


@system("getCpuLoad0()D")
def get_cpu_load(vm: VM, bean: Handle) -> float:
    with suppress(OSError):
        return _compute_cpu_load(vm, bean["systemLoadTicks"], *vm.host.system.get_machine_cpu_ticks())
    return _UNAVAILABLE


@system("getProcessCpuLoad0()D")
def get_process_cpu_load(vm: VM, bean: Handle) -> float:
    with suppress(OSError):
        ticks = vm.host.system.get_process_cpu_ticks(), vm.host.system.get_machine_cpu_ticks()[1]
        return _compute_cpu_load(vm, bean["processLoadTicks"], *ticks)
    return _UNAVAILABLE


@flags("getAllFlagNames()[Ljava/lang/String;")
def get_flag_names(vm: VM) -> list[str]:
    return list(get_flag_values(vm.options))


@flags("getInternalFlagCount()I")
def get_flag_count(vm: VM) -> int:
    return len(get_flag_values(vm.options))


@flags("getFlags([Ljava/lang/String;[Lcom/sun/management/internal/Flag;I)I")
def get_flags(vm: VM, names: Handle | None, result: Handle, count: int) -> int:
    """Store in `result` a Flag for each supported one of `names`, or for all if that is null. Return the count."""
    values, origin_class = (
        get_flag_values(vm.options),
        vm.load_boot_class("com/sun/management/VMOption$Origin"),
    )
    origin_class.initialize()
    requested_names = (
        [name and vm.strings.read_string(name) for name in names.read_elements()] if names else list(values)
    )
    supported_names = [name for name in requested_names[:count] if name and name in values]
    for index, name in enumerate(supported_names):
        value = values[name]
        java_value = (
            recode_system_text(vm, value)
            if isinstance(value, str)
            else box_primitive(vm.universe, _KINDS_BY_TYPE[type(value)], value)
        )
        origin = origin_class.get_static(get_flag_origin(name, vm.options).name)
        klass, writeable, external = vm.load_boot_class("com/sun/management/internal/Flag"), False, True
        result[index] = klass.construct_instance("(", name, java_value, writeable, external, origin)
    return len(supported_names)

"""The natives of VM, Signal, CDS and PreviewFeatures."""

from __future__ import annotations

from jvm.host.signals import SIGNAL_NUMBERS
from jvm.jdk.native_registry import Natives
from jvm.jdk.platform_locale import recode_system_text
from jvm.oops.handles import Handle
from jvm.oops.java_classes import is_reflection_internal
from jvm.vm import VM

natives = Natives("jdk/internal/misc/VM")
signals = Natives("jdk/internal/misc/Signal")
cds = Natives("jdk/internal/misc/CDS")
previews = Natives("jdk/internal/misc/PreviewFeatures")

natives.declare_no_ops("initialize()V")
cds.declare_no_ops("initializeFromArchive(Ljava/lang/Class;)V")


@natives("getuid()J")
def get_user_id(vm: VM) -> int:
    return vm.host.users.get_user_id()


@natives("geteuid()J")
def get_effective_user_id(vm: VM) -> int:
    return vm.host.users.get_user_id(effective=True)


@natives("getgid()J")
def get_group_id(vm: VM) -> int:
    return vm.host.users.get_group_id()


@natives("getegid()J")
def get_effective_group_id(vm: VM) -> int:
    return vm.host.users.get_group_id(effective=True)


@natives("getNanoTimeAdjustment(J)J")
def get_nano_time_adjustment(vm: VM, offset_seconds: int) -> int:
    nanoseconds = vm.scheduler.program_clock.get_epoch_ns() - offset_seconds * 10**9
    return nanoseconds if abs(nanoseconds) < 10**9 << 32 else -1


@natives("getRuntimeArguments()[Ljava/lang/String;")
def get_runtime_arguments(vm: VM) -> list[str]:
    return [recode_system_text(vm, argument) for argument in vm.options.jvm_arguments]


@natives("latestUserDefinedLoader0()Ljava/lang/ClassLoader;")
def find_latest_user_defined_loader(vm: VM) -> Handle | None:
    loaders = (
        frame.method.holder.loader
        for frame in vm.thread.iterate_frames()
        if not is_reflection_internal(frame.method)
    )
    return next((loader.object for loader in loaders if not loader.is_privileged), None)


@signals("findSignal0(Ljava/lang/String;)I")
def find_signal(vm: VM, name: str) -> int:
    return SIGNAL_NUMBERS.get(name, -1)


@signals("handle0(IJ)J")
def set_signal_action(vm: VM, number: int, action: int) -> int:
    return vm.signals.set_handler(number, action)


@signals("raise0(I)V")
def raise_signal(vm: VM, number: int) -> None:
    vm.host.signals.raise_signal(number)


@cds("getRandomSeedForDumping()J")
def get_random_seed(vm: VM) -> int:
    """Return a fixed seed for the iteration order of Set.of and Map.of.

    For 0 the library would seed from the clock, and object addresses would differ between runs.
    """
    return 0x2545_F491


@cds("getCDSConfigStatus()I")
def get_cds_config_status(vm: VM) -> int:
    """Return no status bits, because HotSpot's archive is neither used nor written."""
    return 0


@previews("isPreviewEnabled()Z")
def is_preview_enabled(vm: VM) -> bool:
    return vm.options.enable_preview

"""The natives of jdk.internal.util."""

from __future__ import annotations

from itertools import chain

from jvm.jdk import properties
from jvm.jdk.native_registry import Natives
from jvm.vm import VM

_RAW_PROPERTIES_CLASS = "jdk/internal/util/SystemProps$Raw"
natives = Natives(_RAW_PROPERTIES_CLASS)


@natives("vmProperties()[Ljava/lang/String;")
def get_vm_properties(vm: VM) -> list[str]:
    return list(chain.from_iterable(properties.create_vm_properties(vm).items()))


@natives("platformProperties()[Ljava/lang/String;")
def get_platform_properties(vm: VM) -> list[str | None]:
    """Return the properties in slot order, which differs between JDKs and is read from the class's constants."""
    raw_class = vm.load_boot_class(_RAW_PROPERTIES_CLASS)
    slots: list[str | None] = [None] * raw_class.get_static("FIXED_LENGTH")
    for name, value in properties.create_platform_properties(vm).items():
        slots[raw_class.get_static(f"_{name}_NDX")] = value
    return slots

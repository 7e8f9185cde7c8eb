"""The natives of jdk.internal.misc."""

from jvm.jdk.natives.jdk_internal_misc import scoped_memory, unsafe, vm_services

__all__ = ["scoped_memory", "unsafe", "vm_services"]

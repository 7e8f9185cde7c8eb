"""The natives of jdk.internal.io."""

from __future__ import annotations

from jvm.jdk.native_registry import Natives
from jvm.vm import VM

natives = Natives("jdk/internal/io/JdkConsoleImpl")


@natives("echo(Z)Z")
def set_echo(vm: VM, is_enabled: bool) -> bool:
    """Set the terminal's echo to `is_enabled`. Return the previous setting."""
    return vm.host.streams.set_echo(is_enabled)

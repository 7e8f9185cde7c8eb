"""The natives of sun.net.dns, for JNDI's resolver."""

from __future__ import annotations

from jvm.jdk.native_registry import Natives
from jvm.vm import VM

natives = Natives("sun/net/dns/ResolverConfigurationImpl")


@natives("fallbackDomain0()Ljava/lang/String;")
def get_fallback_domain(vm: VM) -> str | None:
    return vm.host.system.get_host_name().partition(".")[2] or None

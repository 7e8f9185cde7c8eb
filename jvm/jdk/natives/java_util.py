"""The natives of java.util: the system's time zone."""

from __future__ import annotations

from jvm.jdk.native_registry import Natives
from jvm.vm import VM

natives = Natives("java/util/TimeZone")


@natives("getSystemTimeZoneID(Ljava/lang/String;)Ljava/lang/String;")
def get_system_time_zone_id(vm: VM, _java_home: str | None) -> str | None:
    zone_id = vm.host.environment.get_variable("TZ") or vm.host.environment.get_time_zone_id()
    return zone_id and zone_id.removeprefix(":").removeprefix("posix/")


@natives("getSystemGMTOffsetID()Ljava/lang/String;")
def get_system_gmt_offset_id(vm: VM) -> str:
    """Return the current offset as a zone id, for a zone that only the C library parses, such as TZ=XYZ-3."""
    offset = vm.host.clock.format_time("%z")
    return f"GMT{offset[:3]}:{offset[3:5]}" if int(offset) else "GMT"

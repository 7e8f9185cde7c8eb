"""The flags that choose a collector and configure its barriers."""

from __future__ import annotations

from jvm.errors import LaunchError
from jvm.flags import BARRIER_FLAGS
from templates.strategies import Barrier
lazy from jvm.options import VmOptions


def check_collector_flags(options: VmOptions) -> None:
    """Raise LaunchError unless `options` select one collector, and leave out only barriers that it has."""
    if options.use_g1_gc and options.use_serial_gc:
        raise LaunchError("Multiple garbage collectors selected; give -XX:+UseG1GC or -XX:+UseSerialGC")
    if not (options.use_g1_gc or options.use_serial_gc):
        raise LaunchError("Garbage collector not selected; give -XX:+UseG1GC or -XX:+UseSerialGC")
    for barrier in options.omitted_barriers:
        collector = "Serial" if barrier is Barrier.CARD_MARK else "G1"
        if (collector == "G1") != options.use_g1_gc:
            flag = BARRIER_FLAGS[barrier]
            raise LaunchError(f"-XX:+{flag} leaves out a barrier of {collector}; add -XX:+Use{collector}GC")


def list_collector_flags(options: VmOptions) -> list[str]:
    """Return the flags that give another VM the collector and the region size of `options`."""
    if options.use_serial_gc:
        return ["-XX:+UseSerialGC"]
    return ["-XX:+UseG1GC", f"-XX:G1HeapRegionSize={options.region_size}"]

"""The options that follow from others. They are derived once, when the whole command line has been read."""

from __future__ import annotations

import os
from dataclasses import replace

from asm.memory import M, align_up
from jvm.errors import LaunchError
from jvm.host.memory_limits import read_memory_limits
from jvm.options import MAX_HEAP_SIZE, MIN_HEAP_SIZE, LogOutput, VmOptions
from templates.layouts.objects import Mark
lazy from jvm.cli.collector_flags import check_collector_flags
lazy from jvm.cli.log_options import parse_log_option

_HEAP_ALIGNMENT = 2 * M
_SMALL_HEAP_SIZE = 125 * M  # below this, MinRAMPercentage applies in place of MaxRAMPercentage
# The default heap takes a quarter of a container, as HotSpot's does. Of `ulimit -v` HotSpot takes half, but a copying
# collection needs twice the heap.
_LIMIT_FRACTION = 4
_FLAG_PROPERTIES = {
    "MaxDirectMemorySize": ("sun.nio.MaxDirectMemorySize", "max_direct_memory_size"),
    "AutoBoxCacheMax": ("java.lang.Integer.IntegerCache.high", "auto_box_cache_max"),
}


def apply_ergonomics(options: VmOptions) -> VmOptions:
    """Return `options` with the heap sizes, tenuring threshold, properties and logs that its flags and limits imply."""
    if options.explicit_flags:
        check_collector_flags(options)
    initial_heap_size, max_heap_size = _compute_heap_sizes(options)
    if options.use_g1_gc:
        region_size = replace(options, max_heap_size=max_heap_size).region_size
        initial_heap_size, max_heap_size = (
            align_up(size, region_size) for size in (initial_heap_size, max_heap_size)
        )
        if max_heap_size == region_size:
            advice = "raise -Xmx, or lower -XX:G1HeapRegionSize"
            raise LaunchError(f"G1 needs at least two regions of {region_size // M}m; {advice}")
        options = replace(options, g1_heap_region_size=region_size)
    max_tenuring_threshold = options.max_tenuring_threshold
    if options.always_tenure or options.never_tenure:
        max_tenuring_threshold = 0 if options.always_tenure else Mark.AGE_MASK + 1
    properties, log_outputs = dict(options.properties), dict(options.log_outputs)
    for flag, (name, field) in _FLAG_PROPERTIES.items():
        if flag in options.explicit_flags:
            properties[name] = str(getattr(options, field))
    if options.print_gc or options.print_gc_details or options.gc_log_file:
        output = f':file="{options.gc_log_file}"' if options.gc_log_file else ""
        parse_log_option(f"-Xlog:{'gc*' if options.print_gc_details else 'gc'}{output}", log_outputs)
        log_outputs.setdefault("stdout", LogOutput())  # for the deprecation warning
    return replace(
        options,
        initial_heap_size=initial_heap_size,
        max_heap_size=max_heap_size,
        max_tenuring_threshold=max_tenuring_threshold,
        properties=properties,
        log_outputs=log_outputs,
    )


def _compute_heap_sizes(options: VmOptions) -> tuple[int, int]:
    """Return the initial and the maximum heap size. Raises LaunchError if the user's sizes contradict each other."""
    explicit, limits = options.explicit_flags, read_memory_limits()

    def compute_size(percentage: float) -> int:
        physical_size = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        ram = options.max_ram or min(physical_size, limits.container or physical_size)
        return min(align_up(max(int(ram * percentage / 100), 1), _HEAP_ALIGNMENT), MAX_HEAP_SIZE)

    initial_size, max_size = options.initial_heap_size, options.max_heap_size
    if "MaxHeapSize" not in explicit:
        applicable_limits = [limits.address_space, limits.data]
        if explicit & {"MaxRAM", "MaxRAMPercentage", "MinRAMPercentage"}:
            max_size = compute_size(options.min_ram_percentage)
            if max_size >= _SMALL_HEAP_SIZE:
                max_size = max(compute_size(options.max_ram_percentage), _SMALL_HEAP_SIZE + 1 * M)
        else:
            applicable_limits.append(limits.container)
        for limit in filter(None, applicable_limits):
            max_size = min(max_size, max(limit // _LIMIT_FRACTION & -_HEAP_ALIGNMENT, MIN_HEAP_SIZE))
    if "InitialHeapSize" not in explicit and "InitialRAMPercentage" in explicit:
        initial_size = min(compute_size(options.initial_ram_percentage), max_size)
    if initial_size > max_size and "MaxHeapSize" in explicit:
        raise LaunchError("Initial heap size set to a larger value than the maximum heap size")
    return initial_size, max(initial_size, max_size)

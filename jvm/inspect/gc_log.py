"""The lines of -Xlog:gc* and -Xlog:safepoint, in the formats of HotSpot's Serial and G1 collectors."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from asm.memory import K, M
from jvm.gc.records import CollectionRecord, Pause, PauseKind, PhaseEvent, SpaceUsage
from jvm.options import LogLevel
from templates.address_map import CARD_SIZE, G1_HEAP
lazy from jvm.gc.g1.heap import G1Heap
lazy from jvm.gc.g1.regions import RegionKind
lazy from jvm.gc.serial.heap import SerialHeap
lazy from jvm.vm import VM

# The VM operation of a pause, by its cause or else its name.
_SAFEPOINT_OPERATIONS = {
    "Allocation Failure": "SerialCollectForAllocation",
    "Metadata GC Threshold": "CollectForMetadataAllocation",
    "G1 Evacuation Pause": "G1CollectForAllocation",
    "G1 Humongous Allocation": "G1CollectForAllocation",
    "G1 Compaction Pause": "G1CollectForAllocation",
    "Remark": "G1PauseRemark",
    "Cleanup": "G1PauseCleanup",
}


class GcLog:
    """A listener of the collector that writes each pause and each phase to the log of `vm`."""

    def __init__(self, vm: VM) -> None:
        self._vm, self._previous_end_time = vm, 0.0
        self._start_times: dict[str, float] = {}  # of the phases that are running, by name
        self._phase_lines: list[tuple[str, float]] = []  # of the current pause, each with its uptime

    def __call__(self, record: CollectionRecord) -> None:
        _log_collection(self._vm, record, self._previous_end_time, self._phase_lines)
        self._previous_end_time, self._phase_lines = record.end_time, []

    def log_phase(self, event: PhaseEvent) -> None:
        """Log a concurrent phase at once, and keep the line for a phase of a pause until the pause ends."""
        log, now, line = self._vm.log, self._vm.collected_heap.collector.get_uptime(), event.name
        if not event.has_ended:
            self._start_times[event.name] = now
        elif (start_time := self._start_times.pop(event.name, None)) is None:
            return  # it began before the log was turned on
        elif event.is_concurrent or event.name.startswith("Phase"):
            line = f"{line} {(now - start_time) * 1e3:.3f}ms"
        else:
            line = f"  {line}: {(now - start_time) * 1e3:.2f}ms"
        if event.is_aborted:
            log.write("gc,marking", f"GC({event.collection_id}) Concurrent Mark Abort")
        if event.is_concurrent:
            log.write(
                "gc" if event.name.endswith("Cycle") else "gc,marking", f"GC({event.collection_id}) {line}"
            )
        elif event.has_ended:
            self._phase_lines.append((line, now))


@contextmanager
def log_gc(vm: VM) -> Iterator[None]:
    """Log the heap's configuration, each collection while a program runs, and the heap at its end."""
    options = vm.options
    output = f":{options.gc_log_file}" if options.gc_log_file else ""
    for is_set, option, replacement in (
        (options.gc_log_file, "-Xloggc", f"gc{output}"),
        (options.print_gc, "-XX:+PrintGC", "gc"),
        (options.print_gc_details, "-XX:+PrintGCDetails", "gc*"),
    ):
        if is_set:
            vm.log.write(
                "gc", f"{option} is deprecated. Will use -Xlog:{replacement} instead.", LogLevel.WARNING
            )
    _log_heap_configuration(vm)
    attach_gc_log(vm)
    yield
    _log_heap_at_exit(vm)


def attach_gc_log(vm: VM) -> None:
    """Add a GcLog to the listeners of `vm`'s collector, unless it has one."""
    collector = vm.collected_heap.collector
    if not any(isinstance(listener, GcLog) for listener in collector.listeners):
        collector.listeners.append(gc_log := GcLog(vm))
        collector.phase_listeners.append(gc_log.log_phase)


def _log_heap_configuration(vm: VM) -> None:
    log, spaces = vm.log, vm.collected_heap
    log.write("gc,init", f"CardTable entry size: {CARD_SIZE}")
    log.write("gc", f"Using {vm.strategies.collector}")
    region_lines = (
        [f"Heap Region Size: {_format_exact_size(vm.options.region_size)}"] if vm.options.use_g1_gc else []
    )
    for line in (
        f"Version: {vm.jdk.version} (Hotplate)",
        f"CPUs: {os.cpu_count()} total, {vm.processor_count} available",
        f"Memory: {os.sysconf('SC_PHYS_PAGES') * os.sysconf('SC_PAGE_SIZE') // M}M",
        "Large Page Support: Disabled",
        "NUMA Support: Disabled",
        "Compressed Oops: Enabled (Zero based)",
        *region_lines,
        f"Heap Min Capacity: {_format_exact_size(spaces.capacity)}",
        f"Heap Initial Capacity: {_format_exact_size(spaces.capacity)}",
        f"Heap Max Capacity: {_format_exact_size(spaces.limit)}",
        "Pre-touch: Disabled",
    ):
        log.write("gc,init", line)


def _format_exact_size(size: int) -> str:
    return next(f"{size // K**power}{'BKMG'[power]}" for power in (3, 2, 1, 0) if size % K**power == 0)


def _format_change(name: str, before: SpaceUsage, after: SpaceUsage) -> str:
    return f"{name}: {before.used // K}K({before.capacity // K}K)->{after.used // K}K({after.capacity // K}K)"


def _format_space_changes(record: CollectionRecord) -> list[str]:
    """Return the lines of the Serial collector for how `record` has changed the generations."""
    before, after = record.before, record.after
    young_changes = (
        _format_change("DefNew", before.young, after.young),
        _format_change("Eden", before.eden, after.eden),
        _format_change("From", before.survivor, after.survivor),
    )
    return [" ".join(young_changes), _format_change("Tenured", before.old, after.old)]


def _format_region_changes(record: CollectionRecord) -> list[str]:
    return [
        f"{name} regions: {before}->{after}{'' if target is None else f'({target})'}"
        for name, before, after, target in record.pause.region_changes
    ]


def _get_safepoint_operation(vm: VM, pause: Pause) -> str:
    if operation := _SAFEPOINT_OPERATIONS.get(pause.cause or pause.name):
        return operation
    if vm.options.use_serial_gc:
        return "SerialGCCollect"
    return "G1CollectFull" if pause.kind is PauseKind.FULL else "G1TryInitiateConcMark"


def _log_collection(
    vm: VM, record: CollectionRecord, previous_end_time: float, phase_lines: list[tuple[str, float]]
) -> None:
    """Log `record`, with its `phase_lines`. `previous_end_time` is the uptime at which the pause before it ended."""

    def write(tag_set: str, message: str, level: LogLevel = LogLevel.INFO, is_start: bool = False) -> None:
        uptime = record.start_time if is_start else record.end_time
        vm.log.write(tag_set, f"GC({record.pause.id}) {message}", level, uptime)

    before, after, duration = record.before, record.after, record.end_time - record.start_time
    pause = record.pause.title
    write("gc,start", pause, is_start=True)
    if tenuring := record.pause.tenuring:
        write(
            "gc,age",
            f"Desired survivor size {tenuring.desired_survivor_size} bytes, "
            f"new threshold {tenuring.threshold} (max threshold {vm.options.max_tenuring_threshold})",
            LogLevel.DEBUG,
        )
        write("gc,age", "Age table:", LogLevel.TRACE)
        for age, size in enumerate(tenuring.sizes_by_age):
            if size:
                total = sum(tenuring.sizes_by_age[: age + 1])
                write("gc,age", f"- age {age:3}: {size:10} bytes, {total:10} total", LogLevel.TRACE)
    for line, uptime in phase_lines:
        vm.log.write("gc,phases", f"GC({record.pause.id}) {line}", LogLevel.INFO, uptime)
    if record.pause.kind is not PauseKind.CONCURRENT:
        for line in _format_region_changes(record) or _format_space_changes(record):
            write("gc,heap", line)
        write("gc,metaspace", _format_change("Metaspace", before.metaspace, after.metaspace))
    failure = " (Evacuation Failure: Allocation)" if record.pause.has_evacuation_failed else ""
    sizes = f"{before.total.used // M}M->{after.total.used // M}M({after.total.capacity // M}M)"
    write("gc", f"{pause}{failure} {sizes} {duration * 1e3:.3f}ms")
    write("gc,cpu", f"User={record.user_time:.2f}s Sys={record.system_time:.2f}s Real={duration:.2f}s")
    # All threads run on one CPU, so the other threads are already stopped.
    vm.log.write(
        "safepoint",
        f'Safepoint "{_get_safepoint_operation(vm, record.pause)}", '
        f"Time since last: {(record.start_time - previous_end_time) * 1e9:.0f} ns, Reaching safepoint: 0 ns, "
        f"At safepoint: {duration * 1e9:.0f} ns, Leaving safepoint: 0 ns, Total: {duration * 1e9:.0f} ns",
    )


def _log_heap_at_exit(vm: VM) -> None:
    heap, metaspace = vm.collected_heap, vm.collected_heap.measure_usage().metaspace
    for line in (
        "Heap",
        *(
            _format_g1_heap(heap)
            if isinstance(heap, G1Heap)
            else _format_serial_heap(cast("SerialHeap", heap))
        ),
        f" Metaspace       used {metaspace.used // K}K, committed {metaspace.capacity // K}K, "
        f"reserved {vm.metaspace.region.size // K}K",
    ):
        vm.log.write("gc,exit", line)


def _format_g1_heap(heap: G1Heap) -> list[str]:
    size = heap.regions.region_size // K
    young_count = heap.regions.get_count(RegionKind.EDEN, RegionKind.SURVIVOR)
    survivor_count = heap.regions.get_count(RegionKind.SURVIVOR)
    return [
        f" garbage-first heap   total reserved {heap.limit // K}K, committed {heap.capacity // K}K, "
        f"used {heap.used // K}K [{G1_HEAP.start:#018x}, {G1_HEAP.start + heap.limit:#018x})",
        f"  region size {size}K, {young_count} young ({young_count * size}K), "
        f"{survivor_count} survivors ({survivor_count * size}K)",
    ]


def _format_serial_heap(spaces: SerialHeap) -> list[str]:
    usage = spaces.measure_usage()

    def format_generation(name: str, generation: SpaceUsage) -> str:
        return f" {name:10} total {generation.capacity // K}K, used {generation.used // K}K"

    def format_space(name: str, start: int, space: SpaceUsage) -> str:
        addresses = ", ".join(f"{start + offset:#018x}" for offset in (0, space.used, space.capacity))
        percentage = space.used * 100 // max(space.capacity, 1)
        return f"  {name:4} space {space.capacity // K}K, {percentage:3}% used [{addresses})"

    return [
        format_generation("DefNew", usage.young),  # its spaces are not adjacent, so it has no address range
        format_space("eden", spaces.eden_bottom, usage.eden),
        format_space("from", spaces.survivor.start, usage.survivor),
        format_space("to", spaces.empty_survivor.start, usage.survivor._replace(used=0)),
        format_generation("Tenured", usage.old),
        format_space("the", spaces.old.start, usage.old),
    ]

"""G1's regions, flags, log and beans. `run_logged` compares each scenario's output with that of java."""

import re
from pathlib import Path

import pytest

from asm.memory import G, M
from jvm.cli.java_options import parse_command_line
from jvm.errors import LaunchError
from tests.support.in_process import create_test_vm
from tests.support.process import HOTPLATE
from tools.scale import SOURCE, measure_process


@pytest.fixture
def run_scenario(toolchain, run_logged):
    classes = toolchain.compile_directory(Path(__file__).parent / "java")
    return lambda name, *options: run_logged(*options, "-cp", classes, "Regions", name)


def test_beans_and_log_have_hotspots_names(run_scenario):
    run = run_scenario("beans")
    assert "[G1 Young Generation, [G1 Eden Space, G1 Survivor Space, G1 Old Gen], true]" in run.output
    assert {"Using G1", "Heap Region Size: 1M"} <= set(run.log)
    first_pause = "\n".join(line for line in run.log if line.startswith("GC(0)"))
    assert re.fullmatch(
        r"GC\(0\) Eden regions: \d+->0\(\d+\)\nGC\(0\) Survivor regions: 0->1\(\d\)\nGC\(0\) Old regions: \d->\d\n"
        r"GC\(0\) Humongous regions: 0->0\nGC\(0\) Pause Young \(Normal\) \(G1 Evacuation Pause\) \d+M->\d+M\(32M\)",
        first_pause,
    )
    assert run.count_lines("Pause Full (System.gc())") == 1


def test_young_pauses_free_dead_humongous_arrays(run_scenario):
    run = run_scenario("humongous")
    assert run.count_lines("(G1 Humongous Allocation)") and run.count_lines("Concurrent Undo Cycle")
    assert not run.count_lines("G1 Compaction Pause")


def test_last_full_collection_moves_humongous_objects(run_scenario):
    assert run_scenario("fragmentation").count_lines("Pause Full (G1 Compaction Pause)") == 2


def test_full_remembered_set_loses_no_card(run_scenario):
    assert run_scenario("popular", "-Xmn8m").count_lines("Pause Young") > 4


def test_evacuation_failure_keeps_objects_in_place(run_scenario):
    assert run_scenario("survivors", "-Xmn20m").count_lines("(Evacuation Failure: Allocation)")


def test_cycle_processes_references_and_unloads_classes(run_scenario):
    run = run_scenario("weak", "-XX:+ExplicitGCInvokesConcurrent", "-XX:MaxTenuringThreshold=0")
    assert run.output.split() == ["true", "false", "true", "true", "true", "false", "true", "true"]
    assert (run.count_lines("Pause Remark"), run.count_lines("Pause Full")) == (2, 0)


def test_flags_have_their_effect(run_scenario):
    default = run_scenario("retain", "-Xmn8m")
    assert not default.count_lines("Concurrent Mark Cycle") and default.count_lines("Survivor regions: 0->1")
    run = run_scenario(
        "retain", "-Xmn8m", "-XX:InitiatingHeapOccupancyPercent=10", "-XX:MaxTenuringThreshold=0"
    )
    assert run.count_lines("Concurrent Mark Cycle") and not run.count_lines("Survivor regions: 0->1")


@pytest.mark.slow
def test_region_size_decides_what_is_humongous(run_scenario):
    counts = [
        run_scenario("humongous", f"-XX:G1HeapRegionSize={size}", "-Xmx64m").count_lines(
            "G1 Humongous Allocation"
        )
        for size in ("2m", "4m")
    ]
    assert counts[0] and not counts[1]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", (False, 0, 4 * G)),
        ("-XX:+UseG1GC", (True, 2 * M, 4 * G)),
        ("--model 25 -Xmx5g", (True, 4 * M, 5 * G)),
        ("--model 25 -XX:+UseSerialGC", (False, 0, 4 * G)),
        ("-XX:+UseCompactObjectHeaders -Xmx32m", (True, 1 * M, 32 * M)),
        ("-XX:+UseG1GC -XX:G1HeapRegionSize=3m -Xmx30m", (True, 4 * M, 32 * M)),
        ("-XX:+UseG1GC -XX:G1HeapRegionSize=64k -Xmx32m", (True, 1 * M, 32 * M)),
    ],
)
def test_ergonomics_choose_the_collector_and_the_region_size(options, expected):
    vm_options = parse_command_line([*options.split(), "Main"]).options
    assert (vm_options.use_g1_gc, vm_options.g1_heap_region_size, vm_options.max_heap_size) == expected
    assert vm_options.use_serial_gc != vm_options.use_g1_gc


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-XX:+UseG1GC -XX:+UseSerialGC", "Multiple garbage collectors selected"),
        ("-XX:-UseG1GC -XX:-UseSerialGC", "Garbage collector not selected"),
        ("-XX:+UseG1GC -XX:G1HeapRegionSize=1g", "Invalid region size"),
        ("-XX:+UseG1GC -XX:InitiatingHeapOccupancyPercent=101", "from 0 to 100"),
        ("-XX:+UseG1GC -Xmx8m -XX:G1HeapRegionSize=32m", "at least two regions of 32m"),
        ("-XX:+OmitG1PreBarrier", r"add -XX:\+UseG1GC"),
        ("--model 25 -XX:+OmitCardMark", r"add -XX:\+UseSerialGC"),
    ],
)
def test_contradictory_flags_are_refused(options, message):
    with pytest.raises(LaunchError, match=message):
        parse_command_line([*options.split(), "Main"])


@pytest.mark.slow_when(heap_option="-Xmx4g")
@pytest.mark.parametrize("heap_option", ["-Xmx32m", "-Xmx4g"])
def test_five_gigabytes_pass_through_in_flat_memory(toolchain, fastest_cpu, run_logged, heap_option):
    classes = toolchain.compile_directory(SOURCE.parent)
    command = HOTPLATE, "run", "--jdk", toolchain.jdk.home, "--cpu", fastest_cpu, "-XX:+UseG1GC", heap_option
    *_, peak_megabytes = measure_process(*map(str, (*command, "-cp", classes, "Scale", "churn", 5120)))
    assert peak_megabytes < 200


def test_archived_regions_are_zeroed_before_they_become_eden(toolchain, run_logged):
    options = {"use_g1_gc": True, "max_heap_size": 32 * M}
    with create_test_vm(toolchain.jdk, "", tools=(), archive_module="", **options) as vm:
        regions = vm.collected_heap.regions
        assert vm.archive
        for region in list(regions.iterate_used()):
            regions.free(region)
            region.zero_stale_bytes()
            assert not vm.memory.read(region.bottom, regions.region_size).strip(b"\0")

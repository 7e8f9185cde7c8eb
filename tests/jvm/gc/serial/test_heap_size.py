"""The heap's size: options, Runtime's methods, the log, and exhaustion."""

import re
from pathlib import Path

import pytest

from tests.support.process import HOTPLATE
from tools.scale import SOURCE, measure_process

PAUSE_PATTERN = (
    r"\[\d+\.\d{3}s\]\[info\]\[gc\] GC\((\d+)\) Pause (Young|Full) \((.+)\) \d+M->\d+M\(\d+M\) \d+\.\d{3}ms"
)


@pytest.fixture
def classes(toolchain):
    return toolchain.compile_directory(Path(__file__).parent / "java")


@pytest.mark.parametrize("tlab", ["-XX:+UseTLAB", "-XX:-UseTLAB"])
def test_sizes_follow_the_options(toolchain, classes, tlab):
    options = ("-Xmx64m", "-Xms16m", "-Xmn4m", "-verbose:gc", tlab)
    outcome = toolchain.hotplate("unicorn", *options, "-cp", classes, "HeapSizes")
    maximum, total, with_array, without_array = map(int, outcome.stderr.split())
    assert (maximum, total) == (64 * 1024, 16 * 1024)
    assert with_array - without_array == pytest.approx(4 * 1024, abs=32)

    heading, *lines = outcome.stdout.splitlines()
    assert heading.endswith("[info][gc] Using Serial")
    pauses = [re.fullmatch(PAUSE_PATTERN, line).groups() for line in lines]
    # 20 MB are allocated in an eden of 3 MB.
    expected = [("Young", "Allocation Failure")] * (len(pauses) - 2) + [("Full", "System.gc()")] * 2
    assert pauses == [(str(number), *pause) for number, pause in enumerate(expected)]
    assert len(pauses) - 2 in (6, 7)


@pytest.mark.one_cpu
def test_any_thread_can_recover_from_out_of_memory(toolchain, classes, cpu):
    outcome = toolchain.hotplate(cpu, "-Xmx4m", "-cp", classes, "Exhaustion")
    assert outcome.stdout.splitlines() == ["Java heap space", "Java heap space", "recovered 1048576"]
    uncaught = re.findall(r'in thread "(.+)" java.lang.OutOfMemoryError: Java heap space', outcome.stderr)
    assert (uncaught, outcome.exit_code) == (["Thread-1", "main"], 1)


def test_finalizable_garbage_does_not_exhaust_the_heap(toolchain, classes):
    assert toolchain.hotplate("unicorn", "-Xmx32m", "-cp", classes, "Finalizable") == ("", "", 0)


@pytest.mark.parametrize("young_size_option", ["-Xmn64k", "-Xmn1g"])
def test_smallest_heap_runs_a_program(toolchain, young_size_option):
    classes = toolchain.compile_directory(SOURCE.parent)
    outcome = toolchain.hotplate(
        "unicorn", "-Xmx2m", young_size_option, "-cp", classes, "Scale", "churn", "8"
    )
    assert outcome == ("", "", 0)


@pytest.mark.parametrize(("workload", "size"), [("churn", 256), ("short", 3000), ("platform", 2000)])
def test_peak_resident_memory_is_bounded(toolchain, cpu, workload, size):
    classes = toolchain.compile_directory(SOURCE.parent)
    command = HOTPLATE, "run", "--jdk", toolchain.jdk.home, "--cpu", cpu, "-Xmx32m", "-cp", classes
    *_, peak_megabytes = measure_process(*map(str, (*command, "Scale", workload, size)))
    assert peak_megabytes < 200

"""Concurrent marking while the program rewires a seeded random graph, and the pauses that follow from it."""

import re
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parents[3] / "programs" / "gc"
# Cycles follow each other, and each lasts for several young collections.
MARKING_OPTIONS = (
    *("-Xmn2m", "-XX:InitiatingHeapOccupancyPercent=0"),
    *("-XX:G1ConcMarkStepSize=24k", "-XX:MaxTenuringThreshold=1"),
)


@pytest.fixture
def mutate_graph(toolchain, run_logged):
    def run(seed, step_count, *options, **keywords):
        arguments = "-cp", toolchain.compile_directory(PROGRAMS), "GraphMutation", str(seed), str(step_count)
        return run_logged(*arguments, hotplate_options=(*MARKING_OPTIONS, *options), **keywords)

    return run


@pytest.mark.slow_when(seed={2, 3, 4, 5})
@pytest.mark.parametrize(
    ("seed", "option"),
    [
        (1, "-XX:+UseTLAB"),
        (2, "-Xint"),
        (3, "-XX:+UseCompactObjectHeaders"),
        (4, "--model=25"),
        (5, "-XX:CompileThresholdScaling=0.003"),
    ],
)
def test_graph_survives_mutation_during_marking(mutate_graph, seed, option):
    run = mutate_graph(seed, 300_000, option)
    pauses = " ".join(re.findall(r"Pause (Young \([\w ]+\)|\w+)", "\n".join(run.log)))
    assert "Young (Concurrent Start) Young (Normal)" in pauses  # objects have moved during marking
    assert "Cleanup Young (Prepare Mixed) Young (Mixed)" in pauses
    assert run.count_lines("Pause Remark") >= 3


@pytest.mark.slow
def test_run_repeats_on_both_cpus(mutate_graph, fastest_cpu):
    logs = [mutate_graph(6, 60_000, cpu=cpu).log for cpu in ("unicorn", fastest_cpu)]
    assert logs[0] == logs[1] and any("Pause Remark" in line for line in logs[0])

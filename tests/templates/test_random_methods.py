"""Random valid methods return HotSpot's results, whether they are interpreted or compiled.

For a longer search, give a range of seeds: HOTPLATE_SEEDS=1-50 pytest tests/templates/test_random_methods.py
"""

import os
import re

import pytest

from tests.support.toolchain import NO_INDY
from tests.templates.random_methods import NAME, build_random_class

FIRST_SEED, LAST_SEED = map(int, os.environ.get("HOTPLATE_SEEDS", "0-0").split("-"))
METHOD_COUNT = 12

DRIVER = """
    interface Subject {
        long call(int method, int i, long l, float f, double d);
        float halve(double d);
    }

    public class Driver {
        @SuppressWarnings("deprecation")
        public static void main(String[] args) throws Exception {
            Subject subject = (Subject) Class.forName(args[0]).newInstance();
            for (int method = 0; method < Integer.parseInt(args[1]); method++) {
                long sum = 0, random = method;
                int returned = 0;
                for (int round = 0; round < 600; round++) {
                    random = random * 6364136223846793005L + 1442695040888963407L;
                    long l = random >> round;
                    try {
                        sum = sum * 31 + subject.call(method, (int) (random >> 32) >> round / 2, l, l / 7f, 1e9 / l);
                        returned++;
                    } catch (RuntimeException e) {
                        sum = sum * 31 + e.getClass().getName().length();
                    }
                }
                System.out.println(method + " " + returned + " " + sum);
            }
        }
    }
"""
# Methods are then compiled in mid-run, before all their constants are resolved.
LOW_THRESHOLD = "-XX:CompileThresholdScaling=0.00001"


@pytest.fixture(scope="module", params=range(FIRST_SEED, LAST_SEED + 1))
def arguments(request, toolchain):
    generated = toolchain.get_cached_directory(
        ("random methods", request.param), build_random_class(request.param, METHOD_COUNT).write
    )
    return "-cp", f"{toolchain.compile_source(DRIVER, NO_INDY)}:{generated}", "Driver", NAME, METHOD_COUNT


@pytest.fixture(scope="module")
def expected(toolchain, arguments):
    outcome = toolchain.java("-Xint", *arguments)
    assert outcome.exit_code == 0, outcome.stderr
    return_counts = [int(line.split()[1]) for line in outcome.stdout.splitlines()]
    assert sum(map(bool, return_counts)) > METHOD_COUNT / 3, "too few methods ever return normally"
    return outcome.stdout.splitlines()


# -Xcomp is slow because it also compiles the class library's start-up.
@pytest.mark.parametrize(
    "mode", ["-Xint", pytest.param("-Xcomp", marks=[] if LAST_SEED else pytest.mark.slow), LOW_THRESHOLD]
)
def test_results_match_hotspot(toolchain, cpu, mode, arguments, expected):
    outcome = toolchain.hotplate(cpu, mode, "-XX:+PrintCompilation", *arguments)
    assert re.findall(r"^\d+ \d+ -?\d+$", outcome.stdout, re.MULTILINE) == expected, outcome.stderr
    compiled = set(re.findall(rf"{NAME}\W+m\d+", outcome.stdout))
    assert (len(compiled) > METHOD_COUNT / 2) == (mode != "-Xint")

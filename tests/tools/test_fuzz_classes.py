"""A seeded slice of the differential fuzzer."""

import sys
from pathlib import Path

from tools import fuzz_classes

PROGRAMS = Path(__file__).parents[1] / "programs"
SOURCES = "core/Dispatch.java", "core/FinallyFlow.java", "indy/RecordPatterns.java", "indy/LambdaShapes.java"


def test_mutated_classes_have_the_same_results_as_on_hotspot(jdk, capsys):
    sources = [str(PROGRAMS / source) for source in SOURCES]
    status = fuzz_classes.main(["--mutants", "1000", "--seed", "6", "--jdk", str(jdk.home), *sources])
    report = capsys.readouterr().out
    assert status == 0, report
    assert all(
        f" {category}" in report for category in ("ok", "ClassFormatError", "VerifyError", "same result")
    )


def test_linking_continues_after_a_crash(tmp_path):
    crashing_command = [sys.executable, "-c", "print('result ok'); exit('fatal')"]
    results = fuzz_classes.link_mutants(crashing_command, tmp_path, [("A", b"")] * 3)
    assert results == ["ok", "crash fatal\n", "ok"]
    assert fuzz_classes.compare_results("ok", results[1]) == "Hotplate crashed"

"""Model 25's locking modes and mark words, compared with java 25 under the same flags."""

from pathlib import Path

import pytest

from tests.support.classfile import ClassBuilder
from tests.support.header_flags import COMPACT, HEADER_FLAGS
from tests.support.process import assert_same

EXPORT_OPTION = "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED"


@pytest.fixture(scope="module")
def probes(toolchain):
    return (
        EXPORT_OPTION,
        "-cp",
        toolchain.compile_directory(Path(__file__).parent / "lock_probes", EXPORT_OPTION),
    )


@pytest.mark.parametrize("mode", HEADER_FLAGS)
@pytest.mark.slow_when(cpu="unicorn")
def test_mark_word_matches_hotspot_in_each_lock_state(toolchain, cpu, probes, mode):
    arguments = *HEADER_FLAGS[mode], "-Xshare:off", *probes, "MarkStates"
    expected = toolchain.java("-Xint", *arguments)
    assert expected.stdout.startswith("new: lock 1, empty\n"), expected.stderr
    assert_same(toolchain.hotplate(cpu, *arguments), expected)


@pytest.mark.parametrize(
    "mode",
    [
        "lightweight",
        "compact",
        *(pytest.param(mode, marks=pytest.mark.slow) for mode in ("monitors", "legacy", "table")),
    ],
)
@pytest.mark.parametrize("collector", ["-XX:+UseSerialGC", "-XX:+UseG1GC"])
@pytest.mark.slow_when(mode="lightweight", collector="-XX:+UseSerialGC")
def test_locks_survive_contention_collections_and_compilation(
    toolchain, fastest_cpu, probes, mode, collector
):
    arguments = *probes, "LockStress"
    expected = toolchain.java(*arguments)
    assert expected.exit_code == 0, expected.stderr
    options = *HEADER_FLAGS[mode], collector, "-Xshare:off", "-Xmx8m", "-XX:CompileThresholdScaling=0.01"
    assert_same(toolchain.hotplate(fastest_cpu, *options, *arguments), expected)


def build_unstructured_locker():
    """Return a class that locks two objects in each order of the strings below, and unlocks them in another."""
    builder = ClassBuilder("Unstructured")
    code = builder.method("main", "([Ljava/lang/String;)V")
    for steps in (
        "ABab",
        "AABaab",
        "AABBabab",
        "ABAaab",
        "ABBbab",
    ):  # a capital locks, and a small letter unlocks
        for local in (1, 2):
            code.new("java/lang/Object").dup().invokespecial("java/lang/Object.<init>:()V").astore(local)
        for step in steps:
            code.aload(1 + "ab".index(step.lower()))
            code.monitorenter() if step.isupper() else code.monitorexit()
            for local in (1, 2):
                code.getstatic("java/lang/System.out:Ljava/io/PrintStream;").aload(local)
                code.invokestatic("java/lang/Thread.holdsLock:(Ljava/lang/Object;)Z")
                code.invokevirtual("java/io/PrintStream.println:(Z)V")
    code.return_()
    return builder


@pytest.mark.parametrize("mode", ["lightweight", "compact"])
def test_locks_can_be_released_out_of_order(toolchain, fastest_cpu, mode):
    classes = toolchain.get_cached_directory("unstructured locks", build_unstructured_locker().write)
    outcome = toolchain.assert_like_java(
        fastest_cpu, *HEADER_FLAGS[mode], "-Xshare:off", "-cp", classes, "Unstructured"
    )
    assert outcome.stdout.split()[:8] == ["true", "false", "true", "true", "false", "true", "false", "false"]


def get_header_flag_values(output):
    names = "LockingMode", "UseCompactObjectHeaders", "UseObjectMonitorTable"
    return {
        words[1]: words[3]
        for line in output.splitlines()
        if len(words := line.split()) > 3 and words[1] in names
    }


def get_warnings(outcome):
    return [line.partition(" warning: ")[2] for line in outcome.stderr.splitlines() if " warning: " in line]


@pytest.mark.parametrize(
    "flags",
    [
        "-XX:LockingMode=1 -XX:+UseCompactObjectHeaders -XX:-UseObjectMonitorTable",
        "-XX:LockingMode=0 -XX:+UseObjectMonitorTable",
    ],
)
def test_conflicting_flags_are_resolved_as_by_hotspot(toolchain, fastest_cpu, flags):
    arguments = (
        "-XX:+UnlockDiagnosticVMOptions",
        *flags.split(),
        "-Xshare:off",
        "-XX:+PrintFlagsFinal",
        "-version",
    )
    actual, expected = toolchain.hotplate(fastest_cpu, *arguments), toolchain.java(*arguments)
    assert len(get_header_flag_values(expected.stdout)) == 3
    assert get_header_flag_values(actual.stdout) == get_header_flag_values(expected.stdout)
    assert get_warnings(actual) == get_warnings(expected) != []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--model", "17", *COMPACT), "-XX:+UseCompactObjectHeaders is a flag of model 25"),
        (("-XX:LockingMode=2", "--model", "17"), "-XX:LockingMode=2 is a flag of model 25"),
        (("-XX:LockingMode=3",), "give a number from 0 to 2"),
    ],
)
def test_impossible_header_flags_are_refused(toolchain, fastest_cpu, arguments, message):
    outcome = toolchain.hotplate(fastest_cpu, *arguments, "-version")
    assert outcome.exit_code == 1
    assert message in outcome.stderr

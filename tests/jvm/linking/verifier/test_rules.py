"""Each verification rule gives HotSpot's result, and loads the same classes as HotSpot in the same order."""

import pytest

from tests.jvm.linking.verifier.assembler import assemble_class
from tests.jvm.linking.verifier.cases import CASES, INFERENCE_CASES, Case
from tests.jvm.linking.verifier.link_harness import LinkHarness

TYPE_CHECKING_VERSION, FAILOVER_VERSION, INFERENCE_VERSION = 69, 50, 49


def expand_cases(cases, versions):
    return [
        (version, expected, case if isinstance(case, Case) else Case(case))
        for version in versions
        for expected, group in cases.items()
        for case in group
    ]


# The case tables state the expected result of the first rows. The other rows are only compared with HotSpot.
ROWS_WITH_EXPECTED_RESULT = expand_cases(CASES, [TYPE_CHECKING_VERSION]) + expand_cases(
    INFERENCE_CASES, [FAILOVER_VERSION, INFERENCE_VERSION, 45]
)
ROWS = ROWS_WITH_EXPECTED_RESULT + expand_cases(CASES, [FAILOVER_VERSION, INFERENCE_VERSION])


@pytest.fixture(scope="module")
def harness(toolchain):
    classes = [
        assemble_class(case.code, version, case.method, stack=case.stack, locals=case.locals)
        for version, _, case in ROWS
    ]
    return LinkHarness(toolchain, "rules", classes)


@pytest.fixture(scope="module")
def results(harness, cpu):
    return harness.run_on_hotplate(cpu)


@pytest.mark.one_cpu
def test_errors_and_loaded_classes_match_hotspot(harness, results):
    triples = zip(ROWS, results, harness.run_on_hotspot(), strict=True)
    assert [(row, actual, expected) for row, actual, expected in triples if actual[:2] != expected[:2]] == []


@pytest.mark.one_cpu
def test_type_checker_messages_match_hotspot(harness, results):
    """Raw bytes are excluded: an internal opcode or a malformed StackMapTable has several valid messages."""
    messages = [
        (case.code, actual.message.partition("\n")[0], expected.message.partition("\n")[0])
        for (version, _, case), actual, expected in zip(ROWS, results, harness.run_on_hotspot(), strict=True)
        if version == TYPE_CHECKING_VERSION
        and "raw " not in case.code
        and "attribute StackMapTable" not in case.code
    ]
    assert [row for row in messages if row[1] != row[2]] == []


@pytest.mark.one_cpu
def test_each_case_gives_its_expected_result(harness, results):
    for vm_results in results, harness.run_on_hotspot():
        assert [
            (version, case, result)
            for (version, expected, case), result in zip(ROWS_WITH_EXPECTED_RESULT, vm_results, strict=False)
            if result.error != expected and not result.message.startswith(expected)
        ] == []


@pytest.mark.parametrize(
    "code",
    [
        "aconst_null, ireturn",
        "iconst_0, goto a, a:, frame / F, return",
        "aload_0, getfield lib/Left.x:I, return",
        "pop, return",
    ],
)
@pytest.mark.one_cpu
def test_full_message_with_frames_matches_hotspot(harness, results, code):
    row = next(index for index, (_, _, case) in enumerate(ROWS) if case.code == code)
    actual, expected = results[row].message, harness.run_on_hotspot()[row].message
    assert "Current Frame:" in actual
    assert actual.splitlines() == [line.rstrip() for line in expected.splitlines()]

"""Every opcode behaves as on HotSpot, with each rewriting option and compiler mode."""

import pytest

from tests.support.bytecode import MNEMONICS, TAKES_LOCAL, Label
from tests.support.classfile import ClassBuilder
from tests.support.process import assert_same
from tests.templates.all_opcodes import build_all_opcodes
from tests.templates.all_opcodes.program import RUN_COUNT


@pytest.fixture(scope="module")
def program():
    return build_all_opcodes()


@pytest.fixture(scope="module")
def arguments(toolchain, program):
    return "-cp", toolchain.get_cached_directory("all opcodes", program.write), program.main_class.name


def test_program_contains_every_opcode(program):
    used = set().union(*(builder.mnemonics for builder in program.classes))
    wide = {f"wide {mnemonic}" for mnemonic in (*TAKES_LOCAL, "iinc")}
    assert used == (set(MNEMONICS) | wide) - {"invokedynamic"}


def test_hotspot_verifies_the_program_and_runs_every_case(toolchain, program, arguments):
    outcome = toolchain.java(*arguments)
    assert (outcome.exit_code, outcome.stderr) == (0, "")
    titles = [line.partition(": ")[0] for line in outcome.stdout.splitlines()]
    assert titles == [title for title in program.titles for _ in range(RUN_COUNT)]


@pytest.mark.parametrize(
    "options",
    [
        "",
        "-XX:-RewriteBytecodes",
        "-XX:-RewriteFrequentPairs",
        "-Xcomp",
        "-XX:CompileThresholdScaling=0.0001",
        "-XX:+UseCompactObjectHeaders -Xshare:off",
        pytest.param("-XX:LockingMode=0 -Xshare:off", marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow_when(cpu="unicorn", options="-Xcomp")
def test_every_opcode_behaves_as_on_hotspot(toolchain, cpu, arguments, options):
    expected = toolchain.java(*arguments)
    assert expected.exit_code == 0, expected.stderr
    assert_same(toolchain.hotplate(cpu, *options.split(), *arguments), expected)


@pytest.mark.parametrize(
    ("version", "narrow_code"),
    [((45, 0), False), ((45, 2), True), ((45, 3), False), ((48, 0), False)],
    ids=str,
)
def test_old_class_files_are_treated_as_by_hotspot(toolchain, cpu, version, narrow_code):
    """Early VMs read a half-width Code header before 45.3. HotSpot 25 refuses it, and reads the usual one."""
    builder = ClassBuilder("Old", version=version, narrow_code=narrow_code)
    subroutine = Label()
    code = builder.method("main", "([Ljava/lang/String;)V").jsr(subroutine).return_()
    code.mark(subroutine).astore_1().getstatic("java/lang/System.out:Ljava/io/PrintStream;")
    code.ldc("String", "ran").invokevirtual("java/io/PrintStream.println:(Ljava/lang/String;)V").ret(1)

    classes = toolchain.get_cached_directory(("old", version, narrow_code), builder.write)
    outcome = toolchain.assert_like_java(cpu, "-cp", classes, "Old")
    assert ("ClassFormatError" in outcome.stderr) if narrow_code else (outcome.stdout == "ran\n")

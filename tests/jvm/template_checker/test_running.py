"""`--template` and `hotplate profile`, on a booted JDK."""

import re
import sys

import pytest

from tests.support import process
from tests.support.custom_templates import EXERCISES, SOLUTIONS, write_template_file

ALL_SOLUTIONS = [word for file in SOLUTIONS for word in ("--template", file)]

# The `hotplate` command with shorter timeouts. Its first argument is RUN_TIMEOUT.
MAIN_WITH_SHORT_TIMEOUTS = (
    "import sys; from jvm.template_checker import watchdog; from jvm.cli.main import main;"
    "watchdog.STALL_TIMEOUT, watchdog.RUN_TIMEOUT = 0.3, float(sys.argv.pop(1)); sys.exit(main())"
)


@pytest.fixture(scope="module")
def classes(toolchain):
    return toolchain.compile_source((EXERCISES / "Checksum.java").read_text(), "-g")


@pytest.fixture
def run_hotplate(jdk, classes):
    def run_hotplate(command, *options, run_timeout=60):
        arguments = [run_timeout, command, "--jdk", jdk.home, *options, "-cp", classes, "Checksum"]
        return process.run(sys.executable, "-c", MAIN_WITH_SHORT_TIMEOUTS, *arguments, timeout=60)

    return run_hotplate


def parse_counts(output, name):
    """Return the bytecodes, dispatches and instructions in the row `name` of the profile `output`."""
    return tuple(
        map(int, re.search(rf"^ +(\d+) +(\d+) +(\d+) .*%  {re.escape(name)}$", output, re.M).groups())
    )


@pytest.mark.one_cpu
def test_solutions_run_the_jdk_and_are_counted_exactly(run_hotplate, toolchain, classes, cpu):
    outcome = run_hotplate("profile", "--cpu", cpu, "--top", "0", "-Xcomp", *ALL_SOLUTIONS)
    assert (outcome.stderr, outcome.exit_code) == ("", 0)
    assert outcome.stdout.startswith(toolchain.java("-cp", classes, "Checksum").stdout)
    inner, outer = 8 * 25_000, 25_000
    assert parse_counts(outcome.stdout, "iload_iadd (yours)") == (4 * inner, 2 * inner, 2 * inner * 6)
    assert parse_counts(outcome.stdout, "iaload (yours)") == (inner, inner, inner * 9)
    assert parse_counts(outcome.stdout, "lcmp (yours)") == (outer + 1, outer + 1, (outer + 1) * 10)
    # From the class file: 18 bytecodes per inner iteration, 16 more per outer iteration, and 11 once.
    assert (
        parse_counts(outcome.stdout, "int Checksum.checksum(int[], int)")[0] == 18 * inner + 16 * outer + 11
    )
    assert "java.lang.System" not in outcome.stdout


def test_profile_counts_library_methods_without_start_up(run_hotplate, fastest_cpu):
    options = ("--all", "--top", "0", "-XX:-RewriteBytecodes", "--template", SOLUTIONS[3])
    output = run_hotplate("profile", "--cpu", fastest_cpu, *options).stdout
    assert parse_counts(output, "void java.io.PrintStream.println(int)")[0] > 0
    assert not re.search("initPhase|iload_iadd|fast_iload", output)


def test_debugger_steps_through_custom_pair(run_hotplate, fastest_cpu):
    commands = [
        word for line in ("break Checksum.java:8", "run", "stepb 3", "stepi 3") for word in ("-ex", line)
    ]
    outcome = run_hotplate("debug", "--cpu", fastest_cpu, "--batch", "--template", SOLUTIONS[3], *commands)
    assert outcome.exit_code == 0, outcome.stderr
    assert "template iload_iadd" in outcome.stdout
    assert "iload_iadd 6" in outcome.stdout


def assert_reported(outcome, name, expected_text):
    assert outcome.exit_code in (1, 134)
    assert "Traceback" not in outcome.stderr
    for expected in (expected_text, f"{name} (", "mine.py:2", "`hotplate check "):
        assert expected in outcome.stderr


@pytest.mark.parametrize(
    ("name", "body", "expected_text"),
    [
        ("newarray", "a.transition(ITOS, ATOS) ; a.jmp(a.here())", "an endless loop\n  codelet: newarray"),
        ("newarray", "a.transition(ITOS, ATOS) ; a.mov(eax, 64)", "fault in generated code"),
        # Python follows this pointer, which on the host CPU leads out of guest memory.
        ("new", "a.transition(VTOS, ATOS) ; a.call_vm(Runtime.MONITORENTER, 64)", ""),
    ],
)
def test_watchdog_reports_fault_in_unchecked_template(run_hotplate, tmp_path, cpu, name, body, expected_text):
    file = write_template_file(tmp_path, f"Op.{name.upper()}", body)
    assert_reported(run_hotplate("run", "--cpu", cpu, "--template", file), name, expected_text)


@pytest.mark.parametrize(
    ("name", "body", "expected_text"),
    [
        ("iadd", "a.transition(ITOS, ITOS) ; a.pop(rdx) ; a.sub(eax, edx)", "got 2, expected 0"),
        ("iadd", "a.transition(ITOS, ITOS) ; a.jmp(a.here())", "The JDK cannot start on it"),
        (
            "goto",
            "a.transition(VTOS, VTOS) ; a.poll() ; a.dispatch_next(VTOS)",
            "probably in an endless loop",
        ),
    ],
)
def test_start_up_failure_names_the_template(run_hotplate, tmp_path, fastest_cpu, name, body, expected_text):
    file = write_template_file(tmp_path, f"Op.{name.upper()}", body)
    assert_reported(
        run_hotplate("run", "--cpu", fastest_cpu, "--template", file, run_timeout=1), name, expected_text
    )

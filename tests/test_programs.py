"""Whole Java programs must produce HotSpot's stdout and exit code, on both CPUs and in every compiler mode."""

from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support.process import assert_same
from tests.support.toolchain import NO_INDY

ROOT = Path(__file__).parent.parent


class Settings(NamedTuple):
    javac_options: tuple[str, ...] = ()
    vm_options: tuple[str, ...] = ()
    gc_interval: int = 499  # N for -XX:StressGC; a prime, so that it is no multiple of a loop's period

    @property
    def compiled_stress_option(self):
        """The -XX:StressGC option for a run with compiled code, with a longer interval."""
        return f"-XX:StressGC={self.gc_interval * 5 + 2}"


# Each .java file directly in one of these directories is a program.
SETTINGS_BY_DIRECTORY = {
    "examples": Settings(),
    "tests/programs/core": Settings(javac_options=(NO_INDY,)),
    "tests/programs/library": Settings(gc_interval=2003),
    "tests/programs/gc": Settings(vm_options=("-Xmx32m",), gc_interval=3001),
    "tests/programs/threads": Settings(),
    "tests/programs/indy": Settings(gc_interval=1009),
    "tests/programs/reflect": Settings(gc_interval=1009),
}
PROGRAMS = {
    source: settings
    for directory, settings in SETTINGS_BY_DIRECTORY.items()
    for source in sorted((ROOT / directory).glob("*.java"))
}

# The programs that each mode runs by default. With HOTPLATE_ALL_TESTS=1, every mode runs every program.
STRESS_GC_SLICE = {
    *("Finalizers", "GarbageChurn", "MovingRoots", "OldToYoung", "OutOfMemoryRecovery", "ReferenceKinds"),
    *("FilesAndArchives", "SocketEdges", "MembersAndCalls", "Unloading"),
}
LOW_THRESHOLD_SLICE = {
    *("ArrayShapes", "Dispatch", "ImplicitExceptions", "StackForms", "StringLoops", "Unwinding"),
    *("MovingRoots", "OldToYoung", "HandleBasics", "MonitorsAndWaits", "VirtualBasics"),
}
G1_STRESS_SLICE = {"Finalizers", "MovingRoots", "ReferenceKinds", "Unloading"}
XCOMP_SLICE = {"Unwinding", "MovingRoots"}
XINT_SLICE = {"Unwinding", "MovingRoots", "HandleBasics"}

# The other configurations of the VM, which must not change what a program does: their options, and their slices.
MODEL_VARIANTS = {
    "g1": (("-XX:+UseG1GC",), {"GraphMutation", "OutOfMemoryRecovery"}),
    "model-25": (("--model", "25"), {"Dispatch", "InitOrder", "CallSitesAndConstants", "MonitorsAndWaits"}),
    "compact-headers": (
        ("-XX:+UseCompactObjectHeaders",),
        {"ArrayCopies", "MovingRoots", "BlockingStates", "HandleBasics"},
    ),
}
MODE_OPTIONS = {"interpreted": "-Xint", "compiled": "-XX:CompileThresholdScaling=0.003"}


def parametrize_programs(default_slice=None):
    """Parametrize a test with every program. Those not named in `default_slice`, if given, are slow."""
    cases = [
        pytest.param(
            source,
            settings,
            id=f"{source.parent.name}/{source.stem}",
            marks=[] if default_slice is None or source.stem in default_slice else pytest.mark.slow,
        )
        for source, settings in PROGRAMS.items()
    ]
    return pytest.mark.parametrize(("source", "settings"), cases)


def compile_program(toolchain, source, settings):
    """Compile the directory of `source`, and return the `java` arguments that run the program."""
    class_path = toolchain.compile_directory(source.parent, *settings.javac_options)
    return (*settings.vm_options, "-cp", class_path, source.stem)


@parametrize_programs()
def test_program_behaves_as_on_hotspot(toolchain, cpu, source, settings):
    args = compile_program(toolchain, source, settings)
    # Two VMs that both fail to launch would agree too.
    assert toolchain.java(*args).stdout, toolchain.java(*args).stderr
    toolchain.assert_like_java(cpu, *args)


@parametrize_programs(STRESS_GC_SLICE)
def test_program_runs_under_stress_gc(toolchain, fastest_cpu, source, settings):
    """One CPU is enough, because this detects faults in the runtime, which both CPUs share."""
    args = compile_program(toolchain, source, settings)
    option = f"-XX:StressGC={settings.gc_interval}"
    assert_same(toolchain.hotplate(fastest_cpu, option, *args), toolchain.java(*args))


@parametrize_programs(G1_STRESS_SLICE)
def test_program_runs_under_g1_stress(toolchain, fastest_cpu, source, settings):
    """Marking cycles follow each other, with mixed collections and failed evacuations, and hot methods are compiled."""
    args = compile_program(toolchain, source, settings)
    options = "-XX:+UseG1GC", "-XX:CompileThresholdScaling=0.03", f"-XX:StressGC={settings.gc_interval}"
    assert_same(toolchain.hotplate(fastest_cpu, *options, *args), toolchain.java(*args))


@parametrize_programs(LOW_THRESHOLD_SLICE)
def test_program_runs_with_low_compile_threshold(toolchain, fastest_cpu, source, settings):
    """Nearly every method that runs more than a few times is compiled, and collections scan its frames."""
    args = compile_program(toolchain, source, settings)
    options = ("-XX:CompileThresholdScaling=0.003", settings.compiled_stress_option)
    assert_same(toolchain.hotplate(fastest_cpu, *options, *args), toolchain.java(*args))


@parametrize_programs(XCOMP_SLICE)
def test_program_runs_under_xcomp(toolchain, fastest_cpu, source, settings):
    args = compile_program(toolchain, source, settings)
    options = ("-Xcomp", settings.compiled_stress_option)
    assert_same(toolchain.hotplate(fastest_cpu, *options, *args), toolchain.java(*args))


def list_variant_cases():
    """Return a case for each variant, mode and program. A program of the variant's slice is quick in one mode."""
    return [
        pytest.param(
            (*options, mode_option),
            source,
            id=f"{name}-{mode}-{source.parent.name}/{source.stem}",
            marks=[pytest.mark.one_cpu]
            if source.stem in sorted(program_slice)[number::2]
            else pytest.mark.slow,
        )
        for name, (options, program_slice) in MODEL_VARIANTS.items()
        for number, (mode, mode_option) in enumerate(MODE_OPTIONS.items())
        for source in PROGRAMS
    ]


@pytest.mark.parametrize(("options", "source"), list_variant_cases())
def test_program_runs_under_model_variant(toolchain, cpu, options, source):
    *variant_options, _ = options
    toolchain.get_cached_directory(  # only to build each archive once
        ("variant archive", variant_options),
        lambda _: toolchain.hotplate(cpu, *variant_options, "-Xshare:dump"),
    )
    args = compile_program(toolchain, source, PROGRAMS[source])
    assert_same(toolchain.hotplate(cpu, *options, *args), toolchain.java(*args))


def test_collections_scan_relative_frames(toolchain, fastest_cpu):
    """Interpreted and compiled frames of model 25, with and without monitors."""
    source = ROOT / "tests/programs/gc/MovingRoots.java"
    args = compile_program(toolchain, source, settings := PROGRAMS[source])
    options = "--model", "25", MODE_OPTIONS["compiled"], settings.compiled_stress_option
    assert_same(toolchain.hotplate(fastest_cpu, *options, *args), toolchain.java(*args))


def test_compiled_code_runs_on_unicorn_under_xcomp(toolchain):
    """The other -Xcomp runs use the host CPU wherever it is available."""
    source = ROOT / "tests/programs/core/Dispatch.java"
    args = compile_program(toolchain, source, PROGRAMS[source])
    assert_same(toolchain.hotplate("unicorn", "-Xcomp", *args), toolchain.java(*args))


@parametrize_programs(XINT_SLICE)
def test_program_runs_under_xint(toolchain, cpu, source, settings):
    args = compile_program(toolchain, source, settings)
    assert_same(toolchain.hotplate(cpu, "-Xint", *args), toolchain.java(*args))


@pytest.mark.one_cpu
def test_implicit_exceptions_are_allocated_across_young_collections(toolchain, cpu):
    source = ROOT / "tests/programs/core/RepeatedThrows.java"
    args = ("-Xmx8m", *compile_program(toolchain, source, PROGRAMS[source]), "60000")
    # HotSpot needs -Xint, because its JIT omits the messages of frequent exceptions.
    assert_same(toolchain.hotplate(cpu, *args), toolchain.java("-Xint", *args))


def test_settings_cover_every_program_directory():
    directories = {source.parent for source in ROOT.glob("tests/programs/*/*.java")}
    assert directories | {ROOT / "examples"} == {ROOT / directory for directory in SETTINGS_BY_DIRECTORY}


def test_slices_name_existing_programs():
    program_names = {source.stem for source in PROGRAMS}
    assert program_names >= STRESS_GC_SLICE | G1_STRESS_SLICE | LOW_THRESHOLD_SLICE | XCOMP_SLICE | XINT_SLICE
    assert all(program_names >= program_slice for _, program_slice in MODEL_VARIANTS.values())


def test_examples_need_no_invokedynamic(toolchain):
    """Linking one call site executes thousands of bytecodes, which would hide the few of the example.

    The examples of races are stepped only after their threads have started.
    """
    class_files = sorted(toolchain.compile_directory(ROOT / "examples").glob("*.class"))
    assert class_files
    thread_examples = {source.stem for source in ROOT.glob("examples/threads/*.java")}
    assert {file.stem for file in class_files if b"BootstrapMethods" in file.read_bytes()} <= thread_examples

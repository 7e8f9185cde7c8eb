"""`hotplate lifecycle`, HotSpot's diagnostic flags, and source files as programs."""

import re
from collections import Counter

import pytest

from jvm.inspect.bytecode_counts import read_pair_counts
from templates.bytecodes import Op
from tests.support import process
from tests.support.in_process import run_in_process
from tests.support.toolchain import NO_INDY

SOURCE = """
public class Life {
    interface Marked { int MARK = Life.say("Marked"); default void mark() {} }
    static class Base { static { say("Base"); } }
    static class Derived extends Base implements Marked { long wide; byte narrow; }
    static class Broken { static int zero, value = 1 / zero; }
    static class Late extends Thread { public void run() { new Later(); } }
    static class Later {}

    static int say(String what) { System.out.println(what); return 0; }

    public static void main(String[] args) throws Exception {
        new Derived();
        try { Broken.value++; } catch (ExceptionInInitializerError expected) {}
        try { Class.forName("Missing\\033"); } catch (ClassNotFoundException expected) {}
        Late late = new Late();
        late.start();
        late.join();
        int sum = 0;
        for (int i = 0; i < 100_000; i++) sum += 1000;
        System.exit(args.length);
    }
}
"""


@pytest.fixture(scope="module")
def classes(toolchain):
    return toolchain.compile_source(SOURCE, "-g", NO_INDY)


def run_lifecycle(jdk, *args):
    return process.hotplate("lifecycle", "--jdk", jdk.home, *args)


def test_timeline_nests_steps_and_shows_causes(jdk, classes, cpu):
    stdout, stderr, exit_code = run_lifecycle(
        jdk, "--cpu", cpu, "-XX:StressGC=5000", "-cp", classes, "Life", "--all"
    )
    assert exit_code == 1, stderr  # --all follows the class name, so it is the program's argument
    for expected_text in (
        "load Life in 'app'  <- Class.forName0\n| findLoadedClass Life in 'app': not found\n"
        "| findLoadedClass Life in 'platform': not found\n| findBootstrapClass Life: not found\n| define Life",
        "| | | load java.lang.Object in 'app': delegated to 'bootstrap'  <- supertype of Life\n",
        "initialise Life  <- the launcher\n",
        "initialise Life$Derived  <- new at Life.main@0 (line 13)\n"
        "| initialise Life$Base  <- supertype of Life$Derived\n| | run <clinit>\n",
        "| initialise Life$Marked  <- supertype of Life$Derived\n",
        "initialise Life$Broken: failed with java.lang.ExceptionInInitializerError  <- getstatic at Life.main@8",
        "| run <clinit>: failed with java.lang.ArithmeticException: / by zero\n",
        "load Missing\\u001b in 'app': failed with java.lang.ClassNotFoundException",
        "thread \"Thread-0\":\nload Life$Later in 'app'  <- new at Life$Late.run@0",
    ):
        assert expected_text in stdout
    assert "resolve entry" not in stdout
    assert "define java" not in stdout


def test_timeline_shows_only_selected_classes(jdk, classes):
    stdout = run_lifecycle(
        jdk, "-cp", classes, "--only", "*.Shutdown", "--only=*$Base", "--resolution", "Life"
    ).stdout
    assert re.findall(r"define (\S+)", stdout) == ["Life$Base", "java.lang.Shutdown"]
    assert re.search(r"resolve entry \[\d\]: Life.say\(.*  <- invokestatic at Life\$Base.<clinit>@2", stdout)


def test_logs_and_layouts_agree_with_hotspot(toolchain, classes):
    def parse_steps(stdout):
        return re.findall(
            r"(Initializing 'Life.*'(?:\(no method\))?|verification for: Life\S*|^Base|^Marked)", stdout, re.M
        )

    flags = ["-Xlog:class+init=info,class+load", "-cp", classes, "Life"]
    actual = toolchain.hotplate("unicorn", "-XX:+PrintFieldLayout", "-XX:+PrintRewrites", *flags).stdout
    assert parse_steps(actual) == parse_steps(toolchain.java(*flags).stdout) != []
    normalized = re.sub(" +", " ", actual)
    assert "[class,load] Life$Derived source: file:" in actual
    assert "12 1 byte narrow\n 13 3 gap\n 16 8 long wide\n" in normalized
    assert re.search(
        r'Life\$Base.<clinit>.*\n 0 file 12 \w+ ldc #\d+ "Base"\n linked e6 00 fast_aldc \[0\]', normalized
    )


def test_histograms_agree_with_the_bytecode_count(toolchain, classes, cpu):
    flags = [
        f"-XX:+{name}" for name in ("CountBytecodes", "PrintBytecodeHistogram", "PrintBytecodePairHistogram")
    ]
    stdout = toolchain.hotplate(cpu, *flags, "-cp", classes, "Life").stdout
    assert len(set(re.findall(r"(\d+) (?:bytecodes executed|executed bytecode)", stdout))) == 1
    assert re.search(r"^ +100000 +[\d.]+% +c4 84 +wide +iinc$", stdout, re.MULTILINE)


def test_counters_match_observed_bytecodes(jdk, toolchain):
    source = (
        "class Loop { public static void main(String[] args) { for (int i = 0; i < 9000; i += 300) {} } }"
    )
    observed_counts, initial_counts = Counter(), []

    def count_bytecode(frame):
        if not initial_counts:
            initial_counts.append(read_pair_counts(frame.universe))
        observed_counts[Op(frame.universe.memory.u8[frame.bcp])] += 1

    with run_in_process(
        jdk,
        toolchain.compile_source(source),
        "Loop",
        count_bytecode,
        diagnostics=frozenset({"CountBytecodes"}),
    ) as vm:
        actual_counts = Counter()
        for (_, op), number in (read_pair_counts(vm) - initial_counts[0]).items():
            actual_counts[op] += number
    assert actual_counts == observed_counts
    assert observed_counts[Op.WIDE] >= 30


def test_trace_is_ordered_with_program_output(toolchain):
    source = 'class Hi { public static void main(String[] args) { System.out.println("hi"); } }'
    flags = ["-XX:+TraceBytecodes", "-XX:TraceBytecodesAt=900000", "-XX:+CountBytecodes"]
    stdout = toolchain.hotplate("unicorn", *flags, "-cp", toolchain.compile_source(source), "Hi").stdout
    numbers = [int(number) for number in re.findall(r"^\[\d+\] +(\d+) ", stdout, re.MULTILINE)]
    assert numbers == list(range(900_000, int(re.search(r"(\d+) bytecodes executed", stdout)[1]) + 1))
    assert re.search(
        r"void Hi.main\(java.lang.String\[\]\)\n.* 0  getstatic \[1\] java.lang.System.out", stdout
    )
    assert re.search(r"invoke\w+ \[\d+\] java.io.FileOutputStream.writeBytes.*\nhi\n", stdout)


def test_source_launch_leaves_no_temporary_files(toolchain, tmp_path):
    (directory := tmp_path / "src" / "a" / "b").mkdir(parents=True)
    (temporary := tmp_path / "tmp").mkdir()
    (directory / "Helper.java").write_text("package a.b; class Helper { static int six() { return 6; } }")
    (directory / "Main.java").write_text(
        "/* package wrong; */ package a . b; class First {}\n"
        "public class Main { public static void main(String[] args) { System.exit(Helper.six() + args.length); } }"
    )
    (directory / "Bad.java").write_text("class Bad { int x = true; }")
    files = sorted(tmp_path.rglob("*"))
    options = {"env": {"TMPDIR": str(temporary)}, "cwd": tmp_path}
    assert toolchain.hotplate("unicorn", "src/a/b/Main.java", "one", **options) == ("", "", 7)
    _, stderr, exit_code = toolchain.hotplate("unicorn", "src/a/b/Bad.java", **options)
    assert (exit_code, "Bad.java:1: error: incompatible types" in stderr) == (1, True)
    assert sorted(tmp_path.rglob("*")) == files

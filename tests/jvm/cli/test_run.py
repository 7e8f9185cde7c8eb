"""`hotplate run` takes java's command line, and reports bad input as java does."""

import re
import shutil
import signal
import subprocess
import zipfile

import pytest

from asm.memory import STATIC_DATA
from tests.support import process
from tests.support.toolchain import NO_INDY

SOURCE = """
package a.b;

public class Main {
    public static void main(String[] args) {
        System.out.println(java.util.Arrays.toString(args));
        System.out.println(System.getProperty("key") + " " + System.getProperty("java.class.path"));
    }
}
class 你好 { void main() { System.out.println("好"); } }
class NoMain {}
class Orphan extends Missing { public static void main(String[] args) {} }
class Missing {}
class Exit { public static void main(String[] args) { System.exit(Integer.parseInt(args[0])); } }
class BadInitializer { static int x = 1 / Integer.parseInt("0"); public static void main(String[] args) {} }
class Uncaught {
    public static void main(String[] args) {
        try {
            args[0].length();
        } catch (RuntimeException e) {
            RuntimeException wrapper = new IllegalStateException("包装", e);
            wrapper.addSuppressed(new Error());
            throw wrapper;
        }
    }
}
class Limits {
    static int depth;
    static void recurse() { depth++; recurse(); }
    public static void main(String[] args) {
        try { recurse(); } catch (StackOverflowError e) { System.out.println(depth); }
        try { System.out.println(new byte[32 << 20].length); } catch (OutOfMemoryError e) { System.out.println(e); }
    }
}
class Endless {
    public static void main(String[] args) {
        Runtime.getRuntime().addShutdownHook(new Thread() { public void run() { System.out.println("hook"); } });
        System.out.println("looping");
        while (true) {}
    }
}
class Fault {
    public static void main(String[] args) throws Exception {
        var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        var unsafe = (sun.misc.Unsafe) field.get(null);
        Object victim = new Object();
        unsafe.putInt(victim, 8L, Integer.decode(args[0]));  // the class pointer
        for (int i = 0; args.length > 1; i++) cast(i < 1_000_000 ? "" : victim);
        System.out.println((String) victim);
    }

    static String cast(Object value) { return (String) value; }
}
"""

UTF8 = {"LC_ALL": "C.UTF-8"}


@pytest.fixture(scope="module")
def directory(toolchain, tmp_path_factory):
    """The working directory. Its class path entries are valid, truncated, too new, and a jar."""
    directory = tmp_path_factory.mktemp("run")
    valid_directory = shutil.copytree(toolchain.compile_source(SOURCE, NO_INDY), directory / "类 路径")
    (valid_directory / "a/b/Missing.class").unlink()
    main = (valid_directory / "a/b/Main.class").read_bytes()
    for name, content in {
        "truncated": main[:100],
        "empty": b"",
        "newer": main[:7] + b"\x46" + main[8:],
    }.items():
        (directory / name / "a/b").mkdir(parents=True)
        (directory / name / "a/b/Main.class").write_bytes(content)
    (directory / "lib").mkdir()
    with zipfile.ZipFile(directory / "lib/main.jar", "w") as jar:
        jar.writestr("a/b/Main.class", main)
    shutil.copytree(valid_directory / "a", directory / "a")
    return directory


@pytest.fixture
def run(toolchain, directory):
    return lambda *args, cpu="unicorn", env=UTF8: toolchain.hotplate(cpu, *args, cwd=directory, env=env)


# The exit code, and the arguments.
COMMAND_LINES = {
    "options": (
        0,
        "-Xint",
        "-Xss0",
        "-Dkey=值=1",
        "-cp",
        "none:类 路径",
        "a.b.Main",
        "一 二",
        "",
        "-x",
        "\udcff",
    ),
    "slashes and the default class path": (0, "a/b/Main"),
    "wildcard": (0, "--class-path=lib/*:none/*", "a.b.Main"),
    "instance main": (0, "a.b.你好"),
    "exit": (255, "a.b.Exit", "-257"),
    "uncaught exception": (1, "a.b.Uncaught"),
    "failing initializer": (1, "a.b.BadInitializer"),
    "missing class": (1, "Nothing"),
    "missing superclass": (1, "a.b.Orphan"),
    "missing main": (1, "a.b.NoMain"),
    "wrong package": (1, "-cp", "a/b", "Main"),
    "truncated file": (1, "-cp", "truncated", "a.b.Main"),
    "empty file": (1, "-cp", "empty", "a.b.Main"),
    "newer version": (1, "-cp", "newer", "a.b.Main"),
    "no class path": (1, "-cp"),
}


@pytest.mark.parametrize("case", COMMAND_LINES)
def test_output_and_exit_code_match_java(run, jdk, directory, case):
    exit_code, *args = COMMAND_LINES[case]
    expected = process.run(jdk.get_tool_path("java"), *args, cwd=directory, env=UTF8)
    assert expected.exit_code == exit_code, expected.stderr
    assert run(*args) == expected


def test_main_class_can_be_given_as_its_file(run):
    assert run("a/b/Main.class", "x") == ("[x]\nnull .\n", "", 0)


def test_classpath_variable_sets_the_class_path(run):
    assert run("a.b.Main", env=UTF8 | {"CLASSPATH": "类 路径"}).stdout == "[]\nnull 类 路径\n"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("-foo", "Unrecognized option: -foo"),
        ("-XX:+Foo", "Unrecognized VM option 'Foo'"),
        ("-Xmxlots", "Invalid maximum heap size: -Xmxlots"),
        ("-Xmx99t", "to 12g"),
        ("-Xss1k", "Invalid thread stack size: -Xss1k"),
        ("-Xms64m -Xmx32m", "Initial heap size set to a larger value than the maximum heap size"),
        ("--cpu arm", "use unicorn or host"),
        ("--jdk lib", "cannot use lib (from --jdk)"),
        ("-Djava.system.class.loader=Nothing", "java.lang.Error: Nothing"),
    ],
)
def test_invalid_option_gives_one_error_line(run, args, message):
    stdout, stderr, exit_code = run(*args.split(), "a.b.Main")
    assert (stdout, exit_code, stderr.count("\n")) == ("", 1, 1)
    assert message in stderr


def test_heap_and_stack_sizes_take_effect(run, cpu):
    small = run("-Xss256k", "-Xmx16m", "a.b.Limits", cpu=cpu).stdout.splitlines()
    large = run("-Xss16m", "-Xmx128m", "a.b.Limits", cpu=cpu).stdout.splitlines()
    assert int(large[0]) > 50 * int(small[0]) > 50_000
    assert (small[1], large[1]) == ("java.lang.OutOfMemoryError: Java heap space", str(32 << 20))


def test_verbose_class_lists_classes_with_their_sources(run):
    loads = re.findall(
        r"^\[[\d.]+s\]\[info\]\[class,load\] (\S+) source: (.*)",
        run("-verbose:class", "a.b.Main").stdout,
        re.M,
    )
    assert loads[0] == ("java.lang.Object", "jrt:/java.base")
    assert dict(loads)["a.b.Main"].startswith("file:/")


def test_print_interpreter_comes_before_the_program(run):
    assert run("-XX:+PrintInterpreter", "a.b.Main").stdout == process.hotplate("dump").stdout + "[]\nnull .\n"


@pytest.mark.parametrize(
    ("klass", "codelet"), [("0x40", "checkcast"), (hex(STATIC_DATA.end - 4096), "throw exception")]
)
def test_fault_report_names_codelet_method_and_registers(run, cpu, klass, codelet):
    """The first class pointer is unmapped. The second can be read, and so reaches the runtime."""
    _, stderr, exit_code = run("a.b.Fault", klass, cpu=cpu)
    assert exit_code == 134, stderr
    assert f"codelet: {codelet}" in stderr
    assert re.search(r"at a\.b\.Fault\.main\(\[Ljava/lang/String;\)V, bci \d\d\n.*r15 = 0x", stderr, re.S)


def test_fault_in_compiled_code_names_the_method(run, fastest_cpu):
    _, stderr, exit_code = run(
        "-XX:CompileThresholdScaling=0.05", "a.b.Fault", "0x40", "hot", cpu=fastest_cpu
    )
    assert exit_code == 134, stderr
    assert "codelet: compiled a.b.Fault.cast(Ljava/lang/Object;)Ljava/lang/String; (rip = 0x" in stderr
    assert "at a.b.Fault.cast(Ljava/lang/Object;)Ljava/lang/String;, compiled\n" in stderr


@pytest.fixture
def start_hotplate(jdk, directory, cpu):
    command = [process.HOTPLATE, "run", "--jdk", jdk.home, "--cpu", cpu, "-cp", directory]
    children = []

    def start_process(*args):
        children.append(
            subprocess.Popen(
                [*command, *args],
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                # A shell has its background jobs ignore Ctrl-C.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        )
        return children[-1]

    yield start_process
    for child in children:
        child.kill()


def test_ctrl_c_stops_an_endless_loop_and_runs_the_hooks(start_hotplate):
    child = start_hotplate("a.b.Endless")
    assert child.stdout.readline() == b"looping\n"
    child.send_signal(signal.SIGINT)
    assert (*child.communicate(timeout=process.TIMEOUT), child.returncode) == (b"hook\n", b"", 130)


@pytest.mark.parametrize("classes_loaded", [1, 150, 350])
def test_ctrl_c_during_boot_exits_silently(start_hotplate, classes_loaded):
    child = start_hotplate("-verbose:class", "a.b.Endless")
    for _ in range(classes_loaded):
        assert child.stdout.readline()
    child.send_signal(signal.SIGINT)
    assert child.communicate(timeout=process.TIMEOUT)[1] == b""
    assert child.returncode in (130, -signal.SIGINT)  # a shell shows both as 130

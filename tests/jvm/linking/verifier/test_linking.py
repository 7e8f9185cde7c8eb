"""When classes are verified, and what class loaders and the collector may do during verification."""

import sys

import pytest

from tests.jvm.linking.verifier.assembler import write_code
from tests.support import process
from tests.support.classfile import ClassBuilder
from tests.support.toolchain import NO_INDY

MAIN = "main", "([Ljava/lang/String;)V"
PRINT = (
    "getstatic java/lang/System.out:Ljava/io/PrintStream;, swap, "
    "invokevirtual java/io/PrintStream.println:(Ljava/lang/Object;)V"
)

REENTRANT_LOADER_SOURCE = """
import java.io.InputStream;

public class ReentrantLoader extends ClassLoader implements Runnable {
    public static class Base {}
    public static class Derived extends Base {}

    public static class Subject {
        static int runs;
        static { System.out.println("initialized"); }
        public static Base convert(Derived derived) { return derived; }  // its verification loads both
        public static int run() { return ++runs; }
    }

    final String action;
    Thread other;

    ReentrantLoader(String action) { super(null); this.action = action; }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        try (InputStream in = ReentrantLoader.class.getResourceAsStream(name + ".class")) {
            byte[] bytes = in.readAllBytes();
            Class<?> defined = defineClass(name, bytes, 0, bytes.length);
            if (name.endsWith("Base")) runAction();
            return defined;
        } catch (Exception e) {
            throw new ClassNotFoundException(name, e);
        }
    }

    void runAction() throws Exception {
        System.gc();
        if (action.equals("fail")) throw new Exception();
        if (action.equals("recurse")) run();
        if (action.equals("thread")) {
            (other = new Thread(this)).start();
            Thread.sleep(20);
        }
    }

    public void run() {
        try {
            Class.forName("ReentrantLoader$Subject", true, this).getMethod("run").invoke(null);
        } catch (ReflectiveOperationException | LinkageError e) {
            System.out.println(e);
        }
    }

    public static void main(String[] args) throws Exception {
        for (String action : new String[] {"fail", "recurse", "thread"}) {
            ReentrantLoader loader = new ReentrantLoader(action);
            loader.run();
            if (loader.other != null) loader.other.join();
            Class<?> subject = Class.forName("ReentrantLoader$Subject", true, loader);
            System.out.println(action + " " + subject.getMethod("run").invoke(null));
        }
    }
}
"""


def write_main_class(toolchain, code, version):
    builder = ClassBuilder("Main", version=(version, 0))
    write_code(builder.method(*MAIN), code)
    return "-cp", toolchain.get_cached_directory((code, version), builder.write), "Main"


def test_loaders_may_fail_relink_and_switch_threads_during_verification(toolchain, cpu):
    outcome = toolchain.assert_like_java(
        cpu, "-cp", toolchain.compile_source(REENTRANT_LOADER_SOURCE, NO_INDY), "ReentrantLoader"
    )
    assert outcome.stdout.splitlines() == [
        "java.lang.NoClassDefFoundError: ReentrantLoader$Base",
        *("initialized", "fail 1", "initialized", "recurse 3", "initialized", "thread 3"),
    ]


@pytest.mark.parametrize(
    ("options", "stdout"), [([], ""), (["-Xverify:all"], ""), (["-Xverify:none"], "ran\n")], ids=str
)
def test_verification_can_be_disabled(toolchain, options, stdout):
    arguments = write_main_class(toolchain, f"ldc String Ran, {PRINT}, return, iadd", 69)
    outcome = toolchain.assert_like_java("unicorn", *options, *arguments)
    assert outcome.stdout.lower() == stdout
    assert ("java.lang.VerifyError" in outcome.stderr) == (not stdout)


def test_verify_all_includes_library_classes(toolchain):
    arguments = "-verbose:class", *write_main_class(toolchain, "return", 69)
    default_run, verify_all_run = (
        toolchain.hotplate("unicorn", *options, *arguments) for options in ([], ["-Xverify:all"])
    )
    assert (default_run.exit_code, verify_all_run.exit_code) == (0, 0)
    assert (
        verify_all_run.stdout.count("\n") > default_run.stdout.count("\n") + 100
    )  # the classes that the verifier loads


@pytest.mark.parametrize("branch", ["ifeq", "ifne"])
@pytest.mark.parametrize("operands", [("aload_0", "sipush 12345"), ("sipush 12345", "aload_0")], ids=str)
def test_collector_ignores_operand_that_is_reference_on_one_path_only(toolchain, branch, operands):
    frame = "frame [Ljava/lang/String;"
    code = (
        f"iconst_0, {branch} a, {operands[0]}, goto b, a:, {frame}, {operands[1]}, b:, {frame} / top, "
        f"invokestatic java/lang/System.gc:()V, ldc String Survived, {PRINT}, return"
    )
    outcome = toolchain.hotplate("unicorn", "-XX:StressGC=100000", *write_main_class(toolchain, code, 69))
    assert outcome == ("Survived\n", "", 0)


def test_sample_of_library_classes_passes_verification(jdk):
    outcome = process.run(sys.executable, "-m", "tools.verify_library", "--every", 30, "--jdk", jdk.home)
    assert outcome.exit_code == 0, outcome
    counts = [line.split()[1:4:2] for line in outcome.stdout.splitlines() if line.endswith("classes pass")]
    assert len(counts) == 2
    assert all(passed == total and int(total) > 40 for passed, total in counts)

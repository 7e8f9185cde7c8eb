"""When methods get compiled, and that frames pass between compiled code and the interpreter."""

import re

from asm.code_cache import CodeCache
from asm.memory import CODE
from jvm.compiler.compiler import MAX_METHOD_CODE_SIZE
from jvm.jdk.launcher import launch
from jvm.options import Program
from tests.support.in_process import create_test_vm

# Each loop is hot before its next branch is first taken.
SOURCE = """
public class Phases {
    static int counter;
    static long sink;

    static class Late { static int value = 7; int twice(int x) { return 2 * x; } }

    static class Table {
        static final int[] SQUARES = new int[600_000];
        static { for (int i = 0; i < SQUARES.length; i++) SQUARES[i] = square(i); }
        static int square(int i) { return i * i; }
    }

    static long mixed(int i, double d, long l) {
        // Values of every size lie on the stack across a branch, a call and a first resolution.
        return l + (long) (d * (i + (i % 3 == 0 ? counter++ : i > 400_000 ? new Late().twice(Late.value) : 1)));
    }

    static synchronized int readOrThrow(int i, int[] array) {
        try {
            synchronized (array) { return array[i > 700_000 && i % 1000 == 0 ? 5 : 0] + 100 / (i % 50_001); }
        } catch (ArithmeticException | ArrayIndexOutOfBoundsException e) {
            return e.getStackTrace()[0].getLineNumber() + e.getMessage().length();
        }
    }

    interface Rare { int first(); int second(); }

    static class RareImpl implements Rare { public int first() { return 1; } public int second() { return 2; } }

    static int onNull(Rare rare) {
        try { return rare.second(); } catch (NullPointerException e) { return 0; }
    }

    static int deep(int n) { return n == 0 ? 0 : deep(n - 1) + 1; }

    public static void main(String[] args) {
        int[] one = {1};
        for (int i = 0; i < 1_000_000; i++) {
            sink = mixed(i, 0.5, sink) + readOrThrow(i, one) + (i % 100 == 0 ? deep(50) : 0);
            switch (i >> 17) { case 0, 1 -> sink ^= 1; case 5 -> sink += Table.square(i); default -> sink--; }
        }
        for (int i = 0; i < 30_000; i++) sink += onNull(null) + deep(9);
        sink += onNull(new RareImpl());
        try { deep(-1); } catch (StackOverflowError e) { System.out.println(e.getStackTrace()[0].getMethodName()); }
        System.out.println(sink + " " + counter + " " + Table.SQUARES[599_999]);
    }
}
"""

LOW_THRESHOLD_OPTION = "-XX:CompileThresholdScaling=0.05"


def parse_compiled_methods(stdout):
    return re.findall(r"^ *\d+ +\d+ +[s!]* +(\S+::\S+) \(\d+ bytes", stdout, re.MULTILINE)


def test_hot_method_is_recompiled_after_more_sites_are_resolved(toolchain, cpu):
    args = ("-cp", toolchain.compile_source(SOURCE), "Phases")
    outcome = toolchain.hotplate(cpu, LOW_THRESHOLD_OPTION, "-XX:+PrintCompilation", *args)
    program_lines = [line for line in outcome.stdout.splitlines() if "::" not in line]
    assert program_lines == toolchain.java("-Xint", *args).stdout.splitlines(), outcome.stderr
    compiled = parse_compiled_methods(outcome.stdout)
    assert {"Phases::main", "Phases::readOrThrow", "Phases$Table::<clinit>"} <= set(compiled)
    assert compiled.count("Phases::mixed") >= 2


RECURSION_SOURCE = """
public class Recursion {
    static class Late { static int deepest; }

    // Compiled while it calls nothing: the recursion follows an instruction that has never run.
    static int down(int n) { return n >= 0 ? n : down(Late.deepest = n - 1) + 1; }

    public static void main(String[] args) {
        for (int i = 0; i < 3_000_000; i++) down(i);
        try { down(-1); } catch (StackOverflowError e) { System.out.println(-Late.deepest); }
    }
}
"""


def test_recursion_through_a_cold_site_overflows_at_the_interpreters_depth(toolchain, cpu):
    args = ("-Xss256k", "-cp", toolchain.compile_source(RECURSION_SOURCE), "Recursion")
    assert int(toolchain.hotplate(cpu, *args).stdout) == int(toolchain.hotplate(cpu, "-Xint", *args).stdout)


def test_xint_and_short_programs_compile_nothing(toolchain):
    hot_classes = toolchain.compile_source(SOURCE)
    short_classes = toolchain.compile_source(
        "public class Short { public static void main(String[] args) {} }"
    )
    assert not parse_compiled_methods(
        toolchain.hotplate("unicorn", "-XX:+PrintCompilation", "-cp", short_classes, "Short").stdout
    )
    outcome = toolchain.hotplate(
        "unicorn", "-Xint", LOW_THRESHOLD_OPTION, "-XX:+PrintCompilation", "-cp", hot_classes, "Phases"
    )
    assert outcome.exit_code == 0 and not parse_compiled_methods(outcome.stdout)


def test_compiled_code_is_listed_beside_its_bytecodes(toolchain):
    args = (
        LOW_THRESHOLD_OPTION,
        "-XX:CompileCommand=print,Phases.deep",
        "-cp",
        toolchain.compile_source(SOURCE),
        "Phases",
    )
    stdout = toolchain.hotplate("unicorn", *args).stdout
    assert set(parse_compiled_methods(stdout)) == {"Phases::deep"}
    assert re.search(r"\d+: invokestatic.*jmp +0x\w+ +; entry.*\d+: ireturn", stdout, re.DOTALL)


def test_methods_stay_interpreted_once_the_code_area_is_full(toolchain, fastest_cpu, capfd):
    classes = toolchain.compile_source(SOURCE)
    with create_test_vm(toolchain.jdk, classes, cpu=fastest_cpu, compile_threshold_scaling=0.05) as vm:
        compiler = vm.compilation.compiler
        compiler.code = CodeCache(CODE.end - MAX_METHOD_CODE_SIZE)
        assert launch(vm, Program("Phases")) == 0
        assert compiler.count == 1
    assert capfd.readouterr().out == toolchain.java("-Xint", "-cp", classes, "Phases").stdout

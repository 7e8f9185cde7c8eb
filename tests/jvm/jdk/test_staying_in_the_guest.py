"""An operation that a program repeats must not call into Python on each iteration."""

from collections import Counter

import pytest

from jvm.jdk.launcher import launch
from jvm.options import Program
from templates.linkage import Runtime
from tests.support.in_process import create_test_vm

FEW_ITERATIONS, MANY_ITERATIONS = 1_000, 5_000
# Time slices, compilations and collections also call Python, about once in 200 iterations.
MAX_CALLS_PER_ITERATION = 0.02

SOURCE = """
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.util.function.*;

public class Repeat {
    static volatile int field;
    static int iterationCount;

    /** Accesses its own statics and calls its own method while it is being initialized. */
    static class Table {
        static int next;
        static final int[] VALUES = new int[iterationCount];
        static { for (int i = 0; i < VALUES.length; i++) VALUES[i] = getNext(); }

        static int getNext() { return next++; }
    }

    record Pair(int a, Object b) {}

    static int twice(int x) { return 2 * x; }
    static void fail(int depth) { if (depth == 0) throw new IllegalStateException(); fail(depth - 1); }

    public static void main(String[] args) throws Throwable {
        iterationCount = Integer.parseInt(args[0]);
        Method method = Repeat.class.getDeclaredMethod("twice", int.class);
        Field reflected = Repeat.class.getDeclaredField("field");
        MethodHandle handle = MethodHandles.lookup().unreflect(method);
        VarHandle variable = MethodHandles.lookup().unreflectVarHandle(reflected);
        int[] table = Table.VALUES;
        long sum = 0;
        for (int i = 0; i < iterationCount; i++) {
            int captured = i;
            IntSupplier lambda = () -> captured;
            sum += lambda.getAsInt() + ("n" + i).length() + new Pair(i, Repeat.class).hashCode() % 1;
            sum += (int) method.invoke(null, i) + (int) handle.invokeExact(i) + reflected.getInt(null);
            sum += (int) variable.getAndAdd(0) + new int[2][3].clone().length;
            sum += switch ((Object) i) { case String s -> 0; case Integer n -> 1; default -> 2; };
            synchronized (method) { method.notify(); }
            try { fail(3); } catch (IllegalStateException e) { sum++; }
            try { sum += table[~i]; } catch (ArrayIndexOutOfBoundsException e) { sum += e.getMessage().length(); }
            try { sum += i / table[0]; } catch (ArithmeticException e) { sum++; }
            try { sum += ((int[]) null).length; } catch (NullPointerException e) { sum++; }
            try { sum += (Long) (Object) "text"; } catch (ClassCastException e) { sum++; }
        }
        System.out.println(sum);
    }
}
"""


def count_runtime_calls(jdk, classes, iteration_count, **options):
    """Run Repeat, and return the number of calls into Python by runtime function or native method."""
    call_counts = Counter()

    def add_counter(number, function):
        def count_and_call(*arguments):
            is_native = number == Runtime.NATIVE_CALL
            call_counts[str(vm.thread.get_last_frame().method) if is_native else Runtime(number).name] += 1
            return function(*arguments)

        return count_and_call

    with create_test_vm(jdk, classes, tools=(), **options) as vm:
        for number, function in vm.calls.runtime_calls.items():
            vm.calls.runtime_calls[number] = add_counter(number, function)
        assert launch(vm, Program("Repeat", (str(iteration_count),))) == 0
    return call_counts


@pytest.mark.parametrize("use_compiler", [True, False], ids=["mixed", "interpreted"])
def test_calls_into_python_do_not_grow_with_iteration_count(toolchain, fastest_cpu, capfd, use_compiler):
    """Start-up and linking make the same calls in both runs, so the difference is due to the iterations."""
    classes = toolchain.compile_source(SOURCE)
    few, many = (
        count_runtime_calls(toolchain.jdk, classes, count, cpu=fastest_cpu, use_compiler=use_compiler)
        for count in (FEW_ITERATIONS, MANY_ITERATIONS)
    )
    expected = (
        toolchain.java("-cp", classes, "Repeat", count) for count in (FEW_ITERATIONS, MANY_ITERATIONS)
    )
    assert capfd.readouterr().out == "".join(outcome.stdout for outcome in expected)

    extra_calls = many - few
    assert few["RESOLVE_FROM_CACHE"] > 0, "the counters saw no calls"
    max_call_count = MAX_CALLS_PER_ITERATION * (MANY_ITERATIONS - FEW_ITERATIONS)
    assert extra_calls.total() <= max_call_count, extra_calls.most_common(5)

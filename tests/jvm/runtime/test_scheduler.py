"""The schedule of threads is the same in every execution mode."""

from itertools import count

import hotplate
from jvm.host.posix.clock import PosixClock
from jvm.jdk.launcher import Program, launch
from jvm.options import VmOptions
from jvm.runtime import scheduler
from jvm.vm import VM

PROGRAM = """
public class Main {
    static final StringBuilder turns = new StringBuilder();
    static final byte[] BUFFER = new byte[100_000];
    static char last;

    static void work(char name) {
        int[] none = {};
        Object[] values = {"text", 1};
        for (int i = 0; i < 60_000; i++) {
            if (last != name) turns.append(last = name).append(i).append(' ');
            if (i % 400 == 0) System.arraycopy(BUFFER, 0, BUFFER, 1, BUFFER.length - 1);
            if (i % 900 == 0) Runtime.getRuntime().maxMemory();
            try {
                if (i % 50 == 0) none[i]++;
                if (i % 70 == 0) ((Runnable) values[i / 700 % 2]).run();
            } catch (RuntimeException e) {
            }
        }
    }

    public static void main(String[] args) throws Exception {
        java.lang.ref.Cleaner.create();
        java.util.concurrent.ForkJoinPool.commonPool().execute(new Thread());
        Thread other = new Thread() { public void run() { work('b'); } };
        other.start();
        work('a');
        other.join();
        System.out.println(turns);
    }
}
"""


def test_schedule_is_the_same_when_compiled_interpreted_and_debugged(toolchain, cpu, capfd):
    args = ("-cp", toolchain.compile_source(PROGRAM), "Main")
    expected_output = toolchain.hotplate(cpu, *args).stdout
    assert len(expected_output.split()) > 3
    assert toolchain.hotplate(cpu, "-Xint", *args).stdout == expected_output
    with hotplate.debug("--jdk", str(toolchain.jdk.home), "--cpu", cpu, *map(str, args)) as session:
        session.resume()
    assert capfd.readouterr().out == expected_output


def test_clock_has_no_effect_on_a_program_that_does_not_use_it(toolchain, monkeypatch, capfd):
    """Every reading of the clock is 100 s after the last, so the timed waits of the library's daemons are overdue."""
    classes = toolchain.compile_source(PROGRAM)

    def run_program():
        with VM(VmOptions(properties={"java.class.path": str(classes)}), tools=()) as vm:
            assert launch(vm, Program("Main")) == 0
            return capfd.readouterr().out, vm.globals.eden_top

    expected = run_program()
    clock_readings = count(step=100)
    monkeypatch.setattr(PosixClock, "get_monotonic_seconds", lambda _: next(clock_readings))
    monkeypatch.setattr(scheduler, "QUANTUM_NS", 0)
    assert run_program() == expected

"""Switches between any two bytecodes, with and without a seed: they lose updates, repeat, and damage nothing."""

from collections import Counter

import pytest

import hotplate
from jvm.cli.java_options import parse_command_line
from jvm.errors import LaunchError
from jvm.runtime.schedule_strategies import NO_SWITCH, Pct, RandomWalk, create_strategy, encode_pct_seed

# `work` has each type on top of the stack, fusible pairs, calls and exceptions. Its result is thread-local.
PROGRAM = """
public class Main extends Thread {
    static int beforeCall, afterCall, afterCatch, iterations, switchChecksum;
    static Main last;
    static final char[] CHARS = "abcdefgh".toCharArray();
    Main self = this;
    int number = 3;
    float ratio = 1.5f;
    long result;

    int getNumber() { return number; }
    static void fail(int i) { if (i % 512 == 0) throw new IllegalStateException(); }

    long work(int a, int b, int c, int d) {
        long sum = 0;
        for (int i = 0; i < iterations; i++) {
            int index = i & 7;
            if (last != this) { last = this; switchChecksum = 31 * switchChecksum + i; }
            beforeCall++;
            int[] box = i % 64 == 0 ? new int[] {i} : null;
            sum += (long) (ratio * 2 + (double) i / 4) + index * i + CHARS[index] + self.self.getNumber();
            afterCall++;  // after the call
            try { fail(i); } catch (IllegalStateException e) { sum++; }
            afterCatch++;
            if (box != null) sum += box[0];
        }
        return sum;
    }

    public void run() { result = work(0, 0, 0, 0); }

    public static void main(String[] args) throws Exception {
        iterations = Integer.parseInt(args[0]);
        Main a = new Main(), b = new Main();
        a.start();
        b.start();
        a.join();
        b.join();
        long expected = new Main().work(0, 0, 0, 0);
        System.out.println(a.result == expected && b.result == expected);
        for (int count : new int[] {beforeCall, afterCall, afterCatch}) System.out.println(3 * iterations - count);
        System.out.println(switchChecksum);
    }
}
"""
BREAKPOINT_LINE = next(n for n, line in enumerate(PROGRAM.splitlines(), 1) if "after the call" in line)
PCT_SEED = encode_pct_seed(1, 4, 4000)


@pytest.fixture(scope="module")
def class_path(toolchain):
    return "-cp", str(toolchain.compile_source(PROGRAM))


def parse_results(output):
    """Return the three counts of lost updates, and a checksum that is 0 if no thread was preempted."""
    is_correct, *numbers = output.split()
    assert is_correct == "true"
    return list(map(int, numbers))


def test_plain_run_loses_the_same_updates_in_every_mode(toolchain, class_path, cpu, fastest_cpu):
    args = (*class_path, "Main", "3000000")
    output = toolchain.hotplate(cpu, "-XX:+PrintCompilation", *args).stdout
    assert "Main::work" in output
    expected = parse_results(output[output.rindex("true") :])
    assert all(expected)
    assert parse_results(toolchain.hotplate(fastest_cpu, "-Xint", *args).stdout) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    "args", [("Main", "100000"), ("--schedule-seed", "3", "Main", "200")], ids=["plain", "seed"]
)
def test_collections_at_switches_preserve_operands(toolchain, class_path, fastest_cpu, args):
    assert any(parse_results(toolchain.hotplate(fastest_cpu, "-XX:StressGC=7", *class_path, *args).stdout))


@pytest.mark.parametrize(
    "args",
    [
        ("--schedule-seed", "1", "Main", "100"),
        pytest.param(("--schedule-seed", str(PCT_SEED), "Main", "100"), marks=pytest.mark.slow),
        pytest.param(("Main", "400000"), marks=pytest.mark.slow),
    ],
    ids=["random walk", "pct", "plain"],
)
@pytest.mark.slow_when(cpu="unicorn")
def test_breakpoints_and_steps_keep_the_schedule(toolchain, class_path, cpu, fastest_cpu, args, capfd):
    expected_output = toolchain.hotplate(fastest_cpu, *class_path, *args).stdout
    assert any(parse_results(expected_output))
    with hotplate.debug("--jdk", str(toolchain.jdk.home), "--cpu", cpu, *class_path, *args) as session:
        session.break_at(f"Main.java:{BREAKPOINT_LINE}")
        for _ in range(8):
            session.resume()
            session.step_instruction(60)
            session.step_bytecode(10)
        session.delete()
        session.resume()
    assert capfd.readouterr().out == expected_output


@pytest.mark.parametrize("seed", ["x", "1.5", "٣", "1" * 19])
def test_seed_must_be_a_number(seed):
    with pytest.raises(LaunchError, match="--schedule-seed requires a number"):
        parse_command_line(["--schedule-seed", seed, "Main"])


def test_seed_selects_the_strategy():
    assert isinstance(create_strategy(encode_pct_seed(123_456, 3, 1 << 40)), Pct)
    for seed in (0, 1, 42, 123_456_789, 987_654_321, 999_999_999, 10**17):
        assert isinstance(create_strategy(seed), RandomWalk)


def test_pct_preempts_at_every_step_with_equal_probability():
    positions = Counter()
    for number in range(800):
        strategy = create_strategy(encode_pct_seed(number, 2, 7))
        for thread in "ab":
            strategy.add_thread(thread, 0)
        first = strategy.select_thread("ab", None, 0)
        other = "ab".replace(first, "")
        positions[step_count := strategy.count_steps_to_switch(first, other, 0)] += 1
        assert strategy.select_thread("ab", first, step_count + 1) == other
        assert strategy.count_steps_to_switch(other, first, step_count + 1) == NO_SWITCH
    assert positions.keys() == set(range(8)) and min(positions.values()) > 60

"""Measure the debugger: the time of a step with its screen, and the cost of running to a breakpoint.

python -m tools.measure_debugger [unicorn|host]
"""

from __future__ import annotations

import gc
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import hotplate
from jvm.host.jdk.locate import find_jdk

# `done` starts with the workload's most frequent bytecodes, and the watched field is of the kind that it writes.
_SOURCE = """
import java.util.*;
public class Work {
    int value, last;
    static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
    static void done(int result) { new Work().last = result; }
    public static void main(String[] args) {
        Work work = new Work();
        Map<Integer, Integer> map = new HashMap<>();
        for (int round = Integer.parseInt(args[0]); round > 0; round--) {
            work.value += fib(20);
            for (int i = 0; i < 50_000; i++) work.value += i ^ round;
            for (int i = 0; i < 2_000; i++) map.merge(i, 1, Integer::sum);
        }
        done(work.value);
    }
}
"""
_ROUNDS = {"unicorn": 200, "host": 2000}
_RUN_COUNT, _STEP_COUNT = 5, 300
_COMMANDS = {
    "run -Xint": ["run", "-Xint"],
    "run -Xint -Xshare:off": ["run", "-Xint", "-Xshare:off"],
    "debug, break": ["debug", "--no-record", "--batch", "-ex", "break Work.done", "-ex", "run"],
    "debug, watch": ["debug", "--no-record", "--batch", "-ex", "watch Work.last", "-ex", "run"],
}


def _measure_cpu_seconds(command: list[str]) -> float:
    child = subprocess.Popen(
        [Path(sys.executable).with_name("hotplate"), *command], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert not status, command
    return usage.ru_utime + usage.ru_stime


def _measure_steps(arguments: list[str]) -> None:
    gc.set_threshold(1_000_000)
    with hotplate.debug(*arguments, "1", record=False) as session:
        gc.freeze()  # as `hotplate debug --no-record` does
        session.break_at("Work.fib")
        session.run()
        session.delete()
        for command in ("stepi", "stepb", "step"):
            durations_ms = []
            for _ in range(_STEP_COUNT):
                start = time.perf_counter()
                hotplate.command(session, command)
                durations_ms.append(1000 * (time.perf_counter() - start))
            print(
                f"{command:24}median {statistics.median(durations_ms):.1f} ms, slowest {max(durations_ms):.1f} ms"
            )


def main(cpu: str = "unicorn") -> None:
    with tempfile.TemporaryDirectory() as directory:
        (source := Path(directory, "Work.java")).write_text(_SOURCE)
        subprocess.run([find_jdk().get_tool_path("javac"), "-g", source], check=True)
        arguments = ["--cpu", cpu, "-cp", directory, "Work"]
        _measure_steps(arguments)
        run_count = [
            {
                name: _measure_cpu_seconds([*command, *arguments, str(_ROUNDS[cpu])])
                for name, command in _COMMANDS.items()
            }
            for _ in range(_RUN_COUNT)
        ]
        min_seconds = {name: min(run[name] for run in run_count) for name in _COMMANDS}
        for name, seconds in min_seconds.items():
            print(f"{name:24}{seconds:.2f} s, {seconds / min_seconds['run -Xint'] - 1:+.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])

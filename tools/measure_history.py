"""Measure what recording costs, and how long going back takes after a long run. It needs Linux's /proc.

python -m tools.measure_history [unicorn|host] [SECONDS]

Times are CPU seconds of all of the debuggee's processes, whose work is sequential.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import hotplate
from jvm.cli.debuggee import SESSION_OPTIONS, plan_session
from jvm.cli.java_options import CommandLine, parse_command_line
from jvm.debugger.remote.proxy import RemoteSession
from jvm.debugger.remote.supervisor import SessionPlan
from jvm.host.jdk.locate import find_jdk

_SOURCE = """
import java.util.*;
public class Work {
    int value, price;
    static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
    static void done(Work bad) {}
    public static void main(String[] args) {
        Work work = new Work(), bad = new Work();
        bad.price = -1;
        Map<Integer, Integer> map = new HashMap<>();
        for (int round = Integer.parseInt(args[0]); round > 0; round--) {
            work.value += fib(20);
            for (int i = 0; i < 50_000; i++) work.price += i ^ round;
            for (int i = 0; i < 2_000; i++) map.merge(i, 1, Integer::sum);
            System.out.println(System.nanoTime());
        }
        done(bad);
    }
}
"""
_ROUNDS_PER_SECOND = {"unicorn": 50, "host": 500}
# After a reply, old processes exit, and an idle worker takes near checkpoints. That counts toward the same command.
_SETTLING_TIME = 1.5
_COMMANDS = ("reverse-stepb", "reverse-step", "reverse-next", "reverse-stepi", "reverse-finish")


@contextmanager
def _plan_measured_session(command: CommandLine, exit_log: Path) -> Iterator[SessionPlan]:
    """Like `plan_session`, but each worker appends its CPU time to `exit_log` when it exits."""
    exit_process = os._exit

    def log_and_exit(status: int) -> None:
        with exit_log.open("a") as file:
            print(os.getpid(), time.process_time(), file=file)
        exit_process(status)

    os._exit = log_and_exit  # type: ignore[assignment]
    with plan_session(command) as plan:
        yield plan


def _read_cpu_seconds(group: int, supervisor: int, exit_log: Path) -> float:
    """Return the CPU time so far of the process `supervisor`, and of the workers in `group` or in `exit_log`."""
    time.sleep(_SETTLING_TIME)
    seconds = {}
    for pid in (int(entry) for entry in os.listdir("/proc") if entry.isdigit()):
        with suppress(OSError):
            if pid == supervisor or os.getpgid(pid) == group:
                seconds[pid] = int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9
    exits = (line.split() for line in exit_log.read_text().splitlines())
    return sum((seconds | {int(pid): float(text) for pid, text in exits}).values())


def _measure_plain_run(arguments: list[str]) -> float:
    with hotplate.debug(*arguments, record=False) as session:
        session.break_at("Work.done")
        start_time = time.process_time()
        session.run()
        return time.process_time() - start_time


def _measure_recorded_run(arguments: list[str], exit_log: Path, report: Callable[[str], None]) -> float:
    """Report the times of going back, and return the time of the run."""
    exit_log.touch()
    command = parse_command_line(arguments, SESSION_OPTIONS)
    with RemoteSession(partial(_plan_measured_session, command, exit_log)) as session:
        read_seconds = partial(
            _read_cpu_seconds, *session.call(lambda _: (os.getpgid(0), os.getppid())), exit_log
        )

        def measure(line: str) -> float:
            start_time = read_seconds()
            hotplate.command(session, line)
            return read_seconds() - start_time

        session.break_at("Work.done")
        run_seconds, status = measure("run"), session.get_history_status()
        report(
            f"{status.checkpoint_count} checkpoints of {status.checkpoint_size >> 20} MB, "
            f"log of {status.log_size >> 10} KB"
        )
        for line in _COMMANDS:
            seconds = [measure(line) for _ in range(1 if line == "reverse-finish" else 4)]
            report(f"{line:24}first {1000 * seconds[0]:.0f} ms, slowest {1000 * max(seconds):.0f} ms")
            session.goto(status.moment)
        report(f"{'origin bad.price':24}{measure('origin bad.price') / run_seconds:.2f} times the run")
    return run_seconds


def main(cpu: str = "unicorn", seconds: str = "30") -> None:
    with (
        tempfile.TemporaryDirectory() as directory,
        open(os.dup(1), "w") as output,
        open(os.devnull, "w") as null,
    ):
        os.dup2(null.fileno(), 1)  # for the program
        report = partial(print, file=output, flush=True)
        (source := Path(directory, "Work.java")).write_text(_SOURCE)
        subprocess.run([find_jdk().get_tool_path("javac"), "-g", source], check=True)
        arguments = ["--cpu", cpu, "-cp", directory, "Work", str(_ROUNDS_PER_SECOND[cpu] * int(seconds))]
        recorded_seconds = _measure_recorded_run(arguments, Path(directory, "exits"), report)
        plain_seconds = _measure_plain_run(arguments)
        report(
            f"run {plain_seconds:.1f} s, recorded {recorded_seconds:.1f} s, {recorded_seconds / plain_seconds - 1:+.0%}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])

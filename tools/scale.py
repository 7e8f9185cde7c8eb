"""Measure the collector and the threads at sizes too large for the tests: CPU time and peak memory."""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from jvm.errors import LaunchError
from jvm.host.jdk.locate import find_jdk
from tools.benchmark import STEP_COUNTS, BenchmarkError, build_hotplate_command, run_command

SOURCE = Path(__file__).parent / "workloads" / "Scale.java"
_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024  # bytes


class Workload(NamedTuple):
    title: str
    sizes: tuple[int, ...]
    options: tuple[str, ...] = ()


WORKLOADS = {
    "churn": Workload("MB allocated in -Xmx32m", (512, 5120), ("-Xmx32m",)),
    "list": Workload("live nodes", (1_000_000, 10_000_000)),
    "deep": Workload("frames above 500 MB of garbage", (1, 10_000), ("-Xmx32m",)),
    "platform": Workload("threads at once", (2_000,)),
    "virtual": Workload("virtual threads at once", (10_000, 50_000)),
    "short": Workload("threads one after another", (10_000, 100_000), ("-Xmx32m",)),
}


# A child inherits its parent's peak resident size, so a small intermediate process starts the command.
_LAUNCHER_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"\\n{usage.ru_utime + usage.ru_stime} {usage.ru_maxrss}", end="")
"""


def measure_process(*command: str) -> tuple[str, float, float]:
    """Run `command`, and return its output, its CPU time in seconds and its peak resident size in MB."""
    output, _, usage = run_command(sys.executable, "-c", _LAUNCHER_SCRIPT, *command).rpartition("\n")
    seconds, peak_size = map(float, usage.split())
    return output, seconds, peak_size * _MAXRSS_UNIT / 2**20


def report_workload(hotplate: tuple[str, ...], name: str) -> None:
    title, sizes, options = WORKLOADS[name]
    pause_times = []
    for size in sizes:
        output, seconds, peak_size = measure_process(*hotplate, *options, "Scale", name, str(size))
        row = f"{size:>12,} {title:<32}{seconds:>7.1f} s{peak_size:>7.0f} MB"
        if output:
            pause_times.append(int(output) / 1e6)
            row += f"   a full collection takes {pause_times[-1]:.0f} ms ({pause_times[-1] / pause_times[0]:.1f}x)"
        print(row, flush=True)


def main(args: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.scale", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=f"{', '.join(WORKLOADS)} (default: all)")
    parser.add_argument("--cpu", choices=list(STEP_COUNTS), default="host")
    parser.add_argument("--g1", action="store_true", help="run with -XX:+UseG1GC")
    options = parser.parse_args(args)
    collector = "-XX:+UseG1GC" if options.g1 else "-XX:+UseSerialGC"
    if unknown_names := [name for name in options.names if name not in WORKLOADS]:
        parser.error(f"no workload named {unknown_names[0]}; choose from {', '.join(WORKLOADS)}")
    try:
        jdk = find_jdk()
        with tempfile.TemporaryDirectory() as classes:
            run_command(str(jdk.get_tool_path("javac")), "-d", classes, str(SOURCE))
            for name in options.names or WORKLOADS:
                report_workload((*build_hotplate_command(options.cpu, jdk), collector, "-cp", classes), name)
    except (LaunchError, BenchmarkError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())

"""Compare Hotplate's speed with that of HotSpot's interpreter.

The host CPU is measured against `java -Xint`. Unicorn is measured against `java -Xint` under qemu-user,
which translates x86-64 as Unicorn does. That VM is the peer. Each ratio is the peer's time divided by another
VM's, so above 1 is faster than the peer. The columns are Hotplate's interpreter, its default mode and HotSpot's JIT.
"""

import argparse
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from jvm.errors import LaunchError
from jvm.host.jdk.locate import Jdk, find_jdk
lazy from asm.host_cpu import get_unavailable_reason

KERNEL_DIRECTORY = Path(__file__).parent / "kernels"
# The control set shows whether optimizations generalize, so never profile it or tune for it.
KERNEL_SETS = {"tuning set": KERNEL_DIRECTORY, "control set": KERNEL_DIRECTORY / "control"}

# The steps in one round of a kernel, chosen so that a round lasts a few tenths of a second.
STEP_COUNTS = {"host": 10_000_000, "unicorn": 1_000_000}

# Whole processes, measured in wall time. {classes} is the directory of the compiled kernels.
JAVAC = ("-m", "jdk.compiler/com.sun.tools.javac.Main")
START_UP = {
    "hello world": ("-cp", "{classes}", "Hello"),
    "lambdas, format": ("-cp", "{classes}", "Modern"),
    "javac": (*JAVAC, "-d", "{classes}/javac", str(KERNEL_DIRECTORY / "Hello.java")),
}
START_UP_RUNS = 3

SWEEP_SOURCE = Path(__file__).parent / "workloads" / "Sweep.java"
SWEEP_ROUND_MILLISECONDS = 10
TIMEOUT_SECONDS = 600


class BenchmarkError(Exception):
    """A run failed, or the VMs disagree about its result."""


class UnavailableError(Exception):
    """A comparison cannot run on this machine. The message gives the reason."""


@dataclass(frozen=True)
class Vm:
    name: str
    command: tuple[str, ...]

    def time_kernel(self, classes: str, kernel: str, step_count: int) -> tuple[float, str]:
        """Run `kernel` for `step_count` steps, and return its fastest round's time in seconds and its checksum."""
        output = run_command(*self.command, "-cp", classes, kernel, str(step_count))
        match output.split():
            case [nanoseconds, checksum] if nanoseconds.isdigit():
                return max(int(nanoseconds), 1) / 1e9, checksum
        raise BenchmarkError(f"{kernel} on {self.name} printed {output!r}, not a time and a checksum")

    def time_process(self, classes: str, arguments: tuple[str, ...]) -> float:
        """Return the minimum wall time in seconds of START_UP_RUNS processes with `arguments`."""
        times = []
        for _ in range(START_UP_RUNS):
            start = time.perf_counter()
            run_command(*self.command, *(argument.replace("{classes}", classes) for argument in arguments))
            times.append(time.perf_counter() - start)
        return min(times)

    def time_operations(self, classes: str, pattern: str, round_milliseconds: float) -> dict[str, float]:
        """Return the nanoseconds per call of each library operation whose name matches `pattern`."""
        output = run_command(
            *self.command, "-cp", classes, SWEEP_SOURCE.stem, str(round_milliseconds), pattern
        )
        rows = (line.split(maxsplit=1) for line in output.splitlines())
        return {name: float(nanoseconds) for nanoseconds, name in rows}

    def add_option(self, option: str) -> Vm:
        """Return a VM like this one that also has `option`."""
        return Vm(f"{self.name} {option}", (*self.command, option))

    @property
    def interpreter_only(self) -> Vm:
        return self.add_option("-Xint")


def run_command(*command: str) -> str:
    """Run `command` and return its standard output. Raise BenchmarkError if it fails or times out."""
    try:
        result = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=TIMEOUT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BenchmarkError(str(error)) from None
    if result.returncode:
        raise BenchmarkError(
            f"`{shlex.join(command)}` exited with {result.returncode}\n{result.stderr}".rstrip()
        )
    return result.stdout


def build_hotplate_command(cpu: str, jdk: Jdk) -> tuple[str, ...]:
    return str(Path(sys.executable).with_name("hotplate")), "run", "--jdk", str(jdk.home), "--cpu", cpu


def create_vms(cpu: str, jdk: Jdk) -> tuple[Vm, Vm]:
    """Return Hotplate on `cpu`, and HotSpot on the same kind of CPU. Raise UnavailableError if either cannot run."""
    hotplate = Vm(f"hotplate --cpu {cpu}", build_hotplate_command(cpu, jdk))
    java = (str(jdk.get_tool_path("java")),)
    if cpu == "host":
        if reason := get_unavailable_reason():
            raise UnavailableError(reason)
        return hotplate, Vm("java", java)
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise UnavailableError("its peer is this machine's java under qemu-x86_64, which needs x86-64 Linux")
    qemu = shutil.which("qemu-x86_64") or shutil.which("qemu-x86_64-static")
    if qemu is None:
        raise UnavailableError(
            "qemu-x86_64 is not on PATH; on Debian or Ubuntu, run `sudo apt install qemu-user`"
        )
    return hotplate, Vm("qemu-x86_64 java", (qemu, *java))


def compare_kernels(hotplate: Vm, hotspot: Vm, classes: str, kernels: list[str], step_count: int) -> None:
    """Time each of `kernels` on each VM, and print its row immediately, since each takes seconds."""
    peer, compared_vms = hotspot.interpreter_only, (hotplate.interpreter_only, hotplate, hotspot)
    rows: list[list[float]] = []
    for kernel in kernels:
        peer_time, expected = peer.time_kernel(classes, kernel, step_count)
        rows.append([])
        for vm in compared_vms:
            seconds, checksum = vm.time_kernel(classes, kernel, step_count)
            if checksum != expected:
                raise BenchmarkError(f"{kernel}: checksum {checksum} on {vm.name}, {expected} on {peer.name}")
            rows[-1].append(peer_time / seconds)
        print_row(kernel.lower(), peer_time, rows[-1])
    print_row("geometric mean", None, [geometric_mean(column) for column in zip(*rows, strict=True)])


def compare_start_up(hotplate: Vm, hotspot: Vm, classes: str) -> None:
    run_command(*hotplate.command, "-Xshare:dump")
    run_command(*hotplate.command, "-Xshare:dump", *JAVAC)
    peer, compared_vms = hotspot.interpreter_only, (hotplate.interpreter_only, hotplate, hotspot)
    for title, arguments in START_UP.items():
        peer_time = peer.time_process(classes, arguments)
        print_row(title, peer_time, [peer_time / vm.time_process(classes, arguments) for vm in compared_vms])


def compare_operations(hotplate: Vm, hotspot: Vm, classes: str, pattern: str, scale: float) -> None:
    """Time the library operations whose names match `pattern`, and print them from the lowest ratio up."""
    peer_times, times = (
        vm.time_operations(classes, pattern, SWEEP_ROUND_MILLISECONDS * scale)
        for vm in (hotspot.interpreter_only, hotplate)
    )
    if not times:
        raise BenchmarkError(f"no operation in {SWEEP_SOURCE.name} matches {pattern!r}")
    print(f"\n  {'library operation':<40}{'peer':>12}{'our default':>13}")
    for ratio, name in sorted((peer_times[name] / times[name], name) for name in times):
        print(f"  {name:<40}{peer_times[name]:>9.0f} ns{ratio:>12.3f}x", flush=True)


def print_heading(title: str) -> None:
    print(f"\n  {title:<16}{'peer':>12}{'our -Xint':>12}{'our default':>13}{'its JIT':>12}", flush=True)


def print_row(title: str, peer_time: float | None, ratios: list[float]) -> None:
    peer = "" if peer_time is None else f"{peer_time * 1e3:.0f} ms"
    cells = "".join(f"{ratio:>{width}.2f}x" for ratio, width in zip(ratios, (11, 12, 11), strict=True))
    print(f"  {title:<16}{peer:>12}{cells}", flush=True)


def find_kernel_classes(directory: Path) -> dict[str, str]:
    """Return the class name of each kernel in `directory`, by its name on the command line."""
    sources = sorted(directory.glob("*.java"))
    return {file.stem.lower(): file.stem for file in sources if "extends Kernel" in file.read_text("utf-8")}


def main(args: list[str] | None = None) -> int:
    kernel_sets = {title: find_kernel_classes(directory) for title, directory in KERNEL_SETS.items()}
    kernel_names = [name for members in kernel_sets.values() for name in members]
    parser = argparse.ArgumentParser(prog="python -m tools.benchmark", description=__doc__)
    parser.add_argument(
        "kernels", nargs="*", metavar="KERNEL", help=f"{', '.join(kernel_names)} (default: all)"
    )
    parser.add_argument("--cpu", choices=list(STEP_COUNTS), help="measure one CPU only")
    parser.add_argument("--scale", type=float, default=1.0, help="multiply the work by this factor")
    parser.add_argument(
        "--sweep",
        nargs="?",
        const=".",
        metavar="REGEX",
        help="time the library operations, or those that match REGEX, and only the kernels that are named",
    )
    parser.add_argument("--g1", action="store_true", help="give both VMs -XX:+UseG1GC")
    parser.add_argument("--jdk", metavar="HOME", help="the JDK for both VMs")
    options = parser.parse_args(args)
    if unknown_names := [name for name in options.kernels if name.lower() not in kernel_names]:
        parser.error(f"no kernel named {unknown_names[0]}; choose from {', '.join(kernel_names)}")
    if not 0.001 <= options.scale <= 100:
        parser.error("--scale must be between 0.001 and 100")
    runs_everything = not (options.kernels or options.sweep)
    requested_names = {name.lower() for name in (kernel_names if runs_everything else options.kernels)}

    has_measured = False
    try:
        jdk = find_jdk(options.jdk)
        print(f"JDK {jdk.version} on {platform.system()} {platform.machine()}")
        with tempfile.TemporaryDirectory() as classes:
            sources = map(str, (*KERNEL_DIRECTORY.rglob("*.java"), SWEEP_SOURCE))
            run_command(str(jdk.get_tool_path("javac")), "-d", classes, *sources)
            for cpu in [options.cpu] if options.cpu else STEP_COUNTS:
                print()
                try:
                    hotplate, hotspot = create_vms(cpu, jdk)
                except UnavailableError as error:
                    print(f"Skipped --cpu {cpu}: {error}")
                    continue
                if options.g1:
                    hotplate, hotspot = (vm.add_option("-XX:+UseG1GC") for vm in (hotplate, hotspot))
                step_count = round(STEP_COUNTS[cpu] * options.scale)
                print(f"{hotplate.name} against {hotspot.interpreter_only.name}, {step_count:,} steps")
                for title, members in kernel_sets.items():
                    if kernels := [kernel for name, kernel in members.items() if name in requested_names]:
                        print_heading(title)
                        compare_kernels(hotplate, hotspot, classes, kernels, step_count)
                if runs_everything or options.sweep:
                    compare_operations(hotplate, hotspot, classes, options.sweep or ".", options.scale)
                if runs_everything:
                    print_heading("start-up")
                    compare_start_up(hotplate, hotspot, classes)
                has_measured = True
    except (LaunchError, BenchmarkError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0 if has_measured else 1


if __name__ == "__main__":
    sys.exit(main())

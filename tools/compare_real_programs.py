"""Run real programs on HotSpot and on both CPUs, compare their behavior, and print a table of CPU times.

    python -m tools.compare_real_programs [NAME...] [--cpu host] [--option=-Xint]

The libraries are Debian's, and docs/real-programs.md has the command that installs them. Debian has no JOL, so it
runs only if `--jol` gives the path of its jar.
"""

from __future__ import annotations

import argparse
import difflib
import hashlib
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from asm.cpu import CPU_NAMES
from jvm.host.jdk.locate import Jdk, find_jdk
from tools.benchmark import UnavailableError, create_vms

ROOT = Path(__file__).resolve().parent.parent
DRIVERS = ROOT / "tools/real_programs"
HOTPLATE = Path(sys.executable).with_name("hotplate")
TIMEOUT_SECONDS = 900  # only to end a hang

_PEERS = {"host": "`java -Xint`", "unicorn": "`java -Xint`, qemu"}
_JAVAC = ("-m", "jdk.compiler/com.sun.tools.javac.Main", "-d", "out")
_RHINO = "org.mozilla.javascript.tools.shell.Main"
_TEST_PROGRAMS = sorted(ROOT.glob("tests/programs/*/*.java"))


class RealProgram(NamedTuple):
    package: str  # Debian's
    jars: tuple[str, ...]
    arguments: tuple[str | Path, ...]
    vm_options: tuple[str, ...] = ()


PROGRAMS = {
    "junit": RealProgram("junit4", ("junit4", "hamcrest"), ("JUnitSuite",)),
    "guava": RealProgram("libguava-java", ("guava",), ("GuavaTour",)),
    "jackson": RealProgram(
        "libjackson2-databind-java",
        ("jackson-core", "jackson-databind", "jackson-annotations"),
        ("JacksonRoundTrip",),
    ),
    "rhino": RealProgram("librhino-java", ("js",), (_RHINO, "-version", "200", DRIVERS / "script.js")),
    "groovy": RealProgram("groovy", ("groovy-all",), ("groovy.ui.GroovyMain", DRIVERS / "script.groovy")),
    "jython": RealProgram(
        "jython",
        ("jython",),
        ("org.python.util.jython", "-B", DRIVERS / "script.jython"),
        ("-Dpython.home=/usr/share/jython", "-Dpython.cachedir.skip=true"),
    ),
    # JOL would start a second VM to attach the Serviceability Agent, whose success depends on the machine.
    "jol": RealProgram(
        "",
        (),
        ("ObjectLayouts",),
        ("-Djol.skipHotspotSAAttach=true", "--add-exports=java.base/jdk.internal.vm.annotation=ALL-UNNAMED"),
    ),
    "h2": RealProgram("libh2-java", ("h2",), ("Database", "jdbc:h2:%s/db")),
    "hsqldb": RealProgram("libhsqldb-java", ("hsqldb",), ("Database", "jdbc:hsqldb:file:%s/db")),
    "javac": RealProgram("", (), (*_JAVAC, *_TEST_PROGRAMS)),
}


class RunResult(NamedTuple):
    behavior: list[str]  # the lines of stdout, the exit code, and each file written to `out`
    stderr: str
    seconds: float


def _get_children_cpu_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_program(*command: str | Path) -> RunResult:
    with tempfile.TemporaryDirectory() as directory:
        start = _get_children_cpu_time()
        result = subprocess.run(
            command, cwd=directory, capture_output=True, text=True, errors="replace", timeout=TIMEOUT_SECONDS
        )
        seconds = _get_children_cpu_time() - start
        files = [
            f"{file.relative_to(directory)} {hashlib.sha256(file.read_bytes()).hexdigest()}"
            for file in sorted(Path(directory).glob("out/**/*.class"))
        ]
    return RunResult(
        [*result.stdout.splitlines(), f"exit code {result.returncode}", *files], result.stderr, seconds
    )


def find_jars(program: RealProgram, jar_directory: Path) -> list[Path]:
    jars = [jar_directory / f"{name}.jar" for name in program.jars]
    if missing_jars := [jar for jar in jars if not jar.exists()]:
        sys.exit(f"{missing_jars[0]} is missing; install the package {program.package}")
    return jars


def build_arguments(program: RealProgram, jdk: Jdk, jars: list[Path], classes: str) -> list[str | Path]:
    """Return the arguments for `java`. If `program` has a driver, compile it into the directory `classes`."""
    class_path = os.pathsep.join((classes, *map(str, jars)))
    if (driver := DRIVERS / f"{program.arguments[0]}.java").exists():
        subprocess.run(
            [jdk.get_tool_path("javac"), "-nowarn", "-cp", class_path, "-d", classes, driver], check=True
        )
    return [*program.vm_options, "-cp", class_path, *program.arguments]


def compare_program(
    name: str, arguments: list[str | Path], jdk: Jdk, cpus: list[str], options: list[str]
) -> bool:
    """Run the program `name` on HotSpot and each of `cpus`, print its row, and return whether all behave the same."""
    expected = run_program(jdk.get_tool_path("java"), *arguments)
    if "exit code 0" not in expected.behavior:
        sys.exit(f"{name} fails on HotSpot:\n{expected.stderr}")
    times = [f"{expected.seconds:.1f}"]
    run_program(HOTPLATE, "run", "--jdk", jdk.home, *options, "-Xshare:dump", *arguments)
    for cpu in cpus:
        try:
            peer = create_vms(cpu, jdk)[1].interpreter_only
            times.append(f"{run_program(*peer.command, *arguments).seconds:.1f}")
        except UnavailableError:
            times.append("")
        actual = run_program(HOTPLATE, "run", "--jdk", jdk.home, "--cpu", cpu, *options, *arguments)
        diff = list(difflib.unified_diff(expected.behavior, actual.behavior, "java", cpu, lineterm=""))
        if diff:
            print(*diff[:40], actual.stderr[-4000:], sep="\n", file=sys.stderr)
        times.append("DIFFERS" if diff else f"{actual.seconds:.1f}")
    print(f"| {name} | {' | '.join(times)} |", flush=True)
    return "DIFFERS" not in times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(PROGRAMS)}")
    parser.add_argument("--cpu", action="append", choices=CPU_NAMES, help="default: both")
    parser.add_argument("--option", action="append", default=[], help="for Hotplate: --option=-Xint")
    parser.add_argument("--flag", action="append", default=[], help="for both VMs: --flag=-XX:LockingMode=1")
    parser.add_argument("--jars", type=Path, default=Path("/usr/share/java"), help="default: %(default)s")
    parser.add_argument("--jol", type=Path, metavar="JAR", help="the path of jol-core-0.17.jar")
    args = parser.parse_args()
    if unknown_names := set(args.names) - set(PROGRAMS):
        parser.error(f"no such program: {', '.join(unknown_names)}")
    if args.jol and not args.jol.is_file():
        parser.error(f"--jol: {args.jol} is not a file")
    if "jol" in args.names and not args.jol:
        parser.error("jol needs --jol JAR")
    if not args.names and not args.jol:
        print("Skipping jol, since --jol is not given.", file=sys.stderr)
    names = args.names or [name for name in PROGRAMS if name != "jol" or args.jol]

    jdk, cpus = find_jdk(), args.cpu or ["host", "unicorn"]
    print(f"| Program | `java` | {' | '.join(f'{_PEERS[cpu]} | `--cpu {cpu}`' for cpu in cpus)} |")
    print("|---" + "|--:" * (1 + 2 * len(cpus)) + "|")
    with tempfile.TemporaryDirectory() as classes:
        results = []
        for name in names:
            jars = [args.jol] if name == "jol" else find_jars(PROGRAMS[name], args.jars)
            arguments = build_arguments(PROGRAMS[name], jdk, [jar.resolve() for jar in jars], classes)
            results.append(compare_program(name, [*args.flag, *arguments], jdk, cpus, args.option))
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())

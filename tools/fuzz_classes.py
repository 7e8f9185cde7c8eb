"""Mutate classes compiled by javac, and compare the results of defining and linking them on HotSpot and Hotplate.

The run fails if Hotplate crashes or hangs, accepts a class that HotSpot rejects, or has the same result for
less than 99% of the mutants. Mutants on which HotSpot itself crashes are counted and excluded.
"""

import argparse
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from random import Random

from asm.cpu import CPU_NAMES
from jvm.errors import LaunchError
from jvm.host.jdk.locate import find_jdk
from jvm.options import VmOptions
from tools.fuzzing.mutations import OriginalClass, mutate

LOADER_SOURCE = Path(__file__).with_name("fuzzing") / "MutantLoader.java"
PROGRAMS = Path(__file__).parents[1] / "tests" / "programs"
MAX_ORIGINAL_SIZE = 4000  # bytes; a larger class is slower to check, and no more varied
BATCH_SIZE = 2000
BATCH_TIMEOUT_SECONDS = 300  # a batch that takes longer counts as a hang
CRASH = "crash"

NamedClass = tuple[str, bytes]
Command = Sequence[str | Path]


def write_classes(file: Path, classes: Sequence[NamedClass]) -> Path:
    rows = [(name.encode(), data) for name, data in classes]
    file.write_bytes(b"".join(struct.pack(f">H{len(n)}sI", len(n), n, len(data)) + data for n, data in rows))
    return file


def link_mutants(command: Command, directory: Path, mutants: Sequence[NamedClass]) -> list[str]:
    """Define and link each of `mutants` on the VM that `command` starts, and return a result line for each.

    After a crash or a timeout, a new VM continues with the next mutant.
    """
    results: list[str] = []
    while len(results) < len(mutants):
        batch = write_classes(directory / "mutants", mutants[len(results) :])
        arguments = [*command, "-cp", directory / "loader", "MutantLoader", directory / "originals", batch]
        try:
            process = subprocess.run(
                arguments, capture_output=True, cwd=directory, timeout=BATCH_TIMEOUT_SECONDS
            )
            output, error_output = process.stdout, process.stderr
        except subprocess.TimeoutExpired as timeout:
            output, error_output = timeout.stdout or b"", b"hang"
        lines = output.decode(errors="replace").split("\n")
        results += [line.removeprefix("result ") for line in lines if line.startswith("result ")]
        if len(results) < len(mutants):
            results.append(f"{CRASH} {error_output[-600:].decode(errors='replace')}")
    return results


def compare_results(hotspot: str, hotplate: str) -> str:
    """Return the category of the difference between the result lines `hotspot` and `hotplate` of one mutant."""
    expected, actual = hotspot.partition(" ")[0], hotplate.partition(" ")[0]
    if actual == CRASH:
        return "Hotplate crashed"
    if expected == CRASH:
        return "HotSpot crashed"
    if actual == expected:
        return "same result"
    return "wrongly accepted" if actual == "ok" else "wrongly rejected" if expected == "ok" else "other error"


def run_fuzzer(options: argparse.Namespace, directory: Path) -> bool:
    """Run the fuzzer in the temporary `directory`, print the differences, and return whether the run passes."""
    jdk = find_jdk(options.jdk)
    javac: Command = [
        jdk.get_tool_path("javac"),
        "-nowarn",
        "-g",
        "-parameters",
        "-XDstringConcat=inline",
        "-d",
    ]
    subprocess.run([*javac, directory / "loader", LOADER_SOURCE], check=True)
    subprocess.run([*javac, directory / "classes", *options.sources], check=True, capture_output=True)
    originals = [
        OriginalClass(file.read_bytes()) for file in sorted((directory / "classes").rglob("*.class"))
    ]
    write_classes(directory / "originals", [(original.name, original.data) for original in originals])
    originals = [original for original in originals if len(original.data) <= MAX_ORIGINAL_SIZE]
    hotspot: Command = [
        jdk.get_tool_path("java"),
        "-XX:+UseSerialGC",
        "-XX:TieredStopAtLevel=1",
        "-XX:-CreateCoredumpOnCrash",
    ]
    hotplate: Command = [
        Path(sys.executable).with_name("hotplate"),
        "run",
        "-XX:MaxMetaspaceSize=1g",  # with a limit, even the methods that never run are rewritten
        "--cpu",
        options.cpu,
        "--jdk",
        jdk.home,
    ]

    random, category_counts, hotspot_counts = Random(options.seed), Counter[str](), Counter[str]()
    for first_index in range(0, options.mutants, BATCH_SIZE):
        selected = random.choices(originals, k=min(BATCH_SIZE, options.mutants - first_index))
        mutants = [(original.name, mutate(original, random)) for original in selected]
        results = zip(
            mutants,
            link_mutants(hotspot, directory, mutants),
            link_mutants(hotplate, directory, mutants),
            strict=True,
        )
        for index, ((name, data), expected, actual) in enumerate(results, first_index):
            category_counts[category := compare_results(expected, actual)] += 1
            hotspot_counts[expected.partition(" ")[0]] += 1
            if category != "same result":
                print(
                    f"{index} {name}: {category}\n  HotSpot:  {expected[:200]!a}\n  Hotplate: {actual[:700]!a}",
                    flush=True,
                )
                if options.output_directory:
                    options.output_directory.mkdir(parents=True, exist_ok=True)
                    (options.output_directory / f"{index}.class").write_bytes(data)

    for title, counts in (
        ("HotSpot's results", hotspot_counts),
        ("Hotplate compared with HotSpot", category_counts),
    ):
        print(f"{title}: {', '.join(f'{count:,} {label}' for label, count in counts.most_common())}")
    is_safe = not category_counts["Hotplate crashed"] and not category_counts["wrongly accepted"]
    compared_count = category_counts.total() - category_counts["HotSpot crashed"]
    return is_safe and category_counts["same result"] >= 0.99 * compared_count


def main(args: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", type=Path, help="Java files; default: the test programs")
    parser.add_argument("--mutants", type=int, default=50_000, metavar="N")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--keep",
        dest="output_directory",
        type=Path,
        metavar="DIRECTORY",
        help="save the mutants with differing results",
    )
    parser.add_argument("--cpu", choices=CPU_NAMES, default=VmOptions.cpu)
    parser.add_argument("--jdk", metavar="HOME")
    options = parser.parse_args(args)
    options.sources = options.sources or sorted(
        file for group in ("core", "indy", "reflect") for file in (PROGRAMS / group).glob("*.java")
    )
    try:
        with tempfile.TemporaryDirectory() as directory:
            return 0 if run_fuzzer(options, Path(directory)) else 1
    except LaunchError as error:
        print(f"Error: {error}", file=sys.stderr)
    except subprocess.CalledProcessError as error:
        print(f"Error: javac failed\n{(error.stderr or b'').decode(errors='replace')}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())

"""`hotplate doctor`: check everything that Hotplate needs, and say what to do about each failure."""

from __future__ import annotations

import platform
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple
lazy from importlib.metadata import version

lazy import capstone

from asm.cpu import CpuUnavailableError, create_cpu
from asm.keystone_loader import KeystoneUnavailableError, load_keystone
from asm.memory import M
from jvm.cli.arguments import ArgumentParser
from jvm.cli.ergonomics import apply_ergonomics
from jvm.errors import LaunchError
from jvm.host.cache import find_cache_directory
from jvm.host.factory import get_back_end_name
from jvm.host.jdk.locate import find_jdk
from jvm.host.memory_limits import read_memory_limits
from jvm.options import VmOptions
lazy from asm.host_cpu import get_unavailable_reason

_REINSTALL = "reinstall Hotplate: `uv tool install --reinstall .` or `pipx install --force .` in its clone"
_REQUIRED_MODULES = ("_ctypes", "_ssl", "zlib")  # a Python that was built from source may lack them
_LIMIT_NAMES = ("ulimit -v", "ulimit -d", "container")  # in the order of MemoryLimits
_MIN_MEMORY_LIMIT = 400 * M
_RUN_TIMEOUT = 120  # seconds
_PROGRAM = "class Doctor { public static void main(String[] args) { System.out.println(6 * 7); } }"
_NAME_WIDTH = 13


class Status(StrEnum):
    OK = "ok"
    NOTE = "note"  # Hotplate works, with a restriction
    FAILED = "FAILED"
    SKIPPED = "skipped"


class CheckResult(NamedTuple):
    status: Status
    text: str


def main(args: list[str]) -> int:
    parser = ArgumentParser(
        prog="hotplate doctor",
        description="Check the Python, the engines, the JDK, the memory limits and the cache, and run a class.",
        epilog="The status is 1 if a check fails.",
    )
    parser.add_argument("--jdk", metavar="HOME|RELEASE", help="check this JDK")
    jdk = parser.parse_args(args).jdk
    checks: dict[str, Callable[[], CheckResult]] = {
        "Python": _check_python,
        "System": _check_system,
        "Keystone": _check_keystone,
        "Capstone": _check_capstone,
        "Unicorn": _check_unicorn,
        "Host CPU": _check_host_cpu,
        "JDK": partial(_check_jdk, jdk),
        "Memory": _check_memory,
        "Cache": _check_cache,
    }
    statuses = {name: _run_check(name, check) for name, check in checks.items()}
    has_failed = Status.FAILED in statuses.values()
    for cpu in ("unicorn", "host") if statuses["Host CPU"] is Status.OK else ("unicorn",):
        check = _skip_check if has_failed else partial(_check_program, cpu, jdk)
        statuses[cpu] = _run_check(f"Run, {cpu}", check)
    if Status.FAILED in statuses.values():
        print("\nFix what has FAILED, and run `hotplate doctor` again.")
        return 1
    print(
        "\nHotplate is ready. In its clone, try `hotplate debug examples/Account.java`, or name any .java file."
    )
    return 0


def _run_check(name: str, check: Callable[[], CheckResult]) -> Status:
    """Print the result of `check` under `name`, and return its status. Hotplate's own errors include their remedy."""
    try:
        status, text = check()
    except (LaunchError, KeystoneUnavailableError, CpuUnavailableError) as error:
        status, text = Status.FAILED, str(error)
    except (ImportError, OSError) as error:
        status, text = Status.FAILED, f"{error}; {_REINSTALL}"
    heading = f"{status:8}{name:{_NAME_WIDTH}} "
    print(heading + textwrap.indent(text, " " * len(heading)).lstrip(), flush=True)
    return status


def _skip_check() -> CheckResult:
    return CheckResult(Status.SKIPPED, "an earlier check has failed")


def _check_python() -> CheckResult:
    text = f"{platform.python_implementation()} {platform.python_version()} at {sys.executable}"
    missing = [name for name in _REQUIRED_MODULES if not find_spec(name)]
    if sys.maxsize < 1 << 32:
        missing.append("64-bit addresses")
    if missing:
        remedy = "use another: `uv tool install --reinstall --managed-python .` in Hotplate's clone"
        return CheckResult(Status.FAILED, f"{text} lacks {' and '.join(missing)}; {remedy}")
    return CheckResult(Status.OK, text)


def _check_system() -> CheckResult:
    return CheckResult(
        Status.OK, f"{platform.system()} on {platform.machine()}, with the {get_back_end_name()} back end"
    )


def _check_keystone() -> CheckResult:
    keystone = load_keystone()
    return CheckResult(Status.OK, f"the assembler, in {keystone.__path__[0]}")


def _check_capstone() -> CheckResult:
    capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    return CheckResult(Status.OK, f"the disassembler, version {version('capstone')}")


def _check_unicorn() -> CheckResult:
    create_cpu("unicorn").close()
    return CheckResult(Status.OK, f"the emulated CPU, version {version('unicorn')}")


def _check_host_cpu() -> CheckResult:
    if reason := get_unavailable_reason():
        return CheckResult(Status.NOTE, f"{reason}; everything else works without `--cpu host`")
    return CheckResult(Status.OK, "`--cpu host` is available")


def _check_jdk(requested: str | None) -> CheckResult:
    jdk = find_jdk(requested)
    return CheckResult(Status.OK, f"{jdk.version} in {jdk.home}")


def _check_memory() -> CheckResult:
    limits = dict(zip(_LIMIT_NAMES, read_memory_limits(), strict=True))
    parts = [f"{name} {limit // M} MB" for name, limit in limits.items() if limit]
    with suppress(OSError):
        if Path("/proc/sys/vm/overcommit_memory").read_text().strip() == "2":
            parts.append("no overcommit")
    heap_size = apply_ergonomics(VmOptions()).max_heap_size
    text = f"{', '.join(parts) or 'no limits'}; the default heap is at most {heap_size // M} MB"
    if low_limits := [name for name, limit in limits.items() if limit and limit < _MIN_MEMORY_LIMIT]:
        return CheckResult(
            Status.NOTE,
            f"{text}. Programs may not start: raise the limit of {' and '.join(low_limits)}"
            f" to {_MIN_MEMORY_LIMIT // M} MB or more, or ask the administrator to",
        )
    return CheckResult(Status.OK, text)


def _check_cache() -> CheckResult:
    subject = "the cache"
    try:
        directory = find_cache_directory()
        subject = str(directory)
        directory.mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=directory, buffering=0) as file:
            file.write(b"\0")
    except OSError as error:
        return CheckResult(
            Status.NOTE,
            f"cannot write to {subject} ({error.strerror}), so each run starts slowly;"
            " set HOTPLATE_CACHE_DIR to a writable directory",
        )
    return CheckResult(Status.OK, subject)


def _check_program(cpu: str, jdk: str | None) -> CheckResult:
    """Compile and run a class on `cpu` with `jdk`. It runs in another process, so that a crash is reported too."""
    with tempfile.TemporaryDirectory() as directory:
        source = Path(directory, "Doctor.java")
        source.write_text(_PROGRAM)
        arguments = ["--cpu", cpu, *(["--jdk", jdk] if jdk else []), str(source)]
        try:
            process = subprocess.run(
                [sys.executable, "-P", "-m", "jvm.cli", "run", *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=_RUN_TIMEOUT,
            )
        except subprocess.TimeoutExpired:
            return CheckResult(Status.FAILED, f"no result after {_RUN_TIMEOUT} s; check the machine's load")
    if process.returncode or "42" not in process.stdout.splitlines():
        return CheckResult(
            Status.FAILED,
            f"`hotplate run` exited with {process.returncode}:\n{(process.stdout + process.stderr).strip()}\n"
            "Check JAVA_TOOL_OPTIONS, JDK_JAVA_OPTIONS and _JAVA_OPTIONS. If they are unset, report this as a bug.",
        )
    return CheckResult(Status.OK, "compiled and ran a class")

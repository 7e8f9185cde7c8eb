"""Install Hotplate into an emulated aarch64 Python, and check that its output there equals this machine's.

    python -m tools.check_arm

It needs an x86-64 Linux with Debian's qemu-user and g++-aarch64-linux-gnu. Keystone is built by Hotplate's own
recipe, but with the cross compiler, since an emulated one would take hours. Downloads and builds stay in build/arm.
"""

from __future__ import annotations

import asyncio
import compileall
import difflib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

import rattler

from asm.keystone_build import build_keystone
from asm.keystone_loader import get_build_directory
from jvm.host.jdk.install import CHANNEL
from jvm.host.jdk.locate import find_jdk
from tools.check_install import ROOT, TIMEOUT_SECONDS, build_wheel, run_pip

DIRECTORY = ROOT / "build/arm"
PREFIX = DIRECTORY / "python"
PYTHON = PREFIX / "bin/python-qemu"  # a script, so that no binfmt_misc rule is needed
QEMU = "qemu-aarch64"
CROSS_COMPILERS = {"CC": "aarch64-linux-gnu-gcc", "CXX": "aarch64-linux-gnu-g++"}
SYSROOT = "/usr/aarch64-linux-gnu"  # the libraries that the cross compiler links with
SYSTEM_VERSIONS = {"__glibc": "2.28", "__linux": "6", "__unix": "0"}

DEBUGGER_SCRIPT = (
    *("break Account.main:getstatic", "run", "stepi", "stepi", "info registers"),
    *("x/8g $rsp", "backtrace", "continue"),
)
# The arguments of `hotplate`, and a substring of its output.
CHECKS = (
    (("dump", "--bytes"), "invokedynamic"),
    (("run", "-Xshare:off", "Checksum"), "2088324504"),
    (("run", "-Xshare:off", "--template", "exercises/solutions/1_iadd.py", "Account"), "balance: 30"),
    (("debug", "--batch", *(word for line in DEBUGGER_SCRIPT for word in ("-ex", line)), "Account"), "rsp"),
    (("trace", "--level", "x86", "AddLocals"), "iadd"),
)


async def install_python() -> None:
    """Install conda-forge's aarch64 Python in PREFIX, and write the script PYTHON last."""
    platform = rattler.Subdir("linux-aarch64")
    system = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in SYSTEM_VERSIONS.items()
    ]
    records = await rattler.solve(
        [CHANNEL],
        [f"python {sys.version_info.major}.{sys.version_info.minor}.*"],
        platforms=[platform, "noarch"],
        virtual_packages=system,
    )
    await rattler.install(records, PREFIX, platform=platform, execute_link_scripts=False, show_progress=False)
    command = shlex.join([QEMU, "-L", SYSROOT, "-0", str(PYTHON), str(PREFIX / "bin/python3")])
    PYTHON.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    PYTHON.chmod(0o755)


def install_hotplate(temp_directory: Path) -> None:
    """Install a wheel of the work tree, and its dependencies, with pip running on the emulated Python."""
    wheel = build_wheel(temp_directory)
    for options in (("--force-reinstall", "--no-deps"), ()):
        run_pip("install", "--no-compile", "--root-user-action=ignore", *options, wheel, python=PYTHON)
    compileall.compile_dir(next(PREFIX.glob("lib/python3.*/site-packages")), quiet=2)  # faster than emulated


def run_hotplate(python: str | Path, *arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
    """Run `hotplate` with `arguments` on `python`, with `variables` added to the environment."""
    return subprocess.run(
        [python, "-P", "-m", "jvm.cli", *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        cwd=ROOT,
        env=os.environ | variables,
        timeout=TIMEOUT_SECONDS,
    )


def check_missing_compiler(temp_directory: Path) -> None:
    result = run_hotplate(PYTHON, "dump", "iadd", CXX="no-such-c++", XDG_DATA_HOME=str(temp_directory))
    if result.returncode != 1 or "needs a C++ compiler" not in result.stderr:
        sys.exit(
            f"Without Keystone and a compiler, hotplate exited with {result.returncode}:\n{result.stderr}"
        )
    print("ok: the message for a missing compiler")


def check_output(arguments: tuple[str, ...], expected: str) -> None:
    """Exit unless `hotplate` with `arguments` succeeds on both machines, with the same output, which has `expected`."""
    name = shlex.join(("hotplate", *arguments))
    outputs = {}
    for machine, python in (("x86-64", Path(sys.executable)), ("aarch64", PYTHON)):
        result = run_hotplate(python, *arguments)
        if result.returncode or expected not in result.stdout:
            sys.exit(
                f"{name} exited with {result.returncode} on {machine}:\n{result.stdout[-2000:]}{result.stderr}"
            )
        outputs[machine] = result.stdout.splitlines()
    x86_lines, arm_lines = outputs.values()
    if difference := list(
        islice(difflib.unified_diff(x86_lines, arm_lines, "x86-64", "aarch64", lineterm=""), 40)
    ):
        sys.exit("\n".join([f"The output of {name} differs:", *difference]))
    print(f"ok: {name} ({len(arm_lines)} identical lines)")


def main() -> int:
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    if missing := [name for name in (QEMU, *CROSS_COMPILERS.values()) if not shutil.which(name)]:
        sys.exit(f"Error: {missing[0]} is missing; run `sudo apt install qemu-user g++-aarch64-linux-gnu`")
    jdk = find_jdk()
    with tempfile.TemporaryDirectory() as name:
        temp_directory = Path(name)
        if not PYTHON.exists():
            print("Installing Python for aarch64.")
            asyncio.run(install_python())
        print("Installing Hotplate in it.")
        install_hotplate(temp_directory)
        check_missing_compiler(temp_directory)

        os.environ |= CROSS_COMPILERS | {
            "XDG_DATA_HOME": str(DIRECTORY / "data"),
            "HOTPLATE_JDK": str(jdk.home),
            "HOTPLATE_CACHE_DIR": str(temp_directory / "cache"),
            "CLASSPATH": str(temp_directory / "classes"),
        }
        build_keystone(get_build_directory("aarch64"))
        sources = [*ROOT.glob("examples/*.java"), ROOT / "exercises/Checksum.java"]
        subprocess.run(
            [jdk.get_tool_path("javac"), "-g", "-d", os.environ["CLASSPATH"], *sources], check=True
        )
        for arguments, expected in CHECKS:
            check_output(arguments, expected)
    return 0


if __name__ == "__main__":
    sys.exit(main())

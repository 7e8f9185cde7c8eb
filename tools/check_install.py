"""Install Hotplate into a fresh environment, and run it in a directory with modules named like its packages.

    python -m tools.check_install [--python PYTHON] [--git]

By default this installs a wheel of the work tree. With --git it installs the last commit from a git URL.
"""

from __future__ import annotations

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from jvm.host.jdk.locate import find_jdk

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = ("asm", "templates", "jvm", "hotplate")
TIMEOUT_SECONDS = 600  # only to end a hang

HELLO = 'class Hello { public static void main(String[] args) { System.out.println("six times " + 7); } }'

IADD = ROOT / "exercises/solutions/1_iadd.py"
API_SCRIPT = "import hotplate; session = hotplate.debug('Hello.java'); session.run(); session.resume()"

# The command in the environment's bin directory, its standard input, and a substring of its output.
CHECKS = (
    (("hotplate", "run", "-Xshare:dump"), "", "cache"),
    (("hotplate", "run", "-Xshare:on", "Hello.java"), "", "six times 7"),
    (("hotplate", "dump", "iadd"), "", "iadd"),
    (("hotplate", "debug", "Hello.java"), "continue\n", "six times 7"),
    (("hotplate", "check", str(IADD)), "", "correct"),
    (("python", "-c", API_SCRIPT), "", "six times 7"),
)


def run_pip(*arguments: str | Path, python: str | Path = sys.executable) -> None:
    command = [sys.executable, "-m", "pip", "--python", python, "--quiet", "--disable-pip-version-check"]
    subprocess.run([*command, *arguments], check=True, timeout=TIMEOUT_SECONDS)


def build_wheel(temp_directory: Path) -> Path:
    """Build a wheel in `temp_directory`, and return its path.

    It builds from a copy of the source, since setuptools leaves a build directory and would package stale files
    from it.
    """
    source = temp_directory / "source"
    for package in PACKAGES:
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    run_pip("wheel", "--no-deps", "--wheel-dir", temp_directory, source)
    return next(temp_directory.glob("*.whl"))


def create_working_directory(directory: Path) -> None:
    """Create `directory` with Hello.java, and with modules that fail if imported instead of Hotplate's."""
    (directory / "templates").mkdir(parents=True)
    for name in ("asm.py", "jvm.py", "templates/__init__.py"):
        (directory / name).write_text(f"raise SystemExit('imported the {name} of the working directory')")
    (directory / "Hello.java").write_text(HELLO)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--python", default=sys.executable, help="the interpreter to install for")
    parser.add_argument("--git", action="store_true", help="install from the checkout's git URL")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        temp_directory = Path(name)
        subprocess.run([args.python, "-m", "venv", "--without-pip", temp_directory / "venv"], check=True)
        source = f"git+{ROOT.as_uri()}" if args.git else build_wheel(temp_directory)
        run_pip("install", "--no-compile", source, python=temp_directory / "venv/bin/python")
        create_working_directory(temp_directory / "work")
        env = os.environ | {
            "HOTPLATE_JDK": str(find_jdk().home),
            "HOTPLATE_CACHE_DIR": str(temp_directory / "cache"),
        }
        for command, stdin, expected in CHECKS:
            result = subprocess.run(
                [temp_directory / "venv/bin" / command[0], *command[1:]],
                input=stdin,
                capture_output=True,
                text=True,
                cwd=temp_directory / "work",
                env=env,
                timeout=TIMEOUT_SECONDS,
            )
            if result.returncode or expected not in result.stdout:
                sys.exit(
                    f"{shlex.join(command)} exited with {result.returncode}:\n{result.stdout}{result.stderr}"
                )
            print(f"ok: {shlex.join(command)}")
    return 0


if __name__ == "__main__":
    sys.exit(main())

"""Build Keystone from its source distribution, on a machine for which it has no wheel.

Its own setup.py fails with CMake 4, with a current C++ library, and with a broken python2.7 on PATH. So this module
runs CMake itself, in a version that it downloads. Only the C++ compiler must be installed.
"""

from __future__ import annotations

import fcntl
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
from collections import deque
from collections.abc import Callable
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from asm.keystone_loader import KEYSTONE_VERSION, KeystoneUnavailableError

_SOURCE_NAME = f"keystone-engine-{KEYSTONE_VERSION}"
_SOURCE_SHA256 = "2f7af62dab0ce6c2732dbb4f31cfa2184a8a149e280b96b92ebc0db84c6e50f5"
_BUILD_TOOLS = "cmake>=3.25,<4", "ninja"
_LIBRARY_NAME = "libkeystone.dylib" if sys.platform == "darwin" else "libkeystone.so"
# The source omits <cstdint>. A char is signed on x86-64, where the results must be the same. -O1 builds faster.
_COMPILER_FLAGS = "-O1 -DNDEBUG -w -fsigned-char -include cstdint"
_MAX_JOB_COUNT = 8  # each takes about 300 MB
_ERROR_LINE_COUNT = 15
_NINJA_STATUS = re.compile(r"\[(\d+)/(\d+)\] ")


def check_compiler() -> None:
    """Raise KeystoneUnavailableError unless the C++ compiler, which CXX can name, is installed."""
    compiler = (os.environ.get("CXX", "").split() or ["c++"])[0]
    if not shutil.which(compiler):
        command = (
            "`xcode-select --install`"
            if sys.platform == "darwin"
            else "`sudo apt install g++` or `sudo dnf install gcc-c++`"
        )
        raise KeystoneUnavailableError(
            f"the assembler Keystone has no wheel for this machine, and building it needs a C++ compiler, but"
            f" {compiler} is not on PATH; install one with {command}, and run this command again"
        )


def build_keystone(directory: Path) -> None:
    """Create `directory` with the package `keystone` in it, unless another process does so first.

    The directory appears only when it is complete. Raises KeystoneUnavailableError.
    """
    check_compiler()
    work_directory = directory.with_name(f"{directory.name}.partial")
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        with directory.with_name(f"{directory.name}.lock").open("ab") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                print("Waiting for another process to finish building Keystone.", file=sys.stderr)
                fcntl.flock(lock, fcntl.LOCK_EX)
            if directory.exists():
                return
            shutil.rmtree(work_directory, ignore_errors=True)  # of a process that was killed
            work_directory.mkdir()
            try:
                _Build(work_directory, lock.fileno()).run().rename(directory)
            finally:
                shutil.rmtree(work_directory, ignore_errors=True)
    except OSError as error:
        raise KeystoneUnavailableError(f"cannot build Keystone in {directory.parent}: {error}") from None


class _Build:
    def __init__(self, directory: Path, lock_fd: int) -> None:
        """Prepare a build in the empty `directory`. Its commands inherit `lock_fd`, as they may outlive Python."""
        self._directory, self._lock_fd = directory, lock_fd
        self._source, self._objects = directory / _SOURCE_NAME, directory / "objects"
        self._tools = directory / "tools"
        self._ninja = self._tools / "bin/ninja"

    def run(self) -> Path:
        """Run all steps, and return the directory that holds the finished package."""
        print(
            "The assembler Keystone has no wheel for this machine. Building it, once, takes a few minutes.",
            file=sys.stderr,
        )
        steps = {"Downloading": self._download, "Configuring": self._configure, "Compiling": self._compile}
        for number, (name, run_step) in enumerate(steps.items(), 1):
            print(f"[{number}/{len(steps)}] {name}", file=sys.stderr)
            run_step()
        output_directory = self._directory / "output"
        package = shutil.copytree(self._source / "keystone", output_directory / "keystone")
        shutil.copy(self._objects / "llvm/lib" / _LIBRARY_NAME, package)
        return output_directory

    def _download(self) -> None:
        pip = sys.executable, "-P", "-m", "pip", "--quiet", "--disable-pip-version-check", "--no-input"
        requirement = f"keystone-engine=={KEYSTONE_VERSION} --hash=sha256:{_SOURCE_SHA256}"
        (self._directory / "source.txt").write_text(requirement)
        self._run_command(*pip, "download", "--no-deps", "--no-binary=keystone-engine", "-r", "source.txt")
        self._run_command(
            *pip, "install", "--no-user", "--only-binary=:all:", "--target", self._tools, *_BUILD_TOOLS
        )
        with tarfile.open(self._directory / f"{_SOURCE_NAME}.tar.gz") as archive:
            archive.extractall(self._directory, filter="data")

    def _configure(self) -> None:
        variables = {
            "BUILD_LIBS_ONLY": "ON",
            "BUILD_SHARED_LIBS": "ON",
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_CXX_FLAGS_RELEASE": _COMPILER_FLAGS,
            "CMAKE_INSTALL_LIBDIR": "lib",
            "CMAKE_MAKE_PROGRAM": self._ninja,
            "LLVM_TARGETS_TO_BUILD": "X86",
            "PYTHON_EXECUTABLE": sys.executable,
        }
        self._run_command(
            *(
                self._tools / "cmake/data/bin/cmake",
                "-GNinja",
                "-S",
                self._source / "src",
                "-B",
                self._objects,
            ),
            *(f"-D{name}={value}" for name, value in variables.items()),
        )

    def _compile(self) -> None:
        job_count = min(os.process_cpu_count() or 1, _MAX_JOB_COUNT)
        with Progress(console=Console(stderr=True), transient=True) as progress:
            task = progress.add_task("", total=None)

            def show_progress(line: str) -> None:
                if status := _NINJA_STATUS.match(line):
                    progress.update(task, completed=int(status[1]), total=int(status[2]))

            self._run_command(
                self._ninja, "-C", self._objects, f"-j{job_count}", "keystone", on_line=show_progress
            )

    def _run_command(self, *command: str | Path, on_line: Callable[[str], None] | None = None) -> None:
        """Run `command`, and pass each line of its output to `on_line`. An error quotes the last lines."""
        last_lines = deque[str](maxlen=_ERROR_LINE_COUNT)
        with subprocess.Popen(
            command,
            cwd=self._directory,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            pass_fds=[self._lock_fd],
        ) as process:
            assert process.stdout
            try:
                for line in process.stdout:
                    last_lines.append(line)
                    if on_line:
                        on_line(line)
            except BaseException:
                process.terminate()
                raise
        if process.returncode:
            raise KeystoneUnavailableError(
                f"cannot build Keystone: `{shlex.join(map(str, command))}` exited with {process.returncode}:\n"
                + "".join(last_lines).rstrip()
            )

"""Running SourceCompiler.java on this machine's `java` if it has one, which is several times faster than Hotplate."""

from __future__ import annotations

import os
import subprocess
import zipfile
import zlib
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from jvm.cli.jdk_tools import build_java_command, build_javac_command
from jvm.errors import LaunchError
from jvm.host.cache import find_cache_directory, open_private
from jvm.host.jdk.locate import Jdk, find_jdk
from jvm.options import VmOptions

_DRIVER_SOURCE = Path(__file__).with_name("SourceCompiler.java")
# These hold options for Hotplate's VM, so the compiler's process does not inherit them.
_OPTION_VARIABLES = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "JDK_JAVAC_OPTIONS", "_JAVA_OPTIONS")
_PROPERTIES_FOR_JAVAC = ("file.encoding", "user.language", "user.country")
_OPTIONS_FOR_JAVAC = (
    *("--module-path=", "--upgrade-module-path=", "--patch-module="),
    *("--add-modules=", "--limit-modules=", "--add-exports="),
)
_RUN_TIME_MODULES = {"ALL-DEFAULT", "ALL-SYSTEM"}  # javac refuses these in --add-modules
# The options of the JDK's source launcher, and one that suppresses the note about preview features.
_FIXED_OPTIONS = (
    *("-proc:none", "-Xprefer:source", "-Xdiags:verbose", "-XDsourceLauncher", "-XDsuppressNotes"),
    *("-Xlint:deprecation", "-Xlint:unchecked", "-Xlint:-options"),
)


class CompilerResult(NamedTuple):
    succeeded: bool
    diagnostics: str
    package: str
    top_level_classes: list[str]  # binary names, in the order of the source
    main_classes: list[str]  # those of the file's classes that declare or inherit a main method


class SourceCompiler:
    """Compiles into `classes_directory`, and keeps its own classes in `driver_directory`."""

    def __init__(
        self, options: VmOptions, classes_directory: Path, driver_directory: Path, *, has_debug_info: bool
    ) -> None:
        self.jdk = jdk = find_jdk(options.jdk)
        _install_driver(jdk, driver_directory)
        properties = options.properties
        self._command = [
            *build_java_command(jdk),
            *(f"-D{name}={properties[name]}" for name in _PROPERTIES_FOR_JAVAC if name in properties),
            *("-cp", str(driver_directory), _DRIVER_SOURCE.stem),
        ]
        class_path = os.pathsep.join((str(classes_directory), properties.get("java.class.path") or "."))
        self._options = [*_FIXED_OPTIONS, "-d", str(classes_directory), "-cp", class_path]
        if has_debug_info:
            self._options.append("-g")
        if options.enable_preview:
            self._options += "--enable-preview", "--source", str(jdk.release)
        for option in filter(lambda option: option.startswith(_OPTIONS_FOR_JAVAC), options.jvm_arguments):
            name, _, value = option.partition("=")
            if value := ",".join(each for each in value.split(",") if each not in _RUN_TIME_MODULES):
                self._options += name, value

    def compile_file(self, file: str) -> CompilerResult:
        """Compile `file`, and the other files of its source tree that it refers to."""
        process = _run_tool([*self._command, file, *self._options])
        report = defaultdict[str, list[str]](list)
        for line in process.stdout.decode(errors="replace").split("\n"):
            key, _, value = line.partition(" ")
            report[key].append(value)
        package = "".join(report["package"])
        classes = [f"{package}.{name}" if package else name for name in report["class"]]
        diagnostics = os.fsdecode(process.stderr)
        return CompilerResult(process.returncode == 0, diagnostics, package, classes, report["main"])


def _run_tool(command: list[str]) -> subprocess.CompletedProcess[bytes]:
    environment = {name: value for name, value in os.environ.items() if name not in _OPTION_VARIABLES}
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=environment)
    except OSError as error:
        raise LaunchError(f"cannot run {command[0]}: {error.strerror}") from None


def _install_driver(jdk: Jdk, directory: Path) -> None:
    """Put the classes of SourceCompiler.java in `directory`: from the cache, or else compile and cache them."""
    cache_name = (
        f"source-compiler-{jdk.release}-{os.geteuid()}-{zlib.crc32(_DRIVER_SOURCE.read_bytes()):08x}.zip"
    )
    with (
        suppress(OSError, zipfile.BadZipFile),
        open(find_cache_directory() / cache_name, "rb", opener=open_private) as file,
        zipfile.ZipFile(file) as cached,
    ):
        cached.extractall(directory)
        return

    javac = build_javac_command(jdk)
    if (process := _run_tool([*javac, "-d", str(directory), str(_DRIVER_SOURCE)])).returncode:
        raise LaunchError(f"javac failed: {os.fsdecode(process.stderr or process.stdout).strip()}")
    with suppress(OSError):  # the cache may be read-only
        find_cache_directory().mkdir(0o700, parents=True, exist_ok=True)
        partial = find_cache_directory() / f"{cache_name}.{os.getpid()}.partial"
        with open(partial, "xb", opener=open_private) as output, zipfile.ZipFile(output, "w") as cached:
            for path in directory.iterdir():
                cached.write(path, path.name)
        partial.replace(partial.with_name(cache_name))

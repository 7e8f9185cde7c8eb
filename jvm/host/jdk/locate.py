"""The search for the JDK whose class library the VM runs.

This module is on the start-up path of every run. It reads `release` files and a few entries of the module image,
never runs `java`, and imports few modules.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

lazy import platformdirs

from jvm.errors import LaunchError
from jvm.host.jdk.image import ModuleImage, UnusableImage
from jvm.host.jdk.versions import PREFERRED_RELEASE, RELEASES, parse_version
lazy from jvm.host.jdk.version_props import parse_version_number

# Directories whose subdirectories may be JDKs.
INSTALL_DIRECTORIES = (
    "/usr/lib/jvm",
    "/usr/lib64/jvm",
    "/usr/java",
    "/opt/java",
    "/opt",
    "/Library/Java/JavaVirtualMachines",
    "~/Library/Java/JavaVirtualMachines",
    "/opt/homebrew/opt",
    "/usr/local/opt",
    "/home/linuxbrew/.linuxbrew/opt",
    "~/.sdkman/candidates/java",
    "~/.jdks",
    "~/.gradle/jdks",
    "~/.asdf/installs/java",
    "~/.local/share/mise/installs/java",
)

# The location of the Java home in a plain directory, a macOS bundle, a conda prefix and two kinds of Homebrew keg.
_HOME_SUBDIRECTORIES = (".", "Contents/Home", "lib/jvm", "libexec", "libexec/openjdk.jdk/Contents/Home")

# The first bytes of an executable: ELF, Mach-O, and Mach-O for several architectures.
_PLATFORMS_BY_MAGIC = {b"\x7fELF": "linux", b"\xcf\xfa\xed\xfe": "darwin", b"\xca\xfe\xba\xbe": "darwin"}
# By system: a class that only its class library has. The natives are those of Linux's library on every host.
_FOREIGN_CLASSES = {"macOS": "sun/nio/fs/BsdFileSystem", "Windows": "sun/nio/fs/WindowsFileSystem"}

_SUPPORTED_JDKS = f"JDK {' or '.join(map(str, RELEASES))}"
_REMEDY = f"name a {_SUPPORTED_JDKS} with --jdk or HOTPLATE_JDK, or run `hotplate jdk install`"


class Jdk(NamedTuple):
    """An installed JDK of a supported release."""

    home: Path
    version: str

    @property
    def release(self) -> int:
        """The feature release number: 25 for version 25.0.2."""
        return parse_version(self.version)[0]

    @property
    def modules(self) -> Path:
        """The path of the module image, which holds the class library."""
        return self.home / "lib" / "modules"

    def is_module_image(self, path: str) -> bool:
        """Return whether `path` resolves to `modules`."""
        return os.path.realpath(path) == os.path.realpath(self.modules)

    def read_class_list(self) -> list[str]:
        """Return the lines of lib/classlist, which names the classes of HotSpot's archive, or none if it is missing."""
        path = self.home / "lib" / "classlist"
        return path.read_text("utf-8").splitlines() if path.is_file() else []

    def find_tool_path(self, name: str) -> Path | None:
        """Return the program `name`, such as `javac`, of this JDK or else of another one of its release, or None.

        Only a program that this machine can execute counts: on macOS, those of the class library's JDK do not.
        """
        if _is_native_program(path := self.home / "bin" / name):
            return path
        for jdk in _iterate_jdks(self.release):
            if _is_native_program(path := jdk.home / "bin" / name):
                return path
        return None

    def get_tool_path(self, name: str) -> Path:
        """Like `find_tool_path`, but raise LaunchError if there is no such program."""
        if path := self.find_tool_path(name):
            return path
        raise LaunchError(
            f"{self.home} has no bin/{name} for this machine; install a JDK {self.release} for it, or set JAVA_HOME"
        )


def _is_native_program(path: Path) -> bool:
    """Return whether `path` is a file, and not an executable for another operating system."""
    try:
        with open(path, "rb") as file:
            return _PLATFORMS_BY_MAGIC.get(file.read(4), sys.platform) == sys.platform
    except OSError:
        return False


class UnusableJdk(Exception):
    """A directory that is not a JDK that Hotplate can run on. The message gives the reason."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def find_jdk(requested: str | None = None) -> Jdk:
    """Return the JDK that `requested` (--jdk) or HOTPLATE_JDK names, or else search for one.

    Releases are tried in order of preference. Raise LaunchError if the named JDK is unusable or none is found.
    """
    if requested is not None:
        return _find_named_jdk("--jdk", requested)
    if variable_value := os.environ.get("HOTPLATE_JDK"):
        return _find_named_jdk("HOTPLATE_JDK", variable_value)
    skipped: dict[Path, str] = {}
    for release in RELEASES:
        if jdk := search_jdk(release, skipped):
            return jdk
    raise LaunchError(f"no {_SUPPORTED_JDKS} found{_format_skipped(skipped)}; {_REMEDY}")


def search_jdk(release: int, skipped: dict[Path, str] | None = None) -> Jdk | None:
    """Return the first usable JDK of `release`. `skipped` receives the reason for each unusable one, by home."""
    for jdk in _iterate_jdks(release):
        try:
            _check_class_library(jdk)
            return jdk
        except (UnusableJdk, UnusableImage) as error:
            if skipped is not None:
                skipped[jdk.home] = error.reason
    return None


def _iterate_jdks(release: int) -> Iterator[Jdk]:
    """Yield the JDKs of `release` in order of preference, without checking their class libraries."""
    for directory in _iterate_candidates(release):
        with suppress(UnusableJdk, UnusableImage):
            if (jdk := _identify_jdk(directory)).release == release:
                yield jdk


def _format_skipped(skipped: dict[Path, str]) -> str:
    return "".join(f" (skipped {home}: {reason})" for home, reason in skipped.items())


def read_jdk(directory: Path) -> Jdk:
    """Return the JDK in `directory`, a Java home or a package with one. Raise UnusableJdk or UnusableImage."""
    jdk = _identify_jdk(directory)
    _check_class_library(jdk)
    return jdk


def _identify_jdk(directory: Path) -> Jdk:
    """Return the JDK in `directory` if its release is supported, without checking its class library."""
    if not os.path.isdir(directory):
        raise UnusableJdk("it is not a directory" if os.path.exists(directory) else "it does not exist")
    for home in (directory / subdirectory for subdirectory in _HOME_SUBDIRECTORIES):
        if os.path.isfile(home / "release"):
            version = _read_version(home / "release")
            break
        if os.path.isfile(home / "lib" / "modules"):
            version = _read_version_from_image(home / "lib" / "modules")
            break
    else:
        raise UnusableJdk("it has no `release` file, so it is not a Java home")
    numbers = parse_version(version)
    if not numbers or numbers[0] not in RELEASES:
        raise UnusableJdk(f"it is Java {version}")
    return Jdk(home.resolve(), version)


def _check_class_library(jdk: Jdk) -> None:
    """Raise UnusableJdk or UnusableImage unless the first class that the VM loads can be read from `jdk`."""
    if not os.path.isfile(jdk.modules):
        raise UnusableJdk("it has no lib/modules")
    with closing(ModuleImage(jdk.modules)) as image:
        if image.read("/java.base/java/lang/Class.class") is None:
            raise image.create_error("has no java.lang.Class")
        if image.read("/java.base/java/lang/J9VMInternals.class") is not None:
            raise UnusableJdk("its class library is OpenJ9's, which is not written for HotSpot")
        for system, class_name in _FOREIGN_CLASSES.items():
            # On Windows only `javap` runs, which reads any library.
            if sys.platform != "win32" and image.read(f"/java.base/{class_name}.class") is not None:
                raise UnusableJdk(
                    f"its class library is for {system}, and Hotplate needs Linux's on every host"
                )


def get_install_directory(release: int = PREFERRED_RELEASE) -> Path:
    """Return the directory in which `hotplate jdk install` installs `release`."""
    try:
        return platformdirs.user_data_path("hotplate", appauthor=False) / f"jdk-{release}"
    except RuntimeError:  # neither HOME nor an entry in the password database
        raise LaunchError(
            "this user has no home directory to install a JDK in; set HOME or XDG_DATA_HOME"
        ) from None


def _find_named_jdk(source: str, name: str) -> Jdk:
    """Return the JDK for `name`, which is a directory or a release number. `source` is the option or variable."""
    if name in map(str, RELEASES) and not os.path.exists(name):
        skipped: dict[Path, str] = {}
        if jdk := search_jdk(int(name), skipped):
            return jdk
        raise LaunchError(
            f"no JDK {name} found (from {source}){_format_skipped(skipped)}; run `hotplate jdk install {name}`"
        )
    remedy = f"point it at a {_SUPPORTED_JDKS}, or leave it out to search for one"
    if not name:
        raise LaunchError(f"{source} is empty; {remedy}")
    try:
        return read_jdk(Path(os.path.expanduser(name)))
    except UnusableJdk as error:
        raise LaunchError(f"cannot use {name} (from {source}): {error}; {remedy}") from None


def _read_version(release_file: Path) -> str:
    try:
        lines = release_file.read_text(encoding="utf-8", errors="replace").splitlines()
    except OSError as error:
        raise UnusableJdk(f"its `release` file cannot be read ({error.strerror})") from None
    for line in lines:
        key, _, value = line.partition("=")
        if key == "JAVA_VERSION":
            return value.strip().strip('"')
    raise UnusableJdk("its `release` file gives no JAVA_VERSION")


def _read_version_from_image(modules: Path) -> str:
    """Return the version in the class library itself. conda-forge's 21.0.0 and 21.0.1 have no `release` file."""
    with closing(ModuleImage(modules)) as image:
        data = image.read("/java.base/java/lang/VersionProps.class") or b""
    if version := parse_version_number(data):
        return version
    raise UnusableJdk("it has no `release` file, and its lib/modules gives no version")


def _iterate_candidates(release: int) -> Iterator[Path]:
    """Yield the directories that may hold a JDK, in order of preference. An early match skips the later searches."""
    if java_home := os.environ.get("JAVA_HOME"):
        yield Path(java_home)
    for entry in os.get_exec_path():
        java = os.path.join(entry, "java")
        if os.path.isfile(java):
            yield Path(java).resolve().parent.parent
    with suppress(LaunchError):
        yield get_install_directory(release)
    if conda_prefix := os.environ.get("CONDA_PREFIX"):
        yield Path(conda_prefix)
    for pattern in INSTALL_DIRECTORIES:
        directory = os.path.expanduser(pattern)
        try:
            names = os.listdir(directory)
        except OSError:
            continue
        # Sorted, so that every run makes the same choice.
        yield from (Path(directory, name) for name in sorted(names, reverse=True))

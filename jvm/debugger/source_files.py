"""Find the source of a class: on the source path, in a Maven or Gradle project, in a jar, or in the JDK's src.zip."""

from __future__ import annotations

import os
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from jvm.inspect.text import escape_unprintable
from jvm.oops.klass import InstanceKlass

_MAX_SOURCE_SIZE = 8 << 20
_SOURCE_SUFFIXES = (".java", ".kt", ".kts", ".scala", ".groovy", ".clj")
_BUILD_FILES = ("pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_OUTPUT_DIRECTORIES = ("target", "build", "out", "bin")
_MAX_OUTPUT_DEPTH = 5  # build/classes/kotlin/jvm/main
_MAX_DIRECTORY_COUNT = 20_000  # of one project
_PACKAGE = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?[ \t]*package[ \t]+([^\s;/]+)")


def get_source_file_name(klass: InstanceKlass) -> str:
    """Return the SourceFile attribute of `klass`, or ""."""
    return klass.file.attributes.read_symbol("SourceFile") or ""


def _has_build_file(directory: Path) -> bool:
    return any(os.path.isfile(directory / name) for name in _BUILD_FILES)


def _find_module(root: Path) -> Path | None:
    """Return the directory of the module that is at `root` or whose build has created `root`, or None."""
    path = Path(os.path.abspath(root))
    outputs = (each for each in (path, *path.parents)[:_MAX_OUTPUT_DEPTH] if each.name in _OUTPUT_DIRECTORIES)
    candidates = [*(each.parent for each in outputs), path]
    return next((each for each in candidates if _has_build_file(each) or os.path.isdir(each / "src")), None)


def _find_project(module: Path) -> Path:
    """Return the outermost module around `module`. One directory without a build file may lie between two."""
    outer = next((each for each in module.parents[:2] if _has_build_file(each)), None)
    return _find_project(outer) if outer else module


def _iterate_source_paths(project: Path) -> Iterator[Path]:
    """Yield the source files below `project`, including the generated ones in its output directories."""
    for directory, subdirectories, files in islice(project.walk(), _MAX_DIRECTORY_COUNT):
        is_output = (
            directory.name in _OUTPUT_DIRECTORIES and "src" not in directory.relative_to(project).parts
        )
        subdirectories[:] = sorted(
            name
            for name in subdirectories
            if not name.startswith(".")
            and name != "node_modules"
            and (not is_output or name.startswith("generated"))
        )
        yield from (directory / name for name in sorted(files) if name.endswith(_SOURCE_SUFFIXES))


def _read_file(path: Path) -> bytes:
    """Return the contents of `path`, or no bytes if it is not a readable source file."""
    with suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size <= _MAX_SOURCE_SIZE:
            return path.read_bytes()
    return b""


def _declares_package(source: bytes, package: str) -> bool:
    match = _PACKAGE.search(re.sub(rb"(?s)/\*.*?(?:\*/|\Z)", b"", source[: 64 << 10]).replace(b"\r", b"\n"))
    return (match[1].replace(b"`", b"").decode(errors="replace") if match else "") == package.replace(
        "/", "."
    )


class SourceFiles:
    def __init__(self, roots: Sequence[Path], jdk_home: Path) -> None:
        """`roots` are the source path, the class path and the current directory, in the order of preference."""
        self._roots = roots
        self._open_files = ExitStack()
        self._archives: dict[Path, zipfile.ZipFile | None] = {}
        self._library_archive = jdk_home / "lib" / "src.zip"
        self._lines: dict[tuple[str, str], tuple[str, ...]] = {}

    def get_lines(self, klass: InstanceKlass) -> tuple[str, ...]:
        """Return the source lines of `klass`, escaped for a terminal, or an empty tuple if the file is not found."""
        name = Path(get_source_file_name(klass)).name  # ignore any directory that the class file names
        key = klass.package, name
        if key not in self._lines:
            if klass.is_library:
                data = self._read_member(self._library_archive, f"{klass.module.name}/{klass.package}/{name}")
            else:
                data = self.read_source(klass.name, name)
            lines = [line.decode("utf-8-sig", "replace").expandtabs(4) for line in data.splitlines()]
            self._lines[key] = tuple(map(escape_unprintable, lines))
        return self._lines[key]

    def read_source(self, class_name: str, file_name: str) -> bytes:
        """Return the file `file_name` that declares the class with the internal name `class_name`, or no bytes."""
        package = class_name.rpartition("/")[0]
        candidates = (
            self._iterate_candidates(class_name, file_name) if file_name.endswith(_SOURCE_SUFFIXES) else ()
        )
        has_packages = file_name.endswith((".java", ".kt"))  # whose declaration has the simple form
        return next(
            (data for data in candidates if data and (not has_packages or _declares_package(data, package))),
            b"",
        )

    def _iterate_candidates(self, class_name: str, file_name: str) -> Iterator[bytes]:
        package = class_name.rpartition("/")[0]
        member = f"{package}/{file_name}".lstrip("/")
        for root in self._roots:
            yield from map(_read_file, (root / member, root / file_name))
            if root.suffix in (".jar", ".zip"):
                yield from (
                    self._read_member(each, member) for each in (root, root.with_stem(f"{root.stem}-sources"))
                )
        # A file need not be in its package's directory. Several modules can have it, so the class's own comes first.
        owners = (_find_module(root) for root in self._roots if self._has_class(root, class_name))
        owner = next(filter(None, owners), None)
        paths = self._project_files.get(file_name, [])
        yield from map(
            _read_file, sorted(paths, key=lambda path: not (owner and path.is_relative_to(owner / "src")))
        )

    def _has_class(self, root: Path, class_name: str) -> bool:
        member = f"{class_name}.class"
        return bool(self._read_member(root, member) if root.suffix == ".jar" else _read_file(root / member))

    @cached_property
    def _project_files(self) -> dict[str, list[Path]]:
        """The source files, by name, of the projects that the roots belong to."""
        modules: Iterable[Path] = filter(None, map(_find_module, self._roots))
        paths: dict[str, list[Path]] = {}
        for project in dict.fromkeys(map(_find_project, modules)):
            for path in _iterate_source_paths(project if _has_build_file(project) else project / "src"):
                paths.setdefault(path.name, []).append(path)
        return paths

    def _read_member(self, archive_path: Path, member: str) -> bytes:
        with suppress(OSError, KeyError, ValueError, zipfile.BadZipFile):
            if archive_path not in self._archives:
                self._archives[archive_path] = None  # if it cannot be opened
                self._archives[archive_path] = self._open_files.enter_context(zipfile.ZipFile(archive_path))
            if (archive := self._archives[archive_path]) and archive.getinfo(
                member
            ).file_size <= _MAX_SOURCE_SIZE:
                return archive.read(member)
        return b""

    def close(self) -> None:
        self._open_files.close()

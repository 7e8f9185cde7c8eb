"""A `.java` file in place of a main class: it is compiled into a temporary directory on the class path."""

from __future__ import annotations

import os
import re
import secrets
import shutil
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from jvm.classfile.parser import ClassFile
from jvm.cli.source_compiler import SourceCompiler
from jvm.errors import LaunchError, SourceError
from jvm.options import LaunchMode, Program, SourceLaunch, VmOptions

_FIRST_RELEASE_WITH_SOURCE_TREES = 22

# Java's lexical grammar, as far as needed to distinguish words and braces from comments and literals.
_JAVA_TOKEN = re.compile(
    r"""// [^\r\n]* | /\* .*? (?: \*/ | \Z )
      | "{3} (?: \\. | [^\\] )*? (?: "{3} | \\?\Z )
      | (["']) (?: \\. | (?!\1) [^\\\r\n] )* \1?
      | (?P<significant> [\w$]+ | [{}()] )""",
    re.DOTALL | re.VERBOSE,
)


class PreparedProgram(NamedTuple):
    """What to run, once a source file has been replaced by its main class."""

    program: Program
    options: VmOptions
    source_directories: tuple[Path, ...] = ()
    source_launch: SourceLaunch | None = None


class Compilation:
    """The result of compiling `source`, and the files of its tree that it names, into `classes`."""

    def __init__(self, source: str, compiler: SourceCompiler, classes: Path) -> None:
        self.source_file, self.classes, self._compiler = Path(source), classes, compiler
        self._result = compiler.compile_file(source)
        self._compiled_files = {Path(os.path.abspath(source))}
        package = self._package = tuple(filter(None, self._result.package.split(".")))
        directory = Path(os.path.abspath(source)).parent
        self._is_in_package_directory = not package or directory.parts[-len(package) :] == package
        # The directory that contains the packages' directories.
        self.source_root = (
            directory.parents[len(package) - 1] if package and self._is_in_package_directory else directory
        )

    @property
    def is_modular(self) -> bool:
        return (self.source_root / "module-info.java").exists()

    @property
    def declared_classes(self) -> list[ClassFile]:
        """The classes of the source file: each top-level class in turn, followed by its nested ones."""
        directory = self.classes.joinpath(*self._package)
        files = [ClassFile(path.read_bytes()) for path in sorted(directory.glob("*.class"))]
        order = [name.replace(".", "/") for name in self._result.top_level_classes]
        return sorted(
            (file for file in files if file.attributes.read_symbol("SourceFile") == self.source_file.name),
            key=lambda file: next(
                (index for index, name in enumerate(order) if f"{file.name}$".startswith(f"{name}$")),
                len(order),
            ),
        )

    @property
    def _file_class_name(self) -> str:
        return ".".join((*self._package, self.source_file.stem))

    @property
    def main_class(self) -> str:
        """The first class if it has a main method, or else the one named like the file, or else any that has."""
        first, main_classes = self._result.top_level_classes[0], self._result.main_classes
        candidates = (first, self._file_class_name, *self._result.top_level_classes, *main_classes)
        return next((name for name in candidates if name in main_classes), first)

    def check_compiled(self) -> None:
        """Raise SourceError if the compilation failed or the file declares no class."""
        if not self._result.succeeded and (self._result.top_level_classes or self._result.diagnostics):
            raise SourceError("compilation failed", self._result.diagnostics)
        if not self._result.top_level_classes:
            raise SourceError("no class declared in source file")

    def check_launchable(self) -> None:
        """Print javac's warnings, and raise the errors that `java` would. A debugger does not need this."""
        result, file_class_name = self._result, self._file_class_name
        if (
            not self._is_in_package_directory
            and self._compiler.jdk.release >= _FIRST_RELEASE_WITH_SOURCE_TREES
        ):
            message = f"end of path to source file does not match its package name {result.package}"
            raise SourceError(f"{message}: {self.source_file}")
        self.check_compiled()
        _print_diagnostics(result.diagnostics)
        if result.top_level_classes[0] not in result.main_classes:
            if file_class_name not in result.top_level_classes:
                raise SourceError(f"can't find class: {file_class_name}")
            if file_class_name not in result.main_classes:
                raise SourceError(f"can't find main(String[]) or main() method in class: {file_class_name}")

    def compile_class(self, name: str) -> bool:
        """Compile the file of the tree that declares the class `name`, unless it is compiled already.

        Return False if it has errors, which are then printed.
        """
        *package, simple_name = name.split(".")
        if (
            "/" in name
            or not all(package)
            or os.path.exists(self.classes.joinpath(*package, f"{simple_name}.class"))
        ):
            return True
        while not os.path.isfile(file := self.source_root.joinpath(*package, f"{simple_name}.java")):
            simple_name = simple_name.rpartition("$")[0]  # the enclosing class
            if not simple_name:
                return True
        if file in self._compiled_files:
            return True
        self._compiled_files.add(file)
        result = self._compiler.compile_file(str(file))
        _print_diagnostics(result.diagnostics + ("" if result.succeeded else "error: compilation failed\n"))
        return result.succeeded

    def create_options(self, options: VmOptions) -> VmOptions:
        """Return `options` with the compiled classes on the class path, and the tree for its resources."""
        class_path = options.properties.get("java.class.path", "")
        entries = str(self.classes), str(self.source_root), class_path
        properties = {
            "java.class.path": os.pathsep.join(filter(None, entries)),
            "jdk.launcher.sourcefile": str(self.source_file.absolute()),
        }
        return replace(options, properties={**options.properties, **properties})


def _print_diagnostics(text: str) -> None:
    if text:
        print(text, end="", file=sys.stderr, flush=True)


@contextmanager
def _compile_source(source: str, options: VmOptions, has_debug_info: bool) -> Iterator[Compilation]:
    try:
        with open(source, "rb"):
            pass
    except OSError as error:
        raise LaunchError(f"cannot read {source}: {error.strerror}") from None
    with _create_temporary_directory() as classes, _create_temporary_directory() as driver:
        compiler = SourceCompiler(options, classes, driver, has_debug_info=has_debug_info)
        yield Compilation(source, compiler, classes)


@contextmanager
def compile_source_file(source: str, options: VmOptions) -> Iterator[Compilation]:
    """Compile the file `source` with all debugging tables. Raises LaunchError."""
    with _compile_source(source, options, has_debug_info=True) as compilation:
        compilation.check_compiled()
        yield compilation


@contextmanager
def prepare_program(program: Program, options: VmOptions, *, is_debugged: bool) -> Iterator[PreparedProgram]:
    """Compile `program` if it is a source file. Its classes exist until the context exits."""
    if not program.is_source_file:
        yield PreparedProgram(program, options)
        return
    with _compile_source(program.name, options, has_debug_info=is_debugged) as compilation:
        if compilation.is_modular:  # only the library's source launcher can build its module layer
            yield PreparedProgram(program._replace(mode=LaunchMode.SOURCE), options)
            return
        if is_debugged:
            compilation.check_compiled()
        else:
            compilation.check_launchable()
        yield PreparedProgram(
            program._replace(name=compilation.main_class),
            compilation.create_options(options),
            (compilation.source_root, compilation.source_file.parent),
            SourceLaunch(options.properties.get("java.class.path", ""), compilation.compile_class),
        )


@contextmanager
def write_temporary_source(text: str) -> Iterator[Path]:
    """Write the source `text` to a temporary file, which is named after its public class."""
    text = textwrap.dedent(text).lstrip("\n")
    with _create_temporary_directory() as directory:
        file = directory / f"{find_public_class(text) or 'Main'}.java"
        file.write_text(text, encoding="utf-8", errors="replace")
        yield file


def find_public_class(text: str) -> str | None:
    """Return the name of the first public top-level class in the source `text`."""
    depth, is_public, previous = 0, False, ""
    for token in filter(None, (match["significant"] for match in _JAVA_TOKEN.finditer(text))):
        if token in "{}()":
            depth += 1 if token in "{(" else -1
            is_public = is_public and not (token == "}" and depth == 0)
        elif depth == 0:
            if is_public and previous in ("class", "interface", "enum", "record"):
                return token
            is_public = is_public or token == "public"
        previous = token
    return None


@contextmanager
def _create_temporary_directory() -> Iterator[Path]:
    """Its name is random, but always has the same hashCode, since "Aa" and "BB" do.

    The class path ends up in hash tables. A collision there runs other code, which moves every later address.
    """
    name = "hotplate-" + "".join(secrets.choice(("Aa", "BB")) for _ in range(40))
    os.mkdir(directory := Path(tempfile.gettempdir(), name), 0o700)
    try:
        yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)

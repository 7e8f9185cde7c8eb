"""`hotplate javap`: list class files. It starts no VM."""

from __future__ import annotations

import argparse
import hashlib
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

from asm.memory import M
from jvm.cli.arguments import ArgumentParser
from jvm.cli.java_options import parse_command_line
from jvm.errors import LaunchError
from jvm.host.jdk.image import ModuleImage
from jvm.host.jdk.locate import find_jdk
from jvm.inspect.classfile.views import MalformedClassFileError, format_hex_dump, format_listing
from jvm.inspect.terminal import print_rows
from jvm.inspect.text import create_plain_span, escape_unprintable, format_count, format_heading
from jvm.options import MODELS, VmOptions
lazy from jvm.cli.sources import compile_source_file

MAX_FILE_SIZE = 16 * M

_EPILOG = """\
examples:
  hotplate javap -cp classes com.example.Main
  hotplate javap java.util.Map.Entry
  hotplate javap --hex examples/AddLocals.java
"""


class _ClassSource(NamedTuple):
    """The bytes of a class file, and where they come from."""

    origin: str
    data: bytes


def main(args: list[str]) -> int:
    arguments = _create_parser().parse_intermixed_args(args)
    options = parse_command_line(["-cp", arguments.class_path] if arguments.class_path else []).options
    options = replace(options, jdk=arguments.jdk)
    errors: list[str] = []
    for name in arguments.names:  # like javap, continue after an error
        try:
            errors += [
                error
                for source in _find_classes(name, options)
                if (error := _print_class(source, arguments.hex))
            ]
        except LaunchError as error:
            errors.append(str(error))
    if errors:
        raise LaunchError("\nError: ".join(dict.fromkeys(errors)))
    return 0


def _print_class(source: _ClassSource, as_hex: bool) -> str | None:
    """Print the listing of `found`, or its bytes if `as_hex`. Return an error message if it is malformed."""
    origin, data = escape_unprintable(source.origin), source.data
    if as_hex:
        rows, format_error = format_hex_dump(data)
        error = f"{origin} is damaged: {format_error}" if format_error else None
    else:
        try:
            rows, error_count = format_listing(data)
        except MalformedClassFileError as format_error:
            return f"{origin} is damaged: {format_error}; --hex shows it up to there"
        error = f"the listing of {origin} has {format_count(error_count, 'error')}" if error_count else None
    summary = f"  size {len(data)} bytes, SHA-256 checksum {hashlib.sha256(data).hexdigest()}"
    print_rows([format_heading(f"Classfile {origin}"), [create_plain_span(summary)], *rows])
    return error


def _create_parser() -> argparse.ArgumentParser:
    parser = ArgumentParser(
        prog="hotplate javap",
        description="List class files, as `javap -c -v -p` does.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument(
        "names", nargs="+", metavar="CLASS|FILE", help="a class, a .class file or a .java file"
    )
    parser.add_argument("--hex", action="store_true", help="show every byte of the file with what it is")
    parser.add_argument(
        "-cp", "-classpath", "--class-path", dest="class_path", metavar="PATH", help="directories and jars"
    )
    parser.add_argument("--jdk", metavar="HOME", help="the JDK whose classes and javac to use")
    parser.add_argument(
        "--model", type=int, choices=MODELS, help="no effect: a class file is the same in both"
    )
    parser.add_argument("-c", "-v", "-p", "-l", "-s", action="store_true", help="javap's; they are always on")
    return parser


def _find_classes(name: str, options: VmOptions) -> list[_ClassSource]:
    """Return the class files for `name`: a class, a .class file or a .java file. Raises LaunchError."""
    if name.endswith(".java"):
        if sys.platform == "win32":
            raise LaunchError(f"on Windows, compile {name} with javac and name its .class file, or use WSL")
        with compile_source_file(name, options) as compilation:
            return [
                _ClassSource(f"{file.name}.class, compiled from {name}", file.data)
                for file in compilation.declared_classes
            ]
    if name.endswith(".class") or os.path.isfile(name):
        return [_read_file(Path(name))]
    for entry in _generate_entry_names(name):
        if source := _find_on_class_path(entry, options) or _find_in_library(entry, options):
            return [source]
    raise LaunchError(
        f"no class {escape_unprintable(name)} on the class path or in the JDK; name its directory or jar with -cp"
    )


def _generate_entry_names(name: str) -> Iterator[str]:
    """Yield the paths that the class `name` can have, since a dot may also precede a nested class's name."""
    path = name.replace(".", "/")
    for _ in range(min(path.count("/"), 8) + 1):
        yield f"{path}.class"
        path = "$".join(path.rsplit("/", 1))


def _find_on_class_path(entry: str, options: VmOptions) -> _ClassSource | None:
    for class_path_entry in options.properties["java.class.path"].split(os.pathsep):
        if os.path.isfile(path := os.path.join(class_path_entry, entry)):
            return _read_file(Path(path))
        if os.path.isfile(class_path_entry) and (source := _find_in_jar(class_path_entry, entry)):
            return source
    return None


def _find_in_jar(path: str, entry: str) -> _ClassSource | None:
    try:
        with zipfile.ZipFile(path) as jar, jar.open(entry) as stream:
            return _read_stream(f"{path}!/{entry}", stream)
    except KeyError:
        return None
    except (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise LaunchError(f"cannot read {path}: {error}") from None


def _find_in_library(entry: str, options: VmOptions) -> _ClassSource | None:
    jdk = find_jdk(options.jdk)
    with closing(ModuleImage(jdk.modules)) as image:
        modules = image.find_modules(entry.rpartition("/")[0])
        names = (f"/{module}/{entry}" for module in ("java.base", *modules))
        return next((_ClassSource(f"jrt:{name}", data) for name in names if (data := image.read(name))), None)


def _read_file(path: Path) -> _ClassSource:
    try:
        with path.open("rb") as stream:
            return _read_stream(str(path), stream)
    except OSError as error:
        raise LaunchError(f"cannot read {escape_unprintable(str(path))}: {error.strerror}") from None


def _read_stream(origin: str, stream: IO[bytes]) -> _ClassSource:
    if len(data := stream.read(MAX_FILE_SIZE + 1)) > MAX_FILE_SIZE:
        raise LaunchError(
            f"{escape_unprintable(origin)} is larger than {MAX_FILE_SIZE // M} MB, the limit for a listing"
        )
    return _ClassSource(origin, data)

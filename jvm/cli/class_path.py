"""The launcher's handling of the class path, and of a main class or jar that is given as a file."""

from __future__ import annotations

import os
lazy import zipfile

from jvm.errors import LaunchError
lazy from jvm.classfile.parser import ClassFile
lazy from jvm.throwables import JavaError


def expand_wildcards(class_path: str) -> str:
    """Return `class_path` with each entry like `lib/*` replaced by the jars in that directory."""
    return os.pathsep.join(map(_expand_wildcard, class_path.split(os.pathsep)))


def _expand_wildcard(entry: str) -> str:
    if os.path.basename(entry) != "*" or os.path.exists(entry):
        return entry
    directory = entry.removesuffix("*")
    try:
        names = os.listdir(directory or ".")
    except OSError:
        return entry
    return os.pathsep.join(directory + name for name in names if name.endswith((".jar", ".JAR"))) or entry


def check_jar(path: str) -> None:
    """Raise the LaunchError that `java` reports if `path` is not a readable zip file."""
    if not os.access(path, os.R_OK):
        raise LaunchError(f"Unable to access jarfile {path}")
    if not (os.path.isfile(path) and zipfile.is_zipfile(path)):
        raise LaunchError(f"Invalid or corrupt jarfile {path}")


def locate_class_file(path: str, class_path: str) -> tuple[str, str]:
    """Return the name of the class in the file `path`, and `class_path` with that class's root directory first.

    The root of `out/com/x/Main.class` is `out`. Raises LaunchError.
    """
    try:
        with open(path, "rb") as file:
            name = ClassFile(file.read(), path).name
    except OSError as error:
        raise LaunchError(f"cannot read {path}: {error.strerror}") from None
    except JavaError as error:
        raise LaunchError(f"cannot load {path}: {error.message}") from None
    class_name, suffix, absolute_path = name.replace("/", "."), f"/{name}.class", os.path.abspath(path)
    if not absolute_path.endswith(suffix):
        raise LaunchError(f"{path} holds the class {class_name}, so its path must end in {suffix[1:]}")
    root = os.path.relpath(absolute_path.removesuffix(suffix) or "/")
    other_entries = [entry for entry in class_path.split(os.pathsep) if entry != root]
    return class_name, os.pathsep.join((root, *other_entries))

"""A JDK's classes, parsed without a VM, and the findings that the checks report about them."""

from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from jvm.classfile.parser import ClassFile, MemberInfo
from jvm.host.jdk.image import ModuleImage
from jvm.host.jdk.locate import Jdk
from templates.layouts.metadata import Access

type ClassLibrary = dict[str, ClassFile]  # by class name

_INDEX_DIRECTORIES = ("", "modules", "packages")  # an image's own entries for the jrt file system


class Finding(NamedTuple):
    is_error: bool  # False for a change that may be harmless, which a maintainer should review
    subject: str
    description: str

    def __str__(self) -> str:
        return f"{'error' if self.is_error else 'review'}: {self.subject}: {self.description}"


def read_library(jdk: Jdk) -> ClassLibrary:
    """Parse every class of every module of `jdk`."""
    with closing(ModuleImage(jdk.modules)) as image:
        entries = (
            name
            for name in image.list_names()
            if name.endswith(".class") and name.split("/")[1] not in _INDEX_DIRECTORIES
        )
        files = (ClassFile(image.read(entry) or b"", entry) for entry in entries)
        return {file.name: file for file in files}


def list_natives(library: ClassLibrary) -> Iterator[tuple[ClassFile, MemberInfo]]:
    for file in library.values():
        yield from ((file, method) for method in file.methods if method.access_flags & Access.NATIVE)


def format_member(file: ClassFile, member: MemberInfo) -> str:
    """Return `java/lang/Thread.start0()V` for a method, and `java/lang/Thread.tid:J` for a field."""
    separator = "" if member.descriptor.startswith("(") else ":"
    return f"{file.name}.{member.name}{separator}{member.descriptor}"

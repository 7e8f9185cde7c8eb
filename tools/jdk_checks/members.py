"""Compare the classes and members that the VM relies on with those of a reference library that is known to work.

They are derived from the VM's source, so there is no list to keep up to date. The VM relies on a class that the
source names, that a bound native declares or takes or returns, or that is the superclass or a field's type of such a
class. It relies on a member of such a class if the source has the member's name. This is an overapproximation.
"""

import ast
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import jvm
from jvm.classfile.descriptors import get_class_names
from jvm.classfile.instructions import decode_instructions
from jvm.classfile.parser import ClassFile, MemberInfo
from jvm.inspect.classfile.code import has_constant_operand
from jvm.inspect.classfile.constants import format_constant
from jvm.linking.intrinsics import REPLACED_METHODS
from templates.layouts.metadata import Access
from tools.jdk_checks.library import ClassLibrary, Finding, format_member, list_natives
from tools.jdk_checks.natives import is_bound

_SOURCE_DIRECTORY = Path(jvm.__file__).parent
_NAME_FRAGMENT = re.compile(r"[\w/$]{3,}")  # with fewer characters, an f-string would match unrelated names

# Members that the VM uses only if a property of Release says that the update has them.
_OPTIONAL_MEMBERS = {"sun/nio/fs/UnixFileAttributes.st_birthtime_nsec:J"}


class SourceNames:
    """The strings and keyword arguments in the Python files of `directory`. An f-string's fields match any word."""

    def __init__(self, directory: Path) -> None:
        self._literals: set[str] = set()
        patterns = set()
        for path in directory.rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                match node:
                    case ast.Constant(value=str(name)) | ast.keyword(arg=str(name)):
                        self._literals.add(name)
                    case ast.JoinedStr(values=values):
                        parts = [str(v.value) if isinstance(v, ast.Constant) else None for v in values]
                        if _NAME_FRAGMENT.fullmatch("".join(filter(None, parts))):
                            patterns.add("".join(re.escape(part) if part else r"\w+" for part in parts))
        self._pattern = re.compile("|".join(patterns))

    def __contains__(self, name: str) -> bool:
        return name in self._literals or bool(self._pattern.fullmatch(name))

    def has_member(self, member: MemberInfo) -> bool:
        """Return whether the source names `member`.

        Only a literal counts for a method: the f-strings that look like method names declare natives.
        """
        return member.name in (self._literals if member.descriptor.startswith("(") else self)


@cache
def _read_source_names() -> SourceNames:
    return SourceNames(_SOURCE_DIRECTORY)


def find_used_classes(library: ClassLibrary) -> list[str]:
    """Return the names of the classes of `library` that the VM relies on."""
    names = _read_source_names()
    pending = [name for name in library if name in names]
    for file, method in list_natives(library):
        if is_bound(file, method):
            pending += file.name, *get_class_names(method.descriptor)
    used = set()
    while pending:
        if (name := pending.pop()) in library and name not in used:
            used.add(name)
            file = library[name]
            pending += [file.super_name] if file.super_name else []
            for field in file.fields:
                pending += get_class_names(field.descriptor) if field.name in names else ()
    return sorted(used)


def check_members(library: ClassLibrary, reference: ClassLibrary) -> Iterator[Finding]:
    for name in find_used_classes(reference):
        if name in library:
            yield from _compare_class(library[name], reference[name])
        elif name in _read_source_names():
            yield Finding(True, name, "the class is missing")


def _compare_class(file: ClassFile, reference: ClassFile) -> Iterator[Finding]:
    names = _read_source_names()
    members, reference_members = _index_members(file), _index_members(reference)
    for subject, expected in reference_members.items():
        is_native = bool(expected.access_flags & Access.NATIVE)
        is_named = names.has_member(expected) and not is_native  # a native that is gone is never called
        if not (actual := members.get(subject)):
            if is_named and subject not in _OPTIONAL_MEMBERS:
                yield _report_missing_member(file, expected, subject)
        elif (actual.access_flags ^ expected.access_flags) & Access.STATIC and (is_named or is_native):
            yield Finding(True, subject, "it has changed between static and not static")
        elif (value := _read_constant(file, actual)) != (old_value := _read_constant(reference, expected)):
            yield Finding(False, subject, f"the constant is {value}, and {old_value} in the reference")

    for subject, actual in members.items():
        if (
            subject not in reference_members
            and actual in file.fields
            and not actual.access_flags & Access.STATIC
        ):
            yield Finding(False, subject, "a new field, which HotSpot or a native may set")
        elif (file.name, actual.name, actual.descriptor) in REPLACED_METHODS:
            old = reference_members.get(subject)
            if not old or _list_instructions(file, actual) != _list_instructions(reference, old):
                yield Finding(
                    False, subject, "an intrinsic replaces this method, whose code is new or changed"
                )


def _report_missing_member(file: ClassFile, expected: MemberInfo, subject: str) -> Finding:
    """Return the finding for the member `expected`, which `file` lacks.

    The source does not show which overload the VM calls. So a missing method with a remaining overload is an
    error only if the source contains its descriptor.
    """
    if expected.descriptor.startswith("("):
        if overloads := [method.descriptor for method in file.methods if method.name == expected.name]:
            is_error = expected.descriptor in _read_source_names() and expected.descriptor != "()V"
            return Finding(is_error, subject, f"the method is missing; the class has {', '.join(overloads)}")
        return Finding(True, subject, "the method is missing")
    return Finding(True, subject, "the field is missing, or has another type")


def _index_members(file: ClassFile) -> dict[str, MemberInfo]:
    return {format_member(file, member): member for member in (*file.fields, *file.methods)}


def _read_constant(file: ClassFile, member: MemberInfo) -> int | None:
    """Return the value of an int constant, which a native may receive as a flag or return as a status."""
    index = member.parse_attributes(file.constants).read_index("ConstantValue")
    return int(file.constants.get_number(index)) if index and member.descriptor == "I" else None


def _list_instructions(file: ClassFile, method: MemberInfo) -> list[object]:
    """Return the code of `method` in a form that does not depend on the order of the constant pool."""
    code = file.get_code(method)
    instructions = decode_instructions(code.bytecodes) if code else {}
    indexes = {bci: index for index, bci in enumerate(instructions)}
    return [
        (
            instruction.op.name.removesuffix("_W"),
            format_constant(file.constants, instruction.operands[0])
            if has_constant_operand(instruction)
            else instruction.operands,
            [indexes[target] for target in instruction.targets],
        )
        for instruction in instructions.values()
    ]

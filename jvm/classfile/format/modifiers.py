"""Check combinations of access flags (JVMS 4.1, 4.5 and 4.6). An illegal one raises ClassFormatError."""

from __future__ import annotations

from jvm.classfile.parser import ClassFile, FormatErrorTemplate, MemberInfo
from jvm.classfile.symbols import VmSymbols
from jvm.throwables import ClassFormatError, NoClassDefFoundError
from templates.layouts.metadata import Access

JAVA_5, JAVA_6, JAVA_7, JAVA_8, JAVA_9, JAVA_17 = 49, 50, 51, 52, 53, 61  # class file versions

_VISIBILITY = Access.PUBLIC | Access.PRIVATE | Access.PROTECTED
_CONSTANT = Access.PUBLIC | Access.STATIC | Access.FINAL
_CLASS_FLAGS, _FIELD_FLAGS, _METHOD_FLAGS = 0x763F, 0x50DF, 0x1DFF  # the defined bits


def check_not_module(file: ClassFile, flags: int) -> None:
    if flags & Access.MODULE and file.major_version >= JAVA_9:
        raise NoClassDefFoundError(f"{file.name} is not a class because access_flag ACC_MODULE is set")


def check_class_flags(flags: int, version: int) -> int:
    """Check the `flags` of a class whose file has the major `version`, and return the effective flags."""
    is_interface = flags & Access.INTERFACE
    if is_interface and version < JAVA_6:
        flags |= Access.ABSTRACT  # old compilers omitted it
    forbidden = Access.FINAL if flags & Access.ABSTRACT else 0
    if version >= JAVA_5:
        forbidden |= Access.SUPER | Access.ENUM if is_interface else Access.ANNOTATION
    if flags & forbidden or (is_interface and not flags & Access.ABSTRACT):
        raise FormatErrorTemplate("Illegal class modifiers in class", f": 0x{flags & _CLASS_FLAGS:X}")
    return flags


def check_field_flags(field: MemberInfo, version: int, *, in_interface: bool) -> int:
    """Check the flags of `field` in a file of the major `version`, and return the effective flags."""
    flags = field.access_flags & _FIELD_FLAGS
    required, forbidden = 0, Access.VOLATILE if flags & Access.FINAL else 0
    if in_interface:
        required, forbidden = (
            _CONSTANT,
            forbidden | Access.TRANSIENT | (Access.ENUM if version >= JAVA_5 else 0),
        )
    if flags & (required | forbidden) != required or (flags & _VISIBILITY).bit_count() > 1:
        raise FormatErrorTemplate("Illegal field modifiers in class", f": 0x{flags:X}")
    return flags


def check_method_flags(method: MemberInfo, version: int, *, in_interface: bool) -> int:
    """Check the flags of `method` in a file of the major `version`, and return the effective flags."""
    flags = method.access_flags & _METHOD_FLAGS
    if method.name == VmSymbols.CLASS_INITIALIZER[0]:
        if version >= JAVA_7 and not flags & Access.STATIC:
            raise ClassFormatError("Method <clinit> is not static")
        return Access.STATIC  # its other flags are ignored
    is_constructor = method.name == VmSymbols.OBJECT_INITIALIZER
    if is_constructor and in_interface:
        raise FormatErrorTemplate("Interface cannot have a method named <init>, class file")
    if in_interface:
        is_legal = _is_legal_in_interface(flags, version)
    else:
        is_legal = _is_legal_in_class(flags, version, is_constructor=is_constructor)
    if not is_legal:
        raise FormatErrorTemplate(f"Method {method.name} in class", f" has illegal modifiers: 0x{flags:X}")
    return flags


def _get_flags_excluded_by_abstract(version: int) -> int:
    flags = Access.FINAL | Access.NATIVE | Access.PRIVATE | Access.STATIC
    if version >= JAVA_5:
        flags |= Access.SYNCHRONIZED
    if JAVA_5 <= version < JAVA_17:
        flags |= Access.STRICT
    return flags


def _is_legal_in_class(flags: int, version: int, *, is_constructor: bool) -> bool:
    forbidden = _get_flags_excluded_by_abstract(version) if flags & Access.ABSTRACT else 0
    if is_constructor:
        forbidden = Access.STATIC | Access.FINAL | Access.SYNCHRONIZED | Access.NATIVE | Access.ABSTRACT
        forbidden |= Access.BRIDGE if version >= JAVA_5 else 0
    return not flags & forbidden and (flags & _VISIBILITY).bit_count() <= 1


def _is_legal_in_interface(flags: int, version: int) -> bool:
    if version < JAVA_5:
        required = Access.PUBLIC | Access.ABSTRACT
        return flags & (required | Access.STATIC | Access.FINAL | Access.NATIVE) == required
    if flags & _VISIBILITY not in (Access.PUBLIC, Access.PRIVATE):
        return False
    if flags & Access.ABSTRACT:
        return not flags & _get_flags_excluded_by_abstract(version)
    return version >= JAVA_8 and not flags & (Access.FINAL | Access.NATIVE | Access.SYNCHRONIZED)

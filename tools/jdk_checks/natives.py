"""Find the natives of a class library that are neither bound nor known to be unsupported."""

from collections.abc import Iterator

from jvm.classfile.descriptors import parse_signature
from jvm.classfile.parser import ClassFile, MemberInfo
from jvm.classfile.symbols import VmSymbols
from jvm.jdk.native_registry import find_native
from jvm.jdk.releases.unsupported_natives import is_unsupported
from jvm.linking.intrinsics import NATIVE_INTRINSICS
from templates.layouts.metadata import Access
from tools.jdk_checks.library import ClassLibrary, Finding, format_member, list_natives


def is_bound(file: ClassFile, method: MemberInfo) -> bool:
    """Return whether the native `method` is signature polymorphic, an intrinsic or a Python function."""
    key = file.name, method.name, method.descriptor
    if file.name in (VmSymbols.METHOD_HANDLE, VmSymbols.VAR_HANDLE) and method.access_flags & Access.VARARGS:
        return True
    if key in NATIVE_INTRINSICS:
        return True
    receiver_count = 0 if method.access_flags & Access.STATIC else 1
    native = find_native(*key)
    return bool(
        native
        and native.accepts_argument_count(receiver_count + len(parse_signature(method.descriptor).parameters))
    )


def list_unbound_natives(library: ClassLibrary) -> list[str]:
    return sorted(format_member(*native) for native in list_natives(library) if not is_bound(*native))


def check_natives(library: ClassLibrary) -> Iterator[Finding]:
    for native in list_unbound_natives(library):
        if not is_unsupported(native):
            yield Finding(True, native, "the native is neither bound nor listed as unsupported")

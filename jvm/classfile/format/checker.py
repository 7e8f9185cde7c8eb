"""Check the format of a parsed class file."""

from __future__ import annotations

from jvm.classfile.descriptors import parse_signature
from jvm.classfile.format import modifiers
from jvm.classfile.format.attributes import AttributeChecker, find_duplicate
from jvm.classfile.format.names import create_signature_error, get_grammar
from jvm.classfile.format.pool import PoolChecker
from jvm.classfile.parser import ClassFile, MemberInfo, annotate_format_errors
from jvm.classfile.symbols import VmSymbols
from jvm.throwables import ClassFormatError
from templates.layouts.metadata import Access

MAX_ARGUMENT_SLOTS = 255


class FormatChecker:
    """Checks `file`, and replaces its access flags with the effective ones. Each check raises ClassFormatError."""

    def __init__(self, file: ClassFile) -> None:
        self._file, self._version = file, file.major_version
        self._grammar = get_grammar(identifiers_only=self._version < modifiers.JAVA_5)
        self._pool = PoolChecker(file, self._grammar)
        self._attributes = AttributeChecker(file, self._pool, self._grammar)
        self._is_interface = bool(file.access_flags & Access.INTERFACE)

    def check_identity(self) -> None:
        """Check the constant pool, the access flags and the class's name, which the caller compares next."""
        file = self._file
        modifiers.check_not_module(file, file.access_flags)
        with annotate_format_errors(file.expected_name):
            self._pool.check_pool()
            file.access_flags = modifiers.check_class_flags(file.access_flags, self._version)
            if file.name[0] == "[":
                raise ClassFormatError("Bad class name")

    def check_body(self) -> None:
        """Check the supertypes' names, the fields, the methods and the attributes."""
        file = self._file
        with annotate_format_errors(file.name):
            self._check_supertype_names()
            file.fields = list(map(self._check_field, file.fields))
            file.methods = list(map(self._check_method, file.methods))
            for kind, members in ("field", file.fields), ("method", file.methods):
                if key := find_duplicate([(member.name, member.descriptor) for member in members]):
                    raise ClassFormatError(f'Duplicate {kind} name "{key[0]}" with signature "{key[1]}"')
            self._attributes.check_class()

    def _check_supertype_names(self) -> None:
        file = self._file
        if file.super_name is None:
            if file.name != VmSymbols.OBJECT:
                raise ClassFormatError("Invalid superclass index 0")
        elif file.super_name[0] == "[":
            raise ClassFormatError("Bad superclass name")
        elif self._is_interface and file.super_name != VmSymbols.OBJECT:
            raise ClassFormatError("Interfaces must have java.lang.Object as superclass")
        if any(name[0] == "[" for name in file.interface_names):
            raise ClassFormatError("Bad interface name")
        if name := find_duplicate(file.interface_names):
            raise ClassFormatError(f'Duplicate interface name "{name}"')

    def _check_field(self, field: MemberInfo) -> MemberInfo:
        """Check `field`, and return it with its effective access flags."""
        flags = modifiers.check_field_flags(field, self._version, in_interface=self._is_interface)
        self._grammar.check_member("field", field.name, field.descriptor)
        self._attributes.check_field(field)
        return field if flags == field.access_flags else field._replace(access_flags=flags)

    def _check_method(self, method: MemberInfo) -> MemberInfo:
        """Check `method`, and return it with its effective access flags."""
        name, descriptor = method.name, method.descriptor
        self._grammar.check_member("method", name, descriptor)
        flags = modifiers.check_method_flags(method, self._version, in_interface=self._is_interface)
        if name[0] == "<":
            may_take_arguments = name == VmSymbols.OBJECT_INITIALIZER or self._version < modifiers.JAVA_7
            if not (descriptor.endswith("V") if may_take_arguments else descriptor == "()V"):
                raise create_signature_error("method", name, descriptor)
        argument_slot_count = parse_signature(descriptor).parameter_slots + (not flags & Access.STATIC)
        if argument_slot_count > MAX_ARGUMENT_SLOTS:
            raise ClassFormatError("Too many arguments in method signature")
        if flags != method.access_flags:
            method = method._replace(access_flags=flags)
        self._attributes.check_method(method, argument_slot_count)
        return method

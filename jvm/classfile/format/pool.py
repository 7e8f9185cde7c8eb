"""Check the constant pool (JVMS 4.4)."""

from __future__ import annotations

import re
import struct
from collections.abc import Container

from jvm.classfile.constants import INVALID_INDEX
from jvm.classfile.format.names import Grammar, create_signature_error
from jvm.classfile.parser import ClassFile, FormatErrorTemplate
from jvm.classfile.symbols import VmSymbols
from jvm.throwables import ClassFormatError
from templates.layouts.metadata import Tag

_match_modified_utf8 = re.compile(
    rb"(?:[\x01-\x7f]++|\xc0\x80|(?:[\xc2-\xdf]|\xe0[\xa0-\xbf]|[\xe1-\xef][\x80-\xbf])[\x80-\xbf])*+"
).fullmatch
_FIRST_VERSIONS = {Tag.METHOD_HANDLE: 51, Tag.METHOD_TYPE: 51, Tag.INVOKE_DYNAMIC: 51, Tag.DYNAMIC: 55}
_MEMBER_TAGS = Tag.FIELDREF, Tag.METHODREF, Tag.INTERFACE_METHODREF
_DYNAMIC_TAGS = Tag.DYNAMIC, Tag.INVOKE_DYNAMIC
_FIELD_DESCRIPTOR_TAGS = Tag.FIELDREF, Tag.DYNAMIC
_UTF8, _CLASS, _NAME_AND_TYPE = (Tag.UTF8,), (Tag.CLASS,), (Tag.NAME_AND_TYPE,)

# The tags of the constants that a method handle may refer to, by its reference kind (JVMS 5.4.3.5).
_INVOKE_VIRTUAL, _INVOKE_STATIC, _INVOKE_SPECIAL, _NEW_INVOKE_SPECIAL, _INVOKE_INTERFACE = range(5, 10)
_HANDLE_TARGETS: dict[int, set[int]] = {kind: {Tag.FIELDREF} for kind in range(1, _INVOKE_VIRTUAL)}
_HANDLE_TARGETS |= {kind: {Tag.METHODREF} for kind in range(_INVOKE_VIRTUAL, _INVOKE_INTERFACE)}
_HANDLE_TARGETS[_INVOKE_INTERFACE] = {Tag.INTERFACE_METHODREF}
_FIRST_VERSION_WITH_INTERFACE_CODE = 52

_unpack_u2, _unpack_two_indexes = struct.Struct(">H").unpack_from, struct.Struct(">HH").unpack_from


class PoolChecker:
    def __init__(self, file: ClassFile, grammar: Grammar) -> None:
        self._constants, self._version, self._grammar = file.constants, file.major_version, grammar
        self._tags = file.constants.tags
        self._indexes: dict[Tag, set[int]] = {}
        self.min_bootstrap_method_count = 0

    def check_index(self, index: int, tags: Container[int], index_error: str = INVALID_INDEX) -> None:
        """Raise ClassFormatError with `index_error` unless the constant at `index` has one of `tags`."""
        if index >= len(self._tags) or self._tags[index] not in tags:
            raise ClassFormatError(index_error.format(index))

    def check_indexes(self, indexes: set[int], tag: Tag, index_error: str) -> None:
        """Raise ClassFormatError with `index_error` unless all the constants at `indexes` have `tag`."""
        if tag not in self._indexes:
            self._indexes[tag] = set(self._constants.find_indexes(tag))
        for index in indexes - self._indexes[tag]:
            self.check_index(index, (tag,), index_error)

    def check_pool(self) -> None:
        constants, grammar = self._constants, self._grammar
        data, offsets = constants.data, constants.offsets
        self._check_tags()
        self._check_encoding()
        for index in constants.find_indexes(Tag.STRING):
            self.check_index(_unpack_u2(data, offsets[index])[0], _UTF8)
        for index in constants.find_indexes(Tag.CLASS):
            grammar.check_class_name(constants.get_symbol(index))
        for index in constants.find_indexes(Tag.METHOD_TYPE):
            grammar.check_descriptor("method", "", constants.get_symbol(index))
        for index in constants.find_indexes(Tag.NAME_AND_TYPE):
            name, descriptor = constants.get_name_and_type(index)
            if not (name and descriptor):
                empty_index = _unpack_two_indexes(data, offsets[index])[0 if descriptor else 1]
                raise FormatErrorTemplate(
                    f"Illegal zero length constant pool entry at {empty_index} in class"
                )
            grammar.check_member("method" if descriptor[0] == "(" else "field", name, descriptor)
        for index in constants.find_indexes(*_MEMBER_TAGS, *_DYNAMIC_TAGS):
            self._check_reference(index)
        for index in constants.find_indexes(Tag.METHOD_HANDLE):
            self._check_method_handle(index)

    def _check_encoding(self) -> None:
        """Check that all Utf8 constants are valid modified UTF-8, with a single match.

        The strings are joined with spaces, so that one cannot complete a truncated sequence of the previous one.
        """
        constants = self._constants
        data, starts = constants.data, map(constants.offsets.__getitem__, constants.find_indexes(Tag.UTF8))
        strings = [data[start + 2 : start + 2 + (data[start] << 8 | data[start + 1])] for start in starts]
        if not _match_modified_utf8(b" ".join(strings)):
            raise ClassFormatError("Illegal UTF8 string in constant pool")

    def _check_tags(self) -> None:
        tags = self._tags
        for tag, version in _FIRST_VERSIONS.items():
            if self._version < version and tag in tags:
                raise ClassFormatError(f"Class file version does not support constant tag {tag}")
        for tag in Tag.MODULE, Tag.PACKAGE:
            if tag in tags:
                raise ClassFormatError(f"Unknown constant tag {tag}")
        if tags[-1] in (Tag.LONG, Tag.DOUBLE):  # its second index is missing
            raise ClassFormatError(f"Invalid constant pool entry {len(tags) - 1}")

    def _check_reference(self, index: int) -> None:
        constants = self._constants
        tag = constants.tags[index]
        owner, name_and_type = _unpack_two_indexes(constants.data, constants.offsets[index])
        if tag in _DYNAMIC_TAGS:
            self.min_bootstrap_method_count = max(self.min_bootstrap_method_count, owner + 1)
        else:
            self.check_index(owner, _CLASS)
        self.check_index(name_and_type, _NAME_AND_TYPE)
        name, descriptor = constants.get_name_and_type(name_and_type)
        is_field = tag in _FIELD_DESCRIPTOR_TAGS
        is_special = name[0] == "<" and tag == Tag.METHODREF
        if is_field == (descriptor[0] == "(") or (is_special and descriptor[-1] != "V"):
            raise create_signature_error("field" if is_field else "method", name, descriptor)
        if is_special and name != VmSymbols.OBJECT_INITIALIZER:
            raise ClassFormatError(f"Bad method name at constant pool index {self._get_name_index(index)}")

    def _check_method_handle(self, index: int) -> None:
        kind, member = self._constants.get_method_handle(index)
        if kind not in _HANDLE_TARGETS:
            raise ClassFormatError(f"Bad method handle kind at constant pool index {index}")
        targets = _HANDLE_TARGETS[kind]
        if kind in (_INVOKE_STATIC, _INVOKE_SPECIAL) and self._version >= _FIRST_VERSION_WITH_INTERFACE_CODE:
            targets = {Tag.METHODREF, Tag.INTERFACE_METHODREF}
        self.check_index(member, range(256))
        if self._tags[member] not in targets:
            expected = (
                "a field"
                if Tag.FIELDREF in targets
                else "a method"
                if Tag.METHODREF in targets
                else "an interface method"
            )
            raise FormatErrorTemplate(
                f"Invalid constant pool index {member} in class file", f" (not {expected})"
            )
        is_constructor = self._constants.get_member(member).name == VmSymbols.OBJECT_INITIALIZER
        if Tag.METHODREF in targets and is_constructor != (kind == _NEW_INVOKE_SPECIAL):
            noun = "method" if is_constructor else "constructor"
            raise ClassFormatError(f"Bad {noun} name at constant pool index {self._get_name_index(member)}")

    def _get_name_index(self, member_index: int) -> int:
        """Return the index of the Utf8 constant that names the member at `member_index`."""
        data, offsets = self._constants.data, self._constants.offsets
        name_index: int = _unpack_u2(data, offsets[_unpack_two_indexes(data, offsets[member_index])[1]])[0]
        return name_index

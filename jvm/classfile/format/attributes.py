"""Check the attributes that the VM reads (JVMS 4.7). Annotations and stack maps are checked by their readers."""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Hashable, Sequence

from jvm.classfile.attributes import Attributes, Code, parse_bootstrap_methods, parse_record
from jvm.classfile.format import schemas
from jvm.classfile.format.modifiers import JAVA_5, check_class_flags, check_not_module
from jvm.classfile.format.names import Grammar
from jvm.classfile.format.pool import PoolChecker
from jvm.classfile.parser import ClassFile, FormatErrorTemplate, MemberInfo
from jvm.throwables import ClassFormatError
from templates.layouts.metadata import Access, Tag

MAX_CODE_SIZE = MAX_ROWS = 0xFFFF

_NUMBER_TAGS: dict[str, Tag] = dict.fromkeys("BCISZ", Tag.INTEGER) | {
    "F": Tag.FLOAT,
    "J": Tag.LONG,
    "D": Tag.DOUBLE,
}
_LOADABLE_TAGS = {
    *_NUMBER_TAGS.values(),
    Tag.STRING,
    Tag.CLASS,
    Tag.METHOD_HANDLE,
    Tag.METHOD_TYPE,
    Tag.DYNAMIC,
}


def find_duplicate[T: Hashable](items: Sequence[T]) -> T | None:
    """Return the first of `items` that occurs more than once, or None."""
    if len(set(items)) == len(items):
        return None
    return next(item for item, count in Counter(items).items() if count > 1)


class AttributeChecker:
    def __init__(self, file: ClassFile, pool: PoolChecker, grammar: Grammar) -> None:
        self._file, self._constants, self._pool, self._grammar = file, file.constants, pool, grammar

    def _check_schemas(self, attributes: Attributes, rules: schemas.Rules) -> None:
        seen_names = set()
        for name, start, end in attributes.spans:
            if rule := rules.get(name):
                if name in seen_names and rule.repeat_error:
                    raise ClassFormatError(rule.repeat_error)
                seen_names.add(name)
                if rule.schema:
                    self._check_rows(start, end, rule.schema)

    def _check_rows(self, start: int, end: int, schema: schemas.Schema) -> None:
        data, rows_start = self._file.data, start + schema.count_size
        count = int.from_bytes(data[start : min(rows_start, end)], "big") if schema.count_size else 1
        _check_length(schema.length_error, end - start, schema.count_size + 2 * schema.column_count * count)
        if schema.index_columns:
            values = struct.unpack_from(f">{schema.column_count * count}H", data, rows_start)
            for column_index, (tag, index_error, is_optional) in schema.index_columns:
                indexes = set(values[column_index :: schema.column_count])
                self._pool.check_indexes(indexes - {0} if is_optional else indexes, tag, index_error)

    # Fields and methods

    def check_field(self, field: MemberInfo) -> None:
        attributes, is_static = field.parse_attributes(self._constants), field.access_flags & Access.STATIC
        self._check_schemas(attributes, schemas.IN_STATIC_FIELD if is_static else schemas.IN_FIELD)
        if is_static and "ConstantValue" in attributes:
            self._check_constant_value(attributes.read_index("ConstantValue"), field.descriptor)

    def _check_constant_value(self, index: int, descriptor: str) -> None:
        if not 0 < index < len(self._constants):
            raise ClassFormatError(f"Bad initial value index {index} in ConstantValue attribute")
        if descriptor in _NUMBER_TAGS:
            self._pool.check_index(index, (_NUMBER_TAGS[descriptor],), "Inconsistent constant value type")
        elif descriptor.startswith("["):
            raise ClassFormatError(f"Unable to set initial value {index}")
        elif descriptor != "Ljava/lang/String;" or self._constants.tags[index] != Tag.STRING:
            raise ClassFormatError("Bad string initial value")

    def check_method(self, method: MemberInfo, argument_slot_count: int) -> None:
        attributes = method.parse_attributes(self._constants)
        self._check_schemas(attributes, schemas.IN_METHOD)
        span = attributes.find_span("Code")
        if method.access_flags & (Access.NATIVE | Access.ABSTRACT):
            if span is not None:
                raise ClassFormatError("Code attribute in native or abstract methods")
            return
        if span is None:
            raise ClassFormatError("Absent Code attribute in method that is not native or abstract")
        (size,) = struct.unpack_from(">I", self._file.data, span.start + 4)
        if not 0 < size <= MAX_CODE_SIZE:
            raise ClassFormatError(f"Invalid method Code length {size}")
        code = self._file.get_code(method, attributes)
        assert code
        _check_length("Code segment has wrong length", len(span), code.attributes.end - span.start)
        if argument_slot_count > code.max_locals:
            raise ClassFormatError("Arguments can't fit into locals")
        self._check_code(code, size)

    def _check_code(self, code: Code, size: int) -> None:
        for start, end, handler, catch_type in code.handlers:
            if not start < end <= size:
                raise ClassFormatError("Illegal exception table range")
            if handler >= size:
                raise ClassFormatError("Illegal exception table handler")
            if catch_type:
                self._pool.check_index(
                    catch_type, (Tag.CLASS,), "Catch type in exception table has bad constant type"
                )
        self._check_schemas(code.attributes, schemas.IN_CODE)
        if (lines := code.attributes.read_rows("LineNumberTable", 2)) and max(lines)[0] >= size:
            raise ClassFormatError("Invalid pc in LineNumberTable")
        variables = self._check_variables(code, "LocalVariableTable")
        generic_variables = self._check_variables(code, "LocalVariableTypeTable")
        if variables and self._file.major_version >= JAVA_5:
            for table, entries in (
                ("LocalVariableTable", variables),
                ("LocalVariableTypeTable", generic_variables),
            ):
                if duplicate := find_duplicate(entries):
                    raise ClassFormatError(f"Duplicated {table} attribute entry for '{duplicate[0]}'")
            if unmatched := set(generic_variables).difference(variables):
                raise FormatErrorTemplate(
                    f"LVTT entry for '{min(unmatched)[0]}' in class file", " does not match any LVT entry"
                )

    def _check_variables(self, code: Code, table: str) -> list[tuple[str, int, int, int, int]]:
        """Check the attribute `table` of `code`. Return each row's name, start, length, name index and slot."""
        rows, size = code.attributes.read_rows(table, 5), len(code.bytecodes)
        if len(rows) > MAX_ROWS:  # repeated attributes become one table of the ConstMethod
            raise ClassFormatError(f"More than {MAX_ROWS} {table} entries in one method")
        grammar, utf8, variables = self._grammar, self._constants.get_utf8, []
        for start, length, name, type_index, slot in rows:
            if start >= size:
                raise ClassFormatError(f"Invalid start_pc {start} in {table}")
            if start + length > size:
                raise ClassFormatError(f"Invalid length {length} in {table}")
            is_wide = False
            if table == "LocalVariableTable":
                grammar.check_member("field", utf8(name), descriptor := utf8(type_index))
                is_wide = descriptor in ("J", "D")
            else:
                grammar.check_field_name(utf8(name))
            if slot + is_wide >= code.max_locals:
                raise ClassFormatError(f"Invalid index {slot} in {table}")
            variables.append((utf8(name), start, length, name, slot))
        return variables

    # Class attributes

    def check_class(self) -> None:
        attributes = self._file.attributes
        if "NestHost" in attributes and "NestMembers" in attributes:
            first, second = dict.fromkeys(
                name for name, _, _ in attributes.spans if name in ("NestHost", "NestMembers")
            )
            raise ClassFormatError(f"Conflicting {first} and {second} attributes")
        self._check_schemas(attributes, schemas.IN_CLASS)
        if "PermittedSubclasses" in attributes and self._file.access_flags & Access.FINAL:
            raise FormatErrorTemplate("PermittedSubclasses attribute in final class file")
        self._check_inner_classes(attributes.read_rows("InnerClasses", 4))
        self._check_bootstrap_methods(attributes)
        self._check_record(attributes)

    def _check_inner_classes(self, rows: list[tuple[int, ...]]) -> None:
        for inner, outer, _, flags in rows:
            if outer and self._constants.get_symbol(outer)[0] == "[":
                raise ClassFormatError("Outer class is an array class")
            if inner == outer:
                raise ClassFormatError("Class is both outer and inner class")
            check_not_module(self._file, flags)
            check_class_flags(flags, self._file.major_version)
        if self._file.major_version >= JAVA_5 and len(set(rows)) < len(rows):
            raise ClassFormatError("Duplicate entry in InnerClasses attribute")

    def _check_bootstrap_methods(self, attributes: Attributes) -> None:
        span, required_count = attributes.find_span("BootstrapMethods"), self._pool.min_bootstrap_method_count
        if span is None:
            if required_count:
                raise ClassFormatError("Missing BootstrapMethods attribute")
            return
        if len(span) < 2:
            raise ClassFormatError(f"Invalid BootstrapMethods attribute length {len(span)}")
        if attributes.read_index("BootstrapMethods") < required_count:
            raise ClassFormatError("Short length on BootstrapMethods")
        try:
            methods = parse_bootstrap_methods(attributes)
        except struct.error:
            raise ClassFormatError(
                "Invalid BootstrapMethods num_bootstrap_methods or num_bootstrap_arguments value"
            ) from None
        for method_handle, arguments in methods:
            self._pool.check_index(
                method_handle, (Tag.METHOD_HANDLE,), "bootstrap_method_index {} has bad constant type"
            )
            for argument in arguments:
                self._pool.check_index(argument, _LOADABLE_TAGS, "argument_index {} has bad constant type")
        _check_length(
            "Bad length on BootstrapMethods",
            len(span),
            2 + sum(4 + 2 * len(method.arguments) for method in methods),
        )

    def _check_record(self, attributes: Attributes) -> None:
        if (span := attributes.find_span("Record")) is None:
            return
        components = parse_record(attributes) or []
        for component in components:
            self._grammar.check_member("field", component.name, component.descriptor)
            self._check_schemas(component.attributes, schemas.IN_RECORD_COMPONENT)
        length = components[-1].attributes.end - span.start if components else 2
        _check_length("Record attribute has wrong length", len(span), length)


def _check_length(length_error: str, actual_length: int, expected_length: int) -> None:
    if actual_length != expected_length:
        raise ClassFormatError(length_error.format(actual_length))

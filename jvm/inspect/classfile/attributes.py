"""Attributes (JVMS 4.7). For each one, a function reads it from a cursor and yields javap's lines."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial

from jvm.classfile.attributes import Attributes
from jvm.inspect.classfile import annotation_values, modules
from jvm.inspect.classfile.code import format_typed_constant, read_instructions, read_stack_map_table
from jvm.inspect.classfile.cursor import Cursor, Line, format_error, indent_lines
from jvm.inspect.classfile.flags import (
    INNER_CLASS_FLAGS,
    PARAMETER_FLAGS,
    check_flags,
    get_flag_names,
    get_modifiers,
)
from jvm.inspect.classfile.signatures import SignatureReader
from jvm.throwables import ClassFormatError
from templates.layouts.metadata import Access, Tag

_RANGE_KINDS = (
    *("statement", "block", "assignment", "flow-controller", "flow-target"),
    *("invoke", "create", "branch-true", "branch-false"),
)


def read_attributes(cursor: Cursor) -> tuple[list[Line], Attributes]:
    """Read an attribute table from `cursor`. Return its lines, and its `Attributes`, which are now validated."""
    start, lines = cursor.position, list[Line]()
    for _ in cursor.read_range("attributes_count"):
        with cursor.enter_structure("attribute_info"):
            name = cursor.read_constant("attribute_name_index", Tag.UTF8).symbol
            length = cursor.read_number("attribute_length", 4)
            with cursor.limit_length(length, f"the {name} attribute"):
                lines += read_attribute(cursor, name, length)
    return lines, Attributes(cursor.constants, start)


def format_field_type(descriptor: str, attributes: Attributes) -> tuple[str, list[Line]]:
    """Return the generic type of a field with `descriptor` and `attributes`, and the error lines.

    A malformed Signature gives "???" and an error line, and raises nothing, because the VM never checks it.
    """
    if (signature := attributes.read_symbol("Signature")) is None:
        return SignatureReader(descriptor).parse_type(), []
    try:
        return SignatureReader(signature).parse_type(), []
    except ClassFormatError as error:
        return "???", [format_error(error.message)]


def filter_flags(cursor: Cursor, flags: int, location: str) -> tuple[int, list[Line]]:
    """Return the bits of `flags` that the file's version defines for `location`, and an error for the others."""
    defined_flags, message = check_flags(flags, location, cursor.version)
    return defined_flags, [format_error(message)] if message else []


def read_attribute(cursor: Cursor, name: str, length: int) -> Iterator[Line]:
    """Read the `length` bytes of content of the attribute `name` from `cursor`, and yield its lines."""
    if name in _READERS_WITH_TITLE:
        yield from _READERS_WITH_TITLE[name](cursor)
    elif name in _BODY_READERS:
        yield Line(f"{name}:")
        yield from indent_lines(_BODY_READERS[name](cursor))
    elif name in ("Deprecated", "Synthetic"):
        yield Line(f"{name}: true")
    else:
        data = cursor.read_bytes(length, "info", "unknown, so the VM skips it")
        yield Line(f"{name}: length = 0x{length:X} (unknown attribute)", indent=2)
        yield from (
            Line(data[offset : offset + 16].hex(" ").upper(), indent=3) for offset in range(0, length + 1, 16)
        )


def _read_code(cursor: Cursor) -> Iterator[Line]:
    max_stack, max_locals = cursor.read_number("max_stack"), cursor.read_number("max_locals")
    yield Line(f"stack={max_stack}, locals={max_locals}, args_size={cursor.parameter_count}")
    yield from read_instructions(cursor, cursor.read_number("code_length", 4))
    if handlers := cursor.read_range("exception_table_length"):
        yield Line("Exception table:")
        yield Line(" from    to  target type", indent=2)
    for _ in handlers:
        start, end, handler = map(cursor.read_number, ("start_pc", "end_pc", "handler_pc"))
        catch_type = cursor.read_constant("catch_type", Tag.CLASS, optional=True)
        yield Line(
            f" {start:5} {end:5} {handler:5}   {f'Class {catch_type.text}' if catch_type.pool_index else 'any'}",
            indent=2,
        )
    yield from read_attributes(cursor)[0]


def _read_line_numbers(cursor: Cursor) -> Iterator[Line]:
    for _ in cursor.read_range("line_number_table_length"):
        start, line = cursor.read_number("start_pc"), cursor.read_number("line_number")
        yield Line(f"line {line}: {start}")


def _read_local_variables(type_item_name: str, cursor: Cursor) -> Iterator[Line]:
    yield Line("Start  Length  Slot  Name   Signature")
    for _ in cursor.read_range("table_length"):
        start, length = cursor.read_number("start_pc"), cursor.read_number("length")
        name = cursor.read_constant("name_index", Tag.UTF8)
        type_ = cursor.read_constant(type_item_name, Tag.UTF8)
        slot, padding = cursor.read_number("index"), _create_padding(name.text, 5)
        yield Line(f"{start:5} {length:7} {slot:5} {padding}{name.text}   {type_.text}")


def _create_padding(text: str, width: int) -> str:
    """Return the spaces that extend `text` to `width`, counted in UTF-16 code units as Java does."""
    return " " * (width - len(text.encode("utf-16-le")) // 2)


def _read_character_ranges(cursor: Cursor) -> Iterator[Line]:
    """Read the CharacterRangeTable that `javac -Xjcov` writes.

    A source position has the column in its low ten bits, and the line in the bits above them.
    """
    for _ in cursor.read_range("character_range_table_length"):
        start_pc, end_pc = cursor.read_number("start_pc"), cursor.read_number("end_pc")
        start = cursor.read_number("character_range_start", 4)
        end = cursor.read_number("character_range_end", 4)
        flags, bcis = cursor.read_number("flags"), f"{start_pc:2}, {end_pc:2}"
        positions = [f"{position >> 10:4}:{position & 0x3FF:02}" for position in (start, end)]
        kinds = [kind for bit, kind in enumerate(_RANGE_KINDS) if flags >> bit & 1]
        yield Line(f"    {bcis}, {start:6x}, {end:6x}, {flags:4x}", ", ".join([bcis, *positions, *kinds]))


def _read_exceptions(cursor: Cursor) -> Iterator[Line]:
    names = [
        cursor.read_constant("class", Tag.CLASS).java_name for _ in cursor.read_range("number_of_classes")
    ]
    yield Line(f"throws {', '.join(names)}")


def _read_class_list(cursor: Cursor) -> Iterator[Line]:
    return (
        Line(cursor.read_constant("class", Tag.CLASS).text) for _ in cursor.read_range("number_of_classes")
    )


def _read_method_parameters(cursor: Cursor) -> Iterator[Line]:
    yield Line(f"{'Name':30} Flags")
    for _ in cursor.read_range("parameters_count", 1):
        constant = cursor.read_constant("name_index", Tag.UTF8, optional=True)
        name = constant.text if constant.pool_index else "<no name>"
        flags = get_flag_names(cursor.read_flags("access_flags", PARAMETER_FLAGS), PARAMETER_FLAGS)
        yield Line(f"{name}{_create_padding(name, 31)}{' '.join(flags).lower()}")


def _read_inner_classes(cursor: Cursor) -> Iterator[Line]:
    if entries := cursor.read_range("number_of_classes"):
        yield Line("InnerClasses:")
    for _ in entries:
        inner = cursor.read_constant("inner_class_info_index", Tag.CLASS)
        outer = cursor.read_constant("outer_class_info_index", Tag.CLASS, optional=True)
        name = cursor.read_constant("inner_name_index", Tag.UTF8, optional=True)
        flags, errors = filter_flags(
            cursor, cursor.read_flags("inner_class_access_flags", INNER_CLASS_FLAGS), "INNER_CLASS"
        )
        keywords = get_modifiers(
            flags & ~Access.ABSTRACT if flags & Access.INTERFACE else flags, INNER_CLASS_FLAGS
        )
        text, comment = str(inner), f"class {inner.text}"
        if name.pool_index:
            text, comment = f"{name}= {text}", f"{name.symbol}={comment}"
        if outer.pool_index:
            text, comment = f"{text} of {outer}", f"{comment} of class {outer.text}"
        yield from errors
        yield Line(" ".join([*keywords, f"{text};"]), comment, indent=2)


def _read_bootstrap_methods(cursor: Cursor) -> Iterator[Line]:
    for index in cursor.read_range("num_bootstrap_methods"):
        method = cursor.read_constant("bootstrap_method_ref", Tag.METHOD_HANDLE)
        yield Line(f"{index}: {method} {method.text}")
        yield Line("Method arguments:", indent=2)
        for _ in cursor.read_range("num_bootstrap_arguments"):
            argument = cursor.read_constant("bootstrap_argument")
            yield Line(f"{argument} {argument.text}", indent=4)


def _read_record(cursor: Cursor) -> Iterator[Line]:
    for _ in cursor.read_range("components_count"):
        with cursor.enter_structure("record_component_info"):
            name = cursor.read_constant("name_index", Tag.UTF8)
            descriptor = cursor.read_constant("descriptor_index", Tag.UTF8)
            lines, attributes = read_attributes(cursor)
        type_name, errors = format_field_type(descriptor.symbol, attributes)
        yield from (*errors, Line(f"{type_name} {name.symbol};"))
        yield from indent_lines([Line(f"descriptor: {descriptor.symbol}"), *lines, Line("")])


def _read_source_debug_extension(cursor: Cursor) -> Iterator[Line]:
    text = cursor.read_bytes(cursor.end - cursor.position, "debug_extension").decode(errors="replace")
    return map(Line, re.split(r"[\r\n]+", text.rstrip("\r\n")))


def _read_source_file(cursor: Cursor) -> Iterator[Line]:
    yield Line(f'SourceFile: "{cursor.read_constant("sourcefile_index", Tag.UTF8).symbol}"')


def _read_typed_constant(title: str, name: str, cursor: Cursor) -> Iterator[Line]:
    yield Line(f"{title}: {format_typed_constant(cursor.constants, cursor.read_constant(name).pool_index)}")


def _read_commented_constant(title: str, name: str, cursor: Cursor) -> Iterator[Line]:
    constant = cursor.read_constant(name, Tag.UTF8, Tag.CLASS)
    is_class = cursor.constants.tags[constant.pool_index] == Tag.CLASS
    yield Line(f"{title}: {constant}", constant.java_name if is_class else constant.symbol)


def _read_enclosing_method(cursor: Cursor) -> Iterator[Line]:
    klass = cursor.read_constant("class_index", Tag.CLASS)
    method = cursor.read_constant("method_index", Tag.NAME_AND_TYPE, optional=True)
    name = f".{cursor.constants.get_name_and_type(method.pool_index)[0]}" if method.pool_index else ""
    yield Line(f"EnclosingMethod: {klass}.{method}", klass.java_name + name)


_Reader = Callable[[Cursor], Iterator[Line]]

_READERS_WITH_TITLE: dict[str, _Reader] = {
    "ConstantValue": partial(_read_typed_constant, "ConstantValue", "constantvalue_index"),
    "EnclosingMethod": _read_enclosing_method,
    "InnerClasses": _read_inner_classes,
    "ModuleMainClass": partial(_read_commented_constant, "ModuleMainClass", "main_class_index"),
    "NestHost": partial(_read_typed_constant, "NestHost", "host_class_index"),
    "Signature": partial(_read_commented_constant, "Signature", "signature_index"),
    "SourceFile": _read_source_file,
    "StackMapTable": read_stack_map_table,
}
_BODY_READERS: dict[str, _Reader] = {
    "AnnotationDefault": annotation_values.read_annotation_default,
    "BootstrapMethods": _read_bootstrap_methods,
    "CharacterRangeTable": _read_character_ranges,
    "Code": _read_code,
    "Exceptions": _read_exceptions,
    "LineNumberTable": _read_line_numbers,
    "LocalVariableTable": partial(_read_local_variables, "descriptor_index"),
    "LocalVariableTypeTable": partial(_read_local_variables, "signature_index"),
    "MethodParameters": _read_method_parameters,
    "Module": modules.read_module,
    "ModuleHashes": modules.read_module_hashes,
    "ModulePackages": modules.read_module_packages,
    "ModuleResolution": modules.read_module_resolution,
    "ModuleTarget": modules.read_module_target,
    "NestMembers": _read_class_list,
    "PermittedSubclasses": _read_class_list,
    "Record": _read_record,
    "RuntimeInvisibleAnnotations": annotation_values.read_declaration_annotations,
    "RuntimeInvisibleParameterAnnotations": annotation_values.read_parameter_annotations,
    "RuntimeInvisibleTypeAnnotations": annotation_values.read_type_annotations,
    "RuntimeVisibleAnnotations": annotation_values.read_declaration_annotations,
    "RuntimeVisibleParameterAnnotations": annotation_values.read_parameter_annotations,
    "RuntimeVisibleTypeAnnotations": annotation_values.read_type_annotations,
    "SourceDebugExtension": _read_source_debug_extension,
}

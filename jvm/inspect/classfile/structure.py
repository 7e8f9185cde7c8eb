"""The ClassFile structure (JVMS 4.1): header, constant pool, fields and methods."""

from __future__ import annotations

from asm.listing_text import Role
from jvm.classfile.attributes import Attributes
from jvm.classfile.constants import Constants, get_content_size
from jvm.classfile.parser import MAGIC
from jvm.inspect.classfile.attributes import filter_flags, format_field_type, read_attributes
from jvm.inspect.classfile.constants import (
    DYNAMIC_TAGS,
    MEMBER_TAGS,
    format_constant,
    get_referenced_indexes,
    get_tag_name,
)
from jvm.inspect.classfile.cursor import Constant, Cursor, Line, format_error, indent_lines
from jvm.inspect.classfile.flags import (
    CLASS_FLAGS,
    FIELD_FLAGS,
    METHOD_FLAGS,
    FlagNames,
    format_flags,
    get_modifiers,
)
from jvm.inspect.classfile.signatures import MethodTypes, SignatureReader
from jvm.throwables import ClassFormatError
from templates.layouts.metadata import Access, Tag

_POOL_POSITION = 8
_DEFAULT_METHODS_VERSION = (52, 0)


def read_class(cursor: Cursor) -> list[Line]:
    """Read a whole class file from `cursor`, and return the lines of its listing.

    Raise ClassFormatError if it is malformed, and leave `cursor` at the malformed item.
    """
    if cursor.peek(4, "magic") != MAGIC.to_bytes(4, "big"):
        raise ClassFormatError("The magic number is not 0xCAFEBABE")
    cursor.read_bytes(4, "magic")
    minor, major = cursor.read_number("minor_version"), cursor.read_number("major_version")
    cursor.version = major, minor
    pool = _read_pool(cursor)

    flags = cursor.read_flags("access_flags", CLASS_FLAGS)
    this = cursor.read_constant("this_class", Tag.CLASS)
    super_ = cursor.read_constant("super_class", Tag.CLASS, optional=True)
    cursor.this_class = this.pool_index
    interfaces = [cursor.read_constant("interface", Tag.CLASS) for _ in cursor.read_range("interfaces_count")]
    fields = [_read_field(cursor) for _ in cursor.read_range("fields_count")]
    methods = [
        _read_method(cursor, flags, is_first=not index) for index in cursor.read_range("methods_count")
    ]
    attribute_lines, attributes = read_attributes(cursor)
    if cursor.position < cursor.end:
        raise ClassFormatError("Extra bytes at the end")

    defined_flags, flag_errors = filter_flags(cursor, flags, "CLASS")
    undefined_flags = [f"{1 << bit:#x}" for bit in reversed(range(16)) if (flags ^ defined_flags) >> bit & 1]
    source = attributes.read_symbol("SourceFile")
    counts = f"fields: {len(fields)}, methods: {len(methods)}, attributes: {len(attributes.spans)}"
    header = [
        Line(f"minor version: {minor}"),
        Line(f"major version: {major}"),
        *flag_errors,
        _format_flags_line(flags, format_flags(defined_flags, CLASS_FLAGS), *undefined_flags),
        Line(f"this_class: {this}", this.symbol),
        Line(f"super_class: {super_}", super_.symbol if super_.pool_index else None),
        Line(f"interfaces: {len(interfaces)}, {counts}"),
    ]
    members = [line for field in fields for line in (*indent_lines(field), Line(""))]
    members += [line for method in methods for line in indent_lines(method)]
    return [
        *([Line(f'Compiled from "{source}"', indent=2)] if source is not None else []),
        *flag_errors,
        *_format_declaration(cursor, flags, defined_flags, [super_, *interfaces], attributes),
        *indent_lines(header),
        Line("Constant pool:", role=Role.HEADING),
        *indent_lines(pool),
        *(Line("{"), *members, Line("}")),
        *attribute_lines,
    ]


def _read_pool(cursor: Cursor) -> list[Line]:
    count, first_range_index = cursor.read_number("constant_pool_count"), len(cursor.byte_ranges)
    indexes: list[int] = []
    remaining_indexes = iter(range(1, count))
    for index in remaining_indexes:
        tag, *length = cursor.peek(3, f"constant #{index}")
        if not (size := 2 + int.from_bytes(length, "big") if tag == Tag.UTF8 else get_content_size(tag)):
            raise ClassFormatError(f"Unknown constant tag {tag}")
        cursor.read_bytes(1 + size, f"#{index} {get_tag_name(tag)}")
        indexes.append(index)
        if tag in (Tag.LONG, Tag.DOUBLE):
            next(remaining_indexes, None)

    # A constant may refer to later ones, so the values are added in a second pass.
    cursor.constants, lines = Constants(cursor.data, _POOL_POSITION), []
    for range_index, index in enumerate(indexes, first_range_index):
        byte_range = cursor.byte_ranges[range_index]
        try:
            value, comment = _format_pool_entry(cursor.constants, index)
        except ClassFormatError:
            cursor.position = byte_range.start
            del cursor.byte_ranges[range_index:]
            raise
        cursor.byte_ranges[range_index] = byte_range._replace(value=f"{value} {comment or ''}")
        label = f"#{index}".rjust(len(str(count)) + 1)
        lines.append(Line(f"{label} = {get_tag_name(cursor.constants.tags[index]):18} {value}", comment))
    return lines


def _format_pool_entry(constants: Constants, index: int) -> tuple[str, str | None]:
    """Return the operands of the constant at `index`, and its comment if it refers to other constants."""
    tag, parts, text = (
        constants.tags[index],
        get_referenced_indexes(constants, index),
        format_constant(constants, index),
    )
    if not parts:
        return text, None
    if tag == Tag.METHOD_HANDLE:
        return f"{parts[0]}:#{parts[1]}", text
    separator = "." if tag in MEMBER_TAGS else ":" if tag in (*DYNAMIC_TAGS, Tag.NAME_AND_TYPE) else ""
    return separator.join(f"#{part}" for part in parts), f" {text}" if tag == Tag.METHOD_TYPE else text


def _format_flags_line(flags: int, *names: str) -> Line:
    return Line(f"flags: ({flags:#06x}) {', '.join(filter(None, names))}")


def _get_java_name(constants: Constants, index: int) -> str:
    return constants.get_symbol(index).replace("/", ".")


def _format_declaration(
    cursor: Cursor, flags: int, defined_flags: int, supertypes: list[Constant], attributes: Attributes
) -> list[Line]:
    constants, is_interface = cursor.constants, flags & Access.INTERFACE
    superclass, *interfaces = [supertype.java_name for supertype in supertypes]
    type_parameters, separator, errors = "", ",", []
    superclass = "" if superclass == "java.lang.Object" else superclass
    if (signature := attributes.read_symbol("Signature")) is not None:
        try:
            type_parameters, (superclass, *interfaces) = SignatureReader(signature).parse_class_signature()
            separator = ", "
        except ClassFormatError as error:
            superclass, interfaces, errors = "", [], [format_error(error.message)]

    tokens = get_modifiers(defined_flags & ~Access.ABSTRACT if is_interface else defined_flags, CLASS_FLAGS)
    if flags & Access.MODULE and (module := attributes.find_content("Module")):
        name, module_flags, version = (
            int.from_bytes(module[offset : offset + 2], "big") for offset in (0, 2, 4)
        )
        suffix = f"@{constants.get_utf8(version)}" if version else ""
        tokens += "open module" if module_flags & 0x20 else "module", constants.get_symbol(name) + suffix
    else:
        keyword = "interface" if is_interface and not flags & Access.MODULE else "class"
        tokens += keyword, _get_java_name(constants, cursor.this_class) + type_parameters
    if superclass and not is_interface:
        tokens += "extends", superclass
    if interfaces:
        tokens += "extends" if is_interface else "implements", separator.join(interfaces)
    return [*errors, Line(" ".join(tokens), role=Role.HEADING)]


def _read_member_header(cursor: Cursor, names: FlagNames) -> tuple[int, str, str]:
    flags = cursor.read_flags("access_flags", names)
    name = cursor.read_constant("name_index", Tag.UTF8)
    descriptor = cursor.read_constant("descriptor_index", Tag.UTF8)
    return flags, name.symbol, descriptor.symbol


def _format_member(tokens: list[str], descriptor: str, details: list[Line]) -> list[Line]:
    declaration = Line(" ".join(tokens) + ";", role=Role.HEADING)
    return [declaration, *indent_lines([Line(f"descriptor: {descriptor}"), *details])]


def _read_field(cursor: Cursor) -> list[Line]:
    with cursor.enter_structure("field_info"):
        flags, name, descriptor = _read_member_header(cursor, FIELD_FLAGS)
        lines, attributes = read_attributes(cursor)
    defined_flags, flag_errors = filter_flags(cursor, flags, "FIELD")
    type_name, type_errors = format_field_type(descriptor, attributes)
    tokens = [*get_modifiers(defined_flags, FIELD_FLAGS), type_name, name]
    details = [*flag_errors, _format_flags_line(flags, format_flags(defined_flags, FIELD_FLAGS)), *lines]
    return [*flag_errors, *type_errors, *_format_member(tokens, descriptor, details)]


def _read_method(cursor: Cursor, class_flags: int, is_first: bool) -> list[Line]:
    with cursor.enter_structure("method_info"):
        flags, name, descriptor = _read_member_header(cursor, METHOD_FLAGS)
        types = SignatureReader(descriptor).parse_method_signature()
        cursor.parameter_count = len(types.parameters) + (not flags & Access.STATIC)
        lines, attributes = read_attributes(cursor)
    defined_flags, flag_errors = filter_flags(cursor, flags, "METHOD")
    tokens = get_modifiers(defined_flags, METHOD_FLAGS)
    if (
        class_flags & Access.INTERFACE
        and not flags & (Access.ABSTRACT | Access.STATIC | Access.PRIVATE)
        and cursor.version >= _DEFAULT_METHODS_VERSION
        and name != "<clinit>"
    ):
        tokens.append("default")

    preamble = [] if is_first else [Line("")]
    try:
        if (signature := attributes.read_symbol("Signature")) is not None:
            types = SignatureReader(signature).parse_method_signature()
    except ClassFormatError as error:
        # javap emits the blank line together with the first modifier, and the error as soon as it is detected.
        preamble.insert(len(preamble) if tokens else 0, format_error(error.message))
        tokens.append("")
    else:
        tokens += _format_method(cursor, name, flags, types, attributes)
    details = [*flag_errors, _format_flags_line(flags, format_flags(defined_flags, METHOD_FLAGS)), *lines]
    return [*flag_errors, *preamble, *_format_member(tokens, descriptor, details)]


def _format_method(
    cursor: Cursor, name: str, flags: int, types: MethodTypes, attributes: Attributes
) -> list[str]:
    """Return the tokens of a method's declaration that follow its modifiers."""
    tokens, parameters = [types.type_parameters] if types.type_parameters else [], ", ".join(types.parameters)
    if flags & Access.VARARGS:
        parameters = "...".join(parameters.rsplit("[]", 1))
    if name == "<clinit>":
        tokens.append("{}")
    elif name == "<init>":
        tokens.append(f"{_get_java_name(cursor.constants, cursor.this_class)}({parameters})")
    else:
        tokens += types.result, f"{name}({parameters})"
    if attributes.find_content("Exceptions") is not None:
        declared_exceptions = [
            _get_java_name(cursor.constants, index) for index in attributes.read_indexes("Exceptions")
        ]
        tokens += "throws", ", ".join(types.exceptions or declared_exceptions)
    return tokens

"""Annotation attributes. javap shows each annotation twice: as constant pool indexes, and in source notation."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from jvm.inspect.classfile.cursor import Constant, Cursor, Line, indent_lines
from jvm.inspect.classfile.signatures import SignatureReader
from jvm.throwables import ClassFormatError
from templates.layouts.metadata import Tag

_CONSTANT_TAGS = dict.fromkeys("BCISZ", Tag.INTEGER) | {
    "D": Tag.DOUBLE,
    "F": Tag.FLOAT,
    "J": Tag.LONG,
    "s": Tag.UTF8,
}

# By target_type (JVMS 4.7.20): its name, and the name and size of each item of its target_info.
_OFFSET, _PARAMETER, _TYPE_INDEX = ("offset", 2), ("param_index", 1), ("type_index", 2)
_BOUND, _TYPE_ARGUMENT = (_PARAMETER, ("bound_index", 1)), (_OFFSET, ("type_index", 1))
_TARGETS: dict[int, tuple[str, tuple[tuple[str, int], ...]]] = {
    0x00: ("CLASS_TYPE_PARAMETER", (_PARAMETER,)),
    0x01: ("METHOD_TYPE_PARAMETER", (_PARAMETER,)),
    0x10: ("CLASS_EXTENDS", (_TYPE_INDEX,)),
    0x11: ("CLASS_TYPE_PARAMETER_BOUND", _BOUND),
    0x12: ("METHOD_TYPE_PARAMETER_BOUND", _BOUND),
    0x13: ("FIELD", ()),
    0x14: ("METHOD_RETURN", ()),
    0x15: ("METHOD_RECEIVER", ()),
    0x16: ("METHOD_FORMAL_PARAMETER", (_PARAMETER,)),
    0x17: ("THROWS", (_TYPE_INDEX,)),
    0x40: ("LOCAL_VARIABLE", ()),
    0x41: ("RESOURCE_VARIABLE", ()),
    0x42: ("EXCEPTION_PARAMETER", (("exception_index", 2),)),
    0x43: ("INSTANCEOF", (_OFFSET,)),
    0x44: ("NEW", (_OFFSET,)),
    0x45: ("CONSTRUCTOR_REFERENCE", (_OFFSET,)),
    0x46: ("METHOD_REFERENCE", (_OFFSET,)),
    0x47: ("CAST", _TYPE_ARGUMENT),
    0x48: ("CONSTRUCTOR_INVOCATION_TYPE_ARGUMENT", _TYPE_ARGUMENT),
    0x49: ("METHOD_INVOCATION_TYPE_ARGUMENT", _TYPE_ARGUMENT),
    0x4A: ("CONSTRUCTOR_REFERENCE_TYPE_ARGUMENT", _TYPE_ARGUMENT),
    0x4B: ("METHOD_REFERENCE_TYPE_ARGUMENT", _TYPE_ARGUMENT),
}
_PATH_STEPS = ("ARRAY", "INNER_TYPE", "WILDCARD", "TYPE_ARGUMENT({})")


class _Value(NamedTuple):
    """An annotation or an element value in both of javap's notations."""

    indexes: str
    source: list[Line]


def read_declaration_annotations(cursor: Cursor) -> Iterator[Line]:
    for index in cursor.read_range("num_annotations"):
        value = _read_annotation(cursor)
        yield Line(f"{index}: {value.indexes}")
        yield from indent_lines(value.source)


def read_parameter_annotations(cursor: Cursor) -> Iterator[Line]:
    for index in cursor.read_range("num_parameters", 1):
        yield Line(f"parameter {index}:")
        yield from indent_lines(read_declaration_annotations(cursor))


def read_type_annotations(cursor: Cursor) -> Iterator[Line]:
    for index in cursor.read_range("num_annotations"):
        target, value = _read_target(cursor), _read_annotation(cursor)
        yield Line(f"{index}: {value.indexes}: {target}")
        yield from indent_lines(value.source)


def read_annotation_default(cursor: Cursor) -> Iterator[Line]:
    value = _read_element_value(cursor)
    yield Line(f"default_value: {value.indexes}")
    yield from indent_lines(value.source)


def _read_target(cursor: Cursor) -> str:
    target_type = cursor.read_number("target_type", 1)
    if target_type not in _TARGETS:
        raise ClassFormatError(f"Bad target type {target_type} of a type annotation")
    name, items = _TARGETS[target_type]
    parts = [name, *[f"{item}={cursor.read_number(item, size)}" for item, size in items]]
    if name.endswith("_VARIABLE"):
        ranges = [
            ", ".join([f"{item}={cursor.read_number(item)}" for item in ("start_pc", "length", "index")])
            for _ in cursor.read_range("table_length")
        ]
        parts.append(f"{{{'; '.join(ranges)}}}")
    if path := [_read_path_step(cursor) for _ in cursor.read_range("path_length", 1)]:
        parts.append(f"location=[{', '.join(path)}]")
    return ", ".join(parts)


def _read_path_step(cursor: Cursor) -> str:
    kind, argument = cursor.read_number("type_path_kind", 1), cursor.read_number("type_argument_index", 1)
    if kind >= len(_PATH_STEPS):
        raise ClassFormatError(f"Bad type path kind {kind}")
    return _PATH_STEPS[kind].format(argument)


def _read_annotation(cursor: Cursor) -> _Value:
    with cursor.enter_structure("annotation"):
        type_ = cursor.read_constant("type_index", Tag.UTF8)
        pairs = [
            (cursor.read_constant("element_name_index", Tag.UTF8), _read_element_value(cursor))
            for _ in cursor.read_range("num_element_value_pairs")
        ]
    name = SignatureReader(type_.symbol).parse_type()
    body = [line for element, value in pairs for line in _join_values(f"{element.text}=", [value], "")]
    source = [Line(f"{name}("), *indent_lines(body), Line(")")] if pairs else [Line(name)]
    return _Value(f"{type_}({','.join(f'{element}={value.indexes}' for element, value in pairs)})", source)


def _read_element_value(cursor: Cursor) -> _Value:
    tag = cursor.peek(1, "tag").decode("latin-1")
    if tag not in _CONSTANT_TAGS and tag not in "ec@[":
        raise ClassFormatError(f"Bad tag {ord(tag)} of an annotation's value")
    cursor.read_bytes(1, "tag", tag)
    match tag:
        case "e":
            type_ = cursor.read_constant("type_name_index", Tag.UTF8)
            name = cursor.read_constant("const_name_index", Tag.UTF8)
            return _Value(f"e{type_}.{name}", [Line(f"{type_.text}.{name.text}")])
        case "c":
            type_ = cursor.read_constant("class_info_index", Tag.UTF8)
            return _Value(f"c{type_}", [Line(f"class {type_.text}")])
        case "@":
            nested = _read_annotation(cursor)
            return _Value(f"@{nested.indexes}", _join_values("@", [nested], ""))
        case "[":
            with cursor.enter_structure("array_value"):
                values = [_read_element_value(cursor) for _ in cursor.read_range("num_values")]
            return _Value(f"[{','.join(value.indexes for value in values)}]", _join_values("[", values, "]"))
    constant = cursor.read_constant("const_value_index", _CONSTANT_TAGS[tag])
    return _Value(f"{tag}{constant}", [Line(_format_literal(tag, constant))])


def _format_literal(tag: str, constant: Constant) -> str:
    text = constant.text
    if tag == "C":
        return f"'{chr(int(text) & 0xFFFF)}'"
    if tag == "Z":
        return {"0": "false", "1": "true"}.get(text, str(constant))
    return {"B": "(byte) {}", "S": "(short) {}", "s": '"{}"'}.get(tag, "{}").format(text)


def _join_values(opening: str, values: list[_Value], closing: str) -> list[Line]:
    """Return the source lines of `values`, separated by commas and enclosed in `opening` and `closing`.

    Each value starts on the last line of the previous one.
    """
    lines: list[Line] = []
    pending = [opening]
    for index, value in enumerate(values):
        pending += "," if index else "", value.source[0].text
        if len(value.source) > 1:
            lines += Line("".join(pending)), *value.source[1:-1]
            pending = [value.source[-1].text]
    return [*lines, Line("".join(pending) + closing)]

"""The instructions of a Code attribute, and the frames of its StackMapTable."""

from __future__ import annotations

from collections.abc import Iterator

from asm.listing_text import Role
from jvm.classfile.constants import Constants
from jvm.classfile.instructions import BadInstructionError, Instruction, decode_instructions
from jvm.inspect.classfile.constants import (
    MEMBER_TAGS,
    format_constant,
    get_referenced_indexes,
    get_tag,
    get_tag_name,
)
from jvm.inspect.classfile.cursor import Cursor, Line, indent_lines
from jvm.throwables import ClassFormatError
from templates.bytecodes import Op
from templates.kinds import PRIMITIVES
from templates.layouts.metadata import Tag

_VERIFICATION_TYPES = ("top", "int", "float", "double", "long", "null", "this")
_OBJECT, _UNINITIALIZED = 7, 8


def get_array_type_name(basic_type: int) -> str:
    """Return the name of the primitive type that `basic_type`, the operand of newarray, stands for."""
    return next((kind.name for kind in PRIMITIVES if kind.basic_type == basic_type), f"type {basic_type}")


def has_constant_operand(instruction: Instruction) -> bool:
    """Return whether the first operand of `instruction` is a constant pool index."""
    return instruction.op.format[1:2] in ("k", "J")


def format_typed_constant(constants: Constants, index: int, this_class: int = 0) -> str:
    """Return the kind and text of the constant at `index`, such as `Field count:I`.

    The class name is omitted for a member of the class at the index `this_class`.
    """
    tag = get_tag(constants, index)
    kind = get_tag_name(tag).removesuffix("ref")
    if tag in MEMBER_TAGS and (parts := get_referenced_indexes(constants, index))[0] == this_class:
        return f"{kind} {format_constant(constants, parts[1], Tag.NAME_AND_TYPE)}"
    java_kind_names = {
        Tag.INTEGER: "int",
        Tag.FLOAT: "float",
        Tag.LONG: "long",
        Tag.DOUBLE: "double",
        Tag.CLASS: "class",
    }
    return f"{java_kind_names.get(tag, kind)} {format_constant(constants, index)}"


def decode_valid_prefix(code: bytes) -> dict[int, Instruction]:
    """Return the instructions of `code` by bci, up to the first malformed one."""
    try:
        return decode_instructions(code)
    except BadInstructionError as error:
        return decode_instructions(code[: error.bci])


def read_instructions(cursor: Cursor, length: int) -> Iterator[Line]:
    """Read `length` bytes of code from `cursor` and yield their lines.

    Raise ClassFormatError if they are malformed.
    """
    code, start = cursor.peek(length, "code"), cursor.position
    for bci, instruction in decode_valid_prefix(code).items():
        first_line, *case_lines = _format_instruction(cursor, instruction, Op(code[bci]))
        cursor.read_bytes(
            instruction.end - bci, f"{bci}: {' '.join(first_line.text.split())}", first_line.comment or ""
        )
        yield first_line._replace(text=f"{bci:4}: {first_line.text}")
        yield from indent_lines(case_lines, 6)
    if cursor.position != start + length:
        raise ClassFormatError(f"Bad instruction at bci {cursor.position - start}")


def _format_instruction(cursor: Cursor, instruction: Instruction, op: Op) -> list[Line]:
    operands, targets = instruction.operands, instruction.targets
    mnemonic = f"{instruction.op.mnemonic}_w" if op is Op.WIDE else op.mnemonic
    text, comment, cases = ", ".join(map(str, targets or operands)), None, []
    if op.length == 1:
        text = ""
    elif op is Op.NEWARRAY:
        text = f" {get_array_type_name(operands[0])}"
    elif has_constant_operand(instruction):
        extra_operands = (0,) if op is Op.INVOKEDYNAMIC else operands[1:2]
        text = ",  ".join(map(str, (f"#{operands[0]}", *extra_operands)))
        comment = format_typed_constant(cursor.constants, operands[0], cursor.this_class)
    elif op in (Op.TABLESWITCH, Op.LOOKUPSWITCH):
        text = f"{{ // {operands[0]} to {operands[-1]}" if op is Op.TABLESWITCH else f"{{ // {len(operands)}"
        pairs = [*zip(operands, targets[1:], strict=True), ("default", targets[0])]
        cases = [*(Line(f"{match:>12}: {target}") for match, target in pairs), Line("}")]
    return [Line(f"{mnemonic:13} {text}".rstrip(), comment, role=Role.MNEMONIC), *cases]


def read_stack_map_table(cursor: Cursor) -> Iterator[Line]:
    frames = cursor.read_range("number_of_entries")
    yield Line(f"StackMapTable: number_of_entries = {len(frames)}")
    for _ in frames:
        with cursor.enter_structure("stack_map_frame"):
            yield from indent_lines(_read_frame(cursor))


def _read_frame(cursor: Cursor) -> Iterator[Line]:
    frame_type = cursor.read_number("frame_type", 1)
    yield Line(f"frame_type = {frame_type} /* {_get_frame_name(frame_type)} */")
    if frame_type >= 247:
        yield Line(f"offset_delta = {cursor.read_number('offset_delta')}", indent=2)
    if 64 <= frame_type <= 247:
        yield _read_types(cursor, "stack", range(1))
    elif frame_type == 255:
        yield _read_types(cursor, "locals", cursor.read_range("number_of_locals"))
        yield _read_types(cursor, "stack", cursor.read_range("number_of_stack_items"))
    elif frame_type > 251:
        yield _read_types(cursor, "locals", range(frame_type - 251))


def _get_frame_name(frame_type: int) -> str:
    name_by_max_type = {
        63: "same",
        127: "same_locals_1_stack_item",
        246: "",
        247: "same_locals_1_stack_item_frame_extended",
    }
    name_by_max_type |= {250: "chop", 251: "same_frame_extended", 254: "append", 255: "full_frame"}
    if name := next(name for max_type, name in name_by_max_type.items() if frame_type <= max_type):
        return name
    raise ClassFormatError(f"Reserved frame type {frame_type}")


def _read_types(cursor: Cursor, name: str, indexes: range) -> Line:
    types = ", ".join([_read_verification_type(cursor, name) for _ in indexes])
    return Line(f"{name} = [ {types} ]" if types else f"{name} = []", indent=2)


def _read_verification_type(cursor: Cursor, name: str) -> str:
    (tag,) = cursor.peek(1, name)
    if tag > _UNINITIALIZED:
        raise ClassFormatError(f"Bad verification type {tag}")
    cursor.read_bytes(1, name, (*_VERIFICATION_TYPES, "object", "uninitialized")[tag])
    if tag == _OBJECT:
        return f"class {cursor.read_constant('cpool_index', Tag.CLASS).text}"
    return (
        f"uninitialized {cursor.read_number('offset')}" if tag == _UNINITIALIZED else _VERIFICATION_TYPES[tag]
    )

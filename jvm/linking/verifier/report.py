"""Convert a verification failure to a Java error whose message has HotSpot's format."""

from __future__ import annotations

from collections.abc import Iterator

from jvm.classfile.attributes import Code
from jvm.linking.verifier import types
from jvm.linking.verifier.failures import (
    MalformedCode,
    StackMapSyntaxError,
    TypeMismatch,
    VerificationFailure,
)
from jvm.linking.verifier.frame import Frame
from jvm.linking.verifier.stack_map_text import format_stack_map
from jvm.oops.method import Method
from jvm.throwables import ClassFormatError, JavaError, VerifyError
from templates.bytecodes import Op

_TYPE_NAMES = {
    types.INT: "integer",
    types.FLOAT: "float",
    types.LONG: "long",
    types.DOUBLE: "double",
    types.LONG_2ND: "long_2nd",
    types.DOUBLE_2ND: "double_2nd",
    types.UNINITIALIZED_THIS: "uninitializedThis",
}
_BYTES_PER_ROW = 16


def create_java_error(method: Method, failure: VerificationFailure) -> JavaError:
    """Return the VerifyError or ClassFormatError for `failure` in `method`."""
    if isinstance(failure, StackMapSyntaxError):
        return ClassFormatError(failure.message)
    if isinstance(failure, MalformedCode):
        return ClassFormatError(f"{failure.message} in method '{method.external_name}'")
    code = method.code
    assert code
    lines = [failure.message, "Exception Details:"]
    for title, content in _format_sections(method, code, failure):
        lines += [f"  {title}:", *(f"    {line}" for line in content)]
    return VerifyError("\n".join(lines) + "\n")


def _format_sections(
    method: Method, code: Code, failure: VerificationFailure
) -> Iterator[tuple[str, list[str]]]:
    location, bci = f"{method.holder.name}.{method.name}{method.descriptor}", failure.bci
    if bci is not None:
        error_bci = failure.declared_frame[0] if failure.declared_frame else bci
        opcode = code.bytecodes[error_bci]
        location += f" @{error_bci}: {Op(opcode).mnemonic if opcode <= Op.JSR_W else '<illegal>'}"
    yield "Location", [location]
    yield "Reason", [_format_reason(failure)]
    if failure.frame:
        yield "Current Frame", _format_frame(bci, failure.frame)
    if failure.declared_frame:
        yield "Stackmap Frame", _format_frame(*failure.declared_frame)
    offsets = range(0, len(code.bytecodes), _BYTES_PER_ROW)
    yield (
        "Bytecode",
        [
            f"{offset:07x}: {code.bytecodes[offset : offset + _BYTES_PER_ROW].hex(' ', -2)}"
            for offset in offsets
        ],
    )
    if code.handlers:
        yield (
            "Exception Handler Table",
            [f"bci [{row.start}, {row.end}] => handler: {row.handler}" for row in code.handlers],
        )
    if stack_map := code.attributes.find_content("StackMapTable"):
        yield "Stackmap Table", format_stack_map(stack_map)


def _format_reason(failure: VerificationFailure) -> str:
    if not isinstance(failure, TypeMismatch):
        return failure.reason or "Error exists in the bytecode"
    actual, expected = _format_type(failure.actual), _format_type(failure.expected)
    origin = f" (stack map, {failure.slot})" if failure.declared_frame else ""
    return f"Type {actual} (current frame, {failure.slot}) is not assignable to {expected}{origin}"


def _format_frame(bci: int | None, frame: Frame) -> list[str]:
    locals_ = [type_ for page in frame.locals for type_ in page.types]
    while locals_ and locals_[-1] == types.TOP:
        locals_.pop()
    return [
        f"bci: @{bci}",
        f"flags: {_format_type_list(['flagThisUninit'] if frame.this_uninit else [])}",
        f"locals: {_format_type_list(locals_)}",
        f"stack: {_format_type_list(frame.stack)}",
    ]


def _format_type_list(items: list[str]) -> str:
    return f"{{ {', '.join(map(_format_type, items))} }}" if items else "{ }"


def _format_type(type_: types.Type) -> str:
    match type_[0]:
        case _ if type_ in _TYPE_NAMES:
            return _TYPE_NAMES[type_]
        case "L" | "[":
            return f"'{types.get_class_name(type_)}'"
        case "U":
            return f"uninitialized {types.get_type_bci(type_)}"
        case "R":
            return f"return address of the subroutine at {types.get_type_bci(type_)}"
    return type_.removeprefix("?")

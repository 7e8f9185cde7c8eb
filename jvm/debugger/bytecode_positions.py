"""Find the bcis in a class file that a location denotes: a bci, an opcode or a source line."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from jvm.classfile.instructions import Instruction, is_reference
from jvm.classfile.parser import ClassFile, MemberInfo
from jvm.debugger.errors import DebuggerError, format_suggestion
from jvm.debugger.intrinsic_calls import decode_method
from jvm.debugger.names import ClassPattern, is_method_named
from templates.bytecodes import Op

OPS = {op.mnemonic: op for op in Op}
# The instruction that must follow for a fused pair to form.
_SECOND_HALVES = {Op.FAST_ILOAD2: Op.ILOAD, Op.FAST_ICALOAD: Op.CALOAD}
_SECOND_HALVES |= dict.fromkeys((Op.FAST_IACCESS_0, Op.FAST_AACCESS_0, Op.FAST_FACCESS_0), Op.GETFIELD)


def iterate_line_numbers(file: ClassFile, method: MemberInfo) -> Iterator[tuple[int, ...]]:
    """Yield the (bci, line) pairs of `method`, except those whose bci does not start an instruction."""
    starts, code = decode_method(file, method), file.get_code(method)
    return (
        row for row in (code.attributes.read_rows("LineNumberTable", 2) if code else ()) if row[0] in starts
    )


def find_op_bcis(op: Op, widened: Op | None, file: ClassFile, method: MemberInfo) -> list[int]:
    """Return the bcis in `method` that are `op` or can be rewritten to it.

    If `op` is wide, `widened` selects the form.
    """
    code, instructions = file.get_code(method), decode_method(file, method)
    return [
        bci
        for bci, instruction in instructions.items()
        if code
        and code.bytecodes[bci] == op.java_code
        and widened in (None, instruction.op)
        and _can_become(op, file, instruction, instructions.get(instruction.end))
    ]


class MethodPosition(NamedTuple):
    """Selects `bci` in the matching methods, or every `op` in them unless that is None."""

    holder: ClassPattern
    method_name: str
    descriptor: str
    bci: int
    op: Op | None
    widened: Op | None

    def find_bcis(self, file: ClassFile, method: MemberInfo) -> list[int]:
        if not (
            is_method_named(method, self.method_name, self.descriptor) and self.holder.matches(file.name)
        ):
            return []
        if self.op is not None:
            return find_op_bcis(self.op, self.widened, file, method)
        return [self.bci] if self.bci in decode_method(file, method) else []


def has_source_file(source: str, file: ClassFile) -> bool:
    return file.attributes.read_symbol("SourceFile") == source


def find_line_bcis(source: str, line: int, file: ClassFile, method: MemberInfo) -> list[int]:
    """Return the bcis in `method` at which `line` of the file `source` starts."""
    rows = iterate_line_numbers(file, method) if has_source_file(source, file) else ()
    return [bci for bci, number in rows if number == line]


def _can_become(op: Op, file: ClassFile, instruction: Instruction, following: Instruction | None) -> bool:
    """Return whether `instruction` can be rewritten to `op`.

    A fast field bytecode needs a field of its type, and a fused pair needs `following` to be its second half.
    """
    if op in _SECOND_HALVES:
        if following is None or following.op is not _SECOND_HALVES[op]:
            return False
        instruction = following
    if op is op.java_code or instruction.op not in (Op.GETFIELD, Op.PUTFIELD):
        return True
    descriptor = file.constants.get_member(instruction.operands[0]).descriptor
    letter = "A" if is_reference(descriptor) else descriptor.replace("J", "L")
    return op.name.startswith(f"FAST_{letter.replace('Z', 'B') if instruction.op is Op.GETFIELD else letter}")


def parse_op(name: str) -> tuple[Op, Op | None]:
    """Return the bytecode, and for `wide iload` and the like also the one that is widened."""
    if name.startswith("wide ") and (widened := find_op(name.removeprefix("wide "))).wide_length:
        return Op.WIDE, widened
    return find_op(name), None


def find_op(name: str) -> Op:
    """Return the bytecode whose mnemonic is `name`. Raise DebuggerError if there is none."""
    if name.lower() not in OPS:
        raise DebuggerError(f"no bytecode is called {name}{format_suggestion(name, OPS)}")
    return OPS[name.lower()]


def select_bcis(key: tuple[str, str, str], bcis: list[int], file: ClassFile, method: MemberInfo) -> list[int]:
    """Return `bcis` if `key` has the names of `file` and `method`, and its descriptor."""
    return bcis if key == (file.name, method.name, method.descriptor) else []

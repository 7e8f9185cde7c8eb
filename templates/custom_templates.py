"""Custom templates, which one interpreter uses in place of the built-in ones or in addition to them."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from templates.bytecodes import Op, iterate_instruction_starts
lazy from templates.template_table import Template

FREE_OPCODES = range(239, 256)  # HotSpot's opcodes end at 238

RETURNS = range(Op.IRETURN, Op.RETURN + 1)

_BUILT_IN_PAIRS = {
    Op.FAST_ILOAD2: (Op.ILOAD, Op.ILOAD),
    Op.FAST_ICALOAD: (Op.ILOAD, Op.CALOAD),
    Op.FAST_IACCESS_0: (Op.ALOAD_0, Op.FAST_IGETFIELD),
    Op.FAST_AACCESS_0: (Op.ALOAD_0, Op.FAST_AGETFIELD),
    Op.FAST_FACCESS_0: (Op.ALOAD_0, Op.FAST_FGETFIELD),
}
_NEVER_FUSED = (Op.JSR, Op.JSR_W, Op.RET, Op.NEWARRAY, Op.MONITORENTER, Op.MONITOREXIT)


def get_parts(op: Op) -> tuple[Op, ...]:
    """Return the bytecodes that the template of `op` executes: two for a fused pair, otherwise `op` itself."""
    return _BUILT_IN_PAIRS.get(op) or getattr(op, "parts", (op,))


def ends_block(op: Op) -> bool:
    """Return whether control can leave `op` for anything but the next bytecode, not counting exceptions."""
    return "o" in op.format or not op.length or op in RETURNS or op is Op.ATHROW


def fused_pair(opcode: int, first: Op, second: Op) -> Op:
    """Return a new bytecode with `opcode`, for @template. The Rewriter stores it over each `first` before a `second`.

    Only that one byte changes, so the operands stay where they are, and a jump to `second` still works.
    Raises ValueError if `opcode` is in use or the two cannot be fused.
    """
    if not isinstance(first, Op) or not isinstance(second, Op):
        raise TypeError("write a pair like fused_pair(240, Op.ILOAD, Op.IADD)")
    if opcode not in FREE_OPCODES:
        raise ValueError(f"opcode {opcode} is not free; {FREE_OPCODES[0]} to {FREE_OPCODES[-1]} are")
    for op in (first, second):
        if op is not op.java_code:
            raise ValueError(f"no class file has {op.mnemonic}; name {op.java_code.mnemonic} instead")
        if not op.length or op in _NEVER_FUSED or {"J", "k"} & set(op.format):
            raise ValueError(f"{op.mnemonic} cannot be fused: it needs the runtime, or its length varies")
    if ends_block(first):
        raise ValueError(
            f"{first.mnemonic} cannot come first in a pair, since it may not go on to the second"
        )

    # An instance of Op that is not a member of the enum, because all VMs share the enum.
    pair = int.__new__(Op, opcode)
    pair._name_, pair._value_, pair._java_code = f"{first.name}_{second.name}", int(opcode), first
    pair.format = f"{first.format}_{second.format[1:]}"
    forwarded_count = min(len(first.pushes), len(second.pops))
    pair.pops = second.pops[: len(second.pops) - forwarded_count] + first.pops
    pair.pushes = first.pushes[: len(first.pushes) - forwarded_count] + second.pushes
    vars(pair)["parts"] = first, second
    return pair


@dataclass(frozen=True, eq=False)
class CustomTemplates:
    """The custom templates of one interpreter. It is false if there are none."""

    table: dict[Op, Template] = field(default_factory=dict)
    locations: dict[Op, str] = field(default_factory=dict)  # the file and line of each

    def __bool__(self) -> bool:
        return bool(self.table)

    def get_op(self, opcode: int) -> Op:
        """Return Op(`opcode`), or the custom pair with that opcode."""
        pairs = (op for op in self.pairs.values() if op == opcode)
        return next(pairs, None) or Op(opcode)

    @cached_property
    def pairs(self) -> dict[tuple[int, ...], Op]:
        """The custom pairs, by the opcodes of their parts."""
        return {get_parts(op): op for op in self.table if op in FREE_OPCODES}

    def fuse(self, original: bytes, rewritten: bytearray) -> None:
        """Store each custom pair's opcode in `rewritten`. `original` is the code before rewriting, for the bcis."""
        for bci, next_bci in pairwise(iterate_instruction_starts(original)):
            rewritten[bci] = self.pairs.get((rewritten[bci], rewritten[next_bci]), rewritten[bci])

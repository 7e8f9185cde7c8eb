"""Instrument a generated template to count its executions and instructions, per method.

A basic block executes completely or not at all, so one addition at its start counts all its instructions. The
counting code preserves every register and the flags, and is not itself counted.
"""

from __future__ import annotations

from collections.abc import Iterator

from asm.assembler import Assembler
from asm.codelet import Codelet, Instruction, is_branch
from asm.layout import At, Struct, u64
from asm.operands import Label, Mem
from asm.registers import rax, rcx
from templates.address_map import UNPROFILED_COUNTERS
from templates.layouts.metadata import Method
from templates.macro_assembler import FRAME

_Item = Instruction | Label


class MethodProfile(Struct[At]):
    runs = u64("executions of each template, by opcode", count=256)
    instructions = u64("executed in each template, by opcode", count=256)


class ProfiledMethod(Struct[At]):
    """Overlays a Method. One with bytecodes has no native function, so that word holds its profile."""

    profile = u64(
        "its MethodProfile, as an offset from the unprofiled counters", offset=Method.native_function.offset
    )


def add_counters(template: Codelet) -> None:
    """Insert the counting code into the codelet `template`, which must not be encoded yet."""
    assert template.number is not None
    profile = MethodProfile(rcx, UNPROFILED_COUNTERS.start)
    body = template.hot_entries[-1]  # every entry reaches the last one
    items: list[_Item] = []
    for block in _split_basic_blocks(template.items):
        if isinstance(block[0], Instruction):
            items += _generate_increment(profile.instructions.element(template.number), len(block))
        items += block
        if block[0] is body:
            items += _generate_increment(profile.runs.element(template.number), 1)
    template.items = items


def _split_basic_blocks(items: list[_Item]) -> Iterator[list[_Item]]:
    """Split `items` into single labels and basic blocks. A call also ends a block, since it may throw."""
    block: list[_Item] = []
    for item in items:
        if isinstance(item, Label):
            yield from filter(None, (block, [item]))
            block = []
        else:
            block.append(item)
            if is_branch(item.mnemonic):
                yield block
                block = []
    if block:
        yield block


def _generate_increment(counter: Mem, amount: int) -> list[_Item]:
    a = Assembler()
    with a.phase("profile"):
        a.push(rax)
        a.push(rcx)
        a.mov(rcx, FRAME.method)
        a.mov(rcx, ProfiledMethod(rcx).profile)
        a.mov(rax, counter)
        a.lea(rax, rax + amount)  # unlike add, this preserves the flags
        a.mov(counter, rax)
        a.pop(rcx)
        a.pop(rax)
    return a.finish("").items

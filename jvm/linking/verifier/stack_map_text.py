"""Format a StackMapTable for the "Stackmap Table" section of a VerifyError. The table may be malformed."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from jvm.linking.verifier.stack_map import FULL, ONE_OPERAND, ONE_OPERAND_EXTENDED, RESERVED, SAME_EXTENDED

_SIMPLE_ITEMS = "Top", "Integer", "Float", "Double", "Long", "Null", "UninitializedThis"
_INDEXED_ITEMS = {7: "Object", 8: "Uninitialized"}

type ByteReader = Callable[[], int]


def format_stack_map(data: bytes) -> list[str]:
    """Return a line for each frame in `data`, the attribute's content, as far as it can be decoded."""
    read_byte, bci = iter(data).__next__, -1
    lines = []
    with suppress(StopIteration):
        for _ in range(_read_u2(read_byte)):
            frame_type = read_byte()
            if RESERVED <= frame_type < ONE_OPERAND_EXTENDED:
                break
            bci += 1 + (frame_type % ONE_OPERAND if frame_type < RESERVED else _read_u2(read_byte))
            name, details = _read_frame(frame_type, read_byte)
            lines.append(f"{name}({','.join([f'@{bci}', *details])})")
    return lines


def _read_frame(frame_type: int, read_byte: ByteReader) -> tuple[str, list[str]]:
    """Return the name of `frame_type`, and the items that follow the frame's offset."""
    if frame_type < ONE_OPERAND:
        return "same_frame", []
    if frame_type < RESERVED:
        return "same_locals_1_stack_item_frame", _read_items(1, read_byte)
    if frame_type == ONE_OPERAND_EXTENDED:
        return "same_locals_1_stack_item_extended", _read_items(1, read_byte)
    if frame_type < SAME_EXTENDED:
        return "chop_frame", [str(SAME_EXTENDED - frame_type)]
    if frame_type == SAME_EXTENDED:
        return "same_frame_extended", []
    if frame_type < FULL:
        return "append_frame", _read_items(frame_type - SAME_EXTENDED, read_byte)
    return "full_frame", [
        f"{{{','.join(_read_items(_read_u2(read_byte), read_byte))}}}" for _ in ("locals", "stack")
    ]


def _read_items(count: int, read_byte: ByteReader) -> list[str]:
    items = []
    for _ in range(count):
        if (tag := read_byte()) in _INDEXED_ITEMS:
            items.append(f"{_INDEXED_ITEMS[tag]}[#{_read_u2(read_byte)}]")
        else:
            items.append(_SIMPLE_ITEMS[tag] if tag < len(_SIMPLE_ITEMS) else f"BAD:{tag}")
    return items


def _read_u2(read_byte: ByteReader) -> int:
    return read_byte() << 8 | read_byte()

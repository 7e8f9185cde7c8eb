"""The tables that cover the Java heap: committing them with a part of it, and the block offsets of a large object."""

from asm.memory import HEADROOM, Memory, align_up
from templates.address_map import BLOCK_OFFSET_TABLE, CARD_SHIFT, CARD_SIZE, CARD_TABLE
from templates.layouts.objects import OOP_SHIFT


def commit_heap_range(memory: Memory, address: int, size: int) -> None:
    """Commit the `size` bytes at `address`, their cards and their block offsets. Raises CommitError."""
    memory.commit(address, size, HEADROOM)
    first_card, card_count = address >> CARD_SHIFT, (size >> CARD_SHIFT) + 2
    memory.commit(CARD_TABLE.start + first_card, card_count)
    memory.commit(BLOCK_OFFSET_TABLE.start + 4 * first_card, 4 * card_count)


def record_block(memory: Memory, address: int, size: int) -> None:
    """Record the old object of `size` bytes at `address` in the block offset table, for each card that starts in it."""
    first_card, end_card = (align_up(bound, CARD_SIZE) >> CARD_SHIFT for bound in (address, address + size))
    entry = (address >> OOP_SHIFT).to_bytes(4, "little")
    memory.write(BLOCK_OFFSET_TABLE.start + 4 * first_card, entry * (end_card - first_card))

"""The code cache assigns addresses to codelets and resolves the references between them."""

from __future__ import annotations

import struct
from bisect import bisect_right
from collections.abc import Sequence

from asm.codelet import Codelet
from asm.encoder import Encoder, EncodingError
from asm.memory import align_up

CODE_ENTRY_ALIGNMENT = 32
_PAGE_SIZE = 4096
_PADDING = b"\xcc"  # int3, so that execution past the end of a codelet faults


def get_jump_cache_slot(address: int) -> int:
    """Return the slot of Unicorn's jump cache that holds the translation of the jump target `address`."""
    mixed = address ^ (address >> 6)
    return ((mixed >> 6) & 0xFC0) | (mixed & 63)


def _avoid_page_crossing(start: int, size: int) -> int:
    """Return `start`, or the next page boundary if that keeps `size` bytes from crossing one.

    Unicorn chains a direct jump only within its page. Across pages, it costs as much as an indirect jump.
    """
    return align_up(start, _PAGE_SIZE) if start % _PAGE_SIZE + size > _PAGE_SIZE >= size else start


class CodeCache:
    def __init__(self, start: int) -> None:
        self.start = self.end = start
        self.codelets: list[Codelet] = []
        self._encoder = Encoder()
        self._used_slots: set[tuple[int, int]] = set()  # (page number, jump cache slot)

    def install(self, codelets: Sequence[Codelet], *, contiguous: bool = False) -> None:
        """Encode `codelets`, assign their addresses and resolve their references.

        They may refer to each other and to codelets installed earlier. `contiguous` means that they are parts
        of one routine with frequent jumps between them, so they are packed without alignment, in one page if
        possible. Raise EncodingError for an invalid instruction or an unbound label.
        """
        for codelet in codelets:
            self._encoder.encode(codelet)
        if contiguous:
            self.end = _avoid_page_crossing(self.end, sum(len(codelet.code) + 2 for codelet in codelets))
        for index, codelet in enumerate(codelets):
            self._assign_address(codelet, 1 if contiguous and index else CODE_ENTRY_ALIGNMENT)
        for codelet in codelets:
            _apply_relocations(codelet)

    def _assign_address(self, codelet: Codelet, alignment: int) -> None:
        # Two hot entries in one slot evict each other at every jump, which makes Unicorn three times slower.
        offsets = {codelet.offsets[entry] for entry in codelet.hot_entries}
        start = align_up(self.end, alignment)
        while True:
            start = _avoid_page_crossing(start, len(codelet.code)) if alignment > 1 else start
            slots = {
                ((start + offset) // _PAGE_SIZE, get_jump_cache_slot(start + offset)) for offset in offsets
            }
            if self._used_slots.isdisjoint(slots):
                break
            start += alignment
        self._used_slots |= slots

        codelet.start = start
        for label, offset in codelet.offsets.items():
            label.address = start + offset
        self.codelets.append(codelet)
        self.end = codelet.end

    def build_image(self) -> bytes:
        """Return the bytes from `start` to `end`, with int3 in the gaps between codelets."""
        image = bytearray(_PADDING * (self.end - self.start))
        for codelet in self.codelets:
            image[codelet.start - self.start : codelet.end - self.start] = codelet.code
        return bytes(image)

    def codelet_at(self, address: int) -> Codelet | None:
        """Return the codelet that contains `address`, or None."""
        index = bisect_right(self.codelets, address, key=lambda codelet: codelet.start) - 1
        return self.codelets[index] if index >= 0 and address < self.codelets[index].end else None


def _apply_relocations(codelet: Codelet) -> None:
    code = bytearray(codelet.code)
    for end, target, is_relative in codelet.relocations:
        if not target.address:
            raise EncodingError(f"{codelet.name}: the label {target.name!r} is never bound")
        struct.pack_into("<i", code, end - 4, target.address - (codelet.start + end if is_relative else 0))
    codelet.code = bytes(code)

import pytest

from asm.assembler import Assembler
from asm.code_cache import CODE_ENTRY_ALIGNMENT, CodeCache, get_jump_cache_slot
from asm.cpu import GUEST_CODE_START as START
from asm.encoder import EncodingError
from asm.operands import Label
from asm.registers import rax
from tests.asm.support import assert_decodes_to_its_record


def create_filler_codelet(size, *, hot=False):
    a = Assembler()
    a.here(hot=hot)
    for _ in range(size):
        a.push(rax)
    return a.finish(f"{size} bytes")


def create_jump_codelet(entry, target):
    a = Assembler()
    a.bind(entry)
    a.push(target)
    a.jmp(target)
    return a.finish(entry.name)


def create_code_cache(*codelets):
    cache = CodeCache(START)
    cache.install(codelets)
    return cache


def test_codelets_are_aligned_with_traps_between_them():
    cache = create_code_cache(
        create_filler_codelet(1),
        create_filler_codelet(32),
        create_filler_codelet(33),
        create_filler_codelet(2),
    )
    assert [codelet.start - START for codelet in cache.codelets] == [0, 32, 64, 128]
    assert cache.build_image() == b"\x50" + b"\xcc" * 31 + b"\x50" * 65 + b"\xcc" * 31 + b"\x50" * 2
    assert cache.end == START + 130


def test_codelet_at_returns_the_containing_codelet_or_none():
    first, second = create_filler_codelet(3), create_filler_codelet(2)
    cache = create_code_cache(first, second)
    codelets = [cache.codelet_at(START + offset) for offset in (-1, 0, 2, 3, 31, 32, 33, 34)]
    assert codelets == [None, first, first, None, None, second, second, None]


def test_references_between_codelets_are_resolved_across_installs():
    ping, pong, late = Label("ping"), Label("pong"), Label("late")
    cache = create_code_cache(create_jump_codelet(ping, pong), create_jump_codelet(pong, ping))
    previous_image = cache.build_image()
    cache.install([create_jump_codelet(late, ping)])
    assert [ping.address, pong.address, late.address] == [codelet.start for codelet in cache.codelets]
    assert cache.build_image().startswith(previous_image)
    for codelet in cache.codelets:
        assert_decodes_to_its_record(codelet)


def test_the_error_for_an_unbound_label_names_it():
    with pytest.raises(EncodingError, match="ping: the label 'nowhere' is never bound"):
        create_code_cache(create_jump_codelet(Label("ping"), Label("nowhere")))


@pytest.mark.parametrize(("hot", "slot_count"), [(False, 64), (True, 128)])
def test_hot_entries_get_distinct_jump_cache_slots(hot, slot_count):
    # Packed tightly, 128 entries fill one page, and a page has only 64 slots.
    codelets = create_code_cache(*(create_filler_codelet(1, hot=hot) for _ in range(128))).codelets
    assert len({get_jump_cache_slot(codelet.start) for codelet in codelets}) == slot_count
    assert all(codelet.start % CODE_ENTRY_ALIGNMENT == 0 for codelet in codelets)

from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asm.memory import (
    ADDRESS_SPACE,
    CHUNK_SIZE,
    CPU_DATA,
    PAGE_SIZE,
    CommitError,
    G,
    Memory,
    Region,
    align_up,
)
from asm.virtual_memory import map_new_pages, unmap_pages

ADDRESS = CPU_DATA.end


def test_align_up_rounds_to_the_next_multiple():
    assert [align_up(value, 8) for value in (0, 1, 8, 9)] == [0, 8, 8, 16]


def test_a_region_contains_only_ranges_entirely_inside_it():
    region = Region("sample", 16, 32)
    assert [region.contains(address, 8) for address in (15, 16, 24, 25)] == [False, True, True, False]


@pytest.mark.parametrize("address", [ADDRESS_SPACE.start, ADDRESS_SPACE.end - 8])
def test_views_show_the_same_bytes(memory, address):
    memory.commit(address, 8)
    memory.f64[address >> 3] = -2.0
    assert memory.read(address, 8) == bytes(7) + b"\xc0"
    assert (memory.u32[(address + 4) >> 2], memory.i8[address + 7]) == (0xC000_0000, -0x40)


@pytest.mark.parametrize(("destination", "source", "expected"), [(2, 0, b"ababcd"), (0, 2, b"cdefef")])
def test_a_copy_may_overlap(memory, destination, source, expected):
    memory.write(ADDRESS, b"abcdef")
    memory.copy(ADDRESS + destination, ADDRESS + source, 4)
    assert memory.read(ADDRESS, 6) == expected


def test_discarded_pages_read_as_zero(memory):
    memory.fill(ADDRESS, 3 * PAGE_SIZE, 0xAB)
    memory.discard(ADDRESS + PAGE_SIZE, PAGE_SIZE)
    page = b"\xab" * PAGE_SIZE
    assert memory.read(ADDRESS, 3 * PAGE_SIZE + 1) == page + bytes(PAGE_SIZE) + page + b"\0"


@pytest.mark.parametrize(("shared", "expected_file_content"), [(False, b"old"), (True, b"new")])
def test_only_a_shared_mapping_writes_to_its_file(memory, tmp_path, shared, expected_file_content):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    with path.open("r+b") as file:
        memory.map_file(ADDRESS, PAGE_SIZE, file.fileno(), shared=shared)
    assert memory.read(ADDRESS, 3) == b"old"
    memory.write(ADDRESS, b"new")
    assert path.read_bytes() == expected_file_content


def test_two_memories_are_separate(memory):
    with closing(Memory()) as other:
        other.write(ADDRESS, b"\1")
        assert memory.read(ADDRESS, 1) == b"\0"


def test_use_after_close_raises_value_error(memory):
    memory.close()
    with pytest.raises(ValueError, match="released"):
        memory.read(ADDRESS, 1)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 8 * CHUNK_SIZE), st.integers(1, 4 * CHUNK_SIZE))))
@settings(max_examples=50, derandomize=True)
def test_commit_and_uncommit_keep_the_bytes_outside_their_range(operations):
    with closing(Memory()) as memory:
        written_addresses = set()
        for is_commit, offset, size in operations:
            start = 4 * G + offset
            if is_commit:
                memory.commit(start, size)
                assert memory.is_committed(start, size)
                for address in (start, start + size - 1):
                    memory.u8[address] = 1
                    written_addresses.add(address)
            else:
                memory.uncommit(start, size)
                written_addresses = {each for each in written_addresses if not start <= each < start + size}
                assert size < 3 * CHUNK_SIZE or not memory.is_committed(start + size // 2)
            assert all(memory.is_committed(address) and memory.u8[address] for address in written_addresses)


@pytest.mark.parametrize("address", [-8, 0, 4 * G, ADDRESS_SPACE.end - 4, ADDRESS_SPACE.end, 1 << 64])
def test_any_number_can_be_tested_for_being_committed(memory, address):
    memory.commit(ADDRESS_SPACE.end - 8, 8)
    assert not memory.is_committed(address, 8)


def test_a_refused_commit_changes_nothing(memory):
    memory.commit(4 * G + 2 * CHUNK_SIZE, 8)
    foreign_page = memory.get_host_address(4 * G + 4 * CHUNK_SIZE)
    map_new_pages(foreign_page, PAGE_SIZE)
    with pytest.raises(CommitError, match="cannot commit"):
        memory.commit(4 * G, 5 * CHUNK_SIZE)
    unmap_pages(foreign_page, PAGE_SIZE)
    assert not memory.is_committed(4 * G) and memory.is_committed(4 * G + 2 * CHUNK_SIZE)
    memory.commit(4 * G, 5 * CHUNK_SIZE)  # this would fail if the first attempt had left a mapping

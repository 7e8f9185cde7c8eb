"""The allocator for metaspace, thread stacks, native memory and file mappings."""

import random
from contextlib import closing
from itertools import pairwise

import pytest

from asm.memory import PAGE_SIZE, K, M, Memory
from jvm.oops.arena import Arena
from jvm.throwables import OutOfMemoryError
from templates.address_map import C_HEAP

CAPACITY = 4 * M


@pytest.fixture
def memory():
    with closing(Memory()) as memory:
        yield memory


@pytest.fixture
def arena(memory):
    return Arena(memory, C_HEAP._replace(end=C_HEAP.start + CAPACITY), "exhausted")


@pytest.mark.parametrize("seed", range(5))
def test_blocks_are_zeroed_disjoint_and_merged_when_freed(memory, arena, seed):
    generator, sizes_by_address = random.Random(seed), {}
    for _ in range(2000):
        if sizes_by_address and (generator.random() < 0.45 or arena.used > CAPACITY // 4):
            address = generator.choice(list(sizes_by_address))
            size = sizes_by_address.pop(address)
            assert memory.read(address, size) == b"\xff" * size
            arena.free(address)
            continue
        size, in_pages = generator.randrange(1 << generator.randrange(1, 18)), generator.random() < 0.2
        address = (arena.allocate_pages if in_pages else arena.allocate)(size)
        assert address % (PAGE_SIZE if in_pages else 16) == 0
        assert memory.read(address, size) == bytes(size)
        memory.fill(address, size, 0xFF)
        sizes_by_address[address] = size
    assert all(
        first + sizes_by_address[first] <= second for first, second in pairwise(sorted(sizes_by_address))
    )
    for address in sizes_by_address:
        arena.free(address)
    assert arena.used == 0
    assert memory.read(arena.allocate(CAPACITY), CAPACITY) == bytes(CAPACITY)


def test_growing_block_reuses_its_predecessor(arena):
    for size in range(64 * K, CAPACITY + 1, 64 * K):
        arena.free(arena.allocate_pages(size))
        assert arena.top == arena.region.start + size


def test_large_free_block_is_split_for_small_requests(arena):
    arena.free(arena.allocate(CAPACITY))
    assert len({arena.allocate(K) for _ in range(CAPACITY // K)}) == CAPACITY // K


def test_failed_allocation_leaves_free_memory_available(arena):
    arena.free(arena.allocate(M))
    with pytest.raises(OutOfMemoryError):
        arena.allocate(CAPACITY + 1)
    assert arena.allocate(CAPACITY) == arena.region.start


def test_freeing_pages_unmaps_the_file(memory, arena, tmp_path):
    (path := tmp_path / "mapped").write_bytes(b"contents")
    address = arena.allocate_pages(8)
    with path.open("r+b") as file:
        memory.map_file(address, 8, file.fileno(), shared=True)
    arena.free(address)
    assert arena.allocate(8) == address
    assert memory.read(address, 8) == bytes(8)
    memory.fill(address, 8, 1)
    assert path.read_bytes() == b"contents"

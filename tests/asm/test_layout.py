import struct

import pytest

from asm.layout import ABSOLUTE, At, Struct, i32, u8, u16, u32, u64
from asm.memory import CPU_DATA
from asm.operands import Mem
from asm.registers import rbp, rcx, rdx

ADDRESS = CPU_DATA.end + 0x100


class Header(Struct[At]):
    tag = u8("a byte, then padding")
    word = u64("aligned to eight")
    low_half = u32("overlays the word", offset=8)


class Record(Header[At]):
    count = i32("signed")
    shorts = u16("a fixed table", count=3)
    tail = u64("a table of any length", count=0)


class NegativeOffsets(Struct[At]):
    saved = u64("under the base, as in a frame", offset=-16)


def test_fields_follow_each_other_at_their_natural_alignment():
    offsets = {field.name: field.offset for field in Record.FIELDS}
    assert offsets == {"tag": 0, "word": 8, "low_half": 8, "count": 16, "shorts": 20, "tail": 32}
    assert (Header.SIZE, Record.SIZE, len(Header.FIELDS)) == (16, 32, 3)
    assert Record.count.description == "signed"


def test_a_field_in_code_is_a_named_operand():
    assert Record(rdx).count == Mem(rdx, None, 1, 16, 4, "Record.count")
    assert Record(rcx + rdx * 8, 0x10).word == Mem(rcx, rdx, 8, 0x18, 8, "Header.word")
    assert Record(ABSOLUTE, ADDRESS).tag == Mem(None, None, 1, ADDRESS, 1, "Header.tag")
    assert Record(rdx).shorts.element(rcx) == Mem(rdx, rcx, 2, 20, 2, "Record.shorts")
    assert NegativeOffsets(rbp).saved.displacement == -16


def test_a_field_in_memory_reads_and_writes_an_int(memory):
    record = Record(memory, ADDRESS)
    record.tag, record.word, record.count = 7, 0x1111_2222_3333_4444, -2
    assert memory.read(ADDRESS, 20) == struct.pack("<B7xQi", 7, 0x1111_2222_3333_4444, -2)
    assert (record.low_half, record.count) == (0x3333_4444, -2)
    NegativeOffsets(memory, ADDRESS).saved = 5
    assert memory.u64[(ADDRESS - 16) >> 3] == 5


def test_a_value_that_does_not_fit_is_refused(memory):
    with pytest.raises(ValueError):
        Record(memory, ADDRESS).tag = 256


def test_tables_are_views_of_memory(memory):
    record = Record(memory, ADDRESS)
    record.get_table(Record.shorts)[2] = 9
    record.get_table(Record.tail, 2)[1] = 10
    assert record.get_table(Record.shorts).tolist() == [0, 0, 9]
    assert memory.read(ADDRESS + 20, 28) == struct.pack("<3H6x2Q", 0, 0, 9, 0, 10)


def test_a_column_is_one_field_of_several_structs(memory):
    for index in range(3):
        Record(memory, ADDRESS + index * Record.SIZE).count = -index
    assert Record(memory, ADDRESS).get_column(Record.count, 3).tolist() == [0, -1, -2]

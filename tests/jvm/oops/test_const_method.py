"""A ConstMethod's inline tables, and the compression of line numbers."""

import struct
from itertools import pairwise

from hypothesis import example, given, settings
from hypothesis import strategies as st

from jvm.oops.const_method import _compress_line_numbers, _decompress_line_numbers
from tests.support.in_process import get_loaded_class, run_in_process

TABLES_SOURCE = """public class Tables {
    @Deprecated
    static <T> int full(T item) throws java.io.IOException, InterruptedException {
        try {
            return item.hashCode();
        } catch (RuntimeException e) {
            return 0;
        }
    }

    public static void main(String[] args) {}
}
"""


def test_inline_tables_are_located_from_the_end(jdk, toolchain):
    with run_in_process(jdk, toolchain.compile_source(TABLES_SOURCE, "-g", "-parameters"), "Tables") as vm:
        klass = get_loaded_class(vm, "Tables")
        code, constants = klass.get_method("full").const_method, klass.file.constants
        text, class_name = constants.get_utf8, constants.get_class_name
        header = code.struct
        data = vm.memory.read(header.address, 8 * header.const_method_size)
        words = list(struct.unpack(f"<{len(data) // 2}H", data))

        def pop_table(width):
            return [[words.pop() for _ in range(width)][::-1] for _ in range(words.pop())][::-1]

        assert header.flags == 1 | 2 | 4 | 8 | 16 | 32 | 128
        assert (header.max_locals, header.size_of_parameters, text(header.name_index)) == (2, 1, "full")
        assert text(words.pop()) == "<T:Ljava/lang/Object;>(TT;)I"
        assert [(text(name), flags) for name, flags in pop_table(2)] == [("item", 0)]
        assert [class_name(index) for (index,) in pop_table(1)] == [
            "java/io/IOException",
            "java/lang/InterruptedException",
        ]
        assert [(*row[:3], class_name(row[3])) for row in pop_table(4)] == [
            (0, 4, 5, "java/lang/RuntimeException")
        ]
        assert header.exception_table == header.address + 2 * len(words)
        variables = {
            text(name): (signature and text(signature), slot)
            for _, _, name, _, signature, slot in pop_table(6)
        }
        assert variables == {"item": ("TT;", 0), "e": (0, 1)}
        assert list(code.read_line_numbers()) == [(0, 5), (5, 6), (6, 7)]
        assert [code.line_number_at(bci) for bci in range(8)] == [5, 5, 5, 5, 5, 6, 7, 7]


@settings(derandomize=True)
@given(st.lists(st.tuples(*[st.integers(0, 40) | st.integers(0, 0xFFFF)] * 2)))
@example([(0, 0), (31, 7), (31, 7)])  # deltas that would encode as the terminator and as the escape byte
def test_line_number_compression_round_trips(rows):
    expected = [row for previous, row in pairwise([(0, 0), *rows]) if row != previous]
    assert [entry[:2] for entry in _decompress_line_numbers(_compress_line_numbers(rows))] == expected


def test_small_delta_is_encoded_in_one_byte():
    assert _compress_line_numbers([(0, 3), (4, 4), (34, 11)]) == bytes([3, 4 << 3 | 1, 30 << 3 | 7, 0])


def test_escape_byte_is_followed_by_variable_length_integers():
    rows = [(0, 95), (5, 94), (101, 1094), (101, 65535)]
    expected = "ff 00 be  ff 0a 01  ff c0 00 d0 1c  ff 00 f2 da 1c  00"
    assert _compress_line_numbers(rows) == bytes.fromhex(expected)

"""Descriptors and modified UTF-8."""

from hypothesis import example, given, settings
from hypothesis import strategies as st

from jvm.classfile.descriptors import format_method_name, get_class_names, parse_signature
from jvm.classfile.symbols import decode_symbol
from tests.support.constant_pool import ConstantPool

# A class's name may hold descriptor letters, and even parentheses.
_CLASSES = st.text("IJLV/()中", min_size=1).map("L{};".format)
TYPES = st.tuples(st.sampled_from(["", "[", "[["]), st.sampled_from("BCDFIJSZ") | _CLASSES).map("".join)


@settings(derandomize=True)
@given(st.lists(TYPES), TYPES | st.just("V"))
def test_descriptor_is_split_into_its_types(parameters, result):
    signature = parse_signature(f"({''.join(parameters)}){result}")
    assert (list(signature.parameters), signature.result) == (parameters, result)
    assert signature.parameter_slots == len(parameters) + parameters.count("J") + parameters.count("D")


def test_descriptors_are_formatted_for_messages():
    assert format_method_name("a.B", "size", "(J[[La/C;)[I") == "int[] a.B.size(long, a.C[][])"
    assert get_class_names("(J[[La/C;)LD;") == ["a/C", "D"]


@settings(derandomize=True)
@given(st.text())
@example("\0 é 中 😀")
@example("lone \udc00 halves \ud800")
def test_modified_utf8_is_decoded(text):
    pool = ConstantPool()
    pool.utf8(text)
    assert decode_symbol(pool.to_bytes()[5:]) == text  # after the pool's count, the tag and the length

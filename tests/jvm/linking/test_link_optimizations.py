"""The optimizations of linking: deferred rewriting, and entries without a frame."""

import pytest

from tests.support.in_process import get_loaded_class, run_in_process

SOURCE = """
public class Partly {
    static int count;
    static void called() { count++; }
    static void never() { count--; }
    public static void main(String[] args) { called(); }
}
"""


@pytest.mark.parametrize(
    ("options", "is_deferred"),
    [
        ({}, True),
        ({"defer_method_rewriting": False}, False),
        ({"verify": "none"}, False),
        ({"max_metaspace_size": 64 << 20}, False),
    ],
    ids=["deferred", "disabled", "unverified", "limited"],
)
def test_rewriting_is_deferred_only_where_it_cannot_fail(jdk, toolchain, options, is_deferred):
    with run_in_process(jdk, toolchain.compile_source(SOURCE), "Partly", tools=(), **options) as vm:
        klass = get_loaded_class(vm, "Partly")
        assert klass.get_method("called").is_rewritten
        assert klass.get_method("never").is_rewritten is not is_deferred
        assert bool(klass.get_method("never").struct.const_method) is not is_deferred


@pytest.mark.parametrize("is_enabled", [True, False])
def test_flag_selects_the_entry_of_a_getter(jdk, toolchain, is_enabled):
    source = "public record Point(int x) { public static void main(String[] args) { new Point(1).x(); } }"
    with run_in_process(
        jdk, toolchain.compile_source(source), "Point", tools=(), use_fast_accessor_methods=is_enabled
    ) as vm:
        getter = get_loaded_class(vm, "Point").get_method("x").struct
        assert getter.from_interpreted_entry == vm.interpreter.get_address(
            "getter_int" if is_enabled else "zerolocals"
        )

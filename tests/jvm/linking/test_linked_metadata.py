"""Field offsets, cache entries and rewritten code have the values that HotSpot 17 shows."""

from typing import NamedTuple

import pytest

from templates.bytecodes import Op, iterate_instruction_starts
from templates.layouts.metadata import ClassState, Tag
from tests.support.in_process import get_loaded_class, run_in_process

SOURCE = """
public class Shapes {
    static class Mixed {
        boolean z; byte b; char c; short s; int i; Object first; float f; long j; double d; Object second;
        static byte sb; static int si; static Object so; static long sj;
    }
    static class Base { long wide; byte narrow; }
    static class Derived extends Base { short filler; int trailing; }

    interface Sized { int size(); default int twice() { return 2 * size(); } }
    static abstract class Partial implements Sized { void own() {} final void fixed() {} }
    static class Whole extends Partial { public int size() { return 1; } void own() {} }

    static int counter = 7;
    long unused;
    volatile int count;
    final char letter = "x".charAt(0);

    static final int[] TABLE = {counter};
    static int first = TABLE[0] + Counter.late;
    static int second = first;

    static class Counter {
        static int late;
        static final Object CONSTANT = new Object();
        final int length = "x".length();
        int neverWritten;
    }

    int get() { return count; }
    static int add(int a, int b, int c, int d, int e, int f) { return e + f; }
    static int four(int n) { return switch (n) { case 1, 100, 1000, 10000 -> 1; default -> 0; }; }
    static int five(int n) { return switch (n) { case 1, 100, 1000, 10000, 100000 -> 1; default -> 0; }; }

    public static void main(String[] args) {
        new Mixed();
        new Derived();
        Shapes shapes = new Shapes();
        for (int round = 0; round < 3; round++) {
            shapes.count = shapes.get() + add(0, 0, 0, 0, 1, 2) + counter;
        }
        Counter last = new Counter();
        Object constant = Counter.CONSTANT;
        int sum = last.neverWritten + last.length + Counter.late + first + TABLE[0];
        Partial partial = new Whole();
        partial.own();
        partial.fixed();
        ((Sized) partial).size();
    }
}
"""


class Step(NamedTuple):
    method: str
    bci: int
    code: bytes
    entries: dict  # the four words of each cache entry, by the member's name


def read_cache_entries(klass):
    entries = {}
    for entry in (each.struct for each in klass.cache.iterate_entries()):
        entries[klass.file.constants.get_member(entry.pool_index).name] = (
            entry.indices,
            entry.f1,
            entry.f2,
            entry.flags,
        )
    return entries


@pytest.fixture(scope="module")
def recorded_run(jdk, toolchain):
    steps = []

    def record_step(frame):
        method = frame.method
        if method.holder.name == "Shapes":
            code = bytes(method.const_method.bytecodes)
            steps.append(Step(method.name, frame.bci, code, read_cache_entries(method.holder)))

    with run_in_process(jdk, toolchain.compile_source(SOURCE), "Shapes", record_step) as vm:
        yield vm, steps


@pytest.fixture
def klass(recorded_run):
    return lambda name="": get_loaded_class(recorded_run[0], f"Shapes${name}" if name else "Shapes")


@pytest.fixture
def steps(recorded_run):
    return recorded_run[1]


def get_offsets(klass, static=False):
    return {field.name: field.offset for field in klass.fields.values() if field.is_static == static}


def test_fields_are_ordered_by_decreasing_size_with_references_last(klass):
    primitives = {"i": 12, "j": 16, "d": 24, "f": 32, "c": 36, "s": 38, "z": 40, "b": 41}
    assert get_offsets(klass("Mixed")) == primitives | {"first": 44, "second": 48}
    assert klass("Mixed").instance_size == 56


def test_a_subclass_fills_the_holes_of_its_superclass(klass):
    assert get_offsets(klass("Base")) == {"narrow": 12, "wide": 16}
    assert get_offsets(klass("Derived")) == {"filler": 14, "trailing": 24}


def test_statics_follow_the_mirror_with_references_first(klass):
    start = klass().universe.load_boot_class("java/lang/Class").instance_size
    assert get_offsets(klass("Mixed"), True) == {
        "so": start,
        "sj": start + 8,
        "si": start + 16,
        "sb": start + 20,
    }


def test_an_unresolved_entry_holds_only_its_pool_index(klass, steps):
    constants = klass().file.constants
    for name, (indices, *other_words) in steps[0].entries.items():
        assert (constants.get_member(indices).name, other_words) == (name, [0, 0, 0])
    assert klass().cache.rewriter.entry_maps["cache"] == sorted(klass().cache.rewriter.entry_maps["cache"])


def test_resolved_field_entry_matches_hotspot(klass, steps):
    before, after = steps[0].entries, steps[-1].entries
    assert after["count"] == (0xB5B4_0000 | before["count"][0], klass().address, 12, 0x4420_0002)
    assert after["letter"][2:] == (24, 0x2440_0003)


@pytest.mark.parametrize(
    ("name", "bytecodes"),
    [
        ("neverWritten", 0xB5B4),  # only read
        ("late", 0xB3B2),
        ("counter", 0xB3B2),  # written in <clinit>, and read afterwards
        ("first", 0xB3B2),  # read in <clinit> too, so the template completes the entry
        ("TABLE", 0x00B2),
        ("letter", 0xB5B4),  # final, and only written
        ("length", 0x00B4),  # final, and only read
        ("CONSTANT", 0x00B2),
    ],
)
def test_a_field_is_resolved_for_get_and_put_unless_a_final_one_is_read(klass, name, bytecodes):
    cache, constants = klass().cache, klass().file.constants
    (entry,) = [
        entry.struct
        for entry in cache.iterate_entries()
        if constants.tags[entry.pool_index] == Tag.FIELDREF
        and constants.get_member(entry.pool_index).name == name
    ]
    assert entry.indices >> 16 == bytecodes


def test_resolved_method_entries_match_hotspot(klass, steps):
    def get_entry_words(name):
        indices, *other_words = steps[-1].entries[name]
        return indices >> 16, *other_words

    assert get_entry_words("add") == (0x00B8, klass().get_method("add").address, 0, 0x4000_0006)
    assert get_entry_words("own") == (0xB600, 0, klass("Partial").get_method("own").vtable_index, 0x9000_0001)
    assert get_entry_words("fixed") == (0xB600, 0, klass("Partial").get_method("fixed").address, 0x9050_0001)
    assert get_entry_words("size") == (
        0x00B9,
        klass("Sized").address,
        klass("Sized").get_method("size").address,
        0x4000_0001,
    )


def test_a_static_stays_unresolved_while_its_class_is_initialized(klass, steps):
    indices, f1, f2, flags = [step for step in steps if step.method == "<clinit>"][-1].entries["counter"]
    assert indices >> 16 & 0xFFFF == 0
    assert (f1, f2, flags) == (klass().address, klass().get_field("counter").offset, 0x4400_0000)
    assert steps[-1].entries["counter"][0] >> 16 & 0xFF == Op.GETSTATIC
    assert klass().struct.init_state == ClassState.FULLY_INITIALIZED == 4


def test_the_rewriter_makes_operands_little_endian_cache_indexes(klass, steps):
    original = klass().get_method("get").code.bytecodes
    index = klass().cache.rewriter.entry_maps["cache"].index(int.from_bytes(original[2:4], "big"))
    assert next(step.code for step in steps if step.method == "get") == bytes([42, 180, index, 0, 172])


def test_the_rewriter_chooses_internal_bytecodes(klass):
    def read_opcodes(method):
        code = bytes(method.const_method.bytecodes)
        return [code[bci] for bci in iterate_instruction_starts(method.code.bytecodes)]

    assert read_opcodes(klass().get_method("four"))[1] == 228
    assert read_opcodes(klass().get_method("five"))[1] == 229
    assert 230 in read_opcodes(klass().get_method("<init>"))
    assert read_opcodes(klass().super.get_method("<init>")) == [232]


def test_pairs_are_fused_on_their_second_run(steps):
    def read_opcodes_at_entry(method, *positions):
        return [[step.code[bci] for bci in positions] for step in steps if step[:2] == (method, 0)]

    assert read_opcodes_at_entry("get", 0, 1) == [[42, 180], [42, 208], [221, 208]]
    assert read_opcodes_at_entry("add", 0, 2) == [[21, 21], [21, 224], [225, 224]]


def test_vtable_and_itable_layout_matches_hotspot(klass):
    whole, partial, sized = klass("Whole"), klass("Partial"), klass("Sized")
    universe, struct = whole.universe, whole.struct

    def read_methods(address, count):
        return [universe.method_at[word] for word in universe.memory.u64[address >> 3 :][:count].tolist()]

    def read_vtable(klass):
        return read_methods(klass.struct.itable - 8 * klass.struct.vtable_length, klass.struct.vtable_length)

    assert universe.load_boot_class("java/lang/Object").struct.vtable_length == 5
    assert read_vtable(partial)[5:] == [
        partial.get_method("own"),
        sized.get_method("size"),
        sized.get_method("twice"),
    ]
    override = whole.get_method("own")  # package-private, so it gets a slot of its own too
    assert read_vtable(whole)[5:] == [override, whole.get_method("size"), sized.get_method("twice"), override]
    interface, offset, end = universe.memory.u64[struct.itable >> 3 :][:3].tolist()
    assert (interface, end) == (sized.address, 0)
    assert read_methods(whole.address + offset, 2) == [whole.get_method("size"), sized.get_method("twice")]
    indexed = (
        partial.get_method("own"),
        partial.get_method("fixed"),
        sized.get_method("size"),
        sized.get_method("twice"),
    )
    assert [method.struct.vtable_index for method in indexed] == [5, -2, -10, -11]


@pytest.mark.parametrize(
    ("name", "klass_id", "reference_type"),
    [
        ("java/lang/Object", 0, 0),
        ("java/lang/ref/Reference", 0, 1),
        ("java/lang/ref/SoftReference", 1, 2),
        ("java/lang/ref/WeakReference", 1, 3),
        ("java/lang/ref/Finalizer", 1, 4),
        ("java/lang/ref/PhantomReference", 1, 5),
        ("java/lang/Class", 2, 0),
        ("[I", 4, 0),
        ("[Ljava/lang/Object;", 5, 0),
    ],
)
def test_klass_ids_and_reference_types_match_hotspot(klass, name, klass_id, reference_type):
    universe = klass().universe
    struct = universe.upcalls.load_class(name, universe.boot_loader).struct
    assert (struct.kind, struct.reference_type) == (klass_id, reference_type)

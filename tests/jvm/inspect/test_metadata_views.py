"""The metadata views, at each step of a class's life cycle and after the program has run."""

import re
from collections import defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asm.listing_text import format_plain_text
from jvm.inspect import metadata as views
from jvm.jdk.launcher import launch
from jvm.options import Program
from jvm.runtime.events import Step
from templates.bytecodes import Op
from templates.entry_formats.format import EntryKind
from tests.support.in_process import create_test_vm, get_loaded_class

SOURCE = r"""
import java.util.*;

public class Sample implements Comparable<Sample> {
    static Object text = "a\033[2J\u20ac", box = 42L, numbers = new double[] {1.5, 1e10}, unit = Thread.State.NEW;
    static Object nested = new Object[][] {{text}, null}, mirror = int.class, big = new int[1000];
    static Sample instance = new Sample();
    static int hash = instance.hashCode();
    volatile int count = 7;
    byte small;

    public int compareTo(Sample other) { return count; }
    public String toString() { return "Sample" + count; }

    static <T> int sum(List<T> list, int a, int b, int c, int d, int e) throws Exception {
        try { return d + e; } catch (RuntimeException error) { return 0; }
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 4; i++) sum(null, instance.compareTo(instance), 2, 3, 4, 5);
        instance.toString();
        System.gc();
        mirror = new Object[] {mirror};
        synchronized (instance) { Class.forName("Locked"); }
    }
}
class Locked {}
"""
KLASS_VIEWS = (
    *(views.klass_view, views.mirror_view, views.field_layout_view, views.vtable_view, views.itable_view),
    *(views.pool_view, views.cpcache_view),
)


def render_text(rows):
    return re.sub(" +", " ", format_plain_text(rows))


def render_all_views(klass):
    methods = [
        view(method)
        for method in klass.methods.values()
        for view in (views.method_view, views.bytecodes_view)
    ]
    return "".join(map(render_text, [view(klass) for view in KLASS_VIEWS] + methods))


def get_allocation_state(vm):
    tops = vm.metaspace.top, vm.globals.eden_top, vm.handles.top, vm.weak_handles.top
    return tops, list(vm.handles.free_slots), len(vm.klass_at)


def get_static_address(klass, name):
    return klass.get_static(name).address


@pytest.fixture(scope="module")
def finished_run(jdk, toolchain):
    """Run Sample, and return the VM, the class, and the text of the views that was captured during the run."""
    snapshots = defaultdict(str)

    def capture_views(event):
        if event.klass and event.name in ("Sample", "java.lang.Void") and event.has_ended:
            initial_state = get_allocation_state(vm)
            snapshots[event.name, event.step] += render_all_views(event.klass)
            snapshots["changes"] += event.step.value if get_allocation_state(vm) != initial_state else ""
        if event.name == "Locked" and event.completes(Step.DEFINE):
            snapshots["locked"] = render_text(
                views.object_view(vm, get_static_address(get_loaded_class(vm, "Sample"), "instance"))
            )
            snapshots["heap"] = render_text(views.heap_view(vm))

    with create_test_vm(jdk, toolchain.compile_source(SOURCE, "-g", "-parameters"), use_compiler=False) as vm:
        vm.events.listeners.append(capture_views)
        assert launch(vm, Program("Sample")) == 0
        yield vm, get_loaded_class(vm, "Sample"), snapshots


def test_views_do_not_change_vm_state(finished_run):
    vm, _, snapshots = finished_run
    initial_state = get_allocation_state(vm)
    output = "".join(
        render_all_views(get_loaded_class(vm, f"java/lang/{name}"))
        for name in ("Thread", "invoke/MethodHandle")
    )
    assert "It has no ConstMethod yet" in output
    assert (get_allocation_state(vm), snapshots["changes"]) == (initial_state, "")


def test_views_show_partially_built_class(finished_run):
    snapshots = finished_run[2]
    assert "Sample has no Klass yet" in snapshots["Sample", Step.PARSE]
    parsed, linked = snapshots["Sample", Step.FILL_KLASS], snapshots["Sample", Step.LINK]
    for expected_text in (
        "init_state 0 allocated",
        "has no mirror yet",
        "i2i_entry 0 set by linking",
        "ConstMethod at",
    ):
        assert expected_text in parsed
    assert "init_state 2 linked" in linked
    assert "resolved for" not in linked
    assert "resolved for putstatic during <clinit>" in snapshots["Sample", Step.RUN_CLINIT]


def test_method_view_shows_all_inline_tables(finished_run):
    output = render_text(views.method_view(finished_run[1].get_method("sum")))
    *parts, total = map(int, re.findall(r"\d+", re.search(r"Size: (.*) bytes =", output)[1]))
    assert sum(parts) == total
    for expected_text in (
        "local_variable_table 86 bytes",
        "slot 0 bci 0 to 10 list Ljava/util/List<TT;>;",
        "exception_table 10 bytes\n bci 0 to 5 handler 6 java/lang/RuntimeException",
        "checked_exceptions 4 bytes\n java/lang/Exception",
        "method_parameters 26 bytes\n list\n a\n",
        "generic_signature 2 bytes\n <T:Ljava/lang/Object;>",
        "bci 0 line 16",
    ):
        assert expected_text in output


def test_bytecodes_view_shows_original_linked_and_patched_forms(finished_run):
    klass = finished_run[1]
    getter = klass.get_method("compareTo", "(LSample;")
    assert re.search(
        r" 0 file 2a aload_0\n now dd fast_iaccess_0 \[1\]\n"
        r" 1 file b4 00 07 getfield #7 Sample.count:I\n linked b4 01 00 getfield \[1\]\n now d0 01 00 fast_igetfield",
        render_text(views.bytecodes_view(getter)),
    )
    assert views.format_bytecode(getter, 0) == "fast_iaccess_0 [1] Sample.count:I"
    assert views.format_bytecode(klass.get_method("sum"), 0) == "fast_iload2 4, 5"
    assert views.format_bytecode(getter, 2) == "no instruction starts at bci 2"
    last_index = klass.cache.struct.length - 1
    assert views.format_bytecode(klass.get_method("toString"), 4).startswith(
        f"invokedynamic [{last_index}] makeConcat"
    )


def test_views_show_cache_entries_vtable_and_itable(finished_run):
    klass = finished_run[1]
    output = render_all_views(klass)
    assert views.describe_entry(klass, klass.cache.get_entry(EntryKind.FIELD, 1)) == "Sample.count, offset 12"
    for pattern in (
        r"indices 0xb5b40007 #7, resolved for getfield and putfield",
        r"flags 0x44200009 itos, is_field_entry, is_volatile, field_index 9",
        r"appendix in reference \[\d\]",
        r"Sample.toString\(\)Ljava/lang/String; overrides java.lang.Object's",
        r"java.lang.Comparable 1 method at \+(\d+)\n 0 \+\1 0x\w+ Sample.compareTo\(Ljava/lang/Object;\)I",
        r"16 1 byte small\n 17 7 padding",
    ):
        assert re.search(pattern, output), pattern
    assert output.replace("\n", "").isprintable()


def test_objects_are_described_in_java_notation(finished_run):
    vm, klass, snapshots = finished_run
    expected = {
        "text": r'"a\u001b[2J€"',
        "box": "Long 42",
        "numbers": "double[2] {1.5, 1.0E10}",
        "unit": "java.lang.Thread$State.NEW",
        "nested": "java.lang.Object[2][] {java.lang.Object[1], null}",
        "mirror": "java.lang.Object[1] {mirror of int}",
        "big": "int[1000] {0, 0, 0, 0, 0, 0, ...}",
    }
    assert {name: views.describe_object(vm, get_static_address(klass, name)) for name in expected} == expected
    assert re.search(
        rf"stack-locked at 0x\w+, age \d+, hash {klass.get_static('hash'):#x}\n", snapshots["locked"]
    )
    assert " 12 int count 7\n" in snapshots["locked"]
    assert re.search(r"1 full collection\n(.*\n)*Cards .*: [1-9]\d* of \d+ dirty", snapshots["heap"])


@settings(max_examples=300, derandomize=True)
@given(st.integers(-1, 1 << 64), st.integers(0, 1 << 20))
def test_views_accept_any_address(finished_run, arbitrary_address, offset):
    vm = finished_run[0]
    heap_addresses = [
        space.start + offset % (space.size + 16) for space in vm.collected_heap.list_used_regions()
    ]
    for address in (
        arbitrary_address,
        *heap_addresses,
        *(address & -8 for address in heap_addresses),
        vm.metaspace.top - 8 * offset,
    ):
        assert views.describe_object(vm, address).isprintable()
        assert views.describe_metadata(vm, address).isprintable()
        assert views.object_view(vm, address)


def test_every_opcode_has_help():
    help_texts = {op: render_text(views.opcode_help(op)) for op in Op}
    assert all(f"opcode {op.value} " in output and "JVMS 6.5 " in output for op, output in help_texts.items())
    assert "stack ..., char[], int -> ..., int" in help_texts[Op.CALOAD]
    assert "replaces aload_0" in help_texts[Op.FAST_IACCESS_0]
    for op, anchor in {
        Op.ICONST_M1: "iconst_i",
        Op.IFEQ: "if_cond",
        Op.IFNULL: "ifnull",
        Op.DCMPG: "dcmp_op",
    }.items():
        assert help_texts[op].endswith(f"#jvms-6.5.{anchor}\n")

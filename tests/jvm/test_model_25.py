"""Model 25's cache entries and frames: their bytes, and what the tools show. test_programs.py covers behavior."""

import re
import struct

import pytest

import hotplate
from asm.listing_text import format_plain_text
from asm.syntax import Syntax
from jvm.cli.dump import main as dump_main
from jvm.debugger.struct_fields import find_struct_field
from jvm.inspect.metadata import cpcache_view
from jvm.options import VmOptions, select_strategies
from jvm.runtime.events import Step
from jvm.template_checker.checker import check_templates
from jvm.web.trace.recorder import record_trace
from templates.bytecodes import Op
from templates.custom_templates import CustomTemplates
from templates.entry_formats.format import EntryKind
from templates.template_table import TEMPLATE_TABLE

STRATEGIES = {model: select_strategies(VmOptions(model=model)) for model in (17, 25)}
NAMES_OF_17 = re.compile(
    r"CacheEntry|\bf[12]\b|cache index|resolve_cache_and_index\b|load_field_cp_cache_entry"
)

SOURCE = """
public class Entries {
    interface Named {
        String getName();
        private int getSecret() { return 7; }
        default int reveal() { return getSecret(); }
    }

    static class Base implements Named {
        public String getName() { return "base"; }
        public int hashCode() { return 1; }
        final long getFixed(double unused) { return 5; }
    }

    static int counter = 1;
    volatile char letter = 'a';

    static int add(int left, long right) { return left; }

    static void work(Entries entries, Base base, Named named) {
        synchronized (entries) {
            counter = add(entries.letter, base.getFixed(0));
            base.getName();
            named.getName();
            named.hashCode();
            named.reveal();
        }
    }

    static void finish() {}

    public static void main(String[] args) {
        work(new Entries(), new Base(), new Base());
        Runnable runnable = () -> {};
        finish();
    }
}
"""


@pytest.fixture(scope="module")
def open_entries(toolchain):
    """A function that opens a session on Entries in model 25."""
    classes = toolchain.compile_source(SOURCE, "-g")
    options = "--jdk", toolchain.jdk.home, "--model", "25", "-cp", classes
    return lambda: hotplate.debug(*options, "Entries", record=False)


@pytest.fixture(scope="module")
def recorded_run(open_entries):
    """The session at `finish`, the snapshot after each instruction of `work`, and the view at each resolution."""
    resolution_views = []

    def record_resolution(event):
        if event.completes(Step.RESOLVE_ENTRY) and event.name == "Entries":
            resolution_views.append(format_plain_text(cpcache_view(event.klass, [event.detail])))

    with open_entries() as session:
        session.break_at("Entries.work")
        snapshots = [session.run()]
        session.vm.events.listeners.append(record_resolution)
        while snapshots[-1].frame.method != "Entries.main":
            snapshots.append(session.step_instruction())
        session.break_at("Entries.finish")
        session.resume()
        yield session, snapshots, resolution_views


@pytest.fixture
def session(recorded_run):
    return recorded_run[0]


def get_klass(session, name):
    (klass,) = session.names.find_klasses(name, None)
    return klass


def read_entry(session, format_, member_name, class_name=None):
    """Return the pool index of Entries's entry for `member_name`, and its bytes unpacked by `format_`."""
    klass = get_klass(session, "Entries")
    constants = klass.file.constants
    (entry,) = [
        entry
        for entry in klass.cache.iterate_entries()
        if (member := constants.get_member(entry.pool_index)).name == member_name
        and (class_name is None or constants.get_symbol(member.class_index) == class_name)
    ]
    assert struct.calcsize(format_) == entry.LAYOUT.SIZE
    return entry.pool_index, struct.unpack(format_, session.vm.memory.read(entry.address, entry.LAYOUT.SIZE))


# The formats follow resolvedFieldEntry.hpp, resolvedMethodEntry.hpp and resolvedIndyEntry.hpp.
FIELD_FORMAT, METHOD_FORMAT, INDY_FORMAT = "<QiHHBBBBI", "<QQHHBBBB", "<QHHHBB"


def test_field_entries_match_hotspot(session):
    klass = get_klass(session, "Entries")
    index, fields = read_entry(session, FIELD_FORMAT, "letter")
    assert fields == (klass.address, 12, 1, index, 2, 1, Op.GETFIELD, Op.PUTFIELD, 0)
    index, fields = read_entry(session, FIELD_FORMAT, "counter")
    offset = klass.get_field("counter").offset
    assert fields == (klass.address, offset, 0, index, 4, 0, Op.GETSTATIC, Op.PUTSTATIC, 0)


def test_method_entries_match_hotspot(session):
    entries, base, named = (get_klass(session, name) for name in ("Entries", "Entries$Base", "Entries$Named"))
    index, fields = read_entry(session, METHOD_FORMAT, "add")
    assert fields == (entries.get_method("add").address, 0, index, 3, 4, 0, Op.INVOKESTATIC, 0)
    index, fields = read_entry(session, METHOD_FORMAT, "getFixed")
    assert fields == (base.get_method("getFixed").address, 0, index, 3, 5, 0b11, 0, Op.INVOKEVIRTUAL)
    index, fields = read_entry(session, METHOD_FORMAT, "getName", "Entries$Base")
    assert fields == (0, base.get_method("getName").vtable_index, index, 1, 8, 0, 0, Op.INVOKEVIRTUAL)
    index, fields = read_entry(session, METHOD_FORMAT, "getName", "Entries$Named")
    assert fields == (
        named.get_method("getName").address,
        named.address,
        index,
        1,
        8,
        0,
        Op.INVOKEINTERFACE,
        0,
    )


def test_indy_entry_matches_hotspot(session):
    index, (adapter, appendix_index, *fields) = read_entry(session, INDY_FORMAT, "run")
    assert session.vm.method_at[adapter].name == "linkToTargetMethod"
    assert (
        "MethodHandle" in get_klass(session, "Entries").cache.resolved_references[appendix_index].klass.name
    )
    assert fields == [index, 1, 8, 0b10]


def test_rewriter_numbers_each_array_from_zero(session):
    klass = get_klass(session, "Entries")
    for kind, tags in ((EntryKind.FIELD, {9}), (EntryKind.METHOD, {10, 11}), (EntryKind.INDY, {18})):
        entries = klass.cache.iterate_entries(STRATEGIES[25].entries.ENTRY_TYPES[kind])
        expected = [index for index, tag in enumerate(klass.file.constants.tags) if tag in tags]
        assert [entry.pool_index for entry in entries] == expected
    assert bytes([Op.INVOKEDYNAMIC, 0, 0, 0, 0]) in bytes(klass.get_method("main").const_method.bytecodes)


def test_frame_slots_are_offsets_in_words(recorded_run):
    snapshot = next(each for each in recorded_run[1] if each.frame.method == "Entries.add")
    callee, caller = (
        {slot.name: int.from_bytes(slot.bits.to_bytes(8), signed=True) for slot in frame.fixed}
        for frame in snapshot.frames[:2]
    )
    assert (callee["locals"], callee["last_sp"], callee["monitor_block_top"]) == (4, 0, -9)
    assert (caller["monitor_block_top"], caller["last_sp"]) == (
        -11,
        -14,
    )  # a monitor, and three argument slots
    assert [slot.text for slot in snapshot.frame.locals if slot.type] == ["97", "5"]


def test_steps_explain_entries_with_the_names_of_25(recorded_run):
    snapshots = recorded_run[1]
    screens = "".join(str(hotplate.screen(snapshot)) for snapshot in snapshots)
    assert " model 25 --" in screens and "no object" not in screens
    assert not NAMES_OF_17.findall(screens)
    meanings = {register.meaning for snapshot in snapshots for register in snapshot.registers}
    assert meanings >= {
        "0, field index of Entries.letter:C",
        "field entry [0] of Entries",
        "12, offset of letter",
        "flags: is_volatile",
        "2 (ctos)",
        "5, vtable index",
        "-14 words from rbp",
    }
    r14_meanings = {each.register("r14").meaning for each in snapshots if each.position.is_at_entry}
    assert r14_meanings == {"address of local 0"}


def test_steps_report_the_selected_slot(recorded_run):
    notes = [note for snapshot in recorded_run[1] for note in snapshot.notes if note.startswith("Selected")]
    assert [note.partition("(")[0] for note in notes] == [
        "Selected slot 5 of the vtable of Entries$Base: Entries$Base.getName",
        "Selected slot 0 of Entries$Named's block in the itable of Entries$Base: Entries$Base.getName",
        "Selected slot 0 of the vtable of Entries$Base: Entries$Base.hashCode",
        "Selected slot 1 of Entries$Named's block in the itable of Entries$Base: Entries$Named.reveal",
    ]


def test_event_detail_selects_one_entry(recorded_run):
    headings = [re.findall(r"^(\w+ \[\d+\]) at", view, re.MULTILINE) for view in recorded_run[2]]
    assert ["method [1]"] in headings and all(len(each) == 1 for each in headings)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("cpcache Entries 0", ["field [0]", "method [0]", "indy [0]"]),
        ("cpcache method [1] 99", ["method [1]", "no method entry [99]"]),
        ("cpcache Entries indy", ["indy [0]"]),
    ],
)
def test_cpcache_selects_arrays_and_indexes(session, line, expected):
    assert re.findall(r"^\w[\w ]* \[\d+\]", str(hotplate.command(session, line)), re.MULTILINE) == expected


def test_dispatch_explains_a_direct_call(session):
    output = str(hotplate.command(session, "dispatch"))
    assert output.startswith("invokestatic at bci") and output.endswith("so the call uses no table.\n")


def test_each_model_has_only_its_own_structs():
    assert find_struct_field(STRATEGIES[25], "ResolvedMethodEntry", "table_index").offset == 8
    assert find_struct_field(STRATEGIES[25], "ConstantPoolCache", "resolved_references")
    for model, struct_name, field_name in (
        (25, "CacheEntry", "f1"),
        (25, "ConstantPoolCache", "entries"),
        (17, "ResolvedFieldEntry", "flags"),
        (17, "ConstantPoolCache", "resolved_field_entries"),
    ):
        assert find_struct_field(STRATEGIES[model], struct_name, field_name) is None


def test_trace_names_the_model_and_its_entries(open_entries):
    with open_entries() as session:
        trace = record_trace(session, "Entries", "bytecode", Syntax.ATT, 30)
    assert (trace["version"], trace["model"]) == (1, 25)
    assert {"ResolvedFieldEntry", "ResolvedMethodEntry"} <= set(trace["values"])
    assert "ResolvedFieldEntry.get_code" in trace["glossary"]["fields"]
    assert not NAMES_OF_17.findall(" ".join(trace["glossary"]["fields"]))


def test_checker_runs_templates_that_use_entries_and_frame_slots():
    ops = (Op.FAST_IGETFIELD, Op.FAST_LPUTFIELD, Op.FAST_IACCESS_0, Op.IRETURN, Op.LDC)
    templates = CustomTemplates({op: TEMPLATE_TABLE[op] for op in ops}, dict.fromkeys(ops, ""))
    results = list(check_templates(templates, 5, STRATEGIES[25]))
    assert [(bool(result.case_count), result.findings) for result in results] == [(True, [])] * len(ops)


@pytest.mark.parametrize("width", [80, 120])
def test_diff_aligns_phases_within_the_width(width, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(width))
    assert dump_main(["--diff", "17", "25", "getfield", "iadd"]) == 0
    _, getfield, iadd = capsys.readouterr().out.split("-" * width + "\n")
    assert max(map(len, getfield.splitlines())) <= width
    assert re.search(r"^ ;; load_field_cp_cache_entry *\|  ;; load_resolved_field_e", getfield, re.MULTILINE)
    assert re.search(r"^ +shr +\$0x1c,%eax.* <$", getfield, re.MULTILINE)
    assert not re.search(r" [|<>]( |$)", iadd, re.MULTILINE)

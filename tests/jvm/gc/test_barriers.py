"""The barriers: their shape, their explanations, and what is lost without each of them."""

import re
from pathlib import Path

import pytest

import hotplate
from jvm.cli import dump
from jvm.options import VmOptions, select_strategies
from jvm.template_checker.checker import check_templates
from jvm.template_checker.loader import load_templates
from tests.support.custom_templates import write_template_file

EXAMPLES = Path(__file__).parents[3] / "examples"
MARKING = "-XX:+UseG1GC -Xmx32m -XX:InitiatingHeapOccupancyPercent=0 -XX:G1ConcMarkStepSize=8k"
# The options of each case, its argument, and the statement that loses the object with the instruction for it.
OMITTED_BARRIERS = {
    "OmitCardMark": ("", "store", "box.item = new Item(42);", "store: putfield LostObject$Box.item"),
    "OmitG1PostBarrier": (
        MARKING,
        "store",
        "box.item = new Item(42);",
        "store: putfield LostObject$Box.item",
    ),
    "OmitG1PreBarrier": (
        MARKING,
        "overwrite",
        "boxes[i].item = null;",
        "store: putfield LostObject$Box.item",
    ),
    "OmitG1ReferentBarrier": (
        MARKING,
        "referent",
        "Item item = (Item) references[i].get();",
        "load: invokevirtual java.lang.ref.WeakReference.get",
    ),
}


@pytest.mark.slow_when(mode="-XX:CompileThresholdScaling=0.003")
@pytest.mark.parametrize("mode", ["-Xint", "-XX:CompileThresholdScaling=0.003"])
@pytest.mark.parametrize("flag", OMITTED_BARRIERS)
def test_verifier_names_the_object_lost_without_a_barrier(toolchain, fastest_cpu, flag, mode):
    options, scenario, statement, instruction = OMITTED_BARRIERS[flag]
    arguments = (
        "-Xmn2m",
        *options.split(),
        "-cp",
        toolchain.compile_directory(EXAMPLES),
        "LostObject",
        scenario,
    )
    outcome = toolchain.hotplate(fastest_cpu, f"-XX:+{flag}", mode, *arguments)
    line = [text.strip() for text in (EXAMPLES / "LostObject.java").read_text().splitlines()].index(
        statement
    ) + 1
    assert (outcome.stdout, outcome.exit_code) == ("", 134)
    assert (
        "slot: field LostObject$Box.item" in outcome.stderr
        and "lost object: LostObject$Item" in outcome.stderr
    )
    position = rf"lost by the {re.escape(instruction)} in LostObject.{scenario}, bci \d+, line {line}\n"
    assert re.search(position, outcome.stderr) and f"-XX:+{flag} left out" in outcome.stderr


@pytest.mark.parametrize("options", ["", MARKING], ids=["Serial", "G1"])
def test_nothing_is_lost_with_all_barriers(toolchain, fastest_cpu, options):
    arguments = "-Xmn2m", *options.split(), "-cp", toolchain.compile_directory(EXAMPLES), "LostObject"
    outcome = toolchain.hotplate(fastest_cpu, "-Xshare:off", "-XX:+VerifyAfterGC", *arguments)
    assert outcome == ("42\n8000\n8000\n", "", 0)


def test_putstatic_has_both_barriers_of_g1(capsys):
    dump.main(["-XX:+UseG1GC", "putstatic"])
    parts = (
        *("g1_write_barrier_pre", "marking active?", "previous value", "SATB queue", "store_heap_oop"),
        *(
            "g1_write_barrier_post",
            "same region?",
            "storing null?",
            "young card?",
            "lock addl",
            "dirty already?",
        ),
        *("dirty card queue", "::write_ref_field_pre_entry", "::write_ref_field_post_entry"),
    )
    assert re.search(".*".join(map(re.escape, parts)), capsys.readouterr().out, re.DOTALL)


def test_stepping_explains_each_branch_and_register(toolchain, fastest_cpu):
    classes = toolchain.compile_source("""
        public class Stores {
            static Object field = new int[0], garbage;
            static void store(Object value) { field = value; }
            public static void main(String[] args) {
                System.gc();
                for (int i = 0; i < 4500; i++) garbage = new byte[1000];
                store(new long[0]);
            }
        }""")
    options = *MARKING.split(), "-XX:G1ConcMarkStepSize=1", "-Xmn2m", "--cpu", fastest_cpu
    with hotplate.debug("--jdk", toolchain.jdk.home, *options, "-cp", classes, "Stores") as session:
        session.break_at("Stores.store")
        session.run()
        snapshots = [session.step_instruction()]
        while snapshots[-1].frame.bci < 4:
            snapshots.append(session.step_instruction())
    notes = "\n".join(note for snapshot in snapshots for note in snapshot.notes)
    decisions = (
        *("Concurrent marking is running", "goes on the SATB queue", "Wrote long[0]", "not in one region"),
        *("The new value is an object", "in an old or humongous region", "The fence", "The card is"),
    )
    assert re.search(".*".join(map(re.escape, decisions)), notes, re.DOTALL), notes
    meanings = "\n".join(snapshot.register(name).meaning for snapshot in snapshots for name in ("r10", "r11"))
    for text in ("int[0] {}, compressed", "index of the SATB queue", "region numbers differ", "the card for"):
        assert text in meanings


POP_OPERANDS = (
    "a.transition(ATOS, VTOS) ; a.mov(rbx, a.cache_entry().f2) ; "
    "a.pop(rcx) ; a.null_check(rcx) ; field = rcx + rbx ; "
)
RAW_STORE = "a.store_heap_oop(field, rax, Decorator.AS_RAW)"


@pytest.mark.parametrize("use_g1_gc", [False, True], ids=["Serial", "G1"])
def test_check_notices_a_missing_barrier(tmp_path, use_g1_gc):
    strategies = select_strategies(VmOptions(use_g1_gc=use_g1_gc))
    pre_barrier = ["pre-barrier"] if use_g1_gc else []
    for store, expected_kinds in {
        "a.do_oop_store(field, rax)": [],
        "a.store_tos(OBJECT, field) ; a.card_mark(rcx)": [],
        "a.store_heap_oop(field, rax)": ["card"],
        f"{RAW_STORE} ; a.card_mark(rcx)": pre_barrier,
    }.items():
        file = write_template_file(tmp_path, "Op.FAST_APUTFIELD", POP_OPERANDS + store)
        [result] = check_templates(load_templates([file], strategies), 5, strategies)
        assert [finding.kind for finding in result.findings] == expected_kinds, store

"""What the tools show of headers and locks is true in each layout and locking mode, and uses only its names."""

import re
from pathlib import Path

import pytest

import hotplate
from tests.support import process

ROOT = Path(__file__).parents[3]
COMPACT = "-XX:+UseCompactObjectHeaders"


@pytest.mark.parametrize(
    ("option", "state", "lock_word", "inflated_text"),
    [
        ("--model=17", "stack-locked", "displaced_header", "monitor at 0x"),
        ("--model=25", "fast-locked", "lock", "monitor at 0x"),
        (COMPACT, "fast-locked", "object_monitor_cache", "monitor in the ObjectMonitorTable"),
    ],
)
def test_debugger_follows_a_lock_through_its_states(
    toolchain, fastest_cpu, option, state, lock_word, inflated_text
):
    classes = toolchain.compile_directory(ROOT / "examples", "-g")
    with hotplate.debug("--cpu", fastest_cpu, option, "-cp", str(classes), "Locks") as session:
        session.break_at("Locks.main:monitorenter")
        session.break_at("Locks.java:14")
        session.run()
        steps = ""
        while "Wrote the mark word" not in steps and session.snapshot.frame.line == 11:
            steps += hotplate.command(session, "stepi")
        assert "mark word: unlocked, age 0, no hash" in steps
        assert re.search(rf"Wrote the mark word at 0x\w+: {state}", steps)

        view = hotplate.command(session, "print counter")
        assert state in view
        address = int(re.search(r"Locks at (0x\w+)", view)[1], 16)
        field_offset = 8 if option == COMPACT else 12
        assert "count in Locks" in hotplate.command(session, f"whatis {address + field_offset:#x}")
        assert re.findall(r"monitor\.(\w+)", hotplate.command(session, "frame")) == ["obj", lock_word]

        session.resume()
        assert inflated_text in hotplate.command(session, "print counter")


def test_listings_name_only_the_locking_mode_of_their_side():
    outcome = process.hotplate("dump", "--diff", "17", "25", COMPACT, "monitorenter", env={"COLUMNS": "200"})
    title = next(line for line in outcome.stdout.splitlines() if "model 17" in line)
    column = title.index("model 25")
    left = "\n".join(line[:column] for line in outcome.stdout.splitlines())
    right = "\n".join(line[column:] for line in outcome.stdout.splitlines())
    assert "displaced_header" in left and "LockStack" not in left
    assert "LockStack" in right and "ObjectMonitorTable" in right and "displaced_header" not in right


ARRAY_SOURCE = """
public class Main {
    public static void main(String[] args) {
        int[] numbers = {3, 5, 7};
        try {
            for (int i = 0; ; i++) System.out.println(numbers[i]);
        } catch (ArrayIndexOutOfBoundsException e) {
            System.out.println(e.getMessage());
        }
    }
}
"""


def test_custom_template_gets_the_offsets_of_compact_headers(toolchain, fastest_cpu):
    arguments = "-cp", toolchain.compile_source(ARRAY_SOURCE), "Main"
    template = ROOT / "exercises/solutions/3_iaload.py"
    outcome = toolchain.hotplate(fastest_cpu, COMPACT, "--template", template, *arguments)
    process.assert_same(outcome, toolchain.java(*arguments))


def test_custom_template_that_reads_the_klass_word_is_refused_with_compact_headers(
    toolchain, fastest_cpu, tmp_path
):
    template = tmp_path / "klass.py"
    template.write_text(
        "from hotplate.templates import *\n"
        "@template(Op.ARRAYLENGTH)\n"
        "def arraylength(a):\n"
        "    a.transition(ATOS, ITOS)\n"
        "    a.mov(ecx, Oop(rax).klass)\n"
    )
    outcome = toolchain.hotplate(fastest_cpu, COMPACT, "--template", template, "-version")
    assert "klass.py:5" in outcome.stderr and "use a.load_klass" in outcome.stderr

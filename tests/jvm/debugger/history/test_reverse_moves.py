"""Where the reverse steps, `reverse_resume`, `back` and `find_origin` stop."""

import re

import pytest

import hotplate
from hotplate import DebuggerError


def find_instruction(session, template, index):
    """Return the address of the instruction `index` of `template`."""
    return re.findall(r"(0x[0-9a-f]{8}):", hotplate.command(session, f"disas {template}"))[index]


@pytest.mark.slow_when(cpu="unicorn")
def test_reverse_steps_undo_forward_steps(open_past, cpu):
    session = open_past("steps()", cpu=cpu)
    session.break_at("Past.steps")
    session.run()
    session.delete()
    for step, reverse_step, count in (
        (session.step_line, session.reverse_step_line, 7),
        (session.step_bytecode, session.reverse_step_bytecode, 4),
        (session.step_instruction, session.reverse_step_instruction, 12),
    ):
        stops = [session.snapshot, *(step() for _ in range(count))]
        end = session.get_moment()
        for expected in reversed(stops[:-1]):
            snapshot = reverse_step()
            assert (snapshot.frames, snapshot.position.rip) == (expected.frames, expected.position.rip)
            assert snapshot.frames[-1].id == expected.frames[-1].id
        session.goto(end)


def test_going_back_unresolves_entries_and_undoes_rewriting(open_past):
    session = open_past("steps()")
    session.break_at("Past.steps:putfield")
    before = session.run()
    cache = hotplate.command(session, "cpcache Past")
    session.step_line()
    assert (
        "fast_iputfield" in hotplate.command(session, "bytecodes")
        and hotplate.command(session, "cpcache Past") != cache
    )
    assert session.back().frames == before.frames
    assert "fast_iputfield" not in hotplate.command(session, "bytecodes")
    assert hotplate.command(session, "cpcache Past") == cache

    lines = [session.reverse_step_line(over_calls=True).frame for _ in range(5)]
    assert {frame.method for frame in lines} == {"Past.steps"}
    assert [frame.line - before.frame.line for frame in lines] == [0, -1, -4, -3, -4]

    square = session.break_at("Past.square", condition="n == 1")
    assert session.reverse_resume().events == (hotplate.BreakpointHit(square.number),)
    assert session.reverse_finish().frame.bytecode.mnemonic == "invokestatic"
    linked = session.break_at("linked Past")
    assert session.reverse_resume().events == (hotplate.MilestoneReached(linked.number, "Past", "linked"),)
    assert session.reverse_resume().events == (hotplate.StartReached(),)
    with pytest.raises(DebuggerError, match="no bytecode in scope has run"):
        session.reverse_step_bytecode()
    for line in ("goto", "goto 1:2", "origin", "origin 1 + 1", "reverse-step 0", "reverse-finish"):
        with pytest.raises(DebuggerError):
            hotplate.command(session, line)

    # From the end, and at an address breakpoint, whose moment only a replay can find.
    session.delete()
    assert session.resume().exit_status == 0
    assert session.reverse_step_bytecode().frame.bytecode.mnemonic == "return"
    session.break_at(f"*{find_instruction(session, 'imul', 2)}")
    assert session.reverse_resume().frame.local("n").text == "2"
    assert session.reverse_resume().frame.local("n").text == "1"
    hit = session.resume()
    session.reverse_step_instruction()
    assert session.step_instruction().position == hit.position._replace(
        entry_state=session.snapshot.position.entry_state
    )


@pytest.mark.slow_when(cpu="unicorn")
@pytest.mark.slow_when(collector="G1")
@pytest.mark.parametrize("collector", ["Serial", "G1"])
def test_origin_finds_the_last_write_of_each_kind_of_variable(open_past, cpu, collector, find_past_line):
    session = open_past("origins()", f"-XX:+Use{collector}GC", cpu=cpu)
    session.break_at("Past.pause")
    session.run()
    stop = session.reverse_finish()
    present, bad = session.get_moment(), session.evaluate_variable("bad")
    assert len(session.get_history_status().collection_ticks) > 3
    for expression, line, mnemonic, old_value, new_value in (
        ("bad.price", find_past_line("bad price"), "putfield", 123, -1),
        ("total", find_past_line("same value"), "putstatic", 5, 5),
        ("numbers[2]", find_past_line("copy"), "invokestatic", 3, 8),
        ("numbers[0]", find_past_line("copy") - 1, "iastore", 0, 1),
        ("argument", find_past_line("call"), "invokestatic", None, 41),
        ("local", stop.frame.line - 2, "istore", None, 42),
    ):
        snapshot = session.find_origin(expression)
        (event,) = snapshot.events
        assert (snapshot.frame.line, snapshot.frame.bytecode.mnemonic) == (line, mnemonic), expression
        assert (event.old_value and event.old_value.value, event.new_value.value) == (old_value, new_value)
        if expression == "bad.price":  # the object keeps its id at its earlier address
            assert (
                session.get_object(bad.object_id).text
                == session.evaluate_variable("items[123]").text
                != bad.text
            )
        session.goto(present)
    with pytest.raises(DebuggerError, match="nothing has written untouched"):
        session.find_origin("untouched.stamp")

    session.watch("bad.price")
    assert [session.reverse_resume().events[0].new_value.value for _ in range(2)] == [-1, 123]
    assert session.resume().events[0].new_value.value == -1

"""Steps of every size, and the contents of their snapshots."""

import threading

import pytest

import hotplate


def list_operands(snapshot):
    return [(slot.type, slot.text) for slot in snapshot.frame.operands]


def step_until(session, predicate):
    for _ in range(300):
        if predicate(snapshot := session.step_instruction()):
            return snapshot
    pytest.fail("the predicate did not hold within 300 instructions")


def test_line_steps_and_finish_stop_at_expected_lines(open_session, find_line):
    session = open_session()
    first = session.run()
    assert (first.frame.location, first.frame.line) == ("Tour.main@0", find_line("first line"))
    assert first.frame.source[first.frame.line - 1].endswith("// first line")
    assert [session.step_line().frame.local("n").text for _ in range(3)] == ["4", "3", "2"]
    returned = session.finish()
    assert (len(returned.frames), returned.notes[0]) == (3, "Tour.fib returned 1.")
    assert len(session.step_line(over_calls=True).frames) == 2  # over fib(1), and out
    assert session.finish().frame.method == "Tour.main"
    assert session.step_line(over_calls=True).frame.line == find_line("second line")
    after = session.step_line(over_calls=True)
    assert (after.frame.line, after.frame.local("sum").text) == (find_line("second line") + 1, "123")
    assert first.frame.local("sum") is None  # a snapshot does not change
    assert session.finish().exit_status == 0
    with pytest.raises(hotplate.DebuggerError, match="has ended"):
        session.step_bytecode()
    assert session.run().frames == first.frames


def test_slots_show_values_of_every_type(open_session, cpu):
    session = open_session("--cpu", cpu, call="""Tour.mix(1099511627776L, 0.5f, true, 'x', "a\\n", {1, 2})""")
    assert [
        (slot.index, slot.type, slot.name, slot.text) for slot in session.run().frame.locals if slot.type
    ] == [
        (0, "long", "big", "1099511627776"),
        (2, "float", "small", "0.5"),
        (3, "boolean", "flag", "true"),
        (4, "char", "letter", "'x'"),
        (5, "java.lang.String", "text", '"a\\n"'),
        (6, "int[]", "numbers", "int[2] {1, 2}"),
    ]
    assert list_operands(session.step_bytecode()) == [("long", "1099511627776")]
    snapshot = session.step_bytecode(2)
    assert list_operands(snapshot) == [("float", "1.0995116E12"), ("float", "0.5")]
    assert [slot.name for slot in snapshot.frame.operands] == ["", "xmm0"]
    assert (snapshot.position.codelet.name, snapshot.position.entry_state) == ("fadd", "ftos")
    assert "= 1.0995116279E12" in session.resume().reason


def test_instruction_steps_describe_putfield(open_session, cpu):
    session = open_session("--cpu", cpu, call="Tour.fields()")
    session.break_at("Tour.fields:putfield")
    session.run()
    session.delete()
    assert step_until(session, lambda snapshot: snapshot.notes).notes[0].startswith("Saved r13 in the frame")
    resolved = step_until(session, lambda snapshot: snapshot.notes)
    assert resolved.position.codelet.name == "putfield"
    assert "resolve_from_cache resolved #" in resolved.notes[0]
    assert resolved.notes[0].endswith("to Tour$Square.side, offset 12.")
    assert "last Java frame" in resolved.notes[1] and "pending_exception is null" in resolved.notes[2]
    stored = step_until(session, lambda snapshot: snapshot.notes)
    assert stored.notes[0].startswith("Wrote 0 to side in Tour$Square@")
    assert stored.register("rbx").meaning == "12, offset of side"
    assert stored.register("rcx").meaning.startswith("Tour$Square@")
    assert list_operands(stored) == []
    assert "rewrote putfield at bci" in session.step_instruction().notes[0]


@pytest.mark.slow_when(cpu="host")
def test_every_instruction_agrees_with_its_bytecode(open_session, cpu, expected_output, capfd):
    """Both levels of trace see the same bytecodes, and no step shows an invalid reference."""
    session = open_session("--cpu", cpu)
    by_instruction = []
    for snapshot in session.trace("x86"):
        assert "no object" not in (text := hotplate.screen(snapshot, session.history[-2])), text
        assert len(text.splitlines()) <= 38 and max(map(len, text.splitlines())) <= 100, text
        if snapshot.position and snapshot.position.is_at_entry:
            by_instruction.append(snapshot.frame)
    session.run()
    by_bytecode = [
        session.snapshot.frame,
        *(snapshot.frame for snapshot in session.trace() if snapshot.frame),
    ]
    assert len(by_bytecode) > 300
    assert by_instruction == by_bytecode
    assert capfd.readouterr().out == expected_output * 2


def test_steps_skip_library_unless_it_is_in_scope(open_session, find_line):
    session = open_session(call="Tour.callbacks()")
    session.run()
    assert any(
        slot.text == "mirror of Tour" for slot in session.snapshot.frame.fixed if slot.name == "monitor.obj"
    )
    callback = session.step_line()
    assert callback.frame.method == "Tour.lambda$callbacks$0"
    assert callback.frames[2].is_library
    session.show_only("*")
    assert session.step_bytecode(3).frame.method == "java.lang.Integer.intValue"


def test_dead_local_is_not_dereferenced(open_session, find_line):
    session = open_session(call="Tour.garbage()")
    session.break_at(f"Tour.java:{find_line('after the collection')}")
    frame = session.run().frame
    assert frame.local("live").text == "int[1] {4}"
    assert frame.local("dead").text.startswith("(dead")
    with pytest.raises(hotplate.DebuggerError, match="dead"):
        session.evaluate("dead.value")


@pytest.mark.parametrize(
    ("method", "reason"), [("spin", "Interrupted"), ("sleep", "Interrupted while every thread waits")]
)
def test_interrupt_stops_nonterminating_program(open_session, method, reason):
    session = open_session(call=f"Tour.{method}()")
    session.run()
    for _ in range(2):
        threading.Timer(0.3, session.interrupt).start()
        snapshot = session.resume()
        assert snapshot.reason.startswith(reason[:11]) and snapshot.frames[-1].method == f"Tour.{method}"
    assert snapshot.reason == reason
    assert snapshot.events == (hotplate.Interrupted(is_idle=method == "sleep"),)


def test_flags_at_a_bytecode_do_not_depend_on_how_it_was_reached(open_session, cpu):
    def read_flags(snapshot):
        return snapshot.frame.bci, snapshot.register("rflags")

    session = open_session("--cpu", cpu, call="Tour.pairs(1, 2, 3, 4, -5, 6)")
    session.run()
    by_instruction = [step_until(session, lambda s: s.position.is_at_entry) for _ in range(14)]
    assert len({snapshot.register("rflags").bits for snapshot in by_instruction}) > 1
    session.run()
    assert [read_flags(session.step_bytecode()) for _ in range(14)] == list(map(read_flags, by_instruction))
    for snapshot in by_instruction:
        session.break_at(snapshot.frame.location)
    by_breakpoint = [session.run(), *(session.resume() for _ in range(13))]
    assert list(map(read_flags, by_breakpoint)) == list(map(read_flags, by_instruction))

"""Conditions, counts, until, displays and assignments, through the prompt's commands."""

import pickle
import re
from pathlib import Path

import pytest

import hotplate
from hotplate import command

LINES = (Path(__file__).parent / "values" / "Values.java").read_text(encoding="utf-8").splitlines()


def find_location(comment):
    return f"Values.java:{next(n for n, text in enumerate(LINES, 1) if text.endswith(f'// {comment}'))}"


def read_int(session, name):
    return session.evaluate_variable(name).value


def test_conditions_counts_and_displays_select_the_stops(debug_values, cpu):
    body = find_location("loop body")
    with debug_values("loop()", "--cpu", cpu) as session:
        assert (
            command(session, f"break {body} if i % 10 == 3 && sum > 5")
            == f"Breakpoint 1: {body} if i % 10 == 3 && sum > 5\n"
        )
        command(session, "display sum * 2")
        assert "1: sum * 2 = 156\n" in command(session, "run")
        command(session, "continue 2")
        assert read_int(session, "i") == 33
        command(session, "ignore 1 1")
        command(session, f"tbreak {body} if i == 45")
        assert session.resume().events == (hotplate.BreakpointHit(2),)
        assert [(each.number, each.hits) for each in pickle.loads(pickle.dumps(session.breakpoints))] == [
            (1, 4)
        ]

        command(session, "condition 1 100 / (50 - i) < 0")
        assert isinstance(session.resume().events[1], hotplate.ConditionFailed)
        assert read_int(session, "i") == 50
        command(session, "condition 1")
        assert session.resume().displays[0].variable.value == 2550
        session.delete()
        command(session, "until")
        command(session, "until")
        assert f"Values.java:{session.snapshot.frame.line}" == find_location("after the loop")
        command(session, "undisplay 1")
        assert not session.snapshot.displays


def test_until_skips_recursive_calls_and_stops_at_a_return(debug_values, fastest_cpu):
    with debug_values("recurseTwice()", "--cpu", fastest_cpu) as session:
        session.break_at("Values.recurse", is_temporary=True)
        first = session.run().frame
        assert session.run_until("Values.recurse:lreturn").frame.id == first.id
        assert session.run_until("Values.loop").frame.method == "Values.recurseTwice"


REJECTED_ASSIGNMENTS = {
    "count = 1.5": "double cannot be assigned to count, whose type is int; add a cast",
    "small = 200": "add a cast",
    "count = null": "null cannot be assigned",
    "text = kept": "Values$Item cannot be assigned to text",
    "objects[0] = kept": "whose type is java.lang.String",
    "boxed = 5L": "long cannot be assigned",
    "LIMIT = 4": "is a constant",
    "count + 1 = 2": "is not a field",
    "objects.length = 2": "is not a field",
    "count == 2": "write the assignment as",
}


def test_assignments_follow_javas_rules_and_survive_collections(debug_values, cpu):
    with debug_values("assign()", "--cpu", cpu, "-Xmn1m") as session:
        session.break_at("Values.mark", is_temporary=True)
        session.run()
        assert session.set_variable("count", "'a'", session.snapshot.frames[1].id).value == 97
        session.finish()
        for text, message in REJECTED_ASSIGNMENTS.items():
            with pytest.raises(hotplate.DebuggerError, match=re.escape(message)):
                command(session, f"set var {text}")
        assert command(session, "set var count <<= 1") == "count = 194\n"
        assert session.snapshot.frame.local("count").text == "194"
        session.watch("total")
        for text in (
            "small = -3",
            "real /= 4",
            'text = "né"',
            "boxed = 5",
            'objects[0] = "=" + count',
            "total = LIMIT",
        ):
            command(session, f"set var {text}")
        command(session, "set var kept.weight = -1")
        command(session, 'set var kept.label = "young " + small')  # an old object refers to a young one
        assert session.resume().events[0].result == '"194 -3 0.25 né true true =194 3 -1 young -3"'

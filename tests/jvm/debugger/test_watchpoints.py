"""Watchpoints on one object's field, an element, a local and a static."""

import hashlib
import pickle
from collections import defaultdict

import pytest

import hotplate
from jvm.debugger.watchpoints import create_location_watchpoint


def run_to_mark(session):
    """Run to the caller of the first `mark()`."""
    session.break_at("Values.mark", is_temporary=True)
    session.run()
    return session.finish()


def collect_writes(session):
    """Run to the end, and return the old value, the new value and any writer of each write, by variable."""
    writes = defaultdict(list)
    while (snapshot := session.resume()).exit_status is None:
        for event in pickle.loads(pickle.dumps(snapshot.events)):
            writer = [event.writer.rpartition(".")[2]] if isinstance(event, hotplate.ValueChanged) else []
            writes[event.field_name].append(
                (event.old_value and event.old_value.text, event.new_value.text, *writer)
            )
    return writes


@pytest.mark.slow_when(cpu="unicorn")
@pytest.mark.parametrize("collector", ["-XX:+UseSerialGC", "-XX:+UseG1GC"])
def test_watchpoints_see_every_kind_of_write_to_their_variable_only(debug_values, cpu, collector):
    with debug_values("writes()", "--cpu", cpu, collector) as session:
        run_to_mark(session)
        for text in (
            "bad.price",
            "bad.weight",
            "bad.label",
            "numbers[5]",
            "bytes[3]",
            "reals[2]",
            "counter.value",
            "total",
        ):
            session.watch(text)
        writes = collect_writes(session)
    assert writes == {
        "bad.price": [("0", "7"), ("7", "7"), ("7", "8", "putInt"), ("8", "9", "compareAndSetInt")],
        "bad.weight": [("0", str(1 << 40))],
        "bad.label": [("null", '"first"'), ('"first"', '"second"', "putReference")],
        "numbers[5]": [
            ("0", "5"),
            ("5", "105", "arraycopy"),
            ("105", "205", "arraycopy"),
            ("205", "-1", "fill"),
            ("-1", "6", "setInt"),
        ],
        "bytes[3]": [("0", "-2"), ("-2", "4", "arraycopy")],
        "reals[2]": [("0.0", "1.5")],
        "counter.value": [("0", "1", "compareAndSetInt")],
        "Values.total": [("0", "1"), ("1", "2", "putInt")],
    }


def test_a_local_is_watched_in_one_activation(debug_values, cpu):
    with debug_values("recurseTwice()", "--cpu", cpu) as session:
        run_to_mark(session)
        session.watch("sum")
        session.step_line()
        session.watch("i if $new == 2")
        assert collect_writes(session) == {"sum": [("2", "3"), ("3", "4")], "i": [("1", "2")]}


def test_other_objects_cause_no_halt(debug_values, fastest_cpu):
    with debug_values("writes()", "--cpu", fastest_cpu) as session:
        run_to_mark(session)
        session.watch("items[499].price")
        run_count = session._machine.run_count
        assert session.resume().frame.local("item").bits == session.evaluate("items[499]").bits
        assert session._machine.run_count - run_count < 5


def test_watchpoints_change_nothing(debug_values, fastest_cpu):
    states = []
    for texts in ((), ("bad.price", "numbers[5]", "total")):
        with debug_values("writes()", "--cpu", fastest_cpu) as session:
            run_to_mark(session)
            for text in texts:
                session.watch(text)
            session.break_at("Values.writes:return")
            while not isinstance((snapshot := session.resume()).events[0], hotplate.BreakpointHit):
                pass
            vm = session.vm
            heap = b"".join(
                vm.memory.read(each.start, each.size) for each in vm.collected_heap.list_used_regions()
            )
            states.append(
                (hashlib.sha256(heap).hexdigest(), vm.thread.struct.poll_countdown, snapshot.registers)
            )
    assert states[0] == states[1]


@pytest.mark.slow
@pytest.mark.parametrize("collector", ["-XX:+UseSerialGC", "-XX:+UseG1GC"])
def test_replays_follow_a_moved_object_back_to_its_allocation(debug_values, fastest_cpu, collector):
    with debug_values("move()", "--cpu", fastest_cpu, "-Xmn1m", collector) as session:
        run_to_mark(session)
        location = pickle.loads(pickle.dumps(session.evaluate("kept.price").location))
        session.breakpoints.add(create_location_watchpoint("kept.price", location))
        first_collections = [location.trail.first_collection]
        while (snapshot := session.run()).exit_status is not None:
            first_collections.append(location.trail.first_collection)
            assert first_collections[-1] < first_collections[-2]
        assert len(first_collections) > 2
        assert snapshot.frame.local("i").text == "1001"
        assert snapshot.events[0].new_value.value == 42
        assert len(pickle.loads(pickle.dumps(session.breakpoints))) == 1

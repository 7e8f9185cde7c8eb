"""`break gc`, and steps by phase, object and instruction."""

import hashlib
import pickle
import random
from contextlib import suppress

import pytest

import hotplate
from hotplate import Color, DebuggerError, PromotionCause, SlotKind, WorkKind

NODE = "Graphs$Node"
COMPACT = "--model", "25", "-XX:+UseCompactObjectHeaders"
MARK_AT_ONCE = "-XX:InitiatingHeapOccupancyPercent=0"
VALUES = "list.value + 10 * alias.next.value + 100 * anchor.next.value + 1000 * table[700].next.next.value"


def run_to_collection(session, kind="young"):
    session.break_at(f"gc {kind}", is_temporary=True)
    return session.resume()


def iterate_events(session, class_name=""):
    """Step to the collection's end, and yield each event at its stop."""
    while (status := session.step_object(class_name=class_name).collection).stage != "end":
        yield status.event


def read_heap_digest(session):
    spaces = session.vm.collected_heap.list_used_regions()
    return hashlib.sha256(b"".join(session.read_memory(each.start, each.size) for each in spaces)).digest()


@pytest.mark.parametrize("model", [(), COMPACT], ids=["17", "compact"])
@pytest.mark.slow_when(cpu="unicorn")
def test_each_copy_is_reported_and_objects_stay_readable(open_graphs, collector, cpu, model):
    session = open_graphs("young()", collector, "--cpu", cpu, *model)
    (started,) = run_to_collection(session).events
    assert isinstance(started, hotplate.CollectionStarted) and "Pause Young" in started.name
    old_before = sum(space.used for space in session.read_heap().spaces if space.kind == "old")
    list_id, events, copies = session.evaluate_variable("list").object_id, [], {}
    for event in iterate_events(session):
        events.append(event)
        if isinstance(event, hotplate.ObjectCopied):
            assert f"forwarded to {event.copy.address:#x}" in hotplate.command(
                session, f"print/r {event.from_address:#x}"
            )
            if event.copy.class_name == NODE:
                copies[session.evaluate_variable(f"((Node) {event.copy.address:#x}).value").value] = event
                assert session.evaluate_variable(VALUES).value == 2321
                assert session.evaluate_variable("list == alias && table[700].next == list").value
                assert {session.evaluate_variable(name).object_id for name in ("list", "alias")} == {list_id}

    assert pickle.loads(pickle.dumps(events)) == events and all(event.description for event in events)
    assert {value: (event.slot.kind, event.slot.name) for value, event in copies.items()} == {
        1: (SlotKind.LOCAL, "list"),
        2: (SlotKind.FIELD, "next"),
        3: (SlotKind.FIELD, "next"),
        4: (SlotKind.ELEMENT, "700"),
        5: (SlotKind.FIELD, "referent"),
        7: (SlotKind.MONITOR, "the lock stack") if model else (SlotKind.LOCAL, "locked"),
    }
    assert (copies[1].age, copies[1].promotion_cause) == (1, None)
    assert copies[7].promotion_cause is (None if model else PromotionCause.LOCKED)
    updates = [event for event in events if isinstance(event, hotplate.ReferenceUpdated)]
    assert {"alias", "next"} == {
        each.slot.name for each in updates if each.from_address == copies[1].from_address
    }
    cleared = [event.referent.class_name for event in events if isinstance(event, hotplate.ReferentCleared)]
    assert cleared == [NODE]
    cards = [event for event in events if isinstance(event, hotplate.CardScanStarted)]
    assert any(card.start <= copies[4].slot.address < card.end for card in cards)
    remembered = hotplate.CardDirtied if collector == "serial" else hotplate.CardRemembered
    assert copies[4].slot.address in [event.slot.address for event in events if isinstance(event, remembered)]

    copied_size = sum(event.copy.size for event in events if isinstance(event, hotplate.ObjectCopied))
    assert isinstance(session.snapshot.events[0], hotplate.CollectionEnded)
    assert session.read_heap().used == old_before + copied_size


def test_promotion_at_the_tenuring_threshold(open_graphs, collector):
    session = open_graphs("young()", collector, "-XX:MaxTenuringThreshold=1")
    outcomes = []
    for _ in range(2):
        run_to_collection(session)
        event = session.step_object(class_name="Node").collection.event
        outcomes.append((event.slot.name, event.copy.space.split()[0], event.promotion_cause))
    assert outcomes == [("list", "survivor", None), ("list", "old", PromotionCause.AGE)]


@pytest.mark.slow_when(cpu="unicorn")
def test_instructions_keep_objects_readable_and_the_run_unchanged(open_graphs, collector, cpu):
    def finish(session):
        session.step_phase(9)
        return read_heap_digest(session), session.resume().events

    with open_graphs("young()", collector, "--cpu", cpu) as session:
        run_to_collection(session)
        expected = finish(session)
    session = open_graphs("young()", collector, "--cpu", cpu)
    run_to_collection(session)
    session.step_object(class_name="Node")
    notes, meanings = [], set()
    for _ in range(150):
        snapshot = session.step_instruction()
        assert snapshot.position.codelet.name.startswith("gc: ")
        assert session.evaluate_variable(f"{VALUES} + 10000 * locked.value").value == 72321
        notes += snapshot.notes
        meanings.update(register.meaning for register in snapshot.registers)
    assert any(note.startswith("Wrote the mark word") and "forwarded to" in note for note in notes)
    assert any("mark word: unlocked, age 0" in each or "stack-locked" in each for each in meanings)
    with pytest.raises(DebuggerError, match="not available inside a collection"):
        session.set_variable("list.value", "5")
    with pytest.raises(DebuggerError, match="while objects are being copied"):
        session.count_objects()
    assert finish(session) == expected


def test_phases_and_colors_of_cheneys_algorithm(open_graphs):
    session = open_graphs("young()", "serial")
    run_to_collection(session)
    colors = {}
    while (status := session.step_phase().collection).stage != "end":
        colors[status.phase] = [session.read_object(name).color for name in ("list", "list.next", "anchor")]
    assert colors == {
        "roots": [Color.WHITE, Color.WHITE, None],
        "dirty cards": [Color.GRAY, Color.WHITE, None],
        "copies": [Color.GRAY, Color.WHITE, None],
        "References": [Color.BLACK, Color.BLACK, None],
    }


def test_marking_keeps_an_overwritten_reference(open_graphs):
    session = open_graphs("marking()", "g1", MARK_AT_ONCE)
    state = session.read_marking_state()
    (lost,) = state.queued_objects.values()
    assert state.is_active and (lost.class_name, lost.color) == (NODE, Color.WHITE)
    assert session.find_path(hex(lost.address)).reachability is hotplate.Reachability.UNREACHABLE

    assert run_to_collection(session, "mark").collection.title == "Concurrent Mark From Roots"
    run_to_collection(session, "remark")
    marked, scanned, marked_next = (session.step_object(class_name="Node").collection.event for _ in range(3))
    assert (marked.slot.kind, marked.target.address, marked.target.color) == (
        SlotKind.SATB_ENTRY,
        lost.address,
        Color.GRAY,
    )
    assert (scanned.target.address, scanned.target.color) == (lost.address, Color.GRAY)
    assert marked_next.slot.holder.address == lost.address
    assert session.step_phase().collection.phase == "References"
    assert session.read_object(hex(lost.address)).color is Color.BLACK
    assert run_to_collection(session, "cleanup").collection.kind is WorkKind.CLEANUP


def test_compaction_reports_moves_and_hides_objects(open_graphs):
    session = open_graphs("chain(3)", "g1")
    run_to_collection(session, "full")
    phases = [session.step_phase().collection.phase for _ in range(4)]
    assert phases == ["mark roots", "gray objects", "References", "forward"]
    assert session.step_object().collection.event.target.space == ""
    with pytest.raises(DebuggerError, match="being compacted"):
        session.evaluate_variable("anchor")
    session.step_phase()
    adjusted = session.step_object().collection.event
    assert session.read_memory(adjusted.slot.address, 8) == adjusted.new_address.to_bytes(8, "little")
    session.step_phase(9)
    assert session.read_object(hex(adjusted.new_address)).class_name == adjusted.target.class_name


def test_stops_inside_a_collection_have_moments(open_graphs, collector):
    session = open_graphs("young()", collector, record=True)
    breakpoint = session.break_at("gc young")
    stops = []
    for move in (
        session.resume,
        session.step_phase,
        session.step_object,
        session.step_phase,
        session.step_object,
    ):
        stops.append((move(), session.get_moment()))
    stops += [(session.step_instruction(), session.get_moment()) for _ in range(2)]
    stops.append((session.step_phase(9), session.get_moment()))
    assert [moment for _, moment in stops] == sorted({moment for _, moment in stops})

    def describe(snapshot):
        return snapshot.collection, snapshot.frames, snapshot.registers

    session.resume()
    for snapshot, moment in reversed(stops[1:]):
        assert describe(session.goto(str(moment))) == describe(snapshot)
    session.goto(stops[5][1])
    assert describe(session.reverse_step_instruction()) == describe(stops[4][0])
    for _, moment in stops[3:5]:
        session.goto(moment)
        session.reverse_step_instruction()
        session.step_instruction()
        assert session.get_moment() == moment
    assert session.reverse_resume().events == stops[0][0].events and session.get_moment() == stops[0][1]
    session.delete(breakpoint.number)
    assert session.resume().exit_status == 0


def test_break_gc_refuses_unknown_kinds(open_graphs):
    session = open_graphs("chain(1)", "serial")
    for location, message in (("gc yung", "did you mean young"), ("gc remark", "needs -XX:.UseG1GC")):
        with pytest.raises(DebuggerError, match=message):
            session.break_at(location)
    with pytest.raises(DebuggerError, match="no class is called Nod"):
        session.step_object(class_name="Nod")


@pytest.mark.slow
@pytest.mark.parametrize("model", [(), COMPACT], ids=["17", "compact"])
def test_every_view_works_at_random_stops(open_graphs, collector, model):
    """Under stress G1 also marks, and some evacuations fail."""
    session, generator = open_graphs("young()", collector, *model), random.Random(1)
    session.vm.collected_heap.start_stress(1)  # -XX:StressGC would also slow down loading the program
    views = (
        "heap",
        "cards",
        "cards table",
        "remset",
        "satb",
        "roots 40",
        "print list",
        "threads",
        "frame",
        "screen",
    )
    kinds = set()
    for _ in range(300):
        move = generator.choice(("stepp", "stepp", "stepp 3", "stepo 2", "stepi 7"))
        hotplate.command(session, move)
        if session.has_ended:
            break
        kinds.add(session.snapshot.collection and session.snapshot.collection.kind)
        with suppress(DebuggerError):
            assert "(no object" not in hotplate.command(session, generator.choice(views))
    assert kinds >= (
        {WorkKind.YOUNG, WorkKind.FULL}
        if collector == "serial"
        else {WorkKind.START, WorkKind.MARK, WorkKind.REMARK}
    )

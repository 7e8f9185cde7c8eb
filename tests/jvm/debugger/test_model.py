"""What front ends build on: stop events, stable ids, and values that expand on demand."""

import pytest

import hotplate
from hotplate import DebuggerError, Variable

SOURCE = """
import java.lang.ref.WeakReference;

public class Model {
    static class Base { int count = 1; }

    static class Node extends Base {
        long count = -2;
        char letter = 'x';
        Node next;
        int[] numbers = new int[1000];
    }

    static Node root;
    static WeakReference<Object> weak;
    static volatile boolean isDone;
    static int total;

    static void pause() {}

    static void leaf(int n) { pause(); pause(); }

    static void recurse(int depth) { if (depth > 0) recurse(depth - 1); else pause(); }

    static void activations() {
        for (int i = 0; i < 2; i++) leaf(0);
        recurse(50);
    }

    static void objects() {
        root = new Node();
        for (int i = 0; i < 1000; i++) root.numbers[i] = i * i;
        Object temporary = new Object();
        weak = new WeakReference<>(temporary);
        pause();
        temporary = null;
        for (int i = 0; i < 200; i++) total += new int[4096].length;
        pause();
        System.gc();
        root.next = root;
        pause();
    }

    static void threads() throws Exception {
        Thread first = new Thread(() -> { while (!isDone) Thread.yield(); }, "first");
        Thread second = new Thread(() -> { while (true) Thread.yield(); }, "second");
        second.setDaemon(true);
        first.start();
        second.start();
        pause();
        isDone = true;
        first.join();
        Thread.yield();
        pause();
    }

    static int events() {
        total = 7;
        try { throw new IllegalStateException("bad"); } catch (RuntimeException e) { return total; }
    }
}

class Method { static int holder = 5; }
"""


@pytest.fixture
def open_model(toolchain, open_session):
    classes = toolchain.compile_source(SOURCE, "-g")
    return lambda method, *options: open_session("-cp", classes, *options, call=f"Model.{method}()")


def test_each_stop_has_a_typed_event(open_model, fastest_cpu):
    session = open_model("events", "--cpu", fastest_cpu)
    session.break_at("linked Model")
    session.break_at("Model.events")
    session.watch("Model.total")
    session.watch("Model.total", reads=True)
    session.catch("RuntimeException")
    assert session.run().events == (hotplate.MilestoneReached(1, "Model", "linked"),)
    assert session.resume().events == (hotplate.BreakpointHit(2),)
    old_value, new_value = Variable("total", "int", "0", 0), Variable("total", "int", "7", 7)
    assert session.resume().events == (hotplate.FieldWrite(3, "Model.total", old_value, new_value),)
    assert session.step_bytecode().events == ()

    (thrown,) = session.resume().events
    assert isinstance(thrown, hotplate.ExceptionThrown)
    assert (thrown.breakpoint_number, thrown.exception.type) == (5, "java.lang.IllegalStateException")
    assert (
        thrown.message in session.list_fields(thrown.exception.object_id) and thrown.message.text == '"bad"'
    )
    assert session.resume().events == (hotplate.FieldRead(4, "Model.total"),)
    end = session.resume()
    assert end.events == (hotplate.CallReturned("Model.events()", "7"), hotplate.ProgramExited(0))
    assert end.reason == "Model.events() = 7. The program has ended with status 0"
    with pytest.raises(DebuggerError, match="has ended"):
        session.list_fields(thrown.exception.object_id)


def test_frame_id_identifies_one_activation(open_model, cpu):
    session = open_model("activations", "--cpu", cpu)
    session.break_at("Model.pause")
    stops = [session.resume().frames for _ in range(4)]
    pause_ids, leaf_ids, caller_ids = ([frames[depth].id for frames in stops] for depth in range(3))
    assert len({(frames[1].fp, frames[1].method) for frames in stops}) == 1
    assert leaf_ids[0] == leaf_ids[1] != leaf_ids[2] == leaf_ids[3]
    assert (len(set(pause_ids)), len(set(caller_ids))) == (4, 1)
    assert stops[0][0] == stops[1][0] and hash(stops[0][0]) == hash(stops[1][0])  # equality ignores ids
    assert session.step_instruction().frame.id == pause_ids[3]
    with pytest.raises(DebuggerError, match=f"no frame {leaf_ids[0]}"):
        session.get_frame(leaf_ids[0])

    assert caller_ids[0] not in [
        frame.id for frame in session.resume().frames
    ]  # it is too deep for a snapshot
    mdp = next(slot for slot in stops[0][2].fixed if slot.name == "mdp")
    assert hotplate.command(session, f"x/gd {mdp.address}").split()[1] == "0"
    assert session.get_frame(caller_ids[0]).method == "Model.activations"


def test_object_id_survives_collections_without_keeping_the_object_alive(open_model, cpu):
    session = open_model("objects", "--cpu", cpu, "-Xmn1m")
    session.break_at("Model.pause")
    caller = session.run().frames[1]
    (temporary,) = session.list_locals(caller.id)
    root = session.evaluate_variable("root")
    assert session.evaluate_variable("temporary", caller.id) == temporary
    assert session.evaluate_variable("weak.referent").object_id == temporary.object_id != root.object_id

    texts = {root.text}
    for _ in ("after young collections", "after a full collection"):
        session.resume()
        assert session.evaluate_variable("root").object_id == root.object_id
        texts.add(session.get_object(root.object_id).text)
        assert session.evaluate_variable("weak.referent").text == "null"
        with pytest.raises(DebuggerError, match="collected"):
            session.get_object(temporary.object_id)
    assert len(texts) == 3  # each has the object's address


def test_variables_expand_to_fields_and_element_ranges(open_model, fastest_cpu):
    session = open_model("objects", "--cpu", fastest_cpu)
    session.break_at("Model.pause")
    session.run()
    statics = {each.name: each for each in session.list_fields(session.evaluate_variable("Model").object_id)}
    fields = {each.name: each for each in session.list_fields(statics["root"].object_id)}
    numbers = fields.pop("numbers")
    assert {name: each[1:4] for name, each in fields.items()} == {
        "Model$Base.count": ("int", "1", 1),
        "Model$Node.count": ("long", "-2", -2),
        "letter": ("char", "'x'", 120),
        "next": ("Model$Node", "null", None),
    }
    assert (numbers.type, numbers.length) == ("int[]", 1000)
    assert len(session.list_elements(numbers.object_id)) == 100
    elements = session.list_elements(numbers.object_id, 998, 5)
    assert [(each.name, each.value) for each in elements] == [("[998]", 998**2), ("[999]", 999**2)]
    with pytest.raises(DebuggerError, match="negative"):
        session.list_elements(numbers.object_id, -1)
    with pytest.raises(DebuggerError, match="not an array"):
        session.list_elements(statics["root"].object_id)

    session.break_at("Model.objects:putfield")
    while session.resume().frame.method != "Model.objects":
        pass
    operands = session.list_operands(session.snapshot.frame.id)
    assert [each.object_id for each in operands] == [statics["root"].object_id] * 2

    # A Java field takes precedence over a field of the VM's struct of the same name.
    with pytest.raises(DebuggerError, match="Method is not loaded yet"):
        session.evaluate("Method.holder")
    assert "offset" in session.evaluate("Method.from_interpreted_entry").note


def test_thread_id_does_not_change_when_another_thread_ends(open_model, fastest_cpu):
    session = open_model("threads", "--cpu", fastest_cpu)
    session.break_at("Model.pause")
    assert session.run().thread_id == 1
    ids = {thread.name: thread.id for thread in session.list_threads()}
    first_id = ids.pop('"first"')
    assert (ids['"main"'], ids['"second"']) == (1, first_id + 1)
    session.resume()
    assert {thread.name: thread.id for thread in session.list_threads()} == ids
    assert session.list_threads()[-1] == hotplate.ThreadInfo(first_id + 1, '"second"', "runnable", True)
    assert "Model.lambda$threads$1" in hotplate.command(session, f"threads {first_id + 1}")
    with pytest.raises(DebuggerError, match=f"no thread {first_id}"):
        session.get_backtrace(first_id)

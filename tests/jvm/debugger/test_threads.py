"""Selecting threads, the views of locks, and the stops at deadlocks."""

import pickle

import pytest

import hotplate
from jvm.terminal.shell import Shell

SOURCE = """
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.*;

public class Main {
    interface Body { void run() throws Exception; }

    static final Object MONITOR = new Object();
    static final ReentrantLock LOCK = new ReentrantLock();
    static final Condition READY = LOCK.newCondition();
    static int count;

    static Thread start(String name, Body body) {
        Thread thread = new Thread(name) {
            public void run() { try { body.run(); } catch (Exception e) { throw new AssertionError(e); } }
        };
        thread.start();
        return thread;
    }

    static class Increment implements Body {
        public void run() {
            count++;  // increment
            System.gc();
        }
    }

    static int race() throws Exception {
        Thread a = start("a", new Increment()), b = start("b", new Increment());
        a.join();
        b.join();
        return count;
    }

    static void queues() throws Exception {
        start("waiter", () -> { synchronized (MONITOR) { MONITOR.wait(); } });
        start("signalled", () -> { LOCK.lock(); READY.await(); });
        start("awaiter", () -> { LOCK.lock(); READY.await(); });
        Thread.yield();
        Lock local = new ReentrantLock();
        local.lock();
        LOCK.lock();
        LOCK.lock();
        READY.signal();
        synchronized (MONITOR) { synchronized (MONITOR) { synchronized (Main.class) {
            start("entrant", () -> { synchronized (MONITOR) { count++; } });
            start("timed", () -> LOCK.tryLock(1, TimeUnit.HOURS));
            Thread.yield();
            count++;  // queued
        } } }
    }

    static void deadlock() throws Exception {
        start("spinner", () -> { while (true) Thread.yield(); });
        synchronized (MONITOR) {
            Thread other = start("other", () -> { LOCK.lock(); synchronized (MONITOR) { count++; } });
            while (other.getState() != Thread.State.BLOCKED) Thread.yield();
            LOCK.tryLock(1, TimeUnit.MILLISECONDS);
            count = 7;
            LOCK.lock();  // closes the cycle
        }
    }
}
"""


def find_line(comment):
    return next(n for n, text in enumerate(SOURCE.splitlines(), 1) if text.endswith(f"// {comment}"))


@pytest.fixture
def open_main(toolchain, fastest_cpu):
    options = (
        "--jdk",
        str(toolchain.jdk.home),
        "--cpu",
        fastest_cpu,
        "-cp",
        str(toolchain.compile_source(SOURCE, "-g")),
    )
    return lambda method, *more_options: hotplate.debug(*options, *more_options, call=f"Main.{method}()")


def get_thread_ids(session):
    return {thread.name.strip('"'): thread.id for thread in session.list_threads()}


def get_names(labels):
    return [label.name.strip('"') for label in labels]


@pytest.mark.one_cpu
def test_interleaving_by_hand_loses_an_update(open_main, cpu):
    with open_main("race", "--cpu", cpu) as session:
        session.break_at(f"Main.java:{find_line('increment')}")
        assert session.run().thread == '"a"'
        ids = get_thread_ids(session)
        (event,) = session.select_thread(ids["main"]).events
        assert isinstance(event, hotplate.ThreadBlocked) and event.wait.owner.id == ids["a"]
        assert session.step_line().events == (event,)
        snapshot = session.select_thread(ids["a"])
        assert snapshot.frame.bci == 0 and not snapshot.events  # the breakpoint is not hit twice
        session.step_bytecode(2)
        session.step_instruction()  # into iadd, which completes before the switch

        assert session.select_thread(ids["b"]).thread == '"b"'
        assert session.step_line(10).frame.line == find_line("increment")
        session.step_line(2, over_calls=True)  # System.gc yields, but only b may run
        assert session.evaluate_variable("Main.count").value == 1
        frame = session.select_thread(ids["a"]).frame
        assert (frame.bytecode.mnemonic, [slot.text for slot in frame.operands]) == ("putstatic", ["1"])
        assert session.resume().reason.startswith("Main.race() = 1")


@pytest.mark.parametrize("model", ["17", pytest.param("25", marks=pytest.mark.slow)])
def test_locks_show_owners_and_queues(open_main, model):
    with open_main("queues", "--model", model) as session:
        session.break_at(f"Main.java:{find_line('queued')}")
        session.run()
        locks = {lock.name.partition("@")[0]: lock for lock in session.list_locks() if not lock.is_library}
        assert pickle.loads(pickle.dumps(locks)) == locks
        assert {
            name: (
                lock.hold_count,
                get_names(lock.entry_queue),
                [(q.name, get_names(q.threads)) for q in lock.wait_queues],
            )
            for name, lock in locks.items()
        } == {
            "Main.MONITOR": (2, ["entrant"], [("", ["waiter"])]),
            "Main.class": (1, [], []),
            "Main.LOCK": (2, ["signalled", "timed"], [("Main.READY", ["awaiter"])]),
            "ReentrantLock": (1, [], []),
        }
        assert {lock.owner.name for lock in locks.values()} == {'"main"'}
        assert locks["Main.MONITOR"].state == "inflated"
        assert locks["Main.class"].lock_stack_indexes == ((0,) if model == "25" else ())
        assert "Condition Main.READY" in hotplate.command(session, "locks")
        threads = hotplate.command(session, "threads")
        assert "holds Main.LOCK" in threads and 'thread 1 "main" holds, with a timeout' in threads


def test_deadlock_stops_while_another_thread_runs(open_main):
    with open_main("deadlock") as session:
        snapshot = session.resume()
        (event,) = snapshot.events
        assert [(wait.thread.name, wait.subject, wait.owner.name) for wait in event.cycle] == [
            ('"main"', "Main.LOCK", '"other"'),
            ('"other"', "Main.MONITOR", '"main"'),
        ]
        assert event.cycle[0].location == f"Main.deadlock (Main.java:{find_line('closes the cycle')})"
        assert snapshot.reason.startswith('Deadlock: thread 1 "main" -> thread ')
        assert session.evaluate_variable("Main.count").value == 7  # a wait with a timeout is no deadlock


def test_displays_and_bare_lines_use_the_user_frame_of_a_blocked_thread(open_main):
    with open_main("race") as session:
        session.break_at(f"Main.java:{find_line('increment')}")
        session.run()
        session.display("count")
        shell = Shell(session)
        shell.execute(f"thread {get_thread_ids(session)['main']}")
        assert shell.snapshot.frame.is_library and shell.snapshot.displays[0].variable.value == 0
        line = find_line("closes the cycle")
        assert shell.execute(f"break {line}")[0][0].text == f"Breakpoint 2: Main.java:{line}"

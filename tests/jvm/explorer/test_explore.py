"""`explore` finds the textbook faults, passes correct code, and gives seeds that replay."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import hotplate
from hotplate import OutcomeKind
from tests.support import process

PROGRAMS = Path(__file__).with_name("programs")
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def options(toolchain, fastest_cpu):
    return (
        "--jdk",
        str(toolchain.jdk.home),
        "--cpu",
        fastest_cpu,
        "-cp",
        str(toolchain.compile_directory(PROGRAMS)),
    )


def find_location(method, comment):
    lines = (PROGRAMS / "Faults.java").read_text().splitlines()
    number = next(n for n, text in enumerate(lines, 1) if text.endswith(f"// {comment}"))
    return f"Faults.{method} (Faults.java:{number})"


def find_outcome(exploration, kind):
    return next(outcome for outcome in exploration.outcomes if outcome.kind is kind)


def replay_in_debugger(options, outcome, case):
    with hotplate.debug(*options, "--schedule-seed", str(outcome.seed), "Faults", case) as session:
        return session.resume().events


@pytest.mark.one_cpu
def test_lost_update(options, cpu, fastest_cpu):
    exploration = hotplate.explore(*options, "--cpu", cpu, "Faults", "lostUpdate", schedules=30)
    correct, lost = exploration.outcomes
    assert (correct.stdout, lost.stdout) == ("count = 2\n", "count = 1\n")
    assert correct.count + lost.count == exploration.schedule_count == 30
    read, write = (
        (find_location("increment", "read count"), False),
        (find_location("increment", "write count"), True),
    )
    assert {race.key for race in exploration.races} == {
        ("Faults.count", frozenset({read, write})),
        ("Faults.count", frozenset({write})),
    }
    assert f"--schedule-seed {lost.seed}\n        | count = 1" in str(exploration)
    assert "Faults.count" in exploration._repr_html_()
    replay = process.hotplate("run", *options, "--schedule-seed", lost.seed, "Faults", "lostUpdate")
    assert replay.stdout == lost.stdout


def test_lock_order(options):
    exploration = hotplate.explore(*options, "Faults", "lockOrder", schedules=20)
    deadlock = find_outcome(exploration, OutcomeKind.DEADLOCK)
    location = find_location("lockBoth", "second lock")
    assert list(map(str, deadlock.waits)) == [
        f'"t0" waits to lock Faults.RIGHT, which "t1" holds, at {location}',
        f'"t1" waits to lock Faults.LEFT, which "t0" holds, at {location}',
    ]
    assert find_outcome(exploration, OutcomeKind.EXIT).stdout == "count = 2\n" and not exploration.races
    (event,) = replay_in_debugger(options, deadlock, "lockOrder")
    assert [wait.subject for wait in event.cycle] == ["Faults.RIGHT", "Faults.LEFT"]


@slow
def test_check_then_act(options):
    exploration = hotplate.explore(*options, "Faults", "checkThenAct", schedules=30)
    failure = find_outcome(exploration, OutcomeKind.EXCEPTION)
    assert failure.exceptions[0].endswith("threw java.util.NoSuchElementException") and not exploration.races
    replay = process.hotplate("run", *options, "--schedule-seed", failure.seed, "Faults", "checkThenAct")
    assert replay == (failure.stdout, failure.stderr, failure.exit_status)


@slow
def test_missed_notify(options):
    exploration = hotplate.explore(*options, "Faults", "missedNotify", schedules=20)
    hang = find_outcome(exploration, OutcomeKind.HANG)
    location = find_location("awaitNotification", "unguarded wait")
    expected = f'"t0" waits for a notification on Faults.LEFT, at {location}'
    assert str(hang.waits[-1]) == expected and find_outcome(exploration, OutcomeKind.EXIT)
    (event,) = replay_in_debugger(options, hang, "missedNotify")
    assert isinstance(event, hotplate.Hung) and [wait.action for wait in event.waits] == ["join", "wait"]


@slow
def test_races_on_collections_elements_and_under_different_locks(options):
    exploration = hotplate.explore(
        *options, "Faults", "otherVariables", schedules=10
    )  # it sleeps for an hour
    expected = {"java.util.ArrayList.size", "element of long[]", "Faults.isDone", "Faults.count"}
    assert {race.variable for race in exploration.races} == expected
    assert all(
        access.location.startswith("Faults.")
        for race in exploration.races
        for access in (race.first, race.second)
    )


@pytest.mark.parametrize(
    "case",
    [
        "textbook",
        *(pytest.param(name, marks=slow) for name in ("language", "locks", "collections", "executors")),
    ],
)
def test_correct_code_has_one_outcome_and_no_race(options, case):
    exploration = hotplate.explore(*options, "Correct", case, schedules=20, timeout=600)
    assert [(outcome.stdout, outcome.stderr, outcome.count) for outcome in exploration.outcomes] == [
        ("ok\n", "", 20)
    ]
    assert exploration.checked_count > 1 and not exploration.has_faults


@slow
def test_endless_schedule_ends_at_the_step_limit(options):
    outcome = process.hotplate(
        "explore", *options, "--schedules", 8, "--max-steps", 100_000, "Faults", "endless"
    )
    assert outcome.exit_code == 1 and "step limit" in outcome.stdout and "| count = 0" in outcome.stdout


@slow
def test_every_schedule_reads_the_same_input(options):
    outcome = process.hotplate("explore", *options, "--schedules", 3, "Faults", "input", stdin="42\n")
    assert (
        outcome.exit_code == 0
        and "3 x exit status 0  --schedule-seed 1\n        | count = 42" in outcome.stdout
    )


@slow
def test_program_without_threads_runs_once(jdk, fastest_cpu):
    source = 'class Main { public static void main(String[] args) { System.out.println("\\u001b[1m"); } }'
    exploration = hotplate.explore_source(source, "--jdk", str(jdk.home), "--cpu", fastest_cpu)
    assert exploration.schedule_count == 1 and not exploration.has_timed_out
    assert r"| \u001b[1m" in str(exploration) and "started no thread" in str(exploration)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("--schedules", "0", "Main"), "--schedules requires a positive number"),
        (("Missing.java",), "Missing.java"),
    ],
)
def test_bad_arguments(args, message):
    outcome = process.hotplate("explore", *args)
    assert outcome.exit_code == 1 and message in outcome.stderr and "Traceback" not in outcome.stderr


def list_children(pid):
    return [
        int(word)
        for path in Path(f"/proc/{pid}/task").glob("*/children")
        for word in path.read_text().split()
    ]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except FileNotFoundError, ProcessLookupError:
        return False


def wait_until(condition):
    deadline = time.monotonic() + process.TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


@slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_command(options, number, tmp_path):
    command = [process.HOTPLATE, "explore", *options, "--max-steps", str(10**14), "Faults", "endless"]
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, env=os.environ | {"TMPDIR": str(tmp_path)}
    ) as explorer:
        try:
            (worker,) = wait_until(lambda: list_children(explorer.pid))
            (schedule,) = wait_until(lambda: list_children(worker))
        finally:
            explorer.send_signal(number)
    wait_until(lambda: not is_running(worker) and not is_running(schedule))

"""A moment has one state, by whichever route it is reached, and a replay repeats no side effect."""

import os
import random

import pytest

import hotplate
from hotplate import Moment

INPUT = b"first\nsecond line\nthird\n"


def read_state(session):
    """Return the moment, the registers, and a digest of the heap and the metaspace."""

    def read(session):
        import hashlib

        from templates.address_map import METASPACE

        vm, digest = session.vm, hashlib.sha256()
        for region in (*vm.collected_heap.list_used_regions(), METASPACE._replace(end=vm.metaspace.top)):
            digest.update(vm.memory.read(region.start, region.size))
        return session.get_moment(), session.machine.registers, digest.hexdigest()

    return session.call(read)


@pytest.mark.slow_when(cpu="unicorn")
@pytest.mark.parametrize(
    "seed", [1, pytest.param(2, marks=pytest.mark.slow), pytest.param(3, marks=pytest.mark.slow)]
)
def test_random_routes_find_the_same_registers_and_heap(open_past, cpu, seed, capfd):
    generator, (read_fd, write_fd) = random.Random(seed), os.pipe()
    os.write(write_fd, INPUT)
    os.close(write_fd)
    session = open_past(
        "mixed()", *([f"--schedule-seed={seed}"] if seed == 3 else []), cpu=cpu, stdin=read_fd
    )
    os.close(read_fd)

    # The live run stops at random moments. Its states are the expected ones.
    states = {}
    session.break_at("Past.pause")
    session.break_at("Past.work")
    session.resume()
    session.delete(2)
    while len(states) < 8 and not session.has_ended:
        session.goto(Moment(session.get_moment().tick + generator.randrange(1, 25_000)))
        if not session.has_ended and not session.step_instruction(generator.randrange(1, 30)).events:
            moment, *state = read_state(session)
            states[moment] = state
    while not session.has_ended:
        session.resume()
    assert len(states) > 3 and len(session.get_history_status().collection_ticks) > 3
    assert capfd.readouterr().out == INPUT.decode()

    reverse_moves = [
        session.reverse_step_instruction,
        session.reverse_step_bytecode,
        session.reverse_step_line,
    ]
    forward_moves = [session.step_instruction, session.step_bytecode, session.step_line]
    for moment in generator.sample(sorted(states) * 2, 2 * len(states)):
        match generator.randrange(3):
            case 0:  # from just before it
                session.goto(moment)
                generator.choice(reverse_moves)()
                assert session.get_moment() < moment
            case 1:  # from just after it
                session.goto(moment)
                generator.choice(forward_moves)(3)
        session.goto(str(moment))
        assert read_state(session) == (moment, *states[moment])
    assert session.resume().frame.method == "Past.pause"
    assert session.resume().exit_status == 0
    assert capfd.readouterr().out == ""


@pytest.mark.slow
def test_moment_means_the_same_in_another_run_on_another_cpu(open_past):
    first, second = open_past("origins()"), open_past("origins()", cpu="unicorn")
    first.watch("Past.total")
    first.run()
    first.step_line(3)
    expected = first.step_instruction(4)
    assert second.goto(str(first.get_moment())).frames == expected.frames
    assert second.get_moment() == first.get_moment() and second.snapshot.position.rip == expected.position.rip
    first.run()
    assert first.goto(second.get_moment()).frames == expected.frames


def test_changing_the_past_discards_the_future_and_restores_open_files(open_past, find_past_line, tmp_path):
    (tmp_path / "in").write_bytes(b"abcd")
    session = open_past(f'files("{tmp_path}")')
    session.break_at("Past.pause")
    session.run()
    end = session.get_moment()
    session.break_at(f"Past.java:{find_past_line('write')}")
    assert [session.reverse_resume().frame.local("c").text for _ in range(2)] == ["100", "99"]
    session.delete(2)
    changed_moment = session.get_moment()
    session.resume()
    assert session.get_moment() == end
    assert [(tmp_path / name).read_bytes() for name in ("out", "log")] == [b"abcd", b"!"]

    session.goto(changed_moment)
    assert "future is discarded" in hotplate.command(session, "set var offset = 20")
    assert session.get_history_status().frontier == changed_moment
    session.resume()
    assert [(tmp_path / name).read_bytes() for name in ("out", "log")] == [b"abwx", b"!!"]

    # A replay repeats the change, and it is a value's origin.
    session.goto(Moment(changed_moment.tick - 50))
    session.break_at("FileOutputStream.close")
    caller = session.resume().frames[1]
    session.delete(3)
    session.reverse_finish()
    session.break_at(f"Past.java:{find_past_line('write')}")
    assert session.reverse_resume().frame.local("offset").text == "20" and caller.method == "Past.files"
    assert session.find_origin("offset").reason == "Origin of offset: set var has set it to 20"
    assert session.get_moment() == changed_moment


@pytest.mark.slow
def test_replay_neither_writes_nor_reads_a_mapped_file_again(open_past, tmp_path):
    (file := tmp_path / "counter").write_bytes(b"\x05")
    session = open_past(f'mapped("{file}")')
    session.break_at("Past.pause")
    session.run()
    session.resume()
    session.reverse_resume()
    assert (session.evaluate_variable("total").value, file.read_bytes()) == (6, b"\x07")
    session.resume()
    session.resume()
    assert (session.evaluate_variable("total").value, file.read_bytes()) == (8, b"\x08")
    session.goto("0")
    session.resume()
    assert (session.evaluate_variable("total").value, file.read_bytes()) == (6, b"\x08")


def test_replay_repeats_the_switches_of_a_selected_thread(open_past, find_past_line):
    session = open_past("race()")
    session.break_at(f"Past.java:{find_past_line('increment')}")
    session.run()
    start = session.get_moment()
    session.step_bytecode()  # main has read the field
    session.select_thread(session.list_threads()[-1].id)
    session.step_line()
    session.break_at("Past.pause")
    session.resume()
    expected = read_state(session)
    assert session.evaluate_variable("total").value == 1
    assert "from 10 to 1" in session.find_origin("total").reason
    session.goto(start)
    session.resume()
    assert read_state(session) == expected


def test_resume_in_the_past_passes_the_selection_of_a_blocked_thread(open_past, find_past_line):
    session = open_past("race()")
    session.break_at(f"Past.java:{find_past_line('increment')}", is_temporary=True)
    session.run()
    start = session.get_moment()
    session.step_bytecode()
    blocked_thread = next(thread for thread in session.list_threads() if thread.state == "waiting")
    assert "is blocked" in session.select_thread(blocked_thread.id).reason
    session.break_at("Past.pause")
    expected = session.resume().reason, session.get_moment()
    session.goto(start)
    assert (session.resume().reason, session.get_moment()) == expected
